"""Array type aliases, and row selection for arrays in which NaN marks a missing value."""

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IndexArray = NDArray[np.intp]


def find_complete_rows(values: FloatArray, *, before: int = 0, after: int = 0) -> IndexArray:
    """Return each row index t for which rows ``t - before`` to ``t + after`` exist and contain no NaN.

    ``values`` has shape (rows,) or (rows, columns). The indices are ascending.
    """
    is_missing = np.isnan(values)
    rows = np.arange(before, len(values) - after)
    if not np.count_nonzero(is_missing):
        return rows
    is_incomplete = is_missing if values.ndim == 1 else is_missing.any(axis=1)
    cumulative_count = np.concatenate([[0], np.cumsum(is_incomplete)])
    return rows[cumulative_count[rows + after + 1] == cumulative_count[rows - before]]


def count_rows_since_gap(values: FloatArray) -> IndexArray:
    """Count the consecutive complete rows that precede each row. A row that contains NaN gets -1."""
    rows = np.arange(len(values))
    is_incomplete = np.isnan(values).reshape(len(values), -1).any(axis=1)
    last_incomplete_row = np.maximum.accumulate(np.where(is_incomplete, rows, -1))
    return rows - last_incomplete_row - 1


def select_complete_window(values: FloatArray, row_count: int) -> FloatArray:
    """Return the shortest slice of ``values`` with ``row_count`` complete rows; on a tie, the latest.

    With fewer complete rows, the slice spans all of them. With none, ``values`` is returned whole.
    """
    complete_rows = find_complete_rows(values)
    if len(complete_rows) == 0:
        return values
    if len(complete_rows) <= row_count:
        return values[complete_rows[0] : complete_rows[-1] + 1]
    window_lengths = complete_rows[row_count - 1 :] - complete_rows[: len(complete_rows) - row_count + 1]
    start = int(np.flatnonzero(window_lengths == window_lengths.min())[-1])
    return values[complete_rows[start] : complete_rows[start + row_count - 1] + 1]


def pad_segments(values: FloatArray, padding: int) -> FloatArray:
    """Return the complete rows, with exactly ``padding`` rows of NaN between segments and at both ends.

    ``values`` has shape (rows, columns). A segment is a maximal run of consecutive complete rows.
    """
    complete_rows = find_complete_rows(values)
    segment_numbers = np.cumsum(np.diff(complete_rows, prepend=-2) > 1)  # counted from 1
    output_rows: IndexArray = np.arange(len(complete_rows)) + padding * segment_numbers
    padded = np.full((output_rows.max(initial=0) + 1 + padding, values.shape[1]), np.nan)
    padded[output_rows] = values[complete_rows]
    return padded
