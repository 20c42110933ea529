"""Measure how well the verdict's score ranks the true arrows, on Lorenz-96 and on river gauges.

python -m benchmarks.verdict.ranking [DIRECTORY] [--runs 3] [--seed 100]

DIRECTORY holds records as for benchmarks.verdict.records. Those named causalrivers_* are used: each connected
set of three to five gauges is a table, and the certain links are its arrows.
"""

import argparse
from collections.abc import Iterator
from itertools import combinations, permutations
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
from scipy.integrate import odeint
from sklearn.metrics import roc_auc_score

import causal_core as cc
from benchmarks.verdict.records import read_records
from causal_core.graph import Edge

type Case = tuple[pd.DataFrame, set[Edge]]

BURN_IN_ROWS, STEP, NOISE = 1000, 0.1, 0.1


def simulate_lorenz_96(forcing: float, seed: int, series_count: int = 20, row_count: int = 250) -> Case:
    """Return a noisy record of Lorenz-96, in which each series is driven by three of its neighbours."""
    rng = np.random.default_rng(seed)
    states = odeint(
        lambda x, _: (np.roll(x, -1) - np.roll(x, 2)) * np.roll(x, 1) - x + forcing,
        rng.normal(0, 0.01, series_count),
        STEP * np.arange(BURN_IN_ROWS + row_count),
    )[BURN_IN_ROWS:]
    frame = pd.DataFrame(states + rng.normal(0, NOISE, states.shape)).add_prefix("x")
    indices = range(series_count)
    return frame, {
        (f"x{(index + offset) % series_count}", f"x{index}") for index in indices for offset in (-2, -1, 1)
    }


def list_river_cases(directory: Path) -> Iterator[Case]:
    """Yield each connected set of three to five gauges."""
    for record in read_records(directory):
        if record.name.startswith("causalrivers"):
            graph = nx.DiGraph(sorted(record.must))
            for names in (names for count in (3, 4, 5) for names in combinations(sorted(graph), count)):
                if nx.is_weakly_connected(subgraph := graph.subgraph(names)):
                    yield record.frame[list(names)], set(subgraph.edges)


def compute_auroc(frame: pd.DataFrame, truth: set[Edge]) -> float:
    """Return the area under the ROC curve of ``score`` over all ordered pairs."""
    scores = cc.check(frame).links.set_index(["cause", "effect"]).score
    pairs = list(permutations(frame.columns, 2))
    return roc_auc_score([pair in truth for pair in pairs], scores[pairs])


def main() -> None:
    """Print the mean AUROC of each kind of table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path, nargs="?")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--seed", type=int, default=100)
    options = parser.parse_args()
    seeds = range(options.seed, options.seed + options.runs)
    groups = {
        f"Lorenz-96, F = {forcing}": [simulate_lorenz_96(forcing, seed) for seed in seeds]
        for forcing in (10, 40)
    }
    if options.directory:
        groups["River gauges"] = list(list_river_cases(options.directory))
    for name, cases in groups.items():
        print(f"{name}: {np.mean([compute_auroc(*case) for case in cases]):.3f} on {len(cases)} tables")


if __name__ == "__main__":
    main()
