"""Size limits of the reader. Each is validated before the work that it bounds."""

import math

from causal_core.validation import InputError

MAX_BYTES = 200 * 2**20
MAX_UNPACKED_BYTES = 500 * 2**20
MAX_ROWS = 5_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 50_000_000


def validate_byte_count(
    byte_count: int, *, unpacked: bool = False, limit: int | None = None, is_lower_bound: bool = False
) -> None:
    """Raise `InputError` if `byte_count` exceeds `limit`.

    The default `limit` is `MAX_UNPACKED_BYTES` if `unpacked`, and otherwise `MAX_BYTES`. With
    `is_lower_bound`, counting stopped at the limit, so the message omits `byte_count`.
    """
    limit = limit or (MAX_UNPACKED_BYTES if unpacked else MAX_BYTES)
    if byte_count > limit:
        size = "" if is_lower_bound else f": {math.ceil(byte_count / 2**20):,} MB"
        verb = "unpacks to" if unpacked else "holds"
        raise InputError(
            f"The file {verb} more than the limit of {limit >> 20} MB{size}. "
            "Save only the columns and the period that you need."
        )


def validate_shape(row_count: int, column_count: int) -> None:
    """Raise `InputError` if a table would exceed `MAX_ROWS`, `MAX_COLUMNS` or `MAX_CELLS`."""
    _validate_count(row_count, MAX_ROWS, "rows")
    _validate_count(column_count, MAX_COLUMNS, "columns")
    validate_cell_count(row_count * column_count)


def validate_cell_count(cell_count: int) -> None:
    """Raise `InputError` if `cell_count` exceeds `MAX_CELLS`."""
    _validate_count(cell_count, MAX_CELLS, "cells")


def _validate_count(count: int, limit: int, unit: str) -> None:
    if count > limit:
        raise InputError(
            f"The table would have {count:,} {unit}, and the limit is {limit:,}. "
            "Keep only the columns and the period that you need."
        )
