"""A Plotly chart with download buttons for its data and its image."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import pandas as pd
import plotly.graph_objects as go
import streamlit as st

from causal_core.preprocessing.export import export_csv
from causal_core.reporting.caption import Caption, get_caption
from pages.ui import streamlit_adapter
from pages.ui.components.chart_context import describe_page_settings, describe_source

_PLOTLY_CONFIG = {
    "modeBarButtonsToRemove": ["toImage", "zoomIn2d", "zoomOut2d", "autoScale2d"],
    "showTips": False,
}


def render_chart(
    figure: go.Figure,
    data: pd.DataFrame | Callable[[], pd.DataFrame] | None,
    name: str,
    *,
    caption: Caption | None = None,
    on_click: Callable[[dict[str, Any]], None] | None = None,
) -> None:
    """Render a figure with CSV, SVG and PNG download buttons.

    Parameters
    ----------
    figure : plotly.graph_objects.Figure
        The figure. With `on_click`, its click and drag modes are set in place.
    data : DataFrame, callable or None
        The plotted values, or a function that computes them on download. None disables the CSV button, for
        a partial result.
    name : str
        The stem of the downloaded files. Must be unique on the page.
    caption : Caption, optional
        The text of the exported image. Its empty fields come from the figure's caption, then from the page.
    on_click : callable, optional
        Called with the clicked point, in the format of Streamlit's selection state.
    """
    key = f"figure_{name}"

    def handle_selection() -> None:
        if on_click and (points := st.session_state[key].selection.points):
            on_click(points[0])

    if on_click:
        # Streamlit would otherwise set these modes in the browser, and render the figure a second time.
        figure.layout.clickmode = "event+select"
        figure.layout.dragmode = "pan"
    with st.container(gap=None, key=f"chart_{name}"):
        st.plotly_chart(
            figure,
            key=key,
            config=_PLOTLY_CONFIG,
            on_select=handle_selection if on_click else "ignore",
            selection_mode="points",
        )
        with st.container(
            horizontal=True,
            horizontal_alignment="right",
            vertical_alignment="center",
            gap="xxsmall",
            key=f"downloads_{name}",
        ):
            st.download_button(
                "CSV",
                lambda: export_csv(data() if callable(data) else data),  # Evaluated only on a click.
                file_name=f"{name}.csv",
                mime="text/csv",
                key=f"numbers_{name}",
                on_click="ignore",
                disabled=data is None,
                type="tertiary",
                icon=":material/download:",
            )
            streamlit_adapter.render_image_export_buttons(name, asdict(_complete_caption(figure, caption)))


def _complete_caption(figure: go.Figure, overrides: Caption | None) -> Caption:
    caption = get_caption(figure).merge(overrides or Caption())
    # The page's cross-mapping settings do not apply to a chart that names its own method.
    settings = "" if caption.method else describe_page_settings()
    return Caption(system=describe_source(), settings=settings).merge(caption)
