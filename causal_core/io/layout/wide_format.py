"""Reshape tables whose header holds the time: years or dates, or the months, days or hours of each row."""

import re
from typing import NamedTuple

import numpy as np
import pandas as pd

from causal_core.formatting import quote_values
from causal_core.io import column_names
from causal_core.io.limits import validate_shape
from causal_core.io.options import Note
from causal_core.io.series.groups import factorize_groups, factorize_pairs
from causal_core.io.time.dates import is_date_like, parse_calendar_numbers

_NUMBERED_COLUMN_REGEX = re.compile(
    r"(?i)(?:[mdh]|month|day|hr|hour|value)?[ _]?(\d\d?)(?:\.0|:00|[月日時时h])?"
)
# (column count, first number) -> (calendar part of the columns, calendar part that each row must give)
_PARTS_BY_NUMBERING = {
    (12, 1): ("month", "year"),
    (31, 1): ("day", "month"),
    (24, 0): ("hour", "day"),
    (24, 1): ("hour", "day"),
}


class _PeriodColumns(NamedTuple):
    """Columns that enumerate a calendar part, such as the months of each row's year."""

    column_part: str
    row_part: str
    numbers: dict[str, int]  # by column name


def reshape_wide_format(cells: pd.DataFrame, notes: list[Note]) -> pd.DataFrame:
    """Reshape `cells` to one row per time. A table that already has that form is returned unchanged."""
    return _melt_period_columns(_transpose_time_columns(cells, notes), notes)


def _transpose_time_columns(cells: pd.DataFrame, notes: list[Note]) -> pd.DataFrame:
    """Transpose a table with a header of years or dates, so that each row becomes a series."""
    time_columns = [name for name in cells if column_names.extract_time_label(name)]
    labels = cells.drop(columns=time_columns)
    if not column_names.is_time_header(time_columns):
        return cells
    if any(_infer_calendar_part(column) == "day" for _, column in labels.items()):
        return cells
    validate_shape(len(time_columns), len(cells))
    times = pd.Series(map(column_names.extract_time_label, time_columns))
    is_yearly = times.str.isdigit().all()
    series_names, name_columns = derive_row_names(labels, np.zeros(len(cells), dtype=np.int64))
    transposed = pd.DataFrame(cells[time_columns].to_numpy().T).infer_objects()
    transposed.insert(0, "time", times.astype(float) if is_yearly else times)
    text = f"Time runs across the header, from {_format_range(time_columns)}, so each row is a series."
    notes.append(_build_note(text, labels.columns.drop(name_columns)))
    names = column_names.make_names_unique(["year" if is_yearly else "time", *series_names])
    return transposed.set_axis(names, axis=1)


def _melt_period_columns(cells: pd.DataFrame, notes: list[Note]) -> pd.DataFrame:
    """Melt columns of months, quarters, days or hours into one series, or one series for each row label."""
    periods = _find_period_columns(cells)
    if periods is None:
        return cells
    part, period_names = periods.column_part, list(periods.numbers)
    leading = cells.iloc[:, : cells.columns.get_loc(period_names[0])]
    row_parts = {
        name: row_part for name, column in leading.items() if (row_part := _infer_calendar_part(column))
    }
    if periods.row_part not in row_parts.values() or part in row_parts.values():
        return cells

    time_codes = factorize_groups(leading[list(row_parts)])
    row_names, name_columns = derive_row_names(leading.drop(columns=list(row_parts)), time_codes)
    series_codes, series_names = pd.factorize(row_names)
    # Rows that repeat both the time and the name are kept apart by their occurrence number.
    occurrences = pd.Series(time_codes).groupby(factorize_pairs(time_codes, row_names)).cumcount()
    row_codes = factorize_pairs(time_codes, occurrences)
    first_rows = np.unique(row_codes, return_index=True)[1]
    values = cells[period_names].to_numpy()
    validate_shape(len(first_rows) * len(period_names), len(series_names))
    shape = (len(first_rows), len(period_names), len(series_names))
    stacked = np.full(shape, np.nan, np.result_type(values, float))
    stacked[row_codes, :, series_codes] = values

    times = leading[list(row_parts)].iloc[first_rows.repeat(len(period_names))].reset_index(drop=True)
    times = times.rename(columns={name: "year" for name in row_parts if row_parts[name] == "year"})
    times[part] = np.tile(np.array(list(periods.numbers.values()), dtype=float), len(first_rows))
    if part == "month" and (first_month := times[part].iloc[0]) > 1:
        # A season such as "2019/20" starts in its leading year, whereas a water year is named for its end.
        is_season = times["year"].astype("str").str.contains(r"\d[-/–]\d").any()
        end_years = _extract_leading_year(times["year"]) + (1 if is_season else 0)
        times["year"] = end_years.mask(times[part] >= first_month, end_years - 1)
    text = (
        f"The columns {_format_range(period_names)} are the {part}s of each row, "
        "and were unfolded into one series."
    )
    notes.append(_build_note(text, cells.columns.drop([*row_parts, *name_columns, *period_names])))
    series = pd.DataFrame(stacked.reshape(-1, len(series_names))).infer_objects()
    names = column_names.make_names_unique([*times, *series_names])
    return pd.concat([times, series], axis=1).set_axis(names, axis=1)


