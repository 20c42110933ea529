import pytest

import causal_core as cc
from causal_core.reporting.method_map import plot_method_map
from causal_core.studies.sweep import DIVERGES
from tests.reporting.helpers import validate_figure


@pytest.mark.parametrize("axes", [{"beta_xy": [0.0, 5.0]}, {"beta_xy": [0.0, 5.0], "L": [99, 200]}])
@pytest.mark.parametrize("max_columns", [1, 4])
def test_hover_labels_report_outcomes_and_divergence(axes, max_columns):
    cells = cc.method_map("coupled_logistic", axes, methods=["delta", "granger"])
    figure = validate_figure(plot_method_map(cells, {name: name for name in axes}, max_columns=max_columns))
    hover_labels = figure.data[-1].text
    assert hover_labels[0] == "Right: 100%"
    assert hover_labels[-1] == DIVERGES
