"""The cross-mapping differences Δ, Δ′ and Δ″ over a grid of parameters."""

import math
from collections.abc import Iterable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass

import pandas as pd
from numpy.typing import ArrayLike

from causal_core.methods.cross_mapping.manifold import LONG_SERIES_ROWS, Embedding
from causal_core.methods.cross_mapping.pair import CrossMap, compute_cross_map
from causal_core.methods.cross_mapping.result import CORRELATIONS, DIFFERENCES
from causal_core.parallel import ProgressCallback, split_progress
from causal_core.preprocessing.columns import Columns, coerce_frame, validate_pair, validate_series_count
from causal_core.simulation.catalog import resolve_system
from causal_core.simulation.ground_truth import build_true_graph
from causal_core.simulation.model import System
from causal_core.simulation.simulate import DivergenceError, simulate_observed
from causal_core.studies.diagnosis import classify_signs, find_true_link
from causal_core.studies.grid import Cell, Grid, deduplicate_column_names
from causal_core.validation import InputError, validate_integer

PAIR_ATTRIBUTE = "pair"  # the key of the result's ``attrs`` that holds the names of x and y

# The values of the ``problem`` column. They are exported as they are, so they must not change.
DIVERGES = "The system diverges"
CONSTANT_SERIES = "A series is constant"
TOO_FEW_ROWS = "Too few rows for these settings"

_STATISTICS = (*DIFFERENCES, *CORRELATIONS)
_CCM_STATISTICS = ("delta", "x_from_y", "y_from_x")
_RESULT_COLUMNS = (*_STATISTICS, "true_driver", "unlinked", "problem")
_EMBEDDING_OPTIONS = ("E", "tau", "lag", "exclusion")
_DEFAULT_SIMULATION_LENGTH = 1000
# The sum of L × E over a chunk. Chunks of similar duration let concurrent jobs use the threads fairly.
_COORDINATES_PER_CHUNK = 48_000
_MAX_CHUNK_SIZE = 32


def sweep(
    source: str | System | pd.DataFrame | ArrayLike,
    axes: Mapping[str, ArrayLike],
    /,
    *,
    pair: tuple[str, str] | None = None,
    L: int | None = None,
    seed: int = 0,
    E: int = 2,
    tau: int = 1,
    lag: int = 0,
    exclusion: int = 0,
    standardize: bool = True,
    squared: bool = True,
    executor: Executor | None = None,
    progress: ProgressCallback | None = None,
    **parameters: float,
) -> pd.DataFrame:
    """Cross-map a system or a table at every combination of the values on the axes.

    Parameters
    ----------
    source : str, System, or table or array of shape (row_count, series_count)
        The name of a built-in system, a parsed system, or observed data.
    axes : mapping of str to array-like of shape (value_count,)
        Values for any of the system's parameters, ``seed``, ``L``, ``E``, ``tau``, ``lag`` and
        ``exclusion``.
    pair : (str, str), optional
        The series to use as x and y. By default, the first two.
    L, seed : int
        As in :func:`simulate`. For a table, ``L`` selects the first rows, by default all.
    E, tau, lag, exclusion, standardize, squared
        As in :func:`cross_map`.
    executor : concurrent.futures.Executor, optional
        Runs the cells. By default, a thread for each core.
    progress : callable, optional
        Called with the completed fraction. An exception from it cancels the sweep.
    **parameters : float
        Fixed values for the system's parameters.

    Returns
    -------
    DataFrame
        A row for each cell: the axes, the three differences, the six correlations, ``true_driver`` (empty
        if there is none or it is unknown), ``unlinked`` (whether it is known that neither series drives the
        other) and ``problem``, the reason why a cell's statistics are NaN.
        An axis with the name of a result column gets a trailing underscore: ``delta_``.

    Examples
    --------
    >>> cells = sweep("coupled_logistic", {"beta_xy": [0, 0.1], "beta_yx": [0.2, 0.3]}, L=500, E=3)
    >>> bool((cells.delta < 0).all())
    True
    """
    settings: Cell = {"L": L, "seed": seed, "E": E, "tau": tau, "lag": lag, "exclusion": exclusion}
    settings |= parameters
    grid = build_sweep_grid(source, axes, pair=pair, standardize=standardize, squared=squared, **settings)
    return grid.compute_all(executor, progress)


