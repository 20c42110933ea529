"""Step 1: which values are measurements, the scale on which they are tested, and deterministic terms."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto

import numpy as np
from scipy.ndimage import median_filter
from scipy.special import chdtrc

from causal_core.arrays import FloatArray, IndexArray, find_complete_rows
from causal_core.preprocessing.interpolation import (
    estimate_period,
    find_forward_filled_rows,
    find_interpolated_rows,
)
from causal_core.stats.deterministic import (
    DeterministicDesign,
    DeterministicTerm,
    FourierTerm,
    LevelShift,
    exclude_curved_trend,
    filter_cycle_terms,
    select_deterministic_terms,
)
from causal_core.stats.lags import build_lag_matrix
from causal_core.stats.regression import VARIANCE_TOLERANCE, LeastSquares, standardise
from causal_core.stats.trends import compute_group_means, fit_linear_trend
from causal_core.stats.unit_root import adfuller
from causal_core.validation import InputError
from causal_core.verdict.config import VerdictConfig
from causal_core.verdict.sample import Sample

_EVENT_LAGS = np.arange(-8, 9)  # at which another series may respond to an outlier, or cause it


class Flaw(Enum):
    """Why a series cannot be tested."""

    EMPTY = auto()
    TOO_SHORT = auto()
    SHARED_AND_TOO_SHORT = auto()
    CONSTANT = auto()
    NEARLY_CONSTANT = auto()
    FUNCTION_OF_TIME = auto()


@dataclass(frozen=True)
class Diagnosis:
    """One series, on its own.

    Attributes
    ----------
    measurement_count, change_count : int
        The selected measurements, and how often they change. Replicates that agree count once.
    required_count : int
        The measurements that a test needs.
    imputed_count, outlier_count : int
        The values that are treated as missing.
    period : int
        The rows from one measurement to the next, if that is regular.
    is_logged, is_differenced, is_counter : bool
        Whether it is tested in logarithms or in first differences, and whether it only rises or falls.
    is_discrete : bool
        Whether many values are tied, as on a rating scale or at a detection limit.
    is_stepped : bool
        Whether most measurements equal the one before.
    has_unit_root : bool
        Whether the augmented Dickey–Fuller test fails to reject a random walk.
    terms : tuple of FourierTerm and LevelShift
    calendar_factors : tuple of str
        Those that its regressions absorb.
    flaw : Flaw or None
    copy_of : str or None
        The series that it repeats, in any units. That series is tested for both.
    noise_fraction, linear_noise_fraction : float
        The fraction of the variance that its autoregression leaves, with and without nonlinear terms.
    measurements, values : ndarray of shape (rows,)
        In its own units, and as it is tested: transformed, and standardised within each replicate.
    repeated_rows : ndarray of int
        Rows that only repeat the last measurement. They are regressors, but no responses.
    """

    name: str
    measurement_count: int = 0
    required_count: int = 0
    change_count: int = 0
    imputed_count: int = 0
    outlier_count: int = 0
    period: int = 1
    is_logged: bool = False
    is_differenced: bool = False
    is_counter: bool = False
    is_discrete: bool = False
    is_stepped: bool = False
    has_unit_root: bool = False
    terms: tuple[DeterministicTerm, ...] = ()
    calendar_factors: tuple[str, ...] = ()
    flaw: Flaw | None = None
    copy_of: str | None = None
    noise_fraction: float = 1.0
    linear_noise_fraction: float = 1.0
    measurements: FloatArray = field(default_factory=lambda: np.empty(0), repr=False, compare=False)
    values: FloatArray = field(default_factory=lambda: np.empty(0), repr=False, compare=False)
    repeated_rows: IndexArray = field(default_factory=lambda: np.empty(0, np.intp), repr=False, compare=False)

    @property
    def is_persistent(self) -> bool:
        """Whether it has a unit root, a trend or a level shift."""
        return self.has_unit_root or len(self.terms) > len(filter_cycle_terms(self.terms))

    @property
    def is_deterministic(self) -> bool:
        """Whether its own past leaves next to no noise, by nonlinear terms or without a unit root."""
        is_nonlinear_map = self.noise_fraction < min(0.05, self.linear_noise_fraction / 2)
        return is_nonlinear_map or (self.noise_fraction < 1e-4 and not self.has_unit_root)


def diagnose_series(sample: Sample, config: VerdictConfig, index: int) -> Diagnosis:
    """Mask the values of series ``index`` that are no measurements, and transform the rest."""
    name, measurements = sample.names[index], sample.values[:, index].copy()
    if np.isnan(measurements).all():
        return Diagnosis(name, flaw=Flaw.EMPTY)
    scaled = measurements / (np.nanmax(np.abs(measurements)) or 1.0)  # differences stay finite in any units
    is_counter = _is_running_total(scaled, config)
    # A running total is linear wherever its increments repeat.
    is_interpolated = find_interpolated_rows(scaled) & (not is_counter)
    is_repeated = find_forward_filled_rows(scaled)
    outlier_rows = _find_outlier_rows(np.where(is_interpolated, np.nan, scaled), config)
    if _are_events(sample, index, outlier_rows, config):
        outlier_rows = outlier_rows[:0]
    measurements[is_interpolated] = measurements[outlier_rows] = np.nan
    is_measured = ~np.isnan(measurements) & ~is_repeated
    rows = np.flatnonzero(is_measured & sample.is_selected)
    distinct_count = len(np.unique(sample.times[rows] + 1j * measurements[rows]))
    is_change = (measurements[rows[1:]] != measurements[rows[:-1]]) & (np.diff(sample.replicates[rows]) == 0)
    diagnosis = Diagnosis(
        name,
        measurement_count=distinct_count,
        required_count=config.min_measurements,
        change_count=int(is_change.sum()),
        imputed_count=int((is_interpolated | is_repeated).sum()),
        outlier_count=len(outlier_rows),
        period=estimate_period(np.flatnonzero(is_measured)),
    )
    if distinct_count < config.min_measurements:
        is_shared = distinct_count < len(rows)
        return replace(diagnosis, flaw=Flaw.SHARED_AND_TOO_SHORT if is_shared else Flaw.TOO_SHORT)
    modal_count = np.unique(measurements[rows], return_counts=True)[1].max()
    if diagnosis.change_count < 2 or len(rows) - modal_count < 3:
        return replace(diagnosis, flaw=Flaw.NEARLY_CONSTANT if diagnosis.change_count else Flaw.CONSTANT)
    diagnosis = replace(
        diagnosis,
        is_counter=is_counter,
        is_discrete=bool(modal_count > config.max_tie_fraction * len(rows)),
        is_stepped=not is_counter and diagnosis.change_count < len(rows) / 2,
        measurements=measurements,
        repeated_rows=np.flatnonzero(is_repeated),
    )
    return _transform_series(sample, config, diagnosis)


def _transform_series(sample: Sample, config: VerdictConfig, diagnosis: Diagnosis) -> Diagnosis:
    """Choose the scale and the deterministic terms."""
    values, is_stepped = standardise(diagnosis.measurements)[0], diagnosis.is_stepped
    if diagnosis.is_counter:
        values = np.diff(values, prepend=np.nan)
        if not np.nanstd(values) > 1e-6 * np.abs(np.nanmean(values)):
            return replace(diagnosis, flaw=Flaw.FUNCTION_OF_TIME)
        values = standardise(values)[0]
    values, is_logged = _select_log_scale(values, config)
    values = standardise(remove_replicate_levels(values, sample, config))[0]
    short_error, long_error = (_compute_forecast_error(values, order) for order in (2, 8))
    if not is_stepped and long_error < VARIANCE_TOLERANCE:
        return replace(diagnosis, flaw=Flaw.FUNCTION_OF_TIME)
    # On a finely sampled flow, longer lags keep reducing the forecast error.
    is_smooth = long_error < short_error / 2
    is_differenced = bool(not is_smooth and _is_integrated_twice(values, config))
    if is_differenced:
        values = standardise(np.diff(values, prepend=np.nan))[0]
    elif is_smooth:
        values = _add_dither(values, config.dither)

    design, rows = DeterministicDesign(sample.times), find_complete_rows(values)
    terms = select_deterministic_terms(values, design)
    chosen = filter_cycle_terms(terms) if is_stepped else _limit_terms(values, design, terms, config)
    chosen, terms = map(sample.adjustment.override_terms, (chosen, terms))
    if (
        not is_stepped
        and LeastSquares.from_blocks(values[rows], design.build_matrix(rows, terms)).variance < 2e-6
    ):
        return replace(diagnosis, flaw=Flaw.FUNCTION_OF_TIME)
    cycles = filter_cycle_terms(terms)
    cycle_columns = design.build_matrix(np.arange(len(values)), cycles)
    return replace(
        diagnosis,
        is_logged=is_logged,
        is_differenced=is_differenced or diagnosis.is_counter,
        has_unit_root=adfuller(values, controls=cycle_columns).p_value > config.hint_level,
        terms=chosen,
        values=values,
    )


def diagnose_covariate(sample: Sample, config: VerdictConfig, index: int) -> Diagnosis:
    """Standardise a series that is only held fixed. It is neither cleaned nor tested."""
    name, measurements = sample.names[index], sample.values[:, index]
    if len(np.unique(measurements[~np.isnan(measurements)])) < 2:
        raise InputError(
            f"'{name}' never changes, so there is nothing to adjust for. Leave it out of adjust."
        )
    values = remove_replicate_levels(standardise(measurements)[0], sample, config)
    return Diagnosis(name, measurements=measurements, values=values)


def has_replicate_trends(sample: Sample, config: VerdictConfig) -> bool:
    """Return whether each replicate is long enough for a trend of its own, and the user allows trends."""
    is_long = sample.replicate_length >= config.short_panel_length
    return sample.is_pooled and is_long and sample.adjustment.trend != 0


def remove_replicate_levels(values: FloatArray, sample: Sample, config: VerdictConfig) -> FloatArray:
    """Subtract each replicate's linear trend, or only its mean from a lone series or a short panel."""
    if has_replicate_trends(sample, config):
        return values - fit_linear_trend(values, sample.times.astype(float), sample.replicates)
    return values - compute_group_means(values, sample.replicates)


