"""A k-d tree over the distinct states of a shadow manifold.

A *point* is the delay vector at one time, and its *point index* is its position in the array ``times``. A
*state* is a distinct delay vector. Equal points share one state, so heavily tied data makes the tree smaller
and not slower. A *slot* is a position in the list of all points grouped by state.

Nodes are numbered as in a binary heap, from 1. Leaf i holds states ``i * LEAF_SIZE`` up to
``(i + 1) * LEAF_SIZE``.
"""

import numpy as np
from numpy.typing import NDArray

from causal_core.arrays import FloatArray, IndexArray
from causal_core.compiled import inner_kernel, kernel

LEAF_SIZE = 16
HASH_MULTIPLIER = -7046029254386353131  # 2⁶⁴ / the golden ratio as an int64, for Fibonacci hashing
# Numba checks every signed index for being negative, so inner loops use unsigned indices.
UnsignedArray = NDArray[np.uint64]

# A plain tuple, because Numba takes several microseconds to unbox a named tuple.
KDTree = tuple[
    FloatArray,  # states: shape (states, dimensions), in leaf order
    IndexArray,  # first_slots: state s has the slots first_slots[s] up to first_slots[s + 1]
    IndexArray,  # slot_points: the point index in each slot, ascending within a state
    IndexArray,  # slot_states: the state of each slot
    IndexArray,  # split_axes, for each inner node
    FloatArray,  # split_values, for each inner node
]


@kernel
def build_tree(
    series: FloatArray, extra: FloatArray, times: IndexArray, E: int, tau: int, may_repeat: bool
) -> KDTree:
    """Build the tree of the delay vectors of ``series`` at ``times``.

    A non-empty ``extra`` adds its present value as PAI's last coordinate. If ``may_repeat`` is False, the
    points are assumed to be distinct.
    """
    point_count, span = len(times), (E - 1) * tau
    dimension_count = E + 1 if len(extra) else E
    # A point is values[start + offsets]. Materialised, a long series' points would not fit the CPU cache.
    values, offsets = np.empty(len(series) + len(extra)), np.empty(dimension_count, np.uint64)
    for row in range(len(series)):
        values[row] = series[row]
    for row in range(len(extra)):
        values[len(series) + row] = extra[row]
    for axis in range(dimension_count):
        offsets[axis] = span - axis * tau if axis < E else span + len(series)
    starts = np.empty(point_count, np.uint64)
    for point in range(point_count):
        starts[point] = times[point] - span

    representatives = starts
    if may_repeat:
        representatives = _find_representatives(values, offsets, starts)
    state_starts, multiplicities = np.empty(point_count, np.uint64), np.zeros(len(series), np.uint32)
    state_count = 0
    for point in range(point_count):  # branchless compaction
        state_starts[state_count] = starts[point]
        state_count += representatives[point] == starts[point]
        multiplicities[representatives[point]] += 1

    leaf_count = 1
    while leaf_count * LEAF_SIZE < state_count:
        leaf_count *= 2
    split_axes, split_values = np.zeros(leaf_count, np.intp), np.empty(leaf_count)
    _split_nodes(values, offsets, state_starts, state_count, split_axes, split_values, np.empty(state_count))

    states, first_slots = np.empty((state_count, dimension_count)), np.zeros(state_count + 1, np.intp)
    slot_points, slot_states = np.empty(point_count, np.intp), np.empty(point_count, np.intp)
    next_slots = multiplicities  # the buffer is reused: each entry is read before it is overwritten
    for state in range(state_count):
        start = state_starts[state]
        for axis in range(dimension_count):
            states[state, axis] = values[start + offsets[axis]]
        first_slots[state + 1] = first_slots[state] + multiplicities[start]
        next_slots[start] = first_slots[state]
        for slot in range(first_slots[state], first_slots[state + 1]):
            slot_states[slot] = state
    for point in range(point_count):
        slot_points[next_slots[representatives[point]]] = point
        next_slots[representatives[point]] += 1
    return states, first_slots, slot_points, slot_states, split_axes, split_values


