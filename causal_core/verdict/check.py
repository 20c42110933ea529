"""The verdict: who drives whom, by how much, how sure, and why. docs/verdict.md has the same steps."""

from collections.abc import Callable, Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import get_args

import pandas as pd
from numpy.typing import ArrayLike

from causal_core.effects.baseline import Adjustment
from causal_core.graph import Edge
from causal_core.parallel import ProgressCallback, run_parallel, scale_progress
from causal_core.preprocessing.columns import coerce_frame
from causal_core.preprocessing.row_selection import validate_selection
from causal_core.stats.blas import limit_blas_threads
from causal_core.validation import InputError, validate_float, validate_integer
from causal_core.verdict import wording
from causal_core.verdict.config import VerdictConfig
from causal_core.verdict.constraints import EdgeConstraints, validate_constraints
from causal_core.verdict.evidence import Evidence
from causal_core.verdict.finding import Finding, Outcome
from causal_core.verdict.network import Network, collect_evidence
from causal_core.verdict.projection import build_effect_model
from causal_core.verdict.result import Verdict
from causal_core.verdict.rule import Decision, DecisionBasis, decide_pair
from causal_core.verdict.sample import build_sample
from causal_core.verdict.study import IndexPair, prepare_study

MAX_SERIES, MAX_SERIES_WITH_TARGET = 150, 500
MAX_ROWS, MAX_LAG_LIMIT = 100_000, 1000
_MAX_PAIR_ROWS, _MAX_SERIES_ROWS = 12_000_000, 1_500_000  # pairs × rows, and series × rows with a target


