"""Compare PCMCI+, transfer entropy and cross-correlation with their peers, and measure their error rates.

    python benchmarks/methods.py pcmci [CSV ...]    agreement with tigramite, and the ratio of CPU times
    python benchmarks/methods.py entropy            CPU time beside infomeasure and ennemi
    python benchmarks/methods.py levels             false and true arrows on simulated pairs
    python benchmarks/methods.py speed              every registered method, on a small and a large table

Install tigramite, infomeasure and ennemi in a separate environment: they are no dependencies of the project.
"""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import causal_core as cc
from causal_core.methods.measurements import select_measurements

MISSING_FLAG = 1e30
RECORD_ROWS, RECORD_SERIES = 1500, 6
PAIR_EQUATIONS = {
    "independent, slow": "x[t] = 0.95*x[t-1] + normal()\ny[t] = 0.95*y[t-1] + normal()",
    "linear": "x[t] = 0.6*x[t-1] + uniform(-1, 1)\ny[t] = 0.4*y[t-1] + 0.8*x[t-2] + 0.5*uniform(-1, 1)",
    "linear, slow": "x[t] = 0.95*x[t-1] + normal()\ny[t] = 0.8*y[t-1] + x[t-1] + normal()",
    "quadratic": "x[t] = 0.5*x[t-1] + normal()\ny[t] = 0.4*y[t-1] + 0.5*x[t-1]^2 + normal()",
}


def measure_cpu_time[Result](function: Callable[[], Result], repeats: int = 1) -> tuple[Result, float]:
    """Return the result of ``function``, and its smallest CPU time in seconds."""
    durations = []
    for _ in range(repeats):
        start = time.process_time()
        result = function()
        durations.append(time.process_time() - start)
    return result, min(durations)


