"""Plain sentences for diagnoses and decisions."""

import numpy as np

from causal_core.effects.quantities import format_delay, format_duration
from causal_core.formatting import format_count, format_names, join_phrases
from causal_core.stats.deterministic import FourierTerm, LevelShift, get_dominant_period
from causal_core.verdict.config import VerdictConfig
from causal_core.verdict.diagnosis import Diagnosis, Flaw
from causal_core.verdict.evidence import DirectionTests, Evidence
from causal_core.verdict.rule import Decision, DecisionBasis
from causal_core.verdict.sample import Sample

_FLAWS = {
    Flaw.EMPTY: "has no values here",
    Flaw.TOO_SHORT: "has {measurements}, and a test needs {required}",
    Flaw.SHARED_AND_TOO_SHORT: "has {measurements}, which the replicates share, and a test needs {required}",
    Flaw.CONSTANT: "never changes",
    Flaw.NEARLY_CONSTANT: "almost never changes",
    Flaw.FUNCTION_OF_TIME: (
        "is an exact trend or cycle, so its influence cannot be told from the passing of time"
    ),
}
_FORMS = {
    "curved": ", along a curve",
    "joint": ", in a way that depends on its state",
    "drifting": ", with a slope that drifts",
}
_SHORT_SERIES_ROWS = 200
_NEAR_MISS_RATIO, _NEAR_MISS_P = 12, 0.1  # a near miss is within this factor of the level, and below this p
_ADD_SERIES = "Add any series that could drive both, and check again."


def describe_flaw(series: Diagnosis) -> str:
    """Return the predicate of a sentence on why ``series`` is not tested."""
    measurements = format_count(series.measurement_count, "measurement")
    return (
        _FLAWS[series.flaw].format(measurements=measurements, required=series.required_count)
        if series.flaw
        else ""
    )


def describe_series(series: Diagnosis, config: VerdictConfig) -> str:
    """Return a sentence on what the verdict found in one series."""
    imputed = (
        f"has {format_count(series.imputed_count, 'value')} that were filled in and do not count as "
        "measurements"
    )
    if series.flaw:
        sentence = f"'{series.name}' {describe_flaw(series)}."
        return f"{sentence} It {imputed}." if series.imputed_count else sentence
    if series.copy_of:
        return (
            f"'{series.name}' is a copy of '{series.copy_of}', perhaps in other units, and shares its links."
        )
    shift_count, period = (
        sum(isinstance(term, LevelShift) for term in series.terms),
        get_dominant_period(series.terms),
    )
    traits = {
        "has a slow trend": FourierTerm(0.0, 1) in series.terms
        and not series.has_unit_root
        and not shift_count,
        f"repeats every {period:.3g} steps": period,
        f"depends on the {join_phrases(list(series.calendar_factors))}": series.calendar_factors,
        f"jumps in level {'once' if shift_count == 1 else f'{shift_count} times'}": shift_count,
        "may drift like a random walk": series.has_unit_root,
        "is skewed, so it is tested on a logarithmic scale": series.is_logged,
        "is a running total, so it is judged by its increments": series.is_counter,
        "is judged by its changes, which drift too": series.is_differenced and not series.is_counter,
        f"is measured every {series.period} steps": series.period > 1,
        f"has {format_count(series.outlier_count, 'wild value')}, taken as missing": series.outlier_count,
        imputed: series.imputed_count,
        f"changes only {series.change_count} times, too seldom to tell what drives it": (
            series.change_count < config.min_changes
        ),
        f"is short, with {series.measurement_count} measurements": series.measurement_count
        < _SHORT_SERIES_ROWS,
    }
    sentence = f"'{series.name}' is {'close to deterministic' if series.is_deterministic else 'noisy'}."
    phrases = [phrase for phrase, applies in traits.items() if applies]
    return f"{sentence} It {join_phrases(phrases)}." if phrases else sentence


def describe_rows(sample: Sample, dropped_count: int) -> tuple[str, ...]:
    """Return notes on the rows that were dropped or not selected."""
    notes = []
    if dropped_count:
        notes.append(
            f"The verdict rests on {sample.row_count:,} of the {sample.row_count + dropped_count:,} rows: "
            "the latest complete ones."
        )
    if not sample.is_selected.all():
        notes.append(
            f"Effects are judged at {sample.row_count:,} {sample.selection_label or 'chosen rows'}. Their "
            "lags also reach the others."
        )
    return tuple(notes)


