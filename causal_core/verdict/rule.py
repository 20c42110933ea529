"""Step 6: the decision rule, which turns a pair's evidence into its verdict."""

from dataclasses import dataclass, replace
from enum import Enum, auto

from scipy.special import chdtrc

from causal_core.stats.multiple_testing import combine_p_values
from causal_core.verdict.config import VerdictConfig
from causal_core.verdict.evidence import Evidence


class DecisionBasis(Enum):
    """The ways in which a pair is decided."""

    UNTESTED = auto()
    IDENTITY = auto()
    FEEDBACK = auto()
    PREDICTION = auto()
    NOISE = auto()
    ASSUMED = auto()
    UNCLEAR = auto()
    INDIRECT = auto()
    NO_EVIDENCE = auto()


@dataclass(frozen=True)
class Decision:
    """The verdict on a pair. Direction 0 is "the first series drives the second", and 1 the reverse.

    Attributes
    ----------
    directions : tuple of int
        Those that are claimed.
    hedged : int or None
        The direction that leads, if its cause may be a proxy of the true one.
    contradicted : tuple of int
        Directions that the user ruled out, and that the data strongly supports.
    """

    basis: DecisionBasis
    directions: tuple[int, ...] = ()
    hedged: int | None = None
    contradicted: tuple[int, ...] = ()


def decide_pair(evidence: Evidence, config: VerdictConfig) -> Decision:
    """Decide from the data, and then apply the user's constraints to a direct link."""
    decision, tests = _decide_from_data(evidence, config), evidence.directions
    allowed = tuple(direction for direction in (0, 1) if tests[direction].is_allowed)
    if len(allowed) == 2 or not (decision.directions or decision.basis is DecisionBasis.UNCLEAR):
        return decision
    contradicted = tuple(
        direction
        for direction in decision.directions
        if direction not in allowed
        and tests[direction].conditional.p_value < config.moderate_level
        and tests[direction].direct_size > config.min_noise_size
    )
    if allowed and allowed[0] in decision.directions:
        basis = DecisionBasis.PREDICTION if decision.basis is DecisionBasis.FEEDBACK else decision.basis
        return replace(decision, basis=basis, directions=allowed, contradicted=contradicted)
    if allowed and (evidence.is_contemporaneous or is_direct(evidence, allowed[0], config)):
        return Decision(DecisionBasis.ASSUMED, allowed, contradicted=contradicted)
    return Decision(DecisionBasis.UNCLEAR, contradicted=contradicted)


def is_direct(evidence: Evidence, direction: int, config: VerdictConfig) -> bool:
    """Return whether the direction is significant, and more than a remnant, with other series held fixed."""
    tests = evidence.directions[direction]
    is_remnant = (
        tests.retained_fraction < config.min_retained_fraction
        and tests.conditional.one_step_r2 < config.min_noise_size
    )
    return evidence.predicts_mean(direction) and not is_remnant


def _decide_from_data(evidence: Evidence, config: VerdictConfig) -> Decision:
    (first, second), tests = evidence.series, evidence.directions
    if first.flaw or second.flaw:
        return Decision(DecisionBasis.UNTESTED)
    if evidence.identity or (first.copy_of or first.name) == (second.copy_of or second.name):
        return Decision(DecisionBasis.IDENTITY)
    if not all(direction.marginal.row_count for direction in tests):
        return Decision(DecisionBasis.UNTESTED)

    direct = [direction for direction in (0, 1) if is_direct(evidence, direction, config)]
    if direct:  # the pair is linked directly, so the pair alone decides between the significant directions
        direct = [direction for direction in (0, 1) if evidence.predicts_mean(direction)]
    direct.sort(key=lambda direction: -tests[direction].marginal.partial_r2)
    if len(direct) == 2 and _is_feedback(evidence, config):
        return Decision(DecisionBasis.FEEDBACK, tuple(direct))
    leader = direct[0] if direct and _is_leading(evidence, direct[0], config) else None
    if leader is not None and not _has_common_driver_signs(evidence, leader, config):
        return Decision(
            DecisionBasis.PREDICTION, (leader,), leader if _may_be_proxy(evidence, leader, config) else None
        )
    for direction in (0, 1):
        forward, backward = tests[direction].noise_p_value, tests[1 - direction].noise_p_value
        if forward is None or backward is None or 1 - direction in direct:
            continue
        if forward > config.hint_level and backward < config.selection_level:
            return Decision(DecisionBasis.NOISE, (direction,))
    if direct or evidence.is_contemporaneous:
        return Decision(DecisionBasis.UNCLEAR, hedged=leader)

    for direction in (0, 1):
        if tests[direction].equivalent and _is_leading(evidence, direction, config):
            return Decision(DecisionBasis.UNCLEAR, hedged=direction)
    if evidence.is_marginally_linked:
        return Decision(DecisionBasis.INDIRECT if evidence.held else DecisionBasis.UNCLEAR)
    variance = tuple(direction for direction in (0, 1) if evidence.predicts_variance(direction))
    if len(variance) == 1 and tests[variance[0]].variance.partial_r2 > config.min_noise_size:
        return Decision(DecisionBasis.PREDICTION, variance)
    return Decision(DecisionBasis.UNCLEAR if variance else DecisionBasis.NO_EVIDENCE)


