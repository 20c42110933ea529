"""Lagged design matrices: single lags, and means over windows of lags."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from causal_core.arrays import FloatArray, IndexArray, count_rows_since_gap, find_complete_rows

LagWindow = tuple[int, int]  # the smallest and the largest lag, inclusive
SINGLE_LAG_COUNT = 4


def build_lag_matrix(
    series: FloatArray, rows: IndexArray, lags: Sequence[int], *, columns: Sequence[int] | None = None
) -> FloatArray:
    """Return the values at ``rows - lag`` for each lag, with shape (rows, lags).

    Parameters
    ----------
    series : ndarray of shape (times,), or (times, series) with ``columns``
    rows : ndarray of shape (rows,)
    lags : sequence of int
    columns : sequence of int, optional
        For each lag, the column of ``series`` that it applies to.
    """
    times = rows - np.array(lags, dtype=np.intp)[:, None]
    if columns is None:
        return series[times].T
    return series[times, np.array(columns, dtype=np.intp)[:, None]].T


def build_har_windows(max_lag: int) -> list[LagWindow]:
    """Return the first lags singly and then windows that double in width, as in Corsi's HAR model.

    Examples
    --------
    >>> build_har_windows(20)
    [(1, 1), (2, 2), (3, 3), (4, 4), (5, 8), (9, 16), (17, 20)]
    """
    ends = list(range(min(max_lag, SINGLE_LAG_COUNT) + 1))
    while ends[-1] < max_lag:
        ends.append(min(2 * ends[-1], max_lag))
    return [(previous_end + 1, end) for previous_end, end in pairwise(ends)]


class LagIndexer:
    """Look up lagged values at fixed rows, with cached indices.

    Parameters
    ----------
    rows : ndarray of shape (rows,)
    earliest : ndarray of shape (rows,)
        The lower bound to which each row's lagged index is clipped.
    """

    def __init__(self, rows: IndexArray, earliest: IndexArray) -> None:
        self._rows, self._earliest = rows, earliest
        self._indices_by_lag: dict[int, IndexArray] = {}

    def take_lag(self, series: FloatArray, lag: int) -> FloatArray:
        """Return the value of ``series`` ``lag`` steps before each row."""
        return series.take(self._get_indices(lag))

    def compute_window_mean(self, prefix_sums: FloatArray, window: LagWindow) -> FloatArray:
        """Return each row's mean over the lags in ``window``, from :func:`compute_prefix_sums`."""
        last, first = map(self._get_indices, window)
        return (prefix_sums[1:].take(last) - prefix_sums.take(first)) / (last - first + 1)

    def _get_indices(self, lag: int) -> IndexArray:
        if lag not in self._indices_by_lag:
            self._indices_by_lag[lag] = np.maximum(self._rows - lag, self._earliest)
        return self._indices_by_lag[lag]


def compute_prefix_sums(values: FloatArray) -> FloatArray:
    """Return the sums of the first 0, 1, 2, … values."""
    return np.concatenate([[0.0], values.cumsum()])


def compute_trailing_means(values: FloatArray) -> FloatArray:
    """Return the means of the previous 1, 2, 4, … 32 centred values, with shape (values, 6)."""
    prefix_sums, indices = compute_prefix_sums(values - values.mean()), np.arange(len(values))
    widths = np.minimum(indices, 2 ** np.arange(6)[:, None])
    return ((prefix_sums[indices] - prefix_sums[indices - widths]) / np.maximum(widths, 1)).T


def find_usable_order(series: FloatArray, limit: int, rows: IndexArray) -> int:
    """Return the largest order up to ``limit`` at which half of ``rows`` have no missing lag. It may be 0."""
    history_lengths = np.sort(count_rows_since_gap(series)[rows])
    return int(min(limit, history_lengths[len(rows) // 2])) if len(rows) else 0


def find_max_window_length(values: FloatArray, limit: int) -> int:
    """Return the longest window up to ``limit`` steps that keeps half of the rows with a predecessor."""
    return find_usable_order(values, limit, find_complete_rows(values, before=1))


def fill_gaps_by_forecast(series: FloatArray) -> FloatArray:
    """Fill the gaps of a centred series by AR(1) forecasts, which use no later value."""
    observed_rows = find_complete_rows(series)
    if len(observed_rows) == len(series):
        return series
    values, spacings = series[observed_rows], np.diff(observed_rows)
    median_spacing = np.sort(spacings)[len(spacings) // 2]
    earlier, later = values[:-1][spacings == median_spacing], values[1:][spacings == median_spacing]
    autocorrelation = max(earlier @ later / (np.linalg.norm(earlier) * np.linalg.norm(later) + 1e-300), 0)
    rows = np.arange(len(series))
    last_observed = np.maximum.accumulate(np.where(np.isnan(series), observed_rows[0], rows))
    horizons = np.maximum(rows - last_observed, 0) / median_spacing
    return series[last_observed] * min(autocorrelation, 1) ** horizons
