"""The test of one direction by the four criteria of Yuan and Shou (2022), and its result."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from causal_core.arrays import FloatArray, find_complete_rows, select_complete_window
from causal_core.graph import Edge
from causal_core.methods.cross_mapping import wording
from causal_core.methods.cross_mapping.embedding_selection import EmbeddingChoice, select_embedding
from causal_core.methods.cross_mapping.lag_scan import LagScan
from causal_core.methods.cross_mapping.manifold import MAX_E, Embedding, TargetBatch
from causal_core.methods.cross_mapping.result import Criterion
from causal_core.parallel import raise_if_cancelled
from causal_core.preprocessing.columns import Columns
from causal_core.stats.deterministic import (
    DeterministicDesign,
    get_dominant_period,
    select_deterministic_terms,
)
from causal_core.stats.surrogates import (
    NULL_MODELS,
    PHASE_NULL,
    SEASONAL_NULL,
    SHIFT_NULL,
    SurrogateTest,
    generate_surrogates,
)
from causal_core.validation import InputError

MAX_ROWS = 5000
MIN_SURROGATES, DEFAULT_SURROGATES, MAX_SURROGATES = 19, 199, 9999
_MIN_SHARED_VECTORS = 20
_SMALL_LIBRARY_COUNT = 19
_CONVERGENCE_ALPHA = 0.05
_MIN_FORECAST_SKILL = 0.2
_SURROGATE_BATCH_SIZE = 256


@dataclass(frozen=True)
class SignificanceOptions:
    """The validated options of :func:`tested_cross_map`. None selects a value from the data."""

    surrogate_count: int
    alpha: float
    seed: int
    period: float | None = None
    E: int | None = None
    tau: int | None = None
    exclusion: int | None = None
    delays: tuple[int, ...] | None = None
    null_models: tuple[str, ...] | None = None
    check_sensitivity: bool = False


@dataclass(frozen=True)
class DirectionTest:
    """The cross-mapping evidence that ``cause`` drives ``effect``.

    Attributes
    ----------
    cause, effect : str
    alpha : float
        The significance level of the surrogate tests.
    choice : EmbeddingChoice
        The effect's embedding, from which the cause is estimated.
    by_lag : Series
        ρ for the cause at each lag, in time steps. Negative lags are its past.
    nulls : mapping from a null model's name to SurrogateTest
        The maximum ρ over the cause's past and present, against the same on surrogates of the cause.
    convergence : SurrogateTest
        That ρ, against ρ from small random libraries.
    delay : int
        The steps by which the cause leads, if it does. This is the lag of the graph's edge.
    precedence_p_value : float
        For the hypothesis that the cause's past is recovered no better than its present or future.
    alternatives : mapping from (E, tau) to bool
        Whether the direction passes with E or tau changed by 1.
    """

    cause: str
    effect: str
    alpha: float
    choice: EmbeddingChoice
    by_lag: pd.Series = field(repr=False, compare=False)
    nulls: Mapping[str, SurrogateTest]
    convergence: SurrogateTest
    delay: int
    precedence_p_value: float
    alternatives: Mapping[tuple[int, int], bool] = field(default_factory=dict)

    @property
    def edge(self) -> Edge:
        """The tested edge, as (cause, effect)."""
        return self.cause, self.effect

    @property
    def skill(self) -> float:
        """The maximum ρ over the tested lags in the cause's past and present."""
        return self.convergence.observed

    @property
    def best_lag(self) -> int:
        """The index of the maximum of ``by_lag``, which is negative in the cause's past."""
        return int(self.by_lag.idxmax())

    @property
    def p_value(self) -> float:
        """The largest p-value over the null models, all of which have to be rejected."""
        return max(test.p_value for test in self.nulls.values())

    @property
    def is_effect_predictable(self) -> bool:
        """Whether the effect forecasts itself, without which its manifold holds no dynamics."""
        return self.choice.skill > _MIN_FORECAST_SKILL

    @property
    def criteria(self) -> dict[Criterion, bool]:
        """Whether each criterion is met."""
        return {
            Criterion.POSITIVE_SKILL: self.skill > 0,
            Criterion.SIGNIFICANCE: self.p_value <= self.alpha,
            Criterion.CONVERGENCE: self.convergence.p_value <= _CONVERGENCE_ALPHA,
            Criterion.NON_POSITIVE_LAG: self.precedence_p_value <= self.alpha,
        }

    @property
    def failed_criteria(self) -> list[Criterion]:
        """The criteria that are not met."""
        return [criterion for criterion, is_met in self.criteria.items() if not is_met]

    @property
    def checks(self) -> dict[str, bool]:
        """Whether each criterion is met, keyed by its label in plain words."""
        return {wording.CRITERION_LABELS[criterion]: is_met for criterion, is_met in self.criteria.items()}

    @property
    def passed(self) -> bool:
        """Whether all four criteria are met."""
        return not self.failed_criteria

    @property
    def is_coupled(self) -> bool:
        """Whether the skill is positive and significant, which shows a link but not its direction."""
        return self.criteria[Criterion.POSITIVE_SKILL] and self.criteria[Criterion.SIGNIFICANCE]

    @property
    def is_inconclusive(self) -> bool:
        """Whether only the lag criterion fails, and the cause's past is not significantly worse either."""
        return (
            self.failed_criteria == [Criterion.NON_POSITIVE_LAG] and 1 - self.precedence_p_value > self.alpha
        )

    @property
    def conflicting_embeddings(self) -> list[tuple[int, int]]:
        """The (E, tau) of ``alternatives`` that give the other answer."""
        return [embedding for embedding, passed in self.alternatives.items() if passed != self.passed]

    def __str__(self) -> str:
        return wording.describe_direction(self)


