"""Rerun one link under alternative specifications."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from causal_core.effects.quantities import format_duration
from causal_core.effects.robustness import (
    METHOD_CHOICE,
    REFERENCE_CHOICE,
    Variant,
    average_blocks,
    select_level,
    tabulate_variants,
)
from causal_core.effects.wording import describe_robustness, name_pieces
from causal_core.methods.registry import list_methods
from causal_core.parallel import ProgressCallback
from causal_core.preprocessing.scale import store_scales
from causal_core.stats.sandwich import NAN_ESTIMATE
from causal_core.validation import InputError
from causal_core.verdict.check import MAX_LAG_LIMIT, check
from causal_core.verdict.opinions import opinions
from causal_core.verdict.result import Verdict

_MAX_OTHER_SERIES = 6
_BLOCK_SIZES, _MIN_BLOCK_COUNT = (2, 4), 60


class _Rerun(NamedTuple):
    """The changed options of `check`, and the factor that converts the total to the original scale."""

    choice: str
    specification: str
    frame: pd.DataFrame
    options: dict[str, Any]
    factor: float = 1.0


def assess_link(verdict: Verdict, cause: str, effect: str, progress: ProgressCallback | None) -> pd.DataFrame:
    """Return the table of `Verdict.assess_robustness`."""
    edge, finding = (cause, effect), verdict.finding(cause, effect)
    reference = verdict.total(*edge)
    level, piece = select_level(reference, verdict.frame[cause].to_numpy(float))
    extent = "" if level is None else f", for {cause} {name_pieces(reference)[piece]}"
    variants = [
        Variant(
            REFERENCE_CHOICE,
            f"as it was run{extent}",
            edge in verdict.lags,
            reference.get_response(level).total,
        )
    ]
    reruns = list(_list_reruns(verdict, cause, effect))
    for index, rerun in enumerate(reruns):
        if progress:
            progress(index / (len(reruns) + 2))
        try:
            result = check(rerun.frame, **_restrict_options(verdict.options | rerun.options, rerun.frame))
            total = result.total(*edge).get_response(level).total.rescale(rerun.factor)
            variants.append(Variant(*rerun[:2], edge in result.lags, total))
        except InputError:
            variants.append(Variant(*rerun[:2], None, NAN_ESTIMATE))
    # The signs of Δ and Δ′ name a direction for any pair, so they are no evidence of an arrow.
    signs = {
        title
        for spec in list_methods()
        if spec.comparison
        for title in spec.comparison.sign_statistics.values()
    }
    for opinion in opinions(verdict, finding):
        if opinion.graph and opinion.method not in signs:
            claimed = {"drives": True, "no link": False}.get(opinion.graph.get_edge_status(edge))
            variants.append(Variant(METHOD_CHOICE, opinion.method, claimed, NAN_ESTIMATE))
    table = tabulate_variants(variants, cause, effect)
    store_scales(table, [reference.cause_scale, reference.effect_scale])
    table.attrs["summary"] = describe_robustness(table)
    return table


def _list_reruns(verdict: Verdict, cause: str, effect: str) -> Iterator[_Rerun]:
    """Vary one choice at a time, on the pair and the other series that are most closely linked to it."""
    model, total = verdict.effect_model, verdict.total(cause, effect)
    linked = [finding.names for finding in verdict.findings if {cause, effect} & set(finding.names)]
    ranked = dict.fromkeys([*total.specification.covariates, *(name for names in linked for name in names)])
    others = [name for name in ranked if name not in (cause, effect)][:_MAX_OTHER_SERIES]
    frame = verdict.frame[list(dict.fromkeys([cause, effect, *others, *model.adjust]))]
    baseline, table, max_lag = total.specification.baseline, model.table, verdict.study.max_lag

    trends = {0: "without a trend", 1: "with a linear trend", 3: "with a cubic trend"}
    for degree, label in trends.items():
        if degree != baseline.trend_degree:
            yield _Rerun("trend", label, frame, {"trend": degree})
    if baseline.cycles or baseline.calendar_factors:
        yield _Rerun("seasons", "without seasons", frame, {"seasons": []})

    rows = np.flatnonzero(table.is_selected & (table.frame_rows >= 0))
    is_late = table.times[rows] > np.median(table.times[rows])
    for label, half in (("on the first half", rows[~is_late]), ("on the second half", rows[is_late])):
        yield _Rerun("period", label, frame, {"when": np.isin(np.arange(len(frame)), table.frame_rows[half])})

    shortest = max(max_lag // 4, total.overall.delay + 1, verdict.lags.get((cause, effect), (1,))[0])
    for lag in sorted(
        {min(shortest, max_lag), min(2 * max_lag, MAX_LAG_LIMIT, len(table.times) // 3)} - {max_lag}
    ):
        yield _Rerun(
            "lags", f"with delays of up to {format_duration(lag, table.step_label)}", frame, {"max_lag": lag}
        )

    for size in _BLOCK_SIZES:
        if len(rows) >= _MIN_BLOCK_COUNT * size:
            means, is_selected = average_blocks(table, list(frame.columns), size)
            seasons = verdict.options["seasons"]
            options: dict[str, Any] = {
                "when": is_selected,
                "max_lag": verdict.max_lag and -(-verdict.max_lag // size),
            }
            options["seasons"] = seasons and [period / size for period in seasons if period >= 2 * size]
            if (cause, effect) in verdict.lags and (effect, cause) not in verdict.lags:
                # Averaging hides which series moves first, so the direction is taken from the full record.
                options["forbid"] = [*verdict.constraints.forbid, (effect, cause)]
            # A counter's increments per block are `size` times those per step.
            factor = size if cause in total.specification.counters else 1
            yield _Rerun(
                "scale", f"on means of {format_duration(size, table.step_label)}", means, options, factor
            )
    if frame[effect].min() > 0 and not total.effect_scale.transforms:
        logged = frame.assign(**{effect: np.log(frame[effect])})
        yield _Rerun("scale", f"on the logarithm of {effect}", logged, {}, float(frame[effect].mean()))

    for name in others:
        yield _Rerun("other series", f"without {name}", frame.drop(columns=name), {})


def _restrict_options(options: dict[str, Any], frame: pd.DataFrame) -> dict[str, Any]:
    """Drop the options' references to series that ``frame`` lacks."""
    return options | {
        "target": options["target"] if options["target"] in frame else None,
        "external": [name for name in options["external"] if name in frame],
        "adjust": [name for name in options["adjust"] if name in frame],
        "forbid": [edge for edge in options["forbid"] if set(edge) <= set(frame)],
    }
