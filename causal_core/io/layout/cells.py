"""Parse the selected table of a text file into named columns, with a note for every skipped line."""

import re
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from causal_core.formatting import format_count, quote_values
from causal_core.io.cell_types import NUMERIC_TYPES, CellType, classify_cell
from causal_core.io.column_names import is_row_number_name, is_time_name, make_names_unique
from causal_core.io.layout.blocks import Block, find_blocks, find_heading_start, find_main_block, trim_footer
from causal_core.io.layout.header import Header, build_single_row_header, find_header
from causal_core.io.layout.lines import Lines, Row, is_comment_row
from causal_core.io.layout.parser import parse_block
from causal_core.io.layout.schema import Schema
from causal_core.io.options import AmbiguousInputError, Note, ReadOptions, validate_choice
from causal_core.io.values.labels import is_label_name, is_zero_padded_unevenly
from causal_core.io.values.numbers import build_decimal_mark_error, detect_decimal_mark
from causal_core.validation import InputError

_HEADER_SEARCH_LINES = 60
_SAMPLE_ROWS = 200


@dataclass(frozen=True)
class Cells:
    """The columns of a table before type conversion.

    Attributes
    ----------
    frame : DataFrame
        Columns of plain numbers or of text.
    decimal_mark : {"point", "comma", None}
        The file's prevailing decimal mark, or None if no cell determines it.
    table_descriptions : tuple of str
        A description of each table in the file.
    subcolumns : tuple of str
        The columns that a header of several rows places under another column's name, as it does flags.
    pivot : str or None
        The column that identifies the series, if the format determines it.
    """

    frame: pd.DataFrame
    decimal_mark: str | None = "point"
    table_descriptions: tuple[str, ...] = ()
    subcolumns: tuple[str, ...] = ()
    pivot: str | None = None


def read_cells(text: bytes, options: ReadOptions, notes: list[Note]) -> Cells:
    """Locate and parse the table in UTF-8 `text`."""
    lines = Lines(text, options.separator, notes)
    blocks = find_blocks(lines)
    previous_ends = [0, *(block.end for block in blocks[:-1])]
    heading_starts = [
        find_heading_start(lines, block, end) for block, end in zip(blocks, previous_ends, strict=True)
    ]
    descriptions = tuple(
        _describe_block(lines, block, start) for block, start in zip(blocks, heading_starts, strict=True)
    )
    block_index = _select_block(blocks, options)
    notes += _describe_other_tables(descriptions, block_index)

    # The section is the block with all lines around it that belong to no other table.
    section_start = heading_starts[block_index] if block_index else 0
    section_end = [*heading_starts, len(lines)][block_index + 1]
    block = _exclude_footer(lines, blocks[block_index], section_end, options.footer_lines)

    if options.header_line:
        search_start = options.header_line - 1
    else:
        search_start = max(section_start, block.start - _HEADER_SEARCH_LINES)
    search_end = min(block.end, max(search_start, block.start) + _SAMPLE_ROWS)
    rows, row_starts = lines.parse_rows(search_start, search_end)
    header = _resolve_header(lines, rows, row_starts, block, options.header_line)
    sample = [row for row in rows[header.data_start :] if row and not is_comment_row(row)]
    sample = [row for row in sample if len(row) <= block.schema.width or not block.schema.is_footer(row)]
    if not sample:
        raise InputError("The file has no rows of numbers below its header. Add them, or set header_line.")
    block = replace(block, start=row_starts[header.data_start])
    header_lines = [
        line for index in header.row_indices for line in range(row_starts[index], row_starts[index + 1])
    ]
    notes.append(_describe_header(lines, header_lines, section_start, block.start))
    notes += _describe_skipped_lines(
        lines, np.arange(block.end, section_end), "footer_lines", "below the table"
    )

    names = make_names_unique(_resolve_column_names(header, rows, sample, lines, block, options))
    decimal_mark = options.decimal or _infer_file_decimal_mark(sample, block.schema, lines.separator)
    if decimal_mark == "comma":
        notes.append(Note("decimal", "Decimals follow a comma."))
    label_indices = _find_numeric_label_indices(names, sample, block.schema, options)
    frame = parse_block(lines, block, len(names), decimal_mark, options, label_indices)
    comment_lines = block.start + np.flatnonzero(lines.is_comment[block.start : block.end])
    notes += _describe_skipped_lines(lines, comment_lines, "blank_lines", "among the rows")
    blank_count = min(block.line_count - len(frame), int(lines.is_blank[block.start : block.end].sum()))
    if blank_count > 0:
        notes.append(
            Note("blank_lines", f"Skipped {format_count(blank_count, 'blank line')} among the rows.")
        )
    subcolumns = _find_subcolumns(names) if len(header.row_indices) > 1 else ()
    return Cells(frame.set_axis(names, axis=1), decimal_mark, descriptions, subcolumns)


