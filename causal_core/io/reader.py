"""Read one or more files into numeric series in time order."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import Any

import pandas as pd

from causal_core.formatting import quote_values
from causal_core.io.column_names import make_names_unique
from causal_core.io.join import join_tables
from causal_core.io.options import AmbiguousInputError, ReadOptions, validate_choice
from causal_core.io.pipeline import read_content
from causal_core.io.result import Table
from causal_core.io.series.groups import RUN_COLUMN
from causal_core.io.sources import Source, convert_to_pandas, is_path, load_bytes
from causal_core.io.unapplied_options import find_table_conflicts, validate_options_applied
from causal_core.validation import InputError


def read_table(
    source: Source | Table | pd.DataFrame | Sequence[Source | Table | pd.DataFrame] | Mapping[str, Any],
    *,
    member: str | None = None,
    sheet: str | Sequence[str] | None = None,
    encoding: str | None = None,
    separator: str | None = None,
    table: int | None = None,
    header_line: int | None = None,
    footer_lines: int | None = None,
    blank_lines: str = "skip",
    unfold: bool = True,
    decimal: str | None = None,
    suffixes: str = "convert",
    words: Mapping[str, float | None] | None = None,
    missing: Sequence[float] | float | None = None,
    time: Sequence[str] | None = None,
    date_order: str | None = None,
    timezone: str | None = None,
    spacing: str = "time",
    duplicates: str | None = None,
    events: str = "skip",
    holidays: str = "skip",
    keep: Sequence[str] = (),
    groups: Sequence[str] | None = None,
    only: Mapping[str, str] | None = None,
    pivot: str | None = None,
    absent: str = "missing",
    pool: bool = False,
    align: str = "nearest",
    stack: bool = True,
) -> Table:
    r"""Read CSV, columnar text, a workbook, Parquet, Stata or JSON, optionally within gzip or zip.

    Options that are None are detected from the file.

    Parameters
    ----------
    source : path, bytes, open file, str or table, or a list or dict of them
        A string that contains a line break is the table's text. Several sources are joined on time, and a
        dict's keys are their titles. To give a file its own options, read it first and pass its `Table`.
    member : str, optional
        The file within a zip archive. By default, the largest.
    sheet : str or sequence of str, optional
        The sheet of a workbook. Several sheets are joined on time.
    encoding : str, optional
        The name of a Python codec, such as "cp932".
    separator : {"tab", "semicolon", "pipe", "comma", "spaces"}, optional
        The cell separator.
    table : int, optional
        The table to read if the file has several, counted from 1. By default, the largest.
    header_line : int, optional
        The line that holds the column names, counted from 1, or 0 if there is none.
    footer_lines : int, optional
        The number of non-blank lines to skip at the end.
    blank_lines : {"skip", "break"}
        Whether a blank line or a comment among the rows breaks the series.
    unfold : bool
        Whether years, dates, months, days or hours in the header are read as time (wide format).
    decimal : {"point", "comma"}, optional
        The decimal mark.
    suffixes : {"convert", "drop", "missing"}
        How to treat numbers with a suffix, such as "2.4K", "961 MiB" and "7.1 b".
    words : mapping of str to float or None, optional
        The values of text cells, such as ``{"-": 0, "dry": None}``. None is missing.
    missing : sequence of float, optional
        The sentinel numbers that mean "missing". Empty if every number is a measurement.
    time : sequence of str, optional
        The columns that hold the time, such as a year and a month, or a diary's day and prompt. Empty to
        keep the rows in file order.
    date_order : {"day-first", "month-first", "year-first"}, optional
        The order of the fields in a numeric date.
    timezone : str, optional
        A name such as "Europe/Berlin" or an offset such as "UTC+09:00". Times without a UTC offset are in
        this zone, and times with one are converted to it.
    spacing : {"time", "rows"}
        With "rows", the rows are sorted by time and then treated as one step apart.
    duplicates : {"mean", "sum", "first", "last"}, optional
        How to merge rows with the same time.
    events : {"skip", "keep"}
        How to treat rows between two steps that are empty or have another label, such as calibrations.
    holidays : {"skip", "break"}
        Whether a working day without a value breaks a series of working days.
    keep : sequence of str
        Columns to read as series although they look like identifiers, flags or calendar parts. A categorical
        column gives an indicator series for each label but the most frequent.
    groups : sequence of str, optional
        The columns that identify sites, subjects or species.
    only : mapping of str to str, optional
        The group labels of the rows to keep, such as ``{"site": "Durham"}``.
    pivot : str, optional
        A group column whose labels each become a series.
    absent : {"missing", "zero"}
        The value of a pivoted series at a time when its label has no row.
    pool : bool
        Whether to pool the remaining groups as replicates of one system.
    align : {"nearest", "exact"}
        Whether slightly different times of sensors or files are aligned to one grid.
    stack : bool
        Whether files with the same columns at other times are concatenated.

    Returns
    -------
    Table

    Raises
    ------
    InputError
        If a file holds no table, exceeds a size limit or is ambiguous, or if an option cannot be applied.

    Examples
    --------
    >>> table = read_table("year;rain;yield\n2003;1,5;-999\n2002;2,5;7\n2001;0,5;4\n")
    >>> table.frame["yield"].to_dict()
    {2001: 4.0, 2002: 7.0, 2003: nan}
    """
    # Every parameter but `source` is a field of ReadOptions, and no other local is bound yet.
    options = ReadOptions(**{name: value for name, value in locals().items() if name != "source"})
    if isinstance(source, Mapping):
        sources, titles = list(source.values()), list(map(str, source))
    else:
        sources = list(source) if isinstance(source, list | tuple) else [source]
        titles = derive_titles(sources)
    return read_sources(sources, [(title, options) for title in titles])


def read_sources(sources: Sequence[Any], files: Sequence[tuple[str, ReadOptions]]) -> Table:
    """Read each source with its own options, and join the results on time.

    Parameters
    ----------
    sources : sequence
        Any sources that `read_table` accepts.
    files : sequence of (str, ReadOptions)
        The title and the options of each source. The options of the first also control the join.
    """
    if not sources:
        raise InputError("The list of files is empty. Give at least one.")
    is_joined = len(sources) > 1
    tables = []
    for source_index, (source, (title, options)) in enumerate(zip(sources, files, strict=True)):
        try:
            tables.append(replace(read_source(source, options, is_joined=is_joined), title=title))
        except InputError as error:
            if not is_joined:
                raise
            message = f"In {quote_values([title])}: {error}"
            raise AmbiguousInputError(message, getattr(error, "answers", None), source_index) from None
    columns = dict.fromkeys([RUN_COLUMN, *(name for table in tables for name in table.columns)])
    for _, options in files:
        for name in options.list_referenced_columns():
            validate_choice("A column", name, columns)
    validate_options_applied(tables, [options for _, options in files])
    return join_tables(tables, files[0][1])


def read_source(source: Any, options: ReadOptions, *, is_joined: bool) -> Table:
    """Read one source, and join its sheets if `options.sheet` names several."""
    if isinstance(source, Table):
        return replace(source, unapplied=find_table_conflicts(options, is_joined=is_joined))
    frame = convert_to_pandas(source)
    content = load_bytes(source) if frame is None else frame
    sheets = options.sheet or ()
    if len(sheets) < 2:
        return read_content(content, options, is_joined=is_joined)
    joined = read_sources(
        [content] * len(sheets), [(name, replace(options, sheet=[name])) for name in sheets]
    )
    # The sheets share one file and one set of options, so the result has no parts.
    return replace(
        joined,
        assumed=tuple(replace(note, part=None) for note in joined.assumed),
        parts=(),
        columns=tuple(dict.fromkeys(name for part in joined.parts for name in part.columns)),
        sheets=joined.parts[0].sheets,
        members=joined.parts[0].members,
    )


def derive_titles(sources: Sequence[Any]) -> list[str]:
    """Return a distinct title for each source: its file name without extensions, or else "file N"."""
    titles = []
    for position, source in enumerate(sources, 1):
        if isinstance(source, Table):
            path = source.title
        else:
            path = source if is_path(source) else getattr(source, "name", "")
        stem = re.sub(r"(\.\w{1,7}){1,2}$", "", PurePath(path).name) if is_path(path) else ""
        titles.append(stem or f"file {position}")
    return make_names_unique(titles)
