"""Index the lines of a text, detect its separator, and split lines into cells."""

import csv
import re
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from causal_core.io.cell_types import VALUE_TYPES, CellType, classify_cell
from causal_core.io.limits import MAX_ROWS, validate_shape
from causal_core.io.options import SEPARATORS, Note
from causal_core.validation import InputError

Row = list[str]
COMMENT_PATTERN = r"[ \t]*(?:#(?![0-9]|N/A|[A-Z/0]+[!?])|%[ %]|%$|//)"
_MAX_NON_TABLE_LINES = 1500  # allowed in addition to the row limit
_CHUNK_BYTES = 2**18
_MAX_UNCOUNTED_LINE_BYTES = 100_000  # the cells of a longer line are counted before it is split


class Lines:
    """A zero-copy view of UTF-8 text as lines, which are classified with vectorised operations.

    Parameters
    ----------
    text : bytes
    separator_name : str or None
        A key of `SEPARATORS`, or None to detect it.
    notes : list of Note
        Receives a note on the detected separator.

    Attributes
    ----------
    text : bytes
        The text without NUL bytes or bare carriage returns.
    offsets : ndarray of shape (line_count + 1,)
        The byte offset of each line, followed by the length of `text`.
    separator : str
    is_space_separated : bool
    is_comment, has_number, is_blank : ndarray of shape (line_count,)
        A line has a number if a cell starts like one, and is blank if all its cells are empty.
    """

    def __init__(self, text: bytes, separator_name: str | None, notes: list[Note]) -> None:
        if b"\0" in text:
            text = text.replace(b"\0", b"")
        if re.search(rb"\r[^\n]", text[:500_000]):
            text = text.replace(b"\r\r\n", b"\n").replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if not text or text.isspace():
            raise InputError("The file is empty. Give a table with a series in each column.")
        _validate_line_count(text)
        self.text = text
        self._bytes = np.frombuffer(text, dtype=np.uint8)
        self.offsets = _find_line_offsets(self._bytes)
        first_bytes = self._bytes[self.offsets[:-1]]
        starts_with_digit = (first_bytes >= ord("0")) & (first_bytes <= ord("9"))
        # Arrow's RE2 has no lookahead, so it only preselects the lines for COMMENT_PATTERN.
        self.is_comment = self._match_lines(r"^[ \t]*[#%/]", ~starts_with_digit)
        self.is_comment[self.is_comment] = [
            bool(re.match(COMMENT_PATTERN, self.get_prefix(line, 1000)))
            for line in self.is_comment.nonzero()[0].tolist()
        ]
        self.separator = SEPARATORS[separator_name or _detect_separator(self._sample_data_lines(), notes)]
        self.is_space_separated = self.separator == " "
        for line in np.flatnonzero((np.diff(self.offsets) > _MAX_UNCOUNTED_LINE_BYTES) & ~self.is_comment):
            validate_shape(
                1, _count_cells(self._bytes[self.offsets[line] : self.offsets[line + 1]], self.separator)
            )
        separator_pattern = r"[ \t]" if self.is_space_separated else re.escape(self.separator)
        # The non-ASCII bytes admit currency symbols and Unicode minus signs.
        number_pattern = rf"(^|{separator_pattern})[ \t\"(<>+\-.,$\x80-\xff]*[0-9]"
        self.has_number = starts_with_digit | self._match_lines(
            number_pattern, ~starts_with_digit & ~self.is_comment
        )
        self.is_blank = self._match_lines(
            rf'^([\s"]|{separator_pattern})*$', ~self.has_number & ~self.is_comment
        )

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, line: int) -> str:
        return self.text[self.offsets[line] : self.offsets[line + 1]].decode(errors="replace").rstrip("\r\n")

    def get_prefix(self, line: int, max_bytes: int) -> str:
        """Return the start of the line at index `line`, without decoding the rest."""
        start, end = self.offsets[line : line + 2]
        return self.text[start : min(end, start + max_bytes)].decode(errors="replace").rstrip("\r\n")

    def occurs_before(self, line: int, end_line: int) -> bool:
        """Return whether a whole line above `end_line` equals `line`, apart from padding."""
        content, end = self[line].strip().encode(), int(self.offsets[end_line])
        if self.text.find(content, 0, end) < 0:  # much faster than the regular expression
            return False
        return bool(
            re.compile(rb"(?m)^[^\w\n]*?" + re.escape(content) + rb"[ \t\r,;]*$").search(self.text, 0, end)
        )

    def parse_row(self, line: int) -> Row:
        """Split the line at index `line` into cells."""
        return _split_line(self[line], self.separator)

    def parse_rows(self, start: int, end: int) -> tuple[list[Row], list[int]]:
        """Return the rows from line `start` up to `end`, and each row's first line: cells can span lines."""
        rows, row_starts = _split_lines([self[line] for line in range(start, end)], self.separator)
        return rows, [start + row_start for row_start in row_starts]

    def is_within_quotes(self, line: int, start_line: int) -> bool:
        """Return whether an odd number of quotation marks lies from `start_line` up to `line`."""
        first, last = np.searchsorted(self._quote_offsets, self.offsets[[start_line, line]])
        return bool((last - first) % 2)

    @cached_property
    def _quote_offsets(self) -> NDArray[np.intp]:
        return np.flatnonzero(self._bytes == ord('"'))

    def _match_lines(self, pattern: str, mask: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Return which lines are selected by `mask` and contain `pattern`."""
        buffers = [None, pa.py_buffer(self.offsets), pa.py_buffer(self.text)]
        selected = pa.Array.from_buffers(pa.large_binary(), len(self), buffers).filter(mask)
        is_match = mask.copy()
        is_match[mask] = pc.match_substring_regex(selected, pattern).to_numpy(zero_copy_only=False)
        return is_match

    def _sample_data_lines(self) -> list[str]:
        """Sample up to 20 lines with a high fraction of digits, which excludes titles and remarks."""
        texts = [
            self.get_prefix(line, 20_000) for line in sample_evenly(np.flatnonzero(~self.is_comment), 100)
        ]
        digit_fractions = {
            text: len(re.findall(r"\d", text)) / len(text) for text in texts if re.search(r"\d", text)
        }
        threshold = np.quantile(list(digit_fractions.values()) or [0], 0.8) / 3
        data_texts = [text for text in texts if digit_fractions.get(text, -1) >= threshold]
        return sample_evenly(np.array(data_texts, dtype=object), 20)


def sample_evenly(items: NDArray, max_count: int) -> list:
    """Return up to `max_count` evenly spaced `items`, from the first to the last."""
    return items[np.linspace(0, len(items) - 1, min(len(items), max_count)).astype(int)].tolist()


def is_comment_row(row: Row) -> bool:
    """Return whether the first cell of `row` starts with a comment marker."""
    return bool(row) and bool(re.match(COMMENT_PATTERN, row[0]))


def _validate_line_count(text: bytes) -> None:
    """Reject too many lines before their offsets exhaust the memory."""
    if len(text) <= MAX_ROWS:
        return
    values = np.frombuffer(text, dtype=np.uint8)[:-1]
    chunk_starts = range(0, len(values), _CHUNK_BYTES)
    line_count = 1 + sum(
        np.count_nonzero(values[start : start + _CHUNK_BYTES] == ord("\n")) for start in chunk_starts
    )
    if line_count > MAX_ROWS + _MAX_NON_TABLE_LINES:
        has_header = re.match(rb"[^\n\d]*[A-Za-z]", text[:1000])
        validate_shape(int(line_count - 1 if has_header else line_count), 1)


def _count_cells(line: NDArray[np.uint8], separator: str) -> int:
    """Count the cells of `line` in chunks, without splitting it."""
    cell_count = 0 if separator == " " else 1
    is_in_quotes, follows_separator = False, True
    for start in range(0, len(line), _CHUNK_BYTES):
        chunk = line[start : start + _CHUNK_BYTES]
        is_separator = chunk <= ord(" ") if separator == " " else chunk == ord(separator)
        if (is_quote := chunk == ord('"')).any() or is_in_quotes:
            is_quoted = np.logical_xor.accumulate(is_quote) ^ is_in_quotes
            is_separator, is_in_quotes = is_separator & ~is_quoted, bool(is_quoted[-1])
        if separator == " ":  # consecutive spaces are one separator, so count the starts of words
            is_word_start = ~is_separator & np.append(follows_separator, is_separator[:-1])
            cell_count += int(np.count_nonzero(is_word_start))
            follows_separator = bool(is_separator[-1])
        else:
            cell_count += int(np.count_nonzero(is_separator))
    return cell_count


def _find_line_offsets(text: NDArray[np.uint8]) -> NDArray[np.int64]:
    """Return the offset of each line, followed by the length of `text`. Scanning in chunks is faster."""
    offsets = [
        np.flatnonzero(text[:-1][start : start + _CHUNK_BYTES] == ord("\n")) + start + 1
        for start in range(0, len(text) - 1, _CHUNK_BYTES)
    ]
    return np.concatenate([[0], *offsets, [len(text)]])


def _split_line(text: str, separator: str) -> Row:
    rows, _ = _split_lines([text], separator)
    return rows[0]


def _split_lines(texts: list[str], separator: str) -> tuple[list[Row], list[int]]:
    """Return the rows without their trailing empty cells, and the index in `texts` at which each starts."""
    texts = [text.replace("\r", "") for text in texts]
    if separator == " ":
        texts = [text.replace("\t", " ").strip(" ") for text in texts]
    # A quotation mark in a comment opens no cell, and a comment may exceed the csv module's field limit.
    texts = [text[:100_000].replace('"', "") if re.match(COMMENT_PATTERN, text) else text for text in texts]
    reader = csv.reader((f"{text}\n" for text in texts), delimiter=separator, skipinitialspace=True)
    rows, row_starts = [], [0]
    try:
        for row in reader:
            while row and not row[-1].strip():
                row.pop()
            rows.append(row)
            row_starts.append(reader.line_num)
    except csv.Error:
        raise InputError("A cell does not end. Look for a stray quotation mark.") from None
    return rows, row_starts[:-1]


def _detect_separator(sample: list[str], notes: list[Note]) -> str:
    """Return the key of `SEPARATORS` that leaves the fewest cells of `sample` with several numbers.

    General sniffers compare only the row lengths, and so split "1,5 2,5" at its commas.
    """
    unsplit_counts = {}
    for name, separator in SEPARATORS.items():
        rows = [_split_line(text, separator)[:100] for text in sample if separator in text.strip(" ")]
        cells = [(cell, classify_cell(cell)) for row in rows for cell in row]
        is_frequent = len(rows) > len(sample) / 2 or (
            separator == " " and any("\t" in text for text in sample)
        )
        value_count = sum(cell_type in VALUE_TYPES for _, cell_type in cells)
        if is_frequent and value_count >= max(len(rows) / 3, 1):
            has_remarks = separator != " " and all(len(row) > 2 for row in rows)
            unsplit_counts[name] = sum(
                _is_unsplit(cell, cell_type, separator, has_remarks=has_remarks) for cell, cell_type in cells
            )
    if not unsplit_counts:
        return "comma"
    best_name = min(unsplit_counts, key=lambda name: unsplit_counts[name])
    notes.append(Note("separator", f"Cells are separated by {best_name.removesuffix('s')}s."))
    return best_name


def _is_unsplit(cell: str, cell_type: CellType, separator: str, *, has_remarks: bool) -> bool:
    """Return whether `cell` is several cells. If `has_remarks`, one that starts with a word is a remark."""
    if cell_type is CellType.NUMBER:
        return separator == "," and _has_several_numbers(cell)
    if cell_type is not CellType.TEXT or (has_remarks and re.match(r"\s*[^\W\d]{2}", cell)):
        return False
    return _has_several_numbers(cell) or (separator == " " and len(re.findall("[,;|]", cell)) > 1)


def _has_several_numbers(cell: str) -> bool:
    """Return whether `cell` holds adjacent numbers. A label with letters may have two: "Plot 3 2019"."""
    allowed_gaps = 1 if re.search("[a-df-z]", cell) else 0
    return len(re.findall(r"\d\W?[ \t;|]+[-+.]?(?=\d)", cell)) > allowed_gaps
