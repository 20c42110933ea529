"""The captions that charts pass to the image export, and the tables of graphs."""

import json
import re
from urllib.parse import unquote

import pytest

import causal_core as cc
from causal_core.reporting.caption import Caption, get_caption
from causal_core.reporting.style import resize_figure
from causal_core.reporting.summary_graph import plot_edges, plot_graph
from pages.ui.components.graph_chart import tabulate_answers
from tests.pages.test_explore_pages import open_page


def read_captions(app):
    """Return the caption of each chart, by the chart's name."""
    markup = "".join(element.proto.body for element in app.get("html"))
    matches = re.findall(r'data-name="([^"]+)" data-caption="([^"]+)"', markup)
    return {name: Caption(**json.loads(unquote(encoded))) for name, encoded in matches}


def test_merge_replaces_only_nonempty_fields():
    merged = Caption(title="old", key="kept").merge(Caption(title="new", aspect_ratio=1))
    assert merged == Caption(title="new", key="kept", aspect_ratio=1)


def test_resized_figure_keeps_caption():
    figure = plot_edges(["X", "Y"], [], caption=Caption(title="<b>a</b> &lt; $5%"))
    assert get_caption(resize_figure(figure, 500)) == Caption(title="<b>a</b> &lt; $5%")


def test_guess_is_marked_in_figure_title_and_table():
    graph = cc.timino(cc.simulate("timino_1", L=200), alpha=0, max_lag=2)
    figure = plot_graph(graph)
    assert "guess" in figure.layout.annotations[-1].text
    assert "guess" in get_caption(figure).title
    assert set(tabulate_answers(graph, None)["answer"]) == {"guess: drives", "guess: no link"}


@pytest.mark.slow
def test_wrong_graph_caption_has_method_system_settings_grade_and_key():
    caption = read_captions(open_page("timino", system="timino_1", max_lag=2, **{"timino_1.a": 0}))["granger"]
    assert caption.title.startswith("Granger: X drives Y")
    assert caption.method == "Granger"
    assert cc.built_in_systems()["timino_1"].title in caption.system
    assert " a = 0," in caption.system
    assert caption.settings == "largest lag = 2"
    assert "wrong. It invents X → Y" in caption.grade
    assert "arrow" in caption.key


@pytest.mark.slow
@pytest.mark.parametrize("page", ["heat_maps", ""])
def test_heat_map_caption_lists_fixed_settings_and_omits_swept_ones(page):
    caption = read_captions(open_page(page, detail="coarse", L=50, E=2))["delta"]
    assert "L = 50" in caption.system
    assert "β_xy" not in caption.system
    assert "E = 2" in caption.settings


@pytest.mark.slow
def test_caption_omits_system_of_previous_page():
    app = open_page("your_system")
    assert "A delayed square" in read_captions(app)["series"].system
    app.query_params.clear()
    app.session_state["tab_session"].state["widget_values"]["entry"] = "ccm-10"  # quicker than the default
    systems = [caption.system for caption in read_captions(app.switch_page("pages/papers.py").run()).values()]
    assert systems
    assert [system for system in systems if "delayed" in system] == []
