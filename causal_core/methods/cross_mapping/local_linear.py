"""Locally weighted linear regression, which is the S-map's model (Sugihara 1994)."""

from collections.abc import Sequence
from itertools import combinations_with_replacement

import numpy as np
from numpy.typing import NDArray

from causal_core.arrays import FloatArray
from causal_core.compiled import kernel
from causal_core.methods.cross_mapping.simd import LANE_COUNT, broadcast, exp, load, multiply_add, sqrt, store

_CHUNK_WEIGHTS = 2**16  # fit the CPU cache
_MIN_CHUNK_SIZE = 8
_RIDGE = 1e-12  # for collinear coordinates; the data is standardised
_MIN_MEAN_DISTANCE = 1e-9


def solve_local_linear(
    queries: FloatArray,
    vectors: FloatArray,
    targets: FloatArray,
    thetas: Sequence[float],
    training_mask: NDArray[np.bool_] | None = None,
) -> tuple[FloatArray, FloatArray]:
    """Fit a linear model around each query, with rows weighted by exp(−θ × distance / mean distance).

    One matrix product sums the normal equations of many queries, and they are solved in one batch.

    Parameters
    ----------
    queries : ndarray of shape (queries, dimensions)
    vectors : ndarray of shape (points, dimensions)
    targets : ndarray of shape (points,)
    thetas : sequence of float
    training_mask : ndarray of bool, shape (queries, points), optional
        Row i marks the points that the model of query i is fitted on. By default, all.

    Returns
    -------
    forecasts : ndarray of shape (thetas, queries)
    slopes : ndarray of shape (thetas, queries, dimensions)
    """
    (point_count, dimension_count), size = vectors.shape, vectors.shape[1] + 2
    padded_count = point_count + -point_count % LANE_COUNT
    table = np.zeros((size, padded_count))  # [X y]ᵀ. A padding point is 0 in the constant's row too.
    table[0, :point_count], table[1:-1, :point_count], table[-1, :point_count] = 1, vectors.T, targets
    # Each point's term of the upper triangle of [X y]ᵀ[X y].
    first, second = np.array(list(combinations_with_replacement(range(size), 2))).T
    products = (table[first] * table[second]).T
    coordinates, queries = table[1:-1].reshape(dimension_count, -1, LANE_COUNT), np.array(queries, order="C")
    sums = np.empty((len(queries), len(thetas), len(first)))
    chunk_size = max(_MIN_CHUNK_SIZE, _CHUNK_WEIGHTS // (padded_count * len(thetas)))
    masks, theta_array = np.tile(table[0], (chunk_size, 1)), np.array(thetas, dtype=float)
    weights = np.empty((chunk_size, len(thetas), padded_count // LANE_COUNT, LANE_COUNT))
    for start in range(0, len(queries), chunk_size):
        rows, row_count = slice(start, start + chunk_size), min(chunk_size, len(queries) - start)
        if training_mask is not None:
            masks[:row_count, :point_count] = training_mask[rows]
        _fill_weights(
            queries[rows], coordinates, masks.reshape(chunk_size, -1, LANE_COUNT), theta_array, weights
        )
        sums[rows] = (weights[:row_count].reshape(-1, padded_count) @ products).reshape(sums[rows].shape)
    sum_indices = np.empty((size, size), np.intp)
    sum_indices[first, second] = sum_indices[second, first] = np.arange(len(first))
    moments = (sums / sums[..., :1]).swapaxes(0, 1)[..., sum_indices[:-1]]
    gram = moments[..., :-1]
    # The ridge scales with the diagonal, so that it survives rounding around an outlier.
    ridge = _RIDGE * np.maximum(np.diagonal(gram, axis1=-2, axis2=-1), 1)[..., None] * np.eye(size - 1)
    coefficients = np.linalg.solve(gram + ridge, moments[..., -1:])[..., 0]
    slopes = coefficients[..., 1:]
    return coefficients[..., 0] + np.vecdot(slopes, queries), slopes


@kernel
def _fill_weights(
    queries: FloatArray, coordinates: FloatArray, masks: FloatArray, thetas: FloatArray, weights: FloatArray
) -> None:
    """Write the weights of the normal equations, with one point in each SIMD lane.

    Sugihara weights the rows of the design matrix, so these are the squares of his weights.

    Parameters
    ----------
    queries : ndarray of shape (queries, dimensions)
    coordinates : ndarray of shape (dimensions, blocks, LANE_COUNT)
    masks : ndarray of shape (queries, blocks, LANE_COUNT)
        1 for a training point, and otherwise 0.
    thetas : ndarray of shape (thetas,)
    weights : ndarray of shape (queries, thetas, blocks, LANE_COUNT)
    """
    dimension_count, block_count, _ = coordinates.shape
    distances, totals = np.empty((block_count, LANE_COUNT)), np.empty((2, LANE_COUNT))
    for query in range(len(queries)):
        mask = masks[query]
        distance_total = mask_total = broadcast(0.0)
        for block in range(block_count):
            squared_distance = broadcast(0.0)
            for axis in range(dimension_count):
                difference = load(coordinates, axis * block_count + block) - broadcast(queries[query, axis])
                squared_distance = multiply_add(difference, difference, squared_distance)
            store(distances, block, sqrt(squared_distance))
            distance_total = multiply_add(load(distances, block), load(mask, block), distance_total)
            mask_total = mask_total + load(mask, block)
        store(totals, 0, distance_total)
        store(totals, 1, mask_total)
        mean_distance = max(totals[0].sum() / totals[1].sum(), _MIN_MEAN_DISTANCE)
        for theta_index in range(len(thetas)):
            rate, output = broadcast(-2 * thetas[theta_index] / mean_distance), weights[query, theta_index]
            for block in range(block_count):
                store(output, block, exp(rate * load(distances, block)) * load(mask, block))