def describe_parents(effect: str, parents: list[str]) -> str:
    """Return a provisional result, for a run in progress."""
    return f"'{effect}' is predicted by {format_names(parents) or 'no other series'}."


def describe_answer(
    evidence: Evidence, decision: Decision, asked: tuple[int, ...], lags: list[int], step_label: str
) -> str:
    """Return who drives whom. ``lags`` are those of the claimed directions among ``asked``."""
    names, basis = [series.name for series in evidence.series], decision.basis
    leader = _get_leader(decision, asked[0])
    cause, effect, equivalent = names[leader], names[1 - leader], evidence.directions[leader].equivalent
    within = format_delay(evidence.period, step_label, is_within=True)
    together = f" They also move together {within}." if evidence.is_contemporaneous else ""
    if basis is DecisionBasis.UNTESTED:
        return (
            f"The data is unsuitable for judging {names[0]} and {names[1]}: {_describe_obstacle(evidence)}."
        )
    if basis is DecisionBasis.IDENTITY:
        return _describe_identity(evidence)
    if decision.directions and not lags:
        return f"No evidence that {effect} drives {cause}: it is the other way round."
    if basis is DecisionBasis.FEEDBACK:
        return f"{names[0]} and {names[1]} drive each other.{together}"
    if decision.directions:
        subject = cause if decision.hedged is None else f"{cause}, or something that {cause} tracks,"
        subject = f"{cause} or {equivalent}" if equivalent else subject
        assumption = (
            f", assuming that {effect} cannot drive {cause}" if basis is DecisionBasis.ASSUMED else ""
        )
        timing = (
            f"{format_delay(lags[0], step_label)}{assumption}.{together}"
            if lags[0]
            else f"{within}{assumption}."
        )
        return f"{subject} drives {effect}, {timing}"
    if decision.hedged is not None:
        if equivalent:
            return f"{cause} or {equivalent} drives {effect}, but the record cannot tell which."
        return (
            f"{cause} comes before {effect}, but the record cannot tell {cause} from something that "
            f"{cause} tracks."
        )
    if basis is DecisionBasis.UNCLEAR:
        if not any(tests.is_allowed for tests in evidence.directions):
            return (
                f"{cause} and {effect} are linked, but you ruled out both directions, which leaves a "
                "hidden driver."
            )
        relation = f"move together {within}" if is_mainly_contemporaneous(evidence) else "are linked"
        return f"{cause} and {effect} {relation}, but the direction is unclear: a hidden driver is possible."
    if basis is DecisionBasis.INDIRECT:
        return (
            f"{cause} and {effect} are linked indirectly: {join_phrases(list(evidence.held))} can account "
            "for it."
        )
    claim = f"of a link between {cause} and {effect}" if len(asked) == 2 else f"that {cause} drives {effect}"
    if (near := find_near_miss(evidence, asked)) is None:
        return f"No evidence {claim}."
    p_value = format_p_value(evidence.directions[near].conditional.p_value)
    return (
        f"No firm evidence {claim}. It is a near miss that {names[near]} drives {names[1 - near]} "
        f"({p_value})."
    )


def is_mainly_contemporaneous(evidence: Evidence) -> bool:
    """Return whether the contemporaneous size exceeds the one-step size of each significant direction."""
    sizes = [
        evidence.directions[index].conditional.one_step_r2
        for index in (0, 1)
        if evidence.predicts_mean(index)
    ]
    return evidence.is_contemporaneous and evidence.contemporaneous.partial_r2 > max(sizes, default=0)


def find_near_miss(evidence: Evidence, asked: tuple[int, ...]) -> int | None:
    """Return the asked direction with the smallest p-value, if it is allowed and nearly significant."""
    direction = min(asked, key=lambda index: evidence.directions[index].conditional.log_p)
    tests, limit = evidence.directions[direction], evidence.log_alpha + np.log(_NEAR_MISS_RATIO)
    is_near = evidence.log_alpha <= tests.conditional.log_p < min(limit, np.log(_NEAR_MISS_P))
    return direction if is_near and tests.is_allowed else None


def describe_contradictions(evidence: Evidence, decision: Decision) -> list[str]:
    """Return a sentence for each forbidden direction that the data supports."""
    return [
        f"The data contradicts your assumption: it clearly suggests that {evidence.series[direction].name} "
        f"drives {evidence.series[1 - direction].name} "
        f"({format_p_value(evidence.directions[direction].conditional.p_value)})."
        for direction in decision.contradicted
    ]


