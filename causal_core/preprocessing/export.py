"""Export tables as CSV that is safe from formula injection in a spreadsheet."""

import re

import pandas as pd

_FORMULA_START_PATTERN = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
# A spreadsheet that splits at semicolons or tabs starts a new cell inside a comma-separated field.
_INNER_FORMULA_START_PATTERN = re.compile(r'(?<=[;\t\r\n])(?=[ "]*[=+\-@])')
_NUMBER_PATTERN = re.compile(r"[+-]?[0-9]+\.?[0-9]*(e[+-]?[0-9]+)?")


def export_csv(frame: pd.DataFrame) -> bytes:
    """Serialize a table as UTF-8 CSV in which no text can run as a formula.

    Parameters
    ----------
    frame : DataFrame
        Its index is written too, unless it is unnamed and has an integer dtype.

    Returns
    -------
    bytes
        Text that a spreadsheet would evaluate is prefixed with an apostrophe. Numbers are unchanged.
    """
    has_default_index = frame.index.names == [None] and pd.api.types.is_integer_dtype(frame.index)
    table = frame.reset_index(drop=has_default_index, allow_duplicates=True)
    for column_index, dtype in enumerate(table.dtypes):
        if dtype.kind == "O":
            table.isetitem(column_index, table.iloc[:, column_index].map(_escape_formula))
    level_names = [_escape_formula(name) for name in table.columns.names]
    table = table.rename(columns=_escape_formula).rename_axis(columns=level_names)
    text = table.to_csv(index=False, lineterminator="\r\n")
    # Excel needs a byte-order mark to decode non-ASCII text. Omit it otherwise, as some programs keep it.
    return text.encode("ascii" if text.isascii() else "utf-8-sig", errors="replace")


def _escape_formula(cell: object) -> object:
    if not isinstance(cell, str) or _NUMBER_PATTERN.fullmatch(cell):
        return cell
    escaped = _INNER_FORMULA_START_PATTERN.sub("'", cell)
    return f"'{escaped}" if _FORMULA_START_PATTERN.match(cell) else escaped
