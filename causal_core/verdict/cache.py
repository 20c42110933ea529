"""Results that are computed on first use."""

import threading
from collections.abc import Callable, Hashable
from typing import Any

from causal_core.stats.blas import limit_blas_threads


class ResultCache:
    """Results for one table, under keys that name everything else that they depend on."""

    def __init__(self) -> None:
        self._results: dict[Hashable, Any] = {}

    def get_or_compute[Value](self, key: Hashable, compute: Callable[[], Value]) -> Value:
        """Return the result under ``key``, calling ``compute`` if there is none."""
        if key not in self._results:
            with limit_blas_threads():
                self._results[key] = compute()
        return self._results[key]


class Lazy[Value]:
    """One value that threads may share. ``compute`` is released after its only call."""

    def __init__(self, compute: Callable[[], Value]) -> None:
        self._compute: Callable[[], Value] | None = compute
        self._lock = threading.Lock()

    def __call__(self) -> Value:
        """Return the value."""
        with self._lock:
            if self._compute:
                self._value, self._compute = self._compute(), None
        return self._value
