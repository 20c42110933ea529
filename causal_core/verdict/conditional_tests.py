"""Run the tests of one effect, with any other series held fixed."""

from dataclasses import replace
from functools import partial

import numpy as np
from cachetools import LRUCache

from causal_core.arrays import FloatArray
from causal_core.verdict.autoregression import build_history_terms
from causal_core.verdict.design import Regression, Terms, build_lag_terms, build_rank_terms
from causal_core.verdict.granger import GrangerTest, GrangerTests, NullModel, run_granger_tests
from causal_core.verdict.short_panel import compute_panel_innovations, run_panel_test
from causal_core.verdict.study import Study

_OVERLAP_STEPS = 8  # a measurement of the cause counts if the effect is measured within this many steps
_CACHED_MODEL_COUNT = 4


class EffectTester:
    """The tests of other series as causes of ``effect``. Results go to the study's cache.

    Throughout, ``held`` lists the series whose past is held fixed, and ``present`` those whose present value
    is too.
    """

    def __init__(self, study: Study, effect: int) -> None:
        self.study, self.effect = study, effect
        self._autoregression = study.build_regression(effect)
        self._models: LRUCache[tuple[int, ...], Regression] = LRUCache(_CACHED_MODEL_COUNT)
        self._null_models: LRUCache[Terms, NullModel] = LRUCache(_CACHED_MODEL_COUNT)

    def run_tests(
        self, cause: int, held: tuple[int, ...] = (), present: tuple[int, ...] = ()
    ) -> GrangerTests:
        """Test ``cause``, without the lags that mixed frequencies make ambiguous."""
        key = "granger", cause, self.effect, held, present
        return self.study.cache.get_or_compute(key, partial(self._compute_tests, cause, held, present))

    def compute_innovations(self, held: tuple[int, ...]) -> FloatArray:
        """Return the effect's residuals over all rows of the sample, with NaN where they are unknown."""

        def compute_residuals() -> FloatArray:
            if self.study.is_short_panel:
                return compute_panel_innovations(self.study, self.effect, held)
            model = self._build_model(held)
            return model.scatter_rows(model.fit.residuals)

        return self.study.cache.get_or_compute(("innovations", self.effect, held), compute_residuals)

    def compute_lag_profile(self, cause: int, held: tuple[int, ...]) -> FloatArray:
        """Return the partial R² of each lag of ``cause`` on its own, from lag 1."""

        def compute_profile() -> FloatArray:
            model = self._build_model(held).add_terms(self.study.diagnoses[cause].terms)
            chunks = np.array_split(np.arange(1, self.study.max_lag + 1), -(-self.study.max_lag // 32))
            blocks = (model.build_columns(build_lag_terms(cause, lags.tolist())) for lags in chunks)
            return np.concatenate([model.fit.partial_out(block).correlations for block in blocks]) ** 2

        return self.study.cache.get_or_compute(("profile", cause, self.effect, held), compute_profile).copy()

    def _build_model(self, held: tuple[int, ...]) -> Regression:
        """Add each held series' selected terms, and the rest of its past, through which a chain could act."""
        if not held:
            return self._autoregression
        if held not in self._models:
            study, parent = self.study, held[-1]
            test, row_count = self.run_tests(parent).mean, len(self._autoregression.rows)
            terms = test.terms + build_history_terms(parent, study.max_lag, row_count // 2, study.config)
            terms += build_lag_terms(parent, range(max(test.lag - 1, 1), test.lag + 2))
            self._models[held] = self._build_model(held[:-1]).add_terms(terms)
        return self._models[held]

    def _compute_tests(self, cause: int, held: tuple[int, ...], present: tuple[int, ...]) -> GrangerTests:
        study, config, rows = self.study, self.study.config, self._autoregression.rows
        source, target = study.diagnoses[cause], study.diagnoses[self.effect]
        counts = np.concatenate([[0], np.cumsum(~np.isnan(source.values))])
        latest = counts[rows][counts[rows] > counts[np.maximum(rows - _OVERLAP_STEPS, 0)]]
        overlap_count = int(np.count_nonzero(np.diff(latest, prepend=-1)))
        if overlap_count < config.min_measurements - _OVERLAP_STEPS:
            return GrangerTests()
        if target.change_count < config.min_changes:
            return GrangerTests(GrangerTest(row_count=overlap_count))
        if study.is_short_panel:
            return GrangerTests(run_panel_test(study, cause, self.effect, held))

        # The cause's deterministic terms join the model, so that no shared trend or cycle counts.
        terms: Terms = source.terms
        for series in present:
            terms += build_lag_terms(series, [0]) + build_rank_terms(series, 0, 3)
        model = self._build_model(held).add_terms(terms)
        if model.terms not in self._null_models:
            # A chain through a held series shows at longer horizons, so a direct link is tested at the first.
            max_horizon = 1 if held or present else min(study.max_lag, config.default_max_lag)
            self._null_models[model.terms] = NullModel(model, self.effect, max_horizon, target, config)
        mean, variance = run_granger_tests(
            self._null_models[model.terms],
            cause,
            study.models[cause].cross_correlation,
            study.max_lag,
            study.find_gap(cause, self.effect),
            not source.is_deterministic,
        )
        if not mean.row_count:
            return GrangerTests()
        # A sparse cause informs only the rows after its measurements, so sizes are per measurement.
        scale = len(rows) / overlap_count
        mean = replace(
            mean,
            one_step_r2=min(mean.one_step_r2 * scale, 1.0),
            partial_r2=min(max(mean.partial_r2, mean.one_step_r2 * scale), 1.0),
            row_count=overlap_count,
        )
        return GrangerTests(mean, variance)
