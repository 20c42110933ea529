"""Put total effects, asserted effects, decompositions and scenarios into plain sentences."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from causal_core.effects.baseline import Baseline
from causal_core.effects.decomposition import BASELINE_COLUMN, RESIDUAL_COLUMN, compute_shares
from causal_core.effects.quantities import (
    cancel_differences,
    format_delay,
    format_duration,
    format_estimate,
    format_increment,
    format_levels,
    format_movement,
    format_number,
    format_quantity,
    format_series,
    format_share,
    format_signed,
    format_size,
)
from causal_core.effects.robustness import METHOD_CHOICE, REFERENCE_CHOICE
from causal_core.effects.total import Specification, TotalEffect
from causal_core.formatting import format_count, join_phrases
from causal_core.preprocessing.scale import Scale
from causal_core.stats.deterministic import FourierTerm
from causal_core.stats.sandwich import Estimate

if TYPE_CHECKING:
    from causal_core.effects.asserted import Effect

_TRANSFORM_PHRASES = {
    "log": "the logarithm of {}",
    "log1p": "the logarithm of 1 plus {}",
    "deseason": "{} less the mean cycle",
    "detrend": "{} less a linear trend",
    "difference": "the first difference of {}",
}
_PART_NAMES = {BASELINE_COLUMN: "the trend and seasons", RESIDUAL_COLUMN: "the unexplained rest"}
_LOGARITHMS = (("log",), ("log1p",))
_MAX_NAMED_PARTS = 4


def describe_total(total: TotalEffect) -> str:
    """Say how much the effect changes if the cause stays higher, and when."""
    cause, effect = cancel_differences(total.cause_scale, total.effect_scale)
    condition = f"{format_quantity(cause)} stays {format_increment(cause)} higher, {format_quantity(effect)}"
    if total.is_curved:
        return _describe_curve(total, condition, cause, effect)
    response, step_label = total.overall, total.step_label
    movement, interval = (
        format_movement(response.total, cause, effect),
        format_estimate(response.total, cause, effect),
    )
    start, horizon = _format_after(response.delay, step_label), format_duration(response.horizon, step_label)
    completion = ""
    if response.settling_lag is not None:
        completion = f"is mostly complete {_format_after(response.settling_lag, step_label)}"
    if response.course == "settles":
        if response.settling_lag == response.delay:
            return f"If {condition} {movement}. Nearly all of that comes {start}."
        return f"If {condition} {movement}. That starts {start} and {completion}."
    if response.interim is None:
        if response.total.sign:
            return f"If {condition} {movement} within {horizon}, and has not settled by then."
        return f"If {condition} {movement}: the data does not fix the sign of the lasting effect."
    lag, estimate = response.interim
    interim = f"{format_movement(estimate, cause, effect)} {_format_after(lag, step_label)}"
    match response.course:
        case "reverses":
            end = f"in the end it {movement}, which {completion}"
            if response.settling_lag is None:
                end = f"within {horizon} it {movement}, and has not settled"
            return f"If {condition} first {interim}. That reverses: {end}."
        case "fades":
            return f"If {condition} first {interim}. That fades: the lasting change is {interval}."
        case "uncertain":
            return f"If {condition} {interim}. The lasting change is uncertain: {interval}."
    ending = "keeps accumulating" if response.course == "accumulates" else "has not settled"
    latest = f": after {horizon} it is {interval}" if lag < response.horizon else ""
    return f"If {condition} {interim}. That starts {start}, and {ending}{latest}."


def name_level(scale: Scale) -> str:
    """Name the quantity to which the ranges of `name_ranges` refer."""
    return scale.name if scale.transforms in _LOGARITHMS else format_series(scale)


def name_pieces(total: TotalEffect) -> list[str]:
    """Name the range of the cause in each piece of a curved link, such as "below 40"."""
    knots = np.array(total.spline.knots)
    return name_ranges(knots, float(np.ptp([*knots, total.spline.centre])), total.cause_scale)


def name_ranges(knots: np.ndarray, spread: float, scale: Scale) -> list[str]:
    """Name the ranges into which ``knots`` divide a series, in its original units where it has them.

    The knots are rounded to at most a tenth of ``spread``.
    """
    if scale.transforms in _LOGARITHMS:
        spread *= float(np.exp(knots[0]))
        knots = np.exp(knots) if scale.transforms == ("log",) else np.expm1(knots)
    levels = format_levels(knots.tolist(), spread)
    middle = [f"from {levels[0]} to {levels[1]}"] if len(levels) > 1 else []
    return [f"below {levels[0]}", *middle, f"above {levels[-1]}"]


def describe_asserted_effect(result: Effect) -> str:
    """State the total effect, its direct and indirect parts, and what was held fixed."""
    cause, effect = result.scales
    if result.lasting is not None:
        cause, effect = cancel_differences(cause, effect)
        sentences = [describe_total(result.lasting)]
        if result.lasting.is_curved:
            sentences.append(
                f"On a straight line the total is {format_estimate(result.total, cause, effect)}."
            )
    else:
        sentences = [
            f"If {format_quantity(cause)} is {format_increment(cause)} higher for one step, "
            f"{format_quantity(effect)} {format_movement(result.total, cause, effect)}, "
            f"{format_delay(result.lag or 0, result.step_label)}."
        ]
    route = join_phrases(list(result.mediators)) if result.lasting else "other series or the steps between"
    if result.note:
        sentences.append(result.note)
    elif result.indirect == result.total:
        sentences.append(f"Under your graph all of it passes through {route}.")
    elif result.direct != result.total:
        direct, indirect = (format_estimate(part, cause, effect) for part in (result.direct, result.indirect))
        sentences.append(f"Of the total, {direct} is direct, and {indirect} passes through {route}.")
    held = join_phrases([*result.adjustment, *list_baseline_terms(result.baseline)])
    sentences.append(
        f"This assumes your graph, and allows for {held}." if held else "This assumes your graph."
    )
    return " ".join(sentences)


def list_baseline_terms(baseline: Baseline) -> list[str]:
    """Name the trend with its degree, the cycles with their periods, and the calendar factors."""
    phrases = []
    if degree := baseline.trend_degree:
        phrases.append("a linear trend" if degree == 1 else f"a polynomial trend of degree {degree}")
    if baseline.has_replicate_trends:
        phrases.append("a linear trend in each replicate")
    if periods := list_periods(baseline.cycles):
        phrases.append(f"harmonics of {join_phrases(periods)} steps")
    return phrases + [f"the {name}" for name in baseline.calendar_factors]


def list_periods(cycles: Iterable[FourierTerm]) -> list[str]:
    """Format the periods of ``cycles``, the longest first, without those that are harmonics of another."""
    fundamentals: list[float] = []
    for frequency in sorted({term.frequency for term in cycles}):
        ratios = frequency / np.array(fundamentals)
        if not (np.abs(ratios - ratios.round()) < 0.01 * ratios).any():
            fundamentals.append(frequency)
    return [format_number(1 / frequency, 4) for frequency in fundamentals]


def describe_specification(specification: Specification) -> str:
    """List what a total allows for, as in "a linear trend and z"."""
    phrases = [*list_baseline_terms(specification.baseline), *specification.covariates]
    return join_phrases(phrases) or "a constant alone"


def describe_scales(scales: Iterable[Scale]) -> list[str]:
    """State each series' preparation and censoring, for a methods paragraph."""
    names_by_transforms, censored = defaultdict(list), []
    for scale in scales:
        names_by_transforms[scale.transforms].append(scale.name)
        if scale.lower_limits or scale.upper_limits:
            censored.append(scale.name)
    sentences = []
    for transforms, names in names_by_transforms.items():
        phrase = join_phrases(names)
        for transform in transforms:
            phrase = _TRANSFORM_PHRASES[transform].format(phrase)
        if transforms:
            sentences.append(f"We analysed {phrase}.")
    if censored:
        sentences.append(
            f"Values of {join_phrases(censored)} beyond a detection limit were tested at that limit, and "
            "imputed from a censored Gaussian model for the sizes."
        )
    return sentences


