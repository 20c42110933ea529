"""Components that compute and render a verdict, for the home page and the Verdict page."""

from collections.abc import Callable, Hashable, Sequence
from functools import partial
from typing import Any, cast, get_args

import streamlit as st

import causal_core as cc
from causal_core.analysis import Analysis
from causal_core.effects.link_wording import describe_impulse
from causal_core.parallel import ProgressCallback, scale_progress
from causal_core.reporting.link_panels import (
    LazyPanel,
    build_link_panels,
    build_profile_panel,
    build_response_panel,
)
from causal_core.reporting.verdict_network import (
    MAX_NETWORK_NODES,
    MatrixOrder,
    plot_verdict_matrix,
    plot_verdict_network,
    select_visible_series,
)
from causal_core.verdict.finding import Finding
from causal_core.verdict.opinions import Opinion, opinions, tabulate_opinions
from causal_core.verdict.result import Verdict
from causal_core.verdict.summary import Headline
from pages.ui import url_state
from pages.ui.cache import compute_with_progress, get_cached
from pages.ui.components.chart import render_chart
from pages.ui.components.grade_badges import format_failure_reason, format_graph_badge
from pages.ui.components.verdict_state import assert_edges, forbid_edge, get_categories
from pages.ui.markdown import escape_markdown
from pages.ui.source import Source

_MAX_VISIBLE_HEADLINES = 5
_MAX_VISIBLE_UPDATES = 6
_PREVIOUS_VERDICT_KEY = "last_verdict"


def compute_verdict(source: Source, analysis: Analysis) -> Verdict:
    """Compute the verdict or return it from the cache, and display provisional results meanwhile."""
    placeholder, updates = st.empty(), []

    def render_update(sentence: str) -> None:
        if len(analysis.series or source.names) > 2:
            updates.append(escape_markdown(sentence))
            placeholder.caption("So far:  \n" + "  \n".join(updates[-_MAX_VISIBLE_UPDATES:]))

    cache_key = source.key, tuple(analysis.series), repr(analysis.question), repr(analysis.rows)
    previous_verdict = st.session_state.get(_PREVIOUS_VERDICT_KEY)

    def run_check(progress: ProgressCallback) -> Verdict:
        options: dict[str, Any] = {"news": render_update, "reuse": previous_verdict}
        result = analysis.check(
            source.frame, get_categories(source), progress=scale_progress(progress, 0, 0.8), **options
        )
        result.estimate_links(scale_progress(progress, 0.8, 1))
        return result

    verdict = compute_with_progress("Weighing the evidence", cache_key, run_check, namespace=source.namespace)
    # The next run reuses the tests that its options do not affect. A built-in system's verdict is shared
    # between sessions, and is excluded because reuse would grow its cache.
    is_shared = source.namespace in cc.built_in_systems()
    st.session_state[_PREVIOUS_VERDICT_KEY] = None if is_shared else verdict
    placeholder.empty()
    return verdict


def get_derived_result[Result](
    verdict: Verdict, source: Source, slot: str, key: Hashable, compute: Callable[[], Result]
) -> Result:
    """Return ``compute()``, cached by the identity of `verdict` and by `key`.

    The entry holds a reference to `verdict`, so that no other object can reuse its ``id``.
    """
    _, result = get_cached(slot, (id(verdict), key), lambda: (verdict, compute()), namespace=source.namespace)
    return result


def render_summary(verdict: Verdict, source: Source, focus: str | None = None) -> None:
    """Render the network beside the answer in words. `focus` restricts both to one series' links."""
    node_count = len(select_visible_series(verdict, focus))
    if node_count < 4:
        chart_column, text_column = st.columns([2, 3], gap="large", vertical_alignment="center")
    else:
        chart_column, text_column = st.columns([3, 2], gap="large")
    with chart_column:
        if node_count <= MAX_NETWORK_NODES:
            figure = get_derived_result(
                verdict, source, "network", focus, partial(plot_verdict_network, verdict, focus)
            )
        else:
            order = url_state.render_choice(
                st.segmented_control,
                "Sort by",
                get_args(MatrixOrder),
                default="causes first",
                key="verdict_order",
                required=True,
            )
            figure = plot_verdict_matrix(verdict, cast(MatrixOrder, order))
        render_chart(figure, lambda: verdict.links, "verdict")
    with text_column:
        if focus:
            _render_series_findings(verdict, focus)
        else:
            _render_headlines(verdict, verdict.summary)
        if caption := _format_summary_caption(verdict, source):
            st.caption(caption)


