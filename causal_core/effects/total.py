"""The total effect of one series on another, given the series to hold fixed."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from causal_core.arrays import FloatArray
from causal_core.effects.baseline import Baseline
from causal_core.effects.box_jenkins import Input, Regression, fit_box_jenkins
from causal_core.effects.censoring import fit_censored_response, impute_censored_input
from causal_core.effects.curves import Spline, has_curvature
from causal_core.effects.filters import FilterBank, PaddedAxis
from causal_core.effects.step_response import StepResponse
from causal_core.effects.table import SeriesTable
from causal_core.effects.transfer_function import TransferFunction, pool_transfer_functions
from causal_core.plottable import Plottable
from causal_core.preprocessing.scale import Scale
from causal_core.stats.sandwich import Estimate

_CURVED_TREND_DEGREE = 3
_MIN_SLOPE_CONTRAST = 0.25  # the least difference between two pieces' totals, relative to the larger


@dataclass(frozen=True)
class Specification:
    """The model of one total effect.

    Attributes
    ----------
    cause, effect : str
    min_lag, max_lag : int
        The shortest and the longest delay of the response.
    covariates : mapping of str to int
        The series that are held fixed, each from this lag on.
    baseline : Baseline
    counters : frozenset of str
        The inputs that are running totals, and act through their increments.
    """

    cause: str
    effect: str
    min_lag: int = 0
    max_lag: int = 64
    covariates: Mapping[str, int] = field(default_factory=dict)
    baseline: Baseline = field(default_factory=Baseline)
    counters: frozenset[str] = frozenset()

    def build_input(self, table: SeriesTable, name: str) -> FloatArray:
        """Return the series ``name`` as it enters the model, with any censored values imputed."""
        values = table.get_input(name)
        values = impute_censored_input(values, table.scales[name].find_censoring(values), table.replicates)
        return np.diff(values, prepend=np.nan) if name in self.counters else values


@dataclass(frozen=True, repr=False)
class TotalEffect(Plottable):
    """How an effect responds if its cause stays one unit higher.

    Attributes
    ----------
    specification : Specification
    overall : StepResponse
        Of the linear model.
    spline : Spline
        Its knots divide the cause's range into pieces. A straight link has none.
    pieces : tuple of StepResponse
        The response while the cause is within each piece. For a straight link, only ``overall``.
    cause_scale, effect_scale : Scale
    step_label : str
    imputations : tuple of ndarray of shape (rows,)
        If the effect is censored, the completed series over which the estimates are pooled.
    """

    specification: Specification
    overall: StepResponse
    spline: Spline
    pieces: tuple[StepResponse, ...]
    cause_scale: Scale
    effect_scale: Scale
    step_label: str
    imputations: tuple[FloatArray, ...] = field(default=(), repr=False, compare=False)

    @property
    def is_curved(self) -> bool:
        """Whether the total depends on the level of the cause."""
        return len(self.pieces) > 1

    @property
    def default_steps(self) -> int:
        """A number of steps that shows every clear piece until it has settled."""
        clear_pieces = [piece for piece in self.pieces if piece.total.sign] or self.pieces
        return max(piece.default_steps for piece in clear_pieces)

    def get_response(self, level: float | None = None) -> StepResponse:
        """Return the response while the cause is near ``level``, or by default that of the linear model."""
        return self.overall if level is None else self.pieces[int(np.searchsorted(self.spline.knots, level))]

    def __repr__(self) -> str:
        from causal_core.effects.wording import describe_total  # that module imports this one

        return describe_total(self)

    def to_frame(self) -> pd.DataFrame:
        """Return the step response. For a curved link, the index also holds the start of each piece."""
        if not self.is_curved:
            return self.overall.to_frame()
        tables = [piece.to_frame(self.default_steps) for piece in self.pieces]
        return pd.concat(tables, keys=[-np.inf, *self.spline.knots], names=["from level"])

    def build_change_bases(
        self, table: SeriesTable, old: FloatArray, new: FloatArray
    ) -> list[tuple[TransferFunction, FloatArray]]:
        """Return each piece's transfer function and output basis, if the cause were ``new``, not ``old``."""
        if self.specification.cause in self.specification.counters:
            old, new = np.diff([old, new], prepend=np.nan)
        changes = np.nan_to_num(self.spline.build_columns(new) - self.spline.build_columns(old))
        axis = PaddedAxis.from_replicates(table.replicates, self.specification.max_lag)
        banks = (FilterBank(axis, axis.pad_with_zeros(change)) for change in changes.T)
        functions = [piece.transfer_function for piece in self.pieces]
        return [
            (function, function.build_output_basis(bank))
            for function, bank in zip(functions, banks, strict=True)
        ]

    def compute_contribution(self, table: SeriesTable) -> FloatArray:
        """Return the effect's response at each row to the cause's departures from its mean."""
        axis = PaddedAxis.from_replicates(table.replicates, self.specification.max_lag)
        columns = self.spline.build_columns(self.specification.build_input(table, self.specification.cause))
        contribution = np.zeros(len(columns))
        for piece, column in zip(self.pieces, columns.T, strict=True):
            function, unit = piece.transfer_function, np.nanmax(np.abs(column))
            basis = function.build_output_basis(FilterBank.from_series(axis, column / unit, table.replicates))
            contribution += function.coefficients @ basis * unit * function.scale
        return contribution


