"""The baseline of a series: the trend, cycles and calendar pattern that no driver is credited with."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from causal_core.arrays import FloatArray, IndexArray, find_complete_rows
from causal_core.io.options import validate_choice
from causal_core.stats.cycles import MAX_HARMONICS
from causal_core.stats.deterministic import (
    DeterministicDesign,
    DeterministicTerm,
    FourierTerm,
    build_trend_terms,
    filter_cycle_terms,
)
from causal_core.stats.trends import compute_group_means, fit_linear_trend
from causal_core.validation import coerce_tuple, validate_float, validate_integer

DEFAULT_TREND_DEGREE = 1  # the autoregressive noise absorbs any slow movement that a line leaves
MAX_TREND_DEGREE = 12


@dataclass(frozen=True)
class Baseline:
    """The deterministic terms of an effect's model. Each replicate also has its own level.

    Attributes
    ----------
    trend_degree : int
    cycles : tuple of FourierTerm
    calendar_factors : mapping of str to ndarray of shape (rows,)
        Each row's cell, such as its hour of the week, by the name of the factor.
    is_trend_fixed : bool
        Whether the user chose ``trend_degree``. If not, a fit may raise it.
    has_replicate_trends : bool
        Whether each replicate also has a linear trend of its own.
    """

    trend_degree: int = DEFAULT_TREND_DEGREE
    cycles: tuple[FourierTerm, ...] = ()
    calendar_factors: Mapping[str, IndexArray] = field(default_factory=dict, compare=False, repr=False)
    is_trend_fixed: bool = False
    has_replicate_trends: bool = False

    def build_matrix(self, times: IndexArray) -> FloatArray:
        """Return the columns of the trend and the cycles, with shape (rows, columns)."""
        terms = [*build_trend_terms(self.trend_degree), *self.cycles]
        return DeterministicDesign(times).build_matrix(np.arange(len(times)), terms)

    def remove_fixed_effects(
        self, values: FloatArray, times: IndexArray, replicates: IndexArray
    ) -> FloatArray:
        """Subtract the replicates' trends and the calendar cells' means, which commutes with filtering."""
        if self.has_replicate_trends:
            values = values - fit_linear_trend(values, times.astype(float), replicates)
        for cells in self.calendar_factors.values():
            values = values - compute_group_means(values, cells)
        return values

    def fit_values(self, values: FloatArray, times: IndexArray, replicates: IndexArray) -> FloatArray:
        """Return the least-squares baseline of ``values`` at every row, including those that are NaN."""
        rows, design = find_complete_rows(values), self.build_matrix(times)
        fitted = compute_group_means(values, replicates)
        for column in design.T:
            column -= compute_group_means(np.where(np.isnan(values), np.nan, column), replicates)
        fitted += design @ np.linalg.lstsq(design[rows], (values - fitted)[rows], rcond=1e-8)[0]
        if self.has_replicate_trends:
            fitted += fit_linear_trend(values - fitted, times.astype(float), replicates)
        for cells in self.calendar_factors.values():
            fitted += compute_group_means(values - fitted, cells)
        return fitted


@dataclass(frozen=True)
class Adjustment:
    """The user's options ``trend``, ``seasons`` and ``adjust``. None leaves a choice to the data."""

    trend: int | None = None
    seasons: tuple[float, ...] | None = None
    adjust: tuple[str, ...] = ()

    @classmethod
    def from_options(cls, frame: pd.DataFrame, trend: object, seasons: object, adjust: object) -> Adjustment:
        """Validate the options for ``frame``."""
        degree = None if trend is None else validate_integer("trend", trend, 0, MAX_TREND_DEGREE)
        longest = max(len(frame) / 2, 2)
        periods = [
            validate_float("A period in seasons", period, 2, longest) for period in coerce_tuple(seasons)
        ]
        covariates = tuple(dict.fromkeys(map(str, coerce_tuple(adjust))))
        for name in covariates:
            validate_choice("A series in adjust", name, list(map(str, frame.columns)))
        return cls(degree, None if seasons is None else tuple(dict.fromkeys(periods)), covariates)

    def override_terms(self, terms: Sequence[DeterministicTerm]) -> tuple[DeterministicTerm, ...]:
        """Replace the cycles among ``terms`` by ``seasons``, and the trend and level shifts by ``trend``."""
        cycles = filter_cycle_terms(terms)
        slow_terms = [term for term in terms if term not in cycles]
        return (
            *(cycles if self.seasons is None else build_seasonal_terms(self.seasons)),
            *(slow_terms if self.trend is None else build_trend_terms(self.trend)),
        )

    def build_baseline(self, terms: Sequence[DeterministicTerm]) -> Baseline:
        """Return the baseline of an effect, given the ``terms`` that the data suggests."""
        degree = DEFAULT_TREND_DEGREE if self.trend is None else self.trend
        cycles = dict.fromkeys(filter_cycle_terms(self.override_terms(terms)))
        return Baseline(degree, tuple(cycles), is_trend_fixed=self.trend is not None)


def build_seasonal_terms(periods: Sequence[float]) -> tuple[FourierTerm, ...]:
    """Return the harmonics of each period, up to the Nyquist frequency or ``MAX_HARMONICS``."""
    frequencies = (
        round(harmonic / period, 12)
        for period in periods
        for harmonic in range(1, min(int(period // 2), MAX_HARMONICS) + 1)
    )
    return tuple(map(FourierTerm, dict.fromkeys(frequencies)))
