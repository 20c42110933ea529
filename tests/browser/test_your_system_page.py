"""The equation editor."""

from pathlib import Path

from playwright.sync_api import expect

from pages.ui.url_state import compress_text

VALID_TEXT = "param gain = 1\nrain[t] = normal()\nriver[t] = gain*rain[t-1] + normal()"
INVALID_TEXT = VALID_TEXT + "\n\nsea(t) = river[t-1]"


def locate_editor(app):
    return app.page.get_by_label("Equations")


def read_marked_lines(app, marker):
    return app.page.locator(f".equations .{marker}").all_text_contents()


def test_editor_text_is_saved_verbatim_and_survives_example_and_reload(app):
    locate_editor(app.open("your_system")).fill(VALID_TEXT)
    with app.page.expect_download() as download_info:
        app.page.get_by_role("button", name="Save").click()
    assert Path(download_info.value.path()).read_text() == f"format 1\n{VALID_TEXT}"

    locate_editor(app.wait_until_idle()).fill(INVALID_TEXT)
    app.click("Run")
    assert "Line 5: write 'sea[t] = …'" in app.text
    assert read_marked_lines(app, "error") == ["sea(t) = river[t-1]"]
    app.click("Open").click("RL circuit")
    assert "V drives I" in app.text
    assert "dI/dt" in locate_editor(app).input_value()
    app.click("Bring back my text")
    assert locate_editor(app).input_value() == INVALID_TEXT

    locate_editor(app).fill(VALID_TEXT.replace("gain*", "gian*"))
    app.click("Run")
    assert "Did you mean gain?" in app.text
    assert len(read_marked_lines(app, "warning")) == 2
    locate_editor(app).press_sequentially(" + rc")  # still typing, and with Streamlit's shortcut keys
    typed = locate_editor(app).input_value()
    app.page.reload()
    expect(locate_editor(app)).to_have_value(typed, timeout=60_000)
    app.wait_until_idle().navigate_to("Lessons").page.reload()
    app.wait_until_idle().navigate_to("Your own system")
    assert locate_editor(app).input_value() == typed
    assert "rain drives river" in app.text


def test_long_equations_wrap_and_keep_line_numbers(app):
    app.page.set_viewport_size({"width": 1280, "height": 720})
    long_expression = " + ".join(
        f"rainfall[t-{lag}]/(1 + abs(rainfall[t-{lag}] - 2*rainfall[t-1]))" for lag in (2, 3, 4)
    )
    app.open(
        "your_system?system=own&equations="
        + compress_text(f"rainfall[t] = normal()\nriver[t] = {long_expression}")
    )
    right_edges = app.page.locator(".katex-html > *").evaluate_all(
        "elements => elements.map(element => element.getBoundingClientRect().right)"
    )
    assert 640 < max(right_edges) < 1280
    assert not app.page.locator(".katex-error").count()
    lines = app.page.locator(".equations [aria-hidden] > div")
    assert lines.count() == 2
    assert lines.last.bounding_box()["height"] > 2 * lines.first.bounding_box()["height"]


def test_back_restores_system_and_keeps_unapplied_text(app):
    locate_editor(app.open("your_system")).fill(VALID_TEXT)
    app.click("Run").navigate_to("Lessons").navigate_to("Your own system")
    locate_editor(app).fill(VALID_TEXT.replace("river", "lake"))
    locate_editor(app.click("Run")).fill(INVALID_TEXT)
    app.click("Run")
    for _ in range(10):  # each change of the address is a step of the history
        app.page.go_back()
        if "rain drives river" in app.wait_until_idle().text:
            break
    assert "rain drives river" in app.text
    assert locate_editor(app).input_value() == INVALID_TEXT
    assert locate_editor(app.click("Show the text that runs")).input_value() == VALID_TEXT
    assert locate_editor(app.click("Bring back my text")).input_value() == INVALID_TEXT