def run_direction_test(
    columns: Columns,
    cause_index: int,
    effect_index: int,
    options: SignificanceOptions,
    choice: EmbeddingChoice | None = None,
) -> DirectionTest:
    """Test whether one column drives another. ``choice`` is the effect's embedding, if already selected."""
    names = columns.names[cause_index], columns.names[effect_index]
    values = select_shared_rows(columns, cause_index, effect_index)
    choice = choice or select_embedding(values[:, 1])
    choice = choice.apply_overrides(options.E, options.tau, options.exclusion)
    scans, alternatives = [LagScan(names, values, choice.embedding, options.delays)], {}
    for embedding in _list_adjacent_embeddings(choice.embedding) if options.check_sensitivity else ():
        with suppress(InputError):  # a wider embedding may not fit the data
            scan = LagScan(names, values, embedding, options.delays)
            alternatives[embedding.E, embedding.tau] = False
            if scan.precedence_p_value <= options.alpha:  # otherwise it fails without surrogates
                scans.append(scan)

    null_models, period = _select_null_models(names[0], scans[0].target, options)
    null_skills = {name: _compute_surrogate_skills(scans, name, period, options) for name in null_models}
    tests = []
    for scan_index, scan in enumerate(scans):
        tested_skills = scan.by_lag[scan.tested_lags]
        skill = float(tested_skills.max())
        small_library_skills = _compute_small_library_skills(scan, tested_skills.idxmax(), options.seed)
        test = DirectionTest(
            *names,
            alpha=options.alpha,
            choice=choice,
            by_lag=scan.by_lag,
            nulls={name: SurrogateTest(skill, skills[scan_index]) for name, skills in null_skills.items()},
            convergence=SurrogateTest(skill, small_library_skills),
            delay=scan.delay,
            precedence_p_value=scan.precedence_p_value,
        )
        tests.append(test)
    for scan, test in zip(scans[1:], tests[1:], strict=True):
        alternatives[scan.embedding.E, scan.embedding.tau] = test.passed
    return replace(tests[0], alternatives=alternatives)


