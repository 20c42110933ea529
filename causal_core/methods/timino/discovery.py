"""TiMINo's public functions, which validate the options and run the steps in order."""

from collections.abc import Iterable, Sequence
from itertools import count
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from causal_core.formatting import format_names
from causal_core.methods.lagged_data import DEFAULT_MAX_LAG, MAX_LAG_LIMIT, LaggedData
from causal_core.methods.measurements import select_measurements
from causal_core.methods.models import Fit, create_model
from causal_core.methods.timino.decision import SearchResult, build_graph, diagnose_rejection, diagnose_search
from causal_core.methods.timino.equations import EquationFitter, SearchConfig
from causal_core.methods.timino.pruning import BicPruner
from causal_core.methods.timino.reordering import refine_ordering
from causal_core.methods.timino.result import TiminoGraph
from causal_core.methods.timino.search import (
    IndexEdge,
    Ordering,
    StepCallback,
    fit_required_parents,
    search_ordering,
)
from causal_core.methods.timino.vetoes import find_spurious_edges, find_underpowered_pairs
from causal_core.methods.timino.wording import format_method_name
from causal_core.parallel import ProgressCallback, split_progress
from causal_core.stats.blas import limit_blas_threads
from causal_core.stats.independence import CORRELATION, HSIC
from causal_core.validation import InputError, validate_float, validate_integer

# For each value of the ``test`` option: the tests of the search, and those of a final check.
TESTS = {
    "both": ((HSIC, CORRELATION), ()),
    "hsic": ((HSIC,), ()),
    "correlation": ((CORRELATION,), ()),
    "correlation_then_hsic": ((CORRELATION,), (HSIC,)),
}
# The steps that the default adds to Algorithm 1, in execution order.
ADDITIONS = ("two_sided_shifts", "rank_tests", "shared_alpha", "bic_reordering", "bic_pruning", "vetoes")
_MIN_TESTED_SHIFT = 4  # Section 4: shifts go "at least up to ±4"


@limit_blas_threads()
def timino(
    data: pd.DataFrame | ArrayLike,
    *,
    model: Any = "linear",
    max_lag: int | None = None,
    alpha: float = 0.05,
    published: bool = False,
    additions: Iterable[str] = (),
    test: str | None = None,
    instantaneous: bool = True,
    max_shift: int = 0,
    feedback: bool = False,
    partial: bool = False,
    white_residuals: bool = False,
    progress: ProgressCallback | None = None,
) -> TiminoGraph:
    """Find which series drives which, or answer "I do not know".

    TiMINo searches for an order of the series in which each series, regressed on its own past and on its
    predecessors, has residuals that are independent of those predecessors at every shift.

    Parameters
    ----------
    data : DataFrame or array of shape (times, series)
        NaN marks a gap. No lag or shift crosses a gap.
    model : {"linear", "gam", "gp", "pygam"}, pyGAM model or scikit-learn regressor
        "gam" is a fast built-in additive model, and "pygam" is ``pygam.LinearGAM(n_splines=10)``. A pyGAM
        model must be unfitted, without explicit terms, and have the identity link.
    max_lag : int, optional
        The largest order that AIC may select. By default 6, or less on short data.
    alpha : float
        A bound on the probability of rejecting the true model: over all checks together or, as published,
        in each. At 0 nothing is rejected, and the result is the least dependent order, marked as a guess.
    published : bool
        Run the paper's Algorithm 1 without additions. It reports no lags.
    additions : iterable of str
        With ``published``, the additions to enable: any of "two_sided_shifts", "rank_tests",
        "shared_alpha", "bic_reordering", "bic_pruning" and "vetoes". The default is equivalent to all of
        them with ``test="both"``.
    test : {"both", "hsic", "correlation", "correlation_then_hsic"}, optional
        The independence test: by default "both", and as published "hsic". The last searches by
        cross-correlation and checks the result by HSIC.
    instantaneous : bool
        Allow effects within one time step.
    max_shift : int
        Allow for series that are misaligned by up to this many steps (Section 5).
    feedback : bool
        Allow series to drive each other through their pasts. The model check is then weaker.
    partial : bool
        Return the decidable edges, and list the other pairs in ``unknown``.
    white_residuals : bool
        Stay undecided if any series' residuals are autocorrelated. By default only strong autocorrelation
        in a driven series has that effect.
    progress : callable, optional
        Called between fits with the approximate fraction completed. An exception from it cancels the run.

    Returns
    -------
    TiminoGraph

    Examples
    --------
    >>> import causal_core as cc
    >>> sorted(cc.timino(cc.simulate("timino_3", L=500, seed=0), model="gam", max_lag=2).edges)
    [('X', 'Y'), ('Y', 'Z')]
    """
    additions = _resolve_additions(published, additions)
    if test is None:
        test = "hsic" if published else "both"
    if test not in TESTS:
        raise InputError(f"test is {test!r}. Give one of {format_names(TESTS)}.")
    max_shift = validate_integer("max_shift", max_shift, 0, MAX_LAG_LIMIT)
    if max_shift and (feedback or not instantaneous):
        raise InputError(
            f"max_shift is {max_shift}, which needs instantaneous effects and no feedback, because the "
            "temporal order of shifted series is unknown. Set max_shift to 0, or change those options."
        )
    alpha = validate_float("alpha", alpha, 0, 1)
    search_test_names, final_test_names = TESTS[test]
    config = SearchConfig(alpha, search_test_names, instantaneous, feedback, additions)
    lagged = LaggedData(
        select_measurements(data), max_lag, max_shift=max_shift, min_padding=_MIN_TESTED_SHIFT
    )
    fitter = EquationFitter(lagged, create_model(model, lagged), config)
    pruner, on_step = BicPruner(fitter), _create_step_callback(progress, len(lagged.names))

    ordering, unordered = search_ordering(fitter, partial=partial, on_step=on_step)
    passed_check = alpha > 0 and not unordered
    ambiguous_edges: set[IndexEdge] = set()
    if "bic_reordering" in additions and passed_check:
        ordering, ambiguous_edges = refine_ordering(pruner, ordering, on_step=on_step)
    fits = {} if unordered else _fit_final_equations(pruner, ordering, on_step)
    search = SearchResult(fitter, ordering, unordered, fits)

    unresolved = diagnose_search(search, ambiguous_edges)
    if "vetoes" in additions and passed_check and fits:
        underpowered = find_underpowered_pairs(search, pruner.min_partial_r2)
        unresolved = [*find_spurious_edges(search), *unresolved, *underpowered]
    return build_graph(
        search,
        diagnose_rejection(search, final_test_names, white_residuals=white_residuals),
        unresolved,
        method=format_method_name(fitter.model.name, published=published, has_additions=bool(additions)),
        partial=partial,
        include_lags="bic_pruning" in additions,
    )


