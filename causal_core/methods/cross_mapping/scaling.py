"""Standardisation of a series, such that a change of units neither makes nor breaks a tie."""

import math
from typing import NamedTuple

import numpy as np

from causal_core.arrays import FloatArray
from causal_core.compiled import kernel
from causal_core.methods.cross_mapping.kd_tree import HASH_MULTIPLIER

_EPSILON = float(np.finfo(np.float64).eps)
_MIN_STANDARD_DEVIATION = 1e-10


class ScaledSeries(NamedTuple):
    """A series as ``mean + scale * values``, in which values that differ only by rounding are equal."""

    values: FloatArray
    mean: float
    scale: float
    tolerance: float  # distances that differ by no more than this are tied; in the units of `values`
    has_duplicates: bool

    @property
    def is_constant(self) -> bool:
        """Whether the series has zero variance."""
        return self.tolerance == 0

    def inverse_transform(self, values: FloatArray) -> FloatArray:
        """Convert scaled ``values`` to the series' original units."""
        return self.mean + self.scale * values

    def match_scale(self, other: ScaledSeries) -> ScaledSeries:
        """Return this series divided by the scale of ``other`` instead of its own."""
        # Beyond these bounds, the smaller series is below the rounding error of the larger one anyway.
        ratio = min(max(self.scale / other.scale, 1e-100), 1e100)
        return self._replace(values=self.values * ratio, scale=other.scale, tolerance=self.tolerance * ratio)


def standardize_series(series: FloatArray) -> ScaledSeries:
    """Scale a copy of ``series``, shape (rows,), to zero mean and unit variance. NaN is preserved."""
    # The copy also avoids a second Numba specialisation for a read-only or strided array.
    return ScaledSeries(*_standardize_in_place(np.array(series, order="C")))


def compute_pearson(observed: FloatArray, estimates: FloatArray) -> float:
    """Compute ρ where ``observed`` is not NaN. Both are standardised roughly, and a constant gives 0."""
    is_observed = ~np.isnan(observed)
    if np.count_nonzero(is_observed) < 2:
        return 0.0
    x, y = (values - values.mean() for values in (observed[is_observed], estimates[is_observed]))
    x_norm, y_norm = np.linalg.norm(x), np.linalg.norm(y)
    if min(x_norm, y_norm) <= _MIN_STANDARD_DEVIATION * math.sqrt(len(x)):
        return 0.0
    return max(-1.0, min(1.0, float(x @ y / (x_norm * y_norm))))


@kernel
def _standardize_in_place(values: FloatArray) -> tuple[FloatArray, float, float, float, bool]:
    """Return the fields of a :class:`ScaledSeries`, overwriting ``values``."""
    value_count, max_magnitude, total, sum_of_squares = 0, 0.0, 0.0, 0.0
    for value in values:
        if not math.isnan(value):
            value_count, max_magnitude = value_count + 1, max(max_magnitude, abs(value))
    # Division by a power of two is exact, and keeps the sums from overflowing.
    prescale = math.ldexp(0.5, math.frexp(max_magnitude)[1])
    for row in range(len(values)):
        values[row] /= prescale
        total += 0.0 if math.isnan(values[row]) else values[row]
    mean = total / value_count
    for value in values:
        sum_of_squares += 0.0 if math.isnan(value) else (value - mean) ** 2
    deviation = math.sqrt(sum_of_squares / value_count)
    if not deviation > 0:
        return np.zeros(len(values)), prescale * mean, 1.0, 0.0, True
    for row in range(len(values)):
        values[row] = (values[row] - mean) / deviation
    # A change of units rounds each value in its last bit, which must neither make nor break a tie.
    tolerance = 1e-12 + 16 * _EPSILON * (max_magnitude / prescale) / deviation
    return values, prescale * mean, prescale * deviation, tolerance, _merge_close_values(values, tolerance)


@kernel
def _merge_close_values(values: FloatArray, tolerance: float) -> bool:
    """Replace each value by the earliest unmerged one within ``tolerance``. Return whether any matched."""
    bit_count = 4
    while 1 << bit_count < 4 * len(values):
        bit_count += 1
    # Keyed on a grid cell of the value. It holds row + 1, or 0 if empty, with linear probing.
    hash_table = np.zeros(1 << bit_count, np.int32)
    mask = len(hash_table) - 1
    cells_per_unit, has_duplicates = 1 / (16 * tolerance), False
    for row in range(len(values)):
        value = values[row]
        if math.isnan(value):
            continue
        matching_row, free_bucket, own_cell = row, 0, math.floor(value * cells_per_unit)
        first_cell = math.floor((value - tolerance) * cells_per_unit)
        last_cell = math.floor((value + tolerance) * cells_per_unit)
        for cell in range(first_cell, last_cell + 1):
            bucket = ((cell * HASH_MULTIPLIER) >> (64 - bit_count)) & mask
            while hash_table[bucket]:
                if abs(values[hash_table[bucket] - 1] - value) <= tolerance:
                    matching_row = min(matching_row, hash_table[bucket] - 1)
                bucket = (bucket + 1) & mask
            if cell == own_cell:
                free_bucket = bucket
        if matching_row < row:
            values[row], has_duplicates = values[matching_row], True
        else:
            hash_table[free_bucket] = row + 1
    return has_duplicates
