"""A link's size at one lag, its shape, and whether it holds throughout the record."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from causal_core.arrays import FloatArray
from causal_core.effects.curves import Spline, build_drift_columns
from causal_core.effects.local_projection import LocalProjection, PartialledSample
from causal_core.effects.total import TotalEffect
from causal_core.methods.cross_mapping.local_linear import solve_local_linear
from causal_core.preprocessing.scale import Scale
from causal_core.stats.sandwich import NAN_ESTIMATE, Estimate

Shape = Literal["straight", "curved", "variance"]

_MIN_PERIOD_ROWS, _MAX_PERIODS = 40, 12
_CURVE_POINTS, _MAX_STATES = 41, 1000
_THETAS = (0.0, 1.0, 3.0, 6.0, 8.0)  # a finer grid costs more, and gives nearly the same slopes
_SMALL_ERROR_FRACTION = 0.01  # of the variance
_CURVATURE_LEVEL, _MIN_CURVATURE_FRACTION = 0.01, 1 / 3  # a p-value, and a fraction of what the line explains


class PeriodEstimate(NamedTuple):
    """A link's size between two times."""

    start: Any
    end: Any
    estimate: Estimate


@dataclass(frozen=True)
class Link:
    """How much a cause moves an effect.

    Attributes
    ----------
    estimate : Estimate
        The impulse response at ``lag``, with its 95% interval.
    scales : (Scale, Scale)
        How the cause and the effect were prepared.
    is_deterministic : bool
        Whether both series are close to deterministic, so that the estimate is an average over states.
    shape : {"straight", "curved", "variance"}
    knots, by_piece : tuple of float
        The knots in the cause, and between them the slope of a curve or the size of the effect's noise.
    peak : (int, Estimate) or None
        A later lag with a clearly larger response.
    quarters, parts : tuple of PeriodEstimate
        The size in up to four and up to twelve parts of the record. Unless the link is straight, they are
        multiples of its overall shape.
    curve, points : DataFrame
        The effect against the cause with all else held fixed, with a band, and the data behind it.
    estimate_total : callable or None
        Returns ``total``, which is estimated on first use.

    Examples
    --------
    >>> import causal_core as cc
    >>> link = cc.check(cc.simulate("timino_3", L=500)).link("X", "Y")
    >>> link.lag, link.shape
    (1, 'straight')
    """

    cause: str
    effect: str
    lag: int
    estimate: Estimate
    scales: tuple[Scale, Scale]
    step_label: str = ""
    is_deterministic: bool = False
    shape: Shape = "straight"
    knots: tuple[float, ...] = ()
    by_piece: tuple[float, ...] = ()
    peak: tuple[int, Estimate] | None = None
    quarters: tuple[PeriodEstimate, ...] = ()
    parts: tuple[PeriodEstimate, ...] = field(default=(), repr=False)
    curve: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False, compare=False)
    points: pd.DataFrame = field(default_factory=pd.DataFrame, repr=False, compare=False)
    estimate_total: Callable[[], TotalEffect | None] | None = field(default=None, repr=False, compare=False)

    @property
    def total(self) -> TotalEffect | None:
        """The response to a lasting change. None for a link to the variance, or if it cannot be fitted."""
        return self.estimate_total() if self.estimate_total and self.shape != "variance" else None

    @property
    def leading_total(self) -> TotalEffect | None:
        """``total``, unless one linear filter would misrepresent the link."""
        if self.is_deterministic or (self.changes_sign and self.shape == "straight"):
            return None
        total = self.total
        hides_curve = total and self.shape == "curved" and not (total.is_curved or total.overall.total.sign)
        return None if hides_curve else total

    @property
    def sign(self) -> int:
        """1 or −1 if the link clearly has that sign at every level and time, and otherwise 0."""
        if total := self.leading_total:
            signs = {
                piece.total.sign or (piece.interim[1].sign if piece.interim else 0) for piece in total.pieces
            }
            if signs - {0}:
                return sum(signs)
        if self.shape != "straight" or self.changes_sign:
            return 0
        return (self.peak[1] if self.peak else self.estimate).sign

    @property
    def has_uncertain_sign(self) -> bool:
        """Whether the link is straight, and the interval of its leading size includes 0."""
        if total := self.leading_total:
            return not total.is_curved and not total.overall.total.sign
        return self.shape == "straight" and not self.estimate.sign

    @property
    def changes_sign(self) -> bool:
        """Whether the size is clearly positive in one quarter and clearly negative in another."""
        return {1, -1} <= {part.estimate.sign for part in self.quarters}

    def is_clear_in(self, part: PeriodEstimate) -> bool:
        """Return whether the link is significant in that part alone, with its overall sign."""
        return part.estimate.sign == (np.sign(self.estimate.size) if self.shape == "straight" else 1)


