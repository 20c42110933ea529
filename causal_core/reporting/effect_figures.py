"""Figures of effects: step responses, asserted effects, decompositions, scenarios and robustness."""

import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from causal_core.arrays import FloatArray, IndexArray
from causal_core.effects import quantities
from causal_core.effects.asserted import Effect
from causal_core.effects.decomposition import (
    BASELINE_COLUMN,
    DECOMPOSED_ATTR,
    RESIDUAL_COLUMN,
    compute_shares,
)
from causal_core.effects.robustness import METHOD_CHOICE, ROBUSTNESS_ATTR
from causal_core.effects.scenario import SCENARIO_ATTR
from causal_core.effects.total import TotalEffect
from causal_core.effects.wording import name_level, name_pieces
from causal_core.io.time_index import get_times
from causal_core.preprocessing.scale import Scale
from causal_core.reporting.style import (
    ACCENT_COLOR,
    FORWARD_COLOR,
    NEUTRAL_COLOR,
    WRONG_COLOR,
    ZERO_LINE,
    Chart,
    Spec,
    add_opacity,
    build_axis,
    build_figure,
    escape_text,
    format_labels,
    join_lines,
)
from causal_core.reporting.traces import build_band, build_vertical_line

# Distinct to color-blind readers, and apart from the two colors that mean a direction.
_CATEGORY_COLORS = ("#12917e", "#d1467d", "#8e6bd6", "#b8a21a", "#4fb3d9", "#8c6248")
_REQUIRED_COLUMNS = {
    DECOMPOSED_ATTR: {BASELINE_COLUMN, RESIDUAL_COLUMN},
    SCENARIO_ATTR: {"observed", "predicted", "low", "high", "extrapolated"},
    ROBUSTNESS_ATTR: {"choice", "specification", "claimed", "total", "total_low", "total_high", "differs"},
}
_MAX_TIME_POINTS = 600
_MAX_POINTS_WITH_MARKERS = 30
_LEGEND_ROW_HEIGHT = 20
_FOREST_ROW_HEIGHT = 30
_MAX_FOREST_LABEL_LENGTH = 28


def is_effect_result(result: Any) -> bool:
    """Return whether `plot_effect_result` takes ``result``."""
    if not isinstance(result, pd.DataFrame):
        return isinstance(result, Effect | TotalEffect)
    return any(key in result.attrs and columns <= set(result) for key, columns in _REQUIRED_COLUMNS.items())


def plot_effect_result(result: Effect | TotalEffect | pd.DataFrame) -> go.Figure:
    """Plot an asserted or a total effect, a decomposition, a scenario or a robustness table."""
    if isinstance(result, Effect):
        return plot_asserted_effect(result)
    if isinstance(result, TotalEffect):
        return plot_step_response(result).figure
    if DECOMPOSED_ATTR in result.attrs:
        return plot_decomposition(result)
    return plot_scenario(result) if SCENARIO_ATTR in result.attrs else plot_robustness(result)


def plot_step_response(total: TotalEffect, color: str = FORWARD_COLOR) -> Chart:
    """Plot the response to a lasting rise of the cause, with a line for each piece of a curved link."""
    cause, effect = quantities.cancel_differences(total.cause_scale, total.effect_scale)
    steps = total.default_steps
    names = (
        [f"{name_level(total.cause_scale)} {extent}" for extent in name_pieces(total)]
        if total.is_curved
        else ["size"]
    )
    colors = _CATEGORY_COLORS if total.is_curved else [color]
    step_length, unit = quantities.select_time_unit(steps, total.step_label)
    times, tables, traces = step_length * np.arange(steps + 1), {}, []
    for name, piece, piece_color in zip(names, total.pieces, colors, strict=False):
        table = piece.to_frame(steps)
        tables[name] = table = pd.DataFrame(
            quantities.convert_sizes(table.to_numpy(), cause, effect), table.index, table.columns
        )
        line = {"x": times, "y": table["size"].to_numpy(), "line": {"color": piece_color, "width": 2.5}}
        mode = "lines+markers" if steps < _MAX_POINTS_WITH_MARKERS else "lines"
        traces.append(build_band(times, table.low.to_numpy(), table.high.to_numpy(), piece_color))
        traces.append(line | {"mode": mode, "name": escape_text(name)})
    figure = build_figure(
        traces,
        height=300,
        showlegend=total.is_curved,
        hovermode="x",
        xaxis=build_axis(f"{unit.capitalize()}s later"),
        yaxis=build_axis(
            wrap_axis_title(quantities.format_size_title(effect)), rangemode="tozero", **ZERO_LINE
        ),
        margin={"l": 82, "r": 10, "t": 48 if total.is_curved else 24, "b": 60, "pad": 3},
    )
    return Chart(figure, pd.concat(tables, names=["level"]) if total.is_curved else tables["size"])


