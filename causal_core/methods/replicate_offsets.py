"""Remove the offsets of many short replicates without Nickell's bias.

Subtracting a replicate's mean also removes the mean of its innovations. Past values then depend on later
ones, which yields false reverse links. Here the offsets are instead treated as missing data in a panel VAR
with correlated random effects (Chamberlain 1984), and imputed by a draw from their conditional distribution.
Under that model, the series less the draw are distributed as the series less their true offsets.
"""

import numpy as np

from causal_core.arrays import FloatArray, IndexArray, find_complete_rows
from causal_core.methods.lagged_data import DEFAULT_MAX_LAG
from causal_core.stats.panel import fit_panel_var
from causal_core.stats.regression import compute_whitening
from causal_core.stats.sandwich import sum_within_clusters
from causal_core.stats.trends import compute_group_means

_MIN_STEPS_PER_LAG = 4
_MIN_ROWS_PER_TERM = 5
_MAX_COEFFICIENTS = 100  # the fit's time is cubic in their number
_MIN_INNOVATION_VARIANCE = 1e-6  # the fit converges very slowly on a nearly exact relation


def impute_offsets(values: FloatArray, replicates: IndexArray) -> FloatArray:
    """Return each row's offsets, up to a constant for each series, with the shape of ``values``.

    Parameters
    ----------
    values : ndarray of shape (rows, series)
        Scaled to at most unit variance within replicates. A row of NaN separates replicates.
    replicates : ndarray of shape (rows,)
        Each row's replicate number.
    """
    coefficients = _fit_sparse_var(values, _find_max_order(values, replicates))
    series_count, order = len(coefficients), coefficients.shape[1] // len(coefficients)
    rows = find_complete_rows(values, before=order)
    offsets = np.column_stack([compute_group_means(series, replicates) for series in values.T])
    labels, first_indices, groups = np.unique(replicates[rows], return_index=True, return_inverse=True)
    if len(labels) < 2:
        return offsets
    lagged = values[rows[:, None] - np.arange(1, order + 1)].reshape(len(rows), -1)
    intercepts = _impute_intercepts(values[rows] - lagged @ coefficients.T, groups, lagged[first_indices])
    long_run_matrix = np.eye(series_count) - coefficients.reshape(series_count, order, series_count).sum(
        axis=1
    )
    imputed = np.linalg.lstsq(long_run_matrix, intercepts.T)[0].T
    is_imputed = np.isin(replicates, labels)  # a replicate without a complete row keeps its mean
    offsets[is_imputed] = imputed[np.searchsorted(labels, replicates[is_imputed])]
    return offsets


def _find_max_order(values: FloatArray, replicates: IndexArray) -> int:
    """Return the largest order at which the VAR has enough rows and no exact relation. It may be 0."""
    series_count = values.shape[1]
    step_count = len(find_complete_rows(values)) // (replicates.max() + 1)
    for order in range(np.clip(step_count // _MIN_STEPS_PER_LAG, 1, DEFAULT_MAX_LAG), 0, -1):
        rows, term_count = find_complete_rows(values, before=order + 1), order * series_count
        if len(rows) < _MIN_ROWS_PER_TERM * term_count or term_count * series_count > _MAX_COEFFICIENTS:
            continue
        differences = np.hstack([values[rows - lag] - values[rows - lag - 1] for lag in range(order + 1)])
        if np.linalg.eigvalsh(np.cov(differences.T))[0] > _MIN_INNOVATION_VARIANCE:
            return order
    return 0


def _fit_sparse_var(values: FloatArray, max_order: int) -> FloatArray:
    """Return the bias-corrected coefficients, of shape (series, order * series), without superfluous terms.

    The imputed offsets carry the coefficients' sampling error into the data, where a test would take it for
    evidence. So insignificant coefficients are restricted to zero, and an unused last lag is dropped.
    """
    series_count, times = values.shape[1], np.zeros(len(values), np.intp)  # no time effects
    for order in range(max_order, 0, -1):
        model = fit_panel_var(values, find_complete_rows(values, before=order), times, order)
        estimates = _eliminate_backward(
            model.coefficients.ravel(), model.covariance, penalty=np.log(model.degrees_of_freedom)
        )
        coefficients = estimates.reshape(series_count, -1)
        if order == 1 or coefficients[:, -series_count:].any():
            return coefficients
    return np.zeros((series_count, 0))


def _eliminate_backward(estimates: FloatArray, covariance: FloatArray, *, penalty: float) -> FloatArray:
    """Zero the least significant estimate while its Wald statistic is below ``penalty``.

    Each restriction updates the other estimates by minimum distance.
    """
    is_kept = np.ones(len(estimates), dtype=bool)
    while is_kept.any():
        statistics = np.where(is_kept, estimates**2 / np.maximum(covariance.diagonal(), 1e-100), np.inf)
        index = statistics.argmin()
        if statistics[index] >= penalty:
            break
        slopes = covariance[index] / max(covariance[index, index], 1e-100)
        estimates, covariance = (
            estimates - slopes * estimates[index],
            covariance - np.outer(slopes, covariance[index]),
        )
        is_kept[index] = False
    return np.where(is_kept, estimates, 0)


def _impute_intercepts(residuals: FloatArray, groups: IndexArray, initial_values: FloatArray) -> FloatArray:
    """Split each replicate's mean residual into an intercept and a mean innovation, and return the former.

    Parameters
    ----------
    residuals : ndarray of shape (rows, series)
        Of the VAR without intercepts.
    groups : ndarray of shape (rows,)
        Replicate numbers, from 0 and without omissions.
    initial_values : ndarray of shape (replicates, terms)
        The lags at each replicate's first row. The intercepts may depend on them, and the innovations cannot.

    Returns
    -------
    ndarray of shape (replicates, series)
    """
    counts = np.bincount(groups)[:, None]
    means = sum_within_clusters(residuals.T, groups).T / counts
    deviations = residuals - means[groups]
    covariance = deviations.T @ deviations / max(len(groups) - len(counts), 1)
    whitening = compute_whitening(covariance)

    # The contrast between a replicate's halves is distributed as its sum of innovations. That of the previous
    # replicate is an independent draw which needs no seed, and does not depend on units or column order.
    positions = np.arange(len(groups), dtype=np.float64)
    sides = np.sign(positions - compute_group_means(positions, groups))
    contrasts = sum_within_clusters(deviations.T * sides, groups).T
    noise = np.roll(contrasts / np.sqrt(np.maximum(np.bincount(groups, sides**2), 1))[:, None], 1, axis=0)

    design = np.sqrt(counts) * np.column_stack([np.ones(len(counts)), initial_values])
    targets = np.hstack([np.sqrt(counts) * means @ whitening, noise @ whitening])
    slopes, _, rank, _ = np.linalg.lstsq(design, targets)
    unexplained, unexplained_noise = np.hsplit(targets - design @ slopes, 2)
    # In this basis the innovations have unit covariance, and the intercepts a diagonal one.
    total_variances, rotation = np.linalg.eigh(unexplained.T @ unexplained / max(len(counts) - rank, 1))
    innovation_fractions = 1 / (1 + np.maximum(total_variances - 1, 0) * counts / counts.mean())
    corrections = innovation_fractions * (unexplained @ rotation)
    corrections += (np.sqrt(1 - innovation_fractions) - 1) * (unexplained_noise @ rotation)
    return means - (noise + corrections @ rotation.T @ whitening.T @ covariance) / np.sqrt(counts)
