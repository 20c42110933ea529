"""The behaviour that compiled.py requires of Numba, some of which is private to it."""

import importlib
import sys

import numpy as np
import pytest
from numba import njit
from numba.core.errors import TypingError

from causal_core import compiled

KERNEL_TEMPLATE = "from causal_core.compiled import kernel\n{}\n@kernel\ndef get_value():\n    return {}\n"
CALLEE_IMPORT = "from ..constants import VALUE"


@pytest.fixture
def package(tmp_path, monkeypatch):
    """A package whose kernel calls one in another directory, which reads a constant from a third file."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setattr("numba.config.CACHE_DIR", "")
    package = tmp_path / "kernels"
    (package / "inner").mkdir(parents=True)
    (package / "constants.py").write_text("VALUE = 1\n")
    (package / "inner" / "callee.py").write_text(KERNEL_TEMPLATE.format(CALLEE_IMPORT, "VALUE"))
    caller_source = KERNEL_TEMPLATE.format("from kernels.inner import callee", "callee.get_value()")
    (package / "caller.py").write_text(caller_source)
    yield package
    unload_package()


def unload_package():
    compiled._compute_source_stamp.cache_clear()
    compiled._inspect_source.cache_clear()
    for name in [name for name in sys.modules if name.partition(".")[0] == "kernels"]:
        del sys.modules[name]


def import_kernel():
    """Import the calling kernel as a new process would."""
    unload_package()
    return importlib.import_module("kernels.caller").get_value


def test_cache_is_reused_after_unrelated_edit(package):
    import_kernel()()
    (package / "unrelated.py").write_text("VALUE = 20\n")
    kernel = import_kernel()
    assert kernel() == 1
    assert kernel.stats.cache_hits


@pytest.mark.parametrize(
    ("path", "source"),
    [("inner/callee.py", KERNEL_TEMPLATE.format(CALLEE_IMPORT, 20)), ("constants.py", "VALUE = 20\n")],
    ids=["callee", "constant"],
)
def test_cache_is_invalidated_by_edit_to_dependency(package, path, source):
    assert import_kernel()() == 1
    (package / path).write_text(source)
    assert import_kernel()() == 20


def test_kernel_runs_without_writable_cache_directory(package, monkeypatch):
    for directory in (package, package / "inner"):
        (directory / "__pycache__").touch()  # a file of that name blocks even root
    for variable in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(variable, str(package / "__pycache__"))
    assert import_kernel()() == 1


def test_inner_kernel_disables_reference_counting():
    @compiled.inner_kernel
    def allocate_array():
        return np.empty(3)[0]

    with pytest.raises(TypingError, match="empty"):  # allocation requires reference counting
        njit(lambda: allocate_array())()
