"""The result of a forecast. The baselines, scans and comparisons are computed on first use."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from causal_core.arrays import FloatArray, IndexArray
from causal_core.io.time_index import sort_and_pad_rows
from causal_core.methods.cross_mapping.s_map import THETAS
from causal_core.methods.cross_mapping.scaling import ScaledSeries, compute_pearson
from causal_core.methods.forecasting import predictors, wording
from causal_core.methods.forecasting.model import (
    MULTIVIEW,
    S_MAP,
    SIMPLEX,
    ForecastOptions,
    ForecastRun,
    find_max_dimension,
    run_forecast,
)
from causal_core.methods.forecasting.task import ForecastData
from causal_core.parallel import run_parallel
from causal_core.plottable import Plottable
from causal_core.stats.batch_means import compute_loss_p_value
from causal_core.stats.blas import limit_blas_threads
from causal_core.stats.surrogates import SHIFT_NULL, generate_surrogates
from causal_core.validation import InputError

MODELS = ("forecast", "persistence", "linear")
_ALPHA = 0.05


@dataclass(frozen=True)
class DriverGain:
    """What the other columns add to the target's own past, at the first horizon.

    Attributes
    ----------
    error_reduction : float
        The fraction by which the root mean squared error falls. It is negative if the error rises.
    p_value : float
        For the forecast being no better than that from the target's own past, or than that with the other
        columns shifted in time. More coordinates alone can lower the error, by averaging more noise.
    """

    error_reduction: float
    p_value: float

    @property
    def is_significant(self) -> bool:
        """Whether the other columns improve the forecast, at the 5% level."""
        return self.p_value <= _ALPHA


@dataclass(frozen=True, eq=False, repr=False)
class Forecast(Plottable):
    """The result of :func:`forecast`.

    Attributes
    ----------
    target : str
    columns : tuple of str
        The series whose delays form a state.

    Examples
    --------
    >>> import causal_core as cc
    >>> result = cc.forecast(cc.simulate("coupled_logistic"), target="X", horizon=[1, 2])
    >>> result.skill.loc[2].index.tolist()
    ['forecast', 'persistence', 'linear']
    """

    target: str
    columns: tuple[str, ...]
    _index: pd.Index = field(repr=False)
    _scaled_target: ScaledSeries = field(repr=False)
    _data: ForecastData = field(repr=False)
    _requested_options: ForecastOptions = field(repr=False)
    _run: ForecastRun = field(repr=False)

    @property
    def method(self) -> str:
        """The ``method`` option."""
        return self._run.options.method

    @property
    def horizons(self) -> tuple[int, ...]:
        """The horizons in time steps, ascending."""
        return self._run.options.horizons

    @property
    def E(self) -> int:
        """The number of delays of each column, as given or selected."""
        return self._run.task.dimension_count // len(self.columns)

    @property
    def tau(self) -> int:
        """The time steps between two delays."""
        return self._run.options.tau

    @property
    def theta(self) -> float | None:
        """The S-map's locality, as given or selected. None for the other methods."""
        return self._run.options.theta

    @property
    def views(self) -> list[list[tuple[str, int]]]:
        """Multiview's views for the first horizon, best first, as lists of (column, delay in steps)."""
        coordinates = [(name, self.tau * index) for index in range(self.E) for name in self.columns]
        best_views = self._run.views_by_horizon[0] if self.method == MULTIVIEW else []
        return [[coordinates[index] for index in view] for view in best_views]

    @property
    def rho(self) -> float:
        """Pearson's ρ between ``predictions`` and the observed values."""
        return _compute_first_skill(self._run)

    @property
    def predictions(self) -> pd.Series:
        """The forecasts at the first horizon, indexed like the rows that they predict."""
        is_scored = ~np.isnan(self._run.task.queries.futures[0])
        values = self._scaled_target.inverse_transform(self._run.predictions[0, is_scored])
        times = self._run.task.queries.times[is_scored] + self.horizons[0]
        return pd.Series(values, self._get_labels(times), name=self.target)

    @cached_property
    def skill(self) -> pd.DataFrame:
        """``rho``, ``rmse``, ``mae`` and ``rows``, for each horizon and each of three models.

        The models are the "forecast", "persistence" of the last value, and a "linear" one of those states.
        """
        rows, scale = [], self._scaled_target.scale
        for index, observed in enumerate(self._run.task.queries.futures):
            for predictions in self._predictions_by_model.values():
                errors = np.abs(predictions[index] - observed)[~np.isnan(observed)]
                rho = compute_pearson(observed, predictions[index])
                rows.append((rho, scale * np.sqrt(np.mean(errors**2)), scale * errors.mean(), len(errors)))
        labels = pd.MultiIndex.from_product([self.horizons, MODELS], names=["horizon", "model"])
        return pd.DataFrame(rows, labels, ["rho", "rmse", "mae", "rows"])

    @cached_property
    @limit_blas_threads()
    def future(self) -> pd.Series:
        """The forecast from the last row at each horizon, with all rows as the library.

        It is NaN if the last state has a missing value.
        """
        run = run_forecast(replace(self._data, train_stop=len(self._data.target)), self._run.options)
        values = run.predictions[:, 0] if run.predictions.size else np.full(len(self.horizons), np.nan)
        horizons = pd.Index(self.horizons, name="horizon")
        return pd.Series(self._scaled_target.inverse_transform(values), horizons, name=self.target)

    @cached_property
    @limit_blas_threads()
    def driver_gain(self) -> DriverGain | None:
        """The comparison with the target's own past.

        None if ``columns`` holds only the target, or if the training rows are too few for that model.
        """
        if self.columns == (self.target,):
            return None
        data, options = self._data, replace(self._run.options, horizons=self.horizons[:1])
        own_options = replace(self._requested_options, horizons=options.horizons, view_dimension=None)
        try:
            own_run = run_forecast(replace(data, inputs=data.target[:, None]), own_options)
        except InputError:
            return None
        shifted_inputs, rng = data.inputs.copy(), np.random.default_rng(0)
        for name, series in zip(self.columns, shifted_inputs.T, strict=True):
            if name != self.target:
                series[:] = generate_surrogates(series, SHIFT_NULL, 1, rng, margin=len(series))[:, 0]
        shifted_run = run_forecast(replace(data, inputs=shifted_inputs), options)
        all_losses = np.full((3, len(data.target)), np.nan)
        for run_losses, run in zip(all_losses, (self._run, own_run, shifted_run), strict=True):
            run_losses[run.task.queries.times] = (run.predictions[0] - run.task.queries.futures[0]) ** 2
        losses, own_losses, shifted_losses = all_losses[:, ~np.isnan(all_losses).any(axis=0)]
        if not own_losses.any():
            return DriverGain(0.0, 1.0)
        p_value = max(compute_loss_p_value(losses, reference) for reference in (own_losses, shifted_losses))
        return DriverGain(float(1 - np.sqrt(losses.sum() / own_losses.sum())), p_value)

    @limit_blas_threads()
    def scan(self, parameter: str) -> pd.Series:
        """Return ρ on the later rows at the first horizon, for each value of "E" or "theta".

        "E" runs simplex projection, and "theta" the S-map. The values that :func:`forecast` selects do not
        use these rows, so they need not be the maxima.
        """
        options = replace(self._run.options, horizons=self.horizons[:1], method=SIMPLEX)
        if parameter == "E":
            dimensions = pd.RangeIndex(1, find_max_dimension(self._data, options) + 1, name="E")
            runs = run_parallel(lambda E: run_forecast(self._data, replace(options, E=E)), dimensions)
            return pd.Series(list(map(_compute_first_skill, runs)), dimensions, name="rho")
        if parameter != "theta":
            raise InputError(f"parameter is {parameter!r}. Give 'E' or 'theta'.")
        task = run_forecast(self._data, replace(options, method=S_MAP, theta=0.0)).task
        predictions = predictors.predict_s_map(task, THETAS)[:, 0]
        skills = [compute_pearson(task.queries.futures[0], values) for values in predictions]
        return pd.Series(skills, pd.Index(THETAS, name="theta"), name="rho")

    def to_frame(self) -> pd.DataFrame:
        """Return ``horizon``, ``observed`` and each model's prediction, indexed like the predicted rows."""
        queries = self._run.task.queries
        horizon_indices, points = np.nonzero(~np.isnan(queries.futures))
        steps = np.array(self.horizons)[horizon_indices]
        table = {
            name: self._scaled_target.inverse_transform(values[horizon_indices, points])
            for name, values in {"observed": queries.futures, **self._predictions_by_model}.items()
        }
        return pd.DataFrame({"horizon": steps, **table}, self._get_labels(queries.times[points] + steps))

    @cached_property
    def _predictions_by_model(self) -> dict[str, FloatArray]:
        task, predictions = self._run.task, self._run.predictions
        persistence = np.broadcast_to(self._data.target[task.queries.times], predictions.shape)
        return dict(zip(MODELS, (predictions, persistence, predictors.predict_linear(task)), strict=True))

    def _get_labels(self, times: IndexArray) -> pd.Index:
        return self._index[locate_rows(self._index)[times].astype(np.intp)]

    def __repr__(self) -> str:
        return wording.describe_forecast(self)


def locate_rows(index: pd.Index) -> FloatArray:
    """Return the position in ``index`` of each row of the time grid, or NaN for a row that fills a gap."""
    return sort_and_pad_rows(np.arange(len(index), dtype=float)[:, None], pd.DataFrame(index=index))[:, 0]


def _compute_first_skill(run: ForecastRun) -> float:
    return compute_pearson(run.task.queries.futures[0], run.predictions[0])
