"""Interpret a pandas index as a time axis, so that no method reverses time or bridges a gap."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causal_core.io.cell_types import CellType, classify_cell
from causal_core.io.column_names import is_time_name
from causal_core.io.options import ReadOptions
from causal_core.io.sampling import Sampling, compute_padded_indices, infer_sampling
from causal_core.io.time.axis import find_time_axis
from causal_core.io.time.calendar_parts import is_integer_valued, is_mostly_monotonic
from causal_core.io.time.dates import parse_dates
from causal_core.io.time.zones import is_calendar_days
from causal_core.validation import InputError

# Keys that the reader sets in `DataFrame.attrs`, so that a method's error message can name the cause.
EXCLUDED_COLUMNS_ATTR = "left out"
PENDING_CHOICE_ATTR = "choice"
# By column name, the limits "below" and "above" at which values such as "<4" were read.
DETECTION_LIMITS_ATTR = "detection limits"


def infer_time_index(frame: pd.DataFrame) -> pd.DataFrame:
    """Index `frame` by its date column, or by time-named columns that give each row a distinct time.

    `frame` is returned unchanged if it already has a time index, or if no column qualifies.
    """
    if frame.index.nlevels > 1 or is_time_index(frame.index) or not frame.columns.is_unique:
        return frame
    date_columns = [name for name, dtype in frame.dtypes.items() if dtype.kind == "M"]
    if len(date_columns) == 1:
        return frame.set_index(date_columns[0])
    candidates = [
        name
        for name, dtype in frame.dtypes.items()
        if isinstance(name, str) and (dtype.kind == "O" or (frame.shape[1] > 2 and is_time_name(name)))
    ]
    if date_columns or not candidates or len(frame) < 3:
        return frame
    cells = frame[candidates].reset_index(drop=True)
    cells = cells.astype({name: "str" if cells[name].dtype.kind == "O" else float for name in candidates})
    axis = find_time_axis(cells, ReadOptions(), notes=[])
    if axis is None:
        return frame
    times = axis.times
    if times.dtype.kind == "f":
        if not times.is_unique or times.hasnans or not is_mostly_monotonic(times):
            return frame
        if is_integer_valued(times):
            times = times.astype(np.int64)
    return frame.drop(columns=list(axis.columns)).set_axis(pd.Index(times, name=axis.columns[0]))


def is_time_index(index: pd.Index) -> bool:
    """Return whether a single-level `index` holds times. Unnamed integers are only pandas' row labels."""
    if index.nlevels > 1 or len(index) == 0:
        return False
    if index.dtype.kind in "iu":
        return index.name is not None
    return (
        index.dtype.kind in "mMf"
        or isinstance(index, pd.PeriodIndex)
        or classify_cell(str(index[0])) is CellType.DATE
    )


def sort_and_pad_rows(values: NDArray[np.float64], source: pd.DataFrame | pd.Series) -> NDArray[np.float64]:
    """Sort rows by time, and insert NaN rows between neighbours that are not one step apart.

    Parameters
    ----------
    values : ndarray of shape (row_count, series_count)
    source : DataFrame or Series
        The origin of `values`, which provides the index and `attrs`.

    Returns
    -------
    ndarray of shape (padded_row_count, series_count)
    """
    index = source.index
    original_row_count, choice = source.attrs.get(PENDING_CHOICE_ATTR, (0, None))
    if choice and index.nlevels == 1 and (len(index) == original_row_count or not index.is_unique):
        raise InputError(choice)
    if len(index) < 2 or (isinstance(index, pd.RangeIndex) and index.step > 0):
        return values
    if index.nlevels > 1 or is_time_index(index):
        order, times, same_replicate = compute_time_order(index)
        values, step_counts = values[order], infer_sampling(times, same_replicate).step_counts
    elif index.dtype.kind in "iu":
        step_counts = _count_label_steps(index)
    else:
        return values
    if (step_counts == 1).all():
        return values
    row_indices = compute_padded_indices(step_counts)
    padded = np.full((row_indices[-1] + 1, values.shape[1]), np.nan)
    padded[row_indices] = values
    return padded


