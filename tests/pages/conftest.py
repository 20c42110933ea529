import sys

import pytest


@pytest.fixture(autouse=True)
def main_module(monkeypatch):
    """Streamlit leaves its page as ``__main__``, which any process that is spawned later would run."""
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
