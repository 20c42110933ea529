"""Parallel execution on threads, processes or a cluster, with cancellation and progress reporting."""

import math
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import CancelledError, Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from multiprocessing import current_process
from typing import Any

from causal_core.validation import InputError

# Called with the completed fraction, from 0 to 1. If it raises, the remaining tasks are cancelled.
ProgressCallback = Callable[[float], None]

CPU_COUNT = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_CLUSTER_PREFETCH_COUNT = 256
_MAX_PROCESSES = 8  # each takes about 300 MB
_SHORT_JOB_SECONDS = 1.0
_PROCESS_START_DELAY_SECONDS = 1.5
_PROCESS_IDLE_TIMEOUT_SECONDS = 60


class _WorkerState(threading.local):
    """The cancellation event of the job whose task this thread is running. None outside a task."""

    cancel_event: threading.Event | None = None


_worker_state = _WorkerState()


def map_parallel[Item, Result](
    function: Callable[[Item], Result],
    items: Iterable[Item],
    *,
    executor: Executor | None = None,
    holds_gil: bool = False,
    is_serial: bool = False,
) -> Iterator[Result]:
    """Yield ``function(item)`` for each item, in order, computing a few results ahead.

    Only a few tasks are queued at a time, so callers that share the default pools are interleaved. Closing
    the iterator cancels the queued tasks, and running tasks stop at their next :func:`raise_if_cancelled`.

    Parameters
    ----------
    function : callable
    items : iterable
        Consumed lazily.
    executor : concurrent.futures.Executor, optional
        By default, a shared thread pool. For an executor in other processes, ``function`` and the items
        must be picklable.
    holds_gil : bool
        Whether ``function`` is mostly Python code. If so, a long job moves from the shared threads to
        shared processes, and ``function`` and the items must be picklable.
    is_serial : bool
        Run in the calling thread unless there is an ``executor``, for tasks that threads would slow down.
    """
    if executor is None and (is_serial or CPU_COUNT == 1 or _worker_state.cancel_event):
        # A nested call runs serially: a worker that waited on its own pool could deadlock it.
        for item in items:
            raise_if_cancelled()
            yield function(item)
        return
    prefetch_count = 2 * CPU_COUNT if executor is None else _CLUSTER_PREFETCH_COUNT
    start_time, pools, cancel_event = time.monotonic(), _get_shared_pools(os.getpid()), threading.Event()
    queue: deque[tuple[Item, Future[Result] | None]] = deque()  # None: run in the calling thread

    def submit_task(item: Item, *, is_first: bool) -> Future[Result] | None:
        pool = executor or (pools.select_pool(function, start_time) if holds_gil else pools.thread_pool)
        if is_first and holds_gil and executor is None:
            # Processes cannot cancel a task, so the first result would wait for an earlier job's tasks.
            return None
        shares_memory = isinstance(pool, ThreadPoolExecutor)  # an Event cannot be pickled
        return pool.submit(_run_task, function, item, cancel_event if shares_memory else None)

    def pop_result() -> Result:
        item, future = queue.popleft()
        # A short job takes back its queued tasks, so that it does not wait behind other callers' long ones.
        is_short_job = not (executor or holds_gil) and time.monotonic() - start_time < _SHORT_JOB_SECONDS
        if future is None or (is_short_job and future.cancel()):
            return _run_task(function, item, cancel_event)
        return future.result()

    try:
        for index, item in enumerate(items):
            queue.append((item, submit_task(item, is_first=index == 0)))
            if len(queue) >= prefetch_count:
                yield pop_result()
        while queue:
            yield pop_result()
    except KeyboardInterrupt:
        pools.kill_processes()
        raise
    finally:
        cancel_event.set()
        for _, future in queue:
            if future:
                future.cancel()


def raise_if_cancelled() -> None:
    """Raise CancelledError if this thread is running a task of a cancelled job."""
    if _worker_state.cancel_event and _worker_state.cancel_event.is_set():
        raise CancelledError


def run_parallel[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    *,
    executor: Executor | None = None,
    progress: ProgressCallback | None = None,
    is_serial: bool = False,
) -> list[Result]:
    """Collect the results of :func:`map_parallel` in a list, calling ``progress`` after each."""
    results = []
    for result in map_parallel(function, items, executor=executor, is_serial=is_serial):
        results.append(result)
        if progress:
            progress(len(results) / len(items))
    return results


