"""The Verdict page's sidebar: the series, the target, the edge constraints and the row selection."""

import calendar
import re
from dataclasses import replace
from itertools import permutations, product
from typing import Any

import pandas as pd
import streamlit as st

from causal_core.analysis import Analysis
from causal_core.effects.baseline import MAX_TREND_DEGREE
from causal_core.io.options import format_time
from causal_core.io.time_index import get_times
from causal_core.preprocessing.row_selection import (
    COMPARISON_OPERATORS,
    collect_condition_columns,
)
from causal_core.validation import InputError
from causal_core.verdict.check import MAX_LAG_LIMIT, MAX_SERIES, MAX_SERIES_WITH_TARGET
from pages.ui import session, url_state
from pages.ui.components.verdict_state import (
    CONDITION_WIDGET_NAMES,
    EFFECT_TAB_KEY,
    EFFECT_TABS,
    MAX_CONDITIONS,
    NO_SELECTION,
    apply_saved_analysis,
    build_widget_identity,
    format_asserted_edge,
    format_condition_name,
    format_forbidden_edge,
    format_widget_key,
    get_categories,
    get_widget_value,
)
from pages.ui.pending_analysis import PENDING_QUESTION_KEY
from pages.ui.source import DataSource, Source

_DEFAULT_ALPHA = 0.05
_ALPHA_CHOICES = (0.001, 0.01, 0.05, 0.1, 0.2)
_MAX_LAG_CHOICES = (1, 2, 3, 4, 6, 8, 12, 24, 36, 48, 64, 96, 168, 365, 1000)


class TooManySeriesError(InputError):
    """The table has too many series to test every pair, and needs a target."""


def select_series(source: Source, *, max_selections: int = MAX_SERIES_WITH_TARGET) -> list[str]:
    """Render the series selector, and return the selected names, or all names if none is selected.

    Raises an `InputError` if exactly one is selected.
    """
    if len(source.names) <= 2:
        return list(source.names)
    selected = url_state.render_multiselect(
        "Series to check",
        source.names,
        [],
        max_selections=max_selections,
        placeholder=f"All {len(source.names)}",
        help="Include anything that could drive the others: only a cause that is here can be ruled out.",
        **build_widget_identity(source, "verdict_series"),
    )
    if len(selected) == 1:
        raise InputError("A verdict needs two series. Choose another in the sidebar.")
    return [name for name in source.names if not selected or name in selected]


def select_analysis(source: Source) -> Analysis:
    """Render the sidebar's widgets, and return the analysis that they define.

    Raises
    ------
    TooManySeriesError
        If there are too many series and no target.
    InputError
        If one series is selected, or if an uploaded analysis does not match the table.
    """
    loaded = source.loaded if isinstance(source, DataSource) else None
    tab_state = session.get_tab_state()
    if loaded and (pending := tab_state.get(PENDING_QUESTION_KEY)):
        digest, saved_analysis = pending
        if digest == loaded.digest:
            del tab_state[PENDING_QUESTION_KEY]
            apply_saved_analysis(source, saved_analysis)
    with st.sidebar:
        st.subheader("The question", anchor=False)
        names = select_series(source)
        # The covariates are chosen further down, and are no causes or effects.
        covariates = get_widget_value(source, "adjust") or ()
        compared_names = [name for name in names if name not in covariates]
        target = _select_target(source, compared_names)
        options = {"target": target} | _select_edge_constraints(source, compared_names, target)
        with url_state.render_expander("Only at some times"):
            rows = _select_row_options(source)
        adjustments = _select_adjustments(source, names)
        with url_state.render_expander("Expert options"):
            options |= _select_expert_options(source)
    return replace(
        loaded.analysis if loaded else Analysis(),
        series=names if len(names) < len(source.names) else (),
        question={name: value for name, value in options.items() if value} | adjustments,
        rows=rows,
        effects={},
    )


def render_save_button(analysis: Analysis) -> None:
    """Render the sidebar's button that downloads `analysis`."""
    with st.sidebar:
        st.download_button(
            "Save the analysis",
            analysis.to_json().encode(errors="replace"),
            file_name="analysis.json",
            mime="application/json",
            on_click="ignore",
            icon=":material/download:",
            help=(
                "How the data is read and prepared, this question and the open tab, without the data. "
                "Upload it here, or pass it to whodrives check --analysis, to repeat it on this file or "
                "the next."
            ),
        )


