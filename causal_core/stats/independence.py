"""HSIC and cross-correlation tests between a residual and a series, at all shifts at once.

Each series is mapped once to a few feature columns. A shift is then a slice, and one small matrix product
gives both tests.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.special import chdtrc, log_ndtr, ndtri

from causal_core.arrays import FloatArray, IndexArray, pad_segments
from causal_core.stats.kernels import factorise_gaussian_kernel, factorise_median_kernel
from causal_core.stats.regression import standardise
from causal_core.stats.result import HypothesisTest

HSIC, CORRELATION = "HSIC", "cross-correlation"
_RANK_KERNEL_COLUMNS = 8  # the remaining eigenvalues are too small to change a p-value
_NORMAL_BANDWIDTH = np.sqrt(2) * ndtri(0.75)  # the median distance between two standard normal values
_MIN_SMOOTHING_WIDTH, _MAX_SMOOTHING_WIDTH = 0.4, 1.5  # in standard deviations
_LOOKUP_SIZE = 4093  # prime, so that no simple fraction falls on a bin edge
_CHUNK_ROWS = 2048  # fits in the CPU cache
_VALUE_KERNEL_TOLERANCE, _VALUE_KERNEL_MAX_RANK = 1e-4, 200  # heavy tails need a high rank
_MASK_COLUMN, _SCORE_COLUMN, _KERNEL_COLUMNS = 0, 1, slice(2, None)


@dataclass(frozen=True)
class Features:
    """The feature representation of one series.

    Attributes
    ----------
    columns : ndarray of shape (times, 2 + rank)
        A mask of observed rows, a standardised score and the centred kernel factor. Missing rows are zero.
    traces : ndarray of shape (3,)
        The traces of the first three powers of the kernel factor's covariance.
    """

    columns: FloatArray
    traces: FloatArray


@dataclass(frozen=True)
class ShiftTests:
    """Both tests at each lag. Lag s pairs the residual at time t with the series at time t − s.

    Attributes
    ----------
    lags : range
    hsic : ndarray of shape (lags,)
        n times the biased HSIC estimate.
    correlation : ndarray of shape (lags,)
    log_p : dict of str to ndarray of shape (lags,)
        Uncorrected log p-values, under the keys ``HSIC`` and ``CORRELATION``.
    """

    lags: range
    hsic: FloatArray
    correlation: FloatArray
    log_p: dict[str, FloatArray]


def build_features(table: FloatArray, rows: IndexArray, length: int) -> Features:
    """Centre ``table`` (a score column, then a kernel factor), and scatter it to ``rows`` of ``length``."""
    centred = table - np.ones(len(table)) @ table / len(table)
    covariance = centred.T @ centred / len(table)
    centred[:, 0] /= np.sqrt(covariance[0, 0])
    columns = np.zeros((length, 1 + table.shape[1]))
    columns[rows, _MASK_COLUMN] = 1.0
    columns[rows, 1:] = centred
    kernel_covariance = covariance[1:, 1:]
    squared = kernel_covariance @ kernel_covariance
    traces = np.array([kernel_covariance.trace(), squared.trace(), np.vdot(squared, kernel_covariance)])
    return Features(columns, traces)


def build_value_features(series: FloatArray) -> Features:
    """Build the TiMINo paper's features: on the values themselves, with the median bandwidth."""
    observed_rows = np.flatnonzero(~np.isnan(series))
    values = series[observed_rows]
    factor = factorise_median_kernel(
        values, tolerance=_VALUE_KERNEL_TOLERANCE, max_rank=_VALUE_KERNEL_MAX_RANK
    )
    return build_features(np.column_stack([standardise(values)[0], factor]), observed_rows, len(series))


def build_prewhitened_features(series: FloatArray, innovations: FloatArray, rows: IndexArray) -> Features:
    """Build rank features: of ``series`` for HSIC, and of its ``innovations`` at ``rows`` for correlation.

    This is Box–Jenkins prewhitening. Strong autocorrelation would otherwise mask the correlation that a
    hidden driver leaves in the next innovation.
    """
    observed_rows = np.flatnonzero(~np.isnan(series))
    features = build_features(compute_rank_table(series[observed_rows]), observed_rows, len(series))
    scores = compute_rank_table(innovations)[:, 0]
    features.columns[:, _SCORE_COLUMN] = 0.0
    features.columns[rows, _SCORE_COLUMN] = (scores - scores.mean()) / scores.std()
    return features


