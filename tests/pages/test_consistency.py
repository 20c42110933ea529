"""A map's cell, the page that it opens and that page's code all give the same result."""

import json
import re
from functools import cache

import pytest

import causal_core as cc
from causal_core import parallel
from causal_core.studies.method_map import METHOD_TITLES, SIGN_KEYS
from causal_core.studies.wording import describe_sign_accuracy
from pages.ui.components import chart
from tests.pages.test_explore_pages import open_page, read_text

pytestmark = pytest.mark.slow
SYSTEMS = cc.built_in_systems()
ROW_COUNT = 100
BADGE_PATTERN = r":\w+-badge\[(\w+)\]"
INTERNAL_TEXT_PATTERN = r"\b(None|nan|delta_\w+|[xy]_from_\w+|tested_ccm|var_lingam)\b"
PAGES = ["", "cross_mapping", "heat_maps", "timino", "method_map", "verdict"]


@pytest.fixture(autouse=True)
def single_cpu(monkeypatch):
    """Starting worker processes would take longer than these runs."""
    monkeypatch.setattr(parallel, "CPU_COUNT", 1)


def build_map_query(system, methods):
    """Return the URL parameters of a map over L alone, with one run of each of ``methods``."""
    query = {f"{system}:across": "L", f"{system}:up": "-", "L.range": [ROW_COUNT, ROW_COUNT], "seeds": 1}
    return query | {f"map_{key}": str(key in methods).lower() for key in METHOD_TITLES}


@cache
def open_cached_page(page, system):
    query = build_map_query(system, ["delta", "granger"]) if page.endswith(("map", "maps")) else {}
    return open_page(page, system=system, L=ROW_COUNT, slow_methods="true", **query)


def run_code(app):
    namespace = {}
    exec(app.code[-1].value, namespace)
    return namespace


def find_badge(app, prefix_pattern):
    """Return the grade that follows ``prefix_pattern``, or "undecided" if the method refuses the data."""
    match = re.search(prefix_pattern + BADGE_PATTERN, read_text(app))
    return match[1] if match else "undecided"


def get_outcome(cell):
    """Return the grade of a method map's row that has one run."""
    if cell.wrong or cell.missed:
        return "wrong"
    return "right" if cell.right else "undecided"


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("page", PAGES)
def test_code_runs_unless_page_shows_same_error(page, system):
    app = open_cached_page(page, system)
    try:
        namespace = run_code(app)
    except cc.InputError as error:
        namespace = {"error": str(error)}
    if "error" in namespace:
        assert page == "timino"
        assert namespace["error"] in read_text(app)
    else:
        assert namespace.keys() & {"graph", "pair", "cells", "verdict"}


@pytest.mark.parametrize("system", SYSTEMS)
@pytest.mark.parametrize("page", PAGES)
def test_page_shows_no_internal_identifier(page, system):
    assert not re.findall(INTERNAL_TEXT_PATTERN, read_text(open_cached_page(page, system)))


@pytest.mark.parametrize("system", SYSTEMS)
def test_home_code_gives_displayed_results(system):
    app = open_cached_page("", system)
    results, text = run_code(app), read_text(app)
    truth = cc.true_graph(system)
    timino_truth = cc.true_graph("timino_2") if "On its own example" in text else truth
    expected = [
        cc.grade(results["verdict"], truth).outcome,
        cc.grade(results["tested"], truth).outcome,
        cc.grade(results["graph"], timino_truth).outcome,
    ]
    verdict_badge = find_badge(app, "Against the truth: ")
    panel_badges = re.findall(BADGE_PATTERN, "".join(element.value for element in app.markdown))
    assert [verdict_badge, *panel_badges] == expected
    assert describe_sign_accuracy(results["cells"], "delta", truth.names[0]) in text


def test_home_code_uses_displayed_timino_model():
    app = open_page("", system="timino_5", L=400)
    assert "With smooth curves" in read_text(app)
    assert run_code(app)["graph"].edges == {("X", "Y")}


def test_cross_mapping_code_repeats_open_sections(capsys):
    sections = ("choice", "surrogates", "deltas", "s_map", "forecast", "network")
    query = {f"test_{section}": "true" for section in sections}
    app = open_page("cross_mapping", L=200, min_test_lag=0, max_test_lag=0, **query)
    results = run_code(app)
    assert f"**{results['tested'].answer}**" in read_text(app)
    assert results["network"].reason in read_text(app)
    assert str(cc.forecast(results["frame"], "Y", columns=["Y", "X"])) in capsys.readouterr().out


def test_own_system_code_gives_displayed_graph():
    app = open_page("your_system")
    assert str(run_code(app)["truth"]) in read_text(app)


@pytest.mark.parametrize("system", SYSTEMS)
def test_method_map_and_method_pages_give_same_grades(system):
    methods = [key for key in METHOD_TITLES if len(SYSTEMS[system].observed) == 2 or key not in SIGN_KEYS]
    cells = cc.method_map(system, {"L": [ROW_COUNT]}, seeds=1, E=3, model="linear", methods=methods)
    timino_page, pair_page = (open_cached_page(page, system) for page in ("timino", "cross_mapping"))
    displayed = {
        key: find_badge(timino_page, rf"\*\*{re.escape(METHOD_TITLES[key])}(?:-\w+)?\*\* ") for key in methods
    }
    displayed["verdict"] = find_badge(open_cached_page("verdict", system), "Against the truth: ")
    for key, symbol in (("delta", "Δ"), ("delta_prime", "Δ′")):
        if key in methods:
            displayed[key] = find_badge(pair_page, f"{symbol} = [^:]*")
    assert displayed == {cell.method: get_outcome(cell) for cell in cells.itertuples()}


@pytest.mark.parametrize(
    ("method", "scope", "prefix_pattern"),
    [
        ("cross_correlation", "all", r"\*\*Cross-correlation\*\* "),
        ("cross_correlation", "pair", r"\*\*Cross-correlation\*\* "),
        ("verdict", "all", "Against the truth: "),
        ("verdict", "pair", r"\*\*Verdict\*\* "),
        ("delta", "pair", "Δ = [^:]*"),
    ],
)
def test_click_opens_run_with_grade_of_cell(monkeypatch, method, scope, prefix_pattern):
    query = build_map_query("timino_3", [method]) | {"L.range": [500, 500], "timino_3:second_series": "Z"}
    app = open_page("method_map", system="timino_3", map_scope=scope, seed=100, **query)
    (cell,) = run_code(app)["cells"].itertuples()
    target = json.loads(app.get("plotly_chart")[0].proto.spec)["data"][-1]

    def click_chart(*_, on_click, **__):
        monkeypatch.setattr(chart, "render_chart", original)
        on_click({"legendgroup": target["legendgroup"], "x": cell.L})

    original = chart.render_chart
    monkeypatch.setattr(chart, "render_chart", click_chart)
    app.run()
    assert not app.exception
    assert app.slider("L").value == 500
    assert re.search(prefix_pattern + BADGE_PATTERN, read_text(app))[1] == get_outcome(cell)


def test_method_map_without_methods_asks_for_one():
    app = open_page("method_map", **build_map_query("coupled_logistic", []))
    assert "No method is selected" in read_text(app)
