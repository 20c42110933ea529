"""The Verdict page's tabs on one link: what drove it, what if, whether it is robust, and the user's graph."""

import math
import re
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import streamlit as st

from causal_core import effect_requests
from causal_core.effect_requests import EffectAnswer
from causal_core.effects import quantities
from causal_core.effects.paths import MAX_PATH_LAG
from causal_core.effects.wording import describe_robustness
from causal_core.graph import Edge
from causal_core.io.time_index import get_times
from causal_core.preprocessing.scale import Scale
from causal_core.preprocessing.time_ranges import compute_range_mask
from causal_core.reporting import effect_figures
from causal_core.validation import InputError
from causal_core.verdict.finding import Finding
from causal_core.verdict.result import Verdict
from pages.ui import navigation, session, url_state
from pages.ui.cache import compute_with_progress
from pages.ui.components.chart import render_chart
from pages.ui.components.verdict import get_derived_result, render_finding
from pages.ui.components.verdict_state import (
    EFFECT_TAB_KEY,
    EFFECT_TABS,
    PENDING_EFFECTS_KEY,
    assert_edges,
    build_widget_identity,
    format_lag_name,
    format_widget_key,
)
from pages.ui.markdown import escape_markdown
from pages.ui.source import Source

Requests = dict[str, Any]
_MAX_TIME_CHOICES = 500
_SHIFT_STEP_COUNT = 30  # on each side of 0; together about three standard deviations
_MAX_LAG_INPUTS = 12


def render_effect_tabs(verdict: Verdict, finding: Finding, source: Source, arrows: list[Edge]) -> Requests:
    """Render the selected tab, and return what it shows as the ``effects`` of an analysis."""
    tabs = url_state.render_tabs(EFFECT_TABS, key=EFFECT_TAB_KEY)
    name = next(name for name, tab in tabs.items() if tab.open)
    renderers = {
        "decompose": _render_decomposition,
        "what_if": _render_scenario,
        "robustness": _render_robustness,
    }
    requests: Requests = {}
    with tabs[name]:
        try:
            if name == "size":
                render_finding(verdict, finding, source)
            elif name == "estimate":
                requests = _render_estimate(verdict, finding, source, arrows)
            else:
                requests = renderers[name](verdict, source, *_select_edge(finding, source))
        except InputError as error:
            st.info(escape_markdown(error))
    return requests


def apply_pending_requests(verdict: Verdict, source: Source) -> None:
    """Open the tab of the first request in an uploaded analysis, and set its widgets."""
    requests = session.get_tab_state().pop(PENDING_EFFECTS_KEY, {})
    values: dict[str, Any] = {}
    edges = {
        name: tuple(requests[name][:2]) for name in ("response", "what_if", "robustness") if name in requests
    }
    if incoming := [edge for edge in verdict.lags if edge[1] == requests.get("decompose")]:
        edges = {"decompose": incoming[0]} | edges
    times = _list_times(verdict)
    try:
        if "period" in requests:
            values["period"] = tuple(
                np.flatnonzero(compute_range_mask(times, *requests["period"]))[[0, -1]].tolist()
            )
        if "what_if" in requests:
            values[f"shift.{requests['what_if'][0]}"] = float(requests["what_if"][2])
            values["from"] = int(compute_range_mask(times, requests.get("what_if_from"), None).argmax())
    except ValueError, IndexError:
        url_state.add_warning("The period or the scenario of the analysis does not fit this table.")
    if "estimate" in requests:
        values["cause"], values["effect"] = requests["estimate"]
    if "at_lag" in requests:
        values["at_lag"] = min(max(requests["at_lag"], 0), MAX_PATH_LAG)
    widget_values = url_state.get_widget_values()
    for name, (cause, effect) in list(edges.items())[:1]:
        values["direction"] = int(cause > effect)
        widget_values[build_widget_identity(source, "pair")["key"]] = format_pair((cause, effect))
        widget_values[EFFECT_TAB_KEY] = EFFECT_TABS.get(name, EFFECT_TABS["size"])
    widget_values.update({format_widget_key(source, name): value for name, value in values.items()})


