"""Limit BLAS to one thread. The matrices are small, and on a busy machine threading is 5 to 15× slower."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import scipy.linalg  # noqa: F401  (threadpoolctl detects SciPy's own BLAS only once it is loaded)
from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_active_limit = ExitStack()
_reference_count = 0
_get_controller = cache(ThreadpoolController)


@contextmanager
def limit_blas_threads() -> Iterator[None]:
    """Run a block or a decorated function with BLAS on one thread.

    The limit is process-wide, so it is reference-counted: the first caller sets it, the last one removes it.
    """
    global _reference_count
    with _lock:
        if _reference_count == 0:
            _active_limit.enter_context(_get_controller().limit(limits=1, user_api="blas"))
        _reference_count += 1
    try:
        yield
    finally:
        with _lock:
            _reference_count -= 1
            if _reference_count == 0:
                _active_limit.close()
