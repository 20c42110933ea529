"""The TiMINo page's diagnostic tabs: residual tests, fitted curves, the time graph and precedence."""

from collections.abc import Mapping
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

import causal_core as cc
from causal_core.methods.timino.result import TiminoGraph
from causal_core.reporting import timino_diagnostics as plots
from causal_core.reporting.caption import Caption
from pages.ui import url_state
from pages.ui.cache import compute_with_progress
from pages.ui.components.chart import render_chart
from pages.ui.components.graph_chart import describe_grade
from pages.ui.components.input_errors import display_input_errors
from pages.ui.components.timino_settings import TiminoSettings
from pages.ui.markdown import escape_markdown
from pages.ui.source import DataSource

_NO_MODEL_MESSAGE = (
    "There is no accepted model to show. To see the least bad one, set α to 0 under More options."
)
_AUTO_KEY = "auto"
_CURVES_PER_ROW = 3


def render_evidence(graph: TiminoGraph, settings: TiminoSettings) -> None:
    """Render the tabs. Only the open one is computed."""
    tab_specs = {
        "check": ("The check", _render_residual_tests),
        "curves": ("Fitted curves", _render_fitted_curves),
        "time_graph": ("Full time graph", _render_time_graph),
        "guess": ("Guess an order", _render_precedence),
    }
    tabs = url_state.render_tabs({name: label for name, (label, _) in tab_specs.items()}, key="evidence")
    for name, (_, render_tab) in tab_specs.items():
        if tabs[name].open:
            with tabs[name], display_input_errors(stop=False):
                render_tab(graph, settings)


def _build_caption(graph: TiminoGraph, settings: TiminoSettings) -> Caption:
    """Build the caption of a diagnostic chart, with the grade of the graph that it explains."""
    grade = Caption(grade=describe_grade(graph, settings.source.truth))
    return settings.build_caption(settings.primary_method, graph).merge(grade)


def _select_option[Value](
    label: str,
    options: Mapping[str, tuple[str, Value]],
    settings: TiminoSettings,
    name: str,
    **widget_options: Any,
) -> Value:
    """Render a select box, and return the selected value.

    `options` maps each URL value to a label and a value. URL values contain series names, so the widget stays
    out of the URL for a user's data.
    """
    selected_key = url_state.render_choice(
        st.selectbox,
        label,
        {url_value: option_label for url_value, (option_label, _) in options.items()},
        key=f"{settings.source.namespace}:{name}",
        private=isinstance(settings.source, DataSource),
        **widget_options,
    )
    return options[selected_key][1]


def _render_residual_tests(graph: TiminoGraph, settings: TiminoSettings) -> None:
    st.caption(
        "Each round asks of every series still in play: could it be last in line, driving none of the "
        "others? It is fitted from them and from its own past. What is left over, its residuals, must then "
        "be independent of the others, earlier and later. One series that passes is set aside."
    )
    if not graph.rounds:
        return
    caption = _build_caption(graph, settings)
    left, middle, right = st.columns(3, gap="medium")
    with left:
        rounds = graph.rounds_frame().assign(method=graph.method, alpha=graph.alpha)
        render_chart(plots.plot_rounds(graph), rounds, "rounds", caption=caption)
    with middle:
        decisive_round = graph.rounds[0] if graph.decided else graph.rounds[-1]
        default_candidate = max(decisive_round, key=lambda candidate: (candidate.chosen, candidate.p_value))
        candidates = {_AUTO_KEY: ("The most telling series", default_candidate)} | {
            f"{round_number}:{candidate.name}": (f"Round {round_number}: {candidate.name}", candidate)
            for round_number, round_candidates in enumerate(graph.rounds, 1)
            for candidate in round_candidates
        }
        candidate = _select_option("Residuals of", candidates, settings, "residuals")
        shifts = (
            plots.tabulate_shift_p_values(candidate)
            .rename(columns=_format_shift_column)
            .assign(residuals_of=candidate.name)
        )
        render_chart(plots.plot_shift_p_values(graph, candidate), shifts, "shifts", caption=caption)
        st.caption(
            f"✕ marks where the residuals of {escape_markdown(candidate.name)} depend on another series. "
            "The p-values are corrected for the number of tests."
        )
    with right:
        inputs = {_AUTO_KEY: ("What they depend on most", plots.find_strongest_dependence(candidate))} | {
            f"{name}:{shift}": (plots.format_lagged_name(name, shift), (name, shift))
            for name, shift_results in candidate.shifts.items()
            for shift in shift_results
        }
        points = plots.tabulate_residuals(
            graph, candidate, *_select_option("Against", inputs, settings, "against")
        )
        render_chart(plots.plot_residuals(points), points, "residuals", caption=caption)
        st.caption("Independent residuals lie in a level band of even width.")


