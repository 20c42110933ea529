"""Small systems that the verdict's tests share."""

import numpy as np
from scipy.signal import lfilter

import causal_core as cc

AR = "X[t] = 0.5*X[t-1] + normal(); "
LINEAR = AR + "Y[t] = 0.4*Y[t-1] + 0.6*X[t-3] + normal()"
CHAIN = LINEAR + "; Z[t] = 0.3*Z[t-1] + 0.7*Y[t-1] + normal()"
FORK = LINEAR + "; Z[t] = 0.3*Z[t-1] + 0.9*X[t-1] + 0.5*normal()"
SHOCK = "hidden z; z[t] = normal(); "


def simulate_text(text, L=600, seed=0):
    return cc.simulate(cc.parse_system(text.replace("; ", "\n")), L=L, seed=seed)


def check_seeds(text, run_count, L=600, **options):
    return [cc.check(simulate_text(text, L, seed), **options) for seed in range(run_count)]


def simulate_pair(rng, shape, gain=0.8):
    """X = 0.7 X[t-1] + e and Y = 0.5 Y[t-1] + gain X[t-1] + e, with time on the last axis."""
    padded_shape = (*shape[:-1], shape[-1] + 50)
    x = lfilter([1], [1, -0.7], rng.normal(size=padded_shape))
    y = lfilter([1], [1, -0.5], gain * np.roll(x, 1, axis=-1) + rng.normal(size=padded_shape))
    return x[..., 50:], y[..., 50:]


def check_tables(build_table, run_count):
    return [cc.check(build_table(np.random.default_rng(seed))) for seed in range(run_count)]


def count_outcomes(verdicts, *outcomes):
    return sum(verdict.finding("X", "Y").outcome in outcomes for verdict in verdicts)
