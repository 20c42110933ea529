"""The significance tests on the cross-mapping page. Each is computed only while its expander is open."""

from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd
import streamlit as st

import causal_core as cc
from causal_core.analysis import format_call
from causal_core.methods.cross_mapping.delta_nulls import delta_nulls
from causal_core.methods.cross_mapping.direction import MAX_ROWS, DirectionTest
from causal_core.methods.cross_mapping.embedding_selection import EmbeddingChoice, choose_embedding
from causal_core.methods.cross_mapping.manifold import Embedding
from causal_core.methods.cross_mapping.network import MAX_SERIES
from causal_core.methods.cross_mapping.result import DIFFERENCES
from causal_core.methods.cross_mapping.s_map import s_map
from causal_core.methods.cross_mapping.wording import describe_sensitivity
from causal_core.reporting.caption import Caption
from causal_core.reporting.cross_mapping_significance import (
    plot_embedding_skill,
    plot_null_distributions,
    plot_s_map_skill,
    plot_skill_by_lag,
    plot_skill_matrix,
    tabulate_null_distributions,
    tabulate_skill_by_delay,
)
from causal_core.reporting.style import ACCENT_COLOR, PAIR_COLORS
from causal_core.reporting.summary_graph import plot_edges
from causal_core.stats.surrogates import NULL_MODELS
from pages.ui import url_state
from pages.ui.cache import compute_with_progress, get_cached
from pages.ui.components.chart import render_chart
from pages.ui.components.chart_context import describe_page_settings, format_settings
from pages.ui.components.forecast_section import render_forecast
from pages.ui.components.grade_badges import format_failure_reason, format_graph_badge
from pages.ui.components.graph_chart import describe_grade
from pages.ui.components.input_errors import display_input_errors
from pages.ui.components.pair_selection import (
    DELAY_SLIDER,
    EMBEDDING_DIMENSION_SLIDER,
    EXCLUSION_SLIDER,
    PairSelection,
    format_colored_label,
)
from pages.ui.components.verdict_settings import select_series
from pages.ui.markdown import escape_markdown

_EMBEDDING_SLIDERS = (EMBEDDING_DIMENSION_SLIDER, DELAY_SLIDER, EXCLUSION_SLIDER)
_MAX_TESTED_LAG = 200
_DEFAULT_LAG_COUNT = 8  # if only the shortest lag is given


def render_significance_sections(pair: PairSelection) -> str:
    """Render an expander per test. An ``InputError`` in one does not stop the others.

    Returns
    -------
    str
        Python source that, given ``frame``, ``x`` and ``y``, repeats the open tests.
    """
    st.subheader("Put it to the test", anchor=False)
    sections: dict[str, tuple[str, Callable[[PairSelection], str]]] = {
        "choice": ("Which E and τ?", _render_embedding_selection),
        "surrogates": (
            "Is it more than chance, and which way? Surrogates, convergence and lags",
            _render_surrogate_tests,
        ),
        "deltas": ("Are Δ and Δ′ more than chance?", _render_delta_tests),
        "s_map": ("Are the dynamics nonlinear? S-map", _render_s_map),
        "forecast": ("Can it be forecast, and does the other series help?", render_forecast),
        "network": ("All pairs", _render_network),
    }
    code = ""
    for key, (title, render_content) in sections.items():
        expander = url_state.render_lazy_expander(title, key=f"test_{key}")
        if expander.open:
            with expander, display_input_errors(stop=False):
                code += render_content(pair)
    return code


def open_default_surrogate_test() -> None:
    """Open the surrogate test with the library's default options. Call it from a widget callback."""
    url_state.reset_widgets("tested_by_hand", "period", "min_test_lag", "max_test_lag", "nulls")
    url_state.get_widget_values()["test_surrogates"] = True


def _select_embeddings(pair: PairSelection) -> dict[str, EmbeddingChoice]:
    return get_cached(
        "embeddings",
        pair.data_key,
        lambda: {name: choose_embedding(series) for name, series in pair.measurements.items()},
        namespace=pair.source.namespace,
    )


def _apply_embedding(embedding: Embedding) -> None:
    for slider in _EMBEDDING_SLIDERS:
        slider.set_value(min(getattr(embedding, slider.name), slider.high))


