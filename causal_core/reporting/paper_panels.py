"""Charts of the panels in the papers' entries. ``lesson_panels`` registers the other panel types."""

from functools import singledispatch
from typing import Any

import pandas as pd
import plotly.graph_objects as go
from numpy.typing import ArrayLike

from causal_core.reporting.style import (
    ACCENT_COLOR,
    BACKWARD_COLOR,
    DEFAULT_HEIGHT,
    FORWARD_COLOR,
    HIDDEN_AXIS,
    LEGEND,
    NEUTRAL_COLOR,
    RIGHT_COLOR,
    WRONG_COLOR,
    Chart,
    Spec,
    build_axis,
    build_figure,
    escape_text,
    resize_figure,
)
from causal_core.reporting.summary_graph import plot_graph
from causal_core.reporting.sweep_map import plot_sweep
from causal_core.reporting.timino_diagnostics import plot_precedence, plot_time_graph
from causal_core.reporting.traces import build_band, build_identity_line, build_scatter, build_vertical_line
from causal_core.studies.papers import panels

ROLE_COLORS = {
    "forward": FORWARD_COLOR,
    "backward": BACKWARD_COLOR,
    "accent": ACCENT_COLOR,
    "correct": RIGHT_COLOR,
    "undecided": NEUTRAL_COLOR,
    "wrong": WRONG_COLOR,
}
_MAX_POINTS_WITH_MARKERS = 40
_MIN_LABELED_PERCENT = 4  # a shorter bar cannot hold its label


@singledispatch
def render_panel(panel: panels.Panel, height: int = DEFAULT_HEIGHT) -> Chart:
    """Render ``panel`` as a figure and its data.

    Parameters
    ----------
    panel : Panel
        Its type selects the renderer.
    height : int
        Height in pixels. Panels with a row per item compute their own height.
    """
    raise TypeError(
        f"No renderer is registered for panel type {type(panel).__name__}. For a lesson's panel, import "
        "render_panel from causal_core.reporting.lesson_panels."
    )


@render_panel.register
def _render_sweep(panel: panels.Sweep, height: int = DEFAULT_HEIGHT) -> Chart:
    figure = plot_sweep(panel.cells, panel.statistic, panel.axes, panel.names, height=height)
    spec = figure.to_dict()
    shapes = [*spec["layout"].get("shapes", []), *_build_reference_lines(panel.reference_x)]
    figure = build_figure(spec["data"], **spec["layout"] | {"shapes": shapes})
    return Chart(figure, panel.cells[[*panel.axes, panel.statistic]])


@render_panel.register
def _render_estimates(panel: panels.Estimates, height: int = DEFAULT_HEIGHT) -> Chart:
    observed, estimated = panel.points.to_numpy().T
    traces = [build_role_scatter(observed, estimated, panel.color_role), build_identity_line(observed)]
    if panel.highlighted_row is not None:
        traces.append(build_star(*panel.points.loc[panel.highlighted_row]))
    return Chart(build_xy_figure(traces, panel.points, height, showlegend=False), panel.points)


@render_panel.register
def _render_curves(panel: panels.Curves, height: int = DEFAULT_HEIGHT) -> Chart:
    table, x = panel.table, panel.table.index.to_numpy()
    mode = "lines+markers" if len(x) <= _MAX_POINTS_WITH_MARKERS else "lines"
    traces = []
    for name, color_role in panel.color_roles.items():
        color = ROLE_COLORS[color_role]
        if f"{name} low" in table:
            traces.append(
                build_band(x, table[f"{name} low"].to_numpy(), table[f"{name} high"].to_numpy(), color)
            )
        line = {"color": color, "width": 2}
        traces.append(
            {"x": x, "y": table[name].to_numpy(), "name": escape_text(name), "mode": mode, "line": line}
        )
    y_axis = build_axis(escape_text(panel.value_label))
    if panel.y_range:
        y_axis["range"] = list(panel.y_range)
    figure = build_figure(
        traces,
        height=height,
        showlegend=len(panel.color_roles) > 1,
        xaxis=build_axis(escape_text(table.index.name), zeroline=False),
        yaxis=y_axis,
        shapes=_build_reference_lines(panel.reference_x),
    )
    return Chart(figure, table)


