"""Grade a method's answer against the ground truth, and classify why it is wrong.

``causal_core.studies.wording`` has a sentence for each reason code.
"""

from collections.abc import Mapping
from enum import Enum, auto
from typing import cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from causal_core.graph import Edge, Grade, Graph, Outcome, grade
from causal_core.methods.cross_mapping.pair import CrossMap
from causal_core.simulation.ground_truth import TrueGraph
from causal_core.simulation.model import OBSERVATION_NOISE, Call, System, walk_expression
from causal_core.simulation.reserved_names import DISTRIBUTIONS

_SYNCHRONY_SKILL = 0.9  # a pair is synchronised if its cross-map skill exceeds this in both directions


class SignFailure(Enum):
    """Why the sign of Δ, Δ′ or Δ″ does not identify the true driver."""

    NO_LINK = auto()
    TIE = auto()
    SYMMETRIC_FEEDBACK = auto()
    SYNCHRONY = auto()
    NOISE = auto()
    ASYMMETRIC_FEEDBACK = auto()
    WEAK_SIGNAL = auto()


class GraphFailure(Enum):
    """Why an estimated graph is undecided, has a false edge, or lacks a true edge."""

    UNDECIDED_UNDER_CONFOUNDING = auto()
    INDIRECT_PATH = auto()
    REVERSED_EDGE = auto()
    HIDDEN_CONFOUNDER = auto()
    OBSERVED_CONFOUNDER = auto()
    FALSE_POSITIVE = auto()
    FALSE_NEGATIVE = auto()


def has_noise(system: System, settings: Mapping[str, float]) -> bool:
    """Return whether ``system`` has process or observation noise. Random initial values do not count."""
    equations = {**system.maps, **system.rates}.values()
    nodes = (node for equation in equations for node in walk_expression(equation))
    has_process_noise = any(isinstance(node, Call) and node.function in DISTRIBUTIONS for node in nodes)
    return has_process_noise or bool(settings.get(OBSERVATION_NOISE.name))


def infer_edge_from_sign(value: float, names: tuple[str, ...]) -> Edge | None:
    """Return the edge that Δ, Δ′ or Δ″ implies, or None if ``value`` is zero or NaN.

    Following McCracken and Weigel (2014), a negative value means that ``names[0]`` drives ``names[1]``.
    """
    x, y = names
    if value < 0:
        return x, y
    if value > 0:
        return y, x
    return None


def classify_signs(
    values: ArrayLike, x: str, *, true_drivers: ArrayLike, is_unlinked: ArrayLike
) -> NDArray[np.str_]:
    """Classify each sign as "right", "wrong" or "undecided". Maps and single runs share this rule.

    A sign implies a single edge. It is therefore wrong on an unlinked pair. Under feedback it is graded
    against the stronger link, and is undecided if neither link is stronger.

    Parameters
    ----------
    values : array-like of float
        Δ, Δ′ or Δ″. Zero and NaN are undecided.
    x : str
        The name of the first series, which a negative value identifies as the driver.
    true_drivers : array-like of str
        The result of `TrueGraph.find_main_driver`, with an empty string for None.
    is_unlinked : array-like of bool
        Whether neither series drives the other.
    """
    signs, drivers = np.nan_to_num(np.sign(values)), np.asarray(true_drivers)
    true_signs = np.where(drivers == x, -1, 1)
    return np.select(
        [signs == 0, np.asarray(is_unlinked), drivers == "", signs == true_signs],
        ["undecided", "wrong", "undecided", "right"],
        "wrong",
    )


def find_true_link(truth: TrueGraph, x: str, y: str) -> tuple[str, bool]:
    """Return the ``true_drivers`` and ``is_unlinked`` arguments of `classify_signs` for one pair."""
    return truth.find_main_driver(x, y) or "", not truth.drives(x, y) and not truth.drives(y, x)


def grade_sign(value: float, names: tuple[str, ...], truth: TrueGraph) -> Grade:
    """Grade the edge that the sign of ``value`` implies, by the rule of `classify_signs`."""
    true_driver, is_unlinked = find_true_link(truth, *names)
    outcomes = classify_signs(value, names[0], true_drivers=true_driver, is_unlinked=is_unlinked)
    outcome = cast(Outcome, outcomes.item())
    edge = infer_edge_from_sign(value, names)
    if edge is None or outcome != "wrong":
        return Grade(outcome, frozenset(), frozenset())
    return Grade(outcome, frozenset([edge]), frozenset([edge[::-1]] if true_driver else []))


def diagnose_sign(pair: CrossMap, statistic: str, truth: TrueGraph, *, noisy: bool) -> SignFailure | None:
    """Return the likeliest reason why a sign fails, or None if it is right.

    Parameters
    ----------
    pair : CrossMap
    statistic : {"delta", "delta_prime", "delta_double_prime"}
    truth : TrueGraph
    noisy : bool
        Whether the system has noise, as `has_noise` reports.
    """
    x, y = pair.names
    value = getattr(pair, statistic)
    if grade_sign(value, pair.names, truth).outcome == "right":
        return None
    x_drives_y, y_drives_x = truth.drives(x, y), truth.drives(y, x)
    has_feedback = x_drives_y and y_drives_x
    if not x_drives_y and not y_drives_x:
        return SignFailure.NO_LINK
    if value == 0:
        return SignFailure.TIE
    if has_feedback and not truth.find_main_driver(x, y):
        return SignFailure.SYMMETRIC_FEEDBACK
    if min(pair.x_from_y, pair.y_from_x) > _SYNCHRONY_SKILL:
        return SignFailure.SYNCHRONY
    if noisy:
        return SignFailure.NOISE
    return SignFailure.ASYMMETRIC_FEEDBACK if has_feedback else SignFailure.WEAK_SIGNAL


def diagnose_graph(graph: Graph, truth: TrueGraph) -> list[GraphFailure]:
    """Return the distinct reasons why ``graph`` differs from ``truth``, in the order of its false edges.

    Missed edges are reported only if there is no false edge.
    """
    graph_grade = grade(graph, truth)
    if graph_grade.outcome == "undecided":
        is_confounded = any(set(pair) <= set(graph.names) for pair in truth.confounded)
        return [GraphFailure.UNDECIDED_UNDER_CONFOUNDING] if is_confounded else []
    if graph_grade.invented:
        reasons = (_classify_false_edge(edge, truth) for edge in sorted(graph_grade.invented))
        return list(dict.fromkeys(reasons))
    return [GraphFailure.FALSE_NEGATIVE] if graph_grade.missed else []


def _classify_false_edge(edge: Edge, truth: TrueGraph) -> GraphFailure:
    cause, effect = edge
    if truth.drives(cause, effect):
        return GraphFailure.INDIRECT_PATH
    if truth.drives(effect, cause):
        return GraphFailure.REVERSED_EDGE
    if (cause, effect) in truth.confounded or (effect, cause) in truth.confounded:
        return GraphFailure.HIDDEN_CONFOUNDER
    if any(truth.drives(name, cause) and truth.drives(name, effect) for name in truth.names):
        return GraphFailure.OBSERVED_CONFOUNDER
    return GraphFailure.FALSE_POSITIVE
