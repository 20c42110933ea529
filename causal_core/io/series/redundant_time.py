"""Detect columns that only restate the time axis, and would appear to drive every trending series."""

from functools import cached_property

import numpy as np
import pandas as pd

from causal_core.arrays import FloatArray
from causal_core.io import column_names
from causal_core.io.sampling import convert_times_to_numbers
from causal_core.io.time.calendar_parts import is_calendar_part

_SAMPLE_ROWS = 2000
_MIN_ROWS = 20  # with fewer, a measurement can match the time by chance


class TimeSample:
    """A sample of a table's times, with which its columns are compared.

    Parameters
    ----------
    times : Index of shape (row_count,) or None
        In file order. None if the table has no time column.
    """

    def __init__(self, times: pd.Index | None) -> None:
        self._has_times = times is not None
        row_count = 0 if times is None else len(times)
        # A fixed stride could select the same hour of each day.
        self._rows = np.sort(
            np.random.default_rng(0).choice(row_count, min(row_count, _SAMPLE_ROWS), replace=False)
        )
        self._times = pd.Index([]) if times is None else times[self._rows]

    def is_date_part(self, column: pd.Series) -> bool:
        """Return whether `column` is a calendar part, by its name and values or by its values alone."""
        name = str(column.name).lower()
        part = column_names.parse_calendar_part(str(column.name))
        if part and not is_calendar_part(column, part):
            part = None
        if part and (
            name in ("year", "quarter", "month", "weekday")
            or (len(name) > 3 and not self._has_times and part == "hour")
        ):
            return True
        if not isinstance(self._times, pd.DatetimeIndex):
            return False
        values = column.to_numpy()[self._rows]
        if part and (np.abs(values - self._calendar_parts[part]) <= 1).mean() > 0.8:  # "min" may be a minimum
            return True
        if not (part or len(values) >= _MIN_ROWS) or not 0 <= values[0] < 10_000:
            return False
        if any(
            values[0] == expected[0] and (values == expected).all()
            for expected in self._calendar_parts.values()
        ):
            return True
        # The hour in another zone differs by a constant, or by one of two with daylight saving.
        if not values.max() <= 24 or len(np.unique(values)) < 12:
            return False
        hours = self._calendar_parts["hour"]
        return any(
            len(np.unique((values - clock).round(2) % 24)) <= 2
            for clock in (hours, hours + self._calendar_parts["minute"] / 60)
        )

    def is_restated_by(self, column: pd.Series) -> bool:
        """Return whether `column` is the time in other units, such as a decimal year or a core's depth."""
        name, values = str(column.name), column.to_numpy()[self._rows]
        is_present = ~np.isnan(values)
        if is_present.sum() < 5:
            return False
        values, numbers = values[is_present].clip(-1e150, 1e150), self._numbers[is_present]
        if len(values) >= _MIN_ROWS and self._is_monotonic_coordinate(name, values, numbers):
            return True
        if not (column_names.is_time_name(name) or column_names.is_unnamed(name)):
            return False
        if column_names.is_date_name(name) and values.min() > 1e5:
            return True
        if (
            isinstance(self._times, pd.DatetimeIndex)
            and (np.abs(values - self._calendar_parts["year"][is_present] - 0.5) <= 0.51).all()
        ):
            return True
        with np.errstate(all="ignore"):
            correlation = np.corrcoef(values, numbers)[0, 1]
        return bool(abs(correlation) > (1 - 1e-7 if column_names.is_unnamed(name) else 0.9999))

    def _is_monotonic_coordinate(self, name: str, values: FloatArray, numbers: FloatArray) -> bool:
        """Return whether `values` move with the times in every row, and are a depth, an age or a counter.

        Monotonicity alone would also exclude measurements, such as a population.
        """
        directions = np.sign(np.diff(values)) * np.sign(np.diff(numbers))
        if abs(directions.sum()) < max(np.count_nonzero(directions), 0.9 * len(directions)):
            return False
        is_counter = (
            len(values) == len(self._rows) and (np.abs(np.diff(values)) == np.diff(self._rows)).mean() > 0.9
        )
        if isinstance(self._times, pd.DatetimeIndex):  # a depth is then a measurement, as of a water table
            return bool(is_counter)
        # Only before the present is an age a second chronology, and not a statistic such as a median age.
        is_chronology = column_names.mentions_age(name) and numbers.mean() < 0
        return bool(is_counter or is_chronology or column_names.is_depth_name(name))

    @cached_property
    def _numbers(self) -> FloatArray:
        return convert_times_to_numbers(self._times)

    @cached_property
    def _calendar_parts(self) -> dict[str, FloatArray]:
        times = self._times
        parts = {
            part: getattr(times, part)
            for part in ("year", "quarter", "month", "day", "hour", "minute", "second")
        }
        parts |= {
            "week": times.isocalendar().week,
            "yearday": times.day_of_year,
            "weekday": times.day_of_week,
        }
        parts |= {"ISO weekday": times.day_of_week + 1, "HHMM": 100 * times.hour + times.minute}
        return {part: values.to_numpy(dtype=np.float64) for part, values in parts.items()}