def collect_graph_requests(source: Source, arrows: list[Edge]) -> Requests:
    """Return the asserted arrows, with the lags and the pair that were last chosen for them."""
    values = url_state.get_widget_values()
    requests: Requests = {}
    for edge in arrows:
        lags = re.findall(r"[^\s,;]+", values.get(format_widget_key(source, format_lag_name(edge)), ""))
        entries = [[*edge, int(lag) if lag.isdecimal() else lag] for lag in lags] or [list(edge)]
        requests.setdefault("lagged_arrows" if lags else "arrows", []).extend(entries)
    pair = [values.get(format_widget_key(source, name)) for name in ("cause", "effect")]
    if all(any(name in edge for edge in arrows) for name in pair):
        requests["estimate"] = pair
        if (lag := values.get(format_widget_key(source, "at_lag"))) is not None:
            requests["at_lag"] = lag
    return requests


def format_pair(names: Edge) -> str:
    """Return the pair selector's option for two series, in either order."""
    return " and ".join(sorted(names))


def _select_edge(finding: Finding, source: Source) -> Edge:
    """Return the pair's only arrow, or render a choice of direction."""
    directions = finding.claimed_directions or finding.asked_directions
    if len(directions) == 1:
        return finding.get_edge(directions[0])
    labels = {
        direction: escape_markdown("{} on {}".format(*finding.get_edge(direction)))
        for direction in directions
    }
    identity = build_widget_identity(source, "verdict_direction")
    return finding.get_edge(
        url_state.render_choice(st.radio, "The effect of", labels, horizontal=True, **identity)
    )


def _render_decomposition(verdict: Verdict, source: Source, _cause: str, effect: str) -> Requests:
    times = _list_times(verdict)
    default, identity = (0, len(times) - 1), build_widget_identity(source, "verdict_period")
    stored = url_state.get_widget_values().get(identity["key"], ())
    if max(stored, default=0) >= len(times):
        url_state.reset_widgets(identity["key"])
    labels = _label_times(times, stored)

    def parse_range(texts: list[str]) -> tuple[int, int]:
        first, last = sorted(map(int, texts))
        if not {first, last} <= set(labels):
            raise ValueError(f"period={texts} is not a pair of the slider's positions.")
        return first, last

    text_container = st.container()
    widget = partial(
        st.select_slider,
        "Choose a period, to rank what moved it then",
        list(labels),
        default,
        labels.__getitem__,
    )
    first, last = url_state.bind_widget_to_url(widget, default=default, parse=parse_range, **identity)
    requests: Requests = {"decompose": effect}
    shaded = None
    if (first, last) != default:
        requests["period"], shaded = (
            [_convert_time(times, first), _convert_time(times, last)],
            (times[first], times[last]),
        )
    answer = effect_requests.answer_decomposition(verdict, effect, requests.get("period"))
    text_container.markdown(_format_answer(answer))
    render_chart(effect_figures.plot_decomposition(answer.table, shaded), answer.table, "decomposition")
    st.caption("Each contribution is the response to that driver's departures from its mean.")
    return requests


