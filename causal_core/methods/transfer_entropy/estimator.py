"""Conditional mutual information by the Kraskov estimator, in Frenzel and Pompe's (2007) conditional form.

I(X; Y | Z) is the mean of ψ(n_xyz) + ψ(n_z) − ψ(n_xz) − ψ(n_yz). Each n counts the points, including the
query, that are closer in that subspace than the query's k-th neighbour is in the joint space, by the maximum
norm. Without ties n_xyz is k. With ties it is counted like the others, and at a distance of zero the counts
are of the exact matches, so discrete data needs no added noise.

The search reuses cross-mapping's k-d tree order and SIMD lanes. The tree spans Y and Z only, so every lag and
surrogate of X shares it and its distances.
"""

import numpy as np
from scipy.special import digamma

from causal_core.arrays import FloatArray, IndexArray
from causal_core.compiled import inline_kernel, kernel
from causal_core.methods.cross_mapping.kd_tree import LEAF_SIZE, build_tree
from causal_core.methods.cross_mapping.simd import (
    LANE_COUNT,
    any_less,
    broadcast,
    insert_sorted,
    load,
    maximum,
    select_less,
    store,
)
from causal_core.parallel import CPU_COUNT, run_parallel

_TIE_TOLERANCE = 1e-9  # in standard deviations
_MIN_TASK_SIZE = 10_000  # sources × rows; a smaller task does not repay its thread


