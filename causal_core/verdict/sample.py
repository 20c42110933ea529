"""The table as arrays on one time grid, with the time and replicate of each row."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causal_core.arrays import FloatArray, IndexArray, count_rows_since_gap, select_complete_window
from causal_core.effects.baseline import Adjustment
from causal_core.effects.table import SeriesTable
from causal_core.preprocessing.row_selection import Selection
from causal_core.stats.calendar import build_calendar_factors


@dataclass(frozen=True)
class Sample:
    """The series, sorted by name so that the order of the columns cannot matter.

    Attributes
    ----------
    values : ndarray of shape (rows, series)
        A row that is all NaN ends a segment, and no lag crosses it.
    times, replicates : ndarray of shape (rows,)
        Each row's time in steps from 0, which replicates share, and its replicate.
    segment_starts : ndarray of shape (rows,)
        The first row of each row's segment.
    is_selected : ndarray of shape (rows,)
        The rows at which effects are tested.
    labels : Index
        Each row's time as the table gives it.
    step_label : str
        Such as "3 months", or empty if the table has no dates.
    selection_label : str
        The selected rows in words, if ``when`` describes them.
    table : SeriesTable
        The same rows, with each series' scale and the way back to the frame.
    """

    names: tuple[str, ...]
    values: FloatArray
    times: IndexArray
    replicates: IndexArray
    segment_starts: IndexArray
    is_selected: NDArray[np.bool_]
    labels: pd.Index
    step_label: str
    selection_label: str
    adjustment: Adjustment
    table: SeriesTable

    @property
    def is_pooled(self) -> bool:
        """Whether there are several replicates."""
        return bool(self.replicates[0] != self.replicates[-1])

    @cached_property
    def has_value(self) -> NDArray[np.bool_]:
        """For each row, whether any series is present."""
        return ~np.isnan(self.values).all(axis=1)

    @cached_property
    def row_count(self) -> int:
        """The number of selected rows that hold a value."""
        return int((self.is_selected & self.has_value).sum())

    @cached_property
    def replicate_length(self) -> int:
        """The number of rows in the replicate of the median row."""
        replicates = self.replicates[self.has_value]
        return int(np.median(np.bincount(replicates)[replicates])) if len(replicates) else 0

    @cached_property
    def calendar_factors(self) -> list[dict[str, IndexArray]]:
        """Families of nested calendar factors, or none without dates or if the user sets the seasons."""
        is_automatic = isinstance(self.labels, pd.DatetimeIndex) and self.adjustment.seasons is None
        return build_calendar_factors(self.labels) if is_automatic else []

    def get_calendar_cells(self, names: Iterable[str]) -> dict[str, IndexArray]:
        """Return the cell of every row, for each distinct calendar factor in ``names``."""
        factors = {name: cells for family in self.calendar_factors for name, cells in family.items()}
        return {name: factors[name] for name in names}

    @cached_property
    def change_p_values(self) -> FloatArray:
        """For each value, the fraction of its series' absolute changes that are at least as large."""
        scaled = self.values / np.fmax(np.fmax.reduce(np.abs(self.values)), 1e-300)
        changes = pd.DataFrame(scaled).diff().abs()
        return changes.rank(method="max", ascending=False, pct=True).fillna(1).to_numpy()

    def equals(self, other: Sample) -> bool:
        """Return whether ``other`` has the same values, times, selection and adjustment."""
        return (
            (self.table.scales, self.adjustment, self.step_label, self.selection_label)
            == (other.table.scales, other.adjustment, other.step_label, other.selection_label)
            and self.labels.identical(other.labels)
            and np.array_equal(self.values, other.values, equal_nan=True)
            and np.array_equal(
                [self.times, self.replicates, self.is_selected],
                [other.times, other.replicates, other.is_selected],
            )
        )

    def get_clusters(self, rows: IndexArray) -> IndexArray | None:
        """Return the times of ``rows`` if there are replicates, which may share shocks."""
        return self.times[rows] if self.is_pooled else None


def build_sample(
    frame: pd.DataFrame, selection: Selection, adjustment: Adjustment, max_rows: int
) -> tuple[Sample, int]:
    """Return the sample, and the number of rows that were dropped to keep within ``max_rows``."""
    table = SeriesTable.from_frame(frame, selection.mask)
    names = tuple(sorted(table.series))
    values = np.column_stack([table.series[name] for name in names])
    is_usable = table.is_selected & ((~np.isnan(values)).sum(axis=1) >= 2)
    if is_usable.sum() > max_rows:
        first, *_, last = select_complete_window(
            np.where(is_usable, np.arange(len(values)), np.nan), max_rows
        )
        window = slice(int(first), int(last) + 1)
        table, values = table.slice_rows(window), values[window]
    rows_since_gap = count_rows_since_gap(np.where(np.isnan(values).all(axis=1), np.nan, 0))
    sample = Sample(
        names,
        values,
        table.times,
        table.replicates,
        np.arange(len(values)) - np.maximum(rows_since_gap, 0),
        table.is_selected,
        table.labels,
        table.step_label,
        selection.label,
        adjustment,
        table,
    )
    return sample, max(int(is_usable.sum()) - max_rows, 0)
