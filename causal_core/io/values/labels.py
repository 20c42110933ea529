"""Detect labels that are spelled like numbers and would collide as numbers: 1.1 and 1.10, or 07 and 007."""

from collections.abc import Iterable

import pandas as pd

from causal_core.io.column_names import is_group_name
from causal_core.io.options import ReadOptions


def is_label_name(name: str, options: ReadOptions) -> bool:
    """Return whether `options` or the `name` itself identifies a column of group labels."""
    return is_group_name(name) or name in options.list_label_columns()


def is_zero_padded_unevenly(cells: Iterable[str]) -> bool:
    """Return whether `cells` are integers whose leading zeros cannot be padding to one width."""
    texts = {cell.strip() for cell in cells} - {""}
    return (
        all(map(str.isdecimal, texts))
        and len({len(text) for text in texts if text[0] == "0" and text != "0"}) > 1
    )


def has_colliding_labels(column: pd.Series) -> bool:
    """Return whether two different texts in `column` spell the same number."""
    texts = pd.Series(column.dropna().unique()).str.strip().drop_duplicates()
    return not pd.to_numeric(texts.str.replace(",", "."), errors="coerce").dropna().is_unique
