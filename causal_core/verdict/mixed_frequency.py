"""Pairs in which one series is measured less often, so that a value may describe its whole period."""

from math import isqrt
from typing import Literal

import numpy as np

from causal_core.arrays import FloatArray, find_complete_rows
from causal_core.stats.lags import compute_prefix_sums


def find_leader(
    slow: FloatArray, fast: FloatArray, period: int, critical_z: float
) -> Literal["slow", "fast"] | None:
    """Return the series that leads within one period, or None if aggregation could explain the order.

    A mean may be stamped at either end of its period, or be filled backward. The slow series leads if it
    predicts one fast value more sharply than a mean could. The fast series leads if the slow one follows its
    latest values, and predicts none.

    Parameters
    ----------
    slow, fast : ndarray of shape (rows,)
        Innovations. ``slow`` is NaN between measurements.
    period : int
        The rows from one measurement of the slow series to the next.
    critical_z : float
        The standard normal quantile at which a correlation is significant.
    """
    rows = find_complete_rows(slow)
    rows = rows[(rows >= period) & (rows < len(slow) - 2 * period)]
    if len(rows) < 4:
        return None
    window = np.nan_to_num(fast)[rows[:, None] + np.arange(-period, 2 * period)]
    before, after, later = window[:, :period], window[:, period + 1 : 2 * period], window[:, 2 * period - 1 :]
    half, margin, response = period // 2, critical_z / np.sqrt(len(rows) - 3), slow[rows] - slow[rows].mean()

    def correlate_columns(columns: FloatArray) -> FloatArray:
        centred = columns - columns.mean(axis=0)
        norms = np.linalg.norm(centred, axis=0) * np.linalg.norm(response)
        return np.abs(response @ centred) / (norms + 1e-300)

    # The squared correlations with a period's innovations sum to at most 1, and a mean spreads them out.
    onset = correlate_columns(after[:, :half]).max()
    if np.tanh(np.arctanh(min(onset, 0.999)) - margin) > np.sqrt(2 / period):
        return "slow"
    parts = [before[:, :half], before[:, half:], after[:, :1], after, after[:, half - 1 :], later]
    older, recent, *leads = correlate_columns(np.column_stack([part.sum(axis=1) for part in parts]))
    return "fast" if max(leads) < margin < recent - older else None


def sum_over_windows(fast: FloatArray, period: int) -> list[FloatArray]:
    """Return the sums of ``fast`` over each window that a slow value at the same row may describe.

    These are the period before it, the two after it, and the nearest rows on each side.
    """
    prefix_sums, rows, width = (
        compute_prefix_sums(np.nan_to_num(fast)),
        np.arange(len(fast)),
        isqrt(period) + 1,
    )
    windows = [(1 - period, 1), (0, period), (period - 1, 2 * period - 1), (-width, 0), (1, width + 1)]
    return [
        prefix_sums.take(rows + stop, mode="clip") - prefix_sums.take(rows + start, mode="clip")
        for start, stop in windows
    ]
