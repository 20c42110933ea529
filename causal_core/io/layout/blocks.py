"""Locate the tables in a text file.

A run is a range of consecutive lines with numbers. Each table starts from a long run, and is extended over
adjacent runs until it reaches the header of another table.
"""

from dataclasses import dataclass, replace

import numpy as np

from causal_core.io.cell_types import CellType
from causal_core.io.column_names import is_time_name
from causal_core.io.layout.lines import Lines, sample_evenly
from causal_core.io.layout.schema import Schema, is_total_label
from causal_core.io.limits import validate_shape
from causal_core.validation import InputError

_MAX_TABLES = 40
_MAX_EXAMINED_RUNS = 500
_SAMPLE_CELLS = 1500
_RUN_MARGIN_LINES = 4  # lines at either end of a run that may be a title or a header containing numbers
_MAX_FOOTER_LINES = 100
_MAX_METADATA_LINES = 8


@dataclass(frozen=True)
class Block:
    """The data lines of one table, from line index `start` up to but excluding `end`."""

    start: int
    end: int
    schema: Schema

    @property
    def line_count(self) -> int:
        """The number of lines."""
        return self.end - self.start

    @property
    def cell_count(self) -> int:
        """The number of cells in the value columns."""
        return self.line_count * self.schema.value_column_count


def find_blocks(lines: Lines) -> list[Block]:
    """Return the tables in file order. Apart from the largest, each has at least two rows and columns."""
    runs = _find_runs(lines)
    is_free = np.ones(len(runs) + 1, dtype=bool)
    is_free[-1] = False  # a sentinel for both index -1 and index len(runs)
    blocks = []
    longest_first = np.argsort(runs[:, 0] - runs[:, 1], kind="stable")
    for seed in longest_first[:_MAX_TABLES]:
        if not is_free[seed]:
            continue
        schema, first, last = _infer_schema(lines, *runs[seed]), seed, seed
        while is_free[first - 1] and _is_same_table(
            lines, schema, runs[first - 1], runs[first], runs[first - 1]
        ):
            first -= 1
        while is_free[last + 1] and _is_same_table(lines, schema, runs[last], runs[last + 1], runs[last + 1]):
            # Beyond the limit, as in a file with a remark every few rows, all free runs are accepted.
            last += 1 if last - seed < _MAX_EXAMINED_RUNS else int(np.argmin(is_free[last + 1 :]))
        is_free[first : last + 1] = False
        start, end = int(runs[first, 0]), int(runs[last, 1])
        blocks.append(Block(start, end, schema if first == last else _infer_schema(lines, start, end)))
    blocks = [block for block in blocks if block.cell_count]
    if not blocks:
        raise InputError("The file has no rows of numbers. Give a table with a series in each column.")
    largest = max(blocks, key=lambda block: block.cell_count)
    tables = [
        block
        for block in sorted(blocks, key=lambda block: block.start)
        if block is largest or (block.line_count > 1 and block.schema.value_column_count > 1)
    ]
    return [
        block
        for block, next_block in zip(tables, [*tables[1:], None], strict=True)
        if block is largest or next_block is None or not _is_column_metadata(lines, block, next_block)
    ]


def _is_column_metadata(lines: Lines, block: Block, next_block: Block) -> bool:
    """Return whether `block` is labelled rows, such as release dates, between a header and `next_block`."""
    return (
        next_block.start - block.start <= _MAX_METADATA_LINES
        and block.schema.width == next_block.schema.width
        and block.schema.column_types[0] is CellType.TEXT
        and next_block.schema.column_types[0] is not CellType.TEXT
        and not any(
            lines.is_blank[line] or is_time_name(lines.parse_row(line)[0])
            for line in range(block.end, next_block.start)
        )
    )


def find_main_block(blocks: list[Block]) -> int:
    """Return the index of the first block with at least 90% of the cells of the largest."""
    max_cell_count = max(block.cell_count for block in blocks)
    return next(index for index, block in enumerate(blocks) if block.cell_count >= 0.9 * max_cell_count)


def find_heading_start(lines: Lines, block: Block, min_line: int) -> int:
    """Return the first line of the title and header above `block`, which is at least `min_line`."""
    line = block.start
    while line > min_line and lines.is_blank[line - 1]:
        line -= 1
    while line > min_line and not lines.is_blank[line - 1]:
        line -= 1
    return line


def trim_footer(lines: Lines, block: Block, max_end: int) -> Block:
    """Extend `block` over rows without numbers, up to `max_end`, then drop trailing remarks and totals."""
    end = block.end
    while end < max_end and not (lines.is_blank[end] or _is_footer_line(lines, block, end)):
        end += 1
    for _ in range(_MAX_FOOTER_LINES):
        if end <= block.start or not (lines.is_blank[end - 1] or _is_footer_line(lines, block, end - 1)):
            break
        end -= 1
    return replace(block, end=end)


