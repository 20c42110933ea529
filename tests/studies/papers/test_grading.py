"""The rules that grade a replicated result against a published one."""

import pytest

from causal_core.studies.papers.grading import compare_values, grade_universal_claim
from causal_core.studies.papers.scoring import (
    build_distance_claim,
    build_outcome_claim,
    build_rate_claim,
    compute_wilson_interval,
    summarize_runs,
)


def summarize_outcomes(correct_count, wrong_count, undecided_count):
    distances = [0] * correct_count + [1] * wrong_count + [None] * undecided_count
    return summarize_runs([(distance, set()) for distance in distances])


@pytest.mark.parametrize(("success_count", "run_count"), [(0, 20), (7, 100), (83, 100), (5, 5)])
def test_wilson_interval_matches_closed_form(success_count, run_count):
    z = 1.959964
    center = success_count + z**2 / 2
    margin = z * (success_count * (run_count - success_count) / run_count + z**2 / 4) ** 0.5
    expected = [100 * limit / (run_count + z**2) for limit in (center - margin, center + margin)]
    assert compute_wilson_interval(success_count, run_count) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("replicated", "expected"),
    [(2.45e-3, "agrees"), (4e-3, "close"), (5e-8, "differs"), (1, "differs"), (-2.5e-3, "differs")],
)
def test_value_is_graded_by_ratio(replicated, expected):
    assert compare_values("", 2.5e-3, replicated).match == expected


@pytest.mark.parametrize(("fraction", "expected"), [(1, "agrees"), (0.99, "close"), (0.6, "differs")])
def test_universal_claim_is_graded_by_fraction(fraction, expected):
    assert grade_universal_claim(fraction) == expected


@pytest.mark.parametrize(
    ("counts", "expected"), [((80, 10, 10), "agrees"), ((94, 3, 3), "close"), ((98, 1, 1), "differs")]
)
def test_rate_claim_is_graded_by_confidence_intervals(counts, expected):
    claim = build_rate_claim(correct=83, wrong=7, undecided=10)
    assert claim.grade_summary(summarize_outcomes(*counts)) == expected


@pytest.mark.parametrize(
    ("claim", "expected"),
    [
        (build_rate_claim(correct=38), "not graded"),
        (build_outcome_claim("wrong"), "not graded"),
        (build_distance_claim(1), "not graded"),
        (build_rate_claim(correct=95), "differs"),
    ],
)
def test_five_runs_can_contradict_claim_but_not_confirm_it(claim, expected):
    assert claim.grade_summary(summarize_outcomes(0, 5, 0)) == expected


@pytest.mark.parametrize(("wrong_count", "expected"), [(92, "agrees"), (87, "close"), (54, "differs")])
def test_outcome_claim_is_graded_by_minimum_rate(wrong_count, expected):
    summary = summarize_outcomes(100 - wrong_count, wrong_count, 0)
    assert build_outcome_claim("wrong").grade_summary(summary) == expected


@pytest.mark.parametrize(
    ("counts", "expected"), [((55, 45, 0), "agrees"), ((90, 10, 0), "differs"), ((1, 0, 99), "not graded")]
)
def test_distance_claim_is_graded_on_decided_runs(counts, expected):
    assert build_distance_claim(0.5).grade_summary(summarize_outcomes(*counts)) == expected
