"""Measure how often tables of unrelated series get any arrow, and how often intervals cover the truth.

python -m benchmarks.verdict.calibration [--scale 0.25] [--only arrows|intervals]
"""

import argparse
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter

import causal_core as cc

ROW_COUNT = 400
TABLE_COUNTS = {2: 1000, 10: 200, 40: 40}
Draw = Callable[[np.random.Generator], np.ndarray]
NOISES: dict[str, Draw] = {
    "Gaussian": lambda rng: rng.normal(size=ROW_COUNT),
    "heavy tails": lambda rng: rng.standard_t(2.5, ROW_COUNT),
    "mostly zeros": lambda rng: (
        rng.lognormal(size=ROW_COUNT) * (rng.random(ROW_COUNT) < rng.uniform(0.03, 0.3))
    ),
    "counts": lambda rng: rng.poisson(rng.uniform(0.1, 3), ROW_COUNT),
    "uneven": lambda rng: rng.normal(size=ROW_COUNT) * np.linspace(1, rng.uniform(2, 6), ROW_COUNT),
}


def check_unrelated_table(series_count: int, seed: int) -> tuple[bool, list[float]]:
    """Return whether a table of independent series has an arrow, and its tests' p-values."""
    rng, columns = np.random.default_rng([series_count, seed]), []
    for _ in range(series_count):
        noise = list(NOISES.values())[rng.integers(len(NOISES))](rng)
        series = lfilter([1], [1, -rng.choice([0, 0, 0.5, 0.9, 1])], noise - noise.mean())
        season = np.sin(2 * np.pi * np.arange(ROW_COUNT) / 12 + rng.uniform(0, 6)) * (rng.random() < 0.25)
        columns.append(series + series.std() * season)
    verdict = cc.check(np.column_stack(columns))
    return bool(verdict.edges), [
        tests.marginal.p_value for finding in verdict.findings for tests in finding.evidence.directions
    ]


def check_coverage(noise: str, autocorrelation: float, season: float, rows: int, seed: int) -> pd.Series:
    """Return whether the 95% interval covers the true response, 1 to 8 steps later."""
    cycle = f"{season}*sin(2*pi*t/12)"
    text = (
        f"X[t] = {autocorrelation}*X[t-1] + {cycle} + {noise}\nY[t] = 0.6*Y[t-1] - 0.5*X[t-1] + {cycle} + "
        f"{noise}"
    )
    band = cc.check(cc.simulate(cc.parse_system(text), L=rows, seed=seed)).response("X", "Y", steps=8)[1:]
    truth = -0.5 * (autocorrelation**band.index - 0.6**band.index) / (autocorrelation - 0.6)
    return (band.low <= truth) & (truth <= band.high)


def main() -> None:
    """Print the false positive rates and the coverage."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scale", type=float, default=1.0, help="of the number of runs")
    parser.add_argument("--only", choices=["arrows", "intervals"])
    options = parser.parse_args()
    with ProcessPoolExecutor() as pool:
        for series_count, tables in TABLE_COUNTS.items() if options.only != "intervals" else ():
            arrows, p_values = zip(
                *pool.map(partial(check_unrelated_table, series_count), range(round(tables * options.scale))),
                strict=True,
            )
            pooled = np.concatenate(p_values)
            rates = ", ".join(
                f"{(pooled < level).sum()} under {level:g} ({level * len(pooled):.1f} allowed)"
                for level in (0.01, 0.001, 0.0001, 0.00001)
            )
            print(
                f"{series_count} series: an arrow in {sum(arrows)} of {len(arrows)} tables. p-values: "
                f"{rates}",
                flush=True,
            )
        cases = {
            "autocorrelation 0.3": ("normal()", 0.3, 0),
            "autocorrelation 0.9": ("normal()", 0.9, 0),
            "a season": ("normal()", 0.7, 3),
            "heavy tails": ("student(3)", 0.7, 0),
        }
        for rows in (200, 1000) if options.only != "arrows" else ():
            for name, case in cases.items():
                runs = pd.DataFrame(
                    pool.map(
                        partial(check_coverage, *case, rows), range(round(400 * options.scale)), chunksize=10
                    )
                )
                by_step = " ".join(f"{fraction:.0%}" for fraction in runs.mean())
                print(
                    f"{rows} rows, {name}: {runs.mean(axis=None):.1%} covered (by step: {by_step})",
                    flush=True,
                )


if __name__ == "__main__":
    main()
