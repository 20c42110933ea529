"""The public function of PCMCI+, and its result."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causal_core.graph import Edge, Graph
from causal_core.io.options import validate_choice
from causal_core.methods.lagged_data import resolve_max_lag
from causal_core.methods.measurements import has_exact_gaps, select_measurements
from causal_core.methods.pcmci.independence import RegressionTest
from causal_core.methods.pcmci.orientation import Orientation
from causal_core.methods.pcmci.skeleton import Link, Skeleton
from causal_core.methods.wording import describe_pcmci
from causal_core.parallel import ProgressCallback
from causal_core.stats.blas import limit_blas_threads
from causal_core.validation import InputError, validate_float


class TimeLink(NamedTuple):
    """A link of the time series graph, with the values of its least significant test."""

    cause: str
    effect: str
    lag: int
    orientation: str  # "directed", or at lag 0 also "unoriented" or "conflicting"
    partial_correlation: float
    p_value: float


@dataclass(frozen=True, kw_only=True, repr=False)
class PcmciGraph(Graph):
    """A ``Graph`` with the full time series graph.

    A pair is ``unknown`` if it has a contemporaneous link without a direction. ``p_values`` holds the
    smallest p-value over the lags, uncorrected.

    Attributes
    ----------
    time_links : tuple of TimeLink
        Every link at every lag, including those from a series' own past. A link without a direction appears
        once, in column order.
    max_lag : int

    Examples
    --------
    >>> import causal_core as cc
    >>> list(cc.pcmci(cc.simulate("timino_2")).to_time_frame())
    ['cause', 'effect', 'lag', 'orientation', 'partial_correlation', 'p_value']
    """

    time_links: tuple[TimeLink, ...]
    max_lag: int

    def to_time_frame(self) -> pd.DataFrame:
        """Return ``time_links`` as a table."""
        return pd.DataFrame(self.time_links, columns=list(TimeLink._fields))


@limit_blas_threads()
def pcmci(
    data: pd.DataFrame | ArrayLike,
    *,
    max_lag: int | None = None,
    alpha: float = 0.01,
    model: Literal["linear", "gam"] = "linear",
    forbid: Iterable[Edge] = (),
    external: Iterable[str] = (),
    progress: ProgressCallback | None = None,
) -> PcmciGraph:
    r"""Find lagged and contemporaneous links by PCMCI+ (Runge 2020), with the majority rule for colliders.

    Parameters
    ----------
    data : DataFrame or array of shape (times, series)
        NaN marks a gap. Each test uses the rows at which its own values are observed, and no lag
        crosses from one replicate to another.
    max_lag : int, optional
        The largest lag of a link. By default 6, or less on short data.
    alpha : float
        The significance level of each conditional independence test.
    model : {"linear", "gam"}
        "linear" tests partial correlations. "gam" tests whether the cause improves an additive spline model.
    forbid : iterable of (cause, effect)
        Links that are impossible at every lag.
    external : iterable of str
        Series that no other series drives.
    progress : callable, optional
        Called with the approximate fraction completed. An exception from it cancels the run.

    Returns
    -------
    PcmciGraph
        ``to_time_frame()`` lists each link with its lag, partial correlation and p-value.

    Examples
    --------
    >>> import causal_core as cc
    >>> system = cc.parse_system("x[t] = 0.7*x[t-1] + normal()\ny[t] = 0.5*y[t-1] + x[t] + normal()")
    >>> graph = cc.pcmci(cc.simulate(system, L=1000), max_lag=2)
    >>> graph.answer
    'x drives y (lag 0).'
    >>> [link[:3] for link in graph.time_links]
    [('x', 'x', 1), ('x', 'y', 0), ('y', 'y', 1)]
    """
    if model not in ("linear", "gam"):
        raise InputError(f"model is {model!r}. Give 'linear' or 'gam'.")
    alpha, columns = validate_float("alpha", alpha, 0, 1), select_measurements(data)
    names, values = columns.names, columns.values
    forbidden = _resolve_forbidden_links(names, forbid, external)
    is_break = np.isnan(values).all(axis=1, keepdims=True)
    cross_breaks = not is_break.any() or has_exact_gaps(data)
    # A test conditions on the parents of a lagged cause, which lie up to twice max_lag back.
    max_lag = resolve_max_lag(np.where(is_break, np.nan, np.zeros_like(values)), max_lag, lag_factor=2)
    test = RegressionTest(columns, 2 * max_lag, use_splines=model == "gam", cross_breaks=cross_breaks)
    progress = progress or (lambda _: None)
    skeleton = Skeleton(test, max_lag, alpha, forbidden, progress)
    orientation = Orientation(skeleton, forbidden, progress)

    time_links = _list_time_links(names, skeleton, orientation)
    lags: dict[Edge, tuple[int, ...]] = {}
    unknown = set()
    for cause, effect, lag, kind, *_ in time_links:
        if kind != "directed":
            unknown.add((min(cause, effect), max(cause, effect)))
        elif cause != effect:
            lags[cause, effect] = (*lags.get((cause, effect), ()), lag)
    p_values: dict[Edge, float] = {}
    for (node, series), (_, p_value) in skeleton.results.items():
        link = node % len(names), series
        if link[0] != series and link not in forbidden and (series, node) not in orientation.directed:
            edge = names[link[0]], names[series]
            p_values[edge] = min(p_value, p_values.get(edge, 1.0))
    return PcmciGraph(
        method="Nonlinear PCMCI+" if model == "gam" else "PCMCI+",
        names=names,
        reason=describe_pcmci(max_lag, alpha, has_unoriented_links=bool(unknown)),
        lags=lags,
        unknown=frozenset(unknown),
        p_values=p_values,
        time_links=time_links,
        max_lag=max_lag,
    )


def _resolve_forbidden_links(
    names: Sequence[str], forbid: Iterable[Edge], external: Iterable[str]
) -> set[Link]:
    """Validate the options ``forbid`` and ``external``, and return the pairs of series indices."""

    def get_index(option: str, name: object) -> int:
        validate_choice(option, str(name), names)
        return names.index(str(name))

    links = set()
    for pair in forbid or ():
        if not isinstance(pair, tuple | list) or len(pair) != 2:
            raise InputError(f"forbid contains {pair!r}. Give pairs, as in forbid=[('flow', 'rain')].")
        links.add((get_index("forbid", pair[0]), get_index("forbid", pair[1])))
    for name in [external] if isinstance(external, str) else external or ():
        effect = get_index("external", name)
        links |= {(cause, effect) for cause in range(len(names)) if cause != effect}
    return links


def _list_time_links(
    names: Sequence[str], skeleton: Skeleton, orientation: Orientation
) -> tuple[TimeLink, ...]:
    links_by_kind = {
        "directed": orientation.directed,
        "unoriented": orientation.unoriented,
        "conflicting": orientation.conflicting,
    }
    return tuple(
        sorted(
            TimeLink(
                names[node % len(names)],
                names[effect],
                node // len(names),
                kind,
                *skeleton.results[node, effect],
            )
            for kind, links in links_by_kind.items()
            for node, effect in links
            if kind == "directed" or node < effect
        )
    )
