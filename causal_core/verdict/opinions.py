"""Each method's own answer on a pair, and why the verdict did or did not rely on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from causal_core.effects.quantities import format_signed
from causal_core.graph import Graph
from causal_core.methods.cross_mapping.delta_nulls import delta_nulls
from causal_core.methods.cross_mapping.direction import select_shared_rows
from causal_core.methods.registry import Comparison, MethodSpec, list_methods
from causal_core.preprocessing.columns import Columns
from causal_core.validation import InputError
from causal_core.verdict import wording
from causal_core.verdict.finding import Finding
from causal_core.verdict.result import Verdict
from causal_core.verdict.rule import DecisionBasis


@dataclass(frozen=True)
class Opinion:
    """One method's answer on a pair.

    Attributes
    ----------
    method : str
        The method's title.
    answer : str
        Its answer, in words.
    relied_on : bool
        Whether the verdict uses it.
    why : str
        Why the verdict does or does not use it.
    graph : Graph or None
        The answer as edges. None for the verdict's own tests, and if the method cannot run.

    Examples
    --------
    >>> import causal_core as cc
    >>> verdict = cc.check(cc.simulate("shared_season"))
    >>> opinion = next(cc.opinions(verdict, verdict.findings[0]))
    >>> opinion.method, opinion.relied_on
    ('Prediction test', True)
    """

    method: str
    answer: str
    relied_on: bool
    why: str
    graph: Graph | None = field(default=None, repr=False)

    def __str__(self) -> str:
        status = "Relied on" if self.relied_on else "Not relied on"
        return f"{self.method}: {self.answer} {status}: {self.why}"


def opinions(verdict: Verdict, finding: Finding) -> Iterator[Opinion]:
    """Yield the verdict's own two tests of a pair, and then each registered method's answer.

    The registered methods run lazily, on the pair alone and on up to 5000 rows. Their answers are cached.

    Parameters
    ----------
    verdict : Verdict
    finding : Finding
        One of ``verdict.findings``. Nothing is yielded if the pair was not tested.

    Yields
    ------
    Opinion

    Examples
    --------
    >>> import causal_core as cc
    >>> verdict = cc.check(cc.simulate("shared_season"))
    >>> [opinion.method for opinion in cc.opinions(verdict, verdict.findings[0]) if opinion.relied_on]
    ['Prediction test', 'Independent noise']
    """
    if not finding.is_tested:
        return
    yield _describe_prediction_test(finding)
    yield _describe_noise_test(finding)

    pair_series = finding.evidence.series
    columns = Columns(finding.names, np.column_stack([series.measurements for series in pair_series]))
    try:
        pair = pd.DataFrame(select_shared_rows(columns, 0, 1), columns=list(finding.names))
    except InputError:
        return
    is_nonstationary = any(series.terms or series.has_unit_root for series in pair_series)
    cache = finding.network.study.cache
    for spec, comparison in _list_comparisons():
        cache_key = ("opinion", finding.indices, verdict.seed, spec.key)
        run_method = partial(_run_comparison, spec, comparison, pair, verdict.seed, is_nonstationary)
        yield cache.get_or_compute(cache_key, run_method)
        if comparison.sign_statistics:
            yield from cache.get_or_compute(
                (*cache_key, "signs"), partial(_test_signs, comparison, pair, verdict.seed)
            )


def tabulate_opinions(opinion_list: Sequence[Opinion]) -> pd.DataFrame:
    """Return a table for display, with a row for each opinion."""
    rows = [
        (opinion.method, opinion.answer, "Yes" if opinion.relied_on else "No", opinion.why)
        for opinion in opinion_list
    ]
    return pd.DataFrame(rows, columns=["Method", "Its answer", "Relied on", "Why"])


def _list_comparisons() -> list[tuple[MethodSpec, Comparison]]:
    """List the registered methods that the verdict is compared with, by rank."""
    entries = [
        (spec, spec.comparison) for spec in list_methods() if spec.comparison and spec.key != "verdict"
    ]
    return sorted(entries, key=lambda entry: entry[1].rank)


def _run_comparison(
    spec: MethodSpec, comparison: Comparison, pair: pd.DataFrame, seed: int, is_nonstationary: bool
) -> Opinion:
    """Run one method on the two columns of `pair`. An `InputError` becomes the opinion's reason."""
    model = comparison.options.get("model")
    title = f"{spec.title} ({model.upper()})" if model else spec.title
    try:
        graph = spec.run(pair, **{**spec.select_options(seed=seed), **comparison.options})
    except InputError as error:
        return Opinion(title, "It cannot run.", False, str(error))
    caveat = comparison.caveat or spec.assumptions
    if is_nonstationary and comparison.nonstationary_caveat:
        caveat = comparison.nonstationary_caveat
    return Opinion(title, graph.answer, False, caveat, graph)


def _test_signs(comparison: Comparison, pair: pd.DataFrame, seed: int) -> list[Opinion]:
    """Return the direction that each sign statistic names, and where it lies in its null distribution."""
    x, y = pair.columns
    try:
        tests = delta_nulls(pair[x], pair[y], seed=seed)
    except InputError:
        return []
    results = []
    for key, title in comparison.sign_statistics.items():
        test = tests[key]
        cause, effect = (x, y) if test.observed < 0 else (y, x)
        position = "outside" if test.is_outside_band else "within"
        reason = f"Unrelated series have a sign too, so it shows no direction. It is {position} their range."
        graph = Graph(method=title, names=(x, y), reason=reason, lags={(cause, effect): ()})
        results.append(
            Opinion(title, f"{cause} drives {effect} ({format_signed(test.observed)}).", False, reason, graph)
        )
    return results


def _describe_prediction_test(finding: Finding) -> Opinion:
    """Describe the tests of the conditional mean and variance, in both directions."""
    evidence, clauses = finding.evidence, []
    for direction, tests in enumerate(evidence.directions):
        cause, effect = finding.get_edge(direction)
        predicts_mean = evidence.predicts_mean(direction)
        verb = "predicts" if predicts_mean else "does not predict"
        clause = f"{cause} {verb} {effect} ({wording.format_p_value(tests.conditional.p_value)})"
        if not predicts_mean and evidence.predicts_variance(direction):
            clause += f", but how noisy it is ({wording.format_p_value(tests.variance.p_value)})"
        clauses.append(clause)
    reason = "It allows for curves, trends, cycles, breaks, uneven noise and the other series."
    return Opinion("Prediction test", "; ".join(clauses) + ".", True, reason)


def _describe_noise_test(finding: Finding) -> Opinion:
    """Describe the test of contemporaneous dependence between the two series' residuals."""
    test = finding.evidence.contemporaneous
    verb = "coincide" if finding.evidence.is_contemporaneous else "do not coincide"
    answer = f"The surprises {verb} ({wording.format_p_value(test.p_value)})."
    for cause, tests in zip(finding.names, finding.evidence.directions, strict=True):
        if tests.noise_p_value is not None:
            answer += (
                f" Independent noise if {cause} acts first: {wording.format_p_value(tests.noise_p_value)}."
            )
    reason = "It checks what the series share within one step, as they would under a hidden driver."
    if finding.decision.basis is DecisionBasis.NOISE:
        reason = "It is the only check that can order a link within one step."
    return Opinion("Independent noise", answer, True, reason)
