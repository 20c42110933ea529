"""Score (Lagrange multiplier) tests for adding columns to a regression."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.fft import irfft, rfft
from scipy.fft import next_fast_len
from scipy.special import chdtrc, gammaln

from causal_core.arrays import FloatArray, IndexArray
from causal_core.stats.regression import (
    LeastSquares,
    PartialledColumns,
    compute_likelihood_ratio,
    compute_pseudo_inverse,
    compute_whitening,
    winsorise,
)

type Blocks = tuple[tuple[int, ...], ...]  # the column indices of each block

_RIDGE = 1e-10
_MAX_LEVERAGE = 0.9
_MAX_ROBUST_BLOCKS = 3
_MIN_ROBUST_LOG_P = np.log(0.5)  # a block with a larger classical p-value gets a p-value of 1
_MAX_STATISTIC_PER_ROW = 4.0  # the χ² of one coincidence of two rare events
_NEWEY_WEST_FRACTION = 1 / 8  # the bandwidth, as a fraction of the rows
_LOW_FREQUENCY_CYCLES = 4  # per record
_LOW_FREQUENCY_INFLATION = 1.5  # a ratio of variances


class ScoreTest(NamedTuple):
    """The result for the most significant block. ``log_p`` is corrected for the search over blocks.

    ``block_statistics`` holds every block's χ² before the robust variance is applied.
    """

    statistic: float
    degrees_of_freedom: int
    block_index: int
    log_p: float
    block_statistics: FloatArray


@dataclass(frozen=True)
class NullResiduals:
    """Residuals under the null hypothesis, and what is known of their dependence.

    Attributes
    ----------
    values : ndarray of shape (rows,)
        Orthogonal to the null model, with unit variance.
    degrees_of_freedom : int
    clusters : ndarray of shape (rows,) or None
        Each row's time, if replicates share times and so may be correlated.
    is_persistent : bool
        Whether the response trends or has a unit root. Slow regressors then have a wider null distribution,
        as in the Dickey–Fuller test, so the power at the lowest frequencies is inflated.
    """

    values: FloatArray
    degrees_of_freedom: int
    clusters: IndexArray | None = None
    is_persistent: bool = False

    @cached_property
    def fft_size(self) -> int:
        """The length of the discrete Fourier transforms."""
        return next_fast_len(len(self.values), real=True)

    @cached_property
    def spectral_weights(self) -> FloatArray:
        """The weights w for which ``w @ abs(rfft(z))**2`` is the variance of ``z @ values``.

        This is Bartlett's formula: the variance over all circular shifts.
        """
        transform = rfft(self.values, self.fft_size)
        power = (transform.real**2 + transform.imag**2) / self.degrees_of_freedom
        if self.is_persistent:
            # The regression has removed power from the lowest frequencies, so their neighbours set a floor.
            floor = max(power[1 : 2 * _LOW_FREQUENCY_CYCLES + 1].mean(), 1)
            lowest = power[: _LOW_FREQUENCY_CYCLES + 1]
            lowest[:] = _LOW_FREQUENCY_INFLATION * np.maximum(lowest, floor)
        return power * (2 / self.fft_size)


def clip_residuals(
    fit: LeastSquares, errors: Sequence[FloatArray], limit: float, residual_dof: int
) -> FloatArray:
    """Return Huber's scores of each of ``errors``, orthogonal to ``fit`` and with unit variance.

    ``limit`` is in robust standard deviations. The result has shape (len(errors), rows).
    """
    values = np.ascontiguousarray(fit.residualise(np.array([winsorise(row, limit) for row in errors]).T).T)
    return values / (np.sqrt(np.vecdot(values, values) / residual_dof)[:, None] + 1e-300)


def score_test(
    candidates: PartialledColumns, residuals: NullResiduals, blocks: Blocks, weights: FloatArray
) -> ScoreTest:
    """Test whether any block of columns explains the residuals, with a weighted Bonferroni correction.

    The variance along a block's fitted values is inflated for heteroscedasticity and dependence, and never
    reduced.

    Parameters
    ----------
    candidates : PartialledColumns
    residuals : NullResiduals
    blocks : tuple of tuples of int
    weights : ndarray of shape (blocks,)
        Each block's fraction of the false positive rate. Their sum is at most 1.
    """
    scores = candidates.compute_scores(residuals.values)
    return _test_blocks(candidates.gram, scores, candidates.combine_columns, residuals, blocks, weights)


class OverlappingScoreTest:
    """Score tests of one set of columns against residuals that overlap in time, as multi-step errors do.

    Parameters
    ----------
    columns : ndarray of shape (columns, rows)
        Partialled on the null model.
    """

    def __init__(self, columns: FloatArray) -> None:
        columns = np.ascontiguousarray(columns)
        self._columns, self._gram = columns, columns @ columns.T
        self._whitening = compute_whitening(self._gram)
        # Real and imaginary parts alternate, so that one real product sums over the frequencies.
        self._spectra = rfft(columns, next_fast_len(columns.shape[1], real=True)).view(np.float64)

    def run(self, residuals: NullResiduals, blocks: Blocks, weights: FloatArray) -> tuple[ScoreTest, float]:
        """Return the test, and the partial R² of all columns less its expected value under the null."""
        covariance = (self._spectra * residuals.spectral_weights.repeat(2)) @ self._spectra.T
        inflations, directions = np.linalg.eigh(self._whitening.T @ covariance @ self._whitening)
        loadings = self._gram @ self._whitening @ directions
        covariance = (loadings * np.maximum(inflations, 1)) @ loadings.T
        scores = self._columns @ residuals.values
        test = _test_blocks(covariance, scores, self._combine_columns, residuals, blocks, weights)
        excess_squares = ((scores @ self._whitening) ** 2).sum() - inflations.sum()
        return test, float(max(excess_squares, 0) / residuals.degrees_of_freedom)

    def _combine_columns(self, indices: Sequence[int], weights: FloatArray) -> FloatArray:
        return weights @ self._columns[indices]


def compute_score_statistic(
    columns: FloatArray, residuals: FloatArray, smooth: Callable[[FloatArray], FloatArray]
) -> float:
    """Return the classical score χ² for adding columns to any linear smoother, such as a GAM.

    Parameters
    ----------
    columns : ndarray of shape (rows, columns)
    residuals : ndarray of shape (rows,)
    smooth : callable
        Maps a response to the model's centred fitted values.
    """
    centred = (columns - columns.mean(axis=0)).T
    partialled = centred - np.array([smooth(column) for column in centred])
    scores = centred @ residuals
    return float(scores @ compute_pseudo_inverse(partialled @ centred.T, 1e-9) @ scores / residuals.var())


def compute_explained_squares(
    gram: FloatArray, scores: FloatArray, blocks: Blocks
) -> tuple[FloatArray, FloatArray]:
    """Return the explained sum of squares and the rank of each block of columns.

    Parameters
    ----------
    gram : ndarray of shape (columns, columns)
    scores : ndarray of shape (columns,)
        The columns' inner products with the response.
    blocks : tuple of tuples of int
        The column indices of each block.
    """
    # Blocks are padded to equal width with a zero column, so that one batched call inverts them all.
    column_count = len(scores)
    indices = _pad_blocks(blocks, column_count)
    padded_gram = np.zeros((column_count + 1, column_count + 1))
    padded_gram[:column_count, :column_count] = gram
    block_grams = padded_gram[indices[:, :, None], indices[:, None, :]]
    block_scores = np.append(scores, 0)[indices]
    inverses = np.linalg.inv(block_grams + _RIDGE * np.eye(indices.shape[1]))
    ranks = np.maximum(np.einsum("bij,bij->b", inverses, block_grams).round(), 1)
    return np.maximum(np.einsum("bi,bij,bj->b", block_scores, inverses, block_scores), 0), ranks


def select_columns_forward(
    candidates: PartialledColumns, penalty: float, initial: Sequence[int]
) -> tuple[list[int], float]:
    """Select the ``initial`` columns, and then greedily each column whose χ² exceeds ``penalty``.

    The first column is exempt from ``penalty``. Return the selected indices and their adjusted partial R².
    """
    gram, scores, residual_dof = candidates.gram, candidates.correlations, candidates.fit.degrees_of_freedom
    selected: list[int] = []
    pending, unexplained = list(initial), 1.0
    while len(selected) < residual_dof / 3 and unexplained > 1e-9:
        if pending:
            index = pending.pop(0)
        else:
            gains = scores**2 / np.maximum(gram.diagonal(), 1e-8) / unexplained
            index = int(gains.argmax())
            if gains[index] * residual_dof <= (penalty if selected else 0):
                break
        if gram[index, index] > _RIDGE:
            # Sweep the selected column out of the others.
            slopes = gram[index] / gram[index, index]
            unexplained -= scores[index] ** 2 / gram[index, index]
            gram, scores = gram - slopes[:, None] * gram[index], scores - slopes * scores[index]
            selected.append(index)
        elif not pending:
            break
    adjusted_r2 = 1 - unexplained * residual_dof / (residual_dof - len(selected))
    return selected, float(min(max(adjusted_r2, 0), 1))


class CrossCorrelation:
    """Cross-correlate fixed columns with any residuals, by FFT.

    Parameters
    ----------
    series : ndarray of shape (rows, columns)
    max_lag : int
        The largest lag that may be requested.
    """

    def __init__(self, series: FloatArray, max_lag: int) -> None:
        self._fft_size = next_fast_len(len(series) + max_lag, real=True)
        norms = np.linalg.norm(series, axis=0)[:, None] + 1e-150
        self._spectra = rfft(series.T, self._fft_size).conj() / norms

    def correlate_residuals(self, residuals: FloatArray, max_lag: int) -> FloatArray:
        """Return √n times the correlation at lags 1 to ``max_lag``, with shape (lags, columns).

        Lag s pairs the residual at time t with the column at time t − s.
        """
        sums = irfft(rfft(residuals, self._fft_size) * self._spectra, self._fft_size)[:, 1 : max_lag + 1].T
        return sums / (residuals.std() + 1e-150)


def compute_chi2_log_sf(statistic: FloatArray | float, degrees_of_freedom: FloatArray | float) -> FloatArray:
    """Return the log of the χ² survival function, by its asymptotic expansion where it would underflow."""
    survival = chdtrc(degrees_of_freedom, statistic)
    if survival.min() > 1e-300:
        return np.log(survival)
    half_statistic, half_dof = np.maximum(statistic, 1) / 2, degrees_of_freedom / 2
    asymptotic = (half_dof - 1) * np.log(half_statistic) - half_statistic - gammaln(half_dof)
    return np.where(survival > 1e-300, np.log(np.maximum(survival, 1e-300)), asymptotic)


def _compute_log_p(statistic: FloatArray | float, rank: FloatArray | int, residual_dof: float) -> FloatArray:
    """Convert a score statistic to log p by Bartlett's likelihood ratio, which is close to the F-test."""
    partial_r2 = np.minimum(statistic / residual_dof, 1 - 1e-12)
    return compute_chi2_log_sf(compute_likelihood_ratio(1 - partial_r2, residual_dof, rank), rank)


