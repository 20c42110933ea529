"""The autoregressive noise model of a transfer function, and the whitening that it defines."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.blas import dger
from scipy.sparse import csr_array

from causal_core.arrays import FloatArray, IndexArray
from causal_core.stats.lags import build_lag_matrix, compute_trailing_means

_MAX_ORDER = 8
_VARIANCE_FLOOR = 0.2  # added to each recent variance, as a fraction of the overall variance
_HUBER_LIMIT = 3.0  # in standard deviations
_ROWS_PER_LAG = 20
_MAX_SPACING_RATIO = 4  # a longer gap, relative to the median spacing, restarts the autoregression


@dataclass(frozen=True)
class NoiseLayout:
    """The observations of a response, and which of them have an equation in the whitened regression.

    The autoregression runs over consecutive observations, so that short gaps cost no equations.

    Attributes
    ----------
    rows : ndarray of shape (observations,)
        The rows at which the response is observed.
    equations : ndarray of shape (equations,)
        Indices into ``rows``. Each is selected, and follows ``order`` observations without a long gap.
    order : int
    replicates : ndarray of shape (observations,)
    """

    rows: IndexArray
    equations: IndexArray
    order: int
    replicates: IndexArray

    @classmethod
    def from_masks(
        cls, is_observed: NDArray[np.bool_], is_selected: NDArray[np.bool_], replicates: IndexArray
    ) -> NoiseLayout:
        """Build the layout from arrays of shape (rows,). At least two rows must be observed."""
        rows = np.flatnonzero(is_observed)
        spacings, indices = np.diff(rows), np.arange(len(rows))
        is_break = (spacings > _MAX_SPACING_RATIO * np.median(spacings)) | (np.diff(replicates[rows]) != 0)
        history_lengths = indices - np.maximum.accumulate(np.where(np.append(True, is_break), indices, 0))
        candidates = np.flatnonzero(is_selected[rows])
        # This limit keeps about three quarters of the equations.
        affordable_order = np.quantile(history_lengths[candidates], 0.25) if len(candidates) else 0
        order = int(min(_MAX_ORDER, len(candidates) // _ROWS_PER_LAG, np.ceil(affordable_order)))
        equations = candidates[history_lengths[candidates] >= order]
        return cls(rows, equations, order, replicates[rows])

    @property
    def groups(self) -> IndexArray:
        """The replicate of each equation."""
        return self.replicates[self.equations]

    @property
    def is_pooled(self) -> bool:
        """Whether the equations come from several replicates."""
        return bool(self.replicates[0] != self.replicates[-1])

    def build_lags(self, noise: FloatArray) -> FloatArray:
        """Return the lags of ``noise``, of shape (observations,), at each equation."""
        return build_lag_matrix(noise, self.equations, range(1, self.order + 1))


@dataclass(frozen=True)
class NoiseModel:
    """Autoregressive errors with a weight for each equation, for feasible generalised least squares.

    Attributes
    ----------
    layout : NoiseLayout
    coefficients : ndarray of shape (order,)
    weights : ndarray of shape (equations,)
        The reciprocal of each innovation's relative standard deviation.
    matrix : sparse array of shape (equations, observations)
        The weighted autoregressive filter.
    """

    layout: NoiseLayout
    coefficients: FloatArray
    weights: FloatArray
    matrix: csr_array

    @classmethod
    def from_noise(cls, layout: NoiseLayout, noise: FloatArray) -> NoiseModel:
        """Fit the model to ``noise``, of shape (observations,), by least squares."""
        lags, current = layout.build_lags(noise), noise[layout.equations]
        lags, current = lags - lags.mean(axis=0), current - current.mean()
        coefficients = _solve_ridge(lags, current)
        weights = _compute_weights(current - lags @ coefficients)
        coefficients = _solve_ridge(lags * weights[:, None], current * weights)
        width = layout.order + 1
        matrix = csr_array(
            (
                np.outer(weights, np.append(1, -coefficients)).ravel(),
                (layout.equations[:, None] - np.arange(width)).ravel(),
                width * np.arange(len(weights) + 1),
            ),
            shape=(len(weights), len(noise)),
        )
        return cls(layout, coefficients, weights, matrix)

    def whiten(self, columns: FloatArray) -> FloatArray:
        """Filter ``columns``, of shape (columns, observations), to shape (equations, columns)."""
        return self.remove_intercepts(self.matrix @ columns.T)

    def remove_intercepts(self, whitened: FloatArray) -> FloatArray:
        """Partial out each replicate's intercept, overwriting ``whitened`` of shape (equations, columns)."""
        if not self.layout.is_pooled:
            means = self.weights @ whitened / (self.weights @ self.weights)
            return (
                dger(-1.0, means, self.weights, a=whitened.T, overwrite_a=True).T if len(means) else whitened
            )
        groups = self.layout.groups
        unit_weights = self.weights / np.sqrt(np.bincount(groups, self.weights**2)[groups])
        basis = csr_array((unit_weights, groups, np.arange(len(groups) + 1)))
        return whitened - basis @ (basis.T @ whitened)


def _solve_ridge(columns: FloatArray, response: FloatArray) -> FloatArray:
    """Solve least squares with a ridge at rounding level, so that noise-free data has a solution."""
    gram = columns.T @ columns
    return np.linalg.solve(gram + (1e-12 * gram.trace() + 1e-300) * np.eye(len(gram)), columns.T @ response)


def _compute_weights(innovations: FloatArray) -> FloatArray:
    """Return the reciprocal of each innovation's recent volatility, times its Huber weight's square root."""
    squares = innovations**2 / (np.mean(innovations**2) + 1e-300)
    recent_variances = 1 + compute_trailing_means(squares)[:, 1::2].mean(axis=1)
    weights = (np.maximum(recent_variances, 0) + _VARIANCE_FLOOR) ** -0.5
    sizes = np.sqrt(squares) * weights + 1e-100
    return weights * np.sqrt(np.minimum(1, _HUBER_LIMIT * np.sqrt(np.mean(sizes**2)) / sizes))
