"""Lagged cross-correlation, raw or between each series' own innovations (Haugh 1976)."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betainc

from causal_core.arrays import FloatArray, find_complete_rows
from causal_core.graph import Edge, Graph
from causal_core.methods.lagged_data import (
    MIN_NOISE_VARIANCE,
    build_deterministic_error,
    pad_breaks,
    resolve_max_lag,
)
from causal_core.methods.measurements import select_measurements
from causal_core.methods.models.autoregression import AIC_PENALTY
from causal_core.methods.wording import describe_cross_correlation
from causal_core.stats.blas import limit_blas_threads
from causal_core.stats.lags import build_lag_matrix, find_usable_order
from causal_core.stats.regression import standardise
from causal_core.validation import InputError, validate_float

_MIN_ROWS = 10
_MAX_AR_ORDER = 24
_MIN_ROWS_PER_AR_TERM = 10


@dataclass(frozen=True, kw_only=True, repr=False)
class CorrelationGraph(Graph):
    """A ``Graph`` with the cross-correlation functions. A pair is ``unknown`` if it is linked only at lag 0.

    Attributes
    ----------
    scans : mapping from (cause, effect) to tuple of float
        The correlation of cause[t - lag] with effect[t], at lags 0 to ``max_lag``.

    Examples
    --------
    >>> import causal_core as cc
    >>> len(cc.cross_correlation(cc.simulate("timino_5"), max_lag=3).scans["X", "Y"])
    4
    """

    scans: Mapping[Edge, tuple[float, ...]]


@limit_blas_threads()
def cross_correlation(
    data: pd.DataFrame | ArrayLike, *, max_lag: int | None = None, prewhiten: bool = True, alpha: float = 0.05
) -> CorrelationGraph:
    """Correlate each series with the past of each other. This is a baseline, which any common driver fools.

    Parameters
    ----------
    data : DataFrame or array of shape (times, series)
    max_lag : int, optional
        By default 6, or less on short data.
    prewhiten : bool
        If True, correlate the residuals of each series' autoregression, whose order AIC selects, and report
        every significant lag. If False, correlate the series and report each pair's peak. The test then
        wrongly assumes independent rows, as the usual ±2/√n band does.
    alpha : float
        The significance level of each ordered pair, with Bonferroni's correction for the lags.

    Returns
    -------
    CorrelationGraph
        ``scans[cause, effect][lag]`` is a correlation.

    Examples
    --------
    >>> import causal_core as cc
    >>> noise = np.random.default_rng(0).normal(size=500)
    >>> graph = cc.cross_correlation(pd.DataFrame({"x": noise[2:], "y": noise[:-2]}), prewhiten=False)
    >>> graph.answer, round(graph.scans["x", "y"][2], 2)
    ('x drives y (lag 2).', 1.0)
    """
    alpha, columns = validate_float("alpha", alpha, 0, 1), select_measurements(data)
    names = columns.names
    series_list = [standardise(series)[0] for series in columns.values.T]
    if prewhiten:
        series_list = list(map(_compute_innovations, names, series_list, strict=True))
    values = np.column_stack(series_list)
    max_lag = resolve_max_lag(values, max_lag)
    correlations, counts = _correlate_lags(pad_breaks(values, max_lag), max_lag)

    scans, p_values, unknown = {}, {}, set()
    lags: dict[Edge, tuple[int, ...]] = {}
    for cause, effect in permutations(range(len(names)), 2):
        edge, scan = (names[cause], names[effect]), correlations[:, cause, effect]
        if counts[:, cause, effect].min() < _MIN_ROWS or np.isnan(scan).any():
            raise InputError(
                f"'{edge[0]}' and '{edge[1]}' need {_MIN_ROWS} shared rows that vary, at every lag up to "
                f"{max_lag}. Give more rows or a smaller max_lag."
            )
        scans[edge] = tuple(scan.tolist())
        t_test_p_values = betainc(counts[:, cause, effect] / 2 - 1, 0.5, 1 - scan**2)
        adjusted = np.minimum(t_test_p_values * len(scan), 1)
        if not prewhiten:
            peak = max(np.abs(scan).max(), np.abs(correlations[1:, effect, cause]).max())
            adjusted[np.abs(scan) < peak] = 1
        p_values[edge] = float(adjusted[1:].min())
        if p_values[edge] < alpha:
            lags[edge] = tuple(lag for lag in range(1, max_lag + 1) if adjusted[lag] < alpha)
        if adjusted[0] < alpha:
            unknown.add((min(edge), max(edge)))
    return CorrelationGraph(
        method="Cross-correlation" if prewhiten else "Cross-correlation, raw",
        names=names,
        reason=describe_cross_correlation(prewhiten=prewhiten),
        lags=lags,
        unknown=frozenset(pair for pair in unknown if pair not in lags and pair[::-1] not in lags),
        p_values=p_values,
        scans=scans,
    )


def _compute_innovations(name: str, series: FloatArray) -> FloatArray:
    """Return the residuals of the autoregression that AIC selects, with NaN where a lag is missing."""
    observed_rows = find_complete_rows(series)
    limit = min(_MAX_AR_ORDER, len(observed_rows) // _MIN_ROWS_PER_AR_TERM)
    max_order = find_usable_order(series, limit, observed_rows)
    rows = find_complete_rows(series, before=max_order)
    matrix = build_lag_matrix(series, rows, [*range(1, max_order + 1), 0])
    triangle = np.linalg.qr(matrix - matrix.mean(axis=0), mode="r")
    variances = np.cumsum(triangle[::-1, -1] ** 2)[::-1] / len(rows)  # of the residuals, for each order
    if variances[-1] < MIN_NOISE_VARIANCE:
        raise build_deterministic_error(name, [name])
    order = int(np.argmin(len(rows) * np.log(variances) + AIC_PENALTY * np.arange(len(variances))))
    coefficients = np.linalg.lstsq(triangle[:order, :order], triangle[:order, -1])[0]
    innovations = np.convolve(series, [1, *-coefficients])[: len(series)]
    innovations[:order] = np.nan
    return innovations


def _correlate_lags(values: FloatArray, max_lag: int) -> tuple[FloatArray, FloatArray]:
    """Return Pearson's correlations and their row counts, both of shape (max_lag + 1, causes, effects)."""
    series_count = values.shape[1]
    filled = np.nan_to_num(values)
    powers = np.hstack([~np.isnan(values), filled, filled**2])
    products = np.array([powers[: len(powers) - lag].T @ powers[lag:] for lag in range(max_lag + 1)])
    # sums[i, j] is the sum of cause**i * effect**j over the rows at which both are observed.
    sums = products.reshape(-1, 3, series_count, 3, series_count).transpose(1, 3, 0, 2, 4)
    counts = sums[0, 0]
    covariances = counts * sums[1, 1] - sums[1, 0] * sums[0, 1]
    variance_products = (counts * sums[2, 0] - sums[1, 0] ** 2) * (counts * sums[0, 2] - sums[0, 1] ** 2)
    scales = np.sqrt(np.where(variance_products > 0, variance_products, np.nan))
    return np.clip(covariances / scales, -1, 1), counts
