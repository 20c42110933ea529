"""The "bic_reordering" addition: compare Algorithm 1's order with other accepted orders by BIC."""

from collections.abc import Iterator
from functools import partial
from operator import itemgetter

from causal_core.methods.timino.equations import SECONDARY_ALPHA_FRACTION, EquationFitter, SeriesSet
from causal_core.methods.timino.pruning import MIN_BIC_DIFFERENCE, BicPruner, get_parents
from causal_core.methods.timino.search import IndexEdge, Ordering, StepCallback

_BIC_TOLERANCE = 1e-6


def refine_ordering(
    pruner: BicPruner, initial: Ordering, *, on_step: StepCallback
) -> tuple[Ordering, set[IndexEdge]]:
    """Reverse edges for as long as that gives an accepted model with a lower BIC.

    Returns
    -------
    ordering : Ordering
    ambiguous_edges : set of (int, int)
        The edges on which an equally good model disagrees.
    """

    def compute_bic(candidate: Ordering) -> float:
        total = 0.0
        for series in candidate.order:
            total += pruner.prune_equation(series, candidate.get_predecessors(series)).bic
            on_step()
        return total

    is_accepted = partial(_is_accepted, pruner.fitter)
    ordering = initial
    while True:
        current_bic = compute_bic(ordering)
        neighbours = [(compute_bic(other), other) for other in _generate_neighbours(pruner, ordering)]
        neighbours.sort(key=itemgetter(0))
        improved = next(
            (other for bic, other in neighbours if bic < current_bic - _BIC_TOLERANCE and is_accepted(other)),
            None,
        )
        if improved is None:
            break
        ordering = improved

    edges = _collect_edges(pruner, ordering)
    ambiguous_edges: set[IndexEdge] = set()
    for bic, other in neighbours:
        if bic < current_bic + MIN_BIC_DIFFERENCE:
            differences = edges ^ _collect_edges(pruner, other)
            if differences and is_accepted(other):
                ambiguous_edges |= differences
    # BIC may override the independence tests only where the initial model's likelihood is valid.
    changed_edges = edges ^ _collect_edges(pruner, initial)
    changed_series = {series for edge in changed_edges for series in edge} & set(ordering.order)
    if all(
        _has_valid_likelihood(pruner, series, initial.get_predecessors(series)) for series in changed_series
    ):
        return ordering, ambiguous_edges
    # Without a likelihood, only independence can decide. The paper's HSIC on the values has more power than
    # the test on smoothed ranks against a series that is concentrated in narrow modes.
    published = pruner.fitter.with_published_test()
    if _is_accepted(published, initial) and not _is_accepted(published, ordering):
        return initial, ambiguous_edges - changed_edges
    return ordering, ambiguous_edges | changed_edges


def _is_accepted(fitter: EquationFitter, ordering: Ordering) -> bool:
    """Return whether every equation of ``ordering`` has independent residuals."""
    return all(fitter.is_accepted(series, ordering.get_predecessors(series)) for series in ordering.order)


def _has_valid_likelihood(pruner: BicPruner, target: int, predecessors: SeriesSet) -> bool:
    """Return whether the residuals are independent of the target's own past, which Algorithm 1 omits."""
    check = pruner.fitter.check_shifts(pruner.prune_equation(target, predecessors).fit, {target: 1})
    return check.is_independent(SECONDARY_ALPHA_FRACTION * pruner.fitter.config.alpha)


def _collect_edges(pruner: BicPruner, ordering: Ordering) -> set[IndexEdge]:
    """Return the edges of the pruned model of ``ordering``."""
    edges = set()
    for series in ordering.order:
        fit = pruner.prune_equation(series, ordering.get_predecessors(series)).fit
        edges |= {(parent, series) for parent in get_parents(fit.terms, series)}
    return edges


def _generate_neighbours(pruner: BicPruner, ordering: Ordering) -> Iterator[Ordering]:
    """Yield, for each edge, the orders in which either end is moved just past the other."""
    order = ordering.order
    neighbours = set()
    for cause, effect in _collect_edges(pruner, ordering):
        if cause in order:
            first, last = sorted((order.index(cause), order.index(effect)))
            head, between, tail = order[:first], order[first + 1 : last], order[last + 1 :]
            swapped = order[last], order[first]
            neighbours |= {head + swapped + between + tail, head + between + swapped + tail}
    for neighbour in sorted(neighbours):
        yield Ordering(neighbour, ordering.skipped)
