"""The public function, which validates the data and the options."""

from collections.abc import Hashable, Iterable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causal_core.arrays import FloatArray
from causal_core.formatting import format_names, quote_values
from causal_core.methods.cross_mapping.inputs import select_series_measurements, validate_integers
from causal_core.methods.cross_mapping.manifold import MAX_E
from causal_core.methods.cross_mapping.scaling import ScaledSeries, standardize_series
from causal_core.methods.forecasting.model import (
    METHODS,
    MULTIVIEW,
    S_MAP,
    SIMPLEX,
    ForecastOptions,
    run_forecast,
)
from causal_core.methods.forecasting.result import Forecast, locate_rows
from causal_core.methods.forecasting.task import ForecastData
from causal_core.parallel import ProgressCallback
from causal_core.preprocessing.columns import coerce_frame
from causal_core.stats.blas import limit_blas_threads
from causal_core.validation import InputError, validate_float, validate_integer

_MAX_STEPS = 10**6
_MAX_HORIZON_COUNT = 400
_MAX_NEIGHBOURS = 200
_MAX_THETA = 100
_MIN_SCORED_ROWS = 3


def forecast(
    data: pd.DataFrame | ArrayLike,
    target: Hashable | None = None,
    *,
    columns: str | Iterable[Hashable] | None = None,
    method: str = SIMPLEX,
    E: int | None = None,
    tau: int = 1,
    horizon: int | Iterable[int] = 1,
    train_rows: int | None = None,
    theta: float | None = None,
    neighbours: int | None = None,
    view_dimension: int | None = None,
    exclusion: int | None = None,
    standardize: bool = True,
    progress: ProgressCallback | None = None,
) -> Forecast:
    """Forecast a series from what followed similar states, and score that on rows that the model never saw.

    Parameters
    ----------
    data : DataFrame, Series, or array-like of shape (L,) or (L, series)
        No state or horizon spans a gap, and interpolated values count as missing.
    target : str, optional
        The column to forecast. It may be omitted if there is only one.
    columns : str or iterable of str, optional
        The series whose delays form a state. By default, the target alone.
    method : {"simplex", "s_map", "multiview"}
        Simplex projection averages the nearest states' futures. The S-map fits a locally weighted linear
        model. Multiview averages simplex projections in the best subsets of the coordinates.
    E : int, optional
        The number of delays of each column. By default it is selected by cross-validation on the training
        rows. Multiview's default is 3, or 6 for one column.
    tau : int
        The time steps between two delays.
    horizon : int or iterable of int
        The time steps ahead. Each horizon is forecast directly, and not by iteration.
    train_rows : int, optional
        The number of leading rows that form the library. By default, two thirds of the rows.
    theta : float, optional
        The S-map's locality, where 0 is a global linear model. By default it is selected like ``E``.
    neighbours : int, optional
        The number of states that simplex and multiview average. By default, the dimension plus one.
    view_dimension : int, optional
        The number of coordinates in each of multiview's views. By default, 3.
    exclusion : int, optional
        The exclusion radius of the cross-validation. By default it follows the target's autocorrelation.
    standardize : bool
        Whether to scale each column to unit variance over the training rows.
    progress : callable, optional
        Called with the completed fraction.

    Returns
    -------
    Forecast

    Examples
    --------
    >>> import causal_core as cc
    >>> result = cc.forecast(cc.simulate("coupled_logistic", L=500), target="X", E=2, train_rows=400)
    >>> len(result.predictions), result.rho > 0.99
    (100, True)
    """
    if method not in METHODS:
        raise InputError(f"method is {method!r}. Give one of {format_names(METHODS)}.")
    for name, value, methods in (
        ("theta", theta, [S_MAP]),
        ("neighbours", neighbours, [SIMPLEX, MULTIVIEW]),
        ("view_dimension", view_dimension, [MULTIVIEW]),
    ):
        if value is not None and method not in methods:
            raise InputError(f"{name} applies to {format_names(methods)}, but method is '{method}'.")
    horizons = validate_integers("horizon", horizon, 1, _MAX_STEPS)
    if len(horizons) > _MAX_HORIZON_COUNT:
        raise InputError(f"horizon has {len(horizons):,} values. Give at most {_MAX_HORIZON_COUNT}.")
    options = ForecastOptions(
        method=method,
        horizons=horizons,
        E=_validate_optional_integer("E", E, 1, MAX_E),
        tau=validate_integer("tau", tau, 1, _MAX_STEPS),
        theta=None if theta is None else validate_float("theta", theta, 0, _MAX_THETA),
        neighbour_count=_validate_optional_integer("neighbours", neighbours, 1, _MAX_NEIGHBOURS),
        view_dimension=_validate_optional_integer("view_dimension", view_dimension, 1, MAX_E),
        exclusion=_validate_optional_integer("exclusion", exclusion, 0, _MAX_STEPS),
    )
    frame = coerce_frame(data)
    available_names = [str(name) for name in frame.columns]
    target_name, input_names = _resolve_names(available_names, target, columns)
    names = list(dict.fromkeys([target_name, *input_names]))
    # Centring would let a replicate's later rows shift its earlier ones.
    values = select_series_measurements(frame, list(map(available_names.index, names)), centre=False)
    train_stop = _find_train_stop(frame.index, len(values), train_rows)
    scaled = {
        name: _scale_series(name, series, train_stop) for name, series in zip(names, values.T, strict=True)
    }
    scaled_target = scaled[target_name]
    inputs = [
        scaled[name] if standardize else scaled[name].match_scale(scaled_target) for name in input_names
    ]
    input_values = np.column_stack([series.values for series in inputs])
    tolerance = sum(series.tolerance for series in inputs)
    forecast_data = ForecastData(scaled_target.values, input_values, train_stop, tolerance)
    with limit_blas_threads():
        run = run_forecast(forecast_data, options, progress)
    scored_count = np.count_nonzero(~np.isnan(run.task.queries.futures[-1]))
    if scored_count < _MIN_SCORED_ROWS:
        raise InputError(
            f"Only {scored_count} later rows can be forecast at horizon {horizons[-1]}, and "
            f"a score needs {_MIN_SCORED_ROWS}. Lower train_rows or the horizon, or fill short gaps. The "
            "result's .future goes beyond the last row."
        )
    return Forecast(target_name, input_names, frame.index, scaled_target, forecast_data, options, run)


