"""Cross-mapping of one pair of series (McCracken and Weigel 2014, Sections II and IV)."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causal_core.arrays import FloatArray, IndexArray
from causal_core.methods.cross_mapping import wording
from causal_core.methods.cross_mapping.manifold import LONG_SERIES_ROWS, Embedding, Manifold, NeighbourTable
from causal_core.methods.cross_mapping.result import Skills
from causal_core.methods.cross_mapping.scaling import ScaledSeries, standardize_series
from causal_core.parallel import ProgressCallback, run_parallel, run_sequential
from causal_core.preprocessing.columns import Columns, validate_pair

# Below this value of points × E, the overhead of a second thread exceeds its gain.
_MIN_PARALLEL_COORDINATES = 4000


@dataclass(frozen=True)
class EmbeddedPair:
    """Two scaled series and the times at which both can be embedded. Index 0 is x, and index 1 is y."""

    series: tuple[ScaledSeries, ScaledSeries]
    embedding: Embedding
    times: IndexArray
    standardize: bool

    @classmethod
    def from_values(
        cls, values: FloatArray, embedding: Embedding, *, standardize: bool = True
    ) -> EmbeddedPair:
        """Scale the columns of ``values``, shape (rows, 2), and find their valid times."""
        series = standardize_series(values[:, 0]), standardize_series(values[:, 1])
        return cls(series, embedding, embedding.find_valid_times(values), standardize)

    @property
    def values(self) -> tuple[FloatArray, FloatArray]:
        """The scaled values of x and y."""
        return self.series[0].values, self.series[1].values

    def build_manifold(self, series_index: int, *, pai: bool = False) -> Manifold:
        """Build one series' shadow manifold. With ``pai``, it includes the other's present value."""
        series = self.series[series_index]
        extra = self.series[1 - series_index] if pai else None
        if extra and not self.standardize:  # units matter only in PAI, which mixes the two series
            extra = extra.match_scale(series)
        return Manifold(series, self.embedding, self.times, extra=extra)

    def compute_skills(
        self, *, pai: bool = False, progress: ProgressCallback | None = None
    ) -> list[list[float]]:
        """Compute ρ with the full library, indexed as ``[manifold][target]``."""

        def compute_row(manifold: Manifold, row_progress: ProgressCallback | None = None) -> list[float]:
            return manifold.compute_skills(*self.values, progress=row_progress).tolist()[0]

        build_manifold = partial(self.build_manifold, pai=pai)
        if len(self.times) > LONG_SERIES_ROWS:
            return run_sequential(compute_row, run_parallel(build_manifold, (0, 1)), progress)
        if len(self.times) * self.embedding.E < _MIN_PARALLEL_COORDINATES:
            return [compute_row(build_manifold(0)), compute_row(build_manifold(1))]
        return run_parallel(lambda series_index: compute_row(build_manifold(series_index)), (0, 1))


@dataclass(frozen=True, repr=False)
class CrossMap(Skills[float]):
    """The result of :func:`cross_map`. :class:`Skills` describes its statistics.

    Examples
    --------
    >>> import causal_core as cc
    >>> frame = cc.simulate("coupled_logistic", r_x=3.7, r_y=3.7, beta_xy=0.0, beta_yx=0.32)
    >>> result = cc.cross_map(frame.X, frame.Y)
    >>> round(result.delta, 2)
    -0.94
    >>> list(result.estimates())
    ['x', 'x_from_y', 'y', 'y_from_x']
    """

    pair: EmbeddedPair = field(repr=False, compare=False)

    def estimates(self, progress: ProgressCallback | None = None) -> pd.DataFrame:
        """Return a row for each sample: ``x``, ``x_from_y``, ``y`` and ``y_from_x``, in original units."""

        def find_other_neighbours(index: int, table_progress: ProgressCallback | None) -> NeighbourTable:
            return self.pair.build_manifold(1 - index).find_neighbours(progress=table_progress)

        tables = run_sequential(find_other_neighbours, (0, 1), progress)
        lag, times = self.pair.embedding.lag, np.sort(self.pair.times)
        columns = {}
        for index, (observed_name, estimate_name) in enumerate([("x", "x_from_y"), ("y", "y_from_x")]):
            target, table = self.pair.series[index], tables[index]
            estimates = table.predict(target.values, lag)[np.argsort(table.times)]
            columns[observed_name] = target.inverse_transform(target.values[times + lag])
            columns[estimate_name] = target.inverse_transform(estimates)
        return pd.DataFrame(columns, index=pd.Index(times + lag, name="sample"))

    def delay_vectors(self, series_index: int) -> pd.DataFrame:
        """Return the shadow manifold of x (0) or y (1) in original units, with a column for each delay."""
        embedding, series = self.pair.embedding, self.pair.series[series_index]
        times = np.sort(self.pair.times)
        vectors = series.inverse_transform(embedding.build_vectors(series.values, times))
        return pd.DataFrame(vectors, columns=embedding.delays, index=pd.Index(times, name="sample"))

    def to_frame(self) -> pd.DataFrame:
        """Return the paper's nine statistics: the symbol, meaning and value, and the ρ behind each C."""
        return wording.tabulate_statistics(self)

    def __repr__(self) -> str:
        return wording.describe_cross_map(self)


