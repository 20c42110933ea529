"""Linear systems with known responses, for the tests of effects."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from causal_core.effects.table import SeriesTable
from causal_core.effects.total import Specification, estimate_total_effect

WARMUP = 200


def simulate_arx(numerator, denominator, *, row_count=1000, input_memory=0.7, seed=0):
    """Simulate denominator(B) y = numerator(B) x + e, where x is an AR(1)."""
    input_noise, output_noise = np.random.default_rng(seed).normal(size=(2, row_count + WARMUP))
    x = lfilter([1], [1, -input_memory], input_noise)
    y = lfilter(numerator, denominator, x) + lfilter([1], denominator, output_noise)
    return pd.DataFrame({"x": x[WARMUP:], "y": y[WARMUP:]})


def simulate_first_order(**options):
    """Simulate y = 0.5 y[t-1] + 0.8 x[t-1] + e, whose gain is 1.6."""
    return simulate_arx([0, 0.8], [1, -0.5], **options)


def fit_total(frame, **options):
    specification = Specification("x", "y", max_lag=min(64, len(frame) // 6), **options)
    return estimate_total_effect(SeriesTable.from_frame(frame), specification)


def covers(estimate, value):
    return estimate.low <= value <= estimate.high
