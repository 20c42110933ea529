"""Tested cross-mapping as a function of a whole table, which is the form that the registry needs."""

from collections.abc import Sequence
from concurrent.futures import Executor
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from causal_core.graph import Graph
from causal_core.methods.cross_mapping.network import cross_map_network
from causal_core.methods.cross_mapping.significance import tested_cross_map
from causal_core.methods.measurements import select_measurements
from causal_core.parallel import ProgressCallback
from causal_core.validation import InputError, validate_float


def tested_ccm(
    data: pd.DataFrame | ArrayLike,
    *,
    E: int | None = None,
    tau: int | None = None,
    exclusion: int | None = None,
    count: int | None = None,
    period: float | None = None,
    lags: Sequence[int] | None = None,
    nulls: Sequence[str] | None = None,
    alpha: float = 0.05,
    seed: int = 0,
    executor: Executor | None = None,
    progress: ProgressCallback | None = None,
) -> Graph:
    """Run `tested_cross_map` on two series, or `cross_map_network` on more.

    Parameters
    ----------
    data : DataFrame or array of shape (times, series)
    E, tau, exclusion, count, period, lags, nulls : optional
        As in `tested_cross_map`, for two series only. A network chooses them from the data.
    alpha : float
        For two series, the level of each direction's test. For more, the false discovery rate.
    seed : int
        The seed of the surrogates.
    executor : concurrent.futures.Executor, optional
        Where a network's pairs run.
    progress : callable, optional
        Called with the completed fraction.

    Returns
    -------
    TestedCrossMap or CrossMapNetwork
    """
    columns = select_measurements(data)
    optional = {
        "E": E,
        "tau": tau,
        "exclusion": exclusion,
        "count": count,
        "period": period,
        "lags": lags,
        "nulls": nulls,
    }
    pair_options: dict[str, Any] = {name: value for name, value in optional.items() if value is not None}
    if len(columns.names) == 2:
        x, y = (pd.Series(columns.values[:, index], name=name) for index, name in enumerate(columns.names))
        return tested_cross_map(x, y, alpha=alpha, seed=seed, progress=progress, **pair_options)
    if pair_options:
        name, value = pair_options.popitem()
        raise InputError(
            f"{name} is {value}, but it applies to two series and the data has {len(columns.names)}. "
            "Omit it, or select two columns."
        )
    rate = validate_float("alpha", alpha, 0.001, 1)
    return cross_map_network(data, rate=rate, seed=seed, executor=executor, progress=progress)
