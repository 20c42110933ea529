"""Vector autoregression on a short panel with fixed effects, corrected for Nickell's bias.

Removing each unit's mean correlates the lags with the errors, by an amount that shrinks only with the number
of steps. The method of moments of Breitung, Kripfganz and Hayakawa (2022) equates the within estimator's
normal equations to that expected value, and not to zero.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.linalg import block_diag

from causal_core.arrays import FloatArray, IndexArray
from causal_core.stats.regression import compute_pseudo_inverse
from causal_core.stats.sandwich import sum_within_clusters
from causal_core.stats.trends import compute_group_means, fit_linear_trend

_MIN_CLUSTER_COUNT = 30  # with fewer units, the classical covariance replaces the clustered one


@dataclass(frozen=True)
class PanelVar:
    """A fitted panel VAR.

    Attributes
    ----------
    coefficients : ndarray of shape (series, lags * series)
        Row j is the equation of series j. Column ``(lag - 1) * series + i`` belongs to series i.
    covariance : ndarray of shape (coefficients.size, coefficients.size)
    residuals : ndarray of shape (rows, series)
    gram : ndarray of shape (lags * series, lags * series)
        The regressors' inner products.
    degrees_of_freedom : int
    """

    coefficients: FloatArray
    covariance: FloatArray
    residuals: FloatArray
    gram: FloatArray
    degrees_of_freedom: int

    def compute_wald_statistic(self, equation: int, columns: list[int]) -> tuple[float, float]:
        """Return the χ² of the hypothesis that these coefficients are zero, and their partial R²."""
        estimates = self.coefficients[equation, columns]
        indices = equation * self.coefficients.shape[1] + np.array(columns)
        precision = compute_pseudo_inverse(self.covariance[np.ix_(indices, indices)], 1e-12)
        inverse_gram = compute_pseudo_inverse(self.gram, 1e-12)[np.ix_(columns, columns)]
        explained = estimates @ compute_pseudo_inverse(inverse_gram, 1e-12) @ estimates
        unexplained = (self.residuals[:, equation] ** 2).sum() + 1e-300
        return float(estimates @ precision @ estimates), float(explained / (explained + unexplained))

    def compute_impulse_response(self, impulse: FloatArray, effect: int, lag: int) -> tuple[float, float]:
        """Return the response ``lag`` steps after ``impulse``, and its standard error by the delta method."""

        def compute_response(parameters: FloatArray) -> float:
            companion = _build_companion(parameters.reshape(self.coefficients.shape))
            return float(np.linalg.matrix_power(companion, lag)[effect, : len(impulse)] @ impulse)

        from scipy.optimize import approx_fprime

        parameters = self.coefficients.ravel()
        gradient = approx_fprime(parameters, compute_response)
        return compute_response(parameters), float(np.sqrt(max(gradient @ self.covariance @ gradient, 0)))


def fit_panel_var(
    values: FloatArray, rows: IndexArray, times: IndexArray, lags: int, *, unit_trends: bool = False
) -> PanelVar:
    """Fit a VAR with a fixed effect for each unit and each time.

    Parameters
    ----------
    values : ndarray of shape (all rows, series)
    rows : ndarray of int
        Those that are complete with their lags. Each run of consecutive rows is a unit.
    times : ndarray of shape (all rows,)
    lags : int
    unit_trends : bool
        Also remove a linear trend from each unit. The bias is then not corrected, so the fit tests only
        whether the series are independent.
    """
    series_count, row_times = values.shape[1], times[rows]
    units = np.cumsum(np.diff(rows, prepend=rows[0]) > 1)
    table = np.hstack([values[rows - lag] for lag in range(lags + 1)])
    for column in table.T:
        for _ in range(3):  # alternating projections; one pass is exact on a balanced panel
            column -= compute_group_means(column, row_times)
            column -= (
                fit_linear_trend(column, row_times.astype(float), units)
                if unit_trends
                else compute_group_means(column, units)
            )
    responses, regressors = table[:, :series_count], table[:, series_count:]
    lengths = np.bincount(units)
    within_count = max(int(np.maximum(lengths - (2 if unit_trends else 1), 0).sum()), 1)
    residual_dof = max(within_count - len(np.unique(row_times)) - regressors.shape[1], 1)
    gram = regressors.T @ regressors
    coefficients = responses.T @ regressors @ compute_pseudo_inverse(gram, 1e-12)
    # In a unit of length T, the lags at distance d from an error have the weight (T - 1 - d) / T.
    distances = np.arange(0 if unit_trends else lengths.max() - 1)
    unit_weights = np.maximum(lengths[:, None] - 1 - distances, 0) / lengths[:, None]
    compute_moments = partial(
        _compute_moments, series_count, table.T @ table, unit_weights.sum(axis=0) / within_count
    )
    if not unit_trends:
        from scipy.optimize import approx_fprime, least_squares  # slow to import, and only panels need it

        coefficients = least_squares(compute_moments, coefficients.ravel()).x.reshape(coefficients.shape)
    residuals = responses - regressors @ coefficients.T

    if len(lengths) >= _MIN_CLUSTER_COUNT:
        # Each unit's own errors estimate its part of the bias.
        powers = _compute_companion_powers(coefficients, len(distances))
        loadings = np.einsum("ud,dck->uck", unit_weights / np.maximum(lengths - 1, 1)[:, None], powers)
        corrected = regressors + np.einsum("rck,rk->rc", loadings[units], residuals)
        terms = (residuals[:, :, None] * corrected[:, None, :]).reshape(len(rows), -1)
        unit_sums = sum_within_clusters(terms.T, units)
        moment_covariance = unit_sums @ unit_sums.T * within_count / residual_dof
    else:
        moment_covariance = np.kron(residuals.T @ residuals / residual_dof, gram)
    inverse = block_diag(*[compute_pseudo_inverse(gram, 1e-12)] * series_count)
    if not unit_trends:
        jacobian = np.atleast_2d(approx_fprime(coefficients.ravel(), compute_moments, 1e-6))
        left, gains, right = np.linalg.svd(inverse @ jacobian)
        # If the equations have no root, the Jacobian is singular, and the estimate converges as units^(-1/4).
        inverse = right.T / np.maximum(gains, len(lengths) ** -0.25) @ left.T @ inverse
    return PanelVar(coefficients, inverse @ moment_covariance @ inverse.T, residuals, gram, residual_dof)


def _compute_moments(
    series_count: int, products: FloatArray, weights: FloatArray, parameters: FloatArray
) -> FloatArray:
    """Return the normal equations less their expected value. ``products`` is of responses and regressors."""
    coefficients = parameters.reshape(series_count, -1)
    residual_map = np.hstack([np.eye(series_count), -coefficients])
    error_products = residual_map @ products @ residual_map.T
    loadings = np.einsum("d,dck->ck", weights, _compute_companion_powers(coefficients, len(weights)))
    return (residual_map @ products[:, series_count:] + error_products @ loadings.T).ravel()


def _compute_companion_powers(coefficients: FloatArray, count: int) -> FloatArray:
    """Return the regressors' responses to an error 1 to ``count`` steps earlier: (count, columns, series)."""
    companion = _build_companion(coefficients)
    powers = np.empty((count, *coefficients.shape[::-1]))
    response = np.eye(*coefficients.shape[::-1])
    for distance in range(count):
        powers[distance], response = response, companion @ response
    return powers


def _build_companion(coefficients: FloatArray) -> FloatArray:
    series_count, column_count = coefficients.shape
    return np.vstack([coefficients, np.eye(column_count - series_count, column_count)])
