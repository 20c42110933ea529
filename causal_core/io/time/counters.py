"""Refine a time axis with counters within its steps, such as the prompts within each day of a diary."""

import numpy as np
import pandas as pd

from causal_core.formatting import quote_values
from causal_core.io import column_names
from causal_core.io.options import Note
from causal_core.io.time.calendar_parts import TimeAxis, is_integer_valued

# (outer part, inner part) -> the number of inner units in one outer unit
_UNIT_RATIOS = {
    ("week", "day"): 7,
    ("week", "weekday"): 7,
    ("day", "hour"): 24,
    ("day", "minute"): 1440,
    ("hour", "minute"): 60,
    ("minute", "second"): 60,
}


def sort_outermost_first(counters: pd.DataFrame) -> list[str]:
    """Order nested `counters` by their number of changes from row to row, with any prompt column last."""
    return sorted(
        counters,
        key=lambda name: (column_names.is_prompt_name(name), np.count_nonzero(np.diff(counters[name]))),
    )


def add_nested_counters(axis: TimeAxis, counters: pd.DataFrame, notes: list[Note]) -> TimeAxis:
    """Add each of `counters` that distinguishes rows with equal times in `axis`.

    A calendar unit, such as the hour of a numbered day, continues into the next outer step. Any other counter
    is followed by a gap of its own length, so that no lag reaches from an evening to the next morning.
    """
    outer_part, unit = column_names.parse_calendar_part(axis.columns[-1]), 1.0
    for name in sort_outermost_first(counters):
        outer, inner = axis.times, counters[name]
        if len(pd.concat([outer, inner], axis=1).dropna().drop_duplicates()) <= outer.nunique():
            continue
        inner_part = column_names.parse_calendar_part(name)
        ratio = _UNIT_RATIOS.get((outer_part or "", inner_part or ""))
        if ratio and outer.dtype.kind == "f" and inner.max() <= ratio:
            unit /= ratio
            times = outer + inner * unit
        elif is_integer_valued(inner):
            stride = 2 * (inner.max() - inner.min() + 1)
            times = _count_outer_steps(outer) * stride + inner
            text = (
                f"{quote_values([name])} counts the steps within each {quote_values(axis.columns)}, and the "
                f"series is broken from one to the next. Time advances by {stride:g} for each."
            )
            notes.append(Note("time", text))
        else:
            continue
        axis, outer_part = TimeAxis(times, (*axis.columns, name)), inner_part
    return axis


def _count_outer_steps(times: pd.Series) -> pd.Series:
    """Convert `times` to multiples of their shortest interval since the earliest."""
    intervals = times.dropna().drop_duplicates().sort_values().diff().dropna()
    if intervals.empty:
        return pd.Series(0.0, index=times.index).where(times.notna())
    return ((times - times.min()) / intervals.min()).round()
