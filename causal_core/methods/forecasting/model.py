"""The options of a forecast, and the selection of the omitted ones on the training rows."""

import math
from dataclasses import dataclass, replace

import numpy as np

from causal_core.arrays import FloatArray, find_complete_rows
from causal_core.methods.cross_mapping.embedding_selection import estimate_decorrelation_time
from causal_core.methods.cross_mapping.manifold import MAX_E
from causal_core.methods.cross_mapping.s_map import THETAS
from causal_core.methods.forecasting import predictors
from causal_core.methods.forecasting.task import ForecastData, Task, build_task
from causal_core.parallel import ProgressCallback, run_parallel, scale_progress
from causal_core.stats.lags import find_max_window_length
from causal_core.validation import InputError

SIMPLEX, S_MAP, MULTIVIEW = METHODS = ("simplex", "s_map", "multiview")
MAX_SELECTED_E = 10
_MIN_ROWS_PER_COORDINATE = 8
_MAX_SIMPLEX_VALIDATION_POINTS, _MAX_S_MAP_VALIDATION_POINTS = 2000, 1000
_DEFAULT_VIEW_DIMENSION = 3  # Ye and Sugihara use three lags of each series, in views of three coordinates
_MIN_DEFAULT_VIEW_COORDINATES = 6
_MAX_VIEWS = 20_000


@dataclass(frozen=True)
class ForecastOptions:
    """The validated options of :func:`forecast`. None selects a value on the training rows."""

    method: str
    horizons: tuple[int, ...]
    E: int | None = None
    tau: int = 1
    theta: float | None = None
    neighbour_count: int | None = None
    view_dimension: int | None = None
    exclusion: int | None = None


@dataclass(frozen=True)
class ForecastRun:
    """One model's predictions, shape (horizons, queries), and its options with the selected values."""

    options: ForecastOptions
    task: Task
    predictions: FloatArray
    views_by_horizon: list[list[predictors.View]]


def run_forecast(
    data: ForecastData, options: ForecastOptions, progress: ProgressCallback | None = None
) -> ForecastRun:
    """Select the omitted options on the training rows, and predict from every later state."""
    E = options.E or _select_dimension(data, options)
    options = replace(options, E=E)
    task, views_by_horizon = _build_validated_task(data, options, E), []
    if not len(task.queries.times):
        predictions = task.queries.futures
    elif options.method == SIMPLEX:
        predictions = predictors.predict_simplex(task, options.neighbour_count, progress)
    elif options.method == S_MAP:
        theta = _select_theta(data, options, task) if options.theta is None else options.theta
        options = replace(options, theta=theta)
        predictions = predictors.predict_s_map(task, [theta], progress)[0]
    else:
        views_by_horizon = predictors.rank_views(
            task,
            _get_view_dimension(options, task.dimension_count),
            options.neighbour_count,
            _select_exclusion(data, options),
            scale_progress(progress, 0, 0.7),
        )
        predictions = predictors.predict_multiview(
            task, views_by_horizon, options.neighbour_count, scale_progress(progress, 0.7, 1)
        )
    return ForecastRun(options, task, predictions, views_by_horizon)


def find_max_dimension(data: ForecastData, options: ForecastOptions) -> int:
    """Return the largest candidate E, which leaves enough training states for each coordinate."""
    column_count = data.inputs.shape[1]
    row_count = len(find_complete_rows(data.inputs[: data.train_stop]))
    limits = MAX_SELECTED_E, MAX_E // column_count, row_count // (_MIN_ROWS_PER_COORDINATE * column_count)
    return max(1, min(*limits, _count_available_delays(data, options)))


def _count_available_delays(data: ForecastData, options: ForecastOptions) -> int:
    """Return the largest E whose window fits a quarter of the training rows, and most gap-free segments."""
    training = np.column_stack([data.target, data.inputs])[: data.train_stop]
    max_window = find_max_window_length(training, len(training) // 4)
    return max(1, (max_window - options.horizons[-1]) // options.tau + 1)


def _build_validated_task(data: ForecastData, options: ForecastOptions, E: int) -> Task:
    dimension_count = E * data.inputs.shape[1]
    if options.method == MULTIVIEW:
        coordinate_count, dimension_count = dimension_count, _get_view_dimension(options, dimension_count)
        if not 1 <= (view_count := math.comb(coordinate_count, dimension_count)) <= _MAX_VIEWS:
            raise InputError(
                f"view_dimension = {dimension_count} of {coordinate_count} coordinates gives {view_count:,} "
                f"views, and 1 to {_MAX_VIEWS:,} are allowed. Change view_dimension, E or columns."
            )
    if dimension_count > MAX_E:
        raise InputError(
            f"E = {E} for {data.inputs.shape[1]} columns gives {dimension_count} coordinates, over the limit "
            f"of {MAX_E}. Lower E, choose fewer columns, or use method='{MULTIVIEW}'."
        )
    # Cross-validation may exclude half of the library, and the rest must still hold the neighbours.
    min_library = 2 * (max(dimension_count + 1, options.neighbour_count or 0) + 1)
    return build_task(data, E, options.tau, options.horizons, min_library)


def _get_view_dimension(options: ForecastOptions, coordinate_count: int) -> int:
    return options.view_dimension or min(_DEFAULT_VIEW_DIMENSION, coordinate_count)


def _select_exclusion(data: ForecastData, options: ForecastOptions) -> int:
    if options.exclusion is not None:
        return options.exclusion
    return estimate_decorrelation_time(data.target[: data.train_stop]) - 1


def _select_dimension(data: ForecastData, options: ForecastOptions) -> int:
    """Return the E with the least leave-one-out simplex error, or the default number of multiview lags."""
    column_count = data.inputs.shape[1]
    if options.method == MULTIVIEW:
        delay_count = max(_DEFAULT_VIEW_DIMENSION, math.ceil(_MIN_DEFAULT_VIEW_COORDINATES / column_count))
        return min(delay_count, _count_available_delays(data, options))
    max_dimension = find_max_dimension(data, options)
    # All candidates use the states of the largest, so that their errors are comparable.
    task = _build_validated_task(data, options, max_dimension)
    validation = task.build_cross_validation(_MAX_SIMPLEX_VALIDATION_POINTS, _select_exclusion(data, options))

    def compute_error(E: int) -> float:
        subspace = validation.select_coordinates(range(E * column_count))
        return validation.compute_errors(predictors.predict_simplex(subspace, options.neighbour_count)).mean()

    return 1 + int(np.argmin(run_parallel(compute_error, range(1, max_dimension + 1))))


def _select_theta(data: ForecastData, options: ForecastOptions, task: Task) -> float:
    """Return the θ with the least leave-one-out error."""
    validation = task.build_cross_validation(_MAX_S_MAP_VALIDATION_POINTS, _select_exclusion(data, options))
    errors = validation.compute_errors(predictors.predict_s_map(validation, THETAS))
    return THETAS[errors.mean(axis=1).argmin()]
