"""TiMINo's elimination rounds, residual tests, fitted curves, time graph and precedence matrix."""

import math

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from causal_core.arrays import FloatArray
from causal_core.methods.timino.result import Candidate, Curve, TiminoGraph
from causal_core.reporting.caption import Caption
from causal_core.reporting.graph_edges import build_arrow
from causal_core.reporting.graph_labels import format_tick_labels
from causal_core.reporting.style import (
    ACCENT_COLOR,
    GRIDLESS_AXIS,
    NEUTRAL_COLOR,
    Spec,
    add_opacity,
    build_axis,
    build_figure,
    escape_text,
    select_edge_color,
    truncate_names,
    wrap_markup,
)
from causal_core.reporting.traces import build_background_scatter, build_horizontal_line, build_vertical_line

_MIN_P_VALUE = 1e-12  # smaller p-values are clipped to the end of the logarithmic scale
_MAX_PERCENTILE_BINS = 12
_MIN_ROWS_PER_BIN = 25
# The limits of a small chart.
_HEIGHT = 260
_MAX_X_TITLE_LENGTH = 36
_MAX_Y_TITLE_LENGTH = 24
_MAX_COLUMN_LABEL_LENGTH = 4
_MAX_TIME_TICKS = 7


def plot_rounds(graph: TiminoGraph) -> go.Figure:
    """Plot the p-value of each candidate in each round. Candidates to the right of alpha pass."""
    rounds = graph.rounds_frame()
    traces = []
    for is_chosen, label, color, symbol in (
        (True, "set aside", ACCENT_COLOR, "circle"),
        (False, "stays in play", NEUTRAL_COLOR, "circle-open"),
    ):
        p_values = rounds.loc[rounds["chosen"] == is_chosen, "p_value"]
        traces.append(
            {
                "x": p_values.clip(lower=_MIN_P_VALUE).to_numpy(),
                "y": p_values.index.to_numpy(),
                "customdata": p_values.to_numpy(),
                "hovertemplate": "p = %{customdata:.2g}<extra></extra>",
                "mode": "markers",
                "marker": {
                    "color": color,
                    "size": 13,
                    "symbol": symbol,
                    "line": {"width": 2, "color": color},
                },
                "name": label,
                "cliponaxis": False,
            }
        )
    labels = format_tick_labels(truncate_names(rounds["candidate"].tolist(), _MAX_Y_TITLE_LENGTH))
    first_rows = rounds.index[rounds["round"].diff() != 0]
    heading = {
        "xref": "paper",
        "x": 0.5,
        "yanchor": "top",
        "showarrow": False,
        "font": {"color": NEUTRAL_COLOR},
    }
    shapes = [_build_alpha_line(graph.alpha)] if graph.alpha else []
    shapes += [build_horizontal_line(row - 0.5, width=0.5) for row in first_rows[1:]]
    p_value_range = [np.log10(_MIN_P_VALUE) - 1, 0.4]
    return build_figure(
        traces,
        height=max(_HEIGHT, 110 + _compute_row_height(labels) * len(rounds)),
        annotations=[
            heading | {"y": row - 0.5, "text": f"round {rounds['round'][row]}"} for row in first_rows
        ],
        xaxis=build_axis("p-value of independence", type="log", range=p_value_range, exponentformat="power"),
        yaxis=_build_row_axis(labels),
        shapes=shapes,
        meta=Caption(
            title="Which series could be last in line?",
            key=f"A series passes if its residuals are independent of the rest: p > α = {graph.alpha:g}.",
        ).to_meta(),
    )


def tabulate_shift_p_values(candidate: Candidate) -> pd.DataFrame:
    """Tabulate the candidate's p-values, with a row per series and shift and a column per test."""
    tables = [
        pd.DataFrame({"series": name, "shift": shifts, **candidate.p_by_shift[name]})
        for name, shifts in candidate.shifts.items()
    ]
    return pd.concat(tables, ignore_index=True)


