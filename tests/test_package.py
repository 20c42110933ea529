"""The package's metadata and conventions agree with its source."""

import ast
import re
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from causal_core.cli.commands import main

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
SOURCE_PATHS = [ROOT / "app.py", *ROOT.glob("pages/**/*.py"), *ROOT.glob("causal_core/**/*.py")]
WIDGET_FUNCTIONS = {
    *("checkbox", "color_picker", "date_input", "datetime_input", "expander", "multiselect", "number_input"),
    *("pills", "radio", "segmented_control", "select_slider", "selectbox", "slider", "tabs", "text_area"),
    *("text_input", "time_input", "toggle"),
}
DIRECT_WIDGET_MODULES = {"url_state", "user_data", "data_picker", "read_options", "preparation"}


def find_nodes(path, node_type):
    return [node for node in ast.walk(ast.parse(path.read_text("utf-8"))) if isinstance(node, node_type)]


def parse_distribution_names(requirements):
    return {re.match(r"[\w-]+", requirement)[0].lower().replace("_", "-") for requirement in requirements}


@pytest.mark.slow
def test_imports_are_declared_and_dependencies_are_pinned():
    imported = {
        (node.module if isinstance(node, ast.ImportFrom) else node.names[0].name).split(".")[0]
        for path in SOURCE_PATHS
        for node in find_nodes(path, ast.Import | ast.ImportFrom)
    } - {*sys.stdlib_module_names, "causal_core", "pages"}
    declared, providers = (
        parse_distribution_names([*PROJECT["dependencies"], "distributed"]),
        packages_distributions(),
    )
    assert [name for name in imported if not parse_distribution_names(providers[name]) & declared] == []
    assert declared <= parse_distribution_names(
        re.findall(r"(?m)^\S+(?===)", (ROOT / "constraints.txt").read_text("utf-8"))
    )


def test_every_widget_is_bound_to_url():
    """pages/ui/url_state.py renders all widgets, except those stored with an uploaded table."""
    unbound_widgets = [
        f"{path.name}:{call.lineno}"
        for path in SOURCE_PATHS
        if "causal_core" not in path.relative_to(ROOT).parts and path.stem not in DIRECT_WIDGET_MODULES
        for call in find_nodes(path, ast.Call)
        if getattr(call.func, "attr", "") in WIDGET_FUNCTIONS
    ]
    assert unbound_widgets == []


def test_version_is_consistent(capsys):
    with pytest.raises(SystemExit):
        main(["--version"])
    assert capsys.readouterr().out == f"whodrives {PROJECT['version']}\n"
    assert f"\nversion: {PROJECT['version']}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
