"""A table's findings in a few sentences: one for each arrow, and one for each group of the rest."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from causal_core.effects.quantities import format_delay
from causal_core.formatting import format_count, join_phrases
from causal_core.verdict import wording
from causal_core.verdict.finding import Finding
from causal_core.verdict.rule import DecisionBasis

_MAX_SEPARATE_SENTENCES, _MAX_NAMES = 4, 20


class Headline(NamedTuple):
    """A sentence, and its finding if it concerns one pair."""

    text: str
    finding: Finding | None = None


def summarise_findings(findings: Sequence[Finding], target: str | None) -> list[Headline]:
    """Return the headlines, in the order of ``findings``."""
    if len(findings) == 1:
        return [Headline(findings[0].headline, findings[0])]
    separate: dict[str, Finding] = {}  # by headline, which the pairs of an identity share
    by_outcome = defaultdict(list)
    for finding in findings:
        decision = finding.decision
        if finding.claimed_directions or decision.contradicted or decision.basis is DecisionBasis.IDENTITY:
            separate.setdefault(finding.headline, finding)
        else:
            by_outcome[finding.outcome].append(finding)
    unclear = by_outcome["unclear"]
    groups = _find_components(
        [finding for finding in unclear if wording.is_mainly_contemporaneous(finding.evidence)]
    )
    ungrouped = [
        finding for finding in unclear if not any(set(finding.names) <= set(group) for group in groups)
    ]
    delay = format_delay(
        max((finding.evidence.period for finding in unclear), default=1),
        findings[0].step_label,
        is_within=True,
    )
    sentences = [
        f"These {len(group)} move together {delay}, with no clear direction: {_join_names(group)}."
        for group in groups
    ]
    if len(ungrouped) > _MAX_SEPARATE_SENTENCES:
        sentences.append(
            f"{len(ungrouped)} pairs are linked without a clear direction: {_join_pairs(ungrouped, 6)}."
        )
    else:
        separate |= {finding.headline: finding for finding in ungrouped}
    if len(indirect := by_outcome["indirect"]) == 1:
        separate[indirect[0].headline] = indirect[0]
    elif indirect:
        sentences.append(
            f"{len(indirect)} pairs are linked only through other series: {_join_pairs(indirect, 4)}."
        )
    sentences += _describe_untested(by_outcome["unsuitable"])
    if unlinked := by_outcome["no evidence"]:
        sentences.append(_describe_unlinked(unlinked, target, are_all=len(unlinked) == len(findings)))
    return [*(Headline(text, finding) for text, finding in separate.items()), *map(Headline, sentences)]


def _find_components(findings: Sequence[Finding]) -> list[list[str]]:
    """Return the connected sets of three series or more, the largest first."""
    components: list[set[str]] = []
    for pair in (set(finding.names) for finding in findings):
        overlapping = [component for component in components if component & pair]
        components = [component for component in components if not component & pair] + [
            pair.union(*overlapping)
        ]
    return sorted(
        (sorted(names) for names in components if len(names) > 2), key=lambda names: (-len(names), names)
    )


def _describe_untested(findings: Sequence[Finding]) -> list[str]:
    """Return a sentence for each flaw, with its remedy."""
    names_by_flaw: dict[str, dict[str, None]] = defaultdict(dict)
    for finding in findings:
        for series in finding.evidence.series:
            if series.flaw:
                names_by_flaw[wording.describe_flaw(series)][series.name] = None
    sentences = [
        f"Not tested: {'each of ' if len(names) > 1 else ''}{_join_names(list(names))} {flaw}. "
        "Give a longer record with more change, or leave it out."
        for flaw, names in names_by_flaw.items()
    ]
    if disjoint := [
        finding for finding in findings if not any(series.flaw for series in finding.evidence.series)
    ]:
        pairs = _join_pairs(disjoint, 4)
        sentences.append(f"Not tested, as they share too few measurements: {pairs}. {disjoint[0].next_step}")
    return sentences


def _describe_unlinked(findings: Sequence[Finding], target: str | None, *, are_all: bool) -> str:
    if target:
        others = "the other series" if len(findings) == 1 else f"the other {len(findings)} series"
        sentence = f"No evidence that {target} is driven by {'any other series' if are_all else others}."
    else:
        others = "the other " + format_count(len(findings), "pair").removeprefix("1 ")
        sentence = f"No evidence of a link in {'any pair' if are_all else others}."
    near_misses = [
        "that {} drives {}".format(*finding.get_edge(direction))
        for finding in findings
        if not finding.decision.directions
        and (direction := wording.find_near_miss(finding.evidence, finding.asked_directions)) is not None
    ]
    return f"{sentence} It is a near miss {_join_names(near_misses, 3)}." if near_misses else sentence


def _join_pairs(findings: Sequence[Finding], max_count: int) -> str:
    return _join_names([" with ".join(finding.names) for finding in findings], max_count)


def _join_names(names: Sequence[str], max_count: int = _MAX_NAMES) -> str:
    remainder = [f"{len(names) - max_count} more"] if len(names) > max_count else []
    return join_phrases([*names[:max_count], *remainder])
