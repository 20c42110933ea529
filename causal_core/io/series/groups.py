"""Detect the group columns of panel and long-format tables, and filter, pivot or pool the groups."""

import numpy as np
import pandas as pd

from causal_core.formatting import format_count, quote_values
from causal_core.io.column_names import is_flag_name, is_group_name, make_names_unique
from causal_core.io.limits import validate_shape
from causal_core.io.options import Note, ReadOptions, validate_choice
from causal_core.io.sampling import infer_sampling
from causal_core.io.time.calendar_parts import is_integer_valued

RUN_COLUMN = "run"
# A larger fraction of duplicate times indicates groups, and not accidental repeats.
MAX_DUPLICATE_FRACTION = 0.1
_REPLICATE_LEVEL = "replicate"
_SAMPLE_ROWS = 2000


def find_group_labels(cells: pd.DataFrame, times: pd.Index | None, options: ReadOptions) -> pd.DataFrame:
    """Return each row's site, subject or species as text, with no columns if the table has no groups."""
    for name in options.groups or ():
        validate_choice("groups", name, [*cells.columns, RUN_COLUMN])
    if options.groups is not None:
        names = [name for name in options.groups if name in cells]
    else:
        requested = (*options.only, options.pivot)
        detected = _detect_group_columns(cells.drop(columns=list(options.keep), errors="ignore"), times)
        names = [name for name in cells.columns if name in detected or name in requested]
    labels = pd.DataFrame({name: normalize_labels(cells[name]) for name in names}, index=cells.index)
    if times is not None and not names and (options.groups is None or RUN_COLUMN in options.groups):
        # Concatenated experiments without an identifier are detected by a time that restarts.
        is_start = np.asarray(times == times[0])
        run_numbers = np.cumsum(is_start)
        has_restarts = run_numbers[-1] > 1 and not (is_start[1:] & is_start[:-1]).any()
        if has_restarts and _count_duplicates(pd.factorize(times)[0]) > MAX_DUPLICATE_FRACTION * len(times):
            labels[RUN_COLUMN] = normalize_labels(pd.Series(run_numbers, index=cells.index))
    validate_choice("pivot", options.pivot, (None, *labels.columns))
    for name in options.only:
        validate_choice("only", name, labels.columns)
    return labels


def normalize_labels(column: pd.Series) -> pd.Series:
    """Convert `column` to text, and unify labels that differ only in case, whitespace or Unicode form."""
    codes, uniques = pd.factorize(column, use_na_sentinel=False)
    texts = pd.Series(uniques).astype("str").fillna("(blank)")
    if column.dtype.kind == "f":
        texts = texts.str.removesuffix(".0")
    texts = texts.str.normalize("NFKC").str.split().str.join(" ").astype("str")
    # Labels of one or two characters are case-sensitive, as the genotypes Aa and AA are.
    canonical = texts.groupby(texts.where(texts.str.len() <= 2, texts.str.casefold())).transform("first")
    return pd.Series(canonical.array.take(codes), index=column.index)


def factorize_groups(labels: pd.DataFrame) -> np.ndarray:
    """Return an integer code for each row's combination of `labels`, in order of first appearance."""
    codes = np.zeros(len(labels), dtype=np.int64)
    for _, column in labels.items():
        codes = factorize_pairs(codes, column)
    return codes


def factorize_pairs(codes: np.ndarray, column: pd.Series | pd.Index, *, ordered: bool = True) -> np.ndarray:
    """Return a consecutive integer code for each row's pair of `codes` and `column`.

    If `ordered`, the codes follow the order of first appearance.
    """
    column_codes, uniques = pd.factorize(column, use_na_sentinel=False)
    pairs = codes * len(uniques) + column_codes
    if not ordered and pairs.max() < 4 * len(pairs):  # counting is much faster than hashing
        return np.cumsum(np.bincount(pairs) > 0)[pairs] - 1
    return pd.factorize(pairs)[0] if codes.any() else column_codes


