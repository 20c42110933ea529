"""Charts of the panels that only lessons use. Import ``render_panel`` from here to render any panel."""

import pandas as pd

from causal_core.graph import Graph
from causal_core.reporting.cross_mapping import plot_skill_curves, plot_stacked_series
from causal_core.reporting.paper_panels import build_role_scatter, build_star, build_xy_figure, render_panel
from causal_core.reporting.style import (
    ACCENT_COLOR,
    DEFAULT_HEIGHT,
    HIDDEN_AXIS,
    NEUTRAL_COLOR,
    RIGHT_COLOR,
    WRONG_COLOR,
    Chart,
    Spec,
    add_opacity,
    build_axis,
    build_figure,
    resize_figure,
)
from causal_core.reporting.timino_diagnostics import plot_residuals
from causal_core.studies.lessons import panels

__all__ = ["render_panel"]

_GRADE_LABELS = {"right": "✓ right", "wrong": "✗ wrong", "undecided": "? undecided"}
_GRADE_COLORS = {"right": RIGHT_COLOR, "wrong": WRONG_COLOR, "undecided": NEUTRAL_COLOR}
# The label and the fill of each cell of an outcome matrix.
_OUTCOME_STYLES = {
    "right": ("✓ right", add_opacity(RIGHT_COLOR, 0.35)),
    "undecided": ("? unsure", add_opacity(NEUTRAL_COLOR, 0.1)),
    "missed": ("○ missed", add_opacity(NEUTRAL_COLOR, 0.3)),
    "wrong": ("✗ wrong", add_opacity(WRONG_COLOR, 0.35)),
}


@render_panel.register
def _render_phase_portrait(panel: panels.PhasePortrait, height: int = DEFAULT_HEIGHT) -> Chart:
    x, y, groups = (column for _, column in panel.points.items())
    traces = []
    for group, color in zip(sorted(set(groups)), (RIGHT_COLOR, ACCENT_COLOR), strict=True):
        # Each run extends one row into the next group, so that the path has no gap at a change of color.
        is_drawn = (groups == group) | (groups.shift() == group)
        traces.append(
            {
                "x": x.to_numpy(),
                "y": y.where(is_drawn).to_numpy(),
                "name": group,
                "mode": "lines",
                "line": {"color": color, "width": 1},
                "hoverinfo": "skip",
            }
        )
    false_rows = list(panel.false_neighbor_rows)
    traces.append(build_role_scatter(x.loc[false_rows].to_numpy(), y.loc[false_rows].to_numpy(), "wrong"))
    data = panel.points.assign(false_neighbour=x.index.isin(false_rows)) if false_rows else panel.points
    return Chart(build_xy_figure(traces, panel.points, height), data)


@render_panel.register
def _render_neighborhood(panel: panels.Neighborhood, height: int = DEFAULT_HEIGHT) -> Chart:
    current, delayed = panel.vectors.to_numpy().T
    neighbor_x, neighbor_y = panel.vectors.loc[list(panel.neighbors)].to_numpy().T
    traces = [
        build_role_scatter(current, delayed, panel.color_role),
        {
            "x": neighbor_x,
            "y": neighbor_y,
            "mode": "markers",
            "marker": {"symbol": "circle-open", "size": 17, "color": ACCENT_COLOR, "line": {"width": 2.5}},
            "name": "neighbours",
            "hovertext": [f"time {time}" for time in panel.neighbors],
        },
        build_star(*panel.vectors.loc[panel.time]),
    ]
    if panel.estimate is not None:
        traces.append(
            {
                "x": [panel.estimate, panel.estimate],
                "y": [delayed.min(), delayed.max()],
                "mode": "lines",
                "line": {"color": NEUTRAL_COLOR, "dash": "dash"},
                "name": "estimate",
            }
        )
    return Chart(build_xy_figure(traces, panel.vectors, height, showlegend=False), panel.vectors)


@render_panel.register
def _render_weights(panel: panels.Weights, height: int = DEFAULT_HEIGHT) -> Chart:
    bars = {
        "type": "bar",
        "x": [f"{time}<br>{distance:.2g}" for time, distance in panel.table["distance"].items()],
        "y": panel.table["weight"].to_numpy(),
        "texttemplate": "%{y:.2f}",
        "marker": {"color": ACCENT_COLOR},
        "hoverinfo": "skip",
    }
    x_axis, y_axis = build_axis("Time and distance", type="category"), build_axis("Weight", range=[0, 1])
    return Chart(build_figure([bars], height=height, xaxis=x_axis, yaxis=y_axis), panel.table)


