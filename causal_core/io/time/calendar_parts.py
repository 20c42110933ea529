"""Build a time axis from several columns of calendar parts: year, month, day and time of day."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from causal_core.io import column_names
from causal_core.io.sampling import SECONDS_PER_DAY
from causal_core.io.time.dates import (
    convert_seconds_to_timedelta,
    parse_calendar_numbers,
    parse_time_and_offset,
    parse_time_of_day,
)
from causal_core.io.time.zones import apply_utc_offsets, is_calendar_days

_PART_RANGES = {
    "year": (0, 9999),
    "quarter": (1, 4),
    "month": (1, 12),
    "week": (0, 53),
    "day": (1, 31),
    "yearday": (1, 366),
    "weekday": (0, 7),
    "hour": (0, 2400),  # includes the HHMM format
    "minute": (0, 59),
    "second": (0, 60),
}
# The combinations of parts that locate a date within its year, in order of preference.
_YEAR_SUBDIVISIONS = (("month", "day"), ("yearday",), ("month",), ("quarter",), ("week",), ("day",))
_TIME_OF_DAY_NAMES = ("time", "zeit", "uhrzeit", "utc", "gmt", "lst", "est", "cst", "mst", "pst", "hrmn")
_LEAP_YEAR = 2000
COMMON_YEAR = 2001


@dataclass(frozen=True)
class TimeAxis:
    """Each row's time, and the names of the columns that it was built from."""

    times: pd.Series
    columns: tuple[str, ...]


def find_calendar_columns(cells: pd.DataFrame, *, is_explicit: bool) -> dict[str, str]:
    """Map each calendar part, such as "year", to its column, by name or else by position after the year.

    `is_explicit` means that the user selected all of `cells` as time columns.
    """
    part_columns: dict[str, str] = {}
    for name in cells.columns:
        part = column_names.parse_calendar_part(name) or _infer_part_from_text(cells[name])
        if part == "month" and "hour" in part_columns and "month" in part_columns:
            part = "minute"  # the second "mm" in "yy mm dd hh mm"
        elif part == "day" and "month" not in part_columns and not is_calendar_part(cells[name], part):
            part = "yearday"
        if part and part not in part_columns and is_calendar_part(cells[name], part):
            part_columns[part] = name

    if not is_explicit:
        # A non-ASCII name may be in an unknown language or code page, so the values must decide.
        inferred = _extend_by_position(cells, part_columns, is_explicit=False, is_lenient=True)
        has_full_cycle = "day" in inferred or (
            "month" in inferred and cells[inferred["month"]].nunique() == 12
        )
        if (
            inferred != part_columns
            and has_full_cycle
            and not cells[list(inferred.values())].duplicated().any()
        ):
            return inferred
    return _extend_by_position(cells, part_columns, is_explicit=is_explicit, is_lenient=False)


def _extend_by_position(
    cells: pd.DataFrame, named_columns: dict[str, str], *, is_explicit: bool, is_lenient: bool
) -> dict[str, str]:
    """Add the unnamed columns that follow a year as its month, day, hour and minute.

    `is_lenient` also admits columns with non-ASCII names, and those that rarely change but are not monotonic.
    """
    part_columns = dict(named_columns)
    positional = [
        name
        for name in cells.columns[:8]
        if is_explicit
        or column_names.is_unnamed(name)
        or name == part_columns.get("year")
        or (is_lenient and not name.isascii())
    ]
    year_columns = [
        name for name in positional[:3] if is_calendar_part(cells[name], "year") and cells[name].min() > 1600
    ]
    positional = positional[positional.index(year_columns[0]) :] if year_columns else []
    for part, name in zip(("year", "month", "day", "hour", "minute"), positional, strict=False):
        if name in part_columns.values() or part in part_columns:
            continue
        is_already_unique = part != "year" and not cells[list(part_columns.values())].duplicated().any()
        if is_already_unique or not is_calendar_part(cells[name], part):
            break
        rarely_changes = (
            is_lenient
            and cells[name].dtype.kind == "f"
            and np.count_nonzero(np.diff(cells[name])) < len(cells) / 10
        )
        is_counting = is_mostly_monotonic(parse_calendar_numbers(cells[name]), min_fraction=0.7)
        if not (is_explicit or rarely_changes or is_counting):
            break
        part_columns[part] = name
    return part_columns


