"""Decorators that compile numerical kernels with Numba.

Kernels are serial and release the GIL, so that ``parallel.map_parallel`` can run them concurrently. They
use no fast-math, because a chaotic map needs its arithmetic in the order written. The cache's source stamp
and the ``_nrt`` option are private to Numba; tests/test_compiled.py fails if either stops working.
"""

import ast
import hashlib
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

from numba import njit
from numba.extending import register_jitable


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that Python calls, and cache its machine code on disk."""
    options: dict[str, Any] = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    dispatcher: Any = njit(**options)(function)
    with suppress(RuntimeError):  # no cache directory is writable, so every process compiles
        dispatcher.enable_caching()
    # Numba stamps only the kernel's own file, so cached code could keep a stale callee or constant.
    if cache_index := getattr(getattr(dispatcher, "_cache", None), "_cache_file", None):
        cache_index._source_stamp = _compute_source_stamp(function.__module__)
    return dispatcher


def inner_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that only kernels call, and that allocates no arrays.

    Reference counting is disabled, because it would dominate a short call.
    """
    return register_jitable(error_model="numpy", _nrt=False)(function)


def inline_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile like :func:`inner_kernel`, and inline. Use it for a small function, or one with one caller."""
    return register_jitable(error_model="numpy", _nrt=False, forceinline=True)(function)


@cache
def _compute_source_stamp(module_name: str) -> dict[str, str]:
    """Return the source digest of a module, and of each module of its package that it transitively imports.

    A kernel reaches other files only through its module's globals, so these are all the files that it can
    call or take a constant from. An edit to any other file leaves its cache valid.
    """
    digests: dict[str, str] = {}
    pending = [module_name]
    while pending:
        name = pending.pop()
        if name not in digests:
            digests[name], imported_names = _inspect_source(name)
            pending += imported_names
    return digests


@cache
def _inspect_source(module_name: str) -> tuple[str, list[str]]:
    """Return a loaded module's SHA-256, and the modules of its root package that it imports at top level."""
    module = sys.modules[module_name]
    if module.__file__ is None:  # a namespace package has no source
        return "", []
    source = Path(module.__file__).read_bytes()
    names = []
    for statement in ast.parse(source).body:
        if isinstance(statement, ast.Import):
            names += [alias.name for alias in statement.names]
        elif isinstance(statement, ast.ImportFrom):
            parent = resolve_name("." * statement.level + (statement.module or ""), module.__package__)
            names += [parent, *(f"{parent}.{alias.name}" for alias in statement.names)]
    root_package = module_name.partition(".")[0]
    imported_names = [
        name for name in names if name.partition(".")[0] == root_package and name in sys.modules
    ]
    return hashlib.sha256(source).hexdigest(), imported_names
