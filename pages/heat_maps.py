"""Page: Δ and Δ′ over any one or two settings."""

import streamlit as st

from causal_core.studies.wording import describe_failed_cells
from pages.ui import navigation, url_state
from pages.ui.components.code_snippet import render_code
from pages.ui.components.heat_map import HeatMap
from pages.ui.components.input_errors import display_input_errors
from pages.ui.components.pair_selection import select_pair
from pages.ui.components.parameter_grid import get_swept_names, select_axes
from pages.ui.source import SystemSource, render_equations, select_source

MAX_CELLS_PER_AXIS = {"coarse": 21, "medium": 51, "fine": 101}
CHART_HEIGHT = 400

navigation.start_page("Heat maps", heading="How the answer depends on the settings")
with display_input_errors():
    source = select_source(swept=get_swept_names())
    pair = select_pair(source, swept=get_swept_names())
key_prefix = source.name if isinstance(source, SystemSource) else "data"
axes = select_axes(pair.sliders, key_prefix, MAX_CELLS_PER_AXIS)
heat_map = HeatMap(pair, axes)

# The containers are filled last, so that the rest of the page is usable while the sweep runs.
with st.container(gap=None):
    status_container = st.container(key="map_status", gap=None)
    chart_container = st.container()
notes = ["A sign alone is not evidence: unrelated series have one too."]
if source.truth:
    notes.append(
        "× marks a wrong sign: one against the true driver, or any sign where the series have no link. Under "
        "feedback the stronger driver counts, and a sign is undecided if neither is stronger."
    )
if len(axes) == 2:
    notes.append("Black lines mark where the prevailing sign changes, unless it flickers from cell to cell.")
st.caption(" ".join(notes))
shows_net_pai = url_state.render_toggle(
    "Also show Δ″, which allows for how well each series estimates itself", key="third"
)
statistics = ["delta", "delta_prime"]
if shows_net_pai:
    statistics.append("delta_double_prime")
placeholders = [
    column.empty() for column in chart_container.columns(len(statistics), vertical_alignment="bottom")
]
render_equations(source)
render_code(heat_map.generate_code())

with status_container, display_input_errors():
    for snapshot in heat_map.compute_snapshots("heat_map"):
        for placeholder, statistic in zip(placeholders, statistics, strict=True):
            with placeholder.container(gap=None):
                st.markdown(snapshot.format_headline(statistic))
                snapshot.render(statistic, height=CHART_HEIGHT)
    if (snapshot.cells["problem"] != "").all():
        st.warning(describe_failed_cells(snapshot.cells), icon=":material/warning:")
    else:
        st.caption(f"Click a cell to open it. {describe_failed_cells(snapshot.cells)}")
