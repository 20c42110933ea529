"""Detect the header above a table's data rows, and join it into one name for each column."""

import re
from dataclasses import dataclass
from itertools import zip_longest

from causal_core.io.cell_types import CellType, classify_cell
from causal_core.io.column_names import is_time_name
from causal_core.io.layout.fixed_width import find_column_spans, split_by_position
from causal_core.io.layout.lines import Row, is_comment_row
from causal_core.io.layout.schema import Schema

_UNIT_REGEX = re.compile(
    r"[(\[].*[)\]]|(in )?\S{0,6}[/%°^²³]\S{0,6}|\d+[sdn]|[ymdh]{2,4}([-/.: ]+[ymdhs]{2,4})+|-+|units?"
    r"|[kcmµμn]?(m|g|s|l|v|w|hz|pa|mol)|hpa|m?bar|pp[mbt]|psu|cfs|ft|yr|mo|dy|hr|mn|sec|utc|ts|rn|avg|smp|tot"
    r"|deg ?\w?|\d{4} ?= ?100",
    re.IGNORECASE,
)
_SENTENCE_REGEX = re.compile(r".*(\b(the|are|is|was|were|from|and|for|by|with|of)\b.*|[a-z]{4}\.|: .*)")
# Among rows of metadata for each series, the first cell of the row that holds their names.
_TITLE_LABEL_REGEX = re.compile(r"(series )?title", re.IGNORECASE)
_MIN_DATA_RUN_ROWS = 3
_MAX_CANDIDATE_ROWS = 10
_MAX_JOINED_ROWS = 5


@dataclass(frozen=True)
class Header:
    """The column `names`, the `row_indices` that they come from, and the index of the first data row."""

    names: Row
    row_indices: list[int]
    data_start: int


def find_header(rows: list[Row], texts: list[str], first_number_row: int, schema: Schema) -> Header:
    """Detect the header among rows that start above a table and extend into its data.

    Parameters
    ----------
    rows : list of Row
    texts : list of str
        The unsplit first line of each row.
    first_number_row : int
        The index of the table's first row with a number.
    schema : Schema
    """
    data_start = _find_data_start(rows, first_number_row, schema)
    if schema.is_numeric_header(rows[data_start]) and any(rows[data_start + 1 :]):
        return build_single_row_header(rows, data_start, schema)
    spans = find_column_spans(texts[data_start : data_start + 30], schema)
    rows_above = [
        index for index in range(data_start) if rows[index] and not _is_commented_data(rows[index], schema)
    ][-_MAX_CANDIDATE_ROWS:]
    candidates = {
        index: names
        for index in rows_above
        if (names := _parse_candidate_names(rows[index], texts[index], schema, spans))
    }
    main_index = _select_main_row(candidates, rows, schema)
    if main_index is None:
        return Header([], [], data_start)
    data_start = _find_next_data_row(rows, main_index, schema)
    header_start = main_index
    is_commented = is_comment_row(rows[main_index])
    while header_start - 1 in candidates and is_comment_row(rows[header_start - 1]) == is_commented:
        header_start -= 1
    header_rows = {index: names for index, names in candidates.items() if header_start <= index < data_start}
    return Header(*_join_header_rows(header_rows, main_index, schema), data_start)


def build_single_row_header(rows: list[Row], index: int, schema: Schema) -> Header:
    """Build the header that consists of `rows[index]` alone."""
    return Header(_clean_names(rows[index], schema), [index], _find_next_data_row(rows, index, schema))


def _is_commented_data(row: Row, schema: Schema) -> bool:
    """Return whether `row` is a data row behind a comment marker."""
    return is_comment_row(row) and schema.is_data(_clean_names(row, schema))


def _find_data_start(rows: list[Row], first_number_row: int, schema: Schema) -> int:
    """Return the start of the first run of `_MIN_DATA_RUN_ROWS` data rows, or else of the longest run.

    A shorter run may be metadata above the header.
    """
    best_start, best_length, run_start, run_length = first_number_row, 0, 0, 0
    for index, row in enumerate(rows[first_number_row:], first_number_row):
        is_complete = not schema.is_space_separated or len(row) > schema.width / 2
        matches = schema.match_cells(row)
        continues_run = run_length > 0 and rows[index - 1] and any(matches) and len(row) >= schema.width
        if continues_run or (is_complete and (schema.is_data(row) or schema.is_numeric_header(row))):
            if run_length == 0:
                run_start = index
            run_length += 1
            if run_length >= best_length:
                best_start, best_length = run_start, run_length
            if run_length == _MIN_DATA_RUN_ROWS:
                break
        elif False in matches or (row and not is_complete):
            run_length = 0
    return best_start


def _find_next_data_row(rows: list[Row], header_index: int, schema: Schema) -> int:
    """Return the index of the first row below `header_index` with a value, or with only missing values."""
    for index, row in enumerate(rows[header_index + 1 :], header_index + 1):
        matches = schema.match_cells(row)
        lacks_date = (
            schema.column_types[0] is CellType.DATE
            and matches[:1] == [False]
            and not re.search(r"\d", row[0])
        )
        is_all_missing = bool(matches) and False not in matches and not any(map(_UNIT_REGEX.fullmatch, row))
        if not (is_comment_row(row) or lacks_date) and (any(matches) or is_all_missing):
            return index
    return header_index + 1


def _clean_names(row: Row, schema: Schema) -> Row:
    """Strip the cells of `row`, and remove the comment marker that many programs write before a header."""
    if is_comment_row(row):
        first_name = row[0].strip().lstrip("#%/ ")
        row = row[1:] if schema.is_space_separated and not first_name else [first_name or row[0], *row[1:]]
    if schema.is_space_separated and row and not row[0].startswith(("(", "[")):
        # A unit in brackets belongs to the name before it.
        names: Row = []
        for cell in row:
            if cell.startswith(("(", "[")):
                names[-1] += f" {cell}"
            else:
                names.append(cell)
        row = names
    return [cell.strip() for cell in row]