def _format_shift_column(column: str) -> str:
    return {"series": "series", "shift": "steps before the residual"}.get(column, f"corrected p, {column}")


def _render_fitted_curves(graph: TiminoGraph, settings: TiminoSettings) -> None:
    if not graph.equations:
        st.info(_NO_MODEL_MESSAGE)
        return
    effects = {_AUTO_KEY: ("The last in the order", graph.order[-1])}
    effects |= {f"of:{name}": (name, name) for name in graph.order[::-1]}
    effect = _select_option("Model of", effects, settings, "curves", width=300)
    equation = graph.equations[effect]
    description = (
        f"Each curve is what one input adds to {escape_markdown(effect)}; the dots add the residuals."
    )
    if not equation.curves:
        description = f"Nothing helps to predict {escape_markdown(effect)}."
    st.caption(
        f"{description} The test that the residuals have no autocorrelation gives "
        f"p = {equation.autocorrelation_p:.2g}."
    )
    for index, curve in enumerate(equation.curves):
        if index % _CURVES_PER_ROW == 0:
            columns = st.columns(_CURVES_PER_ROW)
        with columns[index % _CURVES_PER_ROW]:
            figure = plots.plot_fitted_curve(graph, effect, curve)
            table = plots.tabulate_fitted_curve(effect, curve)
            render_chart(figure, table, f"curve_{index}", caption=_build_caption(graph, settings))


def _render_time_graph(graph: TiminoGraph, settings: TiminoSettings) -> None:
    if not graph.equations:
        st.info(_NO_MODEL_MESSAGE)
        return
    caption = "The arrows into the present, t. They repeat at every step. Grey is a series' own memory."
    if settings.options["published"] and "bic_pruning" not in settings.options["additions"]:
        caption += " As published, a cause enters at every lag up to the model's order, needed or not."
    st.caption(caption)
    table = pd.DataFrame(graph.time_edges, columns=["cause", "effect", "lag"])
    render_chart(plots.plot_time_graph(graph), table, "time_graph", caption=_build_caption(graph, settings))


def _render_precedence(graph: TiminoGraph, settings: TiminoSettings) -> None:
    st.caption(
        "**A guess, not a finding.** When no model fits, the paper switches the check off and takes the "
        "least dependent order. This is how often each series comes first, over the linear model and the "
        f"GAM with each largest lag up to {graph.max_lag}. Unlinked series get an order too."
    )
    published = settings.options["published"]
    compute_precedence = partial(cc.precedence, settings.frame, max_lag=graph.max_lag, published=published)
    cache_key = settings.data_key, graph.max_lag, published
    precedence = compute_with_progress(
        "Guessing", cache_key, compute_precedence, namespace=settings.source.namespace
    )
    caption = Caption(
        method="TiMINo, as published" if published else "TiMINo",
        settings=f"α = 0, the linear model and the GAM, each largest lag up to {graph.max_lag}",
    )
    render_chart(plots.plot_precedence(precedence), precedence, "precedence", caption=caption)
