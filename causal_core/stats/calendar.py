"""Calendar factors, and their removal from a regression as fixed effects."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from scipy.special import fdtrc

from causal_core.arrays import FloatArray, IndexArray
from causal_core.stats.trends import compute_group_means

_MIN_REPEATS = 3  # of a factor's period in the record, and of each cell
_SPAN_TOLERANCE = 1e-16  # a column with a smaller fraction of its sum of squares left is fully absorbed


def build_calendar_factors(times: pd.DatetimeIndex) -> list[dict[str, IndexArray]]:
    """Return a weekly and a monthly family of factors in local time, each from coarse to fine.

    A factor holds the cell of each row. One whose period does not repeat would act as a flexible trend, and
    is left out.
    """
    seconds = (times.hour * 3600 + times.minute * 60 + times.second).to_numpy(np.int64)
    weekdays, month_days = times.day_of_week.to_numpy(np.int64), times.day.to_numpy(np.int64)
    # The period in days, and a code that differs between cells.
    families: list[dict[str, tuple[int, IndexArray]]] = [
        {
            "time of day": (1, seconds),
            "time of working day and weekend": (7, 2 * seconds + weekdays // 5),
            "time of week": (7, 7 * seconds + weekdays),
        },
        {"day of month": (30, month_days), "time of month": (30, 32 * seconds + month_days)},
    ]
    day_count = (times.max() - times.min()).days + 1
    return [
        {
            name: pd.factorize(codes)[0]
            for name, (period, codes) in family.items()
            if day_count >= _MIN_REPEATS * period
        }
        for family in families
    ]


def select_calendar_factors(
    families: Sequence[Mapping[str, IndexArray]], residuals: FloatArray, rows: IndexArray, level: float
) -> tuple[str, ...]:
    """Return the finest factor of each family that improves on the coarser ones, by F-tests at ``level``."""
    selected = []
    for family in families:
        best_name, best_count = None, 1
        for name, cells in family.items():
            cell_count = int(np.count_nonzero(np.bincount(cells[rows])))
            if not best_count < cell_count <= len(rows) / _MIN_REPEATS:
                continue
            means = compute_group_means(residuals - residuals.mean(), cells[rows])
            added_dof, residual_dof = cell_count - best_count, len(rows) - cell_count
            statistic = (means.var() / added_dof) / ((residuals - means).var() / residual_dof + 1e-300)
            if fdtrc(added_dof, residual_dof, statistic) < level:
                best_name, best_count, residuals = name, cell_count, residuals - means
        if best_name:
            selected.append(best_name)
    return tuple(selected)


class FixedEffects:
    """The within transformation for some factors, each of shape (rows,).

    Attributes
    ----------
    parameter_count : int
        The degrees of freedom that it removes, beyond the constant.
    """

    def __init__(self, factors: Sequence[IndexArray]) -> None:
        self._factors, self.parameter_count = [], 0
        for factor in factors:
            _, cells, sizes = np.unique(factor, return_inverse=True, return_counts=True)
            self._factors.append((cells, sizes))
            self.parameter_count += len(sizes) - 1

    def absorb(self, values: FloatArray) -> FloatArray:
        """Subtract the cell means from an array of shape (rows,) or (rows, columns)."""
        if not self._factors:
            return values
        remainder = np.array(values, order="F")
        for column in remainder.reshape(len(values), -1, order="F").T:
            total_squares = column @ column
            # Crossed factors are nearly orthogonal, so a few alternating projections converge.
            for cells, sizes in self._factors * len(self._factors):
                column -= (np.bincount(cells, column) / sizes).take(cells)
            if column @ column <= _SPAN_TOLERANCE * total_squares:
                column[:] = 0
        return remainder
