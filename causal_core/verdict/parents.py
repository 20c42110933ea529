"""Step 5: select each effect's drivers, and test every cause with the other drivers held fixed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from causal_core.arrays import FloatArray
from causal_core.verdict.conditional_tests import EffectTester
from causal_core.verdict.granger import GrangerTests
from causal_core.verdict.study import Study

_SCREENING_LOG_P = np.log(0.5)
_WIDE_TABLE_SERIES = 25


class ParentSearch(NamedTuple):
    """One effect, the marginal test of each cause, and the causes that may be held fixed."""

    effect: int
    marginal: Mapping[int, GrangerTests]
    eligible: tuple[int, ...]


@dataclass(frozen=True)
class Parents:
    """Other series as causes of one effect.

    Attributes
    ----------
    indices : tuple of int
        The drivers, in the order of their selection.
    tests : mapping from a cause's index to GrangerTests
        With the other drivers held fixed.
    innovations : ndarray of shape (rows,)
        The residuals of the effect on its own past and its drivers.
    """

    indices: tuple[int, ...]
    tests: Mapping[int, GrangerTests]
    innovations: FloatArray = field(repr=False)

    def exclude(self, cause: int) -> tuple[int, ...]:
        """Return the drivers other than ``cause``."""
        return tuple(index for index in self.indices if index != cause)


def needs_retest(study: Study, marginal_log_p: float) -> bool:
    """Return whether to repeat a test with others held fixed. A wide table skips those that show nothing."""
    return len(study.models) - 1 <= _WIDE_TABLE_SERIES or marginal_log_p < _SCREENING_LOG_P


def select_parents(study: Study, log_level: float, search: ParentSearch) -> Parents:
    """Add the cause with the largest significant partial R² in turn, and then drop the redundant ones."""
    tester, config = EffectTester(study, search.effect), study.config
    max_count = min(config.max_parents, max(1, len(study.models[search.effect].rows) // config.rows_per_lag))
    causes = [cause for cause, tests in search.marginal.items() if needs_retest(study, tests.mean.log_p)]
    tests, is_current = dict(search.marginal), dict.fromkeys(causes, True)
    parents: tuple[int, ...] = ()

    def update_test(cause: int) -> None:
        conditional = tester.run_tests(cause, tuple(index for index in parents if index != cause))
        tests[cause], is_current[cause] = conditional if conditional.mean.row_count else tests[cause], True

    # Lazy greedy selection: a stale size is taken as an upper bound, so only the leader is tested again.
    while len(parents) < max_count:
        remaining = [cause for cause in search.eligible if cause in is_current and cause not in parents]
        significant = [cause for cause in remaining if tests[cause].mean.log_p < log_level]
        stale = [cause for cause in remaining if not is_current[cause]]
        if not significant and not stale:
            break
        leader = (
            max(significant, key=lambda cause: tests[cause].mean.one_step_r2) if significant else stale[0]
        )
        if is_current[leader]:
            parents, is_current = (*parents, leader), dict.fromkeys(causes, False) | {leader: True}
        else:
            update_test(leader)
    for cause in parents[::-1]:
        if not is_current[cause]:
            update_test(cause)
        if tests[cause].mean.log_p >= log_level:
            parents = tuple(index for index in parents if index != cause)
            is_current = dict.fromkeys(causes, False) | {cause: True}
    for cause in causes:
        if not is_current[cause]:
            update_test(cause)
    return Parents(parents, tests, tester.compute_innovations(parents))
