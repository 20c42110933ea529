"""Steps 2 and 3 of CCM: the exact nearest neighbours of each point, and their weights.

Points that are adjacent in the tree have nearly the same candidates, so they traverse it together, one in
each SIMD lane. The traversal finds the distance of the k-th neighbour, and lists every candidate that could
be as near. The neighbours are then selected from that list. When the library grows, only its new members are
traversed.

This replaces ``scipy.spatial.cKDTree``, which has no exclusion window, nested libraries or rule for ties,
and is slower (see benchmarks/cross_mapping.py).
"""

import numpy as np

from causal_core.arrays import FloatArray, IndexArray
from causal_core.compiled import inline_kernel, kernel
from causal_core.methods.cross_mapping.kd_tree import LEAF_SIZE, KDTree, UnsignedArray
from causal_core.methods.cross_mapping.library import Library
from causal_core.methods.cross_mapping.simd import (
    LANE_COUNT,
    any_less,
    broadcast,
    exp,
    insert_sorted,
    load,
    maximum,
    minimum,
    multiply_add,
    select_less,
    sqrt,
    store,
)

CandidateList = tuple[
    FloatArray,  # squared_distances: shape (capacity, LANE_COUNT), from each candidate to each query
    UnsignedArray,  # members: each candidate's index in the library
    np.uint64,  # candidate_count
]
# A sort key is priority * _KEY_BASE + candidate index. The base exceeds any candidate count, and its square
# is exact in a double.
_KEY_BASE = 2**26
_TINY = 1e-300  # makes a strict comparison accept a distance of zero


@kernel
def search_neighbours(
    tree: KDTree,
    library: Library,
    times: IndexArray,
    exclusion: int,
    tolerance: float,
    first_slot: int,
    neighbours: IndexArray,
    weights: FloatArray,
) -> None:
    """Find the neighbours in ``library`` of the points in consecutive slots of ``tree``.

    Parameters
    ----------
    tree, library : tuple
    times : ndarray of shape (points,)
    exclusion : int
        Members within this many time steps of a query are not its neighbours.
    tolerance : float
        Distances that differ by no more than this are tied.
    first_slot : int
        The slot of the first query.
    neighbours, weights : ndarray of shape (stages, queries, neighbour_count)
        Outputs: the neighbours' times and weights.
    """
    states, _, slot_points, slot_states, _, _ = tree
    _, member_points, member_times, _, _ = library
    stage_count, query_count, neighbour_count = neighbours.shape
    dimension_count, capacity = states.shape[1], len(member_points) + 1
    queries = _allocate_aligned(dimension_count + 1)
    nearest, selected = _allocate_aligned(neighbour_count), _allocate_aligned(neighbour_count)
    squared_distances, members = _allocate_aligned(capacity), np.empty(capacity, np.uint64)
    stack = np.empty(64, np.intp)

    for block_start in range(0, query_count, LANE_COUNT):
        for lane in range(LANE_COUNT):  # spare lanes repeat the last query
            slot = np.uint64(first_slot + min(block_start + lane, query_count - 1))
            queries[dimension_count, lane] = times[np.uint64(slot_points[slot])]
            for axis in range(dimension_count):
                queries[axis, lane] = states[np.uint64(slot_states[slot]), axis]
        for rank in range(neighbour_count):
            store(nearest, rank, broadcast(np.inf))
        candidate_count, active_lane_count = np.uint64(0), min(LANE_COUNT, query_count - block_start)
        for stage in range(stage_count):
            candidates = squared_distances, members, candidate_count
            candidate_count = _traverse_tree(
                queries, exclusion, tolerance, tree, library, stage, stack, nearest, candidates
            )
            candidates = squared_distances, members, candidate_count
            candidate_count = _select_neighbours(candidates, member_points, tolerance, nearest, selected)
            # In place, `selected` goes from sort keys to squared distances, and then to weights.
            for rank in range(neighbour_count):
                for lane in range(active_lane_count):
                    candidate = np.uint64(np.int64(selected[rank, lane]) & (_KEY_BASE - 1))
                    selected[rank, lane] = squared_distances[candidate, lane]
                    neighbours[stage, np.uint64(block_start + lane), rank] = member_times[members[candidate]]
            _convert_to_weights(selected)
            for rank in range(neighbour_count):
                for lane in range(active_lane_count):
                    weights[stage, np.uint64(block_start + lane), rank] = selected[rank, lane]


