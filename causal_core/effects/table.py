"""The series of a table on one time grid, and the way back to the table's own rows."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causal_core.arrays import FloatArray, IndexArray
from causal_core.io.time_index import is_time_index, sort_and_pad_rows
from causal_core.preprocessing.columns import validate_columns
from causal_core.preprocessing.prepare import build_timeline
from causal_core.preprocessing.scale import Scale


@dataclass(frozen=True)
class SeriesTable:
    """Series whose consecutive rows are one step apart. Each array has shape (rows,).

    Attributes
    ----------
    series : mapping of str to ndarray
        NaN marks a gap.
    scales : mapping of str to Scale
    times, replicates : ndarray
        Each row's time in steps from 0, which replicates share, and its replicate.
    is_selected : ndarray
        The rows at which effects are estimated.
    frame_rows : ndarray
        Each row's position in ``index``, or −1 for a row that only fills a gap.
    labels : Index
        Each row's time as the table gives it.
    index : Index
        The index of the original table.
    step_label : str
        Such as "3 months", or empty if the table has no dates.
    measurements : mapping of str to ndarray
        What is fitted in place of a series, if some of its values are no measurements.
    repeated_rows : mapping of str to ndarray of int
        The rows at which a series only repeats its last measurement. They are inputs, but no responses.
    """

    series: Mapping[str, FloatArray]
    scales: Mapping[str, Scale]
    times: IndexArray
    replicates: IndexArray
    is_selected: NDArray[np.bool_]
    frame_rows: IndexArray
    labels: pd.Index
    index: pd.Index
    step_label: str
    measurements: Mapping[str, FloatArray] = field(default_factory=dict)
    repeated_rows: Mapping[str, IndexArray] = field(default_factory=dict)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, is_selected: NDArray[np.bool_] | None = None) -> SeriesTable:
        """Sort and pad ``frame``. ``is_selected`` has an entry for each of its rows."""
        columns = validate_columns(frame, allow_constant=True)
        positions = sort_and_pad_rows(np.arange(len(frame), dtype=float)[:, None], frame)[:, 0]
        frame_rows = np.nan_to_num(positions, nan=-1).astype(np.intp)
        sorted_rows = np.cumsum(frame_rows >= 0) - 1  # a row in a gap takes the last row before it
        times, replicates = np.arange(len(frame_rows)), np.zeros_like(frame_rows)
        labels, step_label = frame.index, ""
        if frame.index.nlevels > 1 or is_time_index(frame.index):
            timeline = build_timeline(frame.iloc[:, :1])
            replicates, labels, sampling = timeline.replicates[sorted_rows], timeline.times, timeline.sampling
            step_label = sampling.step_label if sampling.has_unit else ""
            if replicates[-1] > 0:
                steps = timeline.positions - timeline.positions.min()
                times = np.minimum(steps, 3 * len(times)).astype(np.intp)[sorted_rows]
            elif sampling.holiday_counts is not None:  # a holiday breaks no lag, but advances the week
                times = times + np.cumsum([0, *sampling.holiday_counts])[sorted_rows]
        is_selected = np.ones(len(frame), dtype=bool) if is_selected is None else is_selected
        return cls(
            series=dict(zip(columns.names, columns.values.T, strict=True)),
            scales={name: Scale.from_frame(frame, name) for name in columns.names},
            times=times,
            replicates=replicates,
            is_selected=is_selected[frame_rows[frame_rows >= 0]][sorted_rows],
            frame_rows=frame_rows,
            labels=labels[sorted_rows],
            index=frame.index,
            step_label=step_label,
        )

    def slice_rows(self, window: slice) -> SeriesTable:
        """Return the table within ``window``, with its times counted from 0."""
        return replace(
            self,
            series={name: values[window] for name, values in self.series.items()},
            times=self.times[window] - self.times[window].min(),
            replicates=self.replicates[window],
            is_selected=self.is_selected[window],
            frame_rows=self.frame_rows[window],
            labels=self.labels[window],
        )

    def get_input(self, name: str) -> FloatArray:
        """Return the values of a series as a cause or a covariate."""
        return self.measurements.get(name, self.series[name])

    def build_response(self, name: str) -> FloatArray:
        """Return the values of a series as an effect."""
        values = self.get_input(name).copy()
        values[self.repeated_rows.get(name, [])] = np.nan
        return values

    def take_frame_values(self, values: FloatArray) -> FloatArray:
        """Put ``values``, which has an entry for each row of the original table, on the grid."""
        return np.where(self.frame_rows >= 0, values[self.frame_rows], np.nan)

    def build_frame(self, columns: Mapping[str, NDArray]) -> pd.DataFrame:
        """Return ``columns``, each on the grid, as a frame with the original table's labels and order."""
        rows = np.flatnonzero(self.frame_rows >= 0)
        rows = rows[np.argsort(self.frame_rows[rows])]
        index = self.index if len(rows) == len(self.index) else self.index[self.frame_rows[rows]]
        return pd.DataFrame({name: values[rows] for name, values in columns.items()}, index)
