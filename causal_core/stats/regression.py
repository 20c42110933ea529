"""Incremental least squares, which adds blocks of columns of any collinearity, and related helpers.

It works on Gram matrices, as the normal equations do, which takes half the arithmetic of forming
residualised columns. Those are formed only where cancellation would lose too many digits.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.polynomial.legendre import legvander

from causal_core.arrays import FloatArray
from causal_core.parallel import raise_if_cancelled

VARIANCE_TOLERANCE = 1e-18  # a smaller fraction of the variance is rounding error
_SPAN_TOLERANCE = 1e-16  # a column with a smaller unexplained fraction lies in the regressors' span
_EIGENVALUE_TOLERANCE = 1e-11
# A partialled inner product is a difference of terms as large as the squared coefficients. Columns are
# formed explicitly if it is a smaller fraction of those, or if the whitening matrix has a larger entry.
_CANCELLATION_TOLERANCE, _MAX_WHITENING_ENTRY = 1e-6, 1e3


@dataclass(frozen=True)
class LeastSquares:
    """A least-squares fit. ``regressors @ whitening`` is an orthonormal basis of the model.

    Attributes
    ----------
    shared_columns, added_columns : ndarray of shape (rows, columns)
        The regressors, scaled to unit norm. Fits that extend the same fit share its columns without a copy.
    whitening : ndarray of shape (all columns, rank)
    residuals : ndarray of shape (rows,)
    """

    shared_columns: FloatArray
    added_columns: FloatArray
    whitening: FloatArray
    residuals: FloatArray

    @classmethod
    def from_blocks(cls, response: FloatArray, *blocks: FloatArray) -> LeastSquares:
        """Regress ``response`` on a constant and ``blocks``, each of shape (rows, columns)."""
        constant = np.full((len(response), 1), len(response) ** -0.5)
        fit = cls(constant[:, :0], constant, np.ones((1, 1)), response - response.mean())
        for block in blocks:
            fit = fit.add_columns(block)
        return fit

    @property
    def rank(self) -> int:
        """The rank of the regressors, including the constant."""
        return self.whitening.shape[1]

    @property
    def degrees_of_freedom(self) -> int:
        """The residual degrees of freedom."""
        return len(self.residuals) - self.rank

    @property
    def variance(self) -> float:
        """The unbiased estimate of the error variance."""
        return float(self.residuals @ self.residuals) / max(self.degrees_of_freedom, 1) + 1e-30

    @cached_property
    def regressors(self) -> FloatArray:
        """All columns, with shape (rows, all columns)."""
        return np.concatenate([self.shared_columns.T, self.added_columns.T]).T

    @cached_property
    def basis(self) -> FloatArray:
        """An orthonormal basis of the regressors, with shape (rows, rank)."""
        return (self.whitening.T @ self.regressors.T).T

    def compute_coordinates(self, values: FloatArray) -> FloatArray:
        """Return ``basis.T @ values`` without forming ``basis``."""
        products = np.concatenate([self.shared_columns.T @ values, self.added_columns.T @ values])
        return self.whitening.T @ products

    def compute_fitted_values(self, coordinates: FloatArray) -> FloatArray:
        """Return ``basis @ coordinates`` without forming ``basis``."""
        coefficients, shared_count = self.whitening @ coordinates, self.shared_columns.shape[1]
        fitted = coefficients[:shared_count].T @ self.shared_columns.T
        fitted += np.dot(coefficients[shared_count:].T, self.added_columns.T)  # faster than @ for one column
        return fitted.T

    def residualise(self, values: FloatArray) -> FloatArray:
        """Return the residuals of ``values``, of shape (rows,) or (rows, columns), on the regressors."""
        return values - self.compute_fitted_values(self.compute_coordinates(values))

    def partial_out(self, block: FloatArray) -> PartialledColumns:
        """Partial the regressors out of ``block``, of shape (rows, columns) (Frisch–Waugh–Lovell)."""
        raise_if_cancelled()
        coordinates, gram = self.compute_coordinates(block), block.T @ block
        total_squares = gram.diagonal()
        magnitudes = total_squares + ((self.whitening @ coordinates) ** 2).sum(axis=0)
        is_cancelled = total_squares - (coordinates**2).sum(axis=0) < _CANCELLATION_TOLERANCE * magnitudes
        if is_cancelled.any():
            block = block.copy(order="F")
            block[:, is_cancelled] -= self.compute_fitted_values(coordinates[:, is_cancelled])
            coordinates[:, is_cancelled] = self.compute_coordinates(block[:, is_cancelled])
            gram = block.T @ block
        gram = gram - coordinates.T @ coordinates
        residual_squares = gram.diagonal()
        scales = (
            np.where(residual_squares > _SPAN_TOLERANCE * total_squares, residual_squares, np.inf) ** -0.5
        )
        return PartialledColumns(self, block, scales, coordinates * scales, gram * scales * scales[:, None])

    def add_columns(self, block: FloatArray) -> LeastSquares:
        """Return a new fit that also includes ``block``, of shape (rows, columns)."""
        if not block.shape[1]:
            return self
        partialled = self.partial_out(block)
        column_count, rank = self.whitening.shape
        block_whitening = compute_whitening(partialled.gram)
        norms = np.sqrt(1 + (partialled.coordinates**2).sum(axis=0))
        whitening = np.zeros((column_count + len(block_whitening), rank + block_whitening.shape[1]))
        whitening[:column_count, :rank] = self.whitening
        whitening[:column_count, rank:] = -self.whitening @ (partialled.coordinates @ block_whitening)
        whitening[column_count:, rank:] = norms[:, None] * block_whitening
        if np.abs(whitening).max() > _MAX_WHITENING_ENTRY:
            columns = partialled.build_columns()
            return self.add_columns((compute_whitening(columns.T @ columns).T @ columns.T).T)
        added_columns = partialled.block * (partialled.scales / norms)
        extended = LeastSquares(self.regressors, added_columns, whitening, self.residuals)
        residuals = extended.residualise(self.residuals)
        if residuals @ residuals < _CANCELLATION_TOLERANCE * (self.residuals @ self.residuals):
            residuals = extended.residualise(residuals)  # one step of iterative refinement
        return replace(extended, residuals=residuals)

    def compute_likelihood_ratio(self, full: LeastSquares) -> float:
        """Return the likelihood-ratio χ² of ``full``, a fit that extends this one."""
        restricted_squares, full_squares = (
            fit.residuals @ fit.residuals + 1e-22 * len(fit.residuals) for fit in (self, full)
        )
        ratio = full_squares / restricted_squares
        return float(compute_likelihood_ratio(ratio, self.degrees_of_freedom, full.rank - self.rank))


@dataclass(frozen=True)
class PartialledColumns:
    """Columns with a fit's regressors partialled out, scaled to unit norm, or zero if nothing remains.

    They are held implicitly, as ``block * scales - fit.basis @ coordinates``.

    Attributes
    ----------
    fit : LeastSquares
    block : ndarray of shape (rows, columns)
    scales : ndarray of shape (columns,)
    coordinates : ndarray of shape (rank, columns)
    gram : ndarray of shape (columns, columns)
        The inner products of the partialled columns.
    """

    fit: LeastSquares
    block: FloatArray
    scales: FloatArray
    coordinates: FloatArray
    gram: FloatArray

    @cached_property
    def correlations(self) -> FloatArray:
        """Each column's partial correlation with the response."""
        return self.compute_scores(self.fit.residuals) / (np.linalg.norm(self.fit.residuals) + 1e-300)

    def compute_scores(self, residuals: FloatArray) -> FloatArray:
        """Return ``residuals @ build_columns()``. ``residuals`` must be orthogonal to the regressors."""
        return residuals @ self.block * self.scales

    def build_columns(self, indices: Sequence[int] | slice = slice(None)) -> FloatArray:
        """Form the partialled columns at ``indices``, with shape (rows, indices)."""
        fitted = self.fit.compute_fitted_values(self.coordinates[:, indices])
        return self.block[:, indices] * self.scales[indices] - fitted

    def combine_columns(self, indices: Sequence[int], weights: FloatArray) -> FloatArray:
        """Return ``build_columns(indices) @ weights``, without forming the columns."""
        combination = self.block[:, indices] @ (self.scales[indices] * weights)
        return combination - self.fit.compute_fitted_values(self.coordinates[:, indices] @ weights)


