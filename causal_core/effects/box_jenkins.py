"""Fit a Box–Jenkins model: response = baseline + filtered inputs + autoregressive noise.

The cause's transfer function is a sum of up to three terms from a grid of filters and delays. The terms are
selected on the prewhitened data, and the best models are averaged, so that the intervals allow for the
selection (Buckland et al. 1997). Each covariate enters through a fixed, flexible set of terms.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.fft import irfft, next_fast_len, rfft

from causal_core.arrays import FloatArray, IndexArray
from causal_core.effects.averaging import BLOCK_COUNT, add_derivatives, average_models
from causal_core.effects.filters import (
    Filter,
    FilterBank,
    PaddedAxis,
    Term,
    build_exponential_filter,
    build_filter_grid,
    compute_horizon,
)
from causal_core.effects.gls import WhitenedRegression
from causal_core.effects.model_search import rank_models
from causal_core.effects.noise import NoiseLayout, NoiseModel
from causal_core.effects.transfer_function import TransferFunction
from causal_core.stats.regression import compute_pseudo_inverse, standardise
from causal_core.stats.trends import compute_group_means

_MIN_DEGREES_OF_FREEDOM = 10
_SEARCH_ROUNDS = 2
_UNIT_ROOT_DISTANCE = 22.0  # the 5% point of Dickey and Fuller's n (1 − ρ), with a trend
_FLEXIBLE_TIME_CONSTANTS = (1.5, 5.0, 16.0, 50.0)
_SEARCH_PENALTY = 12.0  # −2 log of a term's prior probability, before the part that grows with its delay


class Input(NamedTuple):
    """A series of shape (rows,), and the shortest lag at which it may act on the response."""

    values: FloatArray
    min_lag: int = 0


@dataclass(frozen=True)
class Regression:
    """The data of one transfer function. Every array has a row for each step of the record.

    Attributes
    ----------
    response : ndarray of shape (rows,)
    cause : Input
    covariates : sequence of Input
    baseline : ndarray of shape (rows, columns)
        Trend and seasonal columns. Each replicate also gets an intercept.
    times, replicates : ndarray of shape (rows,)
    is_selected : ndarray of shape (rows,)
        The rows at which the response is fitted. Lags also reach the others.
    max_lag : int
        The longest delay before a response starts.
    """

    response: FloatArray
    cause: Input
    covariates: Sequence[Input]
    baseline: FloatArray
    times: IndexArray
    replicates: IndexArray
    is_selected: NDArray[np.bool_]
    max_lag: int


@dataclass(frozen=True)
class BoxJenkinsFit:
    """A fitted model.

    Attributes
    ----------
    transfer_function : TransferFunction
    noise_model : NoiseModel
    noise : ndarray of shape (observations,)
        The response minus the baseline and the filtered inputs, in the response's units.
    terms : list of Term
        The terms of the best single model.
    controls : ndarray of shape (columns, observations)
        The baseline's and the covariates' columns.
    bank : FilterBank
        Of the standardised cause.
    lags : range
        The delays that were searched.
    """

    transfer_function: TransferFunction
    noise_model: NoiseModel
    noise: FloatArray
    terms: list[Term]
    controls: FloatArray
    bank: FilterBank
    lags: range


def build_flexible_terms(min_lag: int, delay: int, horizon: int) -> list[Term]:
    """Return terms whose span approximates most responses that start at ``min_lag`` or near ``delay``."""
    lags = sorted({min_lag, min_lag + 1, max(delay - 1, min_lag), delay, delay + 1})
    filters = [build_exponential_filter(scale) for scale in _FLEXIBLE_TIME_CONSTANTS if scale <= horizon / 3]
    return [Term(Filter(), lag) for lag in lags] + [Term(candidate, delay) for candidate in filters]


def fit_box_jenkins(regression: Regression, *, start: BoxJenkinsFit | None = None) -> BoxJenkinsFit | None:
    """Fit the model by iterated feasible generalised least squares.

    Parameters
    ----------
    regression : Regression
    start : BoxJenkinsFit, optional
        A fit to the same rows. Its noise model is reused, and its terms are among the candidates.

    Returns
    -------
    BoxJenkinsFit or None
        None if there are too few rows, or if the controls explain all of the cause.
    """
    inputs, replicates = [regression.cause, *regression.covariates], regression.replicates
    layout = start.noise_model.layout if start else _build_layout(regression)
    if layout is None:
        return None
    rows, horizon = layout.rows, compute_horizon(replicates)
    max_lag = max(min(regression.max_lag, horizon), *(min_lag for _, min_lag in inputs))
    axis = PaddedAxis.from_replicates(replicates, max_lag)
    response, response_unit = standardise(regression.response[rows])
    standardised = [standardise(values) for values, _ in inputs]
    bank, *covariate_banks = (FilterBank.from_series(axis, values, replicates) for values, _ in standardised)
    controls = regression.baseline[rows].T

    noise = response - compute_group_means(response, layout.replicates)
    model = start.noise_model if start else NoiseModel.from_noise(layout, noise)
    whitened = WhitenedRegression(model, response, controls)
    if not whitened.partial_out(bank.build_columns([Term(Filter(), 0)], rows))[1].any():
        return None
    flexible_columns = []
    for input_bank, (_, min_lag) in zip([bank, *covariate_banks], inputs, strict=True):
        delay = find_delay(input_bank, whitened, range(min_lag, max_lag + 1))
        terms = build_flexible_terms(min_lag, delay, horizon)
        flexible_columns.append(input_bank.build_columns(terms, rows))
    controls = np.vstack([controls, *flexible_columns[1:]])
    if start is None:
        initial = WhitenedRegression(model, response, np.vstack([controls, flexible_columns[0]]))
        noise = initial.compute_noise()
    else:
        noise = start.noise / response_unit

    best_terms, lags = start.terms if start else [], range(regression.cause.min_lag, max_lag + 1)
    for _ in range(1 if start else _SEARCH_ROUNDS):
        model = model if start else NoiseModel.from_noise(layout, noise)
        whitened = WhitenedRegression(model, response, controls)
        if whitened.degrees_of_freedom < _MIN_DEGREES_OF_FREEDOM + layout.order:
            return None
        candidates = _list_candidates(bank, whitened, noise, best_terms, lags, horizon)
        models = _weigh_models(bank, whitened, noise, candidates, horizon)
        if not models:
            return None
        best_terms = list(next(iter(models)))
        columns = bank.build_columns(add_derivatives(best_terms), rows)
        partialled, scales = whitened.partial_out(columns)
        partialled *= scales
        inverse = compute_pseudo_inverse(partialled.T @ partialled, 1e-10)
        noise = whitened.compute_noise((scales * (inverse @ (whitened.residuals @ partialled))) @ columns)

    model = model if start else NoiseModel.from_noise(layout, noise)
    whitened = WhitenedRegression(model, response, controls, noise)
    times = regression.times[rows[layout.equations]]
    blocks = times * BLOCK_COUNT // (regression.times.max() + 1)
    scale = response_unit / standardised[0][1]
    transfer_function = average_models(bank, whitened, models, blocks, scale, horizon)
    return BoxJenkinsFit(transfer_function, model, noise * response_unit, best_terms, controls, bank, lags)


def _build_layout(regression: Regression) -> NoiseLayout | None:
    """Lay out the rows with a response and a recent value of every input, or return None if too few."""
    is_observed, rows = ~np.isnan(regression.response), np.arange(len(regression.response))
    for values, _ in [regression.cause, *regression.covariates]:
        known = np.flatnonzero(~np.isnan(values))
        if len(known) < _MIN_DEGREES_OF_FREEDOM:
            return None
        ages = rows - np.maximum.accumulate(np.where(np.isnan(values), -len(rows), rows))
        is_observed &= ages <= 2 * np.median(np.diff(known))
    if np.count_nonzero(is_observed & regression.is_selected) < 2 * _MIN_DEGREES_OF_FREEDOM:
        return None
    return NoiseLayout.from_masks(is_observed, regression.is_selected, regression.replicates)


def find_delay(bank: FilterBank, whitened: WhitenedRegression, lags: range) -> int:
    """Return the lag among ``lags`` at which the prewhitened cross-correlation is largest."""
    scores = _score_delays(bank, whitened.model, whitened.residuals, lags[-1], 0)[0]
    return lags[int(scores[lags[0] :].argmax())]


def _score_delays(
    bank: FilterBank, model: NoiseModel, residuals: FloatArray, max_lag: int, horizon: int
) -> FloatArray:
    """Return the absolute inner product of ``residuals`` with each whitened term, as (filters, delays)."""
    adjoint = bank.axis.pad_with_zeros(model.matrix.T @ residuals, model.layout.rows)
    lag_count = max_lag + horizon + 1
    fft_size = next_fast_len(bank.axis.size + lag_count, real=True)
    products = irfft(rfft(adjoint, fft_size) * rfft(bank.padded, fft_size).conj(), fft_size)[:lag_count]
    windows = np.ascontiguousarray(sliding_window_view(products, horizon + 1))
    return np.abs(build_filter_grid(horizon)[1] @ windows.T)


def _list_candidates(
    bank: FilterBank,
    whitened: WhitenedRegression,
    noise: FloatArray,
    current: list[Term],
    lags: range,
    horizon: int,
) -> list[Term]:
    """List each filter at its most promising delays, and the neighbours of the ``current`` terms."""
    model, grid = whitened.model, build_filter_grid(horizon)[0]
    targets = [whitened.residuals]
    if current:
        targets.append(whitened.partial_out(noise[None])[0][:, 0])
    candidates = list(current)
    for residuals in targets:
        scores = _score_delays(bank, model, residuals, lags[-1], horizon)[:, lags[0] :]
        candidates += map(Term, grid, (lags[0] + scores.argmax(axis=1)).tolist(), strict=True)
    delays = [term.delay for term in current] or [candidates[0].delay, lags[0]]
    filters = [*grid, *_find_noise_filters(model.layout, noise)]
    candidates += [Term(candidate, delay) for delay in delays for candidate in filters]
    for term in current:
        index = filters.index(term.filter) if term.filter in filters else 0
        neighbours = [filters[0], *filters[max(index - 1, 0) : index + 2]]
        candidates += [Term(other, term.delay + shift) for other in neighbours for shift in (-2, -1, 1, 2)]
    return [term for term in dict.fromkeys(candidates) if term.delay in lags]


def _find_noise_filters(layout: NoiseLayout, noise: FloatArray) -> list[Filter]:
    """Return the noise's AR(1) or AR(2) filter, unless it may have a unit root.

    An autoregression with inputs passes them through the same filter as its noise.
    """
    if layout.order < 2:
        return []
    lags, current = layout.build_lags(noise)[:, :2], noise[layout.equations]
    gram, products = lags.T @ lags + 1e-300, current @ lags
    first, second = compute_pseudo_inverse(gram, 1e-12) @ products
    if len(current) * second**2 < np.log(len(current)):
        first, second = products[0] / gram[0, 0], 0.0
    if (1 - second - abs(first)) * len(current) < _UNIT_ROOT_DISTANCE or second <= -1:
        return []
    return [Filter((1.0, -float(first), -float(second)) if second else (1.0, -float(first)))]


def _weigh_models(
    bank: FilterBank, whitened: WhitenedRegression, noise: FloatArray, candidates: list[Term], horizon: int
) -> dict[tuple[Term, ...], float]:
    """Return the weights of the best models, or nothing if the controls explain every candidate."""
    columns, scales = whitened.partial_out(bank.build_columns(candidates, whitened.model.layout.rows))
    if not scales.any():
        return {}
    gram = columns.T @ columns * scales * scales[:, None]
    correlations = whitened.residuals @ columns * scales / (np.linalg.norm(whitened.residuals) + 1e-300)
    # Heteroscedastic or dependent errors inflate a likelihood ratio by the ratio of the sandwich variance to
    # the classical one (Rao and Scott 1981).
    innovations = whitened.partial_out(noise[None])[0][:, 0]
    variances = innovations**2 @ columns**2 * scales**2 / (np.mean(innovations**2) + 1e-300)
    sample_size = whitened.degrees_of_freedom / max(float(np.median(variances)), 1.0)
    # Schwarz's criterion, with a prior of 1 / (1 + delay). The identity and the noise's own filter are not
    # searched for, so they cost less than the others, whose parameter counts half.
    grid = build_filter_grid(horizon)[0][1:]
    parameter_counts = np.array([1.5 if term.filter in grid else 1 for term in candidates])
    penalties = parameter_counts * np.log(max(sample_size, 2)) + _SEARCH_PENALTY
    penalties += 2 * np.log1p([term.delay for term in candidates])
    models = rank_models(gram, correlations, sample_size, penalties)
    return {tuple(candidates[index] for index in model): weight for model, weight in models.items()}
