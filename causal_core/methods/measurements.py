"""The input stage of every method: mask imputed values, and centre replicates."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import fdtrc

from causal_core.arrays import FloatArray, IndexArray, find_complete_rows
from causal_core.io.sampling import compute_padded_indices
from causal_core.io.time_index import find_time_level, infer_index_sampling, is_time_index, sort_and_pad_rows
from causal_core.methods.replicate_offsets import impute_offsets
from causal_core.preprocessing.columns import Columns, coerce_frame, validate_columns, validate_pair
from causal_core.preprocessing.interpolation import find_forward_filled_rows, find_interpolated_rows
from causal_core.stats.trends import compute_group_means
from causal_core.validation import InputError

# A series that is held at so few levels is a switched input, whose repeated values are its true values.
_MAX_SWITCHED_LEVELS = 5
_RELATIVE_ROUNDING_ERROR = 1e-13
# Relative to a standard error, the bias from centring grows with the root of replicates / rows in each. It is
# corrected unless a replicate's rows exceed the number of replicates by this factor.
_SHORT_REPLICATE_RATIO = 5
_OFFSET_LEVEL = 0.01


def select_measurements(data: pd.DataFrame | ArrayLike, *, centre: bool = True) -> Columns:
    """Validate a table, replace its imputed values by NaN, and remove the replicates' offsets.

    An interpolated value contains the next measurement, which can reverse a link. Offsets between replicates
    act as a common driver, which creates one.

    Parameters
    ----------
    data : DataFrame, Table, polars or Arrow table, or array of shape (times, series)
    centre : bool
        Whether to shift each replicate of a series to that series' overall mean. Centring would bias many
        short replicates, so `impute_offsets` supplies their shifts.

    Returns
    -------
    Columns
        With the rows and units of `validate_columns`.

    Raises
    ------
    InputError
        If `data` is invalid, or a series has no consecutive measurements or varies only between replicates.

    Examples
    --------
    >>> index = pd.MultiIndex.from_product([["north", "south"], range(12)], names=["site", "time"])
    >>> frame = pd.DataFrame({"x": [1, 3] * 6 + [13, 11] * 6, "y": [0, 1] * 12}, index)
    >>> select_measurements(frame).values[[0, 1, -2, -1], 0].round(6).tolist()
    [6.0, 8.0, 8.0, 6.0]
    """
    columns = validate_columns(data)
    may_be_pooled = np.isnan(columns.values).any()  # a row of NaN separates replicates
    return _clean_columns(columns, coerce_frame(data).index if centre and may_be_pooled else None)


def select_pair_measurements(x: ArrayLike, y: ArrayLike, *, centre: bool = True) -> Columns:
    """Apply `select_measurements` to two series of shape (times,), which `validate_pair` names and aligns."""
    columns = validate_pair(x, y)
    pooled = [series for series in (x, y) if isinstance(series, pd.Series) and series.index.nlevels > 1]
    if not (centre and pooled):
        return _clean_columns(columns, None)
    return _clean_columns(columns, pooled[0].align(pooled[-1])[0].index)


def select_single_measurements(series: pd.Series, *, centre: bool = True) -> Columns:
    """Apply `select_measurements` to one named series."""
    pair = validate_pair(series, series.rename(f"{series.name}'"))
    return _clean_columns(Columns(pair.names[:1], pair.values[:, :1]), series.index if centre else None)


def has_exact_gaps(data: pd.DataFrame | ArrayLike) -> bool:
    """Return whether each run of NaN rows in ``select_measurements(data)`` is as long as the time it spans.

    That is not so between replicates, at an uneven step, or where long gaps were shortened.
    """
    index = coerce_frame(data).index
    if not is_time_index(index):
        return isinstance(index, pd.RangeIndex)
    step_counts = infer_index_sampling(index).step_counts
    return bool((step_counts > 0).all() and compute_padded_indices(step_counts)[-1] == step_counts.sum())


def _clean_columns(columns: Columns, index: pd.Index | None) -> Columns:
    """Mask each series and, if `index` has a replicate level, centre it."""
    values = np.column_stack(list(map(_mask_imputed_values, columns.names, columns.values.T, strict=True)))
    if index is not None and index.nlevels > 1:
        values = _remove_offsets(columns.names, values, _label_replicates(index))
    return Columns(columns.names, values)


def _label_replicates(index: pd.Index) -> IndexArray:
    """Return the replicate number of each sorted and padded row. A padding row gets 0."""
    codes = index.droplevel(find_time_level(index)).map(str).factorize(sort=True, use_na_sentinel=False)[0]
    padded = sort_and_pad_rows(codes.astype(np.float64)[:, None], pd.DataFrame(index=index))
    return np.nan_to_num(padded[:, 0]).astype(np.intp)


def _mask_imputed_values(name: str, series: FloatArray) -> FloatArray:
    rescaled = series / np.nanmax(np.abs(series))  # differences stay finite in any units
    is_imputed, is_repeat = find_interpolated_rows(rescaled), find_forward_filled_rows(rescaled)
    if is_repeat.any() and len(np.unique(series[~np.isnan(series)])) > _MAX_SWITCHED_LEVELS:
        is_imputed = is_imputed | is_repeat
    if not is_imputed.any():
        return series
    measured = np.where(is_imputed, np.nan, series)
    if len(find_complete_rows(measured, before=1)) == 0:
        raise InputError(
            f"'{name}' has no two consecutive measurements: {is_imputed.sum():,} of its values are "
            "interpolated or repeated. Resample the table to the step at which it was measured, or leave "
            "it out."
        )
    return measured


def _remove_offsets(names: tuple[str, ...], values: FloatArray, replicates: IndexArray) -> FloatArray:
    """Shift the replicates of each column of ``values`` to a common level, which keeps its overall mean."""
    magnitudes = np.nanmax(np.abs(values), axis=0)
    rescaled = values / magnitudes  # squares stay finite in any units
    offsets = np.column_stack([compute_group_means(series, replicates) for series in rescaled.T])
    deviations = rescaled - offsets
    for name, series in zip(names, deviations.T, strict=True):
        if np.nanmax(np.abs(series)) <= _RELATIVE_ROUNDING_ERROR:
            raise InputError(f"'{name}' is constant within each replicate. Leave it out.")
    is_observed = ~np.isnan(values)
    if is_observed.sum(axis=0).min() <= _SHORT_REPLICATE_RATIO * (replicates.max() + 1) ** 2:
        has_offsets = [_has_offsets(*pair, replicates) for pair in zip(rescaled.T, deviations.T, strict=True)]
        if not any(has_offsets):
            return values
        scales = np.nanstd(deviations, axis=0)
        standardised = (rescaled - np.nanmean(rescaled, axis=0)) / scales
        offsets = impute_offsets(standardised, replicates) * scales * has_offsets
    return values - (offsets - offsets.mean(axis=0, where=is_observed)) * magnitudes


def _has_offsets(series: FloatArray, deviations: FloatArray, replicates: IndexArray) -> bool:
    """Return whether the replicates' means differ, by one-way ANOVA. Centring equal means only adds bias."""
    rows = find_complete_rows(series)
    replicate_count = len(np.unique(replicates[rows]))
    between_dof, within_dof = max(replicate_count - 1, 1), len(rows) - replicate_count
    ratio = (series - deviations)[rows].var() / deviations[rows].var()
    return bool(fdtrc(between_dof, within_dof, ratio * within_dof / between_dof) < _OFFSET_LEVEL)
