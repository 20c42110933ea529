"""Select rows by month, time range, category or a column's value, for the verdict's ``when``."""

import operator
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from causal_core.formatting import quote_values
from causal_core.io.options import validate_choice
from causal_core.io.time_index import get_times
from causal_core.preprocessing import wording
from causal_core.preprocessing.columns import coerce_frame
from causal_core.preprocessing.time_ranges import compute_range_mask
from causal_core.validation import InputError, coerce_tuple, validate_integer

DESCRIPTION_ATTR = "in words"  # the key of a selection's description in its `attrs`
COMPARISON_OPERATORS = {
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
    "=": operator.eq,
    "!=": operator.ne,
}


class Selection(NamedTuple):
    """A mask over the rows of a table, and its description if there is one."""

    mask: NDArray[np.bool_]
    label: str = ""


def select_rows(
    frame: pd.DataFrame,
    *,
    months: int | Iterable[int] = (),
    start: Any = None,
    end: Any = None,
    where: Iterable[tuple[str, str, Any]] = (),
    categories: pd.DataFrame | None = None,
) -> pd.Series:
    """Select the rows that satisfy every condition.

    Parameters
    ----------
    frame : DataFrame, Table, or a polars or Arrow table
        The series.
    months : int or list of int
        From 1 to 12.
    start, end : date or number
        The first and the last time. A date without a time of day includes that whole day.
    where : list of (column, operator, value)
        The operator is one of <, <=, >, >=, = and !=. A row at which the column is missing is excluded.
    categories : DataFrame, optional
        Further columns for `where`, such as a Table's ``categories``.

    Returns
    -------
    Series of bool, of shape (n_rows,)
        Its ``attrs`` hold a description for the verdict's methods paragraph.

    Examples
    --------
    >>> frame = pd.DataFrame({"x": [1.0, 5.0, 2.0]}, pd.date_range("2020-01-01", periods=3, freq="MS"))
    >>> select_rows(frame, months=[1, 2], where=[("x", "<", 3)]).tolist()
    [True, False, False]
    """
    frame = coerce_frame(frame)
    times = get_times(frame.index)
    months = [validate_integer("A month", month, 1, 12) for month in coerce_tuple(months)]
    if months and not isinstance(times, pd.DatetimeIndex):
        raise InputError("The table has no dates, so months cannot be chosen. Choose rows in another way.")
    mask = compute_range_mask(times, start, end)
    if months:
        mask &= times.month.isin(months)
    columns, conditions = collect_condition_columns(frame, categories), _validate_conditions(where)
    for name, comparison, value in conditions:
        validate_choice("A condition's column", name, columns.columns)
        validate_choice("A condition's test", comparison, COMPARISON_OPERATORS)
        mask &= _evaluate_condition(columns[name], comparison, value)
    description = wording.describe_row_selection(months, start, end, conditions)
    if not mask.any():
        raise InputError(f"There are no {description}. Widen the condition.")
    selection = pd.Series(mask, frame.index)
    selection.attrs[DESCRIPTION_ATTR] = description
    return selection


def validate_selection(when: ArrayLike | None, data: object, row_count: int) -> Selection:
    """Check ``when``. A Series is aligned with the index of ``data`` if it covers it."""
    if when is None:
        return Selection(np.ones(row_count, dtype=bool))
    mask = np.asarray(when)
    if isinstance(when, pd.Series):
        labels = getattr(data, "index", None)
        can_align = isinstance(labels, pd.Index) and when.index.is_unique and labels.isin(when.index).all()
        series = when.reindex(labels) if can_align else when
        mask = series.to_numpy(bool, na_value=False) if series.dtype.kind == "b" else series.to_numpy()
    if mask.dtype != bool or mask.shape != (row_count,):
        raise InputError(
            f"when has to be True or False for each of the {row_count:,} rows, as in when=frame['x'] > 0."
        )
    if not mask.any():
        raise InputError("when selects no row. Widen the condition.")
    return Selection(mask, getattr(when, "attrs", {}).get(DESCRIPTION_ATTR, ""))


def collect_condition_columns(frame: pd.DataFrame, categories: pd.DataFrame | None) -> pd.DataFrame:
    """Return the columns that a condition can name: the series, any replicate labels, and the categories."""
    extra_frames = []
    if frame.index.nlevels > 1:
        extra_frames.append(frame.index.to_frame().select_dtypes(exclude=["datetime"]))
    if not isinstance(categories, pd.DataFrame | None):
        raise InputError("categories has to be a DataFrame with the index of the table.")
    if categories is not None and categories.shape[1] > 0:
        extra_frames.append(categories.reindex(frame.index))
    return frame.assign(**{str(name): column for extra in extra_frames for name, column in extra.items()})


def _validate_conditions(where: Any) -> list[tuple[Any, ...]]:
    """Return `where`, one condition or several, as a list of (column, operator, value)."""
    items = coerce_tuple(where)
    conditions = [items] if items and isinstance(items[0], str) else [coerce_tuple(item) for item in items]
    if any(len(item) != 3 or not all(isinstance(part, Hashable) for part in item) for item in conditions):
        raise InputError("where takes conditions of a column, a test and a value, such as [('x', '<', 3)].")
    return conditions


def _evaluate_condition(column: pd.Series, comparison: str, value: Any) -> NDArray[np.bool_]:
    """Compare a numeric column with a number, or any other column with a label. Missing values are False."""
    compare, quoted_name = COMPARISON_OPERATORS[comparison], quote_values([column.name])
    if column.dtype.kind in "fiub":
        try:
            return (compare(column, float(value)) & column.notna()).to_numpy()
        except TypeError, ValueError:
            raise InputError(
                f"{quoted_name} holds numbers, and {quote_values([value])} is none. Give a number."
            ) from None
    validate_choice(f"The test of {quoted_name}", comparison, ("=", "!="))
    validate_choice(f"The label of {quoted_name}", str(value), column.dropna().astype(str).unique())
    return (compare(column.astype(str), str(value)) & column.notna()).to_numpy()
