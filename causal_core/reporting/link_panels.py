"""Charts of one link of a verdict: its response, shape, stability over time and lag profile."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from causal_core.effects import quantities
from causal_core.effects.link import Link
from causal_core.effects.total import TotalEffect
from causal_core.effects.wording import describe_specification
from causal_core.preprocessing.scale import Scale
from causal_core.reporting.effect_figures import plot_step_response, wrap_axis_title
from causal_core.reporting.style import (
    ACCENT_COLOR,
    NEUTRAL_COLOR,
    Chart,
    Spec,
    add_opacity,
    build_axis,
    build_figure,
    escape_text,
    select_edge_color,
)
from causal_core.reporting.traces import build_background_scatter
from causal_core.stats.sandwich import Estimate
from causal_core.verdict.finding import Finding
from causal_core.verdict.result import Verdict

_HEIGHT = 300
_BAND_CAPTION = "The band is a 95% interval."
_MAX_POINTS_WITH_MARKERS = 29
_MIN_PROFILE_AXIS_LIMIT = 0.1  # a tighter axis would make noise look like a pattern


class LazyPanel(NamedTuple):
    """A chart that is computed only when it is shown.

    Attributes
    ----------
    name : str
        Identifier for element and URL keys.
    title, caption : str
        Plain text.
    draw : callable
        Computes the figure and its data.
    """

    name: str
    title: str
    caption: str
    draw: Callable[[], Chart]


def build_link_panels(verdict: Verdict, finding: Finding, link: Link) -> list[LazyPanel]:
    """Build the panels of ``link``, first the one that shows its headline."""
    color = select_edge_color(verdict.names, link.cause, link.effect)
    leading = [_build_total_panel(total, color)] if (total := link.leading_total) else []
    if link.curve.empty:
        return leading
    panels = [build_response_panel(verdict, finding, finding.names.index(link.cause))]
    if link.parts:
        caption = f"Each point is one part of the record. {_BAND_CAPTION}"
        segments = LazyPanel("parts", "The link through time", caption, partial(_plot_segments, link, color))
        panels.insert(0 if link.changes_sign else 1, segments)
    caption = f"The dots are the data, with the past and the other drivers taken out. {_BAND_CAPTION}"
    shape = LazyPanel("curve", "The shape of the link", caption, partial(_plot_shape, link, color))
    panels.insert(len(panels) if link.shape == "straight" else 0, shape)
    if link.is_deterministic:
        caption = (
            f"In a deterministic system the effect of {link.cause} depends on the state. This is the S-map's "
            "slope at each time."
        )
        draw = partial(_plot_interaction, verdict, link, color)
        panels.insert(0, LazyPanel("interaction", "Interaction strength through time", caption, draw))
    return leading + panels


def build_response_panel(verdict: Verdict, finding: Finding, side: int) -> LazyPanel:
    """Build the impulse response panel for direction ``side`` (0 or 1) of ``finding``.

    For a direction without a claimed link, it shows any indirect effect and the sizes that the data excludes.
    """
    cause, effect = finding.get_edge(side)
    draw = partial(_plot_response, verdict, cause, effect, finding.step_label)
    surprise = quantities.format_surprise(verdict.effect_model.table.scales[cause])
    caption = f"The average response of {effect} after {surprise}, once. {_BAND_CAPTION}"
    if side in finding.claimed_directions:
        return LazyPanel("response", "The response to a single surprise", caption, draw)
    caption += " No direct link is claimed: a change may pass through other series, or share a cause."
    return LazyPanel("unclaimed", f"What follows in {effect} when {cause} moves", caption, draw)


def build_profile_panel(verdict: Verdict, finding: Finding) -> LazyPanel:
    """Build the panel of the partial R² at each lag, in both directions."""
    caption = (
        "A surprise (an innovation) is the part of a value that its own past, trend and cycles do not "
        "foretell."
    )
    return LazyPanel("profile", "Which delays predict", caption, partial(_plot_profile, verdict, finding))


def _build_total_panel(total: TotalEffect, color: str) -> LazyPanel:
    cause, _ = quantities.cancel_differences(total.cause_scale, total.effect_scale)
    caption = (
        f"The response while {quantities.format_quantity(cause)} stays {quantities.format_increment(cause)} "
        f"higher. It allows for {describe_specification(total.specification)}. {_BAND_CAPTION}"
    )
    return LazyPanel("total", "How the effect builds", caption, partial(plot_step_response, total, color))


def _convert_estimates(table: pd.DataFrame, cause: Scale, effect: Scale) -> pd.DataFrame:
    """Convert the columns ``size``, ``low`` and ``high`` to the units of the sentences."""
    sizes = {
        name: quantities.convert_sizes(table[name].to_numpy(), cause, effect) for name in Estimate._fields
    }
    return table.assign(**sizes)


def _plot_response(verdict: Verdict, cause: str, effect: str, step_label: str) -> Chart:
    scales, color = verdict.effect_model.table.scales, select_edge_color(verdict.names, cause, effect)
    response = _convert_estimates(verdict.response(cause, effect), scales[cause], scales[effect])
    x_title = f"Steps later (one step is {step_label})" if step_label else "Steps later"
    return Chart(
        _plot_estimates(response, color, x_title, quantities.format_size_title(scales[effect])), response
    )


def _plot_shape(link: Link, color: str) -> Chart:
    scatter = build_background_scatter(link.points.cause.to_numpy(), link.points.effect.to_numpy())
    cause, effect = map(quantities.format_series, link.scales)
    y_title = f"Noise of {effect}" if link.shape == "variance" else f"Shift of {effect}"
    figure = _plot_estimates(link.curve, color, wrap_axis_title(cause), y_title, background=[scatter])
    return Chart(figure, link.curve)


def _plot_segments(link: Link, color: str) -> Chart:
    """Plot the estimate in each segment of the record, at its midpoint or, without times, at its index."""
    rows = [
        (quantities.format_time_label(part.start), quantities.format_time_label(part.end), *part.estimate)
        for part in link.parts
    ]
    table = pd.DataFrame(rows, columns=["start", "end", "size", "low", "high"])
    positions = [
        part.start + (part.end - part.start) / 2 if _supports_arithmetic(part.start) else index
        for index, part in enumerate(link.parts)
    ]
    y_title = "Times the overall shape"
    if link.shape == "straight":
        table, y_title = _convert_estimates(table, *link.scales), quantities.format_size_title(link.scales[1])
    return Chart(_plot_estimates(table.set_axis(positions), color, "Part of the record", y_title), table)


def _plot_interaction(verdict: Verdict, link: Link, color: str) -> Chart:
    slopes = verdict.interaction(link.cause, link.effect)
    trace = {"x": slopes.index, "y": slopes.to_numpy(), "mode": "lines", "line": {"color": color, "width": 1}}
    y_axis = build_axis(wrap_axis_title(f"Slope of {quantities.format_series(link.scales[1])}"))
    figure = build_figure([trace], height=_HEIGHT, xaxis=build_axis("Time"), yaxis=y_axis)
    return Chart(figure, slopes.to_frame())


def _plot_profile(verdict: Verdict, finding: Finding) -> Chart:
    """Plot both directions side by side at each positive lag, and the contemporaneous bar at lag 0."""
    columns, styles = {}, []
    for side, offset in enumerate((-0.4, 0.0)):
        cause, effect = finding.get_edge(side)
        columns[f"{cause} predicts {effect}"] = pd.Series([np.nan, *finding.compute_lag_profile(side)])
        color = select_edge_color(verdict.names, cause, effect)
        styles.append({"marker": {"color": color}, "width": 0.4, "offset": offset})
    columns["Within one step"] = pd.Series([finding.evidence.contemporaneous.partial_r2])
    styles.append({"marker": {"color": ACCENT_COLOR}, "width": 0.8, "offset": -0.4})
    traces = []
    for (label, column), style in zip(columns.items(), styles, strict=True):
        partial_r2 = column.dropna()
        bars = {"type": "bar", "x": partial_r2.index.to_numpy(), "y": partial_r2.to_numpy()}
        traces.append(bars | style | {"name": escape_text(label)})
    table = pd.DataFrame(columns).rename_axis("lag")
    y_limit = max(_MIN_PROFILE_AXIS_LIMIT, 1.05 * float(table.max().max()))
    figure = build_figure(
        traces,
        height=_HEIGHT,
        xaxis=build_axis("Steps earlier"),
        yaxis=build_axis("Share of the surprise explained", tickformat=".0%", range=[0, y_limit]),
        barmode="overlay",
    )
    return Chart(figure, table)


def _plot_estimates(
    table: pd.DataFrame, color: str, x_markup: str, y_title: str, background: Sequence[Spec] = ()
) -> go.Figure:
    """Plot the column ``size`` against the index, in a band from ``low`` to ``high``.

    ``x_markup`` is escaped text and ``y_title`` is plain text. ``background`` traces are drawn first.
    """
    bound = {"x": table.index, "mode": "lines", "line": {"width": 0}, "hoverinfo": "y+name"}
    fill = {"fill": "tonexty", "fillcolor": add_opacity(color, 0.2)}
    traces = [
        *background,
        bound | {"y": table["low"].to_numpy(), "name": "low"},
        bound | {"y": table["high"].to_numpy(), "name": "high"} | fill,
        {
            "x": table.index,
            "y": table["size"].to_numpy(),
            "name": "size",
            "line": {"color": color, "width": 2.5},
            "mode": "lines+markers" if len(table) <= _MAX_POINTS_WITH_MARKERS else "lines",
        },
    ]
    return build_figure(
        traces,
        height=_HEIGHT,
        showlegend=False,
        hovermode="x",
        xaxis=build_axis(x_markup),
        yaxis=build_axis(
            wrap_axis_title(y_title), zeroline=True, zerolinecolor=NEUTRAL_COLOR, rangemode="tozero"
        ),
        margin={"l": 82, "r": 10, "t": 24, "b": 60},
    )


def _supports_arithmetic(label: object) -> bool:
    return isinstance(label, pd.Timestamp | pd.Timedelta | int | float | np.number)
