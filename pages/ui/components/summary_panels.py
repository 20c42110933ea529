"""The home page's summary panels, one for each family of methods.

Each function returns Python source that, given ``frame``, repeats the calls whose results it rendered.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import pandas as pd
import streamlit as st

import causal_core as cc
from causal_core.analysis import Analysis, format_call
from causal_core.graph import Graph
from causal_core.parallel import ProgressCallback
from causal_core.reporting.caption import Caption
from causal_core.reporting.cross_mapping import plot_skill_curves
from causal_core.studies.diagnosis import has_noise
from causal_core.studies.wording import describe_failed_cells
from causal_core.validation import InputError
from pages.ui.cache import SHARED_NAMESPACE, compute_with_progress
from pages.ui.components.chart import render_chart
from pages.ui.components.chart_context import describe_page_settings, format_settings
from pages.ui.components.grade_badges import format_failure_reason, format_graph_badge
from pages.ui.components.graph_chart import render_graph_chart
from pages.ui.components.heat_map import HeatMap
from pages.ui.components.method_pages import open_method
from pages.ui.components.pair_selection import PairSelection, format_sign_interpretation
from pages.ui.components.verdict import compute_verdict, render_summary
from pages.ui.markdown import escape_markdown
from pages.ui.source import Source, SystemSource, activate_system

# Above these sizes, a method is too slow or its chart too crowded for the home page.
_MAX_GRAPH_SERIES = 6
_MAX_VERDICT_SERIES = 20
_MAX_GAM_ROWS = 5000
_CHART_HEIGHT = 210  # pixels
_HEAT_MAP_RESOLUTION = 7  # cells on each axis; the map is recomputed whenever a slider moves
_MODEL_DESCRIPTIONS = {"linear": "a linear model", "gam": "smooth curves (GAM)"}
_NOISY_EXAMPLE = "timino_2"


def render_verdict_panel(source: Source) -> str:
    """Render the verdict on all series, with default options."""
    help_text = (
        "It rests on its own prediction tests, which allow for curves, trends, cycles and the other series. "
        "It is no vote among the methods below."
    )
    if _render_heading_button("verdict", "**Verdict:** see why, and get the report", help_text):
        st.switch_page("pages/verdict.py")
    if len(source.names) > _MAX_VERDICT_SERIES:
        st.markdown(f"With {len(source.names)} series it takes a while, so it waits on its own page.")
        return ""
    analysis = Analysis()
    render_summary(compute_verdict(source, analysis), source)
    return analysis.generate_verdict_code(from_file=not isinstance(source, SystemSource))


def render_cross_mapping_panel(pair: PairSelection) -> str:
    """Render the convergence chart of `pair`, and its tested answer."""
    if _render_heading_button("cross_mapping", "**Cross-mapping,** for exact dynamics"):
        st.switch_page("pages/cross_mapping.py")
    answer_placeholder = st.empty()
    convergence = pair.compute_convergence(pai=False)
    caption = Caption(
        title="Cross-map skill against library size",
        method="Cross-mapping",
        settings=describe_page_settings(),
    )
    figure = plot_skill_curves(
        convergence.summary(["x_from_y", "y_from_x"]), pair.names, height=_CHART_HEIGHT
    )
    render_chart(figure, convergence.summary, "convergence", caption=caption)
    tested, truth = pair.run_significance_tests(), pair.source.truth
    answer = (
        _format_short_answer(tested) if tested.edges or not tested.decided else "No link passes its tests."
    )
    answer_placeholder.markdown(f"{answer} {format_graph_badge(tested, truth)}")
    reason = "" if tested.decided else escape_markdown(tested.reason)
    st.caption(f"That answer is tested against surrogates. {reason} {format_failure_reason(tested, truth)}")
    if truth:
        interpretation, explanation = format_sign_interpretation(pair, "delta")
        st.caption(f"Untested, the paper's {interpretation} {explanation}")
    return pair.generate_call_code() + pair.generate_test_code()


def render_timino_panel(source: Source, pair: Sequence[str]) -> str:
    """Render TiMINo's graph of all series or, if there are too many, of `pair`.

    If TiMINo cannot run on a simulated system, the panel shows a noisy example instead.
    """
    names = list(source.varying_names if len(source.varying_names) <= _MAX_GRAPH_SERIES else pair)
    truth, error_message, data_code = source.truth, "", f"frame[{names!r}]"
    is_clicked = _render_heading_button("timino", "**TiMINo,** for noisy systems")
    try:
        if isinstance(source, SystemSource) and not has_noise(source.system, source.settings):
            raise InputError("It needs noise, and this system has none.")
        fit = partial(_fit_simplest_model, source.frame[names])
        model, graph = compute_with_progress(
            "Fitting", (source.key, *names), fit, slot="timino_panel", namespace=source.namespace
        )
    except InputError as error:  # rendered as a note, since the user did not request this method
        error_message = escape_markdown(error)
        if not isinstance(source, SystemSource):
            st.markdown(f"It does not apply here. {error_message}")
            if is_clicked:
                st.switch_page("pages/timino.py")
            return ""
        example = cc.built_in_systems()[_NOISY_EXAMPLE]
        source, names = replace(source, name=_NOISY_EXAMPLE, system=example), list(example.observed)
        data_code = format_call("cc.simulate", repr(_NOISY_EXAMPLE))
        fit, truth = partial(_fit_simplest_model, cc.simulate(_NOISY_EXAMPLE)), cc.true_graph(_NOISY_EXAMPLE)
        model, graph = compute_with_progress(
            "Fitting", _NOISY_EXAMPLE, fit, slot="example", namespace=SHARED_NAMESPACE
        )
    if is_clicked:
        if error_message:
            activate_system(_NOISY_EXAMPLE, {})
        open_method("timino", source, names, model=model)
    answer = "On its own example:" if error_message else _format_short_answer(graph)
    st.markdown(f"{answer} {format_graph_badge(graph, truth)}")
    caption = Caption(
        system=f"System: {source.title} · default settings" if error_message else "",
        settings=format_settings({"model": _MODEL_DESCRIPTIONS[model], "largest lag": None}),
    )
    render_graph_chart(graph, truth, "timino", height=_CHART_HEIGHT, caption=caption)
    if error_message:
        st.caption(
            f"These are four other series, as TiMINo does not apply to the chosen ones. {error_message}"
        )
    else:
        reasons = f"{escape_markdown(graph.reason)} {format_failure_reason(graph, truth)}"
        st.caption(f"With {_MODEL_DESCRIPTIONS[model]}. {reasons}")
    return f"graph = {format_call('cc.timino', data_code, model=model)}\nprint(graph)\n"


def _fit_simplest_model(frame: pd.DataFrame, progress: ProgressCallback) -> tuple[str, Graph]:
    """Fit the linear model or, if it is rejected, the GAM. Return the model's name and the graph."""
    graph = cc.timino(frame, model="linear", progress=progress)
    if graph.outcome != "bad fit" or len(frame) > _MAX_GAM_ROWS:
        return "linear", graph
    return "gam", cc.timino(frame, model="gam", progress=progress)