def compute_rank_table(
    values: FloatArray, *, smooth: Callable[[FloatArray], FloatArray] | None = None
) -> FloatArray:
    """Compute the normal score and the kernel factor of each value's smoothed rank.

    Ranks keep the factor's rank low and the null distribution valid for any tails. Smoothing prevents
    estimation error from determining the order of nearly tied residuals.

    Parameters
    ----------
    values : ndarray of shape (rows,)
        Without NaN.
    smooth : callable, optional
        If ``values`` are residuals, the model's smoother, which maps a response to its fitted values.
        Estimation error moves all residuals along one direction of the table, and with non-Gaussian noise
        the tests would detect that as dependence. What the model explains in that direction is removed.

    Returns
    -------
    ndarray of shape (rows, 9)
    """
    order = np.argsort(values)
    sorted_values = (values[order] - values.mean()) / values.std()
    # Sparse counts and heavy tails concentrate most values in a narrow range, and need wider smoothing.
    half_count = len(values) // 2
    shortest_half = (sorted_values[half_count:] - sorted_values[: len(values) - half_count]).min()
    sorted_values /= max(_MIN_SMOOTHING_WIDTH, _MAX_SMOOTHING_WIDTH * (1 - shortest_half))
    # The empirical distribution function, convolved with a uniform kernel on ±1.
    low = np.searchsorted(sorted_values, sorted_values - 1)
    high = np.searchsorted(sorted_values, sorted_values + 1)
    prefix_sums = np.concatenate([[0.0], np.cumsum(sorted_values)])
    ranks = low + ((high - low) * (sorted_values + 1) - prefix_sums[high] + prefix_sums[low]) / 2
    bins = np.empty(len(values), dtype=np.intp)
    bins[order] = ranks / len(values) * _LOOKUP_SIZE
    lookup, gradients = _build_lookup_table()
    table = lookup.take(bins, axis=0)
    if smooth is not None:
        direction = (high - low) @ gradients.take(bins[order], axis=0)
        direction /= np.linalg.norm(direction[1:])
        table -= np.outer(smooth(table[:, 1:] @ direction[1:]), direction)
    return table


@cache
def _build_lookup_table() -> tuple[FloatArray, FloatArray]:
    """Return the normal score and kernel factor of each quantile bin, and their gradient over the bins."""
    scores = ndtri((np.arange(_LOOKUP_SIZE) + 0.5) / _LOOKUP_SIZE)
    factor, _ = factorise_gaussian_kernel(scores[:, None] / _NORMAL_BANDWIDTH, tolerance=1e-10, max_rank=64)
    factor = factor - factor.mean(axis=0)
    components = np.linalg.eigh(factor.T @ factor).eigenvectors[:, -_RANK_KERNEL_COLUMNS:]
    table = np.column_stack([scores, factor @ components])
    return table, np.gradient(table, axis=0)


def run_shift_tests(residual: Features, series: Features, lags: range) -> ShiftTests:
    """Run both tests at each lag. Both inputs must be padded at each end by the largest absolute lag."""
    padding, length = max(-lags[0], lags[-1]), len(series.columns)
    sums = np.zeros((len(lags), residual.columns.shape[1], series.columns.shape[1]))
    for start in range(padding, length - padding, _CHUNK_ROWS):
        stop = min(start + _CHUNK_ROWS, length - padding)
        residual_chunk = residual.columns[start:stop].T
        sums += [residual_chunk @ series.columns[start - lag : stop - lag] for lag in lags]
    pair_counts = np.maximum(sums[:, _MASK_COLUMN, _MASK_COLUMN], 1.0)
    centred = sums - sums[:, :, :1] * sums[:, :1, :] / pair_counts[:, None, None]
    hsic = (centred[:, _KERNEL_COLUMNS, _KERNEL_COLUMNS] ** 2).sum(axis=(1, 2)) / pair_counts
    correlation = centred[:, _SCORE_COLUMN, _SCORE_COLUMN] / pair_counts
    log_p = {
        HSIC: _compute_hsic_log_p(hsic, residual.traces * series.traces),
        # If either input is white noise, √n times the correlation is standard normal.
        CORRELATION: np.log(2) + log_ndtr(-np.abs(correlation) * np.sqrt(pair_counts)),
    }
    return ShiftTests(lags, hsic, correlation, log_p)


def acorr_ljungbox(residuals: FloatArray, *, lags: int, model_df: int = 0) -> HypothesisTest:
    """Run the Ljung–Box test for autocorrelation. No lag crosses a gap.

    Parameters
    ----------
    residuals : ndarray of shape (times,)
    lags : int
        The largest lag tested.
    model_df : int
        The number of fitted autoregressive lags, which is subtracted from the degrees of freedom.
    """
    series = pad_segments(residuals[:, None], lags)[:, 0]
    observed = (~np.isnan(series)).astype(float)
    centred = np.nan_to_num(series - np.nanmean(series))
    tested_lags = range(1, lags + 1)
    pair_counts = np.array([observed[lag:] @ observed[:-lag] for lag in tested_lags])
    correlations = np.array([centred[lag:] @ centred[:-lag] for lag in tested_lags]) / (centred @ centred)
    row_count, has_pairs = observed.sum(), pair_counts > 0
    statistic = row_count * (row_count + 2) * (correlations[has_pairs] ** 2 / pair_counts[has_pairs]).sum()
    return HypothesisTest(float(statistic), float(chdtrc(max(has_pairs.sum() - model_df, 1), statistic)))


def _compute_hsic_log_p(statistic: FloatArray, traces: FloatArray) -> FloatArray:
    """Approximate HSIC's null, a weighted sum of χ² variables, by a shifted χ² with three equal moments.

    The Wilson–Hilferty transform gives a log p-value that does not underflow, so rejected fits can be ranked.
    """
    degrees_of_freedom = traces[1] ** 3 / traces[2] ** 2
    ratio = 1 + (statistic - traces[0]) / np.sqrt(traces[1] * degrees_of_freedom)
    variance = 2 / (9 * degrees_of_freedom)
    return log_ndtr((1 - variance - np.cbrt(ratio)) / np.sqrt(variance))
