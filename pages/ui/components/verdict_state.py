"""The keys and values of the Verdict page's widgets, and the functions that set them."""

import calendar
from collections import defaultdict
from collections.abc import Iterable
from itertools import chain
from typing import Any

import pandas as pd

from causal_core.analysis import Analysis
from causal_core.graph import Edge
from causal_core.io.options import validate_choice
from causal_core.preprocessing.row_selection import (
    select_rows,
)
from causal_core.validation import InputError, validate_integer
from pages.ui import session, url_state
from pages.ui.source import DataSource, Source

EFFECT_TAB_KEY = "effect_view"
EFFECT_TABS = {
    "size": "How much, and why",
    "decompose": "What drove it",
    "what_if": "What if",
    "robustness": "Is it robust",
    "estimate": "Your own graph",
}
PENDING_EFFECTS_KEY = "pending_effects"  # tab state: the ``effects`` of an uploaded analysis
NO_SELECTION = ""  # no series has an empty name
_WIDGET_NAMES = (
    "series",
    "target",
    "external",
    "forbid",
    "months",
    "start",
    "end",
    "max_lag",
    "alpha",
    "seed",
    "focus",
    "trend",
    "seasons",
    "adjust",
    "arrows",
    "cause",
    "effect",
    "at_lag",
    "period",
    "from",
)
CONDITION_WIDGET_NAMES = ("where", "test", "value", "label")  # repeated for each row condition
MAX_CONDITIONS = 8


def assert_edges(source: Source, edges: Iterable[Edge]) -> None:
    """Add `edges` to the asserted arrows, and open their tab. Call it from a callback."""
    widget_values, key = url_state.get_widget_values(), format_widget_key(source, "arrows")
    known_edges = widget_values.setdefault(format_widget_key(source, "known_arrows"), {})
    added = {format_asserted_edge(*edge): edge for edge in edges}
    known_edges |= added
    widget_values[key] = list(dict.fromkeys([*widget_values.get(key, ()), *added]))
    widget_values[EFFECT_TAB_KEY] = EFFECT_TABS["estimate"]


def get_asserted_edges(source: Source) -> list[Edge]:
    """Return the asserted arrows. Call it after `select_analysis`."""
    return [get_widget_value(source, "known_arrows")[label] for label in get_widget_value(source, "arrows")]


def format_lag_name(edge: Edge) -> str:
    """Return the name of the widget that holds the asserted lags of `edge`."""
    return "lags.{}.{}".format(*edge)


def reset_verdict_settings(source: Source) -> None:
    """Reset the widgets to the defaults of `check`. Call it from a callback, or before they are rendered."""
    condition_names = [
        format_condition_name(name, index)
        for name in CONDITION_WIDGET_NAMES
        for index in range(MAX_CONDITIONS)
    ]
    url_state.reset_widgets(*(format_widget_key(source, name) for name in (*_WIDGET_NAMES, *condition_names)))


def forbid_edge(source: Source, edge: Edge) -> None:
    """Add `edge` to the forbidden edges. Call it from a callback."""
    widget_values, key = url_state.get_widget_values(), format_widget_key(source, "forbid")
    widget_values[key] = [*widget_values.get(key, ()), format_forbidden_edge(*edge)]


def get_categories(source: Source) -> pd.DataFrame | None:
    """Return the categorical columns of a file, or None for a simulated system."""
    return source.loaded.data.categories if isinstance(source, DataSource) else None


def build_widget_identity(source: Source, name: str) -> dict[str, Any]:
    """Build the ``key`` and ``private`` arguments of a widget whose value belongs to `source`.

    Values about a user's file stay out of the URL. Those about a system or an example file are shared.
    """
    is_private = isinstance(source, DataSource) and not source.loaded.file.example
    return {"key": f"{source.namespace}.{name}", "private": is_private}


def format_widget_key(source: Source, name: str) -> str:
    """Return the key of the Verdict page's widget `name` for `source`."""
    return build_widget_identity(source, f"verdict_{name}")["key"]


def get_widget_value(source: Source, name: str) -> Any:
    """Return the value of the widget `name` for `source`, or None if it has none."""
    return url_state.get_widget_values().get(format_widget_key(source, name))


def format_condition_name(name: str, index: int) -> str:
    """Return the widget's name in the condition at `index`: "where", "where2", "where3" and so on."""
    return f"{name}{index + 1}" if index else name


def format_forbidden_edge(cause: str, effect: str) -> str:
    """Return the option label of a forbidden edge, which the URL stores."""
    return f"{cause} cannot drive {effect}"


def format_asserted_edge(cause: str, effect: str) -> str:
    """Return the option label of an asserted edge, which the URL stores."""
    return f"{cause} drives {'its own future' if cause == effect else effect}"


def apply_saved_analysis(source: Source, analysis: Analysis) -> None:
    """Set the widgets from `analysis`. If it is invalid for this table, no widget changes."""
    _validate_saved_analysis(source, analysis)
    reset_verdict_settings(source)
    question, rows = analysis.question, analysis.rows
    values = {
        **question,
        "series": list(analysis.series),
        "forbid": [format_forbidden_edge(*edge) for edge in question.get("forbid", ())],
        "trend": str(question.get("trend", NO_SELECTION)),
        "seasons": ", ".join(map(str, question["seasons"])) or "none" if "seasons" in question else "",
        "months": [calendar.month_abbr[month] for month in rows.get("months", ())],
        **{name: str(rows[name]) for name in ("start", "end") if name in rows},
    }
    lags: dict[Edge, list[str]] = defaultdict(list)
    for cause, effect, *lag in (
        *analysis.effects.get("arrows", ()),
        *analysis.effects.get("lagged_arrows", ()),
    ):
        lags[cause, effect] += map(str, lag)
    if lags:
        assert_edges(source, lags)
    values |= {format_lag_name(edge): ", ".join(texts) for edge, texts in lags.items()}
    session.get_tab_state()[PENDING_EFFECTS_KEY] = analysis.effects
    for index, (column, operator, operand) in enumerate(rows.get("where", ())):
        # The column's type decides later whether the "value" or the "label" widget is rendered.
        condition_values = (column, operator, str(operand), str(operand))
        for name, value in zip(CONDITION_WIDGET_NAMES, condition_values, strict=True):
            values[format_condition_name(name, index)] = value
    url_state.get_widget_values().update(
        {format_widget_key(source, name): value for name, value in values.items()}
    )


def _validate_saved_analysis(source: Source, analysis: Analysis) -> None:
    """Raise an `InputError` if the widgets cannot represent `analysis` on this table."""
    question = analysis.question
    available_names = [name for name in source.names if not analysis.series or name in analysis.series]
    referenced_names = [
        *analysis.series,
        *question.get("external", ()),
        *question.get("adjust", ()),
        *chain.from_iterable(question.get("forbid", ())),
        question.get("target"),
    ]
    try:
        for name in filter(None, referenced_names):
            validate_choice("A series", name, available_names)
        select_rows(source.frame, categories=get_categories(source), **analysis.rows)
        validate_integer("The number of conditions", len(analysis.rows.get("where", ())), 0, MAX_CONDITIONS)
    except InputError as error:
        raise InputError(
            f"The analysis does not fit this table, so its question was not taken up. {error}"
        ) from None