def precedence(
    data: pd.DataFrame | ArrayLike,
    *,
    models: Sequence[Any] = ("linear", "gam"),
    max_lag: int = DEFAULT_MAX_LAG,
    published: bool = False,
    progress: ProgressCallback | None = None,
) -> pd.DataFrame:
    """Estimate how often each series precedes each other, for data that no model fits (Experiment 11).

    This is a heuristic without theoretical support: TiMINo runs at alpha = 0 with each model and each order.

    Parameters
    ----------
    data : DataFrame or array of shape (times, series)
    models : sequence
        Values for the ``model`` option of :func:`timino`.
    max_lag : int
        Each model runs with the orders 1 to ``max_lag``.
    published : bool
        Run the paper's Algorithm 1 without additions.
    progress : callable, optional
        Called with the approximate fraction completed.

    Returns
    -------
    DataFrame
        ``.loc[a, b]`` is the fraction of the runs that put a before b.

    Examples
    --------
    >>> import causal_core as cc
    >>> fractions = cc.precedence(cc.simulate("timino_3", L=500, seed=0), models=["gam"], max_lag=2)
    >>> float(fractions.loc["X", "Y"])
    1.0
    """
    names = list(select_measurements(data).names)
    orders = range(1, validate_integer("max_lag", max_lag, 1, MAX_LAG_LIMIT) + 1)
    runs = [(model, order) for model in models for order in orders]
    if not runs:
        raise InputError("models is empty. Give at least one, such as 'linear'.")
    counts = pd.DataFrame(0.0, pd.Index(names, name="guessed to come first"), pd.Index(names, name="later"))
    for run_index, (model, order) in enumerate(runs):
        run_progress = split_progress(progress, run_index, len(runs))
        graph = timino(data, model=model, max_lag=order, alpha=0, published=published, progress=run_progress)
        for position, name in enumerate(graph.order):
            counts.loc[name, list(graph.order[position + 1 :])] += 1
    return counts / len(runs)


def _resolve_additions(published: bool, additions: Iterable[str]) -> frozenset[str]:
    """Validate the ``additions`` option, and return the enabled additions."""
    requested = [additions] if isinstance(additions, str) else list(additions)
    for name in requested:
        if name not in ADDITIONS:
            raise InputError(f"additions contains {name!r}. Give any of {format_names(ADDITIONS)}.")
    if requested and not published:
        raise InputError(
            f"additions is {requested}, but the default enables every addition. Give published=True to "
            "select among them."
        )
    return frozenset(requested if published else ADDITIONS)


def _fit_final_equations(pruner: BicPruner, ordering: Ordering, on_step: StepCallback) -> dict[int, Fit]:
    """Prune each ordered series' equation, by BIC if that addition is enabled and otherwise as published."""
    fits = {}
    for series in ordering.order:
        if "bic_pruning" in pruner.fitter.config.additions:
            fits[series] = pruner.fit_final_equation(series, ordering.get_predecessors(series))
        else:
            fits[series] = fit_required_parents(pruner.fitter, ordering, series, on_step=on_step)
        on_step()
    return fits


def _create_step_callback(progress: ProgressCallback | None, series_count: int) -> StepCallback:
    """Convert steps to a fraction that approaches 1, because their number is not known in advance."""
    step_numbers = count(1)
    half_life = series_count * (series_count + 3) / 4

    def report_step() -> None:
        if progress is not None:
            progress(1 - 0.5 ** (next(step_numbers) / half_life))

    return report_step