def is_constant_within_groups(column: pd.Series, group_codes: np.ndarray) -> bool:
    """Return whether `column` is an attribute of the groups, as latitude is of a site."""
    if len(column) > 10_000 and (column.head(1000).groupby(group_codes[:1000]).nunique() > 1).any():
        return False  # early exit: a measurement already varies within the first rows
    values = column.to_numpy()
    is_present = ~np.isnan(values)
    group_values = np.zeros(group_codes.max() + 1)
    group_values[group_codes[is_present]] = values[is_present]
    has_repeats = np.count_nonzero(is_present) > 2 * np.count_nonzero(np.bincount(group_codes[is_present]))
    return bool(has_repeats and (values == group_values[group_codes])[is_present].all())


def select_group_rows(labels: pd.DataFrame, options: ReadOptions, notes: list[Note]) -> np.ndarray:
    """Return a mask of the rows that have the labels in `options.only`."""
    is_selected = np.ones(len(labels), dtype=bool)
    for name, label in options.only.items():
        validate_choice(name, label, labels.loc[is_selected, name].unique())
        is_selected &= (labels[name] == label).to_numpy()
        text = (
            f"Kept the {is_selected.sum():,} of {len(labels):,} rows where "
            f"{quote_values([name])} is {quote_values([label])}."
        )
        notes.append(Note("only", text, warning=True))
    return is_selected


