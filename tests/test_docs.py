"""Run the examples in the docs and the docstrings."""

import doctest
import importlib
import re
import subprocess
import sys
from pathlib import Path

import pytest

import causal_core as cc

ROOT = Path(__file__).parents[1]
DOC_PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
DOCTEST_MODULES = [
    path for path in sorted((ROOT / "causal_core").rglob("*.py")) if ">>>" in path.read_text("utf-8")
]


@pytest.mark.parametrize("page", DOC_PAGES, ids=lambda page: page.name)
def test_page_examples_run_and_links_resolve(page, tmp_path, monkeypatch):
    text, namespace = page.read_text("utf-8"), {}
    monkeypatch.chdir(tmp_path)
    cc.simulate("timino_5", L=300).to_csv("file.csv", index=False)
    for block in re.findall(r"```python\n(.*?)```", text, re.DOTALL):
        exec(block, namespace)
    links = re.findall(r"\]\((?!http|#)([^)#]+)", re.sub(r"`[^`]*`", "", text))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("path", DOCTEST_MODULES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_module_doctests_pass(path):
    name = ".".join(path.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
    assert doctest.testmod(importlib.import_module(name)).failed == 0


def test_cli_import_loads_no_heavy_dependency():
    heavy_modules = {"numpy", "pandas", "numba", "streamlit"}
    code = f"import sys, causal_core.cli.commands; print({heavy_modules} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True).strip() == "set()"