def describe_total_methods(totals: Sequence[TotalEffect]) -> list[str]:
    """State the estimator of ``totals`` and what each of them allows for, for a methods paragraph."""
    if not totals:
        return []
    edges_by_terms = defaultdict(list)
    for specification in (total.specification for total in totals):
        edges_by_terms[describe_specification(specification)].append(
            f"{specification.cause} on {specification.effect}"
        )
    clauses = [f"for {terms} ({', '.join(edges)})" for terms, edges in edges_by_terms.items()]
    sentences = [
        "Totals are the long-run gains of Box–Jenkins transfer functions with autoregressive errors, fitted "
        "by robustly weighted generalised least squares and averaged over the best models, with 95% "
        "intervals that allow for the choice of model (Buckland et al. 1997).",
        f"They allow {'; '.join(clauses)}.",
    ]
    if any(total.is_curved for total in totals):
        sentences.append(
            "A curved link has a transfer function for each piece of a linear spline in its cause."
        )
    return sentences


def describe_shares(parts: pd.DataFrame, scale: Scale) -> str:
    """Say how much of a series' variance each part of its decomposition accounts for."""
    shares = compute_shares(parts).sort_values(ascending=False)
    listed = [*shares.drop(list(_PART_NAMES)).index[:_MAX_NAMED_PARTS], *_PART_NAMES]
    phrases = [f"{_PART_NAMES.get(name, name)} {format_share(shares[name])}" for name in listed]
    return f"The shares of the variance of {format_series(scale)}: {join_phrases(phrases)}."


