"""PCMCI+ against tigramite's stored output, least squares, and graphs that are known by construction."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import causal_core as cc
from benchmarks.methods import simulate_network
from causal_core.methods.pcmci.independence import RegressionTest
from causal_core.preprocessing.columns import Columns

# From `run_tigramite` in benchmarks/methods.py, with tigramite 5.2.10.1 and max_lag = 2. The keys are seeds.
TIGRAMITE_LINKS = json.loads(Path(__file__).with_name("tigramite_links.json").read_text("utf-8"))


def simulate(*equations, row_count=1000):
    return cc.simulate(cc.parse_system("\n".join(equations)), L=row_count)


UNORIENTED_CHAIN = simulate("a[t] = normal()", "b[t] = a[t] + normal()", "c[t] = b[t] + normal()")


@pytest.mark.parametrize("seed", range(6))
def test_time_graph_matches_tigramite(seed):
    frame = simulate_network(6, 300, seed)
    if seed >= 4:
        frame = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.05)
        frame.iloc[100:103] = np.nan
    links = [" ".join(map(str, link[:4])) for link in cc.pcmci(frame, max_lag=2).time_links]
    assert sorted(links) == TIGRAMITE_LINKS[str(seed)]


def test_partial_correlation_with_gaps_matches_least_squares():
    frame = simulate_network(2, 200, 0).mask(np.random.default_rng(0).random((200, 2)) < 0.1)
    test = RegressionTest(Columns(("a", "b"), frame.to_numpy()), 2, use_splines=False, cross_breaks=True)
    nodes = pd.concat([frame.shift(lag) for lag in range(3)], axis=1, ignore_index=True)
    table = nodes[[3, 4, 2, 1]].dropna().to_numpy()
    design = np.column_stack([np.ones(len(table)), table[:, :2]])
    correlation = np.corrcoef((table[:, 2:] - design @ np.linalg.lstsq(design, table[:, 2:])[0]).T)[0, 1]
    dof = len(table) - 4
    p_value = 2 * stats.t.sf(abs(correlation) * np.sqrt(dof / (1 - correlation**2)), dof)
    assert test.run(2, 1, [3, 4]) == pytest.approx((correlation, p_value))


def test_spline_test_has_uniform_p_values_under_curved_confounder():
    p_values = []
    for seed in range(200):
        driver, *noises = np.random.default_rng(seed).normal(size=(3, 150))
        values = np.column_stack([np.roll(driver**2, -1) + noises[0], driver**2 + noises[1], driver])
        test = RegressionTest(Columns(("x", "y", "z"), values), 1, use_splines=True, cross_breaks=True)
        p_values.append(test.run(3, 1, [2])[1])
    assert stats.kstest(p_values, "uniform").pvalue > 0.01


def test_collider_and_its_descendant_are_oriented():
    frame = simulate(
        "a[t] = normal()", "b[t] = normal()", "c[t] = a[t] + b[t] + normal()", "d[t] = c[t] + normal()"
    )
    assert cc.pcmci(frame, max_lag=1).lags == {("a", "c"): (0,), ("b", "c"): (0,), ("c", "d"): (0,)}


def test_rule_three_orients_diagonal_of_diamond():
    frame = simulate(
        "a[t] = normal()",
        "b[t] = 0.6*a[t] + normal()",
        "c[t] = 0.6*a[t] + normal()",
        "d[t] = 0.6*(a[t] + b[t] + c[t]) + normal()",
    )
    assert cc.pcmci(frame, max_lag=1).edges == {("a", "d"), ("b", "d"), ("c", "d")}


def test_hidden_driver_between_colliders_is_conflicting():
    frame = simulate(
        *(f"{name}[t] = normal()" for name in "adh"),
        "b[t] = a[t] + h[t] + normal()",
        "c[t] = d[t] + h[t] + normal()",
    )
    links = cc.pcmci(frame[list("abcd")], max_lag=1).time_links
    assert [link[:2] for link in links if link.orientation == "conflicting"] == [("b", "c")]


def test_markov_equivalent_chain_is_unknown():
    assert cc.pcmci(UNORIENTED_CHAIN, max_lag=1).unknown == {("a", "b"), ("b", "c")}


@pytest.mark.parametrize("options", [{"forbid": [("b", "a")]}, {"external": "a"}], ids=str)
def test_forbidden_direction_orients_chain(options):
    assert cc.pcmci(UNORIENTED_CHAIN, max_lag=1, **options).edges == {("a", "b"), ("b", "c")}


def test_forbidden_lagged_link_is_absent():
    frame = simulate("a[t] = normal()", "b[t] = a[t-1] + normal()")
    assert cc.pcmci(frame, max_lag=1, forbid=[("a", "b")]).edges == set()


@pytest.mark.parametrize("forbid", [("a", "b"), [("a", "z")], [("a",)]], ids=str)
def test_invalid_forbid_raises_input_error(forbid):
    with pytest.raises(cc.InputError, match="forbid"):
        cc.pcmci(UNORIENTED_CHAIN, forbid=forbid)


@pytest.mark.parametrize("lag", [0, 1])
def test_spline_test_finds_even_function(lag):
    cause = "a[t-1]" if lag else "a[t]"
    frame = simulate("a[t] = uniform(-2, 2)", f"b[t] = {cause}^2 + normal()")
    assert [link[:3] for link in cc.pcmci(frame, max_lag=1, model="gam").time_links] == [("a", "b", lag)]


def test_order_of_replicates_does_not_affect_tests():
    index = pd.MultiIndex.from_product([range(20), range(15)], names=["site", "time"])
    frame = simulate_network(3, 300, 0).set_axis(index)
    expected = cc.pcmci(frame, max_lag=2).p_values
    assert cc.pcmci(frame.loc[list(range(20))[::-1]], max_lag=2).p_values == pytest.approx(expected)


def test_copy_of_autocorrelated_series_raises_input_error():
    frame = simulate("a[t] = 0.8*a[t-1] + normal()", "b[t] = 2*a[t]")
    with pytest.raises(cc.InputError, match="deterministic"):
        cc.pcmci(frame)
