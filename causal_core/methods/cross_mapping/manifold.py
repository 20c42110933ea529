"""Delay embeddings, shadow manifolds and neighbour tables: the interface to the compiled kernels."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from causal_core.arrays import FloatArray, IndexArray, find_complete_rows
from causal_core.methods.cross_mapping import skill
from causal_core.methods.cross_mapping.fused_kernels import compute_pair_moments, compute_pair_skills
from causal_core.methods.cross_mapping.kd_tree import build_tree
from causal_core.methods.cross_mapping.library import build_library
from causal_core.methods.cross_mapping.neighbour_search import search_neighbours
from causal_core.methods.cross_mapping.scaling import ScaledSeries
from causal_core.methods.cross_mapping.simd import LANE_COUNT
from causal_core.parallel import ProgressCallback, run_parallel
from causal_core.validation import InputError, validate_integer

MAX_E = 30
LONG_SERIES_ROWS = 50_000  # above this, one neighbour search can take seconds
_MAX_TIME_STEPS = 10**7
_PARAMETER_BOUNDS = {
    "E": (1, MAX_E),
    "tau": (1, _MAX_TIME_STEPS),
    "lag": (-_MAX_TIME_STEPS, _MAX_TIME_STEPS),
    "exclusion": (0, _MAX_TIME_STEPS),
}
_MAX_CACHED_TIMES = 20_000
_CHUNK_SIZE = 256 * LANE_COUNT  # queries in one parallel task
# Every rank is 0 and the only size is 1, so the library holds every point.
_FULL_LIBRARY_RANKS, _FULL_LIBRARY_SIZES = np.zeros(_CHUNK_SIZE, dtype=np.intp), np.ones(1, dtype=np.intp)
_EMPTY_SERIES = np.empty(0)


@dataclass(frozen=True)
class Embedding:
    """The parameters of a delay embedding. All but ``E`` are in time steps.

    Attributes
    ----------
    E, tau : int
        A delay vector holds E values, tau steps apart.
    lag : int
        The vector at time t estimates the target at t + lag.
    exclusion : int
        The Theiler window: times within this many steps of a point are not its neighbours.
    """

    E: int = 2
    tau: int = 1
    lag: int = 0
    exclusion: int = 0

    def __post_init__(self) -> None:
        for name, (low, high) in _PARAMETER_BOUNDS.items():
            object.__setattr__(self, name, validate_integer(name, getattr(self, name), low, high))

    @property
    def span(self) -> int:
        """The time steps between the first and the last value of a delay vector."""
        return (self.E - 1) * self.tau

    @property
    def delays(self) -> IndexArray:
        """The delay of each coordinate, in time steps."""
        return self.tau * np.arange(self.E)

    @property
    def min_vector_count(self) -> int:
        """The number of vectors that leaves each point more than E + 1 candidate neighbours."""
        return self.E + 3 + 2 * self.exclusion

    def build_vectors(self, series: FloatArray, times: IndexArray) -> FloatArray:
        """Build the delay vectors of ``series`` at ``times``, with shape (len(times), E)."""
        return series[times[:, None] - self.delays]

    def find_valid_times(self, values: FloatArray) -> IndexArray:
        """Return the times whose vector and target span no NaN in ``values``, in tie-breaking order.

        Raises InputError if there are fewer than ``min_vector_count``.
        """
        before, after = max(self.span, -self.lag), max(self.lag, 0)
        times = find_complete_rows(values, before=before, after=after)
        if len(times) < self.min_vector_count:
            raise self._build_length_error(len(values), before + self.min_vector_count + after, len(times))
        first, last = int(times[0]), int(times[-1])
        is_contiguous = last - first + 1 == len(times)
        if is_contiguous and len(times) <= _MAX_CACHED_TIMES:
            return _scramble_range(first, last)
        return scramble_times(times)

    def _build_length_error(self, row_count: int, min_row_count: int, vector_count: int) -> InputError:
        parameters = {"E": self.E, "τ": self.tau, "lag": self.lag, "exclusion": self.exclusion}
        settings = ", ".join(f"{name} = {value}" for name, value in parameters.items() if value)
        if row_count < min_row_count:
            return InputError(
                f"Too few rows: {settings} need at least {min_row_count}, and there are {row_count}. "
                "Add rows, or lower these settings."
            )
        return InputError(
            f"Too many gaps: {settings} need {self.min_vector_count} complete delay vectors, and there are "
            f"{vector_count}. Fill short gaps, or lower these settings."
        )


def scramble_times(times: IndexArray) -> IndexArray:
    """Order times by the fractional part of t × the golden ratio, so that ties are won evenly over time.

    Preferring the earliest time would let a few rows represent every tied state, and preferring the closest
    in time would credit any series with the target's own autocorrelation.
    """
    return times[np.argsort(times * 0.6180339887498949 % 1)]


@lru_cache(maxsize=64)
def _scramble_range(first: int, last: int) -> IndexArray:
    return scramble_times(np.arange(first, last + 1))


class TargetBatch:
    """Target series, given with shape (rows, targets), in the SIMD layout (blocks, rows, LANE_COUNT)."""

    def __init__(self, columns: FloatArray) -> None:
        row_count, self.target_count = columns.shape
        padded = np.pad(columns, ((0, 0), (0, -self.target_count % LANE_COUNT)))
        self.blocks = np.ascontiguousarray(padded.reshape(row_count, -1, LANE_COUNT).transpose(1, 0, 2))


@dataclass(frozen=True)
class NeighbourTable:
    """Each point's neighbours and weights. One table serves every target, lag and surrogate.

    A target must be in bounds and not NaN at ``times + lag``. This is not checked.
    """

    times: IndexArray  # shape (points,), in tree order
    neighbours: IndexArray  # shape (points, E + 1), as times
    weights: FloatArray  # shape (points, E + 1)

    def predict(self, target: FloatArray, lag: int = 0) -> FloatArray:
        """Estimate ``target[times + lag]`` from the neighbours."""
        return skill.predict_target(self.neighbours, self.weights, target, lag)

    def compute_skill(self, target: FloatArray, lag: int = 0) -> float:
        """Compute Pearson's ρ between ``target[times + lag]`` and its estimate."""
        return float(skill.compute_skill(self.times, self.neighbours, self.weights, target, lag))

    def compute_batch_skills(self, targets: TargetBatch, lag: int = 0) -> FloatArray:
        """Compute ρ for each of ``targets``, much faster than one by one."""
        skills = skill.compute_batch_skills(self.times, self.neighbours, self.weights, targets.blocks, lag)
        return skills[: targets.target_count]


