"""Parse text columns as dates and times of day. One format has to fit the whole column."""

import re
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from causal_core.formatting import quote_values
from causal_core.io.cell_types import (
    DATE_UNIT_PATTERN,
    INTERVAL_END_PATTERN,
    MONTH_PREFIXES,
    MONTH_SUFFIX_PATTERN,
    TIME_OF_DAY_PATTERN,
    CellType,
    classify_cell,
)
from causal_core.io.options import AmbiguousInputError, Note
from causal_core.io.sampling import infer_sampling
from causal_core.io.time.zones import apply_utc_offsets

# Formats for the output of `_normalize_date_texts`, by date order. Those under None are unambiguous.
_DATE_FORMATS = {
    "day-first": ("%d %m %Y", "%d %m %y"),
    "month-first": ("%m %d %Y", "%m %d %y"),
    "year-first": ("%y %m %d",),
    None: (
        *("%Y %m %d", "%d %b %Y", "%b %d %Y", "%Y %b %d", "%d %b %y", "%b %d %y", "%Y%m%d"),
        *("%Y %m", "%m %Y", "%b %Y", "%Y %b", "%b %y", "%Y m %m", "%G w %V %u"),
    ),
}
_UTC_OFFSET_HOURS = {"edt": -4, "est": -5, "cdt": -5, "cst": -6, "mdt": -6, "mst": -7, "pdt": -7, "pst": -8}
_UTC_OFFSET_HOURS |= {"bst": 1, "cet": 1, "cest": 2, "utc": 0, "gmt": 0, "z": 0}
_UTC_OFFSET_PATTERN = r"(?P<zone>[a-z]{0,4}) ?(?P<offset>(?:[+-][0-9]{2}(?::?[0-9]{2})?)?)$"
_CTIME_SUFFIX_PATTERN = r" \d\d:\d\d:\d\d[A-Z ]* \d{4}$"  # as in "Mon Dec 2 07:00:00 2019"
# Months are 12 of every 17 rows in a column that mixes years, quarters and months.
_MIN_PARSED_FRACTION = 0.6
_SEASONS = ("djf", "jfm", "fma", "mam", "amj", "mjj", "jja", "jas", "aso", "son", "ond", "ndj")
# One capture group each for 12 months, 12 seasons and 4 quarters, so the group number gives the value.
_CALENDAR_LABEL_REGEX = re.compile(
    "|".join(
        [
            *(
                rf"((?:{prefixes}){MONTH_SUFFIX_PATTERN}\.?|m{month:02}|0?{month}月)"
                for month, prefixes in enumerate(MONTH_PREFIXES, 1)
            ),
            *(f"({label})" for label in (*_SEASONS, "q0?1", "q0?2", "q0?3", "q0?4")),
        ]
    )
)


def is_date_like(column: pd.Series) -> bool:
    """Return whether a sample of a text column has more dates and times of day than other text."""
    cell_types = [classify_cell(cell) for cell in _sample_cells(column.dropna())]
    return cell_types.count(CellType.DATE) > cell_types.count(CellType.TEXT)