def _find_numeric_label_indices(
    names: Row, sample: list[Row], schema: Schema, options: ReadOptions
) -> list[int]:
    """Return the indices of the numeric columns that may hold group labels, whose spelling matters."""
    indices = []
    for index, (name, column_type) in enumerate(zip(names, schema.column_types, strict=False)):
        if column_type not in NUMERIC_TYPES:
            continue
        cells = [row[index] for row in sample if index < len(row)]
        is_row_number = (
            is_row_number_name(name)
            and len(set(cells)) == len(cells)
            and name not in options.list_label_columns()
        )
        if (is_label_name(name, options) and not is_row_number) or is_zero_padded_unevenly(cells):
            indices.append(index)
    return indices


def _find_subcolumns(names: Row) -> tuple[str, ...]:
    """Return the `names` that extend the name of a column to their left, with only such names between."""
    subcolumns, parent_name = [], names[0]
    for name in names[1:]:
        if name.startswith(f"{parent_name} ") and not re.fullmatch(
            r" \(\d+\)", name.removeprefix(parent_name)
        ):
            subcolumns.append(name)
        else:
            parent_name = name
    return tuple(subcolumns)


def _select_block(blocks: list[Block], options: ReadOptions) -> int:
    """Return the index of the block selected by `options.table` or `options.header_line`, or by size."""
    validate_choice("table", options.table, (None, *range(1, len(blocks) + 1)))
    if options.table:
        return options.table - 1
    if options.header_line:
        return next((index for index, block in enumerate(blocks) if block.end > options.header_line), 0)
    return find_main_block(blocks)


def _exclude_footer(lines: Lines, block: Block, section_end: int, footer_lines: int | None) -> Block:
    """End `block` before the last `footer_lines` non-blank lines of its section, or a detected footer."""
    if footer_lines is None:
        return trim_footer(lines, block, section_end)
    non_blank_lines = np.flatnonzero(~lines.is_blank[:section_end])
    return replace(block, end=int(non_blank_lines[max(len(non_blank_lines) - footer_lines - 1, 0)]) + 1)


def _resolve_header(
    lines: Lines, rows: list[Row], row_starts: list[int], block: Block, header_line: int | None
) -> Header:
    """Apply `header_line` to `rows`: None detects the header, 0 means none, and otherwise it is `rows[0]`."""
    if not rows:
        return Header([], [], 0)
    if header_line:
        return build_single_row_header(rows, 0, block.schema)
    first_number_row = max(sum(start <= block.start for start in row_starts) - 1, 0)
    header = find_header(rows, [lines[start] for start in row_starts], first_number_row, block.schema)
    if header_line is None:
        return header
    data_like_rows = [index for index in header.row_indices if block.schema.is_data(rows[index])]
    return Header([], [], min([*data_like_rows, header.data_start]))


def _resolve_column_names(
    header: Header, rows: list[Row], sample: list[Row], lines: Lines, block: Block, options: ReadOptions
) -> Row:
    """Return a name for each column of the `sample` rows, which is empty where the header gives none."""
    names, separator = header.names, lines.separator
    width = max(block.schema.width, *map(len, sample))
    if not header.row_indices:
        above = rows[header.data_start - 1] if header.data_start else []
        may_be_single_column = (
            separator == "," and len(above) == 1 and not is_comment_row(above) and options.header_line is None
        )
        if may_be_single_column and all(re.fullmatch(r"-?\d+(,\d+)?", ",".join(row)) for row in sample):
            raise AmbiguousInputError(
                f"{quote_values([','.join(sample[0])])} can be one number or two, under the one name "
                f"{quote_values(above)}. Set separator to 'semicolon' for one, or header_line to 0 for two.",
                {"One number": {"separator": "semicolon"}, "Two numbers": {"header_line": 0}},
            )
        return [""] * width
    if len(names) == width - 1 and Counter(map(len, sample)).most_common(1)[0][0] == width:
        # The first column has no name if it holds R's row names, or if a space splits a date from its time.
        has_row_names = len({row[0] for row in sample}) == len(sample) and (
            lines[block.start].startswith('"') or (separator != "," and not is_time_name(names[0]))
        )
        is_last_unnamed = (
            lines[block.start - 1].count(separator) >= len(names) and not lines.is_space_separated
        )
        has_split_date = lines.is_space_separated and block.schema.column_types[:2] == [CellType.DATE] * 2
        if (has_row_names and not is_last_unnamed) or has_split_date:
            return ["", *names]
    if separator in (",", " "):
        for row in sample:
            if any(classify_cell(cell) is CellType.NUMBER for cell in row[len(names) :]):
                raise AmbiguousInputError(
                    f"The header has {format_count(len(names), 'name')}, but "
                    f"{quote_values([separator.join(row)])} has {len(row)} cells. Name each column, and "
                    "quote any cell that holds a separator. If there is no header, set header_line to 0.",
                    {"There is no header": {"header_line": 0}},
                )
    return names + [""] * (width - len(names))


