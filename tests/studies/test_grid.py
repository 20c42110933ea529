"""The coarse-to-fine schedule of a grid, and resuming it."""

import threading

from causal_core import parallel
from causal_core.studies.grid import Grid, format_percent


def test_interrupted_grid_fills_cells_from_coarse_lattice_and_resumes():
    grid = Grid({"a": range(9), "b": range(5)}, lambda cell: {"source": (cell["a"], cell["b"])})
    for _ in grid.compute_chunks():
        if grid.completed_count == 6:
            break
    coarse = grid.to_frame()
    assert coarse.source.tolist() == list(zip(coarse.a // 4 * 4, coarse.b // 4 * 4, strict=True))
    assert grid.computed_mask.tolist() == ((coarse.a % 4 == 0) & (coarse.b % 4 == 0)).tolist()
    assert list(grid.compute_chunks())[-1] == 1
    assert grid.to_frame().source.tolist() == list(zip(coarse.a, coarse.b, strict=True))


def test_interleaved_computations_store_each_result_once():
    grid = Grid({"a": range(9)}, lambda cell: {"source": cell["a"]})
    for _ in zip(grid.compute_chunks(), grid.compute_chunks(), strict=False):
        pass
    assert grid.completed_count == 9
    assert grid.to_frame().source.tolist() == list(range(9))


def test_pending_cell_is_never_filled_from_another_layer():
    grid = Grid({"a": range(9), "layer": range(3)}, lambda cell: {"source": cell["layer"]}, layered=True)
    for _ in grid.compute_chunks():
        table = grid.to_frame()
        in_started_layer = table.layer.isin(table.layer[grid.computed_mask])
        assert table.source[in_started_layer].tolist() == table.layer[in_started_layer].tolist()
        assert table.source[~in_started_layer].isna().all()


def test_closing_result_iterator_cancels_pending_tasks():
    started = threading.Semaphore(0)
    results = parallel.map_parallel(lambda _: started.release(), range(10_000))
    next(results)
    results.close()
    started_count = 0
    while started.acquire(blocking=False):
        started_count += 1
    assert started_count <= 2 * parallel.CPU_COUNT


def test_percentage_is_not_rounded_to_zero_or_hundred():
    formatted = [format_percent(fraction) for fraction in (0, 0.004, 0.5, 0.996, 1)]
    assert formatted == ["0%", "under 1%", "50%", "over 99%", "100%"]