@render_panel.register
def _render_outcome_rates(panel: panels.OutcomeRates, height: int = DEFAULT_HEIGHT) -> Chart:
    row_count = len(panel.table)
    bars = [
        {
            "type": "bar",
            "orientation": "h",
            "x": percentages.to_numpy(),
            "y": list(range(row_count)),
            "width": 0.48,
            "hovertemplate": "%{x:.0f}%",
            "name": outcome,
            "marker": {"color": ROLE_COLORS[outcome]},
            "text": [f"{percent:.0f}" if percent >= _MIN_LABELED_PERCENT else "" for percent in percentages],
            "textposition": "inside",
            "insidetextanchor": "middle",
            "textangle": 0,
            "textfont": {"color": "white"},
        }
        for outcome, percentages in panel.table.items()
    ]
    # Unlike a tick label, a label above its bar takes no width from a narrow figure.
    above_bar = {"x": 0, "xanchor": "left", "yanchor": "bottom", "yshift": 10, "showarrow": False}
    labels = [above_bar | {"y": row, "text": escape_text(name)} for row, name in enumerate(panel.table.index)]
    figure = build_figure(
        bars,
        height=95 + 44 * max(row_count, 1),
        barmode="stack",
        margin={"l": 8, "r": 14, "t": 40, "b": 55},
        legend=LEGEND | {"traceorder": "normal"},
        annotations=labels,
        xaxis=build_axis(panel.value_label, range=[0, 100], fixedrange=True),
        yaxis=HIDDEN_AXIS | {"range": [row_count - 0.7, -0.7]},
    )
    return Chart(figure, panel.table)


@render_panel.register
def _render_summary_graph(panel: panels.SummaryGraph, height: int = DEFAULT_HEIGHT) -> Chart:
    return Chart(plot_graph(panel.graph, with_lags=False, height=height), panel.graph.answers_frame())


@render_panel.register
def _render_time_graph(panel: panels.TimeGraph, height: int = DEFAULT_HEIGHT) -> Chart:
    edges = pd.DataFrame(panel.graph.time_edges, columns=["cause", "effect", "lag"])
    return Chart(resize_figure(plot_time_graph(panel.graph), height), edges)


@render_panel.register
def _render_precedence(panel: panels.Precedence, height: int = DEFAULT_HEIGHT) -> Chart:
    return Chart(plot_precedence(panel.fractions), panel.fractions)


def build_xy_figure(traces: list[Spec], table: pd.DataFrame, height: int, **layout: Any) -> go.Figure:
    """Build a figure whose axis titles are the names of the first two columns of ``table``."""
    x_axis, y_axis = (build_axis(escape_text(name), zeroline=False) for name in table.columns[:2])
    return build_figure(traces, height=height, xaxis=x_axis, yaxis=y_axis, **layout)


def build_role_scatter(x: ArrayLike, y: ArrayLike, color_role: str) -> Spec:
    """Build translucent markers in the color of ``color_role``, a key of ``ROLE_COLORS``."""
    return build_scatter(x, y, ROLE_COLORS[color_role], opacity=0.5)


def build_star(x: float, y: float) -> Spec:
    """Build the marker of the selected time step."""
    marker = {"symbol": "star", "size": 15, "color": WRONG_COLOR, "line": {"color": "white", "width": 1}}
    return {"x": [x], "y": [y], "mode": "markers", "marker": marker, "name": "this time"}


def _build_reference_lines(x: float | None) -> list[Spec]:
    return [] if x is None else [build_vertical_line(x, width=2, dash="dash")]