def render_heat_map_panel(pair: PairSelection) -> str:
    """Render a coarse heat map of Δ over the first two sliders."""
    if _render_heading_button("heat_maps", "**Heat maps:** where a sign fails"):
        st.switch_page("pages/heat_maps.py")
    axes = {
        slider: slider.compute_grid_values(_HEAT_MAP_RESOLUTION, slider.low, slider.high)
        for slider in pair.sliders[:2]
    }
    heat_map, placeholder = HeatMap(pair, axes, is_summary=True), st.empty()
    for snapshot in heat_map.compute_snapshots("small_heat_map"):
        with placeholder.container(gap=None):
            st.markdown(snapshot.format_headline("delta", brief=True))
            snapshot.render("delta", height=_CHART_HEIGHT)
    failure_note = describe_failed_cells(snapshot.cells)
    st.caption(
        f"Δ is the paper's untested sign, and × marks a wrong one. Click a cell to open it. {failure_note}"
    )
    return heat_map.generate_call_code()


def _render_heading_button(page: str, label: str, help_text: str | None = None) -> bool:
    """Render a heading as a button, and return whether it was clicked. A link could not configure `page`."""
    icon = ":material/arrow_forward:"
    return st.button(label, f"onward_{page}", help_text, type="tertiary", icon=icon, icon_position="right")


def _format_short_answer(graph: Graph) -> str:
    """Format the answer as one line of Markdown. Above two edges, give only their number."""
    if not graph.edges:
        return escape_markdown(graph.answer)
    if len(graph.edges) > 2:
        return f"It finds {len(graph.edges)} links."
    return escape_markdown(" ".join(f"{cause} drives {effect}." for cause, effect in sorted(graph.edges)))
