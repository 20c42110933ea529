"""Detect the columns that hold the time: dates, calendar parts, times of day or plain numbers."""

from dataclasses import replace

import numpy as np
import pandas as pd

from causal_core.formatting import format_count, quote_values
from causal_core.io import column_names
from causal_core.io.options import (
    AmbiguousInputError,
    Note,
    ReadOptions,
    format_time,
    parse_timezone,
    validate_choice,
)
from causal_core.io.sampling import SECONDS_PER_DAY
from causal_core.io.time.calendar_parts import (
    TimeAxis,
    add_time_of_day,
    combine_calendar_parts,
    find_calendar_columns,
    find_time_of_day_columns,
    is_duration,
    is_integer_valued,
    is_mostly_monotonic,
)
from causal_core.io.time.counters import add_nested_counters
from causal_core.io.time.dates import (
    is_date_like,
    parse_calendar_numbers,
    parse_dates,
    parse_time_of_day,
    parse_utc_offsets,
)
from causal_core.io.time.numeric import parse_decimal_years, parse_dotted_months, parse_numeric_dates
from causal_core.io.time.numeric_axis import find_numeric_axis, is_age_before_present
from causal_core.io.time.typical_year import merge_typical_year
from causal_core.io.time.zones import apply_utc_offsets, is_calendar_days, localize_times
from causal_core.validation import InputError


def extract_times(
    cells: pd.DataFrame, options: ReadOptions, notes: list[Note]
) -> tuple[pd.DataFrame, pd.Index | None, tuple[str, ...]]:
    """Split `cells` into the time axis and the other columns, and drop the rows without a time.

    Returns
    -------
    data_columns : DataFrame
    times : Index or None
        In file order, and zone-aware if the zone is known. None if there is no time column.
    time_columns : tuple of str
        The columns that `times` was built from.
    """
    for name in options.keep:
        validate_choice("keep", name, cells.select_dtypes(["float", "str"]).columns)
    axis = find_time_axis(cells, options, notes)
    if axis is None or axis.times.count() == 0:
        notes.append(Note("time", "There is no time column, so the rows are taken in order, one step apart."))
        # Without times, a skipped line may have been a step with missing values, so it warrants a warning.
        notes[:] = [replace(note, warning=True) if note.option == "blank_lines" else note for note in notes]
        return cells, None, ()

    if options.time is None and (merged_times := merge_typical_year(axis.times)) is not None:
        axis = replace(axis, times=merged_times)
        text = (
            f"Consecutive months come from different years, and are all dated {merged_times.iloc[0].year}. "
            "Set time to keep their own years."
        )
        notes.append(Note("time", text, warning=True))
    if axis.times.dtype.kind == "M":
        axis = _resolve_timezone(axis, cells, options, notes)

    data_columns, has_time = cells.drop(columns=list(axis.columns)), axis.times.notna()
    if not has_time.all():
        dropped = cells[~has_time][data_columns[~has_time].select_dtypes("float").notna().any(axis=1)]
        if len(dropped):
            examples = (" ".join(map(format_time, row.dropna())) for _, row in dropped.head(3).iterrows())
            text = (
                f"Left out {format_count(len(dropped), 'row')} with no readable time, "
                f"such as {quote_values(examples)}."
            )
            notes.append(Note("time", text, warning=True))
        data_columns = data_columns[has_time]

    times, name = axis.times[has_time], axis.columns[0]
    is_age = is_age_before_present(name, cells)
    if is_age and times.dtype.kind == "f":
        times = 0 - times  # unary minus would turn 0.0 into -0.0
        text = f"{quote_values(axis.columns)} counts back, so time is its negative."
        notes.append(Note("time", text, warning=not column_names.is_age_name(name)))
    if len(axis.columns) > 1 or column_names.is_unnamed(name) or is_age:
        name = "time"
    if times.dtype.kind == "f" and is_integer_valued(times) and times.abs().max() < 2**53:
        times = times.astype(np.int64)
    is_newest_first = np.count_nonzero(times.array[1:] < times.array[:-1]) > len(times) / 2
    order_text = ", newest first in the file and now oldest first" if is_newest_first else ""
    notes.append(Note("time", f"Time is in {quote_values(axis.columns, max_count=6)}{order_text}."))
    return data_columns, pd.Index(times, name=name), axis.columns


