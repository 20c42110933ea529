"""Measure TiMINo's single-core speed relative to reference computations, and its scaling with the data.

python benchmarks/timino_speed.py
"""

import time
import tracemalloc
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
from pygam import LinearGAM
from scipy.spatial.distance import pdist, squareform
from threadpoolctl import threadpool_limits

import causal_core as cc
from causal_core.studies.timino_experiments import generate_dataset


def measure_cpu_time(function: Callable[[], object], repeats: int = 3) -> float:
    """Return the minimum CPU time in seconds, summed over threads."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        function()
        times.append(time.process_time() - start)
    return min(times)


def compute_dense_hsic(x: np.ndarray, y: np.ndarray) -> float:
    """Compute n × HSIC, evaluating each kernel value once and centring only one matrix."""
    distances = (pdist(series[:, None], "sqeuclidean") for series in (x, y))
    x_kernel, y_kernel = (
        squareform(np.exp(-distance / np.median(distance))) + np.eye(len(x)) for distance in distances
    )
    means = x_kernel.mean(axis=0)
    x_kernel -= means[:, None] + means - means.mean()
    return float(np.vdot(x_kernel, y_kernel)) / len(x)


def run_grid_search(frame: pd.DataFrame) -> None:
    """Fit one equation of Experiment 3 by pyGAM's grid search."""
    terms = [frame[name].shift(lag) for name in frame for lag in range(3) if (name, lag) != ("Z", 0)]
    LinearGAM().gridsearch(np.column_stack(terms)[2:], frame["Z"].to_numpy()[2:], progress=False)


def simulate_chain(series_count: int, length: int) -> pd.DataFrame:
    """Simulate the linear simulate_chain X0 → X1 → …."""
    links = (f"X{i}[t] = 0.5*X{i}[t-1] + 0.4*X{i - 1}[t-1] + normal()" for i in range(1, series_count))
    return cc.simulate(cc.parse_system("\n".join(["X0[t] = 0.5*X0[t-1] + normal()", *links])), L=length)


def main() -> None:
    """Print the time ratios, and then a Markdown table of time and memory by data size."""
    peers: dict[int, tuple[str, str, Callable[[pd.DataFrame], object]]] = {
        2: ("linear", "one dense HSIC", lambda frame: compute_dense_hsic(*frame.to_numpy().T[:2])),
        3: ("gam", "one pyGAM grid search", run_grid_search),
    }
    for experiment, (model, name, peer) in peers.items():
        frames = [generate_dataset(experiment, seed)[0] for seed in range(10)]
        timino_seconds = np.mean(
            [measure_cpu_time(partial(cc.timino, frame, model=model, max_lag=2)) for frame in frames]
        )
        peer_seconds = np.mean([measure_cpu_time(partial(peer, frame)) for frame in frames])
        print(
            f"Experiment {experiment}: {timino_seconds:.3f} s; {name}: {peer_seconds:.3f} s; "
            f"ratio {timino_seconds / peer_seconds:.2f}"
        )

    print("\n| model | series | rows | seconds | peak MB | correct |\n|---|---|---|---|---|---|")
    cases = [
        (model, series, rows) for model in ("linear", "gam") for series in (4, 12) for rows in (10**4, 10**5)
    ]
    for model, series, rows in [*cases, ("gp", 2, 1000), ("gp", 2, 10**4)]:
        frame, truth = simulate_chain(series, rows), {(f"X{i - 1}", f"X{i}") for i in range(1, series)}
        run = partial(cc.timino, frame, model=model, max_lag=2)
        cpu_seconds = measure_cpu_time(run, repeats=1)
        tracemalloc.start()
        is_correct = run().edges == truth
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(
            f"| {model} | {series} | {rows:,} | {cpu_seconds:.2f} | {peak:.0f} | {is_correct} |", flush=True
        )


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