def pivot_groups(
    series: pd.DataFrame, labels: pd.DataFrame, options: ReadOptions, notes: list[Note]
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return a series for each label of `options.pivot`, and the remaining group labels of the new rows.

    The times must be distinct within each group.
    """
    pivot_codes, pivot_labels = pd.factorize(labels[options.pivot])
    other_labels = labels.drop(columns=options.pivot)
    row_codes = factorize_pairs(factorize_groups(other_labels), series.index)
    first_rows = np.unique(row_codes, return_index=True)[1]
    row_count, series_count = len(first_rows), series.shape[1]
    validate_shape(row_count, len(pivot_labels) * series_count)
    fill_value = 0.0 if options.absent == "zero" else np.nan
    values = np.full((row_count, series_count, len(pivot_labels)), fill_value)
    values[row_codes, :, pivot_codes] = series.to_numpy()
    names = [label if series_count == 1 else f"{name}: {label}" for name in series for label in pivot_labels]
    text = f"Each {quote_values([options.pivot])} is its own series, {len(pivot_labels):,} in all."
    notes.append(Note("pivot", text))
    if absent_count := row_count * len(pivot_labels) - len(series):
        text = f"Where one has no row it is {options.absent}: {format_count(absent_count, 'time')}."
        notes.append(Note("absent", text, warning=options.absent == "zero"))
    frame = pd.DataFrame(
        values.reshape(row_count, -1), index=series.index[first_rows], columns=make_names_unique(names)
    )
    return frame, other_labels.iloc[first_rows]


def pool_groups(series: pd.DataFrame, labels: pd.DataFrame, notes: list[Note]) -> pd.DataFrame:
    """Index time-sorted `series` by replicate and time, with one replicate for each group."""
    group_codes = factorize_groups(labels)
    first_rows = np.unique(group_codes, return_index=True)[1]
    names = pd.Index(make_names_unique(" / ".join(row) for row in labels.iloc[first_rows].to_numpy()))
    index = pd.MultiIndex.from_arrays(
        [names[group_codes], series.index], names=[_REPLICATE_LEVEL, series.index.name]
    )
    text = (
        f"{format_count(len(names), 'group')} of {quote_values(labels.columns)} "
        "are pooled as replicates of one system."
    )
    notes.append(Note("pool", text))
    return series.set_axis(index).iloc[np.argsort(group_codes, kind="stable")]


def _detect_group_columns(cells: pd.DataFrame, times: pd.Index | None) -> list[str]:
    """Greedily select the columns that distinguish the rows with equal `times`."""
    has_duplicate_times = times is not None and not times.is_unique
    candidates = [
        name
        for name, column in cells.items()
        if (has_duplicate_times or is_group_name(name) or column.dtype == "str")
        and not is_flag_name(name)
        and _is_label_like(column)
    ]
    codes = _factorize_times(times) if has_duplicate_times else np.arange(len(cells))
    row_count, duplicate_count = len(codes), _count_duplicates(codes)
    if duplicate_count <= MAX_DUPLICATE_FRACTION * row_count / 10:
        # Without shared times, groups are contiguous blocks under a name such as "subject", or sensors.
        block_columns = [name for name in candidates if is_group_name(name) and _is_contiguous(cells[name])]
        return block_columns or _detect_sensor_column(cells, candidates, times)

    preferred = [name for name in candidates if is_group_name(name) or cells[name].dtype == "str"]
    selected: list[str] = []
    while preferred and duplicate_count:
        finer_codes = {name: factorize_pairs(codes, cells[name], ordered=False) for name in preferred}
        best_name = max(preferred, key=lambda name: finer_codes[name].max())
        remaining_count = _count_duplicates(finer_codes[best_name])
        adds_distinct_rows = row_count - remaining_count > 1.1 * (row_count - duplicate_count)
        if not (adds_distinct_rows or (is_group_name(best_name) and remaining_count < duplicate_count / 2)):
            break
        selected.append(best_name)
        preferred.remove(best_name)
        codes, duplicate_count = finer_codes[best_name], remaining_count
    if duplicate_count > MAX_DUPLICATE_FRACTION * row_count:
        # Any integer measurement distinguishes some rows. An identifier distinguishes nearly all, and most
        # of its values occur at most times.
        for name in candidates:
            is_dense = row_count > 0.5 * (codes.max() + 1) * cells[name].nunique()
            if name in selected or not is_dense:
                continue
            if _count_duplicates(factorize_pairs(codes, cells[name])) <= duplicate_count / 100:
                return [*selected, name]
        return [name for name in selected if is_group_name(name)]
    return selected or _detect_sensor_column(cells, candidates, times)


def _factorize_times(times: pd.Index) -> np.ndarray:
    """Return a consecutive integer code for each distinct time. Sorted times need no hashing."""
    if not times.is_monotonic_increasing:
        return pd.factorize(times)[0]
    return np.concatenate([[0], np.cumsum(times[1:] != times[:-1])])


def _detect_sensor_column(cells: pd.DataFrame, candidates: list[str], times: pd.Index | None) -> list[str]:
    """Return the candidate, if any, whose labels are interleaved and each regularly sampled, as in a log.

    The labels of an ordinary categorical column are not regularly sampled.
    """
    if times is None:
        return []
    has_one_value_column = cells.select_dtypes("float").shape[1] == 1
    for name in sorted(candidates, key=lambda name: not is_group_name(name)):
        codes = pd.factorize(cells[name])[0]
        label_count = codes.max() + 1
        is_interleaved = np.count_nonzero(np.diff(codes)) > 3 * label_count and codes.min() >= 0
        if is_interleaved and is_group_name(name) and cells[name].dtype == "str":
            return [name]
        if is_interleaved and label_count <= 50:
            regularity = np.mean([_score_regularity(times[codes == code]) for code in range(label_count)])
            is_alternating = (np.diff(codes) != 0).mean() > 0.5 and has_one_value_column
            if regularity > 0.7 and (is_alternating or regularity > _score_regularity(times) + 0.2):
                return [name]
    return []


def _score_regularity(times: pd.Index) -> float:
    """Return the fraction of one-step intervals minus the fraction of uneven intervals."""
    sampling = infer_sampling(times[:_SAMPLE_ROWS].unique().sort_values())
    if len(sampling.step_counts) <= 1:
        return 0.0
    return float((sampling.step_counts == 1).mean()) - sampling.uneven_fraction


def _is_label_like(column: pd.Series) -> bool:
    """Return whether `column` holds text, integers or named groups, with two or more rows per value."""
    is_discrete = column.dtype.kind != "f" or is_integer_valued(column.head(100))
    is_discrete = is_discrete or is_group_name(str(column.name))  # such as plots 1.1 and 1.2
    return is_discrete and column.dtype.kind != "M" and 1 < column.nunique() <= len(column) / 2


def _is_contiguous(column: pd.Series) -> bool:
    """Return whether each label occupies one block of rows, with about three or more rows per block."""
    codes = pd.factorize(column)[0]
    return np.count_nonzero(np.diff(codes)) == codes.max() < len(column) / 3


def _count_duplicates(codes: np.ndarray) -> int:
    """Count the repeated entries in `codes`, which are consecutive integers from 0."""
    return len(codes) - int(codes.max()) - 1
