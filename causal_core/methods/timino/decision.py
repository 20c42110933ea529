"""Reduce the output of TiMINo's search to a diagnosis and a graph."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from math import comb

from causal_core.graph import Edge
from causal_core.methods.models import Fit
from causal_core.methods.timino.diagnosis import Diagnosis, ReasonCode
from causal_core.methods.timino.equations import EquationFitter, SeriesSet
from causal_core.methods.timino.pruning import get_parents
from causal_core.methods.timino.result import Equation, TiminoGraph, build_equation, build_rounds
from causal_core.methods.timino.search import IndexEdge, Ordering
from causal_core.methods.timino.wording import describe_diagnosis


@dataclass(frozen=True)
class UnresolvedEdges:
    """Edges whose presence or direction cannot be decided, and why."""

    edges: set[IndexEdge]
    diagnosis: Diagnosis


@dataclass(frozen=True)
class SearchResult:
    """The output of the search and of pruning.

    Attributes
    ----------
    fitter : EquationFitter
    ordering : Ordering
    unordered : frozenset of int
        The series among which no sink was accepted.
    fits : mapping from series index to Fit
        The pruned fits in causal order. Empty if any series is ``unordered``.
    """

    fitter: EquationFitter
    ordering: Ordering
    unordered: SeriesSet
    fits: Mapping[int, Fit]

    @cached_property
    def equations(self) -> dict[str, Equation]:
        """``fits`` in the original units, by series name."""
        data = self.fitter.data
        return {data.names[series]: build_equation(data, series, fit) for series, fit in self.fits.items()}

    @property
    def edges(self) -> set[IndexEdge]:
        """The edges of ``fits``."""
        return {
            (parent, series) for series, fit in self.fits.items() for parent in get_parents(fit.terms, series)
        }

    def get_names(self, series_indices: Iterable[int]) -> tuple[str, ...]:
        """Return the names of the series at ``series_indices``."""
        return tuple(self.fitter.data.names[series] for series in series_indices)

    def collect_pairs(self, edges: Iterable[IndexEdge]) -> frozenset[Edge]:
        """Return ``edges`` as pairs of names, each in alphabetical order."""
        return frozenset((min(names), max(names)) for names in map(self.get_names, edges))

    def find_autocorrelated_series(self, alpha_fraction: float = 1.0) -> tuple[str, ...]:
        """Return the series that fail the Bonferroni-corrected Ljung–Box test at a fraction of alpha."""
        level = alpha_fraction * self.fitter.config.alpha / len(self.fitter.all_series)
        return tuple(name for name, equation in self.equations.items() if equation.autocorrelation_p < level)


def diagnose_rejection(
    search: SearchResult, final_test_names: tuple[str, ...], *, white_residuals: bool
) -> Diagnosis | None:
    """Return why the whole model is rejected, or None if it is accepted."""
    if search.unordered:
        return Diagnosis(ReasonCode.DEPENDENT_RESIDUALS, search.get_names(sorted(search.unordered)))
    if final_test_names:
        rejected = []
        for series in search.ordering.order:
            check = search.fitter.check_equation(series, search.ordering.get_predecessors(series))
            if not replace(check, test_names=final_test_names).is_independent(search.fitter.config.alpha):
                rejected.append(series)
        if rejected:
            return Diagnosis(ReasonCode.FINAL_HSIC_REJECTED, search.get_names(rejected))
    if white_residuals and (names := search.find_autocorrelated_series()):
        return Diagnosis(ReasonCode.AUTOCORRELATED_RESIDUALS, names)
    return None


def diagnose_search(search: SearchResult, ambiguous_edges: set[IndexEdge]) -> list[UnresolvedEdges]:
    """Return the edges on which tied orders disagree, and then those that partial discovery skipped."""
    unresolved = []
    if ambiguous_edges:
        pairs = tuple(sorted(search.collect_pairs(ambiguous_edges)))
        unresolved.append(UnresolvedEdges(ambiguous_edges, Diagnosis(ReasonCode.TIED_ORDERS, pairs=pairs)))
    skipped_edges = {
        (series, other) for series, others in search.ordering.skipped.items() for other in others
    }
    if skipped_edges:
        diagnosis = Diagnosis(ReasonCode.DEPENDENT_RESIDUALS, search.fitter.data.names)
        unresolved.append(UnresolvedEdges(skipped_edges, diagnosis))
    return unresolved


def build_graph(
    search: SearchResult,
    rejection: Diagnosis | None,
    unresolved: Sequence[UnresolvedEdges],
    *,
    method: str,
    partial: bool,
    include_lags: bool,
) -> TiminoGraph:
    """Assemble the result.

    ``unresolved`` is sorted by decreasing severity. Unless ``partial`` is set and some pair is resolved, its
    first entry makes the whole graph undecided, as a ``rejection`` does.
    """
    data = search.fitter.data
    unknown = search.collect_pairs(edge for entry in unresolved for edge in entry.edges)
    if rejection is None and unknown and (not partial or len(unknown) == comb(len(data.names), 2)):
        rejection = unresolved[0].diagnosis
    diagnosis = rejection or _diagnose_acceptance(search, is_partial=bool(unknown))
    equations = {} if rejection else search.equations
    lags: dict[Edge, tuple[int, ...]] = {}
    for effect, equation in equations.items():
        for curve in equation.curves:
            edge = curve.cause, effect
            if curve.cause != effect and (min(edge), max(edge)) not in unknown:
                lags[edge] = (*lags.get(edge, ()), curve.lag)
    return TiminoGraph(
        method=method,
        names=data.names,
        decided=rejection is None,
        reason=describe_diagnosis(diagnosis),
        lags=lags if include_lags else dict.fromkeys(lags, ()),
        unknown=frozenset() if diagnosis.outcome == "bad fit" else unknown,
        outcome=diagnosis.outcome,
        diagnosis=diagnosis,
        alpha=search.fitter.config.alpha,
        max_lag=data.max_lag,
        order=tuple(equations),
        rounds=build_rounds(search.fitter, search.ordering, search.unordered),
        equations=equations,
        _values=data.raw_values,
        _rows=data.rows,
    )


def _diagnose_acceptance(search: SearchResult, *, is_partial: bool) -> Diagnosis:
    if search.fitter.config.alpha == 0:
        return Diagnosis(ReasonCode.CHECK_DISABLED)
    code = ReasonCode.PARTIAL_MODEL_ACCEPTED if is_partial else ReasonCode.MODEL_ACCEPTED
    return Diagnosis(code, search.find_autocorrelated_series())
