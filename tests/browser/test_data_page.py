"""The Data page and the uploader, in a real browser."""

from urllib.parse import urlsplit

import numpy as np
from playwright.sync_api import expect

from tests.browser.dashboard import run_server
from tests.pages.test_data_workflows import make_table


def test_column_names_are_escaped(app):
    names = ("=1+1 **a** <b>b</b>", "![c](http://example.invalid/c.png)")
    app.open("data").upload("odd.csv", make_table(names=names).add(np.arange(120) / 10, axis=0).to_csv())
    app.click("Counts and ranges")
    for element in (app.locate_plot("data"), app.page.get_by_test_id("stTable"), app.locate_widget("advice")):
        displayed_text = element.text_content().replace("\u2060", "")
        assert all(name in displayed_text for name in names)
    assert list(app.download("prepared")) == ["date", f"'{names[0]}", names[1]]


def test_joined_and_resampled_files_survive_reload(app):
    monthly = make_table(1500).resample("ME").mean()[["river"]]
    app.open("data").upload(
        "rain.csv", make_table(1400)[["rain"]].to_csv(), **{"river.csv": monthly.to_csv()}
    )
    assert "They overlap from 2020-01-31 to 2023-10-31" in app.text
    app.click("Put them all on a step of 1 month")
    for _ in range(2):
        assert "2 series, 50 rows" in app.text
        assert "The step is 1 month." in app.text
        app.reload()
    assert "rain" not in app.page.url
    assert "river" not in app.page.url
    app.navigate_to("Lessons").reload().navigate_to("Verdict")
    assert "rain and river" in app.reload().text

    other_tab = app.page.context.new_page()
    other_tab.goto(app.page.url)
    expect(other_tab.get_by_text("a table that is not here")).to_be_visible()
    expect(other_tab.locator(".js-plotly-plot")).to_have_count(0)


def test_restarted_server_reports_missing_table(app):
    with run_server() as base_url:
        app.reset(base_url).open("data").upload("valley.csv", make_table().to_csv())
    with run_server(port=urlsplit(base_url).port):
        expect(app.page.get_by_text("a table that is not here")).to_be_visible(timeout=90_000)
        assert "ozone" not in app.wait_until_idle().text
