"""Colors, text handling and layout defaults of all figures. Every color suits light and dark themes."""

import html
import textwrap
from collections.abc import Sequence
from typing import Any, NamedTuple

import pandas as pd
import plotly.graph_objects as go

# A trace, axis, shape, annotation or layout in Plotly's nested dictionary form.
type Spec = dict[str, Any]

# Each direction has one color on every page. Blue and orange are distinct to color-blind readers.
FORWARD_COLOR = "#2a7fd4"  # the first series, and the evidence that it drives the second
BACKWARD_COLOR = "#e07b18"  # the second series, and the evidence that it drives the first
PAIR_COLORS = (FORWARD_COLOR, BACKWARD_COLOR)
NEUTRAL_COLOR = "#858b94"
ACCENT_COLOR = "#8e6bd6"  # quantities without a direction
# In a network, color encodes the sign of an effect, and a legend says so.
POSITIVE_COLOR = "#12917e"
NEGATIVE_COLOR = "#d1467d"
# Grades against the truth avoid blue and orange, and are also distinct to color-blind readers.
RIGHT_COLOR = "#0a9e8f"
WRONG_COLOR = "#c2185b"

DEFAULT_HEIGHT = 340
# These margins fit the usual ticks and a title. Plotly redraws the whole figure if it has to widen one.
BOTTOM_MARGIN = 52
_DEFAULT_MARGIN = {"l": 68, "r": 10, "t": 36, "b": BOTTOM_MARGIN, "pad": 3}
_COMPACT_MARGIN = {"l": 10, "r": 10, "t": 36, "b": 10, "pad": 3}
_MIN_HEIGHT_FOR_DEFAULT_MARGIN = 250

# Anchored to the container, because the plotting area on a phone is too narrow for a legend.
LEGEND = {"orientation": "h", "xref": "container", "yref": "container", "x": 0, "y": 1, "yanchor": "top"}
STATIC_LEGEND = LEGEND | {"itemclick": False, "itemdoubleclick": False, "traceorder": "normal"}
_LEGEND_LINE_HEIGHT = 18

HIDDEN_AXIS = {"visible": False, "fixedrange": True}
GRIDLESS_AXIS = {"showgrid": False, "zeroline": False, "fixedrange": True}
ZERO_LINE = {"zeroline": True, "zerolinecolor": NEUTRAL_COLOR, "zerolinewidth": 1.5}
HOVER_NEAREST = {"hovermode": "closest", "hoverdistance": -1}

_MAX_LINE_LENGTH = 42  # characters that fit a phone, or a third of a laptop screen
_MAX_NAME_LENGTH = 48


class Chart(NamedTuple):
    """A figure, and the table of its data for download."""

    figure: go.Figure
    data: pd.DataFrame


def escape_text(text: object) -> str:
    """Escape the HTML, ``%{...}`` templates and LaTeX that Plotly would interpret in user text."""
    return html.escape(str(text), quote=False).replace("%", "&#37;").replace("$", "&#36;")


def join_lines(lines: Sequence[str]) -> str:
    """Escape each of ``lines`` and join them with Plotly's line break."""
    return "<br>".join(map(escape_text, lines))


def wrap_markup(markup: str, max_length: int = _MAX_LINE_LENGTH) -> str:
    """Wrap escaped text at ``max_length`` characters, because Plotly clips long lines.

    Text that contains a tag is returned unchanged.
    """
    if len(markup) <= max_length or "<" in markup:
        return markup
    return " <br>".join(map(escape_text, textwrap.wrap(html.unescape(markup), max_length)))


def truncate_middle(name: str, max_length: int, suffix_length: int) -> str:
    """Shorten ``name`` to ``max_length`` characters, keeping the last ``suffix_length`` after an ellipsis."""
    if len(name) <= max_length:
        return name
    return f"{name[: max_length - suffix_length - 1]}…{name[-suffix_length:]}"


def truncate_names(names: Sequence[str], max_length: int = _MAX_NAME_LENGTH) -> list[str]:
    """Shorten each name to ``max_length`` characters, or none if two different names would become equal."""
    truncated = [truncate_middle(name, max_length, max_length // 3) for name in names]
    return truncated if len(set(truncated)) == len(set(names)) else list(names)


def format_labels(names: Sequence[str]) -> list[str]:
    """Truncate and escape series names for a legend or a title."""
    return [escape_text(name) for name in truncate_names(names)]


def add_opacity(color: str, opacity: float) -> str:
    """Convert a ``#rrggbb`` color to ``rgba(...)`` with ``opacity`` in [0, 1]."""
    red, green, blue = bytes.fromhex(color.removeprefix("#"))
    return f"rgba({red},{green},{blue},{opacity})"


def select_edge_color(names: Sequence[str], cause: str, effect: str) -> str:
    """Return the forward color if ``cause`` precedes ``effect`` in ``names``, else the backward color."""
    return FORWARD_COLOR if names.index(cause) < names.index(effect) else BACKWARD_COLOR


def format_subplot_suffix(index: int) -> str:
    """Return the suffix of Plotly's axis names for the zero-based subplot ``index``: "", "2", "3", ..."""
    return str(index + 1) if index else ""


def build_axis(title: str, **options: Any) -> Spec:
    """Build an axis with the escaped text ``title`` and any further Plotly ``options``."""
    return {"title": {"text": wrap_markup(title), "standoff": 8}, "automargin": True, **options}


def build_figure(traces: list[Spec], *, height: int = DEFAULT_HEIGHT, **layout: Any) -> go.Figure:
    """Build a figure with the shared margins and legend.

    Plotly's validation takes longer than most of the computations, so it is skipped here and run in tests.

    Parameters
    ----------
    traces : list of dict
        Long trace names are wrapped.
    height : int
        Height in pixels. Each line that wrapping adds to the legend increases it.
    **layout
        Layout properties in nested form. Shorthands such as ``xaxis_title`` are not expanded.
    """
    margin = _DEFAULT_MARGIN if height >= _MIN_HEIGHT_FOR_DEFAULT_MARGIN else _COMPACT_MARGIN
    wrapped_traces = [
        trace | {"name": wrap_markup(str(trace["name"]))} if "name" in trace else trace for trace in traces
    ]
    if layout.get("showlegend", True):
        height += _LEGEND_LINE_HEIGHT * (_count_legend_breaks(wrapped_traces) - _count_legend_breaks(traces))
    defaults = {"height": height, "margin": dict(margin), "legend": LEGEND}
    return go.Figure({"data": wrapped_traces, "layout": defaults | layout}, _validate=False)


def resize_figure(figure: go.Figure, height: int) -> go.Figure:
    """Copy ``figure`` with a new ``height`` in pixels, without Plotly's validation."""
    spec = figure.to_dict()
    return build_figure(spec["data"], **spec["layout"] | {"height": height})


def _count_legend_breaks(traces: list[Spec]) -> int:
    return sum(str(trace.get("name")).count("<br>") for trace in traces if trace.get("showlegend", True))
