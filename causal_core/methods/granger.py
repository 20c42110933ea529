"""Granger causality: test whether one series' past improves the prediction of another."""

from functools import lru_cache
from itertools import permutations
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import fdtrc

from causal_core.graph import Graph
from causal_core.methods.lagged_data import MIN_NOISE_VARIANCE, LaggedData, Terms
from causal_core.methods.measurements import select_measurements
from causal_core.methods.models import compute_deviance_increase
from causal_core.methods.models.additive import AdditiveFit, AdditiveModel
from causal_core.methods.models.autoregression import AIC_PENALTY, select_var_order
from causal_core.methods.wording import GRANGER_REASON
from causal_core.stats.blas import limit_blas_threads
from causal_core.stats.multiple_testing import combine_p_values
from causal_core.stats.regression import build_rank_polynomials, compute_whitening
from causal_core.validation import InputError, validate_float

_MIN_LAG_DEVIANCE = 4.0  # about the 5% critical value of χ² with one degree of freedom
_DEGREE_BLOCKS = ((1,), (2,), (3, 4, 5))  # the polynomial degrees that each sequential F-test adds
_MIN_RESIDUAL_DOF = 5


@limit_blas_threads()
def granger(
    data: pd.DataFrame | ArrayLike,
    *,
    model: Literal["linear", "gam"] = "linear",
    max_lag: int | None = None,
    criterion: Literal["aic"] | None = None,
    alpha: float = 0.05,
) -> Graph:
    """Test each ordered pair with an F-test, as in Section 2 of the TiMINo paper.

    Parameters
    ----------
    data : DataFrame or array of shape (times, series)
    model : {"linear", "gam"}
        The linear test conditions on the past of all other series. The nonlinear test is pairwise: it
        adds polynomials in the ranks of the cause to an additive model of the effect's own past.
    max_lag : int, optional
        The order of the model. By default 6, or less on short data.
    criterion : {"aic"}, optional
        Select the order by AIC, up to ``max_lag``, as the TiMINo authors do: that of the vector
        autoregression or, for the nonlinear test, that of each effect's own autoregression.
    alpha : float
        The significance level of each test. By convention it is not corrected for the number of pairs.

    Returns
    -------
    Graph
        Always decided: the method does not check its model.

    Examples
    --------
    >>> import causal_core as cc
    >>> ("X", "Y") in cc.granger(cc.simulate("timino_3", L=500, seed=0), max_lag=2).edges
    True
    """
    if model not in ("linear", "gam"):
        raise InputError(f"model is {model!r}. Give 'linear' or 'gam'.")
    if criterion not in (None, "aic"):
        raise InputError(f"criterion is {criterion!r}. Give 'aic', or None for the fixed order max_lag.")
    alpha = validate_float("alpha", alpha, 0, 1)
    lagged = LaggedData(select_measurements(data), max_lag)
    is_nonlinear = model == "gam"
    regression, all_series = AdditiveModel(lagged, use_splines=is_nonlinear), range(len(lagged.names))
    if criterion is None:
        orders = [lagged.max_lag] * len(all_series)
    elif is_nonlinear:
        orders = [_select_ar_order(regression, effect) for effect in all_series]
    else:
        orders = [select_var_order(lagged, penalty=AIC_PENALTY)] * len(all_series)

    fit_cached = lru_cache(maxsize=2)(regression.fit)  # consecutive tests of an effect share one fit
    lags, p_values = {}, {}
    for effect, cause in permutations(all_series, 2):
        inputs, order = ({effect, cause} if is_nonlinear else set(all_series)), orders[effect]
        full_terms = lagged.build_lagged_terms(sorted(inputs), order)
        cause_terms = lagged.build_lagged_terms([cause], order)
        restricted = fit_cached(effect, lagged.build_lagged_terms(sorted(inputs - {cause}), order))
        edge = lagged.names[cause], lagged.names[effect]
        if is_nonlinear:
            p_values[edge] = _compute_nonlinear_p_value(restricted, lagged, cause_terms)
        else:
            p_values[edge] = _compute_linear_p_value(restricted, fit_cached(effect, full_terms))
        if p_values[edge] < alpha:
            lags[edge] = _select_significant_lags(fit_cached(effect, full_terms), cause_terms)
    return Graph(
        method="Nonlinear Granger" if is_nonlinear else "Granger",
        names=lagged.names,
        lags=lags,
        p_values=p_values,
        reason=GRANGER_REASON,
    )


def _select_ar_order(regression: AdditiveModel, series: int) -> int:
    """Select the order of one series' autoregression by AIC."""

    def compute_aic(order: int) -> float:
        fit = regression.fit(series, regression.data.build_lagged_terms([series], order))
        return len(fit.residuals) * np.log(fit.residuals.var()) + AIC_PENALTY * fit.effective_dof

    return min(range(1, regression.data.max_lag + 1), key=compute_aic)


def _compute_linear_p_value(restricted: AdditiveFit, full: AdditiveFit) -> float:
    """Return the p-value of the F-test between two nested linear fits."""
    added_dof = len(full.terms) - len(restricted.terms)
    residual_dof = len(full.residuals) - len(full.terms) - 1
    statistic = (restricted.residuals.var() / full.residuals.var() - 1) * residual_dof / added_dof
    return float(fdtrc(added_dof, residual_dof, max(statistic, 0)))


def _compute_nonlinear_p_value(restricted: AdditiveFit, data: LaggedData, cause_terms: Terms) -> float:
    """Test whether polynomials in the ranks of ``cause_terms`` improve the ``restricted`` fit.

    The added columns are unpenalised, and the restricted fit keeps its penalties: smoothing parameters that
    are fitted to the cause would invalidate the F distribution. Ranks bound the leverage of outliers.
    Sequential F-tests of ``_DEGREE_BLOCKS`` are independent under the null hypothesis, so Fisher's method
    combines them. That has more power against a simple curve than one test of all degrees.
    """
    polynomials = build_rank_polynomials(data.values[:, cause_terms[0].series], _DEGREE_BLOCKS[-1][-1])
    times = data.rows[:, None] - np.array([term.lag for term in cause_terms])
    columns = np.hstack([polynomials[times, degree] for degrees in _DEGREE_BLOCKS for degree in degrees])
    gram = restricted.compute_partial_gram(columns) / len(data.rows)
    residual_dof, p_values = len(data.rows) - len(restricted.terms) - 1, []
    for degrees in _DEGREE_BLOCKS:
        column_count = len(degrees) * len(cause_terms)
        whitening = compute_whitening(gram[:column_count, :column_count])
        coordinates = whitening.T @ gram[:column_count, column_count:]
        gram = gram[column_count:, column_count:] - coordinates.T @ coordinates
        added_dof = len(coordinates)  # below column_count if the cause has few distinct values
        residual_dof -= added_dof
        if added_dof and residual_dof >= _MIN_RESIDUAL_DOF:
            ratio = (coordinates[:, -1] ** 2).sum() / max(gram[-1, -1], MIN_NOISE_VARIANCE)
            p_values.append(fdtrc(added_dof, residual_dof, ratio * residual_dof / added_dof))
    return combine_p_values(p_values) if p_values else 1.0


def _select_significant_lags(fit: AdditiveFit, terms: Terms) -> tuple[int, ...]:
    """Return the lags of the individually significant ``terms``, or else the most significant lag."""
    increases = {term.lag: compute_deviance_increase(fit, (term,)) for term in terms}
    threshold = min(_MIN_LAG_DEVIANCE, max(increases.values()))
    return tuple(lag for lag, increase in increases.items() if increase >= threshold)
