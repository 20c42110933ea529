"""Sort a table's rows by time, and reduce them to one row per time within each group."""

from dataclasses import replace

import numpy as np
import pandas as pd

from causal_core.formatting import format_count, quote_values
from causal_core.io.options import Note, ReadOptions
from causal_core.io.series import groups
from causal_core.io.series.spacing import describe_spacing
from causal_core.io.time.grid import align_times, drop_off_grid_rows


def arrange_series(
    series: pd.DataFrame,
    labels: pd.DataFrame,
    times: pd.Index | None,
    options: ReadOptions,
    notes: list[Note],
) -> tuple[pd.DataFrame, str | None]:
    """Index `series` by time, and filter, pivot or pool its groups.

    Parameters
    ----------
    series : DataFrame of shape (row_count, series_count)
    labels : DataFrame of shape (row_count, group_column_count)
    times : Index of shape (row_count,) or None
        None if the file has no time column.
    options : ReadOptions
    notes : list of Note

    Returns
    -------
    frame : DataFrame
    choice : str or None
        The choice that the user still has to make. If there is one, `frame` is only filtered and sorted.
    """
    if times is None and labels.shape[1]:
        times = _index_by_step(series, labels).index
    if times is None:
        return series.reset_index(drop=True), None
    series = series.set_axis(times)
    if options.only:
        is_selected = groups.select_group_rows(labels, options, notes)
        series, labels = series[is_selected], labels[is_selected]
    if options.pivot is not None:
        pivot_codes = pd.factorize(labels[options.pivot])[0]
        series = series.set_axis(align_times(series.index, pivot_codes, options, notes))
    series, labels = _sort_by_time(series, labels, notes)

    choice: str | None
    replicate_columns = [name for name in labels if name != options.pivot and labels[name].nunique() > 1]
    if replicate_columns and not options.pool:
        sizes = ", ".join(
            f"{labels[name].nunique():,} of {quote_values([name])}" for name in replicate_columns
        )
        choice = (
            f"The table holds several groups ({sizes}). Choose one group (only), give each its own series "
            "(pivot), or pool them as replicates (pool)."
        )
        notes.append(Note("groups", choice, warning=True))
        return series, choice
    if options.absent != "missing" and options.pivot is None:
        notes.append(Note("absent", "No column is pivoted, so no label is absent at any time.", warning=True))
    if options.pool and labels.shape[1] and not replicate_columns:
        notes.append(Note("pool", "One group is left, so there are no replicates to pool.", warning=True))
    if options.spacing == "rows" and options.pivot is None and options.duplicates is None:
        series = _index_by_step(series, labels)
    series, labels, choice = _merge_duplicate_times(series, labels, options, notes)
    if choice:
        return series, choice

    if options.pivot is not None:
        series, labels = groups.pivot_groups(series, labels, options, notes)
    if options.spacing == "rows":
        series = _index_by_step(series, labels)
    if replicate_columns:
        series = groups.pool_groups(series, labels[replicate_columns], notes)
    series = drop_off_grid_rows(series, options, notes, is_merged=options.pivot is not None)
    if options.spacing == "rows":
        notes.append(Note("spacing", "Each row is one step after the last, whatever its time."))
    else:
        notes += describe_spacing(series)
    return series, None


def arrange_categories(
    categories: pd.DataFrame, labels: pd.DataFrame, times: pd.Index | None, options: ReadOptions
) -> pd.DataFrame:
    """Arrange text columns as `arrange_series` does numbers. Merged rows take the label of the first."""
    codes, uniques = {}, {}
    for name, column in categories.items():
        codes[name], uniques[name] = pd.factorize(column)
    duplicates = None if options.spacing == "rows" and options.duplicates is None else "first"
    options = replace(options, duplicates=duplicates, holidays="skip")
    arranged, _ = arrange_series(
        pd.DataFrame(codes, index=categories.index), labels, times, options, notes=[]
    )
    columns = {
        name: uniques[name].array.take(arranged[name].to_numpy(), allow_fill=True) for name in arranged
    }
    return pd.DataFrame(columns, index=arranged.index)


def _sort_by_time(
    series: pd.DataFrame, labels: pd.DataFrame, notes: list[Note]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Sort `series` and `labels` stably by the index of `series`."""
    times = series.index
    if times.is_monotonic_increasing:
        return series, labels
    rows = np.arange(len(times))
    if (times[1:] < times[:-1]).sum() > (times[1:] > times[:-1]).sum():
        rows = rows[::-1]  # in a newest-first file, the rows that share a time are also newest first
    times = times[rows]
    reversal_count = int(np.count_nonzero(times[1:] < times[:-1]))
    if reversal_count and labels.shape[1] == 0:
        text = (
            f"Time runs backwards in {format_count(reversal_count, 'place')}, so the rows were sorted by it."
        )
        notes.append(Note("time", text))
    order = rows[times.argsort(kind="stable")]
    return series.iloc[order], labels.iloc[order]


def _index_by_step(series: pd.DataFrame, labels: pd.DataFrame) -> pd.DataFrame:
    """Index each row by its position within its group."""
    return series.set_axis(pd.Index(series.groupby(groups.factorize_groups(labels)).cumcount(), name="step"))


def _merge_duplicate_times(
    series: pd.DataFrame, labels: pd.DataFrame, options: ReadOptions, notes: list[Note]
) -> tuple[pd.DataFrame, pd.DataFrame, str | None]:
    """Aggregate the rows that share a group and a time, and return the series, the labels and any choice.

    If many such rows conflict and `options.duplicates` is None, nothing is merged and a choice is returned.
    """
    if series.index.is_unique:
        return series, labels, None
    row_codes = groups.factorize_pairs(groups.factorize_groups(labels), series.index)
    first_rows = np.unique(row_codes, return_index=True)[1]
    duplicate_count = len(series) - len(first_rows)
    if duplicate_count == 0:
        return series, labels, None
    first_duplicate = series.index[pd.Index(row_codes).duplicated().argmax()]
    summary = f"Times repeat in {format_count(duplicate_count, 'row')}, first at {first_duplicate}."
    grouped = series.groupby(row_codes)
    conflict_fraction = (grouped.max() > grouped.min()).any(axis=1).mean()
    if (
        options.duplicates is None
        and conflict_fraction > groups.MAX_DUPLICATE_FRACTION
        and duplicate_count > 2
    ):
        choice = (
            f"{summary} Say how to merge them (duplicates), which column tells them apart (groups), "
            "or that each row is one step (spacing)."
        )
        notes.append(Note("duplicates", choice, warning=True))
        return series, labels, choice
    aggregation = options.duplicates or "mean"
    merged = grouped.sum(min_count=1) if aggregation == "sum" else grouped.agg(aggregation)
    notes.append(Note("duplicates", f"{summary} Each time has the {aggregation} of its rows.", warning=True))
    return merged.set_axis(series.index[first_rows]), labels.iloc[first_rows], None