@limit_blas_threads()
def check(
    data: pd.DataFrame | ArrayLike,
    *,
    target: str | None = None,
    external: Iterable[str] = (),
    forbid: Iterable[Edge] = (),
    when: ArrayLike | None = None,
    max_lag: int | None = None,
    trend: int | None = None,
    seasons: Iterable[float] | None = None,
    adjust: Iterable[str] = (),
    alpha: float = 0.05,
    seed: int = 0,
    config: VerdictConfig | None = None,
    reuse: Verdict | None = None,
    executor: Executor | None = None,
    progress: ProgressCallback | None = None,
    news: Callable[[str], object] | None = None,
) -> Verdict:
    """Say which series drives which and by how much, or that the data cannot tell.

    Parameters
    ----------
    data : DataFrame, Table, polars or Arrow table, or array of shape (times, series)
        Up to 150 series, or 500 with a target. Trends, seasons and gaps can stay in. Of a long table the
        last rows are used: 100,000 for up to 16 series, and fewer for more.
    target : str, optional
        Test only what drives this series.
    external : list of str
        Series that nothing else in the table drives.
    forbid : list of (cause, effect)
        Arrows that are impossible. A link whose other direction is ruled out gets its direction.
    when : array of bool, of shape (times,), optional
        Judge effects at these rows only. Their lags still reach outside.
    max_lag : int, optional
        The longest delay to try, in steps. By default it grows with the record, to 64 at 450 rows.
    trend : int, optional
        The degree of every series' polynomial trend, and 0 for none. By default it is chosen from the data.
    seasons : list of float, optional
        The periods of every series' cycles in steps, and [] for none. By default cycles and calendar
        patterns are chosen from the data.
    adjust : list of str
        Covariates whose present and past are held fixed in every model. They get no arrows themselves.
    alpha : float
        The false discovery rate over the pairs. It bounds the chance of any link among unrelated series.
    seed : int
        Fixes the surrogates of the other methods' answers. The verdict itself does not depend on it.
    config : VerdictConfig, optional
        The thresholds of the procedure.
    reuse : Verdict, optional
        An earlier verdict. If it had the same data, rows, lags, adjustments and ``config``, only the tests
        that the other options change are run. The result does not depend on it.
    executor : concurrent.futures.Executor, optional
        Where the work runs. The result does not depend on it.
    progress : callable, optional
        Called with the fraction that is done. An exception from it cancels the run.
    news : callable, optional
        Called with a sentence for each provisional result, as it arrives.

    Returns
    -------
    Verdict

    Examples
    --------
    >>> import causal_core as cc
    >>> check(cc.simulate("coupled_logistic", beta_xy=0.0, beta_yx=0.1)).edges
    {('X', 'Y')}
    >>> check(cc.simulate("shared_season")).finding("X", "Y").outcome
    'no evidence'
    """
    seed, alpha = validate_integer("seed", seed, 0), validate_float("alpha", alpha, 1e-12, 0.5)
    if not isinstance(config, VerdictConfig | None):
        raise InputError("config takes a VerdictConfig, or None.")
    if not isinstance(reuse, Verdict | None):
        raise InputError("reuse takes the result of an earlier check, or None.")
    frame, config = coerce_frame(data), config or VerdictConfig()
    adjustment = Adjustment.from_options(frame, trend, seasons, adjust)
    names = tuple(name for name in map(str, frame.columns) if name not in adjustment.adjust)
    if adjustment.adjust and len(names) < 2:
        raise InputError("adjust leaves fewer than two series to compare. Name fewer, or add a series.")
    constraints = validate_constraints(names, target, external, forbid)
    selection = validate_selection(when, data, len(frame))
    sample, dropped_count = build_sample(
        frame, selection, adjustment, _compute_max_rows(len(names), constraints)
    )
    if max_lag is not None:
        max_lag = validate_integer("max_lag", max_lag, 1, max(1, min(MAX_LAG_LIMIT, len(sample.values) // 3)))

    if (
        reuse
        and (reuse.max_lag, reuse.study.config) == (max_lag, config)
        and reuse.study.sample.equals(sample)
    ):
        study = reuse.study
    else:
        study = prepare_study(sample, config, max_lag, executor, scale_progress(progress, 0, 0.25))
    report_parents = (lambda *names: news(wording.describe_parents(*names))) if news else None
    network, evidence = collect_evidence(
        study, constraints, alpha, executor, scale_progress(progress, 0.25, 0.9), report_parents
    )
    items = [
        (pair, _get_pair_evidence(network, evidence, pair))
        for pair in combinations(sorted(map(sample.names.index, names)), 2)
        if any(constraints.includes_effect(sample.names[index]) for index in pair)
    ]
    results = run_parallel(
        partial(_decide_pair, network),
        items,
        executor=executor,
        progress=scale_progress(progress, 0.9, 1),
    )
    findings = [Finding(*result, pair, network) for (pair, _), result in zip(items, results, strict=True)]
    findings.sort(key=_get_sort_key)
    effect_model = build_effect_model(network, findings)
    findings = [replace(finding, effect_model=effect_model) for finding in findings]
    undecided = [finding for finding in findings if finding.outcome in ("unclear", "unsuitable")]
    return Verdict(
        method="Verdict",
        names=names,
        reason=" ".join(findings[0].reasons) if len(findings) == 1 else "Each pair has its own reasons.",
        decided=len(undecided) < len(findings),
        lags={edge: (lag,) for finding in findings for edge, lag in finding.lags.items()},
        unknown=frozenset(finding.names for finding in undecided),
        findings=tuple(findings),
        diagnoses=tuple(study.diagnoses[sample.names.index(name)] for name in names),
        notes=wording.describe_rows(sample, dropped_count),
        max_lag=max_lag,
        alpha=alpha,
        seed=seed,
        network=network,
        _frame=frame.astype(float).rename(columns=str),
        when=None if when is None else selection.mask.copy(),
    )


def _get_sort_key(finding: Finding) -> tuple[int, float]:
    """Order arrows first, then the other outcomes as `Outcome` lists them, and the largest of each first."""
    rank = 0 if finding.claimed_directions else get_args(Outcome).index(finding.outcome)
    return rank, -round(finding.partial_r2, 6)


def _compute_max_rows(series_count: int, constraints: EdgeConstraints) -> int:
    """Return the most rows to use, or refuse a table with too many series."""
    if series_count > MAX_SERIES_WITH_TARGET:
        raise InputError(
            f"The verdict takes up to {MAX_SERIES_WITH_TARGET} series, and there are {series_count}. "
            "Choose fewer."
        )
    if constraints.target is not None:
        return min(MAX_ROWS, _MAX_SERIES_ROWS // series_count)
    if series_count > MAX_SERIES:
        raise InputError(
            f"The verdict on every pair takes up to {MAX_SERIES} series, and there are {series_count}. Name "
            "a target, to ask what drives that one series, or choose fewer."
        )
    return min(MAX_ROWS, _MAX_PAIR_ROWS // max(series_count * (series_count - 1) // 2, 1))


def _get_pair_evidence(network: Network, tested: Mapping[IndexPair, Evidence], pair: IndexPair) -> Evidence:
    """Return the evidence on any pair, with the user's constraints. A copy gets its original's tests."""
    study, allows_edge = network.study, network.constraints.allows_edge
    first, second = map(study.get_tested_index, pair)
    series = study.diagnoses[pair[0]], study.diagnoses[pair[1]]
    evidence = tested.get((min(first, second), max(first, second))) or Evidence(
        series, network.marginal_levels, network.levels, identity=study.find_identity(first, second)
    )
    forward, backward = evidence.directions if first < second else evidence.directions[::-1]
    forward = replace(forward, is_allowed=allows_edge(series[0].name, series[1].name))
    backward = replace(backward, is_allowed=allows_edge(series[1].name, series[0].name))
    return replace(evidence, series=series, directions=(forward, backward))


def _decide_pair(network: Network, item: tuple[IndexPair, Evidence]) -> tuple[Evidence, Decision]:
    """Apply the rule, with the noise test where prediction gives no direction."""
    (pair, evidence), study, config = item, network.study, network.study.config
    decision = decide_pair(evidence, config)
    first, second = map(study.get_tested_index, pair)
    # An additive noise model cannot hold for a discrete or censored series, nor for a mean over a period.
    can_test_noise = not any(series.is_discrete or series.period > 1 for series in evidence.series)
    if evidence.is_contemporaneous and decision.basis is DecisionBasis.ASSUMED:
        edge = (first, second) if decision.directions == (0,) else (second, first)
        evidence = network.condition_on_neighbours(edge, evidence)
    elif (
        evidence.is_contemporaneous
        and decision.basis is DecisionBasis.UNCLEAR
        and evidence.contemporaneous.partial_r2 > config.min_noise_size
        and can_test_noise
        and not study.is_short_panel
    ):
        forward, backward = (
            replace(tests, noise_p_value=p_value)
            for tests, p_value in zip(evidence.directions, network.test_noise((first, second)), strict=True)
        )
        evidence = replace(evidence, directions=(forward, backward))
    return evidence, decide_pair(evidence, config)
