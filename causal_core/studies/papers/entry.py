"""A figure or experiment of a paper, and the computation that replicates it."""

from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, field
from typing import Any, Literal

import pandas as pd

from causal_core.formatting import format_names
from causal_core.studies.grid import Cell, Grid
from causal_core.studies.papers.grading import Result
from causal_core.studies.papers.panels import Panel
from causal_core.validation import InputError, validate_integer

DEFAULT_RUNS = 100
MAX_RUNS = 10_000

# Notes that several TiMINo experiments have in common.
AS_PUBLISHED_NOTE = (
    "“Ours” is the paper's Algorithm 1, with HSIC, and AIC chooses Granger's order as in the authors' code. "
    "“With our additions” is what TiMINo does by default everywhere else in WhoDrives, and is not graded."
)
TUNED_GP_NOTE = (
    "Our GP tunes its kernel, as the paper describes. The authors' released code does not, which may be why "
    "theirs is undecided more often."
)


@dataclass(frozen=True)
class Replication:
    """The resumable computation of one entry.

    Attributes
    ----------
    grids : sequence of Grid
        Computed in this order.
    build_result : callable
        Builds a `Result` from the cells that are computed. Requires `has_partial_result`.
    requires_all_grids : bool
        Whether a partial result needs a computed cell in every grid, or in any one.
    """

    grids: Sequence[Grid]
    build_result: Callable[[], Result]
    requires_all_grids: bool = True

    @property
    def has_partial_result(self) -> bool:
        """Whether enough cells are computed to call `build_result`."""
        is_started = [grid.completed_count > 0 for grid in self.grids]
        return all(is_started) if self.requires_all_grids else any(is_started)

    def compute_result(self, executor: Executor | None = None) -> Result:
        """Compute all pending cells, and return the final result."""
        for grid in self.grids:
            grid.compute_all(executor)
        return self.build_result()


@dataclass(frozen=True)
class ExplorerLink:
    """The dashboard page and settings with which a user can vary an entry.

    Attributes
    ----------
    page : str
        The page's module name.
    system : str, optional
        A built-in system to select.
    settings : mapping
        Values by the library's keyword names.
    axes : tuple of str
        The parameters that a heat map sweeps.
    load_table : callable, optional
        Loads the data to open. If neither this nor ``system`` is set, the page uses the upload.
    """

    page: Literal["cross_mapping", "heat_maps", "timino"]
    system: str | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    axes: tuple[str, ...] = ()
    load_table: Callable[[], pd.DataFrame] | None = None


@dataclass(frozen=True)
class UploadSpec:
    """The data that a user must supply, because it cannot be redistributed.

    Attributes
    ----------
    source_note : str
        Where the data is published.
    roles : tuple of str
        What each of the first columns must hold.
    preview : tuple of Panel
        The paper's own results, shown until there is an upload.
    """

    source_note: str
    roles: tuple[str, ...]
    preview: tuple[Panel, ...] = ()


@dataclass(frozen=True)
class ReplicationInputs:
    """The validated arguments of `Entry.run`. ``data`` is empty if none was given."""

    runs: int
    data: pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class Entry:
    """A figure, table or experiment of a paper.

    Attributes
    ----------
    key : str
        The identifier in URLs, file names and on the command line, such as "ccm-4".
    label : str
        The paper's own reference, such as "Figure 4".
    title, claim : str
        A heading, and what the paper concludes.
    notes : tuple of str
        The settings, including those that the paper leaves unspecified.
    build_replication : callable
        Builds the uncomputed `Replication` from `ReplicationInputs`.
    explorer : ExplorerLink
    code : str
        A standalone Python script for the main computation.
    differences : tuple of str
        Where the results differ from the paper's, with any known cause.
    upload : UploadSpec, optional
        Set if the user must supply the data.
    uses_runs : bool
        Whether the result depends on the ``runs`` argument.
    """

    key: str
    label: str
    title: str
    claim: str
    notes: tuple[str, ...]
    build_replication: Callable[[ReplicationInputs], Replication]
    explorer: ExplorerLink
    code: str
    differences: tuple[str, ...] = ()
    upload: UploadSpec | None = None
    uses_runs: bool = False

    @property
    def remarks(self) -> dict[str, tuple[str, ...]]:
        """The non-empty ones of `differences` and `notes`, by heading."""
        sections = {
            "Why results may differ": self.differences,
            "Settings, and where we had to choose": self.notes,
        }
        return {heading: paragraphs for heading, paragraphs in sections.items() if paragraphs}

    def create_replication(
        self, *, runs: int = DEFAULT_RUNS, data: pd.DataFrame | None = None
    ) -> Replication:
        """Validate the arguments of `run`, and return its computation for callers that show progress."""
        if self.upload and (data is None or data.shape[1] < 2):
            raise InputError(
                f"{self.label} needs a table of two or more series, starting with "
                f"{format_names(self.upload.roles)}. {self.upload.source_note}"
            )
        runs = validate_integer("runs", runs, 1, MAX_RUNS)
        return self.build_replication(ReplicationInputs(runs, pd.DataFrame() if data is None else data))

    def run(
        self, *, runs: int = DEFAULT_RUNS, data: pd.DataFrame | None = None, executor: Executor | None = None
    ) -> Result:
        """Compute the entry, and compare it with the paper.

        Parameters
        ----------
        runs : int
            The number of datasets that a simulated TiMINo experiment generates.
        data : DataFrame of shape (row_count, series_count), optional
            Required if the entry has an `upload`.
        executor : concurrent.futures.Executor, optional
            Runs the computation. By default, this machine's cores.

        Returns
        -------
        Result

        Examples
        --------
        >>> import causal_core as cc
        >>> cc.ENTRIES["ccm-5"].run().comparison()["Match"].tolist()
        ['agrees', 'agrees', 'agrees', 'not graded']
        """
        return self.create_replication(runs=runs, data=data).compute_result(executor)


def build_job_grid(job_count: int, run_job: Callable[[int], Any]) -> Grid:
    """Build a grid that calls ``run_job`` with each index in ``range(job_count)``.

    Read it with `collect_job_results`, which never substitutes one job's result for another's.
    """
    return Grid({"job": range(job_count)}, _JobRunner(run_job), holds_gil=True)


def collect_job_results(grid: Grid) -> list[Any]:
    """Return the results of the completed jobs of a `build_job_grid`, in index order."""
    if grid.completed_count == 0:
        return []
    # A pending row holds a copy of another job's result, and with it that job's index.
    return list(grid.to_frame().query("job == source_job")["result"])


@dataclass(frozen=True)
class _JobRunner:
    """Adapts a job function to a grid. Unlike a closure, it can be pickled for a worker process."""

    run_job: Callable[[int], Any]

    def __call__(self, cell: Cell) -> Cell:
        return {"source_job": cell["job"], "result": self.run_job(cell["job"])}
