"""The Python code that reproduces a view with ``causal_core``."""

import streamlit as st

from pages.ui import url_state

_MAX_DISPLAYED_CHARACTERS = 5000


def render_code(code: str) -> None:
    """Render `code` in an expander. Long code, such as code with a pasted table, becomes a download."""
    with url_state.render_expander("Reproduce this in Python"):
        if len(code) <= _MAX_DISPLAYED_CHARACTERS:
            st.code(code, language="python", wrap_lines=True)
        else:
            st.download_button(
                "Download the script, which is long", lambda: code, "reproduce.py", on_click="ignore"
            )