def estimate_link(
    projection: LocalProjection, lag: int, *, is_variance: bool, is_deterministic: bool, is_chaotic: bool
) -> Link:
    """Fit a line and a spline at ``lag``, to the effect or, if ``is_variance``, to the size of its noise."""
    table, names = projection.table, (projection.cause, projection.effect)
    scales = table.scales[projection.cause], table.scales[projection.effect]
    link = Link(*names, lag, projection.estimate_response(lag), scales, table.step_label, is_deterministic)
    # The fit is in standard deviations, so that no unit can overflow.
    x, line = projection.measurements / projection.cause_scale, projection.partial_out_controls(lag)
    if line is None or link.estimate is NAN_ESTIMATE:
        return link
    values = x[line.rows]
    spline = Spline.from_values(values)
    columns, piece_count, intercept = spline.build_columns(values), len(spline.knots) + 1, 0.0
    if is_variance:
        sizes = np.abs(line.fit_columns().residuals) * np.sqrt(np.pi / 2)
        curved = replace(
            line, response=sizes - sizes.mean(), columns=columns - columns.mean(axis=0), leverage=0 * sizes
        )
    else:
        # The spline's last two values are held fixed, as the line's are, and so is a drift in the slope.
        lagged = [np.roll(spline.build_columns(x), shift, axis=0)[:, 1:] for shift in (1, 2)]
        drift = build_drift_columns(x - np.nanmean(x), table.times).T
        curved = (
            projection.partial_out_controls(lag, np.hstack([spline.build_columns(x), *lagged, drift])) or line
        )
    fit = curved.fit_columns()
    contrasts, signal = np.eye(len(fit.coefficients))[:piece_count], curved.columns @ fit.coefficients
    if is_variance:
        intercept = sizes.mean() - columns.mean(axis=0) @ fit.coefficients
        pieces = np.searchsorted(spline.knots if piece_count > 1 else [values.mean()], values)
        mean_sizes = np.bincount(pieces, sizes) / np.maximum(np.bincount(pieces), 1) * projection.effect_scale
        link = replace(link, shape="variance", by_piece=tuple(mean_sizes.tolist()))
    elif (
        not is_deterministic
        and piece_count > 1
        and fit.compute_wald_p_value(np.diff(contrasts, axis=0)) < _CURVATURE_LEVEL
        and _has_sizeable_curvature(line, curved, piece_count)
    ):
        slopes = fit.coefficients[:piece_count] * projection.slope_scale
        link = replace(link, shape="curved", by_piece=tuple(slopes.tolist()))
    else:
        signal = line.columns[:, 0] / projection.slope_scale
        link = replace(link, peak=None if is_chaotic else _find_peak(projection, link))
    low, high = np.quantile(values, [0.005, 0.995])
    grid = np.linspace(low, high, _CURVE_POINTS)
    curve = (
        fit.estimate_contrasts(spline.build_columns(grid) @ contrasts) + intercept
    ) * projection.effect_scale
    partial_residuals = columns @ fit.coefficients[:piece_count] + fit.residuals + intercept
    return replace(
        link,
        knots=tuple(knot * projection.cause_scale for knot in spline.knots),
        quarters=_estimate_by_period(projection, curved, signal, lag, 4),
        parts=_estimate_by_period(projection, curved, signal, lag, _MAX_PERIODS),
        curve=pd.DataFrame(
            curve, pd.Index(grid * projection.cause_scale, name=link.cause), list(Estimate._fields)
        ),
        points=pd.DataFrame(
            {"cause": values * projection.cause_scale, "effect": partial_residuals * projection.effect_scale}
        ),
    )


