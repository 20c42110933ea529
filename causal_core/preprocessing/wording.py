"""Sentences that report preparation steps, advice and row selections to a user."""

import calendar
import re
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from causal_core.formatting import format_count, quote_values
from causal_core.io.options import format_time
from causal_core.preprocessing.codes import Problem

CYCLE_DROPPED = "The cycle is no longer removed, as it does not fit the new step."

_TRANSFORM_TEMPLATES = {
    "log": "Took the logarithm of {names}, adding 1 to a series that reaches zero.",
    "deseason": "Removed a cycle of {periods} steps{unit} from {names}.",
    "detrend": "Removed a straight-line trend from {names}.",
    "difference": "Replaced {names} by the change from step to step.",
}
_PROBLEM_TEMPLATES = {
    Problem.TOO_FEW_POINTS: (
        "Times at which every series has three values in a row: {usable_count}. With fewer than about "
        "{min_count}, chance can pass for a link."
    ),
    Problem.IRREGULAR_SAMPLING: (
        "The methods need even steps, so the series is broken wherever an interval is far off the usual."
    ),
    Problem.DIFFERENT_RATES: "{names} is measured only once in {step_label}, and the others more often.",
    Problem.TREND: "A steady rise or fall in {names}. Any two trends look linked.",
    Problem.DRIFT: "The level of {names} wanders. Any two series that wander tend to look linked.",
    Problem.SEASONALITY: (
        "A cycle of {period:g} steps in {names}. If it comes from outside, as days and seasons do, "
        "series that share it look linked."
    ),
    Problem.HEAVY_TIES: "Many equal values in {names}. Nearest neighbours among equals are arbitrary.",
}


def format_time_range(times: pd.Index) -> str:
    """Return the first and last time, such as "2001-01-01 to 2010-12-01"."""
    return f"{format_time(times.min())} to {format_time(times.max())}"


def describe_column_selection(names: Iterable[str]) -> str:
    """Report the ``columns`` step."""
    return f"Kept {quote_values(names) or 'no series'}."


def describe_time_selection(times: pd.Index) -> str:
    """Report the ``start`` and ``end`` step, given the times that remain."""
    return f"Kept the times from {format_time_range(times)}."


def describe_resampling(step: str | float) -> str:
    """Report the ``resample`` step."""
    if re.search("[a-z]{3}", str(step).lower()):  # a calendar unit, and not a number such as 1e3
        return f"Averaged over each {str(step).removeprefix('1 ')}."
    return f"Averaged over each stretch of {float(step):g}."


def describe_filling(filled_count: int, max_gap: int) -> str:
    """Report the ``fill`` step."""
    return f"Filled {format_count(filled_count, 'value')} in gaps of up to {format_count(max_gap, 'step')}."


def describe_transform(
    option: str, names: Iterable[str], periods: Iterable[float], step_label: str | None
) -> str:
    """Report a transform. `periods` and `step_label`, the step with its unit if any, apply to "deseason"."""
    return _TRANSFORM_TEMPLATES[option].format(
        names=quote_values(names),
        periods=" and of ".join(f"{period:g}" for period in periods),
        unit="" if step_label is None else f" of {step_label}",
    )


def describe_failed_step(option: str, error: Exception) -> str:
    """Report that a step was dropped because it raised `error` on a new table."""
    return f"The step '{option}' was undone. {error}"


def describe_missing_series(option: str, names: Iterable[str]) -> str:
    """Report that a step names series that a new table lacks."""
    return f"The step '{option}' no longer applies to {quote_values(names)}, which is gone."


def describe_changed_time_type(option: str) -> str:
    """Report that a step was dropped because a new table's times have another dtype."""
    return f"The step '{option}' was undone, as the time is now of another kind."


def describe_problem(problem: Problem, names: Iterable[str], *, has_remedy: bool, **details: Any) -> str:
    """Explain a problem in the series `names`. `details` are the other fields of its template."""
    text = _PROBLEM_TEMPLATES[problem].format(names=quote_values(names), **details)
    if problem is Problem.TOO_FEW_POINTS and not has_remedy:
        return f"{text} Add a longer record, or replicates."
    return text


def describe_remedy(
    problem: Problem, names: Iterable[str], changes: Mapping[str, Any], **details: Any
) -> str:
    """Return the label of the button that applies `changes`, options of `prepare`, to solve a problem."""
    match changes:
        case {"resample": _} if problem is Problem.DIFFERENT_RATES:
            return f"Put them all on a step of {details['step_label']}"
        case {"resample": None}:
            return "Use every row"
        case {"resample": str(unit)}:
            return f"Average over each {unit}"
        case {"resample": length}:
            return f"Average over stretches of {length:.3g}"
        case {"columns": _}:
            return f"Leave out {quote_values(names, max_count=2)}"
        case {"fill": max_gap}:
            return f"Fill gaps of up to {max_gap} steps"
        case {"detrend": _}:
            return "Remove the trend"
        case {"difference": _}:
            return "Use step-to-step changes"
        case {"deseason": _}:
            return "Remove the cycle"
    raise AssertionError(f"No label for the changes {changes}.")


def describe_row_selection(
    months: Sequence[int], start: Any, end: Any, conditions: Iterable[tuple[str, str, Any]]
) -> str:
    """Describe the arguments of `select_rows`, such as "rows in Jan, Feb with x < 3"."""
    phrases = ["rows"]
    if months:
        phrases.append("in " + ", ".join(calendar.month_abbr[month] for month in months))
    if start is not None:
        phrases.append(f"from {start}")
    if end is not None:
        phrases.append(f"up to {end}")
    phrases += [f"with {name} {comparison} {value}" for name, comparison, value in conditions]
    return " ".join(phrases)


def describe_table_size(
    series_count: int, row_count: int, replicate_count: int | None, times: pd.Index | None
) -> str:
    """Describe a table, such as "3 series, 120 rows, from 2001-01-01 to 2010-12-01"."""
    text = f"{series_count:,} series, {format_count(row_count, 'row')}"
    if replicate_count is not None:
        text += f" in {format_count(replicate_count, 'replicate')}"
    return text if times is None else f"{text}, from {format_time_range(times)}"
