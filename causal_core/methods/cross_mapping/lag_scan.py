"""Cross-map skill against the prediction lag, and the test that it peaks in the cause's past.

The position of the maximum is no such test. A delay vector covers (E − 1) τ steps, so the skill has a plateau
of that width, and under one-way forcing the plateau of the reverse direction extends into the past.

Instead, the best skill at a negative lag must significantly exceed every skill at the other lags, also in
embeddings of fewer dimensions. At a negative lag, the delay vector holds values of the effect that are later
than the estimated value of the cause. If there is no link, those values add nothing (Sims 1972), and the
shorter vector without them is at least as good.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from causal_core.arrays import FloatArray, find_complete_rows
from causal_core.methods.cross_mapping.embedding_selection import estimate_decorrelation_time
from causal_core.methods.cross_mapping.manifold import MAX_E, Embedding, Manifold
from causal_core.methods.cross_mapping.scaling import standardize_series
from causal_core.parallel import raise_if_cancelled
from causal_core.stats.batch_means import compute_loss_p_value
from causal_core.stats.lags import find_max_window_length
from causal_core.validation import InputError

_MIN_RADIUS = 8  # time steps, if the series is long enough
_MAX_SAMPLED_LAGS = 12
_REDUCED_DIMENSIONS = (1, 2, 3, 4, 6, 8, 12, 16, 24)
_MIN_UNEXPLAINED_VARIANCE = 1e-12


class _Estimator(NamedTuple):
    """An embedding dimension and a prediction lag."""

    E: int
    lag: int


class LagScan:
    """The skill with which the effect's manifold estimates the cause, at each lag.

    Parameters
    ----------
    names : tuple of str
        The cause and the effect.
    values : ndarray of shape (rows, 2)
        The cause and the effect, with the same gaps.
    embedding : Embedding
    delays : tuple of int, optional
        The tested numbers of steps by which the cause leads. By default, from 1 to ``radius``.

    Attributes
    ----------
    target : ndarray of shape (rows,)
        The standardised cause.
    radius : int
        The scan covers the lags from ``-radius`` to ``radius``, all on the same times.
    by_lag : Series
        ρ at each lag. Negative lags are the cause's past.
    tested_lags : list of int
        The lags over which the data and each surrogate are maximised.
    """

    def __init__(
        self, names: tuple[str, str], values: FloatArray, embedding: Embedding, delays: tuple[int, ...] | None
    ) -> None:
        self.embedding = embedding
        self.target, self._effect = standardize_series(values[:, 0]).values, standardize_series(values[:, 1])
        preferred_radius = max(_MIN_RADIUS, embedding.span + estimate_decorrelation_time(self.target))
        max_radius = find_max_window_length(values, len(values) // 4) // 2
        self.radius = radius = max(1, min(preferred_radius, max_radius), *(delays or ()))
        self._max_dimension = min(embedding.E + 1, MAX_E)
        times = replace(embedding, E=self._max_dimension).find_valid_times(values)
        times = times[np.isin(times, find_complete_rows(values, before=radius, after=radius))]
        if len(times) < embedding.min_vector_count:
            raise InputError(
                f"'{names[0]}' and '{names[1]}' have too few consecutive complete rows to cross-map: a scan "
                f"of the lags up to {radius} needs {embedding.min_vector_count} delay vectors, and there are "
                f"{len(times)}. Add rows, fill short gaps, or test shorter lags."
            )
        self.manifold = Manifold(self._effect, embedding, times)
        self.table = self.manifold.find_neighbours()
        self._tables = {embedding.E: self.table}
        lags = pd.RangeIndex(-radius, radius + 1, name="lag")
        self.by_lag = pd.Series([self.table.compute_skill(self.target, lag) for lag in lags], lags)
        self._causal_lags = [-delay for delay in delays or range(1, radius + 1)]
        sampled_delays = np.unique(np.linspace(0, radius, _MAX_SAMPLED_LAGS + 1).round().astype(int))
        self.tested_lags = [-int(delay) for delay in delays or sampled_delays]

    @cached_property
    def precedence_p_value(self) -> float:
        """The p-value for the best causal lag being no better than the cause's present or future.

        If a delay of 0 is tested, the present is causal, and only the future is the reference.
        """
        first_later_lag = 1 if 0 in self._causal_lags else 0
        future_lags = np.geomspace(1, self.radius, _MAX_SAMPLED_LAGS).round().astype(int).tolist()
        later_lags = {first_later_lag, self._find_peak(range(first_later_lag, self.radius + 1)), *future_lags}
        # With one more dimension, the vector gains a value at either end without losing the other.
        full_dimensions = [self.embedding.E, self._max_dimension]
        reduced_dimensions = [E for E in _REDUCED_DIMENSIONS if E < self.embedding.E]
        peak_lag = self._find_peak(self._causal_lags)
        peak_lags = [lag for lag in (peak_lag, peak_lag - self.embedding.tau) if lag in self._causal_lags]
        causal = self._select_estimator(full_dimensions, peak_lags)
        reference = self._select_estimator(reduced_dimensions + full_dimensions, sorted(later_lags))
        return compute_loss_p_value(self._compute_losses(causal), self._compute_losses(reference))

    @cached_property
    def delay(self) -> int:
        """The steps by which the cause leads: the onset of the plateau that holds the best causal lag.

        That is where the unexplained variance falls by the largest factor from the next later lag.
        """
        peak_lag = self._find_peak(self._causal_lags)
        candidates = np.array([lag for lag in self._causal_lags if lag >= peak_lag])
        unexplained = np.maximum(1 - self.by_lag.to_numpy().clip(0) ** 2, _MIN_UNEXPLAINED_VARIANCE)
        indices = candidates + self.radius
        return -int(candidates[(unexplained[indices + 1] / unexplained[indices]).argmax()])

    def _find_peak(self, lags: Sequence[int]) -> int:
        return lags[self.by_lag.to_numpy()[np.array(lags) + self.radius].argmax()]

    def _select_estimator(self, dimensions: list[int], lags: list[int]) -> _Estimator:
        return max((_Estimator(E, lag) for E in dimensions for lag in lags), key=self._compute_skill)

    def _compute_skill(self, estimator: _Estimator) -> float:
        if estimator.E not in self._tables:
            raise_if_cancelled()
            manifold = Manifold(self._effect, replace(self.embedding, E=estimator.E), self.manifold.times)
            # An equal number of neighbours averages the noise equally in every dimension.
            self._tables[estimator.E] = manifold.find_neighbours(neighbour_count=self.embedding.E + 1)
        return self._tables[estimator.E].compute_skill(self.target, estimator.lag)

    def _compute_losses(self, estimator: _Estimator) -> FloatArray:
        """Return each point's term of 1 − ρ, in time order."""
        table = self._tables[estimator.E]
        observed = standardize_series(self.target[table.times + estimator.lag]).values
        estimated = standardize_series(table.predict(self.target, estimator.lag))
        losses = np.ones(len(observed)) if estimated.is_constant else (observed - estimated.values) ** 2 / 2
        return losses[np.argsort(table.times)]
