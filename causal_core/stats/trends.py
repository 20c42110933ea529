"""Means and linear trends within groups of rows."""

import numpy as np

from causal_core.arrays import FloatArray, IndexArray


def compute_group_means(values: FloatArray, groups: IndexArray) -> FloatArray:
    """Return, for each row, the mean of the observed ``values`` with the same index in ``groups``."""
    observed = ~np.isnan(values)
    group_sizes = np.bincount(groups, observed)
    return (np.bincount(groups, np.where(observed, values, 0)) / np.maximum(group_sizes, 1))[groups]


def fit_linear_trend(values: FloatArray, times: FloatArray, replicates: IndexArray) -> FloatArray:
    """Return each replicate's least-squares line at ``times``. All arrays have shape (rows,)."""
    is_missing = np.isnan(values)
    centred_times = times - compute_group_means(np.where(is_missing, np.nan, times), replicates)
    means = compute_group_means(values, replicates)
    time_variances = compute_group_means(np.where(is_missing, np.nan, centred_times**2), replicates)
    covariances = compute_group_means(centred_times * (values - means), replicates)
    slopes = covariances / np.where(time_variances > 0, time_variances, 1)
    return means + centred_times * slopes
