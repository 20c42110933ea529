import pytest

import causal_core as cc
from causal_core.reporting import cross_mapping
from tests.reporting.helpers import serialize_validated


@pytest.mark.parametrize("E", [1, 3])
def test_figures_are_valid_and_escape_names(E):
    frame = cc.simulate("linear", L=100).set_axis(["<a href='x'>", "%{y}$"], axis=1)
    x, y = (series for _, series in frame.items())
    pair = cc.cross_map(x, y, E=E)
    summary = cc.convergence(x, y, E=E, samples=3).summary()
    manifolds = [pair.delay_vectors(side) for side in (0, 1)]
    figures = [
        cross_mapping.plot_stacked_series(frame),
        cross_mapping.plot_estimates(pair.estimates(), pair.names),
        cross_mapping.plot_manifolds(manifolds, pair.names),
        cross_mapping.plot_manifolds(manifolds, pair.names, three_dimensional=True),
        cross_mapping.plot_skill_curves(summary, pair.names),
        cross_mapping.plot_self_skill_curves(summary, pair.names),
        cross_mapping.plot_skill_differences(summary, pair.names),
    ]
    for text in map(serialize_validated, figures):
        assert "&lt;a href" in text
        assert "<a href" not in text
        assert "%{y}$" not in text
