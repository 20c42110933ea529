"""Derive the true causal graph from the equations of a system."""

import operator
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations

import pandas as pd

from causal_core.graph import Edge, Graph
from causal_core.simulation import wording
from causal_core.simulation.catalog import resolve_system
from causal_core.simulation.model import Expression, Symbol, System, VariableReference, find_symbol_names

_FOLDABLE_OPERATIONS: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "neg": operator.neg,
    "min": min,
    "max": max,
}
# The functions that return 0 if their first argument is 0.
_ZERO_PRESERVING = {"/", "**", "sin", "tan", "tanh", "atan", "sqrt", "abs", "sign", "floor", "poisson"}


@dataclass(frozen=True, kw_only=True, repr=False)
class TrueGraph(Graph):
    """The true graph of the observed series. An edge is direct, or passes through hidden variables only.

    Attributes
    ----------
    confounded : frozenset of (name, name)
        The pairs that have no edge and share a hidden driver.
    strengths : mapping of (cause, effect) to float
        The absolute value of the parameter that each ``strength`` line names.

    Examples
    --------
    >>> graph = true_graph("timino_3")
    >>> graph
    X drives Y. Y drives Z.
    >>> graph.drives("X", "Z")
    True
    """

    method: str = wording.TRUE_GRAPH_METHOD
    reason: str = wording.TRUE_GRAPH_REASON
    confounded: frozenset[Edge]
    strengths: Mapping[Edge, float]

    def __repr__(self) -> str:
        return wording.describe_true_graph(self.edges, self.confounded)

    def to_frame(self) -> pd.DataFrame:
        """Return a row for each edge, with the columns ``cause`` and ``effect``."""
        return pd.DataFrame(sorted(self.edges), columns=["cause", "effect"])

    def drives(self, cause: str, effect: str) -> bool:
        """Return whether a directed path leads from `cause` to `effect`."""
        return cause in _find_ancestors(effect, self.edges, intermediates=self.names)

    def find_main_driver(self, x: str, y: str) -> str | None:
        """Return the series that drives the other or, under feedback, the one with the greater strength.

        The result is None if neither drives the other, or under feedback with equal or unknown strengths.
        """
        x_drives_y, y_drives_x = self.drives(x, y), self.drives(y, x)
        if x_drives_y != y_drives_x:
            return x if x_drives_y else y
        if not x_drives_y or (x, y) not in self.strengths or (y, x) not in self.strengths:
            return None
        difference = round(self.strengths[x, y] - self.strengths[y, x], 12)
        if difference == 0:
            return None
        return x if difference > 0 else y

    def describe_pair(self, x: str, y: str) -> str:
        """Return the true relation of two series as a clause."""
        return wording.describe_true_pair(
            x,
            y,
            x_drives_y=self.drives(x, y),
            y_drives_x=self.drives(y, x),
            main_driver=self.find_main_driver(x, y),
            is_confounded=(x, y) in self.confounded or (y, x) in self.confounded,
        )


def true_graph(system: str | System, /, **parameters: float) -> TrueGraph:
    """Derive the graph of a system at these parameters. A term that is multiplied by zero gives no edge.

    Parameters
    ----------
    system : str or System
        A name from :func:`causal_core.built_in_systems`, or the result of :func:`causal_core.parse_system`.
    **parameters : float
        The system's parameters, as in :func:`causal_core.simulate`.

    Returns
    -------
    TrueGraph

    Examples
    --------
    >>> set(true_graph("coupled_logistic", beta_xy=0.0, beta_yx=0.3).edges)
    {('X', 'Y')}
    """
    system = resolve_system(system)
    return build_true_graph(system, system.resolve_settings(parameters))