def _parse_candidate_names(row: Row, text: str, schema: Schema, spans: list[tuple[int, int]]) -> Row | None:
    """Return `row` as column names, or None if it is data, a title, a sentence or a horizontal rule."""
    names = _clean_names(row, schema)
    if schema.is_data(names) or all(re.fullmatch(r"[-=_ ]*", name) for name in names):
        return None
    if not (schema.is_space_separated or (is_comment_row(row) and names[0].strip("#"))):
        return names
    # Any sentence splits at its spaces, so names must align with the columns or match them in number.
    if spans and len(re.findall(r"[^\s#]\s{2,}\S|^\W?\s{4,}", text)) > 1:
        aligned_names = split_by_position(text, spans)
        if len(names) != schema.width or not aligned_names[0]:
            return aligned_names
    matches_width = len(names) == schema.width or schema.width - 1 == len(names) > 1
    names_empty_columns = (
        not schema.is_space_separated and len(names) > schema.width and " " not in "".join(names)
    )
    if (matches_width or names_empty_columns) and not _SENTENCE_REGEX.fullmatch(text.strip()[:200]):
        return names
    return None


def _select_main_row(candidates: dict[int, Row], rows: list[Row], schema: Schema) -> int | None:
    """Return the index of the candidate with the most distinct names. Ties go to the one nearest the data."""
    best_index, best_score = None, float("-inf")
    for index, names in reversed(candidates.items()):
        if best_index is not None:
            enters_comments = is_comment_row(rows[index]) and not is_comment_row(rows[best_index])
            crosses_blank_row = not all(rows[index:best_index])
            if enters_comments or (crosses_blank_row and _has_distinct_names(candidates[best_index])):
                break
        if sum(map(bool, names)) < (schema.value_column_count + 1) // 2 or len(names) == 1 < schema.width:
            continue
        distinct_names = {name for name in names[: schema.width] if name}
        unit_count = sum(bool(_UNIT_REGEX.fullmatch(name)) for name in distinct_names)
        score = len(distinct_names) - unit_count - schema.match_cells(names).count(True) / 2
        if _TITLE_LABEL_REGEX.fullmatch(names[0]):
            score += 0.5
        if best_index is not None:
            score -= 1.1 * max(0, len(names) - schema.width)
        if score > best_score:
            best_index, best_score = index, score
    return best_index


def _join_header_rows(header_rows: dict[int, Row], main_index: int, schema: Schema) -> tuple[Row, list[int]]:
    """Join the main row with its continuation rows, and return the names and the row indices used.

    Rows of units or metadata are joined too if that distinguishes duplicate names.
    """
    width = max(schema.width, len(header_rows[main_index]))
    other_indices = [
        index for index, row in header_rows.items() if index != main_index and 1 < len(row) <= width
    ]
    used_indices = [main_index] + [
        index
        for index in other_indices
        if _is_continuation(header_rows[index], schema, is_above=index < main_index)
    ]
    if len(used_indices) > _MAX_JOINED_ROWS:  # so many rows are per-series metadata, not a wrapped header
        used_indices = [main_index]
    names = _concatenate_names(header_rows, used_indices)
    for index in sorted(set(other_indices) - set(used_indices), key=lambda index: abs(index - main_index)):
        extended_names = _concatenate_names(header_rows, [*used_indices, index])
        if len(set(extended_names)) > len(set(names)) and not _has_distinct_names(names):
            used_indices.append(index)
            names = extended_names
    # The first cell of an upper row labels that row, so the time column takes the lowest time name alone.
    time_name_indices = [
        index
        for index, row in header_rows.items()
        if index >= min(used_indices) and is_time_name(row[0]) and (index in used_indices or len(row) == 1)
    ]
    if time_name_indices:
        names = [header_rows[time_name_indices[-1]][0], *names[1:]]
    return names, sorted({*used_indices, *time_name_indices})


def _concatenate_names(header_rows: dict[int, Row], indices: list[int]) -> Row:
    """Concatenate the rows at `indices` column by column, from top to bottom."""
    names: Row = []
    for index in sorted(indices, reverse=True):
        row = header_rows[index] + [""] * (len(names) - len(header_rows[index]))
        # Forward-fill merged cells: a name that spans several columns is written only in the first.
        if names and not _has_distinct_names(names) and all(names[1:]):
            for column in range(2, len(row)):
                row[column] = row[column] or row[column - 1]
        names = [f"{upper} {lower}".strip() for upper, lower in zip_longest(row, names, fillvalue="")]
    return names


def _is_continuation(row: Row, schema: Schema, *, is_above: bool) -> bool:
    """Return whether `row` holds parts of the names, as opposed to units, metadata or numbers."""
    cells = [cell for cell in row if cell]
    is_units = sum(bool(_UNIT_REGEX.fullmatch(cell)) for cell in cells) >= len(cells) / 3
    is_metadata = is_above and bool(row[0]) and not len(row) == schema.width > 2
    is_metadata |= not is_above and bool(row[0]) and len(row) > 2 and len(set(row[1:])) == 1
    has_values = any(classify_cell(cell) in (CellType.NUMBER, CellType.DATE) for cell in cells)
    return not (is_units or is_metadata or has_values)


def _has_distinct_names(names: Row) -> bool:
    non_empty_names = [name for name in names if name]
    return len(set(non_empty_names)) == len(non_empty_names)
