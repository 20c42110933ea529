"""Detect properties of the data that can mislead the methods, and suggest the step that removes each.

The statistics come from `causal_core.stats`. The thresholds here are effect sizes and not significance
levels, as a pattern has to be large before it is worth changing the data.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from causal_core.arrays import FloatArray, find_complete_rows
from causal_core.io.sampling import SECONDS_PER_DAY, SECONDS_PER_YEAR, compute_padded_indices
from causal_core.io.series.spacing import find_slower_series
from causal_core.io.time_index import get_times, infer_index_sampling, is_time_index
from causal_core.preprocessing import wording
from causal_core.preprocessing.codes import Problem
from causal_core.preprocessing.prepare import Preparation, Timeline, build_timeline
from causal_core.preprocessing.time_ranges import CALENDAR_STEP_SECONDS
from causal_core.stats.cycles import Periodogram, fit_mean_cycle
from causal_core.stats.trends import compute_group_means, fit_linear_trend
from causal_core.stats.unit_root import adfuller

MAX_EXAMINED_ROWS, MAX_EXAMINED_SERIES = 50_000, 40
_MIN_EXAMINED_VALUES = 20
_MIN_USABLE_ROWS = 50
_SUGGESTED_FILL_STEPS = 2
_UNIT_ROOT_ALPHA = 0.01
_MAX_DETRENDED_VARIANCE_RATIO = 0.65  # a series has a trend if a line leaves less of its variance than this
_MIN_CYCLE_R2 = 0.25
_MAX_PERIODOGRAM_SERIES = 5
_MAX_TIE_PROBABILITY = 0.15
_TIE_AVERAGING_STEPS = 4


@dataclass(frozen=True)
class Advice:
    """A problem in the data, and its remedy if it has one.

    Attributes
    ----------
    problem : Problem
    names : tuple of str
        The series that cause it. Empty if it concerns the whole table.
    text : str
        Its explanation.
    remedy : str or None
        The label of the remedy.
    changes : dict or None
        The options of `prepare` that apply the remedy.
    """

    problem: Problem
    names: tuple[str, ...]
    text: str
    remedy: str | None = None
    changes: dict[str, Any] | None = None


class _Cycle(NamedTuple):
    """A period in steps, the series that have it, and the sum of their R². It sorts by `total_r2`."""

    total_r2: float
    period: float
    names: list[str]


def suggest_preparation(frame: pd.DataFrame, preparation: Preparation | None = None) -> list[Advice]:
    """Detect irregular sampling, too few points, trends, seasonality and heavy ties.

    Parameters
    ----------
    frame : DataFrame
        Prepared series. Only the first 40 series and 50,000 rows are examined.
    preparation : Preparation, optional
        The steps that produced `frame`. The changes in each remedy extend them.
    """
    preparation = preparation or Preparation()
    timeline = build_timeline(frame.iloc[:MAX_EXAMINED_ROWS, :MAX_EXAMINED_SERIES])
    series = {
        str(name): _normalize_column(column)
        for name, column in timeline.frame.items()
        if column.count() >= _MIN_EXAMINED_VALUES and column.min() < column.max()
    }
    detrended = {
        name: values - fit_linear_trend(values, timeline.positions, timeline.replicates)
        for name, values in series.items()
    }
    sampling_advice = _detect_irregular_sampling(timeline)
    if sampling_advice is None and len(frame) <= MAX_EXAMINED_ROWS:
        sampling_advice = _detect_too_few_points(timeline, preparation)
    results = [
        sampling_advice,
        *_detect_trends(series, detrended, timeline, preparation),
        _detect_seasonality(detrended, timeline, preparation),
        _detect_heavy_ties(series, timeline, list(frame.columns)),
    ]
    return [advice for advice in results if advice is not None]


def suggest_common_step(frame: pd.DataFrame) -> Advice | None:
    """Suggest resampling to the step of the slowest series, if the series have different rates."""
    if not is_time_index(get_times(frame.index)):
        return None
    samplings = find_slower_series(frame, infer_index_sampling(frame.index))
    if not samplings:
        return None
    name, sampling = max(samplings.items(), key=lambda item: item[1].step_size)
    step = sampling.step_label if sampling.has_unit else float(f"{sampling.step_size:.4g}")
    return _build_advice(Problem.DIFFERENT_RATES, [name], {"resample": step}, step_label=sampling.step_label)


def _build_advice(
    problem: Problem, names: Sequence[str], changes: dict[str, Any] | None, **details: Any
) -> Advice:
    text = wording.describe_problem(problem, names, has_remedy=changes is not None, **details)
    remedy = None if changes is None else wording.describe_remedy(problem, names, changes, **details)
    return Advice(problem, tuple(names), text, remedy, changes)


def _normalize_column(column: pd.Series) -> FloatArray:
    """Scale to [-1, 1], so that variances cannot overflow, and subtract the mean."""
    values = column.to_numpy() / column.abs().max()
    return values - np.nanmean(values)


def _pad_gaps(values: FloatArray, timeline: Timeline) -> FloatArray:
    """Insert rows of NaN at skipped times and between replicates."""
    rows = compute_padded_indices(timeline.sampling.step_counts)
    padded = np.full((rows[-1] + 1, *values.shape[1:]), np.nan)
    padded[rows] = values
    return padded


def _select_resampling(timeline: Timeline, min_step_count: float) -> dict[str, Any] | None:
    """Return the option that averages over at least `min_step_count` steps, or None beyond a year."""
    min_length = min_step_count * timeline.sampling.step_size
    if not isinstance(timeline.times, pd.DatetimeIndex):
        return {"resample": float(f"{min_length:.3g}")}
    for unit, seconds in CALENDAR_STEP_SECONDS.items():
        if seconds >= min_length:
            return {"resample": unit}
    return None


def _detect_irregular_sampling(timeline: Timeline) -> Advice | None:
    if not timeline.sampling.is_irregular:
        return None
    min_step_count = max(2, np.quantile(timeline.sampling.step_counts, 0.95))
    return _build_advice(Problem.IRREGULAR_SAMPLING, [], _select_resampling(timeline, min_step_count))


def _detect_too_few_points(timeline: Timeline, preparation: Preparation) -> Advice | None:
    frame = timeline.frame
    usable_count = len(find_complete_rows(_pad_gaps(frame.to_numpy(), timeline), before=2))
    if usable_count >= _MIN_USABLE_ROWS:
        return None
    value_counts = frame.count()
    sparse_names = list(value_counts.index[value_counts < value_counts.max() / 2])
    has_long_replicates = timeline.replicates[-1] < len(frame) / 3
    names: list[str] = []
    changes: dict[str, Any] | None = None
    if sparse_names and len(value_counts) - len(sparse_names) >= 2:
        names, changes = sparse_names, {"columns": tuple(value_counts.index.drop(sparse_names))}
    elif preparation.resample is not None or preparation.has_time_range:
        changes = {"resample": None, "start": None, "end": None}
    elif not preparation.fill and value_counts.min() >= _MIN_USABLE_ROWS and has_long_replicates:
        changes = {"fill": _SUGGESTED_FILL_STEPS}
    return _build_advice(
        Problem.TOO_FEW_POINTS, names, changes, usable_count=usable_count, min_count=_MIN_USABLE_ROWS
    )


def _detect_trends(
    series: dict[str, FloatArray],
    detrended: dict[str, FloatArray],
    timeline: Timeline,
    preparation: Preparation,
) -> list[Advice]:
    differenced_names = preparation.select_series("difference", timeline.frame)
    problems = {
        name: _classify_trend(values, detrended[name], timeline)
        for name, values in series.items()
        if name not in differenced_names
    }
    results = []
    for problem, option in ((Problem.TREND, "detrend"), (Problem.DRIFT, "difference")):
        if names := [name for name in problems if problems[name] is problem]:
            changes = {option: [*preparation.select_series(option, timeline.frame), *names]}
            results.append(_build_advice(problem, names, changes))
    return results


def _classify_trend(values: FloatArray, detrended: FloatArray, timeline: Timeline) -> Problem | None:
    """Return TREND for a linear trend with stationary residuals, DRIFT for a unit root, or else None."""
    differences = np.diff(detrended)[timeline.sampling.step_counts == 1]
    differences = differences[~np.isnan(differences)]
    if len(differences) < 10:
        return None
    replicates = timeline.replicates[~np.isnan(values)]
    value_count, replicate_count = len(replicates), len(np.unique(replicates))
    has_unit_root = adfuller(_pad_gaps(detrended, timeline), lags=1).p_value > _UNIT_ROOT_ALPHA

    # Adjust for degrees of freedom: a line through each of many short replicates also explains noise.
    null_variance_ratio = (value_count - 2 * replicate_count) / max(value_count - replicate_count, 1)
    within_variance = np.nanvar(values - compute_group_means(values, timeline.replicates))
    if np.nanvar(detrended) < _MAX_DETRENDED_VARIANCE_RATIO * null_variance_ratio * within_variance:
        return Problem.DRIFT if has_unit_root else Problem.TREND

    # A finely sampled flow also appears to have a unit root, but unlike a random walk's, its differences
    # are smooth.
    has_noisy_differences = np.var(np.diff(differences)) > 0.5 * np.var(differences)
    if has_unit_root and has_noisy_differences and len(differences) > 100 * replicate_count:
        return Problem.DRIFT
    return None


def _detect_seasonality(
    detrended: dict[str, FloatArray], timeline: Timeline, preparation: Preparation
) -> Advice | None:
    cycles = []
    for period in _list_candidate_periods(detrended, timeline):
        r2 = {name: _compute_cycle_r2(values, timeline, period) for name, values in detrended.items()}
        if names := [name for name in r2 if r2[name] > _MIN_CYCLE_R2]:
            cycles.append(_Cycle(sum(r2[name] for name in names), period, names))
    if not cycles:
        return None
    strongest = max(cycles)
    deseasoned_names = preparation.select_series("deseason", timeline.frame)
    removed_periods = preparation.periods if deseasoned_names else ()
    changes = {
        "deseason": list(dict.fromkeys([*deseasoned_names, *strongest.names])),
        "period": [*removed_periods, strongest.period],
    }
    return _build_advice(Problem.SEASONALITY, strongest.names, changes, period=strongest.period)


def _list_candidate_periods(detrended: dict[str, FloatArray], timeline: Timeline) -> list[float]:
    """Return periods in steps: a year, a week and a day for dates, and otherwise the periodograms' peaks."""
    sampling = timeline.sampling
    if isinstance(timeline.times, pd.DatetimeIndex):
        sampled_fraction = sum(sampling.weekmask) / 7 if sampling.weekmask else 1
        durations = (SECONDS_PER_YEAR, 7 * SECONDS_PER_DAY, SECONDS_PER_DAY)
        return [round(seconds * sampled_fraction / sampling.step_size, 2) for seconds in durations]
    times = compute_padded_indices(sampling.step_counts)
    frequencies = [
        Periodogram.from_values(np.nan_to_num(values), times, min_cycles=4).find_peak_frequency()
        for values in list(detrended.values())[:_MAX_PERIODOGRAM_SERIES]
    ]
    return sorted({round(1 / frequency, 3) for frequency in frequencies if frequency})


