"""Small runs of the TiMINo paper's experiments, with the default additions."""

import pytest

from causal_core.studies.timino_experiments import (
    PUBLISHED_RESULTS,
    VARIANTS,
    Score,
    compute_hamming_distances,
    generate_dataset,
    summarize_distances,
)


def compute_score(number, method, run_count):
    return summarize_distances(compute_hamming_distances(number, method, range(run_count)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "method", "run_count", "outcome"),
    [
        (1, "TiMINo-linear", 10, "undecided"),
        (2, "TiMINo-linear", 20, "correct"),
        (3, "TiMINo-linear", 10, "undecided"),
        (3, "TiMINo-GAM", 10, "correct"),
        (4, "TiMINo-GAM", 10, "undecided"),
        (4, "TiMINo-GP", 1, "correct"),
        (5, "TiMINo-GAM", 10, "correct"),
    ],
)
def test_outcome_matches_paper(number, method, run_count, outcome):
    assert getattr(compute_score(number, method, run_count), outcome) >= 90


@pytest.mark.slow
def test_shift_search_reduces_undecided_rate():
    unshifted = compute_score(6, "TiMINo-GAM", 8)
    shifted = compute_score(6, "TiMINo-GAM, shifted", 8)
    assert shifted.undecided < unshifted.undecided
    assert shifted.hamming <= 0.7


def test_dataset_is_determined_by_seed():
    assert generate_dataset(2, 5)[0].equals(generate_dataset(2, 5)[0])


def test_dataset_columns_are_shuffled():
    column_orders = {tuple(generate_dataset(2, seed, L=10)[0]) for seed in range(10)}
    assert len(column_orders) > 3


def test_dataset_comes_with_true_edges():
    _, edges = generate_dataset(3, 0)
    assert edges == {("X", "Y"), ("Y", "Z")}


def test_mean_distance_excludes_undecided_runs():
    expected = Score(runs=4, correct=50, wrong=25, undecided=25, hamming=1)
    assert summarize_distances([0, 0, 3, None]) == expected


def test_every_published_result_has_variant():
    assert {method for results in PUBLISHED_RESULTS.values() for method in results} <= set(VARIANTS)
