"""Locate the table in a JSON or JSON Lines document."""

import io
import json
import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from causal_core.formatting import quote_values
from causal_core.io import limits
from causal_core.io.cell_types import CellType, classify_cell
from causal_core.io.column_names import make_names_unique
from causal_core.io.layout.cells import Cells
from causal_core.io.layout.wide_format import derive_row_names
from causal_core.io.options import Note
from causal_core.io.series.groups import normalize_labels
from causal_core.io.sources import normalize_frame, translate_library_errors
from causal_core.validation import InputError

_SERIES_COLUMN = "series"


def is_json(text: bytes) -> bool:
    """Return whether `text` starts like a JSON object or a JSON array of objects."""
    return b"".join(text[:10_000].split(maxsplit=2)).startswith((b'{"', b"[{"))


def read_json(text: bytes, notes: list[Note]) -> Cells:
    """Read the longest list of records, or object of columns, in JSON or JSON Lines."""
    _validate_size(text)
    with translate_library_errors("JSON file"):
        try:
            documents = [json.loads(text)]
        except json.JSONDecodeError:
            documents = pd.read_json(
                io.BytesIO(text), lines=True, typ="series", dtype=False, precise_float=True
            ).tolist()
        tables = sorted(_find_tables(documents, ""), key=lambda entry: _count_rows(entry[1]))
        if not tables:
            raise InputError('The JSON holds no table. Give a list of records, as in [{"day": 1, "x": 2}].')
        *skipped, (key, table) = tables
        if skipped_keys := [skipped_key for skipped_key, _ in skipped if skipped_key]:
            message = (
                f"Read the records in {quote_values([key])}, and not {quote_values(skipped_keys)}. "
                "Save those as a file of their own."
            )
            notes.append(Note("table", message, warning=True))
        nested_cells = _read_nested_series(table) if isinstance(table, list) else None
        return nested_cells or Cells(_convert_to_frame(table))


def _validate_size(text: bytes) -> None:
    """Validate the counts of records and values before parsing, which takes 30 times the text's memory."""
    if text.count(b"{") > limits.MAX_ROWS:
        compact_text = text.translate(None, b" \t\r\n,")
        limits.validate_shape(compact_text.count(b"}{") + 1, 1)
    if len(text) > limits.MAX_CELLS:
        limits.validate_cell_count(text.count(b",") + 1)


def _read_nested_series(records: list[dict[str, Any]]) -> Cells | None:
    """Read `records` that each describe one series and hold its dated rows. Return None for any others."""
    if len(records) > limits.MAX_COLUMNS or _has_date(records):
        return None
    nested_tables = {}
    for index, record in enumerate(records):
        children = [child for child in record.values() if isinstance(child, dict | list)]
        tables = [table for child in children for _, table in _find_tables(child, "") if _has_date(table)]
        if tables:
            nested_tables[index] = max(tables, key=_count_rows)
    row_count = sum(map(_count_rows, nested_tables.values()))
    if row_count <= 2 * len(records):
        return None
    descriptions = pd.json_normalize([records[index] for index in nested_tables])
    scalar_keys = [key for key, dtype in descriptions.dtypes.items() if dtype != "object"]
    scalar_keys.sort(key=lambda key: not re.search(r"(?i)(.*\.|^)[^.]+\.?(name|title|label)$", key))
    descriptions = descriptions[scalar_keys].apply(normalize_labels) if scalar_keys else descriptions[[]]
    names, _ = derive_row_names(descriptions, np.zeros(len(descriptions), dtype=np.int64))
    names = pd.Series(make_names_unique(names), dtype="str")
    frames = [_convert_to_frame(table) for table in nested_tables.values()]
    limits.validate_shape(row_count, len({name for frame in frames for name in frame}))
    rows = pd.concat(frames, ignore_index=True)
    rows.insert(
        0, _SERIES_COLUMN, names.repeat([len(frame) for frame in frames]).array, allow_duplicates=True
    )
    return Cells(normalize_frame(rows), pivot=_SERIES_COLUMN)


def _has_date(table: Any) -> bool:
    """Return whether the first row of `table` has a date."""
    values = [column[0] for column in table.values()] if isinstance(table, dict) else table[0].values()
    return any(isinstance(value, str) and classify_cell(value) is CellType.DATE for value in values)


def _convert_to_frame(table: Any) -> pd.DataFrame:
    column_names = table if isinstance(table, dict) else {name for record in table for name in record}
    limits.validate_shape(_count_rows(table), len(column_names))
    return normalize_frame(pd.DataFrame(table) if isinstance(table, dict) else pd.json_normalize(table))


def _count_rows(table: Any) -> int:
    return len(next(iter(table.values())) if isinstance(table, dict) else table)


def _find_tables(node: Any, key: str) -> Iterator[tuple[str, Any]]:
    """Yield each list of records and each object of columns within `node`, with its nearest key."""
    is_records = isinstance(node, list) and all(isinstance(child, dict) for child in node)
    is_columns = isinstance(node, dict) and all(map(_is_column, node.values()))
    if len(node) > 1 and (is_records or is_columns):
        yield key, node
        return
    children = list(node.items()) if isinstance(node, dict) else [(key, child) for child in node]
    for child_key, child in children:
        if isinstance(child, dict | list):
            yield from _find_tables(child, child_key)


def _is_column(node: Any) -> bool:
    return isinstance(node, list) and len(node) > 1 and not isinstance(node[0], dict | list)