def select_shared_rows(columns: Columns, first_index: int, second_index: int) -> FloatArray:
    """Return two columns, shape (rows, 2), over a window of up to ``MAX_ROWS`` complete rows.

    A row that is missing in either column is NaN in both.
    """
    values = select_complete_window(columns.values[:, [first_index, second_index]], MAX_ROWS)
    vector_count = len(find_complete_rows(values, before=2))
    if vector_count < _MIN_SHARED_VECTORS:
        raise InputError(
            f"'{columns.names[first_index]}' and '{columns.names[second_index]}' have too few consecutive "
            f"complete rows to cross-map: {_MIN_SHARED_VECTORS} windows of 3 rows are needed, and there are "
            f"{vector_count}. Add rows, or fill short gaps."
        )
    return np.where(np.isnan(values).any(axis=1, keepdims=True), np.nan, values)


def _list_adjacent_embeddings(embedding: Embedding) -> list[Embedding]:
    """Return the embeddings with E or tau changed by 1. E stays at least 2, as in ``select_embedding``."""
    E, tau = embedding.E, embedding.tau
    candidates = [(E - 1, tau), (E + 1, tau), (E, tau - 1), (E, tau + 1)]
    return [replace(embedding, E=E, tau=tau) for E, tau in candidates if 2 <= E <= MAX_E and tau >= 1]


def _select_null_models(
    cause: str, target: FloatArray, options: SignificanceOptions
) -> tuple[tuple[str, ...], float]:
    """Return the null models, and the period of the seasonal one in time steps."""
    period = options.period or _detect_period(target)
    null_models = options.null_models or (NULL_MODELS if period else (SHIFT_NULL, PHASE_NULL))
    if SEASONAL_NULL in null_models and not period:
        raise InputError(
            f"nulls contains '{SEASONAL_NULL}', but '{cause}' has no clear cycle. Give a period."
        )
    return null_models, period


def _detect_period(series: FloatArray) -> float:
    """Return the dominant period in time steps, or 0 if there is none that the series covers twice."""
    terms = select_deterministic_terms(series, DeterministicDesign(np.arange(len(series))))
    period = get_dominant_period(terms)
    return period if 2 * period <= len(find_complete_rows(series)) else 0.0


def _compute_surrogate_skills(
    scans: Sequence[LagScan], null_model: str, period: float, options: SignificanceOptions
) -> FloatArray:
    """Compute the maximum ρ over each scan's tested lags, with shape (scans, surrogates of the cause).

    The surrogates get the same search over lags as the data, so that the search cannot bias the p-value.
    """
    # The length of its name gives each null model its own random stream.
    rng = np.random.default_rng([options.seed, len(null_model)])
    target, min_shift = scans[0].target, 2 * scans[0].radius
    skills = np.empty((len(scans), options.surrogate_count))
    for start in range(0, options.surrogate_count, _SURROGATE_BATCH_SIZE):
        raise_if_cancelled()
        batch_size = min(_SURROGATE_BATCH_SIZE, options.surrogate_count - start)
        surrogates = generate_surrogates(target, null_model, batch_size, rng, margin=min_shift, period=period)
        targets = TargetBatch(surrogates)
        for scan_index, scan in enumerate(scans):
            by_lag = [scan.table.compute_batch_skills(targets, lag) for lag in scan.tested_lags]
            skills[scan_index, start : start + batch_size] = np.max(by_lag, axis=0)
    return skills


def _compute_small_library_skills(scan: LagScan, lag: int, seed: int) -> FloatArray:
    """Compute ρ at ``lag`` in random libraries of a twentieth of the points, and at most 50."""
    rng, point_count = np.random.default_rng(seed), len(scan.manifold.times)
    library_size = max(scan.embedding.E + 2, min(point_count // 20, 50))
    masks = (rng.permutation(point_count) < library_size for _ in range(_SMALL_LIBRARY_COUNT))
    return np.array([scan.manifold.find_neighbours(mask).compute_skill(scan.target, lag) for mask in masks])
