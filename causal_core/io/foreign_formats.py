"""Recognise the file formats that the reader does not support, so that the error can name them."""

import re

from causal_core.validation import InputError

_UNPACK = "Unpack it, or pack the table as zip or gzip"
_EXPORT = "Save the table as CSV, xlsx or Parquet"
# Each entry is a pattern for the start of the file, the format's name and the remedy.
_SIGNATURES = (
    (rb"\$FL[23]@", "an SPSS file", _EXPORT),
    (rb"\0{12}\xc2\xea\x81\x60|HEADER RECORD\*{7}LIB", "a SAS file", _EXPORT),
    (rb"RD[AX][23]\n|X\n\0\0\0[\x02\x03]", "an R data file (RData or rds)", _EXPORT),
    (rb"MATLAB \d\.\d MAT-file", "a MATLAB file", _EXPORT),
    (rb"CDF[\x01\x02\x05]", "a netCDF file", _EXPORT),
    (rb"\x89HDF|\x0e\x03\x13\x01", "an HDF or netCDF-4 file", _EXPORT),
    (rb"GRIB...[\x01\x02]", "a GRIB file", _EXPORT),
    (rb"ARROW1\0|FEA1", "an Arrow or Feather file", _EXPORT),
    (rb"ORC[\x00-\x1f]|Obj\x01", "an ORC or Avro file", _EXPORT),
    (rb"\x93NUMPY", "a NumPy array", _EXPORT),
    (rb"\x80[\x02-\x05][\x95c}(\]]", "a Python pickle", _EXPORT),
    (rb"SQLite format 3\0", "an SQLite database", _EXPORT),
    (rb"\0\x01\0\0Standard (Jet|ACE) DB", "an Access database", _EXPORT),
    (rb"%PDF-", "a PDF document", _EXPORT),
    (rb"\{\\rtf", "an RTF document", _EXPORT),
    (rb"\x89PNG|\xff\xd8\xff|GIF8[79]a|II\*\0|MM\0\*", "an image, and not text", _EXPORT),
    (rb"(?i)(\xef\xbb\xbf)?\s*<(!doctype html|html|table)(?!.*<pre)", "an HTML page", _EXPORT),
    (rb"(\xef\xbb\xbf)?\s*<\?xml", "an XML document", _EXPORT),
    (rb"BZh[1-9]1AY", "a bzip2 archive", _UNPACK),
    (rb"\xfd7zXZ", "an xz archive", _UNPACK),
    (rb"\x28\xb5\x2f\xfd", "a Zstandard archive", _UNPACK),
    (rb"7z\xbc\xaf", "a 7-Zip archive", _UNPACK),
    (rb"Rar!\x1a", "a RAR archive", _UNPACK),
    (rb".{257}ustar[\0 ]", "a tar archive", _UNPACK),
)


def reject_foreign_format(content: bytes) -> None:
    """Raise `InputError` if `content` starts with the signature of an unsupported format."""
    for pattern, format_name, remedy in _SIGNATURES:
        if re.match(pattern, content[:10_000], re.DOTALL):
            raise InputError(f"The file is {format_name}, so it cannot be read. {remedy}.")
