"""Separate the measurement columns from row numbers, calendar parts, labels and quality flags."""

from collections.abc import Collection, Iterable, Mapping

import numpy as np
import pandas as pd

from causal_core.formatting import quote_values
from causal_core.io import column_names
from causal_core.io.options import Note, ReadOptions
from causal_core.io.series import groups
from causal_core.io.series.redundant_time import TimeSample
from causal_core.io.time.calendar_parts import is_integer_valued, is_mostly_monotonic
from causal_core.io.values.sentinels import mask_sentinels
from causal_core.validation import InputError

_MAX_CATEGORIES = 50
_MAX_FLAG_LEVELS = 12


def select_series(
    cells: pd.DataFrame,
    times: pd.Index | None,
    labels: pd.DataFrame,
    subcolumns: Collection[str],
    options: ReadOptions,
    notes: list[Note],
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Select the measurement columns of `cells`, and mask their missing-value sentinels.

    Any of `subcolumns` that holds a few integer codes is a quality flag, whatever its name.

    Returns
    -------
    series : DataFrame
    exclusions : dict of str to str
        The reason for excluding each other column.
    """
    numeric = mask_sentinels(cells.select_dtypes("float"), options.missing, notes)
    group_codes = groups.factorize_groups(labels)
    exclusions, time_sample = {}, TimeSample(times)
    for name in cells.columns.difference(list(options.keep), sort=False):
        column = numeric[name] if name in numeric else cells[name]
        reason = _find_exclusion_reason(column, time_sample, cells.columns, is_subcolumn=name in subcolumns)
        if reason is None and labels.shape[1] and groups.is_constant_within_groups(column, group_codes):
            reason = "constant within each group"
        if reason:
            exclusions[name] = reason
    series = numeric.drop(columns=list(exclusions), errors="ignore")
    for name in options.keep:
        if name in cells and name not in numeric:
            series = pd.concat([series, _encode_indicators(cells[name], notes)], axis=1)
            series.columns = column_names.make_names_unique(series.columns)
    exclusions = {
        name: reason
        for name, reason in exclusions.items()
        if not (reason == "empty" and column_names.is_unnamed(name))
    }
    if series.shape[1] == 0:
        raise InputError(
            f"No column holds a series of changing numbers. {describe_exclusions(exclusions)} "
            "Give a table with a series in each column, over several rows."
        )
    if exclusions:
        text = describe_exclusions(exclusions)
        if examples := [
            cells[name].dropna().iloc[0] for name, reason in exclusions.items() if reason == "text"
        ]:
            text += f" The text is such as {quote_values(examples)}."
        notes.append(Note("keep", text, warning=True))
    return series, exclusions


def select_categorical_columns(cells: pd.DataFrame) -> pd.DataFrame:
    """Select the text columns with 2 to `_MAX_CATEGORIES` distinct labels."""
    texts = cells.select_dtypes("str")
    return texts[[name for name in texts if 1 < texts[name].nunique() <= _MAX_CATEGORIES]]


def describe_exclusions(exclusions: Mapping[str, str]) -> str:
    """Return a sentence that lists the excluded columns by reason, or "" if there are none."""
    names_by_reason: dict[str, list[str]] = {}
    for name, reason in exclusions.items():
        names_by_reason.setdefault(reason, []).append(name)
    clauses = [f"{quote_values(names, max_count=12)} ({reason})" for reason, names in names_by_reason.items()]
    return f"Not analysed: {'; '.join(clauses)}." if clauses else ""


def _encode_indicators(column: pd.Series, notes: list[Note]) -> pd.DataFrame:
    """Apply treatment coding against the most frequent label. An indicator for each would be collinear."""
    labels = groups.normalize_labels(column).where(column.notna())
    if not 1 < labels.nunique() <= _MAX_CATEGORIES:
        raise InputError(
            f"{quote_values([column.name])} has {labels.nunique():,} different texts. A column of categories "
            f"needs from 2 to {_MAX_CATEGORIES}. Leave it out of keep."
        )
    baseline = labels.mode().iloc[0]
    levels = sorted(set(labels.dropna()) - {baseline})
    text = (
        f"{quote_values([column.name])} is 0 or 1 for each of {quote_values(levels)}, "
        f"against {quote_values([baseline])}."
    )
    notes.append(Note("keep", text, warning=True))
    indicators = {f"{column.name}: {level}": (labels == level).astype(float) for level in levels}
    return pd.DataFrame(indicators).where(labels.notna(), axis=0)


def _find_exclusion_reason(
    column: pd.Series, time_sample: TimeSample, all_names: Iterable[str], *, is_subcolumn: bool
) -> str | None:
    """Return the reason in `Table.left_out` for excluding `column`, or None if it is a series."""
    name = str(column.name)
    if column.dtype.kind != "f":
        if column.count() == 0:
            return "empty"
        return "a quality flag" if column_names.is_quality_name(name) else "text"
    minimum, maximum = np.fmin.reduce(column.to_numpy()), np.fmax.reduce(column.to_numpy())
    if np.isnan(minimum):
        return "empty"
    if minimum == maximum:
        return "constant"
    may_be_flag = is_subcolumn or column_names.is_flag_name(name, all_names)
    if may_be_flag and is_integer_valued(column) and column.nunique() <= _MAX_FLAG_LEVELS:
        return "a quality flag"
    if _is_row_counter(column):
        return "row numbers"
    if time_sample.is_date_part(column):
        return "part of the date"
    if time_sample.is_restated_by(column):
        return "the time again"
    return None


def _is_row_counter(column: pd.Series) -> bool:
    """Return whether `column` numbers the rows in file order or, given a row-number name, in any order."""
    if not is_integer_valued(column.to_numpy()[:20]) or column.hasnans or not is_integer_valued(column):
        return False
    name = str(column.name)
    is_consecutive = bool((np.diff(column) == 1).all())
    if not column_names.is_row_number_name(name):
        return is_consecutive and column.iloc[0] == 1 and len(column) >= 20
    if is_consecutive:
        return True
    # A data logger's record counter can stall and restart.
    has_specific_name = not (column_names.is_unnamed(name) or (len(name) == 1 and name.isalpha()))
    if has_specific_name and (np.abs(np.diff(column)) == 1).mean() > 0.8 and is_mostly_monotonic(column):
        return True
    if not column.is_unique:
        return False
    if column_names.is_unnamed(name) or len(name) == 1:
        # Such a name also suits a measurement, so the values must be a permutation of the row numbers.
        return column.min() in (0, 1) and column.max() - column.min() + 1 == len(column) >= 10
    return True