def parse_dates(column: pd.Series, date_order: str | None, notes: list[Note]) -> pd.Series | None:
    """Parse a text column as dates, which are zone-aware if they have UTC offsets.

    Returns None if no format fits. A `date_order` of None is inferred.

    Raises
    ------
    AmbiguousInputError
        If several date orders fit equally well.
    """
    present = column.dropna()
    sample = _sample_cells(present)
    if sample.str.contains(INTERVAL_END_PATTERN).all():
        column = column.str.replace(INTERVAL_END_PATTERN, "", regex=True)
        sample = sample.str.replace(INTERVAL_END_PATTERN, "", regex=True)
    if sample.str.fullmatch(r"\d{8}[: ]\d{4}").all():
        column = column.str.replace("[: ]", "T", regex=True)
        sample = sample.str.replace("[: ]", "T", regex=True)
    if sample.str.match(r"\d{4}-\d\d-\d\d|\d{8}T").all() and (dates := _parse_iso_dates(column)) is not None:
        return dates
    if sample.str.contains(_CTIME_SUFFIX_PATTERN).all():  # move the year before the time of day
        column = column.str.replace(r"^(.*?)( \d\d:\d\d:\d\d[A-Z ]*) (\d{4})$", r"\1 \3\2", regex=True)

    # Days and times of day both repeat, so parsing each distinct one once keeps long files fast.
    day_texts, time_texts = _split_day_and_time(column, sample)
    day_codes, distinct_days = pd.factorize(day_texts)
    time_of_day, offsets = parse_time_and_offset(time_texts)
    time_of_day = time_of_day.mask(time_texts == "", pd.Timedelta(0))
    days_by_order = _parse_days_by_order(_normalize_date_texts(pd.Series(distinct_days)), date_order)
    dates_by_order = {
        order: pd.Series(days.to_numpy()[day_codes], index=column.index) + time_of_day
        for order, days in days_by_order.items()
    }
    if not dates_by_order:
        return None
    order = _select_date_order(dates_by_order, column)
    if order is not None:
        notes.append(Note("date_order", f"Dates such as {quote_values(sample[:1])} are {order}."))
    return apply_utc_offsets(dates_by_order[order], offsets)


def _parse_iso_dates(column: pd.Series) -> pd.Series | None:
    """Parse ISO 8601 dates, or return None if any cell has another form."""
    texts = pa.array(column)
    # Arrow is ten times as fast as pandas, but accepts fewer forms. It is slow to fail on a long column.
    with suppress(pa.ArrowInvalid):
        pc.cast(texts[:100], pa.timestamp("us"))
        return pc.cast(texts, pa.timestamp("us")).to_pandas().set_axis(column.index)
    try:
        utc_times = (
            pc.cast(texts, pa.timestamp("us", "UTC"))
            .cast(pa.timestamp("us"))
            .to_pandas()
            .set_axis(column.index)
        )
        endings = (
            pc.binary_slice(texts.cast(pa.large_binary()), -6, 2**30)
            .cast(texts.type)
            .to_pandas()
            .set_axis(column.index)
        )
    except pa.ArrowInvalid:
        utc_times = pd.to_datetime(
            column, format="ISO8601", utc=True, errors="coerce", cache=False
        ).dt.tz_localize(None)
        if utc_times.count() < column.count():
            return None
        # The length excludes a date alone, whose day would match as a negative offset.
        endings = column.str[-6:].where(column.str.len() > 10)
    offsets = parse_utc_offsets(endings)
    return apply_utc_offsets(utc_times + offsets.fillna(pd.Timedelta(0)), offsets)


def parse_utc_offsets(column: pd.Series) -> pd.Series:
    """Parse the UTC offset or zone abbreviation that ends each cell, with NaT where there is none."""
    codes, uniques = pd.factorize(column, use_na_sentinel=False)
    fields = _extract_fields(pd.Series(uniques, dtype="str").str.lower(), _UTC_OFFSET_PATTERN)
    return pd.Series(_convert_offset_fields(*fields).to_numpy()[codes], index=column.index)


