"""Score each registered method against a system's true graph, over its parameters and repeated seeds."""

from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from itertools import permutations

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causal_core.graph import Grade, grade
from causal_core.methods.cross_mapping.pair import cross_map
from causal_core.methods.registry import get_method, list_methods
from causal_core.parallel import ProgressCallback
from causal_core.simulation.catalog import resolve_system
from causal_core.simulation.ground_truth import TrueGraph, build_true_graph
from causal_core.simulation.model import System
from causal_core.simulation.simulate import DivergenceError, simulate
from causal_core.studies.diagnosis import grade_sign
from causal_core.studies.grid import Cell, Grid, deduplicate_column_names
from causal_core.studies.sweep import DIVERGES, resolve_keywords, select_pair, validate_axes
from causal_core.validation import InputError, validate_integer
from causal_core.verdict.result import Verdict

MAX_SEEDS = 10_000
RIGHT, UNDECIDED, MISSED, WRONG = OUTCOMES = ("right", "undecided", "missed", "wrong")  # from best to worst
_RESULT_COLUMNS = ("method", "seed", "outcome", "why", "runs", *OUTCOMES)


def _collect_titles() -> dict[str, str]:
    """Return each key's title in display order: the registry's, with each sign before its method."""
    titles: dict[str, str] = {}
    for spec in list_methods():
        if spec.comparison:
            titles |= spec.comparison.sign_statistics
        titles[spec.key] = spec.short_title
    return titles


METHOD_TITLES = _collect_titles()
SIGN_KEYS = tuple(
    key for spec in list_methods() if spec.comparison for key in spec.comparison.sign_statistics
)
DEFAULT_METHODS = tuple(key for key in METHOD_TITLES if key in SIGN_KEYS or get_method(key).comparison)
# A grid's axes are numeric, so its "method" column holds indices into this tuple.
_KEYS_BY_COST = (*SIGN_KEYS, *(spec.key for spec in sorted(list_methods(), key=lambda spec: spec.cost)))


def method_map(
    system: str | System,
    axes: Mapping[str, ArrayLike],
    /,
    *,
    pair: tuple[str, str] | None = None,
    methods: Iterable[str] | None = None,
    model: str = "gam",
    seeds: int = 5,
    seed: int = 0,
    L: int = 1000,
    E: int = 2,
    tau: int = 1,
    executor: Executor | None = None,
    progress: ProgressCallback | None = None,
    **parameters: float,
) -> pd.DataFrame:
    """Score each method's graph, at every combination of the values on the axes.

    Every method gets the same series, and :func:`grade` judges its whole graph of them. An answer is right
    if it has exactly the true arrows, and wrong if it has an arrow that is not true. Anything else is
    undecided: "I do not know", a refusal of the data, or a missed link. A sign gives one arrow, so under
    feedback it is judged against the stronger link.

    Parameters
    ----------
    system : str or System
    axes : mapping of name to values
        Any of the system's parameters, ``L``, ``E`` and ``tau``.
    pair : (str, str), optional
        The only series that the methods get. By default they get all, or the first two if ``methods``
        includes a sign, which compares two series.
    methods : list of str, optional
        Keys of `list_methods`, and "delta" and "delta_prime" for the signs of Δ and Δ′. By default, the
        methods that have a ``comparison`` and, for two series, the signs.
    model : str
        The regression model, for methods whose comparison sets one, such as TiMINo.
    seeds, seed : int
        The number of runs in a cell, and the seed of the first.
    L : int
        The length of each run.
    E, tau : int
        The embedding for the two signs. The tested methods choose their own.
    executor : concurrent.futures.Executor, optional
        Where the runs execute. By default, on this machine's cores.
    progress : callable, optional
        Called with the completed fraction. An exception from it cancels the run.
    **parameters : float
        Values for the system's own parameters.

    Returns
    -------
    DataFrame
        A row for each method and cell, with the fractions ``right``, ``undecided`` and ``wrong``, and
        ``missed``: the part of ``undecided`` that denies a true link. They are of the runs that did not
        diverge, whose number is ``runs``. An axis that is named like a column gets an underscore.

    Examples
    --------
    >>> cells = method_map("timino_5", {"L": [500]}, seeds=3, methods=["verdict"])
    >>> float(cells.right[0])
    1.0
    """
    settings: Cell = {"seeds": seeds, "seed": seed, "L": L, "E": E, "tau": tau, **parameters}
    grid = build_method_grid(system, axes, pair=pair, methods=methods, model=model, **settings)
    return aggregate_outcomes(grid.compute_all(executor, progress))


