"""Run the arms of a simulated experiment repeatedly, and grade their outcome rates against the paper."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import lru_cache, partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from causal_core.graph import Edge
from causal_core.studies.papers.entry import Replication, build_job_grid, collect_job_results
from causal_core.studies.papers.grading import MATCH_DESCRIPTIONS, Comparison, Match, Result, grade_difference
from causal_core.studies.papers.panels import OUTCOMES, Panel
from causal_core.studies.timino_experiments import (
    DEFAULT_MAX_LAG,
    compute_distance,
    generate_dataset,
    is_timino_variant,
    run_variant,
    summarize_distances,
)

SLOW_RUN_DIVISOR = 4  # a slow arm runs on ceil(runs / SLOW_RUN_DIVISOR) datasets
# The minimum rates for an outcome that the paper states without qualification, or as "mostly".
UNQUALIFIED_PERCENT = 90
MAJORITY_PERCENT = 50
# With fewer runs, an interval is so wide that it is compatible with almost any published rate.
MIN_GRADED_RUNS = 20
_PUBLISHED_RUN_COUNT = 100
_EDGES_BY_LABEL = {"X drives Y": ("X", "Y"), "Y drives X": ("Y", "X")}
_NOT_CORRECT = "wrong or undecided"

ArmSummary = Mapping[str, Any]  # the result of summarize_runs
RunResult = tuple[int | None, set[Edge]]  # the Hamming distance (None if undecided) and the estimated edges
_VersionKey = tuple[str, bool]  # an arm's name, and whether it runs as published


@dataclass(frozen=True)
class Claim:
    """A statement of the paper about one arm.

    Attributes
    ----------
    published : str
        The statement.
    format_summary : callable
        Formats the corresponding values of an arm's summary.
    grade_summary : callable
        Grades an arm's summary against the statement.
    """

    published: str
    format_summary: Callable[[ArmSummary], str]
    grade_summary: Callable[[ArmSummary], Match]


@dataclass(frozen=True)
class Arm:
    """One method at one setting of an experiment.

    Attributes
    ----------
    method : str
        A key of ``timino_experiments.VARIANTS``.
    claims : tuple of Claim
    setting_label : str
        Describes ``options`` in the arm's name.
    options : mapping
        Keyword arguments for ``generate_data``.
    max_lag : int
        For the run as published. With its additions, TiMINo always uses the default.
    is_slow : bool
        Whether the arm runs last, on fewer datasets.
    generate_data : callable
        Has the signature of `generate_dataset`.
    """

    method: str
    claims: tuple[Claim, ...] = ()
    setting_label: str = ""
    options: Mapping[str, Any] = field(default_factory=dict)
    max_lag: int = DEFAULT_MAX_LAG
    is_slow: bool = False
    generate_data: Callable[..., tuple[pd.DataFrame, set[Edge]]] = generate_dataset

    @property
    def name(self) -> str:
        """The label of the arm's row, which is unique within an experiment."""
        parts = [self.method]
        if self.setting_label:
            parts.append(self.setting_label)
        if self.max_lag != DEFAULT_MAX_LAG:
            parts.append(f"order {self.max_lag}")
        return "; ".join(parts)


# Each redraw of a partial result needs hundreds of intervals, and most of them repeat.
@lru_cache(maxsize=4096)
def compute_wilson_interval(success_count: int, run_count: int) -> tuple[float, float]:
    """Compute the 95% Wilson score interval of a proportion, in percent.

    Examples
    --------
    >>> [round(limit) for limit in compute_wilson_interval(83, 100)]
    [74, 89]
    """
    from scipy.stats import binomtest  # slow to import

    # The null proportion does not affect the interval. At the observed one, SciPy skips the p-value.
    test = binomtest(success_count, run_count, p=success_count / run_count)
    interval = test.proportion_ci(method="wilson")
    return 100 * float(interval.low), 100 * float(interval.high)


