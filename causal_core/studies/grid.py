"""A resumable parameter grid that is computed from coarse to fine."""

import math
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from concurrent.futures import Executor
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from causal_core.parallel import ProgressCallback, map_parallel, raise_if_cancelled, split_progress
from causal_core.validation import InputError

MAX_CELLS = 1_000_000
FIRST_PREVIEW_SECONDS = 0.05
# Consecutive chunks of one layer take about equally long, so batching them keeps all workers busy.
_LAYER_BATCH_SIZE = 4
_MAX_STRIDE = 1 << 30

Cell = dict[str, Any]  # the settings or the results of one grid cell, by name


class Grid:
    """Evaluate a function at every combination of parameter values.

    Cells are computed on power-of-two lattices of decreasing stride. The computation can be stopped
    after any chunk, shown at the resolution it has reached, and resumed.

    Parameters
    ----------
    axes : mapping of str to array-like of shape (value_count,)
        The numeric values of each parameter.
    compute_cell : callable
        Takes one cell's settings by name, and returns its results by name.
    chunk_size : int
        Cells per parallel task: enough to outweigh the scheduling overhead, and few enough to cancel
        promptly. Use 0 for long cells that parallelise internally. They run sequentially, and
        ``compute_cell`` receives a progress callback as its second argument.
    holds_gil : bool
        Whether ``compute_cell`` is mostly Python code, so that only processes can run it in parallel.
    layered : bool
        Whether the last axis indexes independent maps, ordered from fastest to slowest. The layers
        are refined concurrently, and no cell is filled from another layer.
    attrs : mapping, optional
        The ``attrs`` of the DataFrame that `compute_all` returns.

    Attributes
    ----------
    axes : dict of str to ndarray
    shape : tuple of int
        The number of values on each axis.
    size : int
        The number of cells.
    """

    def __init__(
        self,
        axes: Mapping[str, ArrayLike],
        compute_cell: Callable[..., Cell],
        *,
        chunk_size: int = 1,
        holds_gil: bool = False,
        layered: bool = False,
        attrs: Mapping[str, Any] | None = None,
    ) -> None:
        self.axes = {name: np.atleast_1d(values) for name, values in axes.items()}
        for name, values in self.axes.items():
            if values.ndim != 1 or len(values) == 0 or values.dtype.kind not in "iuf":
                raise InputError(f"The axis '{name}' must be a list of one or more numbers.")
        self.shape = tuple(len(values) for values in self.axes.values())
        self.size = math.prod(self.shape)
        if not self.axes or self.size > MAX_CELLS * (self.shape[-1] if layered else 1):
            raise InputError(
                f"axes has shape {self.shape}. Give at least one axis, and at most {MAX_CELLS:,} cells."
            )
        self._compute_cell = compute_cell
        self._chunk_size = chunk_size
        self._holds_gil = holds_gil
        self._layered = layered
        self._attrs = attrs or {}
        self._axis_indices = np.indices(self.shape).reshape(len(self.shape), -1)  # (axis_count, size)
        # The axes along which a pending cell may be filled from a computed one.
        self._lattice_axes = slice(-1 if layered else None)
        self._schedule = self._build_schedule()
        self._schedule_positions = np.argsort(self._schedule)
        self._results: list[Cell] = []  # in schedule order

    @property
    def completed_count(self) -> int:
        """The number of cells that have been computed."""
        return len(self._results)

    @property
    def computed_mask(self) -> NDArray[np.bool_]:
        """Whether each row of `to_frame` holds its own result, with shape (size,)."""
        return self._schedule_positions < self.completed_count

    def compute_chunks(
        self, executor: Executor | None = None, progress: ProgressCallback | None = None
    ) -> Iterator[float]:
        """Compute the pending cells, and yield the completed fraction after each chunk.

        With ``chunk_size=0``, ``progress`` also receives that fraction while a cell is running.
        """
        position = self.completed_count
        for results in self._iterate_chunk_results(position, executor, progress):
            # Assign instead of appending: another thread may have computed the same chunk.
            self._results[position : position + len(results)] = results
            position += len(results)
            yield self.completed_count / self.size

    def compute_all(
        self, executor: Executor | None = None, progress: ProgressCallback | None = None
    ) -> pd.DataFrame:
        """Compute the pending cells, and return the complete table."""
        for fraction in self.compute_chunks(executor, progress):
            if progress:
                progress(fraction)
        table = self.to_frame()
        table.attrs.update(self._attrs)
        return table

    def to_frame(self) -> pd.DataFrame:
        """Return the settings and results with a row for each cell, the last axis varying fastest.

        A pending cell copies the result of a computed cell on a coarser lattice. It is NaN if its
        layer has none.
        """
        results = self._results.copy()
        source_positions = self._schedule_positions.copy()
        for stride in 2 ** np.arange(1, max(self.shape).bit_length() + 1):
            is_pending = source_positions >= len(results)
            coarse_indices = self._axis_indices[:, is_pending]
            coarse_indices[self._lattice_axes] -= coarse_indices[self._lattice_axes] % stride
            coarse_cells = np.ravel_multi_index(coarse_indices, self.shape)
            source_positions[is_pending] = self._schedule_positions[coarse_cells]
        axis_columns = {
            name: values[indices]
            for (name, values), indices in zip(self.axes.items(), self._axis_indices, strict=True)
        }
        result_columns = pd.DataFrame(results).reindex(source_positions).reset_index(drop=True)
        return pd.concat([pd.DataFrame(axis_columns), result_columns], axis=1)

    def _build_schedule(self) -> NDArray[np.intp]:
        """Return the flat cell indices in computation order, coarsest lattice first."""
        # A cell's stride is the largest power of two that divides all its indices: their lowest set bit.
        index_bits = np.bitwise_or.reduce(self._axis_indices[self._lattice_axes], axis=0) | _MAX_STRIDE
        strides = index_bits & -index_bits
        schedule = np.argsort(-strides, kind="stable")
        if not self._layered:
            return schedule
        batch_indices = np.arange(self.size) // (_LAYER_BATCH_SIZE * self.shape[-1])
        layer_indices = self._axis_indices[-1, schedule]
        return schedule[np.lexsort((layer_indices, batch_indices))]

    def _get_settings(self, cell_index: int) -> Cell:
        indices = self._axis_indices[:, cell_index]
        return {
            name: values[index].item()
            for (name, values), index in zip(self.axes.items(), indices, strict=True)
        }

    def _iterate_chunk_results(
        self, start_position: int, executor: Executor | None, progress: ProgressCallback | None
    ) -> Iterator[list[Cell]]:
        """Yield the results of each chunk in schedule order, from ``start_position`` on."""
        step = max(self._chunk_size, 1)
        compute_chunk = partial(_compute_chunk, self._compute_cell)
        chunks = (
            [self._get_settings(cell_index) for cell_index in self._schedule[start : start + step]]
            for start in range(start_position, self.size, step)
        )
        if not executor and self._chunk_size == 0:
            for (settings,) in chunks:
                cell_progress = split_progress(progress, self.completed_count, self.size)
                yield [self._compute_cell(settings, cell_progress)]
        if not executor and self._layered:
            # Start sequentially, so that fast layers give a preview before slow ones compete for the CPU.
            deadline = time.monotonic() + FIRST_PREVIEW_SECONDS
            while time.monotonic() < deadline and (chunk := next(chunks, None)):
                yield compute_chunk(chunk)
        yield from map_parallel(compute_chunk, chunks, executor=executor, holds_gil=self._holds_gil)


def deduplicate_column_names(axis_names: Iterable[str], reserved_names: Collection[str]) -> list[str]:
    """Return a unique column name for each axis, appending underscores where a name is taken.

    Examples
    --------
    >>> deduplicate_column_names(["delta", "delta_", "E"], {"delta"})
    ['delta__', 'delta_', 'E']
    """
    axis_names = list(axis_names)
    columns: list[str] = []
    for name in axis_names:
        column = name
        while column in reserved_names or column in columns or (column != name and column in axis_names):
            column += "_"
        columns.append(column)
    return columns


def format_percent(fraction: float) -> str:
    """Format a fraction as a whole percentage, without rounding it to 0% or 100%.

    Examples
    --------
    >>> [format_percent(fraction) for fraction in (0.004, 0.5, 1)]
    ['under 1%', '50%', '100%']
    """
    if 0 < fraction < 0.01:
        return "under 1%"
    if 0.99 < fraction < 1:
        return "over 99%"
    return f"{fraction:.0%}"


def _compute_chunk(compute_cell: Callable[[Cell], Cell], chunk: list[Cell]) -> list[Cell]:
    results = []
    for settings in chunk:
        raise_if_cancelled()
        results.append(compute_cell(settings))
    return results
