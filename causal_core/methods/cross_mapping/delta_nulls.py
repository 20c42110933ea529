"""The null distributions of Δ and Δ′ for unrelated series."""

import numpy as np
from numpy.typing import ArrayLike

from causal_core.arrays import FloatArray
from causal_core.methods.cross_mapping.direction import MIN_SURROGATES, select_shared_rows
from causal_core.methods.cross_mapping.embedding_selection import estimate_decorrelation_time
from causal_core.methods.cross_mapping.manifold import Embedding
from causal_core.methods.cross_mapping.pair import compute_cross_map
from causal_core.parallel import ProgressCallback, run_parallel
from causal_core.preprocessing.columns import Columns, validate_pair
from causal_core.stats.surrogates import SHIFT_NULL, SurrogateTest, generate_surrogates
from causal_core.validation import validate_integer

_MAX_SURROGATES = 999  # each needs its own manifolds


def delta_nulls(
    x: ArrayLike,
    y: ArrayLike,
    *,
    E: int = 2,
    tau: int = 1,
    lag: int = 0,
    exclusion: int = 0,
    standardize: bool = True,
    squared: bool = True,
    count: int = 99,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> dict[str, SurrogateTest]:
    """Compare Δ and Δ′ with their values on time-shifted surrogates of ``y``.

    The null bands need not contain zero: unequal smoothness alone gives both statistics a sign.

    Parameters
    ----------
    x, y, E, tau, lag, exclusion, standardize, squared
        As in :func:`cross_map`. Up to 5000 complete rows are used.
    count : int
        The number of surrogates, from 19 to 999.
    seed : int
        The random seed of the surrogates.
    progress : callable, optional
        Called with the completed fraction.

    Returns
    -------
    dict
        A :class:`SurrogateTest` under "delta" and under "delta_prime".

    Examples
    --------
    >>> import causal_core as cc
    >>> frame = cc.simulate("coupled_logistic", L=400, r_x=3.7, r_y=3.7, beta_xy=0.0, beta_yx=0.32)
    >>> test = delta_nulls(frame.X, frame.Y, count=19)["delta"]
    >>> bool(test.observed < test.band[0])
    True
    """
    embedding, columns = Embedding(E, tau, lag, exclusion), validate_pair(x, y)
    count = validate_integer("count", count, MIN_SURROGATES, _MAX_SURROGATES)
    x_values, y_values = select_shared_rows(columns, 0, 1).T
    rng = np.random.default_rng(validate_integer("seed", seed, 0))

    def compute_differences(y_series: FloatArray) -> tuple[float, float]:
        pair = Columns(columns.names, np.column_stack([x_values, y_series]))
        result = compute_cross_map(pair, embedding, standardize=standardize, squared=squared)
        return result.delta, result.delta_prime

    min_shift = 10 + 2 * estimate_decorrelation_time(y_values)
    surrogates = generate_surrogates(y_values, SHIFT_NULL, count, rng, margin=min_shift)
    differences = run_parallel(compute_differences, [y_values, *surrogates.T], progress=progress)
    deltas, delta_primes = np.array(differences).T
    return {
        "delta": SurrogateTest(deltas[0], deltas[1:]),
        "delta_prime": SurrogateTest(delta_primes[0], delta_primes[1:]),
    }
