"""Steps 4 and 5 of CCM: estimate a series from the neighbours, and correlate it with the observed values.

Throughout, ``times`` has shape (points,), ``neighbours`` (times) and ``weights`` have shape
(points, neighbour_count), and ``target`` is read at ``time + lag``. In the sums, x is the observed value and
y its estimate.
"""

import math

import numpy as np

from causal_core.arrays import FloatArray, IndexArray
from causal_core.compiled import inline_kernel, inner_kernel, kernel
from causal_core.methods.cross_mapping.simd import LANE_COUNT, broadcast, load, store

MOMENT_COUNT = 6


@inline_kernel
def _predict_point(
    neighbours: IndexArray, weights: FloatArray, target: FloatArray, lag: int, row: int
) -> float:
    total = 0.0
    for rank in range(neighbours.shape[1]):
        total += weights[row, rank] * target[np.uint64(neighbours[row, rank] + lag)]
    return total


@kernel
def predict_target(neighbours: IndexArray, weights: FloatArray, target: FloatArray, lag: int) -> FloatArray:
    """Return each point's weighted mean of ``target`` over its neighbours."""
    estimates = np.empty(len(neighbours))
    for row in range(len(neighbours)):
        estimates[row] = _predict_point(neighbours, weights, target, lag, row)
    return estimates


@kernel
def compute_skill(
    times: IndexArray, neighbours: IndexArray, weights: FloatArray, target: FloatArray, lag: int
) -> float:
    """Compute Pearson's ρ between an approximately centred ``target`` and its estimate."""
    return _compute_pearson(*compute_moments(times, neighbours, weights, target, lag, times[0]))


@inner_kernel
def compute_moments(
    times: IndexArray,
    neighbours: IndexArray,
    weights: FloatArray,
    target: FloatArray,
    lag: int,
    origin_time: int,
) -> tuple[float, float, float, float, float, float]:
    """Compute (n, Σx, Σy, Σx², Σy², Σxy), relative to the target for ``origin_time``."""
    origin = target[origin_time + lag]  # avoids cancellation if the target is nearly constant
    sum_x = sum_y = sum_xx = sum_yy = sum_xy = 0.0
    for row in range(len(times)):
        x = target[np.uint64(times[row] + lag)] - origin
        y = _predict_point(neighbours, weights, target, lag, row) - origin
        sum_x, sum_y = sum_x + x, sum_y + y
        sum_xx, sum_yy, sum_xy = sum_xx + x * x, sum_yy + y * y, sum_xy + x * y
    return float(len(times)), sum_x, sum_y, sum_xx, sum_yy, sum_xy


@kernel
def compute_correlations(moments: FloatArray) -> FloatArray:
    """Compute ρ, shape (stages, targets), from ``moments`` of shape (stages, targets, MOMENT_COUNT)."""
    correlations = np.empty(moments.shape[:2])
    for stage in range(moments.shape[0]):
        for target in range(moments.shape[1]):
            point_count, sum_x, sum_y, sum_xx, sum_yy, sum_xy = moments[stage, target]
            correlations[stage, target] = _compute_pearson(point_count, sum_x, sum_y, sum_xx, sum_yy, sum_xy)
    return correlations


@kernel
def compute_batch_skills(
    times: IndexArray, neighbours: IndexArray, weights: FloatArray, targets: FloatArray, lag: int
) -> FloatArray:
    """Compute ρ for ``targets`` of shape (blocks, rows, LANE_COUNT), one target in each SIMD lane."""
    skills, sums = np.empty(len(targets) * LANE_COUNT), np.empty((MOMENT_COUNT - 1, LANE_COUNT))
    for block in range(len(targets)):
        target = targets[block]
        sum_x = sum_y = sum_xx = sum_yy = sum_xy = broadcast(0.0)
        origin = load(target, times[0] + lag)
        for row in range(len(times)):
            estimate = broadcast(0.0)
            for rank in range(neighbours.shape[1]):
                neighbour_value = load(target, neighbours[row, rank] + lag)
                estimate = estimate + broadcast(weights[row, rank]) * neighbour_value
            x, y = load(target, times[row] + lag) - origin, estimate - origin
            sum_x, sum_y = sum_x + x, sum_y + y
            sum_xx, sum_yy, sum_xy = sum_xx + x * x, sum_yy + y * y, sum_xy + x * y
        for index, total in enumerate((sum_x, sum_y, sum_xx, sum_yy, sum_xy)):
            store(sums, index, total)
        for lane in range(LANE_COUNT):
            skills[block * LANE_COUNT + lane] = _compute_pearson(
                float(len(times)), sums[0, lane], sums[1, lane], sums[2, lane], sums[3, lane], sums[4, lane]
            )
    return skills


@inner_kernel
def _compute_pearson(
    point_count: float, sum_x: float, sum_y: float, sum_xx: float, sum_yy: float, sum_xy: float
) -> float:
    centred_xx = sum_xx - sum_x * sum_x / point_count
    centred_yy = sum_yy - sum_y * sum_y / point_count
    if centred_xx <= 0 or centred_yy <= 1e-20 * centred_xx + 1e-12 * sum_yy:
        return 0.0  # a constant estimate has no skill
    centred_xy = sum_xy - sum_x * sum_y / point_count
    return max(-1.0, min(1.0, centred_xy / (math.sqrt(centred_xx) * math.sqrt(centred_yy))))