def _infer_file_decimal_mark(sample: list[Row], schema: Schema, separator: str) -> str | None:
    """Infer the decimal mark from the numeric columns of `sample`. Return None if there is no evidence."""
    columns = [
        [row[index].strip() for row in sample[: 1000 // schema.width + 5] if index < len(row)]
        for index, column_type in enumerate(schema.column_types)
        if column_type in NUMERIC_TYPES
    ]
    if decimal_mark := detect_decimal_mark(cell for column in columns for cell in column):
        return decimal_mark
    if separator == ",":
        return "point"
    for column in columns:
        # In a column with 987, the cell 1.234 is either a German integer or an English decimal.
        ambiguous_cells = [cell for cell in column if re.fullmatch(r"-?\d{1,3}\.\d{3}", cell)]
        if ambiguous_cells and any(re.fullmatch(r"-?\d{3}", cell) for cell in column):
            raise build_decimal_mark_error(ambiguous_cells[0])
    return "point" if any("." in cell for column in columns for cell in column) else None


def _format_line(lines: Lines, line: int) -> str:
    return " ".join(lines[line][:200].split())


def _describe_block(lines: Lines, block: Block, heading_start: int) -> str:
    heading = quote_values([_format_line(lines, heading_start)])
    return f"{format_count(block.line_count, 'line')} under {heading} (line {heading_start + 1:,})"


def _describe_other_tables(descriptions: tuple[str, ...], selected_index: int) -> list[Note]:
    """Return a warning that names the tables other than `selected_index`, if there are any."""
    skipped = [description for index, description in enumerate(descriptions) if index != selected_index]
    if not skipped:
        return []
    skipped_text = ", or of ".join(skipped[:3])
    if len(skipped) > 3:
        skipped_text += f" and {len(skipped) - 3} more"
    text = f"Read the table of {descriptions[selected_index]}, and not that of {skipped_text}."
    return [Note("table", text, warning=True)]


def _describe_header(lines: Lines, header_lines: list[int], section_start: int, data_start: int) -> Note:
    """Return a note on `header_lines` and on the other lines from `section_start` up to `data_start`."""
    if not header_lines:
        text = "There is no header."
    elif len(header_lines) == 1:
        text = f"Line {header_lines[0] + 1:,} is the header."
    else:
        text = f"The names are joined from lines {', '.join(str(line + 1) for line in header_lines)}."
    skipped_lines = np.setdiff1d(np.arange(section_start, data_start), header_lines)
    notes = _describe_skipped_lines(lines, skipped_lines, "header_line", "of titles, notes or units")
    text = " ".join([text, *(note.text for note in notes)])
    return Note("header_line", text, warning=any(note.warning for note in notes))


def _describe_skipped_lines(lines: Lines, line_indices: np.ndarray, option: str, location: str) -> list[Note]:
    """Return a note that quotes up to three of the non-blank `line_indices`, if there are any.

    It is a warning if a line has a number or lies among the data rows.
    """
    line_indices = line_indices[~lines.is_blank[line_indices]]
    if len(line_indices) == 0:
        return []
    number_lines = line_indices[lines.has_number[line_indices]]
    example_lines = [*number_lines[:3], *np.setdiff1d(line_indices[:3], number_lines)][:3]
    examples = quote_values(_format_line(lines, line) for line in example_lines)
    connector = ": " if len(line_indices) <= 3 else ", such as "
    text = f"Skipped {format_count(len(line_indices), 'line')} {location}{connector}{examples}."
    return [Note(option, text, warning=len(number_lines) > 0 or option == "blank_lines")]
