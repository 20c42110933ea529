"""How often tested cross-mapping claims each direction, on systems whose graph is known.

python benchmarks/cross_mapping_direction.py [--runs 50] [--first-seed 1000]

"By the peak" is the rule that only asks for the maximum skill to lie at a lag of at most 0.
"""

import argparse

import numpy as np

import causal_core as cc
from causal_core.methods.cross_mapping.result import Criterion

NOISY_SYSTEM = """
X[t] = {x} + uniform(-1, 1)
Y[t] = {y} + 0.5*uniform(-1, 1)
warmup 100
"""
# Label -> the deterministic parts of X and Y, and the options of cc.simulate.
NOISY_CASES = {
    "Linear, lag 2": ("0.6*X[t-1]", "0.4*Y[t-1] + 0.8*X[t-2]", {}),
    "The same, 200 rows": ("0.6*X[t-1]", "0.4*Y[t-1] + 0.8*X[t-2]", {"L": 200}),
    "Slow cause, lag 1": ("0.9*X[t-1]", "0.4*Y[t-1] + 0.8*X[t-1]", {}),
    "Weak, lag 1": ("0.6*X[t-1]", "0.4*Y[t-1] + 0.2*X[t-1]", {}),
    "50% observation noise": ("0.8*X[t-1]", "0.4*Y[t-1] + 0.8*X[t-1]", {"observation_noise": 0.5}),
    "Square of the cause": ("0.6*X[t-1]", "0.4*Y[t-1] + 0.8*X[t-1]**2", {}),
    "Instantaneous": ("0.6*X[t-1]", "0.4*Y[t-1] + 0.8*X[t]", {}),
    "Noisy feedback (both true)": ("0.4*X[t-1] + 0.4*Y[t-1]", "0.4*Y[t-1] + 0.4*X[t-1]", {}),
}
LOGISTIC_CASES = {"Logistic, one way": 0.0, "Logistic, β_xy = 0.02 (both true)": 0.02}


def simulate_case(label, seed):
    """Simulate one data set."""
    if label in LOGISTIC_CASES:
        x0 = np.random.default_rng(seed).uniform(0.1, 0.9)
        return cc.simulate("coupled_logistic", beta_xy=LOGISTIC_CASES[label], beta_yx=0.1, x0=x0)
    x, y, options = NOISY_CASES[label]
    return cc.simulate(cc.parse_system(NOISY_SYSTEM.format(x=x, y=y)), seed=seed, **{"L": 800} | options)


def main():
    """Print a Markdown table with a row for each system."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    print("| system | X → Y | Y → X | Y → X undecided | Y → X by the peak |\n|---|---|---|---|---|")
    for label in [*NOISY_CASES, *LOGISTIC_CASES]:
        counts = np.zeros(4, dtype=int)
        for seed in range(options.first_seed, options.first_seed + options.runs):
            frame = simulate_case(label, seed)
            result = cc.tested_cross_map(frame.X, frame.Y, count=39)
            reverse = result.directions[1]
            counts += [
                ("X", "Y") in result.edges,
                ("Y", "X") in result.edges,
                result.get_edge_status(("Y", "X")) == "undecided",
                set(reverse.failed_criteria) <= {Criterion.NON_POSITIVE_LAG} and reverse.best_lag <= 0,
            ]
        print(f"| {label} | {' | '.join(map(str, counts))} |", flush=True)


if __name__ == "__main__":
    main()
