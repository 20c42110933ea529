"""The phase slope index (Nolte et al. 2008): a leading series gains phase as the frequency rises."""

from itertools import permutations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import stdtr

from causal_core.arrays import FloatArray, find_complete_rows
from causal_core.graph import Edge, Graph
from causal_core.methods.measurements import select_measurements
from causal_core.methods.wording import describe_phase_slope
from causal_core.validation import InputError, validate_float, validate_integer

_DEFAULT_SEGMENT_LENGTHS = (32, 16, 8)  # in order of preference
_MIN_SEGMENT_LENGTH = 8
_MIN_SEGMENTS = 5
_MAX_JACKKNIFE_GROUPS = 100


def phase_slope(data: pd.DataFrame | ArrayLike, *, segment: int | None = None, alpha: float = 0.05) -> Graph:
    """Find the series that significantly lead another, over all frequencies.

    Parameters
    ----------
    data : DataFrame or array of shape (times, series)
    segment : int, optional
        The length in rows of the segments over which spectra are averaged. It should be several times the
        longest lag. By default 32, or less on short data.
    alpha : float
        The significance level of each pair's two-sided jackknife test.

    Returns
    -------
    Graph
        Without lags. Undecided if no series leads, since the method cannot distinguish feedback from no link.

    Examples
    --------
    >>> noise = np.random.default_rng(0).normal(size=1000)
    >>> phase_slope(pd.DataFrame({"early": noise[2:], "late": noise[:-2]})).edges
    {('early', 'late')}
    """
    columns, alpha = select_measurements(data), validate_float("alpha", alpha, 0, 1)
    slope_index, standard_error, group_count = estimate_slope_index(_split_segments(columns.values, segment))
    two_sided = 2 * stdtr(group_count - 1, -slope_index / standard_error)
    p_matrix = np.where(slope_index > 1e-9, two_sided, 1.0)  # only the leading direction is tested
    names = columns.names
    p_values = {
        (names[cause], names[effect]): float(p_matrix[cause, effect])
        for cause, effect in permutations(range(len(names)), 2)
    }
    lags: dict[Edge, tuple[int, ...]] = {edge: () for edge, p_value in p_values.items() if p_value < alpha}
    return Graph(
        method="Phase slope index",
        names=names,
        decided=bool(lags),
        lags=lags,
        p_values=p_values,
        reason=describe_phase_slope(has_edges=bool(lags)),
    )


def estimate_slope_index(segments: FloatArray) -> tuple[FloatArray, FloatArray, int]:
    """Estimate the phase slope index of each pair of series.

    Parameters
    ----------
    segments : ndarray of shape (segments, times, series)

    Returns
    -------
    slope_index : ndarray of shape (series, series)
        Entry [i, j] is positive if series i leads series j.
    standard_error : ndarray of shape (series, series)
        By the jackknife over groups of segments.
    group_count : int
    """
    tapered = (segments - segments.mean(axis=1, keepdims=True)) * np.hanning(segments.shape[1])[:, None]
    spectra = np.fft.rfft(tapered, axis=1)[:, 1:]
    groups = np.array_split(spectra, min(len(spectra), _MAX_JACKKNIFE_GROUPS))
    cross_spectra = np.array([np.einsum("sfi,sfj->fij", group, group.conj()) for group in groups])
    # Each sum is recomputed: subtracting a group that holds nearly all the power would leave rounding error.
    leave_one_out = [
        _compute_slope_index(np.delete(cross_spectra, group_index, axis=0).sum(axis=0))
        for group_index in range(len(groups))
    ]
    standard_error = np.sqrt(len(groups) - 1) * np.std(leave_one_out, axis=0)
    return _compute_slope_index(cross_spectra.sum(axis=0)), np.maximum(standard_error, 1e-12), len(groups)


def _compute_slope_index(cross_spectrum: NDArray[np.complex128]) -> FloatArray:
    """Compute the index from a cross-spectrum of shape (frequencies, series, series)."""
    amplitude = np.sqrt(np.maximum(np.einsum("fii->fi", cross_spectrum).real, 1e-100))
    coherency = cross_spectrum / amplitude[:, :, None] / amplitude[:, None, :]
    return (coherency[:-1].conj() * coherency[1:]).sum(axis=0).imag


def _split_segments(values: FloatArray, segment_length: int | None) -> FloatArray:
    """Return rescaled, disjoint, gap-free segments, with shape (segments, times, series)."""
    lengths: tuple[int, ...] = _DEFAULT_SEGMENT_LENGTHS
    if segment_length is not None:
        lengths = (validate_integer("segment", segment_length, _MIN_SEGMENT_LENGTH),)
    for length in lengths:
        starts: list[int] = []
        for row in find_complete_rows(values, after=length - 1).tolist():
            if not starts or row >= starts[-1] + length:
                starts.append(row)
        if len(starts) >= _MIN_SEGMENTS:
            return (values / np.nanmax(np.abs(values), axis=0))[np.add.outer(starts, np.arange(length))]
    raise InputError(
        f"The phase slope index needs {_MIN_SEGMENTS} gap-free segments of {length} rows, and the data has "
        f"{len(starts)}. Give more rows."
    )
