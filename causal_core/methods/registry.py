"""The registry of causal discovery methods.

The dashboard, the method map, `opinions` and ``whodrives run`` list methods from here alone. To add a method,
write a function that takes a table and keyword options and returns a `Graph`, and add a `MethodSpec` to
``_METHODS``. ``tests/methods/test_registry.py`` then runs the common checks against it.

Functions are named by import path and loaded on first use. Importing this module therefore loads no numerical
library, and an entry may live in a higher layer, as the verdict does.
"""

from __future__ import annotations  # `inspect.signature` must not evaluate the typing-only imports

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from causal_core.validation import InputError

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

    from causal_core.graph import Graph


@dataclass(frozen=True)
class MethodOption:
    """A keyword option of a method that can be written on a command line.

    Attributes
    ----------
    name : str
        The keyword.
    value_type : type
        ``int``, ``float``, ``str`` or ``bool``. For a list, the type of its items.
    description : str
        One line of help.
    is_list : bool
        Whether the value is a list.
    """

    name: str
    value_type: type
    description: str
    is_list: bool = False


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """How a method takes part in `opinions` and, by default, in `method_map`.

    Attributes
    ----------
    options : mapping
        The method's options in `opinions`. If they include ``model``, the method map sets that option.
    rank : int
        The sort key among the opinions. Ties keep the registry's order.
    caveat : str
        Why the verdict does not rely on the method. By default, the method's assumptions.
    nonstationary_caveat : str
        Replaces `caveat` if a series has a trend, a cycle, a break or a unit root.
    sign_statistics : mapping of str to str
        The key and title of each untested sign that is shown beside the method. A sign always names one
        driver, so it is a baseline and no method of its own.
    """

    options: Mapping[str, Any] = field(default_factory=dict)
    rank: int = 100
    caveat: str = ""
    nonstationary_caveat: str = ""
    sign_statistics: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class MethodSpec:
    """A causal discovery method: a function from a table to a `Graph`, and what callers need to know of it.

    Attributes
    ----------
    key : str
        The identifier in `run_method`, on the command line and in URLs.
    title : str
        The display name.
    short_title : str
        The display name above a small chart. By default, `title`.
    function_path : str
        The function's import path, as ``"module:name"``.
    options : tuple of MethodOption
        The options that the command line offers. `run` accepts the function's other keywords too.
    fixed_options : mapping
        Keyword arguments that define this entry, and that callers cannot override.
    assumptions : str
        What the method assumes, in plain sentences.
    cost : float
        The approximate run time on 2,000 rows of four series, relative to linear Granger causality.
    is_pairwise : bool
        Whether the method ignores all series but the two that it tests.
    comparison : Comparison or None
        None leaves the method out of `opinions`, and out of `method_map` unless it is requested.

    Examples
    --------
    >>> import causal_core as cc
    >>> spec = next(spec for spec in cc.list_methods() if spec.key == "var_lingam")
    >>> spec.title, [option.name for option in spec.options]
    ('TS-LiNGAM', ['max_lag'])
    """

    key: str
    title: str
    short_title: str = ""
    function_path: str
    options: tuple[MethodOption, ...] = ()
    fixed_options: Mapping[str, Any] = field(default_factory=dict)
    assumptions: str
    cost: float
    is_pairwise: bool = False
    comparison: Comparison | None = field(default_factory=Comparison)

    def __post_init__(self) -> None:
        object.__setattr__(self, "short_title", self.short_title or self.title)

    def __repr__(self) -> str:
        return f"MethodSpec(key={self.key!r}, title={self.title!r})"

    @property
    def function(self) -> Callable[..., Graph]:
        """The function, imported on first use."""
        return resolve_name(self.function_path)

    @property
    def keywords(self) -> tuple[str, ...]:
        """The names of all keyword arguments that `run` accepts."""
        from inspect import signature

        _, *names = signature(self.function).parameters
        return tuple(name for name in names if name not in self.fixed_options)

    def select_options(self, **options: Any) -> dict[str, Any]:
        """Return those of `options` that the method accepts, for settings that several methods share."""
        keywords = self.keywords
        return {name: value for name, value in options.items() if name in keywords}

    def run(self, data: pd.DataFrame | ArrayLike, /, **options: Any) -> Graph:
        """Run the method on `data`. See `run_method`."""
        keywords = self.keywords
        for name in options:
            if name not in keywords:
                raise InputError(
                    f"Method {self.key!r} has no option {name!r}. Choose from: {', '.join(keywords)}."
                )
        return self.function(data, **self.fixed_options, **options)


