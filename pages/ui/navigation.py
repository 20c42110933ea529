"""The page menu, and the set-up that every page runs first."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st

from causal_core.cli import launcher
from causal_core.reporting.style import BACKWARD_COLOR, FORWARD_COLOR
from pages.ui import session, streamlit_adapter, url_state

_PAGES_DIRECTORY = Path(__file__).parent.parent
# Group title -> file stem (also the URL path) -> page title.
_MENU = {
    "Explore": {
        "cross_mapping": "Cross-mapping",
        "heat_maps": "Heat maps",
        "timino": "TiMINo",
        "method_map": "Method map",
        "your_system": "Your own system",
    },
    "Check my data": {"data": "Data", "verdict": "Verdict"},
    "Learn": {"lessons": "Lessons", "papers": "The two papers"},
}
# Streamlit fetches an emoji or Material favicon from the internet. So the favicon is inline SVG, and the
# pages have no icons.
_FAVICON = (
    '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32">'
    f'<path d="M2 4l18 12L2 28z" fill="{FORWARD_COLOR}"/>'
    f'<circle cx="25" cy="16" r="6" fill="{BACKWARD_COLOR}"/></svg>'
)
_MENU_DECLARED_KEY = "menu_declared"
# These pages can render before the cross-mapping kernels are compiled.
_PAGES_WITHOUT_KERNELS = ("Home", "Data", "Verdict", "TiMINo", "Your own system")


def run_app(render_home_page: Callable[[], None]) -> None:
    """Render the menu and run the selected page."""
    st.set_page_config(page_icon=_FAVICON, layout="wide", initial_sidebar_state="auto")
    streamlit_adapter.inject_stylesheet()
    with streamlit_adapter.create_hidden_container("scripts"):
        streamlit_adapter.inject_scripts()
        is_restored = session.synchronize_with_tab()
    page = _declare_menu(render_home_page)
    url_state.begin_run(page.url_path, is_session_restored=is_restored)
    page.run()
    url_state.end_run()


def start_page(title: str, *, heading: str | None = None) -> Any:
    """Set up a page. Call it before the page renders anything.

    Parameters
    ----------
    title : str
        The title of the browser tab.
    heading : str, optional
        The page's heading. Defaults to `title`.

    Returns
    -------
    DeltaGenerator
        The placeholder that holds the heading, for a page that replaces it.
    """
    if _MENU_DECLARED_KEY not in st.session_state:
        # If the server's first request is a deep link, Streamlit runs the page without app.py. Once a menu
        # is declared, every run starts from app.py.
        _declare_menu(lambda: None)
        st.rerun()
    st.set_page_config(page_title=f"{title} · WhoDrives")
    placeholder = st.empty()
    placeholder.header(heading or title, anchor=False)
    launcher.restore_garbage_collection()
    if title not in _PAGES_WITHOUT_KERNELS:
        load_kernels()
    return placeholder


def _declare_menu(render_home_page: Callable[[], None]) -> st.Page:
    """Declare every page to Streamlit, and return the selected page."""
    groups = {"": [st.Page(render_home_page, title="WhoDrives", default=True)]}
    for group, titles in _MENU.items():
        groups[group] = [
            st.Page(_PAGES_DIRECTORY / f"{stem}.py", title=title) for stem, title in titles.items()
        ]
    st.session_state[_MENU_DECLARED_KEY] = True
    return st.navigation(groups, position="top")


@st.cache_resource(
    show_spinner="Compiling cross-mapping. This happens once after installing, and takes about 15 seconds.",
    show_time=True,
)
def load_kernels() -> None:
    """Compile or load the cross-mapping kernels, once per process, under a spinner."""
    launcher.load_kernels()
