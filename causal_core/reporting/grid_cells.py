"""Cell geometry and annotations shared by the sweep map and the method map."""

from collections.abc import Mapping

import numpy as np

from causal_core.arrays import FloatArray
from causal_core.reporting.style import Spec, escape_text

OVERLAY_COLOR = "#16181d"
# On a curve, a click selects by x alone. The nearest point in both coordinates can belong to another x.
HOVER_NEAREST_X = {"hovermode": "x", "hoverdistance": -1}


def pivot_cells(coordinates: FloatArray, values: FloatArray) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Arrange one value per cell as a matrix.

    Parameters
    ----------
    coordinates : ndarray of shape (n_cells, 2)
        The x and y of each cell.
    values : ndarray of shape (n_cells,)

    Returns
    -------
    x, y : ndarray
        The sorted unique coordinates.
    z : ndarray of shape (len(y), len(x))
        NaN where no cell is given.
    """
    x, column_indices = np.unique(coordinates[:, 0], return_inverse=True)
    y, row_indices = np.unique(coordinates[:, 1], return_inverse=True)
    z = np.full((len(y), len(x)), np.nan)
    z[row_indices, column_indices] = values
    return x, y, z


def compute_cell_edges(centers: FloatArray) -> FloatArray:
    """Compute the n + 1 boundaries that Plotly gives to n heat map cells with sorted ``centers``."""
    if len(centers) == 1:
        return centers + np.array([-0.5, 0.5])
    midpoints = (centers[1:] + centers[:-1]) / 2
    return np.r_[2 * centers[0] - midpoints[0], midpoints, 2 * centers[-1] - midpoints[-1]]


def extract_symbol(title: str) -> str:
    """Return the escaped symbol of an axis title: "E" for "E · Embedding dimension"."""
    return escape_text(title.partition(" · ")[0])


def build_click_targets(coordinates: FloatArray, titles: Mapping[str, str], hover_text: str) -> Spec:
    """Build an invisible trace that makes cells clickable.

    Parameters
    ----------
    coordinates : ndarray of shape (n_cells, 2)
    titles : mapping
        The titles of the x and y axes, by column name.
    hover_text : str
        A Plotly hover template, shown below the coordinates.
    """
    x_symbol, y_symbol = map(extract_symbol, titles.values())
    return {
        "x": coordinates[:, 0],
        "y": coordinates[:, 1],
        "mode": "markers",
        # Plotly finds the nearest point even if it is not rendered, and rendering thousands is slow.
        "marker": {"opacity": 0, "maxdisplayed": 1, "color": OVERLAY_COLOR},
        "showlegend": False,
        "hovertemplate": f"{x_symbol} = %{{x}}, {y_symbol} = %{{y}}<br>{hover_text}<extra></extra>",
    }


def build_progress_annotations(completed_count: int, total_count: int, unit: str) -> list[Spec]:
    """Build a "Partial" label, or none if complete. It is in the figure so that exported images have it."""
    if completed_count >= total_count:
        return []
    position = {"xref": "paper", "yref": "paper", "x": 1, "y": 0, "xanchor": "right", "yanchor": "bottom"}
    style = {"bgcolor": OVERLAY_COLOR, "font": {"color": "white"}, "borderpad": 3, "opacity": 0.85}
    text = f"Partial: {completed_count:,} of {total_count:,} {unit}"
    return [{"text": text, "showarrow": False, **position, **style}]