_MAX_LAG = MethodOption("max_lag", int, "the largest lag, in steps (default: chosen from the data)")
_ALPHA = MethodOption("alpha", float, "the significance level (default: 0.05)")
_SEED = MethodOption("seed", int, "the seed of the surrogates (default: 0)")
_CRITERION = MethodOption("criterion", str, "'aic' selects the order, up to the largest lag")
_PCMCI_OPTIONS = (
    _MAX_LAG,
    MethodOption("alpha", float, "the significance level of each test (default: 0.01)"),
    MethodOption("external", str, "series that no other series drives", is_list=True),
)

_METHODS = (
    MethodSpec(
        key="verdict",
        title="Verdict",
        function_path="causal_core:check",
        options=(
            MethodOption("target", str, "test only what drives this series"),
            MethodOption("external", str, "series that no other series drives", is_list=True),
            _MAX_LAG,
            _ALPHA,
            _SEED,
        ),
        assumptions="It assumes that every common driver is in the table, and that a cause comes no later "
        "than its effect.",
        cost=35,
    ),
    MethodSpec(
        key="tested_ccm",
        title="Tested cross-mapping",
        short_title="Tested CCM",
        function_path="causal_core.methods.tested_ccm:tested_ccm",
        options=(
            MethodOption("E", int, "the embedding dimension, for two series (default: chosen from the data)"),
            MethodOption("tau", int, "the embedding delay, for two series (default: chosen from the data)"),
            MethodOption("period", float, "the length of the season in steps, for two series"),
            MethodOption("lags", int, "the lags of the cause to try, for two series", is_list=True),
            MethodOption("nulls", str, "the surrogate nulls to beat, for two series", is_list=True),
            _ALPHA,
            _SEED,
        ),
        assumptions="It assumes deterministic dynamics, and cannot hold other series fixed.",
        cost=300,
        is_pairwise=True,
        comparison=Comparison(rank=1, sign_statistics={"delta": "Sign of Δ", "delta_prime": "Sign of Δ′"}),
    ),
    MethodSpec(
        key="timino",
        title="TiMINo",
        function_path="causal_core:timino",
        options=(
            MethodOption("model", str, "linear (default), gam, pygam or gp"),
            _MAX_LAG,
            _ALPHA,
            MethodOption("published", bool, "run the paper's Algorithm 1, without additions"),
            MethodOption("additions", str, "steps to add to the published algorithm", is_list=True),
            MethodOption("test", str, "both, hsic, correlation or correlation_then_hsic"),
            MethodOption("instantaneous", bool, "allow effects within one step (default)"),
            MethodOption("max_shift", int, "the largest offset between the series' clocks, in steps"),
            MethodOption("feedback", bool, "allow series to drive each other"),
            MethodOption("partial", bool, "return the pairs that can be decided"),
            MethodOption("white_residuals", bool, "stay undecided if any residuals are autocorrelated"),
        ),
        assumptions="It assumes no feedback, trend or cycle.",
        cost=8,
        comparison=Comparison(
            options={"model": "gam"},
            rank=3,
            caveat="It assumes no feedback, trend or cycle. Its check of the noise is the second row.",
        ),
    ),
    MethodSpec(
        key="granger",
        title="Granger",
        function_path="causal_core:granger",
        options=(_MAX_LAG, _ALPHA, _CRITERION),
        assumptions="It sees only straight-line effects on the level.",
        cost=1,
        comparison=Comparison(
            rank=2,
            nonstationary_caveat="It takes no account of trends, cycles and breaks, which these series have. "
            "It does not check its model.",
        ),
    ),
    MethodSpec(
        key="nonlinear_granger",
        title="Nonlinear Granger",
        function_path="causal_core:granger",
        options=(_MAX_LAG, _ALPHA, _CRITERION),
        fixed_options={"model": "gam"},
        assumptions="It assumes smooth, additive effects, cannot hold other series fixed, and does not check "
        "its model.",
        cost=20,
        is_pairwise=True,
        comparison=None,
    ),
    MethodSpec(
        key="var_lingam",
        title="TS-LiNGAM",
        function_path="causal_core:var_lingam",
        options=(_MAX_LAG,),
        assumptions="It assumes straight-line effects, non-Gaussian noise and no hidden driver.",
        cost=3,
    ),
    MethodSpec(
        key="phase_slope",
        title="Phase slope index",
        function_path="causal_core:phase_slope",
        options=(
            MethodOption("segment", int, "the length of the segments whose spectra are averaged, in steps"),
            _ALPHA,
        ),
        assumptions="It assumes that the series that leads is the cause, and cannot tell feedback from no "
        "link.",
        cost=1.5,
        is_pairwise=True,
        comparison=None,
    ),
    MethodSpec(
        key="pcmci",
        title="PCMCI+",
        function_path="causal_core:pcmci",
        options=_PCMCI_OPTIONS,
        assumptions="It assumes straight-line effects, no trend or cycle, and no hidden driver.",
        cost=1,
    ),
    MethodSpec(
        key="nonlinear_pcmci",
        title="Nonlinear PCMCI+",
        function_path="causal_core:pcmci",
        options=_PCMCI_OPTIONS,
        fixed_options={"model": "gam"},
        assumptions="It assumes smooth, additive effects, no trend or cycle, and no hidden driver.",
        cost=2,
        comparison=None,
    ),
    MethodSpec(
        key="transfer_entropy",
        title="Transfer entropy",
        function_path="causal_core:transfer_entropy",
        options=(
            _MAX_LAG,
            MethodOption("conditional", bool, "condition on the other series (default)"),
            MethodOption("neighbours", int, "the k of the Kraskov estimator (default: 4)"),
            _ALPHA,
            MethodOption("surrogates", int, "surrogates for each null (default: 2 / alpha - 1)"),
            MethodOption("max_rows", int, "use at most this many rows, the latest (default: 5000)"),
            _SEED,
        ),
        assumptions="It assumes no trend, cycle or hidden driver, misses effects within one step, and needs "
        "many rows.",
        cost=500,
        comparison=Comparison(
            options={"max_rows": 1000},
            caveat="It assumes no trend, cycle or hidden driver, and here uses at most 1,000 rows.",
        ),
    ),
    MethodSpec(
        key="cross_correlation",
        title="Cross-correlation",
        function_path="causal_core:cross_correlation",
        options=(
            _MAX_LAG,
            MethodOption("prewhiten", bool, "remove each series' autocorrelation first (default)"),
            _ALPHA,
        ),
        assumptions="It sees only straight-line effects, and takes a common driver or a chain for a link.",
        cost=1,
        is_pairwise=True,
    ),
)