def _resolve_timezone(
    axis: TimeAxis, cells: pd.DataFrame, options: ReadOptions, notes: list[Note]
) -> TimeAxis:
    """Give dates the zone that their offsets, a column of zones, their name or `options.timezone` states."""
    times = axis.times
    if times.dt.tz is None and not is_calendar_days(pd.DatetimeIndex(times.head(100))):
        if any(map(column_names.is_utc_name, axis.columns)):
            times = times.dt.tz_localize("UTC")
        elif zone_column := next(filter(column_names.is_timezone_name, cells.select_dtypes("str")), None):
            times = apply_utc_offsets(times, parse_utc_offsets(cells[zone_column]))
    if options.timezone is not None:
        timezone = parse_timezone(options.timezone)
        index = pd.DatetimeIndex(times)
        index = index.tz_convert(timezone) if index.tz else localize_times(index, timezone)
        if index.isna().all():
            raise InputError(f"None of the times exists in {timezone}. Set timezone to another zone.")
        times = pd.Series(index, index=times.index)
    elif times.dt.tz is not None and is_calendar_days(pd.DatetimeIndex(times)):
        times = times.dt.tz_localize(None)  # calendar days are the same in every zone
    if times.dt.tz is not None:
        notes.append(Note("timezone", f"Times are on the clock of {times.dt.tz}."))
    return replace(axis, times=times)


def find_time_axis(cells: pd.DataFrame, options: ReadOptions, notes: list[Note]) -> TimeAxis | None:
    """Return the time axis of `cells`, or None if no column holds a time.

    Raises
    ------
    AmbiguousInputError
        If a column is in `options.time` or looks like dates, but cannot be parsed.
    """
    is_explicit = options.time is not None
    for name in options.time or ():
        validate_choice("time", name, cells.columns)
    if options.time is not None:
        candidates = cells[list(options.time)]
    else:
        candidates = cells.drop(columns=[*options.keep, *(options.groups or ())], errors="ignore")
    candidates = candidates.copy(deep=False)
    for name in candidates.columns:
        is_first_unnamed = name == f"{column_names.UNNAMED_PREFIX}1"
        if is_explicit or column_names.is_time_name(name) or name.lower() == "season" or is_first_unnamed:
            candidates[name] = _normalize_time_labels(candidates[name])
    candidates = candidates.loc[:, candidates.count() > (0 if is_explicit else len(cells) / 2)]

    part_columns = find_calendar_columns(candidates, is_explicit=is_explicit)
    axis = _find_date_axis(candidates, options, notes) or combine_calendar_parts(candidates, part_columns)
    if axis is None:
        axis = _find_time_of_day_axis(candidates, is_explicit=is_explicit)
    else:
        axis = add_time_of_day(axis, candidates, part_columns, is_explicit=is_explicit)
    axis = axis or find_numeric_axis(candidates, part_columns, options, first_column=cells.columns[0])
    if axis is not None:
        counters = [
            name
            for name in candidates.select_dtypes("float")
            if name not in axis.columns and (is_explicit or column_names.is_prompt_name(name))
        ]
        axis = add_nested_counters(axis, candidates[counters], notes)
        months = parse_decimal_years(axis.times) if axis.times.dtype.kind == "f" else None
        return axis if months is None else TimeAxis(months, axis.columns)

    unparsed = [
        name for name, column in candidates.items() if column.dtype == "str" and _is_time_like(column)
    ]
    if unparsed or options.time:
        name = (unparsed or list(options.time or ()))[0]
        raise AmbiguousInputError(
            f"{quote_values([name])} holds {quote_values(cells[name].dropna()[:2])}, which cannot be read as "
            "times. Write dates like 2024-01-31, or set time to no column to take the rows in their order.",
            {"Take the rows in their order": {"time": ()}},
        )
    return None