def _find_period_columns(cells: pd.DataFrame) -> _PeriodColumns | None:
    """Find a complete run of named months or quarters, or of numbered months, days or hours."""
    if not 5 <= cells.shape[1] <= 100:
        return None
    named_periods = parse_calendar_numbers(cells.columns.to_series()).dropna()
    for part, period_count in (("month", 12), ("quarter", 4)):
        periods = named_periods[named_periods.index.str.match("(?i)q") == (part == "quarter")][:period_count]
        if len(periods) == period_count and (np.diff(periods) % period_count == 1).all():
            return _PeriodColumns(part, "year", periods.astype(int).to_dict())
    numbers = {name: int(match[1]) for name in cells if (match := _NUMBERED_COLUMN_REGEX.fullmatch(name))}
    if all(map(column_names.is_unnamed, cells.columns)) and cells.shape[1] in (13, 14):
        months = cells.iloc[:, 1:13].apply(pd.to_numeric, errors="coerce").clip(-1e150, 1e150)
        quartile_ranges = months.quantile(0.75) - months.quantile(0.25)
        is_yearly = _extract_leading_year(cells.iloc[:, 0]).diff().abs().median() == 1
        # Twelve different quantities would not have similar interquartile ranges.
        if not (is_yearly and quartile_ranges.max() <= 10 * quartile_ranges.median()):
            return None
        numbers = {name: month for month, name in enumerate(months, 1)}
    first_number = next(iter(numbers.values()), 0)
    parts = _PARTS_BY_NUMBERING.get((len(numbers), first_number))
    if parts and list(numbers.values()) == list(range(first_number, first_number + len(numbers))):
        return _PeriodColumns(*parts, numbers)
    return None


def _infer_calendar_part(column: pd.Series) -> str | None:
    """Return the finest calendar part that `column` specifies, or None."""
    name = str(column.name)
    if column.dtype.kind == "M" or column_names.is_date_name(name):
        return "day"
    years = _extract_leading_year(column.head(100)).dropna()
    may_hold_years = (
        column_names.is_unnamed(name) or column_names.is_time_name(name) or name.lower() == "season"
    )
    if may_hold_years and len(years) > column.head(100).count() / 2 and years.between(1000, 2200).all():
        return "year"
    return "day" if column.dtype == "str" and is_date_like(column) else column_names.parse_calendar_part(name)


def _extract_leading_year(column: pd.Series) -> pd.Series:
    """Extract the year from cells such as "2019" and "2019/20", with NaN for other cells."""
    pattern = r"^\s*(\d{4})(?:\.0|[-/–]\d+|年)?\W*$"
    return column.astype("str").str.extract(pattern, expand=False).astype(float)


def derive_row_names(labels: pd.DataFrame, codes: np.ndarray) -> tuple[pd.Series, list[str]]:
    """Name each row from as many columns of `labels` as distinguish the rows with equal `codes`.

    Returns the names and the columns that were used. Text columns take precedence over numeric ones.
    """
    columns = sorted(labels, key=lambda name: labels[name].dtype.kind in "fiu")
    texts = labels[columns].astype("str").apply(lambda column: column.str.strip().str.removesuffix(".0"))
    if columns and codes.size:
        label_codes = factorize_pairs(codes, pd.Series(factorize_groups(texts)))
        if pd.Index(label_codes).has_duplicates:
            texts[columns[0]] = texts[columns[0]].ffill()  # a label that spans several rows is written once
    name_columns: list[str] = []
    for name in columns:
        finer_codes = factorize_pairs(codes, texts[name])
        if finer_codes.max() > codes.max():
            name_columns.append(name)
            codes = finer_codes
    if not name_columns:
        text_columns = [
            name for name in columns if labels[name].dtype.kind not in "fiu" and labels[name].count()
        ]
        name_columns = text_columns[:1]
    names = [" ".join(filter(None, row)) for row in texts[name_columns].fillna("").to_numpy()]
    return pd.Series([name or column_names.DEFAULT_SERIES_NAME for name in names], dtype="str"), name_columns


def _format_range(names: list[str]) -> str:
    return f"{quote_values(names[:1])} to {quote_values(names[-1:])}"


def _build_note(text: str, unused_columns: pd.Index) -> Note:
    """Build a warning from `text` that also lists `unused_columns`, preferring those that have names."""
    names = [name for name in unused_columns if not column_names.is_unnamed(name)] or list(unused_columns)
    if names:
        text += f" Not used: {quote_values(names, max_count=8)}."
    return Note("unfold", text, warning=True)
