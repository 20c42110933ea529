"""Algorithm 1 of the TiMINo paper: the search for a causal order, and the removal of redundant parents."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from causal_core.methods.models import Fit
from causal_core.methods.timino.equations import EquationFitter, SeriesSet
from causal_core.parallel import map_parallel

IndexEdge = tuple[int, int]  # (cause, effect), as series indices
StepCallback = Callable[[], None]


@dataclass(frozen=True)
class Ordering:
    """A causal order of some or all series.

    Attributes
    ----------
    order : tuple of int
        Series indices, causes first.
    skipped : dict of int to frozenset of int
        Maps each series that partial discovery skipped to the series that were still unordered at that
        point. It remains a candidate parent of all other series.
    """

    order: tuple[int, ...]
    skipped: dict[int, SeriesSet]

    def get_predecessors(self, series: int) -> SeriesSet:
        """Return the series that precede ``series``, which must be in ``order``."""
        earlier = frozenset(self.order[: self.order.index(series)])
        return earlier | {other for other, unordered in self.skipped.items() if series not in unordered}


class _SinkScore(NamedTuple):
    log_p: float
    series: int


def search_ordering(
    fitter: EquationFitter, *, partial: bool, on_step: StepCallback
) -> tuple[Ordering, SeriesSet]:
    """Repeatedly remove the series with the least dependent residuals: lines 2 to 10.

    Returns
    -------
    ordering : Ordering
    unordered : frozenset of int
        The series among which no sink is accepted. Empty on success, and always with ``partial``.
    """

    def find_best_sink(group: SeriesSet) -> _SinkScore:
        def score_sink(series: int) -> _SinkScore:
            return _SinkScore(fitter.check_equation(series, group - {series}).log_p, series)

        map_function = map_parallel if fitter.model.is_slow else map
        scores = []
        for score in map_function(score_sink, sorted(group)):
            on_step()
            scores.append(score)
        return max(scores)

    remaining = fitter.all_series
    order: tuple[int, ...] = ()
    skipped: dict[int, SeriesSet] = {}
    while remaining:
        sink = find_best_sink(remaining).series
        if fitter.is_accepted(sink, remaining - {sink}):
            order = (sink, *order)
            remaining -= {sink}
        elif not partial:
            break
        elif len(remaining) > 2:
            # Skip the series without which the others have the best sink.
            _, blocking = max((find_best_sink(remaining - {series}).log_p, series) for series in remaining)
            remaining -= {blocking}
            skipped[blocking] = remaining
        else:
            skipped |= {series: remaining - {series} for series in remaining}
            remaining = frozenset()
    return Ordering(order, skipped), remaining


def fit_required_parents(
    fitter: EquationFitter, ordering: Ordering, target: int, *, on_step: StepCallback
) -> Fit:
    """Fit ``target`` without the parents that independent residuals do not require: line 11.

    The paper specifies no sequence. Parents are tried in the causal order, so that the result does not
    depend on the column order. At alpha = 0 no test can reject, and all parents are kept.
    """
    predecessors, alpha = ordering.get_predecessors(target), fitter.config.alpha
    excluded: SeriesSet = frozenset()
    for parent in (*ordering.skipped, *ordering.order):
        if alpha > 0 and parent in fitter.get_candidate_parents(target, predecessors):
            if fitter.check_equation(target, predecessors, excluded | {parent}).is_independent(alpha):
                excluded |= {parent}
            on_step()
    return fitter.fit_by_aic(target, predecessors, excluded)