def _test_blocks(
    covariance: FloatArray,
    scores: FloatArray,
    combine_columns: Callable[[Sequence[int], FloatArray], FloatArray],
    residuals: NullResiduals,
    blocks: Blocks,
    weights: FloatArray,
) -> ScoreTest:
    """Return the best block's test. ``covariance`` is that of ``scores``, before the robust corrections."""
    residual_dof, penalties = residuals.degrees_of_freedom, -np.log(weights)
    statistics, ranks = compute_explained_squares(covariance, scores, blocks)
    bounds = _compute_log_p(statistics, ranks, residual_dof) + penalties
    bounds[3 * ranks > residual_dof] = np.inf
    order = np.argsort(bounds, kind="stable")[:_MAX_ROBUST_BLOCKS].tolist()
    best = ScoreTest(float(statistics[order[0]]), int(ranks[order[0]]), order[0], 0.0, statistics)
    # A robust p-value is seldom below the classical one, so only the leading blocks need it.
    for index in order:
        if bounds[index] >= min(best.log_p, _MIN_ROBUST_LOG_P):
            break
        members, rank = list(blocks[index]), int(ranks[index])
        block_covariance = covariance[members][:, members] + _RIDGE * np.eye(len(members))
        fitted = combine_columns(members, np.linalg.solve(block_covariance, scores[members]))
        statistic, dependence = _compute_robust_statistic(fitted, residuals)
        statistic = min(statistics[index], statistic)
        # The effective sample size of Clifford, Richardson and Hémon (1989).
        effective_dof = max(residual_dof / dependence, rank + 2)
        log_p = float(_compute_log_p(statistic, rank, effective_dof) + penalties[index])
        if log_p < best.log_p:
            best = ScoreTest(float(statistic), rank, index, log_p, statistics)
    return best


