"""Choose the series to hold fixed under an asserted graph, by the adjustment criterion."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property

import networkx as nx

from causal_core.formatting import format_names, quote_values
from causal_core.graph import Edge
from causal_core.validation import InputError, validate_integer

Arrow = tuple[str, str] | tuple[str, str, int]  # cause, effect and optionally a lag
MAX_ARROW_LAG = 1000


@dataclass(frozen=True)
class AssertedGraph:
    """A summary graph that a user asserts. It may have cycles, which time unrolls.

    Attributes
    ----------
    lags : dict of (cause, effect) to tuple of int
        The asserted lags of each arrow, or none if they are left to the data.
    observed : frozenset of str
        The series in the table. Any other node is unmeasured.
    """

    lags: dict[Edge, tuple[int, ...]]
    observed: frozenset[str]

    @classmethod
    def from_arrows(cls, arrows: Iterable[Arrow], observed: Iterable[str]) -> AssertedGraph:
        """Validate ``arrows``, each (cause, effect) or (cause, effect, lag)."""
        usage = 'Give a list such as [("x", "m"), ("m", "y", 1)]: a cause, an effect and optionally a lag.'
        if isinstance(arrows, str) or not isinstance(arrows, Iterable):
            raise InputError(f"graph is not a list of arrows. {usage}")
        lags: dict[Edge, tuple[int, ...]] = {}
        for arrow in arrows:
            if not isinstance(arrow, tuple | list) or len(arrow) not in (2, 3):
                raise InputError(f"graph holds {quote_values([arrow])}, which is no arrow. {usage}")
            edge = str(arrow[0]), str(arrow[1])
            added = [validate_integer("An arrow's lag", lag, 0, MAX_ARROW_LAG) for lag in arrow[2:]]
            lags[edge] = tuple(sorted({*lags.get(edge, ()), *added}))
        instantaneous = nx.DiGraph([edge for edge, edge_lags in lags.items() if 0 in edge_lags])
        if cycle := next(nx.simple_cycles(instantaneous), None):
            raise InputError(
                f"The arrows at lag 0 among {format_names(sorted(cycle))} form a cycle, so no effect along "
                "them can be identified. Give one of them a lag of at least 1."
            )
        return cls(lags, frozenset(observed))

    @cached_property
    def summary(self) -> nx.DiGraph:
        """The arrows between different series, each with its shortest ``lag``.

        An arrow without a lag may act within one step, unless it is on a cycle of such arrows.
        """
        graph = nx.DiGraph()
        graph.add_nodes_from(sorted(self.observed))
        edges = {edge: min(lags, default=0) for edge, lags in self.lags.items() if edge[0] != edge[1]}
        lag_zero_graph = nx.DiGraph([edge for edge, lag in edges.items() if lag == 0])
        for (cause, effect), lag in edges.items():
            is_on_cycle = not self.lags[cause, effect] and nx.has_path(lag_zero_graph, effect, cause)
            graph.add_edge(cause, effect, lag=1 if is_on_cycle else lag)
        return graph

    def get_min_lag(self, cause: str, effect: str) -> int:
        """Return the shortest lag at which ``cause`` can reach ``effect``, or 0 if there is no path."""
        if not nx.has_path(self.summary, cause, effect):
            return 0
        return nx.shortest_path_length(self.summary, cause, effect, weight="lag")

    def find_mediators(self, cause: str, effect: str) -> set[str]:
        """Return the series on the directed paths from ``cause`` to ``effect``."""
        graph = nx.restricted_view(
            self.summary, [], [*self.summary.in_edges(cause), *self.summary.out_edges(effect)]
        )
        return nx.descendants(graph, cause) & nx.ancestors(graph, effect)

    def find_forbidden(self, cause: str, effect: str) -> set[str]:
        """Return the mediators, the effect and their descendants, none of which may be held fixed."""
        graph = nx.restricted_view(self.summary, [], list(self.summary.in_edges(cause)))
        sources = {effect, *self.find_mediators(cause, effect)}
        return sources.union(*(nx.descendants(graph, source) for source in sources))

    def select_total_adjustment(self, cause: str, effect: str, required: Collection[str] = ()) -> list[str]:
        """Return a valid adjustment set for the total effect that includes ``required``.

        It is the optimal set of Henckel et al. (2022) if that is measured, and otherwise all measured
        ancestors, which is valid if any set is (van der Zander et al. 2014).
        """
        outcomes = {effect, *self.find_mediators(cause, effect)}
        forbidden = {cause, *self.find_forbidden(cause, effect)}
        if clashes := sorted(forbidden.intersection(required)):
            raise InputError(
                f"adjust names {format_names(clashes)}, which would block or distort the effect of '{cause}' "
                f"on '{effect}' under this graph. Leave it out of adjust."
            )
        parents = {parent for outcome in outcomes for parent in self.summary.predecessors(outcome)}
        causal_edges = [(cause, outcome) for outcome in outcomes]
        return self._select_separator("total", cause, effect, causal_edges, parents, forbidden, required)

    def select_direct_adjustment(self, cause: str, effect: str, required: Collection[str] = ()) -> list[str]:
        """Return a set that blocks every path from ``cause`` to ``effect`` but the arrow between them."""
        parents = set(self.summary.predecessors(effect))
        return self._select_separator(
            "direct", cause, effect, [(cause, effect)], parents, {cause, effect}, required
        )

    def _select_separator(
        self,
        kind: str,
        cause: str,
        effect: str,
        removed_edges: list[Edge],
        preferred: set[str],
        forbidden: set[str],
        required: Collection[str],
    ) -> list[str]:
        """Return a set that d-separates ``cause`` and ``effect`` without ``removed_edges``, or raise."""
        # Feedback from the effect is no backdoor, because the noise model conditions on the effect's past.
        graph = nx.restricted_view(self.summary, [], [*removed_edges, *self.summary.out_edges(effect)])
        ancestors = {cause, effect, *required}
        ancestors = ancestors.union(*(nx.ancestors(graph, node) for node in ancestors))
        moral_graph = nx.moral_graph(graph.subgraph(ancestors))
        for candidates in (preferred, ancestors):
            held = (candidates & self.observed) - forbidden | set(required)
            open_graph = nx.restricted_view(moral_graph, held, [])
            if not nx.has_path(open_graph, cause, effect):
                return sorted(held)
        path = nx.shortest_path(open_graph, cause, effect)[1:-1]
        subject = f"The graph cannot identify the {kind} effect of '{cause}' on '{effect}'"
        if unmeasured := [node for node in path if node not in self.observed]:
            raise InputError(
                f"{subject}: they are also connected through {format_names(unmeasured)}, which the table "
                "does not have. Add it, check its spelling, or remove its arrows."
            )
        blockers = path or sorted(set(graph.successors(cause)) & set(graph.successors(effect)))
        raise InputError(
            f"{subject} by adjustment: {format_names(blockers)} both follows '{cause}' and leads back to it. "
            "Give every arrow a lag, and ask for the effect at one lag."
        )
