"""Put a link's size, its stability and the bound on a missing link into plain sentences."""

import numpy as np

from causal_core.effects.link import Link, PeriodEstimate
from causal_core.effects.quantities import (
    cancel_differences,
    format_delay,
    format_movement,
    format_number,
    format_quantity,
    format_series,
    format_size,
    format_surprise,
    format_time_label,
)
from causal_core.effects.wording import describe_total, name_level, name_ranges
from causal_core.formatting import join_phrases
from causal_core.preprocessing.scale import Scale


def describe_size(link: Link) -> str:
    """Return which way and how much: the total, and the response at one lag where that says more."""
    if (total := link.leading_total) is None:
        return describe_impulse(link)
    is_insignificant = not total.is_curved and not total.overall.total.sign and total.overall.interim is None
    if is_insignificant and link.estimate.sign:
        return f"{describe_impulse(link)} {describe_total(total)}"
    if link.shape == "curved" and not total.is_curved:
        return f"{describe_total(total)} It is an average, as the link is curved."
    return describe_total(total)


def format_leading_size(link: Link) -> str:
    """Format the one number that sums up a link, or nothing if none does."""
    if total := link.leading_total:
        is_single = (
            not total.is_curved and total.overall.total.sign and total.overall.settling_lag is not None
        )
        scales = cancel_differences(total.cause_scale, total.effect_scale)
        return format_size(total.overall.total.size, *scales) if is_single else ""
    return format_size(link.estimate.size, *link.scales) if link.sign and link.estimate.sign else ""


def describe_impulse(link: Link) -> str:
    """Return the response to a single surprise. A curve, or a link that changes sign, is never one number."""
    (cause, effect), delay = link.scales, format_delay(link.lag, link.step_label)
    if np.isnan(link.estimate.size):
        return f"There are too few rows to say how much {link.cause} moves {link.effect}."
    ranges = ["low", "high"]
    if link.knots:
        ranges = name_ranges(np.array(link.knots), float(np.ptp(link.curve.index)) / 6, cause)
    if link.shape == "variance":
        sizes = [f"{format_number(size)} {label}" for size, label in zip(link.by_piece, ranges, strict=False)]
        noise = f"the noise of {format_series(effect)}"
        return f"It acts on {noise}, whose usual size depends on {name_level(cause)}: {join_phrases(sizes)}."
    condition = f"{format_surprise(cause)}, {format_quantity(effect)}"
    if link.shape == "curved":
        slopes = [
            f"{format_size(slope, *link.scales)} {label}"
            for slope, label in zip(link.by_piece, ranges, strict=True)
        ]
        return (
            f"The link is curved, so it depends on the level of {name_level(cause)}: if {condition} "
            f"changes by {join_phrases(slopes)}, {delay}."
        )
    if link.changes_sign:
        ordered = sorted(link.quarters, key=lambda part: part.estimate.sign * abs(part.estimate.size))
        changes = [
            f"{format_movement(part.estimate, cause, effect)} {_format_period(part)}"
            for part in link.quarters
            if part in (ordered[0], ordered[-1])
        ]
        return f"The link changes sign: if {condition} {' but '.join(changes)}, {delay}."
    change = f"{condition} {format_movement(link.estimate, cause, effect)}, {delay}."
    if link.peak:
        lag, peak = link.peak
        verb = "turns" if link.estimate.sign == -peak.sign else "builds"
        later = f"{format_movement(peak, cause, effect)}, {format_delay(lag, link.step_label)}"
        return f"If {change} The effect {verb}: it {later}."
    if link.is_deterministic:
        return f"On average over the states, if {change}"
    return f"If {change}" if link.estimate.sign else f"Its sign is uncertain, or varies: if {change}"


def describe_stability(link: Link, *, is_named: bool) -> str:
    """Return whether the link holds in each part of the record. ``is_named`` names its cause."""
    subject = f"The effect of '{link.cause}'" if is_named else "The link"
    if not link.quarters:
        return "The record is too short to check the link in parts."
    if link.changes_sign:
        return f"{subject} changes sign from one part of the record to another."
    part_count, clear_count = len(link.quarters), sum(map(link.is_clear_in, link.quarters))
    if not clear_count:
        return f"{subject} is too faint to be seen in any of the record's {part_count} parts alone."
    if clear_count < part_count:
        periods = join_phrases([_format_period(part) for part in link.quarters if not link.is_clear_in(part)])
        return f"{subject} is clear in {clear_count} of the record's {part_count} parts, and not {periods}."
    sizes = [part.estimate.size for part in link.quarters]
    smallest, largest = (format_size(size, *link.scales) for size in (min(sizes), max(sizes)))
    extent = f", with sizes from {smallest} to {largest}"
    return (
        f"{subject} holds in each of the record's {part_count} "
        f"parts{extent if link.shape == 'straight' else ''}."
    )


def describe_bound(cause: Scale, effect: Scale, bound: float, duration: str) -> str:
    """Return what "no evidence" rules out, given a ``bound`` on the response within ``duration``."""
    if np.isnan(bound):
        return ""
    size = format_size(bound, cause, effect, is_signed=False)
    return (
        f"If {format_surprise(cause)}, the data still "
        f"allows {format_quantity(effect)} to change by up to {size} (a 95% bound at every delay of up to "
        f"{duration})."
    )


def _format_period(part: PeriodEstimate) -> str:
    return f"from {format_time_label(part.start)} to {format_time_label(part.end)}"