def build_sweep_grid(
    source: str | System | pd.DataFrame | ArrayLike,
    axes: Mapping[str, ArrayLike],
    /,
    *,
    pair: tuple[str, str] | None = None,
    L: int | None = None,
    seed: int = 0,
    standardize: bool = True,
    squared: bool = True,
    with_pai: bool = True,
    **fixed_settings: float,
) -> Grid:
    """Build the uncomputed grid of a :func:`sweep`, for callers that display partial results.

    ``fixed_settings`` holds the embedding options and the system's parameters. ``with_pai=False``
    computes only Δ and its two correlations, which is faster.
    """
    data: System | Columns
    system: System | None = None
    if isinstance(source, str | System):
        data = system = resolve_system(source)
        pair = select_pair(list(system.observed), pair)
        option_names = ["seed", "L", *_EMBEDDING_OPTIONS]
        default_length = _DEFAULT_SIMULATION_LENGTH
    else:
        frame = coerce_frame(source)
        validate_series_count(frame)
        x_name, y_name = select_pair(list(frame.columns), pair)
        data = validate_pair(frame[x_name], frame[y_name])
        pair = str(x_name), str(y_name)
        option_names = ["L", *_EMBEDDING_OPTIONS]
        default_length = len(data.values)

    columns = deduplicate_column_names(validate_axes(axes), _RESULT_COLUMNS)
    keywords_by_column = dict(zip(columns, resolve_keywords(axes, system, option_names), strict=True))
    row_count = validate_integer("L", default_length if L is None else L, 1)
    fixed_keywords = resolve_keywords(fixed_settings, system, option_names)
    settings = dict(zip(fixed_keywords, fixed_settings.values(), strict=True))
    settings |= {"L": row_count, "seed": seed}
    dimension = validate_integer("E", settings.get("E", 3), 1)
    return Grid(
        dict(zip(columns, axes.values(), strict=True)),
        _CellCrossMapper(data, pair, keywords_by_column, settings, standardize, squared, with_pai),
        chunk_size=_select_chunk_size(row_count, dimension, length_varies="L" in axes),
        attrs={PAIR_ATTRIBUTE: pair},
    )


