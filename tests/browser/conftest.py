"""Fixtures that run the dashboard server and Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import Error, sync_playwright

from tests.browser.dashboard import Dashboard, run_server

LOOPBACK_ONLY_FLAG = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"


@pytest.fixture(scope="session")
def browser():
    with sync_playwright() as playwright:
        executable_names = ("chromium", "chromium-browser", "google-chrome")
        path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, executable_names)), None)
        try:
            browser = playwright.chromium.launch(executable_path=path, args=[LOOPBACK_ONLY_FLAG])
        except Error:
            if os.environ.get("CI"):
                raise
            pytest.skip("No Chromium: install it, or run 'playwright install chromium'.")
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def server():
    with run_server() as base_url:
        yield base_url


@pytest.fixture(scope="session")
def shared_tab(browser, server):
    """One tab for all tests. Its cached scripts halve the CPU time of a page load."""
    return Dashboard(browser, server)


@pytest.fixture
def app(shared_tab, server):
    """A new session. Teardown checks for tracebacks, and for requests to other origins.

    A test that starts its own server calls ``app.reset`` with that server's URL.
    """
    yield shared_tab
    shared_tab.reset(server)
