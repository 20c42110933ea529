"""An estimated transfer function: a sum of filtered, delayed copies of the input, with its covariance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.special import stdtrit

from causal_core.arrays import FloatArray
from causal_core.effects.filters import FilterBank, Term


@dataclass(frozen=True)
class TransferFunction:
    """The response ``sum(coefficient * term)``, averaged over the models that the data supports.

    Attributes
    ----------
    terms : tuple of Term
    coefficients : ndarray of shape (terms,)
        For a standardised input and response.
    scores : ndarray of shape (terms, blocks)
        The influence of each block of time on each coefficient. Two fits to one table share their blocks.
    covariance : ndarray of shape (terms, terms)
        Includes the variance between the models.
    scale : float
        The factor that converts a coefficient to the series' own units.
    degrees_of_freedom : float
        Of the t distribution for the intervals.
    horizon : int
        The longest lag at which the record can show the response.
    delay : int
        The first lag at which the best model responds.
    """

    terms: tuple[Term, ...]
    coefficients: FloatArray
    scores: FloatArray
    covariance: FloatArray
    scale: float
    degrees_of_freedom: float
    horizon: int
    delay: int

    @property
    def critical_value(self) -> float:
        """The number of standard errors on each side of a 95% interval."""
        return float(stdtrit(self.degrees_of_freedom, 0.975))

    def build_impulse_basis(self, steps: int) -> FloatArray:
        """Return each term's impulse response at lags 0 to ``steps``, with shape (terms, steps + 1)."""
        return np.array([term.compute_impulse_response(steps) for term in self.terms])

    def estimate_combinations(self, basis: FloatArray) -> FloatArray:
        """Return size, low and high of ``coefficients @ basis``, with shape (columns of basis, 3)."""
        variances = np.maximum(np.einsum("ij,ij->j", basis, self.covariance @ basis), 0)
        margins = self.critical_value * np.sqrt(variances)
        return ((self.coefficients @ basis)[:, None] + margins[:, None] * [0, -1, 1]) * self.scale

    def build_output_basis(self, bank: FilterBank) -> FloatArray:
        """Return each term's output for the input of ``bank``, with shape (terms, rows)."""
        return bank.build_columns(self.terms, np.arange(len(bank.axis.positions)))

    def estimate_step_response(self, steps: int) -> FloatArray:
        """Return size, low and high at lags 0 to ``steps`` after the input rises by 1 and stays there."""
        return self.estimate_combinations(self.build_impulse_basis(steps).cumsum(axis=1))


def sum_estimates(parts: Sequence[tuple[TransferFunction, FloatArray]]) -> FloatArray:
    """Return size, low and high of a sum of combinations, each a fit to one table and its basis.

    The correlation of two fits is that of their scores over the blocks of time.
    """
    estimates = np.array([function.estimate_combinations(basis) for function, basis in parts])
    # Each part's margin is a vector in the direction of its scores, so that the vectors add up.
    margins = estimates[..., 2] - estimates[..., 0]
    unit = margins.max(initial=0) or 1.0
    vectors = np.zeros((parts[0][0].scores.shape[1], margins.shape[1]))
    for (function, basis), margin in zip(parts, margins / unit, strict=True):
        scores = function.scores.T @ basis
        vectors += scores * (margin / (np.linalg.norm(scores, axis=0) + 1e-100))
    half_widths = unit * np.linalg.norm(vectors, axis=0)
    return estimates[..., 0].sum(axis=0)[:, None] + half_widths[:, None] * [0, -1, 1]


def pool_transfer_functions(estimates: Sequence[TransferFunction]) -> TransferFunction:
    """Combine the estimates from several imputations of one response by Rubin's rules."""
    terms = tuple(dict.fromkeys(term for estimate in estimates for term in estimate.terms))
    first, count = estimates[0], len(estimates)
    coefficients, within = np.zeros((count, len(terms))), np.zeros((len(terms), len(terms)))
    scores = np.zeros((len(terms), first.scores.shape[1]))
    for row, estimate in zip(coefficients, estimates, strict=True):
        indices, factor = [terms.index(term) for term in estimate.terms], estimate.scale / first.scale
        row[indices] = factor * estimate.coefficients
        scores[indices] += factor * estimate.scores / count
        within[np.ix_(indices, indices)] += factor**2 * estimate.covariance / count
    covariance = within + (1 + 1 / count) * np.cov(coefficients.T)
    mean = coefficients.mean(axis=0)
    return replace(first, terms=terms, coefficients=mean, scores=scores, covariance=covariance)
