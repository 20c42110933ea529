"""The totals, decompositions and scenarios of a table, under a graph that a method has found."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

import pandas as pd
from numpy.typing import ArrayLike

from causal_core.effects.baseline import Baseline
from causal_core.effects.decomposition import decompose_series
from causal_core.effects.quadratic_term import QuadraticTerm, estimate_quadratic_term
from causal_core.effects.scenario import predict_changes, validate_path
from causal_core.effects.table import SeriesTable
from causal_core.effects.total import Specification, TotalEffect, estimate_total_effect
from causal_core.graph import Edge
from causal_core.io.options import validate_choice
from causal_core.stats.blas import limit_blas_threads
from causal_core.validation import InputError


class SeriesModel(NamedTuple):
    """What is known about one series.

    Attributes
    ----------
    baseline : Baseline
    drivers : tuple of str
        The series with an arrow to it.
    predictors : tuple of str
        Further series that predict it, and so may be common causes.
    is_counter : bool
    original : str or None
        The series that it copies, in other units.
    """

    baseline: Baseline
    drivers: tuple[str, ...] = ()
    predictors: tuple[str, ...] = ()
    is_counter: bool = False
    original: str | None = None


@dataclass(frozen=True)
class EffectModel:
    """A table with a summary graph. Each transfer function is fitted on first use.

    Attributes
    ----------
    table : SeriesTable
    series : mapping of str to SeriesModel
    instant_edges : frozenset of (cause, effect)
        The directions that may act within one step.
    equivalents : mapping of (cause, effect) to str
        A series that stands in for the cause, and so cannot be held fixed.
    adjust : tuple of str
        The series that are held fixed in every model.
    max_lag : int
    fits : dict
        The cache, which models of the same table and baselines may share.
    """

    table: SeriesTable
    series: Mapping[str, SeriesModel]
    instant_edges: frozenset[Edge]
    equivalents: Mapping[Edge, str]
    adjust: tuple[str, ...]
    max_lag: int
    fits: dict[Hashable, TotalEffect | None] = field(default_factory=dict, repr=False)
    _quadratic_terms: dict[Hashable, tuple[QuadraticTerm, TotalEffect] | None] = field(
        default_factory=dict, repr=False
    )

    @cached_property
    def is_censored(self) -> bool:
        """Whether any series has a detection limit."""
        return any(scale.lower_limits or scale.upper_limits for scale in self.table.scales.values())

    def find_ancestors(self, name: str, blocked: Collection[str] = ()) -> set[str]:
        """Return the series with a directed path to ``name`` that passes through none of ``blocked``."""
        ancestors, pending = {name}, [name]
        while pending:
            added = set(self.series[pending.pop()].drivers) - ancestors - set(blocked)
            ancestors |= added
            pending += added
        return ancestors - {name}

    def select_covariates(self, cause: str, effect: str) -> set[str]:
        """Return the other causes of ``effect`` and of the mediators, without what ``cause`` moves.

        A series on a feedback loop with the cause is a mediator and a confounder at once. It is held fixed.
        """
        upstream = self.find_ancestors(cause, [effect])

        def is_downstream(name: str) -> bool:
            return name not in upstream and not self.find_ancestors(name).isdisjoint([cause, effect])

        mediators = [name for name in self.find_ancestors(effect, [cause]) if is_downstream(name)]
        models = [self.series[name] for name in (effect, *mediators)]
        candidates = {name for model in models for name in (*model.drivers, *model.predictors)}
        return {name for name in candidates if not is_downstream(name)}

    def estimate_total(self, cause: str, effect: str, held: Iterable[str] = ()) -> TotalEffect | None:
        """Return the total effect, with the series ``held`` fixed too, or None if it cannot be fitted."""
        covariates = [
            name
            for name in self.select_covariates(cause, effect)
            if not self._are_equivalent(cause, name, effect)
        ]
        names = sorted({*covariates, *self.adjust, *held} - {cause, effect})
        specification = self._specify(cause, effect, names)
        key = cause, effect, specification.min_lag, *specification.covariates.items()
        if key not in self.fits:
            with limit_blas_threads():
                self.fits[key] = estimate_total_effect(self.table, specification)
        return self.fits[key]

    def require_total(self, cause: str, effect: str, held: Iterable[str] = ()) -> TotalEffect:
        """Return `estimate_total`, or raise an `InputError` if there is none."""
        if total := self.estimate_total(cause, effect, held):
            return total
        raise InputError(
            f"The total effect of '{cause}' on '{effect}' cannot be estimated: too few rows are complete, or "
            f"the trend, the seasons and the other drivers explain all of '{cause}'. Set trend and seasons."
        )

    def decompose_series(self, effect: str) -> pd.DataFrame:
        """Split ``effect`` into the direct contributions of its drivers, its baseline and a residual."""
        validate_choice("The series to decompose", effect, self.series)
        names = [
            name for name in dict.fromkeys([*self.series[effect].drivers, *self.adjust]) if name != effect
        ]
        drivers: list[TotalEffect] = []
        for name in names:
            # Of several series that stand in for each other, the first gets their joint contribution.
            if not any(self._are_equivalent(name, driver.specification.cause, effect) for driver in drivers):
                held = [other for other in names if not self._are_equivalent(name, other, effect)]
                drivers += filter(None, [self.estimate_total(name, effect, held)])
        baselines = [self.series[effect].baseline, *(driver.specification.baseline for driver in drivers)]
        return decompose_series(self.table, effect, drivers, _merge_baselines(baselines))

    def predict_scenario(self, effect: str, changes: Mapping[str, ArrayLike]) -> pd.DataFrame:
        """Predict ``effect``, had each series in ``changes`` followed the given path."""
        validate_choice("The series to predict", effect, self.series)
        if not isinstance(changes, Mapping | pd.DataFrame) or not len(changes):
            raise InputError('changes takes the new values of each driver, as in changes={"rain": values}.')
        paths, ancestors = {}, self.find_ancestors(effect) | set(self.adjust) - {effect}
        for name, values in changes.items():
            validate_choice("A series in changes", str(name), self.series)
            if str(name) not in ancestors:
                raise InputError(
                    f"The verdict has no arrows that lead from '{name}' to '{effect}', so it cannot say what "
                    "a change would do. If you know the direction, rule out the reverse with forbid."
                )
            paths[str(name)] = validate_path(self.table, str(name), values)
        drivers = []
        for name in paths:
            total, key = self.require_total(name, effect, paths), (name, effect, *sorted(paths))
            if key not in self._quadratic_terms:
                with limit_blas_threads():
                    self._quadratic_terms[key] = estimate_quadratic_term(self.table, total)
            drivers.append((total, self._quadratic_terms[key]))
        return predict_changes(self.table, effect, drivers, paths)

    def _are_equivalent(self, first: str, second: str, effect: str) -> bool:
        """Return whether two series are copies of one, or stand in for each other as causes of ``effect``."""
        first, second = (self.series[name].original or name for name in (first, second))
        return first in (second, self.equivalents.get((second, effect))) or second == self.equivalents.get(
            (first, effect)
        )

    def _specify(self, cause: str, effect: str, covariates: list[str]) -> Specification:
        def get_min_lag(name: str) -> int:
            is_exogenous = name != cause and name in self.adjust
            return 0 if is_exogenous or (name, effect) in self.instant_edges else 1

        counters = [name for name in (cause, *covariates) if self.series[name].is_counter]
        return Specification(
            cause=cause,
            effect=effect,
            min_lag=get_min_lag(cause),
            max_lag=self.max_lag,
            covariates={name: get_min_lag(name) for name in covariates},
            baseline=_merge_baselines([self.series[name].baseline for name in (effect, cause)]),
            counters=frozenset(() if self.series[effect].is_counter else counters),
        )


def _merge_baselines(baselines: list[Baseline]) -> Baseline:
    """Return the baseline that has every term of ``baselines``."""
    return replace(
        baselines[0],
        trend_degree=max(baseline.trend_degree for baseline in baselines),
        cycles=tuple(dict.fromkeys(term for baseline in baselines for term in baseline.cycles)),
        calendar_factors={
            name: cells for baseline in baselines for name, cells in baseline.calendar_factors.items()
        },
    )
