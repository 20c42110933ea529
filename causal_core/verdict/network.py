"""Run steps 3 to 5 over a table, and collect each pair's evidence."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import numpy as np

from causal_core.arrays import FloatArray
from causal_core.parallel import ProgressCallback, map_parallel, run_parallel, scale_progress
from causal_core.stats.correlation import compute_pairwise_correlations
from causal_core.stats.multiple_testing import find_step_up_level
from causal_core.verdict.conditional_tests import EffectTester
from causal_core.verdict.constraints import EdgeConstraints
from causal_core.verdict.contemporaneous import (
    ContemporaneousTest,
    compute_noise_p_value,
    run_contemporaneous_test,
)
from causal_core.verdict.design import RAW, Regression
from causal_core.verdict.evidence import DirectionTests, Evidence, Levels
from causal_core.verdict.granger import GrangerTests
from causal_core.verdict.mixed_frequency import sum_over_windows
from causal_core.verdict.parents import Parents, ParentSearch, needs_retest, select_parents
from causal_core.verdict.score import screen_interactions
from causal_core.verdict.study import IndexPair, Study

_MAX_CONTROLS = 3  # series whose innovations a contemporaneous test holds fixed
_MAX_EXPANDED_CAUSES = 20  # of a target's causes, this many have their own drivers selected
_CAUSES_PER_TASK = 50
_MIN_THREADED_ROWS = 2500  # a test on fewer rows is mostly Python, and threads contend for the GIL


@dataclass(frozen=True)
class Network:
    """Each effect's parents, and the correlations of their innovations.

    Attributes
    ----------
    marginal : mapping from (cause, effect) to GrangerTests
    marginal_levels, levels : Levels
        For the tests of a pair alone, and for the conditional ones.
    innovation_correlations : ndarray of shape (series, series)
        Absolute values, with zeros on the diagonal.
    """

    study: Study
    constraints: EdgeConstraints
    marginal: Mapping[IndexPair, GrangerTests]
    parents: Mapping[int, Parents]
    innovation_correlations: FloatArray
    marginal_levels: Levels
    levels: Levels

    def select_controls(self, pair: IndexPair) -> list[int]:
        """Return the series that are closer to both than they are to each other, as in the PC algorithm."""
        closeness = self.innovation_correlations[list(pair)].min(axis=0)
        return [
            index
            for index in np.argsort(-closeness, kind="stable")[:_MAX_CONTROLS].tolist()
            if closeness[index] > self.innovation_correlations[pair]
            and not any(self.study.find_identity(index, member) for member in pair)
        ]

    def test_contemporaneous(self, pair: IndexPair) -> ContemporaneousTest:
        """Test the pair's innovations, with its drivers and the controls held fixed."""
        marginal = _test_marginal_contemporaneous(self.study, pair)
        directions = self.marginal[pair].mean, self.marginal[pair[::-1]].mean
        is_leading = any(test.log_p < self.marginal_levels.mean for test in directions)
        if not (is_leading or needs_retest(self.study, marginal.log_p)):
            return marginal
        return self._test_given_parents([*pair, *self.select_controls(pair)])

    def _test_given_parents(self, indices: list[int]) -> ContemporaneousTest:
        held = [self.parents[index].indices for index in indices]
        return _test_innovations(
            self.study, indices, held, [self.parents[index].innovations for index in indices]
        )

    def condition_on_neighbours(self, edge: IndexPair, evidence: Evidence) -> Evidence:
        """Repeat the contemporaneous test of an edge, given the series that are closer to its effect."""
        (cause, effect), closeness = edge, self.innovation_correlations[edge[1]]
        closest = np.argsort(-closeness, kind="stable")[:_MAX_CONTROLS].tolist()
        names, allows_edge = self.study.sample.names, self.constraints.allows_edge
        controls = [
            index
            for index in closest
            if closeness[index] > closeness[cause] and allows_edge(names[index], names[effect])
        ]
        if not controls:
            return evidence
        test = self._test_given_parents([cause, effect, *controls])
        if test.log_p < self.levels.contemporaneous:
            return evidence
        held = tuple(sorted({*evidence.held, *(names[index] for index in controls)}))
        return replace(evidence, contemporaneous=test, held=held)

    def collect_directions(self, item: tuple[int, dict[int, bool]]) -> dict[IndexPair, DirectionTests]:
        """Complete the tests into one effect. ``item`` maps each cause to whether it is contemporaneous."""
        effect, causes = item
        tester = EffectTester(self.study, effect)
        names = self.study.sample.names
        tests = {cause: self._complete_direction(tester, cause, causes[cause]) for cause in causes}
        equivalents = {tests[cause].equivalent: names[cause] for cause in causes if tests[cause].equivalent}
        # With a target, the other effects are tested only as its reverse directions, which get no score.
        is_asked = self.constraints.includes_effect(names[effect])
        z_scores = screen_interactions(self.study, effect) if is_asked else np.zeros(len(names))
        return {
            (cause, effect): replace(
                result,
                equivalent=result.equivalent or equivalents.get(names[cause]),
                interaction_z=float(z_scores[cause]),
            )
            for cause, result in tests.items()
        }

    def test_noise(self, pair: IndexPair) -> tuple[float, ...]:
        """Return the p-value of the additive noise model in each direction."""
        study = self.study
        rows = np.intersect1d(study.models[pair[0]].rows, study.models[pair[1]].rows, assume_unique=True)
        involved = sorted({*pair, *self.parents[pair[0]].indices, *self.parents[pair[1]].indices})
        terms = sum((study.build_raw_history(index, len(rows)) for index in involved), ())
        factors = [name for index in pair for name in study.models[index].calendar_factors]

        def compute_p_values() -> tuple[float, ...]:
            # A logarithm of either series would favour one order, so both are on their own scales.
            models = [
                Regression.from_terms(
                    study.design, study.models[index].transforms[RAW, rows], rows, terms, factors
                )
                for index in pair
            ]
            return tuple(
                compute_noise_p_value(
                    models[1 - direction], pair[direction], models[direction].fit.residuals, study.config
                )
                for direction in (0, 1)
            )

        return study.cache.get_or_compute(("noise", pair, terms), compute_p_values)

    def _complete_direction(
        self, tester: EffectTester, cause: int, is_contemporaneous: bool
    ) -> DirectionTests:
        study, effect, names = self.study, tester.effect, self.study.sample.names
        held, (test, variance) = self.parents[effect].exclude(cause), self.parents[effect].tests[cause]
        tests = DirectionTests(
            self.marginal[cause, effect].mean,
            test,
            variance,
            tuple(names[index] for index in held),
        )
        if (
            tests.marginal.log_p
            < self.levels.mean
            <= test.log_p
            < min(tests.marginal.one_step_log_p, np.log(study.config.hint_level))
        ):
            # The held series take nothing from the one-step test, so the longer horizons' evidence stands.
            return replace(tests, conditional=replace(test, log_p=tests.marginal.log_p))
        if test.log_p >= self.levels.mean:
            return tests
        if (mediator := self._find_mediator(cause, effect)) is not None:
            mediated = tester.run_tests(cause, tuple(dict.fromkeys((*held, mediator))), (mediator,)).mean
            if mediated.log_p >= self.levels.mean:
                return replace(tests, conditional=mediated, held=(*tests.held, names[mediator]))
        is_instant = (
            is_contemporaneous
            and study.diagnoses[cause].period == 1
            and tester.run_tests(cause, held, (cause,)).mean.log_p >= self.levels.mean
        )
        equivalent = (
            self._find_equivalent_predictor(tester, cause) if cause in self.parents[effect].indices else None
        )
        return replace(tests, is_instant=is_instant, equivalent=equivalent)

    def _find_mediator(self, cause: int, effect: int) -> int | None:
        """Return a series that the cause drives more strongly, and that may relay it within a step."""
        test, closeness = self.parents[effect].tests[cause].mean, self.innovation_correlations[effect]
        threshold = max(closeness[cause], 3 / np.sqrt(test.row_count))
        mediators = [
            index
            for index, parents in self.parents.items()
            if cause in parents.indices
            and (index, effect) in self.marginal
            and parents.tests[cause].mean.one_step_r2 > test.one_step_r2
            and closeness[index] > threshold
            and not self.study.find_identity(index, effect)
        ]
        return max(mediators, key=closeness.__getitem__, default=None)

    def _find_equivalent_predictor(self, tester: EffectTester, cause: int) -> str | None:
        """Return a series that the cause makes redundant, and that makes the cause redundant in turn."""
        effect, parents, names = tester.effect, self.parents[tester.effect], self.study.sample.names
        size = self.marginal[cause, effect].mean.partial_r2
        size_differences = {
            other: abs(self.marginal[other, effect].mean.partial_r2 - size)
            for other, tests in parents.tests.items()
            if self.marginal[other, effect].mean.log_p < self.marginal_levels.mean <= tests.mean.log_p
            and self.constraints.allows_edge(names[other], names[effect])
            and other != cause
        }
        if not size_differences:
            return None
        rival = min(size_differences, key=size_differences.__getitem__)
        test = tester.run_tests(cause, (*parents.exclude(cause), rival)).mean
        return names[rival] if test.p_value > self.study.config.hint_level else None


