"""The Verdict page: which series drives which, with effect sizes, evidence and a report."""

from dataclasses import replace

import streamlit as st

from causal_core.reporting.verdict_report import Provenance, render_verdict_report
from pages.ui import navigation, streamlit_adapter, url_state
from pages.ui.components.code_snippet import render_code
from pages.ui.components.effect_sections import (
    apply_pending_requests,
    collect_graph_requests,
    format_pair,
    render_effect_tabs,
)
from pages.ui.components.input_errors import display_input_errors
from pages.ui.components.preparation import render_resampling_advice
from pages.ui.components.verdict import compute_verdict, render_opinions, render_summary
from pages.ui.components.verdict_settings import TooManySeriesError, render_save_button, select_analysis
from pages.ui.components.verdict_state import build_widget_identity, get_asserted_edges
from pages.ui.markdown import escape_markdown
from pages.ui.source import DataSource, activate_user_data, select_source

navigation.start_page("Verdict")
# The results are hidden during the computation, so that no stale answer or report is displayed.
progress_container, results_container = st.container(), streamlit_adapter.reserve_results_container()
with progress_container, display_input_errors():
    source = select_source()
    try:
        analysis = select_analysis(source)
    except TooManySeriesError as error:
        remedy = "Under **Ask** in the sidebar, choose the series that you want to explain."
        st.info(f"{escape_markdown(error)} {remedy}")
        url_state.flush_warnings()
        st.stop()
    verdict = compute_verdict(source, analysis)

provenance = Provenance(source.title, source.code, source.frame, analysis)
if isinstance(source, DataSource):
    provenance = replace(provenance, data=source.loaded.data, digest=source.loaded.digest)
warnings = [f"- {escape_markdown(text)}" for text in provenance.data.warnings] if provenance.data else []

with results_container:
    focus = None
    if len(verdict.names) > 3 and not verdict.constraints.target:
        choices = {"": "Look at all the series"} | {name: name for name in verdict.names}
        selected_name = url_state.render_choice(
            st.selectbox,
            "Look at one series",
            choices,
            label_visibility="collapsed",
            width=360,
            **build_widget_identity(source, "verdict_focus"),
        )
        focus = selected_name or None
    render_summary(verdict, source, focus)
    if warnings:
        st.warning(
            "\n".join(["**Check how the file was read.** The Data page can change each of these.", *warnings])
        )
    if isinstance(source, DataSource):
        render_resampling_advice(source.loaded)
    with st.container(horizontal=True):
        if not isinstance(source, DataSource):
            st.button("Use my own data", icon=":material/upload:", on_click=activate_user_data)
        st.download_button(
            "Download the report",
            lambda: render_verdict_report(verdict, provenance),  # rendered only on a click
            file_name="verdict.html",
            mime="text/html",
            key="report",
            on_click="ignore",
            icon=":material/download:",
            help="One HTML file that opens offline, with the figures, the numbers, the methods and the code.",
        )

    apply_pending_requests(verdict, source)
    # The browser keeps the label of a selection, so a label must not depend on the result.
    findings = {
        format_pair(finding.names): finding
        for finding in verdict.findings
        if focus is None or focus in finding.names
    }
    finding = next(iter(findings.values()))
    if len(findings) > 1:
        identity = build_widget_identity(source, "pair")
        finding = findings[url_state.render_choice(st.selectbox, "Pair", list(findings), **identity)]
        st.markdown(f"**{escape_markdown(finding.answer)}**")
    arrows = get_asserted_edges(source)
    requests = render_effect_tabs(verdict, finding, source, arrows) | collect_graph_requests(source, arrows)
    provenance = replace(provenance, analysis=replace(analysis, effects=requests))
    if isinstance(source, DataSource):
        render_save_button(provenance.analysis)

    if (links_section := url_state.render_lazy_expander("The numbers for every pair", key="links")).open:
        links_section.caption(
            "Click a heading to sort. Total is the lasting change in the effect if the cause stays one unit "
            "higher, and size the change at one lag after a single surprise, both on the prepared scales. "
            "Share is the partial R². q allows for the number of pairs."
        )
        links_section.dataframe(
            verdict.links,
            hide_index=True,
            placeholder="",
            column_config={
                name: st.column_config.NumberColumn(format="%.3g")
                for name in ("size", "low", "high", "share", "p", "q", "total", "total_low", "total_high")
            },
        )
    if (series_section := url_state.render_lazy_expander("What the series are like", key="series")).open:
        series_section.markdown(
            "\n".join(
                f"- {escape_markdown(verdict.describe_series(series))}"
                for series in verdict.relevant_diagnoses
            )
        )
    if (
        finding.is_tested
        and (
            opinions_section := url_state.render_lazy_expander("What other methods say", key="opinions")
        ).open
    ):
        with opinions_section:
            st.caption(
                "The verdict is not a vote. It rests on the first two rows, and the rest are for comparison."
            )
            navigation.load_kernels()
            render_opinions(verdict, finding, source)
    if (
        methods_section := url_state.render_lazy_expander("A methods paragraph for your paper", key="methods")
    ).open:
        methods_section.code(verdict.methods, language=None, wrap_lines=True)
    render_code(provenance.reproduction_code)
