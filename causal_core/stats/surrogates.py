"""Surrogate series, which resemble a given series but are independent of any other."""

from dataclasses import dataclass, field

import numpy as np
from scipy.fft import irfft, rfft

from causal_core.arrays import FloatArray, IndexArray, find_complete_rows
from causal_core.stats.cycles import fit_mean_cycle
from causal_core.validation import InputError

SHIFT_NULL, PHASE_NULL, SEASONAL_NULL = "time shift", "random phases", "seasonal"
NULL_MODELS = (SHIFT_NULL, PHASE_NULL, SEASONAL_NULL)


@dataclass(frozen=True)
class SurrogateTest:
    """A statistic and its null sample.

    Attributes
    ----------
    observed : float
    sample : ndarray of shape (surrogates,)
        The statistic on each surrogate.
    """

    observed: float
    sample: FloatArray = field(repr=False, compare=False)

    @property
    def p_value(self) -> float:
        """The upper-tail p-value. The data counts as one draw, so it is never zero."""
        return float(1 + np.count_nonzero(self.sample >= self.observed - 1e-12)) / (1 + len(self.sample))

    @property
    def band(self) -> tuple[float, float]:
        """The central 95% interval of ``sample``."""
        low, high = np.quantile(self.sample, [0.025, 0.975])
        return float(low), float(high)

    @property
    def is_outside_band(self) -> bool:
        """Whether ``observed`` lies outside ``band``, on either side."""
        low, high = self.band
        return not low <= self.observed <= high


def generate_surrogates(
    series: FloatArray,
    null: str,
    surrogate_count: int,
    rng: np.random.Generator,
    *,
    margin: int = 0,
    period: float = 0,
) -> FloatArray:
    """Draw surrogates of a series. No value is moved across a gap.

    Parameters
    ----------
    series : ndarray of shape (rows,)
    null : {"time shift", "random phases", "seasonal"}
        "time shift" shifts the series circularly, which preserves its dynamics. "random phases" preserves
        its spectrum and its values. "seasonal" preserves its mean cycle and shifts the remainder.
    surrogate_count : int
    rng : numpy.random.Generator
    margin : int
        The minimum shift in steps, limited to a quarter of each segment.
    period : float
        The period of the "seasonal" null, in steps.

    Returns
    -------
    ndarray of shape (rows, surrogate_count)
    """
    if null not in NULL_MODELS:
        raise InputError(f"null is {null!r}. Give '{SHIFT_NULL}', '{PHASE_NULL}' or '{SEASONAL_NULL}'.")
    seasonal = _fit_seasonal_component(series, period) if null == SEASONAL_NULL else np.zeros(len(series))
    surrogates = np.full((len(series), surrogate_count), np.nan)
    for rows in _split_segments(series):
        remainder = series[rows] - seasonal[rows]
        if null == PHASE_NULL:
            randomised = _randomise_phases(remainder, surrogate_count, rng)
        else:
            randomised = _shift_circularly(remainder, surrogate_count, rng, margin)
        surrogates[rows] = seasonal[rows, None] + randomised
    return surrogates


def _split_segments(series: FloatArray) -> list[IndexArray]:
    """Return the row indices of each gap-free segment."""
    observed_rows = find_complete_rows(series)
    return np.split(observed_rows, np.flatnonzero(np.diff(observed_rows) > 1) + 1)


def _shift_circularly(
    values: FloatArray, surrogate_count: int, rng: np.random.Generator, margin: int
) -> FloatArray:
    margin = min(margin, len(values) // 4)
    shifts = rng.integers(margin, len(values) - margin, surrogate_count)
    return np.lib.stride_tricks.sliding_window_view(np.tile(values, 2), len(values))[shifts].T


def _randomise_phases(values: FloatArray, surrogate_count: int, rng: np.random.Generator) -> FloatArray:
    """Draw Ebisuzaki's surrogates, and map their ranks back to the original values."""
    noise = rfft(rng.standard_normal((surrogate_count, len(values))))
    randomised = irfft(rfft(values - values.mean()) * noise / np.abs(noise), len(values))
    surrogates = np.empty_like(randomised)
    np.put_along_axis(surrogates, randomised.argsort(axis=1), np.sort(values), axis=1)
    return surrogates.T


def _fit_seasonal_component(series: FloatArray, period: float) -> FloatArray:
    value_count = len(find_complete_rows(series))
    if not 2 <= period <= value_count / 2:
        raise InputError(f"period is {period:g}. Give from 2 steps to half of the {value_count} values.")
    rows = np.arange(len(series))
    return fit_mean_cycle(series, rows.astype(float), period, np.zeros_like(rows), harmonics=6)