def _get_contemporaneous_size(evidence: Evidence, config: VerdictConfig) -> float:
    test = evidence.contemporaneous
    return test.partial_r2 if test.p_value < config.hint_level else 0.0


def _is_feedback(evidence: Evidence, config: VerdictConfig) -> bool:
    """Return whether both directions are of a like size, and not due to one hidden series.

    Two noisy measurements of one series also predict each other, but from many lags, and less than they
    coincide.
    """
    marginal_tests = [tests.marginal for tests in evidence.directions]
    # A noisy effect stores the past of a deterministic cause, and so improves on the cause's own model.
    leader = int(marginal_tests[1].partial_r2 > marginal_tests[0].partial_r2)
    if evidence.series[leader].is_deterministic and not evidence.series[1 - leader].is_deterministic:
        return False
    smaller, larger = sorted(test.partial_r2 for test in marginal_tests)
    is_sharp = (
        all(test.row_count * test.one_step_r2 > config.min_sharp_statistic for test in marginal_tests)
        and (smaller * larger) ** 0.5 > config.min_noise_size
        and combine_p_values([test.other_lags_p for test in marginal_tests]) > config.hint_level
    )
    min_size = max(config.min_contested_size, 0 if is_sharp else _get_contemporaneous_size(evidence, config))
    return (
        all(test.log_p < evidence.marginal_levels.mean for test in marginal_tests)
        and all(tests.direct_size > min_size for tests in evidence.directions)
        and larger < config.feedback_ratio * smaller
    )


def _is_leading(evidence: Evidence, direction: int, config: VerdictConfig) -> bool:
    """Return whether the direction is larger than its reverse on the pair alone."""
    forward, backward = evidence.directions[direction], evidence.directions[1 - direction].marginal
    if backward.log_p < evidence.marginal_levels.mean and forward.direct_size < config.min_contested_size:
        return False
    ratio = config.lead_ratio if is_direct(evidence, 1 - direction, config) else 1.0
    return backward.p_value > config.hint_level or forward.marginal.partial_r2 > ratio * backward.partial_r2


def _compute_reverse_p_value(evidence: Evidence, direction: int) -> float:
    """Return the p-value of the correlation between the cause and the effect's latest value."""
    reverse = evidence.directions[1 - direction].conditional
    return float(chdtrc(1, reverse.row_count * reverse.first_lag_correlation**2))


def _has_common_driver_signs(evidence: Evidence, direction: int, config: VerdictConfig) -> bool:
    """Return whether a contemporaneous dependence comes with one more trace of a hidden driver.

    Either the effect also predicts the cause, with the sign of their correlation (tested on one side). Or the
    cause's jumps of either sign predict the effect's variance, since only some of them are the driver's.
    """
    forward, backward = evidence.directions[direction], evidence.directions[1 - direction].conditional
    min_size = forward.marginal.partial_r2 / config.common_driver_ratio
    has_reverse_trace = (
        backward.first_lag_correlation * evidence.contemporaneous.correlation > 0
        and _compute_reverse_p_value(evidence, direction) / 2 < config.hint_level
    )
    has_variance_trace = (
        forward.variance.form == "curved"
        and forward.variance.p_value < config.hint_level
        and config.variance_trace_ratio * forward.variance.partial_r2 > forward.marginal.partial_r2
    )
    return _get_contemporaneous_size(evidence, config) > min_size and (
        has_reverse_trace or has_variance_trace
    )


def _may_be_proxy(evidence: Evidence, direction: int, config: VerdictConfig) -> bool:
    """Return whether the tests that a noisy proxy of the true cause would fail are jointly significant."""
    tests = evidence.directions[direction]
    if tests.equivalent or is_direct(evidence, 1 - direction, config):
        return True
    p_values = [_compute_reverse_p_value(evidence, direction)]
    # A hidden driver behind a larger contemporaneous dependence would show in the reverse direction.
    if evidence.contemporaneous.partial_r2 < config.strong_size:
        p_values.append(evidence.contemporaneous.p_value)
    if tests.conditional.lag > 1:
        p_values.append(tests.conditional.earlier_lag_p)
    return combine_p_values(p_values) < config.hint_level / 2
