"""The forecasting models. Each maps a :class:`Task` to predictions of shape (horizons, queries)."""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np

from causal_core.arrays import FloatArray
from causal_core.methods.cross_mapping.kd_tree import KDTree, build_tree
from causal_core.methods.cross_mapping.library import build_library
from causal_core.methods.cross_mapping.local_linear import solve_local_linear
from causal_core.methods.cross_mapping.neighbour_search import search_neighbours
from causal_core.methods.cross_mapping.scaling import compute_pearson
from causal_core.methods.cross_mapping.skill import predict_target
from causal_core.methods.forecasting.task import Task
from causal_core.parallel import ProgressCallback, run_parallel

View = tuple[int, ...]  # coordinates of a task
_MAX_CHUNK_SIZE = 4096  # queries in one parallel task
_MAX_CHUNK_ENTRIES = 2**20  # of its neighbour table
_CHUNK_DISTANCES = 2**23  # in one parallel task of the S-map
_MAX_RANKING_POINTS = 2000


def predict_simplex(
    task: Task, neighbour_count: int | None = None, progress: ProgressCallback | None = None
) -> FloatArray:
    """Average the futures of each query's nearest library states (Sugihara and May 1990).

    One search serves all horizons: it starts with the states that reach the last horizon, and each earlier
    horizon adds a stage to the library. ``neighbour_count`` defaults to the dimension plus one.
    """
    library, queries = task.library, task.queries
    neighbour_count = neighbour_count or task.dimension_count + 1
    horizon_count, query_count = queries.futures.shape
    tree = _build_vector_tree(library.vectors)
    query_tree = tree if queries is library else _build_vector_tree(queries.vectors)
    ranks, sizes = np.isnan(library.futures).sum(axis=0), np.arange(1, horizon_count + 1)
    members = build_library(tree, library.times, ranks, sizes, neighbour_count, task.exclusion)
    # The search reads its queries from the first four fields, and the library's splits from the others.
    search_tree: KDTree = (*query_tree[:4], *tree[4:])
    futures_by_time = np.zeros((horizon_count, library.times.max() + 1))
    futures_by_time[:, library.times] = np.nan_to_num(library.futures)
    predictions = np.empty((horizon_count, query_count))
    chunk_size = max(1, min(_MAX_CHUNK_SIZE, _MAX_CHUNK_ENTRIES // (horizon_count * neighbour_count)))

    def predict_chunk(first_slot: int) -> None:
        points = query_tree[2][first_slot : first_slot + chunk_size]
        shape = horizon_count, len(points), neighbour_count
        neighbours, weights = np.empty(shape, np.intp), np.empty(shape)
        search_neighbours(
            search_tree,
            members,
            queries.times,
            task.exclusion,
            task.tolerance,
            first_slot,
            neighbours,
            weights,
        )
        for stage, index in enumerate(reversed(range(horizon_count))):
            futures = futures_by_time[index]
            predictions[index, points] = predict_target(neighbours[stage], weights[stage], futures, 0)

    if query_count <= chunk_size:
        predict_chunk(0)
    else:
        run_parallel(predict_chunk, range(0, query_count, chunk_size), progress=progress)
    return predictions


def predict_s_map(
    task: Task, thetas: Sequence[float], progress: ProgressCallback | None = None
) -> FloatArray:
    """Fit a locally weighted linear model for each query (Sugihara 1994), at each of ``thetas``.

    The result has shape (thetas, horizons, queries).
    """
    library, queries = task.library, task.queries
    predictions = np.empty((len(thetas), *queries.futures.shape))
    chunk_size = max(16, min(_MAX_CHUNK_SIZE, _CHUNK_DISTANCES // len(library.times)))

    def predict_chunk(job: tuple[int, int]) -> None:
        horizon_index, rows = job[0], slice(job[1], job[1] + chunk_size)
        is_known = ~np.isnan(library.futures[horizon_index])
        training_mask = None
        if queries is library:
            training_mask = np.abs(queries.times[rows, None] - library.times[is_known]) > task.exclusion
        vectors, targets = library.vectors[is_known], library.futures[horizon_index, is_known]
        forecasts, _ = solve_local_linear(queries.vectors[rows], vectors, targets, thetas, training_mask)
        predictions[:, horizon_index, rows] = forecasts

    starts = range(0, len(queries.times), chunk_size)
    jobs = [(index, start) for index in range(len(library.futures)) for start in starts]
    run_parallel(predict_chunk, jobs, progress=progress)
    return predictions


def rank_views(
    task: Task,
    dimension_count: int,
    neighbour_count: int | None,
    exclusion: int,
    progress: ProgressCallback | None = None,
) -> list[list[View]]:
    """Return, for each horizon, the best √m of the m subspaces by leave-one-out ρ (Ye and Sugihara 2016)."""
    views = list(combinations(range(task.dimension_count), dimension_count))
    validation = task.build_cross_validation(_MAX_RANKING_POINTS, exclusion)

    def score_view(view: View) -> list[float]:
        predictions = predict_simplex(validation.select_coordinates(view), neighbour_count)
        return list(map(compute_pearson, validation.queries.futures, predictions, strict=True))

    skills = np.array(run_parallel(score_view, views, progress=progress))
    best_indices = np.argsort(-skills, axis=0, kind="stable")[: math.isqrt(len(views))]
    return [[views[index] for index in indices] for indices in best_indices.T]


def predict_multiview(
    task: Task,
    views_by_horizon: Sequence[Sequence[View]],
    neighbour_count: int | None,
    progress: ProgressCallback | None = None,
) -> FloatArray:
    """Average the simplex projections in each horizon's views."""
    views = sorted({view for horizon_views in views_by_horizon for view in horizon_views})
    results = run_parallel(
        lambda view: predict_simplex(task.select_coordinates(view), neighbour_count), views, progress=progress
    )
    predictions = dict(zip(views, results, strict=True))
    return np.array(
        [
            np.mean([predictions[view][index] for view in horizon_views], axis=0)
            for index, horizon_views in enumerate(views_by_horizon)
        ]
    )


def predict_linear(task: Task) -> FloatArray:
    """Fit one least-squares model of the same states for each horizon."""
    library_design, query_design = (
        np.column_stack([np.ones(len(states.times)), states.vectors])
        for states in (task.library, task.queries)
    )
    predictions = []
    for futures in task.library.futures:
        is_known = ~np.isnan(futures)
        predictions.append(query_design @ np.linalg.lstsq(library_design[is_known], futures[is_known])[0])
    return np.array(predictions)


def _build_vector_tree(vectors: FloatArray) -> KDTree:
    """Build the tree of arbitrary vectors, whose rows are delay vectors of the flattened array."""
    point_count, dimension_count = vectors.shape
    last_indices = np.arange(1, point_count + 1) * dimension_count - 1
    return build_tree(vectors.ravel(), np.empty(0), last_indices, dimension_count, 1, True)
