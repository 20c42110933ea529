"""Select, resample, fill and transform series. No step modifies its input or spans two replicates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from causal_core.arrays import FloatArray, IndexArray
from causal_core.formatting import quote_values
from causal_core.io.limits import validate_shape
from causal_core.io.options import validate_choice
from causal_core.io.sampling import Sampling, infer_sampling
from causal_core.io.time_index import PENDING_CHOICE_ATTR, compute_time_order, replace_times
from causal_core.plottable import Plottable
from causal_core.preprocessing import wording
from causal_core.preprocessing.columns import coerce_frame, validate_dtype
from causal_core.preprocessing.scale import Scale, store_scales
from causal_core.preprocessing.time_ranges import compute_bin_starts, compute_range_mask
from causal_core.stats.cycles import fit_mean_cycle
from causal_core.stats.trends import fit_linear_trend
from causal_core.validation import InputError, coerce_tuple, validate_float, validate_integer

MAX_FILL_STEPS = 100
TRANSFORMS = ("log", "deseason", "detrend", "difference")  # in the order in which they apply
SeriesSelection = Sequence[str] | str | bool  # names, one name, or True for every series


@dataclass(frozen=True, kw_only=True)
class Preparation:
    """The options of `prepare`, which documents them, validated and with names normalized to tuples."""

    columns: Sequence[str] | None = None
    start: Any = None
    end: Any = None
    resample: str | float | None = None
    fill: int = 0
    log: SeriesSelection = ()
    deseason: SeriesSelection = ()
    period: float | Sequence[float] = 12
    detrend: SeriesSelection = ()
    difference: SeriesSelection = ()

    def __post_init__(self) -> None:
        # An empty sequence of periods is reported as the invalid period None.
        periods = [validate_float("period", period, 2) for period in coerce_tuple(self.period) or [None]]
        normalized: dict[str, Any] = {
            "columns": None if self.columns is None else coerce_tuple(self.columns),
            "fill": validate_integer("fill", self.fill, 0, MAX_FILL_STEPS),
            "period": periods[0] if len(periods) == 1 else tuple(dict.fromkeys(periods)),
        }
        for option in TRANSFORMS:
            selection = getattr(self, option)
            if selection is None or selection is False:
                normalized[option] = ()
            elif selection is not True:
                normalized[option] = coerce_tuple(selection)
        for option, value in normalized.items():
            object.__setattr__(self, option, value)

    @property
    def periods(self) -> tuple[float, ...]:
        """`period` as a tuple."""
        return coerce_tuple(self.period)

    @property
    def has_time_range(self) -> bool:
        """Whether `start` or `end` is set."""
        return self.start is not None or self.end is not None

    def select_series(self, option: str, frame: pd.DataFrame) -> list[str]:
        """Return the columns of `frame` to which the transform `option` applies."""
        selection = getattr(self, option)
        return [name for name in frame.columns if selection is True or name in selection]


@dataclass(frozen=True, repr=False)
class Prepared(Plottable):
    """The result of :func:`causal_core.prepare`.

    Attributes
    ----------
    frame : DataFrame
        The prepared series, in time order. Its ``attrs`` list each one's transforms, so that the verdict
        words its sizes on the right scale.
    steps : dict of str to str
        A sentence for each step that was applied, by option. ``start`` and ``end`` share the key "range".

    Examples
    --------
    >>> prepared = prepare(pd.DataFrame({"x": [1.0, None, 3.0]}), fill=1)
    >>> prepared.frame["x"].tolist()
    [1.0, 2.0, 3.0]
    >>> prepared.steps
    {'fill': 'Filled 1 value in gaps of up to 1 step.'}
    """

    frame: pd.DataFrame
    steps: dict[str, str]

    def __repr__(self) -> str:
        return "\n".join([repr(self.frame), *self.steps.values()])


@dataclass(frozen=True)
class Timeline:
    """A frame sorted by replicate and time, with its sampling.

    Attributes
    ----------
    frame : DataFrame of shape (n_rows, n_series)
    times : Index of shape (n_rows,)
    replicates : ndarray of shape (n_rows,)
        The index of each row's replicate, from 0.
    sampling : Sampling
    positions : ndarray of shape (n_rows,)
        The time of each row, in steps since the earliest time of any replicate.
    """

    frame: pd.DataFrame
    times: pd.Index
    replicates: IndexArray
    sampling: Sampling
    positions: FloatArray


def build_timeline(frame: pd.DataFrame) -> Timeline:
    """Sort a frame by replicate and time, and infer its sampling."""
    order, times, is_same_replicate = compute_time_order(frame.index)
    sampling = infer_sampling(times, is_same_replicate)
    is_replicate_start = np.concatenate([[True], ~is_same_replicate])
    replicates = np.cumsum(is_replicate_start) - 1
    step_counts = sampling.step_counts
    if sampling.holiday_counts is not None:  # a holiday is not a gap, but it advances the weekly phase
        step_counts = step_counts + sampling.holiday_counts
    elapsed_steps = np.concatenate([[0], np.cumsum(step_counts, dtype=np.float64)])
    # Offset each replicate by its start time, so that all replicates share the phase of a cycle.
    offsets = (np.rint(sampling.positions) - elapsed_steps)[is_replicate_start]
    is_sorted = (order == np.arange(len(order))).all()
    sorted_frame = frame if is_sorted else frame.iloc[order]
    return Timeline(sorted_frame, times, replicates, sampling, elapsed_steps + offsets[replicates])


def prepare(
    frame: Any,
    *,
    columns: Sequence[str] | None = None,
    start: Any = None,
    end: Any = None,
    resample: str | float | None = None,
    fill: int = 0,
    log: SeriesSelection = (),
    deseason: SeriesSelection = (),
    period: float | Sequence[float] = 12,
    detrend: SeriesSelection = (),
    difference: SeriesSelection = (),
) -> Prepared:
    """Select, resample, fill and transform series. The steps apply in the order of their options.

    Parameters
    ----------
    frame : DataFrame, Table, or a polars or Arrow table
        Series indexed by time, or by replicate and time, or with a column of dates.
    columns : sequence of str
        The series to keep. By default, all.
    start, end : date or number
        The first and the last time to keep. "2020" and "2020-06-30" include their whole period.
    resample : str or float
        Average over each "second", "minute", "hour", "day", "week", "month", "quarter" or "year", or a
        multiple such as "2 months". If the times are numbers, average over bins of this width.
    fill : int
        Interpolate linearly across gaps of up to this many steps.
    log : names, one name, or True for all
        The series to replace by log(x), or by log(1 + x) if their minimum is zero.
    deseason : names, one name, or True
        The series from which to subtract the mean cycle.
    period : float or sequence of float
        The period of that cycle in steps, or the periods of several cycles.
    detrend : names, one name, or True
        The series from which to subtract a linear trend, fitted to each replicate.
    difference : names, one name, or True
        The series to replace by their first difference. A difference with a filled value is missing.

    Returns
    -------
    Prepared

    Examples
    --------
    >>> frame = pd.DataFrame({"x": [1.0, 3.0, 4.0, 9.0]}, index=pd.Index([1, 2, 4, 5], name="t"))
    >>> prepare(frame, difference=["x"]).frame["x"].tolist()
    [nan, 2.0, nan, 5.0]
    """
    preparation = Preparation(
        columns=columns,
        start=start,
        end=end,
        resample=resample,
        fill=fill,
        log=log,
        deseason=deseason,
        period=period,
        detrend=detrend,
        difference=difference,
    )
    return apply_preparation(frame, preparation)


def apply_preparation(data: Any, preparation: Preparation) -> Prepared:
    """Apply the steps of `preparation` to any table that `prepare` accepts."""
    frame, steps = coerce_frame(data), {}
    _validate_selections(frame, preparation)
    if preparation.columns is not None:
        frame = frame[list(dict.fromkeys(preparation.columns))]
        steps["columns"] = wording.describe_column_selection(preparation.columns)
    _validate_numeric(frame)
    scales = {name: Scale.from_frame(frame, str(name)) for name in frame.columns}

    timeline = build_timeline(frame.astype(np.float64))
    if preparation.has_time_range:
        timeline = build_timeline(_select_time_range(timeline, preparation.start, preparation.end))
        steps["range"] = wording.describe_time_selection(timeline.times)
    if preparation.resample is not None:
        timeline = build_timeline(_resample_mean(timeline, preparation.resample))
        steps["resample"] = wording.describe_resampling(preparation.resample)
    if preparation.fill:
        measured = timeline.frame
        original_count = measured.count().sum()
        timeline = build_timeline(_fill_gaps(timeline, preparation.fill))
        filled_count = timeline.frame.count().sum() - original_count
        steps["fill"] = wording.describe_filling(filled_count, preparation.fill)

    frame = timeline.frame.copy(deep=False)
    step_label = timeline.sampling.step_label if timeline.sampling.has_unit else None
    for option in TRANSFORMS:
        if names := preparation.select_series(option, frame):
            for name in names:
                if option == "difference" and preparation.fill:
                    # Methods recognise filled values as a straight line, which differencing would hide.
                    frame[name] = frame[name].where(measured[name].reindex(frame.index).notna())
                is_shifted = option == "log" and frame[name].min() == 0
                scales[name] = scales[name].add_transform("log1p" if is_shifted else option)
                frame[name] = _transform_series(option, frame[name], timeline, preparation.periods)
            steps[option] = wording.describe_transform(option, names, preparation.periods, step_label)
    store_scales(frame, scales.values())
    return Prepared(frame, steps)


def _validate_selections(frame: pd.DataFrame, preparation: Preparation) -> None:
    """Raise `InputError` if a panel choice is pending, or if an option does not name exactly one column."""
    original_row_count, pending_choice = frame.attrs.get(PENDING_CHOICE_ATTR, (0, None))
    if pending_choice and frame.index.nlevels == 1 and len(frame) == original_row_count:
        raise InputError(pending_choice)
    for option in ("columns", *TRANSFORMS):
        if isinstance(names := getattr(preparation, option), tuple):
            for name in names:
                validate_choice(option, name, frame.columns)


def _validate_numeric(frame: pd.DataFrame) -> None:
    text_names = frame.select_dtypes(exclude=["number", "bool"]).columns
    if len(text_names) > 0:
        raise InputError(f"{quote_values(text_names)} holds text. Give a table of numbers.")
    for name, series in frame.items():
        validate_dtype(str(name), series)


def _select_time_range(timeline: Timeline, start: Any, end: Any) -> pd.DataFrame:
    mask = compute_range_mask(timeline.times, start, end)
    if not mask.any():
        raise InputError(
            f"No row is in the time range. Choose within {wording.format_time_range(timeline.times)}."
        )
    return timeline.frame[mask]


def _resample_mean(timeline: Timeline, step: str | float) -> pd.DataFrame:
    """Average each replicate over bins of width `step`. An empty bin has no row."""
    index = replace_times(timeline.frame.index, compute_bin_starts(timeline.times, timeline.sampling, step))
    levels = list(range(index.nlevels)) if index.nlevels > 1 else 0
    return timeline.frame.set_axis(index).groupby(level=levels, sort=False).mean()


def _fill_gaps(timeline: Timeline, max_gap: int) -> pd.DataFrame:
    """Interpolate linearly across gaps of up to `max_gap` steps, whether NaN or skipped in the index."""
    frame, step_counts = timeline.frame, timeline.sampling.step_counts

    # Insert a row of NaN for each skipped time in a short gap, by repeating the row that precedes it.
    is_short_gap = (step_counts > 1) & (step_counts <= max_gap + 1)
    repeats = np.append(np.where(is_short_gap, step_counts, 1), 1)
    validate_shape(int(repeats.sum()), frame.shape[1])
    source_rows = np.repeat(np.arange(len(repeats)), repeats)
    step_offsets = np.arange(len(source_rows)) - (np.cumsum(repeats) - repeats)[source_rows]
    values = frame.to_numpy()[source_rows]
    values[step_offsets > 0] = np.nan

    # Long gaps and replicate boundaries divide the rows into segments, which are interpolated separately.
    segments = np.concatenate([[0], np.cumsum(step_counts != repeats[:-1])])[source_rows]
    for column in values.T:
        _interpolate_in_place(column, segments, max_gap)

    index = frame.index
    if step_offsets.any():
        times = timeline.sampling.shift_times(timeline.times[source_rows], step_offsets)
        index = replace_times(index[source_rows], times)
    return pd.DataFrame(values, index=index, columns=frame.columns)


def _interpolate_in_place(values: FloatArray, segments: IndexArray, max_gap: int) -> None:
    """Fill each run of at most `max_gap` NaN that lies between two values of the same segment."""
    is_missing = np.isnan(values)
    known_rows, missing_rows = np.flatnonzero(~is_missing), np.flatnonzero(is_missing)
    if len(known_rows) < 2:
        return
    missing_rows = missing_rows[(missing_rows > known_rows[0]) & (missing_rows < known_rows[-1])]
    insertion_points = np.searchsorted(known_rows, missing_rows)
    previous_rows, next_rows = known_rows[insertion_points - 1], known_rows[insertion_points]
    is_short = next_rows - previous_rows <= max_gap + 1
    fillable_rows = missing_rows[is_short & (segments[previous_rows] == segments[next_rows])]
    values[fillable_rows] = np.interp(fillable_rows, known_rows, values[known_rows])


def _transform_series(
    option: str, series: pd.Series, timeline: Timeline, periods: Sequence[float]
) -> FloatArray:
    """Apply one of `TRANSFORMS` to a column of `timeline`."""
    values = series.to_numpy()
    match option:
        case "log":
            return _compute_logarithm(series)
        case "deseason":
            return _subtract_cycles(series, timeline, periods)
        case "detrend":
            return values - fit_linear_trend(values, timeline.positions, timeline.replicates)
        case "difference":
            is_adjacent = timeline.sampling.step_counts == 1
            return np.concatenate([[np.nan], np.where(is_adjacent, np.diff(values), np.nan)])
    raise AssertionError(f"Unknown transform {option}.")


def _compute_logarithm(series: pd.Series) -> FloatArray:
    minimum = series.min()
    if minimum < 0:
        raise InputError(
            f"{quote_values([series.name])} has negative values, which have no logarithm. Leave it as it is."
        )
    return np.log1p(series.to_numpy()) if minimum == 0 else np.log(series.to_numpy())


def _subtract_cycles(series: pd.Series, timeline: Timeline, periods: Sequence[float]) -> FloatArray:
    values = series.to_numpy()
    for period in periods:
        if series.count() < 2 * period:
            raise InputError(
                f"{quote_values([series.name])} has fewer values than two cycles of {period:g} steps. "
                "Choose a shorter cycle or a longer time range."
            )
        values = values - fit_mean_cycle(values, timeline.positions, period, timeline.replicates)
    return values
