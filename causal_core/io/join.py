"""Join several tables on time. Each series keeps its own measurements, and nothing is interpolated."""

import datetime
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from causal_core.formatting import format_count, quote_values
from causal_core.io.column_names import DEFAULT_SERIES_NAME, is_unnamed, make_names_unique
from causal_core.io.limits import validate_shape
from causal_core.io.options import AmbiguousInputError, Note, ReadOptions, format_time
from causal_core.io.result import Table
from causal_core.io.series.spacing import describe_spacing
from causal_core.io.time import zones
from causal_core.io.time.grid import align_times, drop_off_grid_rows
from causal_core.io.time_index import (
    DETECTION_LIMITS_ATTR,
    PENDING_CHOICE_ATTR,
    get_times,
    is_time_index,
    replace_times,
)
from causal_core.validation import InputError

# The read options that apply to a join as a whole. They are taken from its first file.
JOIN_OPTIONS = ("align", "stack", "holidays", "events")


def join_tables(tables: Sequence[Table], options: ReadOptions) -> Table:
    """Outer-join `tables`, which have titles, on time.

    If one of them still needs a choice, as a panel does, it is returned in place of the join.
    """
    if len(tables) == 1:
        return tables[0]
    if pending := next((table for table in tables if table.choice), None):
        frame, choice = (
            pending.frame.copy(deep=False),
            f"In {quote_values([pending.title])}: {pending.choice}",
        )
        frame.attrs[PENDING_CHOICE_ATTR] = (len(frame), choice)
        return replace(pending, frame=frame, choice=choice, parts=tuple(tables))
    table_notes = [
        replace(note, text=f"{table.title}: {note.text}", part=table_index)
        for table_index, table in enumerate(tables)
        for note in table.assumed
        if note.option not in ("spacing", "holidays")  # recomputed for the joined frame
    ]
    notes: list[Note] = []
    titles = [table.title for table in tables]
    table_times, timezone = _convert_to_common_zone(_convert_to_common_type(tables), tables, notes)
    aligned_times = _align_table_times(table_times, options, notes)
    frames = [
        _average_on_times(table.frame, times, table.title, notes)
        for table, times in zip(tables, aligned_times, strict=True)
    ]
    if options.stack:
        frames, titles = _stack_frames(frames, titles, notes)
    frame = _concatenate_columns(_qualify_column_names(frames, titles))
    frame = drop_off_grid_rows(frame, options, notes, is_merged=len(frames) > 1)
    notes = [*_describe_overlap(frames, titles, frame), *notes, *describe_spacing(frame), *table_notes]
    limits = {
        name: column_limits
        for table in tables
        for name, column_limits in table.frame.attrs.get(DETECTION_LIMITS_ATTR, {}).items()
    }
    if limits:
        source_names = (name for part in frames for name in part)
        frame.attrs[DETECTION_LIMITS_ATTR] = {
            name: limits[source] for name, source in zip(frame, source_names, strict=True) if source in limits
        }
    categories = _join_categories(tables, aligned_times, frame)
    return Table(frame, tuple(notes), categories, timezone=timezone, parts=tuple(tables))


def _convert_to_common_type(tables: Sequence[Table]) -> list[pd.Index]:
    """Return each table's times, with year numbers converted to dates if any table has dates."""
    table_times = [get_times(table.frame.index) for table in tables]
    has_dates = any(isinstance(times, pd.DatetimeIndex) for times in table_times)
    for table_index, (table, times) in enumerate(zip(tables, table_times, strict=True)):
        if not is_time_index(times):
            raise InputError(
                f"{quote_values([table.title])} has no time column, so it cannot be joined. Add one."
            )
        if has_dates and not isinstance(times, pd.DatetimeIndex):
            if times.dtype.kind != "i" or times.min() < 1000 or times.max() > 2200:
                raise InputError(
                    f"{quote_values([table.title])} counts time in numbers, such as {times[0]}, and another "
                    "file has dates. Give all of them dates."
                )
            years = (times.to_numpy() - 1970).astype("datetime64[Y]")
            table_times[table_index] = pd.Index(years.astype("datetime64[us]"))
    return table_times


