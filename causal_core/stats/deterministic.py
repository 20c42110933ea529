"""Deterministic terms: the trends, cycles and level shifts that unlinked series can share."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.ndimage import median_filter

from causal_core.arrays import FloatArray, IndexArray, find_complete_rows
from causal_core.stats.cycles import MAX_HARMONICS, Periodogram, build_fourier_matrix
from causal_core.stats.lags import SINGLE_LAG_COUNT, build_lag_matrix, find_usable_order
from causal_core.stats.regression import LeastSquares, winsorise

_MAX_CYCLES, _MAX_LEVEL_SHIFTS = 4, 6
_MIN_MODULATED_RATIO, _MIN_HARMONIC_RATIO = 60.0, 5.0  # power divided by the background spectrum
_LEVEL_SHIFT_CRITICAL_VALUE = 24.0  # a χ² that the maximum over all break dates rarely reaches by chance
_MIN_CUBIC_R2 = 0.1
_DEGREE_PENALTY = 5.0  # χ² per trend degree; high, because long memory resembles a polynomial trend


class FourierTerm(NamedTuple):
    """A cosine and a sine, multiplied by the Legendre polynomial of ``degree`` in time.

    ``frequency`` is in cycles per step. At frequency 0 the term is the polynomial alone.
    """

    frequency: float
    degree: int = 0


class LevelShift(NamedTuple):
    """A step at ``time``, with a pulse dummy for each adjacent row that an autoregression cannot fit."""

    time: int


DeterministicTerm = FourierTerm | LevelShift


class DeterministicDesign:
    """Build and cache the design columns of deterministic terms.

    Parameters
    ----------
    times : ndarray of shape (times,)
        Steps since the start of the record.
    """

    def __init__(self, times: IndexArray) -> None:
        self.times = times
        self._cache: dict[DeterministicTerm, FloatArray] = {
            FourierTerm(0.0, 0): np.ones((1, len(times))),
            FourierTerm(0.0, 1): 2 * times[None] / max(int(times.max()), 1) - 1,
        }

    def build_matrix(self, rows: IndexArray, terms: Iterable[DeterministicTerm]) -> FloatArray:
        """Return the design matrix of ``terms`` at ``rows``, with shape (rows, columns)."""
        blocks = [np.empty((0, len(self.times))), *map(self.get_columns, terms)]
        return np.concatenate(blocks).take(rows, axis=1).T

    def get_columns(self, term: DeterministicTerm) -> FloatArray:
        """Return the cached columns of ``term``, with shape (columns, times)."""
        if term not in self._cache:
            self._cache[term] = self._compute_columns(term)
        return self._cache[term]

    def _compute_columns(self, term: DeterministicTerm) -> FloatArray:
        if isinstance(term, LevelShift):
            pulses = self.times == term.time + np.arange(-1, 3)[:, None]
            return np.vstack([self.times >= term.time, pulses], dtype=float)
        frequency, degree = term
        if degree == 0:
            return np.ascontiguousarray(build_fourier_matrix(self.times, np.array([frequency])).T)
        if frequency:
            return self.get_columns(FourierTerm(frequency)) * self.get_columns(FourierTerm(0.0, degree))
        linear, previous, second_previous = (
            self.get_columns(FourierTerm(0.0, lower_degree)) for lower_degree in (1, degree - 1, degree - 2)
        )
        return (2 - 1 / degree) * linear * previous - (1 - 1 / degree) * second_previous  # Bonnet's recursion


def select_deterministic_terms(
    series: FloatArray, design: DeterministicDesign
) -> tuple[DeterministicTerm, ...]:
    """Select the deterministic terms that improve the autoregression of a series.

    Parameters
    ----------
    series : ndarray of shape (times,)
        Standardised values.
    design : DeterministicDesign
        Holds the time of each value. Replicates may share times.

    Returns
    -------
    tuple of DeterministicTerm
        Cycles (the strongest first), then the trend, then level shifts.
    """
    observed_rows = find_complete_rows(series)
    time_count = int(np.count_nonzero(np.bincount(design.times[observed_rows])))
    series = series.copy()
    series[observed_rows] = _clip_spikes(series[observed_rows])

    mean_fit = LeastSquares.from_blocks(series[observed_rows])
    cubic_fit = mean_fit.add_columns(design.build_matrix(observed_rows, build_trend_terms(3)))
    has_trend = cubic_fit.variance < (1 - _MIN_CUBIC_R2) * mean_fit.variance
    degree, trend_fit = (3, cubic_fit) if has_trend else (0, mean_fit)
    cycle_terms, cycle_count = _select_cycles(trend_fit, design, observed_rows, time_count)

    order = find_usable_order(series, min(SINGLE_LAG_COUNT, time_count // 20), observed_rows)
    rows = find_complete_rows(series, before=order)
    ar_fit = LeastSquares.from_blocks(
        series[rows],
        build_lag_matrix(series, rows, range(1, order + 1)),
        design.build_matrix(rows, build_trend_terms(degree)),
    )
    fit = ar_fit.add_columns(design.build_matrix(rows, cycle_terms))
    # An oscillation that the autoregression explains equally well is stochastic, not deterministic.
    cycle_penalty = 2 * np.log(time_count) * cycle_count + 2 * (fit.rank - ar_fit.rank) + 6
    if ar_fit.variance > 1e-12 and _compute_adjusted_ratio(ar_fit, fit) < cycle_penalty:
        cycle_terms, fit = [], ar_fit

    level_shifts: list[LevelShift] = []
    while len(level_shifts) < min(_MAX_LEVEL_SHIFTS, time_count // 40):
        level_shift = _find_level_shift(fit, design.times[rows])
        if level_shift is None:
            break
        level_shifts.append(level_shift)
        fit = fit.add_columns(design.build_matrix(rows, [level_shift]))

    for higher_degree in (3, 6, 12, 24):
        if degree < higher_degree <= time_count // 12:
            larger_fit = fit.add_columns(design.build_matrix(rows, build_trend_terms(higher_degree)[degree:]))
            if _compute_adjusted_ratio(fit, larger_fit) > _DEGREE_PENALTY * (higher_degree - degree) + 4:
                degree, fit = higher_degree, larger_fit
    return tuple(dict.fromkeys([*cycle_terms, *build_trend_terms(degree), *level_shifts]))


def filter_cycle_terms(terms: Iterable[DeterministicTerm]) -> tuple[FourierTerm, ...]:
    """Return the terms with a non-zero frequency."""
    return tuple(term for term in terms if isinstance(term, FourierTerm) and term.frequency)


def exclude_curved_trend(terms: Iterable[DeterministicTerm]) -> tuple[DeterministicTerm, ...]:
    """Return the terms without trend degrees of 2 and above."""
    return tuple(term for term in terms if isinstance(term, LevelShift) or term.frequency or term.degree < 2)


def get_dominant_period(terms: Iterable[DeterministicTerm]) -> float:
    """Return the period of the strongest cycle in steps, or 0 if there is none."""
    return next((1 / term.frequency for term in filter_cycle_terms(terms)), 0.0)


def build_trend_terms(degree: int) -> list[FourierTerm]:
    """Return the terms of a polynomial trend of ``degree``, without the constant."""
    return [FourierTerm(0.0, power) for power in range(1, degree + 1)]


def _compute_effective_fraction(fit: LeastSquares) -> float:
    """Return the effective sample size divided by the row count.

    Autocorrelated residuals inflate the significance of any low-frequency regressor.
    """
    residuals = fit.residuals
    autocorrelation = max(float(residuals[1:] @ residuals[:-1] / (residuals @ residuals + 1e-300)), 0)
    return (1 - autocorrelation) / (1 + autocorrelation)


def _compute_adjusted_ratio(restricted: LeastSquares, full: LeastSquares) -> float:
    """Return the likelihood ratio of nested fits, scaled to the effective sample size."""
    return restricted.compute_likelihood_ratio(full) * _compute_effective_fraction(full)


def _clip_spikes(values: FloatArray) -> FloatArray:
    """Clip isolated outliers, which would be detected as level shifts and would mask cycles."""
    running_median = median_filter(values, 5, mode="mirror")
    deviations = values - running_median
    limit = 6 * max(np.quantile(np.abs(deviations), 0.9), 0.3 * deviations.std())
    return running_median + np.clip(deviations, -limit, limit)


def _select_cycles(
    fit: LeastSquares, design: DeterministicDesign, rows: IndexArray, time_count: int
) -> tuple[list[FourierTerm], int]:
    """Add spectral peaks to ``fit`` one at a time. Return their terms and the number of peaks."""
    terms: list[FourierTerm] = []
    cycle_count = 0
    while cycle_count < min(_MAX_CYCLES, time_count // 30):
        peak_terms = _find_cycle_terms(fit, design.times[rows], time_count)
        if not peak_terms:
            break
        fit = fit.add_columns(design.build_matrix(rows, peak_terms))
        terms += peak_terms
        cycle_count += 1
    return terms, cycle_count


def _find_cycle_terms(fit: LeastSquares, times: IndexArray, time_count: int) -> list[FourierTerm]:
    """Return the strongest peak of the residual spectrum, with its harmonics and amplitude modulation."""
    periodogram = Periodogram.from_values(fit.residuals, times)
    frequency = periodogram.find_peak_frequency(min_ratio=2 * np.log(time_count) + 2)
    if frequency is None or fit.variance < 1e-8:
        return []
    fundamental = round(frequency, 12)
    multiples = frequency * np.arange(2, min(MAX_HARMONICS, time_count // 20) + 1)
    # Harmonics above the Nyquist frequency are aliased.
    harmonics = np.abs(multiples - multiples.round())[multiples < 0.75].round(12).tolist()
    terms = [FourierTerm(fundamental)]
    terms += [
        FourierTerm(harmonic)
        for harmonic in harmonics
        if periodogram.get_ratio(harmonic) > _MIN_HARMONIC_RATIO
    ]
    if periodogram.get_ratio(frequency) > _MIN_MODULATED_RATIO:
        # Multiplicative seasonality has a second harmonic, and both amplitudes follow the trend.
        frequencies, max_degree = (
            ([fundamental, *harmonics[:1]], 2) if time_count > 200 else ([fundamental], 1)
        )
        terms += [
            FourierTerm(modulated, degree) for modulated in frequencies for degree in range(max_degree + 1)
        ]
    return list(dict.fromkeys(terms))


def _find_level_shift(fit: LeastSquares, times: IndexArray) -> LevelShift | None:
    """Run the sup-LM test for a level shift, which scores all break dates at once."""
    if fit.variance < 1e-12:
        return None
    order = np.argsort(times, kind="stable")
    step_coordinates = fit.basis.T.take(order, axis=1).cumsum(axis=1)
    unexplained = np.arange(1, len(times) + 1) - np.einsum("ij,ij->j", step_coordinates, step_coordinates)
    variances = np.maximum(unexplained, 1e-6) * fit.variance
    statistics = np.cumsum(fit.residuals[order]) ** 2 / variances * _compute_effective_fraction(fit)
    statistics[:5] = statistics[-6:] = 0
    break_index = int(statistics.argmax())
    # One outlier also inflates the statistic, so winsorised residuals must reach half the critical value.
    robust_score = fit.residualise(winsorise(fit.residuals))[order[: break_index + 1]].sum()
    robust_statistic = robust_score**2 / variances[break_index]
    if min(statistics[break_index], 2 * robust_statistic) > _LEVEL_SHIFT_CRITICAL_VALUE:
        return LevelShift(int(times[order[break_index + 1]]))
    return None
