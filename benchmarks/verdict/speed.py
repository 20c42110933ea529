"""Time the verdict beside statsmodels' VAR Granger test and PCMCI+, and its growth with the table.

python -m benchmarks.verdict.speed DIRECTORY [--pcmci PYTHON] [--only FILE ...]

DIRECTORY holds real records, as for benchmarks.verdict.records. PYTHON is an interpreter that has tigramite.
"""

import argparse
import resource
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from threadpoolctl import threadpool_limits

import causal_core as cc
from benchmarks.verdict.kinds import load_kinds
from benchmarks.verdict.peers import fill_gaps, run_granger, time_peer
from benchmarks.verdict.records import read_records

PEER_TIMEOUT_RATIO = 20  # PCMCI+ is stopped at so many times the verdict's time
KINDS = {kind.name: kind for kind in load_kinds()}


def measure_seconds(function: Callable[[], object], clock: Callable[[], float] = time.perf_counter) -> float:
    """Return the time that ``function`` takes by ``clock``."""
    start_time = clock()
    function()
    return clock() - start_time


def simulate_network(rows: int, series_count: int) -> pd.DataFrame:
    """Return a table in which each series after the third is driven by two earlier ones."""
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, series_count))
    for effect in range(series_count):
        for cause in rng.choice(effect, 2, replace=False) if effect > 2 else ():
            values[:, effect] += 0.25 * np.roll(values[:, cause], rng.integers(1, 5))
        values[:, effect] = lfilter([1], [1, -0.5], values[:, effect])
    return pd.DataFrame(values).add_prefix("s")


def time_methods(frame: pd.DataFrame, python: str | None) -> dict[str, float]:
    """Return CPU seconds on one core. "external" reuses the verdict, with the first series external."""
    measure_cpu, verdicts = partial(measure_seconds, clock=time.process_time), []
    with threadpool_limits(1), patch("causal_core.parallel.CPU_COUNT", 1):
        times = {
            "verdict": measure_cpu(lambda: verdicts.append(cc.check(frame))),
            "external": measure_cpu(lambda: cc.check(frame, external=frame.columns[:1], reuse=verdicts[0])),
            "Granger": measure_cpu(partial(run_granger, fill_gaps(frame), 6)),
        }
    if python:
        max_lag = verdicts[0].study.max_lag
        times["PCMCI+"] = time_peer("pcmci", python, frame, max_lag, PEER_TIMEOUT_RATIO * times["verdict"])
    return times


def print_scaling() -> None:
    """Print the time on long and on wide tables."""
    for name in ("linear", "weakly coupled logistic maps", "Rössler drives Lorenz"):
        durations = (
            measure_seconds(partial(cc.check, KINDS[name].draw_case(rows, 0)[0]))
            for rows in (1000, 10_000, 100_000)
        )
        print(f"{name}, at 1000, 10,000 and 100,000 rows:", *(f"{seconds:.2f} s" for seconds in durations))
    for rows, series_count, target in [
        (2000, 10, None),
        (5000, 40, None),
        (1000, 100, None),
        (2000, 300, "s299"),
    ]:
        durations = measure_seconds(partial(cc.check, simulate_network(rows, series_count), target=target))
        print(f"{series_count} series × {rows} rows{', with a target' if target else ''}: {durations:.1f} s")
    print(f"Peak memory: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20:.2f} GiB")


def main() -> None:
    """Print the times and their ratios."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--pcmci", metavar="PYTHON")
    parser.add_argument("--only", nargs="+", metavar="FILE", help="these records, and not the growth")
    options = parser.parse_args()
    time_methods(simulate_network(100, 2), None)  # loads the libraries
    records = [record for record in read_records(options.directory) if record.frame.shape[1] >= 4]
    chosen = [record for record in records if record.name in (options.only or [record.name])]
    table = pd.DataFrame({record.name: time_methods(record.frame, options.pcmci) for record in chosen}).T
    total = table.sum()
    print(f"CPU seconds on one core, with Granger at 6 lags:\n{table.round(2)}")
    print(f"The verdict takes {total.verdict / total.Granger:.1f}× the time of Granger.")
    print(f"Another assumption takes {total.external / total.verdict:.0%} of the first verdict's time.")
    if options.pcmci:
        ratios = table["PCMCI+"] / table.verdict
        print(
            f"PCMCI+, at the verdict's max_lag and stopped at {PEER_TIMEOUT_RATIO}×, takes at least "
            f"{total['PCMCI+'] / total.verdict:.1f}× its time, and {ratios.min():.1f}× on {ratios.idxmin()}."
        )
    if not options.only:
        print_scaling()


if __name__ == "__main__":
    main()
