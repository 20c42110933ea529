"""Curved links: a linear spline in the cause, and a test of its curvature."""

from dataclasses import dataclass

import numpy as np
from numpy.polynomial.legendre import legvander

from causal_core.arrays import FloatArray, IndexArray
from causal_core.effects.averaging import add_derivatives
from causal_core.effects.box_jenkins import BoxJenkinsFit, Regression, find_delay
from causal_core.effects.filters import Filter, FilterBank, Term, build_exponential_filter
from causal_core.effects.gls import WhitenedRegression
from causal_core.stats.regression import standardise
from causal_core.stats.sandwich import SandwichFit

_MIN_ROWS = 80
_CURVATURE_LEVEL = 0.001
_DRIFT_DEGREE = 3
_CURVATURE_FILTERS = (Filter(), build_exponential_filter(2), build_exponential_filter(8))


@dataclass(frozen=True)
class Spline:
    """A linear spline with one column for each piece, so that each coefficient is a slope.

    Attributes
    ----------
    knots : tuple of float
    centre : float
        The value at which every column is 0.
    """

    knots: tuple[float, ...] = ()
    centre: float = 0.0

    @classmethod
    def from_values(cls, values: FloatArray) -> Spline:
        """Put knots at the terciles of ``values``, but away from the ends, where a piece would be narrow."""
        low, lower, centre, upper, high = np.quantile(values, [0.01, 1 / 3, 0.5, 2 / 3, 0.99])
        if len(values) <= _MIN_ROWS or high == low or len(np.unique(values)) <= 3:
            return cls((), float(centre))
        knots = np.unique(np.clip([lower, upper], low + (high - low) / 6, high - (high - low) / 6))
        return cls(tuple(knots.tolist()), float(centre))

    def build_columns(self, values: FloatArray) -> FloatArray:
        """Return the columns at ``values``, with shape (values, pieces)."""
        starts, ends = np.array([-np.inf, *self.knots]), np.array([*self.knots, np.inf])
        return np.clip(values[:, None], starts, ends) - np.clip(self.centre, starts, ends)


def build_drift_columns(values: FloatArray, times: IndexArray) -> FloatArray:
    """Return ``values`` times polynomials of ``times``, for a drifting slope, as (degrees, rows)."""
    return values * legvander(2 * times / max(int(times.max()), 1) - 1, _DRIFT_DEGREE).T[1:]


def has_curvature(regression: Regression, fit: BoxJenkinsFit, pieces: FloatArray) -> bool:
    """Return whether the spline columns ``pieces`` add significantly to the linear ``fit``.

    The linear response may drift in strength, because a drifting slope on a drifting cause mimics a curve.
    """
    rows, function = fit.noise_model.layout.rows, fit.transfer_function
    response, response_unit = standardise(regression.response[rows])
    signal = function.coefficients @ fit.bank.build_columns(function.terms, rows)
    drift = build_drift_columns(signal, regression.times[rows])
    linear = fit.bank.build_columns(add_derivatives(fit.terms), rows)
    whitened = WhitenedRegression(
        fit.noise_model, response, np.vstack([fit.controls, linear, signal, drift]), fit.noise / response_unit
    )

    ends = [standardise(pieces[:, index])[0] for index in (0, -1)]
    axis, replicates = fit.bank.axis, regression.replicates
    delay = find_delay(FilterBank.from_series(axis, ends[1] - ends[0], replicates), whitened, fit.lags)
    terms = list(dict.fromkeys([*fit.terms, *(Term(candidate, delay) for candidate in _CURVATURE_FILTERS)]))
    banks = [FilterBank.from_series(axis, values, replicates) for values in ends[: pieces.shape[1] - 1]]
    columns, scales = whitened.partial_out(np.vstack([bank.build_columns(terms, rows) for bank in banks]))
    columns = (columns * scales)[:, scales > 0]
    if not 0 < columns.shape[1] < whitened.degrees_of_freedom / 4:
        return False
    leverage = np.full(len(columns), 1 - whitened.degrees_of_freedom / len(columns))
    curved = SandwichFit.from_residualised(whitened.residuals, columns, leverage)
    return curved.compute_wald_p_value(np.eye(columns.shape[1])) < _CURVATURE_LEVEL
