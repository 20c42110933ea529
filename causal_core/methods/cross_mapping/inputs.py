"""Validation of the inputs that only state-space methods take: a single series, and lists of steps."""

from collections.abc import Iterable

import pandas as pd
from numpy.typing import ArrayLike

from causal_core.arrays import FloatArray
from causal_core.methods.measurements import select_measurements, select_single_measurements
from causal_core.preprocessing.columns import coerce_frame
from causal_core.validation import InputError, validate_integer


def validate_series(series: ArrayLike) -> FloatArray:
    """Return the measurements of one series on a time grid, with shape (rows,)."""
    frame = coerce_frame(series)
    if frame.shape[1] != 1:
        raise InputError(f"series has {frame.shape[1]} columns. Give one, with a value for each time.")
    if isinstance(frame.columns, pd.RangeIndex):  # an unnamed series gets the default name, X
        frame = frame.set_axis(["X"], axis=1)
    return select_series_measurements(frame, [0], centre=True)[:, 0].copy()


def select_series_measurements(frame: pd.DataFrame, column_indices: list[int], *, centre: bool) -> FloatArray:
    """Return the values of ``select_measurements`` for one or more columns, with shape (rows, columns)."""
    if len(column_indices) > 1:
        return select_measurements(frame.take(column_indices, axis=1), centre=centre).values
    return select_single_measurements(frame.iloc[:, column_indices[0]], centre=centre).values


def validate_integers(name: str, values: int | Iterable[int], low: int, high: int) -> tuple[int, ...]:
    """Return one or more integers from ``low`` to ``high``, ascending and without duplicates."""
    items = values if isinstance(values, Iterable) and not isinstance(values, str) else [values]
    integers = {validate_integer(name, item, low, high) for item in items}
    if not integers:
        raise InputError(f"{name} is empty. Give one or more whole numbers from {low:,} to {high:,}.")
    return tuple(sorted(integers))
