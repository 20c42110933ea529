"""Input validation for every method: any table becomes a float array with NaN at each gap."""

import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causal_core.arrays import FloatArray
from causal_core.io.sources import convert_to_pandas
from causal_core.io.time_index import (
    EXCLUDED_COLUMNS_ATTR,
    infer_time_index,
    is_time_index,
    sort_and_pad_rows,
)
from causal_core.validation import InputError

# An unlabelled table with fewer rows than this, and more columns than rows, is rejected as transposed.
_MIN_WIDE_TABLE_ROWS = 20


@dataclass(frozen=True)
class Columns:
    """Series on a common time grid. Adjacent rows are one step apart, and NaN marks a gap."""

    names: tuple[str, ...]
    values: FloatArray  # of shape (n_rows, n_series)


def validate_columns(data: pd.DataFrame | ArrayLike, *, allow_constant: bool = False) -> Columns:
    """Validate a table of two or more series, and put it on a time grid.

    Parameters
    ----------
    data : DataFrame, Table, array of shape (n_rows, n_series), polars or Arrow table, or list of series
    allow_constant : bool
        Whether to accept a column that is constant, is empty, or holds the largest float as a missing-value
        code.

    Returns
    -------
    Columns
        In the order of the time index, with NaN where it skips a step and between replicates.
    """
    frame = coerce_frame(data)
    validate_series_count(frame)
    names = tuple(str(name) for name in frame.columns)
    series = [
        _validate_series(name, frame.iloc[:, index], allow_constant=allow_constant)
        for index, name in enumerate(names)
    ]
    return Columns(names, sort_and_pad_rows(np.column_stack(series), frame))


def validate_pair(x: ArrayLike, y: ArrayLike) -> Columns:
    """Validate two series of shape (n_rows,), named X and Y unless both have distinct names.

    A pandas index is treated as in `validate_columns`. Two time indexes that differ are aligned by time.
    """
    x_name, y_name = getattr(x, "name", None), getattr(y, "name", None)
    if x_name is None or y_name is None or x_name == y_name:
        x_name, y_name = "X", "Y"
    indexed_series = [series for series in (x, y) if isinstance(series, pd.Series)]
    if len(indexed_series) == 2 and not indexed_series[0].index.equals(indexed_series[1].index):
        if all(map(_has_times, indexed_series)):
            x, y = indexed_series = _align_by_time(indexed_series)
        else:
            indexed_series.sort(key=_rank_index)
    x_values, y_values = _validate_series(str(x_name), x), _validate_series(str(y_name), y)
    if len(x_values) != len(y_values):
        raise InputError(
            f"'{x_name}' has {len(x_values)} values and '{y_name}' has {len(y_values)}. "
            "Give both for the same times."
        )
    values = np.array([x_values, y_values]).T
    if indexed_series:
        values = sort_and_pad_rows(values, indexed_series[0])
    return Columns((str(x_name), str(y_name)), values)


def validate_series_count(frame: pd.DataFrame) -> None:
    """Raise `InputError` if there are fewer than two series, and name any columns the reader excluded."""
    if frame.shape[1] < 2:
        cause = f"The data has {frame.shape[1]} series, and a comparison needs two."
        remedy = "Add a column of numbers that change, or join another file."
        raise InputError(" ".join(filter(None, [cause, frame.attrs.get(EXCLUDED_COLUMNS_ATTR), remedy])))


def validate_dtype(name: str, series: Any) -> None:
    """Raise `InputError` if `series` holds times or complex numbers, which a cast to float would corrupt."""
    kind = getattr(getattr(series, "dtype", None), "kind", "")
    if kind in ("m", "M"):
        raise InputError(f"'{name}' holds times, which are not a series. Make it the index, or leave it out.")
    if kind == "c":
        raise InputError(f"'{name}' holds complex numbers. Give their real part or their modulus.")


def coerce_frame(data: pd.DataFrame | ArrayLike) -> pd.DataFrame:
    """Convert any table to a DataFrame, indexed by its time column if it has one.

    Masked values become NaN. The result has at least one row, and distinct column names.
    """
    if isinstance(wrapped_frame := getattr(data, "frame", None), pd.DataFrame):  # a Table or a Prepared
        data = wrapped_frame
    frame = _build_frame(data)
    if len(frame) == 0:
        raise InputError("The table has no rows. Give a table of numbers.")
    if frame.columns.nlevels > 1:
        frame = frame.set_axis([str(name) for name in frame.columns], axis=1)
    if len(set(map(str, frame.columns))) < frame.shape[1]:
        raise InputError("Two columns have the same name. Rename one.")
    return infer_time_index(frame)