def _has_sizeable_curvature(line: PartialledSample, curved: PartialledSample, piece_count: int) -> bool:
    """Return whether the knots add a sizeable fraction to the line. On long records any is significant."""
    merged = np.column_stack([curved.columns[:, :piece_count].sum(axis=1), curved.columns[:, piece_count:]])
    line_error, curve_error = (
        curved.fit_columns(columns).residuals.var() for columns in (merged, curved.columns)
    )
    explained = line.response.var() - line.fit_columns().residuals.var()
    return bool(line_error - curve_error > _MIN_CURVATURE_FRACTION * explained)


def _find_peak(projection: LocalProjection, link: Link) -> tuple[int, Estimate] | None:
    """Return a later response that is clearly larger than the first, as that of a slow effect is."""
    lags = [link.lag + 2**power for power in range(7) if 2**power <= projection.max_lag]
    responses = {lag: projection.estimate_response(lag) for lag in lags}
    # A wider interval corrects for the search over lags.
    lower_bounds = {
        lag: abs(response.size) - 1.4 * (response.high - response.size)
        for lag, response in responses.items()
        if response.sign
    }
    if not lower_bounds:
        return None
    lag, first_size = max(lower_bounds, key=lower_bounds.__getitem__), abs(link.estimate.size)
    is_clear = lower_bounds[lag] > (first_size if link.estimate.sign else 0)
    return (lag, responses[lag]) if is_clear and abs(responses[lag].size) > 2 * first_size else None


def _estimate_by_period(
    projection: LocalProjection, partialled: PartialledSample, signal: FloatArray, lag: int, max_count: int
) -> tuple[PeriodEstimate, ...]:
    """Return the coefficient of ``signal`` in up to ``max_count`` equal parts of the record."""
    table, rows = projection.table, partialled.rows + lag
    period_count = min(max_count, int(np.count_nonzero(np.bincount(table.times[rows]))) // _MIN_PERIOD_ROWS)
    if period_count < 2:
        return ()
    return tuple(
        PeriodEstimate(
            table.labels[rows[subset[0]]],
            table.labels[rows[subset[-1]]],
            partialled.fit_columns(signal[:, None], subset).estimate_contrast(np.ones(1))
            if signal[subset].any()
            else NAN_ESTIMATE,
        )
        for subset in np.array_split(np.argsort(table.times[rows], kind="stable"), period_count)
    )


def estimate_interaction(projection: LocalProjection, lag: int) -> pd.Series:
    """Return the S-map's local slope of the effect on the cause (Deyle et al. 2016), over the latest rows."""
    x, y = projection.cause_values, projection.effect_values
    rows = np.flatnonzero(
        projection.table.is_selected & (np.arange(len(y)) - max(lag, 2) >= projection.segment_starts)
    )
    table = np.column_stack([y[rows], x[rows - lag], y[rows - 1], y[rows - 2]])
    complete = np.flatnonzero(~np.isnan(table).any(axis=1))[-_MAX_STATES:]
    rows, table = rows[complete], table[complete]
    if len(rows) < _MIN_PERIOD_ROWS / 2:
        return pd.Series(name="size", dtype=float)
    # A second own lag can make the cause redundant, and its slope arbitrary, so it has to halve the error.
    error, slopes = _select_local_fit(table[:, :3])
    if error > _SMALL_ERROR_FRACTION:
        full_error, full_slopes = _select_local_fit(table)
        slopes = full_slopes if 2 * full_error < error else slopes
    return pd.Series(slopes * projection.slope_scale, projection.table.labels[rows], name="size")


def _select_local_fit(table: FloatArray) -> tuple[float, FloatArray]:
    """Return the least error in the first column over θ, and the slopes on the second column at that θ."""
    states, training_mask = table[:, 1:], ~np.eye(len(table), dtype=bool)
    forecasts, slopes = solve_local_linear(states, states, table[:, 0], _THETAS, training_mask)
    errors = ((forecasts - table[:, 0]) ** 2).mean(axis=1)
    return errors.min(), slopes[errors.argmin(), :, 0]
