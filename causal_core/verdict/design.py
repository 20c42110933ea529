"""The regressors of the verdict's models, and the regression of one response on them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache, reduce
from itertools import combinations_with_replacement
from operator import mul
from typing import NamedTuple

import numpy as np

from causal_core.arrays import FloatArray, IndexArray
from causal_core.stats.calendar import FixedEffects
from causal_core.stats.deterministic import DeterministicDesign, DeterministicTerm, FourierTerm
from causal_core.stats.lags import LagIndexer, LagWindow, compute_prefix_sums, fill_gaps_by_forecast
from causal_core.stats.regression import VARIANCE_TOLERANCE, LeastSquares, build_rank_polynomials, standardise
from causal_core.verdict.cache import Lazy
from causal_core.verdict.config import VerdictConfig
from causal_core.verdict.diagnosis import Diagnosis, remove_replicate_levels
from causal_core.verdict.sample import Sample

# The rows of a series' table of transforms. RAW is on the scale of the measurements, and RANK is followed by
# the higher Legendre polynomials of the rank.
VALUE, RAW, RANK = range(3)
MAX_RANK_DEGREE = 6
_ROWS_PER_TERM = 6
_MAX_SELECTION_ROWS = 2000  # on longer records, terms that explain next to nothing would be significant


class Factor(NamedTuple):
    """One transform of a series, at a lag or averaged over a window of lags."""

    series: int
    window: LagWindow
    transform: int = VALUE


class Product(NamedTuple):
    """A regressor: the product of its factors and a Legendre polynomial of the time."""

    factors: tuple[Factor, ...]
    time_degree: int = 0

    @property
    def lag(self) -> int:
        """The shortest lag of the first factor."""
        return self.factors[0].window[0]


type Term = Product | DeterministicTerm
type Terms = tuple[Term, ...]
type Products = tuple[Product, ...]


def build_window_terms(series: int, windows: Iterable[LagWindow], transform: int = VALUE) -> Products:
    """Return a linear term for the mean over each window of lags."""
    return tuple(Product((Factor(series, window, transform),)) for window in windows)


def build_lag_terms(series: int, lags: Iterable[int], transform: int = VALUE) -> Products:
    """Return a linear term for each lag."""
    return build_window_terms(series, ((lag, lag) for lag in lags), transform)


@lru_cache(maxsize=4096)
def build_rank_terms(series: int, lag: int, degree: int = 4) -> Products:
    """Return polynomials of the rank at one lag, which give a curve that outliers cannot distort."""
    return tuple(Product((Factor(series, (lag, lag), RANK + power),)) for power in range(degree))


def build_polynomial_terms(series: int, lags: Iterable[int], degree: int, transform: int = VALUE) -> Products:
    """Return all products of 2 to ``degree`` of the lags."""
    factors = [Factor(series, (lag, lag), transform) for lag in lags]
    return tuple(
        Product(combination)
        for power in range(2, degree + 1)
        for combination in combinations_with_replacement(factors, power)
    )


def compute_transforms(diagnosis: Diagnosis, sample: Sample, config: VerdictConfig) -> FloatArray:
    """Return a series' transforms, with shape (transforms, rows). Gaps are forecast from the past."""
    values = fill_gaps_by_forecast(diagnosis.values)
    raw = fill_gaps_by_forecast(
        remove_replicate_levels(standardise(diagnosis.measurements)[0], sample, config)
    )
    return np.vstack([values, raw, build_rank_polynomials(values, MAX_RANK_DEGREE).T[1:]])


