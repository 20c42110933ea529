"""TiMINo's result: the graph, with the fits and tests behind it in the data's original units."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from causal_core.arrays import FloatArray, IndexArray
from causal_core.graph import Graph
from causal_core.methods.lagged_data import LaggedData, Term
from causal_core.methods.models import Fit, select_series_terms
from causal_core.methods.timino.diagnosis import Diagnosis, Outcome
from causal_core.methods.timino.equations import EquationFitter, SeriesSet
from causal_core.methods.timino.search import Ordering
from causal_core.stats.independence import acorr_ljungbox

_CURVE_POINTS = 60
_MIN_LJUNG_BOX_LAGS = 10


@dataclass(frozen=True)
class Candidate:
    """One series tested as the sink of a round: the series that drives none of the remaining ones.

    Attributes
    ----------
    name : str
    p_value : float
        Bonferroni-corrected, like ``p_by_shift``, so it compares directly with alpha.
    chosen : bool
    residuals : ndarray of shape (rows,)
    shifts : mapping from series name to range
        Shift s pairs each residual with that series s steps earlier.
    p_by_shift : mapping from series name to mapping from test name to ndarray of shape (shifts,)
    """

    name: str
    p_value: float
    chosen: bool
    residuals: FloatArray
    shifts: Mapping[str, range]
    p_by_shift: Mapping[str, Mapping[str, FloatArray]]


@dataclass(frozen=True)
class Curve:
    """The partial effect ``y`` of ``cause`` at ``lag``, up to a constant, at the sorted values ``x``."""

    cause: str
    lag: int
    x: FloatArray
    y: FloatArray


@dataclass(frozen=True)
class Equation:
    """One series' pruned model, including its own lags.

    Attributes
    ----------
    curves : tuple of Curve
    residuals : ndarray of shape (rows,)
    autocorrelation_p, ljung_box : float
        The p-value and the χ² statistic of the Ljung–Box test on the residuals.
    """

    curves: tuple[Curve, ...]
    residuals: FloatArray
    autocorrelation_p: float
    ljung_box: float


@dataclass(frozen=True, kw_only=True, repr=False)
class TiminoGraph(Graph):
    """A ``Graph`` with TiMINo's fits and tests.

    Attributes
    ----------
    outcome : {"decided", "partial", "guess", "bad fit", "tie", "too few rows"}
        The last three are undecided. After the last two, ``unknown`` holds the unresolved pairs.
    diagnosis : Diagnosis
        The machine-readable form of ``reason``: a ``code``, and the ``series`` or ``pairs`` it refers to.
    alpha : float
    max_lag : int
    order : tuple of str
        The causal order, causes first. Empty when undecided.
    rounds : tuple of tuple of Candidate
        The rounds of Algorithm 1, including a failed one.
    equations : mapping from name to Equation
        Empty when undecided.

    Examples
    --------
    >>> import causal_core as cc
    >>> graph = cc.timino(cc.simulate("timino_2", L=2000, seed=0))
    >>> graph.outcome, graph.diagnosis.code.value, graph.order
    ('decided', 'model_accepted', ('X', 'W', 'Y', 'Z'))
    """

    outcome: Outcome
    diagnosis: Diagnosis
    alpha: float
    max_lag: int
    order: tuple[str, ...]
    rounds: tuple[tuple[Candidate, ...], ...]
    equations: Mapping[str, Equation]
    _values: FloatArray
    _rows: IndexArray

    @property
    def time_edges(self) -> list[tuple[str, str, int]]:
        """The full time graph as (cause, effect, lag), including each series' own lags."""
        return [
            (curve.cause, effect, curve.lag)
            for effect, equation in self.equations.items()
            for curve in equation.curves
            if curve.cause == effect or (curve.cause, effect) in self.lags
        ]

    def get_shifted_values(self, name: str, shift: int) -> FloatArray:
        """Return the series ``name`` at ``shift`` steps before each residual, with NaN across a gap."""
        return self._values[self._rows - shift, self.names.index(name)]

    def rounds_frame(self) -> pd.DataFrame:
        """Return ``rounds`` as a table with the columns round, candidate, p_value and chosen."""
        rows = [
            (round_number, candidate.name, candidate.p_value, candidate.chosen)
            for round_number, candidates in enumerate(self.rounds, 1)
            for candidate in candidates
        ]
        return pd.DataFrame(rows, columns=["round", "candidate", "p_value", "chosen"])


def build_rounds(
    fitter: EquationFitter, ordering: Ordering, unordered: SeriesSet
) -> tuple[tuple[Candidate, ...], ...]:
    """Reconstruct the rounds that lead to ``ordering``, and the failed round among ``unordered``."""
    rounds: list[tuple[SeriesSet, int | None]] = [
        (ordering.get_predecessors(sink) | {sink}, sink) for sink in reversed(ordering.order)
    ]
    rounds.append((unordered, None))
    min_group_size = 1 if fitter.config.feedback else 2  # without feedback, the last series has no test
    return tuple(
        tuple(_build_candidate(fitter, series, group - {series}, series == sink) for series in sorted(group))
        for group, sink in rounds
        if len(group) >= min_group_size
    )


def build_equation(data: LaggedData, target: int, fit: Fit) -> Equation:
    """Convert ``fit`` to the original units, and test its residuals for autocorrelation."""
    test = acorr_ljungbox(
        data.scatter_rows(fit.residuals),
        lags=max(_MIN_LJUNG_BOX_LAGS, 2 * data.max_lag),
        model_df=len(select_series_terms(fit.terms, target)),
    )
    curves = tuple(_build_curve(data, target, fit, term) for term in fit.terms)
    return Equation(curves, fit.residuals * data.scales[target], test.p_value, test.statistic)


def _build_candidate(fitter: EquationFitter, series: int, predecessors: SeriesSet, chosen: bool) -> Candidate:
    data, check = fitter.data, fitter.check_equation(series, predecessors)
    return Candidate(
        name=data.names[series],
        p_value=min(math.exp(check.log_p), 1.0),
        chosen=chosen,
        residuals=check.fit.residuals * data.scales[series],
        shifts={data.names[other]: tests.lags for other, tests in check.tests_by_series.items()},
        p_by_shift={
            data.names[other]: {
                test_name: np.exp(log_p.clip(max=0))
                for test_name, log_p in check.compute_corrected_log_p(other).items()
            }
            for other in check.tests_by_series
        },
    )


def _build_curve(data: LaggedData, target: int, fit: Fit, term: Term) -> Curve:
    """Evaluate a partial effect at the observed values next to an evenly spaced grid."""
    inputs = data.raw_values[data.rows - term.lag, term.series]
    order = np.argsort(inputs)
    grid = np.linspace(inputs[order[0]], inputs[order[-1]], _CURVE_POINTS)
    rows = order[np.unique(np.searchsorted(inputs[order], grid).clip(max=len(order) - 1))]
    effect = fit.compute_partial_effect(term, rows) * data.scales[target]
    return Curve(data.names[term.series], term.lag, inputs[rows], effect)
