"""The public function of transfer entropy: the choice of conditions, the lag scan and the surrogate test."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causal_core.arrays import FloatArray, find_complete_rows
from causal_core.graph import Edge, Graph
from causal_core.methods.lagged_data import Term, Terms, resolve_max_lag
from causal_core.methods.measurements import select_measurements
from causal_core.methods.transfer_entropy.estimator import InformationEstimator
from causal_core.methods.wording import describe_transfer_entropy
from causal_core.parallel import ProgressCallback, split_progress
from causal_core.preprocessing.columns import Columns
from causal_core.stats.regression import standardise
from causal_core.stats.surrogates import SurrogateTest
from causal_core.validation import InputError, validate_float, validate_integer

_MIN_ROWS = 50
_MAX_CONDITIONS = 6  # the estimator has little power in more dimensions
_SELECTION_SURROGATES = 12
_SELECTION_Z_SCORE = 2.5
_SURROGATE_BATCH_SIZE = 10
_MAX_SURROGATES = 100_000


@dataclass(frozen=True, kw_only=True, repr=False)
class TransferEntropyGraph(Graph):
    """A ``Graph`` with the estimates. An edge's lag is the one with the largest transfer entropy.

    Attributes
    ----------
    scans : mapping from (cause, effect) to tuple of float
        The transfer entropy in nats, at lags 1 to ``max_lag``. Sampling error can make it negative.
    conditions : mapping from (cause, effect) to tuple of (str, int)
        The series and lag of each value that was conditioned on.

    Examples
    --------
    >>> import causal_core as cc
    >>> graph = cc.transfer_entropy(cc.simulate("timino_5"), max_lag=1, surrogates=0)
    >>> graph.conditions["X", "Y"]
    (('Y', 1),)
    """

    scans: Mapping[Edge, tuple[float, ...]]
    conditions: Mapping[Edge, tuple[tuple[str, int], ...]]

    @property
    def values(self) -> dict[Edge, float]:
        """The largest transfer entropy over the lags, in nats, for each (cause, effect)."""
        return {edge: max(scan) for edge, scan in self.scans.items()}


def transfer_entropy(
    data: pd.DataFrame | ArrayLike,
    *,
    max_lag: int | None = None,
    conditional: bool = True,
    neighbours: int = 4,
    alpha: float = 0.05,
    surrogates: int | None = None,
    max_rows: int = 5000,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> TransferEntropyGraph:
    """Estimate and test the information that each series' past adds on each other series.

    For each lag, the estimate is I(effect[t]; cause[t - lag] | conditions). The conditions are effect[t - 1],
    and the other past values that forward selection finds informative on the effect, without the cause.

    Parameters
    ----------
    data : DataFrame or array of shape (times, series)
        Continuous, rounded or discrete. NaN marks a gap.
    max_lag : int, optional
        The largest lag of the cause and of the conditions. By default 6, or less on short data.
    conditional : bool
        Whether third series may be conditions. If False, only the effect's own past is.
    neighbours : int
        The k of the Kraskov estimator. A larger k has less variance and more bias.
    alpha : float
        The significance level of each ordered pair's test, which allows for the lag scan.
    surrogates : int, optional
        The number for each of two nulls, local permutations and time shifts of the cause, both of which an
        edge must beat. By default 2 / alpha - 1. A test stops once it cannot reach ``alpha``. With 0,
        nothing is tested.
    max_rows : int
        Use at most this many rows, the latest. The run time grows nearly with their square.
    seed : int
        The seed of the surrogates.
    progress : callable, optional
        Called with the fraction completed. An exception from it cancels the run.

    Returns
    -------
    TransferEntropyGraph
        ``values[cause, effect]`` is in nats, and ``scans[cause, effect]`` has a value for each lag.

    Examples
    --------
    A noiseless copy of a fair coin carries ln 2 nats.

    >>> import causal_core as cc
    >>> coin = np.random.default_rng(0).integers(2, size=1002)
    >>> graph = cc.transfer_entropy(pd.DataFrame({"x": coin[2:], "y": coin[:-2]}), max_lag=3)
    >>> graph.answer, round(graph.values["x", "y"], 2)
    ('x drives y (lag 2).', 0.69)
    """
    alpha = validate_float("alpha", alpha, 2 / _MAX_SURROGATES, 1)
    surrogate_count = _resolve_surrogate_count(surrogates, alpha)
    max_rows, seed = validate_integer("max_rows", max_rows, _MIN_ROWS), validate_integer("seed", seed, 0)
    neighbours = validate_integer("neighbours", neighbours, 1, _MIN_ROWS - 1)
    columns = select_measurements(data)
    search = _Search(columns, resolve_max_lag(columns.values, max_lag), max_rows, neighbours, seed)

    names = search.names
    pairs = list(permutations(range(len(names)), 2))
    scans, conditions, p_values, lags = {}, {}, {}, {}
    for pair_index, (cause, effect) in enumerate(pairs):
        edge = names[cause], names[effect]
        terms = search.select_conditions(
            effect, set(range(len(names))) - {cause} if conditional else {effect}
        )
        estimator, sources = search.build_estimator(effect, terms), search.values[cause, 1:]
        scan = estimator.estimate(sources)
        scans[edge] = tuple(scan.tolist())
        conditions[edge] = tuple((names[term.series], term.lag) for term in terms)
        if surrogate_count:
            pair_progress = split_progress(progress, pair_index, len(pairs))
            p_values[edge] = _compute_p_value(
                estimator, sources, scan.max(), surrogate_count, alpha, seed, pair_progress
            )
            if p_values[edge] <= alpha:
                lags[edge] = (int(scan.argmax()) + 1,)
    return TransferEntropyGraph(
        method="Transfer entropy",
        names=columns.names,
        reason=describe_transfer_entropy(surrogate_count, search.values.shape[2], search.available_row_count),
        decided=surrogate_count > 0,
        lags=lags,
        p_values=p_values,
        scans=scans,
        conditions=conditions,
    )


class _Search:
    """The lagged values, and the forward selection of conditions, whose steps the pairs share.

    Attributes
    ----------
    names : list of str
        Sorted, so that the order of the columns cannot affect the surrogates.
    values : ndarray of shape (series, max_lag + 1, rows)
        Standardised.
    available_row_count : int
        The number of usable rows, before the limit of ``max_rows``.
    """

    def __init__(
        self, columns: Columns, max_lag: int, max_rows: int, neighbour_count: int, seed: int
    ) -> None:
        rows = find_complete_rows(columns.values, before=max_lag)
        if len(rows) < _MIN_ROWS:
            raise InputError(
                f"Transfer entropy needs {_MIN_ROWS} rows that have all lags up to {max_lag}, and the data "
                f"has {len(rows)}. Give more rows or a smaller max_lag, or leave out a column with many gaps."
            )
        self.names, self.available_row_count = sorted(columns.names), len(rows)
        times = rows[-max_rows:] - np.arange(max_lag + 1)[:, None]
        blocks = []
        for name in self.names:
            block = columns.values[times, columns.names.index(name)]
            if block.min() == block.max():
                raise InputError(
                    f"'{name}' is constant over the {times.shape[1]:,} rows that are used. Leave it out, or "
                    "raise max_rows."
                )
            blocks.append(standardise(block.ravel())[0].reshape(block.shape))
        self.values = np.array(blocks)
        self._neighbour_count, self._seed = neighbour_count, seed
        self._gains: dict[tuple[int, Terms], dict[Term, float]] = {}
        self._thresholds: dict[tuple[int, Terms, Term], float] = {}

    def build_estimator(self, effect: int, conditions: Terms) -> InformationEstimator:
        """Return the estimator of the information on ``effect``, given ``conditions``."""
        return InformationEstimator(self.values[effect, 0], self._take(conditions), self._neighbour_count)

    def select_conditions(self, effect: int, series_indices: set[int]) -> Terms:
        """Add the most informative past value of the given series, for as long as it beats its surrogates."""
        lags = range(1, self.values.shape[1])
        selected: Terms = (Term(effect, 1),)
        candidates = [Term(series, lag) for series in sorted(series_indices) for lag in lags]
        candidates.remove(selected[0])
        while candidates and len(selected) < _MAX_CONDITIONS:
            estimator = self.build_estimator(effect, selected)
            gains = self._gains.setdefault((effect, selected), {})
            if pending := tuple(term for term in candidates if term not in gains):
                gains.update(zip(pending, estimator.estimate(self._take(pending)), strict=True))
            best = max(candidates, key=gains.__getitem__)
            if (key := (effect, selected, best)) not in self._thresholds:
                rows = estimator.draw_permutations(_SELECTION_SURROGATES, np.random.default_rng(self._seed))
                null = estimator.estimate(self.values[best][rows])
                self._thresholds[key] = null.mean() + _SELECTION_Z_SCORE * null.std(ddof=1)
            if gains[best] <= self._thresholds[key]:
                break
            selected += (best,)
            candidates.remove(best)
        return selected

    def _take(self, terms: Terms) -> FloatArray:
        return np.array([self.values[term] for term in terms])


def _resolve_surrogate_count(surrogates: int | None, alpha: float) -> int:
    if surrogates is None:
        return math.ceil(2 / alpha) - 1
    surrogate_count = validate_integer("surrogates", surrogates, 0, _MAX_SURROGATES)
    if surrogate_count and 1 / (surrogate_count + 1) > alpha:
        raise InputError(
            f"surrogates is {surrogate_count}, so no p-value can reach alpha = {alpha:g}. Give at least "
            f"{math.ceil(1 / alpha) - 1}, or 0 for no test."
        )
    return surrogate_count


def _compute_p_value(
    estimator: InformationEstimator,
    sources: FloatArray,
    observed: float,
    surrogate_count: int,
    alpha: float,
    seed: int,
    progress: ProgressCallback | None,
) -> float:
    """Test the maximum over the lags in ``sources`` against two nulls, and return the larger p-value.

    Either null alone is too liberal somewhere: local permutations on strongly autocorrelated series, and
    shifts where the cause depends on the conditions.
    """
    rng, p_value = np.random.default_rng([seed, 1]), 0.0
    for null_index, draw_rows in enumerate((estimator.draw_permutations, estimator.draw_shifts)):
        maxima = np.empty(0)
        while len(maxima) < surrogate_count:
            rows = draw_rows(min(_SURROGATE_BATCH_SIZE, surrogate_count - len(maxima)), rng)
            estimates = estimator.estimate(sources[:, rows].reshape(-1, sources.shape[1]))
            maxima = np.append(maxima, estimates.reshape(len(sources), -1).max(axis=0))
            null_p_value = SurrogateTest(observed, maxima).p_value
            if progress:
                progress((null_index + len(maxima) / surrogate_count) / 2)
            if null_p_value * (len(maxima) + 1) > alpha * (surrogate_count + 1) + 1e-9:
                return null_p_value  # the remaining surrogates cannot make it significant
        p_value = max(p_value, null_p_value)
    return p_value