def collect_evidence(
    study: Study,
    constraints: EdgeConstraints,
    alpha: float,
    executor: Executor | None,
    progress: ProgressCallback | None,
    report_parents: Callable[[str, list[str]], object] | None,
) -> tuple[Network, dict[IndexPair, Evidence]]:
    """Return the network, and the evidence on each pair of tested series that the question concerns."""
    names, tested = study.sample.names, list(study.models)
    target = None if constraints.target is None else study.get_tested_index(names.index(constraints.target))
    all_pairs = [pair for pair in combinations(tested, 2) if not study.find_identity(*pair)]
    pairs = [pair for pair in all_pairs if target is None or target in pair]
    is_serial = study.sample.row_count < _MIN_THREADED_ROWS

    def run_stage[Item, Result](
        function: Callable[[Item], Result], items: Sequence[Item], *span: float
    ) -> list[Result]:
        return run_parallel(
            function, items, executor=executor, progress=scale_progress(progress, *span), is_serial=is_serial
        )

    def run_marginal_tests(edges: Iterable[IndexPair], *span: float) -> dict[IndexPair, GrangerTests]:
        tasks = [
            (effect, causes[start : start + _CAUSES_PER_TASK])
            for effect, causes in _group_by_effect(edges).items()
            for start in range(0, len(causes), _CAUSES_PER_TASK)
        ]
        results = run_stage(partial(_run_marginal_tests, study), tasks, *span)
        return {edge: tests for result in results for edge, tests in result.items()}

    # Is there a link? The pair alone answers that.
    edges = [*pairs, *(pair[::-1] for pair in pairs)]
    marginal = run_marginal_tests(edges, 0, 0.3)
    marginal_contemporaneous = run_stage(partial(_test_marginal_contemporaneous, study), pairs, 0.3, 0.35)
    marginal_levels = _choose_levels(pairs, marginal, marginal_contemporaneous, alpha)
    if target is not None:
        # The reverse of an edge is tested as in a whole table, or another driver could pass for feedback.
        log_p = {cause: marginal[cause, effect].mean.log_p for cause, effect in edges if effect == target}
        expanded = [cause for cause in log_p if marginal[target, cause].mean.log_p < marginal_levels.mean]
        expanded = sorted(expanded, key=log_p.__getitem__)[:_MAX_EXPANDED_CAUSES]
        more_edges = (edge for pair in all_pairs for edge in (pair, pair[::-1]) if edge[1] in expanded)
        marginal |= run_marginal_tests(more_edges, 0.35, 0.4)

    # Is it direct? Each effect's other drivers are held fixed.
    searches = [
        ParentSearch(
            effect,
            {cause: marginal[cause, effect] for cause in causes},
            tuple(cause for cause in causes if _is_eligible(study, constraints, marginal, cause, effect)),
        )
        for effect, causes in _group_by_effect(marginal).items()
    ]
    parents, report_progress = {}, scale_progress(progress, 0.4, 0.8)
    results = map_parallel(
        partial(select_parents, study, marginal_levels.mean), searches, executor=executor, is_serial=is_serial
    )
    for search, result in zip(searches, results, strict=True):
        parents[search.effect] = result
        if report_progress:
            report_progress(len(parents) / len(searches))
        if report_parents and target in (None, search.effect):
            report_parents(names[search.effect], [names[index] for index in result.indices])
    correlations = _correlate_innovations(parents, len(names))
    network = Network(study, constraints, marginal, parents, correlations, marginal_levels, marginal_levels)
    contemporaneous = run_stage(network.test_contemporaneous, pairs, 0.8, 0.85)
    conditional = {(cause, effect): parents[effect].tests[cause] for cause, effect in edges}
    network = replace(network, levels=_choose_levels(pairs, conditional, contemporaneous, alpha))

    tasks: dict[int, dict[int, bool]] = defaultdict(dict)
    for (first, second), test in zip(pairs, contemporaneous, strict=True):
        tasks[first][second] = tasks[second][first] = test.log_p < network.levels.contemporaneous
    results_by_effect = run_stage(network.collect_directions, list(tasks.items()), 0.85, 1)
    directions = {edge: tests for result in results_by_effect for edge, tests in result.items()}
    evidence = {}
    for pair, marginal_test, test in zip(pairs, marginal_contemporaneous, contemporaneous, strict=True):
        forward, backward = directions[pair], directions[pair[::-1]]
        held = {*forward.held, *backward.held}
        if marginal_test.log_p < marginal_levels.contemporaneous:
            held |= {names[index] for index in network.select_controls(pair)}
        series = study.diagnoses[pair[0]], study.diagnoses[pair[1]]
        period = study.find_ambiguous_period(*pair)
        evidence[pair] = Evidence(
            series,
            marginal_levels,
            network.levels,
            (forward, backward),
            marginal_test,
            test,
            tuple(sorted(held)),
            period,
        )
    return network, evidence