class Manifold:
    """The delay vectors of ``series`` at ``times``. For PAI, ``extra`` adds its present value to each."""

    def __init__(
        self,
        series: ScaledSeries,
        embedding: Embedding,
        times: IndexArray,
        *,
        extra: ScaledSeries | None = None,
    ) -> None:
        self.embedding, self.times = embedding, times
        self._tolerance = series.tolerance + (extra.tolerance if extra else 0.0)
        may_repeat = series.has_duplicates and (extra is None or extra.has_duplicates)
        extra_values = extra.values if extra else _EMPTY_SERIES
        self._tree = build_tree(series.values, extra_values, times, embedding.E, embedding.tau, may_repeat)

    def compute_skills(
        self,
        x: FloatArray,
        y: FloatArray,
        ranks: IndexArray | None = None,
        sizes: IndexArray = _FULL_LIBRARY_SIZES,
        progress: ProgressCallback | None = None,
    ) -> FloatArray:
        """Compute ρ for the targets ``x`` and ``y`` in nested libraries, with shape (len(sizes), 2).

        For each of the ascending ``sizes``, the library holds the points whose entry in ``ranks`` is below
        it. By default there is one library, of all points.
        """
        tree, times, tolerance = self._tree, self.times, self._tolerance
        neighbour_count, exclusion, lag = self.embedding.E + 1, self.embedding.exclusion, self.embedding.lag
        if len(times) <= _CHUNK_SIZE:
            ranks = _FULL_LIBRARY_RANKS if ranks is None else ranks
            return compute_pair_skills(
                tree, times, ranks, sizes, exclusion, tolerance, neighbour_count, x, y, lag
            )
        ranks = np.zeros(len(times), dtype=np.intp) if ranks is None else ranks
        library = build_library(tree, times, ranks, sizes, neighbour_count, exclusion)

        def compute_chunk(first_slot: int) -> FloatArray:
            return compute_pair_moments(
                tree,
                library,
                times,
                exclusion,
                tolerance,
                neighbour_count,
                x,
                y,
                lag,
                _CHUNK_SIZE,
                first_slot,
            )

        moments = run_parallel(compute_chunk, range(0, len(times), _CHUNK_SIZE), progress=progress)
        return skill.compute_correlations(np.sum(moments, axis=0))

    def find_neighbours(
        self,
        library_mask: NDArray[np.bool_] | None = None,
        progress: ProgressCallback | None = None,
        *,
        neighbour_count: int | None = None,
    ) -> NeighbourTable:
        """Find each point's nearest neighbours, by default E + 1, among all or a mask over ``times``."""
        tree, times, exclusion = self._tree, self.times, self.embedding.exclusion
        point_count, slot_points = len(times), tree[2]
        neighbour_count = neighbour_count or self.embedding.E + 1
        # Rank 0 is inside the library of size 1, and rank 1 is outside it.
        ranks = np.zeros(point_count, np.intp) if library_mask is None else (~library_mask).astype(np.intp)
        library = build_library(tree, times, ranks, _FULL_LIBRARY_SIZES, neighbour_count, exclusion)
        shape = (point_count, neighbour_count)
        table = NeighbourTable(times[slot_points], np.empty(shape, dtype=np.intp), np.empty(shape))

        def search_chunk(first_slot: int) -> None:
            rows = slice(first_slot, first_slot + _CHUNK_SIZE)
            neighbours, weights = table.neighbours[np.newaxis, rows], table.weights[np.newaxis, rows]
            search_neighbours(
                tree, library, times, exclusion, self._tolerance, first_slot, neighbours, weights
            )

        if point_count <= _CHUNK_SIZE:
            search_chunk(0)
        else:
            run_parallel(search_chunk, range(0, point_count, _CHUNK_SIZE), progress=progress)
        return table
