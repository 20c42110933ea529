"""Everything that depends on Streamlit's internals: private APIs, injected scripts and DOM attributes.

Streamlit guarantees none of these between releases, so no other module may use them. After an upgrade,
``tests/pages/test_streamlit_adapter.py`` names each dependency that no longer exists, and ``tests/browser``
checks the behaviour.

====================  =======================================================================
``style.css``         Layout overrides, and the notice that replaces a stopped progress bar.
``chart.js``          Single rendering of Plotly charts, and touch scrolling over them.
``export.js``         SVG and PNG export of a chart with its caption.
``history.js``        One history entry per page, by patching ``history.pushState``.
``menu.js``           Collapses the sidebar menu after navigation on a narrow screen.
``tab_handshake.js``  Component that reports the tab's session token, and reconnections.
``viewport.js``       Component that reports whether the page is narrow or tall.
====================  =======================================================================
"""

import html
import json
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote

import streamlit as st
from starlette.formparsers import MultiPartParser
from streamlit.runtime.scriptrunner import get_script_run_ctx

_ASSET_DIRECTORY = Path(__file__).parent
_PAGE_SCRIPTS = ("chart.js", "export.js", "history.js", "menu.js")
_HIDE_STALE_ELEMENTS_CSS = "[data-testid=stMain] [data-stale=true] * { visibility: hidden !important; }"


def is_history_navigation() -> bool:
    """Return whether the browser's Back or Forward button started this script run."""
    return getattr(get_script_run_ctx(), "is_history_navigation", False)


def yield_to_rerun() -> None:
    """Let Streamlit abort this script run if a rerun or a stop is pending, without rendering anything.

    Streamlit checks for those requests on every access to the session state.
    """
    st.session_state.get("rerun_check")


def get_rendered_widgets() -> dict[str, bool]:
    """Return whether each widget is enabled, by key, for the widgets that this script run has rendered."""
    context: Any = get_script_run_ctx()
    state = context.session_state._state
    metadata = {
        key: state.get_widget_metadata(state.get_widget_id_from_key(key))
        for key in context.shared.widget_user_keys_this_run.snapshot()
    }
    return {key: not widget.disabled for key, widget in metadata.items() if widget}


def set_upload_memory_limit(max_bytes: int) -> None:
    """Keep uploads of up to `max_bytes` in memory. By default, those over 1 MB use a temporary file."""
    MultiPartParser.spool_max_size = max_bytes


def release_uploads(file_ids: Iterable[str]) -> None:
    """Free uploaded files, which Streamlit otherwise retains until the session ends."""
    if context := get_script_run_ctx():
        for file_id in file_ids:
            context.uploaded_file_mgr.remove_file(context.session_id, file_id)  # type: ignore[attr-defined]


def inject_stylesheet() -> None:
    """Add ``style.css`` to the page."""
    st.html(_ASSET_DIRECTORY / "style.css")


def inject_scripts() -> None:
    """Add the page-wide scripts. Each guards against being run twice."""
    source = "\n".join(map(_read_asset, _PAGE_SCRIPTS))
    st.html(f"<script>{source}</script>", unsafe_allow_javascript=True)


def create_hidden_container(name: str) -> Any:
    """Return a container that takes no space, for scripts. `name` must be unique on the page."""
    return st.container(key=f"hidden_{name}")


def set_stale_elements_hidden(is_hidden: bool) -> None:
    """Hide or show the previous run's elements, which Streamlit displays until this run replaces them."""
    rule = _HIDE_STALE_ELEMENTS_CSS if is_hidden else ""
    st.html(f"<style>{rule} </style>")


def reserve_results_container() -> AbstractContextManager[None]:
    """Reserve a container whose previous content is hidden until this run enters it. Call it once per run.

    ``st.empty`` would remove that content, and the browser would have to rebuild every element.
    """
    container = st.container(key="results")

    @contextmanager
    def enter_container() -> Iterator[None]:
        with container:
            create_hidden_container("results_marker").space()
            yield

    return enter_container()


def render_image_export_buttons(file_stem: str, caption: Mapping[str, Any]) -> None:
    """Render SVG and PNG buttons for the chart in the enclosing container, whose key starts ``chart_``.

    `caption` holds the fields of a `Caption`. It is percent-encoded, because Streamlit's sanitizer removes an
    attribute whose value resembles markup.
    """
    attributes = f'data-name="{html.escape(file_stem)}" data-caption="{quote(json.dumps(caption))}"'
    buttons = (
        f'<button data-save-as="{image_format}" {attributes}>{image_format.upper()}</button>'
        for image_format in ("svg", "png")
    )
    st.html("".join(buttons), width="content")


def mount_tab_handshake(key: str, *, token: str, is_identified: bool, is_blocking: bool) -> None:
    """Mount the component that exchanges session tokens with the browser tab.

    Parameters
    ----------
    key : str
        The component's key, for `get_handshake_reply`.
    token : str
        The token of the current session, which the tab stores in its ``sessionStorage``.
    is_identified : bool
        Whether the server has already processed a reply from the tab.
    is_blocking : bool
        Whether the tab must reply, and so trigger a rerun, even if it has no previous token.
    """
    st.components.v2.component("tab_handshake", js=_read_asset("tab_handshake.js"))(
        key=key,
        data={"token": token, "isIdentified": is_identified, "isBlocking": is_blocking},
        on_reply_change=lambda: None,
        on_reconnected_change=lambda: None,
    )


def get_handshake_reply(key: str, token: str) -> str | None:
    """Return the tab's previous token, or None if component `key` has no reply addressed to `token`."""
    reply = st.session_state.get(key, {}).get("reply") or {}
    return str(reply.get("previousToken")) if reply.get("token") == token else None


def is_handshake_after_stop(key: str) -> bool:
    """Return whether the user had pressed Stop when component `key` replied."""
    reply = st.session_state.get(key, {}).get("reply") or {}
    return bool(reply.get("isStopped"))


def query_viewport(query: Literal["narrow", "tall"]) -> bool:
    """Return whether the main area matches `query`. Call it at most once per query in a script run.

    The result is False until the browser reports a match, which triggers a rerun.
    """
    key = f"viewport_{query}"
    matches = bool(st.session_state.get(key, {}).get("matches"))
    with create_hidden_container(key):
        st.components.v2.component("viewport", js=_read_asset("viewport.js"))(
            key=key, data={"query": query, "matches": matches}, on_matches_change=lambda: None
        )
    return matches


@cache
def _read_asset(file_name: str) -> str:
    return (_ASSET_DIRECTORY / file_name).read_text(encoding="utf-8")
