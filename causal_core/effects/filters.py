"""The linear filters from which a transfer function is built, and the padded time axis that they run on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dtbtrs

from causal_core.arrays import FloatArray, IndexArray, find_complete_rows
from causal_core.stats.trends import compute_group_means

MAX_HORIZON = 1000
_MIN_HORIZON = 12  # unless the replicates are shorter
_GRID_RATIO = 1.7  # between neighbouring time constants, and between neighbouring window widths
_MIN_TIME_CONSTANT = 0.7
_MAX_WINDOW_WIDTH = 64


class Filter(NamedTuple):
    """The filter ``1 / denominator(B)`` in the lag operator B, times ``1 - B**width`` if ``width`` is set.

    The default is the identity. With the denominator ``1 - B`` and a width, it is a moving sum.
    """

    denominator: tuple[float, ...] = (1.0,)
    width: int = 0

    def apply(self, values: FloatArray, starts: IndexArray | None = None) -> FloatArray:
        """Filter ``values``, of shape (rows,), from a zero state at row 0 and at each of ``starts``."""
        order = len(self.denominator) - 1
        if order:
            # A recursive filter is a banded triangular solve. This avoids the slow import of scipy.signal.
            bands = np.tile(self.denominator, (len(values), 1)).T
            if starts is not None:
                for lag in range(1, order + 1):
                    bands[lag:, starts - lag] = 0
            values = dtbtrs(bands, values, uplo="L", diag="U")[0]
        if self.width:
            values = np.concatenate([values[: self.width], values[self.width :] - values[: -self.width]])
        return values


class Term(NamedTuple):
    """A filter whose response starts after ``delay`` steps."""

    filter: Filter
    delay: int

    def build_derivatives(self) -> list[Term]:
        """Return the terms that span this term's derivatives with respect to its filter's parameters.

        A regression that includes them takes one Gauss–Newton step from the grid of filters, and its
        covariance includes the uncertainty of those parameters.
        """
        denominator, width = self.filter
        if width:
            half_width = max(width // 4, 1)
            return [Term(Filter(denominator, 2 * half_width), self.delay + width - half_width)]
        squared = Filter(tuple(np.convolve(denominator, denominator).tolist()))
        return [Term(squared, self.delay + lag) for lag in range(1, max(len(denominator), 2))]

    def compute_grid_spacing(self, horizon: int) -> float:
        """Return the coefficient of a derivative term, relative to this term's, at a neighbouring filter."""
        denominator, width = self.filter
        if width:
            return 1.0
        return float(np.log(_GRID_RATIO) * max(min(sum(denominator), 0.4), 1 / horizon))

    def compute_impulse_response(self, horizon: int) -> FloatArray:
        """Return the response to a unit impulse at lags 0 to ``horizon``."""
        return self.filter.apply((np.arange(horizon + 1) == self.delay).astype(float))


def build_exponential_filter(time_constant: float) -> Filter:
    """Return the first-order filter whose impulse response decays by 1/e in ``time_constant`` steps."""
    return Filter((1.0, -float(np.exp(-1 / time_constant))))


