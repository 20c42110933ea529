"""Average the selected models of a transfer function, with a covariance that allows for their choice."""

from collections.abc import Mapping, Sequence

import numpy as np

from causal_core.arrays import FloatArray, IndexArray
from causal_core.effects.filters import FilterBank, Term, build_exponential_filter
from causal_core.effects.gls import WhitenedRegression
from causal_core.effects.transfer_function import TransferFunction
from causal_core.stats.regression import compute_pseudo_inverse

BLOCK_COUNT = 40
# The standard deviation of the prior on the remainder's gain, relative to the peak of the step response.
_REMAINDER_DEVIATION = 0.3
_MAX_RIDGE = 1e4  # relative to a column's unit norm


def add_derivatives(terms: Sequence[Term]) -> list[Term]:
    """Return ``terms``, followed by their derivative terms."""
    return list(dict.fromkeys([*terms, *(other for term in terms for other in term.build_derivatives())]))


def average_models(
    bank: FilterBank,
    whitened: WhitenedRegression,
    models: Mapping[tuple[Term, ...], float],
    blocks: IndexArray,
    scale: float,
    horizon: int,
) -> TransferFunction:
    """Refit each model, and return the mean and covariance of their mixture (Buckland et al. 1997).

    Each model gains ridge-penalised terms for what selection from a grid omits: the derivatives of its own
    terms, and a slow remainder that was too weak to be selected.

    Parameters
    ----------
    bank : FilterBank
        Of the standardised cause.
    whitened : WhitenedRegression
    models : mapping
        The weight of each model, the largest first.
    blocks : ndarray of shape (equations,)
        The block of time of each equation, below ``BLOCK_COUNT``.
    scale, horizon
        As in `TransferFunction`.
    """
    best_model = next(iter(models))
    remainder = _build_remainder(best_model, horizon)
    terms = list(dict.fromkeys([*(term for model in models for term in add_derivatives(model)), remainder]))
    indices = {term: index for index, term in enumerate(terms)}
    columns, scales = whitened.partial_out(bank.build_columns(terms, whitened.model.layout.rows))
    columns *= scales
    gram, products = columns.T @ columns, whitened.residuals @ columns
    total_squares = whitened.residuals @ whitened.residuals

    inverses, ridges = np.zeros((len(models), *gram.shape)), np.zeros((len(models), len(terms)))
    remainder_deviation = None
    for inverse, ridge, model in zip(inverses, ridges, models, strict=True):
        own = [indices[term] for term in model]
        slopes = compute_pseudo_inverse(gram[own][:, own], 1e-10) @ products[own]
        variance = max(float(total_squares - slopes @ products[own]), 1e-20) / whitened.degrees_of_freedom
        slopes *= scales[own]
        if remainder_deviation is None:
            impulse_response = slopes @ [term.compute_impulse_response(horizon) for term in model]
            peak = np.abs(impulse_response.cumsum()).max()
            remainder_deviation = _REMAINDER_DEVIATION * peak * sum(remainder.filter.denominator)
        deviations = {indices[remainder]: remainder_deviation} | {
            indices[derivative]: slope * term.compute_grid_spacing(horizon) / 2
            for term, slope in zip(model, slopes, strict=True)
            for derivative in term.build_derivatives()
        }
        added = [index for index in deviations if index not in own]
        prior_variances = np.array([deviations[index] for index in added]) ** 2 + 1e-100
        ridge[added] = np.minimum(variance * scales[added] ** 2 / prior_variances, _MAX_RIDGE)
        selection = np.ix_(own + added, own + added)
        inverse[selection] = compute_pseudo_inverse(gram[selection] + np.diag(ridge[own + added]), 1e-14)

    coefficients, weights = inverses @ products, np.array(list(models.values()))
    mean = weights @ coefficients
    signal = columns @ mean
    residual_dof = max(whitened.degrees_of_freedom - 2 * len(best_model), 1)
    residuals = (whitened.residuals - signal) * np.sqrt(len(signal) / residual_dof)
    scores = columns * residuals[:, None]
    block_scores = scores.T @ (blocks[:, None] == np.arange(BLOCK_COUNT))
    # The sum over blocks also covers dependent errors and shocks that replicates share, but is noisier.
    meat = (scores.T @ scores + block_scores @ block_scores.T) / 2
    within = inverses @ (meat + residuals.var() * ridges[:, None] * np.eye(len(terms))) @ inverses
    covariance = np.tensordot(weights, within, 1) + (coefficients - mean).T * weights @ (coefficients - mean)
    return TransferFunction(
        terms=tuple(terms),
        coefficients=mean * scales,
        scores=scales[:, None] * (np.tensordot(weights, inverses, 1) @ block_scores),
        covariance=covariance * scales * scales[:, None],
        scale=scale,
        degrees_of_freedom=min(_compute_degrees_of_freedom(signal, blocks), residual_dof),
        horizon=horizon,
        delay=remainder.delay,
    )


def _build_remainder(model: Sequence[Term], horizon: int) -> Term:
    """Return a first-order term that starts with ``model``, and is twice as slow as its slowest term."""
    responses = np.abs([term.compute_impulse_response(horizon) for term in model])
    mean_lag = (responses @ np.arange(horizon + 1) / (responses.sum(axis=1) + 1e-300)).max()
    delay = min(term.delay for term in model)
    return Term(build_exponential_filter(2 * (1 + max(mean_lag - delay, 0))), delay)


def _compute_degrees_of_freedom(signal: FloatArray, blocks: IndexArray) -> float:
    """Return Satterthwaite's degrees of freedom. A cause that varies in few blocks has a noisy variance."""
    leverages = np.bincount(blocks, signal**2) + 1e-100
    return max(float(2 * leverages.sum() ** 2 / (leverages @ leverages)), 3.0)
