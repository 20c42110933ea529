"""Wall time from a command to the dashboard's first chart, and to the end of ``whodrives check``.

Usage: python -m benchmarks.startup [FILE]

It runs a copy of the project without caches, so the first start compiles every kernel. The baseline is a
minimal Streamlit page with one small Plotly chart. The start of the browser is not timed.
"""

import compileall
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

import causal_core as cc
from tests.browser.dashboard import ROOT, run_server

RUN_COUNT = 3
TIMEOUT_MS = 120_000
BASELINE_PAGE = "import streamlit as st\nst.plotly_chart({'data': [{'y': [1, 3, 2]}]})"
BASELINE_COMMAND = [
    sys.executable,
    "-m",
    "streamlit",
    "run",
    "baseline/page.py",
    "--server.port={port}",
    "--server.headless=1",
]
WHODRIVES_COMMAND = [sys.executable, "-c", "from causal_core.cli import main; main()"]


def measure_page_load(browser: Browser, directory: Path, *command: str) -> tuple[float, float]:
    """Start a server in ``directory``, and measure the seconds to the first chart and to the whole page."""
    page = browser.new_page()
    start_time = time.perf_counter()
    with run_server(*command, working_directory=directory) as address:
        page.goto(address)
        page.locator(".stPlotlyChart .main-svg").first.wait_for(timeout=TIMEOUT_MS)
        chart_seconds = time.perf_counter() - start_time
        page.locator('[data-test-script-state="notRunning"]').wait_for(timeout=TIMEOUT_MS)
        page_seconds = time.perf_counter() - start_time
        page.close()
    return chart_seconds, page_seconds


def measure_check_command(directory: Path, input_path: Path) -> float:
    """Measure the seconds that ``whodrives check`` takes on ``input_path``."""
    start_time = time.perf_counter()
    subprocess.run(
        [*WHODRIVES_COMMAND, "check", input_path], cwd=directory, stdout=subprocess.DEVNULL, check=True
    )
    return time.perf_counter() - start_time


def copy_project(directory: Path) -> None:
    """Copy the project and the baseline page to ``directory``, and compile them to bytecode as pip does."""
    for name in ("causal_core", "pages", ".streamlit"):
        shutil.copytree(ROOT / name, directory / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "app.py", directory)
    (directory / "baseline").mkdir()
    (directory / "baseline" / "page.py").write_text(BASELINE_PAGE)
    compileall.compile_dir(directory, quiet=1)


def main(directory: Path, input_path: Path | None) -> None:
    """Print the median times, using the empty ``directory``. ``input_path`` defaults to a simulated pair."""
    copy_project(directory)
    os.environ["PYTHONPATH"] = str(directory)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        timings = {"First start": [measure_page_load(browser, directory)], "Later starts": [], "Baseline": []}
        for _ in range(RUN_COUNT):
            timings["Later starts"].append(measure_page_load(browser, directory))
            timings["Baseline"].append(measure_page_load(browser, directory, *BASELINE_COMMAND))
    baseline_seconds = statistics.median(chart_seconds for chart_seconds, _ in timings["Baseline"])
    for label, samples in timings.items():
        chart_seconds, page_seconds = map(statistics.median, zip(*samples, strict=True))
        print(
            f"{label}: first chart {chart_seconds:.1f} s ({chart_seconds / baseline_seconds:.1f}× baseline), "
            f"whole page {page_seconds:.1f} s"
        )
    if input_path is None:
        input_path = directory / "pair.csv"
        cc.simulate("timino_5", L=300).to_csv(input_path, index=False)
    check_seconds = statistics.median(measure_check_command(directory, input_path) for _ in range(RUN_COUNT))
    print(f"whodrives check: {check_seconds:.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        main(Path(temporary_directory), Path(sys.argv[1]).resolve() if len(sys.argv) > 1 else None)
