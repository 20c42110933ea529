"""Convert between wall-clock times, UTC offsets and time zones."""

import datetime
import zoneinfo
from collections.abc import Iterator

import numpy as np
import pandas as pd

# Many zones share their offsets. These are tried first, so that the inferred name is a familiar one.
COMMON_TIMEZONES = (
    *("America/New_York", "America/Chicago", "America/Denver", "America/Los_Angeles", "America/Sao_Paulo"),
    *("Europe/London", "Europe/Berlin", "Europe/Helsinki", "Australia/Sydney", "Pacific/Auckland"),
)
_MAX_PROBE_TIMES = 20


def get_timezone(times: pd.Index | None) -> datetime.tzinfo | None:
    """Return the time zone of `times`, or None if they are naive or are not dates."""
    return getattr(times, "tz", None)


def convert_to_wall_clock(times: pd.Index) -> pd.Index:
    """Return zone-aware `times` as naive local times. Any other index is unchanged."""
    return times if get_timezone(times) is None else times.tz_localize(None)


def is_calendar_days(times: pd.DatetimeIndex) -> bool:
    """Return whether all `times` other than NaT are local midnights. The first rows usually settle it."""
    wall_times = (convert_to_wall_clock(part.dropna()) for part in (times[:100], times))
    return all((part == part.normalize()).all() for part in wall_times)


def drop_utc_timezone(times: pd.Index) -> pd.Index:
    """Return UTC `times` as naive times, whose wall clock is already evenly spaced."""
    return times.tz_localize(None) if str(get_timezone(times)) == "UTC" else times


def localize_grid_times(times: pd.Index, timezone: datetime.tzinfo | None) -> pd.Index:
    """Attach `timezone` to computed wall-clock `times`, and move any that it skips to the next valid time."""
    return times if timezone is None else times.tz_localize(timezone, True, nonexistent="shift_forward")


def localize_times(times: pd.DatetimeIndex, timezone: datetime.tzinfo) -> pd.DatetimeIndex:
    """Attach `timezone` to recorded wall-clock `times`. A time that the zone skips becomes NaT.

    The hour that repeats when daylight saving ends is resolved by row order, or else is its first occurrence.
    """
    direction = -1 if times[0] > times[-1] else 1
    try:
        return times[::direction].tz_localize(timezone, "infer", nonexistent="NaT")[::direction]
    except ValueError:
        return times.tz_localize(timezone, True, nonexistent="NaT")


def apply_utc_offsets(wall_times: pd.Series, offsets: pd.Series) -> pd.Series:
    """Combine naive `wall_times` with their UTC `offsets`. Without any offset, they are returned unchanged.

    A row without an offset takes that of the previous row. If no zone has all the offsets, as in a panel of
    distant sites, the instants are kept and expressed at the most frequent offset.
    """
    if not (offsets.notna() & wall_times.notna()).any():
        return wall_times
    if offsets.hasnans:
        offsets = offsets.ffill().bfill()
    instants = (wall_times - offsets).dt.tz_localize(datetime.UTC)
    rows = instants.notna().to_numpy() if instants.hasnans else slice(None)
    timezone = infer_timezone(pd.DatetimeIndex(instants)[rows], pd.TimedeltaIndex(offsets)[rows])
    return instants.dt.tz_convert(timezone or datetime.timezone(offsets.mode().iloc[0].to_pytimedelta()))


def compute_utc_offsets(times: pd.DatetimeIndex) -> pd.TimedeltaIndex:
    """Return the UTC offset of each of the zone-aware `times`."""
    return times.tz_localize(None) - times.tz_convert(None)


def infer_timezone(instants: pd.DatetimeIndex, offsets: pd.TimedeltaIndex) -> datetime.tzinfo | None:
    """Return a fixed offset or an IANA zone that has `offsets` at `instants`, or None if there is none."""
    change_rows = np.flatnonzero(offsets[1:] != offsets[:-1])[: _MAX_PROBE_TIMES // 2]
    if len(change_rows) == 0:
        return datetime.timezone(offsets[0].to_pytimedelta())
    if not 1800 < instants.min().year <= instants.max().year < 2200:
        return None
    # The rows on both sides of a change reject most zones without a conversion of every row.
    probes = [
        (instants[row].to_pydatetime(warn=False), offsets[row]) for row in (*change_rows, *change_rows + 1)
    ]
    for timezone in _iterate_timezones():
        matches_probes = all(instant.astimezone(timezone).utcoffset() == offset for instant, offset in probes)
        if matches_probes and (compute_utc_offsets(instants.tz_convert(timezone)) == offsets).all():
            return timezone
    return None


def _iterate_timezones() -> Iterator[zoneinfo.ZoneInfo]:
    yield from map(zoneinfo.ZoneInfo, COMMON_TIMEZONES)
    yield from (zoneinfo.ZoneInfo(name) for name in sorted(zoneinfo.available_timezones()) if "/" in name)
