"""Datasets, published results and scoring for Experiments 1 to 6 of the TiMINo paper.

The paper is Peters, Janzing and Schölkopf (2013), "Causal inference on time series using restricted
structural equation models".
"""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from causal_core.graph import Edge, Graph, hamming_distance
from causal_core.methods.registry import get_method
from causal_core.parallel import map_parallel
from causal_core.simulation.ground_truth import true_graph
from causal_core.simulation.model import System
from causal_core.simulation.parser import parse_system
from causal_core.simulation.simulate import simulate
from causal_core.validation import InputError, validate_integer

SERIES_LENGTHS = {1: 1000, 2: 2000, 3: 500, 4: 1000, 5: 1000, 6: 1000}  # by experiment number
DEFAULT_MAX_LAG = 2
SINK_DELAY = 3  # the number of steps by which Experiment 6 delays its last series
_EDGE_PROBABILITY = 0.6  # of the random graphs in Experiment 6
_MAX_NODES = 12
# The options that make a method run as in the paper and its code, by registry key.
_PUBLISHED_OPTIONS: dict[str, dict[str, Any]] = {
    "timino": {"published": True},
    "granger": {"criterion": "aic"},
    "nonlinear_granger": {"criterion": "aic"},
}


@dataclass(frozen=True)
class Variant:
    """A registered method with the options that one row of the paper's results uses."""

    method_key: str
    options: Mapping[str, Any] = field(default_factory=dict)


VARIANTS = {
    "TiMINo-linear": Variant("timino"),
    "TiMINo-GAM": Variant("timino", {"model": "gam"}),
    "TiMINo-GP": Variant("timino", {"model": "gp"}),
    "TiMINo-linear, cross-correlation": Variant("timino", {"test": "correlation"}),
    "TiMINo-GAM, cross-correlation": Variant("timino", {"model": "gam", "test": "correlation"}),
    "TiMINo-GAM, cross-correlation then HSIC": Variant(
        "timino", {"model": "gam", "test": "correlation_then_hsic"}
    ),
    "TiMINo-GAM, HSIC alone": Variant("timino", {"model": "gam", "test": "hsic"}),
    "TiMINo-GAM, shifted": Variant("timino", {"model": "gam", "max_shift": SINK_DELAY}),
    "Granger": Variant("granger"),
    "Nonlinear Granger": Variant("nonlinear_granger"),
    "TS-LiNGAM": Variant("var_lingam"),
    "Phase slope index": Variant("phase_slope"),
}

# By experiment number and variant. Tables 1 and 2 give correct / wrong / undecided in percent; the
# other experiments have only the statements in the paper's text.
PUBLISHED_RESULTS: Mapping[int, Mapping[str, str]] = {
    1: {
        "TiMINo-linear": "undecided",
        "TiMINo-linear, cross-correlation": "wrong at a = 0",
        "Granger": "wrong",
        "TS-LiNGAM": "wrong",
    },
    2: {"TiMINo-linear": "83 / 7 / 10", "Granger": "13 / 87 / 0", "TS-LiNGAM": "19 / 81 / 0"},
    3: {
        "TiMINo-linear": "0 / 0 / 100",
        "TiMINo-GAM": "95 / 1 / 4",
        "TiMINo-GP": "94 / 1 / 5",
        "Granger": "69 / 31 / 0",
        "Nonlinear Granger": "0 / 100 / 0",
        "TS-LiNGAM": "12 / 88 / 0",
    },
    4: {
        "TiMINo-linear": "mostly undecided",
        "TiMINo-GAM": "mostly undecided",
        "TiMINo-GP": "reliable on long series",
        "Granger": "over 90 wrong",
        "Nonlinear Granger": "mostly correct",
        "TS-LiNGAM": "over 90 wrong",
    },
    5: {
        "TiMINo-GAM": "correct",
        "TiMINo-GAM, HSIC alone": "correct",
        "TiMINo-GAM, cross-correlation": "no link",
    },
    6: {
        "TiMINo-GAM": "SHD 0.71, 79 undecided",
        "TiMINo-GAM, shifted": "SHD 0.70, 18 undecided",
        "Granger": "SHD 1.73",
    },
}


@dataclass(frozen=True)
class Score:
    """The outcomes of repeated runs.

    Attributes
    ----------
    runs : int
        The number of runs.
    correct, wrong, undecided : float
        Percentages of the runs.
    hamming : float
        The mean structural Hamming distance of the decided runs, or NaN if there are none.
    """

    runs: int
    correct: float
    wrong: float
    undecided: float
    hamming: float