def _render_scenario(verdict: Verdict, source: Source, cause: str, effect: str) -> Requests:
    times, scale, values = (
        _list_times(verdict),
        Scale.from_frame(verdict.frame, cause),
        url_state.get_widget_values(),
    )
    deviation = float(verdict.frame[cause].std())
    step = float(f"{deviation / 10:.1g}") if math.isfinite(deviation) and deviation > 0 else 1.0
    shifts = [float(f"{step * count:.6g}") for count in range(-_SHIFT_STEP_COUNT, _SHIFT_STEP_COUNT + 1)]
    default_shift = shifts[_SHIFT_STEP_COUNT + 10]
    shift_identity = build_widget_identity(source, f"verdict_shift.{cause}")
    start_identity = build_widget_identity(source, "verdict_from")
    shift_labels = {
        shift: quantities.format_size(shift, Scale(""), scale)
        for shift in sorted({*shifts, values.get(shift_identity["key"], default_shift)})
    }
    time_labels = _label_times(times, [len(times) // 2, values.get(start_identity["key"], 0)])
    text_container, (shift_column, start_column) = st.container(), st.columns(2, gap="large")
    label = escape_markdown(f"Shift {quantities.format_quantity(scale)} by")
    shift = url_state.render_choice(
        shift_column.select_slider, label, shift_labels, default=default_shift, **shift_identity
    )
    position = url_state.render_choice(
        start_column.select_slider,
        "From this time on",
        time_labels,
        default=len(times) // 2,
        **start_identity,
    )
    start = _convert_time(times, position)
    answer = effect_requests.answer_scenario(verdict, cause, effect, shift, start=start)
    text_container.markdown(_format_answer(answer))
    render_chart(effect_figures.plot_scenario(answer.table), answer.table, "scenario")
    st.caption("The band is a 95% interval. Everything that the driver does not move stays as it was.")
    return {"what_if": [cause, effect, shift], "what_if_from": start}


def _render_robustness(verdict: Verdict, source: Source, cause: str, effect: str) -> Requests:
    navigation.load_kernels()

    def assess_link(progress: Callable[[float], None]) -> tuple[Verdict, pd.DataFrame]:
        return verdict, verdict.assess_robustness(
            cause, effect, progress=progress
        )  # the verdict keeps its id

    key = id(verdict), cause, effect
    _, table = compute_with_progress("Varying the choices", key, assess_link, namespace=source.namespace)
    st.markdown(escape_markdown(describe_robustness(table)))
    render_chart(effect_figures.plot_robustness(table), table, "robustness")
    st.caption(
        "Each row reruns the verdict with one choice changed, and shows the total with its 95% interval."
    )
    return {"robustness": [cause, effect]}


def _render_estimate(verdict: Verdict, finding: Finding, source: Source, arrows: list[Edge]) -> Requests:
    if not arrows:
        st.markdown(
            "Assert the arrows that you know, here or under **What I already know** in the sidebar. You get "
            "the total, direct and indirect effect under them, whatever the verdict says."
        )
    offers = {
        f"{cause} drives {effect}": [(cause, effect)] for cause, effect in map(finding.get_edge, (0, 1))
    }
    if len(verdict.lags) > 1:
        offers["all the verdict's arrows hold"] = list(verdict.lags)
    with st.container(horizontal=True):
        for index, (label, edges) in enumerate(offers.items()):
            if not set(edges) <= set(arrows):
                text = escape_markdown(f"I know that {label}")
                st.button(text, key=f"offer_{index}", on_click=assert_edges, args=(source, edges))
    names = [name for name in verdict.names if any(name in edge for edge in arrows)]
    if len(names) < 2:
        return {}
    first = next((edge for edge in arrows if edge[0] != edge[1] and set(edge) <= set(names)), names)
    for column, label, name, default in zip(
        st.columns(2), ("The effect of", "On"), ("cause", "effect"), first, strict=False
    ):
        identity = build_widget_identity(source, f"verdict_{name}")
        url_state.render_choice(column.selectbox, label, names, default=default, **identity)
    result_container = st.container()
    with url_state.render_expander("Lags"):
        url_state.render_number_input(
            "The effect of a single change, this many steps later",
            0,
            MAX_PATH_LAG,
            placeholder="A lasting change",
            **build_widget_identity(source, "verdict_at_lag"),
        )
        for edge in arrows[:_MAX_LAG_INPUTS]:
            identity = build_widget_identity(source, f"verdict_{format_lag_name(edge)}")
            label = escape_markdown("{} drives {} at lags".format(*edge))
            url_state.render_text_input(label, placeholder="Any. Or list them, as in 0, 1", **identity)
    requests = collect_graph_requests(source, arrows)
    with result_container:
        try:
            compute = partial(effect_requests.answer_estimate, verdict, requests)
            answer = get_derived_result(verdict, source, "estimate", repr(requests), compute)
        except InputError as error:
            st.info(escape_markdown(error))
        else:
            st.markdown(_format_answer(answer))
            render_chart(effect_figures.plot_effect_result(answer.result), answer.table, "estimate")
    return {}


def _format_answer(answer: EffectAnswer) -> str:
    title = answer.title if answer.title.endswith("?") else f"{answer.title}."
    return f"**{escape_markdown(title)}** {escape_markdown(answer.text)}"


def _list_times(verdict: Verdict) -> pd.Index:
    return get_times(verdict.frame.index).unique().sort_values()


def _label_times(times: pd.Index, required: Any) -> Mapping[int, str]:
    """Label up to ``_MAX_TIME_CHOICES`` evenly spaced positions in ``times``, and those in ``required``."""
    positions = {*np.linspace(0, len(times) - 1, _MAX_TIME_CHOICES).round().astype(int).tolist(), *required}
    return {
        position: str(_convert_time(times, position))
        for position in sorted(positions)
        if position < len(times)
    }


def _convert_time(times: pd.Index, position: int) -> str | float:
    """Return one of ``times`` as a JSON value. A date omits a time of day and seconds that are zero."""
    time = times[position]
    if times.dtype.kind in "iuf":
        return np.asarray(time).item()
    if isinstance(times, pd.DatetimeIndex):
        return (
            str(time.date())
            if times.is_normalized
            else str(time).removesuffix(":00" if times.tz is None else "")
        )
    return str(time)
