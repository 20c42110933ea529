"""Traces, shapes and annotations that several figures use, and downsampling of long data."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from causal_core.arrays import FloatArray, IndexArray
from causal_core.reporting.style import (
    BACKWARD_COLOR,
    FORWARD_COLOR,
    NEUTRAL_COLOR,
    Spec,
    add_opacity,
    format_labels,
)

MAX_LINE_POINTS = 4000
MAX_SCATTER_POINTS = 1500  # a browser renders a marker far more slowly than a vertex of a line


def downsample_line(values: FloatArray) -> IndexArray:
    """Select about ``MAX_LINE_POINTS`` rows that draw the same line as all rows.

    Parameters
    ----------
    values : ndarray of shape (n_rows,)
        NaN marks a gap.

    Returns
    -------
    ndarray of int
        Sorted indices of each bin's minimum and maximum, and of the first gap after each of those.
    """
    if len(values) <= MAX_LINE_POINTS:
        return np.arange(len(values))
    bin_size = math.ceil(2 * len(values) / MAX_LINE_POINTS)
    bins = np.pad(values, (0, -len(values) % bin_size), mode="edge").reshape(-1, bin_size)
    is_missing = np.isnan(bins)
    minima = np.where(is_missing, np.inf, bins).argmin(axis=1)
    maxima = np.where(is_missing, -np.inf, bins).argmax(axis=1)
    extrema = np.minimum(np.array([minima, maxima]) + bin_size * np.arange(len(bins)), len(values) - 1)
    gap_rows = np.flatnonzero(np.isnan(values))
    next_gaps = np.searchsorted(gap_rows, extrema)
    return np.union1d(extrema, gap_rows[next_gaps[next_gaps < len(gap_rows)]])


def downsample_scatter(row_count: int) -> IndexArray:
    """Select at most ``MAX_SCATTER_POINTS`` sorted row indices.

    The sample is random with a fixed seed, because a regular stride could alias a cycle.
    """
    if row_count <= MAX_SCATTER_POINTS:
        return np.arange(row_count)
    return np.sort(np.random.default_rng(0).choice(row_count, MAX_SCATTER_POINTS, replace=False))


def build_scatter(x: ArrayLike, y: ArrayLike, color: str, *, opacity: float, size: int = 4) -> Spec:
    """Build a trace of translucent markers without a legend entry."""
    # Plotly parses the color once per marker, and a hex color with a separate opacity parses fastest.
    marker = {"color": color, "opacity": opacity, "size": size}
    return {"x": x, "y": y, "mode": "markers", "marker": marker, "name": "", "showlegend": False}


def build_background_scatter(x: FloatArray, y: FloatArray) -> Spec:
    """Build downsampled gray markers without hover labels, to draw behind a fitted curve."""
    rows = downsample_scatter(len(x))
    marker = {"color": NEUTRAL_COLOR, "opacity": 0.35, "size": 4}
    return {"x": x[rows], "y": y[rows], "mode": "markers", "marker": marker, "hoverinfo": "skip"}


def build_band(x: np.ndarray, lower: FloatArray, upper: FloatArray, color: str) -> Spec:
    """Build a filled polygon between ``lower`` and ``upper``. All arrays have shape (n_points,)."""
    return {
        "x": np.concatenate([x, x[::-1]]),
        "y": np.concatenate([lower, upper[::-1]]),
        "mode": "none",
        "fill": "toself",
        "fillcolor": add_opacity(color, 0.18),
        "hoverinfo": "skip",
        "showlegend": False,
    }


def build_identity_line(observed: Any) -> Spec:
    """Build the dotted line y = x over the range of the array or Series ``observed``."""
    limits = [observed.min(), observed.max()]
    line = {"color": NEUTRAL_COLOR, "dash": "dot"}
    return {"x": limits, "y": limits, "mode": "lines", "line": line, "hoverinfo": "skip"}


def build_legend_entry(label: str, color: str) -> Spec:
    """Build a trace without points, which adds the escaped text ``label`` and a swatch to the legend."""
    no_points = np.array([np.nan])
    return {
        "x": no_points,
        "y": no_points,
        "mode": "markers",
        "marker": {"color": color, "symbol": "square", "size": 11},
        "name": label,
        "showlegend": True,
    }


def build_sign_legend(names: Sequence[str], symbol: str = "") -> list[Spec]:
    """Build the legend entries that give the direction for each sign of the statistic ``symbol``."""
    x_label, y_label = format_labels(names)
    negative, positive = (f"{symbol} &lt; 0", f"{symbol} &gt; 0") if symbol else ("Below zero", "Above zero")
    return [
        build_legend_entry(f"{negative}: “{x_label} drives {y_label}”", FORWARD_COLOR),
        build_legend_entry(f"{positive}: “{y_label} drives {x_label}”", BACKWARD_COLOR),
    ]


def build_vertical_line(x: float, **line_style: Any) -> Spec:
    """Build a gray shape at data coordinate ``x`` that spans the height of the plot."""
    line = {"color": NEUTRAL_COLOR, **line_style}
    return {"type": "line", "x0": x, "x1": x, "y0": 0, "y1": 1, "yref": "paper", "line": line}


def build_horizontal_line(y: float, **line_style: Any) -> Spec:
    """Build a gray shape at data coordinate ``y`` that spans the width of the plot."""
    line = {"color": NEUTRAL_COLOR, **line_style}
    return {"type": "line", "y0": y, "y1": y, "x0": 0, "x1": 1, "xref": "paper", "line": line}


def build_subplot_title(markup: str, left: float, top: float, **options: Any) -> Spec:
    """Build an annotation above the subplot whose corner is at the paper coordinates ``left``, ``top``."""
    position = {"x": left, "y": top, "xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "bottom"}
    return {"text": markup, "showarrow": False, **position, **options}
