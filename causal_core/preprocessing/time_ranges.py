"""Time intervals: the range that a user selects, and the bins to which a table is resampled."""

import datetime
import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causal_core.formatting import quote_values
from causal_core.io.options import format_time
from causal_core.io.sampling import SECONDS_PER_DAY, SECONDS_PER_YEAR, Sampling, convert_times_to_numbers
from causal_core.validation import InputError, validate_float

# The pandas frequency of each calendar unit, and its mean duration, from the shortest to the longest.
CALENDAR_STEPS = {
    "second": "s",
    "minute": "min",
    "hour": "h",
    "day": "D",
    "week": "W",
    "month": "M",
    "quarter": "Q",
    "year": "Y",
}
CALENDAR_STEP_SECONDS = {
    "second": 1,
    "minute": 60,
    "hour": 3600,
    "day": SECONDS_PER_DAY,
    "week": 7 * SECONDS_PER_DAY,
    "month": SECONDS_PER_YEAR / 12,
    "quarter": SECONDS_PER_YEAR / 4,
    "year": SECONDS_PER_YEAR,
}
_CALENDAR_STEP_PATTERN = re.compile(
    rf"(?:(?P<multiple>[1-9][0-9]{{0,5}}) ?)?(?:trading )?(?P<unit>{'|'.join(CALENDAR_STEPS)})s?"
)
_UTC_OFFSET_PATTERN = re.compile(r"^\d{4}-.*:[\d.]+(Z|[+-]\d\d:\d\d)$")
_NUMERIC_STEP_PATTERN = re.compile(r"\s*\d*\.?\d+(e[+-]?\d+)?\s*")


def compute_range_mask(times: pd.Index, start: Any, end: Any) -> NDArray[np.bool_]:
    """Return a mask of the times from `start` to `end`, inclusive.

    A bound such as "2020" or "2020-06-30" includes its whole period. None means no bound.
    """
    mask = np.ones(len(times), dtype=bool)
    for bound, is_end in ((start, False), (end, True)):
        if bound is None:
            continue
        try:
            comparable_times, earliest, latest = _parse_bound(times, bound)
            mask &= comparable_times <= latest if is_end else comparable_times >= earliest
        except TypeError, ValueError, AttributeError, OverflowError:
            raise InputError(
                f"{quote_values([bound])} is not a time like {format_time(times[0])}. Write it in that way."
            ) from None
    return mask


def compute_bin_starts(times: pd.Index, sampling: Sampling, step: str | float) -> pd.Index:
    """Return the start of the bin that contains each time, for a `step` such as "2 months" or 0.5."""
    calendar_step = _CALENDAR_STEP_PATTERN.fullmatch(str(step).strip().lower())
    if isinstance(times, pd.DatetimeIndex):
        if not calendar_step:
            raise InputError(
                f"resample cannot be {quote_values([step])}. Choose from "
                f"{quote_values(CALENDAR_STEPS, max_count=8)}, or a multiple such as '2 months'."
            )
        multiple, frequency = int(calendar_step["multiple"] or 1), CALENDAR_STEPS[calendar_step["unit"]]
        if times.tz is not None and CALENDAR_STEP_SECONDS[calendar_step["unit"]] * multiple <= 3600:
            # Subtracting from the instants keeps apart the two hours that share a wall-clock time.
            wall_times = times.tz_localize(None)
            return times - (wall_times - compute_bin_starts(wall_times, sampling, step))
        ordinals = times.tz_localize(None).to_period(frequency).asi8 // multiple * multiple
        return pd.PeriodIndex.from_ordinals(ordinals, freq=frequency).start_time.as_unit(times.unit)
    if calendar_step and calendar_step["unit"] == "year" and sampling.has_unit:  # the times are year numbers
        step = int(calendar_step["multiple"] or 1)
    elif isinstance(step, str) and _NUMERIC_STEP_PATTERN.fullmatch(step):
        step = float(step)
    bin_width = validate_float("resample", step, sampling.step_size / 1000)
    numeric_times = convert_times_to_numbers(times) if times.dtype.kind == "m" else times.to_numpy()
    # The tolerance puts 0.3 in the bin that starts at 3 × 0.1, despite rounding error.
    starts = pd.Index(np.floor(numeric_times / bin_width + 1e-9) * bin_width)
    return starts.astype(times.dtype) if times.dtype.kind == "i" and bin_width.is_integer() else starts


def _parse_bound(times: pd.Index, bound: Any) -> tuple[pd.Index, Any, Any]:
    """Return `times` in a form comparable with `bound`, and the earliest and latest instants of `bound`."""
    if times.dtype.kind == "m":
        return times, pd.Timedelta(bound), pd.Timedelta(bound)
    if not isinstance(times, pd.DatetimeIndex):
        return times, float(bound), float(bound)
    if isinstance(bound, datetime.datetime | np.datetime64) or _UTC_OFFSET_PATTERN.search(str(bound)):
        timestamp = pd.Timestamp(bound)
        return (times if timestamp.tz else times.tz_localize(None)), timestamp, timestamp
    # Require a leading year or a month's name: pandas would silently parse 01/02/2024 as January.
    if not re.search(r"^\s*\d{4}|[a-zA-Z]{3}", str(bound)):
        raise ValueError(bound)
    period = pd.Period(str(bound))
    return times.tz_localize(None), period.start_time, period.end_time
