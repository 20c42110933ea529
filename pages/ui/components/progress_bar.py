"""A progress bar with a time estimate, and a notice for work that the user stopped."""

import time
import uuid
from typing import Any

import streamlit as st

from pages.ui import session

_UPDATE_INTERVAL_SECONDS = 0.25
_MIN_DISPLAYED_ESTIMATE_SECONDS = 2


class ProgressBar:
    """A progress bar that appears only for slow work. Each update lets a pending rerun abort the script.

    A script cannot render anything after Stop. So the notice for that case is rendered with the bar, and
    ``style.css`` displays one of the two, according to the script's state.

    Parameters
    ----------
    stopped_message : str
        The text of the notice.
    start : float, default=0.0
        The fraction of the work that was complete before this run. The time estimate excludes it.
    """

    def __init__(self, stopped_message: str, *, start: float = 0.0) -> None:
        self.placeholder = st.empty()
        self._stopped_message = stopped_message
        self._start_fraction = start
        self._bar_placeholder: Any = None
        self._start_time = self._last_update_time = time.monotonic()

    def report(self, fraction: float, label: str, *, force: bool = False) -> None:
        """Display the completed `fraction`. Updates are throttled unless `force` is true."""
        now = time.monotonic()
        if not force and now - self._last_update_time < _UPDATE_INTERVAL_SECONDS:
            return
        self._last_update_time = now
        remaining_seconds = self.estimate_remaining_seconds(fraction)
        if remaining_seconds > _MIN_DISPLAYED_ESTIMATE_SECONDS:
            label += f" about {_format_duration(remaining_seconds)} left"
        if self._bar_placeholder is None:
            self._bar_placeholder = self._render_layout()
        self._bar_placeholder.progress(min(fraction, 1.0), label)
        if session.is_stop_pending():
            st.stop()

    def estimate_remaining_seconds(self, fraction: float) -> float:
        """Extrapolate linearly from the progress in this run. Return 0 if there has been none."""
        fraction_gained = fraction - self._start_fraction
        if fraction_gained <= 0:
            return 0
        return (time.monotonic() - self._start_time) * (1 - fraction) / fraction_gained

    def clear(self) -> None:
        """Remove the bar and its notice."""
        self.placeholder.empty()

    def _render_layout(self) -> Any:
        """Render the hidden notice, and return the placeholder for the bar."""
        suffix = uuid.uuid4().hex
        with self.placeholder.container(key=f"progress_bar_{suffix}", gap=None):
            # height=1 hides the notice until the style sheet has loaded.
            with st.container(
                horizontal=True,
                vertical_alignment="center",
                height=1,
                border=False,
                key=f"stop_notice_{suffix}",
            ):
                st.markdown(f"**Stopped.** {self._stopped_message}", width="content")
                st.button("Go on", key=f"resume_{suffix}", type="primary", icon=":material/play_arrow:")
            return st.empty()


def _format_duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else f"{seconds / 60:.0f} min"
