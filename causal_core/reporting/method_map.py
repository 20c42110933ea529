"""A subplot per method that shows where in a parameter grid it is right, undecided or wrong."""

import math
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from causal_core.arrays import FloatArray
from causal_core.reporting.caption import Caption
from causal_core.reporting.grid_cells import (
    HOVER_NEAREST_X,
    OVERLAY_COLOR,
    build_click_targets,
    build_progress_annotations,
    compute_cell_edges,
    extract_symbol,
    pivot_cells,
)
from causal_core.reporting.style import (
    ACCENT_COLOR,
    GRIDLESS_AXIS,
    HOVER_NEAREST,
    NEUTRAL_COLOR,
    RIGHT_COLOR,
    STATIC_LEGEND,
    WRONG_COLOR,
    Spec,
    add_opacity,
    build_axis,
    build_figure,
    format_subplot_suffix,
)
from causal_core.reporting.traces import build_legend_entry, build_subplot_title
from causal_core.studies.grid import format_percent
from causal_core.studies.method_map import METHOD_TITLES, MISSED, OUTCOMES, UNDECIDED
from causal_core.studies.sweep import DIVERGES


class _OutcomeStyle(NamedTuple):
    label: str
    color: str
    opacity: float = 1.0


class _MethodCells(NamedTuple):
    coordinates: FloatArray  # shape (n_cells, n_axes)
    fractions: FloatArray  # shape (n_cells, len(OUTCOMES)); each row sums to 1, or is NaN


# In the order of OUTCOMES.
_OUTCOME_STYLES = (
    _OutcomeStyle("Right", RIGHT_COLOR),
    _OutcomeStyle("Undecided", NEUTRAL_COLOR, 0.45),
    _OutcomeStyle("Wrong: misses a link", ACCENT_COLOR),
    _OutcomeStyle("Wrong: a false arrow", WRONG_COLOR),
)
_ROW_HEIGHT = 195
_MAP_KEY = (
    "A cell has the colour of its most frequent outcome. A faint cell had mixed outcomes, and in a blank one "
    "the system diverges."
)
_CURVE_KEY = "The height of a band is the share of the runs with that outcome."


def plot_method_map(
    cells: pd.DataFrame,
    titles: Mapping[str, str],
    *,
    max_columns: int = 4,
    partial: tuple[pd.DataFrame, int, int] | None = None,
) -> go.Figure:
    """Plot the result of :func:`causal_core.method_map`.

    Over two axes, a cell has the color of its most frequent outcome, with that frequency as opacity. Over one
    axis, the frequencies are stacked. The ``legendgroup`` of each trace is the key of its method.

    Parameters
    ----------
    cells : DataFrame
        A row per method and cell.
    titles : mapping
        The title of each of the one or two axes, by column name.
    max_columns : int, default 4
        The maximum number of subplots in a row.
    partial : (DataFrame, int, int), optional
        For an unfinished map: the table of the completed runs alone, their count, and the total count.
    """
    methods = list(cells["method"].unique())
    completed_cells, completed_count, total_count = partial or (cells, 0, 0)
    column_count = min(max_columns, len(methods))
    row_count = math.ceil(len(methods) / column_count)
    x_symbol, y_symbol, *_ = *map(extract_symbol, titles.values()), "Share of runs"
    # Colors cover placeholder cells too, whereas percentages and hover labels use only completed runs.
    all_by_method, completed_by_method = (
        _group_by_method(cells, titles),
        _group_by_method(completed_cells, titles),
    )
    no_cells = _MethodCells(np.empty((0, len(titles))), np.empty((0, len(OUTCOMES))))
    traces = [
        build_legend_entry(label, add_opacity(color, opacity)) for label, color, opacity in _OUTCOME_STYLES
    ]
    layout: Spec = {"annotations": build_progress_annotations(completed_count, total_count, "runs")}
    for index, method in enumerate(methods):
        row, column = divmod(index, column_count)
        suffix = format_subplot_suffix(index)
        completed = completed_by_method.get(method, no_cells)
        hover = {"text": _format_hover_labels(completed.fractions)}
        if len(titles) == 2:
            heat_map = _build_heat_map(all_by_method[method])
            method_traces = [heat_map, build_click_targets(completed.coordinates, titles, "%{text}") | hover]
            x_range, y_range = (compute_cell_edges(heat_map[axis])[[0, -1]].tolist() for axis in ("x", "y"))
        else:
            method_traces = [
                *_build_stacked_areas(completed),
                _build_curve_targets(completed, x_symbol) | hover,
            ]
            x_range, y_range = None, [0, 1]
        subplot = {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}", "showlegend": False, "legendgroup": method}
        traces += [trace | subplot for trace in method_traces]

        # The last column and row have no trailing gap, which is a tenth of a subplot.
        column_span, row_span = column_count - 0.1, row_count - 0.1
        left, top = column / column_span, 1 - (row + 0.2) / row_span
        is_last_in_column = index + column_count >= len(methods)
        layout[f"xaxis{suffix}"] = build_axis(
            x_symbol if is_last_in_column else "",
            domain=[left, min(1, left + 0.9 / column_span)],
            anchor=f"y{suffix}",
            range=x_range,
            nticks=4,
            **GRIDLESS_AXIS,
        )
        layout[f"yaxis{suffix}"] = build_axis(
            y_symbol if column == 0 else "",
            domain=[max(0, top - 0.62 / row_span), top],
            anchor=f"x{suffix}",
            range=y_range,
            showticklabels=column == 0,
            nticks=4,
            **GRIDLESS_AXIS,
        )
        heading = _format_heading(method, completed.fractions)
        layout["annotations"].append(build_subplot_title(heading, left, top, align="left", opacity=1))
    return build_figure(
        traces,
        height=70 + row_count * _ROW_HEIGHT,
        margin={"l": 52, "r": 6, "t": 30 if column_count > 2 else 50, "b": 40, "pad": 0},
        legend=STATIC_LEGEND,
        meta=Caption(key=_MAP_KEY if len(titles) == 2 else _CURVE_KEY).to_meta(),
        **layout | (HOVER_NEAREST if len(titles) == 2 else HOVER_NEAREST_X),
    )