def plot_asserted_effect(result: Effect) -> go.Figure:
    """Plot the total, direct and indirect effects with their intervals."""
    cause, effect = quantities.cancel_differences(*result.scales) if result.lasting else result.scales
    table = result.to_frame().dropna()
    estimates = quantities.convert_sizes(table.to_numpy(), cause, effect)
    return _plot_forest(list(table.index), estimates, {"": np.arange(len(table))}, effect)


def plot_robustness(table: pd.DataFrame) -> go.Figure:
    """Plot the total under each specification, beside a line at the total as it was run."""
    scales = [Scale.from_frame(table, name) for name in table.attrs[ROBUSTNESS_ATTR]]
    cause, effect = quantities.cancel_differences(*scales)
    estimates = quantities.convert_sizes(
        table[["total", "total_low", "total_high"]].to_numpy(), cause, effect
    )
    differs = (table.differs != "").to_numpy()
    groups = {"Same conclusion": np.flatnonzero(~differs), "Another conclusion": np.flatnonzero(differs)}
    remarks = {}
    for index, (choice, claimed) in enumerate(zip(table.choice, table.claimed, strict=True)):
        if pd.isna(claimed):
            remarks[index] = "undecided" if choice == METHOD_CHOICE else "cannot be run"
        elif choice == METHOD_CHOICE or not claimed:
            remarks[index] = "finds the arrow" if claimed else "no arrow"
    return _plot_forest(table.specification.tolist(), estimates, groups, effect, remarks)