def _convert_offset_fields(zone: pd.Series, offset: pd.Series) -> pd.Series:
    """Convert an `offset` such as "+05:30", or else a `zone` such as "cet", to a duration or NaT."""
    hhmm = offset.str.replace(":", "").str.ljust(5, "0").astype(int)
    minutes = np.sign(hhmm) * (hhmm.abs() // 100 * 60 + hhmm.abs() % 100)
    minutes = minutes.where(offset != "", 60 * zone.map(_UTC_OFFSET_HOURS).astype(float))
    return convert_seconds_to_timedelta(60 * minutes.where(minutes.abs() < 24 * 60))


def parse_time_of_day(column: pd.Series) -> pd.Series:
    """Parse a text column as durations since midnight, less any UTC offset, with NaT for other cells."""
    time_of_day, offsets = parse_time_and_offset(column)
    return time_of_day - offsets.fillna(pd.Timedelta(0))


def parse_time_and_offset(column: pd.Series) -> tuple[pd.Series, pd.Series]:
    """Parse a text column as durations since local midnight and UTC offsets, each NaT where absent."""
    codes, uniques = pd.factorize(column.fillna(""))
    texts = (
        pd.Series(uniques, dtype="str")
        .str.strip()
        .str.lower()
        .str.replace(INTERVAL_END_PATTERN, "", regex=True)
    )
    *digit_fields, meridiem, zone, offset = _extract_fields(texts, f"^{TIME_OF_DAY_PATTERN}$")
    hour, minute, second = (
        pd.to_numeric(field.str.replace(",", "."), errors="coerce") for field in digit_fields
    )
    hour = hour.where(meridiem == "", hour % 12 + np.where(meridiem.str.startswith("p"), 12, 0))
    seconds = ((hour * 60 + minute) * 60 + second.fillna(0)).where(minute < 60)
    time_of_day, offsets = convert_seconds_to_timedelta(seconds), _convert_offset_fields(zone, offset)
    return (
        pd.Series(time_of_day.to_numpy()[codes], index=column.index),
        pd.Series(offsets.to_numpy()[codes], index=column.index),
    )


def convert_seconds_to_timedelta(seconds: pd.Series) -> pd.Series:
    """Convert `seconds` to durations in microseconds. Nanoseconds would overflow for distant years."""
    return (seconds.astype(float).where(seconds.abs() < 1e12) * 1e6).round().astype("timedelta64[us]")


def parse_calendar_numbers(column: pd.Series) -> pd.Series:
    """Convert month and quarter labels to numbers, and other text to NaN. Numeric columns are unchanged.

    "March", "M03" and the season "FMA" that is centred on March all give 3, and "Q1" gives 1.
    """
    if column.dtype != "str":
        return column
    codes, labels = pd.factorize(column.str.lower())
    matches = [_CALENDAR_LABEL_REGEX.fullmatch(label.strip()) for label in labels]
    numbers = [(match.lastindex - 1) % 12 + 1 if match and match.lastindex else np.nan for match in matches]
    return pd.Series(np.array([*numbers, np.nan])[codes], index=column.index)  # code -1 selects the NaN


def _sample_cells(column: pd.Series) -> pd.Series:
    """Return up to 50 evenly spaced cells."""
    return column.iloc[:: len(column) // 50 + 1]


def _split_day_and_time(column: pd.Series, sample: pd.Series) -> list[pd.Series]:
    """Split `column` into the text of the day and that of the time of day, which may be empty."""
    if not sample.str.fullmatch(r"[\d./-]+( \d\d?:.*)?").all():
        pattern = r"^(?P<day>.*?)(?:(?:,? +|[T_])(?P<time>\d\d?[:.]\d\d(?:[^/-].*|-.*:.*)?))?$"
        return _extract_fields(column, pattern)
    texts = pa.array(column.fillna(""))
    space_offsets = pc.unique(pc.find_substring(texts, " "))
    if len(space_offsets) == 1 and (offset := space_offsets[0].as_py()) > 0:
        # Slicing at a fixed offset is five times as fast as splitting.
        fields = [
            pc.binary_slice(texts.cast(pa.large_binary()), start, stop).cast(texts.type)
            for start, stop in ((0, offset), (offset + 1, 2**30))
        ]
    else:
        pairs = pc.split_pattern(pa.array(column.fillna("") + " "), " ", max_splits=1)
        fields = [pc.list_element(pairs, index) for index in (0, 1)]
    return [field.to_pandas().set_axis(column.index) for field in fields]


def _extract_fields(column: pd.Series, pattern: str) -> list[pd.Series]:
    """Return a text column for each named group of `pattern`, with "" where a cell does not match."""
    fields = pc.extract_regex(pa.array(column.astype("str")), pattern).flatten()
    return [field.to_pandas().fillna("").set_axis(column.index) for field in fields]


def _normalize_date_texts(day_texts: pd.Series) -> pd.Series:
    """Rewrite dates as space-separated fields with English month names, and quarters as months."""
    texts = day_texts.str.lower()
    if not texts.str.contains(r"[^\d./-]").any():
        return texts.str.replace(r"[-/.]", " ", regex=True).str.strip()
    for pattern, replacement in [
        (r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*", ""),
        (r"(\d)(st|nd|rd|th)", r"\1"),
        *((f"(?:{prefixes}){MONTH_SUFFIX_PATTERN}", f" {prefixes[:3]} ") for prefixes in MONTH_PREFIXES),
        (rf"(\d){DATE_UNIT_PATTERN}", r"\1 "),
        (r"([qmw])(\d)", r" \1 \2"),
        (r"[-/., ]+", " "),
        (r"^ | $", ""),
        (r"^q (\d) (\d{4})$", r"\2 q \1"),
        (r"( w \d+)$", r"\1 1"),
    ]:
        texts = texts.str.replace(pattern, replacement, regex=True)
    for quarter in range(1, 5):
        texts = texts.str.replace(f" q {quarter}", f" {3 * quarter - 2}")
    return texts


def _parse_days_by_order(texts: pd.Series, date_order: str | None) -> dict[str | None, pd.Series]:
    """Parse normalised `texts` in each admissible date order, and keep the orders that parse the most."""
    digit_texts = texts[texts.str.contains(r"\d")]
    sample = _sample_cells(digit_texts)
    days_by_order: dict[str | None, pd.Series] = {}
    for order in (None, date_order) if date_order else _DATE_FORMATS:
        for date_format in _DATE_FORMATS[order]:
            if date_format == "%b %y" and (digit_texts.str[:3] == digit_texts.str[:3].shift()).mean() > 0.5:
                continue  # "Jan 14", "Jan 15" and "Jan 16" are days without a year
            parsed_count = pd.to_datetime(sample, format=date_format, errors="coerce").count()
            if parsed_count > _MIN_PARSED_FRACTION * len(sample):
                days = pd.to_datetime(texts, format=date_format, errors="coerce")
                if "%y" in date_format:  # strptime reads 50 as 2050, but measurements are in the past
                    is_future = days.dt.year > pd.Timestamp.now().year + 5
                    days = days.mask(is_future, days - pd.DateOffset(years=100))
                days_by_order[order] = days
                break
        if None in days_by_order:
            break
    max_count = max((days.count() for days in days_by_order.values()), default=0)
    return {order: days for order, days in days_by_order.items() if days.count() == max_count}


def _select_date_order(dates_by_order: dict[str | None, pd.Series], column: pd.Series) -> str | None:
    """Select the only date order that gives regular sampling, or raise `AmbiguousInputError`.

    Monthly dates that are parsed in the wrong order cluster in January, which leaves long gaps.
    """
    first_order = next(iter(dates_by_order))
    if all(dates.equals(dates_by_order[first_order]) for dates in dates_by_order.values()):
        return first_order
    for use_days_only in (True, False):
        coverage = {}  # the fraction of steps that have a row
        for order, dates in dates_by_order.items():
            times = pd.Index(
                (dates.dt.normalize() if use_days_only else dates).dropna().unique()
            ).sort_values()
            coverage[order] = len(times) / (1 + np.maximum(infer_sampling(times).step_counts, 1).sum())
        best, second_best = sorted(coverage, key=coverage.__getitem__, reverse=True)[:2]
        if coverage[best] > 0.5 and coverage[second_best] < coverage[best] / 2:
            return best
    ambiguous = column[(dates_by_order[best] != dates_by_order[second_best]) & dates_by_order[best].notna()]
    row = (ambiguous if len(ambiguous) else column.dropna()).index[0]
    raise AmbiguousInputError(
        f"The date {quote_values([column[row]])} in {quote_values([column.name])} can be read in more than "
        f"one way, and no other date settles it. Set date_order to one of {quote_values(dates_by_order)}.",
        {
            f"{order}: {dates[row]}".removesuffix(" 00:00:00"): {"date_order": order}
            for order, dates in dates_by_order.items()
        },
    )
