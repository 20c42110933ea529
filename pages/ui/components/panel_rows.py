"""Rows of panels for papers and lessons, and the definitions of their symbols."""

from collections.abc import Sequence
from itertools import count

import pandas as pd
import streamlit as st

from causal_core.reporting.caption import Caption
from causal_core.reporting.paper_panels import render_panel
from causal_core.studies.papers.panels import Panel, SummaryGraph
from causal_core.studies.papers.symbols import find_symbols
from pages.ui.components.chart import render_chart
from pages.ui.markdown import escape_markdown

_PAIR_GRAPH_HEIGHT = 90  # the graph of two series is one horizontal line


def render_panel_rows(
    rows: Sequence[Sequence[Panel]],
    key_prefix: str,
    height: int,
    *,
    caption: Caption,
    is_preview: bool = False,
) -> None:
    """Render each row of panels as columns.

    Parameters
    ----------
    rows : sequence of sequences of Panel
    key_prefix : str
        The charts have the keys ``{key_prefix}_1``, ``{key_prefix}_2`` and so on.
    height : int
        Height of a chart in pixels.
    caption : Caption
        The text that the exported images share.
    is_preview : bool, default False
        True omits the data downloads.
    """
    chart_numbers = count(1)
    for row in rows:
        if not row:
            continue
        has_only_pairs = all(isinstance(panel, SummaryGraph) and len(panel.graph.names) == 2 for panel in row)
        for column, panel in zip(st.columns(len(row)), row, strict=True):
            figure, data = render_panel(panel, _PAIR_GRAPH_HEIGHT if has_only_pairs else height)
            download = None if is_preview else _add_title_column(data, panel)
            with column.container(gap=None):
                st.markdown(f"**{escape_markdown(panel.title)}**")
                render_chart(figure, download, f"{key_prefix}_{next(chart_numbers)}", caption=caption)


def render_symbol_definitions(rows: Sequence[Sequence[Panel]], *texts: str) -> None:
    """Render a caption that defines each symbol in the panels of ``rows`` and in ``texts``."""
    symbols = find_symbols(*texts, panel_rows=rows)
    definitions = [
        f"**{escape_markdown(symbol)}**: {escape_markdown(text)}" for symbol, text in symbols.items()
    ]
    st.caption(" · ".join(definitions))


def _add_title_column(data: pd.DataFrame, panel: Panel) -> pd.DataFrame:
    """Append the panel's title and value label as a column, so that a download identifies its figure."""
    title = ": ".join(text for text in (panel.title, getattr(panel, "value_label", "")) if text)
    return pd.concat([data, pd.Series(title, data.index, name="picture")], axis=1)