def _format_summary_caption(verdict: Verdict, source: Source) -> str:
    """Format the verdict's notes and, for a simulated system, its grade, as Markdown."""
    notes, truth = list(verdict.notes), source.truth
    if len(verdict.names) < len(source.names):
        notes.append(f"{len(verdict.names)} of the {len(source.names)} series were checked.")
    caption = escape_markdown(" ".join(notes))
    if truth and len(verdict.names) == 2:
        caption += escape_markdown(f" In the equations, {truth.describe_pair(*verdict.names)}.")
    if truth and len(verdict.names) == len(source.names) and not verdict.constraints.target:
        badge = format_graph_badge(verdict, truth)
        caption += f" Against the truth: {badge} {format_failure_reason(verdict, truth)}"
    return caption


def _render_series_findings(verdict: Verdict, name: str) -> None:
    """Render the causes, the effects and the undirected links of the series `name`."""
    groups = {
        f"What drives {name}": [
            finding for finding in verdict.findings if any(effect == name for _, effect in finding.lags)
        ],
        f"What {name} drives": [
            finding for finding in verdict.findings if any(cause == name for cause, _ in finding.lags)
        ],
        "Linked without a direction": [
            finding for finding in verdict.findings if name in finding.names and finding.outcome == "unclear"
        ],
    }
    if indirect := [
        finding for finding in verdict.findings if name in finding.names and finding.outcome == "indirect"
    ]:
        groups["Linked through other series"] = indirect
    for title, findings in groups.items():
        st.markdown(f"##### {escape_markdown(title)}")
        headlines = [Headline(finding.headline, finding) for finding in findings]
        _render_headlines(verdict, headlines or [Headline("Nothing was found.")])


def _render_headlines(verdict: Verdict, headlines: Sequence[Headline]) -> None:
    """Render the headlines, with those on single pairs collapsed beyond ``_MAX_VISIBLE_HEADLINES``.

    Headlines on groups of pairs are never collapsed, because they state what was not tested.
    """
    pair_lines = [_format_headline(verdict, headline) for headline in headlines if headline.finding]
    group_lines = [_format_headline(verdict, headline) for headline in headlines if not headline.finding]
    st.markdown("\n\n".join(pair_lines[:_MAX_VISIBLE_HEADLINES]))
    if collapsed_lines := pair_lines[_MAX_VISIBLE_HEADLINES:]:
        url_state.render_expander(f"{len(collapsed_lines)} more").markdown("\n\n".join(collapsed_lines))
    st.markdown("\n\n".join(group_lines))


def _format_headline(verdict: Verdict, headline: Headline) -> str:
    """Format a headline as Markdown. The answer is bold and, for two series, has its direction's colour."""
    finding = headline.finding
    if finding is None:
        return escape_markdown(headline.text)
    answer = f"**{escape_markdown(finding.answer)}**"
    if len(verdict.names) == 2 and finding.outcome == "one way":
        ((cause, _),) = finding.lags
        color = "blue" if cause == verdict.names[0] else "orange"
        answer = f":{color}[{answer}]"
    return answer + escape_markdown(headline.text.removeprefix(finding.answer))


