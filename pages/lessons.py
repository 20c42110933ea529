"""Page: interactive lessons, each of which fits one screen."""

from itertools import pairwise

import streamlit as st

from causal_core.reporting.caption import Caption
from causal_core.reporting.lesson_panels import render_panel
from causal_core.studies.lessons import LESSONS
from causal_core.studies.lessons.panels import Neighborhood, PhasePortrait, SliderControl, ToggleControl
from causal_core.studies.papers.panels import Estimates
from pages.ui import navigation, url_state
from pages.ui.cache import SHARED_NAMESPACE, get_cached
from pages.ui.components import viewport
from pages.ui.components.chart import render_chart
from pages.ui.components.chart_context import format_settings
from pages.ui.components.code_snippet import render_code
from pages.ui.components.input_errors import display_input_errors
from pages.ui.components.panel_rows import render_symbol_definitions
from pages.ui.components.slider import Slider
from pages.ui.markdown import escape_markdown

# At these heights, every lesson fits a viewport of 720 and 1080 pixels respectively.
SHORT_CHART_HEIGHT = 235
TALL_CHART_HEIGHT = 420
SQUARE_PANEL_TYPES = (Estimates, Neighborhood, PhasePortrait)  # in exported images


def _render_control(control: SliderControl | ToggleControl) -> float:
    key = f"{lesson.key}.{control.name}"
    if isinstance(control, ToggleControl):
        return url_state.render_toggle(control.title, control.default, key=key)
    return Slider(
        control.name, key, control.title, control.default, control.low, control.high, control.step
    ).render()


def _select_lesson(key: str) -> None:
    url_state.get_widget_values()["lesson"] = key


titles = {key: f"{number}\\. {lesson.title}" for number, (key, lesson) in enumerate(LESSONS.items(), 1)}
heading = navigation.start_page("Lessons")
with st.sidebar:
    lesson = LESSONS[url_state.render_choice(st.radio, "Lessons", titles, key="lesson")]
    if next_key := dict(pairwise(LESSONS)).get(lesson.key):
        st.button("Next lesson", icon=":material/arrow_forward:", on_click=_select_lesson, args=(next_key,))
heading.header(lesson.title, anchor=False)
height = TALL_CHART_HEIGHT if viewport.is_tall() and not viewport.is_narrow() else SHORT_CHART_HEIGHT

with st.container(gap="xsmall"):
    st.markdown(escape_markdown(lesson.introduction))
    task_column, *control_columns = st.columns([5, 3, 3], gap="medium", vertical_alignment="center")
    task_column.markdown(f"**Try this.** {escape_markdown(lesson.task)}")
    settings = {}
    for column, control in zip(control_columns, lesson.controls, strict=True):
        with column:
            settings[control.name] = _render_control(control)
    with display_input_errors(), st.spinner("Computing", show_time=True):
        view = get_cached(
            "lesson",
            (lesson.key, *settings.values()),
            lambda: lesson.compute_view(**settings),
            namespace=SHARED_NAMESPACE,
        )
    settings_text = format_settings({control.title: settings[control.name] for control in lesson.controls})
    for number, (column, panel) in enumerate(zip(st.columns(len(view.panels)), view.panels, strict=True), 1):
        with column.container(gap=None):
            st.markdown(f"**{escape_markdown(panel.title)}**")
            caption = Caption(
                title=panel.title,
                method=f"Lesson: {lesson.title}",
                system=lesson.system,
                settings=settings_text,
                aspect_ratio=1 if isinstance(panel, SQUARE_PANEL_TYPES) else 0,
            )
            render_chart(*render_panel(panel, height), f"{lesson.key}_{number}", caption=caption)
    st.container(border=True, key="finding").markdown(escape_markdown(view.summary))
    symbols_column, code_column = st.columns(2)
    with symbols_column, url_state.render_expander("What the symbols mean"):
        labels = [control.title for control in lesson.controls]
        render_symbol_definitions([view.panels], lesson.introduction, lesson.task, view.summary, *labels)
    with code_column:
        render_code(lesson.code.format(**settings))
if lesson.closing_table is not None:
    st.table(lesson.closing_table)
