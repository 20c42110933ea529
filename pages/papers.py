"""Page: live reproduction of both papers, with each claim, its figures and the published values."""

from itertools import count

import streamlit as st

import causal_core as cc
from causal_core.reporting.caption import Caption
from causal_core.reporting.papers_report import render_comparison_table
from causal_core.simulation.latex import render_latex
from causal_core.studies.papers import ENTRIES, PAPERS
from causal_core.studies.papers.entry import DEFAULT_RUNS
from causal_core.studies.papers.grading import Result
from pages.ui import navigation, url_state, user_data
from pages.ui.cache import SHARED_NAMESPACE, get_cached
from pages.ui.components.code_snippet import render_code
from pages.ui.components.explorer_button import render_explorer_button
from pages.ui.components.input_errors import display_input_errors
from pages.ui.components.panel_rows import render_panel_rows, render_symbol_definitions
from pages.ui.components.paper_upload import select_uploaded_frame
from pages.ui.components.parameter_grid import compute_progressively
from pages.ui.components.slider import Slider
from pages.ui.markdown import escape_markdown

RUN_COUNT_SLIDER = Slider(
    "runs",
    "runs",
    "Data sets for each method",
    default=DEFAULT_RUNS,
    low=20,
    high=500,
    step=20,
    help="The paper uses 100.",
)
CHART_HEIGHT = 320


def _render_result(result: Result, key_prefix: str, *, is_preview: bool) -> None:
    st.markdown(
        "**So far.** The pictures and numbers are partial." if is_preview else f"**{result.headline}**"
    )
    caption = Caption(
        system=f"{entry.label}: {entry.title}", grade="Partial." if is_preview else result.headline
    )
    render_panel_rows(result.panel_rows, key_prefix, CHART_HEIGHT, caption=caption, is_preview=is_preview)
    st.html(render_comparison_table(result, graded=not is_preview))
    render_symbol_definitions(result.panel_rows, *texts, *result.comparison().to_numpy().ravel())


navigation.start_page("The two papers")
with st.sidebar:
    titles = {key: f"**{entry.label}** {entry.title}" for key, entry in ENTRIES.items()}
    entry = ENTRIES[
        url_state.render_choice(
            st.radio, "Cross-mapping's figures, then TiMINo's experiments", titles, key="entry"
        )
    ]

with st.container(horizontal=True, vertical_alignment="center"):
    st.subheader(f"{entry.label}: {entry.title}", anchor=False, width="stretch")
    action_container = st.container(horizontal=True, width="content")
runs = DEFAULT_RUNS
if entry.uses_runs:
    with action_container.popover("Data sets"):
        runs = int(RUN_COUNT_SLIDER.render())
st.markdown(f"**The paper's claim.** {escape_markdown(entry.claim)}")
data = None
if entry.upload:
    with display_input_errors(stop=False):
        data = select_uploaded_frame(entry, entry.upload)
with action_container:
    render_explorer_button(entry, data)

status_container, result_placeholder = st.container(), st.empty()
texts = [entry.claim, *entry.notes, *entry.differences]
for heading, notes in entry.remarks.items():
    st.markdown(f"**{heading}**\n" + "".join(f"\n- {escape_markdown(note)}" for note in notes))
st.caption(next(paper for paper, entries in PAPERS.items() if entry in entries) + ".")
if entry.explorer.system:
    with url_state.render_expander("The equations"):
        st.latex(render_latex(cc.built_in_systems()[entry.explorer.system]))
render_code(entry.code)

if entry.upload and data is None:
    with result_placeholder.container():
        render_panel_rows(
            [entry.upload.preview],
            "paper",
            CHART_HEIGHT,
            caption=Caption(system=f"{entry.label}: {entry.title}"),
        )
        render_symbol_definitions([], *texts)
else:
    with status_container, display_input_errors():
        data_key = None if data is None else (user_data.get_validated_data().key, *data.columns)
        replication = get_cached(
            "paper",
            (entry.key, runs, data_key),
            lambda: entry.create_replication(runs=runs, data=data),
            namespace=SHARED_NAMESPACE if data is None else "",
        )
        pending_grids = [grid for grid in replication.grids if grid.completed_count < grid.size]
        preview_numbers = count()
        for grid in pending_grids:
            for _ in compute_progressively(grid):
                is_complete = pending_grids[-1].completed_count == pending_grids[-1].size
                if replication.has_partial_result and not is_complete:
                    with result_placeholder.container():
                        _render_result(
                            replication.build_result(),
                            f"{entry.key}_draft_{next(preview_numbers)}",
                            is_preview=True,
                        )
        with result_placeholder.container():
            _render_result(replication.build_result(), entry.key, is_preview=False)
