"""Navigation to the page that shows a method's evidence, with the library's default options."""

from collections.abc import Sequence

import streamlit as st

from causal_core.studies.method_map import SIGN_KEYS
from pages.ui import url_state
from pages.ui.components.pair_selection import reset_cross_map_options
from pages.ui.components.significance_sections import open_default_surrogate_test
from pages.ui.components.timino_settings import apply_timino_settings
from pages.ui.components.verdict_state import reset_verdict_settings
from pages.ui.source import Source


def open_method(key: str, source: Source, names: Sequence[str], *, model: str = "linear") -> None:
    """Reset the method's page, and switch to it. Call it from a callback.

    Parameters
    ----------
    key : str
        A registry key, or one of ``SIGN_KEYS``. A method opens on the TiMINo page unless it has a page of its
        own that grades the graph of exactly ``names``.
    source : Source
    names : sequence of str
        The series to analyse: all of them, or the pair that the sidebar selects.
    model : str
        TiMINo's regression model.
    """
    if key in SIGN_KEYS:
        page = "cross_mapping"
        reset_cross_map_options()
    elif key == "tested_ccm" and len(names) == 2:
        page = "cross_mapping"
        open_default_surrogate_test()
    elif key == "verdict" and len(names) == len(source.names):
        page = "verdict"
        reset_verdict_settings(source)
    else:
        page = "timino"
        apply_timino_settings({"method": key, "model": model})
        url_state.get_widget_values()[f"{source.namespace}.graph_series"] = list(names)
    st.switch_page(f"pages/{page}.py")