def estimate_total_effect(
    table: SeriesTable, specification: Specification, *, allow_curve: bool = True, must_settle: bool = False
) -> TotalEffect | None:
    """Fit the transfer function that ``specification`` describes.

    Returns
    -------
    TotalEffect or None
        None if there are too few rows, or if the baseline and the covariates explain all of the cause.
        With ``must_settle``, also None unless the response settles at a clear total.
    """
    baseline, effect = specification.baseline, table.build_response(specification.effect)
    remove_fixed_effects = partial(
        baseline.remove_fixed_effects, times=table.times, replicates=table.replicates
    )
    cause = specification.build_input(table, specification.cause)
    censoring = table.scales[specification.effect].find_censoring(effect)
    regression = Regression(
        response=remove_fixed_effects(effect),
        cause=Input(remove_fixed_effects(cause), specification.min_lag),
        covariates=[
            Input(remove_fixed_effects(specification.build_input(table, name)), min_lag)
            for name, min_lag in specification.covariates.items()
        ],
        baseline=baseline.build_matrix(table.times),
        times=table.times,
        replicates=table.replicates,
        is_selected=table.is_selected,
        max_lag=specification.max_lag,
    )
    imputations: tuple[FloatArray, ...] = ()
    if censoring.any():
        completions = fit_censored_response(regression, censoring)
        if not completions:
            return None
        imputations = tuple(values + (effect - regression.response) for values, _ in completions)
        function = pool_transfer_functions([fit.transfer_function for _, fit in completions])
        response, fit = completions[-1]
        regression = replace(regression, response=response)
    elif linear_fit := fit_box_jenkins(regression):
        fit, function = linear_fit, linear_fit.transfer_function
    else:
        return None
    overall = StepResponse.from_transfer_function(function)
    if must_settle and overall.course != "settles":
        return None
    if overall.settling_lag is None and not baseline.is_trend_fixed:
        # A very slow response to a trending cause mimics a curved trend, so refit with a cubic trend.
        cubic = replace(baseline, trend_degree=_CURVED_TREND_DEGREE, is_trend_fixed=True)
        cubic_total = estimate_total_effect(
            table, replace(specification, baseline=cubic), allow_curve=allow_curve, must_settle=True
        )
        if cubic_total:
            return cubic_total
    cause_scale = table.scales[specification.cause]
    if specification.cause in specification.counters:
        cause_scale = cause_scale.add_transform("difference")
    scales = cause_scale, table.scales[specification.effect]
    result = TotalEffect(specification, overall, Spline(), (overall,), *scales, table.step_label, imputations)

    spline = Spline.from_values(cause[~np.isnan(cause) & table.is_selected]) if allow_curve else Spline()
    if not spline.knots:
        return result
    inputs = [
        Input(remove_fixed_effects(column), specification.min_lag) for column in spline.build_columns(cause).T
    ]
    if not has_curvature(regression, fit, np.column_stack([values for values, _ in inputs])):
        return result
    pieces = []
    for index, piece_input in enumerate(inputs):
        covariates = [*regression.covariates, *inputs[:index], *inputs[index + 1 :]]
        piece_fit = fit_box_jenkins(replace(regression, cause=piece_input, covariates=covariates), start=fit)
        if piece_fit is None:
            return result
        pieces.append(StepResponse.from_transfer_function(piece_fit.transfer_function))
    if not any(_are_different(first.total, second.total) for first, second in combinations(pieces, 2)):
        return result
    return replace(result, spline=spline, pieces=tuple(pieces))


def _are_different(first: Estimate, second: Estimate) -> bool:
    """Return whether two totals differ significantly, and by ``_MIN_SLOPE_CONTRAST`` of the larger."""
    margin = np.hypot(first.high - first.size, second.high - second.size)
    return abs(first.size - second.size) > max(
        margin, _MIN_SLOPE_CONTRAST * max(abs(first.size), abs(second.size))
    )