def render_finding(verdict: Verdict, finding: Finding, source: Source) -> None:
    """Render each link's leading chart beside the reasons for the finding, and the other charts collapsed."""
    chart_column, text_column = st.columns(2, gap="large")
    collapsed: list[tuple[LazyPanel, int]] = []
    with chart_column:
        for index, link in enumerate(finding.links):
            panels = build_link_panels(verdict, finding, link)
            if len(finding.links) > 1:
                panels = [
                    panel._replace(title=f"{panel.title}: {link.cause} on {link.effect}") for panel in panels
                ]
            for panel in panels[:1]:
                _render_panel(verdict, source, finding, panel, index)
            collapsed += [(panel, index) for panel in panels[1:]]
        if finding.claimed_directions:
            collapsed.append((build_profile_panel(verdict, finding), 0))
        elif finding.is_tested:
            _render_panel(verdict, source, finding, build_profile_panel(verdict, finding), 0)
            collapsed += [
                (build_response_panel(verdict, finding, side), side) for side in finding.asked_directions
            ]
    with text_column:
        impulses = [
            f"{describe_impulse(link)} Unlike the total, that lets {link.cause} run its usual course."
            for link in finding.links
            if link.leading_total
        ]
        st.markdown("\n".join(f"- {escape_markdown(reason)}" for reason in (*impulses, *finding.reasons)))
        st.markdown(f"**What to try next.** {escape_markdown(finding.next_step)}")
        _render_knowledge_buttons(finding, source)
    for panel, index in collapsed:
        _render_collapsed_panel(verdict, source, finding, panel, index)


def _render_knowledge_buttons(finding: Finding, source: Source) -> None:
    """Offer to forbid or to assert either direction, if it is unclear and both are still allowed."""
    if (
        finding.is_tested
        and finding.outcome == "unclear"
        and all(tests.is_allowed for tests in finding.evidence.directions)
    ):
        for direction in (0, 1):
            cause, effect = finding.get_edge(direction)
            label = escape_markdown(f"I know that {cause} cannot drive {effect}")
            with st.container(horizontal=True):
                st.button(
                    label, key=f"forbid_{direction}", on_click=forbid_edge, args=(source, (cause, effect))
                )
                label = escape_markdown(f"I know that {effect} drives {cause}")
                st.button(
                    label, key=f"assert_{direction}", on_click=assert_edges, args=(source, [(effect, cause)])
                )


def _render_collapsed_panel(
    verdict: Verdict, source: Source, finding: Finding, panel: LazyPanel, index: int
) -> None:
    """Render `panel` in an expander, and compute it only while that is open."""
    expander = url_state.render_lazy_expander(escape_markdown(panel.title), key=f"panel_{panel.name}_{index}")
    if expander.open:
        with expander:
            _render_panel(verdict, source, finding, panel._replace(title=""), index)


def _render_panel(verdict: Verdict, source: Source, finding: Finding, panel: LazyPanel, index: int) -> None:
    """Render a chart with its title and caption. `index` distinguishes the pair's two directions."""
    name = f"{panel.name}_{index}" if index else panel.name
    figure, table = get_derived_result(verdict, source, f"panel {name}", finding.names, panel.draw)
    if panel.title:
        st.markdown(f"**{escape_markdown(panel.title)}**")
    render_chart(figure, table, name)
    st.caption(escape_markdown(panel.caption))


def render_opinions(verdict: Verdict, finding: Finding, source: Source) -> None:
    """Render the table of each method's answer, adding a row as each method finishes."""
    placeholder = st.empty()

    def render_table(opinion_list: Sequence[Opinion]) -> None:
        table = tabulate_opinions(opinion_list).map(escape_markdown)
        table["Its answer"] += [
            f" {format_graph_badge(opinion.graph, source.truth)}" if opinion.graph else ""
            for opinion in opinion_list
        ]
        placeholder.table(table, border="horizontal", hide_index=True)

    def collect_opinions() -> list[Opinion]:
        opinion_list = []
        for opinion in opinions(verdict, finding):
            opinion_list.append(opinion)
            render_table(opinion_list)
        return opinion_list

    render_table(get_derived_result(verdict, source, "opinions", finding.names, collect_opinions))