def _group_by_method(cells: pd.DataFrame, titles: Mapping[str, str]) -> dict[str, _MethodCells]:
    coordinates, methods = cells[list(titles)].to_numpy(dtype=float), cells["method"].to_numpy()
    fractions = cells[list(OUTCOMES)].to_numpy(dtype=float, copy=True)
    # The table counts a missed link as undecided too. Subtracting it makes the outcomes disjoint.
    fractions[:, OUTCOMES.index(UNDECIDED)] -= fractions[:, OUTCOMES.index(MISSED)]
    return {
        method: _MethodCells(coordinates[methods == method], fractions[methods == method].round(12))
        for method in dict.fromkeys(methods)
    }


def _format_heading(method: str, fractions: FloatArray) -> str:
    title = f"<b>{METHOD_TITLES[method]}</b>"
    finite_fractions = fractions[~np.isnan(fractions[:, 0])]
    if len(finite_fractions) == 0:
        return title
    right, _, missed, false_arrow = finite_fractions.mean(axis=0)
    return (
        f"{title}<br>{format_percent(right)} right, {format_percent(round(missed + false_arrow, 12))} wrong"
    )


def _format_hover_labels(fractions: FloatArray) -> list[str]:
    """Format each cell's nonzero outcome frequencies. A NaN row is a cell in which the system diverges."""
    labels = []
    for cell_fractions in fractions.tolist():
        lines = [
            f"{style.label}: {format_percent(fraction)}"
            for style, fraction in zip(_OUTCOME_STYLES, cell_fractions, strict=True)
            if fraction > 0
        ]
        labels.append("<br>".join(lines) or DIVERGES)
    return labels


def _build_heat_map(cells: _MethodCells) -> Spec:
    """Build a heat map in which the integer part of z selects the outcome, and its fraction the opacity."""
    outcome_count = len(OUTCOMES)
    # The reversal resolves a tie to the later, worse outcome.
    modal_outcomes = outcome_count - 1 - np.nan_to_num(cells.fractions)[:, ::-1].argmax(axis=1)
    x, y, z = pivot_cells(cells.coordinates, modal_outcomes + 0.99 * cells.fractions.max(axis=1))
    color_scale = [
        [(index + frequency) / outcome_count, add_opacity(style.color, frequency * style.opacity)]
        for index, style in enumerate(_OUTCOME_STYLES)
        for frequency in (0, 1)
    ]
    return {
        "type": "heatmap",
        "x": x,
        "y": y,
        "z": z,
        "zmin": 0,
        "zmax": outcome_count,
        "colorscale": color_scale,
        "showscale": False,
        "hoverinfo": "skip",
    }


def _build_curve_targets(cells: _MethodCells, x_symbol: str) -> Spec:
    """Build an invisible trace with one clickable point for each x of the stacked areas."""
    x = cells.coordinates[:, 0]
    return {
        "x": x,
        "y": np.full(len(x), 0.5),
        "mode": "markers",
        "marker": {"opacity": 0, "color": OVERLAY_COLOR},
        "hovertemplate": f"{x_symbol} = %{{x}}<br>%{{text}}<extra></extra>",
    }


def _build_stacked_areas(cells: _MethodCells) -> list[Spec]:
    return [
        {
            "x": cells.coordinates[:, 0],
            "y": fractions,
            "mode": "lines",
            "stackgroup": "shares",
            "line": {"width": 0, "color": style.color},
            "fillcolor": add_opacity(style.color, style.opacity),
            "hoverinfo": "skip",
        }
        for fractions, style in zip(cells.fractions.T, _OUTCOME_STYLES, strict=True)
    ]
