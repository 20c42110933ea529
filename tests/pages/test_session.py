"""Retention of disconnected tabs' state: bounded in size and time, and accessible only by token."""

import weakref
from types import SimpleNamespace

import pytest

from pages.ui.session import SessionStore, TabSession


def add_disconnected_session(store, byte_count):
    """Add a session that only `store` references, and return its token."""
    session = TabSession()
    session.state["table"] = SimpleNamespace(nbytes=byte_count)
    store.retain_session(session)
    return session.token


def test_size_limit_evicts_oldest_disconnected_sessions_only():
    store, connected_session = SessionStore(max_bytes=3 * 10**6), TabSession()
    store.retain_session(connected_session)
    tokens = [add_disconnected_session(store, 10**6) for _ in range(4)]
    assert [store.claim_state(token) is not None for token in tokens] == [False, False, True, True]
    assert store.claim_state(connected_session.token) == {}


def test_session_over_size_limit_is_not_retained():
    store = SessionStore(max_bytes=10**6)
    assert store.claim_state(add_disconnected_session(store, 10**6)) is None


def test_unknown_token_gives_no_state():
    store = SessionStore()
    add_disconnected_session(store, 10)
    assert store.claim_state("unknown") is None


@pytest.mark.parametrize(("elapsed_seconds", "is_retained"), [(7199, True), (7201, False)])
def test_disconnected_session_expires_after_two_hours(elapsed_seconds, is_retained):
    current_time = 0
    store = SessionStore(timer=lambda: current_time)
    token = add_disconnected_session(store, 10)
    current_time = elapsed_seconds
    store.retain_session(TabSession())  # the first run of the tab that returns
    assert (store.claim_state(token) is not None) == is_retained


@pytest.mark.parametrize(("elapsed_seconds", "is_retained"), [(7199, True), (7201, False)])
def test_expired_session_is_discarded_without_another_request(elapsed_seconds, is_retained):
    current_time = 0
    store, session = SessionStore(timer=lambda: current_time), TabSession()
    store.retain_session(session)
    reference = weakref.ref(session)
    del session
    current_time = elapsed_seconds
    store.discard_expired_sessions()
    assert (reference() is not None) == is_retained


def test_connected_session_does_not_expire():
    current_time = 0
    store, session = SessionStore(timer=lambda: current_time), TabSession()
    store.retain_session(session)
    current_time = 10 * 3600
    store.retain_session(TabSession())
    assert store.claim_state(session.token) == {}


@pytest.mark.parametrize(("second_mebibytes", "is_first_retained"), [(255, True), (257, False)])
def test_disconnected_sessions_share_512_mebibytes(second_mebibytes, is_first_retained):
    store = SessionStore()
    first_token = add_disconnected_session(store, 256 * 2**20)
    add_disconnected_session(store, second_mebibytes * 2**20)
    assert (store.claim_state(first_token) is not None) == is_first_retained
