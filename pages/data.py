"""The Data page: the loaded table, the reader's assumptions, and the preparation steps."""

import streamlit as st

from causal_core.preprocessing.columns import validate_series_count
from causal_core.preprocessing.export import export_csv
from causal_core.preprocessing.prepare import Prepared
from causal_core.preprocessing.summary import describe_extent, summarize_series
from causal_core.reporting.caption import Caption
from causal_core.reporting.time_series import plot_time_series
from pages.ui import navigation, url_state, user_data
from pages.ui.cache import get_cached
from pages.ui.components import preparation, read_options
from pages.ui.components.chart import render_chart
from pages.ui.components.code_snippet import render_code
from pages.ui.components.data_picker import render_data_picker
from pages.ui.components.input_errors import display_input_errors
from pages.ui.loaded_data import LoadedData
from pages.ui.markdown import escape_markdown
from pages.ui.source import activate_user_data

DEFAULT_PANEL_COUNT = 6
MAX_PANEL_COUNT = 12


def render_description(loaded: LoadedData) -> None:
    """Render the table's title and extent, with the example's description or the overlap of joined files."""
    if loaded.file.example:
        description = loaded.file.example.about
    else:
        description = " ".join(note.text for note in loaded.data.assumptions if note.option == "overlap")
    title, extent = escape_markdown(loaded.title), escape_markdown(describe_extent(loaded.frame))
    st.markdown(f"**{title}**: {extent}. {escape_markdown(description)}")


def render_series_chart(loaded: LoadedData) -> None:
    """Plot one panel per series. A wide table gets a control that selects the series."""
    names = list(loaded.frame.columns)
    if len(names) > DEFAULT_PANEL_COUNT:
        names = url_state.render_multiselect(
            "Series drawn",
            names,
            names[:DEFAULT_PANEL_COUNT],
            key=f"{loaded.namespace}.drawn",
            max_selections=MAX_PANEL_COUNT,
            private=True,
        )
    frame = loaded.frame[names]
    figure = get_cached(
        "data_figure",
        (loaded.key, *names),
        lambda: plot_time_series(frame, connect_points=loaded.data.prepared is not None),
    )
    render_chart(figure, frame, "data", caption=Caption(title=loaded.title))
    if loaded.file.example:
        st.caption(f"Source: {escape_markdown(loaded.file.example.credit)}")


def render_preparation_summary(loaded: LoadedData, prepared: Prepared) -> None:
    """Render the link to the verdict, the advice, the applied steps and the download button."""
    st.page_link("pages/verdict.py", label="**Analyse it**", icon=":material/arrow_forward:")
    st.caption("The verdict allows for trends, cycles and gaps by itself, so it needs no preparation.")
    with st.container():
        preparation.render_resampling_advice(loaded)
    with url_state.render_expander("For cross-mapping and TiMINo: worth a look", key="advice"):
        preparation.render_advice(loaded)
    with st.container():
        if prepared.steps:
            st.subheader("Steps taken", anchor=False)
            preparation.render_applied_steps(prepared)
    st.download_button(
        "Download the prepared table",
        lambda: export_csv(loaded.frame),
        file_name="prepared.csv",
        mime="text/csv",
        key="numbers_prepared",
        on_click="ignore",
        icon=":material/download:",
    )


navigation.start_page("Data")
activate_user_data()
with st.sidebar:
    render_data_picker(on_data_page=True)
with display_input_errors():
    user_data.validate_table_present()
loaded = user_data.get_loaded_data()
prepared = loaded.data.prepared

render_description(loaded)
# The container is unconditional: a message that shifted the later elements would collapse their expanders.
with st.container():
    user_data.render_load_message(about_file=False)
    if prepared:
        with display_input_errors(stop=False):
            validate_series_count(loaded.frame)

chart_column, details_column = st.columns([3, 2], gap="large")
with chart_column:
    render_series_chart(loaded)
    if prepared:
        with url_state.render_expander("Prepare the series", key="prepare"):
            preparation.render_controls(loaded)
    summary_expander = url_state.render_lazy_expander("Counts and ranges", key="counts")
    if summary_expander.open:
        summary_expander.table(summarize_series(loaded.frame).rename(index=escape_markdown))
    render_code(loaded.generate_code())

with details_column:
    if prepared is None:
        read_options.render_required_choice(loaded)
    else:
        render_preparation_summary(loaded, prepared)
    st.subheader("What was assumed", anchor=False)
    with st.container(gap="xsmall"):
        read_options.render_assumptions(loaded)
