"""Benchmark cross-mapping against other packages on the same cores, and check that the results agree.

pip install '.[peers]'
python benchmarks/cross_mapping.py [pairs] [heat_map] [convergence] [all_pairs] [cores] [growth]

Each figure is the peer's best wall time over ours, so above 1 we are faster. The bracket holds the largest
difference in ρ. Tied series are not compared, as each program has its own rule for ties.
"""

import itertools
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import fastccm
import numpy as np
import pandas as pd
import pyEDM
from scipy.spatial import cKDTree

import causal_core as cc
from causal_core import parallel

os.environ["OMP_PROC_BIND"] = "false"  # or importing kEDM pins this process to one core
import kedm

# Past these lengths a peer takes many seconds a pair, and SciPy is far ahead of it.
MAX_LENGTHS = {"SciPy": 100_000, "kEDM": 10_000, "FastCCM": 10_000, "pyEDM": 2000}
THREAD_POOL = ThreadPoolExecutor(parallel.CPU_COUNT)
FAST_CCM = fastccm.PairwiseCCM()


def measure_time(function, budget_seconds=0.8):
    """Return the minimum time over as many calls as fit in ``budget_seconds``, and the result."""
    times = []
    while (
        not times or (sum(times) < budget_seconds and len(times) < 2000) or (len(times) < 3 and times[0] < 4)
    ):
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), np.asarray(result, dtype=float)


def compare_times(job, run_ours, peers, *, compare=True, fraction=1.0):
    """Print one row. Peers that compute only the first ``fraction`` of the results are scaled up."""
    our_time, our_result = measure_time(run_ours)
    cells = []
    for name, function in peers.items():
        peer_time, result = measure_time(function)
        our_subset = our_result[tuple(map(slice, result.shape))]
        difference = f" ({np.nanmax(np.abs(our_subset - result)):.0e})" if compare else ""
        cells.append(f"{name} {peer_time / fraction / our_time:.1f}×{difference}")
    print(f"| {job} | {1000 * our_time:.2f} ms | {' | '.join(cells)} |", flush=True)


def generate_pair(kind, L, seed=11):
    """Return a "chaotic", "noisy" or "tied" pair of series, with shape (2, L)."""
    rng = np.random.default_rng(seed)
    if kind == "chaotic":
        return cc.simulate("coupled_logistic", L=L, r_x=3.91, beta_yx=0.13).to_numpy().T.copy()
    if kind == "noisy":
        return cc.simulate("linear", L=L, seed=seed, observation_noise=0.5).to_numpy().T.copy()
    return rng.poisson(2, (2, L)).astype(float)


def build_vectors(source, E, extra=None):
    """Return the delay vectors of ``source``, with the present value of ``extra`` for PAI."""
    columns = [source[E - 1 - delay : len(source) - delay] for delay in range(E)]
    return np.column_stack(columns if extra is None else [*columns, extra[E - 1 :]])


def compute_scipy_rho(target, points, E, workers=1):
    """Compute the cross-map skill with SciPy's k-d tree."""
    distances, indices = cKDTree(points).query(points, E + 2, workers=workers)
    weights = np.exp(-distances[:, 1:] / np.maximum(distances[:, 1:2], 1e-300))
    target = target[E - 1 :]
    return np.corrcoef(target, (weights * target[indices[:, 1:]]).sum(axis=1) / weights.sum(axis=1))[0, 1]


def compute_fast_ccm_rho(target, points, E):
    """Compute the cross-map skill with FastCCM."""
    return FAST_CCM.score_matrix([points], [target[E - 1 :, None]], nbrs_num=E + 1).item()


def compute_pyedm_rho(target, source, E):
    """Compute the cross-map skill with pyEDM."""
    frame, span = pd.DataFrame({"t": range(len(source)), "a": source, "b": target}), [1, len(source)]
    table = pyEDM.Simplex(dataFrame=frame, columns="a", target="b", lib=span, pred=span, E=E, Tp=0)
    return table["Observations"].corr(table["Predictions"])