def compute_whitening(gram: FloatArray) -> FloatArray:
    """Return the matrix that orthonormalises columns with this Gram matrix. Their norms must be at most 1."""
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    is_kept = eigenvalues > _EIGENVALUE_TOLERANCE
    return eigenvectors[:, is_kept] / np.sqrt(eigenvalues[is_kept])


def compute_pseudo_inverse(gram: FloatArray, tolerance: float) -> FloatArray:
    """Invert a positive semi-definite matrix, without eigenvalues below ``tolerance`` times the largest.

    On small matrices this takes a fifth of the time of ``np.linalg.pinv``.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(gram)
    kept_eigenvalues = np.where(eigenvalues > tolerance * eigenvalues[-1], eigenvalues, np.inf)
    return eigenvectors / kept_eigenvalues @ eigenvectors.T


def compute_likelihood_ratio(
    rss_ratio: FloatArray | float, residual_dof: FloatArray | float, added_rank: FloatArray | int
) -> FloatArray:
    """Return the likelihood-ratio χ² of nested fits, with Bartlett's small-sample correction.

    Parameters
    ----------
    rss_ratio : float or ndarray
        The full fit's residual sum of squares divided by the restricted fit's.
    residual_dof : int or ndarray
        The residual degrees of freedom of the restricted fit.
    added_rank : int or ndarray
        The rank of the added columns.
    """
    return -np.maximum(residual_dof - added_rank / 2 - 1, 1) * np.log(rss_ratio)


def winsorise(values: FloatArray, limit: float = 4.0) -> FloatArray:
    """Centre ``values`` on their median, and clip them at ``limit`` robust standard deviations."""
    value_count = len(values)
    partitioned = np.partition(values, value_count // 2)  # several times as fast as np.median
    centred = values - (partitioned[value_count // 2] + partitioned[: (value_count + 1) // 2].max()) / 2
    # The 90th percentile of the absolute deviations, unlike their median, is non-zero for sparse counts.
    tail_count = value_count // 10 + 1
    robust_scale = np.partition(np.abs(centred), -tail_count)[-tail_count] / 1.645
    deviations = values - values.sum() / value_count
    bound = limit * max(robust_scale, 0.1 * np.sqrt(deviations @ deviations / value_count))
    return centred.clip(-bound, bound)


def build_rank_polynomials(series: FloatArray, degree: int) -> FloatArray:
    """Return Legendre polynomials of the mid-ranks, with shape (times, degree + 1). NaN gets the top rank."""
    observed = np.sort(series[~np.isnan(series)])
    doubled_ranks = np.searchsorted(observed, series) + np.searchsorted(observed, series, side="right")
    return legvander(doubled_ranks / len(observed) - 1, degree)


def standardise(values: FloatArray) -> tuple[FloatArray, float]:
    """Return ``values`` scaled to mean 0 and variance 1, and their standard deviation. NaN is preserved."""
    magnitude = np.nanmax(np.abs(values)) or 1.0  # dividing first keeps the squares finite in any units
    centred = values / magnitude - np.nanmean(values / magnitude)
    deviation = np.nanstd(centred) or 1.0
    return centred / deviation, float(magnitude * deviation)