def _compute_cycle_r2(values: FloatArray, timeline: Timeline, period: float) -> float:
    """Return the R² of two harmonics of `period`, less an allowance for chance, or 0 if untestable."""
    value_count = np.count_nonzero(~np.isnan(values))
    has_two_cycles = np.ptp(timeline.positions) >= 2 * period - 1 and value_count >= 2 * period
    if period < 2 or not has_two_cycles or (variance := np.nanvar(values)) < 1e-20:
        return 0.0
    cycle = fit_mean_cycle(values, timeline.positions, period, timeline.replicates, harmonics=2)
    return float(1 - np.nanvar(values - cycle) / variance - 10 / value_count)


def _detect_heavy_ties(
    series: dict[str, FloatArray], timeline: Timeline, all_names: list[str]
) -> Advice | None:
    tied_names = [
        name for name, values in series.items() if _compute_tie_probability(values) > _MAX_TIE_PROBABILITY
    ]
    if not tied_names:
        return None
    other_names = tuple(name for name in all_names if name not in tied_names)
    if len(other_names) >= 2:
        return _build_advice(Problem.HEAVY_TIES, tied_names, {"columns": other_names})
    return _build_advice(Problem.HEAVY_TIES, tied_names, _select_resampling(timeline, _TIE_AVERAGING_STEPS))


def _compute_tie_probability(values: FloatArray) -> float:
    """Return the probability that two rows drawn at random have the same value."""
    return float((pd.Series(values).value_counts(normalize=True) ** 2).sum())
