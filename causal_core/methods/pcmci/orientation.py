"""The directions of contemporaneous links: the paper's collider phase and rule phase."""

from collections.abc import Collection, Iterator
from itertools import combinations

from causal_core.methods.pcmci.skeleton import Link, Skeleton
from causal_core.parallel import ProgressCallback

Triple = tuple[int, int, int]  # (node, middle series, end series)


class Orientation:
    """A partition of a skeleton's links.

    Attributes
    ----------
    directed : set of Link
        Includes every lagged link.
    unoriented, conflicting : set of Link
        Contemporaneous links, in both orders, for which the rules give no direction or give both.
    """

    def __init__(self, skeleton: Skeleton, forbidden: Collection[Link], progress: ProgressCallback) -> None:
        self._skeleton = skeleton
        self.directed = {link for link in skeleton.links if link[0] >= skeleton.series_count}
        self.unoriented = skeleton.links - self.directed
        self.conflicting: set[Link] = set()
        self._orient_links({link for link in self.unoriented if link[::-1] in forbidden})

        self._non_colliders: set[Triple] = set()
        collider_links = set()
        for node, middle, end in self._find_unshielded_triples():
            progress(1.0)
            margin = self._count_vote_margin(node, middle, end)
            if margin < 0:
                collider_links |= {(node, middle), (end, middle)}
            elif margin > 0:
                self._non_colliders.add((node, middle, end))
        self._orient_links(collider_links)

        rules = self._propagate_non_colliders, self._prevent_cycles, self._prevent_new_colliders
        previous_count = None
        while len(self.unoriented) != previous_count:
            previous_count = len(self.unoriented)
            for rule in rules:
                self._orient_links(rule())

    def _orient_links(self, proposals: set[Link]) -> None:
        """Apply all ``proposals`` at once, so that their order cannot matter. Settled links do not change."""
        for link in proposals & self.unoriented:
            (self.conflicting if link[::-1] in proposals else self.directed).add(link)
            self.unoriented -= {link, link[::-1]}

    def _find_unshielded_triples(self) -> Iterator[Triple]:
        links = self._skeleton.links
        for node, middle in links:
            for end in self._skeleton.list_neighbours(middle):
                if end != node and (node, end) not in links:
                    yield node, middle, end

    def _count_vote_margin(self, node: int, middle: int, end: int) -> int:
        """Return the number of separating sets that contain ``middle``, minus the number that do not."""
        skeleton = self._skeleton
        subsets: set[tuple[int, ...]] = set()
        for series in (end, node) if node < skeleton.series_count else (end,):
            neighbours = skeleton.list_neighbours(series)
            for size in range(len(neighbours) + 1):
                subsets.update(combinations(neighbours, size))
        return sum(
            1 if middle in subset else -1
            for subset in subsets
            if skeleton.run_mci_test(node, end, subset)[1] > skeleton.alpha
        )

    def _propagate_non_colliders(self) -> set[Link]:
        """Rule 1: if a → b — c is no collider, then b → c."""
        return {(middle, end) for node, middle, end in self._non_colliders if (node, middle) in self.directed}

    def _prevent_cycles(self) -> set[Link]:
        """Rule 2: if a → b → c and a — c, then a → c."""
        return {
            (start, end)
            for start, end in self.unoriented
            for middle in self._skeleton.list_neighbours(start)
            if {(start, middle), (middle, end)} <= self.directed
        }

    def _prevent_new_colliders(self) -> set[Link]:
        """Rule 3: if b — a — c is no collider, b → d ← c and a — d, then a → d."""
        return {
            (middle, end)
            for first, middle, second in self._non_colliders
            if {(first, middle), (second, middle)} <= self.unoriented
            for end in self._skeleton.list_neighbours(middle)
            if {(first, end), (second, end)} <= self.directed
        }