def compute_horizon(replicates: IndexArray) -> int:
    """Return the longest lag at which a record with these ``replicates`` can show a response."""
    length = int(np.median(np.bincount(replicates)[replicates]))
    return min(max(length // 3, min(length - 2, _MIN_HORIZON), 2), MAX_HORIZON)


@lru_cache(maxsize=16)
def build_filter_grid(horizon: int) -> tuple[tuple[Filter, ...], FloatArray]:
    """Return the candidate filters for responses of up to ``horizon`` steps, and their impulse responses.

    They are the identity, first-order filters, moving sums and the integrator.
    """
    scales = _MIN_TIME_CONSTANT * _GRID_RATIO ** np.arange(20)
    widths = [round(scale) for scale in scales if 2.5 < scale <= min(horizon / 2, _MAX_WINDOW_WIDTH)]
    filters = (
        Filter(),
        *(build_exponential_filter(scale) for scale in scales if scale <= horizon / 2),
        *(Filter((1.0, -1.0), width) for width in widths),
        Filter((1.0, -1.0)),
    )
    return filters, np.array([Term(candidate, 0).compute_impulse_response(horizon) for candidate in filters])


@dataclass(frozen=True)
class PaddedAxis:
    """A time axis with extra rows before each replicate, so that no lag reaches the previous replicate.

    Attributes
    ----------
    positions : ndarray of shape (rows,)
        The padded index of each row.
    starts : ndarray of shape (replicates,)
        The padded index at which each replicate's padding starts.
    """

    positions: IndexArray
    starts: IndexArray

    @classmethod
    def from_replicates(cls, replicates: IndexArray, max_lag: int) -> PaddedAxis:
        """Pad for terms with delays of up to ``max_lag``. Each replicate's rows must be consecutive."""
        is_first = np.diff(replicates, prepend=replicates[0] - 1) != 0
        padding = max_lag + 2 * min(_MAX_WINDOW_WIDTH, compute_horizon(replicates))
        positions = np.arange(len(replicates)) + padding * np.cumsum(is_first)
        return cls(positions, positions[is_first] - padding)

    @property
    def size(self) -> int:
        """The number of padded rows."""
        return int(self.positions[-1]) + 1

    def pad_with_zeros(self, values: FloatArray, rows: IndexArray | slice = slice(None)) -> FloatArray:
        """Return a padded series that holds ``values`` at ``rows``, and 0 elsewhere."""
        padded = np.zeros(self.size)
        padded[self.positions[rows]] = values
        return padded

    def pad_with_expectations(self, values: FloatArray) -> FloatArray:
        """Pad centred ``values``, and fill the padding and each NaN with its expectation under an AR(1)."""
        rows = find_complete_rows(values)
        known, padded = self.positions[rows], self.pad_with_zeros(values[rows], rows)
        spacings = np.diff(known)
        spacing = np.sort(spacings)[len(spacings) // 2]
        earlier, later = padded[known[:-1][spacings == spacing]], padded[known[1:][spacings == spacing]]
        correlation = earlier @ later / (np.linalg.norm(earlier) * np.linalg.norm(later) + 1e-300)
        decay = np.clip(correlation, 1e-9, 1 - 1e-9) ** (1 / spacing)

        is_unknown = np.ones(self.size, dtype=bool)
        is_unknown[known] = False
        unknown = np.flatnonzero(is_unknown)
        following = np.searchsorted(known, unknown)
        neighbours = known[np.clip([following - 1, following], 0, len(known) - 1)]
        segments = np.searchsorted(self.starts, [unknown, *neighbours], side="right")
        is_usable = (segments[1:] == segments[0]) & [following > 0, following < len(known)]
        before, after = np.where(is_usable, decay ** np.abs(neighbours - unknown), 0.0)
        weights = np.array([before * (1 - after**2), after * (1 - before**2)]) / (1 - (before * after) ** 2)
        padded[unknown] = (weights * padded[neighbours]).sum(axis=0)
        return padded


class FilterBank:
    """Build the design columns of one padded input, and cache each filter's output."""

    def __init__(self, axis: PaddedAxis, padded: FloatArray) -> None:
        self.axis, self.padded = axis, padded
        self._outputs: dict[Filter, FloatArray] = {}

    @classmethod
    def from_series(cls, axis: PaddedAxis, values: FloatArray, replicates: IndexArray) -> FilterBank:
        """Centre ``values`` within each replicate, and fill their gaps and their unknown past."""
        return cls(axis, axis.pad_with_expectations(values - compute_group_means(values, replicates)))

    def build_columns(self, terms: Sequence[Term], rows: IndexArray) -> FloatArray:
        """Return each term's output at ``rows``, with shape (terms, rows)."""
        positions = self.axis.positions[rows]
        columns = np.empty((len(terms), len(rows)))
        for column, term in zip(columns, terms, strict=True):
            if term.filter not in self._outputs:
                self._outputs[term.filter] = term.filter.apply(self.padded, self.axis.starts)
            self._outputs[term.filter].take(positions - term.delay, out=column, mode="clip")
        return columns
