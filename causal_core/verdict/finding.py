"""The verdict on one pair."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple, cast

import pandas as pd

from causal_core.arrays import FloatArray
from causal_core.effects import link_wording
from causal_core.effects.link import Link, estimate_interaction, estimate_link
from causal_core.effects.local_projection import LocalProjection
from causal_core.effects.model import EffectModel
from causal_core.effects.quantities import format_duration
from causal_core.graph import Edge
from causal_core.stats.sandwich import NAN_ESTIMATE, Estimate
from causal_core.verdict import wording
from causal_core.verdict.conditional_tests import EffectTester
from causal_core.verdict.evidence import Evidence
from causal_core.verdict.network import Network
from causal_core.verdict.projection import build_projection
from causal_core.verdict.rule import Decision, DecisionBasis
from causal_core.verdict.study import IndexPair

Outcome = Literal["one way", "both ways", "unclear", "indirect", "no evidence", "unsuitable"]
Strength = Literal["strong", "moderate", "weak"]

_CHAOS_NOISE_FRACTION = 0.01  # of a deterministic series' variance, left by a linear autoregression
_OUTCOMES: dict[DecisionBasis, Outcome] = {
    DecisionBasis.UNTESTED: "unsuitable",
    DecisionBasis.IDENTITY: "unclear",
    DecisionBasis.UNCLEAR: "unclear",
    DecisionBasis.INDIRECT: "indirect",
}


class SupportingTest(NamedTuple):
    """The test that speaks for one direction. ``lag`` is 0 for the contemporaneous one."""

    lag: int
    p_value: float
    partial_r2: float
    row_count: int
    horizon: int = 1
    is_variance: bool = False


@dataclass(frozen=True, repr=False)
class Finding:
    """The verdict on one pair, with the tests behind it in ``evidence``.

    Direction 0 is "the first of ``names`` drives the second", and 1 the reverse.

    Examples
    --------
    >>> import causal_core as cc
    >>> finding = cc.check(cc.simulate("timino_3", L=500)).finding("X", "Y")
    >>> finding.outcome, finding.lags
    ('one way', {('X', 'Y'): 1})
    """

    evidence: Evidence
    decision: Decision
    indices: IndexPair = field(compare=False)
    network: Network = field(compare=False)
    effect_model: EffectModel | None = field(default=None, compare=False)

    @property
    def names(self) -> tuple[str, str]:
        """The two series, in alphabetical order."""
        return self.evidence.series[0].name, self.evidence.series[1].name

    @property
    def asked_directions(self) -> tuple[int, ...]:
        """The directions that the question concerns: both, unless there is a target."""
        includes_effect = self.network.constraints.includes_effect
        return tuple(direction for direction in (0, 1) if includes_effect(self.names[1 - direction]))

    @property
    def claimed_directions(self) -> tuple[int, ...]:
        """The asked directions that get an arrow."""
        return tuple(
            direction for direction in self.decision.directions if direction in self.asked_directions
        )

    @property
    def outcome(self) -> Outcome:
        """The kind of answer."""
        if self.claimed_directions:
            return "one way" if len(self.decision.directions) == 1 else "both ways"
        return _OUTCOMES.get(self.decision.basis, "no evidence")

    @property
    def is_tested(self) -> bool:
        """False for an unsuitable pair, and for one that is linked by definition."""
        return self.decision.basis not in (DecisionBasis.UNTESTED, DecisionBasis.IDENTITY)

    @property
    def is_assumed(self) -> bool:
        """Whether the direction rests on what the user ruled out."""
        return self.decision.basis is DecisionBasis.ASSUMED

    @property
    def lags(self) -> dict[Edge, int]:
        """For each arrow, as (cause, effect), the steps by which the cause leads."""
        return {
            self.get_edge(direction): self.select_test(direction).lag for direction in self.claimed_directions
        }

    @property
    def p_value(self) -> float | None:
        """That of the weakest arrow, corrected for the lags, forms and horizons but not for the pairs."""
        return max(
            (self.select_test(direction).p_value for direction in self.claimed_directions), default=None
        )

    @property
    def partial_r2(self) -> float:
        """The larger partial R² of the claimed directions, or else of the asked ones."""
        directions = self.claimed_directions or self.asked_directions
        return max(self.select_test(direction).partial_r2 for direction in directions)

    @property
    def strength(self) -> Strength | None:
        """The strength of the evidence for the arrows. It is strong only if nothing raises a doubt."""
        if self.p_value is None:
            return None
        evidence, config = self.evidence, self.network.study.config
        size = min(self.select_test(direction).partial_r2 for direction in self.claimed_directions)
        if self.p_value > config.moderate_level or size < config.min_contested_size:
            return "weak"
        has_doubt = (
            evidence.is_contemporaneous
            or evidence.marginal_contemporaneous.partial_r2 > config.min_noise_size
            or self.decision.hedged is not None
            or self.decision.basis not in (DecisionBasis.PREDICTION, DecisionBasis.FEEDBACK)
            or any(link.has_uncertain_sign for link in self.links)
        )
        is_strong = not has_doubt and self.p_value < config.strong_level and size >= config.strong_size
        return "strong" if is_strong else "moderate"

    @property
    def links(self) -> tuple[Link, ...]:
        """The size, shape and stability of each arrow."""
        return tuple(map(self.estimate_link, self.claimed_directions))

    @property
    def answer(self) -> str:
        """Who drives whom, in a sentence."""
        lags = [self.select_test(direction).lag for direction in self.claimed_directions]
        return wording.describe_answer(
            self.evidence, self.decision, self.asked_directions, lags, self.step_label
        )

    @property
    def size(self) -> str:
        """Which way and how much, for each arrow."""
        return " ".join(map(link_wording.describe_size, self.links))

    @property
    def headline(self) -> str:
        """The answer, the size and the strength."""
        strength = f"The evidence is {self.strength}." if self.strength else ""
        contradictions = wording.describe_contradictions(self.evidence, self.decision)
        return " ".join(filter(None, [self.answer, self.size, strength, *contradictions]))

    @property
    def reasons(self) -> tuple[str, ...]:
        """The tests that passed, why they lead to the answer, and what was allowed for."""
        sentences = wording.describe_reasons(self.evidence, self.decision, self.step_label)
        if not self.is_tested:
            return tuple(sentences)
        for link in map(self._estimate_impulse, self.claimed_directions):
            sentences.append(link_wording.describe_stability(link, is_named=len(self.claimed_directions) > 1))
        if self.outcome == "no evidence":
            study = self.network.study
            for direction in sorted(set(self.asked_directions) - set(self.decision.directions)):
                cause, effect = map(study.sample.table.scales.__getitem__, self.get_edge(direction))
                duration = format_duration(study.max_lag, self.step_label)
                sentences.append(
                    link_wording.describe_bound(cause, effect, self.bound_response(direction), duration)
                )
        sentences += wording.describe_adjustments(self.evidence, self.network.study.max_lag, self.step_label)
        return tuple(filter(None, sentences))

    @property
    def next_step(self) -> str:
        """What the user could do to learn more."""
        return wording.suggest_next_step(self.evidence, self.decision)

    @property
    def step_label(self) -> str:
        """The table's step, such as "3 months", or empty if it has no dates."""
        return self.network.study.sample.step_label

    @property
    def estimates(self) -> dict[int, Estimate]:
        """For each asked direction, the impulse response at its lag."""
        estimates = dict.fromkeys(self.asked_directions, NAN_ESTIMATE)
        for direction in self.asked_directions if self.is_tested else ():
            if direction in self.claimed_directions:
                estimates[direction] = self._estimate_impulse(direction).estimate
            else:
                (estimates[direction],) = self.estimate_responses(
                    direction, [self.select_test(direction).lag]
                )
        return estimates

    def get_edge(self, direction: int) -> Edge:
        """Return (cause, effect)."""
        return self.names[direction], self.names[1 - direction]

    def select_test(self, direction: int) -> SupportingTest:
        """Return the test on which an arrow rests or, without one, the test that comes closest."""
        evidence, tests = self.evidence, self.evidence.directions[direction]
        contemporaneous, is_leading = evidence.contemporaneous, evidence.predicts_mean(direction)
        # With the reverse ruled out, a weaker first lag counts as part of the contemporaneous link.
        is_continuation = (
            tests.conditional.lag == 1
            and contemporaneous.partial_r2 > tests.conditional.one_step_r2
            and not evidence.directions[1 - direction].is_allowed
        )
        if self.decision.directions == (direction,):
            is_instant = self.decision.basis is DecisionBasis.NOISE or tests.is_instant or is_continuation
            uses_contemporaneous = is_instant or not is_leading
        else:
            uses_contemporaneous = not is_leading and not self.decision.directions
        if evidence.is_contemporaneous and uses_contemporaneous:
            return SupportingTest(
                0, contemporaneous.p_value, contemporaneous.partial_r2, contemporaneous.row_count
            )
        if not is_leading and evidence.predicts_variance(direction):
            test = tests.variance
            return SupportingTest(test.lag, test.p_value, test.partial_r2, test.row_count, is_variance=True)
        test = tests.conditional
        return SupportingTest(
            test.lag, test.p_value, tests.direct_size, test.row_count, tests.marginal.horizon
        )

    def holds_effect_fixed(self, direction: int) -> bool:
        """Return whether the effect's value at the impulse is held fixed, and not attributed to the cause."""
        is_shared = self.evidence.is_contemporaneous and self.decision.directions != (direction,)
        return (is_shared or self.evidence.series[direction].is_deterministic) and self.select_test(
            direction
        ).lag > 0

    def estimate_responses(self, direction: int, lags: Sequence[int]) -> list[Estimate]:
        """Return the impulse response at each of ``lags``."""
        return self._project(
            direction, ("responses", *lags), lambda projection: list(map(projection.estimate_response, lags))
        )

    def bound_response(self, direction: int) -> float:
        """Return a 95% bound on the size of the impulse response at every lag that was tried."""
        min_lag = int(self.holds_effect_fixed(direction))
        return self._project(direction, "bound", partial(LocalProjection.bound_response, min_lag=min_lag))

    def estimate_link(self, direction: int) -> Link:
        """Return the direction's total, size, shape and stability, whether or not it is claimed."""
        link, model = self._estimate_impulse(direction), cast(EffectModel, self.effect_model)
        return replace(link, estimate_total=partial(model.estimate_total, link.cause, link.effect))

    def estimate_interaction(self, direction: int) -> pd.Series:
        """Return the S-map's slope of the effect on the cause, through time."""
        lag = self.select_test(direction).lag
        return self._project(direction, ("interaction", lag), partial(estimate_interaction, lag=lag)).copy()

    def compute_lag_profile(self, direction: int) -> FloatArray:
        """Return the partial R² of each lag of the cause on its own, from lag 1."""
        cause, effect = self._get_tested_indices(direction)
        held = self.network.parents[effect].exclude(cause)
        return EffectTester(self.network.study, effect).compute_lag_profile(cause, held)

    def to_dict(self) -> dict[str, Any]:
        """Return the finding in types that JSON can hold."""
        return {
            "series": list(self.names),
            "outcome": self.outcome,
            "edges": [
                {"cause": cause, "effect": effect, "lag": lag} for (cause, effect), lag in self.lags.items()
            ],
            "held_fixed": list(self.evidence.held),
            "strength": self.strength,
            "p_value": self.p_value,
            "answer": self.answer,
            "size": self.size,
            "reasons": list(self.reasons),
            "next_step": self.next_step,
        }

    def __repr__(self) -> str:
        return " ".join([self.headline, *self.reasons])

    def _estimate_impulse(self, direction: int) -> Link:
        test = self.select_test(direction)
        cause, effect = (self.network.study.diagnoses[index] for index in self._get_tested_indices(direction))
        is_deterministic = cause.is_deterministic and effect.is_deterministic
        estimate = partial(
            estimate_link,
            lag=test.lag,
            is_variance=test.is_variance,
            is_deterministic=is_deterministic,
            is_chaotic=is_deterministic and effect.linear_noise_fraction > _CHAOS_NOISE_FRACTION,
        )
        return self._project(direction, ("link", test.lag, test.is_variance), estimate)

    def _get_tested_indices(self, direction: int) -> IndexPair:
        get_index = self.network.study.get_tested_index
        return get_index(self.indices[direction]), get_index(self.indices[1 - direction])

    def _project[Value](
        self, direction: int, key: Hashable, compute: Callable[[LocalProjection], Value]
    ) -> Value:
        """Return the cached result of ``compute`` on the direction's local projection."""
        study, parents = self.network.study, self.network.parents
        cause, effect = self._get_tested_indices(direction)
        # Another driver's innovation must not count as the cause's, unless the cause drives that driver.
        present = [index for index in parents[effect].exclude(cause) if cause not in parents[index].indices]
        if self.holds_effect_fixed(direction):
            present.append(effect)
        held = (*parents[effect].indices, *parents[cause].indices)
        model = cast(EffectModel, self.effect_model)
        covariates = sorted(model.select_covariates(*self.get_edge(direction))) if model.is_censored else ()
        arguments = self.indices[direction], self.indices[1 - direction], held, tuple(present)
        return study.cache.get_or_compute(
            (key, *arguments, *covariates), lambda: compute(build_projection(study, model, *arguments))
        )
