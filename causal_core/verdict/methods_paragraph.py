"""A methods paragraph, from what was run on one table."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from causal_core.effects.baseline import Baseline
from causal_core.effects.quantities import format_duration, format_time_label
from causal_core.effects.wording import describe_scales, describe_total_methods, list_baseline_terms
from causal_core.formatting import format_count, join_phrases
from causal_core.stats.deterministic import FourierTerm, LevelShift, filter_cycle_terms
from causal_core.verdict.diagnosis import Diagnosis, has_replicate_trends
from causal_core.verdict.finding import Finding
from causal_core.verdict.network import Network
from causal_core.verdict.rule import DecisionBasis
from causal_core.verdict.study import Study

_MAX_NAMES = 6


def write_methods_paragraph(network: Network, findings: Sequence[Finding], alpha: float) -> str:
    """Return the paragraph. It mentions only the steps that applied to this table."""
    study, constraints, config = network.study, network.constraints, network.study.config
    sentences = [
        _describe_question(study, constraints.target),
        *_describe_preparation(study),
        *_describe_tests(study),
    ]
    if any(finding.evidence.period > 1 for finding in findings):
        sentences.append(
            "Where one series was measured less often, leads within its period were not used for direction."
        )
    sentences += [
        f"The false discovery rate over the pairs was {alpha:g} (Benjamini and Hochberg), which gave each "
        f"direction a level of {np.exp(network.levels.mean):.2g}.",
        "A significant direction was claimed if its partial R² exceeded that of the reverse, unless the "
        "pair showed the signs of a common driver, and feedback if the two were within a factor of "
        f"{config.feedback_ratio:g} and either exceeded the contemporaneous partial R² or acted at single "
        "lags.",
    ]
    if any(finding.decision.basis is DecisionBasis.NOISE for finding in findings):
        sentences.append(
            "A contemporaneous link was oriented if only one additive noise model left independent residuals "
            "(HSIC; Peters et al. 2013)."
        )
    assumptions = [f"{cause} does not drive {effect}" for cause, effect in constraints.forbid]
    if constraints.external:
        assumptions.insert(0, f"nothing in the table drives {join_phrases(list(constraints.external))}")
    if assumptions:
        sentences.append(f"We assumed that {join_phrases(assumptions)}.")
    if assumed_count := sum(finding.is_assumed for finding in findings):
        sentences.append(f"The direction of {format_count(assumed_count, 'link')} rests on that.")
    estimator = "that VAR" if study.is_short_panel else "lag-augmented local projections (Jordà 2005)"
    is_prepared = any(scale.transforms for scale in study.sample.table.scales.values())
    sentences += [
        f"Sizes at one lag are impulse responses to a unit innovation in the cause, estimated by {estimator} "
        f"on the {'prepared' if is_prepared else 'original'} scales, with 95% heteroscedasticity-robust "
        "intervals that do not allow for the choice of lag. A one-way link's contemporaneous part is "
        "attributed to its cause.",
        *describe_total_methods([link.total for finding in findings for link in finding.links if link.total]),
        "The analysis is observational, and cannot rule out an unmeasured common driver.",
    ]
    return " ".join(filter(None, sentences))


def _describe_question(study: Study, target: str | None) -> str:
    sample, series_count = study.sample, len(study.diagnoses) - len(study.sample.adjustment.adjust)
    extent = f"{sample.row_count:,} rows"
    if sample.step_label:
        extent += f" at steps of {sample.step_label}"
    if sample.labels.dtype.kind == "M":
        labels = sample.labels[sample.is_selected]
        extent += f", {format_time_label(labels.min())} to {format_time_label(labels.max())}"
    if sample.is_pooled:
        extent += f", in {len(np.unique(sample.replicates))} replicates"
    question = (
        f"which of {series_count - 1} series drive {target}"
        if target
        else f"for links among {series_count} series"
    )
    sentence = f"We used WhoDrives to test {question} ({extent})."
    if sample.is_selected.all():
        return sentence
    rows = sample.selection_label or "chosen rows"
    return f"{sentence} Effects were judged only at the {rows}, with lags that reach outside them."


def _describe_preparation(study: Study) -> list[str]:
    tested = [study.diagnoses[index] for index in study.models]
    templates = {
        "Interpolated or repeated values of {} were not counted as measurements.": "imputed_count",
        "Isolated extreme values of {} were treated as missing.": "outlier_count",
        "We tested {} on a shifted logarithmic scale, chosen by Box–Cox likelihood.": "is_logged",
        "We tested {} in first differences.": "is_differenced",
    }
    untested = (series for series in study.diagnoses if series.flaw or series.copy_of)
    covariates = join_phrases(list(study.sample.adjustment.adjust))
    return [
        *describe_scales(study.sample.table.scales.values()),
        f"Every model held {covariates} fixed." if covariates else "",
        _fill_names("Left out as unsuitable, or as a copy of another series: {}.", untested),
        *(
            f"{join_phrases(list(identity.members))} form an exact linear identity."
            for identity in study.identities
        ),
        *(
            _fill_names(template, (series for series in tested if getattr(series, attribute)))
            for template, attribute in templates.items()
        ),
    ]


def _describe_tests(study: Study) -> list[str]:
    tested = [study.diagnoses[index] for index in study.models]
    conditioning = (
        "Each effect's other drivers were selected greedily, and a link was direct if it remained with "
        "them held fixed"
    )
    if study.is_short_panel:
        return [
            "For each ordered pair we ran a Wald test in a linear panel VAR with fixed effects for "
            "replicates and times, corrected for Nickell's bias by the method of moments (Breitung et al. "
            "2022). The link also had to be significant with a linear trend in each replicate.",
            f"{conditioning}." if len(tested) > 2 else "",
            "We also tested for contemporaneous dependence of the innovations.",
        ]
    names_by_terms = defaultdict(list)
    for series in tested:
        names_by_terms[_describe_terms(series)].append(series.name)
    terms = [f"{phrase} for {_join_names(names)}" for phrase, names in names_by_terms.items() if phrase]
    centring = "detrended" if has_replicate_trends(study.sample, study.config) else "centred"
    origin = (
        "chosen from the data"
        if study.sample.adjustment.trend is study.sample.adjustment.seasons is None
        else "used"
    )
    return [
        f"Each replicate was {centring}, and variances allowed for shocks that replicates share "
        "(Moulton 1986)."
        if study.sample.is_pooled
        else "",
        "Each series was modelled by an autoregression on single lags and widening windows, with "
        "polynomial terms chosen by forward selection.",
        f"The deterministic terms {origin} were {'; '.join(terms) or 'a constant alone'}.",
        "For each ordered pair, multi-horizon Granger tests (Dufour and Renault 1998) asked whether lags "
        f"of up to {format_duration(study.max_lag, study.sample.step_label)} of the cause add to that "
        f"model, at horizons that grew by a factor of {study.config.horizon_ratio}. They were score tests "
        "on Huber-weighted residuals, with a variance robust to heteroscedasticity and autocorrelation, "
        "and a weighted Bonferroni correction for the lags and nonlinear forms tried. The horizons were "
        "combined by the harmonic mean p-value (Wilson 2019).",
        f"{conditioning}, one step ahead." if len(tested) > 2 else "",
        "We also tested for an effect on the variance (Glejser), and for contemporaneous dependence of "
        "the innovations.",
    ]


def _describe_terms(series: Diagnosis) -> str:
    """Name the degree of a series' trend, its periods, its calendar factors and its level shifts."""
    cycles = filter_cycle_terms(series.terms)
    degrees = [term.degree for term in series.terms if isinstance(term, FourierTerm) and term not in cycles]
    phrases = list_baseline_terms(Baseline(max(degrees, default=0), cycles))
    phrases += [f"fixed effects for the {name}" for name in series.calendar_factors]
    if shift_count := sum(isinstance(term, LevelShift) for term in series.terms):
        phrases.append(format_count(shift_count, "level shift"))
    return join_phrases(phrases)


def _fill_names(template: str, diagnoses: Iterable[Diagnosis]) -> str:
    """Return ``template`` with the series' names, or nothing if there are none."""
    names = [series.name for series in diagnoses]
    return template.format(_join_names(names)) if names else ""


def _join_names(names: list[str]) -> str:
    return join_phrases(names) if len(names) <= _MAX_NAMES else f"{len(names)} series"
