"""Which results sessions share. Each thread simulates one session."""

import gc
import threading
import time
import uuid
import weakref
from concurrent.futures import ThreadPoolExecutor

import pytest

from causal_core.studies.grid import Grid
from pages.ui import cache, streamlit_adapter
from pages.ui.components import parameter_grid


class ThreadLocalStreamlit(threading.local):
    def __init__(self):
        self.session_state = {}


@pytest.fixture
def slot(monkeypatch):
    """A new cache slot, with a separate session state for each thread."""
    streamlit = ThreadLocalStreamlit()
    monkeypatch.setattr(cache, "st", streamlit)
    monkeypatch.setattr(streamlit_adapter, "st", streamlit)
    return uuid.uuid4().hex


def run_concurrently(thread_count, function):
    barrier = threading.Barrier(thread_count)
    with ThreadPoolExecutor(thread_count, initializer=barrier.wait) as executor:
        return list(executor.map(lambda _: function(), range(thread_count)))


@pytest.mark.parametrize(
    ("namespace", "expected_count"),
    [("timino_5", 1), (cache.SHARED_NAMESPACE, 1), ("own", 5), ("data123", 5), ("", 5)],
)
def test_only_built_in_results_are_shared_and_computed_once(slot, namespace, expected_count):
    computed, barrier = [], threading.Barrier(5)

    def compute():
        time.sleep(0.02)
        computed.append(result := object())
        return result

    def request_result():
        barrier.wait()
        return cache.get_cached(slot, "key", compute, namespace=namespace)

    assert len(set(run_concurrently(5, request_result))) == expected_count
    assert len(computed) == expected_count


def test_waiting_session_restarts_aborted_computation(slot):
    started, abort = threading.Event(), threading.Event()

    def compute_until_aborted():
        started.set()
        abort.wait()
        raise TimeoutError

    with ThreadPoolExecutor(2) as executor:
        first = executor.submit(cache.get_cached, slot, "key", compute_until_aborted, namespace="linear")
        started.wait()
        second = executor.submit(cache.get_cached, slot, "key", lambda: "done", namespace="linear")
        abort.set()
        assert second.result() == "done"
        assert isinstance(first.exception(), TimeoutError)


def test_shared_slot_retains_only_latest_results(slot):
    limit = cache.MAX_SHARED_RESULTS_PER_SLOT
    keys = range(3 * limit)
    references = [
        weakref.ref(cache.get_cached(slot, key, threading.Event, namespace="linear")) for key in keys
    ]
    gc.collect()
    assert [reference() is not None for reference in references] == [key >= 2 * limit for key in keys]


def test_sessions_sharing_grid_compute_each_cell_once(slot):
    computed_cells = []

    def compute_cell(cell):
        computed_cells.append(cell["a"])
        time.sleep(0.002)
        return {"value": 0}

    grid = Grid({"a": range(40)}, compute_cell)
    run_concurrently(4, lambda: list(parameter_grid._run_or_await_grid(grid, lambda fraction: None)))
    assert sorted(computed_cells) == list(range(40))