def _limit_terms(
    values: FloatArray,
    design: DeterministicDesign,
    terms: tuple[DeterministicTerm, ...],
    config: VerdictConfig,
) -> tuple[DeterministicTerm, ...]:
    """Drop the terms that would absorb the signal of a slow input.

    These are frequent level shifts, high trend degrees, and the curvature of a trend to which the series
    does not revert: that trend is stochastic, and removing it biases the tests.
    """
    keeps_shifts = sum(isinstance(term, LevelShift) for term in terms) <= config.max_level_shifts
    terms = tuple(
        term
        for term in terms
        if (term.degree <= config.max_trend_degree if isinstance(term, FourierTerm) else keeps_shifts)
    )
    rows = find_complete_rows(values)
    residuals = LeastSquares.from_blocks(values[rows], design.build_matrix(rows, terms)).residuals
    is_reverting = residuals[1:] @ residuals[:-1] < config.max_trend_autocorrelation * (residuals @ residuals)
    return terms if is_reverting else exclude_curved_trend(terms)


def _is_running_total(values: FloatArray, config: VerdictConfig) -> bool:
    """Return whether the series changes often, and always in one direction."""
    changes = np.diff(values)
    decrease_count, increase_count = int((changes < 0).sum()), int((changes > 0).sum())
    return min(decrease_count, increase_count) == 0 and decrease_count + increase_count >= config.min_changes