def build_experiment(
    number: int,
    arms: Sequence[Arm],
    build_panels: Callable[[pd.DataFrame], Sequence[Sequence[Panel]]],
    runs: int,
    *,
    with_additions: bool = True,
) -> Replication:
    """Build the replication that runs all arms of an experiment with the same seeds.

    The fast arms run first and in one grid, so that a partial result has equally many runs of each.

    Parameters
    ----------
    number : int
        The experiment, from 1 to 6.
    arms : sequence of Arm
    build_panels : callable
        Builds the rows of panels from the table of summaries.
    runs : int
        The number of datasets for a fast arm.
    with_additions : bool
        Whether each TiMINo arm with a claim also runs with the default additions, in a separate row.
    """
    groups = [([arm for arm in arms if not arm.is_slow], runs)]
    groups += [([arm], math.ceil(runs / SLOW_RUN_DIVISOR)) for arm in arms if arm.is_slow]
    grids = [
        build_job_grid(run_count, partial(_run_versions, number, _list_versions(group, with_additions)))
        for group, run_count in groups
    ]

    def build_result() -> Result:
        jobs = [job for grid in grids for job in collect_job_results(grid)]
        summaries = _summarize_versions(arms, jobs)
        table = pd.DataFrame(summaries.values(), pd.Index([name for name, _ in summaries], name="arm"))
        return Result(build_panels(table), _compare_claims(arms, summaries), table)

    return Replication(grids, build_result, requires_all_grids=False)


def _list_versions(arms: Sequence[Arm], with_additions: bool) -> list[tuple[Arm, bool]]:
    """Pair each arm with each value of ``published`` that it runs with."""
    versions = []
    for arm in arms:
        picklable_arm = replace(arm, claims=())  # claims hold closures, which cannot go to a worker process
        versions.append((picklable_arm, True))
        if with_additions and arm.claims and is_timino_variant(arm.method):
            versions.append((picklable_arm, False))
    return versions


def _run_versions(
    number: int, versions: Sequence[tuple[Arm, bool]], seed: int
) -> dict[_VersionKey, RunResult]:
    results = {}
    for arm, published in versions:
        frame, true_edges = arm.generate_data(number, seed, **arm.options)
        max_lag = arm.max_lag if published else DEFAULT_MAX_LAG
        graph = run_variant(arm.method, frame, max_lag=max_lag, published=published)
        results[arm.name, published] = compute_distance(graph, true_edges), graph.edges
    return results


def _summarize_versions(
    arms: Sequence[Arm], jobs: Sequence[Mapping[_VersionKey, RunResult]]
) -> dict[_VersionKey, ArmSummary]:
    """Summarise each version of each arm that has at least one completed run."""
    summaries: dict[_VersionKey, ArmSummary] = {}
    for arm in arms:
        for published in (True, False):
            key = arm.name, published
            if results := [job[key] for job in jobs if key in job]:
                labels = {"method": arm.method, "published": published, **arm.options}
                summaries[key] = labels | summarize_runs(results)
    return summaries


def _compare_claims(arms: Sequence[Arm], summaries: Mapping[_VersionKey, ArmSummary]) -> list[Comparison]:
    comparisons = []
    for arm in arms:
        as_published = summaries.get((arm.name, True))
        with_additions = summaries.get((arm.name, False))
        if as_published is None:
            continue
        comparisons += [
            Comparison(
                arm.name,
                claim.published,
                claim.format_summary(as_published),
                claim.grade_summary(as_published),
                claim.format_summary(with_additions) if with_additions else "",
            )
            for claim in arm.claims
        ]
    return comparisons


def summarize_runs(results: Sequence[RunResult]) -> dict[str, float]:
    """Compute an arm's outcome rates and mean distance, with 95% confidence intervals.

    Returns
    -------
    dict of str to float
        "runs"; the percentage of runs with each outcome and each edge; and "SHD", the mean structural
        Hamming distance of the decided runs. The keys ending in " low" and " high" hold the limits.
    """
    distances = [distance for distance, _ in results]
    score = summarize_distances(distances)
    rates = {outcome: getattr(score, outcome) for outcome in OUTCOMES} | {_NOT_CORRECT: 100 - score.correct}
    for label, edge in _EDGES_BY_LABEL.items():
        rates[label] = 100 * np.mean([edge in edges for _, edges in results])

    summary: dict[str, float] = {"runs": score.runs}
    for name, rate in rates.items():
        low, high = compute_wilson_interval(round(rate * score.runs / 100), score.runs)
        summary |= {name: rate, f"{name} low": low, f"{name} high": high}
    margin = _compute_mean_margin([distance for distance in distances if distance is not None])
    return summary | {
        "SHD": score.hamming,
        "SHD low": max(score.hamming - margin, 0),
        "SHD high": score.hamming + margin,
    }


def _compute_mean_margin(distances: Sequence[int]) -> float:
    """Return the half-width of the 95% t interval of the mean, or NaN for fewer than two values."""
    sample_size = len(distances)
    if sample_size < 2:
        return np.nan
    # Adding 1 / sample_size keeps the interval from having zero width when a few distances are equal.
    variance = np.var(distances, ddof=1) + 1 / sample_size
    return stdtrit(sample_size - 1, 0.975) * np.sqrt(variance / sample_size)