def _group_by_effect(edges: Iterable[IndexPair]) -> dict[int, list[int]]:
    causes = defaultdict(list)
    for cause, effect in sorted(edges, key=lambda edge: edge[::-1]):
        causes[effect].append(cause)
    return causes


def _run_marginal_tests(study: Study, task: tuple[int, list[int]]) -> dict[IndexPair, GrangerTests]:
    effect, causes = task
    tester = EffectTester(study, effect)
    return {(cause, effect): tester.run_tests(cause) for cause in causes}


def _test_marginal_contemporaneous(study: Study, pair: IndexPair) -> ContemporaneousTest:
    innovations = [
        EffectTester(study, index).compute_innovations(())
        if study.is_short_panel
        else study.models[index].innovations
        for index in pair
    ]
    return _test_innovations(study, pair, [(), ()], innovations)


def _test_innovations(
    study: Study, indices: Sequence[int], held: Sequence[tuple[int, ...]], innovations: Sequence[FloatArray]
) -> ContemporaneousTest:
    """Test the first two of ``indices``, given the rest. ``held`` has the series behind each innovation."""

    def compute_test() -> ContemporaneousTest:
        first, second = indices[:2]
        pairs = [innovations[:2]]
        if (period := study.find_ambiguous_period(first, second)) > 1:
            slow, fast = innovations[:2] if study.diagnoses[first].period == period else innovations[1::-1]
            pairs += [(slow, sums) for sums in sum_over_windows(fast, period)]
        absorbed_count = study.count_shared_effects(first, second)
        tests = [
            run_contemporaneous_test(study.sample, study.config, pair, innovations[2:], absorbed_count)
            for pair in pairs
        ]
        best = min(tests, key=lambda test: test.log_p)
        return replace(best, log_p=min(best.log_p + float(np.log(len(tests))), 0.0))

    return study.cache.get_or_compute(("contemporaneous", *zip(indices, held, strict=True)), compute_test)


