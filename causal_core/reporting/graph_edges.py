"""The lines and arrows of a node-link diagram."""

from causal_core.arrays import FloatArray
from causal_core.reporting.style import (
    NEUTRAL_COLOR,
    Spec,
)

UNDIRECTED_LINE = {"color": NEUTRAL_COLOR, "dash": "dot", "width": 1.5}


def build_path_trace(path: FloatArray, line_style: Spec) -> Spec:
    """Build a line without hover labels along ``path``, which has shape (n_points, 2)."""
    x, y = path.T.tolist()
    return {"x": x, "y": y, "mode": "lines", "line": line_style, "hoverinfo": "skip"}


def build_arrow(path: FloatArray, color: str, *, width: float, standoff: float) -> tuple[list[Spec], Spec]:
    """Build an arrow along a straight or curved path.

    Plotly's arrows are straight annotations, so a curve is a line trace with an arrow on its last segment.

    Parameters
    ----------
    path : ndarray of shape (n_points, 2)
    color : str
    width : float
        Line width in pixels.
    standoff : float
        Pixels between the center of a node and the tip of the arrow, or the tail of a straight arrow.

    Returns
    -------
    traces : list of dict
        Empty for a straight path.
    annotation : dict
    """
    is_curved = len(path) > 2
    (tail_x, tail_y), (tip_x, tip_y) = path[-2:].astype(float).tolist()
    annotation = {
        "x": tip_x,
        "y": tip_y,
        "ax": tail_x,
        "ay": tail_y,
        "axref": "x",
        "ayref": "y",
        "text": "",
        "showarrow": True,
        "arrowhead": 2,
        "arrowwidth": width,
        "arrowcolor": color,
        "standoff": standoff,
        "startstandoff": 0 if is_curved else standoff,
    }
    traces = [build_path_trace(path[:-1], {"color": color, "width": width})] if is_curved else []
    return traces, annotation