def build_rate_claim(**published_rates: float) -> Claim:
    """Build the claim that outcomes occur at the given percentages. The worst match sets the grade."""

    def grade_outcome(summary: ArmSummary, outcome: str) -> Match:
        replicated, published = summary[outcome], published_rates[outcome]
        published_count = round(published * _PUBLISHED_RUN_COUNT / 100)
        published_low, published_high = compute_wilson_interval(published_count, _PUBLISHED_RUN_COUNT)
        if replicated < published:
            replicated_limit, published_limit = summary[f"{outcome} high"], published_low
        else:
            replicated_limit, published_limit = summary[f"{outcome} low"], published_high
        return grade_difference(
            replicated - published, abs(replicated_limit - replicated), abs(published_limit - published)
        )

    def grade_summary(summary: ArmSummary) -> Match:
        matches = (grade_outcome(summary, outcome) for outcome in published_rates)
        return _require_sample_size(max(matches, key=list(MATCH_DESCRIPTIONS).index), summary["runs"])

    statement = ", ".join(f"{rate:g}% {outcome}" for outcome, rate in published_rates.items() if rate)
    return Claim(statement, partial(_format_outcome_rates, outcomes=list(published_rates)), grade_summary)


def build_outcome_claim(
    outcome: str, statement: str = "", *, min_percent: float = UNQUALIFIED_PERCENT
) -> Claim:
    """Build the claim that ``outcome`` occurs in at least ``min_percent`` of the runs.

    ``outcome`` is a rate's key in `summarize_runs`. It is also the default for the paper's ``statement``.
    """

    def format_summary(summary: ArmSummary) -> str:
        if outcome in _EDGES_BY_LABEL:
            return f"“{outcome}” in {_format_rate(summary, outcome)} of {summary['runs']}"
        return _format_outcome_rates(summary)

    def grade_summary(summary: ArmSummary) -> Match:
        if summary[f"{outcome} high"] < min_percent:
            return "differs"
        return _require_sample_size("agrees" if summary[outcome] >= min_percent else "close", summary["runs"])

    return Claim(statement or outcome, format_summary, grade_summary)


def build_distance_claim(published_distance: float, *, undecided_percent: float = 0) -> Claim:
    """Build the claim that the decided runs have the given mean structural Hamming distance.

    The paper reports no variance, so its runs are assumed to have that of the replication.
    """
    published_decided_count = _PUBLISHED_RUN_COUNT * (100 - undecided_percent) / 100

    def grade_summary(summary: ArmSummary) -> Match:
        decided_count = summary["runs"] * (100 - summary["undecided"]) / 100
        if round(decided_count) < 2:
            return "not graded"
        margin = summary["SHD high"] - summary["SHD"]
        published_margin = margin * np.sqrt(decided_count / published_decided_count)
        match = grade_difference(summary["SHD"] - published_distance, margin, published_margin)
        return _require_sample_size(match, summary["runs"])

    return Claim(f"SHD {published_distance:g}", _format_distance, grade_summary)


def _require_sample_size(match: Match, run_count: int) -> Match:
    """Return "not graded" below ``MIN_GRADED_RUNS``, unless even so few runs contradict the paper."""
    return match if run_count >= MIN_GRADED_RUNS or match == "differs" else "not graded"


def _format_rate(summary: ArmSummary, name: str) -> str:
    return f"{summary[name]:.0f}% ({summary[f'{name} low']:.0f}–{summary[f'{name} high']:.0f})"


def _format_outcome_rates(summary: ArmSummary, outcomes: Sequence[str] = OUTCOMES) -> str:
    """Format the rates of those ``outcomes`` that occurred, or of all if none did."""
    selected = [outcome for outcome in outcomes if summary[outcome]] or outcomes
    rates = ", ".join(f"{_format_rate(summary, outcome)} {outcome}" for outcome in selected)
    return f"{rates}, of {summary['runs']}"


def _format_distance(summary: ArmSummary) -> str:
    if np.isnan(summary["SHD high"]):
        return "too few decided runs for an SHD"
    return f"SHD {summary['SHD']:.2f} ({summary['SHD low']:.2f}–{summary['SHD high']:.2f})"


NEVER_CORRECT = build_outcome_claim(_NOT_CORRECT)
NOT_TRIED = Claim(
    "not tried",
    lambda summary: f"{_format_distance(summary)}; {_format_outcome_rates(summary)}",
    lambda summary: "not graded",
)