def benchmark_pairs():
    """Time one pair, for each kind of series, length and E."""

    def run_ours(x, y, E):
        pair = cc.cross_map(x, y, E=E)
        return pair.x_from_y, pair.y_from_x

    def compute_both_directions(compute_rho, x, y, E):
        return compute_rho(x, y, E), compute_rho(y, x, E)

    grid = [*itertools.product([100, 1000, 10_000, 100_000], [2, 6, 10]), (2000, 6)]
    for kind, (L, E) in itertools.product(["chaotic", "noisy", "tied"], grid):
        workers = parallel.CPU_COUNT if L * E >= 5000 else 1  # below that, SciPy's threads slow it down
        peers = {
            "SciPy": lambda target, source, E, workers=workers: compute_scipy_rho(
                target, build_vectors(source, E), E, workers
            ),
            "kEDM": lambda target, source, E: kedm.eval_simplex(source, source, target=target, E=E, Tp=0),
            "FastCCM": lambda target, source, E: compute_fast_ccm_rho(target, build_vectors(source, E), E),
            "pyEDM": compute_pyedm_rho,
        }
        x, y = generate_pair(kind, L)
        peers = {
            name: partial(compute_both_directions, compute_rho, x, y, E)
            for name, compute_rho in peers.items()
            if MAX_LENGTHS[name] >= L
        }
        compare_times(
            f"One pair, {kind}, L = {L:,}, E = {E}", partial(run_ours, x, y, E), peers, compare=kind != "tied"
        )


def benchmark_heat_map():
    """Time a sweep. The peers get precomputed series, and only every tenth cell.

    kEDM has no PAI. Its equivalent searches the same points for two neighbours instead of four, so that
    is timed, but only its Δ is compared. It is also timed on Δ alone, which is half the job.
    """
    steps = np.linspace(0, 0.8, 50)
    cells = [cc.simulate("coupled_logistic", beta_xy=a, beta_yx=b) for a in steps for b in steps[1::10]]
    cells = [((frame - frame.mean()) / frame.std()).to_numpy().T.copy() for frame in cells]

    def run_ours():
        table = cc.sweep("coupled_logistic", {"beta_xy": steps, "beta_yx": steps}, L=1000, E=3)
        return table[["delta", "delta_prime"]].to_numpy()[1::10]

    def compute_differences(compute_rho, cell):
        x, y = cell
        delta = compute_rho(y, build_vectors(x, 3), 3) ** 2 - compute_rho(x, build_vectors(y, 3), 3) ** 2
        return delta, compute_rho(y, build_vectors(y, 3, x), 3) ** 2 - compute_rho(
            x, build_vectors(x, 3, y), 3
        ) ** 2

    def compute_kedm_delta(x, y):
        return [
            kedm.eval_simplex(x, x, target=y, E=3, Tp=0) ** 2
            - kedm.eval_simplex(y, y, target=x, E=3, Tp=0) ** 2
        ]

    def compute_kedm_differences(x, y):
        for own, other in ((x, y), (y, x)):
            points = build_vectors(own, 3, other).astype(
                np.float32
            )  # one array, or a point is its own neighbour
            np.corrcoef(own[2:], kedm.simplex(points, points, target=own[2:], E=1, Tp=0))
        return compute_kedm_delta(x, y)

    peers = {
        "SciPy": lambda: list(THREAD_POOL.map(partial(compute_differences, compute_scipy_rho), cells)),
        "kEDM": lambda: [compute_kedm_differences(*cell) for cell in cells],
        "kEDM on Δ alone": lambda: [compute_kedm_delta(*cell) for cell in cells],
        "FastCCM": lambda: [compute_differences(compute_fast_ccm_rho, cell) for cell in cells],
    }
    compare_times("50 × 50 heat map of Δ and Δ′, L = 1000, E = 3", run_ours, peers, fraction=0.1)