def describe_reasons(evidence: Evidence, decision: Decision, step_label: str) -> list[str]:
    """Return a sentence for each significant test, and then why they lead to the decision."""
    if decision.basis is DecisionBasis.UNTESTED:
        flaws = [f"'{series.name}' {describe_flaw(series)}." for series in evidence.series if series.flaw]
        return flaws or [f"{_describe_obstacle(evidence)}."]
    if decision.basis is DecisionBasis.IDENTITY:
        if evidence.identity:
            return [
                "The relation is exact, up to rounding, so the series would look linked whatever drives them."
            ]
        return [
            "One is a straight function of the other, up to rounding. Both get the links of the one that "
            "was tested."
        ]
    leader, names, sentences = (
        _get_leader(decision, 0),
        [f"'{series.name}'" for series in evidence.series],
        [],
    )
    for direction in (leader, 1 - leader):
        tests, cause, effect = evidence.directions[direction], names[direction], names[1 - direction]
        if evidence.predicts_mean(direction):
            sentences.append(_describe_prediction(cause, effect, tests, step_label))
        elif evidence.predicts_variance(direction):
            delay, p_value = (
                format_duration(tests.variance.lag, step_label),
                format_p_value(tests.variance.p_value),
            )
            sentences.append(f"{cause}, {delay} earlier, predicts how noisy {effect} is ({p_value}).")
    if evidence.is_contemporaneous:
        test, within = evidence.contemporaneous, format_delay(evidence.period, step_label, is_within=True)
        sentences.append(
            f"Their surprises coincide {within}, in "
            f"{'the same direction' if test.correlation > 0 else 'opposite directions'}: one explains "
            f"{_format_percent(test.partial_r2)} of the other ({format_p_value(test.p_value)})."
        )
    return [*sentences, _explain_decision(evidence, decision, leader, names[leader], names[1 - leader])]


def describe_adjustments(evidence: Evidence, max_lag: int, step_label: str) -> list[str]:
    """Return what the pair's tests allowed for."""
    sentences = [f"Delays of up to {format_duration(max_lag, step_label)} were tried."]
    if evidence.period > 1:
        sentences.append(
            f"One series has a value every {format_duration(evidence.period, step_label)}, which may "
            "describe that whole period. So the order of events within a period does not count."
        )
    if all(series.terms or series.has_unit_root or series.calendar_factors for series in evidence.series):
        sentences.append(
            "Their trends, cycles and jumps were allowed for. A link that acts only through those cannot be "
            "told from a coincidence."
        )
    if evidence.held:
        sentences.append(f"Held fixed: {format_names(evidence.held)}.")
    return sentences


def suggest_next_step(evidence: Evidence, decision: Decision) -> str:
    """Return what could settle the pair."""
    match decision.basis:
        case DecisionBasis.UNTESTED if any(series.flaw for series in evidence.series):
            return "Give a longer record in which it varies, or leave it out."
        case DecisionBasis.UNTESTED:
            return "Average over longer steps, or choose a time range in which both were measured."
        case DecisionBasis.IDENTITY if evidence.identity and not evidence.identity.total:
            return "Check the amounts behind the shares, and not the shares themselves."
        case DecisionBasis.IDENTITY:
            return "Leave one of them out, for a simpler picture."
        case DecisionBasis.UNCLEAR if all(tests.is_allowed for tests in evidence.directions):
            return (
                "If you know that one of them cannot drive the other, say so, and the link gets its "
                f"direction. {_ADD_SERIES}"
            )
        case DecisionBasis.UNCLEAR:
            return f"Reconsider what you ruled out. {_ADD_SERIES}"
        case DecisionBasis.INDIRECT:
            return "Check the two on their own to see the indirect link."
        case DecisionBasis.NO_EVIDENCE:
            return "A weak link may be missed. Try a longer record."
    return (
        "An unmeasured series that reaches the cause first and the effect later would look the same. If "
        "you can think of one, add it and check again."
    )


def format_p_value(p_value: float) -> str:
    """Format a p-value with two significant digits, down to one in a million."""
    if p_value < 1e-6:
        return "p < 0.000001"
    return f"p = {np.format_float_positional(p_value, precision=2, fractional=False, trim='-')}"


