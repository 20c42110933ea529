"""Step 7: choose the controls of a local projection, and describe the verdict's graph to `effects`."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from causal_core.arrays import FloatArray, find_complete_rows
from causal_core.effects.local_projection import LocalProjection
from causal_core.effects.model import EffectModel, SeriesModel
from causal_core.effects.total import Specification, TotalEffect
from causal_core.stats.lags import find_usable_order
from causal_core.stats.regression import standardise
from causal_core.validation import InputError
from causal_core.verdict.design import RAW, Regression, Terms, build_lag_terms, build_polynomial_terms
from causal_core.verdict.diagnosis import has_replicate_trends, remove_replicate_levels
from causal_core.verdict.network import Network
from causal_core.verdict.short_panel import estimate_panel_response
from causal_core.verdict.study import Study

if TYPE_CHECKING:
    from causal_core.verdict.finding import Finding

_MAX_SCALE_RATIO = 1e300
_NOISE_FREE_FRACTION = 1e-4  # of the variance


def build_effect_model(network: Network, findings: Iterable[Finding]) -> EffectModel:
    """Collect the claimed arrows, and each series' measurements and deterministic terms."""
    study, sample = network.study, network.study.sample
    drivers, instant_edges, equivalents = defaultdict(list), set(), {}
    for finding in (
        finding for finding in findings if finding.is_tested and finding.outcome != "no evidence"
    ):
        evidence, directions = finding.evidence, finding.decision.directions
        is_instant = evidence.is_contemporaneous or finding.outcome == "indirect"
        for direction in (0, 1):
            cause, effect = finding.get_edge(direction)
            if direction in directions:
                drivers[effect].append(cause)
            if is_instant and 1 - direction not in directions and not finding.holds_effect_fixed(direction):
                instant_edges.add((cause, effect))
            if equivalent := evidence.directions[direction].equivalent:
                equivalents[cause, effect] = equivalent
    models = {}
    for index, name in enumerate(sample.names):
        tested_index = study.get_tested_index(index)
        diagnosis, parents = study.diagnoses[tested_index], network.parents.get(tested_index)
        baseline = replace(
            sample.adjustment.build_baseline(diagnosis.terms),
            calendar_factors=sample.get_calendar_cells(diagnosis.calendar_factors),
            has_replicate_trends=has_replicate_trends(sample, study.config),
        )
        predictors = tuple(sample.names[parent] for parent in parents.indices) if parents else ()
        original = diagnosis.name if tested_index != index else None
        models[name] = SeriesModel(baseline, tuple(drivers[name]), predictors, diagnosis.is_counter, original)
    usable = [diagnosis for diagnosis in study.diagnoses if len(diagnosis.measurements)]
    table = replace(
        sample.table,
        measurements={diagnosis.name: diagnosis.measurements for diagnosis in usable},
        repeated_rows={diagnosis.name: diagnosis.repeated_rows for diagnosis in usable},
    )
    fits: dict[Hashable, TotalEffect | None] = study.cache.get_or_compute("total effects", dict)
    return EffectModel(
        table, models, frozenset(instant_edges), equivalents, sample.adjustment.adjust, study.max_lag, fits
    )


def build_projection(
    study: Study, model: EffectModel, cause: int, effect: int, held: tuple[int, ...], present: tuple[int, ...]
) -> LocalProjection:
    """Fit the controls: the past of the series ``held``, and the present of those in ``present``."""
    sample, names = study.sample, (study.sample.names[cause], study.sample.names[effect])
    measurements, responses = (
        Specification(*names).build_input(model.table, names[0]),
        model.table.build_response(names[1]),
    )
    (x, x_scale), (_, y_scale) = standardise(measurements), standardise(responses)
    if not 1 / _MAX_SCALE_RATIO < y_scale / x_scale < _MAX_SCALE_RATIO:
        raise InputError(
            f"'{names[0]}' and '{names[1]}' differ in size by over 300 powers of ten, so no number can give "
            "the effect of one on the other. Change their units."
        )

    def centre(values: FloatArray) -> FloatArray:
        return remove_replicate_levels(values, sample, study.config)

    is_censored = model.table.scales[names[1]].find_censoring(responses).any()
    total = model.estimate_total(*names) if is_censored else None
    imputations = tuple(centre(values / y_scale) for values in total.imputations) if total else ()
    x, y = centre(x), np.mean(imputations, axis=0) if imputations else centre(responses / y_scale)
    tested = study.get_tested_index(cause), study.get_tested_index(effect)
    rows = find_complete_rows(x, before=find_usable_order(x, 2, find_complete_rows(x)))
    terms = _select_controls(study, *tested, held, present, len(rows))
    factors = [name for index in tested for name in study.models[index].calendar_factors]
    controls = Regression.from_terms(study.design, x[rows], rows, terms, factors)
    panel_response = partial(
        estimate_panel_response, study, cause, effect, held, is_instant=tested[1] not in present
    )
    return LocalProjection(
        *(model.table, *names, measurements, x, y, x_scale, y_scale, sample.segment_starts, rows),
        *(controls.fit.basis, controls.fixed_effects, study.max_lag, imputations),
        estimate_panel_response=panel_response if study.is_short_panel else None,
    )


def _select_controls(
    study: Study, cause: int, effect: int, held: Sequence[int], present: Sequence[int], row_count: int
) -> Terms:
    """Return the terms that leave only the cause's innovation, or its variation if it has no noise."""
    involved, source = dict.fromkeys([cause, effect, *held]), study.diagnoses[cause]
    rows_per_series = min(row_count, study.diagnoses[effect].measurement_count) // max(len(involved) - 1, 1)
    terms: Terms = source.terms + sum((build_lag_terms(index, [0], RAW) for index in present), ())
    terms += sum(
        (study.build_raw_history(index, rows_per_series) for index in involved if index != cause), ()
    )
    for index in (cause, effect):
        if not study.diagnoses[index].is_deterministic:
            terms += study.models[index].nonlinear_terms
    # A noise-free cause has no innovations, so its past must not absorb all of its variation.
    if source.linear_noise_fraction < _NOISE_FREE_FRACTION:
        terms += study.build_raw_history(cause, 0)
    elif not source.is_deterministic:
        terms += study.build_raw_history(cause, rows_per_series)
    if source.is_deterministic and effect in present:
        terms += build_polynomial_terms(effect, [0], 4, RAW)
    return terms
