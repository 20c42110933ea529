"""Distinguish measured values from imputed ones, whether `prepare` or the file's author imputed them."""

import numpy as np
from numpy.typing import NDArray

from causal_core.arrays import FloatArray, IndexArray, find_complete_rows
from causal_core.preprocessing.spline_knots import find_spline_knots

_FLOAT32_RELATIVE_ERROR = 2e-7
_TIE_TOLERANCE = 1e-6  # as a fraction of the range
_FALSE_DISCOVERY_FACTOR = 20  # the required ratio of linear runs to the number expected from rounding
_MIN_CHANGE_COUNT = 20


def estimate_resolution(series: FloatArray) -> float:
    """Return an upper bound on the increment to which the values were rounded, or 0 if they are constant."""
    distinct_values = np.unique(series[find_complete_rows(series)])
    if len(distinct_values) < 2:
        return 0.0
    return float(np.diff(distinct_values).min() + _FLOAT32_RELATIVE_ERROR * np.abs(distinct_values).max())


def find_interpolated_rows(series: FloatArray) -> NDArray[np.bool_]:
    """Return a mask of shape (n_rows,) of the rows that appear to be interpolated, by lines or a spline."""
    resolution = estimate_resolution(series)
    is_linear = _find_linear_rows(series, resolution)
    if 2 * is_linear.sum() > len(series) or not len(knots := find_spline_knots(series, resolution)):
        return is_linear
    is_interpolated = ~np.isnan(series)
    is_interpolated[knots] = False
    return is_interpolated


def _find_linear_rows(series: FloatArray, resolution: float) -> NDArray[np.bool_]:
    """Return a mask of the rows that appear to be linearly interpolated.

    A run of rows with a zero second difference and a non-zero slope counts if such runs are too long, or too
    many, to result from rounding.
    """
    tolerance = 2 * resolution
    curvature = np.abs(np.diff(np.diff(series, prepend=np.nan), append=np.nan))
    is_linear, is_curved = curvature <= tolerance, curvature > tolerance  # both are False next to a NaN
    is_interpolated = np.zeros(len(series), dtype=bool)
    if not is_linear.any() or not is_curved.any():
        return is_interpolated
    run_starts, run_stops = np.flatnonzero(np.diff(is_linear, prepend=False, append=False)).reshape(-1, 2).T
    run_lengths = run_stops - run_starts

    # Rounding makes a row linear with a probability of about its increment over the local curvature.
    increment = max(tolerance, 2 * _estimate_typical_increment(series))
    endpoint_curvature = np.fmin(curvature[run_starts - 1], curvature[run_stops])
    local_curvature = np.fmin(endpoint_curvature, np.median(curvature[is_curved]))
    row_probabilities = np.fmin(1.5 * increment / local_curvature, 1)
    has_slope = np.abs(series[run_stops] - series[run_starts - 1]) > tolerance * (run_lengths + 1) / 2
    run_probabilities = np.where(has_slope, row_probabilities**run_lengths, np.inf)

    # A step-up rule like Benjamini and Hochberg's, with a test at each row: the more improbable runs there
    # are, the less improbable each has to be.
    sorted_probabilities = np.sort(run_probabilities)
    ranks = np.arange(1, len(sorted_probabilities) + 1)
    is_significant = sorted_probabilities * len(series) * _FALSE_DISCOVERY_FACTOR <= ranks
    threshold = sorted_probabilities[is_significant].max(initial=-1)
    is_interpolated[is_linear] = np.repeat(run_probabilities <= threshold, run_lengths)

    # If interpolation is pervasive, the flat runs and the insignificant ones are interpolated too.
    is_pervasive = 2 * is_interpolated.sum() > max(is_linear.sum(), len(series) / 2)
    return is_linear if is_pervasive else is_interpolated


def find_forward_filled_rows(series: FloatArray) -> NDArray[np.bool_]:
    """Return a mask of shape (n_rows,) of the repeats in a series that is updated at regular intervals.

    The interval is a fixed number of rows, or nearly so, as a month is of days.
    """
    has_changed = np.abs(np.diff(series, prepend=np.nan)) > 0
    change_rows = np.flatnonzero(has_changed)
    if len(change_rows) < _MIN_CHANGE_COUNT:
        return np.zeros(len(series), dtype=bool)
    update_interval = np.gcd.reduce(np.diff(change_rows))
    if update_interval == 1 and estimate_period(change_rows) > 1:
        return ~has_changed
    return (np.arange(len(series)) - change_rows[0]) % update_interval != 0


def estimate_period(rows: IndexArray) -> int:
    """Return the usual number of rows from one of ``rows`` to the next, or 1 if that is irregular."""
    if len(rows) < 3:
        return 1
    shortest, median = np.quantile(np.diff(rows), [0.05, 0.5])
    return int(np.ceil(median)) if shortest >= 0.8 * median else 1


def _estimate_typical_increment(series: FloatArray) -> float:
    """Return the median spacing of the distinct values, or 0 if at most a tenth of the values are ties."""
    spacings = np.diff(np.sort(series[find_complete_rows(series)]))
    nonzero_spacings = spacings[spacings > _TIE_TOLERANCE * spacings.sum()]
    return float(np.median(nonzero_spacings)) if len(nonzero_spacings) < 0.9 * len(spacings) else 0.0
