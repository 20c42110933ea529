import itertools
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import psutil
import pytest

import causal_core as cc
from causal_core import parallel
from causal_core.stats.regression import LeastSquares


@pytest.fixture
def process_pool(monkeypatch):
    monkeypatch.setattr(parallel, "CPU_COUNT", 2)
    monkeypatch.setattr(parallel, "_PROCESS_START_DELAY_SECONDS", 0)
    process_ids = parallel.map_parallel(
        lambda _: time.sleep(0.05) or os.getpid(), range(5000), holds_gil=True
    )
    assert any(process_id != os.getpid() for process_id in process_ids)


def test_closing_iterator_cancels_remaining_tasks():
    started_items = []
    assert list(itertools.islice(parallel.map_parallel(started_items.append, range(10_000)), 3)) == [None] * 3
    assert len(started_items) <= 3 + 2 * parallel.CPU_COUNT


@pytest.mark.parametrize(
    "cancellation_point",
    [
        parallel.raise_if_cancelled,
        lambda: parallel.run_parallel(abs, [1]),
        lambda: LeastSquares.from_blocks(np.arange(3.0), np.ones((3, 1))),
    ],
    ids=["explicit check", "nested parallel call", "regression"],
)
def test_interrupt_stops_running_task_at_next_cancellation_point(cancellation_point, monkeypatch):
    monkeypatch.setattr(parallel, "CPU_COUNT", 2)
    started, interrupted, finished, results_after_interrupt = (
        threading.Event(),
        threading.Event(),
        threading.Event(),
        [],
    )

    def run_task(index):
        if index == 0:
            return started.wait(10)
        try:
            started.set()
            interrupted.wait(10)
            results_after_interrupt.append(cancellation_point())
        finally:
            finished.set()

    def raise_interrupt(_):
        raise KeyboardInterrupt

    with ThreadPoolExecutor(2) as pool:
        with pytest.raises(KeyboardInterrupt):
            parallel.run_parallel(run_task, [0, 1], executor=pool, progress=raise_interrupt)
        interrupted.set()
    assert finished.is_set()
    assert not results_after_interrupt


@pytest.mark.slow
def test_process_results_equal_serial_results(process_pool, monkeypatch):
    settings = {"L": 200, "seeds": 2, "methods": ["verdict", "timino"]}
    parallel_result = cc.method_map("timino_5", {"b": [0, 1]}, **settings)
    monkeypatch.setattr(parallel, "CPU_COUNT", 1)
    pd.testing.assert_frame_equal(parallel_result, cc.method_map("timino_5", {"b": [0, 1]}, **settings))


@pytest.mark.slow
def test_input_error_from_process_keeps_message(process_pool):
    with pytest.raises(cc.InputError, match="L is 0"):
        cc.method_map("timino_5", {"L": [0]})


@pytest.mark.slow
def test_interrupt_kills_worker_processes(process_pool):
    results = parallel.map_parallel(
        lambda seconds: time.sleep(seconds) or os.getpid(), [0, 0, 600], holds_gil=True
    )
    _, worker_id = next(results), next(results)
    with pytest.raises(KeyboardInterrupt):
        results.throw(KeyboardInterrupt)
    assert not psutil.pid_exists(worker_id)
