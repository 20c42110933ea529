"""Series, shadow manifolds, estimates and convergence curves of one cross-mapped pair.

Throughout, ``names`` holds the names of x and y, and ``summary`` is the table of ``Convergence.summary``,
indexed by library size.
"""

from typing import Any

import pandas as pd
import plotly.graph_objects as go

from causal_core.methods.cross_mapping.result import DIFFERENCES
from causal_core.reporting.style import (
    ACCENT_COLOR,
    BACKWARD_COLOR,
    BOTTOM_MARGIN,
    DEFAULT_HEIGHT,
    FORWARD_COLOR,
    PAIR_COLORS,
    STATIC_LEGEND,
    ZERO_LINE,
    Spec,
    build_axis,
    build_figure,
    escape_text,
    format_labels,
    format_subplot_suffix,
)
from causal_core.reporting.traces import (
    build_band,
    build_identity_line,
    build_legend_entry,
    build_scatter,
    build_sign_legend,
    build_subplot_title,
    downsample_line,
    downsample_scatter,
)

_COLUMN_DOMAINS = ([0, 0.42], [0.58, 1])
_ROW_DOMAINS = ([0.54, 1], [0, 0.46])
_MAX_AXIS_NAME_LENGTH = 12  # characters; longer names go in the legend
_MARKER_OPACITY = 0.55


def plot_stacked_series(frame: pd.DataFrame) -> go.Figure:
    """Plot each column of ``frame`` on its own y axis, the first two in the colors of a pair."""
    series_count = frame.shape[1]
    traces, titles, layout = [], [], {}
    for index, label in enumerate(format_labels(list(map(str, frame)))):
        series, suffix = frame.iloc[:, index], format_subplot_suffix(index)
        color = PAIR_COLORS[index] if index < len(PAIR_COLORS) else ACCENT_COLOR
        sampled = series.iloc[downsample_line(series.to_numpy())]
        traces.append(
            {
                "x": sampled.index.to_numpy(),
                "y": sampled.to_numpy(),
                "name": label,
                "mode": "lines",
                "line": {"color": color, "width": 1},
                "yaxis": f"y{suffix}",
            }
        )
        bottom, top = 1 - (index + 1) / series_count, 1 - (index + 0.22) / series_count
        layout[f"yaxis{suffix}"] = build_axis("", domain=[bottom, top])
        titles.append(build_subplot_title(label, 0, top, font={"color": color}))
    return build_figure(
        traces,
        height=80 + 90 * series_count,
        showlegend=False,
        annotations=titles,
        xaxis=build_axis(escape_text(frame.index.name or "Sample"), anchor=traces[-1]["yaxis"]),
        margin={"l": 48, "r": 10, "t": 6, "b": BOTTOM_MARGIN, "pad": 3},
        **layout,
    )


def plot_skill_curves(
    summary: pd.DataFrame, names: tuple[str, ...], *, height: int = DEFAULT_HEIGHT
) -> go.Figure:
    """Plot the cross-map skill of both directions against library size."""
    x_label, y_label = format_labels(names)
    traces = [
        *_build_curve(summary, "x_from_y", f"Does {x_label} drive {y_label}?", FORWARD_COLOR),
        *_build_curve(summary, "y_from_x", f"Does {y_label} drive {x_label}?", BACKWARD_COLOR),
    ]
    min_skill = min(0.0, summary[["x_from_y_low", "y_from_x_low"]].to_numpy().min())
    skill_axis = build_axis("Cross-map skill ρ", range=[min_skill - 0.03, 1.03])
    return build_figure(traces, height=height, xaxis=_build_library_axis(), yaxis=skill_axis)


def plot_self_skill_curves(summary: pd.DataFrame, names: tuple[str, ...]) -> go.Figure:
    """Plot the skill of each series' own manifold, without and with PAI's extra coordinate."""
    x_label, y_label = format_labels(names)
    traces = [
        *_build_curve(summary, "x_from_x", f"{x_label} from itself", FORWARD_COLOR, dash="dot"),
        *_build_curve(summary, "x_from_xy", f"{x_label} from itself and {y_label}", FORWARD_COLOR),
        *_build_curve(summary, "y_from_y", f"{y_label} from itself", BACKWARD_COLOR, dash="dot"),
        *_build_curve(summary, "y_from_yx", f"{y_label} from itself and {x_label}", BACKWARD_COLOR),
    ]
    return build_figure(traces, xaxis=_build_library_axis(), yaxis=build_axis("Skill ρ"))


def plot_skill_differences(
    summary: pd.DataFrame, names: tuple[str, ...], *, height: int = DEFAULT_HEIGHT
) -> go.Figure:
    """Plot Δ and Δ′ against library size, on separate axes because Δ′ is often 100 times smaller."""
    traces, layout = [], {}
    for index, statistic in enumerate(["delta", "delta_prime"]):
        symbol, suffix = DIFFERENCES[statistic], format_subplot_suffix(index)
        subplot = {"yaxis": f"y{suffix}", "showlegend": False}
        traces += [trace | subplot for trace in _build_curve(summary, statistic, symbol, ACCENT_COLOR)]
        layout[f"yaxis{suffix}"] = build_axis(
            symbol, domain=_ROW_DOMAINS[index], rangemode="tozero", **ZERO_LINE
        )
    traces += build_sign_legend(names)
    library_axis = _build_library_axis(anchor="y2")
    return build_figure(traces, height=height, legend=STATIC_LEGEND, xaxis=library_axis, **layout)