def _compute_robust_statistic(column: FloatArray, residuals: NullResiduals) -> tuple[float, float]:
    """Return the χ² of one column under the largest of three robust variances, and Bartlett's factor.

    White's factor (HC3) is taken from residuals without the column's own effect. Otherwise a response to k
    rare events would inflate its own variance, and its χ² could not exceed k.
    """
    column = column / (np.linalg.norm(column) + 1e-300)
    null_terms = column * residuals.values
    score = null_terms.sum()
    errors = residuals.values - score * column
    terms = column * errors / (1 - np.minimum(column * column, _MAX_LEVERAGE))
    error_variance = max(float(errors @ errors) / max(residuals.degrees_of_freedom - 1, 1), 1e-9)
    heteroscedasticity = max(
        float(terms @ terms) / error_variance, float(null_terms @ null_terms) / _MAX_STATISTIC_PER_ROW
    )
    transform = rfft(column, residuals.fft_size)
    dependence = max(float((transform.real**2 + transform.imag**2) @ residuals.spectral_weights), 1.0)
    if residuals.clusters is not None:
        dependence = max(dependence, _compute_panel_variance(column, residuals, residuals.clusters))
    # Newey and West's variance covers a few long episodes, which neither factor sees alone.
    bandwidth = int(_NEWEY_WEST_FRACTION * len(terms)) + 1
    prefix_sums = np.concatenate([np.zeros(bandwidth), terms, np.zeros(bandwidth)]).cumsum()
    window_sums = prefix_sums[bandwidth:] - prefix_sums[:-bandwidth]
    variance = max(heteroscedasticity, dependence, float(window_sums @ window_sums) / bandwidth)
    return float(score**2 / variance), dependence


