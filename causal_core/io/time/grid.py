"""Fit rows to a regular time grid: align near-equal times, and drop logger events and holidays."""

import numpy as np
import pandas as pd

from causal_core.formatting import format_count, quote_values
from causal_core.io.options import Note, ReadOptions, format_time
from causal_core.io.sampling import (
    MAX_HOLIDAY_DAYS,
    MAX_HOLIDAY_FRACTION,
    SECONDS_PER_DAY,
    Sampling,
    convert_times_to_numbers,
    infer_sampling,
)
from causal_core.io.time.zones import convert_to_wall_clock, get_timezone, localize_grid_times

MAX_EVENT_DISTANCE = 0.75  # in steps, from the nearest measurement
_MAX_EXAMINED_SOURCES = 30


def align_times(
    times: pd.Index, source_codes: np.ndarray, options: ReadOptions, notes: list[Note]
) -> pd.Index:
    """Align the times of several sensors or files to the finest of their grids, unless they share it.

    Parameters
    ----------
    times : Index of shape (row_count,)
    source_codes : ndarray of shape (row_count,)
        The sensor or file of each time, numbered from 0.
    options : ReadOptions
    notes : list of Note
    """
    if options.align == "exact" or options.spacing == "rows":
        return times
    largest_sources = np.argsort(-np.bincount(source_codes), kind="stable")[:_MAX_EXAMINED_SOURCES]
    source_times = [times[source_codes == code].unique().sort_values() for code in largest_sources]
    grids = [(infer_sampling(grid_times), grid_times) for grid_times in source_times if len(grid_times) > 2]
    if not grids:
        return times
    min_step_size = min(sampling.step_size for sampling, _ in grids)
    # Among the finest grids, calendar days take precedence over working days.
    target, target_times = min(
        (
            (sampling, grid_times)
            for sampling, grid_times in grids
            if sampling.step_size < 1.1 * min_step_size
        ),
        key=lambda grid: grid[0].weekmask is not None,
    )
    combined = infer_sampling(times.unique().sort_values())
    is_aligned = (
        combined.step_label == target.step_label and combined.uneven_fraction <= target.uneven_fraction
    )
    if is_aligned or target.is_irregular:
        return times
    aligned = _round_to_grid(times, target, target_times).rename(times.name)
    if (changed_rows := np.flatnonzero(aligned != times)).size:
        text = (
            f"Moved {format_count(len(changed_rows), 'time')} onto one grid of {target.step_label}, "
            f"such as {format_time(times[changed_rows[0]])} to {format_time(aligned[changed_rows[0]])}."
        )
        notes.append(Note("align", text, warning=True))
    return aligned


def _round_to_grid(times: pd.Index, sampling: Sampling, grid_times: pd.Index) -> pd.Index:
    """Round `times` to the grid of `grid_times`, whose sampling is `sampling`."""
    has_dates = isinstance(times, pd.DatetimeIndex)
    if (timezone := get_timezone(times)) and sampling.step_size > 0.95 * SECONDS_PER_DAY:
        local_times = _round_to_grid(
            convert_to_wall_clock(times), sampling, convert_to_wall_clock(grid_times)
        )
        return localize_grid_times(local_times, timezone)
    if sampling.step_months:  # a month may be dated by its start, middle or end
        months = times.to_numpy().astype("datetime64[M]").astype(np.int64)
        months = months // sampling.step_months * sampling.step_months
        return pd.Index(months.astype("datetime64[M]").astype(times.dtype))
    if has_dates and abs(sampling.step_size / SECONDS_PER_DAY - 1) < 0.05:
        days = times.to_numpy().astype("datetime64[D]")
        if sampling.weekmask:
            days = np.busday_offset(days, 0, "modifiedfollowing", sampling.weekmask)
        return pd.Index(days.astype(times.dtype))
    has_jitter = (grid_times[1:] - grid_times[:-1]).nunique() != 1
    origin = grid_times[0]
    if has_dates and has_jitter:
        origin = localize_grid_times(convert_to_wall_clock(grid_times[:1]).normalize(), get_timezone(times))[
            0
        ]
    offsets = (times - origin) / pd.Timedelta(seconds=1) if has_dates else times - origin
    step_size = _round_step_size(sampling.step_size, is_seconds=has_dates)
    positions = offsets.to_numpy(dtype=float) / step_size
    # Subtracting the circular mean of the phases centres each step on the measurements that belong to it.
    mean_phase = np.angle(np.exp(2j * np.pi * positions).mean()) / (2 * np.pi)
    positions = np.rint(positions - mean_phase - 1e-6)
    if has_dates:
        return (origin + pd.to_timedelta(positions * step_size, unit="s")).as_unit(times.unit)
    is_integer = times.dtype.kind == "i" and float(step_size).is_integer()
    return pd.Index(origin + positions * step_size).astype(times.dtype if is_integer else float)


