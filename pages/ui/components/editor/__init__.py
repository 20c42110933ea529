"""A text editor with line numbers, which sends its text to the server during typing."""

from collections.abc import Callable, Mapping
from pathlib import Path

import streamlit as st

from causal_core.simulation.statements import FORMAT_VERSION

# A button with this key downloads the text. The browser writes the file, so it includes unsent edits.
SAVE_BUTTON_KEY = "save_system"
_COMPONENT_KEY = "editor"
_CSS = Path(__file__).with_name("editor.css").read_text(encoding="utf-8")
_JAVASCRIPT = Path(__file__).with_name("editor.js").read_text(encoding="utf-8")


def render_editor(
    text: str, *, revision: str, line_markers: Mapping[int, str], on_edit: Callable[[str, bool], None]
) -> None:
    """Render the editor.

    Parameters
    ----------
    text : str
        The server's copy of the text.
    revision : str
        Identifies the last replacement of the text. `text` overwrites typed input only when this changes.
    line_markers : mapping of int to {"error", "warning"}
        The lines to highlight, numbered from 1.
    on_edit : callable
        Called with the text and whether the user submitted it, by leaving the editor or with Ctrl+Enter.
    """

    def handle_edit() -> None:
        edit = st.session_state[_COMPONENT_KEY].get("edit")
        if edit and revision in ("", edit["revision"]):
            on_edit(str(edit["text"]), bool(edit["isSubmitted"]))

    # Inside a shadow root, Streamlit would handle a typed R or C as its own keyboard shortcut.
    component = st.components.v2.component(_COMPONENT_KEY, css=_CSS, js=_JAVASCRIPT, isolate_styles=False)
    data = {
        "text": text,
        "revision": revision,
        "lineMarkers": line_markers,
        "formatVersion": FORMAT_VERSION,
        "saveButtonKey": SAVE_BUTTON_KEY,
    }
    component(key=_COMPONENT_KEY, data=data, on_edit_change=handle_edit)