def _compute_panel_variance(column: FloatArray, residuals: NullResiduals, times: IndexArray) -> float:
    """Return the variance of ``column @ residuals.values`` if the rows at one time share a shock.

    It is the sum of a part between times, by Bartlett's formula, and a part within them, as in Moulton's
    factor. So a column that all replicates share counts once, and one that varies freely is not capped by the
    number of times. ``column`` has unit length.
    """
    sizes = np.bincount(times)
    column_sums = np.bincount(times, column)
    residual_means = np.bincount(times, residuals.values) / np.maximum(sizes, 1)
    time_count, rank = np.count_nonzero(sizes), len(column) - residuals.degrees_of_freedom
    powers = np.abs(np.fft.fft([column_sums, residual_means])) ** 2
    between = powers[0] @ powers[1] / len(sizes) / max(time_count - rank, time_count / 2)
    within_fraction = 1 - (column_sums**2 / np.maximum(sizes, 1)).sum()
    return float(between + within_fraction * (residuals.values - residual_means[times]).var())


@lru_cache(maxsize=256)
def _pad_blocks(blocks: Blocks, padding_index: int) -> IndexArray:
    """Return the blocks' indices with shape (blocks, largest width), padded with ``padding_index``."""
    width = max(map(len, blocks))
    return np.array([[*block, *[padding_index] * (width - len(block))] for block in blocks])
