"""Validate the size of a zipped workbook before it is loaded.

A sheet loads as a dense rectangle with a copy of each text, so a small file could exhaust the memory.
"""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.parsers import expat

import numpy as np

from causal_core.io import limits
from causal_core.validation import InputError

_ODS_MEDIA_TYPE = b"application/vnd.oasis.opendocument.spreadsheet"
# Captures the column letters and the row number of a cell that has content, and not only a style.
_CELL_REFERENCE_REGEX = re.compile(rb'\br="([A-Z]{1,3})([0-9]{1,9})"[^<>/]{0,200}>\s*<(?!/|v ?/>|v></)')
_SHARED_STRING_INDEX_REGEX = re.compile(rb"""\bt=["']s["'][^<>]{0,200}>\s*<(?:\w+:)?v>([0-9]{1,9})<""")
_MIN_CELL_BYTES = 20  # of the XML for a cell that refers to a shared string
_CHUNK_BYTES = 2**22


def validate_workbook_size(content: bytes) -> None:
    """Validate the unpacked byte count of an xlsx or ods file, and the bounding box of each sheet's cells."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.validate_byte_count(sum(member.file_size for member in archive.infolist()), unpacked=True)
        names = archive.namelist()
        if "xl/workbook.xml" in names:
            _validate_xlsx_cells(archive)
        elif "mimetype" in names and archive.open("mimetype").read(100).startswith(_ODS_MEDIA_TYPE):
            with archive.open("content.xml") as member:
                _OdsSizeValidator().parser.ParseFile(member)
        else:
            format_name = (
                "a binary workbook (xlsb)" if "xl/workbook.bin" in names else "a document, and not a workbook"
            )
            raise InputError(
                f"The file is {format_name}, so it cannot be read. Save the table as CSV or xlsx."
            )


def _validate_xlsx_cells(archive: zipfile.ZipFile) -> None:
    """Validate each sheet's bounding box, and the size of its text once shared strings are expanded."""
    names = [name for name in archive.namelist() if name.endswith(".xml")]
    string_chunks = (
        chunk
        for name in names
        if name.endswith("sharedStrings.xml")
        for chunk in _read_chunks(archive, name, b"si>")
    )
    string_sizes = np.array(
        [
            len(entry)
            for chunk in string_chunks
            for entry in re.findall(rb"(?s)<(?:\w+:)?si\b.*?</(?:\w+:)?si>", chunk)
        ]
        + [0]
    )
    for name in names:
        max_text_bytes = int(string_sizes.max()) * archive.getinfo(name).file_size // _MIN_CELL_BYTES
        row_count = column_count = text_bytes = 0
        for chunk in _read_chunks(archive, name, b"c>"):
            if references := _CELL_REFERENCE_REGEX.findall(chunk):
                column_letters, row_numbers = map(set, zip(*references, strict=True))
                row_count = max(row_count, *map(int, row_numbers))
                column_count = max(column_count, *map(_parse_column_letters, column_letters))
            if max_text_bytes > limits.MAX_UNPACKED_BYTES:
                indices = np.array(_SHARED_STRING_INDEX_REGEX.findall(chunk), dtype="S9").astype(np.int64)
                text_bytes += int(string_sizes.take(indices, mode="clip").sum())
        limits.validate_shape(row_count, column_count)
        limits.validate_byte_count(text_bytes, unpacked=True)


def _read_chunks(archive: zipfile.ZipFile, name: str, tag_end: bytes) -> Iterator[bytes]:
    """Yield the member `name` in chunks that end after a closing tag, which ends in `tag_end`."""
    remainder = b""
    with archive.open(name) as member:
        while block := member.read(max(_CHUNK_BYTES, len(remainder))):
            chunk = remainder + block
            tag_offset = max(chunk.rfind(b"/" + tag_end), chunk.rfind(b":" + tag_end))
            end = tag_offset + len(tag_end) + 1 if tag_offset >= 0 else 0
            yield chunk[:end]
            remainder = chunk[end:]
    yield remainder


def _parse_column_letters(letters: bytes) -> int:
    """Convert spreadsheet column letters to a number: A is 1, and AA is 27."""
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(reversed(letters)))


class _OdsSizeValidator:
    """Expat handlers that validate the expanded size of an ods file, whose rows and cells can repeat.

    All sheets count towards `limits.MAX_CELLS`, because all are loaded when the file is opened.
    """

    def __init__(self) -> None:
        self.parser = expat.ParserCreate()
        self.parser.buffer_text = True
        self.parser.StartElementHandler = self._start_element
        self.parser.EndElementHandler = self._end_element
        self.parser.CharacterDataHandler = self._add_text
        self._row_end = self._column_end = 0  # of the current cell
        self._row_repeats = self._copy_count = 1
        self._row_count = self._column_count = 0  # of the current sheet
        self._cell_count = self._text_bytes = 0  # of the file

    def _start_element(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table-row":
            self._row_repeats = max(int(attributes.get("table:number-rows-repeated", 1)), 1)
            self._row_end, self._column_end = self._row_end + self._row_repeats, 0
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            column_repeats = max(int(attributes.get("table:number-columns-repeated", 1)), 1)
            self._column_end += column_repeats
            self._copy_count = self._row_repeats * column_repeats
            if any(name.startswith("office:") or name == "table:formula" for name in attributes):
                self._row_count, self._column_count = self._row_end, max(self._column_count, self._column_end)
                self._add_text(
                    attributes.get("office:string-value", "") + attributes.get("table:formula", "")
                )
        elif tag == "text:s":
            self._text_bytes += max(int(attributes.get("text:c", 1)), 1) * self._copy_count

    def _add_text(self, text: str) -> None:
        if not text.isspace():
            self._text_bytes += len(text) * self._copy_count

    def _end_element(self, tag: str) -> None:
        if tag == "table:table":
            limits.validate_shape(self._row_count, self._column_count)
            self._cell_count += self._row_count * self._column_count
            limits.validate_cell_count(self._cell_count)
            limits.validate_byte_count(self._text_bytes, unpacked=True)
            self._row_end = self._row_count = self._column_count = 0
            self._copy_count = 1