def find_strongest_dependence(candidate: Candidate) -> tuple[str, int]:
    """Find the series and shift with the smallest p-value against the candidate's residuals."""
    name, shift = _compute_min_p_values(candidate).idxmin()
    return name, int(shift)


def plot_shift_p_values(graph: TiminoGraph, candidate: Candidate) -> go.Figure:
    """Plot the smallest p-value of any test for each series and shift. Those below alpha get a cross."""
    p_values = _compute_min_p_values(candidate).unstack()
    exponents, labels = [0, -6, -12], format_tick_labels(p_values.index.tolist())
    heat_map = {
        "type": "heatmap",
        "x": p_values.columns.to_numpy(),
        "y": list(range(len(p_values))),
        "z": np.log10(p_values.clip(lower=_MIN_P_VALUE).to_numpy()),
        "customdata": p_values.to_numpy(),
        "text": np.where(p_values < graph.alpha, "✕", "").tolist(),
        "texttemplate": "%{text}",
        "hovertemplate": "shift %{x}: p = %{customdata:.2g}<extra></extra>",
        "colorscale": [
            [0, ACCENT_COLOR],
            [0.85, add_opacity(ACCENT_COLOR, 0.45)],
            [1, add_opacity(NEUTRAL_COLOR, 0.12)],
        ],
        "zmin": exponents[-1],
        "zmax": 0,
        "xgap": 2,
        "ygap": 2,
        "colorbar": {
            "title": {"text": "p"},
            "tickvals": exponents,
            "ticktext": [f"10<sup>{exponent}</sup>" if exponent else "1" for exponent in exponents],
            "thickness": 12,
        },
    }
    return build_figure(
        [heat_map],
        height=max(_HEIGHT, 110 + _compute_row_height(labels) * len(p_values)),
        xaxis=build_axis("steps before the residual", showgrid=False, zeroline=False),
        yaxis=_build_row_axis(labels),
        meta=Caption(
            title=f"Do the residuals of {candidate.name} depend on another series?",
            key=f"✕ marks a dependence: p < α = {graph.alpha:g}, corrected for the number of tests.",
        ).to_meta(),
    )


def tabulate_residuals(graph: TiminoGraph, candidate: Candidate, name: str, shift: int) -> pd.DataFrame:
    """Tabulate series ``name``, lagged by ``shift`` steps, beside the candidate's residuals."""
    columns = {
        format_lagged_name(name, shift): graph.get_shifted_values(name, shift),
        f"residual of {candidate.name}": candidate.residuals,
    }
    return pd.DataFrame(columns).dropna()


