"""Time series as stacked subplots."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from numpy.typing import NDArray

from causal_core.arrays import FloatArray
from causal_core.io.time.zones import convert_to_wall_clock
from causal_core.io.time_index import get_times
from causal_core.preprocessing.prepare import build_timeline
from causal_core.reporting.style import (
    ACCENT_COLOR,
    NEUTRAL_COLOR,
    Spec,
    build_axis,
    build_figure,
    escape_text,
    format_subplot_suffix,
)
from causal_core.reporting.traces import build_subplot_title, downsample_line, downsample_scatter

MAX_PLOTTED_SERIES = 12  # callers that select columns for the user plot this many
_MISSING_COLOR = "#d6455d"
_SUBPLOT_HEIGHT = 120
_SUBPLOT_TITLE_HEIGHT = 28
_TIME_AXIS_HEIGHT = 70
_MAX_TITLE_LENGTH = 60


def plot_time_series(frame: pd.DataFrame, *, connect_points: bool = True) -> go.Figure:
    """Plot each series against its time index, with a tick at each missing value.

    Lines stop at each gap, and replicates are overlaid.

    Parameters
    ----------
    frame : DataFrame of shape (n_rows, n_series)
        Indexed by time, or by replicate and time.
    connect_points : bool, default True
        False draws markers only, for panel data whose groups are not yet identified.
    """
    if connect_points:
        times, values, is_separator = _insert_break_rows(frame)
    else:
        times, values, is_separator = frame.index.to_numpy(), frame.to_numpy(), np.zeros(len(frame), bool)
    subplot_count = max(frame.shape[1], 1)
    height = max(300, _SUBPLOT_HEIGHT * subplot_count + _TIME_AXIS_HEIGHT)
    traces: list[Spec] = []
    layout: Spec = {"annotations": []}
    for index, name in enumerate(frame.columns):
        column, suffix = values[:, index], format_subplot_suffix(index)
        label = escape_text(str(name)[:_MAX_TITLE_LENGTH])
        missing_rows = np.flatnonzero(np.isnan(column) & ~is_separator)
        missing_rows = missing_rows[downsample_scatter(len(missing_rows))]
        has_missing = len(missing_rows) > 0
        subplot = {"type": "scatter", "yaxis": f"y{suffix}"}
        trace = _build_series_trace(times, column, connect_points=connect_points, has_missing=has_missing)
        traces.append(subplot | trace | {"name": label})
        if has_missing:
            is_first_with_missing = "showlegend" not in layout
            ticks = _build_missing_ticks(times[missing_rows], frame[name])
            traces.append(subplot | ticks | {"showlegend": is_first_with_missing})
            layout["showlegend"] = True
        title_top = 1 - index / subplot_count
        bottom = max(title_top - 1 / subplot_count, 0)
        top = title_top - _SUBPLOT_TITLE_HEIGHT / (height - _TIME_AXIS_HEIGHT)
        layout[f"yaxis{suffix}"] = {
            "domain": [bottom, top],
            "automargin": True,
            "zeroline": False,
            "nticks": 4,
        }
        layout["annotations"].append(build_subplot_title(f"<b>{label}</b>", 0, top, font={"size": 13}))
    return build_figure(
        traces,
        height=height,
        xaxis=build_axis(
            escape_text(get_times(frame.index).name or "row"),
            anchor=f"y{format_subplot_suffix(subplot_count - 1)}",
            linecolor=NEUTRAL_COLOR,
        ),
        legend={"orientation": "h", "x": 1, "xanchor": "right", "y": 1, "yanchor": "top"},
        margin={"l": 10, "r": 10, "t": 6, "b": 10},
        **layout,
    )


def _build_series_trace(
    times: np.ndarray, values: FloatArray, *, connect_points: bool, has_missing: bool
) -> Spec:
    if connect_points:
        rows, marker_size = downsample_line(values), 2
        # Without a marker, a single value between two gaps is invisible.
        mode = "lines+markers" if has_missing else "lines"
    else:
        rows, marker_size, mode = downsample_scatter(len(values)), 3, "markers"
    return {
        "x": times[rows],
        "y": values[rows],
        "mode": mode,
        "line": {"color": ACCENT_COLOR, "width": 1.3},
        "marker": {"size": marker_size},
        "showlegend": False,
    }


def _build_missing_ticks(missing_times: np.ndarray, series: pd.Series) -> Spec:
    """Build ticks at ``missing_times``, a tenth of the range of ``series`` below its minimum."""
    minimum, maximum = series.min(), series.max()
    return {
        "x": missing_times,
        "y": np.full(len(missing_times), np.nan_to_num(minimum - (maximum - minimum) / 10)),
        "mode": "markers",
        "marker": {"symbol": "line-ns-open", "size": 8, "color": _MISSING_COLOR},
        "hoverinfo": "x+name",
        "name": "missing",
        "legendgroup": "missing",
    }


def _insert_break_rows(frame: pd.DataFrame) -> tuple[np.ndarray, FloatArray, NDArray[np.bool_]]:
    """Sort rows by time, and insert a NaN row wherever two neighbors are not one step apart.

    Returns
    -------
    times : ndarray of shape (n_rows + n_breaks,)
    values : ndarray of shape (n_rows + n_breaks, n_series)
    is_separator : ndarray of bool, shape (n_rows + n_breaks,)
        True for inserted rows that separate two replicates, and so are not missing values.
    """
    timeline = build_timeline(frame)
    sampling, times = timeline.sampling, convert_to_wall_clock(timeline.times).to_numpy()
    rows_before_break = np.flatnonzero(sampling.step_counts != 1)
    offsets = np.minimum(sampling.step_counts[rows_before_break], 1)
    break_times = sampling.shift_times(timeline.times[rows_before_break], offsets)
    break_times = convert_to_wall_clock(break_times).to_numpy()
    is_replicate_end = np.diff(timeline.replicates)[rows_before_break] != 0
    insertion_rows = rows_before_break + 1
    return (
        np.insert(times.astype(np.result_type(times, break_times)), insertion_rows, break_times),
        np.insert(timeline.frame.to_numpy(), insertion_rows, np.nan, axis=0),
        np.insert(np.zeros(len(times), dtype=bool), insertion_rows, is_replicate_end),
    )
