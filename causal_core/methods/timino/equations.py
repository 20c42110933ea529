"""Fit one series on its predecessors, and test the residuals: lines 5 and 6 of Algorithm 1."""

import math
from collections.abc import Collection
from dataclasses import dataclass, replace

from causal_core.arrays import FloatArray
from causal_core.methods.lagged_data import (
    MIN_NOISE_VARIANCE,
    LaggedData,
    Term,
    Terms,
    build_deterministic_error,
)
from causal_core.methods.models import Fit, Model, compute_deviance_increase, select_series_terms
from causal_core.methods.models.additive import AdditiveModel
from causal_core.methods.models.autoregression import AIC_PENALTY
from causal_core.parallel import raise_if_cancelled
from causal_core.stats.independence import (
    HSIC,
    Features,
    ShiftTests,
    build_features,
    build_prewhitened_features,
    build_value_features,
    compute_rank_table,
    run_shift_tests,
)

SeriesSet = frozenset[int]
# Checks beyond Algorithm 1 run at this fraction of alpha, so that together they add few false positives.
SECONDARY_ALPHA_FRACTION = 0.1


@dataclass(frozen=True)
class SearchConfig:
    """The validated options of ``timino`` that determine a model's terms and tests."""

    alpha: float
    test_names: tuple[str, ...]  # a subset of HSIC and CORRELATION
    instantaneous: bool
    feedback: bool
    additions: frozenset[str]  # a subset of discovery.ADDITIONS


@dataclass(frozen=True)
class IndependenceCheck:
    """A fit, and the tests of its residuals against other series.

    Attributes
    ----------
    fit : Fit
    tests_by_series : dict of int to ShiftTests
    test_names : tuple of str
        The tests that enter the p-value.
    pair_count : int
        The number of pairs of series in the Bonferroni correction.
    """

    fit: Fit
    tests_by_series: dict[int, ShiftTests]
    test_names: tuple[str, ...]
    pair_count: int

    def compute_corrected_log_p(self, series: int) -> dict[str, FloatArray]:
        """Return each test's log p-values by lag, corrected for lags, tests and pairs. They may exceed 0."""
        tests = self.tests_by_series[series]
        correction = math.log(len(tests.lags) * len(self.test_names) * self.pair_count)
        return {name: tests.log_p[name] + correction for name in self.test_names}

    def compute_min_log_p(self, series: int) -> float:
        """Return the smallest corrected log p-value against ``series``."""
        return float(min(log_p.min() for log_p in self.compute_corrected_log_p(series).values()))

    @property
    def log_p(self) -> float:
        """The smallest corrected log p-value against any series."""
        return min(map(self.compute_min_log_p, self.tests_by_series), default=0.0)

    def is_independent(self, alpha: float) -> bool:
        """Return whether independence is not rejected at level ``alpha``."""
        return math.exp(self.log_p) >= alpha


