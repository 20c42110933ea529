"""The augmented Dickey–Fuller test."""

import numpy as np
from numpy.polynomial.polynomial import polyval
from scipy.special import ndtr

from causal_core.arrays import FloatArray, find_complete_rows
from causal_core.stats.lags import build_lag_matrix
from causal_core.stats.regression import LeastSquares
from causal_core.stats.result import HypothesisTest

# MacKinnon's (1994) p-value approximation with a constant and a trend: two polynomials that meet at τ*.
_TAU_MIN, _TAU_STAR, _TAU_MAX = -16.18, -2.89, 0.7
_SMALL_P_COEFFICIENTS = (3.2512, 1.6047, 0.049588)
_LARGE_P_COEFFICIENTS = (2.5261, 0.61654, -0.37956, -0.060285)


def adfuller(series: FloatArray, *, lags: int = 4, controls: FloatArray | None = None) -> HypothesisTest:
    """Test the null hypothesis of a unit root, against stationarity about a linear trend.

    Parameters
    ----------
    series : ndarray of shape (times,)
    lags : int
        The number of lagged differences in the regression.
    controls : ndarray of shape (times, columns), optional
        Further regressors, such as seasonal terms.

    Returns
    -------
    HypothesisTest
        NaN if fewer than ``2 * lags + 8`` rows have all their lags.
    """
    rows = find_complete_rows(series, before=lags + 1)
    if len(rows) < 2 * lags + 8:
        return HypothesisTest(np.nan, np.nan)
    differences = build_lag_matrix(np.diff(series, prepend=np.nan), rows, range(lags + 1))
    fit = LeastSquares.from_blocks(differences[:, 0], differences[:, 1:], rows[:, None] / rows[-1])
    if controls is not None:
        fit = fit.add_columns(controls[rows])
    correlation = fit.partial_out(series[rows - 1, None]).correlations[0]
    statistic = float(correlation * np.sqrt((fit.degrees_of_freedom - 1) / max(1 - correlation**2, 1e-30)))
    tau = np.clip(statistic, _TAU_MIN, _TAU_MAX)
    coefficients = _SMALL_P_COEFFICIENTS if tau <= _TAU_STAR else _LARGE_P_COEFFICIENTS
    return HypothesisTest(statistic, float(ndtr(polyval(tau, coefficients))))