def build_method_grid(
    system: str | System,
    axes: Mapping[str, ArrayLike],
    /,
    *,
    seeds: int = 5,
    seed: int = 0,
    methods: Iterable[str] | None = None,
    model: str = "gam",
    pair: tuple[str, str] | None = None,
    **fixed_settings: float,
) -> Grid:
    """Build the grid behind `method_map` without computing it.

    The parameters are those of `method_map`. The grid has one cell for each run: its axes are `axes`, then
    "seed", then "method". Use `select_method_runs` and `aggregate_outcomes` to read its table.
    """
    system = resolve_system(system)
    names: tuple[str, ...] = select_pair(list(system.observed), pair)
    if methods is None:
        methods = filter_applicable_methods(DEFAULT_METHODS, len(pair or system.observed))
    methods = set(methods)
    if not pair and methods.isdisjoint(SIGN_KEYS):
        names = system.observed
    reserved_keywords = ["L", "E", "tau"]
    columns = deduplicate_column_names(validate_axes(axes), _RESULT_COLUMNS)
    keywords = dict(zip(columns, resolve_keywords(axes, system, reserved_keywords), strict=True))
    fixed_keywords = resolve_keywords(fixed_settings, system, reserved_keywords)
    fixed_settings = dict(zip(fixed_keywords, fixed_settings.values(), strict=True))
    if not methods or not methods <= METHOD_TITLES.keys():
        choices = ", ".join(METHOD_TITLES)
        raise InputError(f"methods is {sorted(methods, key=str)}. Choose one or more methods from {choices}.")
    seeds, seed = validate_integer("seeds", seeds, 1, MAX_SEEDS), validate_integer("seed", seed, 0)
    if not (system.is_stochastic or fixed_settings.get("observation_noise") or "observation_noise" in axes):
        seeds = 1  # the seed does not affect a deterministic system
    trial = _Trial(system, names, keywords, fixed_settings, model)
    grid_axes = dict(zip(columns, axes.values(), strict=True)) | {
        "seed": range(seed, seed + seeds),
        "method": sorted(map(_KEYS_BY_COST.index, methods)),
    }
    return Grid(grid_axes, trial, holds_gil=True, layered=True)


def filter_applicable_methods(keys: Iterable[str], series_count: int) -> tuple[str, ...]:
    """Return the `keys` that can answer for `series_count` series. A sign needs exactly two."""
    return tuple(key for key in keys if series_count == 2 or key not in SIGN_KEYS)


def select_method_runs(runs: pd.DataFrame, method: str) -> pd.DataFrame:
    """Return the rows of a method grid's table that belong to the key `method`."""
    return runs[runs["method"] == _KEYS_BY_COST.index(method)]


def aggregate_outcomes(runs: pd.DataFrame) -> pd.DataFrame:
    """Aggregate a method grid's table, with a row for each run, into the table that `method_map` returns."""
    axes = [column for column in runs if column not in _RESULT_COLUMNS]
    display_keys = list(METHOD_TITLES)
    display_indices = np.array([display_keys.index(key) for key in _KEYS_BY_COST])[runs["method"]]
    indicators = runs[axes].assign(
        method=display_indices, **{outcome: runs["outcome"] == outcome for outcome in OUTCOMES}
    )
    counts = (
        indicators.iloc[np.argsort(display_indices, kind="stable")]
        .groupby(["method", *axes], sort=False)
        .sum()
    )
    run_counts = counts.sum(axis=1)
    counts[UNDECIDED] += counts[MISSED]
    fractions = counts[[RIGHT, UNDECIDED, WRONG, MISSED]].div(run_counts, axis=0)
    cells = fractions.assign(runs=run_counts).reset_index()
    return cells.assign(method=np.array(display_keys)[cells["method"]])


def select_typical_seed(runs: pd.DataFrame) -> int:
    """Return the first seed in one cell's `runs` with the most frequent outcome, or in a tie the worst."""
    modal_outcome = max(reversed(OUTCOMES), key=lambda outcome: (runs["outcome"] == outcome).sum())
    return int(runs["seed"].iloc[np.argmax(runs["outcome"] == modal_outcome)])


def classify_grade(result: Grade) -> str:
    """Return the member of ``OUTCOMES`` for `result`: its outcome, or ``MISSED`` if it only lacks edges."""
    return MISSED if result.missed and not result.invented else result.outcome


@dataclass(frozen=True)
class _Trial:
    """A picklable callable that simulates one run and grades one method on it."""

    system: System
    names: tuple[str, ...]  # the series that every method gets
    keywords: Mapping[str, str]  # grid column -> keyword of the setting
    fixed_settings: Cell
    model: str

    def __call__(self, cell: Cell) -> Cell:
        settings = self.fixed_settings | {keyword: cell[column] for column, keyword in self.keywords.items()}
        embedding: Cell = {name: settings.pop(name) for name in ("E", "tau") if name in settings}
        try:
            frame = simulate(self.system, seed=cell["seed"], **settings)[list(self.names)]
        except DivergenceError:
            return {"outcome": DIVERGES, "why": ""}
        settings.pop("L", None)
        truth = build_true_graph(self.system, self.system.resolve_settings(settings))
        key = _KEYS_BY_COST[cell["method"]]
        try:
            if key in SIGN_KEYS:
                outcome, reason = self._grade_sign(key, frame, truth, embedding)
            else:
                outcome, reason = self._grade_method(key, frame, truth)
        except InputError as error:
            outcome, reason = UNDECIDED, str(error)
        return {"outcome": outcome, "why": reason if outcome == UNDECIDED else ""}

    def _grade_sign(
        self, key: str, frame: pd.DataFrame, truth: TrueGraph, embedding: Cell
    ) -> tuple[str, str]:
        """Return the outcome of the sign statistic `key`, and the reason that applies if it is undecided."""
        x, y = (frame[name] for name in self.names)
        value = getattr(cross_map(x, y, **embedding), key)
        reason = "A sign names one driver, and here neither is the stronger." if value else "The sides tie."
        return grade_sign(value, self.names, truth).outcome, reason

    def _grade_method(self, key: str, frame: pd.DataFrame, truth: TrueGraph) -> tuple[str, str]:
        """Return the outcome of the registered method `key`, and the method's own reason."""
        spec = get_method(key)
        options = {"model": self.model} if spec.comparison and "model" in spec.comparison.options else {}
        graph = spec.run(frame, **options)
        reason = graph.reason
        if isinstance(graph, Verdict):
            edges = (edge for edge in permutations(self.names, 2) if graph.get_edge_status(edge) == UNDECIDED)
            reason = next((graph.finding(*edge).answer for edge in edges), reason)
        return classify_grade(grade(graph, truth)), reason