def describe_period(changes: pd.Series, scale: Scale, start: object, end: object) -> str:
    """Say what moved a series in a period, given the result of `rank_contributions`."""
    difference = float(changes.sum())
    phrases = [
        f"{_PART_NAMES.get(str(name), name)} {format_signed(change)}"
        for name, change in changes[:_MAX_NAMED_PARTS].items()
    ]
    return (
        f"From {start} to {end}, {format_series(scale)} was {format_number(abs(difference))} "
        f"{'above' if difference > 0 else 'below'} its mean. The parts, largest first: {', '.join(phrases)}."
    )


def describe_shift(scale: Scale, shift: float, start: object) -> str:
    """Ask what if a series had been higher by ``shift``, on its prepared scale, from ``start`` on."""
    amount = format_size(shift, Scale(""), scale, is_signed=False)
    onset = "throughout" if start is None else f"from {start} on"
    return f"What if {format_quantity(scale)} had been {amount} {'lower' if shift < 0 else 'higher'} {onset}?"


def describe_scenario(scenario: pd.DataFrame, scale: Scale) -> str:
    """Summarise the result of ``predict_scenario`` over the rows that it changes."""
    complete = scenario.dropna()
    changed = complete[complete.high > complete.low]
    if changed.empty:
        return f"This scenario leaves {scale.name} as it was."
    means = changed[["predicted", "low", "high"]].sub(changed.observed, axis=0).mean()
    movement = format_movement(Estimate(*means.tolist()), Scale(""), scale)
    sentence = f"Once the change has reached it, {format_quantity(scale)} {movement} on average."
    if extrapolated_count := int(scenario.extrapolated.sum()):
        sentence += (
            f" The scenario leaves the range of the data at {format_count(extrapolated_count, 'row')}, where "
            "it is an extrapolation."
        )
    return sentence


def describe_robustness(table: pd.DataFrame) -> str:
    """Say which choices, if any, the conclusion depends on, given the result of ``assess_robustness``."""
    was_run = table.claimed.notna()
    variants = table[was_run & ~table.choice.isin([REFERENCE_CHOICE, METHOD_CHOICE])]
    is_claimed = bool(table.claimed.iloc[0])
    consequences = {
        "sign": "the total changes its sign",
        "arrow": "the arrow is lost" if is_claimed else "an arrow appears",
        "size": "the total changes its size",
    }
    clauses = [
        f"{consequence} {join_phrases(variants.specification[variants.differs == key].tolist())}"
        for key, consequence in consequences.items()
        if (variants.differs == key).any()
    ]
    if clauses:
        choices = [f"the {choice}" for choice in variants.choice[variants.differs != ""].unique()]
        sentence = f"The conclusion hangs on {join_phrases(choices)}: {'; '.join(clauses)}."
    else:
        sentence = f"The conclusion hangs on none of the {len(variants)} choices that were varied."
    methods = table[was_run & (table.choice == METHOD_CHOICE)]
    if len(methods):
        sentence += f" Other methods that find the arrow: {int(methods.claimed.sum())} of {len(methods)}."
    return sentence


def _describe_curve(total: TotalEffect, condition: str, cause: Scale, effect: Scale) -> str:
    movements = [format_movement(piece.total, cause, effect) for piece in total.pieces]
    first, *others = name_pieces(total)
    level = name_level(total.cause_scale)
    sentences = [f"The link is curved. If {condition} {movements[0]} while {level} is {first}."]
    sentences += [
        f"{extent[0].upper()}{extent[1:]} it {movement}."
        for extent, movement in zip(others, movements[1:], strict=True)
    ]
    lowest = total.pieces[0]
    if lowest.total.sign and lowest.total.sign != total.pieces[-1].total.sign:
        verb = "raises" if lowest.total.sign < 0 else "lowers"
        sentences.append(f"So a fall in {level} {first} {verb} {format_quantity(effect)}.")
    clear_pieces = [piece for piece in total.pieces if piece.total.sign]
    lags = [piece.settling_lag for piece in clear_pieces if piece.settling_lag is not None]
    if len(lags) < len(clear_pieces):
        horizon = format_duration(lowest.horizon, total.step_label)
        sentences.append(f"These are the changes within {horizon}, and have not all settled by then.")
    elif lags:
        sentences.append(f"That is mostly complete {_format_after(max(lags), total.step_label)}.")
    return " ".join(sentences)


def _format_after(lag: int, step_label: str) -> str:
    return f"after {format_duration(lag, step_label)}" if lag else format_delay(0, step_label)