def _normalize_time_labels(column: pd.Series) -> pd.Series:
    """Convert labels such as "Day 3" and "2019/20" to numbers, and forward-fill sparsely written years."""
    name = str(column.name)
    is_sparse = column.dtype.kind == "f" and 0 < column.count() <= len(column) / 2
    if is_sparse and (
        column_names.parse_calendar_part(name) == "year" or column.dropna().between(1600, 2200).all()
    ):
        column = column.ffill()
    sample = column.dropna().iloc[:: len(column) // 50 + 1]
    if column.dtype != "str" or sample.empty:
        return column
    years = sample.str.extract(r"^(\d{4})[-/–](?:\d\d)?(\d\d)$").astype(float)
    is_year_span = ((years[0] + 1) % 100 == years[1]).all()
    prefixes = sample.str.replace(r"[0-9]{1,9}$", "", regex=True)
    is_prefixed_counter = (
        prefixes.nunique() == 1
        and prefixes.str.fullmatch(r"[A-Za-z]+[ _]?").all()
        and sample.nunique() > 1
        and parse_calendar_numbers(sample).isna().all()
        and not column_names.is_unnamed(name)
    )
    if is_year_span or is_prefixed_counter:
        return column.str.extract(r"([0-9]{1,9})", expand=False).astype(float)
    return column


def _is_time_like(column: pd.Series) -> bool:
    """Return whether a text column appears to hold times. Ignoring it could leave the rows newest first."""
    is_named_time = column_names.is_time_name(str(column.name)) and column.str.contains(r"\d").mean() > 0.5
    if column.head(200).str.fullmatch(r"\d+(:\d\d){1,2}").mean() > 0.8 and is_duration(column):
        return False
    return column.nunique() > 1 and (is_named_time or is_date_like(column))


def _find_date_axis(cells: pd.DataFrame, options: ReadOptions, notes: list[Note]) -> TimeAxis | None:
    """Select the first date column, unless a later one has over twice as many distinct values.

    That prefers a timestamp to a start date that precedes it.
    """
    best_axis: TimeAxis | None = None
    best_notes: list[Note] = []
    for name, column in cells.items():
        if best_axis and (
            column.dtype.kind == "f"
            or (column.dtype == "str" and not is_date_like(column))
            or column.nunique() <= 2 * best_axis.times.nunique()
        ):
            continue
        column_notes: list[Note] = []
        if (dates := _convert_to_dates(column, options, column_notes)) is not None:
            best_axis, best_notes = TimeAxis(dates.dt.as_unit("us"), (str(name),)), column_notes
    if best_axis is None:
        return None
    if best_axis.times.min() == best_axis.times.max() and not find_time_of_day_columns(cells):
        return None
    notes += best_notes
    return best_axis


def _convert_to_dates(column: pd.Series, options: ReadOptions, notes: list[Note]) -> pd.Series | None:
    """Convert a column of any dtype to dates, or return None if it holds none."""
    if column.dtype.kind == "M":
        return column
    if column.dtype.kind == "f":
        is_time_column = options.time is not None or column_names.is_time_name(str(column.name))
        if is_time_column and column.max() < 2200:
            return parse_dotted_months(column)
        return parse_numeric_dates(column, is_time_column=is_time_column)
    if not is_date_like(column):
        return None
    dates = parse_dates(column, options.date_order, notes)
    if dates is None or not dates.hasnans:
        return dates
    # Try a second format on the remaining cells, as two exports may have been concatenated.
    unparsed = column[dates.isna() & column.str.match(r"\d+[-/.]\d+[-/.]\d+")]
    other_dates = parse_dates(unparsed, options.date_order, notes) if len(unparsed) > 2 else None
    if other_dates is None:
        return dates
    if dates.dt.tz and other_dates.dt.tz:
        return dates.fillna(other_dates.dt.tz_convert(dates.dt.tz))
    return dates.dt.tz_localize(None).fillna(other_dates.dt.tz_localize(None))


def _find_time_of_day_axis(cells: pd.DataFrame, *, is_explicit: bool) -> TimeAxis | None:
    """Build an axis in seconds from a column of times of day that has no date, and any numbered day."""
    day_columns = [
        name
        for name in cells.select_dtypes("float")
        if is_explicit or column_names.parse_calendar_part(name) == "day"
    ]
    for name in find_time_of_day_columns(cells):
        if not is_explicit and is_duration(cells[name]):
            continue
        seconds = parse_time_of_day(cells[name]).dt.total_seconds().dropna()
        if day_columns and seconds.max() <= SECONDS_PER_DAY:
            return TimeAxis(cells[day_columns[0]] * SECONDS_PER_DAY + seconds, (day_columns[0], name))
        if seconds.max() <= SECONDS_PER_DAY:  # the log may continue past midnight
            seconds[:] = np.unwrap(seconds.to_numpy(), period=SECONDS_PER_DAY)
        if is_explicit or is_mostly_monotonic(seconds) or column_names.is_time_name(name):
            return TimeAxis(seconds.reindex(cells.index), (name,))
    return None
