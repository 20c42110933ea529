"""Recover the measurements of a series whose gaps were filled by a cubic spline, and then perhaps rounded."""

import numpy as np
from scipy.fft import next_fast_len
from scipy.ndimage import map_coordinates

from causal_core.arrays import FloatArray, IndexArray

_STRIDES = (64, 32, 16, 8, 4, 2, 1)
_MIN_PERIOD, _MAX_PERIOD = 2.9, 6.5  # in strides
_MIN_KNOT_COUNT = 16
_MAX_ERROR_RATIO, _MAX_UNREFINED_ERROR_RATIO = 0.15, 0.6
_MIN_CHANGE_AUTOCORRELATION = -0.8  # the changes between white-noise measurements have -0.5


def find_spline_knots(series: FloatArray, resolution: float) -> IndexArray:
    """Return regularly spaced rows from which a cubic spline reproduces ``series``, or no rows.

    Any smooth series is close to such a spline. Only a filled one is much closer than to a spline through
    the rows halfway between them. ``resolution`` is the increment to which the values were rounded.
    """
    for stride in _STRIDES:
        grid = _estimate_knot_grid(series, stride)
        if grid and (knots := _fit_knots(series, *grid, resolution)) is not None:
            # The peaks and troughs of a wave reproduce it too.
            changes = np.diff(series[knots]) - np.diff(series[knots]).mean()
            if changes[1:] @ changes[:-1] > _MIN_CHANGE_AUTOCORRELATION * (changes @ changes):
                return knots
    return np.empty(0, np.intp)


def _fit_knots(series: FloatArray, period: float, start: float, resolution: float) -> IndexArray | None:
    """Return the knots near this grid that reproduce ``series`` best, or None if the midpoints do as well."""

    def compute_error(shift: float) -> float:
        return _compute_spline_error(series, _list_knots(series, period, start + shift * period))

    reference_error = compute_error(1 / 2)
    if not compute_error(0) < _MAX_UNREFINED_ERROR_RATIO * reference_error < np.inf:
        return None
    error, shift = min((compute_error(shift), shift) for shift in np.linspace(-1 / 8, 1 / 8, 9))
    rounding_error = min(resolution / 4, error / 2)
    is_close = error - rounding_error < _MAX_ERROR_RATIO * reference_error
    return _list_knots(series, period, start + shift * period) if is_close else None


def _estimate_knot_grid(series: FloatArray, stride: int) -> tuple[float, float] | None:
    """Return the period and the first row at which the fourth difference peaks, or None for a rough series.

    A spline's fourth difference is zero except where it spans a knot. A wide ``stride`` lifts it above the
    rounding error.
    """
    if len(series) < _MIN_KNOT_COUNT * _MIN_PERIOD * stride:
        return None
    second = series[: -2 * stride] - 2 * series[stride:-stride] + series[2 * stride :]
    sizes = np.abs(second[: -2 * stride] - 2 * second[stride:-stride] + second[2 * stride :])
    is_complete = ~np.isnan(sizes)
    if not sizes[is_complete].sum() < 2 * np.abs(second[stride:-stride][is_complete]).sum():
        return None
    fft_size = next_fast_len(12 * len(series), real=True)
    frequencies = np.fft.rfftfreq(fft_size)
    is_allowed = (frequencies * stride <= 1 / _MIN_PERIOD) & (frequencies * stride >= 1 / _MAX_PERIOD)
    spectrum = np.fft.rfft(np.nan_to_num(sizes - np.nanmean(sizes)), fft_size)[is_allowed]
    peak = np.abs(spectrum).argmax()
    period = 1 / frequencies[is_allowed][peak]
    return period, 2 * stride - period * np.angle(spectrum[peak]) / (2 * np.pi)


def _list_knots(series: FloatArray, period: float, start: float) -> IndexArray:
    """Return the rows nearest to ``start`` plus a multiple of ``period`` that have a value."""
    rows = np.arange(start % period - period, len(series), period).round().astype(np.intp)
    rows = rows[(rows >= 0) & (rows < len(series))]
    return rows[~np.isnan(series[rows])]


def _compute_spline_error(series: FloatArray, knots: IndexArray) -> float:
    """Return the mean distance between ``series`` and the cubic spline through ``knots``."""
    if len(knots) < _MIN_KNOT_COUNT:
        return np.inf
    rows = np.arange(knots[2], knots[-3])
    positions = np.interp(rows, knots, np.arange(len(knots)))
    return float(
        np.nanmean(np.abs(map_coordinates(series[knots], [positions], mode="mirror") - series[rows]))
    )
