"""The Verdict page."""

import json

import numpy as np
import pandas as pd
from playwright.sync_api import expect

from tests.pages.test_verdict_page import NAME, make_chain_csv


def test_upload_gets_verdict_on_home_page_verdict_page_and_report(app, tmp_path):
    app.open().upload("valley.csv", make_chain_csv())
    assert f"{NAME} drives river, 2 steps later." in app.text
    app.navigate_to("Verdict")
    assert "are linked indirectly" in app.text
    assert "TS-LiNGAM" in app.click("What other methods say").text
    assert app.download("verdict").claimed.tolist() == [True, True, False, False, False, False]
    assert {"size", "low", "high"} < set(app.download("total"))

    with app.page.expect_download() as download_info:
        app.click("Download the report")
    download_info.value.save_as(report := tmp_path / "report.html")
    offline = app.page.context.browser.new_context(offline=True)
    page = offline.new_page()
    page.goto(report.as_uri())
    page.locator("#series .main-svg").first.wait_for()
    assert f"{NAME} drives river" in page.locator("#answer").inner_text()
    offline.close()


def test_example_gives_effect_size_and_row_filter_survives_reload(app):
    app.open("data").click("Analyse it")
    assert "If temperature stays one unit higher, ozone" in app.text
    assert app.read_traces("total")[1][1] > 0
    app.click("Only at some times")
    app.page.get_by_role("textbox", name="From").fill("2009-06")
    app.page.keyboard.press("Enter")
    assert "Effects are judged at 214 rows from 2009-06." in app.wait_until_idle().text
    assert "Effects are judged at 214 rows from 2009-06." in app.reload().text


def test_scenario_follows_slider_and_survives_reload_and_saved_analysis(app):
    app.open("data").click("Analyse it").click("What if")
    before = app.read_traces("scenario")[1][-1]
    app.page.get_by_role("slider", name="Shift temperature by").press("ArrowRight")
    after = app.wait_until_idle().read_traces("scenario")[1][-1]
    assert after != before
    app.reload().locate_plot("scenario").locator(".scatterlayer .trace").first.wait_for(state="attached")
    assert app.read_traces("scenario")[1][-1] == after
    saved = app.download_file("Save the analysis")
    assert json.loads(saved)["effects"]["what_if"][:2] == ["temperature", "ozone"]
    app.click("What drove it").upload("analysis.json", saved)
    assert app.read_traces("scenario")[1][-1] == after


def test_pair_selection_survives_change_of_result(app):
    app.open("verdict?system=timino_3").select_option("timino_3.pair", "Y and Z")
    app.click("What I already know").select_option("timino_3.verdict_external", "Z")
    assert "pair=Y+and+Z" in app.reload().page.url
    assert "Y drives Z, " not in app.text


def test_stale_results_are_hidden_while_new_file_is_analysed(app):
    app.open().upload("one.csv", make_chain_csv())
    large_frame = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 12))).add_prefix("gauge ")
    file = {"name": "two.csv", "mimeType": "text/csv", "buffer": large_frame.to_csv().encode()}
    app.page.locator("input[type=file]").set_input_files(file)
    app.page.get_by_text("You are looking at two.csv").wait_for()
    assert "river" not in app.text


def test_stale_verdict_is_hidden_during_long_run_and_removed_by_stop(app):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(3000, 40))).add_prefix("gauge ")
    app.open("verdict?source=data").upload("one.csv", make_chain_csv())
    report_button, tab = app.locate_widget("report"), app.page.get_by_text("How much, and why")
    expect(tab).to_be_visible()
    file = {"name": "two.csv", "mimeType": "text/csv", "buffer": frame.to_csv().encode()}
    app.page.locator("input[type=file]").set_input_files(file)
    expect(app.page.get_by_text("Weighing the evidence")).to_be_visible()
    expect(tab).to_be_hidden()
    expect(report_button).to_be_hidden()
    expect(app.page.get_by_text("Stopped.")).to_be_hidden()
    app.page.get_by_role("button", name="Stop").click()
    assert "Stopped." in app.wait_until_idle().text
    assert report_button.count() == 0
