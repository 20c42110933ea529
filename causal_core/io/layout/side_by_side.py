"""Separate tables that are side by side, each with its own date column, and settings beside a table."""

import re

import pandas as pd

from causal_core.formatting import quote_values
from causal_core.io.column_names import is_unnamed
from causal_core.io.options import Note, ReadOptions
from causal_core.io.time.dates import is_date_like


def drop_leading_settings(cells: pd.DataFrame, options: ReadOptions, notes: list[Note]) -> pd.DataFrame:
    """Drop a list of settings to the left of a table: unnamed columns that end in its upper half."""
    if cells.dtypes.iloc[0] != "str":
        return cells
    names = []
    for name, column in cells.items():
        if (
            not is_unnamed(str(name))
            or name in options.list_referenced_columns()
            or column.iloc[len(cells) // 2 :].count()
        ):
            break
        names.append(name)
    if not 2 <= len(names) < cells.shape[1]:
        return cells
    text = (
        f"Left out {quote_values(names)}, which list settings such as "
        f"{quote_values(cells[names[0]].dropna(), max_count=2)}."
    )
    notes.append(Note("keep", text, warning=True))
    return cells.drop(columns=names)


def select_side_by_side_table(cells: pd.DataFrame, options: ReadOptions, notes: list[Note]) -> pd.DataFrame:
    """Select the table that contains `options.time`, or else the first.

    Reading all tables row by row would pair values from different dates, and so introduce a spurious lag.
    """
    text_indices = [index for index, dtype in enumerate(cells.dtypes) if dtype == "str"]
    if len(text_indices) < 2:
        return cells
    first_dates = cells.iloc[:, text_indices[0]]
    if not is_date_like(first_dates.head(200)):
        return cells
    starts = [0]
    for index in text_indices[1:]:
        column, previous = cells.iloc[:, index], cells.iloc[:, index - 1]
        repeats_name = re.fullmatch(rf"{re.escape(str(first_dates.name))} \(\d+\)", str(column.name))
        follows_empty_column = is_unnamed(str(previous.name)) and previous.count() == 0
        is_boundary = repeats_name or follows_empty_column
        if is_boundary and is_date_like(column.head(200)) and not column.equals(first_dates):
            starts.append(index)
    if len(starts) == 1:
        return cells
    tables = [cells.columns[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]
    selected = next((names for names in tables if set(options.time or ()) & set(names)), tables[0])
    skipped = [name for name in cells.columns.difference(selected, sort=False) if cells[name].count()]
    text = (
        f"Left out {quote_values(skipped, max_count=8)}, "
        "as they stand beside the table with dates of their own."
    )
    notes.append(Note("time", text, warning=True))
    return cells[selected]
