"""The content of the TiMINo page for a given URL. tests/browser has the tests that need a browser."""

import json
from dataclasses import replace

import pytest

import causal_core as cc
from causal_core.methods import registry
from pages.ui.markdown import escape_markdown
from tests.pages.test_explore_pages import open_page, read_text

pytestmark = pytest.mark.slow


def read_figures(app):
    return [json.loads(chart.proto.spec) for chart in app.get("plotly_chart")]


def read_edge_labels(figure):
    return {text for trace in figure["data"] for text in trace.get("hovertext", ()) if " drives " in text}


def read_chart_names(app):
    return [chart.proto.id.partition("-figure_")[2] for chart in app.get("plotly_chart")]


def execute_displayed_code(app):
    namespace = {}
    exec(app.code[0].value, namespace)
    return namespace["graph"]


def test_default_graph_matches_truth_and_follows_slider():
    app = open_page("timino")
    timino_figure, truth_figure, granger_figure = read_figures(app)[:3]
    assert {label[:10] for label in read_edge_labels(timino_figure)} == read_edge_labels(truth_figure)
    assert "X drives W" in read_edge_labels(granger_figure)
    assert "**TiMINo-linear** :green-badge[right]" in read_text(app)
    assert "**Granger** :red-badge" in read_text(app)
    app.slider("timino_2.A5").set_value(0.0).run()
    assert len(read_edge_labels(read_figures(app)[0])) == 3
    assert "W drives Y" not in read_text(app)


def test_url_sets_options_and_displayed_code_reproduces_answer():
    app = open_page("timino", system="timino_3", L=500, model="gam", max_lag=2, alpha=0.01, published="true")
    graph = execute_displayed_code(app)
    assert (graph.method, graph.max_lag, graph.alpha) == ("TiMINo-GAM, as published", 2, 0.01)
    assert graph.edges == {("X", "Y"), ("Y", "Z")}
    assert graph.answer in read_text(app)
    app.multiselect("additions").select("bic_pruning").run()
    assert "X drives Y (lag 1)" in read_text(app)


@pytest.mark.parametrize(
    ("query_params", "expected_titles"),
    [
        ({"timino_5:residuals": "1:X", "timino_5:against": "Y:2"}, ["Y at t − 2", "residual of X"]),
        ({"evidence": "curves", "timino_5:curves": "of:X"}, ["X at t − 1", "effect on X"]),
        ({"evidence": "guess"}, ["… comes before this one", "this series …"]),
    ],
)
def test_url_sets_tab_and_its_selectors(query_params, expected_titles):
    app = open_page("timino", system="timino_5", L=300, model="gam", max_lag=1, **query_params)
    layout = read_figures(app)[-1]["layout"]
    assert [layout[axis]["title"]["text"] for axis in ("xaxis", "yaxis")] == expected_titles


def test_pygam_model_is_selectable_and_has_fitted_curves():
    app = open_page("timino", system="timino_5", L=300, model="pygam", max_lag=1, evidence="curves")
    assert "model='pygam'" in app.code[0].value
    assert "curve_0" in read_chart_names(app)


@pytest.mark.parametrize("spec", cc.list_methods(), ids=lambda spec: spec.key)
def test_any_registered_method_can_be_primary(spec):
    app = open_page("timino", system="timino_5", L=300, max_lag=2, method=spec.key)
    graph = execute_displayed_code(app)
    assert read_chart_names(app)[0] == spec.key
    assert "timino" in read_chart_names(app)
    assert f"**{graph.answer}** {graph.reason}".strip() in read_text(app)


def test_comparison_shows_new_methods_by_cost_and_slow_ones_on_request(monkeypatch):
    template = registry.get_method("granger")
    new_specs = [
        replace(template, key=f"cost_{cost}", title=f"Cost {cost}", cost=cost) for cost in (999, 0, 9)
    ]
    monkeypatch.setattr(registry, "_METHODS", (*cc.list_methods(), *new_specs))
    specs_by_cost = sorted(cc.list_methods(), key=lambda spec: spec.cost)
    expected = [spec.key for spec in specs_by_cost if spec.key != "timino"]
    app = open_page("timino", system="timino_5", L=300)
    assert "cost_0" in read_chart_names(app)
    assert "cost_999" not in read_chart_names(app)
    app.toggle("slow_methods").set_value(True).run()
    assert [name for name in read_chart_names(app) if name in expected] == expected


def test_noiseless_system_is_explained_and_links_to_example():
    app = open_page("timino", system="rl_circuit")
    assert "needs noise in every series" in read_text(app)
    assert "**Phase slope index** :" in read_text(app)
    next(button for button in app.button if "needs noise" in button.label).click().run()
    assert "X drives W (lag 0)" in read_text(app)


def test_summary_counts_methods_that_draw_each_arrow():
    app = open_page("timino", system="timino_5", L=300, max_lag=2)
    _, _, *comparison_figures = read_figures(app)[: read_chart_names(app).index("nonlinear_granger") + 1]
    arrow_count = sum("X drives Y" in read_edge_labels(figure) for figure in comparison_figures)
    assert f"**X → Y**: {arrow_count} of {len(comparison_figures) + 1} methods" in read_text(app)


def test_tooltip_explains_result_and_assumptions_are_listed_once():
    app = open_page("timino", L=200)
    graph = cc.granger(cc.simulate("timino_2", L=200))
    (tooltip,) = (element.help for element in app.markdown if element.value.startswith("**Granger** :"))
    assert tooltip == escape_markdown(f"{graph.answer} {graph.reason}")
    for spec in registry.list_methods():
        assert read_text(app).count(f"**{spec.title}.** {spec.assumptions}") == 1