def generate_dataset(
    number: int, seed: int, *, L: int | None = None, **settings: Any
) -> tuple[pd.DataFrame, set[Edge]]:
    """Simulate one dataset of an experiment.

    Parameters
    ----------
    number : int
        The experiment, from 1 to 6.
    seed : int
        Determines the noise, the column order and any random coefficients.
    L : int, optional
        The number of rows. By default, the paper's.
    **settings
        The system's parameters, such as ``a`` in Experiment 1. Experiment 6 takes ``nodes`` and
        ``delay``, in steps; a negative delay records the sink ahead of its causes.

    Returns
    -------
    frame : DataFrame of shape (L, series_count)
        The series, in shuffled order.
    edges : set of (str, str)
        The true edges.

    Examples
    --------
    >>> frame, edges = generate_dataset(5, seed=0, L=100)
    >>> frame.shape, edges
    ((100, 2), {('X', 'Y')})
    """
    number = validate_integer("number", number, 1, len(SERIES_LENGTHS))
    rng = np.random.default_rng([number, validate_integer("seed", seed, 0)])
    system: str | System = f"timino_{number}"
    if number == 2:
        settings = {f"A{index}": _draw_coefficient(rng, 0.2, 0.8) for index in range(1, 9)} | settings
    elif number == 6:
        system = parse_system(_generate_shifted_equations(rng, **settings))
        settings = {}
    frame = simulate(system, L=L or SERIES_LENGTHS[number], seed=int(rng.integers(2**31)), **settings)
    return frame[rng.permutation(frame.columns)], set(true_graph(system, **settings).edges)


def is_timino_variant(method: str) -> bool:
    """Return whether ``method``, a key of ``VARIANTS``, runs TiMINo."""
    return VARIANTS[method].method_key == "timino"


def run_variant(
    method: str, frame: pd.DataFrame, *, max_lag: int = DEFAULT_MAX_LAG, published: bool = False
) -> Graph:
    """Run ``method``, a key of ``VARIANTS``, on ``frame``.

    If ``published`` is true, TiMINo runs without additions, and AIC selects Granger's order.
    """
    variant = VARIANTS[method]
    spec = get_method(variant.method_key)
    options = spec.select_options(max_lag=max_lag) | dict(variant.options)
    if published:
        options |= _PUBLISHED_OPTIONS.get(spec.key, {})
    return spec.run(frame, **options)


def compute_hamming_distances(
    number: int,
    method: str,
    seeds: Iterable[int],
    *,
    published: bool = False,
    executor: Executor | None = None,
    **settings: Any,
) -> Iterator[int | None]:
    """Run a method on a dataset for each seed, and yield each graph's distance from the truth.

    Parameters
    ----------
    number : int
        The experiment, from 1 to 6.
    method : str
        A key of ``VARIANTS``.
    seeds : iterable of int
    published : bool
        As in `run_variant`.
    executor : concurrent.futures.Executor, optional
        Runs the datasets. By default, this machine's cores.
    **settings
        As in `generate_dataset`.

    Yields
    ------
    int or None
        The structural Hamming distance, or None if the method is undecided.
    """
    if method not in VARIANTS:
        raise InputError(f"method is {method!r}. Give one of: {'; '.join(VARIANTS)}.")
    run_seed = partial(_run_seed, number, method, published, settings)
    return map_parallel(run_seed, seeds, executor=executor, holds_gil=True)


def compute_distance(graph: Graph, true_edges: set[Edge]) -> int | None:
    """Return the structural Hamming distance from ``true_edges``, or None if ``graph`` is undecided."""
    return hamming_distance(graph.edges, true_edges) if graph.decided else None


def summarize_distances(distances: Iterable[int | None]) -> Score:
    """Summarise the values that `compute_hamming_distances` yields.

    Examples
    --------
    >>> summarize_distances([0, 0, 3, None])
    Score(runs=4, correct=50.0, wrong=25.0, undecided=25.0, hamming=1.0)
    """
    distances = list(distances)
    decided = [distance for distance in distances if distance is not None]
    correct_count = decided.count(0)
    denominator = max(len(distances), 1)
    return Score(
        runs=len(distances),
        correct=100 * correct_count / denominator,
        wrong=100 * (len(decided) - correct_count) / denominator,
        undecided=100 * (len(distances) - len(decided)) / denominator,
        hamming=sum(decided) / len(decided) if decided else np.nan,
    )


def _run_seed(number: int, method: str, published: bool, settings: dict[str, Any], seed: int) -> int | None:
    frame, true_edges = generate_dataset(number, seed, **settings)
    return compute_distance(run_variant(method, frame, published=published), true_edges)


def _draw_coefficient(rng: np.random.Generator, low: float, high: float) -> float:
    """Draw a magnitude uniformly from [low, high), with a random sign."""
    return float(rng.choice([-1, 1]) * rng.uniform(low, high))


def _generate_shifted_equations(rng: np.random.Generator, nodes: int = 3, delay: int = SINK_DELAY) -> str:
    """Write the equations of a random acyclic system for Experiment 6.

    The paper specifies neither the lags nor the noise. Every input has lag 1, and the noise is N(0, 1).
    """
    names = [f"X{index + 1}" for index in range(validate_integer("nodes", nodes, 2, _MAX_NODES))]
    edges = {edge for edge in combinations(names, 2) if rng.random() < _EDGE_PROBABILITY}
    lines = ["warmup 100"]
    for effect in names:
        parents = [f"{cause}[t-1]" for cause in names if cause == effect or (cause, effect) in edges]
        terms = [
            f"({_draw_coefficient(rng, 0.2, 0.5)})*{basis_function}"
            for parent in parents
            for basis_function in (f"max({parent}, -0.1)", f"sign({parent})*sqrt(abs({parent}))")
        ]
        lines.append(f"{effect}[t] = {' + '.join(terms)} + normal()")
    delayed_names = names[-1:] if delay > 0 else names[:-1]
    lines += [f"delay {name} = {abs(delay)}" for name in delayed_names]
    return "\n".join(lines)
