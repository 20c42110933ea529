"""A layered layout of a directed graph, with causes above their effects."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import pairwise
from typing import override

import numpy as np

from causal_core.arrays import FloatArray
from causal_core.graph import Edge
from causal_core.reporting.graph_labels import (
    LINE_HEIGHT,
    build_text,
    wrap_name,
)
from causal_core.reporting.graph_layout import GraphLayout
from causal_core.reporting.style import (
    NEUTRAL_COLOR,
    Spec,
    escape_text,
)

# The layout is sized for a phone. Widths, heights and gaps are in pixels.
_PHONE_WIDTH = 330
_MAX_NODES_PER_ROW = 4
_MAX_CHARACTERS_PER_ROW = 46
_MAX_BOX_LINES = 4
_BOX_LINE_HEIGHT = 15
_ROW_GAP = 62
_BARYCENTER_SWEEPS = 4


class LayeredLayout(GraphLayout):
    """Boxed labels in rows, with edges routed through the gaps between boxes.

    x runs from 0 to 1. y runs downward in pixels, so that a path can end at the border of a box. Routing an
    edge or placing an edge label reserves its space, so the order of calls matters.

    Parameters
    ----------
    rows : list of list of str
        The nodes of each row from the top, as from :func:`assign_rows`.
    untested_names : collection of str
        Nodes to gray out and label as not tested.
    """

    def __init__(self, rows: list[list[str]], untested_names: Collection[str] = ()) -> None:
        self._rows = rows
        self._row_indices = {name: index for index, row in enumerate(rows) for name in row}
        self._path_counts: Counter[tuple[int, float]] = Counter()  # by row index and x of a gap
        self._edge_label_positions: list[tuple[float, float]] = []
        box_lines = {
            name: _wrap_box_label(name, len(row), is_untested=name in untested_names)
            for row in rows
            for name in row
        }
        self._half_heights = {
            name: (_BOX_LINE_HEIGHT * len(lines) + 12) / 2 for name, lines in box_lines.items()
        }
        self._row_half_heights = np.array([max(self._half_heights[name] for name in row) for row in rows])
        row_bottoms = np.cumsum(2 * self._row_half_heights + _ROW_GAP) - _ROW_GAP + 4
        self._row_centers = row_bottoms - self._row_half_heights
        self.positions = {
            name: np.array([x, self._row_centers[self._row_indices[name]]])
            for name, x in _compute_x_positions(rows).items()
        }
        self.node_labels = [
            _build_box(name, lines, self.positions[name], is_untested=name in untested_names)
            for name, lines in box_lines.items()
        ]
        self.min_height = row_bottoms[-1] + 26
        self._x_range, self._y_range = [0, 1], [self.min_height, 0]

    @override
    def route_edge(self, start: str, end: str, *, has_reverse: bool = False) -> FloatArray:
        """Compute the path between two boxes, shifted sideways if the reverse edge is drawn too."""
        start_row, end_row = self._row_indices[start], self._row_indices[end]
        (start_x, start_y), (end_x, end_y) = self.positions[start], self.positions[end]
        if start_row == end_row:
            arc_bottom = start_y + self._row_half_heights[start_row] + 18
            return np.array(
                [
                    (start_x, start_y + self._half_heights[start]),
                    ((start_x + end_x) / 2, arc_bottom),
                    (end_x, end_y + self._half_heights[end]),
                ]
            )
        direction = 1 if end_row > start_row else -1
        # Each endpoint moves toward the other, which separates the edges that share a box.
        inset = np.clip((end_x - start_x) / 8, -0.04, 0.04)
        shift = 0.035 * direction if has_reverse else 0.0
        points = [(start_x + inset + shift, start_y + direction * self._half_heights[start])]
        for row_index in range(start_row + direction, end_row, direction):
            straight_x = start_x + (end_x - start_x) * (row_index - start_row) / (end_row - start_row)
            points.append((self._reserve_gap(row_index, straight_x), self._row_centers[row_index]))
        points.append((end_x - inset + shift, end_y - direction * (self._half_heights[end] + 1)))
        return np.array(points)

    def place_edge_label(self, path: FloatArray, text: str, color: str) -> Spec:
        """Build an annotation on ``path``, at the candidate position that overlaps earlier labels least."""
        vertex_indices = np.arange(len(path))
        candidates = [
            (
                np.interp(segment + fraction, vertex_indices, path[:, 0]),
                np.interp(segment + fraction, vertex_indices, path[:, 1]),
            )
            for fraction in (0.42, 0.25, 0.6)
            for segment in range(len(path) - 1)
        ]

        def compute_clearance(position: tuple[float, float]) -> float:
            """Compute the distance to the nearest label in label sizes, capped at 1 for no overlap."""
            distances = [
                max(abs(position[0] - x) * _PHONE_WIDTH / (7 * len(text)), abs(position[1] - y) / LINE_HEIGHT)
                for x, y in self._edge_label_positions
            ]
            return min([1.0, *distances])

        x, y = max(candidates, key=compute_clearance)
        self._edge_label_positions.append((x, y))
        style = {"font": {"size": 11, "color": "white"}, "bgcolor": color, "borderpad": 1}
        return {"x": x, "y": y, "text": escape_text(text), "showarrow": False, **style}

    def _reserve_gap(self, row_index: int, preferred_x: float) -> float:
        """Return an unused x in the gap between boxes that is nearest to ``preferred_x``."""
        node_count = len(self._rows[row_index])
        if node_count > 1:
            gaps = np.clip(np.arange(node_count + 1) / node_count, 0.015, 0.985)
        else:
            gaps = np.array([0.14, 0.86])
        gap = float(gaps[np.abs(gaps - preferred_x).argmin()])
        path_count = self._path_counts[row_index, gap]
        self._path_counts[row_index, gap] += 1
        # Successive paths alternate around the center of the gap: 0, -1, +1, -2, ...
        lane = path_count // 2 if path_count % 2 == 0 else -(path_count + 1) // 2
        return float(np.clip(gap + 0.02 * lane, 0.005, 0.995))


def assign_rows(
    names: Sequence[str], directed_edges: Sequence[Edge], undirected_edges: Collection[Edge] = ()
) -> list[list[str]]:
    """Assign nodes to rows, with causes above effects, by Sugiyama's method.

    Parameters
    ----------
    names : sequence of str
        All nodes. Those without a directed edge go in the last rows.
    directed_edges : sequence of (cause, effect)
        Sorted by decreasing strength. The weakest edge of each cycle points upward.
    undirected_edges : collection of pairs
        These affect only the order within rows and among nodes without a directed edge.

    Returns
    -------
    list of list of str
        The rows from the top, each with at most ``_MAX_NODES_PER_ROW`` nodes from the left.
    """
    import networkx as nx  # slow to import, and not needed for a pair

    depths = _compute_depths(directed_edges)
    layer_count = max(depths.values(), default=-1) + 1
    layers = [[name for name in names if depths.get(name) == depth] for depth in range(layer_count)]
    adjacency = nx.Graph([*directed_edges, *undirected_edges])
    undirected_names = [name for name in nx.dfs_preorder_nodes(adjacency) if name not in depths]
    isolated_names = [name for name in names if name not in adjacency]
    rows = [row for layer in [*layers, undirected_names + isolated_names] for row in _split_layer(layer)]
    for _ in range(_BARYCENTER_SWEEPS):  # sorting by the mean x of the neighbors reduces crossings
        for row in rows:
            x_positions = _compute_x_positions(rows)
            barycenters = {
                name: float(np.mean([x_positions[neighbor] for neighbor in adjacency[name]]))
                for name in row
                if name in adjacency
            }
            row.sort(key=(dict.fromkeys(row, 1.0) | barycenters).__getitem__)
    return rows


def select_spanning_edges(edges: Sequence[Edge]) -> list[Edge]:
    """Select the maximum spanning forest of undirected ``edges``, which are sorted by decreasing strength."""
    import networkx as nx

    graph = nx.Graph([(*edge, {"weight": rank}) for rank, edge in enumerate(edges)])
    return list(nx.minimum_spanning_edges(graph, data=False))


def _compute_depths(edges: Sequence[Edge]) -> dict[str, int]:
    """Compute the layer of each node, skipping each of ``edges`` that closes a cycle with earlier ones."""
    import networkx as nx

    graph = nx.DiGraph()
    for cause, effect in edges:
        closes_cycle = cause in graph and effect in graph and nx.has_path(graph, effect, cause)
        if not closes_cycle:
            graph.add_edge(cause, effect)
    depths = {name: depth for depth, layer in enumerate(nx.topological_generations(graph)) for name in layer}
    # A source goes directly above its highest effect, which keeps its edges short.
    sources = [name for name in graph if graph.in_degree(name) == 0]
    return depths | {source: min(depths[effect] for effect in graph[source]) - 1 for source in sources}


def _split_layer(layer: list[str]) -> list[list[str]]:
    """Split ``layer`` into the fewest rows of nearly equal length."""
    row_count = math.ceil(len(layer) / _MAX_NODES_PER_ROW)
    boundaries = np.linspace(0, len(layer), row_count + 1).round().astype(int)
    return [layer[start:end] for start, end in pairwise(boundaries)]


def _compute_x_positions(rows: list[list[str]]) -> dict[str, float]:
    """Space the nodes of each row evenly between 0 and 1."""
    return {name: (index + 0.5) / len(row) for row in rows for index, name in enumerate(row)}


def _build_box(name: str, lines: list[str], center: FloatArray, *, is_untested: bool) -> Spec:
    return build_text(
        lines,
        (center[0], center[1]),
        hovertext=escape_text(name),
        font={"size": 12, "color": "#1d1f24"},
        borderpad=4,
        bordercolor=NEUTRAL_COLOR,
        bgcolor="#e4e5e8" if is_untested else "#f1edfb",
    )


def _wrap_box_label(name: str, row_length: int, *, is_untested: bool) -> list[str]:
    """Wrap the name of one of ``row_length`` boxes in a row, eliding its middle lines if it is too long."""
    lines = wrap_name(name, _MAX_CHARACTERS_PER_ROW // row_length)
    if len(lines) > _MAX_BOX_LINES:
        lines = [*lines[: _MAX_BOX_LINES - 2], "…", lines[-1]]
    return [*lines, "(not tested)"] if is_untested else lines