class EquationFitter:
    """Fit and test structural equations, with memoisation.

    In every method, ``target`` is the index of the response, ``predecessors`` are the series before it in
    the causal order, and ``excluded`` are series that are removed from the fit but still tested against.
    """

    def __init__(self, data: LaggedData, model: Model, config: SearchConfig) -> None:
        self.data, self.model, self.config = data, model, config
        self.all_series = frozenset(range(len(data.names)))
        self.ordered_pair_count = len(data.names) * (len(data.names) - 1)
        self._series_features = [self._build_series_features(series) for series in range(len(data.names))]
        self._fits: dict[tuple[int, Terms], Fit] = {}
        self._aic_fits: dict[tuple[int, SeriesSet, SeriesSet], Fit] = {}
        self._checks: dict[tuple[int, SeriesSet, SeriesSet], IndependenceCheck] = {}

    def with_published_test(self) -> EquationFitter:
        """Return a fitter that shares these fits, and checks them by the paper's HSIC at its level."""
        additions = self.config.additions - {"rank_tests", "shared_alpha"}
        config = replace(self.config, test_names=(HSIC,), additions=additions)
        fitter = EquationFitter(self.data, self.model, config)
        fitter._fits, fitter._aic_fits = self._fits, self._aic_fits
        return fitter

    def get_candidate_parents(self, target: int, predecessors: SeriesSet) -> SeriesSet:
        """Return the series that may be parents of ``target``."""
        return self.all_series - {target} if self.config.feedback else predecessors

    def check_equation(
        self, target: int, predecessors: SeriesSet, excluded: SeriesSet = frozenset()
    ) -> IndependenceCheck:
        """Fit by AIC, and test the residuals against all candidate parents."""
        key = target, predecessors, excluded
        if key not in self._checks:
            fit = self.fit_by_aic(target, predecessors, excluded)
            candidates = self.get_candidate_parents(target, predecessors)
            self._checks[key] = self.check_residuals(fit, predecessors, candidates)
        return self._checks[key]

    def is_accepted(self, target: int, predecessors: SeriesSet) -> bool:
        """Return whether the equation's residuals are independent at level ``config.alpha``."""
        return self.check_equation(target, predecessors).is_independent(self.config.alpha)

    def fit_terms(self, target: int, terms: Terms) -> Fit:
        """Regress ``target`` on ``terms``. Raise ``InputError`` if the fit is exact."""
        if (target, terms) not in self._fits:
            raise_if_cancelled()
            fit = self._fits[target, terms] = self.model.fit(target, terms)
            if fit.residuals.var() < MIN_NOISE_VARIANCE:
                raise build_deterministic_error(self.data.names[target], self._find_exact_inputs(fit))
        return self._fits[target, terms]

    def fit_by_aic(self, target: int, predecessors: SeriesSet, excluded: SeriesSet = frozenset()) -> Fit:
        """Return the fit whose order, from 1 to ``data.max_lag``, minimises AIC."""
        key = target, predecessors, excluded
        if key not in self._aic_fits:
            nested = [self._build_terms(*key, order) for order in range(1, self.data.max_lag + 1)]
            full_fit = self.fit_terms(target, nested[-1])
            best = min(nested, key=lambda terms: full_fit.compute_deviance(terms) + AIC_PENALTY * len(terms))
            self._aic_fits[key] = self.fit_terms(target, best)
        return self._aic_fits[key]

    def check_residuals(
        self, fit: Fit, predecessors: SeriesSet, others: Collection[int]
    ) -> IndependenceCheck:
        """Test the residuals against ``others``, at every shift at which the model implies independence."""
        if self.config.feedback:
            # With feedback the noise propagates to the future of all series, and the present of successors.
            min_shifts = {series: 0 if series in predecessors else 1 for series in others}
        else:
            min_shifts = dict.fromkeys(others, -self.data.padding)
        return self.check_shifts(fit, min_shifts)

    def check_shifts(self, fit: Fit, min_shifts: dict[int, int]) -> IndependenceCheck:
        """Test the residuals against each series in ``min_shifts``, from that shift to ``data.padding``."""
        tests_by_series = {}
        if min_shifts:
            residual_features = self._build_residual_features(fit)
            for series, min_shift in sorted(min_shifts.items()):
                shifts = range(min_shift, self.data.padding + 1)
                tests_by_series[series] = run_shift_tests(
                    residual_features, self._series_features[series], shifts
                )
        # An order without feedback tests half of the ordered pairs, which leaves part of a shared alpha for
        # the checks that follow the search.
        shares_alpha = "shared_alpha" in self.config.additions
        pair_count = self.ordered_pair_count if shares_alpha else len(tests_by_series)
        return IndependenceCheck(fit, tests_by_series, self.config.test_names, pair_count)

    def _build_series_features(self, series: int) -> Features:
        values = self.data.values[:, series]
        if "rank_tests" not in self.config.additions:
            return build_value_features(values)
        ar_fit = AdditiveModel(self.data, use_splines=False).fit(
            series, self.data.build_lagged_terms([series])
        )
        return build_prewhitened_features(values, ar_fit.residuals, self.data.rows)

    def _build_residual_features(self, fit: Fit) -> Features:
        if "rank_tests" not in self.config.additions:
            return build_value_features(self.data.scatter_rows(fit.residuals))
        table = compute_rank_table(fit.residuals, smooth=fit.smooth_response)
        return build_features(table, self.data.rows, len(self.data.values))

    def _build_terms(self, target: int, predecessors: SeriesSet, excluded: SeriesSet, order: int) -> Terms:
        max_shift = -self.data.lags.start
        # Section 5 adds future values, for a cause recorded late. An effect recorded late needs longer lags.
        max_lag = order + max_shift if "two_sided_shifts" in self.config.additions else order
        parent_terms = [
            Term(series, lag)
            for series in sorted(self.get_candidate_parents(target, predecessors) - excluded)
            for lag in range(-max_shift, max_lag + 1)
            if lag > 0 or (series in predecessors and self.config.instantaneous)
        ]
        return (*self.data.build_lagged_terms([target], order), *parent_terms)

    def _find_exact_inputs(self, fit: Fit) -> list[str]:
        """Return the series whose removal worsens an exact fit by more than rounding error could."""
        return [
            name
            for series, name in enumerate(self.data.names)
            if compute_deviance_increase(fit, select_series_terms(fit.terms, series)) > len(self.data.rows)
        ]