def benchmark_convergence():
    """Time random libraries of increasing size."""
    (x, y), sizes = generate_pair("chaotic", 1000), np.linspace(50, 990, 20).astype(int).tolist()
    frame = pd.DataFrame({"t": range(1000), "x": x, "y": y})

    def run_ours():
        curve = cc.convergence(x, y, E=3, sizes=sizes, samples=100)
        return curve.x_from_y.mean(axis=1), curve.y_from_x.mean(axis=1)

    def run_pyedm():
        table = pyEDM.CCM(dataFrame=frame, columns="y", target="x", libSizes=sizes, sample=100, E=3)
        return table[["y:x", "x:y"]].to_numpy().T

    peers = {
        "kEDM": lambda: [
            kedm.ccm(source, target, lib_sizes=sizes, sample=100, E=3, seed=1)
            for source, target in ((y, x), (x, y))
        ],
        "pyEDM": run_pyedm,
    }
    compare_times("Convergence, L = 1000, 20 sizes × 100 libraries (mean ρ)", run_ours, peers)


def benchmark_all_pairs():
    """Time the matrix of all ordered pairs."""
    table = np.column_stack([row for seed in range(50) for row in generate_pair("noisy", 1000, seed)])
    columns, frame = list(table.T.copy()), pd.DataFrame(table)
    peers = {
        "kEDM": lambda: kedm.xmap(table, [3] * 100).T,
        "FastCCM": lambda: FAST_CCM.score_matrix(
            [build_vectors(column, 3) for column in columns], [column[2:, None] for column in columns]
        )[0],
    }
    compare_times("All pairs, 100 series × 1000, E = 3", lambda: cc.cross_map_matrix(frame, E=3), peers)


def benchmark_cores():
    """Measure the speed-up from one core to all cores."""

    def run_on_one_core(function):
        parallel.CPU_COUNT, cpu_count = 1, parallel.CPU_COUNT
        try:
            return function()
        finally:
            parallel.CPU_COUNT = cpu_count

    steps, (x, y) = np.linspace(0, 0.8, 30), generate_pair("noisy", 2000)
    jobs = {
        "Sweep": lambda: cc.sweep("coupled_logistic", {"beta_xy": steps, "beta_yx": steps}, E=3).delta_prime,
        "Random libraries": lambda: cc.convergence(x, y, E=3).delta,
        "Surrogates": lambda: [test.p_value for test in cc.tested_cross_map(x, y, count=999).directions],
        "Repeated runs": lambda: cc.method_map("timino_5", {"b": [0.2, 1]}, seeds=12).right,
    }
    for job, function in jobs.items():
        function()  # repeated runs start their processes
        compare_times(
            f"{job} on {parallel.CPU_COUNT} cores", function, {"one core": partial(run_on_one_core, function)}
        )


def benchmark_growth():
    """Measure how the time grows from 10,000 to 100,000 rows."""
    jobs = {
        "Cross-mapping": lambda frame: cc.cross_map(frame[0], frame[1], E=3).delta_prime,
        "Convergence": lambda frame: cc.convergence(frame[0], frame[1], E=3, samples=10).delta,
        "TiMINo": lambda frame: cc.timino(frame).decided,
        "Verdict": lambda frame: cc.check(frame).decided,
    }
    for (job, function), kind in itertools.product(jobs.items(), ["chaotic", "noisy", "tied"]):
        short, long = (
            measure_time(partial(function, pd.DataFrame(generate_pair(kind, L).T)))[0]
            for L in (10_000, 100_000)
        )
        print(f"| {job}, {kind} | {short:.3f} s at 10,000 | {long:.3f} s at 100,000 | {long / short:.1f}× |")


if __name__ == "__main__":
    BENCHMARKS = {
        "heat_map": benchmark_heat_map,
        "convergence": benchmark_convergence,
        "all_pairs": benchmark_all_pairs,
        "pairs": benchmark_pairs,
        "cores": benchmark_cores,
        "growth": benchmark_growth,
    }
    cc.sweep("linear", {"seed": [0]})  # compiles the kernels
    for name in sys.argv[1:] or BENCHMARKS:
        BENCHMARKS[name]()
