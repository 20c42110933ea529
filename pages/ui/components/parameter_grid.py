"""Axis selection, progressive computation and click handling for maps over a parameter grid."""

import threading
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import streamlit as st

from causal_core.parallel import ProgressCallback
from causal_core.studies.grid import FIRST_PREVIEW_SECONDS, Grid
from pages.ui import session, url_state
from pages.ui.cache import try_acquire_lock
from pages.ui.components.progress_bar import ProgressBar
from pages.ui.components.slider import Slider

_NO_AXIS = "-"
_DETAIL_LABELS = {"medium": "Medium", "coarse": "Coarse", "fine": "Fine"}
_CURVE_RESOLUTION_FACTOR = 4  # a curve has this many times the cells of one axis of a heat map
_SWEPT_NAMES_KEY = "swept"
_LONG_RUN_SECONDS = 10
_MAX_PREVIEW_INTERVAL_SECONDS = 3
_grid_locks: WeakKeyDictionary[Grid, threading.Lock] = WeakKeyDictionary()


def get_swept_names() -> list[str]:
    """Return the last selected axes. The sidebar needs them before ``select_axes`` has run."""
    return st.session_state.get(_SWEPT_NAMES_KEY, [])


def select_axes(
    sliders: Sequence[Slider], key_prefix: str, max_cells: Mapping[str, int]
) -> dict[Slider, list[float]]:
    """Render the selectors of one or two axes, their ranges and the resolution.

    Parameters
    ----------
    sliders : sequence of Slider
        The settings that can be axes.
    key_prefix : str
        Prefix of the widget keys, which gives each system its own selection.
    max_cells : mapping
        The maximum number of cells per axis for "coarse", "medium" and "fine".

    Returns
    -------
    dict
        The grid values of each selected slider, x axis first.
    """
    left, middle, right = st.columns([3, 3, 2], vertical_alignment="bottom")
    x_key, y_key = _format_axis_keys(key_prefix)
    x_choices = {slider.name: slider.title for slider in sliders}
    x_name = url_state.render_choice(left.selectbox, "Across", x_choices, key=x_key)
    y_choices = {name: title for name, title in x_choices.items() if name != x_name}
    y_choices[_NO_AXIS] = "Nothing: draw a curve"
    y_name = url_state.render_choice(middle.selectbox, "Up", y_choices, key=y_key)
    names = [name for name in (x_name, y_name) if name != _NO_AXIS]
    sliders_by_name = {slider.name: slider for slider in sliders}
    with right.popover("Range and detail", width="stretch"):
        ranges = {
            sliders_by_name[name]: sliders_by_name[name].render_range(label)
            for name, label in zip(names, ("Across", "Up"), strict=False)
        }
        detail = url_state.render_choice(st.radio, "Detail", _DETAIL_LABELS, key="detail", horizontal=True)
    if get_swept_names() != names:
        st.session_state[_SWEPT_NAMES_KEY] = names
        st.rerun()  # so that the sidebar disables the swept sliders
    cell_count = max_cells[detail] * (_CURVE_RESOLUTION_FACTOR if len(names) == 1 else 1)
    return {
        slider: slider.compute_grid_values(cell_count, low, high) for slider, (low, high) in ranges.items()
    }


def preselect_axes(names: Sequence[str], key_prefix: str) -> None:
    """Set the one or two axes that ``select_axes`` shows next. Call it from a widget callback."""
    x_key, y_key = _format_axis_keys(key_prefix)
    url_state.get_widget_values().update({x_key: names[0], y_key: names[1] if len(names) > 1 else _NO_AXIS})


def compute_progressively(grid: Grid, *, preview_delay: float = FIRST_PREVIEW_SECONDS) -> Iterator[bool]:
    """Compute ``grid`` under a progress bar, pausing whenever a preview is due.

    The first preview is due after ``preview_delay`` seconds.

    A rerun or Stop ends the computation, and ``grid`` keeps its completed cells. Iterate over this generator
    without storing it: it holds a lock, on which other sessions that share ``grid`` wait until it is closed.

    Yields
    ------
    bool
        False for each preview, and True once the grid is complete.
    """
    url_state.flush_warnings()
    progress_bar = ProgressBar("The picture is partial.", start=grid.completed_count / grid.size)
    start_time = time.monotonic()
    previewed_count, next_preview_time = 0, start_time + preview_delay

    def report_progress(fraction: float, force: bool = False) -> None:
        progress_bar.report(fraction, f"Sharpening, {grid.completed_count:,} of {grid.size:,}…", force=force)

    for fraction in _run_or_await_grid(grid, report_progress):
        if progress_bar.estimate_remaining_seconds(fraction) > _LONG_RUN_SECONDS:
            # The browser renders a new page's sliders only when idle, which a long computation prevents.
            session.wait_for_handshake(progress_bar.placeholder, "Opening…")
        has_new_cells = previewed_count < grid.completed_count < grid.size
        is_preview_due = has_new_cells and time.monotonic() > next_preview_time
        report_progress(fraction, force=is_preview_due)
        if is_preview_due:
            previewed_count, render_start_time = grid.completed_count, time.monotonic()
            yield False
            # The interval grows with elapsed time, and with render time, which is long on a busy server.
            now = time.monotonic()
            interval = min(3 * (now - start_time) + 0.4, _MAX_PREVIEW_INTERVAL_SECONDS)
            next_preview_time = now + interval + 5 * (now - render_start_time)
    progress_bar.clear()
    yield True


def set_sliders_to_point(point: Mapping[str, Any], axes: Iterable[Slider]) -> None:
    """Set the sliders of the x and y ``axes`` to the coordinates of a clicked Plotly ``point``."""
    for slider, coordinate in zip(axes, ("x", "y"), strict=False):
        slider.set_value(point[coordinate])


def _format_axis_keys(key_prefix: str) -> tuple[str, str]:
    return f"{key_prefix}:across", f"{key_prefix}:up"


def _run_or_await_grid(grid: Grid, progress: ProgressCallback) -> Iterator[float]:
    """Compute ``grid``, or poll while another session holds its lock. Yield the completed fraction."""
    lock = _grid_locks.setdefault(grid, threading.Lock())
    while grid.completed_count < grid.size:
        if not try_acquire_lock(lock):
            yield grid.completed_count / grid.size
            continue
        try:
            yield from grid.compute_chunks(progress=progress)
        finally:
            lock.release()
