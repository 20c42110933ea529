import pytest

from causal_core.reporting.style import BACKWARD_COLOR, FORWARD_COLOR
from causal_core.reporting.summary_graph import plot_edges
from tests.reporting.helpers import serialize_validated


@pytest.mark.parametrize(
    ("cause", "effect", "color"), [("X", "Y", FORWARD_COLOR), ("Y", "X", BACKWARD_COLOR)]
)
def test_arrow_points_from_cause_to_effect_in_direction_color(cause, effect, color):
    figure = plot_edges(["X", "Y"], {(cause, effect)})
    nodes = figure.data[-1]
    x_positions = dict(zip(nodes.hovertext, nodes.x, strict=True))
    (arrow,) = (annotation for annotation in figure.layout.annotations if annotation.showarrow)
    assert arrow.ax == x_positions[cause]
    assert arrow.x == x_positions[effect]
    assert arrow.arrowcolor == color


@pytest.mark.parametrize("extra_names", [[], ["a name too long for a ring"]], ids=["ring", "column"])
@pytest.mark.parametrize(
    "lags",
    [{}, {("<i>X", "Y"): (2,)}, {("<i>X", "Y"): (2,), ("Y", "<i>X"): (1,)}],
    ids=["empty", "edge", "feedback"],
)
def test_figure_is_valid_and_escapes_names(extra_names, lags):
    pair = ("<i>X", "Y")
    text = serialize_validated(plot_edges([*pair, *extra_names], lags, lags=lags, unknown=[pair], note="<i>"))
    assert "&lt;i&gt;X" in text
    assert "<i>" not in text
