"""Cross-map skill as a function of library size."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causal_core.arrays import FloatArray, IndexArray
from causal_core.io.options import validate_choice
from causal_core.methods.cross_mapping import wording
from causal_core.methods.cross_mapping.manifold import LONG_SERIES_ROWS, Embedding, Manifold
from causal_core.methods.cross_mapping.pair import EmbeddedPair
from causal_core.methods.cross_mapping.result import CORRELATIONS, DIFFERENCES, Skills
from causal_core.parallel import ProgressCallback, run_parallel, run_sequential
from causal_core.preprocessing.columns import validate_pair
from causal_core.validation import InputError, validate_integer

MAX_LIBRARIES = 1_000_000
_DEFAULT_SIZE_COUNT = 10
_ESTIMATES_PER_TASK = 20_000
_ESTIMATES_PER_LONG_TASK = 1_000_000  # for a long series, whose neighbour search is itself parallel


@dataclass(frozen=True, repr=False)
class Convergence(Skills[FloatArray]):
    """The result of :func:`convergence`. Each statistic of :class:`Skills` has shape (sizes, samples).

    Attributes
    ----------
    sizes : ndarray of int
        The library sizes.
    libraries : {"random", "first"}
        How the libraries were sampled.

    Examples
    --------
    >>> import causal_core as cc
    >>> frame = cc.simulate("coupled_logistic", beta_xy=0.0, beta_yx=0.1)
    >>> curve = cc.convergence(frame.X, frame.Y, sizes=[50, 200, 800], samples=5)
    >>> curve.summary()["x_from_y"].is_monotonic_increasing
    True
    """

    sizes: IndexArray
    libraries: str

    def summary(self, names: Iterable[str] = (*CORRELATIONS, *DIFFERENCES)) -> pd.DataFrame:
        """Return a row for each size: each statistic's mean and, as ``_low`` and ``_high``, its 90% range.

        Only the statistics in ``names`` are computed.
        """
        names = list(names)
        for name in names:
            validate_choice("A statistic", name, [*CORRELATIONS, *DIFFERENCES])
        values = np.array([getattr(self, name) for name in names])
        low, high = np.quantile(values, [0.05, 0.95], axis=2)
        aggregates = {"": values.mean(axis=2), "_low": low, "_high": high}
        columns = {
            name + suffix: aggregate[index]
            for index, name in enumerate(names)
            for suffix, aggregate in aggregates.items()
        }
        return pd.DataFrame(columns, index=pd.Index(self.sizes, name="size"))

    def __repr__(self) -> str:
        return wording.describe_convergence(self)


def convergence(
    x: ArrayLike,
    y: ArrayLike,
    *,
    E: int = 2,
    tau: int = 1,
    lag: int = 0,
    exclusion: int = 0,
    sizes: Iterable[int] | None = None,
    samples: int = 100,
    seed: int = 0,
    libraries: Literal["random", "first"] = "random",
    standardize: bool = True,
    squared: bool = True,
    progress: ProgressCallback | None = None,
) -> Convergence:
    """Cross-map with libraries of increasing size.

    Parameters
    ----------
    x, y, E, tau, lag, exclusion, standardize, squared
        As in :func:`cross_map`.
    sizes : iterable of int, optional
        Library sizes, up to the length of the series. By default, ten sizes evenly spaced on a log scale.
    samples : int
        The number of random libraries of each size. Within a sample, each library contains the smaller ones.
    seed : int
        The random seed of the libraries.
    libraries : {"random", "first"}
        "random" estimates every point from ``size`` delay vectors, drawn without replacement.
        "first" follows the paper: it cross-maps the first ``size`` rows, which gives one sample.
    progress : callable, optional
        Called with the completed fraction.

    Returns
    -------
    Convergence

    Examples
    --------
    >>> import causal_core as cc
    >>> frame = cc.simulate("coupled_logistic")
    >>> convergence(frame.X, frame.Y, sizes=[50, 200, 800], samples=20).x_from_y.shape
    (3, 20)
    """
    columns, embedding = validate_pair(x, y), Embedding(E, tau, lag, exclusion)
    pair = EmbeddedPair.from_values(columns.values, embedding, standardize=standardize)
    row_count = len(columns.values)
    compute_skills: Callable[..., FloatArray]
    if libraries == "random":
        if sizes is None:
            library_sizes = _build_default_sizes(embedding.min_vector_count, len(pair.times))
        else:
            library_sizes = _validate_sizes(sizes, embedding.E + 2, row_count)
        samples = validate_integer("samples", samples, 1, MAX_LIBRARIES // len(library_sizes))
        seed = validate_integer("seed", seed, 0)
        compute_skills = partial(_compute_random_library_skills, pair, library_sizes, samples, seed)
    elif libraries == "first":
        min_size = int(np.sort(pair.times)[embedding.min_vector_count - 1]) + max(embedding.lag, 0) + 1
        if sizes is None:
            library_sizes = _build_default_sizes(min_size, row_count)
        else:
            library_sizes = _validate_sizes(sizes, min_size, row_count)
        compute_skills = partial(
            _compute_prefix_skills, columns.values, embedding, standardize, library_sizes
        )
    else:
        raise InputError(f"libraries is '{libraries}'. Give 'random' or 'first'.")
    (x_from_x, y_from_x), (x_from_y, y_from_y) = compute_skills(pai=False, progress=progress)
    skills = (x_from_y, y_from_x, x_from_x, y_from_y)
    pai_function = partial(_compute_pai, compute_skills)
    return Convergence(columns.names, squared, *skills, pai_function, library_sizes, libraries)


def _build_default_sizes(min_size: int, max_size: int) -> IndexArray:
    """Return log-spaced sizes over at most two decades, from twice ``min_size`` if there is room."""
    first_size = max(min_size, min(2 * min_size, max_size // 2), max_size // 100)
    return np.unique(np.geomspace(first_size, max_size, _DEFAULT_SIZE_COUNT).round().astype(np.intp))


def _validate_sizes(sizes: Iterable[int], min_size: int, max_size: int) -> IndexArray:
    entries = list(sizes) if np.iterable(sizes) else []
    if not entries:
        raise InputError(f"sizes is {sizes!r}. Give a list of library sizes, such as [50, 200, 800].")
    validated = [validate_integer("A library size in sizes", size, min_size, max_size) for size in entries]
    return np.array(validated, dtype=np.intp)


def _compute_pai(
    compute_skills: Callable[..., FloatArray], progress: ProgressCallback | None
) -> tuple[FloatArray, FloatArray]:
    skills = compute_skills(pai=True, progress=progress)
    return skills[0, 0], skills[1, 1]


def draw_library_ranks(point_count: int, seed: int, sample_index: int) -> IndexArray:
    """Draw a random rank for each point. The library of size n holds the points whose rank is below n."""
    return np.random.default_rng([seed, sample_index]).permutation(point_count)


def _compute_random_library_skills(
    pair: EmbeddedPair,
    sizes: IndexArray,
    sample_count: int,
    seed: int,
    *,
    pai: bool,
    progress: ProgressCallback | None,
) -> FloatArray:
    """Compute ρ in random libraries, with shape (manifolds, targets, sizes, samples)."""
    point_count = len(pair.times)
    is_long = point_count > LONG_SERIES_ROWS
    manifolds = run_parallel(partial(pair.build_manifold, pai=pai), (0, 1))
    unique_sizes, size_indices = np.unique(np.minimum(sizes, point_count), return_inverse=True)
    partial_size_count = int((unique_sizes < point_count).sum())  # those below the full library
    skills = np.empty((2, len(unique_sizes), 2, sample_count))

    def run_task(task: tuple[int, slice], task_progress: ProgressCallback | None = None) -> None:
        sample_index, size_slice = task
        ranks = draw_library_ranks(point_count, seed, sample_index)

        def compute_skills(manifold: Manifold, manifold_progress: ProgressCallback | None) -> FloatArray:
            return manifold.compute_skills(*pair.values, ranks, unique_sizes[size_slice], manifold_progress)

        skills[:, size_slice, :, sample_index] = run_sequential(compute_skills, manifolds, task_progress)

    sizes_per_task = max(1, (_ESTIMATES_PER_LONG_TASK if is_long else _ESTIMATES_PER_TASK) // point_count)
    tasks = [
        (sample_index, slice(start, min(start + sizes_per_task, partial_size_count)))
        for sample_index in range(sample_count)
        for start in range(0, partial_size_count, sizes_per_task)
    ]
    # The full library is the same in every sample, so it is computed once and copied.
    if partial_size_count < len(unique_sizes):
        tasks.append((0, slice(partial_size_count, None)))
    if is_long:
        run_sequential(run_task, tasks, progress)
    else:
        run_parallel(run_task, tasks, progress=progress)
    skills[:, partial_size_count:] = skills[:, partial_size_count:, :, :1]
    return skills[:, size_indices].transpose(0, 2, 1, 3)


def _compute_prefix_skills(
    values: FloatArray,
    embedding: Embedding,
    standardize: bool,
    sizes: IndexArray,
    *,
    pai: bool,
    progress: ProgressCallback | None,
) -> FloatArray:
    """Compute ρ on ``values[:size]`` for each size, with shape (manifolds, targets, sizes, 1)."""

    def compute_skills(size: int, size_progress: ProgressCallback | None = None) -> list[list[float]]:
        pair = EmbeddedPair.from_values(values[:size], embedding, standardize=standardize)
        return pair.compute_skills(pai=pai, progress=size_progress)

    if sizes.max() > LONG_SERIES_ROWS:
        skills = run_sequential(compute_skills, sizes.tolist(), progress)
    else:
        skills = run_parallel(compute_skills, sizes.tolist(), progress=progress)
    return np.array(skills).transpose(1, 2, 0)[..., np.newaxis]