def _find_outlier_rows(values: FloatArray, config: VerdictConfig) -> IndexArray:
    """Return the rows whose distance from a running median is ``outlier_ratio`` times its top percentile."""
    rows = find_complete_rows(values)
    if len(rows) < config.min_measurements:
        return rows[:0]
    deviations = np.abs(values[rows] - median_filter(values[rows], 5, mode="mirror"))
    nonzero = np.sort(deviations[deviations > 1e-9 * np.quantile(np.abs(values[rows]), 0.9)])
    if len(nonzero) < 3:
        return rows[:0]
    return rows[deviations > config.outlier_ratio * nonzero[-3 - len(nonzero) // 100]]


def _are_events(sample: Sample, index: int, rows: IndexArray, config: VerdictConfig) -> bool:
    """Return whether another series changes unusually at a fixed lag from the outliers at ``rows``.

    Fisher's method combines the ranks of those changes. One repeated value that other series show on the
    same rows is a code for missing data, and no event.
    """
    if len(rows) < 3:
        return False
    lagged_rows = np.clip(rows + _EVENT_LAGS[:, None], 0, len(sample.values) - 1)
    ranks = np.delete(sample.change_p_values[lagged_rows], index, axis=2)
    p_values = chdtrc(2 * len(rows), -2 * np.log(ranks).sum(axis=1))
    is_significant = p_values < config.selection_level / p_values.size
    is_code = len(np.unique(sample.values[rows, index])) == 1 and is_significant[_EVENT_LAGS == 0].any()
    return bool(is_significant.any() and not is_code)


def _select_log_scale(values: FloatArray, config: VerdictConfig) -> tuple[FloatArray, bool]:
    """Choose between a skewed series and its shifted logarithm by Box–Cox likelihood, in any units."""
    skewness = np.nanmean(values**3)
    rows = find_complete_rows(values)
    if abs(skewness) < 0.5 or len(np.unique(values[rows])) < 3:
        return values, False
    heights = values * np.sign(skewness) - np.nanmin(values * np.sign(skewness))
    logs = np.log(heights + np.quantile(heights[heights > 0], 0.25))
    # Both scales get the same regressors, so that nonlinear dynamics do not favour the logarithm.
    lags = [
        build_lag_matrix(series[rows], np.arange(2, len(rows)), range(1, 3))
        for series in (values, values**2, logs)
    ]
    raw_variance, log_variance = (
        LeastSquares.from_blocks(series[rows[2:]], *lags).variance for series in (values, logs)
    )
    if np.log(raw_variance / log_variance) / 2 - logs[rows[2:]].mean() > config.log_gain:
        return logs * np.sign(skewness), True
    return values, False


def _is_integrated_twice(values: FloatArray, config: VerdictConfig) -> bool:
    """Return whether the first differences are smooth and may have a unit root themselves."""
    changes = np.diff(values, prepend=np.nan)
    if len(find_complete_rows(changes)) < config.min_measurements:
        return False
    is_smooth = _compute_forecast_error(changes, 1) < np.nanvar(changes) / 5
    return bool(is_smooth and adfuller(changes).p_value > config.selection_level)


def _add_dither(values: FloatArray, scale: float) -> FloatArray:
    """Add white noise: a noise-free flow leaves smooth residuals, which any smooth series would fit."""
    # The positions of the extremes seed the noise, so that no name, unit or column order changes it.
    extreme_rows = np.argsort(-np.abs(np.nan_to_num(values)).round(6), kind="stable")[:8]
    noise = np.random.default_rng(extreme_rows).standard_normal(len(values))
    return values + scale * noise * np.sign(values[extreme_rows[0]])


def _compute_forecast_error(values: FloatArray, order: int) -> float:
    """Return the residual variance of an autoregression on the present values."""
    present = values[find_complete_rows(values)]
    lags = build_lag_matrix(present, np.arange(order, len(present)), range(order + 1))
    return LeastSquares.from_blocks(lags[:, 0], lags[:, 1:]).variance