def _round_step_size(step_size: float, *, is_seconds: bool) -> float:
    """Round to two significant digits if within 0.2%, and then to whole hours or minutes if within 2%."""
    rounded = float(f"{step_size:.2g}")
    if abs(rounded / step_size - 1) < 0.002:
        step_size = rounded
    if is_seconds:
        for unit_seconds in (3600, 60):
            multiple = step_size / unit_seconds
            if multiple > 0.9 and abs(multiple / round(multiple) - 1) < 0.02:
                return round(multiple) * unit_seconds
    return step_size


def drop_off_grid_rows(
    frame: pd.DataFrame, options: ReadOptions, notes: list[Note], *, is_merged: bool
) -> pd.DataFrame:
    """Drop the event and holiday rows, which would break a series although no measurement is missing.

    `is_merged` means that the columns come from several files or labels, whose holidays may differ.
    """
    if frame.index.nlevels > 1 or options.spacing == "rows" or len(frame) < 3:
        return frame
    if options.events == "skip":
        frame = _drop_events(frame, notes)
    if not isinstance(frame.index, pd.DatetimeIndex):
        return frame
    is_daily_or_coarser = (frame.index.max() - frame.index.min()).days >= len(frame) - 1
    return _drop_holidays(frame, options, notes, is_merged=is_merged) if is_daily_or_coarser else frame


def _drop_events(frame: pd.DataFrame, notes: list[Note]) -> pd.DataFrame:
    """Drop the empty rows within `MAX_EVENT_DISTANCE` of another row, if that leaves fewer breaks."""
    is_empty = frame.isna().to_numpy().all(axis=1)
    if not is_empty.any():
        return frame
    intervals = np.diff(convert_times_to_numbers(frame.index), prepend=-np.inf, append=np.inf)
    step_size = infer_sampling(frame.index[~is_empty]).step_size
    is_event = is_empty & (np.minimum(intervals[:-1], intervals[1:]) < MAX_EVENT_DISTANCE * step_size)
    if not is_event.any():
        return frame
    if infer_sampling(frame.index[~is_event]).break_count >= infer_sampling(frame.index).break_count:
        return frame
    examples = quote_values(map(format_time, frame.index[is_event]), max_count=2)
    text = f"Left out {format_count(is_event.sum(), 'row')} between two steps with no reading: {examples}."
    notes.append(Note("events", text, warning=True))
    return frame[~is_event]


def _drop_holidays(
    frame: pd.DataFrame, options: ReadOptions, notes: list[Note], *, is_merged: bool
) -> pd.DataFrame:
    """Drop the weekends and holidays of working-day data, or insert holidays as NaN rows to break there."""
    has_value = frame.notna().any(axis=1).to_numpy()
    weekmask = infer_sampling(frame.index[has_value]).weekmask
    if weekmask is None:
        return frame
    is_weekend = ~has_value & ~np.array(weekmask)[frame.index.day_of_week]
    if is_weekend.any() and options.holidays == "skip":
        text = (
            f"Left out {format_count(is_weekend.sum(), 'empty row')} on days of the week "
            "that never have a value."
        )
        notes.append(Note("holidays", text, warning=True))
        frame = frame[~is_weekend]
    days = convert_to_wall_clock(frame.index).normalize()
    all_days = pd.date_range(days[0], days[-1], unit=days.unit, name=days.name)
    absent_days = all_days[np.array(weekmask)[all_days.day_of_week]].difference(days)
    absent_days = localize_grid_times(absent_days, get_timezone(frame.index))
    if len(absent_days) > 10 * len(frame):
        return frame
    padded = frame.reindex(frame.index.union(absent_days)) if len(absent_days) else frame
    if options.holidays == "break":
        return padded

    is_missing = padded.isna().to_numpy()
    is_holiday = _find_short_gaps(is_missing.all(axis=1))
    if is_merged:
        # One market can be closed while the others trade. A series with many more gaps has another cause.
        series_holidays = [
            gaps for gaps in map(_find_short_gaps, is_missing.T) if gaps.mean() <= MAX_HOLIDAY_FRACTION
        ]
        is_any_holiday = np.any([is_holiday, *series_holidays], axis=0)
        if is_any_holiday.mean() <= MAX_HOLIDAY_FRACTION:
            is_holiday = is_any_holiday
    if not is_holiday.any() or is_holiday.mean() > MAX_HOLIDAY_FRACTION:
        return frame
    holidays = padded.index[is_holiday]
    examples = quote_values(map(format_time, holidays), max_count=2)
    text = f"Took {format_count(len(holidays), 'working day')} for holidays, which break nothing: {examples}."
    if dropped_count := int((~is_missing[is_holiday]).sum()):
        text += f" That leaves out {format_count(dropped_count, 'value')} of series that were measured then."
    notes.append(Note("holidays", text, warning=True))
    return frame[~frame.index.isin(holidays)]


def _find_short_gaps(is_missing: np.ndarray) -> np.ndarray:
    """Return a mask of the runs of up to `MAX_HOLIDAY_DAYS` missing days that lie between two values."""
    run_codes = np.cumsum(~is_missing)
    is_interior = (run_codes > 0) & (run_codes < run_codes[-1])
    return is_missing & is_interior & (np.bincount(run_codes, is_missing)[run_codes] <= MAX_HOLIDAY_DAYS)
