"""Wright's path method: the effect of a single change in the cause on the effect some steps later."""

from collections.abc import Collection

import networkx as nx
import numpy as np
from scipy.special import stdtrit

from causal_core.arrays import FloatArray, IndexArray
from causal_core.effects.adjustment import AssertedGraph
from causal_core.effects.baseline import Baseline
from causal_core.effects.table import SeriesTable
from causal_core.stats.lags import build_lag_matrix
from causal_core.stats.regression import LeastSquares, standardise
from causal_core.stats.sandwich import Estimate, SandwichFit
from causal_core.stats.trends import compute_group_means
from causal_core.validation import InputError

LaggedParent = tuple[str, int]
MAX_PATH_LAG = 24
_DEFAULT_ORDER = 2  # the lags of an arrow that has none asserted
_MIN_DEGREES_OF_FREEDOM = 10


def estimate_path_effects(
    table: SeriesTable,
    graph: AssertedGraph,
    cause: str,
    effect: str,
    lag: int,
    baseline: Baseline,
    adjust: Collection[str],
) -> tuple[Estimate, Estimate, Estimate]:
    """Return the total, direct and indirect effect of ``cause``, ``lag`` steps earlier, on ``effect``.

    Each series on a path is regressed on its lagged parents. The total is the sum over all paths of the
    product of their coefficients, and the direct effect is the coefficient of the single arrow. Intervals
    come from the delta method.
    """
    names = (nx.descendants(graph.summary, cause) | {cause}) & (
        nx.ancestors(graph.summary, effect) | {effect}
    )
    parents = {name: _list_parents(graph, name, lag) for name in sorted(names)}
    unrolled = nx.DiGraph(
        ((parent, time - delay), (name, time))
        for name in parents
        for parent, delay in parents[name]
        for time in range(delay, lag + 1)
    )
    source, target = (cause, 0), (effect, lag)
    unrolled.add_nodes_from([source, target])
    on_paths = (nx.descendants(unrolled, source) | {source}) & (nx.ancestors(unrolled, target) | {target})
    if not on_paths:
        raise InputError(
            f"The graph has no path from '{cause}' to '{effect}' at lag {lag}. Choose another lag."
        )
    unrolled = unrolled.subgraph(on_paths)
    fitted_names = sorted({name for name, _ in on_paths - {source}})
    _validate_measured(graph, fitted_names, cause, effect)

    coefficients: dict[tuple[str, LaggedParent], float] = {}
    influences: dict[tuple[str, LaggedParent], FloatArray] = {}
    degrees_of_freedom = len(table.times)
    for name in fitted_names:
        regressors = [parent for parent in parents[name] if parent[0] in graph.observed]
        regressors += [(other, delay) for other in adjust for delay in range(_DEFAULT_ORDER + 1)]
        regressors = list(dict.fromkeys(regressors))
        fit, rows, fit_dof = _fit_equation(table, name, regressors, baseline)
        degrees_of_freedom = min(degrees_of_freedom, fit_dof)
        scores = fit.influence * fit.residuals * np.sqrt(len(rows) / fit_dof)
        for parent, coefficient, score in zip(regressors, fit.coefficients, scores, strict=True):
            coefficients[name, parent] = coefficient
            influences[name, parent] = np.bincount(table.times[rows], score, table.times.max() + 1)

    # Each node carries its effect, followed by that effect's influence function.
    effects = {source: np.append(1.0, np.zeros(table.times.max() + 1))}
    for node in list(nx.topological_sort(unrolled))[1:]:
        effects[node] = np.zeros_like(effects[source])
        for previous in unrolled.predecessors(node):
            key = node[0], (previous[0], node[1] - previous[1])
            effects[node] += coefficients[key] * effects[previous]
            effects[node][1:] += effects[previous][0] * influences[key]
    key = effect, (cause, lag)
    direct = np.append(coefficients[key], influences[key]) if key in coefficients else 0 * effects[target]
    scale = standardise(table.series[effect])[1] / standardise(table.series[cause])[1]
    critical_value = stdtrit(degrees_of_freedom, 0.975)
    total_estimate, direct_estimate, indirect_estimate = (
        Estimate(
            *(
                scale * (values[0] + critical_value * np.linalg.norm(values[1:]) * np.array([0, -1, 1]))
            ).tolist()
        )
        for values in (effects[target], direct, effects[target] - direct)
    )
    return total_estimate, direct_estimate, indirect_estimate


def _list_parents(graph: AssertedGraph, name: str, lag: int) -> list[LaggedParent]:
    """List the lagged parents of ``name``. Its own past is implied, unless every arrow has a lag."""
    order = max(lag, _DEFAULT_ORDER)
    parents = [
        (parent, delay)
        for parent, _, min_lag in graph.summary.in_edges(name, data="lag")
        for delay in graph.lags[parent, name] or range(min_lag, order + 1)
    ]
    implied_lags = () if all(graph.lags.values()) else range(1, _DEFAULT_ORDER + 1)
    return parents + [(name, delay) for delay in graph.lags.get((name, name)) or implied_lags]


def _validate_measured(graph: AssertedGraph, names: list[str], cause: str, effect: str) -> None:
    """Raise if one of ``names`` is unmeasured, or has an unmeasured parent with other arrows."""
    for name in names:
        linked = [parent for parent in graph.summary.predecessors(name) if graph.summary.degree(parent) > 1]
        if unmeasured := [node for node in [name, *linked] if node not in graph.observed]:
            raise InputError(
                f"The graph cannot identify the paths from '{cause}' to '{effect}': they depend on "
                f"'{unmeasured[0]}', which the table does not have. Add it, or remove its arrows."
            )


def _fit_equation(
    table: SeriesTable, name: str, regressors: list[LaggedParent], baseline: Baseline
) -> tuple[SandwichFit, IndexArray, int]:
    """Regress a standardised series on its parents. Return the fit, its rows and degrees of freedom."""
    names = sorted({name, *(parent for parent, _ in regressors)})
    values = np.column_stack([standardise(table.series[other])[0] for other in names])
    lags = [0, *(delay for _, delay in regressors)]
    rows = np.flatnonzero(table.is_selected)
    rows = rows[
        (rows >= max(lags)) & (table.replicates[np.maximum(rows - max(lags), 0)] == table.replicates[rows])
    ]
    columns = [names.index(other) for other, _ in [(name, 0), *regressors]]
    design = build_lag_matrix(values, rows, lags, columns=columns)
    is_complete = ~np.isnan(design).any(axis=1)
    rows = rows[is_complete]
    design = np.hstack([design[is_complete], baseline.build_matrix(table.times)[rows]])
    degrees_of_freedom = len(rows) - len(np.unique(table.replicates[rows])) - design.shape[1]
    if degrees_of_freedom < _MIN_DEGREES_OF_FREEDOM:
        raise InputError(f"'{name}' has too few complete rows for its equation. Select more, or fewer lags.")
    for column in design.T:
        column -= compute_group_means(column, table.replicates[rows])
    controls = LeastSquares.from_blocks(design[:, 0], design[:, len(lags) :])
    partialled = controls.residualise(design[:, 1 : len(lags)])
    fit = SandwichFit.from_residualised(controls.residuals, partialled, np.zeros(len(rows)))
    return fit, rows, degrees_of_freedom + design.shape[1] - len(regressors) - controls.rank + 1
