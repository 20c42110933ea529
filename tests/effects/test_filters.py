"""The filters and their padded axis, against SciPy and closed forms."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from causal_core.effects.filters import Filter, FilterBank, PaddedAxis, Term
from causal_core.effects.model_search import rank_models

VALUES = np.random.default_rng(0).normal(size=60)


@pytest.mark.parametrize("denominator", [(1.0,), (1.0, -0.8), (1.0, -1.0), (1.0, -1.2, 0.6)])
def test_recursive_filter_matches_lfilter(denominator):
    assert_allclose(Filter(denominator).apply(VALUES), lfilter([1], denominator, VALUES))


def test_filter_with_width_is_moving_sum():
    assert_allclose(Filter((1.0, -1.0), 5).apply(VALUES), lfilter(np.ones(5), [1], VALUES))


def test_derivative_term_matches_finite_difference():
    term, shifted = (Term(Filter((1.0, -pole)), 2) for pole in (0.6, 0.6 + 1e-7))
    expected = (shifted.compute_impulse_response(20) - term.compute_impulse_response(20)) / 1e-7
    assert_allclose(term.build_derivatives()[0].compute_impulse_response(20), expected, atol=1e-5)


@pytest.mark.parametrize("candidate", [Filter((1.0, -1.0)), Filter((1.0, -1.0), 5), Filter((1.0, -1.2, 0.6))])
def test_filter_state_does_not_cross_replicates(candidate):
    axis = PaddedAxis.from_replicates(np.repeat([0, 1], 30), max_lag=3)
    columns = FilterBank(axis, axis.pad_with_zeros(VALUES)).build_columns(
        [Term(candidate, 3)], np.arange(30, 60)
    )
    assert_allclose(columns[0], candidate.apply(np.append(np.zeros(3), VALUES[30:-3])), atol=1e-12)


def test_gap_in_persistent_input_is_filled_between_its_neighbours():
    values = np.linspace(-1, 1, 200)
    axis = PaddedAxis.from_replicates(np.zeros(200, dtype=np.intp), max_lag=1)
    padded = axis.pad_with_expectations(np.where(np.arange(200) // 5 == 30, np.nan, values))
    assert_allclose(padded[axis.positions], values, atol=1e-4)


def test_search_finds_pair_that_forward_selection_misses():
    first, second, noise, error = np.random.default_rng(0).normal(size=(4, 500))
    columns = np.array([first + second + 0.5 * noise, first, second])
    columns /= np.linalg.norm(columns, axis=1, keepdims=True)
    response = first + second + 0.1 * error
    models = rank_models(
        columns @ columns.T, columns @ response / np.linalg.norm(response), 500, np.full(3, 10.0)
    )
    assert next(iter(models)) == (1, 2)