def simulate_network(series_count: int, row_count: int, seed: int) -> pd.DataFrame:
    """Simulate a stable linear network with 1.5 links a series, at lags 0 to 2."""
    rng = np.random.default_rng(seed)
    weights = np.zeros((3, series_count, series_count))  # lag, effect, cause
    weights[1] = np.diag(rng.uniform(0.2, 0.8, series_count))
    for _ in range(3 * series_count // 2):
        cause, effect = np.sort(rng.choice(series_count, 2, replace=False))
        weights[rng.integers(3), effect, cause] = rng.choice([-1, 1]) * rng.uniform(0.15, 0.5)
    mixing = np.linalg.inv(np.eye(series_count) - weights[0])
    values = rng.normal(size=(row_count + 100, series_count))
    for row in range(2, len(values)):
        values[row] = mixing @ (values[row] + weights[1] @ values[row - 1] + weights[2] @ values[row - 2])
    return pd.DataFrame(values[100:, rng.permutation(series_count)]).rename(columns=str)


def run_tigramite(frame: pd.DataFrame, max_lag: int) -> dict[tuple[str, str, int], str]:
    """Return the orientation of each link that tigramite's PCMCI+ finds."""
    from tigramite.data_processing import DataFrame
    from tigramite.independence_tests.parcorr import ParCorr
    from tigramite.pcmci import PCMCI

    flag = MISSING_FLAG if frame.isna().any(axis=None) else None
    search = PCMCI(DataFrame(frame.fillna(MISSING_FLAG).to_numpy(copy=True), missing_flag=flag), ParCorr())
    marks = search.run_pcmciplus(tau_max=max_lag, pc_alpha=0.01)["graph"]
    orientations = {"-->": "directed", "o-o": "unoriented", "x-x": "conflicting"}
    return {
        (frame.columns[cause], frame.columns[effect], lag): orientations[mark]
        for (cause, effect, lag), mark in np.ndenumerate(marks)
        if mark == "-->" or (mark in orientations and cause < effect)
    }


def compare_pcmci(paths: list[Path]) -> None:
    """Print the links on which both programs agree, of those that either finds, and the speed ratio."""
    frames = {}
    for path in paths:
        columns = select_measurements(cc.read_table(path).frame.iloc[:RECORD_ROWS, :RECORD_SERIES])
        frames[path.stem] = pd.DataFrame(columns.values, columns=columns.names)
    if not paths:
        for shape in [(2, 500), (5, 500), (10, 1000), (5, 20_000), (20, 1000)]:
            for seed in range(2):
                frames[f"{shape}, seed {seed}"] = simulate_network(*shape, seed)
        frame = simulate_network(5, 1000, 2)
        frames["5% missing"] = frame.mask(np.random.default_rng(0).random(frame.shape) < 0.05)
    run_tigramite(simulate_network(2, 100, 0), 1)  # its import is not timed
    rows = {}
    for name, frame in frames.items():
        try:
            graph, seconds = measure_cpu_time(partial(cc.pcmci, frame, max_lag=4), 3)
        except cc.InputError as error:
            print(name, error)
            continue
        expected, peer_seconds = measure_cpu_time(partial(run_tigramite, frame, 4))
        actual = {link[:3]: link.orientation for link in graph.time_links}
        link_count = len({(frozenset(link[:2]), 0) if link[2] == 0 else link for link in actual | expected})
        rows[name] = len(actual.items() & expected.items()), link_count, 1e3 * seconds, peer_seconds / seconds
    table = pd.DataFrame(rows.values(), list(rows), ["same", "links", "ms", "ratio"])
    print(table.round(1).to_string())
    print(f"{table.same.sum()} of {table.links.sum()} links; median ratio {table.ratio.median():.0f}")


def compare_entropy() -> None:
    """Print the CPU time of both directions' estimates, without a test and with 19 surrogates."""
    import ennemi
    import infomeasure

    def run_infomeasure(x: np.ndarray, y: np.ndarray) -> float:
        return infomeasure.transfer_entropy(x, y, approach="ksg", k=4, noise_level=0)

    def run_ennemi(x: np.ndarray, y: np.ndarray) -> float:
        return ennemi.estimate_mi(y, x, lag=1, cond=y, cond_lag=1, k=4, max_threads=1).item()

    system = cc.parse_system("x[t] = normal()\ny[t] = 0.5*y[t-1] + x[t-1] + normal()")
    print(f"closed form {np.log(2) / 2:.4f}")
    for row_count in (300, 1000, 5000, 30_000):
        frame = cc.simulate(system, L=row_count)
        x, y = ((frame - frame.mean()) / frame.std()).to_numpy().T
        estimate = partial(cc.transfer_entropy, frame, max_lag=1, max_rows=row_count)
        graph, seconds = measure_cpu_time(partial(estimate, surrogates=0), 3)
        _, test_seconds = measure_cpu_time(partial(estimate, surrogates=19))
        print(f"{row_count} rows: {graph.values['x', 'y']:.4f}, {seconds:.4f} s, tested {test_seconds:.3f} s")
        for peer in (run_infomeasure, run_ennemi):
            value, forward_seconds = measure_cpu_time(partial(peer, x, y), 2)
            peer_seconds = forward_seconds + measure_cpu_time(partial(peer, y, x), 2)[1]
            # A peer's test costs an estimate for each surrogate. Ours has a second null, but stops early.
            ratios = f"{peer_seconds / seconds:.1f}, tested {20 * peer_seconds / test_seconds:.1f}"
            print(f"  {peer.__name__}: {value:.4f}, ratio {ratios}")


def measure_levels(seed_count: int = 100) -> None:
    """Print the percentage of runs with the arrow x → y and with the false arrow y → x, on 500 rows."""
    methods = {
        key: partial(cc.run_method, key)
        for key in ("pcmci", "nonlinear_pcmci", "transfer_entropy", "cross_correlation")
    }
    methods["raw correlation"] = partial(cc.cross_correlation, prewhiten=False)
    for name, equations in PAIR_EQUATIONS.items():
        frames = [cc.simulate(cc.parse_system(equations), L=500, seed=seed) for seed in range(seed_count)]
        for key, method in methods.items():
            edges = [edge for frame in frames for edge in method(frame, max_lag=3).edges]
            forward, reverse = (edges.count(edge) / seed_count for edge in [("x", "y"), ("y", "x")])
            print(f"{name:18} {key:18} {forward:4.0%} {reverse:4.0%}")


def measure_speed() -> None:
    """Print each method's CPU time in milliseconds, after a first call that loads it."""
    frames = [simulate_network(*shape, 0) for shape in [(2, 500), (4, 2000), (4, 50_000)]]
    print(f"{'':18}", *(f"{frame.shape!s:>11}" for frame in frames))
    for spec in cc.list_methods():
        spec.run(frames[0])
        durations = [measure_cpu_time(partial(spec.run, frame))[1] for frame in frames]
        print(f"{spec.key:18}", *(f"{1e3 * seconds:11.1f}" for seconds in durations))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("benchmark", choices=["pcmci", "entropy", "levels", "speed"])
    parser.add_argument("paths", nargs="*", type=Path)
    arguments = parser.parse_args()
    benchmarks = {
        "pcmci": partial(compare_pcmci, arguments.paths),
        "entropy": compare_entropy,
        "levels": measure_levels,
        "speed": measure_speed,
    }
    benchmarks[arguments.benchmark]()