def _convert_to_common_zone(
    table_times: list[pd.Index], tables: Sequence[Table], notes: list[Note]
) -> tuple[list[pd.Index], datetime.tzinfo | None]:
    """Express `table_times` in one zone, and return it. Naive times take the only zone that is known.

    Raises
    ------
    AmbiguousInputError
        If a table has times of day without a zone, and the other tables are in different zones.
    """
    zoned_times = {
        index: times if zones.get_timezone(times) else times.tz_localize(table.timezone)
        for index, (table, times) in enumerate(zip(tables, table_times, strict=True))
        if table.timezone is not None
    }
    if not zoned_times:
        return table_times, None
    timezones = {str(times.tz): times.tz for times in zoned_times.values()}
    common_zone = (
        next(iter(timezones.values()))
        if len(timezones) == 1
        else _infer_shared_zone(list(zoned_times.values()))
    )
    timezone = common_zone or next(zone for name, zone in timezones.items() if name != "UTC")
    converted = []
    for index, (table, times) in enumerate(zip(tables, table_times, strict=True)):
        title = quote_values([table.title])
        if index in zoned_times:
            times = zoned_times[index].tz_convert(timezone)
            if common_zone is None and str(table.timezone) != str(timezone):
                notes.append(
                    Note(
                        "timezone",
                        f"The times of {title} are converted from {table.timezone} to {timezone}.",
                        part=index,
                    )
                )
        elif zones.is_calendar_days(times):
            times = zones.localize_grid_times(times, timezone)
        else:
            times = zones.localize_times(times, timezone)
            if common_zone is None or times.hasnans:
                raise _build_timezone_error(title, index, list(zoned_times.values()))
            text = (
                f"The times of {title} have no UTC offset, and are taken to be on the clock of "
                f"{quote_values([tables[min(zoned_times)].title])}, {timezone}. "
                "If they are not, set timezone."
            )
            notes.append(Note("timezone", text, warning=True, part=index))
        converted.append(zones.drop_utc_timezone(times))
    return converted, timezone


def _infer_shared_zone(zoned_times: list[pd.DatetimeIndex]) -> datetime.tzinfo | None:
    """Return a zone that has the offsets of all `zoned_times`, such as a winter and a summer file."""
    instants = [times.tz_convert(datetime.UTC) for times in zoned_times]
    offsets = [zones.compute_utc_offsets(times) for times in zoned_times]
    return zones.infer_timezone(instants[0].append(instants[1:]), offsets[0].append(offsets[1:]))


def _build_timezone_error(
    title: str, table_index: int, zoned_times: list[pd.DatetimeIndex]
) -> AmbiguousInputError:
    """Build the error for naive times that fit no single zone. It offers each zone and its standard time."""
    known_names = dict.fromkeys(str(times.tz) for times in zoned_times)
    standard_names = [
        str(datetime.timezone(zones.compute_utc_offsets(times).min().to_pytimedelta()))
        for times in zoned_times
    ]
    cause = (
        "the other files are in different zones"
        if len(known_names) > 1
        else "some do not exist in the other file's zone"
    )
    return AmbiguousInputError(
        f"The times of {title} have no UTC offset, and {cause}: {quote_values(known_names)}. "
        "Set timezone for it.",
        {f"They are in {name}": {"timezone": name} for name in (*known_names, *standard_names, "UTC")},
        table_index,
    )


def _align_table_times(
    table_times: list[pd.Index], options: ReadOptions, notes: list[Note]
) -> list[pd.Index]:
    """Align the times of all tables to a common grid."""
    names = {times.name for times in table_times}
    lengths = [len(times) for times in table_times]
    combined = table_times[0].append(table_times[1:]).rename(names.pop() if len(names) == 1 else "time")
    combined = align_times(combined, np.repeat(np.arange(len(lengths)), lengths), options, notes)
    return [combined[end - length : end] for end, length in zip(np.cumsum(lengths), lengths, strict=True)]


def _average_on_times(frame: pd.DataFrame, times: pd.Index, title: str, notes: list[Note]) -> pd.DataFrame:
    """Index `frame` by `times`, and average the rows that then share an index."""
    frame = frame.set_axis(replace_times(frame.index, times))
    is_duplicate = frame.index.duplicated()
    if not is_duplicate.any():
        return frame
    text = (
        f"{title}: averaged {format_count(is_duplicate.sum(), 'row')} with another in its step, "
        f"as at {format_time(times[is_duplicate.argmax()])}."
    )
    notes.append(Note("align", text, warning=True))
    return frame.groupby(frame.index.to_flat_index(), sort=False).mean().set_axis(frame.index[~is_duplicate])