def plot_manifolds(
    manifolds: list[pd.DataFrame], names: tuple[str, ...], *, three_dimensional: bool = False
) -> go.Figure:
    """Plot both shadow manifolds side by side.

    Parameters
    ----------
    manifolds : list of two DataFrames of shape (n_vectors, E)
        The delay vectors of x and y. Each column label is a delay in samples.
    names : (str, str)
    three_dimensional : bool, default False
        Plot the first three coordinates instead of the first two.
    """
    names_in_legend = max(map(len, names)) > _MAX_AXIS_NAME_LENGTH
    dimension_count = 3 if three_dimensional else 2
    traces: list[Spec] = []
    layout: Spec = {}
    for index, (label, vectors) in enumerate(zip(format_labels(names), manifolds, strict=True)):
        color = PAIR_COLORS[index]
        if names_in_legend:
            traces.append(build_legend_entry(label, color))
        sampled = vectors.iloc[downsample_scatter(len(vectors)), :dimension_count]
        symbol = "Value" if names_in_legend else label
        titles = [f"{symbol}(t − {delay})" if delay else f"{symbol}(t)" for delay in sampled.columns]
        coordinates = list(sampled.to_numpy().T)
        if len(coordinates) == 1:  # with E = 1 the points would overlap on a line, so plot them against time
            titles.append("Sample")
            coordinates.append(sampled.index.to_numpy())
        x, y = coordinates[:2]
        if len(coordinates) == 3:
            scene = f"scene{format_subplot_suffix(index)}"
            scatter = build_scatter(x, y, color, opacity=_MARKER_OPACITY, size=2)
            traces.append(scatter | {"type": "scatter3d", "z": coordinates[2], "scene": scene})
            layout[scene] = {"domain": {"x": [index / 2, (index + 1) / 2]}, "aspectmode": "cube"}
            for axis_name, title in zip(("xaxis", "yaxis", "zaxis"), titles, strict=True):
                layout[scene][axis_name] = {"title": {"text": title}}
        else:
            traces.append(_assign_to_column(build_scatter(x, y, color, opacity=_MARKER_OPACITY), index))
            layout |= _build_column_axes(index, *titles)
    return build_figure(traces, height=420 if three_dimensional else 320, legend=STATIC_LEGEND, **layout)


def plot_estimates(estimates: pd.DataFrame, names: tuple[str, ...]) -> go.Figure:
    """Plot cross-mapped against observed values, from the table of ``CrossMap.estimates``."""
    sampled, labels = estimates.iloc[downsample_scatter(len(estimates))], format_labels(names)
    traces: list[Spec] = []
    layout: Spec = {}
    for index, (observed_column, estimated_column) in enumerate([("x", "x_from_y"), ("y", "y_from_x")]):
        observed, estimated, color = sampled[observed_column], sampled[estimated_column], PAIR_COLORS[index]
        scatter = build_scatter(observed.to_numpy(), estimated.to_numpy(), color, opacity=_MARKER_OPACITY)
        traces += [
            _assign_to_column(scatter, index),
            _assign_to_column(build_identity_line(observed) | {"showlegend": False}, index),
            build_legend_entry(f"{labels[index]}, estimated from {labels[1 - index]}", color),
        ]
        layout |= _build_column_axes(index, "Observed", "Estimated" if index == 0 else "")
    return build_figure(traces, height=320, legend=STATIC_LEGEND, **layout)


def _build_library_axis(**options: Any) -> Spec:
    return build_axis("Library size", type="log", dtick="D2", minorloglabels="complete", **options)


def _build_curve(
    summary: pd.DataFrame, statistic: str, label: str, color: str, dash: str = "solid"
) -> list[Spec]:
    """Build the band and the mean line of the column ``statistic``, as one legend group."""
    library_sizes = summary.index.to_numpy()
    lower, upper = summary[f"{statistic}_low"].to_numpy(), summary[f"{statistic}_high"].to_numpy()
    line = {
        "x": library_sizes,
        "y": summary[statistic].to_numpy(),
        "name": label,
        "mode": "lines+markers",
        "line": {"color": color, "width": 2.5, "dash": dash},
        "marker": {"size": 5},
        "hovertemplate": "%{y:.4g} with %{x}<extra></extra>",
    }
    group = {"legendgroup": statistic}
    return [build_band(library_sizes, lower, upper, color) | group, line | group]


def _assign_to_column(trace: Spec, column_index: int) -> Spec:
    suffix = format_subplot_suffix(column_index)
    return trace | {"xaxis": f"x{suffix}", "yaxis": f"y{suffix}"}


def _build_column_axes(column_index: int, x_title: str, y_title: str) -> Spec:
    suffix, domain = format_subplot_suffix(column_index), _COLUMN_DOMAINS[column_index]
    return {
        f"xaxis{suffix}": build_axis(x_title, domain=domain, anchor=f"y{suffix}", zeroline=False),
        f"yaxis{suffix}": build_axis(y_title, anchor=f"x{suffix}", zeroline=False),
    }
