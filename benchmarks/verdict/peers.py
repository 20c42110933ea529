"""Run one peer at its usual settings. It imports nothing of ours, so any environment can run it.

python peers.py NAME TABLES.npz MAX_LAG    prints, for each table, its edges as pairs of column numbers
python peers.py NAME TABLES.npz MAX_LAG LIMIT    prints the CPU seconds on the first table, up to that limit
"""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
import warnings
from contextlib import suppress
from itertools import permutations
from pathlib import Path

import numpy as np


def run_granger(values: np.ndarray, max_lag: int) -> list[tuple[int, int]]:
    """Return the edges of statsmodels' VAR Granger test, with the order chosen by AIC."""
    from statsmodels.tsa.api import VAR

    model = VAR(values)
    feasible_lag = min(max_lag, len(values) // (values.shape[1] + 2) - 1)
    fit = model.fit(max(1, model.select_order(feasible_lag).aic))
    pairs = permutations(range(values.shape[1]), 2)
    return [(cause, effect) for cause, effect in pairs if fit.test_causality(effect, cause).pvalue < 0.05]


def run_pcmci(values: np.ndarray, max_lag: int) -> list[tuple[int, int]]:
    """Return the oriented edges of tigramite's PCMCI+."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    graph = PCMCI(DataFrame(values), ParCorr()).run_pcmciplus(tau_max=max_lag, pc_alpha=0.01)["graph"]
    return [pair for pair in permutations(range(values.shape[1]), 2) if "-->" in graph[pair]]


def run_lingam(values: np.ndarray, max_lag: int) -> list[tuple[int, int]]:
    """Return the edges of lingam's VAR-LiNGAM."""
    from lingam import VARLiNGAM

    feasible_lag = min(max_lag, len(values) // (values.shape[1] + 2) - 1)
    weights = np.abs(VARLiNGAM(lags=feasible_lag).fit(values).adjacency_matrices_).sum(axis=0)
    return [
        (cause, effect) for cause, effect in permutations(range(len(weights)), 2) if weights[effect, cause]
    ]


def fill_gaps(frame) -> np.ndarray:
    """Interpolate gaps, which the peers do not accept."""
    return frame.reset_index(drop=True).interpolate(limit_direction="both").to_numpy()


def _run_in_subprocess(name: str, python: str, frames: list, *settings: float):
    """Return this file's output from the interpreter ``python``."""
    with tempfile.TemporaryDirectory() as directory:
        np.savez(tables := Path(directory) / "tables.npz", *map(fill_gaps, frames))
        command = [python, __file__, name, str(tables), *map(str, settings)]
        serial = os.environ | {"OPENBLAS_NUM_THREADS": "1"}
        process = subprocess.run(command, stdout=subprocess.PIPE, check=True, env=serial)
    return json.loads(process.stdout)


def time_peer(name: str, python: str, frame, max_lag: int, limit: float) -> float:
    """Return the peer's CPU seconds on ``frame``, up to ``limit``."""
    return _run_in_subprocess(name, python, [frame], max_lag, limit)


def find_peer_edges(name: str, python: str, frames: list, max_lag: int) -> list[set]:
    """Return the peer's edges for each frame."""
    answers = _run_in_subprocess(name, python, frames, max_lag)
    return [
        {(frame.columns[cause], frame.columns[effect]) for cause, effect in edges}
        for frame, edges in zip(frames, answers, strict=True)
    ]


def _find_edges(peer, values: np.ndarray, max_lag: int) -> list[tuple[int, int]]:
    try:
        return peer((values - values.mean(axis=0)) / values.std(axis=0), max_lag)
    except (np.linalg.LinAlgError, ValueError):  # exact dynamics: counted as no claim
        return []


def _measure_seconds(peer, values: np.ndarray, max_lag: int, limit: float) -> float:
    _find_edges(peer, values[:100, :2], 1)  # loads the library
    signal.signal(signal.SIGPROF, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_PROF, limit)
    start_time = time.process_time()
    with suppress(KeyboardInterrupt):
        _find_edges(peer, values, max_lag)
    signal.setitimer(signal.ITIMER_PROF, 0)
    return time.process_time() - start_time


def main() -> None:
    """Print the result as JSON."""
    warnings.simplefilter("ignore")
    name, file, max_lag, *limit = sys.argv[1:]
    peer, tables = (
        {"granger": run_granger, "pcmci": run_pcmci, "lingam": run_lingam}[name],
        list(np.load(file).values()),
    )
    if limit:
        print(_measure_seconds(peer, tables[0], int(max_lag), float(limit[0])))
    else:
        print(json.dumps([_find_edges(peer, values, int(max_lag)) for values in tables]))


if __name__ == "__main__":
    main()
