import pytest

import causal_core as cc
from causal_core.reporting import timino_diagnostics as diagnostics
from tests.methods import naive
from tests.reporting.helpers import serialize_validated


@pytest.mark.parametrize("options", [{}, {"feedback": True}, {"max_shift": 1}, {"alpha": 0}], ids=str)
def test_figures_are_valid_and_escape_names(options):
    frame = naive.simulate_pair(0, lag=2).rename(columns={"X": "<i>X"})
    graph = cc.timino(frame, **options)
    candidate = graph.rounds[0][1]
    residuals = diagnostics.tabulate_residuals(
        graph, candidate, *diagnostics.find_strongest_dependence(candidate)
    )
    figures = [
        graph.plot(),
        diagnostics.plot_rounds(graph),
        diagnostics.plot_shift_p_values(graph, candidate),
        diagnostics.plot_residuals(residuals),
        diagnostics.plot_fitted_curve(graph, "Y", graph.equations["Y"].curves[-1]),
        diagnostics.plot_time_graph(graph),
        diagnostics.plot_precedence(cc.precedence(frame, max_lag=1)),
    ]
    for text in map(serialize_validated, figures):
        assert "&lt;i&gt;X" in text
        assert "<i>" not in text


def test_false_sink_residuals_depend_most_on_future_of_effect():
    graph = cc.timino(naive.simulate_pair(0, lag=2))
    false_sink = graph.rounds[0][0]
    assert diagnostics.find_strongest_dependence(false_sink) == ("Y", -2)
    assert diagnostics.tabulate_residuals(graph, false_sink, "Y", -2).corr().iloc[0, 1] > 0.3
