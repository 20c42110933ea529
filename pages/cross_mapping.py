"""Page: cross-mapping of one pair, with its significance tests and intermediate results."""

import pandas as pd
import streamlit as st

from causal_core.reporting.caption import Caption
from causal_core.reporting.cross_mapping import (
    plot_estimates,
    plot_manifolds,
    plot_self_skill_curves,
    plot_skill_curves,
    plot_skill_differences,
    plot_stacked_series,
)
from pages.ui import navigation, url_state
from pages.ui.cache import compute_with_progress
from pages.ui.components.chart import render_chart
from pages.ui.components.chart_context import describe_page_settings
from pages.ui.components.code_snippet import render_code
from pages.ui.components.input_errors import display_input_errors
from pages.ui.components.pair_selection import (
    LibraryScheme,
    format_sign_interpretation,
    format_true_relation,
    render_skill_summary,
    select_pair,
)
from pages.ui.components.significance_sections import render_significance_sections
from pages.ui.source import render_equations, select_source

LIBRARY_LABELS: dict[LibraryScheme, str] = {"random": "Random libraries", "first": "First L points"}
LIBRARY_CAPTIONS = {
    "random": "Each point is the mean over random libraries of past states, and the band holds 90% of them.",
    "first": "As in the paper, each point cross-maps only the first L values, so there is no band.",
}
CHART_HEIGHT = 300


def _build_caption(title: str, key: str = "") -> Caption:
    return Caption(title=title, method="Cross-mapping", settings=describe_page_settings(), key=key)


def _render_series() -> None:
    render_chart(plot_stacked_series(pair.frame), pair.frame, "series", caption=Caption(title="The series"))


def _render_manifolds() -> None:
    st.caption(
        "Each dot is one moment, placed by a series' present and past values. Near dots are similar states."
    )
    manifolds = [result.delay_vectors(side) for side in (0, 1)]
    three_dimensional = False
    if pair.options["E"] >= 3:
        three_dimensional = url_state.render_toggle("Show three dimensions", key="solid")
    tables = [
        vectors.add_prefix(f"{name} at t-") for name, vectors in zip(pair.names, manifolds, strict=True)
    ]
    figure = plot_manifolds(manifolds, pair.names, three_dimensional=three_dimensional)
    render_chart(
        figure,
        pd.concat(tables, axis=1),
        "manifolds",
        caption=_build_caption("Shadow manifolds", "Each dot is one moment."),
    )


def _render_estimates() -> None:
    st.caption("Each value is estimated from the moments at which the other series was in a similar state.")
    estimates = compute_with_progress("Estimating", pair.key, result.estimates, namespace=source.namespace)
    render_chart(
        plot_estimates(estimates, pair.names),
        estimates,
        "estimates",
        caption=_build_caption("Observed against estimated"),
    )


def _render_correlations() -> None:
    st.dataframe(result.to_frame(), hide_index=True, placeholder="")
    render_chart(
        plot_self_skill_curves(summary, pair.names),
        summary,
        "own_skills",
        caption=_build_caption("How well each series estimates itself"),
    )


DETAIL_TABS = {
    "series": ("The series", _render_series),
    "manifolds": ("Shadow manifolds", _render_manifolds),
    "estimates": ("Observed against estimated", _render_estimates),
    "correlations": ("All six correlations, and Δ″", _render_correlations),
}

navigation.start_page("Cross-mapping")
with display_input_errors():
    source = select_source()
    pair = select_pair(source)
    result = pair.compute_cross_map()

summary_container = st.container(gap="xsmall")
libraries = url_state.render_choice(
    st.segmented_control,
    "Libraries",
    LIBRARY_LABELS,
    key="libraries",
    required=True,
    label_visibility="collapsed",
)
with summary_container:
    render_skill_summary(pair, libraries)
    st.caption(f"Skill alone is no answer, as unlinked series can have it too. {format_true_relation(pair)}")
summary = pair.compute_convergence(libraries).summary()

left, right = st.columns(2, gap="large")
with left:
    render_chart(
        plot_skill_curves(summary, pair.names, height=CHART_HEIGHT),
        summary,
        "convergence",
        caption=_build_caption("Does the skill grow with the library?", LIBRARY_CAPTIONS[libraries]),
    )
    st.caption(
        "A driver leaves its trace in what it drives, so the effect's history recovers the cause, and better "
        f"with more data. Trends, shared cycles and synchrony can do the same. {LIBRARY_CAPTIONS[libraries]}"
    )
with right:
    render_chart(
        plot_skill_differences(summary, pair.names, height=CHART_HEIGHT),
        summary,
        "differences",
        caption=_build_caption("The untested signs", "Unrelated series have a sign too."),
    )
    interpretations, failure_reasons = zip(
        *(format_sign_interpretation(pair, statistic) for statistic in ("delta", "delta_prime")), strict=True
    )
    unique_reasons = dict.fromkeys(failure_reasons)
    st.markdown("  \n".join([*interpretations, " ".join(unique_reasons)]))
    st.caption(
        "Δ is the difference between the two skills. Δ′ (PAI) compares how well each series is estimated "
        "from its own history plus the other's present value. The paper reads their signs as above, but "
        "unrelated series have a sign too. Put it to the test below."
    )

section_code = render_significance_sections(pair)

st.subheader("Look inside", anchor=False)
pending_params = url_state.get_pending_params()
if "solid" in pending_params:  # a URL that enables three dimensions implies the tab that shows them
    pending_params.setdefault("inside", ["manifolds"])
tabs = url_state.render_tabs({name: title for name, (title, _) in DETAIL_TABS.items()}, key="inside")
# Only the open tab is rendered: thousands of markers take the browser longer than the rest of the page.
for name, (_, render_content) in DETAIL_TABS.items():
    if tabs[name].open:
        with tabs[name]:
            render_content()
render_equations(source)
render_code(source.code + pair.generate_call_code(libraries) + section_code)