def build_true_graph(system: System, settings: Mapping[str, float]) -> TrueGraph:
    """Derive the graph of a system for `System.resolve_settings`'s result."""
    # A sweep builds a graph for every cell, and most cells share their edges, so each stage is cached.
    incoming_edges = tuple(
        _find_incoming_edges(system, effect, tuple((keyword, settings[keyword]) for keyword in keywords))
        for effect, keywords in _find_parameters_by_equation(system).items()
    )
    strengths = {edge: abs(settings[keyword]) for edge, keyword in system.strengths.items()}
    edges, confounded = _project_onto_observed(system, incoming_edges)
    lags = dict.fromkeys(sorted(edges), ())
    return TrueGraph(names=system.observed, lags=lags, confounded=confounded, strengths=strengths)


def fold_constants(expression: Expression, known_values: Mapping[str, float]) -> float | set[str]:
    """Evaluate an expression as far as `known_values` allows, to find terms that vanish.

    For example, ``(1 - c)*X`` is 0 at c = 1.

    Parameters
    ----------
    expression : Expression
    known_values : mapping of str to float
        The values of parameters, by keyword, and optionally of variables.

    Returns
    -------
    float or set of str
        The value, if arithmetic determines it. Otherwise the variables that it depends on, which may be none.
    """
    if isinstance(expression, float):
        return expression
    if isinstance(expression, Symbol):
        return known_values.get(expression.name, set())
    if isinstance(expression, VariableReference):
        return known_values.get(expression.variable, {expression.variable})
    function = expression.function
    arguments = [fold_constants(argument, known_values) for argument in expression.arguments]
    dependency_sets = [argument for argument in arguments if isinstance(argument, set)]
    if function in _FOLDABLE_OPERATIONS and not dependency_sets:
        return _FOLDABLE_OPERATIONS[function](*arguments)
    if (function == "*" and 0 in arguments) or (function in _ZERO_PRESERVING and arguments[0] == 0):
        return 0.0
    if function == "**" and arguments[1] == 0:
        return 1.0
    return set().union(*dependency_sets)


@lru_cache(maxsize=32)
def _find_parameters_by_equation(system: System) -> dict[str, set[str]]:
    """Return, for each variable, the keywords of the parameters in its equation."""
    return {
        variable: find_symbol_names(expression) & system.parameters.keys()
        for variable, expression in system.equations.items()
    }


@lru_cache(maxsize=1024)
def _find_incoming_edges(
    system: System, effect: str, settings: tuple[tuple[str, float], ...]
) -> frozenset[Edge]:
    """Return the edges into `effect` from any variable, given (keyword, value) pairs."""
    causes = fold_constants(system.equations[effect], dict(settings))
    return frozenset((cause, effect) for cause in causes) if isinstance(causes, set) else frozenset()


@lru_cache(maxsize=32)
def _project_onto_observed(
    system: System, incoming_edges: tuple[frozenset[Edge], ...]
) -> tuple[frozenset[Edge], frozenset[Edge]]:
    """Return the latent projection: the edges between observed variables, and the confounded pairs."""
    all_edges = frozenset().union(*incoming_edges)
    ancestors = {
        name: _find_ancestors(name, all_edges, intermediates=system.hidden) for name in system.observed
    }
    edges = frozenset(
        (cause, effect)
        for effect, causes in ancestors.items()
        for cause in causes
        if cause != effect and cause not in system.hidden
    )
    confounded = frozenset(
        (x, y)
        for x, y in combinations(system.observed, 2)
        if ancestors[x] & ancestors[y] & system.hidden and edges.isdisjoint({(x, y), (y, x)})
    )
    return edges, confounded


def _find_ancestors(name: str, edges: Collection[Edge], *, intermediates: Collection[str]) -> set[str]:
    """Return the nodes that have a directed path to `name` whose inner nodes are all in `intermediates`."""
    ancestors: set[str] = set()
    frontier = {name}
    while frontier:
        parents = {cause for cause, effect in edges if effect in frontier} - ancestors
        ancestors |= parents
        frontier = parents.intersection(intermediates)
    return ancestors
