"""Measure each independence test's false positive rate at the 5% level.

python benchmarks/timino_false_alarms.py
"""

from collections.abc import Callable

import numpy as np
from scipy.signal import lfilter

import causal_core as cc
from causal_core.stats.independence import CORRELATION, HSIC

ROW_COUNT, RUN_COUNT, ALPHA = 500, 1000, 0.05
NOISE_SAMPLERS: dict[str, Callable[[np.random.Generator, tuple[int, int]], np.ndarray]] = {
    "Gaussian": lambda rng, shape: rng.normal(size=shape),
    "Student, 3 d.f.": lambda rng, shape: rng.standard_t(3, shape),
    "Gaussian cubed": lambda rng, shape: rng.normal(size=shape) ** 3,
    "tied: Poisson(2)": lambda rng, shape: rng.poisson(2, shape),
    "tied: Poisson(0.1)": lambda rng, shape: rng.poisson(0.1, shape),
}


def compute_p_values(noise: np.ndarray) -> dict[str, float]:
    """Run each test on one white and one AR(1) series. The shift tests use fitted residuals."""
    series = np.column_stack([noise[0], lfilter([1], [1, -0.7], noise[1])])
    p_values = {"cc.hsic": cc.hsic(*noise).p_value}
    for label, test in ((HSIC, "hsic"), (CORRELATION, "correlation"), ("both", "both")):
        graph = cc.timino(series, max_lag=2, alpha=0, test=test)
        p_values[f"{label}, all shifts"] = graph.rounds[0][0].p_value
    return p_values | {"autocorrelation": graph.equations["1"].autocorrelation_p}


def main() -> None:
    """Print a Markdown table of rejection rates by noise distribution and test."""
    rng = np.random.default_rng(2024)
    for row_index, (name, sample_noise) in enumerate(NOISE_SAMPLERS.items()):
        runs = [compute_p_values(sample_noise(rng, (2, ROW_COUNT))) for _ in range(RUN_COUNT)]
        if row_index == 0:
            print(f"| noise | {' | '.join(runs[0])} |\n|{'---|' * (len(runs[0]) + 1)}")
        rates = (f"{np.mean([run[test] < ALPHA for run in runs]):.1%}" for test in runs[0])
        print(f"| {name} | {' | '.join(rates)} |", flush=True)


if __name__ == "__main__":
    main()
