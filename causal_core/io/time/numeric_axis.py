"""Detect a time axis of plain numbers, such as years, ages or row numbers."""

import numpy as np
import pandas as pd

from causal_core.io import column_names
from causal_core.io.options import (
    ReadOptions,
)
from causal_core.io.sampling import infer_sampling
from causal_core.io.time.calendar_parts import (
    TimeAxis,
    is_integer_valued,
    is_mostly_monotonic,
)
from causal_core.io.time.counters import sort_outermost_first


def find_numeric_axis(
    cells: pd.DataFrame, part_columns: dict[str, str], options: ReadOptions, *, first_column: str
) -> TimeAxis | None:
    """Select a numeric column that has a time name and behaves like a time, or else is evenly spaced."""
    numeric = cells.select_dtypes("float")
    if options.time is not None:
        outer_column = next(iter(sort_outermost_first(numeric)), None)
        return None if outer_column is None else TimeAxis(numeric[outer_column], (outer_column,))
    expects_groups = options.pool or bool(options.list_label_columns())
    named_times = [
        name
        for name in numeric
        if is_age_before_present(name, cells) or column_names.is_time_name(name)
        if _can_index_rows(numeric[name], cells, expects_groups=expects_groups)
    ]
    if named_times:
        name = max(named_times, key=lambda name: numeric[name].nunique())
        day_column = part_columns.get("day") or part_columns.get("yearday", "")
        hour_column = part_columns.get("hour")
        if (
            day_column in named_times
            and hour_column is not None
            and name in (day_column, hour_column)
            and cells[hour_column].max() <= 24
        ):
            return TimeAxis(cells[day_column] + cells[hour_column] / 24, (day_column, hour_column))
        return TimeAxis(numeric[name], (name,))
    counters = [
        name for name in numeric if _is_even_counter(numeric[name].dropna(), is_first=name == first_column)
    ]
    # Row numbers rank last, because they only record the order in which the file was written.
    counters.sort(key=lambda name: numeric[name].min() in (0, 1) and is_integer_valued(numeric[name]))
    return TimeAxis(numeric[counters[0]], (counters[0],)) if counters else None


def is_age_before_present(name: str, cells: pd.DataFrame) -> bool:
    """Return whether the column `name` counts back, by its name or as an age that increases with depth."""
    if column_names.is_age_name(name):
        return True
    if not column_names.mentions_age(name) or cells[name].dtype.kind != "f":
        return False
    # The age of an organism is observed at regular steps, and is at most some hundreds of days or years.
    if cells[name].max() < 1000 and cells[name].diff().round(6).nunique() <= len(cells) / 4:
        return False
    return any(
        is_mostly_monotonic(cells[depth], min_fraction=0.95)
        and (cells[depth].diff() * cells[name].diff() > 0).mean() > 0.7
        for depth in filter(column_names.is_depth_name, cells.select_dtypes("float"))
    )


def _can_index_rows(column: pd.Series, cells: pd.DataFrame, *, expects_groups: bool) -> bool:
    """Return whether a time-named `column` is a time: "T" can be temperature, and "time" a reaction time."""
    name, values = str(column.name), column.dropna()
    part = column_names.parse_calendar_part(name)
    distinct_values = pd.Index(values.unique()).sort_values()
    if len(distinct_values) < 2:
        return False
    sampling = infer_sampling(distinct_values)
    is_even = sampling.uneven_fraction < 0.05 and sampling.break_count <= 0.2 * len(distinct_values)
    if part == "year" or column_names.is_date_name(name):
        return is_even or is_mostly_monotonic(values) or _restarts_with_label(column, cells)
    if name == "T" and not is_even:
        return False
    is_monotonic = values.is_monotonic_increasing or values.is_monotonic_decreasing
    if is_monotonic or (is_even and values.is_unique and len(values) >= 8):
        return True
    may_have_groups = (
        expects_groups
        or any(map(column_names.is_group_name, cells.columns))
        or cells.select_dtypes("str").shape[1] > 0
    )
    if part is not None and _restarts_with_label(column, cells):
        return True
    if part in ("month", "hour", "minute", "second", "weekday", "quarter") and not may_have_groups:
        return False  # a cyclic calendar part, such as the months of consecutive years
    step_errors = np.abs(np.abs(np.diff(values)) - sampling.step_size)
    has_unit_steps = (step_errors < sampling.step_size / 4).mean() > 0.6
    has_exact_name = name.lower() == "time" or part is not None
    if not (has_unit_steps or has_exact_name):
        return False
    if is_mostly_monotonic(values, min_fraction=0.65 if is_even else 0.9):
        return True
    return is_even and may_have_groups and has_exact_name and _is_balanced(values)


def _restarts_with_label(column: pd.Series, cells: pd.DataFrame) -> bool:
    """Return whether `column` increases within the blocks of another column, and restarts with most."""
    differences = np.diff(column.head(2000))
    for name, labels in cells.iloc[:2000, :8].items():
        is_boundary = np.diff(pd.factorize(labels)[0]) != 0
        if column_names.is_time_name(str(name)) or not 0 < is_boundary.sum() < 0.4 * len(is_boundary):
            continue
        if (differences[~is_boundary] > 0).all() and (differences[is_boundary] < 0).mean() > 0.5:
            return True
    return False


def _is_balanced(values: pd.Series) -> bool:
    """Return whether all values repeat, with frequencies within a factor of 2, as in a shuffled panel."""
    frequencies = values.value_counts()
    return bool(frequencies.min() >= frequencies.max() / 2 and frequencies.min() > 1)


def _is_even_counter(values: pd.Series, *, is_first: bool) -> bool:
    """Return whether `values` are monotonic and evenly spaced, and are years or in the first column."""
    name = str(values.name)
    is_increasing = values.is_monotonic_increasing
    if len(values) < 5 or not (is_increasing or values.is_monotonic_decreasing) or not values.is_unique:
        return False
    has_row_number_name = is_first and column_names.is_row_number_name(name)
    is_years = is_integer_valued(values) and values.min() > 1600 and values.max() < 2200
    if not (is_increasing or is_years or has_row_number_name):
        return False
    sampling = infer_sampling(pd.Index(values.sort_values()))
    if has_row_number_name and is_integer_valued(values) and sampling.step_size == 1:
        return True  # row numbers, which skip where rows were filtered out
    if is_first and column_names.is_unnamed(name):
        return sampling.uneven_fraction < 0.05 and sampling.break_count < 0.2 * len(values)
    is_even = (np.abs(np.abs(np.diff(values)) / sampling.step_size - 1) < 0.02).mean() > 0.9
    return bool(is_even) and (is_first or is_years)
