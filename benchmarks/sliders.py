"""Latency from a slider's move to the rerendered charts in Chromium, relative to a minimal Streamlit page.

Usage: python -m benchmarks.sliders [PAGE ...]

The baseline page has one slider, and renders cached copies of the figures of the measured page.
"""

import json
import shutil
import statistics
import sys
import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser.dashboard import Dashboard, run_server

MOVE_COUNT = 9
BURST_MOVE_COUNT = 20
IDLE_DETECTION_SECONDS = 0.5  # how long Dashboard.wait_until_idle waits after the last activity
# The URL, the key of the slider to move, and whether to wait for "all" the page or the "first" preview.
# Different values of x0 prevent a page from finding another page's results in the shared cache.
CASES = [
    ("cross_mapping", "coupled_logistic.r_x", "all"),
    ("timino?system=timino_2", "timino_2.A3", "all"),
    ("heat_maps", "coupled_logistic.r_x", "first"),
    ("?coupled_logistic.x0=0.21", "coupled_logistic.r_x", "all"),
    ("verdict?coupled_logistic.x0=0.22", "coupled_logistic.r_x", "all"),
    ("your_system", "own.b", "all"),
    ("lessons", "embedding.tau", "all"),
    ("method_map", "coupled_logistic.r_x", "first"),
]
BASELINE_PAGE = """
import json, pathlib
import plotly.graph_objects as go, streamlit as st
st.set_page_config(layout="wide")
st.header("Baseline")
load_figures = st.cache_resource(lambda path: json.loads(pathlib.Path(path).read_text()))
figures = load_figures(st.query_params["figures"])
slider_value = st.sidebar.slider("Move", 0, 100, 50, key="move")
for index, figure in enumerate(figures):
    changed = figure | {"layout": figure["layout"] | {"meta": slider_value}}
    st.plotly_chart(go.Figure(changed, _validate=False), key=str(index))
"""
BASELINE_COMMAND = [
    sys.executable,
    "-m",
    "streamlit",
    "run",
    "baseline.py",
    "--server.port={port}",
    "--server.headless=true",
    "--server.address=127.0.0.1",
    "--browser.gatherUsageStats=false",
]
# A changed chart is a new DOM element, so the script marks the existing ones and counts unmarked ones.
START_TIMER_SCRIPT = """waitFor => {
    const findCharts = () => [...document.querySelectorAll('.js-plotly-plot')]
        .filter(chart => chart.querySelector('.trace, .hm'));
    findCharts().forEach(chart => chart.isStale = true);
    window.latency = new Promise(resolve => document.addEventListener('keyup', () => {
        const startTime = performance.now();
        let newCount = 0, lastChangeTime = 0;
        const poll = () => {
            const count = findCharts().filter(chart => !chart.isStale).length, now = performance.now();
            if (count !== newCount) [newCount, lastChangeTime] = [count, now];
            const isRunning = !document.querySelector('[data-test-script-state="notRunning"]');
            if (isRunning && waitFor === 'all') lastChangeTime = now;  // text can follow the last chart
            const isIdle = !isRunning && now - lastChangeTime > 700;
            const isDone = waitFor === 'first' ? newCount >= Math.min(2, findCharts().length) : isIdle;
            if (newCount && isDone) resolve(lastChangeTime - startTime);
            else requestAnimationFrame(poll);
        };
        poll();
    }, {once: true, capture: true}));
}"""
EXPORT_FIGURES_SCRIPT = """() => [...document.querySelectorAll('.js-plotly-plot')]
    .map(chart => JSON.parse(Plotly.Plots.graphJson(chart)))
    .map(({data, layout: {template, width, ...layout}}) => ({data, layout}))"""


def measure_latency(dashboard, slider_key, wait_for):
    """Measure the median milliseconds from a key press until "all" the page, or the "first" chart, is new."""
    latencies = []
    for _ in range(MOVE_COUNT):
        dashboard.locate_slider(slider_key).focus()
        dashboard.page.evaluate(START_TIMER_SCRIPT, wait_for)
        dashboard.page.keyboard.press("ArrowRight" if slider_key.startswith("embedding") else "ArrowLeft")
        latencies.append(dashboard.page.evaluate("window.latency"))
        if wait_for == "first":
            dashboard.page.wait_for_timeout(300)
        else:
            dashboard.wait_until_idle()
    return statistics.median(latencies)


def measure_time_to_idle(dashboard, slider_key, move_count):
    """Measure the seconds from the last of ``move_count`` rapid moves until the page is idle."""
    dashboard.wait_until_idle().locate_slider(slider_key).focus()
    for _ in range(move_count):
        dashboard.page.wait_for_timeout(250)  # long enough for each move to reach the server
        dashboard.page.keyboard.press("ArrowRight")
    start_time = time.perf_counter()
    dashboard.wait_until_idle()
    return time.perf_counter() - start_time - IDLE_DETECTION_SECONDS


def main(selected_pages):
    """Print the latency of ``selected_pages``. If it is empty, measure all pages and bursts of moves."""
    with tempfile.TemporaryDirectory() as directory, sync_playwright() as playwright, run_server() as address:
        Path(directory, "baseline.py").write_text(BASELINE_PAGE)
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        with run_server(*BASELINE_COMMAND, working_directory=directory) as baseline_address:
            dashboard, baseline = Dashboard(browser, address), Dashboard(browser, baseline_address)
            for index, (path, slider_key, wait_for) in enumerate(CASES):
                page = path.partition("?")[0] or "home"
                if selected_pages and page not in selected_pages:
                    continue
                figures = dashboard.open(path).page.evaluate(EXPORT_FIGURES_SCRIPT)
                Path(directory, f"{index}.json").write_text(json.dumps(figures))
                baseline_ms = measure_latency(baseline.open(f"?figures={index}.json"), "move", wait_for)
                page_ms = measure_latency(dashboard, slider_key, wait_for)
                ratio = page_ms / baseline_ms
                print(f"| {page} | {page_ms:.0f} ms | {baseline_ms:.0f} ms | {ratio:.2f}× |", flush=True)
            if selected_pages:
                return
            for page in ("cross_mapping", "heat_maps"):
                dashboard.open(f"{page}?coupled_logistic.r_y=3.6")
                burst_seconds = measure_time_to_idle(dashboard, "coupled_logistic.r_y", BURST_MOVE_COUNT)
                single_seconds = measure_time_to_idle(dashboard, "coupled_logistic.r_y", 1)
                print(
                    f"{page}: idle {burst_seconds:.1f} s after {BURST_MOVE_COUNT} moves, "
                    f"and {single_seconds:.1f} s after one"
                )


if __name__ == "__main__":
    main(sys.argv[1:])