def _render_embedding_selection(pair: PairSelection) -> str:
    choices = _select_embeddings(pair)
    for side, (name, choice) in enumerate(choices.items()):
        with st.container(horizontal=True, vertical_alignment="center"):
            st.markdown(f"{format_colored_label(name, side)}: {escape_markdown(choice)}")
            st.button("Use these", key=f"adopt_{side}", on_click=_apply_embedding, args=[choice.embedding])
    skills = pd.concat({name: choice.curves.stack() for name, choice in choices.items()}, names=["series"])
    render_chart(
        plot_embedding_skill(choices),
        skills.to_frame("skill"),
        "embeddings",
        caption=Caption(
            title="Forecast skill of each embedding",
            method="Embedding selection",
            key="The smallest E that forecasts about as well as any is ringed.",
        ),
    )
    st.caption(
        "To ask whether one series drives another, use the settings of the effect. The smallest E that "
        "forecasts about as well as any is ringed. The exclusion radius follows the autocorrelation."
    )
    return "print(cc.choose_embedding(x), cc.choose_embedding(y), sep='\\n')\n"


def _select_test_options(pair: PairSelection) -> dict[str, Any]:
    """Render the controls of the surrogate test, and return keyword arguments of ``cc.tested_cross_map``."""
    render_number = partial(url_state.render_number_input, placeholder="Automatic", width=160)
    with url_state.render_expander("Lags, surrogates and embedding"):
        with st.container(horizontal=True, vertical_alignment="bottom"):
            min_lag = render_number(
                "Shortest lag",
                0,
                _MAX_TESTED_LAG,
                key="min_test_lag",
                help="The steps by which the cause leads. With 0, a link within one step counts, and often "
                "passes in both directions.",
            )
            max_lag = render_number("Longest lag", 0, _MAX_TESTED_LAG, key="max_test_lag")
            period = render_number("Season, in steps", 2.0, 1e4, key="period", step=1.0)
        null_models = url_state.render_multiselect(
            "Surrogates to beat",
            NULL_MODELS,
            [],
            key="nulls",
            max_selections=len(NULL_MODELS),
            private=False,
            placeholder="Automatic",
        )
        uses_sidebar = url_state.render_toggle(
            "Use the sidebar's E, τ and exclusion radius", key="tested_by_hand"
        )
    options: dict[str, Any] = {}
    if uses_sidebar:
        options = {slider.name: pair.options[slider.name] for slider in _EMBEDDING_SLIDERS}
    if period:
        options["period"] = period
    if null_models:
        options["nulls"] = tuple(null_models)
    if min_lag is not None or max_lag is not None:
        first = 1 if min_lag is None else int(min_lag)
        last = first + _DEFAULT_LAG_COUNT if max_lag is None else int(max_lag)
        options["lags"] = range(min(first, last), max(first, last) + 1)
    return options


def _render_surrogate_tests(pair: PairSelection) -> str:
    options = _select_test_options(pair)
    result, truth = pair.run_significance_tests(**options), pair.source.truth
    reason = "" if result.decided else escape_markdown(result.reason)
    st.markdown(
        f"**{escape_markdown(result.answer)}** {format_graph_badge(result, truth)} {reason} "
        f"{format_failure_reason(result, truth)}"
    )
    shared_caption = Caption(method=result.method, grade=describe_grade(result, truth))
    for side, column in enumerate(st.columns(2, gap="large")):
        with column:
            _render_direction_test(result.directions[side], side, shared_caption)
    skill_by_lag = {
        f"{test.cause} drives {test.effect}": tabulate_skill_by_delay(test) for test in result.directions
    }
    caption = (
        "A cause is recovered clearly better from the effect's later values, so its curve peaks in the "
        "shaded part. Under feedback both do. A plateau that only reaches into that part is no evidence."
    )
    settings = "; ".join(f"for {test.effect}, {_format_embedding(test)}" for test in result.directions)
    lag_caption = shared_caption.merge(Caption(title=result.answer, settings=settings, key=caption))
    render_chart(
        plot_skill_by_lag(result.directions), pd.DataFrame(skill_by_lag), "lags", caption=lag_caption
    )
    if len(pair.frame) > MAX_ROWS:
        caption += f" The tests use {MAX_ROWS:,} of the rows."
    st.caption(caption)
    return pair.generate_test_code(**options)


def _format_embedding(direction: DirectionTest) -> str:
    embedding = direction.choice.embedding
    return format_settings({"E": embedding.E, "τ": embedding.tau})