def _validate_optional_integer(name: str, value: int | None, low: int, high: int) -> int | None:
    return None if value is None else validate_integer(name, value, low, high)


def _resolve_names(
    available_names: list[str], target: Hashable | None, columns: str | Iterable[Hashable] | None
) -> tuple[str, tuple[str, ...]]:
    """Return the names of the target and of the inputs, each of which identifies exactly one column."""
    if target is None and len(available_names) != 1:
        raise InputError(
            f"target is missing, and the data has {len(available_names)} series. Name the one to forecast: "
            f"{quote_values(available_names)}."
        )
    target_name = available_names[0] if target is None else str(target)
    requested: Iterable[object] = [target_name if columns is None else columns]
    if isinstance(columns, Iterable) and not isinstance(columns, str):
        requested = columns
    input_names = tuple(dict.fromkeys(map(str, requested)))
    if not input_names:
        raise InputError("columns is empty. Name at least one series, or omit it.")
    for name in (target_name, *input_names):
        if name not in available_names:
            raise InputError(f"There is no column '{name}'. The data has {quote_values(available_names)}.")
        if available_names.count(name) > 1:
            raise InputError(f"Two columns have the name '{name}'. Rename one.")
    return target_name, input_names


def _find_train_stop(index: pd.Index, grid_length: int, train_rows: int | None) -> int:
    """Return the row of the time grid that follows the last training row."""
    if train_rows is None:
        train_rows = max(1, 2 * len(index) // 3)
    train_rows = validate_integer("train_rows", train_rows, 1, len(index) - 1)
    if grid_length == len(index):
        return train_rows
    return int(np.flatnonzero(~np.isnan(locate_rows(index)))[train_rows - 1]) + 1


def _scale_series(name: str, values: FloatArray, train_stop: int) -> ScaledSeries:
    """Standardise a series by its training rows, so that the later rows cannot change any distance."""
    scaled = standardize_series(values)
    training = scaled.values[:train_stop]
    training = training[~np.isnan(training)]
    if len(training) == 0 or training.min() == training.max():
        raise InputError(f"'{name}' does not vary in the training rows. Raise train_rows, or leave it out.")
    mean, deviation = float(training.mean()), float(training.std())
    return scaled._replace(
        values=(scaled.values - mean) / deviation,
        mean=scaled.mean + scaled.scale * mean,
        scale=scaled.scale * deviation,
        tolerance=scaled.tolerance / deviation,
    )
