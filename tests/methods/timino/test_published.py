"""TiMINo as published, and separate addition in isolation."""

import numpy as np
import pytest

import causal_core as cc
from causal_core.methods.timino.diagnosis import ReasonCode
from causal_core.methods.timino.discovery import ADDITIONS
from causal_core.studies.timino_experiments import generate_dataset
from tests.methods import naive

X_DRIVES_Y = {("X", "Y")}


def run_published(frame, *additions, **options):
    return cc.timino(frame, published=True, additions=additions, **{"max_lag": 2} | options)


@pytest.mark.slow
@pytest.mark.parametrize(("experiment", "columns"), [(2, "XWZ"), (2, "WYZ"), (1, "XY"), (5, "XY")])
def test_published_mode_matches_reference_algorithm(experiment, columns):
    frame = generate_dataset(experiment, 0, L=150)[0][list(columns)]
    (edges, p_values), graph = naive.run_algorithm_1(frame, 2), run_published(frame)
    assert (graph.edges if graph.decided else None) == edges
    for candidate in graph.rounds[0]:
        # The optimised test uses frame bandwidth and frame null for all shifts.
        expected = np.log(min(p_values[candidate.name], 1))
        assert np.log(candidate.p_value) == pytest.approx(expected, rel=0.2, abs=0.3)


@pytest.mark.parametrize(("experiment", "options"), [(2, {}), (6, {"model": "gam", "max_shift": 1})])
def test_all_additions_equal_default(experiment, options):
    frame = generate_dataset(experiment, 1, L=500)[0]
    actual, default = (
        run_published(frame, *ADDITIONS, test="both", **options),
        cc.timino(frame, max_lag=2, **options),
    )
    assert (actual.lags, actual.reason) == (default.lags, default.reason)
    assert actual.rounds_frame().equals(default.rounds_frame())


def test_published_mode_is_invariant_to_units_and_column_order():
    frame, truth = generate_dataset(2, 4)
    converted = (frame * [1e-9, -3, 1e9, 1] + [0, 273, 0, 0]).iloc[:, ::-1]
    assert run_published(frame).lags == run_published(converted).lags == dict.fromkeys(truth, ())


def test_only_reordering_declares_a_tie():
    frame = naive.simulate_equations("X[t] = normal(); Y[t] = X[t] + normal()", L=500)
    assert len(run_published(frame).edges) == 1
    assert run_published(frame, "bic_reordering").outcome == "tie"


def test_only_bic_pruning_keeps_parent_that_test_cannot_detect():
    frame = cc.simulate("timino_5", seed=0)
    options = {"model": "gam", "test": "correlation"}
    graph = run_published(frame, **options)
    assert graph.decided
    assert graph.edges == set()
    assert run_published(frame, "bic_pruning", **options).lags == {("X", "Y"): (1,)}


def test_only_vetoes_withhold_accepted_edge():
    frame = naive.simulate_equations("X[t] = normal(); Y[t] = 0.6*Y[t-9] + X[t-1] + normal()", L=500)
    assert run_published(frame).edges == X_DRIVES_Y
    assert run_published(frame, "vetoes").diagnosis.code is ReasonCode.AUTOCORRELATED_EFFECT


def test_shared_alpha_corrects_for_all_ordered_pairs():
    frame = generate_dataset(2, 0, L=500)[0]
    separate, shared = (run_published(frame, *additions).rounds[0] for additions in ((), ["shared_alpha"]))
    ratios = [new.p_value / old.p_value for old, new in zip(separate, shared, strict=True) if new.p_value < 1]
    assert ratios
    assert ratios == pytest.approx([12 / 3] * len(ratios))


def test_rank_tests_detect_slow_hidden_driver_more_often():
    frames = [cc.simulate("timino_1", seed=seed, a=0.95) for seed in range(12)]
    plain, ranked = (
        sum(run_published(frame, *additions, test="both").decided for frame in frames)
        for additions in ((), ["rank_tests"])
    )
    assert ranked == 0 < plain


def test_delayed_effect_requires_two_sided_shifts():
    frame = naive.simulate_pair(0)
    early, late = (frame.assign(Y=frame["Y"].shift(shift)) for shift in (-3, 3))
    assert run_published(early, max_shift=3).decided
    assert not run_published(late, max_shift=3).decided
    assert run_published(late, "two_sided_shifts", max_shift=3).decided


def test_alpha_zero_returns_complete_graph():
    graph = run_published(generate_dataset(2, 0, L=300)[0], alpha=0)
    assert graph.outcome == "guess"
    assert len(graph.edges) == 6


def test_feedback_is_found_despite_gaps_and_ties():
    frame = naive.simulate_equations(
        "X[t] = 0.4*X[t-1] - 0.6*Y[t-2] + normal(); Y[t] = 0.6*X[t-1] + normal(); Z[t] = normal()", L=500
    )
    frame = frame.round()
    frame.iloc[::50, 0] = np.nan
    assert run_published(frame, feedback=True).edges == {("X", "Y"), ("Y", "X")}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"additions": ["vetoes"]}, "published=True"),
        ({"published": True, "additions": "bic"}, "'bic'. Give any"),
    ],
)
def test_invalid_additions_raise_input_error(options, message):
    with pytest.raises(cc.InputError, match=message):
        cc.timino(naive.simulate_pair(0), **options)
