"""Regression coefficients with heteroscedasticity- and cluster-robust confidence intervals."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc, stdtrit

from causal_core.arrays import FloatArray, IndexArray
from causal_core.stats.regression import compute_pseudo_inverse

_MAX_LEVERAGE = 0.99


class Estimate(NamedTuple):
    """A point estimate and its 95% confidence interval."""

    size: float
    low: float
    high: float

    @property
    def sign(self) -> int:
        """1 or −1 if the interval excludes zero, otherwise 0."""
        if self.low > 0:
            return 1
        return -1 if self.high < 0 else 0

    def rescale(self, factor: float) -> Estimate:
        """Multiply the estimate and its interval by a positive ``factor``."""
        return Estimate(self.size * factor, self.low * factor, self.high * factor)


NAN_ESTIMATE = Estimate(np.nan, np.nan, np.nan)


@dataclass(frozen=True)
class SandwichFit:
    """Least-squares coefficients with the HC2 covariance (MacKinnon and White 1985), optionally clustered.

    Attributes
    ----------
    coefficients : ndarray of shape (coefficients,)
    covariance : ndarray of shape (coefficients, coefficients)
    residuals : ndarray of shape (rows,)
    influence : ndarray of shape (coefficients, rows)
        Each row's weight in each coefficient.
    clusters : ndarray of shape (rows,) or None
        The cluster index of each row.
    """

    coefficients: FloatArray
    covariance: FloatArray
    residuals: FloatArray
    influence: FloatArray
    clusters: IndexArray | None

    @classmethod
    def from_residualised(
        cls,
        response: FloatArray,
        columns: FloatArray,
        leverage: FloatArray,
        clusters: IndexArray | None = None,
    ) -> SandwichFit:
        """Regress ``response`` on ``columns``, both already residualised on the controls.

        ``leverage``, of shape (rows,), is each row's leverage in the regression on the controls.
        """
        influence = np.dot(compute_pseudo_inverse(columns.T @ columns, 1e-10), columns.T)
        coefficients = influence @ response
        residuals = response - np.dot(columns, coefficients)
        leverage = np.minimum(leverage + np.einsum("ij,ji->j", influence, columns), _MAX_LEVERAGE)
        contributions = sum_within_clusters(influence * residuals / np.sqrt(1 - leverage), clusters)
        return cls(coefficients, contributions @ contributions.T, residuals, influence, clusters)

    def estimate_contrast(self, contrast: FloatArray) -> Estimate:
        """Estimate ``contrast @ coefficients``."""
        return Estimate(*self.estimate_contrasts(contrast[None])[0].tolist())

    def estimate_contrasts(self, contrasts: FloatArray) -> FloatArray:
        """Return size, low and high for each row of ``contrasts``, with shape (contrasts, 3).

        A contrast that depends on few rows gets a t distribution with few degrees of freedom.
        """
        variances = np.maximum((contrasts @ self.covariance * contrasts).sum(axis=1), 0)
        margins = stdtrit(self._compute_degrees_of_freedom(contrasts), 0.975) * np.sqrt(variances)
        return (contrasts @ self.coefficients)[:, None] + margins[:, None] * [0, -1, 1]

    def compute_wald_p_value(self, contrasts: FloatArray) -> float:
        """Return the p-value of the hypothesis ``contrasts @ coefficients == 0``."""
        estimates, covariance = contrasts @ self.coefficients, contrasts @ self.covariance @ contrasts.T
        statistic = estimates @ compute_pseudo_inverse(covariance, 1e-15) @ estimates / len(estimates)
        denominator_dof = self._compute_degrees_of_freedom(contrasts).min()
        return float(fdtrc(len(estimates), denominator_dof, max(float(statistic), 0)))

    def _compute_degrees_of_freedom(self, contrasts: FloatArray) -> FloatArray:
        """Return Satterthwaite's degrees of freedom for each contrast (Bell and McCaffrey 2002)."""
        weights = sum_within_clusters(np.dot(contrasts, self.influence) ** 2, self.clusters)
        return np.maximum(weights.sum(axis=1) ** 2 / (np.vecdot(weights, weights) + 1e-300), 1.0)


def sum_within_clusters(values: FloatArray, clusters: IndexArray | None) -> FloatArray:
    """Sum ``values``, of shape (k, rows), to shape (k, clusters). Without ``clusters``, return them."""
    return values if clusters is None else np.array([np.bincount(clusters, row) for row in values])
