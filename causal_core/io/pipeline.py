"""Run the stages that read one table, in order."""

from dataclasses import replace

import pandas as pd

from causal_core.io import sources, typed_formats
from causal_core.io.foreign_formats import reject_foreign_format
from causal_core.io.json_records import is_json, read_json
from causal_core.io.layout.cells import Cells, read_cells
from causal_core.io.layout.side_by_side import drop_leading_settings, select_side_by_side_table
from causal_core.io.layout.wide_format import reshape_wide_format
from causal_core.io.options import Note, ReadOptions
from causal_core.io.result import Table
from causal_core.io.series.arrange import arrange_categories, arrange_series
from causal_core.io.series.events import find_labelled_events
from causal_core.io.series.groups import find_group_labels
from causal_core.io.series.roles import describe_exclusions, select_categorical_columns, select_series
from causal_core.io.time.axis import extract_times
from causal_core.io.time.zones import drop_utc_timezone, get_timezone
from causal_core.io.time_index import DETECTION_LIMITS_ATTR, EXCLUDED_COLUMNS_ATTR, PENDING_CHOICE_ATTR
from causal_core.io.unapplied_options import find_content_conflicts, find_format_conflicts
from causal_core.io.values.durations import convert_durations
from causal_core.io.values.numbers import convert_columns
from causal_core.io.workbook import read_workbook
from causal_core.validation import InputError


def read_content(content: bytes | pd.DataFrame, options: ReadOptions, *, is_joined: bool = False) -> Table:
    """Read one table from a file's bytes or from a frame.

    If `is_joined`, `options` may name columns of the other files in the join, which are ignored.
    """
    notes: list[Note] = []
    members: tuple[str, ...] = ()
    if isinstance(content, bytes):
        content, members = sources.extract_archive(content, options, notes)
    cells, format_name, sheets = _parse_content(content, options, notes)
    if cells.frame.empty:
        raise InputError("The file has no rows of numbers. Give a table with a series in each column.")

    columns = reshape_wide_format(cells.frame, notes) if options.unfold else cells.frame
    columns = convert_columns(columns, cells.decimal_mark, options, notes)
    detection_limits = columns.attrs.pop(DETECTION_LIMITS_ATTR, {})
    if is_joined:
        options = options.restrict_to_columns(columns.columns)
    if cells.pivot and options.groups is None and not (options.only or options.pivot or options.pool):
        options = replace(options, pivot=cells.pivot)
    selected_columns = select_side_by_side_table(
        drop_leading_settings(columns, options, notes), options, notes
    )
    data_columns, times, time_columns = extract_times(selected_columns, options, notes)
    timezone = get_timezone(times)
    if times is not None:
        times = drop_utc_timezone(times)
    labels = find_group_labels(data_columns, times, options)
    skips_events = labels.shape[1] == 0 and options.events == "skip" and options.spacing == "time"
    if (
        times is not None
        and skips_events
        and (is_event := find_labelled_events(data_columns, times, notes)).any()
    ):
        data_columns, times, labels = data_columns[~is_event], times[~is_event], labels[~is_event]
    data_columns = convert_durations(
        data_columns.drop(columns=labels.columns, errors="ignore"), options.keep, notes
    )
    series, exclusions = select_series(data_columns, times, labels, cells.subcolumns, options, notes)
    frame, choice = arrange_series(series, labels, times, options, notes)

    categories = frame.iloc[:, :0]
    if choice:
        frame.attrs[PENDING_CHOICE_ATTR] = (len(frame), choice)
    elif options.pivot is None:
        categorical = select_categorical_columns(data_columns[list(exclusions)])
        if categorical.shape[1]:
            categories = arrange_categories(categorical, labels, times, options).reindex(frame.index)
    if exclusions:
        frame.attrs[EXCLUDED_COLUMNS_ATTR] = describe_exclusions(exclusions)
    if detection_limits:
        frame.attrs[DETECTION_LIMITS_ATTR] = _assign_detection_limits(detection_limits, series, frame)
    table = Table(
        frame=frame,
        assumed=tuple(notes),
        categories=categories,
        choice=choice,
        groups={str(name): tuple(column.unique()) for name, column in labels.items()},
        left_out=exclusions,
        columns=tuple(columns),
        time_columns=time_columns,
        timezone=timezone,
        members=members,
        sheets=sheets,
        tables=cells.table_descriptions,
    )
    format_conflicts = find_format_conflicts(format_name, is_zip=bool(members))
    return replace(table, unapplied=find_content_conflicts(table, cells.frame, options) | format_conflicts)


def _assign_detection_limits(
    limits: dict[str, dict[str, list[float]]], series: pd.DataFrame, frame: pd.DataFrame
) -> dict[str, dict[str, list[float]]]:
    """Return the limits by column of `frame`. A pivoted column gets those of the series that it came from."""
    assigned = {}
    for name in frame:
        is_pivoted = name not in series
        for source in limits:
            if source == name or (is_pivoted and (series.shape[1] == 1 or source in str(name))):
                assigned[str(name)] = limits[source]
    return assigned


def _parse_content(
    content: bytes | pd.DataFrame, options: ReadOptions, notes: list[Note]
) -> tuple[Cells, str, tuple[str, ...]]:
    """Return the cells of `content`, the name of its format and, for a workbook, the sheet names."""
    if isinstance(content, pd.DataFrame):
        return Cells(sources.normalize_frame(content)), "a frame", ()
    if content.startswith((sources.ZIP_SIGNATURE, sources.XLS_SIGNATURE)):
        cells, sheets = read_workbook(content, options, notes)
        return cells, "a workbook", sheets
    if content.startswith(typed_formats.PARQUET_SIGNATURE):
        return Cells(typed_formats.read_parquet(content)), "a Parquet file", ()
    if typed_formats.STATA_SIGNATURE_REGEX.match(content):
        return Cells(typed_formats.read_stata(content)), "a Stata file", ()
    reject_foreign_format(content)
    text = sources.transcode_to_utf8(content, options.encoding, notes)
    if is_json(text):
        return read_json(text, notes), "a JSON file", ()
    return read_cells(text, options, notes), "a text file", ()
