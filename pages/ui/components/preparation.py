"""Data preparation on the Data page: advice, the applied steps, and a control for each step."""

from collections.abc import Callable, Mapping
from typing import Any

import pandas as pd
import streamlit as st

from causal_core.io.options import format_time
from causal_core.io.time_index import get_times
from causal_core.preprocessing.advice import (
    MAX_EXAMINED_ROWS,
    MAX_EXAMINED_SERIES,
    Advice,
    suggest_common_step,
    suggest_preparation,
)
from causal_core.preprocessing.prepare import MAX_FILL_STEPS, Preparation, Prepared
from causal_core.preprocessing.time_ranges import CALENDAR_STEPS
from pages.ui.cache import get_cached
from pages.ui.components.controlled_widget import bind_widget_to_value
from pages.ui.loaded_data import LoadedData
from pages.ui.markdown import escape_markdown
from pages.ui.user_data import bind_to_current_table, get_loaded_data, update_preparation

_TRANSFORM_LABELS = {
    "log": "Take the logarithm of",
    "deseason": "Remove a cycle from",
    "detrend": "Remove the trend from",
    "difference": "Use step-to-step changes of",
}


def render_advice(loaded: LoadedData) -> None:
    """Render the properties of the data that can mislead the methods, each with its remedy."""
    suggestions = get_cached(
        "advice", loaded.key, lambda: suggest_preparation(loaded.frame, loaded.data.preparation)
    )
    row_count, series_count = loaded.frame.shape
    if row_count > MAX_EXAMINED_ROWS or series_count > MAX_EXAMINED_SERIES:
        st.caption(
            f"Only the first {min(row_count, MAX_EXAMINED_ROWS):,} rows of "
            f"{min(series_count, MAX_EXAMINED_SERIES)} series were examined, so a slow cycle or trend may be "
            "missed."
        )
    elif not suggestions:
        st.markdown(":green[:material/check:] No strong trend or cycle, no heavy ties, and enough points.")
    for advice in suggestions:
        _render_advice_card(advice)


def render_resampling_advice(loaded: LoadedData) -> None:
    """Offer a common time step if the series are sampled at different rates."""
    if advice := get_cached("resampling_advice", loaded.key, lambda: suggest_common_step(loaded.frame)):
        _render_advice_card(advice)


def render_applied_steps(prepared: Prepared) -> None:
    """List the preparation steps in order of application, each with an Undo button."""
    for step, description in prepared.steps.items():
        options = ("start", "end") if step == "range" else (step,)
        defaults = {option: getattr(Preparation(), option) for option in options}
        with st.container(horizontal=True, wrap=False, vertical_alignment="center"):
            st.markdown(escape_markdown(description), width="stretch")
            _render_change_button("Undo", f"undo_{step}", defaults, type="tertiary")


def render_controls(loaded: LoadedData) -> None:
    """Render a control for each field of `Preparation`."""
    selection_column, transform_column = st.columns(2, gap="large")
    with selection_column:
        _render_selection_controls(loaded.data.table.frame, loaded.data.preparation)
    with transform_column:
        _render_transform_controls(loaded.frame, loaded.data.preparation)


def _render_advice_card(advice: Advice) -> None:
    with st.container(border=True, gap="xsmall"):
        st.markdown(f"**{advice.problem}.** {escape_markdown(advice.text)}")
        if advice.remedy:
            _render_change_button(
                escape_markdown(advice.remedy), f"remedy_{advice.problem}", advice.changes or {}
            )


def _render_change_button(label: str, key: str, changes: Mapping[str, Any], **button_options: Any) -> None:
    """Render a button that applies `changes` to the preparation of the table that is open now."""
    st.button(
        label,
        key=f"{key}--{get_loaded_data().table_id}",
        on_click=bind_to_current_table(update_preparation),
        kwargs=dict(changes),
        **button_options,
    )


def _render_selection_controls(raw_frame: pd.DataFrame, preparation: Preparation) -> None:
    """Render the controls for the columns, the time range, resampling and gap filling."""
    st.multiselect(
        "Keep only these series",
        raw_frame.columns,
        placeholder="All",
        **_bind_option("columns", list(preparation.columns or ()), lambda names: tuple(names) or None),
    )
    times = get_times(raw_frame.index)
    bounds = (("start", "From", times.min()), ("end", "Up to", times.max()))
    for column, (option, label, data_limit) in zip(st.columns(2), bounds, strict=True):
        bound = getattr(preparation, option)
        column.text_input(
            label,
            placeholder=format_time(data_limit),
            **_bind_option(
                option, "" if bound is None else format_time(bound), lambda text: text.strip() or None
            ),
        )
    has_dates = isinstance(times, pd.DatetimeIndex)
    steps = list(CALENDAR_STEPS) if has_dates else []
    current_step = None if preparation.resample is None else str(preparation.resample)
    if current_step and current_step not in steps:
        steps.append(current_step)
    st.selectbox(
        "Average over each",
        steps,
        index=None,
        accept_new_options=True,
        placeholder="Choose, or type '2 months'" if has_dates else "Type a length of time",
        **_bind_option("resample", current_step),
    )
    st.number_input(
        "Fill gaps of up to this many steps",
        0,
        MAX_FILL_STEPS,
        help="With a straight line. The verdict needs none, and counts no filled value as measured.",
        **_bind_option("fill", preparation.fill),
    )


def _render_transform_controls(frame: pd.DataFrame, preparation: Preparation) -> None:
    for option, label in _TRANSFORM_LABELS.items():
        binding = _bind_option(option, preparation.select_series(option, frame), tuple)
        st.multiselect(label, frame.columns, placeholder="Nothing chosen", **binding)
        if option == "deseason":
            periods = " ".join(f"{period:g}" for period in preparation.periods)
            st.text_input(
                "Steps in the cycle",
                help="Separate several cycles with spaces.",
                **_bind_option("period", periods, _parse_periods),
            )


def _parse_periods(text: str) -> list[float | str]:
    """Split `text` into numbers. Other tokens remain strings, so that the library reports them."""
    return [float(token) if token.replace(".", "", 1).isdecimal() else token for token in text.split()]


def _bind_option(
    option: str, value: Any, parse: Callable[[Any], Any] = lambda value: value
) -> dict[str, Any]:
    """Return widget arguments that display `value`, and set `option` to the parsed input on a change."""
    return bind_widget_to_value(
        f"prepare_{option}", value, lambda new_value: update_preparation(**{option: parse(new_value)})
    )
