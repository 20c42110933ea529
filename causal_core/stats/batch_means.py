"""A test of equal predictive accuracy (Diebold and Mariano 1995), with a batch-means standard error."""

import numpy as np
from scipy.special import stdtr

from causal_core.arrays import FloatArray

_BATCH_COUNT = 20
_MIN_STANDARD_DEVIATION = 1e-9  # of batch means of standardised losses; less is rounding error


def compute_loss_p_value(losses: FloatArray, reference_losses: FloatArray) -> float:
    """Return the one-sided p-value for the hypothesis that ``losses`` are no smaller on average.

    The means of consecutive batches are approximately independent even where single losses are
    autocorrelated, so they get a t-test.

    Parameters
    ----------
    losses, reference_losses : ndarray of shape (times,)
        Paired losses of standardised series, in time order.
    """
    gains = reference_losses - losses
    batch_count = min(_BATCH_COUNT, len(gains))
    if batch_count < 2:
        return 1.0
    batch_indices = np.arange(len(gains)) * batch_count // len(gains)
    means = np.bincount(batch_indices, gains) / np.bincount(batch_indices)
    statistic = means.mean() * np.sqrt(batch_count) / max(means.std(ddof=1), _MIN_STANDARD_DEVIATION)
    return float(stdtr(batch_count - 1, -statistic))
