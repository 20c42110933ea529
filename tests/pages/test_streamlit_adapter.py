"""The Streamlit internals that the adapter depends on. After an upgrade, each failure names one of them."""

import dataclasses
import inspect
import re
from pathlib import Path
from unittest.mock import Mock

import pytest
import streamlit
from starlette.formparsers import MultiPartParser
from streamlit.testing.v1 import AppTest

ROOT = Path(__file__).parents[2]
ADAPTER_DIRECTORY = ROOT / "pages" / "ui" / "streamlit_adapter"
# Test IDs and class names such as stSidebar, and state attributes such as data-stale.
DOM_NAME_PATTERN = re.compile(r"\bst[A-Z]\w+|\bdata-(?:test-[\w-]+|stale|collapsed)")
PRIVATE_API_PATTERN = re.compile(
    r"streamlit\.(?:runtime|web|proto|elements)|starlette|unsafe_allow_javascript|data-testid|pushState"
)


def read_sources(directory):
    paths = (path for path in sorted(directory.rglob("*")) if path.suffix in (".py", ".js", ".css"))
    return {path: path.read_text("utf-8") for path in paths}


FRONTEND_DEPENDENCIES = [
    *sorted(
        {
            (path.name, name)
            for path, source in read_sources(ADAPTER_DIRECTORY).items()
            for name in DOM_NAME_PATTERN.findall(source)
        }
    ),
    ("chart.js", "Close fullscreen"),
    ("history.js", "history.pushState"),
    ("style.css", "notRunning"),
    ("tab_handshake.js", "CONNECTED"),
]


@pytest.fixture(scope="module")
def frontend_source():
    paths = (Path(streamlit.__file__).parent / "static").rglob("*.js")
    return "\n".join(path.read_text("utf-8") for path in paths)


@pytest.mark.parametrize(("file_name", "name"), FRONTEND_DEPENDENCIES)
def test_frontend_defines_name(frontend_source, file_name, name):
    is_defined = re.search(rf"{re.escape(name)}\b", frontend_source) is not None
    assert is_defined, f"{file_name} uses {name!r}, which Streamlit {streamlit.__version__} does not define."


@pytest.mark.parametrize("field_name", ["is_history_navigation", "session_id", "uploaded_file_mgr"])
def test_script_run_context_has_field(field_name):
    from streamlit.runtime.scriptrunner import ScriptRunContext

    assert field_name in {field.name for field in dataclasses.fields(ScriptRunContext)}


def test_upload_manager_removes_file_by_session_and_file_id():
    from streamlit.runtime.memory_uploaded_file_manager import MemoryUploadedFileManager

    parameters = inspect.signature(MemoryUploadedFileManager.remove_file).parameters
    assert list(parameters) == ["self", "session_id", "file_id"]


def test_rendered_widgets_are_those_of_current_run_with_enabled_flag():
    def render_page():
        import streamlit as st

        from pages.ui.streamlit_adapter import get_rendered_widgets

        st.slider("Fixed", key="fixed")
        st.slider("Swept", key="swept", disabled=True)
        st.session_state["widgets"] = get_rendered_widgets()
        st.slider("Later", key="later")

    app = AppTest.from_function(render_page, default_timeout=30).run().run()
    assert app.session_state["widgets"] == {"fixed": True, "swept": False}


def test_page_scripts_contain_no_text_that_sanitizer_rejects_as_markup():
    paths = sorted(ADAPTER_DIRECTORY.glob("*.js"))
    assert [path.name for path in paths if re.search(r"<[/\w!]", path.read_text("utf-8"))] == []


def test_multipart_parser_reads_spool_max_size():
    assert "self.spool_max_size" in inspect.getsource(MultiPartParser)


def test_session_state_access_checks_for_rerun():
    from streamlit.runtime.state import SafeSessionState, SessionState

    check_for_rerun = Mock()
    with pytest.raises(KeyError):
        SafeSessionState(SessionState(), check_for_rerun)["rerun_check"]
    check_for_rerun.assert_called()


def test_only_adapter_uses_streamlit_internals():
    sources = read_sources(ROOT / "pages") | {ROOT / "app.py": (ROOT / "app.py").read_text("utf-8")}
    violations = [
        f"{path.relative_to(ROOT)}: {name}"
        for path, source in sources.items()
        if not path.is_relative_to(ADAPTER_DIRECTORY)
        for name in [*DOM_NAME_PATTERN.findall(source), *PRIVATE_API_PATTERN.findall(source)]
    ]
    assert violations == []
