"""The tests and impulse responses of a short panel, from a bias-corrected linear VAR."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri

from causal_core.arrays import FloatArray, IndexArray, find_complete_rows
from causal_core.stats.panel import PanelVar, fit_panel_var
from causal_core.stats.regression import compute_likelihood_ratio, standardise
from causal_core.stats.sandwich import NAN_ESTIMATE, Estimate
from causal_core.stats.score import compute_chi2_log_sf
from causal_core.verdict.granger import GrangerTest
from causal_core.verdict.study import Study

_STEPS_PER_LAG = 5
_ROWS_PER_COEFFICIENT = 5


@dataclass(frozen=True)
class _PanelFit:
    """A VAR of ``series``, in that order, fitted at ``rows``."""

    model: PanelVar
    series: tuple[int, ...]
    rows: IndexArray
    lags: int


def run_panel_test(study: Study, cause: int, effect: int, held: tuple[int, ...]) -> GrangerTest:
    """Return the Wald test of the cause's lags. It has to pass with and without a trend in each replicate."""
    tests = []
    for unit_trends in (False, True):
        fit = _fit_panel(study, (cause, effect, *held), unit_trends=unit_trends)
        if fit is None:
            break
        model, equation = fit.model, fit.series.index(effect)
        columns = [lag * len(fit.series) + fit.series.index(cause) for lag in range(fit.lags)]
        statistic, partial_r2 = model.compute_wald_statistic(equation, columns)
        residual_dof = model.degrees_of_freedom
        ratio = compute_likelihood_ratio(1 / (1 + statistic / residual_dof), residual_dof, fit.lags)
        log_p, lag = (
            compute_chi2_log_sf(ratio, fit.lags),
            1 + np.abs(model.coefficients[equation, columns]).argmax(),
        )
        tests.append((float(log_p), partial_r2, int(lag), len(fit.rows)))
    if not tests:
        return GrangerTest()
    log_p_values, sizes, lags, row_counts = zip(*tests, strict=True)
    return GrangerTest(
        max(log_p_values), sizes[0], lag=lags[0], row_count=row_counts[0], one_step_r2=sizes[0]
    )


def compute_panel_innovations(study: Study, effect: int, held: tuple[int, ...]) -> FloatArray:
    """Return the effect's residuals over all rows of the sample, with NaN where they are unknown."""
    innovations = np.full(len(study.sample.values), np.nan)
    if fit := _fit_panel(study, (effect, *held)):
        innovations[fit.rows] = fit.model.residuals[:, fit.series.index(effect)]
    return innovations


def estimate_panel_response(
    study: Study, cause: int, effect: int, held: tuple[int, ...], lag: int, *, is_instant: bool
) -> Estimate:
    """Return the impulse response in the series' units. ``is_instant`` includes the contemporaneous part."""
    fit = _fit_panel(
        study, (cause, effect, *set(held) - {*map(study.get_tested_index, (cause, effect))}), is_raw=True
    )
    if fit is None:
        return NAN_ESTIMATE
    source, target = fit.series.index(cause), fit.series.index(effect)
    products, impulse = fit.model.residuals.T @ fit.model.residuals, np.eye(len(fit.series))[source]
    instant_variance = 0.0
    if is_instant:
        impulse[target] = products[source, target] / products[source, source]
        unexplained = products[target, target] / products[source, source] - impulse[target] ** 2
        persistence, _ = fit.model.compute_impulse_response(np.eye(len(impulse))[target], target, lag)
        instant_variance = persistence**2 * unexplained / fit.model.degrees_of_freedom
    size, error = fit.model.compute_impulse_response(impulse, target, lag)
    margin = float(ndtri(0.975) * np.sqrt(error**2 + instant_variance))
    cause_scale, effect_scale = (
        standardise(study.diagnoses[index].measurements)[1] for index in (cause, effect)
    )
    return Estimate(size, size - margin, size + margin).rescale(effect_scale / cause_scale)


def _fit_panel(
    study: Study, indices: tuple[int, ...], *, unit_trends: bool = False, is_raw: bool = False
) -> _PanelFit | None:
    """Fit the transformed series, or their measurements if ``is_raw``. Return None on too few rows."""
    sample = study.sample
    series = tuple(sorted({*indices, *map(sample.names.index, sample.adjustment.adjust)}))

    def compute_fit() -> _PanelFit | None:
        diagnoses = [study.diagnoses[index] for index in series]
        values = np.column_stack(
            [
                standardise(diagnosis.measurements)[0] if is_raw else diagnosis.values
                for diagnosis in diagnoses
            ]
        )
        lags = min(max(sample.replicate_length // _STEPS_PER_LAG, 1), study.max_lag)
        rows = find_complete_rows(values, before=lags)
        rows = rows[sample.is_selected[rows]]
        effect_count = np.count_nonzero(np.diff(rows, prepend=-2) > 1) * (2 if unit_trends else 1)
        if len(rows) - effect_count < _ROWS_PER_COEFFICIENT * lags * len(series) + sample.replicate_length:
            return None
        return _PanelFit(
            fit_panel_var(values, rows, sample.times, lags, unit_trends=unit_trends), series, rows, lags
        )

    return study.cache.get_or_compute(("panel", series, unit_trends, is_raw), compute_fit)