def _select_target(source: Source, names: list[str]) -> str:
    """Render the target selector, and return the target's name, or an empty string for all pairs."""
    target = NO_SELECTION
    if len(names) > 2 or get_widget_value(source, "target"):
        labels = {NO_SELECTION: "Who drives whom?"} | {name: f"What drives {name}?" for name in names}
        target = url_state.render_choice(
            st.selectbox, "Ask", labels, **build_widget_identity(source, "verdict_target")
        )
    if len(names) > MAX_SERIES and not target:
        raise TooManySeriesError(f"With {len(names)} series there are too many pairs to check them all.")
    return target


def _select_edge_constraints(source: Source, names: list[str], target: str) -> dict[str, Any]:
    """Render the widgets for prior knowledge, and return the ``external`` and ``forbid`` options."""
    edges_by_label = {
        format_forbidden_edge(*edge): edge for edge in permutations(names, 2) if not target or target in edge
    }
    external_choices = [name for name in names if name != target]
    widget_values = url_state.get_widget_values()
    choices_by_key = {
        format_widget_key(source, "external"): external_choices,
        format_widget_key(source, "forbid"): edges_by_label,
    }
    for key, choices in choices_by_key.items():  # drop only the values that the current series invalidate
        if key in widget_values:
            widget_values[key] = [value for value in widget_values[key] if value in choices]
    has_constraints = any(
        widget_values.get(key) for key in (*choices_by_key, format_widget_key(source, "arrows"))
    )
    with url_state.render_expander("What I already know", expanded=has_constraints):
        external = url_state.render_multiselect(
            "Nothing here drives",
            external_choices,
            [],
            max_selections=len(names),
            placeholder="Such as the weather",
            help="A link with one of these can only lead away from it.",
            **build_widget_identity(source, "verdict_external"),
        )
        forbidden_labels = url_state.render_multiselect(
            "Impossible arrows",
            list(edges_by_label),
            [],
            max_selections=len(edges_by_label),
            placeholder="Nothing chosen",
            **build_widget_identity(source, "verdict_forbid"),
        )
        _select_asserted_edges(source, names, target)
    return {"external": external, "forbid": [edges_by_label[label] for label in forbidden_labels]}


def _select_asserted_edges(source: Source, names: list[str], target: str) -> None:
    """Render the selector of asserted arrows. A new arrow opens the tab that estimates their effects."""
    widget_values, known_key = url_state.get_widget_values(), format_widget_key(source, "known_arrows")
    edges = (edge for edge in product(names, repeat=2) if len(names) <= MAX_SERIES or target in edge)
    # An uploaded analysis may also assert arrows of unmeasured series.
    known_edges = widget_values.get(known_key, {})
    edges_by_label = {format_asserted_edge(*edge): edge for edge in edges} | known_edges
    had_value = get_widget_value(source, "arrows") is not None
    labels = url_state.render_multiselect(
        "Certain arrows",
        list(edges_by_label),
        [],
        max_selections=len(edges_by_label),
        placeholder="Nothing chosen",
        help="They do not change the verdict. Their effects are under Your own graph.",
        **build_widget_identity(source, "verdict_arrows"),
    )
    if had_value and not set(labels) <= set(known_edges):
        widget_values[EFFECT_TAB_KEY] = EFFECT_TABS["estimate"]
    widget_values[known_key] = {label: edges_by_label[label] for label in labels}


def _select_adjustments(source: Source, names: list[str]) -> dict[str, Any]:
    """Render the widgets for ``trend``, ``seasons`` and ``adjust``, and return those that are set."""
    degrees = {str(degree): f"Degree {degree}" for degree in range(MAX_TREND_DEGREE + 1)}
    trend_labels = {NO_SELECTION: "From the data"} | degrees | {"0": "No trend", "1": "A straight line"}
    with url_state.render_expander("What to allow for"):
        trend = url_state.render_choice(
            st.selectbox, "Trend", trend_labels, **build_widget_identity(source, "verdict_trend")
        )
        seasons = url_state.render_text_input(
            "Seasons, in steps",
            placeholder="From the data",
            help="Periods such as 12, or 24, 168. Write none to allow for no cycle.",
            **build_widget_identity(source, "verdict_seasons"),
        )
        covariates = url_state.render_multiselect(
            "Always hold fixed",
            names,
            [],
            max_selections=len(names),
            placeholder="Such as holidays",
            help="These series get no arrows of their own.",
            **build_widget_identity(source, "verdict_adjust"),
        )
    options: dict[str, Any] = {"adjust": covariates} if covariates else {}
    if trend:
        options["trend"] = int(trend)
    if seasons:
        texts = [] if seasons.casefold() == "none" else re.findall(r"[^\s,;]+", seasons)
        if not all(re.fullmatch(r"[0-9]+(\.[0-9]+)?", text) for text in texts):
            raise InputError(f"The seasons are '{seasons}'. Give periods in steps, such as 24, 168, or none.")
        options["seasons"] = list(map(float, texts))
    return options


