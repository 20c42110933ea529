"""Impute values beyond a detection limit by stochastic EM, with a Gibbs sampler for the censored rows."""

from dataclasses import replace

import numpy as np
from scipy.special import log_ndtr, ndtri_exp

from causal_core.arrays import FloatArray, IndexArray
from causal_core.effects.box_jenkins import BoxJenkinsFit, Regression, fit_box_jenkins
from causal_core.effects.noise import NoiseLayout, NoiseModel
from causal_core.stats.trends import compute_group_means

_BURN_IN, _IMPUTATION_COUNT = 6, 5
_GIBBS_SWEEPS = 4


def fit_censored_response(
    regression: Regression, censoring: IndexArray
) -> list[tuple[FloatArray, BoxJenkinsFit]]:
    """Return several completions of the response, each with its fit, or none if the model cannot be fitted.

    ``censoring`` is −1 where the response lies below its recorded value, 1 where above, and otherwise 0.
    """
    rng, response, results = np.random.default_rng(0), regression.response, []
    for _ in range(_BURN_IN + _IMPUTATION_COUNT):
        fit = fit_box_jenkins(replace(regression, response=response))
        if fit is None:
            return []
        results.append((response, fit))
        response = _draw_values(response, regression.response, censoring, fit.noise_model, fit.noise, rng)
    return results[_BURN_IN:]


def impute_censored_input(values: FloatArray, censoring: IndexArray, replicates: IndexArray) -> FloatArray:
    """Replace each censored value by its expectation under an autoregression (regression calibration)."""
    if not censoring.any():
        return values
    is_observed = ~np.isnan(values)
    layout = NoiseLayout.from_masks(is_observed, is_observed, replicates)
    rng, draws = np.random.default_rng(0), [values]
    for _ in range(_BURN_IN + 4 * _IMPUTATION_COUNT):
        noise = (draws[-1] - compute_group_means(draws[-1], replicates))[layout.rows]
        model = NoiseModel.from_noise(layout, noise / np.abs(noise).max())
        draws.append(_draw_values(draws[-1], values, censoring, model, noise, rng))
    return np.where(censoring != 0, np.mean(draws[_BURN_IN + 1 :], axis=0), values)


def _draw_values(
    current: FloatArray,
    limits: FloatArray,
    censoring: IndexArray,
    model: NoiseModel,
    noise: FloatArray,
    rng: np.random.Generator,
) -> FloatArray:
    """Redraw each censored value from its truncated normal distribution, given all the others."""
    rows, stride = model.layout.rows, model.layout.order + 1
    whitening = model.matrix.multiply(1 / model.weights[:, None]).tocsr()
    unit = np.abs(noise).max()
    deviation = unit * (whitening @ (noise / unit)).std()
    precision = (whitening.T @ whitening).tocsr()
    diagonal, means, sides = precision.diagonal(), current[rows] - noise, censoring[rows]
    # A value that has no equation of its own is too loosely tied to its neighbours to be drawn.
    censored = np.intersect1d(np.flatnonzero(sides), model.layout.equations)
    noise = noise.copy()
    for sweep in range(_GIBBS_SWEEPS * stride):
        batch = censored[censored % stride == sweep % stride]  # these are conditionally independent
        centres = noise[batch] - (precision @ noise)[batch] / diagonal[batch]
        spreads = -sides[batch] * deviation / np.sqrt(diagonal[batch])
        bounds = (limits[rows[batch]] - means[batch] - centres) / spreads
        noise[batch] = centres + spreads * ndtri_exp(log_ndtr(bounds) - rng.exponential(size=len(batch)))
    values = current.copy()
    values[rows[censored]] = (means + noise)[censored]
    return values