def _infer_part_from_text(column: pd.Series) -> str | None:
    """Return "month" or "quarter" if the cells are names of those, whatever the column's name."""
    if column.dtype.kind != "O":
        return None
    sample = pd.concat([column.head(200), column.iloc[:: len(column) // 200 + 1]]).dropna()
    if parse_calendar_numbers(sample).nunique() < 4:
        return None
    return "quarter" if sample.str.match("[qQ]").mean() > 0.5 else "month"


def is_calendar_part(column: pd.Series, part: str) -> bool:
    """Return whether the values of `column` are valid for the calendar `part`."""
    if column.dtype == "str" and part in ("month", "quarter"):
        # The other rows can be annual or half-yearly means.
        numbers = parse_calendar_numbers(column)
        min_fraction = 0.2 if numbers.nunique() == _PART_RANGES[part][1] else 0.6
        return bool(numbers.count() > min_fraction * column.count())
    if column.dtype.kind != "f":
        return False
    is_in_range = bool(column.dropna().between(*_PART_RANGES[part]).all())
    return is_in_range and (part == "second" or is_integer_valued(column))


def combine_calendar_parts(cells: pd.DataFrame, part_columns: dict[str, str]) -> TimeAxis | None:
    """Build dates from the year and its subdivision, or return None if `part_columns` do not give both.

    The year may be absent if there are a day and a monotonic month.
    """
    values = {part: parse_calendar_numbers(cells[name]) for part, name in part_columns.items()}
    subdivision = next((parts for parts in _YEAR_SUBDIVISIONS if set(parts) <= set(part_columns)), None)
    if subdivision is None:
        return None
    has_month_and_day, first_part = len(subdivision) == 2, subdivision[0]
    if "year" in values:
        year = _expand_two_digit_years(values["year"])
        if year.min() < 1000 and not has_month_and_day:  # years since the start of a simulation or study
            periods_per_year = {"month": 12, "quarter": 4, "week": 52}.get(first_part, 365)
            decimal_years = year + (values[first_part] - 1) / periods_per_year
            return TimeAxis(decimal_years, (part_columns["year"], part_columns[first_part]))
        year = year.where(year >= 1000, year + _LEAP_YEAR)
    elif has_month_and_day and is_mostly_monotonic(values["month"], min_fraction=1):
        has_leap_day = ((values["month"] == 2) & (values["day"] == 29)).any()
        year = pd.Series(float(_LEAP_YEAR if has_leap_day else COMMON_YEAR), index=cells.index)
    else:
        return None
    if not has_month_and_day and values[first_part].nunique() == 1:
        is_single_day = first_part == "yearday" and year.nunique() == 1
        if not is_single_day:
            return None  # a constant subdivision, as in a survey each July, leaves a yearly series

    used_columns = tuple(part_columns[part] for part in ("year", *subdivision) if part in part_columns)
    if first_part == "week":
        return TimeAxis(convert_weeks_to_dates(year, values["week"]), used_columns)
    month, day = 1, 1
    if has_month_and_day:
        month, day = values["month"], values["day"]
    elif first_part == "month":
        month = values["month"]
    elif first_part == "quarter":
        month = 3 * values["quarter"] - 2
    dates = _build_dates(year, month, day)
    if first_part in ("yearday", "day"):
        dates += convert_seconds_to_timedelta((values[first_part] - 1) * SECONDS_PER_DAY)
    return TimeAxis(dates, used_columns)


def convert_weeks_to_dates(years: pd.Series, weeks: pd.Series) -> pd.Series:
    """Return the first day of each numbered week, in the calendar that leaves the fewest gaps and repeats.

    Week 1 contains 4 January. ISO weeks start on Monday and epidemiological (MMWR) weeks on Sunday, so they
    differ in the years that have a week 53. A tie selects ISO.
    """
    anchors = _build_dates(years, 1, 4)
    distinct_rows = (years * 100 + weeks).dropna().drop_duplicates().sort_values().index
    candidates = [
        anchors + convert_seconds_to_timedelta((7 * (weeks - 1) - weekday) * SECONDS_PER_DAY)
        for weekday in (anchors.dt.day_of_week, (anchors.dt.day_of_week + 1) % 7)
    ]
    return min(candidates, key=lambda dates: (dates[distinct_rows].diff() != pd.Timedelta(weeks=1)).sum())


def _build_dates(year: pd.Series, month: pd.Series | int, day: pd.Series | int) -> pd.Series:
    """Combine the parts into dates, with NaT for an invalid combination."""
    date_texts = (year * 10_000 + month * 100 + day).astype("Int64").astype("str")
    return pd.to_datetime(date_texts, format="%Y%m%d", errors="coerce").dt.as_unit("us")


def _expand_two_digit_years(years: pd.Series) -> pd.Series:
    """Add the century to two-digit `years` if they start after 31, or wrap from 99 to 00."""
    distinct_years = np.unique(years.dropna())
    if distinct_years[-1] > 99:
        return years
    if distinct_years[0] == 0 and distinct_years[-1] == 99 and (gaps := np.diff(distinct_years)).max() > 1:
        return years + np.where(years > distinct_years[gaps.argmax()], 1900, 2000)
    return years + 1900 if distinct_years[0] > 31 else years


def find_time_of_day_columns(cells: pd.DataFrame) -> list[str]:
    """Return the text columns in which over 80% of the first 200 cells are times of day."""
    sample = cells.select_dtypes("str").head(200)
    return [str(name) for name, column in sample.items() if parse_time_of_day(column).notna().mean() > 0.8]


def add_time_of_day(
    axis: TimeAxis, cells: pd.DataFrame, part_columns: dict[str, str], *, is_explicit: bool
) -> TimeAxis:
    """Add a time-of-day column, or hour, minute and second columns, to an `axis` of days.

    Unless `is_explicit`, the days must repeat.
    """
    times = axis.times.dropna()
    if times.dtype.kind != "M" or times.dt.tz or not is_calendar_days(pd.DatetimeIndex(times)):
        return axis
    if len(axis.columns) == cells.shape[1] or (not is_explicit and times.is_unique):
        return axis
    other_cells = cells.drop(columns=list(axis.columns))
    text_columns = [
        name for name in find_time_of_day_columns(other_cells) if is_explicit or not is_duration(cells[name])
    ]
    if text_columns:
        name = next((name for name in text_columns if column_names.is_time_name(name)), text_columns[0])
        time_of_day, offsets = parse_time_and_offset(cells[name])
        return TimeAxis(apply_utc_offsets(axis.times + time_of_day, offsets), (*axis.columns, name))
    numeric_columns = (
        name for name in other_cells.select_dtypes("float") if name.lower() in _TIME_OF_DAY_NAMES
    )
    name = part_columns.get("hour") or next(numeric_columns, "")
    if not name or not cells[name].dropna().between(0, 240_000).all():
        return axis
    hours = cells[name]
    if hours.max() > 2400:  # HHMMSS
        hours = hours // 10_000 + hours // 100 % 100 / 60 + hours % 100 / 3600
    elif hours.max() > 24:  # HHMM
        hours = hours // 100 + hours % 100 / 60
    elif hours.max() < 1:  # a fraction of the day
        hours = hours * 24
    seconds, used_columns = hours * 3600, [*axis.columns, name]
    for part, part_seconds in (("minute", 60), ("second", 1)):
        if part not in part_columns:
            break
        column = cells[part_columns[part]]
        # If the times are already unique, a varying "min" column is a minimum.
        if column.nunique() > 1 and (axis.times + convert_seconds_to_timedelta(seconds)).is_unique:
            break
        seconds = seconds + part_seconds * column
        used_columns.append(part_columns[part])
    return TimeAxis(axis.times + convert_seconds_to_timedelta(seconds.round(3)), tuple(used_columns))


def is_duration(column: pd.Series) -> bool:
    """Return whether cells such as "7:45" are measured durations: varied, unordered and not named a time."""
    sample = column.head(1000)
    if column_names.is_time_of_day_name(str(column.name)) or sample.nunique() <= 12:
        return False
    return not is_mostly_monotonic(parse_time_of_day(sample).dt.total_seconds(), min_fraction=0.7)


def is_mostly_monotonic(values: pd.Series, *, min_fraction: float = 0.8) -> bool:
    """Return whether at least `min_fraction` of the non-zero differences of `values` have the same sign.

    This holds for a time that restarts for each group.
    """
    signs = np.sign(np.diff(values.dropna()))
    majority_count = max((signs > 0).sum(), (signs < 0).sum())
    return bool(signs.any()) and majority_count >= min_fraction * np.count_nonzero(signs)


def is_integer_valued(values: pd.Series | np.ndarray) -> bool:
    """Return whether all `values` other than NaN are integers."""
    numbers = np.asarray(values)
    return not (np.abs(numbers - np.rint(numbers)) > 0).any()
