"""The library: those points of a k-d tree that may serve as neighbours.

A library grows in stages, one for each library size, and each stage stores only the members that it adds.
See :mod:`kd_tree` for points, states and slots.
"""

import numpy as np
from numpy.typing import NDArray

from causal_core.arrays import FloatArray, IndexArray
from causal_core.compiled import inner_kernel, kernel
from causal_core.methods.cross_mapping.kd_tree import LEAF_SIZE, KDTree

Library = tuple[
    FloatArray,  # coordinates: shape (members, dimensions)
    FloatArray,  # member_points: each member's point index
    FloatArray,  # member_times
    IndexArray,  # ranges: shape (stages, nodes, 2), start and stop of the members that a stage adds to a node
    FloatArray,  # boxes: shape (stages, nodes, dimensions, 2), the bounding box of those members
]


@kernel
def build_library(
    tree: KDTree,
    times: IndexArray,
    ranks: IndexArray,
    sizes: IndexArray,
    neighbour_count: int,
    exclusion: int,
) -> Library:
    """Build a library with a stage for each of the ascending ``sizes``, on the nodes of ``tree``.

    Up to stage s, it holds the points whose entry in ``ranks`` is below ``sizes[s]``.
    """
    states, first_slots, slot_points, slot_states, split_axes, _ = tree
    state_count, dimension_count = states.shape
    leaf_count, point_count = len(split_axes), len(slot_points)
    member_slots = np.empty(point_count + 1, np.uint64)
    ranges = np.empty((len(sizes), 2 * leaf_count, 2), np.intp)
    is_added = np.empty(point_count, np.bool_)
    member_count = np.uint64(0)  # unsigned, because Numba checks every signed index for being negative
    for stage in range(len(sizes)):
        previous_size, size = sizes[stage - 1] if stage else 0, sizes[stage]
        for point in range(point_count):
            is_added[point] = (previous_size <= ranks[point]) & (ranks[point] < size)
        if point_count > state_count:
            separated_times = np.empty(neighbour_count + 1, np.intp)
            _drop_redundant_duplicates(first_slots, slot_points, times, is_added, separated_times, exclusion)
        for leaf in range(leaf_count):
            ranges[stage, leaf_count + leaf, 0] = member_count
            start = first_slots[min(leaf * LEAF_SIZE, state_count)]
            stop = first_slots[min((leaf + 1) * LEAF_SIZE, state_count)]
            for slot in range(np.uint64(start), np.uint64(stop)):  # branchless, as is_added is random
                member_slots[member_count] = slot
                member_count += np.uint64(is_added[np.uint64(slot_points[slot])])
            ranges[stage, leaf_count + leaf, 1] = member_count

    coordinates = np.empty((member_count, dimension_count))
    member_points, member_times = np.empty(member_count), np.empty(member_count)
    for member in range(member_count):
        slot = member_slots[member]
        member_points[member], member_times[member] = slot_points[slot], times[np.uint64(slot_points[slot])]
        for axis in range(dimension_count):
            coordinates[member, axis] = states[np.uint64(slot_states[slot]), axis]
    boxes = np.empty((len(sizes), 2 * leaf_count, dimension_count, 2))
    for stage in range(len(sizes)):
        _compute_bounding_boxes(coordinates, ranges[stage], boxes[stage])
    return coordinates, member_points, member_times, ranges, boxes


@inner_kernel
def _drop_redundant_duplicates(
    first_slots: IndexArray,
    slot_points: IndexArray,
    times: IndexArray,
    is_added: NDArray[np.bool_],
    separated_times: IndexArray,
    exclusion: int,
) -> None:
    """Clear ``is_added`` for the duplicates of a state that can never be selected as neighbours.

    The lowest point indices win ties, so a state needs only enough points to supply all neighbours outside
    any exclusion window. ``separated_times`` is a buffer with one more entry than there are neighbours.
    """
    for state in range(len(first_slots) - 1):
        kept_count = separated_count = 0  # no exclusion window contains two of the separated times
        for slot in range(first_slots[state], first_slots[state + 1]):
            point = slot_points[slot]
            if separated_count == len(separated_times) or kept_count == len(separated_times) + 2 * exclusion:
                is_added[point] = False
            elif is_added[point]:
                separated_times[separated_count], is_separated = times[point], True
                for index in range(separated_count):
                    is_separated &= abs(separated_times[index] - times[point]) > 2 * exclusion
                kept_count += 1
                if is_separated:
                    separated_count += 1


@inner_kernel
def _compute_bounding_boxes(coordinates: FloatArray, ranges: IndexArray, boxes: FloatArray) -> None:
    """Fill one stage's ``boxes`` and its inner nodes' ``ranges``, given the leaves' ``ranges``."""
    leaf_count = len(ranges) // 2
    for node in range(leaf_count, 2 * leaf_count):
        for axis in range(coordinates.shape[1]):
            minimum, maximum = np.inf, -np.inf
            for member in range(np.uint64(ranges[node, 0]), np.uint64(ranges[node, 1])):
                value = coordinates[member, axis]
                minimum, maximum = min(minimum, value), max(maximum, value)
            boxes[node, axis, 0], boxes[node, axis, 1] = minimum, maximum
    for node in range(leaf_count - 1, 0, -1):
        ranges[node, 0], ranges[node, 1] = ranges[2 * node, 0], ranges[2 * node + 1, 1]
        for axis in range(coordinates.shape[1]):
            boxes[node, axis, 0] = min(boxes[2 * node, axis, 0], boxes[2 * node + 1, axis, 0])
            boxes[node, axis, 1] = max(boxes[2 * node, axis, 1], boxes[2 * node + 1, axis, 1])
