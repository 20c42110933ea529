"""The papers page."""

import pytest
from playwright.sync_api import expect

import causal_core as cc
from causal_core.studies.papers.datasets import ALTITUDE, load_example


def test_figure_opens_in_explorer_with_equal_values(app):
    app.open("cross_mapping?system=rl_circuit&rl_circuit.R=2&tau=3&lag=2")  # must be reset below
    app.navigate_to("The two papers").page.get_by_text("The RL circuit").click()
    app.wait_until_idle()
    assert "entry=ccm-4" in app.page.url
    assert "3 agree" in app.text
    figure = app.download("ccm-4_1")
    assert figure.delta.min() < 0 < figure.delta.max()
    plotted = app.locate_plot("ccm-4_1").evaluate("plot => Array.from(plot._fullData[0].y)")
    assert plotted == pytest.approx(figure.delta.tolist())
    app.click("Open in the explorer")
    assert "/heat_maps" in app.page.url
    assert (app.read_slider_value("E"), app.read_slider_value("tau")) == (
        2,
        1,
    )
    explored = app.download("delta")
    merged = explored.merge(figure, on="Omega")
    assert len(merged) > 50
    assert merged.delta_x.tolist() == pytest.approx(merged.delta_y.tolist())


def test_experiment_shows_partial_results_and_opens_in_explorer(app):
    app.open("papers?entry=ccm-5").page.get_by_text("A nonlinear chain").click()
    expect(app.page.get_by_text("So far")).to_be_visible()
    expect(app.page.get_by_text("95% correct, 1% wrong, 4% undecided").first).to_be_visible()
    app.click("Open in the explorer")
    assert "/timino" in app.page.url
    assert app.read_slider_value("L") == 500
    assert "TiMINo-GAM, as published" in app.text
    assert "X drives Y. Y drives Z." in app.text


def test_upload_names_are_escaped_and_upload_survives_bundled_data(app):
    app.open("papers?entry=timino-7")
    assert "openmv.net" in app.text
    frame = cc.simulate("timino_5", L=120)[["Y", "X"]].set_axis(["**out**", "<b>in</b>"], axis=1)
    for content, expected_text in (
        (b"", "was not opened"),
        (frame.to_csv(index=False).encode(), "is the gas rate?"),
    ):
        file = {"name": "furnace.csv", "mimeType": "text/csv", "buffer": content}
        app.page.locator("input[type=file]").set_input_files(file)
        expect(app.page.get_by_text(expected_text)).to_be_visible()
    for index, name in enumerate(["<b>in</b>", "**out**"]):
        app.wait_until_idle().page.get_by_role("combobox").nth(index).click()
        app.page.get_by_role("option", name=name).click()
    assert "nothing is graded" in app.wait_until_idle().text
    assert "<b>in</b> drives **out**" in app.text
    assert "out" not in app.page.url.partition("?")[2]

    app.click("Figure 10").click("Open in the explorer")
    expect(app.page.get_by_role("button", name="Back to")).to_be_visible()
    last = app.download("delta").iloc[-1]
    stations = load_example(ALTITUDE).head(int(last.L))
    assert last.delta == pytest.approx(cc.cross_map(stations.altitude, stations.temperature, E=4).delta)
