"""Library construction, neighbour search and skill in one compiled call.

On short series, Python code between these steps would cost time, and keep other threads waiting for the GIL.
"""

import numpy as np

from causal_core.arrays import FloatArray, IndexArray
from causal_core.compiled import kernel
from causal_core.methods.cross_mapping.kd_tree import KDTree
from causal_core.methods.cross_mapping.library import Library, build_library
from causal_core.methods.cross_mapping.neighbour_search import search_neighbours
from causal_core.methods.cross_mapping.skill import MOMENT_COUNT, compute_correlations, compute_moments


@kernel
def compute_pair_skills(
    tree: KDTree,
    times: IndexArray,
    ranks: IndexArray,
    sizes: IndexArray,
    exclusion: int,
    tolerance: float,
    neighbour_count: int,
    x: FloatArray,
    y: FloatArray,
    lag: int,
) -> FloatArray:
    """Compute ρ for the targets ``x`` and ``y`` at each library size, with shape (sizes, 2)."""
    library = build_library(tree, times, ranks, sizes, neighbour_count, exclusion)
    first_slot = int(np.intp(0))  # for a literal 0, Numba would compile a second specialisation
    moments = compute_pair_moments(
        tree, library, times, exclusion, tolerance, neighbour_count, x, y, lag, len(times), first_slot
    )
    return compute_correlations(moments)


@kernel
def compute_pair_moments(
    tree: KDTree,
    library: Library,
    times: IndexArray,
    exclusion: int,
    tolerance: float,
    neighbour_count: int,
    x: FloatArray,
    y: FloatArray,
    lag: int,
    chunk_size: int,
    first_slot: int,
) -> FloatArray:
    """Compute the moments of ``x`` and ``y`` over up to ``chunk_size`` slots from ``first_slot``.

    The result has shape (stages, 2, MOMENT_COUNT), and is additive over chunks.
    """
    slot_points, stage_count = tree[2], len(library[3])
    query_count = min(chunk_size, len(times) - first_slot)
    shape = (stage_count, query_count, neighbour_count)
    neighbours, weights = np.empty(shape, np.intp), np.empty(shape)
    search_neighbours(tree, library, times, exclusion, tolerance, first_slot, neighbours, weights)
    query_times, moments = np.empty(query_count, np.intp), np.empty((stage_count, 2, MOMENT_COUNT))
    for query in range(query_count):
        query_times[query] = times[slot_points[first_slot + query]]
    for stage in range(stage_count):
        for target_index, target in enumerate((x, y)):
            sums = compute_moments(query_times, neighbours[stage], weights[stage], target, lag, times[0])
            for index in range(MOMENT_COUNT):
                moments[stage, target_index, index] = sums[index]
    return moments
