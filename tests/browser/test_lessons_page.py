"""The Lessons page."""

from causal_core.studies.lessons import LESSONS


def test_every_lesson_fits_720p_viewport(app):
    app.page.set_viewport_size({"width": 1280, "height": 720})
    app.open("lessons")
    for number, lesson in enumerate(LESSONS.values(), 1):
        app.click(f"{number}. {lesson.title}").locate_plot(f"{lesson.key}_1").wait_for()
        last = app.page.get_by_test_id("stMain").get_by_test_id("stExpander").last.bounding_box()
        # There is room for a sentence of three lines, the longest at any setting.
        sentence = app.locate_widget("finding").locator("p").bounding_box()
        assert last["y"] + last["height"] - sentence["height"] + 3 * 25.6 <= 720, lesson.key
