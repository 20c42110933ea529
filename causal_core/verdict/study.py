"""A table after steps 1 and 2, and the cached tests on it."""

from collections.abc import Mapping
from concurrent.futures import Executor
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from causal_core.parallel import ProgressCallback, run_parallel, split_progress
from causal_core.stats.lags import find_usable_order
from causal_core.verdict.autoregression import Autoregression, fit_autoregression
from causal_core.verdict.cache import ResultCache
from causal_core.verdict.config import VerdictConfig
from causal_core.verdict.design import (
    RAW,
    VALUE,
    Design,
    Product,
    Regression,
    Terms,
    build_window_terms,
    compute_transforms,
)
from causal_core.verdict.diagnosis import Diagnosis, diagnose_covariate, diagnose_series
from causal_core.verdict.identities import Identity, find_identities, mark_copies
from causal_core.verdict.mixed_frequency import find_leader
from causal_core.verdict.sample import Sample

type IndexPair = tuple[int, int]


@dataclass(frozen=True)
class Study:
    """The diagnosis and the autoregression of each series.

    Attributes
    ----------
    models : mapping from a series' index to Autoregression
        For the series that are tested.
    max_lag : int
        The longest lag of a cause.
    cache : ResultCache
        Every test and estimate, so that another question costs only the models that it changes.
    """

    design: Design
    config: VerdictConfig
    diagnoses: tuple[Diagnosis, ...]
    models: Mapping[int, Autoregression]
    identities: tuple[Identity, ...]
    max_lag: int
    cache: ResultCache = field(default_factory=ResultCache, repr=False)

    @property
    def sample(self) -> Sample:
        """The table."""
        return self.design.sample

    @property
    def is_short_panel(self) -> bool:
        """Whether the replicates are so short that removing their means biases a regression."""
        return self.sample.is_pooled and self.sample.replicate_length < self.config.short_panel_length

    def get_tested_index(self, index: int) -> int:
        """Return the series that is tested for this one: itself, unless it is a copy."""
        original = self.diagnoses[index].copy_of
        return self.sample.names.index(original) if original else index

    def find_identity(self, first: int, second: int) -> Identity | None:
        """Return the identity that makes two series dependent by definition, if there is one."""
        names = self.sample.names[first], self.sample.names[second]
        return next((identity for identity in self.identities if identity.defines_pair(*names)), None)

    def find_gap(self, cause: int, effect: int) -> int:
        """Return how many of the cause's latest values may overlap in time with a value of the effect."""
        slow, fast = sorted((cause, effect), key=lambda index: -self.diagnoses[index].period)
        period = self.diagnoses[slow].period
        if period == self.diagnoses[fast].period:
            return 0
        innovations = self.models[slow].innovations, self.models[fast].innovations
        leader = self.cache.get_or_compute(
            ("leader", slow, fast),
            partial(find_leader, *innovations, period, -ndtri(self.config.hint_level / 2)),
        )
        if leader == ("slow" if cause == slow else "fast"):
            return 0
        # A value that was filled backward starts a period before its time stamp.
        is_filled_cause = slow == cause and len(self.diagnoses[slow].repeated_rows) > 0
        return 2 * period - 1 if is_filled_cause else period - 1

    def find_ambiguous_period(self, first: int, second: int) -> int:
        """Return the number of steps within which the order of events is unknown."""
        if self.find_gap(first, second) and self.find_gap(second, first):
            return max(self.diagnoses[first].period, self.diagnoses[second].period)
        return 1

    def count_shared_effects(self, first: int, second: int) -> int:
        """Return the number of fixed effects that were removed from both series' innovations."""
        replicate_count = int(self.sample.replicates[-1] - self.sample.replicates[0])
        return replicate_count + min(self.models[first].absorbed_count, self.models[second].absorbed_count)

    def build_regression(self, effect: int) -> Regression:
        """Return the effect's autoregression, to which other series' terms can be added."""
        model = self.models[effect]
        response = model.transforms[VALUE, model.rows]
        return Regression.from_terms(self.design, response, model.rows, model.terms, model.calendar_factors)

    def build_raw_history(self, index: int, row_count: int) -> Terms:
        """Return a series' deterministic terms, its covariates' terms and its raw single lags."""
        terms = self.models[index].terms
        own = [term for term in terms if isinstance(term, Product) and term.factors[0].series == index]
        factors = [term.factors[0] for term in own if len(term.factors) == 1]
        windows = [
            window for _, window, transform in factors if transform == VALUE and window[0] == window[1]
        ]
        lag_terms = build_window_terms(index, windows[: max(2, row_count // self.config.rows_per_lag)], RAW)
        return tuple(term for term in terms if term not in own) + lag_terms


def prepare_study(
    sample: Sample,
    config: VerdictConfig,
    max_lag: int | None,
    executor: Executor | None,
    progress: ProgressCallback | None,
) -> Study:
    """Run steps 1 and 2 for every series."""
    covariates = {
        index: diagnose_covariate(sample, config, index)
        for index in map(sample.names.index, sample.adjustment.adjust)
    }
    indices = [index for index in range(len(sample.names)) if index not in covariates]
    results = run_parallel(
        partial(diagnose_series, sample, config),
        indices,
        executor=executor,
        progress=split_progress(progress, 0, 2),
    )
    diagnoses = dict(zip(indices, mark_copies(results, config), strict=True))
    transforms = {
        index: compute_transforms(covariates[index], sample, config) for index in sorted(covariates)
    }
    usable = {
        index: diagnosis
        for index, diagnosis in diagnoses.items()
        if not (diagnosis.flaw or diagnosis.copy_of)
    }
    default_max_lag = _choose_max_lag(sample, config)
    fits = run_parallel(
        partial(fit_autoregression, sample, config, max(default_max_lag, max_lag or 0), transforms),
        list(usable.items()),
        executor=executor,
        progress=split_progress(progress, 1, 2),
    )
    models = dict(zip(usable, fits, strict=True))
    for index, model in models.items():
        diagnoses[index] = replace(
            diagnoses[index],
            calendar_factors=model.calendar_factors,
            noise_fraction=model.noise_fraction,
            linear_noise_fraction=model.linear_noise_fraction,
        )
    design = Design(sample, transforms | {index: model.transforms for index, model in models.items()})
    identities = find_identities(list(usable.values()), config)
    ordered = tuple(diagnosis for _, diagnosis in sorted((diagnoses | covariates).items()))
    return Study(design, config, ordered, models, identities, max_lag or default_max_lag)


def _choose_max_lag(sample: Sample, config: VerdictConfig) -> int:
    """Return the longest lag that the length supports, and that half of the rows have within a segment."""
    ceiling = min(max(sample.row_count // 25, config.default_max_lag), 4 * config.default_max_lag)
    limit = min(max((sample.row_count - 60) // 6, 2), ceiling)
    rows = np.flatnonzero(sample.is_selected & sample.has_value)
    return max(1, find_usable_order(np.where(sample.has_value, 0.0, np.nan), limit, rows))
