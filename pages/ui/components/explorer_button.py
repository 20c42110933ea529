"""The button that opens the settings of a paper's entry on an interactive page."""

import pandas as pd
import streamlit as st

from causal_core.io.options import ReadOptions
from causal_core.preprocessing.export import export_csv
from causal_core.studies.papers.entry import Entry
from pages.ui import source, url_state, user_data
from pages.ui.components.pair_selection import DEFAULT_OPTIONS
from pages.ui.components.parameter_grid import preselect_axes
from pages.ui.components.timino_settings import apply_timino_settings
from pages.ui.loaded_data import InputFile


def render_explorer_button(entry: Entry, uploaded_frame: pd.DataFrame | None) -> None:
    """Render the button. It is disabled if ``entry`` needs an upload and ``uploaded_frame`` is None."""
    st.button(
        "Open in the explorer",
        icon=":material/tune:",
        type="primary",
        on_click=_open_explorer,
        args=(entry,),
        disabled=entry.upload is not None and uploaded_frame is None,
    )


def _open_explorer(entry: Entry) -> None:
    explorer = entry.explorer
    if explorer.page == "timino":
        apply_timino_settings(explorer.settings)
    else:
        # Unspecified options are reset, so that no value remains from an earlier visit.
        options = {name: explorer.settings.get(name, default) for name, default in DEFAULT_OPTIONS.items()}
        url_state.get_widget_values().update(options)
    if explorer.system:
        source.activate_system(explorer.system, explorer.settings)
    else:
        if explorer.load_table:
            file = InputFile(entry.title, export_csv(explorer.load_table()))
            user_data.load_bundled_file(file, ReadOptions())
        source.activate_user_data()
    if explorer.axes:
        preselect_axes(explorer.axes, explorer.system or "data")
    st.switch_page(f"pages/{explorer.page}.py")
