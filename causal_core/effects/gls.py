"""Generalised least squares under a fitted noise model."""

import numpy as np

from causal_core.arrays import FloatArray
from causal_core.effects.noise import NoiseModel
from causal_core.parallel import raise_if_cancelled
from causal_core.stats.regression import compute_whitening
from causal_core.stats.trends import compute_group_means

_MIN_RESIDUAL_FRACTION = 1e-12  # a column with a smaller unexplained fraction lies in the controls' span


class WhitenedRegression:
    """A response and its controls after whitening, with the controls partialled out of any other columns."""

    def __init__(
        self, model: NoiseModel, response: FloatArray, controls: FloatArray, noise: FloatArray | None = None
    ) -> None:
        """With ``noise``, its lags are controls too: one Gauss–Newton step in the noise model (Hatanaka)."""
        raise_if_cancelled()
        self.model, self._response, self._controls = model, response, controls
        whitened = model.whiten(np.vstack([response, controls]))
        if noise is not None:
            lags = model.layout.build_lags(noise) * model.weights[:, None]
            whitened = np.hstack([whitened, model.remove_intercepts(lags)])
        gram = whitened[:, 1:].T @ whitened[:, 1:]
        scales = 1 / np.sqrt(gram.diagonal() + 1e-20 * len(whitened))
        self._to_basis = scales[:, None] * compute_whitening(gram * scales * scales[:, None])
        self._basis = whitened[:, 1:] @ self._to_basis
        self.residuals = whitened[:, 0] - self._basis @ (self._basis.T @ whitened[:, 0])

    @property
    def degrees_of_freedom(self) -> int:
        """The number of equations, minus the intercepts and the rank of the controls."""
        intercept_count = 1 + int(np.count_nonzero(np.diff(self.model.layout.groups)))
        return len(self._basis) - self._basis.shape[1] - intercept_count

    def partial_out(self, columns: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Whiten and residualise ``columns``, of shape (columns, observations).

        Returns
        -------
        residuals : ndarray of shape (equations, columns)
        scales : ndarray of shape (columns,)
            The factors that give the residuals unit norm, or 0 for a column that the controls explain.
        """
        whitened = self.model.whiten(columns)
        coordinates = self._basis.T @ whitened
        whitened -= self._basis @ coordinates
        squares = np.einsum("ij,ij->j", whitened, whitened)
        is_independent = squares > _MIN_RESIDUAL_FRACTION * (coordinates**2).sum(axis=0) + 1e-20
        return whitened, np.where(is_independent, squares, np.inf) ** -0.5

    def compute_noise(self, signal: FloatArray | float = 0.0) -> FloatArray:
        """Return the response minus ``signal``, the fitted controls and each replicate's mean."""
        remainder = self._response - signal
        coefficients = self._to_basis @ (self._basis.T @ self.model.whiten(remainder[None])[:, 0])
        noise = remainder - coefficients[: len(self._controls)] @ self._controls
        return noise - compute_group_means(noise, self.model.layout.replicates)
