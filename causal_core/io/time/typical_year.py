"""Detect a typical meteorological year, whose consecutive months are taken from different years."""

import numpy as np
import pandas as pd

from causal_core.io.sampling import SECONDS_PER_DAY, SECONDS_PER_YEAR
from causal_core.io.time.calendar_parts import COMMON_YEAR


def merge_typical_year(times: pd.Series) -> pd.Series | None:
    """Return `times` within one year, or None unless they are regular apart from jumps of whole years."""
    if times.dtype.kind != "M" or len(times) < 60 or times.hasnans:
        return None
    step = (times.iloc[1] - times.iloc[0]).total_seconds()
    if not 0 < step * len(times) <= 366 * SECONDS_PER_DAY:
        return None
    intervals = times.diff().dt.total_seconds().to_numpy()[1:]
    jumps = intervals[intervals != step] - step
    year_counts = np.rint(jumps / SECONDS_PER_YEAR)
    # Leap days put a jump up to two days off a multiple of the mean year.
    is_whole_years = (year_counts != 0) & (
        np.abs(jumps - year_counts * SECONDS_PER_YEAR) < 2 * SECONDS_PER_DAY
    )
    if not (2 <= len(jumps) <= 11 and is_whole_years.all()):
        return None
    start = times.iloc[0]
    if start.is_leap_year and not ((times.dt.month == 2) & (times.dt.day == 29) & (times.dt.hour > 0)).any():
        start -= pd.DateOffset(years=start.year - COMMON_YEAR)
    dates = pd.date_range(start, periods=len(times), freq=pd.Timedelta(seconds=step), unit="us")
    return pd.Series(dates, index=times.index)
