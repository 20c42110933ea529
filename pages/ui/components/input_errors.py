"""Display of invalid input as a message instead of a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager

import streamlit as st

from causal_core.validation import InputError
from pages.ui import url_state
from pages.ui.markdown import escape_markdown


@contextmanager
def display_input_errors(*, stop: bool = True) -> Iterator[None]:
    """Catch an `InputError` and render its message. If `stop` is true, also end the script run."""
    try:
        yield
    except InputError as error:
        st.error(escape_markdown(error), icon=":material/error:")
        if stop:
            url_state.flush_warnings()
            st.stop()