class Design:
    """Build columns from terms. ``transforms`` maps a series to the result of `compute_transforms`."""

    def __init__(self, sample: Sample, transforms: dict[int, FloatArray]) -> None:
        self.sample, self.transforms = sample, transforms
        self._deterministic = DeterministicDesign(sample.times)
        self._prefix_sums: dict[tuple[int, int], FloatArray] = {}

    def build_matrix(self, terms: Iterable[Term], rows: IndexArray) -> FloatArray:
        """Return shape (rows, columns). A product is one column, and a deterministic term may be several."""
        indexer = LagIndexer(rows, self.sample.segment_starts[rows])
        factor_values: dict[Factor, FloatArray] = {}
        columns: list[FloatArray] = []
        for term in terms:
            if not isinstance(term, Product):
                columns.extend(self._deterministic.get_columns(term).take(rows, axis=1))
                continue
            for factor in term.factors:
                if factor not in factor_values:
                    factor_values[factor] = self._evaluate_factor(factor, indexer)
            column = reduce(mul, map(factor_values.__getitem__, term.factors))
            if term.time_degree:
                column = column * self._deterministic.get_columns(FourierTerm(0.0, term.time_degree))[0, rows]
            columns.append(column)
        return np.array(columns).reshape(-1, len(rows)).T

    def _evaluate_factor(self, factor: Factor, indexer: LagIndexer) -> FloatArray:
        series, window, transform = factor
        if window[0] == window[1]:
            return indexer.take_lag(self.transforms[series][transform], window[0])
        if (series, transform) not in self._prefix_sums:
            self._prefix_sums[series, transform] = compute_prefix_sums(self.transforms[series][transform])
        return indexer.compute_window_mean(self._prefix_sums[series, transform], window)


@dataclass(frozen=True)
class Regression:
    """One response on ``terms`` and calendar fixed effects, over ``rows``. It is fitted on first use."""

    design: Design
    rows: IndexArray
    fixed_effects: FixedEffects
    _compute_fit: Callable[[], LeastSquares]
    terms: Terms = ()

    @classmethod
    def from_terms(
        cls,
        design: Design,
        response: FloatArray,
        rows: IndexArray,
        terms: Terms,
        calendar_factors: Iterable[str] = (),
    ) -> Regression:
        """Regress ``response``, which is given at ``rows``, on ``terms``."""
        factors = design.sample.get_calendar_cells(calendar_factors)
        fixed_effects = FixedEffects([cells[rows] for cells in factors.values()])
        # Linear terms come first: products of a smooth series' lags are nearly collinear with them.
        linear_terms = (term for term in terms if not isinstance(term, Product) or len(term.factors) == 1)
        null_fit = Lazy(lambda: LeastSquares.from_blocks(fixed_effects.absorb(response)))
        return cls(design, rows, fixed_effects, null_fit).add_terms(linear_terms).add_terms(terms)

    @property
    def fit(self) -> LeastSquares:
        """The least-squares fit."""
        return self._compute_fit()

    def add_terms(self, terms: Iterable[Term]) -> Regression:
        """Return the regression with ``terms`` added, or itself if it has them all."""
        existing = set(self.terms)
        added = tuple(term for term in dict.fromkeys(terms) if term not in existing)
        if not added:
            return self
        compute_fit = Lazy(lambda: self.fit.add_columns(_drop_zero_columns(self.build_columns(added))))
        return replace(self, _compute_fit=compute_fit, terms=self.terms + added)

    def build_columns(self, terms: Iterable[Term]) -> FloatArray:
        """Return the columns of ``terms`` at ``rows``, with the fixed effects removed."""
        return self.fixed_effects.absorb(self.design.build_matrix(terms, self.rows))

    def select_terms_forward(
        self, blocks: Iterable[Products], row_count: int, term_penalty: float, search_penalty: float = 0.0
    ) -> Regression:
        """Add each block whose likelihood ratio exceeds ``term_penalty * (rank + 2) + search_penalty``.

        ``row_count`` is the number of rows that are distinct measurements.
        """
        model = self
        for block in blocks:
            term_count = model.fit.rank + len(set(block) - set(model.terms))
            if _ROWS_PER_TERM * term_count <= row_count and model.fit.variance > VARIANCE_TOLERANCE:
                full = model.add_terms(block)
                ratio = (
                    model.fit.compute_likelihood_ratio(full.fit)
                    * min(row_count, _MAX_SELECTION_ROWS)
                    / len(self.rows)
                )
                if ratio > term_penalty * (full.fit.rank - model.fit.rank + 2) + search_penalty:
                    model = full
        return model

    def scatter_rows(self, values: FloatArray, fill_value: float = np.nan) -> FloatArray:
        """Return an array over all rows of the sample, with ``values`` at ``rows``."""
        scattered = np.full(len(self.design.sample.values), fill_value)
        scattered[self.rows] = values
        return scattered


def _drop_zero_columns(columns: FloatArray) -> FloatArray:
    """Drop the columns that fixed effects have absorbed, such as the harmonics of a day."""
    is_nonzero = columns.any(axis=0)
    return columns if is_nonzero.all() else columns.T[is_nonzero].T
