"""The base class of node-link layouts, and the layouts that depend on the nodes' names alone.

The width of a figure is unknown until a browser renders it. Labels therefore get margins in pixels and extend
inward from their nodes, and a layout reports the height below which something would be clipped.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import override

import numpy as np

from causal_core.arrays import FloatArray
from causal_core.reporting.graph_labels import (
    LINE_HEIGHT,
    MAX_LABEL_WIDTH,
    build_text,
    estimate_text_width,
    wrap_label,
)
from causal_core.reporting.style import (
    HIDDEN_AXIS,
    Spec,
    truncate_names,
)

# Sizes are in pixels unless their name says otherwise.
NODE_DIAMETER = 22
_MAX_CENTERED_LABEL_WIDTH = 44
_MAX_SMALL_RING_LABEL_WIDTH = 72  # for three or four nodes


class GraphLayout(ABC):
    """Base class of the layouts.

    Attributes
    ----------
    positions : dict of str to ndarray of shape (2,)
        The center of each node in data coordinates.
    node_labels : list of dict
        A Plotly annotation for each node.
    min_height : float
        The height of the plotting area, in pixels, that fits all nodes.
    """

    positions: dict[str, FloatArray]
    node_labels: list[Spec]
    min_height: float
    _x_range: list[float]
    _y_range: list[float]

    @property
    def axes(self) -> Spec:
        """Hidden x and y axes that span the nodes."""
        return {
            "xaxis": HIDDEN_AXIS | {"range": self._x_range},
            "yaxis": HIDDEN_AXIS | {"range": self._y_range},
        }

    @abstractmethod
    def route_edge(self, start: str, end: str) -> FloatArray:
        """Compute the path from node ``start`` to node ``end``, with shape (n_points, 2)."""


class RingLayout(GraphLayout):
    """Nodes clockwise on a circle, starting on the left so that a pair reads from left to right.

    Attributes
    ----------
    margin : dict
        The Plotly margins that fit the labels.
    """

    def __init__(self, names: Sequence[str]) -> None:
        node_count = len(names)
        rotation = np.pi / node_count if node_count > 2 else 0
        angles = np.pi - 2 * np.pi * np.arange(node_count) / node_count - rotation
        centers = np.column_stack([np.cos(angles), np.sin(angles)]).round(9)
        self.positions = dict(zip(names, centers, strict=True))
        self.min_height = 10 if node_count <= 2 else max(60, 20 * node_count)
        bottom, top = (centers[:, 1].min(), centers[:, 1].max()) if node_count > 2 else (-1, 1)
        self._x_range, self._y_range = [-1.1, 1.1], [float(bottom) - 0.02, float(top) + 0.02]

        side_margin = _MAX_CENTERED_LABEL_WIDTH // 2 + 2
        x_shifts = {"left": -0.8 * side_margin, "center": 0.0, "right": 0.8 * side_margin}
        self.margin = {"l": side_margin, "r": side_margin, "t": NODE_DIAMETER, "b": NODE_DIAMETER}
        self.node_labels = []
        all_centered = max(map(estimate_text_width, names)) <= _MAX_CENTERED_LABEL_WIDTH
        for name, (x, y) in zip(truncate_names(names), centers, strict=True):
            # Of a pair with long names, one goes above and one below, both clear of the edge labels.
            is_above = y > 0 or (y == 0 and (all_centered or x < 0))
            offset = NODE_DIAMETER // 2 + (2 if all_centered or y != 0 else 10)
            if estimate_text_width(name) <= _MAX_CENTERED_LABEL_WIDTH or x == 0:
                anchor = "center"
            else:
                anchor = "left" if x < 0 else "right"
            lines = wrap_label(name)
            self.node_labels.append(
                build_text(
                    lines,
                    (x, y),
                    align=anchor,
                    xanchor=anchor,
                    xshift=x_shifts[anchor],
                    yanchor="bottom" if is_above else "top",
                    yshift=offset if is_above else -offset,
                )
            )
            side = "t" if is_above else "b"
            self.margin[side] = max(self.margin[side], offset + LINE_HEIGHT * len(lines) + 4)

    @override
    def route_edge(self, start: str, end: str) -> FloatArray:
        return np.array([self.positions[start], self.positions[end]])


class ColumnLayout(GraphLayout):
    """One node per row with its label on the left. Edges are arcs on the right, wider for longer spans.

    Attributes
    ----------
    margin : dict
        The Plotly margins that fit the labels.
    """

    def __init__(self, names: Sequence[str]) -> None:
        wrapped_names = [wrap_label(name) for name in truncate_names(names)]
        self.positions = {name: np.array([0.0, -row]) for row, name in enumerate(names)}
        self.node_labels = [
            build_text(lines, (0, -row), xanchor="right", align="right", xshift=-NODE_DIAMETER / 2 - 2)
            for row, lines in enumerate(wrapped_names)
        ]
        self.margin = {"l": MAX_LABEL_WIDTH + NODE_DIAMETER // 2 + 6, "r": 8, "t": 2, "b": 2}
        self.min_height = len(names) * (LINE_HEIGHT * max(map(len, wrapped_names)) + 12)
        self._x_range, self._y_range = [0, 1.05], [0.5 - len(names), 0.5]

    @override
    def route_edge(self, start: str, end: str) -> FloatArray:
        start_y, end_y = self.positions[start][1], self.positions[end][1]
        upward_offset = 0.4 if end_y > start_y else 0  # separates the two arcs of a feedback loop
        arc_width = (abs(end_y - start_y) + upward_offset) / (len(self.positions) - 0.6)
        fractions = np.r_[np.linspace(0, 0.8, 21), 1]  # the last segment carries the arrowhead
        return np.column_stack(
            [arc_width * np.sin(np.pi * fractions), start_y + (end_y - start_y) * fractions]
        )


def select_fixed_layout(names: Sequence[str]) -> RingLayout | ColumnLayout:
    """Select a ring if the labels fit one, else a column. Positions depend on ``names`` alone."""
    max_width = _MAX_SMALL_RING_LABEL_WIDTH if len(names) <= 4 else _MAX_CENTERED_LABEL_WIDTH
    fits_ring = len(names) <= 2 or max(map(estimate_text_width, names)) <= max_width
    return RingLayout(names) if fits_ring else ColumnLayout(names)
