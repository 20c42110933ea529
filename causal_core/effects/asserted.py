"""The total, direct and indirect effect of one series on another, under a graph that the user asserts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import networkx as nx
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causal_core.effects import wording
from causal_core.effects.adjustment import Arrow, AssertedGraph
from causal_core.effects.baseline import Adjustment, Baseline
from causal_core.effects.paths import MAX_PATH_LAG, estimate_path_effects
from causal_core.effects.table import SeriesTable
from causal_core.effects.total import Specification, TotalEffect, estimate_total_effect
from causal_core.effects.transfer_function import sum_estimates
from causal_core.io.options import validate_choice
from causal_core.plottable import Plottable
from causal_core.preprocessing.columns import coerce_frame
from causal_core.preprocessing.row_selection import validate_selection
from causal_core.preprocessing.scale import Scale
from causal_core.stats.blas import limit_blas_threads
from causal_core.stats.deterministic import (
    DeterministicDesign,
    FourierTerm,
    filter_cycle_terms,
    select_deterministic_terms,
)
from causal_core.stats.regression import standardise
from causal_core.stats.sandwich import NAN_ESTIMATE, Estimate
from causal_core.stats.trends import compute_group_means
from causal_core.validation import InputError, validate_integer

_ZERO = Estimate(0.0, 0.0, 0.0)
_DEFAULT_MAX_LAG, _ROWS_PER_LAG = 64, 6
_MIN_MEASUREMENTS = 30
_SIMULTANEITY_MARGINS = 1.7  # 95% margins; about p = 0.001


@dataclass(frozen=True, kw_only=True, repr=False)
class Effect(Plottable):
    """The result of :func:`causal_core.estimate_effect`.

    Attributes
    ----------
    cause, effect : str
    total, direct, indirect : Estimate
        Each has ``size``, and ``low`` and ``high`` for its 95% interval. ``direct`` and ``indirect`` are NaN
        if the graph identifies only their sum, and ``note`` then says why.
    lag : int or None
        None for the effect of a lasting change.
    adjustment, mediators : tuple of str
        The series that were held fixed for the total, and those that carry the indirect effect.
    baseline : Baseline
    note : str
    lasting : TotalEffect or None
        The step response behind ``total``, unless ``lag`` is set.

    Examples
    --------
    >>> import causal_core as cc
    >>> graph = [("X", "W"), ("W", "Y"), ("W", "Z"), ("Y", "Z")]
    >>> cc.estimate_effect(cc.simulate("timino_2"), "W", "Z", graph=graph).mediators
    ('Y',)
    """

    cause: str
    effect: str
    total: Estimate
    direct: Estimate
    indirect: Estimate
    lag: int | None
    adjustment: tuple[str, ...]
    mediators: tuple[str, ...]
    baseline: Baseline
    scales: tuple[Scale, Scale]
    step_label: str
    note: str = ""
    lasting: TotalEffect | None = field(default=None, compare=False)

    @property
    def answer(self) -> str:
        """The three effects, and what they rest on, in words."""
        return wording.describe_asserted_effect(self)

    def to_frame(self) -> pd.DataFrame:
        """Return ``size``, ``low`` and ``high`` in the rows total, direct and indirect."""
        index = pd.Index(["total", "direct", "indirect"], name="effect")
        return pd.DataFrame([self.total, self.direct, self.indirect], index)

    def __repr__(self) -> str:
        return self.answer


@limit_blas_threads()
def estimate_effect(
    data: pd.DataFrame | ArrayLike,
    cause: str,
    effect: str,
    *,
    graph: Iterable[Arrow],
    when: ArrayLike | None = None,
    lag: int | None = None,
    max_lag: int | None = None,
    trend: int | None = None,
    seasons: Sequence[float] | None = None,
    adjust: Iterable[str] = (),
) -> Effect:
    r"""Estimate the total, direct and indirect effect of one series on another, under asserted arrows.

    Parameters
    ----------
    data : DataFrame, Table, polars or Arrow table
    cause, effect : str
    graph : list of (cause, effect) or (cause, effect, lag)
        All arrows. A name that is not in ``data`` is an unmeasured series. Arrows that form a cycle must
        take at least one step to go round it.
    when : array of bool, of shape (times,), optional
        Estimate the effect at these rows only. Their lags still reach outside.
    lag : int, optional
        Estimate the effect of a change for one step only, this many steps later, by Wright's path method.
        By default the cause stays one unit higher, and the effects are the lasting ones.
    max_lag : int, optional
        The longest delay before a lasting effect starts. By default up to 64 steps.
    trend : int, optional
        The degree of the polynomial trend, and 0 for none. By default 1, or 3 if the response
        settles only with that.
    seasons : list of float, optional
        The periods of the seasonal cycles in steps, and [] for none. By default those found in the data.
    adjust : list of str
        Further series to hold fixed.

    Returns
    -------
    Effect

    Raises
    ------
    InputError
        If the graph cannot identify the effect. The message names the series that prevents it.

    Examples
    --------
    >>> import causal_core as cc
    >>> system = cc.parse_system(
    ...     "x[t] = normal()\nm[t] = 2*x[t-1] + normal()\ny[t] = x[t-1] + m[t-1] + normal()"
    ... )
    >>> graph = [("x", "m"), ("m", "y"), ("x", "y")]
    >>> result = estimate_effect(cc.simulate(system, L=4000), "x", "y", graph=graph)
    >>> round(result.total.size), round(result.direct.size), round(result.indirect.size)
    (3, 1, 2)
    """
    frame = coerce_frame(data)
    names = [str(name) for name in frame.columns]
    cause, effect = str(cause), str(effect)
    validate_choice("cause", cause, names)
    validate_choice("effect", effect, names)
    adjustment = Adjustment.from_options(frame, trend, seasons, adjust)
    asserted, required = AssertedGraph.from_arrows(graph, names), adjustment.adjust
    if cause == effect or not nx.has_path(asserted.summary, cause, effect):
        raise InputError(
            f"The graph has no path from '{cause}' to '{effect}', so it asserts that there is no effect. "
            "Add the arrows from the cause to a different series."
        )
    used = [
        name in required or (name in asserted.summary and asserted.summary.degree(name) > 0) for name in names
    ]
    table = SeriesTable.from_frame(frame.loc[:, used], validate_selection(when, data, len(frame)).mask)
    for name in (cause, effect):
        values = table.series[name][table.is_selected]
        if np.count_nonzero(~np.isnan(values)) < _MIN_MEASUREMENTS or np.nanmin(values) == np.nanmax(values):
            raise InputError(f"'{name}' is constant or has under {_MIN_MEASUREMENTS} values. Give more rows.")
    baseline = _select_baseline(table, [cause, effect], adjustment)
    result = Effect(
        cause=cause,
        effect=effect,
        total=NAN_ESTIMATE,
        direct=NAN_ESTIMATE,
        indirect=NAN_ESTIMATE,
        lag=None,
        adjustment=required,
        mediators=tuple(sorted(asserted.find_mediators(cause, effect))),
        baseline=baseline,
        scales=(table.scales[cause], table.scales[effect]),
        step_label=table.step_label,
    )
    if lag is not None:
        lag = validate_integer("lag", lag, 0, MAX_PATH_LAG)
        total, direct, indirect = estimate_path_effects(
            table, asserted, cause, effect, lag, baseline, required
        )
        return replace(result, total=total, direct=direct, indirect=indirect, lag=lag)
    if max_lag is None:
        max_lag = min(_DEFAULT_MAX_LAG, len(frame) // _ROWS_PER_LAG)
    max_lag = validate_integer("max_lag", max_lag, 1, len(frame) // 3)
    return _estimate_lasting_effects(table, asserted, result, max_lag)


def _select_baseline(table: SeriesTable, names: list[str], adjustment: Adjustment) -> Baseline:
    """Return the baseline. Unless ``adjustment`` sets them, its cycles are those of the series ``names``."""
    design = DeterministicDesign(table.times)
    terms: list[FourierTerm] = []
    for name in names if adjustment.seasons is None else ():
        values = standardise(table.series[name])[0]
        values = standardise(values - compute_group_means(values, table.replicates))[0]
        terms += filter_cycle_terms(select_deterministic_terms(values, design))
    return adjustment.build_baseline(terms)


def _estimate_lasting_effects(
    table: SeriesTable, graph: AssertedGraph, result: Effect, max_lag: int
) -> Effect:
    """Fill in ``result``, whose ``adjustment`` holds the required covariates."""
    cause, effect, required = result.cause, result.effect, result.adjustment

    def fit_effect(held: list[str], min_lag: int, *, allow_curve: bool = False) -> TotalEffect:
        covariates = {name: min(graph.get_min_lag(name, effect), 1) for name in held}
        specification = Specification(
            cause, effect, min_lag, max(max_lag, min_lag), covariates, result.baseline
        )
        fitted = estimate_total_effect(table, specification, allow_curve=allow_curve)
        if fitted is None:
            raise InputError(
                f"The effect of '{cause}' on '{effect}' cannot be estimated: too few rows are complete, or "
                f"the trend, the seasons and the series that are held fixed explain all of '{cause}'."
            )
        return fitted

    held, min_lag = graph.select_total_adjustment(cause, effect, required), graph.get_min_lag(cause, effect)
    if min_lag == 1 and graph.summary.has_edge(cause, effect) and not graph.lags[cause, effect]:
        # The lag of 1 is only assumed, to break a cycle. A response at lag 0 contradicts it.
        size, low, _ = fit_effect(held, 0).overall.to_frame(0).iloc[0]
        if abs(size) > _SIMULTANEITY_MARGINS * (size - low):
            raise InputError(
                f"The graph cannot identify the effect: '{cause}' and '{effect}' are on a cycle, and move "
                f"together within one step. Give the slower arrow a lag, as in ('{effect}', '{cause}', 1)."
            )
    lasting = fit_effect(held, min_lag, allow_curve=True)
    total = lasting.overall.total
    result = replace(
        result,
        total=total,
        adjustment=tuple(held),
        lasting=lasting,
        baseline=replace(lasting.specification.baseline, is_trend_fixed=True),
    )
    if not result.mediators:
        return replace(result, direct=total, indirect=_ZERO)
    if not graph.summary.has_edge(cause, effect):
        return replace(result, direct=_ZERO, indirect=total)
    try:
        held = graph.select_direct_adjustment(cause, effect, required)
        direct = fit_effect(held, graph.summary.edges[cause, effect]["lag"])
    except InputError as error:
        return replace(result, note=str(error))
    total_part, direct_part = (
        (function, function.build_impulse_basis(lasting.overall.horizon).sum(axis=1, keepdims=True))
        for function in (lasting.overall.transfer_function, direct.overall.transfer_function)
    )
    difference = sum_estimates([total_part, (direct_part[0], -direct_part[1])])
    return replace(
        result,
        direct=Estimate(*sum_estimates([direct_part])[0].tolist()),
        indirect=Estimate(*difference[0].tolist()),
    )
