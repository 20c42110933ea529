"""The smooth curvature that a line or a linear spline leaves, which matters in a scenario."""

from dataclasses import dataclass, replace

import numpy as np

from causal_core.arrays import FloatArray
from causal_core.effects.table import SeriesTable
from causal_core.effects.total import TotalEffect, estimate_total_effect
from causal_core.preprocessing.scale import Scale

_MIN_DISTINCT_VALUES = 10
_MIN_MARGINS = 2.0  # 95% margins by which the response has to differ from 0 at some lag


@dataclass(frozen=True)
class QuadraticTerm:
    """The response to the part of the cause's square that the pieces of ``total`` do not span.

    Attributes
    ----------
    total : TotalEffect
    low, high : float
        The cause's observed range. Beyond it the term is constant, so that extrapolation is linear.
    coefficients : ndarray of shape (pieces + 1,)
        Of the square's regression on a constant and the pieces.
    """

    total: TotalEffect
    low: float
    high: float
    coefficients: FloatArray

    def transform_values(self, values: FloatArray) -> FloatArray:
        """Return the input of the term's transfer function at these values of the cause."""
        squares, design = _build_design(
            self.total, np.clip(values, self.low, self.high), self.high - self.low
        )
        return squares - design @ self.coefficients


def estimate_quadratic_term(
    table: SeriesTable, total: TotalEffect
) -> tuple[QuadraticTerm, TotalEffect] | None:
    """Return the quadratic term of ``total`` and its response, or None if that is not significant."""
    specification, values = total.specification, table.get_input(total.specification.cause)
    observed = values[~np.isnan(values)]
    if specification.counters or len(np.unique(observed)) < _MIN_DISTINCT_VALUES:
        return None
    squares, design = _build_design(total, observed, float(np.ptp(observed)))
    term = QuadraticTerm(
        total, float(observed.min()), float(observed.max()), np.linalg.lstsq(design, squares)[0]
    )
    # The NUL character keeps these names apart from the table's own.
    pieces = {f"\0{index}": column for index, column in enumerate(total.spline.build_columns(values).T)}
    inputs = pieces | {"\0quadratic": term.transform_values(values)}
    scales = {name: Scale(name) for name in inputs}
    extended = replace(table, series={**table.series, **inputs}, scales={**table.scales, **scales})
    covariates = {**specification.covariates, **dict.fromkeys(pieces, specification.min_lag)}
    response = estimate_total_effect(
        extended, replace(specification, cause="\0quadratic", covariates=covariates), allow_curve=False
    )
    if response is None or response.overall.settling_lag is None:
        return None
    sizes, lows, _ = response.overall.to_frame().to_numpy().T
    return (term, response) if (np.abs(sizes) > _MIN_MARGINS * (sizes - lows)).any() else None


def _build_design(total: TotalEffect, values: FloatArray, unit: float) -> tuple[FloatArray, FloatArray]:
    """Return the squares of the scaled ``values``, and a constant with the spline's columns."""
    columns = total.spline.build_columns(values) / unit
    return columns.sum(axis=1) ** 2, np.column_stack([np.ones(len(values)), columns])