def _select_row_options(source: Source) -> dict[str, Any]:
    """Render the row filters, and return those that are set, as keyword arguments of `select_rows`."""
    st.caption("Effects are judged at these rows. Their causes may lie before them.")
    times = get_times(source.frame.index)
    options: dict[str, Any] = {}
    if isinstance(times, pd.DatetimeIndex):
        months = list(calendar.month_abbr[1:])
        selected_months = url_state.render_multiselect(
            "Months",
            months,
            [],
            max_selections=12,
            placeholder="All",
            **build_widget_identity(source, "verdict_months"),
        )
        options["months"] = [months.index(month) + 1 for month in selected_months]
    bounds = [("start", "From", times.min()), ("end", "Up to", times.max())]
    for column, (name, label, bound) in zip(st.columns(2), bounds, strict=True):
        with column:
            options[name] = url_state.render_text_input(
                label, placeholder=format_time(bound), **build_widget_identity(source, f"verdict_{name}")
            )
    condition_columns = collect_condition_columns(source.frame, get_categories(source))
    options["where"] = []
    for index in range(MAX_CONDITIONS):
        condition = _select_condition(source, condition_columns, index)
        if condition is None:
            break
        options["where"].append(condition)
    return {name: value for name, value in options.items() if value}


def _select_condition(source: Source, table: pd.DataFrame, index: int) -> tuple[str, str, str] | None:
    """Render the condition at `index`, and return (column, operator, operand), or None if incomplete."""
    identities = {
        name: build_widget_identity(source, f"verdict_{format_condition_name(name, index)}")
        for name in CONDITION_WIDGET_NAMES
    }
    choices = {NO_SELECTION: "No condition"} | {name: name for name in table}
    name = url_state.render_choice(
        st.selectbox, "And where" if index else "Where", choices, **identities["where"]
    )
    if not name:
        return None
    is_numeric = table[name].dtype.kind in "fiub"
    operators = list(COMPARISON_OPERATORS)
    if not is_numeric:
        operators = operators[-2:]  # equality and inequality
    operator_column, operand_column = st.columns([2, 3])
    operator = url_state.render_choice(operator_column.selectbox, "is", operators, **identities["test"])
    with operand_column:
        if is_numeric:
            median = f"{table[name].median():.3g}"
            operand = url_state.render_text_input("this value", placeholder=median, **identities["value"])
        else:
            labels = sorted(table[name].dropna().astype(str).unique()) or [""]
            operand = url_state.render_choice(st.selectbox, "this label", labels, **identities["label"])
    return (name, operator, operand) if operand else None


def _select_expert_options(source: Source) -> dict[str, Any]:
    """Render the widgets for ``max_lag``, ``alpha`` and ``seed``, and return their values.

    The choices include any value that a saved analysis has set. A default is returned as 0 or None.
    """
    lag_limit = min(MAX_LAG_LIMIT, len(source.frame) // 3)
    lags = {
        0,
        get_widget_value(source, "max_lag") or 0,
        *(lag for lag in _MAX_LAG_CHOICES if lag <= lag_limit),
    }
    lag_labels = {lag: str(lag) if lag else "Automatic" for lag in sorted(lags)}
    max_lag = url_state.render_choice(
        st.selectbox,
        "Longest delay, in steps",
        lag_labels,
        **build_widget_identity(source, "verdict_max_lag"),
    )
    alpha = url_state.render_choice(
        st.select_slider,
        "Chance of any false arrow",
        sorted({*_ALPHA_CHOICES, get_widget_value(source, "alpha") or _DEFAULT_ALPHA}),
        default=_DEFAULT_ALPHA,
        help="In a table of unrelated series. In general, α is the false discovery rate.",
        **build_widget_identity(source, "verdict_alpha"),
    )
    seed = url_state.render_number_input(
        "Seed of the surrogates", 0, 2**32, 0, **build_widget_identity(source, "verdict_seed")
    )
    return {"max_lag": max_lag, "alpha": None if alpha == _DEFAULT_ALPHA else alpha, "seed": seed}