def run_sequential[Item, Result](
    function: Callable[[Item, ProgressCallback | None], Result],
    items: Sequence[Item],
    progress: ProgressCallback | None,
) -> list[Result]:
    """Call ``function(item, item_progress)`` for each item in the calling thread.

    Use it for long tasks that are parallel internally. As pool tasks, each would block a thread to its end.
    """
    return [function(item, split_progress(progress, index, len(items))) for index, item in enumerate(items)]


def scale_progress(progress: ProgressCallback | None, start: float, end: float) -> ProgressCallback | None:
    """Return a callback that maps a stage's fraction onto ``start`` to ``end`` of ``progress``."""
    if progress is None:
        return None
    return lambda fraction: progress(start + fraction * (end - start))


def split_progress(
    progress: ProgressCallback | None, part_index: int, part_count: int
) -> ProgressCallback | None:
    """Return the callback for part ``part_index``, counted from 0, of ``part_count`` equal parts."""
    if progress is None:
        return None
    return lambda fraction: progress((part_index + fraction) / part_count)


@contextmanager
def connect_cluster(address: str | None) -> Iterator[Executor | None]:
    """Yield an executor for the Dask scheduler at ``address``, or None if ``address`` is None."""
    if address is None:
        yield None
        return
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A cluster needs Dask. Install the extra: pip install '.[dask]'.") from None
    try:
        client = Client(address, timeout=10)
    except OSError, ValueError:
        raise InputError(f"No Dask scheduler answers at {address}. Give it as tcp://HOST:PORT.") from None
    with client:
        yield client.get_executor(pure=False)


def _run_task[Item, Result](
    function: Callable[[Item], Result], item: Item, cancel_event: threading.Event | None
) -> Result:
    """Call ``function(item)`` with this thread marked as a worker."""
    previous_event = _worker_state.cancel_event
    _worker_state.cancel_event = cancel_event or threading.Event()
    try:
        return function(item)
    finally:
        _worker_state.cancel_event = previous_event


def _initialise_process() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # a terminal sends Ctrl-C to each worker too
    if hasattr(os, "nice"):
        os.nice(10)  # the server and the browser have priority


class _SharedPools:
    """A thread pool, and a process pool that starts on demand and exits when idle."""

    def __init__(self) -> None:
        self.thread_pool = ThreadPoolExecutor(CPU_COUNT, thread_name_prefix="whodrives")
        self._process_pool: Any = None
        self._warmup_futures: list[Future[int]] = []
        self._last_process_use_time = -math.inf

    def select_pool(self, function: Callable[..., object], job_start_time: float) -> Executor:
        """Select the pool for the next task of a ``function`` that holds the GIL.

        Processes take seconds to start. So only a long job starts them, and it uses threads meanwhile.
        """
        now = time.monotonic()
        is_cold = now - self._last_process_use_time > _PROCESS_IDLE_TIMEOUT_SECONDS
        if (is_cold and now - job_start_time < _PROCESS_START_DELAY_SECONDS) or current_process().daemon:
            return self.thread_pool
        # Unlike multiprocessing, loky does not run the caller's script again.
        from loky import get_reusable_executor

        process_count = min(CPU_COUNT, _MAX_PROCESSES)
        self._last_process_use_time = now
        self._process_pool = get_reusable_executor(
            process_count, timeout=_PROCESS_IDLE_TIMEOUT_SECONDS, initializer=_initialise_process
        )
        if is_cold:  # unpickling the function imports its modules
            self._warmup_futures = [self._process_pool.submit(id, function) for _ in range(process_count)]
        is_ready = all(future.done() for future in self._warmup_futures)
        return self._process_pool if is_ready else self.thread_pool

    def kill_processes(self) -> None:
        """Shut down the process pool without waiting for its tasks."""
        if self._process_pool:
            self._process_pool.shutdown(kill_workers=True)
            self._process_pool, self._last_process_use_time = None, -math.inf


@cache
def _get_shared_pools(process_id: int) -> _SharedPools:
    """Return the pools of one process. A forked child inherits a pool, but not its threads."""
    return _SharedPools()
