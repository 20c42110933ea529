"""Effects under an asserted graph, against the coefficients of simulated systems."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import causal_core as cc
from causal_core.effects.adjustment import AssertedGraph
from causal_core.effects.asserted import estimate_effect
from tests.effects.simulators import covers, simulate_first_order

MEDIATION_GRAPH = [("z", "x"), ("z", "y"), ("x", "m"), ("m", "y"), ("x", "y"), ("x", "c"), ("y", "c")]
MEDIATION_SYSTEM = """
z[t] = 0.6*z[t-1] + normal()
x[t] = 0.5*x[t-1] + z[t] + normal()
m[t] = 0.5*m[t-1] + 0.6*x[t-1] + normal()
y[t] = 0.2*y[t-1] + 0.4*x[t-1] + 0.8*m[t] - z[t-1] + normal()
c[t] = x[t] + y[t] + normal()
"""
FEEDBACK_SYSTEM = "x[t] = 0.5*x[t-1] - 0.4*y[t-1] + normal()\ny[t] = 0.5*y[t-1] + 0.6*x[t{}] + normal()"


def simulate_text(text, **options):
    return cc.simulate(cc.parse_system(text), **options)


@pytest.fixture(scope="module")
def frame():
    return simulate_text(MEDIATION_SYSTEM, L=4000)


def test_effects_match_long_run_gains(frame):
    result = estimate_effect(frame, "x", "y", graph=MEDIATION_GRAPH)
    assert_allclose(result.to_frame()["size"], [1.7, 0.5, 1.2], atol=0.12)


@pytest.mark.slow
def test_indirect_interval_covers_at_nominal_rate():
    results = [
        estimate_effect(simulate_text(MEDIATION_SYSTEM, L=400, seed=seed), "x", "y", graph=MEDIATION_GRAPH)
        for seed in range(30)
    ]
    assert sum(covers(result.indirect, 1.2) for result in results) >= 25


def test_path_effects_match_products_of_coefficients(frame):
    result = estimate_effect(frame, "x", "y", graph=MEDIATION_GRAPH, lag=1)
    assert_allclose(result.to_frame()["size"], [0.88, 0.4, 0.48], atol=0.06)


def test_path_effect_of_one_arrow_matches_statsmodels():
    api = pytest.importorskip("statsmodels.api")
    pair = simulate_first_order(row_count=300)
    result = estimate_effect(pair, "x", "y", graph=[("x", "y", 1), ("y", "y", 1)], lag=1, trend=0, seasons=[])
    fit = api.OLS(pair.y[1:], api.add_constant(pair.shift()[1:])).fit(cov_type="HC1", use_t=True)
    assert_allclose(result.total, [fit.params["x"], *fit.conf_int().loc["x"]])


def test_when_selects_regime():
    pair = simulate_first_order(row_count=2000)
    is_late = pair.index >= 1000
    pair.loc[is_late, "y"] *= -1
    assert estimate_effect(pair, "x", "y", graph=[("x", "y")], when=is_late).total.size == pytest.approx(
        -1.6, rel=0.1
    )


def test_feedback_is_cut():
    result = estimate_effect(
        simulate_text(FEEDBACK_SYSTEM.format("-1"), L=4000), "x", "y", graph=[("x", "y"), ("y", "x")]
    )
    assert result.total.size == pytest.approx(1.2, rel=0.12)


def test_cycle_within_one_step_needs_a_lag():
    pair = simulate_text(FEEDBACK_SYSTEM.format(""), L=4000)
    with pytest.raises(cc.InputError, match="on a cycle"):
        estimate_effect(pair, "x", "y", graph=[("x", "y"), ("y", "x")])
    assert estimate_effect(pair, "x", "y", graph=[("x", "y"), ("y", "x", 1)]).total.size == pytest.approx(
        1.2, rel=0.12
    )


@pytest.mark.parametrize(
    ("arrows", "expected"),
    [
        ("zx zy xy", ["z"]),
        ("xm my xc yc", []),  # neither a mediator nor a collider
        ("ix xy py", ["p"]),  # a cause of the effect adds precision, and an instrument does not
        ("uz zx uy xy", ["z"]),  # a measured series on the backdoor of an unmeasured one
        ("ux uc vc vy xy", []),  # M-bias
        ("zx zm xm my", ["z"]),
    ],
)
def test_adjustment_set_matches_textbook(arrows, expected):
    graph = AssertedGraph.from_arrows([tuple(arrow) for arrow in arrows.split()], "xyzmcip")
    assert graph.select_total_adjustment("x", "y") == expected


def test_confounded_mediator_leaves_only_total(frame):
    result = estimate_effect(frame, "x", "y", graph=[*MEDIATION_GRAPH, ("u", "m"), ("u", "y")])
    assert np.isnan(result.to_frame()["size"]).tolist() == [False, True, True]
    assert "'u'" in result.note


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"graph": [("u", "x"), ("u", "y"), ("x", "y")]}, "'u'"),
        ({"graph": [("u", "x"), ("u", "y"), ("x", "y")], "lag": 1}, "'u'"),
        ({"graph": [("x", "m"), ("m", "x"), ("m", "y")]}, "'m'"),
        ({"graph": [("x", "y", 0), ("y", "x", 0)]}, "cycle"),
        ({"graph": [("y", "x")]}, "no path"),
        ({"graph": [("x", "y", 2)], "lag": 1}, "no path"),
        ({"graph": "x -> y"}, "graph"),
        ({"graph": [("x", "y", -1)]}, "lag"),
        ({"graph": MEDIATION_GRAPH, "adjust": ["m"]}, "'m'"),
        ({"graph": MEDIATION_GRAPH, "adjust": ["absent"]}, "absent"),
        ({"graph": MEDIATION_GRAPH, "trend": -1}, "trend"),
        ({"graph": MEDIATION_GRAPH, "seasons": [1]}, "seasons"),
    ],
)
def test_refusal_names_its_cause(frame, options, expected):
    with pytest.raises(cc.InputError, match=expected):
        estimate_effect(frame[:300], "x", "y", **options)