def _build_frame(data: Any) -> pd.DataFrame:
    if _is_series_list(data):
        return _combine_series(data)
    if (frame := convert_to_pandas(data)) is not None:
        return frame
    try:
        if isinstance(data, list | tuple) and any(map(np.ma.isMaskedArray, data)):
            data = np.ma.stack(data)
        elif isinstance(data, list | tuple):
            np.shape(data)  # raises ValueError for rows of unequal length, which pandas would pad
        frame = pd.DataFrame(data)
    except TypeError, ValueError:
        raise InputError("The data is not a table. Give a row for each time and a column a series.") from None
    row_count, column_count = frame.shape
    if not isinstance(data, Mapping) and 0 < row_count < min(column_count, _MIN_WIDE_TABLE_ROWS):
        raise InputError(
            f"The data has shape {frame.shape}, read as (times, series). If a row is a series, transpose it."
        )
    return frame


def _is_series_list(data: Any) -> bool:
    """Return whether `data` is a list of one-dimensional arrays that are series, and not rows.

    The longer axis is taken as time. Nested plain lists are always rows, as in NumPy.
    """
    if not isinstance(data, list | tuple) or not data:
        return False
    return all(hasattr(item, "__array__") and np.ndim(item) == 1 and len(item) > len(data) for item in data)


def _combine_series(series_list: Sequence[Any]) -> pd.DataFrame:
    """Make a column of each series. They are aligned by time if all have times, and otherwise by position."""
    names = [getattr(series, "name", None) for series in series_list]
    columns = [series if isinstance(series, pd.Series) else pd.Series(series) for series in series_list]
    has_common_index = all(column.index.equals(columns[0].index) for column in columns)
    if not has_common_index and all(map(_has_times, columns)):
        columns = _align_by_time(columns)
    if len(lengths := {len(column) for column in columns}) > 1:
        raise InputError(
            f"The series have {min(lengths)} to {max(lengths)} values. Give all for the same times."
        )
    reference = min(columns, key=_rank_index)
    frame = pd.DataFrame({index: column.array for index, column in enumerate(columns)}, reference.index)
    frame.attrs = reference.attrs
    if not {None, ""}.intersection(names) and len(set(names)) == len(names):
        frame.columns = pd.Index(names)
    return frame


def _has_times(series: pd.Series) -> bool:
    return is_time_index(series.index) or series.index.nlevels > 1


def _rank_index(series: pd.Series) -> tuple[bool, bool]:
    """Return a sort key that puts a time index first and a default RangeIndex last."""
    return not is_time_index(series.index), isinstance(series.index, pd.RangeIndex)


def _align_by_time(series_list: Sequence[pd.Series]) -> list[pd.Series]:
    """Outer-join series on their indexes, which must be unique and overlap."""
    joined, *others = series_list
    if all(series.index.is_unique and series.index.nlevels == joined.index.nlevels for series in series_list):
        with suppress(TypeError, ValueError):
            if all(series.index.isin(joined.index).any() for series in others):
                for series in others:
                    joined, _ = joined.align(series)
                return [joined, *(series.reindex(joined.index) for series in others)]
    raise InputError("The series have times that cannot be matched. Give them for the same times.")


def _validate_series(name: str, series: Any, *, allow_constant: bool = False) -> FloatArray:
    """Return a series as floats of shape (n_rows,), each finite or NaN. Masked values become NaN."""
    validate_dtype(name, series)
    try:
        if isinstance(series, np.ma.MaskedArray):
            series = np.ma.filled(series.astype(np.float64), np.nan)
        elif isinstance(series, pd.Series):
            series = series.to_numpy(dtype=np.float64, na_value=np.nan)
        values = np.asarray(series, dtype=np.float64)
    except TypeError, ValueError, OverflowError:
        raise InputError(f"'{name}' holds text. Leave it out, or replace the text with numbers.") from None
    if values.ndim != 1:
        raise InputError(f"'{name}' has shape {values.shape}. Give one value for each time.")
    # Unlike nanmin and nanmax, these return NaN without a warning for an empty or all-NaN series.
    minimum, maximum = np.fmin.reduce(values, initial=np.nan), np.fmax.reduce(values, initial=np.nan)
    if math.isinf(minimum) or math.isinf(maximum):
        raise InputError(f"'{name}' holds an infinite value. Mark it as missing, or leave the column out.")
    if allow_constant:
        return values
    if math.isnan(minimum):
        raise InputError(f"'{name}' has no values. Leave it out.")
    if max(-minimum, maximum) == np.finfo(float).max:
        raise InputError(
            f"'{name}' holds 1.8e308, which some programs write for no data. Mark it as missing."
        )
    if minimum == maximum:
        raise InputError(f"'{name}' is constant, so it says nothing about any other series. Leave it out.")
    return values
