"""The periodogram, its peaks, and harmonic regression at a known period."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import next_fast_len, rfft
from scipy.ndimage import median_filter

from causal_core.arrays import FloatArray, IndexArray
from causal_core.stats.regression import compute_pseudo_inverse
from causal_core.stats.trends import fit_linear_trend

MAX_HARMONICS = 12
_OVERSAMPLING = 8  # grid points per Fourier frequency
_BACKGROUND_WINDOW = 31  # Fourier frequencies in the running median
_MAX_PHASE_DRIFT = 0.1  # in cycles over the whole record


@dataclass(frozen=True)
class Periodogram:
    """A periodogram on an oversampled grid from 0 to 0.5 cycles per step.

    Attributes
    ----------
    power : ndarray of shape (frequencies,)
    ratio : ndarray of shape (frequencies,)
        ``power`` divided by the background spectrum.
    span : int
        The length of the record, in steps.
    """

    power: FloatArray
    ratio: FloatArray
    span: int

    @classmethod
    def from_values(cls, values: FloatArray, times: IndexArray, *, min_cycles: int = 3) -> Periodogram:
        """Compute the periodogram of centred ``values`` at integer ``times``.

        Values that share a time are summed. Frequencies with fewer than ``min_cycles`` cycles in the record
        get zero power.
        """
        span = int(np.ptp(times)) + 1
        fft_size = 2 * next_fast_len(span // 2 + 1, real=True)
        signal = np.bincount(times - times.min(), values, _OVERSAMPLING * fft_size)
        power = np.abs(rfft(signal)) ** 2
        # A running median is biased on a steep spectrum, so prewhiten with an AR(1) filter.
        ar_coefficient = np.clip(signal[1:] @ signal[:-1] / (signal @ signal + 1e-300), 0, 0.99)
        filter_gain = 1 + ar_coefficient**2 - 2 * ar_coefficient * np.cos(np.linspace(0, np.pi, len(power)))
        window = min(_BACKGROUND_WINDOW, fft_size // 2)
        medians = median_filter((power * filter_gain)[::_OVERSAMPLING], window, mode="mirror")
        # The median of an exponential variable is log(2) times its mean.
        grid = np.arange(len(power)) / _OVERSAMPLING
        background = np.interp(grid, np.arange(len(medians)), medians / np.log(2))
        power[: max(min_cycles * len(signal) // span, 1)] = 0
        return cls(power, power / (background / filter_gain + 1e-12 * power.mean() + 1e-300), span)

    def find_peak_frequency(self, *, min_ratio: float = 0.0) -> float | None:
        """Return the strongest frequency whose ``ratio`` exceeds ``min_ratio``, in cycles per step."""
        amplitudes = np.sqrt(self.power)
        peak_index = int((amplitudes * (self.ratio > min_ratio)).argmax())
        if peak_index == 0:
            return None
        left, peak, right = np.append(amplitudes, amplitudes[-2])[peak_index - 1 : peak_index + 2]
        # Removing a strong cycle needs its exact frequency, so refine the grid by parabolic interpolation.
        offset = (right - left) / (2 * (2 * peak - left - right)) if peak > max(left, right) else 0.0
        frequency = float(peak_index + offset) / (2 * len(amplitudes) - 2)
        # Calendar cycles have integer periods. Prefer one if its phase stays close over the record.
        rounded = 1 / round(1 / frequency)
        return rounded if abs(rounded - frequency) * self.span < _MAX_PHASE_DRIFT else frequency

    def get_ratio(self, frequency: float) -> float:
        """Return ``ratio`` at the grid point nearest to ``frequency``."""
        return float(self.ratio[round(frequency * (2 * len(self.ratio) - 2))])


def build_fourier_matrix(times: FloatArray | IndexArray, frequencies: FloatArray) -> FloatArray:
    """Return all cosines and then all sines, with shape (times, 2 × frequencies)."""
    cycles = np.outer(times, frequencies)
    angles = 2 * np.pi * (cycles - np.floor(cycles))
    # At the Nyquist frequency the sine is rounding error, which must not act as a regressor.
    is_nyquist = np.abs(frequencies - 0.5) <= 1e-8
    return np.hstack([np.cos(angles), np.where(is_nyquist, 0.0, np.sin(angles))])


def fit_mean_cycle(
    values: FloatArray,
    times: FloatArray,
    period: float,
    replicates: IndexArray,
    harmonics: int = MAX_HARMONICS,
) -> FloatArray:
    """Fit a harmonic regression about each replicate's linear trend, and return the cyclic component.

    Parameters
    ----------
    values, times : ndarray of shape (rows,)
    period : float
        In the units of ``times``. Up to an integer period of 24, the default fit equals each phase's mean.
    replicates : ndarray of shape (rows,)
        The replicate index of each row.
    harmonics : int
        The maximum number of harmonics.
    """
    observed = ~np.isnan(values)
    design = build_fourier_matrix(times, np.arange(1, min(period // 2, harmonics) + 1) / period)
    # Detrending the regressors equals fitting trend and cycle jointly (Frisch–Waugh–Lovell).
    trends = [fit_linear_trend(np.where(observed, column, np.nan), times, replicates) for column in design.T]
    detrended = (design - np.column_stack(trends))[observed]
    inverse_gram = compute_pseudo_inverse(detrended.T @ detrended, 1e-9)
    return design @ (inverse_gram @ (detrended.T @ values[observed]))