def _select_chunk_size(row_count: int, dimension: int, *, length_varies: bool) -> int:
    if row_count > LONG_SERIES_ROWS:
        return 0  # each cell parallelises internally
    if length_varies:
        return 1
    return max(1, min(_COORDINATES_PER_CHUNK // (row_count * dimension), _MAX_CHUNK_SIZE))


def validate_axes(axes: Mapping[str, ArrayLike]) -> Mapping[str, ArrayLike]:
    """Return ``axes``, or raise `InputError` unless it is a non-empty mapping."""
    if not isinstance(axes, Mapping) or not axes:
        raise InputError("axes must map one or more names to their values, such as {'E': [2, 3, 4]}.")
    return axes


def resolve_keywords(names: Iterable[str], system: System | None, option_names: list[str]) -> list[str]:
    """Return the keyword argument that sets each of ``names``.

    Raises
    ------
    InputError
        If a name is neither in ``option_names`` nor a parameter of ``system``.
    """
    valid_keywords = [*(system.parameters if system else ()), *option_names]
    keywords = [
        system.resolve_keyword(name) if system and name not in option_names else name for name in names
    ]
    for keyword in keywords:
        if keyword not in valid_keywords:
            raise InputError(f"'{keyword}' is not a setting here. Choose from {', '.join(valid_keywords)}.")
    return keywords


def select_pair(names: list[str], pair: tuple[str, str] | None) -> tuple[str, str]:
    """Return ``pair``, by default the first two ``names``, after validating it against ``names``."""
    selected = list(pair or names[:2])
    if len(selected) != 2 or selected[0] == selected[1] or any(names.count(name) != 1 for name in selected):
        raise InputError(
            f"pair is {tuple(selected)}. Choose two different series from {', '.join(map(str, names))}."
        )
    return selected[0], selected[1]


def grade_cells(cells: pd.DataFrame, statistic: str, x: str) -> pd.Series:
    """Grade the sign of ``statistic`` in each cell, as `grade_sign` grades the cell's run.

    Parameters
    ----------
    cells : DataFrame
        The result of :func:`sweep`. The column ``unlinked`` is optional.
    statistic : str
        The column of a difference, such as "delta".
    x : str
        The name of the first series, which a negative sign identifies as the driver.

    Returns
    -------
    Series of str
        "right", "wrong" or "undecided". Omits the cells that have a problem.
    """
    cells = cells[cells["problem"] == ""]
    is_unlinked = cells["unlinked"].astype(bool) if "unlinked" in cells else False
    values = cells[statistic].to_numpy(dtype=float)
    outcomes = classify_signs(values, x, true_drivers=cells["true_driver"], is_unlinked=is_unlinked)
    return pd.Series(outcomes, cells.index)


def compute_sign_agreement(cells: pd.DataFrame, statistic: str, x: str) -> pd.Series:
    """Return whether `grade_cells` gives "right", for the cells that have a true driver."""
    return grade_cells(cells[cells["true_driver"] != ""], statistic, x) == "right"


@dataclass(frozen=True)
class _CellCrossMapper:
    """Computes one cell of a sweep. Unlike a closure, it can be pickled for a worker process."""

    source: System | Columns
    pair: tuple[str, str]
    keywords_by_column: Mapping[str, str]
    fixed_settings: Cell
    standardize: bool
    squared: bool
    with_pai: bool

    def __call__(self, cell: Cell, progress: ProgressCallback | None = None) -> Cell:
        swept_settings = {self.keywords_by_column[column]: value for column, value in cell.items()}
        settings = self.fixed_settings | swept_settings
        embedding = Embedding(**{name: settings.pop(name) for name in _EMBEDDING_OPTIONS if name in settings})
        L, seed = settings.pop("L"), settings.pop("seed")

        if isinstance(self.source, Columns):
            link = "", False
            values = self.source.values[: validate_integer("L", L, 1, len(self.source.values))]
        else:
            settings = self.source.resolve_settings(settings)
            link = find_true_link(build_true_graph(self.source, settings), *self.pair)
            try:
                observed = simulate_observed(self.source, settings, L, seed)
            except DivergenceError:
                return self._build_row(link, problem=DIVERGES)
            values = observed[[self.source.observed.index(name) for name in self.pair]].T

        try:
            result = compute_cross_map(
                Columns(self.pair, values),
                embedding,
                standardize=self.standardize,
                squared=self.squared,
                progress=split_progress(progress, 0, 2 if self.with_pai else 1),
            )
        except InputError:
            return self._build_row(link, problem=TOO_FEW_ROWS)
        if any(series.is_constant for series in result.pair.series):
            return self._build_row(link, problem=CONSTANT_SERIES)
        if self.with_pai:
            result.compute_pai(split_progress(progress, 1, 2))
        return self._build_row(link, result)

    def _build_row(self, link: tuple[str, bool], result: CrossMap | None = None, problem: str = "") -> Cell:
        """Build a cell's results, given that of `find_true_link`. Without ``result``, they are NaN."""
        names = _STATISTICS if self.with_pai else _CCM_STATISTICS
        statistics: Cell = {name: math.nan if result is None else getattr(result, name) for name in names}
        true_driver, is_unlinked = link
        return statistics | {"true_driver": true_driver, "unlinked": is_unlinked, "problem": problem}
