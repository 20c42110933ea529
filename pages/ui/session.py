"""State that belongs to one browser tab and survives its reloads: the user's table, equations and settings.

A reload starts a new Streamlit session, so the state is kept in the server's memory under a random token.
The tab stores the token in its ``sessionStorage``, which neither the URL nor another tab exposes.
"""

import copy
import secrets
import threading
import time
from collections.abc import Callable
from functools import cache
from typing import Any
from weakref import WeakValueDictionary

import streamlit as st
from cachetools import TTLCache

from pages.ui import streamlit_adapter

# Limits on disconnected sessions. A connected session is never discarded.
RETENTION_SECONDS = 2 * 3600
MAX_RETAINED_BYTES = 512 * 2**20
_EXPIRY_INTERVAL_SECONDS = 60
_SESSION_OVERHEAD_BYTES = 200_000
_SESSION_KEY = "tab_session"
_HANDSHAKE_KEY = "tab_handshake"
_BLOCKING_HANDSHAKE_KEY = "blocking_tab_handshake"


class TabSession:
    """The server-side state of one browser tab.

    Attributes
    ----------
    token : str
        The secret with which the tab reclaims this state after a reload.
    state : dict
        The stored values. A large value must report its size in an ``nbytes`` attribute.
    is_identified : bool
        Whether the tab has reported which session, if any, it continues.
    is_stop_pending : bool
        Whether that report started the current script run after the user had pressed Stop.
    """

    def __init__(self) -> None:
        self.token = secrets.token_urlsafe(32)
        self.state: dict[str, Any] = {}
        self.is_identified = False
        self.is_stop_pending = False

    @property
    def nbytes(self) -> int:
        """The estimated memory use, in bytes."""
        values = list(self.state.values())  # A snapshot, because another thread may modify the state.
        return _SESSION_OVERHEAD_BYTES + sum(getattr(value, "nbytes", 0) for value in values)


class SessionStore:
    """A thread-safe index of sessions by token.

    It finds every session that Streamlit still references, and keeps the most recently used others alive.

    Parameters
    ----------
    max_bytes : int
        The limit on the total size of the sessions that the store keeps alive.
    timer : callable
        The clock for `RETENTION_SECONDS`, in seconds.
    """

    def __init__(
        self, *, max_bytes: int = MAX_RETAINED_BYTES, timer: Callable[[], float] = time.monotonic
    ) -> None:
        self._live_sessions: WeakValueDictionary[str, TabSession] = WeakValueDictionary()
        self._retained_sessions: TTLCache[str, TabSession] = TTLCache(
            max_bytes, RETENTION_SECONDS, timer, getsizeof=lambda session: session.nbytes
        )
        self._lock = threading.Lock()

    def retain_session(self, session: TabSession) -> None:
        """Register `session`, or renew its retention time and update its size."""
        with self._lock:
            self._live_sessions[session.token] = session
            self._retained_sessions.pop(session.token, None)
            if session.nbytes <= self._retained_sessions.maxsize:
                self._retained_sessions[session.token] = session

    def claim_state(self, token: str) -> dict[str, Any] | None:
        """Stop retaining the session with `token`, and return its state, or None if there is no session.

        The values are shallow copies, because a duplicated tab presents the token of a tab that is open.
        """
        with self._lock:
            session = self._live_sessions.get(token)
            self._retained_sessions.pop(token, None)
        if session is None:
            return None
        return {key: copy.copy(value) for key, value in list(session.state.items())}

    def discard_expired_sessions(self) -> None:
        """Release the sessions that were last retained more than `RETENTION_SECONDS` ago."""
        with self._lock:
            self._retained_sessions.expire()


def _discard_expired_sessions_periodically() -> None:
    """Expire sessions on an idle server too. `TTLCache` does so only when it is modified."""
    while True:
        time.sleep(_EXPIRY_INTERVAL_SECONDS)
        _store.discard_expired_sessions()


@cache
def _start_expiry_thread() -> None:
    threading.Thread(
        target=_discard_expired_sessions_periodically, name="session_expiry", daemon=True
    ).start()


_store = SessionStore()


def get_tab_state() -> dict[str, Any]:
    """Return the current tab's private state. See `TabSession.state`."""
    return _get_session().state


def synchronize_with_tab() -> bool:
    """Exchange tokens with the tab, and return whether its previous state was restored in this run.

    Call it once at the start of every script run.
    """
    session = _get_session()
    restored_state = None
    session.is_stop_pending = False
    if not session.is_identified and (previous_token := _get_previous_token(session)) is not None:
        session.is_identified = True
        session.is_stop_pending = streamlit_adapter.is_handshake_after_stop(_HANDSHAKE_KEY)
        if previous_token != session.token and (restored_state := _store.claim_state(previous_token)):
            session.state = restored_state
    _store.retain_session(session)
    _start_expiry_thread()
    _mount_handshake(session, is_blocking=False)
    return bool(restored_state)


def is_stop_pending() -> bool:
    """Return whether long work must not start in this run. See `TabSession.is_stop_pending`."""
    return _get_session().is_stop_pending


def wait_for_handshake(parent: Any, message: str) -> None:
    """End this script run unless the tab is identified, and display `message` in the container `parent`.

    The tab replies once it has rendered the page up to this point, which triggers a rerun.
    """
    session = _get_session()
    if not session.is_identified:
        with parent.container(gap=None):
            st.caption(message)
            _mount_handshake(session, is_blocking=True)
        st.stop()


def _get_previous_token(session: TabSession) -> str | None:
    for key in (_HANDSHAKE_KEY, _BLOCKING_HANDSHAKE_KEY):
        if (token := streamlit_adapter.get_handshake_reply(key, session.token)) is not None:
            return token
    return None


def _mount_handshake(session: TabSession, *, is_blocking: bool) -> None:
    streamlit_adapter.mount_tab_handshake(
        _BLOCKING_HANDSHAKE_KEY if is_blocking else _HANDSHAKE_KEY,
        token=session.token,
        is_identified=session.is_identified,
        is_blocking=is_blocking,
    )


def _get_session() -> TabSession:
    if _SESSION_KEY not in st.session_state:
        st.session_state[_SESSION_KEY] = TabSession()
    return st.session_state[_SESSION_KEY]
