"""Parse dates that are encoded as numbers. Each parser returns None if its encoding does not fit."""

import numpy as np
import pandas as pd

from causal_core.io import column_names
from causal_core.io.sampling import SECONDS_PER_DAY
from causal_core.io.time.calendar_parts import convert_weeks_to_dates, is_integer_valued, is_mostly_monotonic
from causal_core.io.time.dates import convert_seconds_to_timedelta

_FORMATS_BY_DIGIT_COUNT = {6: "%Y%m", 8: "%Y%m%d", 10: "%Y%m%d%H", 12: "%Y%m%d%H%M", 14: "%Y%m%d%H%M%S"}
_SPREADSHEET_EPOCH = pd.Timestamp("1899-12-30")


def parse_numeric_dates(column: pd.Series, *, is_time_column: bool) -> pd.Series | None:
    """Parse compact dates such as 20240131, spreadsheet serial days, or Unix timestamps, which are in UTC.

    `is_time_column` means that the user or the column's name identifies it as a time.
    """
    if column.iloc[0] < 10_000:
        return None
    minimum, maximum = column.min(), column.max()
    if not 10_000 <= minimum <= maximum < 5e18:
        return None
    name = str(column.name)
    if not is_time_column and not (
        is_mostly_monotonic(column) and (column_names.is_unnamed(name) or minimum > 1e7)
    ):
        return None
    date_format = _FORMATS_BY_DIGIT_COUNT.get(len(f"{minimum:.0f}"))
    starts_with_year = all(1600 <= int(f"{value:.0f}"[:4]) <= 2200 for value in (minimum, maximum))
    if date_format == "%Y%m" and starts_with_year and column_names.parse_calendar_part(name) == "week":
        return convert_weeks_to_dates(column // 100, column % 100)
    if date_format and starts_with_year and is_integer_valued(column):
        codes, uniques = pd.factorize(column, use_na_sentinel=False)
        dates = pd.to_datetime(uniques.astype("Int64").astype("str"), format=date_format, errors="coerce")
        # Unix timestamps also have ten digits, but few of them are valid compact dates.
        if dates.notna().mean() > 0.95:
            return pd.Series(dates[codes], index=column.index)
    if maximum < 80_000 and (
        column_names.is_date_name(name) or (is_time_column and _has_minute_step(column))
    ):
        return _SPREADSHEET_EPOCH + convert_seconds_to_timedelta((column * SECONDS_PER_DAY).round(2))
    if not is_time_column:
        return None
    for units_per_second in (1, 1e3, 1e6, 1e9):
        is_in_range = minimum / units_per_second > 1e8 and maximum / units_per_second < 4e9
        if is_in_range and (column_names.is_date_name(name) or is_mostly_monotonic(column)):
            return pd.Timestamp(0, tz="UTC").as_unit("us") + convert_seconds_to_timedelta(
                column / units_per_second
            )
    return None


def parse_dotted_months(column: pd.Series) -> pd.Series | None:
    """Parse months in the form 1958.03 or 03.1958, which were read as decimal numbers."""
    is_year_first = column.max() > 13
    integer_part = np.floor(column)
    fraction_digits = (column - integer_part) * (100 if is_year_first else 10_000)
    rounded_digits = fraction_digits.round()
    year, month = (integer_part, rounded_digits) if is_year_first else (rounded_digits, integer_part)
    is_valid = (
        year.between(1600, 2200) & month.between(1, 12) & ((fraction_digits - rounded_digits).abs() < 1e-6)
    )
    if is_valid.sum() < column.count() or month.nunique() < 4:
        return None
    return pd.to_datetime((year * 100 + month).astype("Int64").astype("str"), format="%Y%m")


def parse_decimal_years(years: pd.Series) -> pd.Series | None:
    """Parse monthly decimal years, which mark each month's start (2000.0833) or middle (2000.125)."""
    months = years * 12
    if not (1600 < years.min() < years.max() < 2200 and abs(months.diff().abs().median() - 1) < 0.05):
        return None
    months = np.floor(months + 0.1) - 1970 * 12
    if months.nunique() < years.nunique():
        return None
    return pd.Series(months.to_numpy().astype("datetime64[M]").astype("datetime64[us]"), index=years.index)


def _has_minute_step(days: pd.Series) -> bool:
    """Return whether the step is whole minutes but no round decimal, which only fractional days give."""
    step = days.diff().abs().median()
    minutes, ten_thousandths = step * 1440, step * 10_000
    return bool(abs(minutes - np.rint(minutes)) < 0.01 < abs(ten_thousandths - np.rint(ten_thousandths)))
