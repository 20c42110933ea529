"""Caching of computed results: per session, and across sessions for results that hold no user data."""

import threading
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any

import streamlit as st
from cachetools import LRUCache

import causal_core as cc
from causal_core.validation import InputError
from pages.ui import streamlit_adapter
from pages.ui.components.progress_bar import ProgressBar

# The namespace of results that depend on no user input other than widget values, such as a lesson's.
SHARED_NAMESPACE = "shared"
# The sliders bound the size of each shared result, so a limit on their number bounds the memory.
MAX_SHARED_RESULTS_PER_SLOT = 40
_LOCK_TIMEOUT_SECONDS = 0.1
_SESSION_SLOTS_KEY = "cache_slots"


class _CacheEntry:
    """A lazily computed result.

    The session that holds the lock computes it. If that session's run is aborted, the next session to
    acquire the lock restarts the computation.
    """

    def __init__(self) -> None:
        self.completed_fraction = 0.0
        self._lock = threading.Lock()
        self._has_result = False
        self._result: Any = None

    def get_or_compute[Result](self, compute: Callable[[], Result], on_wait: Callable[[], object]) -> Result:
        """Return the result. `on_wait` is called periodically while another session computes it."""
        while not self._has_result:
            if not try_acquire_lock(self._lock):
                on_wait()
                continue
            try:
                if not self._has_result:
                    self._result = compute()
                    self._has_result = True
            finally:
                self._lock.release()
        return self._result


_shared_slots: defaultdict[str, LRUCache[Hashable, _CacheEntry]] = defaultdict(
    lambda: LRUCache(MAX_SHARED_RESULTS_PER_SLOT)
)
_shared_slots_lock = threading.Lock()  # Concurrent misses on one key must get the same entry.


def try_acquire_lock(lock: threading.Lock) -> bool:
    """Try to acquire `lock` within a short timeout, after letting a pending rerun abort the script."""
    streamlit_adapter.yield_to_rerun()
    return lock.acquire(timeout=_LOCK_TIMEOUT_SECONDS)


def get_cached[Result](
    slot: str, key: Hashable, compute: Callable[[], Result], *, namespace: str = ""
) -> Result:
    """Return the cached result for `key`, computing it on a miss.

    Parameters
    ----------
    slot : str
        The kind of result. A session retains only the latest result in each slot.
    key : hashable
        Every input that the result depends on.
    compute : callable
        Computes the result, without arguments.
    namespace : str, optional
        The namespace of the source. If it is a built-in system's name or `SHARED_NAMESPACE`, the result
        holds no user's data or equations, and all sessions share it.
    """
    return _get_entry(slot, key, namespace).get_or_compute(compute, on_wait=lambda: None)


def compute_with_progress[Result](
    label: str,
    key: Hashable,
    compute: Callable[..., Result],
    *,
    slot: str = "",
    namespace: str = "",
    is_slow: bool = False,
) -> Result:
    """Return a result as `get_cached` does, with a progress bar if the computation is slow.

    Parameters
    ----------
    label : str
        The text of the progress bar, and the default `slot`.
    key, slot, namespace
        See `get_cached`.
    compute : callable
        Computes the result. Its keyword argument ``progress`` is a callback for the completed fraction.
    is_slow : bool, default=False
        Whether to display the bar before the first callback, so that an earlier Stop leaves its notice too.
    """
    entry = _get_entry(slot or label, key, namespace)
    progress_bar = ProgressBar("This part is not finished.")

    def display_progress() -> None:
        progress_bar.report(entry.completed_fraction, f"{label}…")

    def record_progress(fraction: float) -> None:
        entry.completed_fraction = fraction
        display_progress()

    def compute_result() -> Result:
        if is_slow:
            progress_bar.report(0, f"{label}…", force=True)
        return compute(progress=record_progress)

    # No `finally`: when Stop aborts the run, the bar must remain to display its notice.
    try:
        result = entry.get_or_compute(compute_result, on_wait=display_progress)
    except InputError:
        progress_bar.clear()
        raise
    progress_bar.clear()
    return result


def _get_entry(slot: str, key: Hashable, namespace: str) -> _CacheEntry:
    """Return the session's entry in `slot`, replacing it if it belongs to another key."""
    session_slots = st.session_state.setdefault(_SESSION_SLOTS_KEY, {})
    if slot in session_slots:
        cached_key, entry = session_slots[slot]
        if cached_key == key:
            return entry
    entry = _CacheEntry()
    if namespace == SHARED_NAMESPACE or namespace in cc.built_in_systems():
        with _shared_slots_lock:
            entry = _shared_slots[slot].setdefault(key, entry)
    session_slots[slot] = key, entry
    return entry