class InformationEstimator:
    """An estimator of I(X; Y | Z) in nats, for a fixed Y and Z. All values must be standardised.

    Parameters
    ----------
    target : ndarray of shape (rows,)
    conditions : ndarray of shape (conditions, rows)
        At least one.
    neighbour_count : int
    """

    def __init__(self, target: FloatArray, conditions: FloatArray, neighbour_count: int) -> None:
        self._conditions, self._neighbour_count = conditions, neighbour_count
        points = np.vstack([conditions, target])
        self._order = _sort_by_tree(points)
        self._points = _split_blocks(points[:, self._order])
        self._boxes = np.stack([self._points.min(axis=2), self._points.max(axis=2)], axis=2)
        self._digamma = digamma(np.arange(len(target) + 1.0))

    def estimate(self, sources: FloatArray) -> FloatArray:
        """Return the estimate for each X in ``sources``, which has shape (sources, rows)."""
        blocks = _split_blocks(sources[:, self._order])
        task_count = min(CPU_COUNT, len(sources), sources.size // _MIN_TASK_SIZE)
        if task_count < 2:
            return self._estimate_blocks(blocks)
        return np.concatenate(run_parallel(self._estimate_blocks, np.array_split(blocks, task_count)))

    def draw_permutations(self, permutation_count: int, rng: np.random.Generator) -> IndexArray:
        """Draw permutations of the rows, of shape (permutation_count, rows), that nearly preserve Z.

        Rows are exchanged within a leaf of Z's tree. A permuted X thus keeps its dependence on Z, and
        with it the estimator's bias, which a shift or a full shuffle would not.
        """
        order = _sort_by_tree(self._conditions)
        keys = np.arange(len(order)) // LEAF_SIZE + rng.random((permutation_count, len(order)))
        permutations = np.empty(keys.shape, np.intp)
        permutations[:, order] = order[keys.argsort(axis=1)]
        return permutations

    def draw_shifts(self, shift_count: int, rng: np.random.Generator) -> IndexArray:
        """Draw circular shifts of the rows, of shape (shift_count, rows). They preserve autocorrelation."""
        rows = np.arange(len(self._order))
        margin = len(rows) // 10
        return (rows + rng.integers(margin, len(rows) - margin, (shift_count, 1))) % len(rows)

    def _estimate_blocks(self, blocks: FloatArray) -> FloatArray:
        return _estimate_information(self._points, self._boxes, blocks, self._neighbour_count, self._digamma)


def _sort_by_tree(points: FloatArray) -> IndexArray:
    """Return the rows of ``points``, which has shape (dimensions, rows), in the leaf order of a k-d tree."""
    dimension_count, row_count = points.shape
    # Concatenated, the coordinates are the delay vectors of one series, with a delay of row_count.
    times = np.arange(points.size - row_count, points.size)
    return build_tree(points.flatten(), np.empty(0), times, dimension_count, row_count, True)[2]


def _split_blocks(values: FloatArray) -> FloatArray:
    """Reshape (series, rows) to (series, blocks, LANE_COUNT). Spare lanes repeat the last row."""
    rows = np.minimum(np.arange(values.shape[1] + -values.shape[1] % LANE_COUNT), values.shape[1] - 1)
    return values.take(rows, axis=1).reshape(len(values), -1, LANE_COUNT)


@kernel
def _estimate_information(
    points: FloatArray, boxes: FloatArray, sources: FloatArray, neighbour_count: int, digammas: FloatArray
) -> FloatArray:
    """Estimate I(X; Y | Z) for each source. The queries of one block are searched together, one in a lane.

    ``points`` has Y as its last coordinate, and ``boxes`` has shape (coordinates, blocks, 2).
    """
    row_count, block_count = len(digammas) - 1, points.shape[1]
    step_count = 1
    while step_count < block_count:
        step_count *= 2
    # Rows 2i and 2i + 1 are the queries' distances to block or point i, in Z and in (Y, Z).
    box_distances = np.empty((2 * block_count, LANE_COUNT))
    distances = np.empty((2 * block_count * LANE_COUNT, LANE_COUNT))
    cached_blocks = np.full(block_count, -1)  # the query block for which each block's distances are valid
    nearest, counts = np.empty((neighbour_count + 1, LANE_COUNT)), np.empty((4, LANE_COUNT))
    zero, unity, tolerance = broadcast(0.0), broadcast(1.0), broadcast(_TIE_TOLERANCE)
    totals = np.zeros(len(sources))
    for query_block in range(block_count):
        for block in range(block_count):
            distance = zero
            for axis in range(len(points)):
                store(box_distances, 2 * block, distance)
                query = load(points, axis * block_count + query_block)
                low, high = broadcast(boxes[axis, block, 0]), broadcast(boxes[axis, block, 1])
                distance = maximum(distance, maximum(low - query, query - high))
            store(box_distances, 2 * block + 1, distance)

        for source in range(len(sources)):
            query = load(sources, source * block_count + query_block)
            radius = broadcast(np.inf)
            for rank in range(len(nearest)):
                store(nearest, rank, radius)
            for step in range(step_count):
                block = query_block ^ step  # the nearest subtrees come first
                if block >= block_count or not any_less(load(box_distances, 2 * block + 1), radius):
                    continue
                _cache_distances(points, query_block, block, cached_blocks, distances)
                for lane in range(min(LANE_COUNT, row_count - block * LANE_COUNT)):
                    difference = query - broadcast(sources[source, np.uint64(block), np.uint64(lane)])
                    distance = maximum(difference, zero - difference)
                    distance = maximum(distance, load(distances, 2 * (block * LANE_COUNT + lane) + 1))
                    if any_less(distance, radius):
                        insert_sorted(nearest, distance)
                        radius = load(nearest, neighbour_count)

            radius = maximum(radius - tolerance, tolerance)
            z_count = xz_count = yz_count = xyz_count = zero
            for block in range(block_count):
                if not any_less(load(box_distances, 2 * block), radius):
                    continue
                _cache_distances(points, query_block, block, cached_blocks, distances)
                may_match_y = any_less(load(box_distances, 2 * block + 1), radius)
                for lane in range(min(LANE_COUNT, row_count - block * LANE_COUNT)):
                    row = 2 * (block * LANE_COUNT + lane)
                    difference = query - broadcast(sources[source, np.uint64(block), np.uint64(lane)])
                    distance = maximum(difference, zero - difference)
                    z_match = select_less(load(distances, row), radius, unity, zero)
                    z_count = z_count + z_match
                    xz_count = xz_count + select_less(distance, radius, z_match, zero)
                    if may_match_y:
                        yz_match = select_less(load(distances, row + 1), radius, unity, zero)
                        yz_count = yz_count + yz_match
                        xyz_count = xyz_count + select_less(distance, radius, yz_match, zero)
            store(counts, 0, xyz_count)
            store(counts, 1, z_count)
            store(counts, 2, xz_count)
            store(counts, 3, yz_count)
            for lane in range(min(LANE_COUNT, row_count - query_block * LANE_COUNT)):
                totals[source] += digammas[int(counts[0, lane])] + digammas[int(counts[1, lane])]
                totals[source] -= digammas[int(counts[2, lane])] + digammas[int(counts[3, lane])]
    return totals / row_count


@inline_kernel
def _cache_distances(
    points: FloatArray, query_block: int, block: int, cached_blocks: IndexArray, distances: FloatArray
) -> None:
    """Write the distances from the queries to the points of ``block``, unless they are there already."""
    if cached_blocks[block] == query_block:
        return
    cached_blocks[block] = query_block
    zero = broadcast(0.0)
    for lane in range(LANE_COUNT):
        z_distance = distance = zero
        for axis in range(len(points)):
            query = load(points, axis * points.shape[1] + query_block)
            difference = query - broadcast(points[axis, np.uint64(block), lane])
            z_distance, distance = distance, maximum(distance, maximum(difference, zero - difference))
        store(distances, 2 * (block * LANE_COUNT + lane), z_distance)
        store(distances, 2 * (block * LANE_COUNT + lane) + 1, distance)
