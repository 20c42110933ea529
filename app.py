"""WhoDrives: which of these time series drives which? Start it with ``streamlit run app.py``."""

import streamlit as st

from pages.ui import navigation
from pages.ui.components import summary_panels
from pages.ui.components.code_snippet import render_code
from pages.ui.components.input_errors import display_input_errors
from pages.ui.components.pair_selection import select_pair
from pages.ui.markdown import escape_markdown
from pages.ui.source import Source, SystemSource, activate_user_data, render_equations, select_source


def render_introduction(source: Source) -> None:
    """Name the selected source and, for a simulated system, offer the switch to the user's data."""
    text = (
        "WhoDrives looks for cause and effect in time series, and shows how far to trust each method. "
        f"You are looking at **{escape_markdown(source.title)}**."
    )
    # With two series, the verdict panel states the ground truth.
    if source.truth and len(source.names) > 2:
        text += f" In its equations: {escape_markdown(source.truth)}"
    text_column, button_column = st.columns([7, 3], vertical_alignment="center")
    text_column.markdown(text)
    if isinstance(source, SystemSource):
        button_column.button(
            "Use my own data", icon=":material/upload:", on_click=activate_user_data, width="stretch"
        )


def render_home_page() -> None:
    """Render the verdict and a summary panel for each method."""
    navigation.start_page("Home", heading="Which series drives which?")
    with display_input_errors():
        source = select_source()
        pair = select_pair(source)
        _ = source.frame  # Simulate here, so that a diverging system gives one error, not one per panel.
    render_introduction(source)

    has_heat_map = isinstance(source, SystemSource)
    verdict_container = st.container(border=True, gap=None, key="home_verdict")
    columns = [column.container(gap=None) for column in st.columns(3 if has_heat_map else 2, gap="medium")]
    render_equations(source, expanded=True)

    # A panel that fails adds no code. Cross-mapping comes after the first two: on the first start its
    # kernels are still compiling. Its tests come last, so that they run while the browser draws the charts.
    code = source.code
    with columns[1]:
        code += summary_panels.render_timino_panel(source, pair.names)
    with verdict_container, display_input_errors(stop=False):
        code += summary_panels.render_verdict_panel(source)
    with columns[0]:
        navigation.load_kernels()
    if has_heat_map:
        with columns[2], display_input_errors(stop=False):
            code += summary_panels.render_heat_map_panel(pair)
    with columns[0], display_input_errors(stop=False):
        code += summary_panels.render_cross_mapping_panel(pair)
    render_code(code)


navigation.run_app(render_home_page)