@render_panel.register
def _render_skill(panel: panels.Skill, height: int = DEFAULT_HEIGHT) -> Chart:
    return Chart(plot_skill_curves(panel.summary, ("X", "Y"), height=height), panel.summary)


@render_panel.register
def _render_residuals(panel: panels.Residuals, height: int = DEFAULT_HEIGHT) -> Chart:
    return Chart(resize_figure(plot_residuals(panel.points), height), panel.points)


@render_panel.register
def _render_time_series(panel: panels.TimeSeries, height: int = DEFAULT_HEIGHT) -> Chart:
    return Chart(resize_figure(plot_stacked_series(panel.frame), height), panel.frame)


@render_panel.register
def _render_method_comparison(panel: panels.MethodComparison, height: int = DEFAULT_HEIGHT) -> Chart:
    methods = list(panel.graphs)
    answers = [_format_answer(graph) for graph in panel.graphs.values()]
    grades = [panels.grade_unlinked_pair(graph) for graph in panel.graphs.values()]

    def build_text_column(x: int, texts: list[str], font: Spec) -> Spec:
        return {
            "x": [x] * len(methods),
            "y": methods,
            "mode": "text",
            "text": texts,
            "textfont": {"size": 15} | font,
            "textposition": "middle right",
            "hoverinfo": "skip",
        }

    grade_font = {"color": [_GRADE_COLORS[grade] for grade in grades], "weight": "bold"}
    figure = build_figure(
        [
            build_text_column(0, answers, {}),
            build_text_column(1, [_GRADE_LABELS[grade] for grade in grades], grade_font),
        ],
        height=height,
        showlegend=False,
        margin={"l": 115, "r": 0, "t": 8, "b": 0},
        xaxis=HIDDEN_AXIS | {"range": [-0.1, 1.9]},
        yaxis={
            "type": "category",
            "range": [len(methods) - 0.5, -0.5],
            "tickfont": {"size": 14},
            "showgrid": False,
            "fixedrange": True,
        },
    )
    return Chart(figure, pd.DataFrame({"method": methods, "answer": answers, "mark": grades}))


@render_panel.register
def _render_outcome_matrix(panel: panels.OutcomeMatrix, height: int = DEFAULT_HEIGHT) -> Chart:
    outcomes = panel.outcomes
    labels, colors = zip(*_OUTCOME_STYLES.values(), strict=True)
    codes = outcomes.map(list(_OUTCOME_STYLES).index).to_numpy().tolist()
    cells = {
        "type": "heatmap",
        "x": list(outcomes.columns),
        "y": list(outcomes.index),
        "z": codes,
        "zmin": 0,
        "zmax": len(colors) - 1,
        "colorscale": [[index / (len(colors) - 1), color] for index, color in enumerate(colors)],
        "showscale": False,
        "xgap": 3,
        "ygap": 1,
        "hoverinfo": "skip",
    }
    # A text trace takes the theme's font colour, which a heat map's own labels do not.
    texts = {
        "x": list(outcomes.columns) * len(outcomes),
        "y": list(outcomes.index.repeat(outcomes.shape[1])),
        "text": [labels[code] for row in codes for code in row],
        "mode": "text",
        "hoverinfo": "skip",
    }
    axis = {"type": "category", "showgrid": False, "fixedrange": True, "dtick": 1}
    figure = build_figure(
        [cells, texts],
        height=height,
        showlegend=False,
        margin={"l": 135, "r": 0, "t": 22, "b": 0},
        xaxis=axis | {"side": "top", "tickangle": 0, "range": [-0.5, outcomes.shape[1] - 0.5]},
        yaxis=axis | {"range": [len(outcomes) - 0.5, -0.5]},
    )
    return Chart(figure, outcomes.rename_axis("method").reset_index())


def _format_answer(graph: Graph) -> str:
    """Format the result of a method on the pair X, Y in a few words."""
    if len(graph.edges) == 2:
        return "Feedback"
    if graph.edges:
        cause, effect = next(iter(graph.edges))
        return f"{cause} drives {effect}"
    return "No link" if panels.grade_unlinked_pair(graph) == "right" else "I do not know"