def _join_categories(
    tables: Sequence[Table], table_times: list[pd.Index], frame: pd.DataFrame
) -> pd.DataFrame:
    """Reindex the tables' categories to the joined `frame`. The first label for a row takes precedence."""
    categories = frame.iloc[:, :0]
    for table, times in zip(tables, table_times, strict=True):
        if not table.categories.size:
            continue
        index = replace_times(table.categories.index, times)
        labels = _broadcast_to_index(table.categories.set_axis(index)[~index.duplicated()], frame.index)
        categories = categories.assign(
            **{name: categories.get(name, labels[name]).fillna(labels[name]) for name in labels}
        )
    return categories


def _stack_frames(
    frames: list[pd.DataFrame], titles: list[str], notes: list[Note]
) -> tuple[list[pd.DataFrame], list[str]]:
    """Concatenate frames with the same columns and no conflicting values, such as one file per year."""
    stacks: list[tuple[pd.DataFrame, list[str]]] = []
    for frame, title in zip(frames, titles, strict=True):
        for stack_index, (stack, stack_titles) in enumerate(stacks):
            if set(frame) == set(stack) and frame.index.nlevels == stack.index.nlevels:
                overlap = frame.index.intersection(stack.index)
                if not ((frame.loc[overlap] - stack.loc[overlap]).abs() > 0).any(axis=None):
                    stacks[stack_index] = stack.combine_first(frame)[stack.columns], [*stack_titles, title]
                    break
        else:
            stacks.append((frame, [title]))
    for _, stack_titles in stacks:
        if len(stack_titles) > 1:
            text = (
                f"{quote_values(stack_titles)} have the same columns at other times, "
                "and were put one after the other."
            )
            notes.append(Note("stack", text, warning=True))
    return [stack for stack, _ in stacks], [stack_titles[0] for _, stack_titles in stacks]


def _qualify_column_names(frames: list[pd.DataFrame], titles: list[str]) -> list[pd.DataFrame]:
    """Add the file's title to each column name that is a placeholder or occurs in several frames."""
    if len(frames) == 1:
        return frames
    name_counts = Counter(name for frame in frames for name in frame)

    def qualify_name(name: str, title: str, column_count: int) -> str:
        if name_counts[name] == 1 and name != DEFAULT_SERIES_NAME and not is_unnamed(name):
            return name
        return title if column_count == 1 else f"{title} {name}"

    return [
        frame.set_axis([qualify_name(name, title, frame.shape[1]) for name in frame], axis=1)
        for frame, title in zip(frames, titles, strict=True)
    ]


def _concatenate_columns(frames: list[pd.DataFrame]) -> pd.DataFrame:
    """Concatenate `frames` on the union of their indices, or of the pooled indices if there are any."""
    pooled_indices = [frame.index for frame in frames if frame.index.nlevels > 1]
    first_index, *other_indices = pooled_indices or [frame.index for frame in frames]
    index = first_index.append(other_indices).unique().sort_values().set_names(first_index.names)
    validate_shape(len(index), sum(frame.shape[1] for frame in frames))
    joined = pd.concat([_broadcast_to_index(frame, index) for frame in frames], axis=1)
    joined.attrs = {}
    return joined.set_axis(make_names_unique(joined.columns), axis=1)


def _broadcast_to_index(frame: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
    """Reindex `frame`. A frame without replicates, such as weather data, is repeated for each replicate."""
    return frame.reindex(index if frame.index.nlevels == index.nlevels else get_times(index)).set_axis(index)


def _describe_overlap(frames: list[pd.DataFrame], titles: list[str], joined: pd.DataFrame) -> list[Note]:
    """Describe the period common to `frames`. Raise `InputError` if a frame overlaps no other."""
    if len(frames) == 1:
        return []
    spans = [(times.min(), times.max()) for times in (get_times(frame.index) for frame in frames)]
    spans_text = "; ".join(
        f"{quote_values([title])} runs from {format_time(start)} to {format_time(end)}"
        for title, (start, end) in zip(titles, spans, strict=True)
    )
    for start, end in spans:
        # The count includes the span itself.
        if sum(start <= other_end and other_start <= end for other_start, other_end in spans) == 1:
            raise InputError(
                f"The files have no time in common: {spans_text}. Give files for the same period."
            )
    start, end = max(start for start, _ in spans), min(end for _, end in spans)
    times = get_times(joined.index)
    row_count = int(((times >= start) & (times <= end)).sum())
    overlap_text = (
        f"They overlap from {format_time(start)} to {format_time(end)}, in {format_count(row_count, 'row')}"
        if row_count
        else "No time is common to them all"
    )
    text = f"Joined on time. {overlap_text}: {spans_text}."
    return [Note("overlap", text, warning=row_count < len(joined) / 2)]
