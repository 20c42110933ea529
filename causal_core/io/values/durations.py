"""Convert durations that are written like a time of day, such as 9:14 and 00:29:32, to numbers."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from causal_core.formatting import quote_values
from causal_core.io.cell_types import CellType, classify_cell
from causal_core.io.column_names import is_time_of_day_name
from causal_core.io.options import Note
from causal_core.io.time.calendar_parts import is_mostly_monotonic

_DURATION_PATTERN = (
    r"^(?:([0-9]{1,4}) days?,? )?([0-9]{1,4}):([0-5][0-9])(?::([0-5][0-9]))?([.,][0-9]{1,9})?$"
)


def convert_durations(cells: pd.DataFrame, keep: Sequence[str], notes: list[Note]) -> pd.DataFrame:
    """Convert the duration columns of `cells` to floats. A time of day is converted only if in `keep`."""
    converted = {}
    for name, column in cells.select_dtypes("str").items():
        sample = column.head(1000).dropna().head(50)
        sample = sample[[classify_cell(cell) is not CellType.MISSING for cell in sample]]
        if sample.empty or sample.str.match(_DURATION_PATTERN).mean() < 0.8:
            continue
        values, has_seconds = _parse_durations(column)
        if name not in keep and _is_time_of_day(str(name), values / (3600 if has_seconds else 60)):
            continue
        converted[str(name)] = values
        unit = "seconds" if has_seconds else "minutes (or seconds, if they are minutes and seconds)"
        text = f"Durations such as {quote_values(sample[:1])} in {quote_values([name])} are read as {unit}."
        if len(unparsed := column[values.isna()].dropna()):
            text += f" Read {quote_values(unparsed.unique())} as missing."
        notes.append(Note("keep", text, warning=True))
    return pd.DataFrame(dict(cells.items()) | converted, copy=False) if converted else cells


def _parse_durations(column: pd.Series) -> tuple[pd.Series, bool]:
    """Return each cell in the unit of its last field, and whether any cell has three fields."""
    codes, texts = pd.factorize(column, use_na_sentinel=False)
    fields = (
        pd.Series(texts).str.replace(r"([0-9]),([0-9])", r"\1.\2", regex=True).str.extract(_DURATION_PATTERN)
    )
    days, first, second, third, fraction = (field.astype(float) for _, field in fields.items())
    values = (days.fillna(0) * 24 + first) * 60 + second
    values = values.mask(third.notna(), values * 60 + third) + fraction.fillna(0)
    return pd.Series(values.to_numpy()[codes], index=column.index), bool(third.notna().any())


def _is_time_of_day(name: str, hours: pd.Series) -> bool:
    """Return whether `hours` are clock readings: named so, advancing by row, or clustered around midnight."""
    if not 3 <= hours.max() <= 24:  # clock readings rarely all lie just after midnight
        return False
    wraps_at_midnight = np.ptp((hours.dropna() + 12) % 24) < np.ptp(hours.dropna()) / 2
    return (
        is_time_of_day_name(name)
        or bool(wraps_at_midnight)
        or (len(hours) > 10 and is_mostly_monotonic(hours))
    )