def _choose_levels(
    pairs: Sequence[IndexPair],
    granger: Mapping[IndexPair, GrangerTests],
    contemporaneous: Sequence[ContemporaneousTest],
    alpha: float,
) -> Levels:
    """Apply Benjamini and Hochberg's procedure to the pairs, and Bonferroni's to the tests of each."""
    weights, log_p_values = Levels.from_pair_level(0.0), []
    for pair, test in zip(pairs, contemporaneous, strict=True):
        log_p = test.log_p - weights.contemporaneous
        for mean, variance in (granger[pair], granger[pair[::-1]]):
            log_p = min(log_p, mean.log_p - weights.mean, variance.log_p - weights.variance)
        log_p_values.append(log_p)
    return Levels.from_pair_level(float(np.log(find_step_up_level(np.exp(log_p_values), alpha))))


def _is_eligible(
    study: Study,
    constraints: EdgeConstraints,
    marginal: Mapping[IndexPair, GrangerTests],
    cause: int,
    effect: int,
) -> bool:
    """Return whether ``cause`` may be held fixed. An effect of ``effect`` may not: it would mask a driver."""
    cause_name, effect_name = study.sample.names[cause], study.sample.names[effect]
    forward, backward = marginal[cause, effect].mean, marginal.get((effect, cause), GrangerTests()).mean
    is_descendant = (
        constraints.allows_edge(effect_name, cause_name)
        and backward.log_p < forward.log_p
        and backward.partial_r2 > study.config.feedback_ratio * forward.partial_r2
    )
    return constraints.allows_edge(cause_name, effect_name) and not is_descendant


def _correlate_innovations(parents: Mapping[int, Parents], series_count: int) -> FloatArray:
    correlations = np.zeros((series_count, series_count))
    if parents:
        innovations = np.array([result.innovations for result in parents.values()])
        correlations[np.ix_(list(parents), list(parents))] = np.abs(
            compute_pairwise_correlations(innovations)[0]
        )
    np.fill_diagonal(correlations, 0)
    return correlations
