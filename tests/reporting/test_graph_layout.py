import numpy as np
import pytest

from causal_core.reporting.graph_labels import wrap_label
from causal_core.reporting.graph_layout import ColumnLayout, RingLayout
from causal_core.reporting.layered_layout import LayeredLayout, assign_rows

NAMES = ["rain", "flow", "level"]


@pytest.mark.parametrize(
    "layout",
    [RingLayout(NAMES), ColumnLayout(NAMES), LayeredLayout([[name] for name in NAMES])],
    ids=["ring", "column", "layered"],
)
def test_route_runs_from_start_node_to_end_node(layout):
    def find_nearest_node(point):
        return min(NAMES, key=lambda name: np.linalg.norm(layout.positions[name] - point))

    path = layout.route_edge("level", "rain")
    assert find_nearest_node(path[0]) == "level"
    assert find_nearest_node(path[-1]) == "rain"


def test_weakest_edge_of_cycle_points_upward():
    edges = [("flow", "level"), ("level", "rain"), ("rain", "flow")]
    assert assign_rows(NAMES, edges) == [["flow"], ["level"], ["rain"]]


def test_label_wraps_after_underscores():
    assert wrap_label("heat_demand_measured_total") == ["heat_demand_", "measured_total"]
