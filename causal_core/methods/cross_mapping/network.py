"""Tested cross-mapping of all ordered pairs in a table, with false discovery rate control."""

from concurrent.futures import Executor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import chain, combinations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causal_core.methods.cross_mapping import wording
from causal_core.methods.cross_mapping.direction import (
    DEFAULT_SURROGATES,
    MAX_SURROGATES,
    DirectionTest,
    SignificanceOptions,
    run_direction_test,
)
from causal_core.methods.cross_mapping.embedding_selection import select_embedding
from causal_core.methods.cross_mapping.significance import CrossMapGraph
from causal_core.methods.measurements import select_measurements
from causal_core.parallel import ProgressCallback, run_parallel
from causal_core.preprocessing.columns import Columns
from causal_core.stats.blas import limit_blas_threads
from causal_core.stats.multiple_testing import benjamini_hochberg
from causal_core.validation import InputError, validate_float, validate_integer

MAX_SERIES = 40
_SCREENING_SURROGATES = 99


@dataclass(frozen=True, kw_only=True, repr=False)
class CrossMapNetwork(CrossMapGraph):
    """The result of :func:`cross_map_network`: a :class:`Graph` with a matrix of each statistic.

    The matrices are indexed as ``.loc[cause, effect]``, and NaN marks an untested pair.

    Attributes
    ----------
    skill : DataFrame
        ρ at the best lag in the cause's past or present.
    q_values : DataFrame
        Benjamini and Hochberg's adjusted p-values.

    Examples
    --------
    >>> import causal_core as cc
    >>> network = cc.cross_map_network(cc.simulate("coupled_logistic", L=400, beta_xy=0.0, beta_yx=0.1))
    >>> bool(network.q_values.loc["X", "Y"] < 0.05)
    True
    """

    skill: pd.DataFrame = field(compare=False)
    q_values: pd.DataFrame = field(compare=False)


@limit_blas_threads()
def cross_map_network(
    data: pd.DataFrame | ArrayLike,
    *,
    rate: float = 0.05,
    seed: int = 0,
    executor: Executor | None = None,
    progress: ProgressCallback | None = None,
) -> CrossMapNetwork:
    """Run :func:`tested_cross_map` on every ordered pair of up to 40 series.

    An edge may stand for an indirect path, because cross-mapping sees two series at a time. A pair
    with a significant skill, of which neither direction passes, is ``unknown``.

    Parameters
    ----------
    data : DataFrame or array-like of shape (L, series)
    rate : float
        The false discovery rate: the expected fraction of the edges that are due to chance.
    seed : int
        The random seed of the surrogates and the small libraries.
    executor : concurrent.futures.Executor, optional
        Runs one task for each effect. By default, local threads.
    progress : callable, optional
        Called with the completed fraction.

    Returns
    -------
    CrossMapNetwork

    Examples
    --------
    >>> import causal_core as cc
    >>> cross_map_network(cc.simulate("coupled_logistic", beta_xy=0.0, beta_yx=0.1)).edges
    {('X', 'Y')}
    """
    columns, rate = select_measurements(data), validate_float("rate", rate, 0.001, 1)
    names, series_count = columns.names, len(columns.names)
    if series_count > MAX_SERIES:
        raise InputError(
            f"The network takes up to {MAX_SERIES} series, and there are {series_count}. Choose fewer."
        )
    # Enough surrogates for a single true edge to stay significant after the correction.
    pair_count = series_count * (series_count - 1)
    surrogate_count = int(np.clip(2 * pair_count / rate, DEFAULT_SURROGATES, MAX_SURROGATES))
    options = SignificanceOptions(surrogate_count, alpha=rate, seed=validate_integer("seed", seed, 0))
    tests_by_effect = run_parallel(
        partial(_test_causes, columns, options), range(series_count), executor=executor, progress=progress
    )
    tests = list(chain.from_iterable(tests_by_effect))
    p_values = {test.edge: test.p_value for test in tests}

    skill = pd.DataFrame(np.nan, pd.Index(names, name="cause"), pd.Index(names, name="effect"))
    q_values, coupled_tests = skill.copy(), []
    for test, q_value in zip(tests, benjamini_hochberg(np.array(list(p_values.values()))), strict=True):
        skill.loc[test.edge], q_values.loc[test.edge] = test.skill, q_value
        if q_value <= rate and test.is_coupled:
            coupled_tests.append(test)
    lags = {test.edge: (test.delay,) for test in coupled_tests if test.passed and test.is_effect_predictable}
    untested_pairs = {pair for pair in combinations(sorted(names), 2) if pair not in p_values}
    coupled_pairs = {(min(test.edge), max(test.edge)) for test in coupled_tests}
    unoriented_pairs = coupled_pairs - {(min(edge), max(edge)) for edge in lags}
    return CrossMapNetwork(
        method=wording.METHOD_TITLE,
        names=names,
        decided=bool(tests),
        lags=lags,
        p_values=p_values,
        unknown=frozenset(untested_pairs | unoriented_pairs),
        undecided_edges=frozenset(
            test.edge for test in coupled_tests if test.is_inconclusive and test.edge[::-1] in lags
        ),
        reason=wording.describe_network(rate),
        skill=skill,
        q_values=q_values,
    )


def _test_causes(columns: Columns, options: SignificanceOptions, effect_index: int) -> list[DirectionTest]:
    """Test each other column as a cause of one effect. Pairs with too few complete rows are omitted.

    Only a pair that is significant with a few surrogates is tested again with all of them.
    """
    try:
        choice = select_embedding(columns.values[:, effect_index])
    except InputError:
        return []
    screening_options = replace(options, surrogate_count=_SCREENING_SURROGATES)
    tests = []
    for cause_index in range(len(columns.names)):
        if cause_index == effect_index:
            continue
        with suppress(InputError):
            test = run_direction_test(columns, cause_index, effect_index, screening_options, choice)
            if test.p_value <= options.alpha:
                test = run_direction_test(columns, cause_index, effect_index, options, choice)
            tests.append(test)
    return tests
