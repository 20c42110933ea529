"""Gaussian kernel methods that need no n × n matrix."""

import math
import sys

import numpy as np

from causal_core.arrays import FloatArray, IndexArray

_BINS_PER_BANDWIDTH = 16
_MAX_DISTANCE = 1e100  # in bandwidths; its square is still finite


def factorise_gaussian_kernel(
    points: FloatArray, *, tolerance: float, max_rank: int, pivot_candidates: IndexArray | slice = slice(None)
) -> tuple[FloatArray, list[int]]:
    """Compute a pivoted Cholesky factor F of the kernel exp(−|a − b|²).

    Parameters
    ----------
    points : ndarray of shape (points, dimensions)
    tolerance : float
        The maximum error of an entry of F Fᵀ among ``pivot_candidates``, unless ``max_rank`` is reached.
    max_rank : int
    pivot_candidates : ndarray or slice
        The indices of the points that may be pivots.

    Returns
    -------
    factor : ndarray of shape (points, rank)
    pivots : list of int
    """
    factor = np.empty((min(max_rank, len(points)), len(points)))
    diagonal_errors = np.zeros(len(points))
    diagonal_errors[pivot_candidates] = 1.0
    pivots: list[int] = []
    for rank in range(len(factor)):
        pivot = int(diagonal_errors.argmax())
        if diagonal_errors[pivot] <= tolerance:
            break
        offsets = points - points[pivot]
        column = np.exp(-np.einsum("ij,ij->i", offsets, offsets)) - factor[:rank, pivot] @ factor[:rank]
        factor[rank] = column / np.sqrt(diagonal_errors[pivot])
        diagonal_errors -= factor[rank] ** 2
        pivots.append(pivot)
    return factor[: len(pivots)].T, pivots


def factorise_median_kernel(values: FloatArray, *, tolerance: float, max_rank: int) -> FloatArray:
    """Factorise the TiMINo paper's kernel, exp(−d² / median d²), to shape (values, rank).

    Pivots are restricted to ``max_rank`` evenly spaced quantiles, so that outliers cannot exhaust the rank.
    """
    # Scaling by a power of two is exact, and avoids both overflow and underflow.
    scaled = np.ldexp(values, 500 - np.frexp(np.abs(values).max())[1])
    scaled -= np.median(scaled)
    bandwidth = compute_median_distance(scaled, tolerance=tolerance)
    points = scaled.clip(-_MAX_DISTANCE * bandwidth, _MAX_DISTANCE * bandwidth)[:, None] / bandwidth
    ranks = np.linspace(0, len(values) - 1, min(len(values), max_rank)).round().astype(np.intp)
    factor, _ = factorise_gaussian_kernel(
        points, tolerance=tolerance, max_rank=len(ranks), pivot_candidates=np.argsort(values)[ranks]
    )
    return factor


def compute_median_distance(values: FloatArray, *, tolerance: float) -> float:
    """Return the square root of the median of (a − b)² over all pairs, to the relative ``tolerance``.

    If at least half of the pairs are tied, the median is over the unequal pairs.
    """
    sorted_values = np.sort(values)
    value_count = len(sorted_values)
    pair_count = value_count * (value_count - 1) // 2

    def count_pairs_within(distance: float) -> int:
        ends = np.searchsorted(sorted_values, sorted_values + distance, side="right")
        return int(ends.sum()) - pair_count - value_count

    def bisect_distance(rank: int) -> float:
        low, high = 0.0, float(sorted_values[-1] - sorted_values[0])
        while high - low > max(tolerance * high, sys.float_info.min):
            middle = (low + high) / 2
            low, high = (low, middle) if count_pairs_within(middle) > rank else (middle, high)
        return high

    tie_count = count_pairs_within(0.0)
    skipped_count = tie_count if 2 * tie_count >= pair_count else 0
    middle_ranks = {(skipped_count + pair_count - 1) // 2, (skipped_count + pair_count) // 2}
    return math.hypot(*map(bisect_distance, middle_ranks)) / math.sqrt(len(middle_ranks))


def compute_non_gaussian_gain(values: FloatArray) -> float:
    """Return the log likelihood under a kernel density estimate minus that under a Gaussian, at least 0.

    The estimate is leave-one-out, so Gaussian values gain nothing.
    """
    value_count = len(values)
    standardised = (values - values.mean()) / values.std()
    bandwidth = max(value_count**-0.2, 0.2)  # Silverman's rule, with a floor that bounds the gain from ties
    # Linear binning keeps the estimate continuous in the values.
    bins, fractions = np.divmod((standardised - standardised.min()) * _BINS_PER_BANDWIDTH / bandwidth, 1)
    bins = bins.astype(np.intp)
    weights = np.bincount(np.concatenate([bins, bins + 1]), np.concatenate([1 - fractions, fractions]))
    kernel = np.exp(-0.5 * np.linspace(-5, 5, 10 * _BINS_PER_BANDWIDTH + 1) ** 2)
    sums = np.convolve(weights, kernel)[len(kernel) // 2 :]
    leave_one_out = np.maximum(sums[bins] * (1 - fractions) + sums[bins + 1] * fractions - 1, 0)
    # The Cauchy term gives an isolated outlier a finite log density.
    density = (leave_one_out / bandwidth + 1 / (1 + standardised**2)) / value_count
    return max(float(np.log(density).sum()) + value_count / 2, 0.0)
