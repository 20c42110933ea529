"""Detect sentinel numbers for missing values, such as -999, and distinguish them from measurements."""

import re
from collections.abc import Sequence

import numpy as np
import pandas as pd

from causal_core.arrays import FloatArray
from causal_core.formatting import format_count, quote_values
from causal_core.io.options import Note

# Rarely measurements: runs of nines, and the fill values of 16-bit integers and of netCDF.
_LIKELY_SENTINEL_REGEX = re.compile(
    r"-9{3,}(\.9+)?|-99\.9+|-3276[78]|-?(1e\+(20|3\d)|9\.9[69]\d*e\+3\d|3\.40\d*e\+38|1\.79\d*e\+308)"
)
# Common both as sentinels and as measurements.
_POSSIBLE_SENTINEL_REGEX = re.compile(
    r"-9+(\.9+)?|-([6-8])\2{2,}|-[1-9]0{2,}|-9{2,}[0-8]|-?[1-8]9{3,}|9{2,}(\.9+)?|32767|65535|-1|-0\.99+"
)
_INTERIOR_SENTINELS = np.array([-99.9, -99.99, -999, -999.9, -999.99, -9999, -9999.9, -99999])
_MAX_SENTINELS_PER_COLUMN = 4
_TAIL_LEVELS = 10


def mask_sentinels(
    series: pd.DataFrame, sentinels: Sequence[float] | None, notes: list[Note]
) -> pd.DataFrame:
    """Replace `sentinels` by NaN in the float columns of `series`. If None, they are detected per column."""
    columns = {name: column.to_numpy() for name, column in series.items()}
    if sentinels is None:
        by_column = {name: _detect_sentinels(values, set()) for name, values in columns.items()}
        # A sentinel that is confirmed in one column needs less evidence in the others.
        if confirmed := {
            sentinel for detected in by_column.values() for sentinel in detected if abs(sentinel) > 10
        }:
            by_column = {name: _detect_sentinels(values, confirmed) for name, values in columns.items()}
    else:
        by_column = {
            name: [sentinel for sentinel in sentinels if sentinel in values]
            for name, values in columns.items()
        }
    for sentinel in sorted({sentinel for detected in by_column.values() for sentinel in detected}):
        names = [name for name, detected in by_column.items() if sentinel in detected]
        cell_count = 0
        for name in names:
            is_sentinel = columns[name] == sentinel
            cell_count += int(is_sentinel.sum())
            columns[name] = np.where(is_sentinel, np.nan, columns[name])
        text = (
            f"{sentinel:.10g} means a missing value: "
            f"{format_count(cell_count, 'cell')} in {quote_values(names)}."
        )
        notes.append(Note("missing", text, warning=True))
    return pd.DataFrame(columns, index=series.index, copy=False)


def _detect_sentinels(values: FloatArray, confirmed: set[float]) -> list[float]:
    """Detect sentinels in `values` one at a time. Those in `confirmed` need less evidence."""
    sentinels: list[float] = []
    values = values[~np.isnan(values)]
    while len(values) and len(sentinels) < _MAX_SENTINELS_PER_COLUMN:
        minimum, maximum = float(values.min()), float(values.max())
        sentinel = next(
            (value for value in (minimum, maximum) if _is_extreme_sentinel(value, values, confirmed)), None
        )
        if sentinel is None and minimum <= _INTERIOR_SENTINELS.max():
            sentinel = _find_interior_sentinel(values)
        if sentinel is None:
            break
        sentinels.append(sentinel)
        values = values[values != sentinel]
    return sentinels


def _is_extreme_sentinel(extreme: float, values: FloatArray, confirmed: set[float]) -> bool:
    """Return whether `extreme`, the minimum or maximum of `values`, has a sentinel's form and is isolated."""
    text = f"{extreme:.10g}"
    has_likely_form = bool(_LIKELY_SENTINEL_REGEX.fullmatch(text))
    if not (has_likely_form or _POSSIBLE_SENTINEL_REGEX.fullmatch(text)):
        return extreme <= -100 and _is_remote_constant(extreme, values)
    is_likely = has_likely_form or extreme in confirmed
    measurements = values[values != extreme]
    occurrence_count = len(values) - len(measurements)
    if len(measurements):
        # Exclude a second sentinel, such as -888 next to -999, which is not the nearest measurement.
        for other in (measurements.min(), measurements.max()):
            other_text = f"{other:.10g}"
            if abs(other) > 100 and "0" not in other_text and _POSSIBLE_SENTINEL_REGEX.fullmatch(other_text):
                measurements = measurements[measurements != other]
    if len(measurements) == 0:
        return is_likely
    low, high = float(measurements.min()), float(measurements.max())
    distance, value_range = max(low - extreme, extreme - high), high - low
    is_only_negative = extreme < 0 <= low
    if is_likely:
        return is_only_negative or distance > value_range / 2
    is_repeated_negative = is_only_negative and occurrence_count >= 3
    if is_repeated_negative and _is_detached_from_tail(extreme, occurrence_count, measurements):
        return True
    if abs(extreme) <= 1:
        return is_repeated_negative and distance > value_range / 2 and len(np.unique(measurements)) >= 5
    if not ((measurements > low) & (measurements < high)).any():
        return False  # a discrete variable with two or three levels
    if occurrence_count == 1:
        return "9" in text[:2] and abs(extreme) >= 99 and distance > 3 * value_range
    return distance > 1.5 * value_range or (is_repeated_negative and distance > value_range / 20)


def _is_remote_constant(minimum: float, values: FloatArray) -> bool:
    """Return whether `minimum` repeats, and lies over ten times the range of the other values below them."""
    measurements = values[values != minimum]
    if len(values) - len(measurements) < 3 or len(measurements) == 0:
        return False
    low, high = float(measurements.min()), float(measurements.max())
    return low - minimum > 10 * (high - low) and len(np.unique(measurements)) >= 5


def _is_detached_from_tail(minimum: float, occurrence_count: int, measurements: FloatArray) -> bool:
    """Return whether `minimum` is too distant or frequent to continue the lower tail of `measurements`."""
    levels, frequencies = (array[:_TAIL_LEVELS] for array in np.unique(measurements, return_counts=True))
    if len(levels) < _TAIL_LEVELS:
        return False
    is_distant = levels[0] - minimum > 4 * np.median(np.diff(levels))
    return bool(is_distant or occurrence_count > 4 * np.median(frequencies) + 2)


def _find_interior_sentinel(values: FloatArray) -> float | None:
    """Return a run of nines that is at least five times as frequent as any other value within 20% of it."""
    for sentinel in _INTERIOR_SENTINELS:
        occurrence_count = np.count_nonzero(values == sentinel)
        if occurrence_count >= 3:
            neighbors = values[(np.abs(values - sentinel) < -sentinel / 5) & (values != sentinel)]
            if occurrence_count >= 5 * np.unique(neighbors, return_counts=True)[1].max(initial=0):
                return float(sentinel)
    return None
