"""Tested cross-mapping of a pair: the public function, which combines both directions into a graph."""

from collections.abc import Iterable
from dataclasses import dataclass

from numpy.typing import ArrayLike

from causal_core.formatting import format_names
from causal_core.graph import Edge, EdgeStatus, Graph
from causal_core.methods.cross_mapping import wording
from causal_core.methods.cross_mapping.direction import (
    DEFAULT_SURROGATES,
    MAX_ROWS,
    MAX_SURROGATES,
    MIN_SURROGATES,
    DirectionTest,
    SignificanceOptions,
    run_direction_test,
)
from causal_core.methods.cross_mapping.inputs import validate_integers
from causal_core.methods.measurements import select_pair_measurements
from causal_core.parallel import ProgressCallback, run_parallel
from causal_core.stats.blas import limit_blas_threads
from causal_core.stats.surrogates import (
    NULL_MODELS,
)
from causal_core.validation import InputError, validate_float, validate_integer


@dataclass(frozen=True, kw_only=True, repr=False)
class CrossMapGraph(Graph):
    """A :class:`Graph` that can abstain on the reverse of one of its edges.

    Attributes
    ----------
    undecided_edges : frozenset of (cause, effect)
        Reverse edges with a significant, convergent skill that is neither clearly better nor clearly worse in
        the cause's past. Weak feedback and the trace of the forward link both look like that.
    """

    undecided_edges: frozenset[Edge] = frozenset()

    @property
    def answer(self) -> str:
        """The graph in words, including ``undecided_edges``."""
        return " ".join([super().answer, *map(wording.describe_undecided_edge, sorted(self.undecided_edges))])

    def get_edge_status(self, edge: Edge) -> EdgeStatus:
        """Return whether the graph asserts ``edge``, denies it or abstains."""
        return "undecided" if edge in self.undecided_edges else super().get_edge_status(edge)


@dataclass(frozen=True, kw_only=True, repr=False)
class TestedCrossMap(CrossMapGraph):
    """The result of :func:`tested_cross_map`: a :class:`Graph` with the evidence for each direction.

    Attributes
    ----------
    directions : tuple of DirectionTest
        The tests that x drives y, and that y drives x.

    Examples
    --------
    >>> import causal_core as cc
    >>> frame = cc.simulate("coupled_logistic", L=400, beta_xy=0.0, beta_yx=0.1)
    >>> [(test.edge, test.passed) for test in cc.tested_cross_map(frame.X, frame.Y).directions]
    [(('X', 'Y'), True), (('Y', 'X'), False)]
    """

    __test__ = False  # keeps pytest from collecting it
    directions: tuple[DirectionTest, ...] = ()


@limit_blas_threads()
def tested_cross_map(
    x: ArrayLike,
    y: ArrayLike,
    *,
    E: int | None = None,
    tau: int | None = None,
    exclusion: int | None = None,
    lags: int | Iterable[int] | None = None,
    nulls: str | Iterable[str] | None = None,
    count: int = DEFAULT_SURROGATES,
    period: float | None = None,
    alpha: float = 0.05,
    seed: int = 0,
    progress: ProgressCallback | None = None,
) -> TestedCrossMap:
    """Cross-map a pair in both directions, and keep only the directions that pass four checks.

    Parameters
    ----------
    x, y : array-like of shape (L,)
        Up to 5000 complete rows are used: the latest, if there are no gaps. Replicates are centred, and
        interpolated values count as missing.
    E, tau, exclusion : int, optional
        As in :func:`cross_map`. By default, each direction selects them for its effect.
    lags : int or iterable of int, optional
        The numbers of steps by which the cause may lead. By default, from 1 to at least 8. Including 0
        accepts an instantaneous link, which cross-mapping often reports in both directions.
    nulls : str or iterable of str, optional
        Any of "time shift", "random phases" and "seasonal". By default the first two, and the third if the
        cause has a cycle.
    count : int
        The number of surrogates for each null model.
    period : float, optional
        The seasonal period, in time steps. By default, that of the cause's dominant cycle.
    alpha : float
        The significance level of each direction's test.
    seed : int
        The random seed of the surrogates and the small libraries.
    progress : callable, optional
        Called with the completed fraction.

    Returns
    -------
    TestedCrossMap
        Undecided if neither series can forecast itself, as there are then no dynamics to reconstruct.
        Also undecided if a skill beats the surrogates but neither direction passes.

    Examples
    --------
    >>> import causal_core as cc
    >>> frame = cc.simulate("coupled_logistic", beta_xy=0.0, beta_yx=0.1)
    >>> tested_cross_map(frame.X, frame.Y).edges
    {('X', 'Y')}
    """
    options = SignificanceOptions(
        surrogate_count=validate_integer("count", count, MIN_SURROGATES, MAX_SURROGATES),
        seed=validate_integer("seed", seed, 0),
        alpha=validate_float("alpha", alpha, 0, 1),
        period=None if period is None else validate_float("period", period, 2),
        E=E,
        tau=tau,
        exclusion=exclusion,
        delays=None if lags is None else validate_integers("lags", lags, 0, MAX_ROWS),
        null_models=None if nulls is None else _validate_null_models(nulls),
        check_sensitivity=True,
    )
    columns = select_pair_measurements(x, y)
    tests = run_parallel(
        lambda index_pair: run_direction_test(columns, *index_pair, options),
        [(0, 1), (1, 0)],
        progress=progress,
    )
    has_dynamics = any(test.is_effect_predictable for test in tests)
    is_unoriented = any(test.is_coupled for test in tests) and not any(test.passed for test in tests)
    decided = has_dynamics and not is_unoriented
    return TestedCrossMap(
        method=wording.METHOD_TITLE,
        names=columns.names,
        decided=decided,
        lags={test.edge: (test.delay,) for test in tests if decided and test.passed},
        undecided_edges=frozenset(test.edge for test in tests if decided and test.is_inconclusive),
        p_values={test.edge: test.p_value for test in tests},
        reason=wording.describe_pair_tests(tests, has_dynamics=has_dynamics, is_unoriented=is_unoriented),
        directions=tuple(tests),
    )


def _validate_null_models(nulls: str | Iterable[str]) -> tuple[str, ...]:
    names = list(nulls) if isinstance(nulls, Iterable) and not isinstance(nulls, str) else [nulls]
    if not names or any(name not in NULL_MODELS for name in names):
        raise InputError(f"nulls is {nulls!r}. Give one or more of {format_names(NULL_MODELS)}.")
    return tuple(name for name in NULL_MODELS if name in names)