def _is_footer_line(lines: Lines, block: Block, line: int) -> bool:
    row = lines.parse_row(line)
    if lines[line].count('"') % 2 and lines.is_within_quotes(line, block.start):
        return False
    if row and is_total_label(row[0]):
        # "total" can also be an ordinary group label, in which case it occurs earlier in the block.
        start_offset, end_offset = lines.offsets[[block.start, line]]
        if lines.text.find(row[0].encode(), start_offset, end_offset) < 0:
            return True
    return block.schema.is_footer(row)


def _find_runs(lines: Lines) -> np.ndarray:
    """Return the start and end line of each run, in an array of shape (run_count, 2)."""
    runs = np.flatnonzero(np.diff(lines.has_number, prepend=False, append=False)).reshape(-1, 2)
    if len(runs) > _MAX_EXAMINED_RUNS:
        # Merge runs that only blank lines and comments separate, as when every other line is blank.
        is_text = ~(lines.has_number | lines.is_blank | lines.is_comment)
        text_line_counts = np.concatenate([[0], np.cumsum(is_text)])
        is_boundary = text_line_counts[runs[1:, 0]] > text_line_counts[runs[:-1, 1]]
        runs = np.column_stack([runs[np.append(True, is_boundary), 0], runs[np.append(is_boundary, True), 1]])
    return runs


def _infer_schema(lines: Lines, start: int, end: int) -> Schema:
    """Infer the schema from a sample of the lines with numbers from `start` up to `end`."""
    number_lines = start + np.flatnonzero(lines.has_number[start:end])
    width = len(lines.parse_row(number_lines[len(number_lines) // 2]))
    if len(number_lines) > 2:
        validate_shape(1, width)
    sample = sample_evenly(number_lines, min(40, _SAMPLE_CELLS // max(width, 1) + 4))
    return Schema.infer(
        [lines.parse_row(line) for line in sample], is_space_separated=lines.is_space_separated
    )


def _is_same_table(
    lines: Lines, schema: Schema, upper_run: np.ndarray, lower_run: np.ndarray, candidate_run: np.ndarray
) -> bool:
    """Return whether two adjacent runs, each a (start, end) pair, belong to one table.

    `candidate_run` is whichever of the two is not yet known to match `schema`.
    """
    (upper_start, upper_end), (lower_start, lower_end) = upper_run, lower_run
    candidate_start, candidate_end = candidate_run
    rows = [lines.parse_row(line) for line in sample_evenly(np.arange(candidate_start, candidate_end), 5)]
    if lines.is_within_quotes(upper_end, upper_start):
        return True
    if not any(map(schema.is_data, rows)) or (schema.is_space_separated and all(map(schema.is_footer, rows))):
        return False

    # Find the nearest data line on each side of the gap.
    above, below = upper_end - 1, lower_start
    while above > max(upper_start, upper_end - _RUN_MARGIN_LINES) and not schema.is_data(
        lines.parse_row(above)
    ):
        above -= 1
    max_below = min(lower_end - 1, lower_start + _RUN_MARGIN_LINES)
    while below < max_below and not schema.is_data(lines.parse_row(below)):
        below += 1
    gap_lines = [
        line for line in range(above + 1, below)[-50:] if not (lines.is_blank[line] or lines.is_comment[line])
    ]
    row_above, row_below = lines.parse_row(above), lines.parse_row(below)
    if schema.is_numeric_header(row_below) and not schema.is_numeric_header(row_above):
        return False
    if not any(schema.is_header(lines.parse_row(line)) for line in gap_lines):
        return candidate_end - candidate_start < 3 or any(
            _has_table_width(lines, schema, line, above, below)
            for line in (candidate_start, candidate_end - 1)
        )

    # A header that repeats on each page starts no new table, unless the format of the first cell changes.
    is_repeated = all(lines.occurs_before(line, upper_start) for line in gap_lines)
    if is_repeated and row_above and row_below:
        return abs(len(row_above[0].strip()) - len(row_below[0].strip())) < 2
    return is_repeated


def _has_table_width(lines: Lines, schema: Schema, line: int, above: int, below: int) -> bool:
    """Return whether `line` has the schema's width, or lines `above` and `below` have as many separators."""
    if len(lines.parse_row(line)) == schema.width:
        return True
    separator = lines.separator
    return not lines.is_space_separated and lines[above].count(separator) == lines[below].count(separator)
