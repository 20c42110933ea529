"""Pearson correlation between series with gaps."""

import numpy as np

from causal_core.arrays import FloatArray
from causal_core.stats.regression import VARIANCE_TOLERANCE


def compute_pairwise_correlations(series: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Correlate each pair of series over the times at which both are observed.

    Parameters
    ----------
    series : ndarray of shape (series, times)
        Standardised series, or their residuals. A series that is only rounding error has correlation 0.

    Returns
    -------
    correlations, sample_sizes : ndarray of shape (series, series)
        ``sample_sizes`` is the number of shared times, and at least 1.
    """
    observed, zero_filled = (~np.isnan(series)).astype(float), np.nan_to_num(series)
    sample_sizes = np.maximum(observed @ observed.T, 1)
    means = zero_filled @ observed.T / sample_sizes
    variances = np.maximum(zero_filled**2 @ observed.T / sample_sizes - means**2, VARIANCE_TOLERANCE)
    covariances = zero_filled @ zero_filled.T / sample_sizes - means * means.T
    return covariances / np.sqrt(variances * variances.T), sample_sizes
