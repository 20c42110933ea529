"""Δ, Δ′ or Δ″ over the one or two axes of a sweep."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray
from scipy.ndimage import uniform_filter

from causal_core.arrays import FloatArray
from causal_core.methods.cross_mapping.result import DIFFERENCES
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
    BACKWARD_COLOR,
    FORWARD_COLOR,
    GRIDLESS_AXIS,
    HOVER_NEAREST,
    STATIC_LEGEND,
    ZERO_LINE,
    Spec,
    build_axis,
    build_figure,
    escape_text,
)
from causal_core.reporting.traces import build_sign_legend
from causal_core.studies.sweep import grade_cells

type _Mask = NDArray[np.bool_]

# Zero is pale and a NaN cell shows the gray background, so the two differ in a dark theme too.
_COLOR_SCALE = [[0, "#15549a"], [0.2, FORWARD_COLOR], [0.5, "#f7f7f7"], [0.8, BACKWARD_COLOR], [1, "#a8520a"]]
_BACKGROUND_COLOR = "#8d939c"
# The scale saturates at this quantile of |value|, so that outliers do not compress it.
_COLOR_LIMIT_QUANTILE = 0.95
# The sign changes at half of all cell borders in noise, and at a seventh of those near a slanted contour.
_NOISE_WINDOW_SIZE = 7
_MAX_SIGN_CHANGE_RATE = 0.35
_MIN_HEIGHT_FOR_COLOR_BAR = 280
_CELL_COUNT_FOR_FULL_CROSS = 64  # on the longer axis


def plot_sweep(
    cells: pd.DataFrame,
    statistic: str,
    titles: Mapping[str, str],
    names: tuple[str, ...],
    *,
    is_computed: _Mask | None = None,
    height: int = 430,
) -> go.Figure:
    """Plot a heat map over two axes, or a curve over one. Crosses mark signs that contradict the truth.

    Parameters
    ----------
    cells : DataFrame
        The result of :func:`causal_core.sweep`, with a row per cell.
    statistic : {"delta", "delta_prime", "delta_double_prime"}
    titles : mapping
        The title of each axis by column name, x axis first.
    names : (str, str)
        The names of the series x and y.
    is_computed : ndarray of bool, shape (n_cells,), optional
        False for the placeholder rows of an unfinished sweep. The figure is then labeled as partial.
    height : int
        Height in pixels.
    """
    if is_computed is None:
        is_computed = np.ones(len(cells), bool)
    outcomes = grade_cells(cells[is_computed], statistic, names[0])
    is_wrong = cells.index.isin(outcomes.index[outcomes == "wrong"])
    key = (
        ["× marks a wrong sign: against the true driver, or on series with no link."]
        if is_wrong.any()
        else []
    )
    if len(titles) == 2:
        compact = height < _MIN_HEIGHT_FOR_COLOR_BAR
        key.append("Black lines mark where the prevailing sign changes.")
        key += [f"Grey: {problem.lower()}." for problem in cells["problem"].unique() if problem]
        traces, layout = _build_heat_map(cells, statistic, titles, is_computed, is_wrong, compact=compact)
    else:
        traces, layout = _build_curve(cells[is_computed], statistic, titles, is_wrong[is_computed])
    return build_figure(
        traces + build_sign_legend(names, DIFFERENCES[statistic]),
        height=height,
        legend=STATIC_LEGEND,
        meta=Caption(key=" ".join(key)).to_meta(),
        annotations=build_progress_annotations(int(is_computed.sum()), len(cells), "cells"),
        **layout,
    )


def _build_heat_map(
    cells: pd.DataFrame,
    statistic: str,
    titles: Mapping[str, str],
    is_computed: _Mask,
    is_wrong: _Mask,
    *,
    compact: bool,
) -> tuple[list[Spec], Spec]:
    """Build the traces and layout of a heat map. ``compact`` omits the color bar and shortens a title."""
    symbol, (x_title, y_title) = DIFFERENCES[statistic], titles.values()
    coordinates, values = cells[list(titles)].to_numpy(dtype=float), cells[statistic].to_numpy(dtype=float)
    x, y, z = pivot_cells(coordinates, values)
    heat_map = {"type": "heatmap", "x": x, "y": y, "z": z, "hoverinfo": "skip"} | _build_color_scale(
        z, symbol
    )
    if compact:
        heat_map["showscale"] = False
    traces: list[Spec] = [heat_map]
    problems = np.where(is_computed, cells["problem"].to_numpy(), "Not computed yet")
    for problem in dict.fromkeys(problems):
        rows, hover_text = problems == problem, problem or f"{symbol} = %{{customdata:.3g}}"
        targets = build_click_targets(coordinates[rows], titles, hover_text)
        traces.append(targets | {"customdata": values[rows].astype(np.float32)})

    x_edges, y_edges = compute_cell_edges(x), compute_cell_edges(y)
    cell_size = np.array([np.diff(x_edges).mean(), np.diff(y_edges).mean()])
    # Smaller cells get crosses that fill more of them, so that a cross stays several pixels wide.
    cross_size = cell_size * np.clip(max(z.shape) / _CELL_COUNT_FOR_FULL_CROSS, 0.4, 0.8)
    cross_width = min(1.2, _CELL_COUNT_FOR_FULL_CROSS / max(z.shape))
    shapes = [
        _build_path_shape(_compute_zero_contour(x_edges, y_edges, z), width=1.6),
        _build_path_shape(_compute_cross_segments(coordinates[is_wrong], cross_size), width=cross_width),
    ]
    y_label = extract_symbol(y_title) if compact else escape_text(y_title)
    return traces, {
        "xaxis": build_axis(escape_text(x_title), range=x_edges[[0, -1]].tolist(), **GRIDLESS_AXIS),
        "yaxis": build_axis(y_label, range=y_edges[[0, -1]].tolist(), **GRIDLESS_AXIS),
        "shapes": [shape for shape in shapes if shape["path"]],
        "plot_bgcolor": _BACKGROUND_COLOR,
        "margin": {"l": 56, "r": 10, "t": 32, "b": 44 if compact else 84, "pad": 0},
        **HOVER_NEAREST,
    }


def _build_color_scale(z: FloatArray, symbol: str) -> Spec:
    """Build a scale that is symmetric about zero. Its bar lies below the map, to save width on a phone."""
    magnitudes = np.abs(z[np.isfinite(z)])
    limit = 1.0
    if magnitudes.any():
        limit = float(np.quantile(magnitudes, _COLOR_LIMIT_QUANTILE) or magnitudes.max())
    color_bar = {
        "orientation": "h",
        "yref": "container",
        "y": 0,
        "yanchor": "bottom",
        "ypad": 6,
        "thickness": 8,
        "outlinewidth": 0,
        "tickvals": [-limit, 0, limit],
        "ticktext": [f"−{limit:.2g}", f"<b>{symbol}</b> = 0", f"{limit:.2g}"],
    }
    return {"zmin": -limit, "zmax": limit, "colorscale": _COLOR_SCALE, "colorbar": color_bar}


def _build_curve(
    cells: pd.DataFrame, statistic: str, titles: Mapping[str, str], is_wrong: _Mask
) -> tuple[list[Spec], Spec]:
    """Build the traces and layout of a curve through ``cells``."""
    ((x_column, x_title),) = titles.items()
    values, symbol = cells[statistic].to_numpy(), DIFFERENCES[statistic]
    trace = {
        "x": cells[x_column].to_numpy(),
        "y": values,
        "mode": "lines+markers",
        "line": {"color": ACCENT_COLOR, "width": 1.5},
        "marker": {
            "color": np.where(values < 0, FORWARD_COLOR, BACKWARD_COLOR).tolist(),
            "symbol": np.where(is_wrong, "x", "circle").tolist(),
            "size": 8,
        },
        "showlegend": False,
        "hovertemplate": f"{extract_symbol(x_title)} = %{{x}}<br>{symbol} = %{{y:.3g}}<extra></extra>",
    }
    return [trace], {
        "xaxis": build_axis(escape_text(x_title)),
        "yaxis": build_axis(symbol, rangemode="tozero", exponentformat="power", **ZERO_LINE),
        **HOVER_NEAREST_X,
    }


def _compute_cross_segments(centers: FloatArray, cross_size: FloatArray) -> FloatArray:
    """Compute the two diagonals of a cross at each of n ``centers``, with shape (2 n, 2 endpoints, 2)."""
    half_diagonal = cross_size / 2
    offsets = (half_diagonal, half_diagonal * [1, -1])
    return np.concatenate([np.stack([centers - offset, centers + offset], axis=1) for offset in offsets])


def _compute_zero_contour(x_edges: FloatArray, y_edges: FloatArray, z: FloatArray) -> FloatArray:
    """Compute the cell borders at which the local majority sign of ``z`` changes.

    Isolated cells and noisy regions get no contour, which would hide their colors. Plotly's contour trace
    draws both, and interpolates values for NaN cells.

    Returns
    -------
    ndarray of shape (n_segments, 2, 2)
        The x and y of both endpoints of each segment.
    """
    signs = np.where(np.isnan(z), 0.0, np.where(z < 0, -1.0, 1.0))
    change_rate = uniform_filter(np.mean(_find_sign_changes(signs), axis=0), _NOISE_WINDOW_SIZE)
    # The small second term breaks a tie in favor of the cell's own sign. NaN cells keep sign 0.
    majority_signs = np.sign(uniform_filter(signs, 3) + signs / 100) * np.abs(signs)
    changes_right, changes_above = _find_sign_changes(majority_signs) & (change_rate <= _MAX_SIGN_CHANGE_RATE)
    row, column = np.nonzero(changes_right)
    vertical = np.array([[x_edges[column + 1], y_edges[row]], [x_edges[column + 1], y_edges[row + 1]]])
    row, column = np.nonzero(changes_above)
    horizontal = np.array([[x_edges[column], y_edges[row + 1]], [x_edges[column + 1], y_edges[row + 1]]])
    return np.concatenate([vertical, horizontal], axis=2).transpose(2, 0, 1)


def _find_sign_changes(signs: FloatArray) -> _Mask:
    """Find the cells whose right and upper neighbors have the opposite sign, with shape (2, *signs.shape)."""
    padded = np.pad(signs, (0, 1))
    return np.array([padded[:-1, 1:], padded[1:, :-1]]) * signs < 0


def _build_path_shape(segments: FloatArray, *, width: float) -> Spec:
    """Join ``segments`` into one SVG path. A trace would create a DOM element per segment."""
    path = "".join(
        f"M{x0:.7g},{y0:.7g}L{x1:.7g},{y1:.7g}" for x0, y0, x1, y1 in segments.reshape(-1, 4).tolist()
    )
    return {"type": "path", "path": path, "line": {"color": OVERLAY_COLOR, "width": width}}