@kernel
def _allocate_aligned(row_count: int) -> FloatArray:
    """Allocate (row_count, LANE_COUNT) doubles on a 64-byte boundary, as unaligned loads cost double."""
    buffer = np.empty(row_count * LANE_COUNT + 8)
    offset = -(np.intp(buffer.ctypes.data) // 8) % 8
    return buffer[offset : offset + row_count * LANE_COUNT].reshape(row_count, LANE_COUNT)


@inline_kernel
def _traverse_tree(
    queries: FloatArray,
    exclusion: int,
    tolerance: float,
    tree: KDTree,
    library: Library,
    stage: int,
    stack: IndexArray,
    nearest: FloatArray,
    candidates: CandidateList,
) -> np.uint64:
    """Append the near members of one library stage to ``candidates``, and return the new candidate count.

    ``queries`` has a row for each coordinate, and a last row of times. ``nearest`` holds each query's
    smallest squared distances in ascending order, and is updated.
    """
    split_axes, split_values = tree[4:]
    coordinates, member_times, ranges, boxes = library[0], library[2], library[3][stage], library[4][stage]
    squared_distances, members, candidate_count = candidates
    # (d + tolerance)² is at most d² × bound_factor + bound_offset, which needs no square root.
    bound_factor, bound_offset = broadcast(1 + 1e-6), broadcast(2e6 * tolerance**2 + _TINY)
    zero, infinity, squared_exclusion = broadcast(0.0), broadcast(np.inf), broadcast(exclusion**2)
    squared_radius = multiply_add(load(nearest, len(nearest) - 1), bound_factor, bound_offset)
    dimension_count = np.uint64(len(queries) - 1)
    stack[0], stack_size = 1, 1
    while stack_size:
        stack_size -= 1
        node = np.uint64(stack[stack_size])
        squared_distance = zero  # to the node's bounding box
        for axis in range(dimension_count):
            query = load(queries, axis)
            box_low, box_high = broadcast(boxes[node, axis, 0]), broadcast(boxes[node, axis, 1])
            difference = query - minimum(maximum(query, box_low), box_high)
            squared_distance = multiply_add(difference, difference, squared_distance)
        if not any_less(squared_distance, squared_radius):
            continue
        if ranges[node, 1] - ranges[node, 0] > LEAF_SIZE and node < np.uint64(len(split_axes)):
            # Visit first the child on the middle query's side. The choice is branchless.
            is_right = queries[split_axes[node], LANE_COUNT // 2] >= split_values[node]
            near_child = 2 * np.intp(node) + is_right
            stack[stack_size], stack[stack_size + 1] = near_child ^ 1, near_child
            stack_size += 2
            continue
        for member in range(np.uint64(ranges[node, 0]), np.uint64(ranges[node, 1])):
            squared_distance = zero
            for axis in range(dimension_count):
                difference = load(queries, axis) - broadcast(coordinates[member, axis])
                squared_distance = multiply_add(difference, difference, squared_distance)
            if not any_less(squared_distance, squared_radius):
                continue
            interval = load(queries, dimension_count) - broadcast(member_times[member])
            squared_distance = select_less(squared_exclusion, interval * interval, squared_distance, infinity)
            store(squared_distances, candidate_count, squared_distance)
            members[candidate_count] = member
            candidate_count += np.uint64(1)
            insert_sorted(nearest, squared_distance)
        squared_radius = multiply_add(load(nearest, len(nearest) - 1), bound_factor, bound_offset)
    return candidate_count


@inline_kernel
def _select_neighbours(
    candidates: CandidateList,
    member_points: FloatArray,
    tolerance: float,
    nearest: FloatArray,
    selected: FloatArray,
) -> np.uint64:
    """Write the neighbours' sort keys to ``selected``, prune ``candidates``, and return the new count.

    Among the candidates that tie with the k-th distance, the lowest point indices are selected.
    """
    squared_distances, members, candidate_count = candidates
    zero, infinity = broadcast(0.0), broadcast(np.inf)
    kth_distance = sqrt(load(nearest, len(nearest) - 1))
    tie_low = maximum(kth_distance - broadcast(tolerance), zero)
    tie_high = kth_distance + broadcast(tolerance)
    squared_tie_low, squared_tie_high = tie_low * tie_low, multiply_add(tie_high, tie_high, broadcast(_TINY))
    kept_count = np.uint64(0)
    for candidate in range(candidate_count):  # branchless compaction
        squared_distance = load(squared_distances, candidate)
        store(squared_distances, kept_count, squared_distance)
        members[kept_count] = members[candidate]
        kept_count += np.uint64(any_less(squared_distance, squared_tie_high))
    # A small library can lie within the exclusion window. Unfilled ranks get a sentinel of zero weight.
    store(squared_distances, kept_count, infinity)
    members[kept_count] = 0
    for rank in range(len(nearest)):
        store(selected, rank, broadcast((_KEY_BASE - 1) * _KEY_BASE + np.intp(kept_count)))
    for candidate in range(kept_count):
        squared_distance = load(squared_distances, candidate)
        tie_key = broadcast((member_points[members[candidate]] + 1) * _KEY_BASE + candidate)
        key = select_less(squared_distance, squared_tie_high, tie_key, infinity)
        insert_sorted(selected, select_less(squared_distance, squared_tie_low, broadcast(candidate), key))
    return kept_count


@inline_kernel
def _convert_to_weights(table: FloatArray) -> None:
    """Replace squared distances, shape (neighbours, LANE_COUNT), by normalised weights u = exp(−d/d₁).

    Where d₁ = 0, the exact matches get equal weights.
    """
    zero, unity, infinity = broadcast(0.0), broadcast(1.0), broadcast(np.inf)
    min_distance, total = infinity, zero
    for rank in range(len(table)):
        store(table, rank, sqrt(load(table, rank)))
        min_distance = minimum(load(table, rank), min_distance)
    scale = unity / min_distance
    for rank in range(len(table)):
        # Every u is multiplied by e here, which the normalisation cancels.
        distance = load(table, rank)
        weight = select_less(min_distance, distance, exp((min_distance - distance) * scale), unity)
        store(table, rank, select_less(distance, infinity, weight, zero))
        total = total + load(table, rank)
    scale = select_less(zero, total, unity / total, zero)
    for rank in range(len(table)):
        store(table, rank, load(table, rank) * scale)
