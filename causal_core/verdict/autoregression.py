"""Step 2: the model of each series from its own past and the time alone."""

from dataclasses import dataclass, field

import numpy as np

from causal_core.arrays import FloatArray, IndexArray, find_complete_rows
from causal_core.stats.calendar import select_calendar_factors
from causal_core.stats.deterministic import LevelShift, exclude_curved_trend, get_dominant_period
from causal_core.stats.lags import SINGLE_LAG_COUNT, build_har_windows, find_usable_order
from causal_core.stats.regression import winsorise
from causal_core.stats.score import CrossCorrelation
from causal_core.verdict.config import VerdictConfig
from causal_core.verdict.design import (
    MAX_RANK_DEGREE,
    RANK,
    VALUE,
    Design,
    Product,
    Products,
    Regression,
    Terms,
    build_lag_terms,
    build_polynomial_terms,
    build_rank_terms,
    build_window_terms,
    compute_transforms,
)
from causal_core.verdict.diagnosis import Diagnosis
from causal_core.verdict.sample import Sample

# The number of lags and the degree of each candidate polynomial, the simplest first.
_POLYNOMIALS = ((1, 2), (1, 4), (2, 2), (1, 8), (3, 2), (2, 3), (3, 3), (2, 5), (5, 2), (4, 3))


@dataclass(frozen=True)
class Autoregression:
    """The selected model of one series.

    Attributes
    ----------
    absorbed_count : int
        The number of fixed effects of the calendar factors.
    noise_fraction, linear_noise_fraction : float
        The fraction of the variance that is left, with and without nonlinear terms.
    rows : ndarray of int
        The rows at which the series is a response.
    transforms : ndarray of shape (transforms, all rows)
    innovations : ndarray of shape (all rows,)
        The residuals, and NaN outside ``rows``.
    cross_correlation : CrossCorrelation
        For the innovations of the value and of its rank polynomials of degrees 2 to 4.
    """

    terms: Terms
    calendar_factors: tuple[str, ...]
    absorbed_count: int
    noise_fraction: float
    linear_noise_fraction: float
    rows: IndexArray = field(repr=False)
    transforms: FloatArray = field(repr=False)
    innovations: FloatArray = field(repr=False)
    cross_correlation: CrossCorrelation = field(repr=False)

    @property
    def nonlinear_terms(self) -> Products:
        """The products and rank polynomials."""
        products = (term for term in self.terms if isinstance(term, Product))
        return tuple(term for term in products if len(term.factors) > 1 or term.factors[0].transform != VALUE)


def fit_autoregression(
    sample: Sample,
    config: VerdictConfig,
    max_lag: int,
    covariates: dict[int, FloatArray],
    item: tuple[int, Diagnosis],
) -> Autoregression:
    """Start from lag windows, and select calendar factors, single lags, seasonal lags and polynomials.

    ``covariates`` has the transforms of the series that the user holds fixed. Their present and past enter.
    """
    index, diagnosis = item
    values, transforms = diagnosis.values.copy(), compute_transforms(diagnosis, sample, config)
    values[diagnosis.repeated_rows] = np.nan
    selected_rows = np.flatnonzero(sample.is_selected & ~np.isnan(values))
    max_order = min(max_lag, 2 if np.isnan(values).any() else SINGLE_LAG_COUNT)
    # The number of lags that are measured at all of `rows`. It is 0 if most measurements follow a gap.
    order = find_usable_order(values, max_order, selected_rows)
    rows = np.intersect1d(selected_rows, find_complete_rows(values, before=order), assume_unique=True)
    row_count, penalty = min(len(rows), diagnosis.measurement_count), config.term_penalty

    # Curved trends and level shifts would absorb the response to a slow or stepped input. A pair's test adds
    # those of the cause.
    terms: Terms = tuple(
        term for term in exclude_curved_trend(diagnosis.terms) if not isinstance(term, LevelShift)
    )
    terms += build_history_terms(index, max_lag, row_count, config)
    for covariate in covariates:
        terms += build_lag_terms(covariate, [0]) + build_history_terms(covariate, max_lag, row_count, config)
    design, response = Design(sample, covariates | {index: transforms}), transforms[VALUE, rows]
    model = Regression.from_terms(design, response, rows, terms)
    residuals = winsorise(model.fit.residuals)
    factors = select_calendar_factors(sample.calendar_factors, residuals, rows, config.selection_level)
    if factors:
        model = Regression.from_terms(design, response, rows, terms, factors)
    max_single_lag = min(max_lag, row_count // config.rows_per_lag)
    blocks = [build_lag_terms(index, range(1, last + 1)) for last in (8, 16) if last <= max_single_lag]
    # Real cycles vary, so the last one adds to the fixed harmonics.
    if SINGLE_LAG_COUNT < (period := round(get_dominant_period(diagnosis.terms))) < row_count / 6:
        blocks.append(build_lag_terms(index, range(period - 1, period + 3)))
    model = model.select_terms_forward(blocks, row_count, penalty)
    linear_noise_fraction = model.fit.variance

    # Without a curve at its own long delay, a series would be predicted by its effects, which store its past.
    rank_columns = transforms[RANK : RANK + 4].T
    correlations = CrossCorrelation(rank_columns - rank_columns.mean(axis=0), max_lag).correlate_residuals(
        model.scatter_rows(winsorise(model.fit.residuals), 0.0), max_lag
    )
    if (delay := 1 + int((correlations**2).sum(axis=1).argmax())) > 2:
        block = build_lag_terms(index, [delay]) + build_rank_terms(index, delay, MAX_RANK_DEGREE)
        model = model.select_terms_forward([block], row_count, penalty, 2 * np.log(max_lag))
    blocks = [
        build_polynomial_terms(index, range(1, lag_count + 1), degree)
        for lag_count, degree in _POLYNOMIALS
        if lag_count <= order + 1
    ]
    blocks[3:3] = [build_rank_terms(index, lag) for lag in (1, 2, 3)]
    model = model.select_terms_forward(blocks, row_count, penalty)

    # A cause also acts from unselected rows, where AR(1) residuals approximate its innovations.
    columns = transforms[[VALUE, RANK + 1, RANK + 2, RANK + 3]].T
    centred = columns - columns.mean(axis=0)
    slopes = (centred[1:] * centred[:-1]).sum(axis=0) / ((centred**2).sum(axis=0) + 1e-300)
    prewhitened = (centred - slopes * np.roll(centred, 1, axis=0)) * ~sample.is_selected[:, None]
    prewhitened[rows] = model.fit.residualise(model.fixed_effects.absorb(columns[rows]))
    prewhitened[rows, 0] = winsorise(prewhitened[rows, 0])
    return Autoregression(
        model.terms,
        factors,
        model.fixed_effects.parameter_count,
        model.fit.variance,
        linear_noise_fraction,
        rows,
        transforms,
        model.scatter_rows(model.fit.residuals),
        CrossCorrelation(prewhitened, max_lag),
    )


def build_history_terms(series: int, max_lag: int, row_count: int, config: VerdictConfig) -> Products:
    """Return as many of the HAR lag windows as ``row_count`` rows support."""
    return build_window_terms(series, build_har_windows(max_lag)[: max(2, row_count // config.rows_per_lag)])
