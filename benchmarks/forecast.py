"""Benchmark forecasting against kEDM and pyEDM on one core, and check that the predictions agree.

pip install '.[peers]'
python benchmarks/forecast.py

Each ratio is the peer's best CPU time over ours, so above 1 we are faster. Ours includes the input checks and
ρ. The bracket holds the largest difference between the predictions. kEDM works in single precision.
"""

import os

os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OMP_PROC_BIND": "false"}

import time
from functools import partial

import kedm
import numpy as np
import pandas as pd
import pyEDM

import causal_core as cc
from causal_core import parallel

THETA = 2.0
MAX_PYEDM_ROWS = {"simplex": 10_000, "s_map": 1000}
# (method, rows, E, horizon count)
JOBS = [
    *(("simplex", L, E, 1) for L in (1000, 3000, 10_000, 30_000) for E in (2, 6)),
    ("simplex", 1000, 3, 10),
    *(("s_map", L, E, 1) for L in (300, 1000, 5000) for E in (2, 6)),
]


def measure_time(function, budget_seconds=0.15):
    """Return the minimum CPU time over as many calls as fit in ``budget_seconds``, and the result."""
    times = []
    while sum(times) < budget_seconds or (len(times) < 2 and times[0] < 1):
        start = time.process_time()
        result = function()
        times.append(time.process_time() - start)
    return min(times), result


def run_ours(frame, method, E, horizons):
    """Forecast the second half of Y from the first."""
    theta = THETA if method == "s_map" else None
    result = cc.forecast(
        frame, "Y", method=method, E=E, horizon=horizons, theta=theta, train_rows=len(frame) // 2
    )
    return result, result.rho


def run_kedm(frame, method, E, horizons):
    """Return kEDM's predictions at the first horizon, after computing all."""
    values, train_rows = frame.Y.to_numpy(), len(frame) // 2
    predict = kedm.simplex if method == "simplex" else partial(kedm.smap, theta=THETA)
    library, queries = values[:train_rows], values[train_rows - E : -1]
    results = [predict(library, queries, target=library, E=E, Tp=horizon) for horizon in horizons]
    return results[0]


def run_pyedm(frame, method, E, horizons):
    """Return pyEDM's predictions at the first horizon, after computing all."""
    table, train_rows = pd.DataFrame({"time": range(len(frame)), "Y": frame.Y.to_numpy()}), len(frame) // 2
    options = {
        "columns": "Y",
        "target": "Y",
        "lib": [1, train_rows],
        "pred": [train_rows, len(frame) - 1],
        "E": E,
    }
    results = []
    for horizon in horizons:
        if method == "simplex":
            results.append(pyEDM.Simplex(table, Tp=horizon, kdWorkers=1, **options))
        else:  # by default, pyEDM omits the farthest state
            state_count = train_rows - (E - 1) - horizon
            result = pyEDM.SMap(table, Tp=horizon, theta=THETA, knn=state_count, kdWorkers=1, **options)
            results.append(result["predictions"])
    return results[0]["Predictions"].dropna().to_numpy()


def main():
    """Print a Markdown table with a row for each job."""
    parallel.CPU_COUNT = 1
    print("| job | our time | kEDM | pyEDM |\n|---|---|---|---|")
    for method, L, E, horizon_count in JOBS:
        frame = cc.simulate("coupled_logistic", L=L, observation_noise=0.1, seed=0)
        arguments = frame, method, E, range(1, horizon_count + 1)
        run_ours(*arguments)  # loads the compiled kernels
        our_time, (result, _) = measure_time(partial(run_ours, *arguments))
        cells = []
        for run_peer in [run_kedm, run_pyedm] if MAX_PYEDM_ROWS[method] >= L else [run_kedm]:
            peer_time, predictions = measure_time(partial(run_peer, *arguments))
            difference = np.abs(predictions - result.predictions.to_numpy()).max()
            cells.append(f"{peer_time / our_time:.1f}× ({difference:.0e})")
        job = f"{method}, {L:,} rows, E = {E}, horizons 1 to {horizon_count}"
        print(f"| {job} | {1000 * our_time:.2f} ms | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