def plot_decomposition(parts: pd.DataFrame, period: tuple[Any, Any] | None = None) -> go.Figure:
    """Plot a series and its baseline above the stacked contributions, with ``period`` shaded."""
    scale, shares = Scale.from_frame(parts, parts.attrs[DECOMPOSED_ATTR]), compute_shares(parts)
    drivers = shares.drop([BASELINE_COLUMN, RESIDUAL_COLUMN]).abs().sort_values(ascending=False).index
    named, others = drivers[: len(_CATEGORY_COLORS)], drivers[len(_CATEGORY_COLORS) :]
    binned, x_title = _average_over_time(parts.dropna())
    times = binned.index.to_numpy()

    def format_name(label: str, names: Sequence[str]) -> str:
        return f"{label} {escape_text(quantities.format_share(shares[names].sum()))}"

    layers = [
        (format_name(label, [name]), [name]) for label, name in zip(format_labels(named), named, strict=True)
    ]
    colors = list(_CATEGORY_COLORS[: len(layers)])
    if len(others):
        layers.append((format_name(f"{len(others)} other drivers", list(others)), list(others)))
        colors.append("#5f7f9f")
    layers.append((format_name("unexplained", [RESIDUAL_COLUMN]), [RESIDUAL_COLUMN]))
    series_line = {"x": times, "mode": "lines", "line": {"color": NEUTRAL_COLOR, "width": 1.3}}
    series_label = quantities.format_series(scale)
    traces: list[Spec] = [
        series_line | {"y": binned.sum(axis=1).to_numpy(), "name": format_labels([series_label])[0]},
        series_line
        | {"y": binned[BASELINE_COLUMN].to_numpy(), "name": format_name("baseline", [BASELINE_COLUMN])}
        | {"line": {"color": FORWARD_COLOR, "width": 1.5, "dash": "dot"}},
    ]
    for (label, names), color in zip(layers, [*colors, NEUTRAL_COLOR], strict=True):
        values = binned[names].sum(axis=1).to_numpy()
        opacity = 0.3 if color == NEUTRAL_COLOR else 0.8
        area = {"x": times, "mode": "none", "fillcolor": add_opacity(color, opacity), "yaxis": "y2"}
        area |= {"name": label, "legendgroup": label}
        traces.append(area | {"y": np.maximum(values, 0), "stackgroup": "above"})
        traces.append(area | {"y": np.minimum(values, 0), "stackgroup": "below", "showlegend": False})
    shapes = []
    if period:
        extent = {"x0": period[0], "x1": period[1], "y0": 0, "y1": 1, "yref": "paper"}
        shapes.append(
            {"type": "rect", "fillcolor": add_opacity(ACCENT_COLOR, 0.15), "line": {"width": 0}} | extent
        )
    return build_figure(
        traces,
        height=440 + _LEGEND_ROW_HEIGHT * (len(layers) // 2),
        xaxis=build_axis(x_title, anchor="y2"),
        yaxis=build_axis(wrap_axis_title(series_label, 22), domain=[0.55, 1], zeroline=False),
        yaxis2=build_axis("Contribution", domain=[0, 0.48], **ZERO_LINE),
        shapes=shapes,
    )


def plot_scenario(scenario: pd.DataFrame) -> go.Figure:
    """Plot the observed series, its path under the scenario with a band, and where that is extrapolated."""
    scale = Scale.from_frame(scenario, scenario.attrs[SCENARIO_ATTR])
    binned, x_title = _average_over_time(scenario.dropna().astype(float))
    times, predicted = binned.index.to_numpy(), binned.predicted.to_numpy()
    line = {"x": times, "mode": "lines"}
    traces = [
        build_band(times, binned.low.to_numpy(), binned.high.to_numpy(), ACCENT_COLOR),
        line | {"y": predicted, "name": "In the scenario", "line": {"color": ACCENT_COLOR, "width": 1.8}},
        line
        | {
            "y": binned.observed.to_numpy(),
            "name": "Observed",
            "line": {"color": NEUTRAL_COLOR, "width": 1.2},
        },
    ]
    if (is_extrapolated := binned.extrapolated.to_numpy() > 0).any():
        ticks = {
            "x": times[is_extrapolated],
            "y": np.full(is_extrapolated.sum(), binned.iloc[:, :4].min().min()),
        }
        marker = {"symbol": "line-ns-open", "size": 8, "color": WRONG_COLOR}
        traces.append(
            ticks | {"mode": "markers", "marker": marker, "name": "Outside the data", "hoverinfo": "x"}
        )
    y_axis = build_axis(wrap_axis_title(quantities.format_series(scale)), zeroline=False)
    return build_figure(traces, xaxis=build_axis(x_title), yaxis=y_axis)


def wrap_axis_title(text: str, max_length: int = 32) -> str:
    """Escape ``text``, and wrap it to at most two lines."""
    return join_lines(textwrap.wrap(text, max_length, max_lines=2, placeholder="…"))


def _average_over_time(frame: pd.DataFrame) -> tuple[pd.DataFrame, str]:
    """Average over replicates and over neighbouring times, which preserves sums. Return an axis title too."""
    times = get_times(frame.index)
    title, averaged = escape_text(times.name or "row"), frame.groupby(times).mean()
    if frame.index.nlevels > 1:
        title += ", mean of the replicates"
    bin_size = -(-len(averaged) // _MAX_TIME_POINTS)
    if bin_size > 1:
        title += f", in means of {bin_size:,} rows"
        averaged = (
            averaged.groupby(np.arange(len(averaged)) // bin_size).mean().set_axis(averaged.index[::bin_size])
        )
    return averaged.to_timestamp() if isinstance(averaged.index, pd.PeriodIndex) else averaged, title


def _plot_forest(
    labels: Sequence[str],
    estimates: FloatArray,
    groups: Mapping[str, IndexArray],
    effect: Scale,
    remarks: Mapping[int, str] | None = None,
) -> go.Figure:
    """Plot a row of size, low and high for each label. The second of ``groups`` is highlighted."""
    sizes, lows, highs = estimates.T
    traces = []
    for (name, rows), color in zip(groups.items(), (FORWARD_COLOR, WRONG_COLOR), strict=False):
        errors = {"array": (highs - sizes)[rows], "arrayminus": (sizes - lows)[rows], "symmetric": False}
        traces.append(
            {"x": sizes[rows], "y": rows, "name": name, "mode": "markers", "hoverinfo": "x"}
            | {"marker": {"color": color, "size": 9}, "error_x": errors | {"color": color, "width": 0}}
        )
    position = {"x": 1, "xref": "paper", "xanchor": "right", "showarrow": False, "yshift": 7}
    annotations = [
        position | {"y": row, "text": text, "font": {"size": 11, "color": NEUTRAL_COLOR}}
        for row, text in (remarks or {}).items()
    ]
    tick_labels = [wrap_axis_title(label, _MAX_FOREST_LABEL_LENGTH) for label in labels]
    return build_figure(
        traces,
        height=130 + _FOREST_ROW_HEIGHT * len(labels),
        showlegend=len(groups) > 1,
        xaxis=build_axis(escape_text(quantities.format_size_title(effect)), rangemode="tozero", **ZERO_LINE),
        yaxis={
            "tickvals": list(range(len(labels))),
            "ticktext": tick_labels,
            "range": [len(labels) - 0.5, -0.7],
        }
        | {"automargin": True, "zeroline": False, "fixedrange": True},
        annotations=annotations,
        shapes=[build_vertical_line(sizes[0], dash="dot", width=1)] if np.isfinite(sizes[0]) else [],
        margin={"l": 10, "r": 10, "t": 36, "b": 52, "pad": 3},
    )
