"""Cubic spline bases. SciPy's ``BSpline`` is the reference, and is too slow to import for a short command."""

import numpy as np

from causal_core.arrays import FloatArray

SPLINE_DEGREE = 3
_KNOT_QUANTILES = (0.25, 0.5, 0.75)


def evaluate_b_splines(values: FloatArray, knots: FloatArray) -> FloatArray:
    """Evaluate cubic B-splines by the Cox–de Boor recursion, to shape (values, knots - 4).

    ``knots`` is sorted, and ``values`` lie between ``knots[3]`` and ``knots[-4]``.
    """
    spline_count = len(knots) - SPLINE_DEGREE - 1
    intervals = np.minimum(np.searchsorted(knots, values, side="right"), spline_count) - 1
    nonzero_splines = np.zeros((SPLINE_DEGREE + 1, len(values)))
    nonzero_splines[0] = 1
    for degree in range(1, SPLINE_DEGREE + 1):
        upper_indices = intervals + np.arange(1, degree + 1)[:, None]
        lower_knots, upper_knots = knots[upper_indices - degree], knots[upper_indices]
        scaled = nonzero_splines[:degree] / (upper_knots - lower_knots)
        nonzero_splines[:degree] = (upper_knots - values) * scaled
        nonzero_splines[1 : degree + 1] += (values - lower_knots) * scaled
    basis = np.zeros((len(values), spline_count))
    basis[np.arange(len(values)), intervals + np.arange(-SPLINE_DEGREE, 1)[:, None]] = nonzero_splines
    return basis


def build_regression_splines(series: FloatArray) -> FloatArray:
    """Return standardised ``series`` and an orthonormal basis of its other cubic splines, with NaN in gaps.

    A series with few distinct values has a lower rank, and its remaining columns are zero.
    """
    is_observed = ~np.isnan(series)
    values = series[is_observed]
    low, high = np.repeat([[values.min()], [values.max()]], SPLINE_DEGREE + 1, axis=1)
    knots = np.concatenate([low, np.quantile(np.unique(values), _KNOT_QUANTILES), high])
    splines = evaluate_b_splines(values, knots)
    splines -= splines.mean(axis=0) + np.outer(values, values @ splines / (values @ values))
    vectors, singular_values, _ = np.linalg.svd(splines, full_matrices=False)
    curves = (vectors * (singular_values > 1e-8))[:, :-2] * np.sqrt(len(values))
    basis = np.full((len(series), 1 + curves.shape[1]), np.nan)
    basis[is_observed] = np.column_stack([values, curves])
    return basis
