"""The adjacencies of the time series graph: Algorithms 1 and 2 of the paper."""

from collections.abc import Collection
from itertools import combinations, count

import numpy as np

from causal_core.methods.pcmci.independence import RegressionTest
from causal_core.parallel import ProgressCallback

Link = tuple[int, int]  # (node, series)


class Skeleton:
    """The links that no tested set of conditions separates.

    Parameters
    ----------
    test : RegressionTest
    max_lag : int
    alpha : float
    forbidden : collection of (cause, effect)
        Series indices. A contemporaneous link is a candidate unless both its directions are forbidden.
    progress : callable

    Attributes
    ----------
    links : set of Link
        A contemporaneous link is present in both orders.
    results : dict of Link to (float, float)
        For every candidate link, the correlation and the p-value of its least significant test. For a link
        that passed Algorithm 1, only the tests of Algorithm 2 count.
    """

    def __init__(
        self,
        test: RegressionTest,
        max_lag: int,
        alpha: float,
        forbidden: Collection[Link],
        progress: ProgressCallback,
    ) -> None:
        self.series_count = series_count = len(test.names)
        self.alpha = alpha
        self.results: dict[Link, tuple[float, float]] = {}
        self._test = test
        self._mci_results: dict[tuple[int, int, frozenset[int]], tuple[float, float]] = {}
        self._lagged_parents = []
        self.links: set[Link] = set()
        lagged_nodes = range(series_count, (max_lag + 1) * series_count)
        for effect in range(series_count):
            candidates = [node for node in lagged_nodes if (node % series_count, effect) not in forbidden]
            self._lagged_parents.append(self._select_lagged_parents(effect, candidates))
            self.links |= {(node, effect) for node in self._lagged_parents[effect]}
            progress((effect + 1) / series_count / 2)
        for first, second in combinations(range(series_count), 2):
            if (first, second) not in forbidden or (second, first) not in forbidden:
                self.links |= {(first, second), (second, first)}
        self._remove_separated_links(progress)

    def list_neighbours(self, series: int) -> list[int]:
        """Return the series that have a contemporaneous link with ``series``."""
        return [other for other in range(self.series_count) if (other, series) in self.links]

    def run_mci_test(self, node: int, effect: int, subset: Collection[int]) -> tuple[float, float]:
        """Test a link given the contemporaneous ``subset`` and the lagged parents of both its ends."""
        if node < effect:  # a contemporaneous test is symmetric
            node, effect = effect, node
        key = node, effect, frozenset(subset)
        if key not in self._mci_results:
            cause = node % self.series_count
            shifted_parents = [parent + node - cause for parent in self._lagged_parents[cause]]
            conditions = {*subset, *self._lagged_parents[effect], *shifted_parents} - {node}
            self._mci_results[key] = self._test.run(node, effect, list(conditions))
        return self._mci_results[key]

    def _select_lagged_parents(self, effect: int, candidates: list[int]) -> list[int]:
        """Run Algorithm 1: test each candidate given ever more of the strongest other candidates."""
        parents, strengths = np.array(candidates), np.full(len(candidates), np.inf)
        size = 0
        while size < len(parents):
            nodes = np.empty((len(parents), size + 2), np.intp)
            nodes[:, :size], nodes[:, size], nodes[:, -1] = parents[:size], parents, effect
            np.fill_diagonal(nodes[:size], parents[size])  # no candidate is its own condition
            correlations, p_values = self._test.run_batch(nodes)
            is_kept = p_values <= self.alpha
            for node, correlation, p_value in zip(
                parents.tolist(), correlations.tolist(), p_values.tolist(), strict=True
            ):
                if p_value > self.alpha:
                    self.results[node, effect] = correlation, p_value
            strengths = np.minimum(strengths, np.abs(correlations))[is_kept]
            order = (-strengths).argsort(kind="stable")
            parents, strengths = parents[is_kept][order], strengths[order]
            size += 1
        return parents.tolist()

    def _remove_separated_links(self, progress: ProgressCallback) -> None:
        """Run Algorithm 2: test each link given ever larger subsets of its effect's neighbours."""
        strengths = dict.fromkeys(self.links, np.inf)
        for size in count():
            # The neighbours are fixed during a pass, so the order of the series cannot affect the links.
            neighbours = [
                sorted(self.list_neighbours(effect), key=lambda other: -strengths[other, effect])
                for effect in range(self.series_count)
            ]
            if size > max(map(len, neighbours)):
                return
            for node, effect in sorted(self.links):
                progress(1 - 0.5 ** (size + 1))
                for subset in combinations([other for other in neighbours[effect] if other != node], size):
                    if (node, effect) not in self.links:
                        break
                    result = self.run_mci_test(node, effect, subset)
                    strengths[node, effect] = min(strengths[node, effect], abs(result[0]))
                    self._record_result(node, effect, result)

    def _record_result(self, node: int, effect: int, result: tuple[float, float]) -> None:
        """Keep the least significant result of a link, and remove the link if it is not significant."""
        for link in [(node, effect), (effect, node)] if node < self.series_count else [(node, effect)]:
            if link not in self.results or result[1] > self.results[link][1]:
                self.results[link] = result
            if result[1] > self.alpha:
                self.links.remove(link)
