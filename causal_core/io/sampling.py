"""Infer the sampling step of a time axis, and locate its gaps."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causal_core.formatting import format_count
from causal_core.io.column_names import parse_calendar_part
from causal_core.io.time.zones import convert_to_wall_clock, get_timezone, localize_grid_times

SECONDS_PER_DAY = 86_400.0
SECONDS_PER_YEAR = 365.25 * SECONDS_PER_DAY
# A longer run of absent working days, or a larger fraction of them, is missing data and not holidays.
MAX_HOLIDAY_DAYS = 7
MAX_HOLIDAY_FRACTION = 0.1

_DURATION_UNITS = [
    ("week", 7 * SECONDS_PER_DAY),
    ("day", SECONDS_PER_DAY),
    ("hour", 3600.0),
    ("minute", 60.0),
    ("second", 1.0),
]
_JITTER_TOLERANCE = 0.25  # in steps


@dataclass(frozen=True)
class Sampling:
    """The sampling step and the gaps of a sorted time axis.

    Attributes
    ----------
    step_label : str
        The step with its unit, such as "3 months".
    step_size : float
        The step, in seconds for dates and durations, and otherwise in the units of the axis.
    step_counts : ndarray of shape (row_count - 1,)
        The number of steps from each row to the next. Any value other than 1 breaks the series.
    uneven_fraction : float
        The fraction of intervals that are not close to an integer number of steps.
    positions : ndarray of shape (row_count,)
        Each time, in steps since the earliest.
    step_months : int
        The step in calendar months, or 0 if it is not a whole number of months.
    weekmask : list of bool or None
        The working days from Monday to Sunday, or None if all days count.
    holiday_counts : ndarray of shape (row_count - 1,) or None
        The holidays within each interval, which `step_counts` excludes. None if there are none.
    has_unit : bool
        Whether `step_label` has a time unit.
    """

    step_label: str
    step_size: float
    step_counts: NDArray[np.int64]
    uneven_fraction: float
    positions: NDArray[np.float64]
    step_months: int = 0
    weekmask: list[bool] | None = None
    holiday_counts: NDArray[np.int64] | None = None
    has_unit: bool = False

    def shift_times(self, times: pd.Index, steps: NDArray[np.int64]) -> pd.Index:
        """Advance each of `times` by the corresponding number of `steps`."""
        if times.dtype.kind not in "mM":
            is_integer = times.dtype.kind != "f" and self.step_size.is_integer()
            return times + steps * (int(self.step_size) if is_integer else self.step_size)
        if (timezone := get_timezone(times)) and self.step_size > 0.95 * SECONDS_PER_DAY:
            # Days and months follow the local calendar, across a change of the UTC offset.
            shifted_times = localize_grid_times(
                self.shift_times(convert_to_wall_clock(times), steps), timezone
            )
            return shifted_times.where(steps != 0, times)
        if self.weekmask:
            days = times.to_numpy().astype("datetime64[D]")
            return times + (np.busday_offset(days, steps, weekmask=self.weekmask) - days)
        if not self.step_months:
            return times + pd.to_timedelta(steps * self.step_size, unit="s").as_unit("us")
        shifted = pd.Series(times)
        for step_count in np.unique(steps[steps > 0]):
            shifted[steps == step_count] += pd.DateOffset(months=int(step_count) * self.step_months)
        return pd.Index(shifted)

    @property
    def break_count(self) -> int:
        """The number of intervals that are not one step long."""
        return int(np.count_nonzero(self.step_counts != 1))

    @property
    def is_irregular(self) -> bool:
        """Whether more than 10% of the intervals are uneven."""
        return self.uneven_fraction > 0.1


def convert_times_to_numbers(times: pd.Index) -> NDArray[np.float64]:
    """Convert `times` to floats. Dates and durations become seconds since the earliest."""
    if times.dtype.kind in "mM":
        return ((times - times.min()) / pd.Timedelta(seconds=1)).to_numpy(dtype=np.float64)
    return np.clip(times.to_numpy(dtype=np.float64), -1e150, 1e150)


def infer_sampling(times: pd.Index, same_replicate: NDArray[np.bool_] | None = None) -> Sampling:
    """Infer the step and the gaps of a time axis.

    Parameters
    ----------
    times : Index of shape (row_count,)
        Sorted and distinct within each replicate.
    same_replicate : ndarray of shape (row_count - 1,), optional
        False where the next row starts another replicate. By default, there is one replicate.
    """
    interval_count = max(len(times) - 1, 0)
    if same_replicate is None:
        same_replicate = np.ones(interval_count, dtype=bool)
    numbers = convert_times_to_numbers(times)
    is_valid = same_replicate & (numbers[1:] > numbers[:-1])
    if not is_valid.any():
        return Sampling("unknown", 1.0, np.zeros(interval_count, dtype=np.int64), 0.0, np.zeros(len(times)))

    step_size = _estimate_step_size(np.diff(numbers)[is_valid])
    step_label = _format_duration(step_size) if times.dtype.kind in "mM" else f"{step_size:.4g}"
    step_months, weekmask, holiday_counts = 0, None, None
    is_year_number = (
        times.dtype.kind == "i" and step_size.is_integer() and parse_calendar_part(str(times.name)) == "year"
    )
    if is_year_number:
        step_label = format_count(int(step_size), "year")
    if isinstance(times, pd.DatetimeIndex):
        exact_months = 12 * step_size / SECONDS_PER_YEAR
        months = round(exact_months)
        if months and abs(exact_months - months) < 0.07 * months**0.5:
            step_months, step_size = months, months * SECONDS_PER_YEAR / 12
            step_label = format_count(months, "month") if months % 12 else format_count(months // 12, "year")
        elif abs(step_size / SECONDS_PER_DAY - 1) < 0.05 and (weekmask := _infer_weekmask(times)):
            days = convert_to_wall_clock(times).to_numpy().astype("datetime64[D]")
            numbers = np.busday_count(days.min(), days, weekmask=weekmask) * step_size
            step_label = "1 trading day"

    positions = np.minimum(numbers - numbers.min(), 1e15 * step_size) / step_size
    exact_steps = np.diff(positions)
    # Only an interval from 0.5 up to 1.5 steps rounds to 1. Any other breaks the series.
    step_counts = np.where(is_valid, np.floor(exact_steps + 0.5), 0).astype(np.int64)
    is_uneven = (np.abs(exact_steps - step_counts) > _JITTER_TOLERANCE) | (step_counts == 0)
    if weekmask:
        absent_days = np.where((step_counts > 1) & (step_counts <= MAX_HOLIDAY_DAYS + 1), step_counts - 1, 0)
        if 0 < absent_days.sum() <= MAX_HOLIDAY_FRACTION * step_counts.sum():
            step_counts, holiday_counts = step_counts - absent_days, absent_days
    return Sampling(
        step_label=step_label,
        step_size=step_size,
        step_counts=step_counts,
        uneven_fraction=float(is_uneven[is_valid].mean()),
        positions=positions,
        step_months=step_months,
        weekmask=weekmask,
        holiday_counts=holiday_counts,
        has_unit=is_year_number or times.dtype.kind in "mM",
    )


def compute_padded_indices(step_counts: NDArray[np.int64]) -> NDArray[np.int64]:
    """Compute each row's index after inserting an empty row for each skipped step and each other break.

    Gaps keep their true length, so that seasonal cycles stay in phase. If that would more than triple the
    number of rows, long gaps are shortened.

    Parameters
    ----------
    step_counts : ndarray of shape (row_count - 1,)
        As in `Sampling`.

    Returns
    -------
    ndarray of shape (row_count,)
    """
    padding = np.where(step_counts < 1, 1, step_counts - 1)
    max_padding = 2 * len(step_counts) + 1000
    if padding.sum(dtype=np.float64) > max_padding:
        padding = np.minimum(padding, max_padding // np.count_nonzero(padding))
    return np.concatenate([[0], np.cumsum(padding + 1)])


def _estimate_step_size(intervals: NDArray[np.float64]) -> float:
    """Return the shortest common interval. The median would be two steps if half the rows were absent."""
    intervals = np.sort(intervals)
    candidates = intervals[np.linspace(0, len(intervals) - 1, 41).astype(int)]
    window_starts = np.searchsorted(intervals, candidates * (1 - _JITTER_TOLERANCE))
    window_ends = np.searchsorted(intervals, candidates * (1 + _JITTER_TOLERANCE), side="right")
    frequencies = window_ends - window_starts
    shortest = candidates[np.argmax(frequencies > 0.45 * frequencies.max())]
    # With jitter, that candidate lies in the lower tail of a cluster whose median is the step.
    in_cluster = (intervals >= shortest * (1 - _JITTER_TOLERANCE)) & (intervals < shortest * 1.7)
    return float(np.median(intervals[in_cluster]))


def _infer_weekmask(times: pd.DatetimeIndex) -> list[bool] | None:
    """Return which days of the week occur in `times` if one or two never do, and otherwise None."""
    row_counts = np.bincount(times.day_of_week, minlength=7)
    weekmask = row_counts > 0
    if row_counts[:5].all() and not row_counts[5:].any() and (times.max() - times.min()).days >= 7:
        return weekmask.tolist()
    return weekmask.tolist() if weekmask.sum() in (5, 6) and row_counts[weekmask].min() >= 5 else None


def _format_duration(seconds: float) -> str:
    """Format a duration in the largest unit that divides it within 2% of that unit, or else as a decimal."""
    for unit, unit_seconds in _DURATION_UNITS:
        multiple = seconds / unit_seconds
        if multiple > 0.98 and abs(multiple - round(multiple)) < 0.02:
            return format_count(round(multiple), unit)
    unit, unit_seconds = next(
        ((unit, length) for unit, length in _DURATION_UNITS[1:] if seconds >= length), _DURATION_UNITS[-1]
    )
    return f"{seconds / unit_seconds:.3g} {unit}s"
