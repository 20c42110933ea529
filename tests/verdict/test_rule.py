"""The decision rule, on constructed evidence."""

from dataclasses import replace
from math import log

import pytest

from causal_core.verdict import wording
from causal_core.verdict.config import VerdictConfig
from causal_core.verdict.contemporaneous import ContemporaneousTest
from causal_core.verdict.diagnosis import Diagnosis
from causal_core.verdict.evidence import DirectionTests, Evidence, Levels
from causal_core.verdict.granger import GrangerTest
from causal_core.verdict.rule import Decision, decide_pair
from causal_core.verdict.rule import DecisionBasis as Basis

SERIES, CONFIG = (Diagnosis("a"), Diagnosis("b")), VerdictConfig()
LEVELS = Levels.from_pair_level(log(0.05))


def build_test(size, **fields):
    """Any size above 0 is highly significant."""
    return GrangerTest(-30.0 if size else 0.0, size, row_count=2000, one_step_r2=size, **fields)


def build_direction(size=0.0, *, variance=0.0, marginal=None, correlation=0.0, **fields):
    conditional = build_test(size, first_lag_correlation=correlation)
    marginal_test = conditional if marginal is None else build_test(marginal)
    return DirectionTests(marginal_test, conditional, build_test(variance), **fields)


def build_evidence(forward=None, backward=None, contemporaneous=0.0, **fields):
    test = ContemporaneousTest(-30.0 if contemporaneous else 0.0, contemporaneous, contemporaneous**0.5, 2000)
    directions = forward or build_direction(), backward or build_direction()
    return Evidence(SERIES, LEVELS, LEVELS, directions, test, test, **fields)


FORBIDDEN = build_direction(is_allowed=False)
CASES = {
    "nothing": (build_evidence(), Decision(Basis.NO_EVIDENCE)),
    "one way": (build_evidence(build_direction(0.2)), Decision(Basis.PREDICTION, (0,))),
    "small and certain": (build_evidence(build_direction(0.005)), Decision(Basis.PREDICTION, (0,))),
    "small and contested": (
        build_evidence(build_direction(0.015), build_direction(0.004)),
        Decision(Basis.UNCLEAR),
    ),
    "indirect": (build_evidence(build_direction(marginal=0.5), held=("c",)), Decision(Basis.INDIRECT)),
    "remnant": (build_evidence(build_direction(0.01, marginal=0.3), held=("c",)), Decision(Basis.INDIRECT)),
    "weaker reverse": (
        build_evidence(build_direction(0.3), build_direction(0.03)),
        Decision(Basis.PREDICTION, (0,), hedged=0),
    ),
    "feedback": (
        build_evidence(build_direction(0.2), build_direction(0.1)),
        Decision(Basis.FEEDBACK, (0, 1)),
    ),
    "two measurements": (
        build_evidence(build_direction(0.04), build_direction(0.035), 0.25),
        Decision(Basis.UNCLEAR),
    ),
    "contemporaneous": (build_evidence(contemporaneous=0.5), Decision(Basis.UNCLEAR)),
    "contemporaneous with a lead": (
        build_evidence(build_direction(0.05), contemporaneous=0.5),
        Decision(Basis.PREDICTION, (0,)),
    ),
    "common driver": (
        build_evidence(build_direction(0.2), build_direction(correlation=0.08), 0.03),
        Decision(Basis.UNCLEAR, hedged=0),
    ),
    "equivalent, selected": (
        build_evidence(build_direction(0.2, equivalent="c")),
        Decision(Basis.PREDICTION, (0,), hedged=0),
    ),
    "equivalent, not selected": (
        build_evidence(build_direction(marginal=0.2, equivalent="c"), held=("c",)),
        Decision(Basis.UNCLEAR, hedged=0),
    ),
    "additive noise": (
        build_evidence(build_direction(noise_p_value=0.6), build_direction(noise_p_value=1e-6), 0.5),
        Decision(Basis.NOISE, (0,)),
    ),
    "no order fits": (
        build_evidence(build_direction(noise_p_value=1e-3), build_direction(noise_p_value=1e-9), 0.5),
        Decision(Basis.UNCLEAR),
    ),
    "variance": (build_evidence(build_direction(variance=0.2)), Decision(Basis.PREDICTION, (0,))),
    "shared volatility": (
        build_evidence(build_direction(variance=0.2), build_direction(variance=0.1)),
        Decision(Basis.UNCLEAR),
    ),
    "assumed": (build_evidence(None, FORBIDDEN, 0.5), Decision(Basis.ASSUMED, (0,))),
    "nothing to orient": (build_evidence(None, FORBIDDEN), Decision(Basis.NO_EVIDENCE)),
    "contradicted": (
        build_evidence(build_direction(0.3, is_allowed=False)),
        Decision(Basis.UNCLEAR, contradicted=(0,)),
    ),
    "half of a feedback": (
        build_evidence(build_direction(0.2), build_direction(0.2, is_allowed=False)),
        Decision(Basis.PREDICTION, (0,), contradicted=(1,)),
    ),
    "both forbidden": (build_evidence(FORBIDDEN, FORBIDDEN, 0.5), Decision(Basis.UNCLEAR)),
    "no overlap": (build_evidence(DirectionTests(), DirectionTests()), Decision(Basis.UNTESTED)),
    "copy": (
        replace(build_evidence(), series=(SERIES[0], Diagnosis("b", copy_of="a"))),
        Decision(Basis.IDENTITY),
    ),
}


@pytest.mark.parametrize(("evidence", "expected"), CASES.values(), ids=CASES)
def test_decision_matches_pattern_in_either_order(evidence, expected):
    assert decide_pair(evidence, CONFIG) == expected
    swapped = decide_pair(
        replace(evidence, series=evidence.series[::-1], directions=evidence.directions[::-1]), CONFIG
    )
    assert swapped.basis is expected.basis
    assert set(swapped.directions) == {1 - direction for direction in expected.directions}


@pytest.mark.parametrize(("evidence", "decision"), CASES.values(), ids=CASES)
def test_reasons_report_every_significant_test(evidence, decision):
    reasons = " ".join(wording.describe_reasons(evidence, decision, ""))
    for name, tests in zip("ab", evidence.directions, strict=True):
        assert (f"'{name}', from 1 step earlier, explains" in reasons) == bool(tests.conditional.log_p)
    assert ("surprises coincide within" in reasons) == evidence.is_contemporaneous


def test_cases_cover_every_basis():
    assert {decision.basis for _, decision in CASES.values()} == set(Basis)
