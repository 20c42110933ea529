"""Summary graphs: a node for each series, and an arrow from each cause to its effect."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np
import plotly.graph_objects as go

from causal_core.arrays import FloatArray
from causal_core.formatting import format_lags
from causal_core.graph import Edge, Graph
from causal_core.methods.timino.result import TiminoGraph
from causal_core.reporting.caption import Caption
from causal_core.reporting.graph_edges import UNDIRECTED_LINE, build_arrow, build_path_trace
from causal_core.reporting.graph_labels import LINE_HEIGHT, build_text, wrap_label
from causal_core.reporting.graph_layout import NODE_DIAMETER, RingLayout, select_fixed_layout
from causal_core.reporting.style import (
    ACCENT_COLOR,
    Spec,
    add_opacity,
    build_figure,
    escape_text,
    select_edge_color,
)

_MAX_LABELED_EDGES = 8
_MAX_LISTED_LAGS = 3
_MAX_TITLE_EDGES = 2
_FEEDBACK_SHIFT = 5  # pixels by which each straight arrow of a feedback loop moves to its left


def is_guess(graph: Graph) -> bool:
    """Return whether ``graph`` is an order that TiMINo chose with its model check disabled."""
    return isinstance(graph, TiminoGraph) and graph.outcome == "guess"


def plot_graph(graph: Graph, *, with_lags: bool = True, height: int = 300) -> go.Figure:
    """Plot the result of any method. A note marks a guess, an undecided graph and an empty one."""
    if not graph.decided:
        note = "Undecided"
    elif is_guess(graph):
        note = "Only a guess"
    elif not graph.edges and not graph.unknown:
        note = "No link"
    else:
        note = ""
    lags = graph.lags if with_lags else None
    caption = Caption(title=f"{graph.method}: {_summarize_answer(graph)}", method=graph.method)
    return plot_edges(
        graph.names, graph.edges, lags=lags, unknown=graph.unknown, note=note, height=height, caption=caption
    )


def plot_edges(
    names: Sequence[str],
    edges: Collection[Edge],
    *,
    lags: Mapping[Edge, tuple[int, ...]] | None = None,
    labels: Mapping[Edge, str] | None = None,
    unknown: Collection[Edge] = (),
    note: str = "",
    height: int = 300,
    caption: Caption | None = None,
) -> go.Figure:
    """Plot a summary graph. Node positions depend only on ``names``, so that graphs are comparable.

    Parameters
    ----------
    names : sequence of str
        The nodes. They form a ring, or a column if their labels do not fit a ring.
    edges : collection of (cause, effect)
        Self-loops and edges with a node outside ``names`` are omitted.
    lags : mapping of edge to tuple of int, optional
        Shown on hover, and beside the arrows of a ring.
    labels : mapping of edge to str, optional
        Shown instead of ``lags``.
    unknown : collection of pairs
        Joined by a dotted line with a question mark.
    note : str
        A line of text below the graph.
    height : int
        Height in pixels. It is increased if a node or a label would be clipped.
    caption : Caption, optional
        The text of an exported image. Its key describes the marks in the graph by default.
    """
    layout = select_fixed_layout(names)
    is_ring = isinstance(layout, RingLayout)
    visible_edges = sorted(edge for edge in edges if set(edge) <= set(names) and edge[0] != edge[1])
    shows_labels = is_ring and len(visible_edges) <= _MAX_LABELED_EDGES
    traces: list[Spec] = []
    annotations: list[Spec] = []
    for cause, effect in visible_edges:
        path, color = layout.route_edge(cause, effect), select_edge_color(names, cause, effect)
        if is_ring:
            arcs, arrow = build_arrow(path, color, width=2.5, standoff=NODE_DIAMETER / 2 + 3)
            shift = _FEEDBACK_SHIFT if (effect, cause) in edges else 0
            arrow["xshift"], arrow["yshift"] = (shift * _compute_left_normal(path)).tolist()
        else:
            arcs, arrow = build_arrow(path, color, width=2, standoff=NODE_DIAMETER / 2)
        label, hover_text = _format_edge_texts((cause, effect), lags, labels)
        traces += [*arcs, _build_edge_label(path, label if shows_labels else "", hover_text)]
        annotations.append(arrow)
    for first, second in sorted(unknown):
        path = layout.route_edge(first, second)
        hover_text = f"{escape_text(first)} and {escape_text(second)}: unknown"
        traces += [build_path_trace(path, UNDIRECTED_LINE), _build_edge_label(path, "?", hover_text)]
    annotations += layout.node_labels
    margin = dict(layout.margin)
    if note:
        lines = wrap_label(note)
        x, anchor = (0.5, "center") if is_ring else (0, "right")  # in a column, below the node labels
        position = {"xref": "paper", "yref": "paper", "xanchor": anchor, "yanchor": "top"}
        annotations.append(build_text(lines, (x, 0), yshift=-margin["b"], **position))
        margin["b"] += LINE_HEIGHT * len(lines) + 4
    key = _describe_marks(
        has_arrows=bool(visible_edges),
        has_lags=shows_labels and not labels and any((lags or {}).values()),
        has_unknown=bool(unknown),
    )
    return build_figure(
        [*traces, _build_nodes(layout.positions)],
        height=max(height, int(layout.min_height) + margin["t"] + margin["b"]),
        annotations=annotations,
        showlegend=False,
        margin=margin,
        meta=Caption(key=key).merge(caption or Caption()).to_meta(),
        **layout.axes,
    )


def _summarize_answer(graph: Graph) -> str:
    """Return the answer if it is short enough for a title, and otherwise the number of links."""
    answer = graph.answer
    if len(graph.edges) + len(graph.unknown) > _MAX_TITLE_EDGES:
        answer = f"{len(graph.edges)} of {len(graph.names) * (len(graph.names) - 1)} possible links."
    return f"only a guess. {answer}" if is_guess(graph) else answer


def _describe_marks(*, has_arrows: bool, has_lags: bool, has_unknown: bool) -> str:
    sentences = {
        "An arrow points from a driver to the series that it drives.": has_arrows,
        "A lag is the number of steps by which the driver leads.": has_lags,
        "A dotted line with a question mark joins an undecided pair.": has_unknown,
    }
    return " ".join(sentence for sentence, applies in sentences.items() if applies)


def _format_edge_texts(
    edge: Edge, lags: Mapping[Edge, tuple[int, ...]] | None, labels: Mapping[Edge, str] | None
) -> tuple[str, str]:
    """Format the escaped label and hover text of ``edge``. Only the hover text lists many lags."""
    if labels:
        label = detail = escape_text(labels[edge])
    elif lags and (edge_lags := lags.get(edge)):
        detail = format_lags(edge_lags)
        label = detail if len(edge_lags) <= _MAX_LISTED_LAGS else f"{len(edge_lags)} lags"
    else:
        label = detail = ""
    hover_text = f"{escape_text(edge[0])} drives {escape_text(edge[1])}"
    return label, f"{hover_text} ({detail})" if detail else hover_text


def _compute_left_normal(path: FloatArray) -> FloatArray:
    """Compute the unit vector to the left of the chord from the start of ``path`` to its end."""
    delta_x, delta_y = path[-1] - path[0]
    return np.array([-delta_y, delta_x]) / np.hypot(delta_x, delta_y)


def _build_edge_label(path: FloatArray, text: str, hover_text: str) -> Spec:
    """Build the text trace of an edge, which is also its hover target."""
    normal_x, normal_y = _compute_left_normal(path)
    if len(path) > 2:
        position, horizontal = path[len(path) // 2], "center"
    elif normal_x == 0:
        position, horizontal = path.mean(axis=0), "center"
    else:
        # Slanted edges cross at the center of a ring, so their labels sit nearer the tail and extend inward.
        position = 0.62 * path[0] + 0.38 * path[1]
        horizontal = "left" if position[0] > 0 else "right"
        if (normal_x > 0) != (horizontal == "right"):
            normal_y = -normal_y
    vertical = "middle"
    if abs(normal_y) > 0.3:
        vertical = "top" if normal_y > 0 else "bottom"
    return {
        "x": [position[0]],
        "y": [position[1]],
        "mode": "markers+text",
        "marker": {"size": 12, "opacity": 0},
        "text": [text],
        "textposition": f"{vertical} {horizontal}",
        "hovertext": [hover_text],
        "hoverinfo": "text",
        "cliponaxis": False,
    }


def _build_nodes(positions: Mapping[str, FloatArray]) -> Spec:
    x, y = np.array(list(positions.values())).T
    outline = {"color": ACCENT_COLOR, "width": 2}
    return {
        "x": x,
        "y": y,
        "mode": "markers",
        "marker": {"size": NODE_DIAMETER, "color": add_opacity(ACCENT_COLOR, 0.3), "line": outline},
        "cliponaxis": False,
        "hovertext": [escape_text(name) for name in positions],
        "hoverinfo": "text",
    }