def _explain_decision(evidence: Evidence, decision: Decision, leader: int, cause: str, effect: str) -> str:
    """Return why the tests lead to the decision. ``cause`` is the series of direction ``leader``."""
    forward, backward = evidence.directions[leader], evidence.directions[1 - leader]
    proxy = (
        f"That is what would be seen if {cause} were a noisy measurement of the real driver. Only a "
        "measurement of that driver, or an experiment, could tell."
    )
    match decision.basis:
        case DecisionBasis.FEEDBACK:
            return "Both directions are of a like size, and a hidden driver would not leave this pattern."
        case DecisionBasis.NOISE:
            return (
                f"The noise left over is independent of {cause} if {cause} drives {effect}, and not in the "
                "reverse model."
            )
        case DecisionBasis.ASSUMED:
            return (
                f"The data alone gives no direction. You ruled out that {effect} drives {cause}, which "
                "leaves this one, or a hidden driver."
            )
        case DecisionBasis.INDIRECT:
            return (
                "On their own they look linked, but little or nothing is left with "
                f"{format_names(evidence.held)} held fixed: a chain or a common cause could explain it."
            )
        case DecisionBasis.NO_EVIDENCE:
            return "Neither one's past clearly helps to predict the other, and no surprises coincide."
    if forward.equivalent and decision.hedged is not None:
        return f"'{forward.equivalent}' predicts {effect} just as well, and each makes the other redundant."
    if decision.directions and evidence.predicts_mean(1 - leader):
        if not backward.is_allowed:
            return f"You ruled out that {effect} drives {cause}, so that direction is not claimed."
        return (
            f"The reverse link is significant too, but smaller. Errors in measuring {cause} could explain "
            "it, so it is not claimed. Feedback is possible."
        )
    if decision.directions:
        reverse = backward.conditional if evidence.predicts_mean(leader) else backward.variance
        sentence = (
            f"The past of {effect} does not clearly help to predict {cause} "
            f"({format_p_value(reverse.p_value)})."
        )
        if decision.hedged is None:
            return sentence
        return f"{sentence} The link is blurred in time, or leaves a faint trace the other way. {proxy}"
    if decision.hedged is not None:
        return (
            f"But they also move together, and {effect} predicts {cause} a little, or the jumps of {cause} "
            f"only sometimes reach {effect}. {proxy}"
        )
    if not (evidence.predicts_mean(0) or evidence.predicts_mean(1)):
        if evidence.is_contemporaneous:
            return "Neither moves first, and the noise does not single out a direction."
        if evidence.is_marginally_linked:
            return "On their own they look linked, but too weakly for an arrow among so many pairs."
        return "Series that go through the same calm and rough spells would look like this."
    if not (forward.is_allowed and backward.is_allowed):
        return "The direction that the data favours is one that you ruled out."
    return (
        "A hidden driver of both would leave this pattern, and no direction stands out enough to rule it out."
    )


def _get_leader(decision: Decision, default: int) -> int:
    if decision.directions:
        return decision.directions[0]
    return default if decision.hedged is None else decision.hedged


def _describe_identity(evidence: Evidence) -> str:
    if identity := evidence.identity:
        parts = join_phrases([name for name in identity.members if name != identity.total])
        if identity.total:
            return (
                f"{identity.total} is a sum of {parts}, perhaps with weights, so they are linked by "
                "definition."
            )
        return f"{parts} add up to a constant, like shares of a whole, so they are linked by definition."
    copy, original = evidence.series if evidence.series[0].copy_of else evidence.series[::-1]
    return f"{copy.name} is a copy of {original.name}, perhaps in other units."


def _describe_obstacle(evidence: Evidence) -> str:
    first, second = evidence.series
    if first.flaw and describe_flaw(first) == describe_flaw(second):
        return f"each {describe_flaw(first)}"
    flaws = [f"'{series.name}' {describe_flaw(series)}" for series in evidence.series if series.flaw]
    return ", and ".join(flaws) or f"'{first.name}' and '{second.name}' share too few measurements for a test"


def _describe_prediction(cause: str, effect: str, tests: DirectionTests, step_label: str) -> str:
    test, horizon = tests.conditional, tests.marginal.horizon
    scale = (
        f" over the next {format_duration(horizon, step_label)}, the time scale on which it shows most"
        if horizon > 1
        else ""
    )
    return (
        f"{cause}, from {format_duration(test.lag, step_label)} earlier, explains "
        f"{_format_percent(tests.direct_size)} of what the past of {effect} leaves "
        f"unexplained{scale}{_FORMS.get(test.form, '')} ({format_p_value(test.p_value)})."
    )


def _format_percent(fraction: float) -> str:
    if fraction < 0.01:
        return "under 1%"
    return "over 99%" if fraction > 0.99 else f"{fraction:.0%}"