def cross_map(
    x: ArrayLike,
    y: ArrayLike,
    *,
    E: int = 2,
    tau: int = 1,
    lag: int = 0,
    exclusion: int = 0,
    standardize: bool = True,
    squared: bool = True,
    progress: ProgressCallback | None = None,
) -> CrossMap:
    """Estimate each of two series from the other's shadow manifold (CCM), and from both (PAI).

    Parameters
    ----------
    x, y : array-like of shape (L,)
        Values at equal time steps. No delay vector or lag spans a NaN or a skipped time in a pandas index.
    E, tau : int
        Each delay vector holds E values, tau steps apart. Each estimate uses E + 1 neighbours.
    lag : int
        The vector at time t estimates the target at t + lag. A cause is best estimated at a negative lag.
    exclusion : int
        Times within this many steps of a point are not its neighbours. The point itself never is.
    standardize : bool
        Scale both series to unit variance. Without it, as in the paper, Δ′ depends on their units.
    squared : bool
        Take the differences of ρ², as the paper's text does, or of ρ, as its printed numbers do.
    progress : callable, optional
        Called with the completed fraction, for long series.

    Returns
    -------
    CrossMap

    Examples
    --------
    >>> import causal_core as cc
    >>> frame = cc.simulate("coupled_logistic", r_x=3.7, r_y=3.7, beta_xy=0.0, beta_yx=0.32)
    >>> pair = cross_map(frame.X, frame.Y)
    >>> round(pair.x_from_y, 2), round(pair.y_from_x, 2)
    (0.97, 0.11)
    """
    embedding = Embedding(E, tau, lag, exclusion)
    return compute_cross_map(
        validate_pair(x, y), embedding, standardize=standardize, squared=squared, progress=progress
    )


def compute_cross_map(
    columns: Columns,
    embedding: Embedding,
    *,
    standardize: bool,
    squared: bool,
    progress: ProgressCallback | None = None,
) -> CrossMap:
    """Run :func:`cross_map` on two validated columns."""
    pair = EmbeddedPair.from_values(columns.values, embedding, standardize=standardize)
    (x_from_x, y_from_x), (x_from_y, y_from_y) = pair.compute_skills(progress=progress)
    pai_function = partial(_compute_pai, pair)
    return CrossMap(columns.names, squared, x_from_y, y_from_x, x_from_x, y_from_y, pai_function, pair)


def _compute_pai(pair: EmbeddedPair, progress: ProgressCallback | None) -> tuple[float, float]:
    skills = pair.compute_skills(pai=True, progress=progress)
    return skills[0][0], skills[1][1]
