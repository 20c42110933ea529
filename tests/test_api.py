"""The public names, as used from a notebook."""

import inspect
import re
from pathlib import Path

import plotly.graph_objects as go
import pytest

import causal_core as cc

ROOT = Path(__file__).parents[1]
DOCS_TEXT = "\n".join(path.read_text("utf-8") for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")])
RESULT_FACTORIES = {
    "check": cc.check,
    "timino": lambda frame: cc.timino(frame, max_lag=1),
    "granger": cc.granger,
    "cross_map": lambda frame: cc.cross_map(frame.X, frame.Y),
    "convergence": lambda frame: cc.convergence(frame.X, frame.Y, samples=3),
    "tested_cross_map": lambda frame: cc.tested_cross_map(frame.X, frame.Y, E=3),
    "cross_map_matrix": cc.cross_map_matrix,
    "cross_map_network": cc.cross_map_network,
    "choose_embedding": lambda frame: cc.choose_embedding(frame.X.to_numpy()),
    "s_map": lambda frame: cc.s_map(frame.X.to_numpy(), cc.choose_embedding(frame.X.to_numpy())),
    "sweep": lambda frame: cc.sweep(frame.to_numpy(), {"E": [2, 3]}),
    "method_map": lambda _: cc.method_map("timino_5", {"L": [60, 80]}, methods=["granger"], seeds=1),
    "true_graph": lambda _: cc.true_graph("timino_3"),
    "simulate": lambda frame: frame,
    "read_table": cc.read_table,
    "prepare": cc.prepare,
}


@pytest.mark.parametrize("make_result", RESULT_FACTORIES.values(), ids=RESULT_FACTORIES)
def test_every_result_can_be_plotted(make_result):
    assert go.Figure(cc.plot(make_result(cc.simulate("timino_5", L=120))).to_dict()).data


def test_notebook_displays_text_and_figure(monkeypatch, capsys):
    shown_figures = []
    monkeypatch.setattr(go.Figure, "show", lambda figure: shown_figures.append(figure))
    cc.true_graph("timino_3")._ipython_display_()
    assert "X drives Y" in capsys.readouterr().out
    assert len(shown_figures) == 1


def test_docs_use_only_public_names_and_list_them_all():
    assert re.findall(r"from causal_core\S* import .*", DOCS_TEXT) == []
    assert set(re.findall(r"\bcc\.(\w+)", DOCS_TEXT)) - {"NAME"} <= set(cc.__all__)
    api_page = (ROOT / "docs" / "api.md").read_text("utf-8")
    assert [name for name in cc.__all__ if not re.search(rf"`(cc\.)?{name}\b", api_page)] == []


def test_public_functions_declare_their_options():
    """Only a system's parameters and the options of ``run_method`` are passed as variadic keywords."""
    functions = filter(inspect.isfunction, (getattr(cc, name) for name in cc.__all__))
    variadic_names = {
        name
        for function in functions
        for name, parameter in inspect.signature(function).parameters.items()
        if parameter.kind is parameter.VAR_KEYWORD
    }
    assert variadic_names == {"parameters", "options"}


@pytest.mark.parametrize("name", [name for name in cc.__all__ if not name.isupper()])
def test_public_name_has_docstring_example(name):
    assert ">>>" in getattr(cc, name).__doc__
