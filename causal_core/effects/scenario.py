"""Predict the path of a series, had its drivers been different."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causal_core.arrays import FloatArray
from causal_core.effects.quadratic_term import QuadraticTerm
from causal_core.effects.table import SeriesTable
from causal_core.effects.total import TotalEffect
from causal_core.effects.transfer_function import sum_estimates
from causal_core.preprocessing.scale import store_scales
from causal_core.validation import InputError

Driver = tuple[TotalEffect, tuple[QuadraticTerm, TotalEffect] | None]
SCENARIO_ATTR = "scenario series"  # the key of the predicted series' name in a scenario's ``attrs``


def predict_changes(
    table: SeriesTable, effect: str, drivers: Sequence[Driver], paths: Mapping[str, FloatArray]
) -> pd.DataFrame:
    """Add the response to each driver's change to the observed series, whose noise stays as it was.

    Parameters
    ----------
    table : SeriesTable
    effect : str
    drivers : sequence of (TotalEffect, result of `estimate_quadratic_term`)
        One for each of ``paths``. Each must hold the others fixed.
    paths : mapping of str to ndarray of shape (rows,)
        The new values of each driver.

    Returns
    -------
    DataFrame
        ``observed``, ``predicted``, its 95% band from ``low`` to ``high``, and ``extrapolated``, which is
        True where a driver is outside its observed range.
    """
    parts, is_extrapolated = [], np.zeros(len(table.times), dtype=bool)
    for driver, curvature in drivers:
        old, new = table.series[driver.specification.cause], paths[driver.specification.cause]
        parts += driver.build_change_bases(table, old, new)
        if curvature:
            term, response = curvature
            parts += response.build_change_bases(table, *map(term.transform_values, (old, new)))
        is_extrapolated |= (new < np.nanmin(old)) | (new > np.nanmax(old))
    observed = table.series[effect]
    predicted, low, high = observed + sum_estimates(parts).T
    scenario = table.build_frame(
        {
            "observed": observed,
            "predicted": predicted,
            "low": low,
            "high": high,
            "extrapolated": is_extrapolated,
        }
    )
    scenario.attrs[SCENARIO_ATTR] = effect
    store_scales(scenario, [table.scales[effect]])
    return scenario


def validate_path(table: SeriesTable, name: str, values: ArrayLike) -> FloatArray:
    """Return the new path of the driver ``name`` on the grid. Rows without a new value keep the old one.

    ``values`` is one number, a value for each row of the table, or a Series on some of its labels.
    """
    if isinstance(values, pd.Series) and not values.index.equals(table.index):
        if values.index.is_unique and values.index.isin(table.index).all():
            values = values.reindex(table.index)
        elif len(values) != len(table.index):
            raise InputError(f"The new values of '{name}' have labels that the table lacks. Use its index.")
    try:
        array = np.broadcast_to(np.asarray(values, dtype=float), len(table.index))
    except TypeError, ValueError:
        raise InputError(
            f"The new values of '{name}' must be one number, or one for each of {len(table.index):,} rows."
        ) from None
    if np.isinf(array).any():
        raise InputError(f"The new values of '{name}' include an infinite one. Give finite numbers.")
    path = table.take_frame_values(array)
    return np.where(np.isnan(path), table.series[name], path)
