"""The inputs of a forecast: scaled series, a library of states with known futures, and query states."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from causal_core.arrays import FloatArray, IndexArray, count_rows_since_gap, find_complete_rows
from causal_core.methods.cross_mapping.manifold import scramble_times
from causal_core.validation import InputError


@dataclass(frozen=True)
class ForecastData:
    """Scaled series on a time grid, of which the rows before ``train_stop`` are the training rows.

    Attributes
    ----------
    target : ndarray of shape (rows,)
    inputs : ndarray of shape (rows, columns)
        The series whose delays form a state.
    train_stop : int
    tolerance : float
        Distances that differ by no more than this are tied.
    """

    target: FloatArray
    inputs: FloatArray
    train_stop: int
    tolerance: float


@dataclass(frozen=True)
class States:
    """States, and the target's later values.

    Attributes
    ----------
    times : ndarray of shape (points,)
    vectors : ndarray of shape (points, dimensions)
        Coordinate ``delay_index * columns + column``, so that a smaller E is a prefix.
    futures : ndarray of shape (horizons, points)
        NaN from the first horizon that reaches a gap or the end of the rows.
    """

    times: IndexArray
    vectors: FloatArray
    futures: FloatArray

    def select_points(self, indices: IndexArray) -> States:
        """Return the states at ``indices``."""
        return States(self.times[indices], self.vectors[indices], self.futures[:, indices])


@dataclass(frozen=True)
class Task:
    """A library, in tie-breaking order, and queries, in time order or the library itself.

    A library state within ``exclusion`` steps of a query is not used for it.
    """

    library: States
    queries: States
    tolerance: float
    exclusion: int = 0

    @property
    def dimension_count(self) -> int:
        """The number of coordinates of a state."""
        return self.library.vectors.shape[1]

    def select_coordinates(self, coordinates: Sequence[int]) -> Self:
        """Return the task in a subspace."""
        library = replace(self.library, vectors=self.library.vectors[:, coordinates])
        if self.queries is self.library:
            return replace(self, library=library, queries=library)
        queries = replace(self.queries, vectors=self.queries.vectors[:, coordinates])
        return replace(self, library=library, queries=queries)

    def build_cross_validation(self, max_points: int, exclusion: int) -> Task:
        """Return the leave-one-out task on the library's latest ``max_points`` states.

        ``exclusion`` is lowered if it would hide over half of the states that reach the last horizon.
        """
        library = self.library
        has_all_horizons = ~np.isnan(library.futures[-1])
        latest_times = np.sort(library.times[has_all_horizons])[-max_points:]
        is_selected = library.times >= latest_times[0]
        library = library.select_points(np.flatnonzero(is_selected))
        return Task(library, library, self.tolerance, min(exclusion, len(latest_times) // 4))

    def compute_errors(self, predictions: FloatArray) -> FloatArray:
        """Return the mean squared error of ``predictions``, shape (..., horizons, queries), by horizon."""
        return np.nanmean((predictions - self.queries.futures) ** 2, axis=-1)


def build_task(data: ForecastData, E: int, tau: int, horizons: tuple[int, ...], min_library: int) -> Task:
    """Build the library from the training rows alone, and a query at each time from the last of them on.

    No state or horizon spans a gap. Raises InputError if fewer than ``min_library`` states reach the last
    horizon within the training rows.
    """
    times = find_complete_rows(np.column_stack([data.target, data.inputs]), before=(E - 1) * tau)
    # For each time, the number of consecutive later values of the target.
    later_counts = count_rows_since_gap(data.target[::-1])[::-1]
    training_counts = np.minimum(later_counts, data.train_stop - 1 - np.arange(len(later_counts)))
    library_size = np.count_nonzero(training_counts[times] >= horizons[-1])
    if library_size < min_library:
        raise InputError(
            f"Too few training rows: E = {E}, τ = {tau} and a horizon of {horizons[-1]} need {min_library} "
            f"complete states, and there are {library_size}. Raise train_rows, fill short gaps, or lower "
            "these settings."
        )
    steps, delays = np.array(horizons)[:, None], tau * np.arange(E)

    def build_states(state_times: IndexArray, known_counts: IndexArray) -> States:
        vectors = data.inputs.take(state_times[:, None] - delays, axis=0)
        futures = data.target.take(state_times + steps, mode="clip")
        futures[known_counts[state_times] < steps] = np.nan
        return States(state_times, vectors.reshape(len(state_times), E * data.inputs.shape[1]), futures)

    library = build_states(scramble_times(times[training_counts[times] >= horizons[0]]), training_counts)
    return Task(library, build_states(times[times >= data.train_stop - 1], later_counts), data.tolerance)