def compute_time_order(index: pd.Index) -> tuple[NDArray[np.intp], pd.Index, NDArray[np.bool_]]:
    """Sort `index` by replicate and time. Raise `InputError` if a time repeats within a replicate.

    Returns
    -------
    order : ndarray of shape (row_count,)
        The row indices in sorted order.
    times : Index of shape (row_count,)
        The times in that order.
    same_replicate : ndarray of shape (row_count - 1,)
        Whether each sorted row and the next belong to one replicate.
    """
    replicate_codes = np.zeros(len(index), dtype=np.intp)
    if index.nlevels > 1:
        time_level = find_time_level(index)
        replicate_codes = index.droplevel(time_level).factorize(use_na_sentinel=False)[0]
        index = index.get_level_values(time_level)
    times = _convert_to_times(index)
    order = np.lexsort(
        (times.asi8 if isinstance(times, pd.DatetimeIndex) else times.to_numpy(), replicate_codes)
    )
    times, same_replicate = times[order], np.diff(replicate_codes[order]) == 0
    if (is_duplicate := same_replicate & (times[1:] == times[:-1])).any():
        raise InputError(
            f"The time {times[is_duplicate.argmax()]} has more than one row. Merge such rows or, if they are "
            "replicates, index the table by replicate and time."
        )
    return order, times, same_replicate


def find_time_level(index: pd.Index) -> int:
    """Return the number of the level that holds dates, or else has a time name, or else is last."""
    levels = index.levels if isinstance(index, pd.MultiIndex) else [index]
    *_, level_number = max(
        (level.dtype.kind == "M", is_time_name(str(level.name)), number)
        for number, level in enumerate(levels)
    )
    return level_number


def get_times(index: pd.Index) -> pd.Index:
    """Return the time level of `index`."""
    return index.get_level_values(find_time_level(index))


def replace_times(index: pd.Index, times: pd.Index) -> pd.Index:
    """Return `index` with its time level replaced by `times`."""
    if index.nlevels == 1:
        return times.rename(times.name or index.name or "time")
    time_level = find_time_level(index)
    levels = [
        times if level == time_level else index.get_level_values(level) for level in range(index.nlevels)
    ]
    return pd.MultiIndex.from_arrays(levels, names=index.names)


def infer_index_sampling(index: pd.Index) -> Sampling:
    """Infer the sampling of an index of times, or of replicates and times, in any order."""
    _, times, same_replicate = compute_time_order(index)
    return infer_sampling(times, same_replicate)


def _convert_to_times(index: pd.Index) -> pd.Index:
    """Convert periods and date strings to dates, and local midnights to naive days."""
    if isinstance(index, pd.PeriodIndex):
        index = index.to_timestamp()
    elif index.dtype.kind not in "mMfiu":
        dates = parse_dates(pd.Series(index.astype("str"), name="the index"), date_order=None, notes=[])
        index = pd.Index(dates if dates is not None else np.full(len(index), np.nan))
    if index.hasnans or (index.dtype.kind == "f" and np.isinf(index).any()):
        raise InputError("The index has rows with no readable time. Give them one, or drop them.")
    if isinstance(index, pd.DatetimeIndex) and index.tz is not None and is_calendar_days(index):
        return index.tz_localize(None)
    return index


def _count_label_steps(index: pd.Index) -> NDArray[np.int64]:
    """Count the steps between integer row labels, which skip at dropped rows and restart after a concat."""
    differences = np.diff(index.to_numpy(dtype=np.int64))
    if (differences < 0).all():
        raise InputError(
            "The index counts down, so the rows may be newest first. If it is the time, call sort_index(). "
            "If the rows are already oldest first, call reset_index(drop=True)."
        )
    if (differences == 1).mean() >= 0.5:
        return differences
    return infer_sampling(index).step_counts if (differences > 0).all() else np.ones_like(differences)
