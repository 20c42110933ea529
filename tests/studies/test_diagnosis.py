"""Grading against the ground truth, and the reason codes for wrong answers."""

import pytest

import causal_core as cc
from causal_core.graph import Graph
from causal_core.simulation.catalog import resolve_system
from causal_core.studies import wording
from causal_core.studies.diagnosis import (
    GraphFailure,
    SignFailure,
    diagnose_graph,
    diagnose_sign,
    grade_sign,
    has_noise,
)


def build_graph(truth, edges):
    return Graph(method="", names=truth.names, reason="", lags={tuple(edge): () for edge in edges})


@pytest.mark.parametrize(
    ("beta_xy", "beta_yx", "expected_if_negative", "expected_if_positive"),
    [
        (0, 0.3, "right", "wrong"),
        (0.3, 0.1, "wrong", "right"),
        (0.2, 0.2, "undecided", "undecided"),
        (0, 0, "wrong", "wrong"),
    ],
)
def test_sign_is_graded_against_stronger_driver(beta_xy, beta_yx, expected_if_negative, expected_if_positive):
    truth = cc.true_graph("coupled_logistic", beta_xy=beta_xy, beta_yx=beta_yx)
    outcomes = [grade_sign(sign, ("X", "Y"), truth).outcome for sign in (-1, 1, 0)]
    assert outcomes == [expected_if_negative, expected_if_positive, "undecided"]


@pytest.mark.parametrize(
    ("system", "expected"),
    [("timino_1", SignFailure.NO_LINK), ("timino_4", SignFailure.NOISE), ("coupled_henon", None)],
)
def test_only_wrong_sign_has_reason_and_explanation(system, expected):
    frame = cc.simulate(system)
    arguments = cc.cross_map(frame.X, frame.Y), "delta", cc.true_graph(system)
    noisy = has_noise(resolve_system(system), {})
    assert diagnose_sign(*arguments, noisy=noisy) is expected
    assert wording.explain_sign_failure(*arguments, noisy=noisy) == wording.SIGN_FAILURE_SENTENCES.get(
        expected, ""
    )


@pytest.mark.parametrize("frequency", [0.3, 0.5, 1.0])
def test_circuit_with_high_skill_is_not_diagnosed_as_weak_link(frequency):
    frame, truth = cc.simulate("rl_circuit", L=300, Omega=frequency), cc.true_graph("rl_circuit")
    reason = diagnose_sign(cc.cross_map(frame.V, frame.I), "delta", truth, noisy=False)
    assert reason in (None, SignFailure.SYNCHRONY)
    assert diagnose_graph(cc.tested_cross_map(frame.V, frame.I), truth) == []


def test_random_initial_values_are_not_noise():
    assert not has_noise(resolve_system("coupled_henon"), {})


def test_observation_noise_is_noise():
    assert has_noise(resolve_system("coupled_henon"), {"observation_noise": 0.1})


@pytest.mark.parametrize(
    ("system", "edges", "expected"),
    [
        ("timino_1", ["YX"], [GraphFailure.HIDDEN_CONFOUNDER]),
        ("timino_1", ["XY", "YX"], [GraphFailure.HIDDEN_CONFOUNDER]),
        ("timino_3", ["XY", "YZ", "XZ"], [GraphFailure.INDIRECT_PATH]),
        ("timino_5", ["YX"], [GraphFailure.REVERSED_EDGE]),
        ("timino_5", [], [GraphFailure.FALSE_NEGATIVE]),
        ("independent", ["XY"], [GraphFailure.FALSE_POSITIVE]),
        ("timino_5", ["XY"], []),
    ],
)
def test_graph_errors_are_classified(system, edges, expected):
    truth = cc.true_graph(system)
    assert diagnose_graph(build_graph(truth, edges), truth) == expected


def test_graph_explanation_lists_mistake_then_reason():
    truth = cc.true_graph("timino_5")
    explanation = wording.explain_graph_failure(build_graph(truth, ["YX"]), truth)
    assert "reverses X → Y" in explanation
    assert explanation.endswith(wording.GRAPH_FAILURE_SENTENCES[GraphFailure.REVERSED_EDGE])


def test_correct_graph_has_no_explanation():
    truth = cc.true_graph("timino_5")
    assert wording.explain_graph_failure(build_graph(truth, ["XY"]), truth) == ""


def test_every_reason_code_has_sentence():
    assert set(wording.SIGN_FAILURE_SENTENCES) == set(SignFailure)
    assert set(wording.GRAPH_FAILURE_SENTENCES) == set(GraphFailure)