def list_methods() -> list[MethodSpec]:
    """List the causal discovery methods.

    Returns
    -------
    list of MethodSpec
        Pass an entry's ``key`` to `run_method`.

    Examples
    --------
    >>> import causal_core as cc
    >>> {spec.key: spec.title for spec in cc.list_methods()}["var_lingam"]
    'TS-LiNGAM'
    """
    return list(_METHODS)


def get_method(key: str) -> MethodSpec:
    """Return the entry for `key`, or raise an `InputError` that lists the valid keys."""
    for spec in _METHODS:
        if spec.key == key:
            return spec
    raise InputError(f"There is no method {key!r}. Choose from: {', '.join(spec.key for spec in _METHODS)}.")


def run_method(key: str, data: pd.DataFrame | ArrayLike, /, **options: Any) -> Graph:
    """Run a causal discovery method by its key.

    Parameters
    ----------
    key : str
        The ``key`` of an entry of `list_methods`.
    data : DataFrame, Table, polars or Arrow table, or array of shape (times, series)
        Two or more series. NaN marks a gap.
    **options
        Keyword arguments of the method's function. The entry's ``keywords`` lists them.

    Returns
    -------
    Graph
        The function's own result, which may be a subclass with the method's evidence.

    Raises
    ------
    InputError
        If `key` or an option is unknown, or if the method cannot use `data`.

    Examples
    --------
    >>> import causal_core as cc
    >>> cc.run_method("timino", cc.simulate("timino_5"), model="gam", max_lag=2).edges
    {('X', 'Y')}
    """
    return get_method(key).run(data, **options)