@kernel
def _find_representatives(values: FloatArray, offsets: UnsignedArray, starts: UnsignedArray) -> UnsignedArray:
    """Return, for each point, the start of the first point with the same coordinates."""
    bit_count = 4
    while 1 << bit_count < 3 * len(starts):
        bit_count += 1
    hash_table = np.zeros(1 << bit_count, np.uint32)  # start + 1, or 0 if empty; linear probing
    mask = len(hash_table) - 1
    representatives = np.empty(len(starts), np.uint64)
    for point in range(len(starts)):
        start, key = starts[point], np.int64(0)
        for offset in offsets:
            key = (key ^ (key >> 29) ^ np.float64(values[start + offset]).view(np.int64)) * HASH_MULTIPLIER
        bucket = (((key ^ (key >> 32)) * HASH_MULTIPLIER) >> (64 - bit_count)) & mask
        while hash_table[bucket]:
            is_equal = True
            for offset in offsets:
                is_equal &= values[np.uint64(hash_table[bucket] - 1) + offset] == values[start + offset]
            if is_equal:
                break
            bucket = (bucket + 1) & mask
        if not hash_table[bucket]:
            hash_table[bucket] = start + np.uint64(1)
        representatives[point] = hash_table[bucket] - 1
    return representatives


@inner_kernel
def _split_nodes(
    values: FloatArray,
    offsets: UnsignedArray,
    state_starts: UnsignedArray,
    state_count: int,
    split_axes: IndexArray,
    split_values: FloatArray,
    keys: FloatArray,
) -> None:
    """Split each node along its widest axis, top down, reordering ``state_starts``. ``keys`` is a buffer."""
    first_node, node_capacity = 1, len(split_axes) * LEAF_SIZE
    while node_capacity > LEAF_SIZE:
        for node in range(first_node, 2 * first_node):
            low = (node - first_node) * node_capacity
            middle, high = low + node_capacity // 2, min(low + node_capacity, state_count)
            split_values[node] = np.inf
            if middle >= high:
                continue
            max_width = -1.0
            for axis in range(len(offsets)):
                minimum, maximum = np.inf, -np.inf
                for state in range(low, high, 1 + (high - low) // 24):  # a sample estimates the width
                    value = values[state_starts[np.uint64(state)] + offsets[axis]]
                    minimum, maximum = min(minimum, value), max(maximum, value)
                if maximum - minimum > max_width:
                    max_width, split_axes[node] = maximum - minimum, axis
            offset = offsets[split_axes[node]]
            for state in range(np.uint64(low), np.uint64(high)):
                keys[state] = values[state_starts[state] + offset]
            _quickselect(keys, state_starts, low, high, middle)
            split_values[node] = keys[middle]
        first_node, node_capacity = 2 * first_node, node_capacity // 2


@inner_kernel
def _quickselect(keys: FloatArray, items: UnsignedArray, low: int, high: int, rank: int) -> None:
    """Reorder ``keys[low:high]``, and ``items`` with them, so that ``keys[rank]`` is in sorted position."""
    while high - low > 1:
        first, middle, last = keys[low], keys[(low + high) // 2], keys[high - 1]
        pivot = max(min(first, middle), min(max(first, middle), last))  # the median of three
        boundary = _partition_keys(keys, items, low, high, pivot)
        if rank < boundary:
            high = boundary
        elif boundary > low:
            low = boundary
        else:  # the pivot is the minimum: skip all keys that equal it
            low = _partition_keys(keys, items, low, high, np.nextafter(pivot, np.inf))
            if rank < low:
                return


@inner_kernel
def _partition_keys(keys: FloatArray, items: UnsignedArray, low: int, high: int, pivot: float) -> int:
    """Move the keys below ``pivot`` to the front of ``low:high``, and return the index after them.

    The loop is branchless, which is several times faster on random keys.
    """
    boundary = np.uint64(low)
    for index in range(np.uint64(low), np.uint64(high)):
        key, item = keys[index], items[index]
        keys[index], items[index] = keys[boundary], items[boundary]
        keys[boundary], items[boundary] = key, item
        boundary += np.uint64(key < pivot)
    return int(np.intp(boundary))
