"""TS-LiNGAM, also called VAR-LiNGAM (Hyvärinen, Shimizu and Hoyer 2008)."""

from dataclasses import dataclass
from itertools import compress

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causal_core.arrays import FloatArray
from causal_core.graph import Edge, Graph
from causal_core.methods.lagged_data import LaggedData, Term, Terms
from causal_core.methods.measurements import select_measurements
from causal_core.methods.models.additive import AdditiveModel
from causal_core.methods.models.autoregression import select_var_order
from causal_core.methods.models.lasso import fit_adaptive_lasso
from causal_core.methods.wording import describe_var_lingam
from causal_core.stats.blas import limit_blas_threads


@dataclass(frozen=True, kw_only=True, repr=False)
class LingamGraph(Graph):
    """A ``Graph`` with the orders that TS-LiNGAM fitted.

    Attributes
    ----------
    lag_order : int
        The order of the vector autoregression, selected by BIC. No lag is longer.
    order : tuple of str
        The contemporaneous causal order, causes first.

    Examples
    --------
    >>> import causal_core as cc
    >>> x, noise = np.random.default_rng(0).exponential(size=(2, 500))
    >>> graph = cc.var_lingam(pd.DataFrame({"Y": x + noise, "X": x}))
    >>> graph.lag_order, graph.order
    (1, ('X', 'Y'))
    """

    lag_order: int
    order: tuple[str, ...]


@limit_blas_threads()
def var_lingam(data: pd.DataFrame | ArrayLike, *, max_lag: int | None = None) -> LingamGraph:
    """Fit a vector autoregression, and order its residuals by their non-Gaussianity.

    The steps are the defaults of the ``lingam`` package: order selection by BIC, DirectLiNGAM on the
    residuals, and pruning by the adaptive lasso.

    Parameters
    ----------
    data : DataFrame or array of shape (times, series)
    max_lag : int, optional
        The largest order that BIC may select. By default 6, or less on short data.

    Returns
    -------
    LingamGraph
        Always decided: the method does not check its model.

    Examples
    --------
    >>> import causal_core as cc
    >>> ("X", "Y") in cc.var_lingam(cc.simulate("timino_3", L=500, seed=0), max_lag=2).edges
    True
    """
    lagged = LaggedData(select_measurements(data), max_lag)
    lag_order = select_var_order(lagged, penalty=np.log(len(lagged.rows)))
    model, all_series = AdditiveModel(lagged, use_splines=False), range(len(lagged.names))
    lagged_terms = lagged.build_lagged_terms(all_series, lag_order)
    residuals = np.column_stack([model.fit(series, lagged_terms).residuals for series in all_series])
    order = _estimate_causal_order(residuals)
    lags: dict[Edge, tuple[int, ...]] = {}
    for position, effect in enumerate(order):
        terms = (*(Term(cause, 0) for cause in order[:position]), *lagged_terms)
        for term in _select_terms_by_lasso(lagged, effect, terms):
            if term.series != effect:
                edge = lagged.names[term.series], lagged.names[effect]
                lags[edge] = (*lags.get(edge, ()), term.lag)
    return LingamGraph(
        method="TS-LiNGAM",
        names=lagged.names,
        lags=lags,
        reason=describe_var_lingam(lag_order, lagged.max_lag),
        lag_order=lag_order,
        order=tuple(lagged.names[series] for series in order),
    )


def _estimate_causal_order(residuals: FloatArray) -> list[int]:
    """Run DirectLiNGAM with pairwise likelihood ratios: repeatedly regress out the most exogenous column."""
    remaining, order = list(range(residuals.shape[1])), []
    while len(remaining) > 1:
        residuals = residuals / residuals.std(axis=0)
        correlations = np.atleast_2d(np.corrcoef(residuals.T))
        # entropies[i, j] is the entropy of the model in which i drives j.
        entropies = np.zeros_like(correlations)
        for index, source in enumerate(residuals.T):
            others = np.arange(len(remaining)) != index
            unexplained = residuals[:, others] - np.outer(source, correlations[index, others])
            unexplained /= unexplained.std(axis=0)
            entropies[index, others] = _estimate_entropy(source) + _estimate_entropy(unexplained)
        root = int((np.maximum(entropies - entropies.T, 0) ** 2).sum(axis=1).argmin())
        residuals = np.delete(residuals - np.outer(residuals[:, root], correlations[root]), root, axis=1)
        order.append(remaining.pop(root))
    return order + remaining


def _estimate_entropy(standardised: FloatArray) -> FloatArray:
    """Return Hyvärinen's maximum-entropy approximation for each column, up to a constant."""
    log_cosh = np.logaddexp(standardised, -standardised).mean(axis=0) - np.log(2)
    asymmetry = (standardised * np.exp(-(standardised**2) / 2)).mean(axis=0)
    return -79.047 * (log_cosh - 0.37457) ** 2 - 7.4129 * asymmetry**2


def _select_terms_by_lasso(data: LaggedData, target: int, terms: Terms) -> Terms:
    """Return the terms that the adaptive lasso keeps, with its penalty selected by BIC."""
    indices = [data.get_term_index(term) for term in (*terms, Term(target, 0))]
    coefficients = fit_adaptive_lasso(data.gram[np.ix_(indices, indices)], len(data.rows))
    return tuple(compress(terms, coefficients))
