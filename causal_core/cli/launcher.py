"""Start the dashboard's server, and shorten the start-up of processes that WhoDrives owns."""

import atexit
import gc
import os
import runpy
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from pathlib import Path

START_FILE_VARIABLE = "WHODRIVES_FILE"
_PACKAGE_DIRECTORY = Path(__file__).parents[1]
_KERNEL_DIRECTORY = _PACKAGE_DIRECTORY / "methods" / "cross_mapping"
_DEFAULT_GC_THRESHOLDS = gc.get_threshold()


def launch_dashboard(
    files: Sequence[Path] = (), *, port: int | None = None, open_browser: bool = True
) -> int:
    """Serve the dashboard on the loopback interface until interrupted.

    Parameters
    ----------
    files : sequence of Path
        Tables that the dashboard opens with.
    port : int, optional
        By default, the first free port from 8501.
    open_browser : bool
        Whether to open the dashboard in the default browser.

    Returns
    -------
    int
        The server's exit status. On POSIX the server replaces this process, and the function never returns.
    """
    app_path = _PACKAGE_DIRECTORY / "dashboard" / "app.py"
    if not app_path.exists():  # in a source checkout, app.py is beside the package
        app_path = _PACKAGE_DIRECTORY.parent / "app.py"
    command = [*_build_command(_run_streamlit), "run", str(app_path), "--server.fileWatcherType=none"]
    if port is not None:
        command.append(f"--server.port={port}")
    if not open_browser:
        command.append("--server.headless=true")
    if files:
        os.environ[START_FILE_VARIABLE] = os.pathsep.join(str(file.resolve()) for file in files)
    if _is_kernel_cache_stale(_KERNEL_DIRECTORY):
        # A second process fills Numba's cache while the server starts and renders pages without kernels.
        devnull = subprocess.DEVNULL
        subprocess.Popen(_build_command(load_kernels), stdin=devnull, stdout=devnull, stderr=devnull)
    if os.name == "posix":
        # The server keeps this process ID, so a signal to the command stops the server.
        os.execv(sys.executable, command)
    return subprocess.call(command)


def tune_process() -> None:
    """Disable start-up and exit work that takes a third of a short run. Call it before NumPy is imported."""
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the unused BLAS threads busy-wait at start-up
    gc.set_threshold(500_000)  # above the count of objects that imports allocate, nearly none of it garbage
    atexit.register(gc.freeze)  # skips the full collection at interpreter exit


@cache
def restore_garbage_collection() -> None:
    """Restore the default thresholds, and exempt existing objects. A server calls it after its imports."""
    gc.freeze()
    gc.set_threshold(*_DEFAULT_GC_THRESHOLDS)


def load_kernels() -> None:
    """Load the cross-mapping kernels from Numba's cache, or compile them on first use."""
    from causal_core.methods.cross_mapping.pair import cross_map

    cross_map(range(9), range(9)).estimates()


def _build_command(function: Callable[[], None]) -> list[str]:
    """Build the command that calls `function`, from this module, in a new tuned interpreter."""
    code = f"import {__name__} as launcher; launcher.tune_process(); launcher.{function.__name__}()"
    return [sys.executable, "-c", code]


def _run_streamlit() -> None:
    """Run Streamlit's command line, and import pandas and Numba in a background thread.

    The server is idle while the browser fetches the front end. Pages block on both imports at their top
    level. SciPy is not preloaded: its subpackages import each other, which is unsafe from two threads.
    """

    def preload_libraries() -> None:
        import_module("pandas")
        import_module("numba")

    import_module("streamlit")
    threading.Thread(target=preload_libraries, daemon=True).start()
    runpy.run_module("streamlit", run_name="__main__")


def _is_kernel_cache_stale(directory: Path) -> bool:
    """Return whether `directory` is writable and has a source file newer than Numba's cache."""

    def find_latest_mtime(pattern: str) -> float:
        return max((file.stat().st_mtime for file in directory.glob(pattern)), default=0)

    is_stale = find_latest_mtime("__pycache__/*.nbi") < find_latest_mtime("*.py")
    return is_stale and os.access(directory, os.W_OK)
