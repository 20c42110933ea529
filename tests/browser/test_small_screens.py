"""A phone with a touch screen, and long names."""

import re
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

import causal_core as cc
from tests.browser.dashboard import Dashboard

NAMES = [f"Mean daily discharge in cubic metres a second, gauge at {town}" for town in ("Kempten", "Ulm")]
# Returns the texts that extend beyond the SVG, or beyond the box that clips its legend.
FIND_CLIPPED_TEXT_SCRIPT = """svg => {
    const bounds = svg.getBoundingClientRect();
    const legend = svg.querySelector('.legend .bg')?.getBoundingClientRect();
    return [...svg.querySelectorAll('.legendtext, .xtitle, .ytitle, .cbaxis text')].filter(text => {
        const box = text.getBoundingClientRect();
        return box.width && [bounds, ...text.closest('.legend') ? [legend] : []].some(frame =>
            box.left < frame.left - 1 || box.right > frame.right + 1
            || box.top < frame.top - 1 || box.bottom > frame.bottom + 1);
    }).map(text => text.textContent);
}"""


@pytest.fixture
def phone(browser, server):
    touch = SimpleNamespace(new_context=partial(browser.new_context, has_touch=True, is_mobile=True))
    app = Dashboard(touch, server, size=(390, 844))
    yield app
    app.page.context.close()


def compute_cell_center(app, x_index, y_index):
    """Return the pixel coordinates of a cell's center in the coarse heat map of Δ."""
    app.locate_plot("delta").scroll_into_view_if_needed()
    area = app.locate_plot("delta").locator(".nsewdrag").bounding_box()
    return area["x"] + area["width"] * (x_index + 0.5) / 21, area["y"] + area["height"] * (
        20.5 - y_index
    ) / 21


def test_touch_swipe_scrolls_tap_opens_cell_and_menu_collapses(phone):
    page = phone.open("heat_maps?detail=coarse&L=100").page
    assert phone.locate_plot("delta").locator(".nsewdrag").bounding_box()["width"] > 270
    toolbar, figure = (
        phone.locate_plot("delta").locator(selector).first.bounding_box() for selector in (".modebar", "svg")
    )
    assert toolbar["y"] >= figure["y"] + figure["height"] - 1

    for x_index, y_index in [(2, 12), (8, 4)]:
        page.touchscreen.tap(*compute_cell_center(phone, x_index, y_index))
        page.wait_for_url(re.compile(f"cross_mapping.*beta_xy={x_index / 20}&.*beta_yx={y_index / 20}"))
        if x_index == 2:
            phone.wait_until_idle().page.go_back()
        phone.wait_until_idle()

    before, read_range_script = (
        phone.locate_plot("convergence").bounding_box(),
        "plot => plot.layout.xaxis.range",
    )
    axis, session = (
        phone.locate_plot("convergence").evaluate(read_range_script),
        page.context.new_cdp_session(page),
    )
    for event_type, step in [
        ("touchStart", 0),
        *(("touchMove", step) for step in range(1, 8)),
        ("touchEnd", None),
    ]:
        points = [] if step is None else [{"x": 200 + 3 * step, "y": before["y"] + 200 - 20 * step}]
        if event_type == "touchEnd":
            page.wait_for_timeout(300)  # avoids a fling, during which Chromium discards the next tap
        session.send("Input.dispatchTouchEvent", {"type": event_type, "touchPoints": points})
    assert phone.wait_until_idle().locate_plot("convergence").bounding_box()["y"] < before["y"] - 50
    assert phone.locate_plot("convergence").evaluate(read_range_script) == axis

    page.get_by_test_id("stExpandSidebarButton").tap()
    expect(page.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "false")
    page.get_by_test_id("stSidebarNavLink").filter(has_text="Heat maps").tap()
    expect(page.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "true")


def test_long_legends_are_not_clipped_on_screen_or_in_export(app):
    app.page.set_viewport_size({"width": 1280, "height": 720})
    table = cc.simulate("timino_5", L=100).set_axis(NAMES, axis=1).to_csv(index=False)
    app.open("heat_maps?source=data&third=true&detail=coarse").upload("rivers.csv", table)
    for name in ("delta", "delta_prime", "delta_double_prime"):
        assert app.locate_plot(name).evaluate(FIND_CLIPPED_TEXT_SCRIPT) == []
        assert re.search(
            "Kempten.*drives.*Ulm", app.locate_plot(name).locator(".legendtext").first.text_content()
        )
    with app.page.expect_download() as download_info:
        app.locate_widget("chart_delta_prime").get_by_role("button", name="SVG").click()
    app.page.set_content(Path(download_info.value.path()).read_text())
    assert app.page.locator("svg").first.evaluate(FIND_CLIPPED_TEXT_SCRIPT) == []
    assert "Δ′" in app.page.locator(".cbaxis").text_content()
