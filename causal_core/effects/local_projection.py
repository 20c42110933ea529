"""Impulse responses by local projection (Jordà 2005), in the series' own units.

The effect, some steps on, is regressed on the cause now, with the past of both and of their drivers held
fixed. With those lags in the model, robust standard errors suffice (Montiel Olea and Plagborg-Møller 2021).
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit

from causal_core.arrays import FloatArray, IndexArray
from causal_core.effects.table import SeriesTable
from causal_core.stats.calendar import FixedEffects
from causal_core.stats.lags import fill_gaps_by_forecast
from causal_core.stats.sandwich import NAN_ESTIMATE, Estimate, SandwichFit

_MIN_DEGREES_OF_FREEDOM = 10
_LAGS_PER_BATCH = 32


@dataclass(frozen=True)
class PartialledSample:
    """The effect and functions of the cause, one lag apart, with the controls partialled out.

    ``rows`` are those of the cause.
    """

    rows: IndexArray
    response: FloatArray
    columns: FloatArray
    leverage: FloatArray
    clusters: IndexArray | None

    def fit_columns(
        self, columns: FloatArray | None = None, subset: IndexArray | slice = slice(None)
    ) -> SandwichFit:
        """Regress the response on ``columns``, by default its own, over a ``subset`` of the rows."""
        columns = self.columns if columns is None else columns
        clusters = None if self.clusters is None else self.clusters[subset]
        return SandwichFit.from_residualised(
            self.response[subset], columns[subset], self.leverage[subset], clusters
        )


@dataclass(frozen=True)
class LocalProjection:
    """One cause and one effect, with their controls.

    Attributes
    ----------
    table : SeriesTable
    cause, effect : str
    measurements : ndarray of shape (rows,)
        Of the cause, in its units.
    cause_values, effect_values : ndarray of shape (rows,)
        Centred, and divided by ``cause_scale`` and ``effect_scale``, their standard deviations.
    segment_starts : ndarray of shape (rows,)
        The first row of each row's unbroken segment.
    rows : ndarray of int
        The rows of the impulses.
    basis, fixed_effects
        An orthonormal basis of the controls at ``rows``, and the fixed effects that were removed from them.
    max_lag : int
    imputations : tuple of ndarray of shape (rows,)
        Completions of a censored effect, like ``effect_values``, which is then their mean.
    estimate_panel_response : callable or None
        Replaces the projection on a short panel, where it would be biased.
    """

    table: SeriesTable
    cause: str
    effect: str
    measurements: FloatArray
    cause_values: FloatArray
    effect_values: FloatArray
    cause_scale: float
    effect_scale: float
    segment_starts: IndexArray
    rows: IndexArray
    basis: FloatArray
    fixed_effects: FixedEffects
    max_lag: int
    imputations: tuple[FloatArray, ...] = ()
    estimate_panel_response: Callable[[int], Estimate] | None = None
    _bias_weights: list[float] = field(default_factory=lambda: [1.0], repr=False)

    @cached_property
    def leverage(self) -> FloatArray:
        """The leverage of each of ``rows`` in the regression on the controls."""
        return np.einsum("ij,ij->i", self.basis, self.basis) + self.fixed_effects.parameter_count / len(
            self.rows
        )

    @property
    def slope_scale(self) -> float:
        """The factor that turns a slope into the series' own units."""
        return self.effect_scale / self.cause_scale

    def partial_out_controls(self, lag: int, columns: FloatArray | None = None) -> PartialledSample | None:
        """Pair ``columns``, by default the cause, with the effect ``lag`` steps later.

        ``columns`` has a row for each row of the table. The result is None if too few rows are left, and on a
        short panel, where the regression would be biased.
        """
        rows, basis = self.rows, self.basis
        effect_rows, is_usable = self._find_effect_rows(lag)
        if is_usable.sum() < basis.shape[1] + _MIN_DEGREES_OF_FREEDOM or self.estimate_panel_response:
            return None
        columns = self.cause_values[:, None] if columns is None else columns
        table = np.nan_to_num(np.column_stack([self._correct_bias(lag)[effect_rows], columns[rows]]))
        table = self.fixed_effects.absorb(table) * is_usable[:, None]
        # The basis is orthonormal over all rows, so the smaller of the two subsets gives its Gram matrix.
        if is_usable.mean() > 0.5:
            gram = np.eye(basis.shape[1]) - basis[~is_usable].T @ basis[~is_usable]
        else:
            gram = basis[is_usable].T @ basis[is_usable]
        slopes = np.linalg.solve(gram + 1e-9 * np.eye(len(gram)), basis.T @ table)
        residuals = (table - basis @ slopes)[is_usable]
        leverage = np.minimum(self.leverage[is_usable] / is_usable.mean(), 0.9)
        clusters = self.table.times[rows[is_usable]] if np.ptp(self.table.replicates) else None
        return PartialledSample(rows[is_usable], residuals[:, 0], residuals[:, 1:], leverage, clusters)

    def estimate_response(self, lag: int) -> Estimate:
        """Return the change in the effect, ``lag`` steps after the cause is unexpectedly one unit higher."""
        if self.estimate_panel_response:
            return self.estimate_panel_response(lag)
        partialled = self.partial_out_controls(lag)
        if partialled is None or partialled.columns.var() < 1e-14:
            return NAN_ESTIMATE
        if not self.imputations:
            return partialled.fit_columns().estimate_contrast(np.ones(1)).rescale(self.slope_scale)
        completed = (replace(self, effect_values=values, imputations=()) for values in self.imputations)
        sizes, _, highs = np.transpose([projection.estimate_response(lag) for projection in completed])
        # Rubin's rules, on the scale of the margins.
        margin = np.sqrt(np.mean((highs - sizes) ** 2) + 4 * (1 + 1 / len(sizes)) * sizes.var(ddof=1))
        return Estimate(*(sizes.mean() + margin * np.array([0, -1, 1])).tolist())

    def bound_response(self, min_lag: int) -> float:
        """Return the largest size within the 95% interval of any lag from ``min_lag`` to ``max_lag``.

        The interval at the true peak covers it, so this bounds the whole response. It is NaN without one.
        """
        lags = np.arange(min_lag, self.max_lag + 1)
        if self.estimate_panel_response:
            return float(np.abs([self.estimate_panel_response(lag) for lag in lags.tolist()]).max())

        def partial_out(values: FloatArray) -> FloatArray:
            values = self.fixed_effects.absorb(values)
            return values - self.basis @ (self.basis.T @ values)

        innovations, bounds = partial_out(self.cause_values[self.rows, None]), [np.nan]
        effect_values = fill_gaps_by_forecast(self.effect_values)
        for batch in (
            np.array_split(lags, -(-len(lags) // _LAGS_PER_BATCH)) if innovations.var() > 1e-14 else ()
        ):
            effect_rows, is_usable = (array.T for array in self._find_effect_rows(batch[:, None]))
            impulses, responses = innovations * is_usable, partial_out(effect_values[effect_rows])
            squares = np.einsum("ij,ij->j", impulses, impulses) + 1e-100
            sizes = np.einsum("ij,ij->j", impulses, responses) / squares
            scores, counts = impulses * (responses - impulses * sizes), is_usable.sum(axis=0)
            degrees_of_freedom = counts * (1 - self.leverage.mean())
            errors = np.sqrt(np.einsum("ij,ij->j", scores, scores) / (1 - self.leverage.mean())) / squares
            is_valid = degrees_of_freedom >= _MIN_DEGREES_OF_FREEDOM
            bounds += (np.abs(sizes) + stdtrit(degrees_of_freedom, 0.975) * errors)[is_valid].tolist()
        return float(np.fmax.reduce(bounds)) * self.slope_scale

    def _find_effect_rows(self, lag: int | IndexArray) -> tuple[IndexArray, NDArray[np.bool_]]:
        """Return the row ``lag`` steps after each impulse, and whether the effect can be used there."""
        effect_rows = np.minimum(self.rows + lag, len(self.effect_values) - 1)
        is_usable = (effect_rows == self.rows + lag) & (self.segment_starts[effect_rows] <= self.rows)
        return effect_rows, is_usable & (self.table.is_selected & ~np.isnan(self.effect_values))[effect_rows]

    def _correct_bias(self, lag: int) -> FloatArray:
        """Add back the part of each earlier response that the controls absorb (Herbst and Johannsen 2024)."""
        basis, weights = self.basis, self._bias_weights
        for distance in range(len(weights), min(lag + 1, len(basis))):
            weights.append(float(np.vecdot(basis[distance:].T, basis[:-distance].T).sum()) / len(basis))
        return np.convolve(np.nan_to_num(self.effect_values), weights[: lag + 1])[: len(self.effect_values)]
