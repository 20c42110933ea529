"""Saved images: their text, and their proportions."""

import io
from pathlib import Path

import pytest
from PIL import Image

import causal_core as cc
from pages.ui.url_state import compress_text

# Returns each field's text, and whether all text lies inside the image and outside the chart.
READ_IMAGE_SCRIPT = """image => {
    const chart = image.querySelector('svg'), texts = [...image.querySelectorAll('[data-field]')];
    const [chartTop, chartHeight] = [chart.y.baseVal.value, chart.height.baseVal.value];
    return {
        fields: Object.fromEntries(texts.map(text => [text.dataset.field, text.textContent])),
        isClear: texts.map(text => text.getBBox()).every(({x, y, width, height}) =>
            x + width <= image.width.baseVal.value && y + height <= image.height.baseVal.value
            && (y + height <= chartTop || y >= chartTop + chartHeight)),
        chartSize: [chart.width.baseVal.value, chartHeight],
        aspectRatio: image.width.baseVal.value / image.height.baseVal.value,
    };
}"""


def export_image(app, chart, image_format):
    with app.page.expect_download() as download_info:
        app.locate_widget(f"chart_{chart}").get_by_role("button", name=image_format).click()
    return Path(download_info.value.path()).read_bytes()


def read_svg(app, chart):
    content, viewer = export_image(app, chart, "SVG").decode(), app.page.context.new_page()
    viewer.set_content(content)
    result = viewer.locator("svg").first.evaluate(READ_IMAGE_SCRIPT)
    viewer.close()
    return result


def test_image_of_wrong_graph_has_caption_and_screen_proportions(app):
    title = "<b>Rain</b> --> & " + "W" * 80
    text = f"{cc.built_in_systems()['timino_1'].text}\ntitle {title}"
    app.open(f"timino?system=own&equations={compress_text(text)}&own.a=0&max_lag=2")
    image = read_svg(app, "granger")
    assert image["fields"]["title"].startswith("Granger: X drives Y")
    assert "wrong" in image["fields"]["grade"]
    assert "arrow" in image["fields"]["key"]
    assert title in image["fields"]["system"]
    assert "largest lag = 2" in image["fields"]["method"]
    assert image["isClear"]
    assert image["chartSize"] == app.locate_plot("granger").evaluate(
        "plot => [plot.clientWidth, plot.clientHeight]"
    )
    with Image.open(io.BytesIO(export_image(app, "granger", "PNG"))) as png:
        assert png.width / png.height == pytest.approx(image["aspectRatio"])


def test_chart_without_title_takes_bold_line_above_it(app):
    app.open("papers?entry=ccm-4")
    title = read_svg(app, "ccm-4_1")["fields"]["title"]
    assert title in app.page.get_by_test_id("stMain").locator("strong").all_inner_texts()