def _render_direction_test(direction: DirectionTest, side: int, shared_caption: Caption) -> None:
    embedding = direction.choice.embedding
    question = format_colored_label(f"Does {direction.cause} drive {direction.effect}?", side)
    st.markdown(f"{question} With E = {embedding.E} and τ = {embedding.tau}:")
    st.markdown(
        "  \n".join(f"{'✓' if passed else '✗'} {check}" for check, passed in direction.checks.items())
    )
    render_note = st.warning if direction.conflicting_embeddings else st.caption
    render_note(describe_sensitivity(direction))
    tests = {**direction.nulls, "small libraries": direction.convergence}
    labeled_tests = {f"{name}, p = {test.p_value:.2g}": test for name, test in tests.items()}
    figure = plot_null_distributions(labeled_tests, PAIR_COLORS[side], "Cross-map skill ρ")
    caption = Caption(
        title=f"Does {direction.cause} drive {direction.effect}?", settings=_format_embedding(direction)
    )
    render_chart(
        figure, tabulate_null_distributions(tests), f"nulls_{side}", caption=shared_caption.merge(caption)
    )


def _render_delta_tests(pair: PairSelection) -> str:
    compute = partial(delta_nulls, *pair.series, **pair.options)
    tests = compute_with_progress("Shifting the series", pair.key, compute, namespace=pair.source.namespace)
    for column, (statistic, test) in zip(st.columns(2, gap="large"), tests.items(), strict=True):
        symbol, relation = DIFFERENCES[statistic], "outside" if test.is_outside_band else "within"
        with column:
            st.markdown(f"**{symbol} is {relation} the range of chance.**")
            figure = plot_null_distributions({symbol: test}, ACCENT_COLOR, symbol)
            render_chart(
                figure,
                tabulate_null_distributions({statistic: test}),
                f"{statistic}_null",
                caption=Caption(
                    method="Cross-mapping, against shifted series", settings=describe_page_settings()
                ),
            )
    st.caption(
        "The surrogates are the same series, shifted out of line. A value outside their band shows a link "
        "or a shared rhythm, but its sign can still point the wrong way."
    )
    return f"print({format_call('cc.delta_nulls', 'x', 'y', **pair.options)})\n"


def _render_s_map(pair: PairSelection) -> str:
    choices = _select_embeddings(pair)
    results = get_cached(
        "s_maps",
        pair.data_key,
        lambda: {name: s_map(pair.measurements[name], choice) for name, choice in choices.items()},
        namespace=pair.source.namespace,
    )
    for side, (name, result) in enumerate(results.items()):
        st.markdown(f"{format_colored_label(name, side)}: {escape_markdown(result)}")
    skills = pd.DataFrame({name: result.skills for name, result in results.items()})
    render_chart(
        plot_s_map_skill(results),
        skills,
        "s_map",
        caption=Caption(title="Are the dynamics nonlinear?", method="S-map, with automatic embeddings"),
    )
    st.caption(
        "Cross-mapping is meant for nonlinear dynamics. For noisy linear ones, see TiMINo or the verdict."
    )
    return "for series in (x, y):\n    print(cc.s_map(series, cc.choose_embedding(series)))\n"


def _render_network(pair: PairSelection) -> str:
    source = pair.source
    names = select_series(source, max_selections=MAX_SERIES)
    compute = partial(cc.cross_map_network, source.frame[names])
    network = compute_with_progress(
        "Testing every pair", (source.key, *names), compute, namespace=source.namespace
    )
    if truth := source.truth:
        st.markdown(
            f"**All pairs** {format_graph_badge(network, truth)} {format_failure_reason(network, truth)}"
        )
    caption = Caption(
        title="Cross-mapping of all pairs", method=network.method, grade=describe_grade(network, truth)
    )
    left, right = st.columns(2, gap="large")
    with left:
        table = pd.DataFrame({"skill": network.skill.stack(), "q": network.q_values.stack()}).dropna()
        render_chart(
            plot_skill_matrix(network.skill, network),
            table,
            "matrix",
            caption=caption.merge(Caption(key="A dot marks an arrow.")),
        )
    with right:
        figure = plot_edges(
            network.names,
            network.edges,
            lags=network.lags,
            unknown=network.unknown,
            height=260 + 15 * len(names),
        )
        render_chart(figure, network.answers_frame(), "network", caption=caption)
    st.caption(f"A dot in the matrix marks an arrow. {escape_markdown(network.reason)}")
    return f"network = cc.cross_map_network(frame[{names!r}])\nprint(network)\n"
