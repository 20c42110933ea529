"""Adjust and combine p-values. ``scipy.stats`` is the reference, and is too slow to import for a command."""

from collections.abc import Sequence

import numpy as np
from scipy.special import chdtrc

from causal_core.arrays import FloatArray


def benjamini_hochberg(p_values: FloatArray) -> FloatArray:
    """Return the q-values: for each test, the smallest false discovery rate at which it is rejected."""
    sorted_p_values = np.sort(p_values)
    bounds = sorted_p_values * len(p_values) / np.arange(1, len(p_values) + 1)
    sorted_q_values = np.minimum.accumulate(bounds[::-1])[::-1]
    return sorted_q_values[np.searchsorted(sorted_p_values, p_values)]


def find_step_up_level(p_values: FloatArray, alpha: float) -> float:
    """Return the level at which Benjamini and Hochberg's procedure rejects, or else Bonferroni's."""
    if len(p_values) <= 1:
        return alpha
    rejected_count = np.count_nonzero(benjamini_hochberg(np.minimum(p_values, 1)) <= alpha)
    return alpha * max(int(rejected_count), 1) / len(p_values)


def combine_p_values(p_values: Sequence[float]) -> float:
    """Combine the p-values of independent tests by Fisher's method."""
    statistic = -2 * np.log(np.maximum(p_values, 1e-300)).sum()
    return float(chdtrc(2 * len(p_values), statistic))
