"""The summary graph that every method returns, and its comparison with a true graph."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import permutations
from typing import Literal

import pandas as pd

from causal_core.formatting import format_lags, join_phrases
from causal_core.plottable import Plottable

Edge = tuple[str, str]  # (cause, effect)
EdgeStatus = Literal["drives", "no link", "undecided"]
Outcome = Literal["right", "wrong", "undecided"]
_MAX_LISTED_EDGES = 3


@dataclass(frozen=True, kw_only=True, repr=False)
class Graph(Plottable):
    """Which series drives which, according to one method.

    Attributes
    ----------
    method : str
        The method's name, for captions.
    names : tuple of str
        The series, in the order of the data's columns.
    reason : str
        Why the method answers as it does, in plain words.
    decided : bool
        False if the method abstains. An undecided graph has no edges.
    lags : mapping from (cause, effect) to tuple of int
        For each edge, the time steps by which the cause leads. 0 is an instantaneous effect. The tuple is
        empty if the method does not estimate lags.
    unknown : frozenset of (str, str)
        Pairs, each in alphabetical order, on which the method abstains.
    p_values : mapping from (cause, effect) to float
        For methods that test each possible edge.

    Examples
    --------
    >>> graph = Graph(method="Survey", names=("rain", "flow"), reason="", lags={("rain", "flow"): (2,)})
    >>> graph.edges
    {('rain', 'flow')}
    >>> graph.answer
    'rain drives flow (lag 2).'
    """

    method: str
    names: tuple[str, ...]
    reason: str
    decided: bool = True
    lags: Mapping[Edge, tuple[int, ...]] = field(default_factory=dict)
    unknown: frozenset[Edge] = frozenset()
    p_values: Mapping[Edge, float] = field(default_factory=dict)

    @property
    def edges(self) -> set[Edge]:
        """The summary graph, as a set of (cause, effect)."""
        return set(self.lags)

    @property
    def answer(self) -> str:
        """The graph in words, such as "X drives Y (lag 1)."."""
        if not self.decided:
            return "I do not know."
        sentences = [
            f"{cause} drives {effect} ({format_lags(lags)})." if lags else f"{cause} drives {effect}."
            for (cause, effect), lags in sorted(self.lags.items())
        ]
        sentences += [
            f"The link between {first} and {second} is unknown." for first, second in sorted(self.unknown)
        ]
        return " ".join(sentences) or "No series drives another."

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each edge, with the columns cause, effect and lags."""
        rows = [(*edge, self._format_lag_field(edge)) for edge in sorted(self.lags)]
        return pd.DataFrame(rows, columns=["cause", "effect", "lags"])

    def answers_frame(self) -> pd.DataFrame:
        """Return a row for each ordered pair, whose ``answer`` is "drives", "no link" or "undecided"."""
        rows = [
            (self.method, *edge, self.get_edge_status(edge), self._format_lag_field(edge))
            for edge in permutations(self.names, 2)
        ]
        return pd.DataFrame(rows, columns=["method", "cause", "effect", "answer", "lags"])

    def get_edge_status(self, edge: Edge) -> EdgeStatus:
        """Return whether the graph asserts ``edge``, denies it or abstains."""
        if edge in self.lags:
            return "drives"
        if not self.decided or edge in self.unknown or edge[::-1] in self.unknown:
            return "undecided"
        return "no link"

    def _format_lag_field(self, edge: Edge) -> str:
        return " ".join(map(str, self.lags.get(edge, ())))

    def __repr__(self) -> str:
        return f"{self.method}: {self.answer} {self.reason}"


def hamming_distance(edges: Iterable[Edge], true_edges: Iterable[Edge]) -> int:
    """Compute the structural Hamming distance: the number of unordered pairs on which two graphs differ.

    A missing, an extra and a reversed edge each count once.

    Examples
    --------
    >>> hamming_distance({("X", "Y"), ("Y", "Z")}, {("Y", "X")})
    2
    """
    return len({frozenset(edge) for edge in set(edges) ^ set(true_edges)})


@dataclass(frozen=True)
class Grade:
    """The result of :func:`grade`.

    Attributes
    ----------
    outcome : {"right", "wrong", "undecided"}
    invented : frozenset of (cause, effect)
        The false positives: edges that the graph asserts and the true graph lacks.
    missed : frozenset of (cause, effect)
        The false negatives: true edges that the graph denies.

    Examples
    --------
    >>> result = Grade("wrong", invented=frozenset({("Y", "X")}), missed=frozenset({("X", "Y")}))
    >>> result.distance, result.mistakes
    (1, 'It reverses X → Y.')
    """

    outcome: Outcome
    invented: frozenset[Edge]
    missed: frozenset[Edge]

    @property
    def distance(self) -> int:
        """The number of unordered pairs with an error."""
        return hamming_distance(self.invented, self.missed)

    @property
    def mistakes(self) -> str:
        """The errors as a sentence, or an empty string if there are none."""
        reversed_edges = {edge for edge in self.missed if edge[::-1] in self.invented}
        edges_by_verb = {
            "reverses": reversed_edges,
            "invents": self.invented - {edge[::-1] for edge in reversed_edges},
            "misses": self.missed - reversed_edges,
        }
        clauses = [f"{verb} {_format_edges(edges)}" for verb, edges in edges_by_verb.items() if edges]
        return f"It {'; it '.join(clauses)}." if clauses else ""


def grade(graph: Graph, truth: Graph, *, pair: Edge | None = None) -> Grade:
    """Grade ``graph`` as right, wrong or undecided against the true graph ``truth``.

    It is wrong if it asserts a false edge or denies a true one, and undecided if it abstains on a pair and
    makes no error. A true path through series that ``graph`` lacks counts as an edge. With ``pair``, only
    the two edges between those series are graded.

    Examples
    --------
    >>> import causal_core as cc
    >>> result = grade(cc.granger(cc.simulate("timino_1", a=0), max_lag=2), cc.true_graph("timino_1"))
    >>> result.outcome, result.mistakes
    ('wrong', 'It invents X → Y.')
    """
    true_edges = truth.edges
    for latent in set(truth.names) - set(graph.names):
        parents = {cause for cause, effect in true_edges if effect == latent}
        children = {effect for cause, effect in true_edges if cause == latent}
        true_edges |= {(parent, child) for parent in parents for child in children}
    statuses = {edge: graph.get_edge_status(edge) for edge in permutations(pair or graph.names, 2)}
    invented = frozenset(graph.edges.intersection(statuses) - true_edges)
    missed = frozenset(edge for edge in true_edges if statuses.get(edge) == "no link")
    if invented or missed:
        return Grade("wrong", invented, missed)
    return Grade("undecided" if "undecided" in statuses.values() else "right", invented, missed)


def _format_edges(edges: Iterable[Edge]) -> str:
    labels = [f"{cause} → {effect}" for cause, effect in sorted(edges)]
    return join_phrases(labels) if len(labels) <= _MAX_LISTED_EDGES else f"{len(labels)} links"