def plot_residuals(points: pd.DataFrame) -> go.Figure:
    """Plot residuals against a regressor, with binned percentiles that are flat under independence.

    Parameters
    ----------
    points : DataFrame of shape (n_rows, 2)
        The regressor and the residuals, as from :func:`tabulate_residuals`.
    """
    x, y = points.to_numpy().T
    bin_count = min(_MAX_PERCENTILE_BINS, max(len(x) // _MIN_ROWS_PER_BIN, 1))
    bins = np.array_split(np.argsort(x, kind="stable"), bin_count)
    bin_centers = [np.median(x[rows]) for rows in bins]
    traces = [build_background_scatter(x, y) | {"showlegend": False}]
    percentiles = (10, 50, 90)
    curves = np.array([np.percentile(y[rows], percentiles) for rows in bins]).T
    for percentile, curve in zip(percentiles, curves, strict=True):
        is_median = percentile == 50
        traces.append(
            {
                "x": bin_centers,
                "y": curve,
                "mode": "lines",
                "line": {"color": ACCENT_COLOR, "width": 3 if is_median else 1.5},
                "name": "10th, 50th and 90th percentile",
                "showlegend": is_median,
            }
        )
    caption = Caption(
        title=f"The {points.columns[1]} against {points.columns[0]}",
        key="Independent residuals lie in a level band of even width.",
    )
    return build_figure(traces, height=_HEIGHT, meta=caption.to_meta(), **_build_axes_from_columns(points))


def tabulate_fitted_curve(effect: str, curve: Curve) -> pd.DataFrame:
    """Tabulate the input values of ``curve`` beside its contribution to ``effect``."""
    return pd.DataFrame({format_lagged_name(curve.cause, curve.lag): curve.x, f"effect on {effect}": curve.y})


def plot_fitted_curve(graph: TiminoGraph, effect: str, curve: Curve) -> go.Figure:
    """Plot one fitted term of the equation of ``effect``, over its partial residuals."""
    inputs = graph.get_shifted_values(curve.cause, curve.lag)
    partial_residuals = np.interp(inputs, curve.x, curve.y) + graph.equations[effect].residuals
    scatter = build_background_scatter(inputs, partial_residuals) | {"showlegend": False}
    line = {
        "x": curve.x,
        "y": curve.y,
        "mode": "lines",
        "line": {"color": _select_term_color(graph, curve.cause, effect), "width": 3},
        "name": "fitted",
        "showlegend": False,
    }
    axes = _build_axes_from_columns(tabulate_fitted_curve(effect, curve))
    caption = Caption(
        title=f"What {format_lagged_name(curve.cause, curve.lag)} adds to {effect}",
        key="The line is the fitted term, and the dots add the residuals.",
    )
    return build_figure([scatter, line], height=_HEIGHT, meta=caption.to_meta(), **axes)


def plot_time_graph(graph: TiminoGraph) -> go.Figure:
    """Plot a node per series and time step, with the edges into step t. All other steps repeat them."""
    names = [*(name for name in graph.names if name not in graph.order), *graph.order]
    lags = [0, 1, *(lag for _, _, lag in graph.time_edges)]
    steps = list(range(-max(lags), 1 - min(lags)))
    column_count = max(len(steps), 5)
    traces, arrows = [], []
    for cause, effect, lag in graph.time_edges:
        path = _route_time_edge(names.index(cause), names.index(effect), lag, column_count)
        arcs, arrow = build_arrow(path, _select_term_color(graph, cause, effect), width=2, standoff=12)
        if arcs:  # the curve continues beneath the arrowhead
            arrow |= {"ax": float(path[-3, 0]), "ay": float(path[-3, 1])}
        traces += arcs
        arrows.append(arrow)
    x, y = (grid.ravel() for grid in np.meshgrid(steps, range(len(names))))
    marker = {"size": 18, "color": [ACCENT_COLOR if step == 0 else NEUTRAL_COLOR for step in x], "opacity": 1}
    traces.append({"x": x, "y": y, "mode": "markers", "marker": marker, "hoverinfo": "skip"})
    tick_stride = math.ceil(len(steps) / _MAX_TIME_TICKS)
    tick_steps = [step for step in steps if step % tick_stride == 0]
    time_axis = _build_tick_axis(tick_steps, [_format_time(-step) for step in tick_steps])
    labels = format_tick_labels(names)
    return build_figure(
        traces,
        height=90 + max(70, _compute_row_height(labels)) * len(names),
        annotations=arrows,
        showlegend=False,
        xaxis=time_axis | {"range": [steps[0] - 0.5, steps[0] + column_count - 0.5]},
        yaxis=_build_row_axis(labels) | {"range": [len(names) - 0.5, -0.6]},
        meta=Caption(
            title="Full time graph, only a guess" if graph.outcome == "guess" else "Full time graph",
            key="The arrows into the present, t, repeat at every step. A grey arrow is a series' own memory.",
        ).to_meta(),
    )


def plot_precedence(fractions: pd.DataFrame) -> go.Figure:
    """Plot the result of ``cc.precedence``: how often each row's series precedes each column's."""
    names = [str(name) for name in fractions.index]
    indices = list(range(len(names)))
    column_labels = row_labels = format_tick_labels(names)
    if max(map(len, names)) > _MAX_COLUMN_LABEL_LENGTH:
        column_labels = [str(index + 1) for index in indices]
        row_labels = [f"{label} ({number})" for number, label in enumerate(row_labels, 1)]
    heat_map = {
        "type": "heatmap",
        "x": indices,
        "y": indices,
        "z": np.where(np.eye(len(names)), np.nan, fractions),
        "text": [
            ["" if row == column else f"{fractions.at[row, column]:.0%}" for column in fractions]
            for row in fractions
        ],
        "texttemplate": "%{text}",
        "hoverinfo": "skip",
        "colorscale": [[0, "#e4e1ec"], [1, ACCENT_COLOR]],
        "zmin": 0,
        "zmax": 1,
        "showscale": False,
        "xgap": 2,
        "ygap": 2,
    }
    return build_figure(
        [heat_map],
        height=140 + max(45, _compute_row_height(row_labels)) * len(names),
        xaxis=build_axis("… comes before this one") | _build_tick_axis(indices, column_labels),
        yaxis=build_axis("this series …") | _build_row_axis(row_labels),
        meta=Caption(
            title="A guess at the causal order",
            key="Each cell is the share of fits with that order. Unlinked series get an order too.",
        ).to_meta(),
    )


def format_lagged_name(name: str, lag: int) -> str:
    """Format a lagged series, such as "X at t − 2" for ``lag=2``."""
    return f"{name} at {_format_time(lag)}"


def _format_time(lag: int) -> str:
    if lag == 0:
        return "t"
    return f"t − {lag}" if lag > 0 else f"t + {-lag}"


def _compute_min_p_values(candidate: Candidate) -> pd.Series:
    """Compute the minimum p-value over the tests, indexed by series and shift."""
    return tabulate_shift_p_values(candidate).set_index(["series", "shift"]).min(axis=1)


def _route_time_edge(cause_row: int, effect_row: int, lag: int, column_count: int) -> FloatArray:
    """Compute the path of an edge, with shape (n_points, 2). It curves if a node lies on the direct line."""
    start, end = np.array([-lag, cause_row]), np.array([0, effect_row])
    displacement = end - start
    if np.gcd(*displacement) <= 1:
        return np.array([start, end])
    is_horizontal = cause_row == effect_row
    control_offset = [0, -0.3 - 0.7 * lag / column_count] if is_horizontal else [0.1 * column_count, 0]
    # A quadratic Bézier curve that stops short of the node, to leave room for the arrowhead.
    fractions = np.linspace(0, 1 - 0.35 / np.linalg.norm(displacement), 20)[:, None]
    curve = start + fractions * displacement + 2 * fractions * (1 - fractions) * np.array(control_offset)
    return np.vstack([curve, end])


def _select_term_color(graph: TiminoGraph, cause: str, effect: str) -> str:
    return NEUTRAL_COLOR if cause == effect else select_edge_color(graph.names, cause, effect)


def _build_tick_axis(tick_values: list[int], labels: list[str]) -> Spec:
    return {"tickvals": tick_values, "ticktext": labels, "automargin": True, **GRIDLESS_AXIS}


def _build_row_axis(labels: list[str]) -> Spec:
    """Build a y axis with a row per label, from the top."""
    return _build_tick_axis(list(range(len(labels))), labels) | {"range": [len(labels) - 0.5, -0.5]}


def _compute_row_height(labels: list[str]) -> int:
    """Compute the height in pixels that fits the label with the most lines."""
    return 26 + 15 * max(label.count("<br>") for label in labels)


def _build_axes_from_columns(table: pd.DataFrame) -> Spec:
    x_title, y_title = map(escape_text, truncate_names(list(table.columns), 2 * _MAX_Y_TITLE_LENGTH))
    return {
        "xaxis": build_axis(wrap_markup(x_title, _MAX_X_TITLE_LENGTH)),
        "yaxis": build_axis(wrap_markup(y_title, _MAX_Y_TITLE_LENGTH)),
    }


def _build_alpha_line(alpha: float) -> Spec:
    position = {"textposition": "end", "textangle": 0, "xanchor": "right", "yanchor": "bottom"}
    return build_vertical_line(alpha, dash="dash") | {"label": {"text": f"α = {alpha:g} ", **position}}
