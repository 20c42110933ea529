"""The size of the browser's viewport. Call each function at most once in a script run."""

from pages.ui import streamlit_adapter


def is_narrow() -> bool:
    """Return whether the main area is about as narrow as a phone."""
    return streamlit_adapter.query_viewport("narrow")


def is_tall() -> bool:
    """Return whether the main area is about as tall as a full HD screen."""
    return streamlit_adapter.query_viewport("tall")
