"""Load a source, and delegate its archive and encoding to libraries."""

import gzip
import io
import os
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any
from xml.parsers.expat import ExpatError

import pandas as pd
import pyarrow as pa
from python_calamine import CalamineError

from causal_core.formatting import quote_values
from causal_core.io import limits
from causal_core.io.column_names import make_names_unique
from causal_core.io.options import Note, ReadOptions, validate_choice
from causal_core.validation import InputError

Source = str | os.PathLike[str] | bytes | IO[bytes] | IO[str]

ZIP_SIGNATURE = b"PK\x03\x04"
XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
_GZIP_SIGNATURE = b"\x1f\x8b"
# A header is too little text to rank code pages: with cp1251 "débit" reads as Cyrillic, and with cp932
# "température" reads as Japanese.
_DETECTED_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252")
_CORRUPT_FILE_ERRORS = (
    AttributeError,
    CalamineError,
    EOFError,
    ExpatError,
    LookupError,
    OSError,
    OverflowError,
    RuntimeError,
    TypeError,
    ValueError,
    pa.ArrowException,
    struct.error,
    zipfile.BadZipFile,
    zlib.error,
)


def is_path(source: object) -> bool:
    """Return whether `source` is a path. A string that contains a line break is a table's text."""
    if isinstance(source, str):
        return bool(source) and "\n" not in source and "\r" not in source
    return isinstance(source, os.PathLike)


def load_bytes(source: Any) -> bytes:
    """Return the bytes of a path, open file, string or bytes, reading no more than the size limit."""
    if is_path(source):
        try:
            limits.validate_byte_count(Path(source).stat().st_size)
            with Path(source).open("rb") as file:
                return load_bytes(file)
        except InputError:
            raise
        except (OSError, ValueError) as error:
            cause = getattr(error, "strerror", None) or "it is no path"
            raise InputError(f"{quote_values([source])} cannot be opened: {cause}. Check the path.") from None
    content = source.read(limits.MAX_BYTES + 1) if hasattr(source, "read") else source
    if not isinstance(content, str | bytes):
        raise InputError(f"A {type(source).__name__} is not a file. Give a path, bytes or the table's text.")
    limits.validate_byte_count(len(content), is_lower_bound=hasattr(source, "read"))
    return content.encode(errors="replace") if isinstance(content, str) else content


def extract_archive(content: bytes, options: ReadOptions, notes: list[Note]) -> tuple[bytes, tuple[str, ...]]:
    """Extract the file within a gzip or zip archive. Other content, such as a workbook, is unchanged.

    Returns
    -------
    content : bytes
    members : tuple of str
        The names of a zip archive's non-empty, non-hidden files, largest first.
    """
    members: tuple[str, ...] = ()
    with translate_library_errors("archive"):
        if content.startswith(_GZIP_SIGNATURE):
            content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(limits.MAX_BYTES + 1)
        elif content.startswith(ZIP_SIGNATURE):
            archive = zipfile.ZipFile(io.BytesIO(content))
            if not {"[Content_Types].xml", "xl/workbook.xml", "mimetype"}.isdisjoint(archive.namelist()):
                return content, ()
            members = tuple(
                member.filename
                for member in sorted(archive.infolist(), key=lambda member: -member.file_size)
                if member.file_size and not re.search(r"(^|/)\.", member.filename)
            )
            if not members:
                raise InputError("The archive holds no file. Give one with a table.")
            validate_choice("member", options.member, (None, *members))
            selected = options.member or members[0]
            limits.validate_byte_count(
                archive.getinfo(selected).file_size, unpacked=True, limit=limits.MAX_BYTES
            )
            content = archive.open(selected).read(limits.MAX_BYTES + 1)
            if skipped := [name for name in members if name != selected]:
                text = f"Read {quote_values([selected])} in the archive, and not {quote_values(skipped)}."
                notes.append(Note("member", text, warning=True))
    limits.validate_byte_count(len(content), unpacked=True, limit=limits.MAX_BYTES, is_lower_bound=True)
    return content, members


@contextmanager
def translate_library_errors(format_name: str) -> Iterator[None]:
    """Convert the exceptions that libraries raise for a corrupt file into an `InputError`."""
    try:
        yield
    except InputError:
        raise
    except _CORRUPT_FILE_ERRORS:
        raise InputError(
            f"The {format_name} is damaged or locked. Save it again, or save the table as CSV."
        ) from None


def transcode_to_utf8(content: bytes, encoding: str | None, notes: list[Note]) -> bytes:
    """Convert text to UTF-8, which the CSV parser reads fastest. An `encoding` of None is detected."""
    is_ascii = content.isascii()
    if not encoding:
        # Detection would add about 0.2 s for 50 MB of ASCII. ASCII with NUL bytes may be UTF-16.
        if is_ascii and b"\0" not in content[:1000]:
            return content
        import chardet  # slow to import

        max_bytes = 10_000 if is_ascii else len(content)
        encoding = chardet.detect(content, max_bytes=max_bytes, include_encodings=_DETECTED_ENCODINGS)[
            "encoding"
        ]
        if encoding is None:
            raise InputError(
                "The file is not text, a workbook, Parquet, Stata, gzip or zip. Save the table as CSV."
            )
        if encoding in ("ascii", "utf-8"):
            return content
    if not (is_ascii or encoding.lower().startswith("utf")):
        notes.append(
            Note("encoding", f"The text is read as {encoding}. If names look garbled, set encoding.")
        )
    try:
        return content.decode(encoding, errors="replace").removeprefix("\ufeff").encode(errors="replace")
    except LookupError, ValueError:
        raise InputError(f"{quote_values([encoding])} is not an encoding. Try 'utf-8' or 'cp1252'.") from None


def convert_to_pandas(table: Any) -> pd.DataFrame | None:
    """Convert a pandas, polars or Arrow table to a DataFrame. Return None for any other object."""
    if isinstance(table, pd.DataFrame):
        return table
    if hasattr(table, "collect_schema") and hasattr(table, "collect"):  # a polars LazyFrame
        table = table.collect()
    if not (hasattr(table, "__arrow_c_stream__") and hasattr(table, "schema")):
        return None
    arrow_table = pa.table(table)
    fields = [
        pa.field(field.name, pa.float64()) if pa.types.is_decimal(field.type) else field
        for field in arrow_table.schema
    ]
    return arrow_table.cast(pa.schema(fields, arrow_table.schema.metadata)).to_pandas(date_as_object=False)


def normalize_frame(frame: pd.DataFrame) -> pd.DataFrame:
    """Move any meaningful index into columns, make the names unique, and cast unsupported dtypes to str."""
    has_default_index = frame.index.names == [None] and frame.index.dtype.kind in "iu"
    cells = frame.reset_index(drop=has_default_index, allow_duplicates=True)
    names = (" ".join(map(str, name)) if isinstance(name, tuple) else name for name in cells.columns)
    cells = cells.set_axis(make_names_unique(names), axis=1)
    return cells.astype({name: "str" for name, dtype in cells.dtypes.items() if dtype.kind not in "fiubM"})
