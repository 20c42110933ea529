"""The links of a verdict as a layered network or, for many series, as a matrix."""

import textwrap
from collections.abc import Sequence
from enum import StrEnum
from typing import Literal, NamedTuple

import numpy as np
import plotly.graph_objects as go

from causal_core.arrays import FloatArray
from causal_core.effects.link import Link
from causal_core.effects.link_wording import describe_size, format_leading_size
from causal_core.effects.quantities import format_duration
from causal_core.graph import Edge
from causal_core.reporting.graph_edges import UNDIRECTED_LINE, build_path_trace
from causal_core.reporting.layered_layout import LayeredLayout, assign_rows, select_spanning_edges
from causal_core.reporting.style import (
    ACCENT_COLOR,
    NEGATIVE_COLOR,
    NEUTRAL_COLOR,
    POSITIVE_COLOR,
    Spec,
    build_figure,
    escape_text,
    join_lines,
    truncate_middle,
)
from causal_core.reporting.summary_graph import plot_edges
from causal_core.verdict.result import Verdict

MatrixOrder = Literal["causes first", "most linked", "name"]

MAX_NETWORK_NODES = 20
_MAX_UNDIRECTED_EDGES = 12
_MAX_LABELED_EDGES = 24
_MAX_EDGES_WITH_SIZE = 6
_EMPTY_TRACE: Spec = {"x": [None], "y": [None]}
_UNDIRECTED_LABEL = "linked, no direction"
_UNIT_ABBREVIATIONS = {"second": "s", "minute": "min", "hour": "h"}


class _Sign(StrEnum):
    """The sign of an effect. Each value is its legend label."""

    POSITIVE = "raises"
    NEGATIVE = "lowers"
    INDEFINITE = "curved or varying"


_SIGN_COLORS = {
    _Sign.POSITIVE: POSITIVE_COLOR,
    _Sign.NEGATIVE: NEGATIVE_COLOR,
    _Sign.INDEFINITE: ACCENT_COLOR,
}


class _WeightedLink(NamedTuple):
    """A claimed link, with the fraction of its effect's variance that it explains."""

    link: Link
    partial_r2: float

    @property
    def edge(self) -> Edge:
        return self.link.cause, self.link.effect

    @property
    def sign(self) -> _Sign:
        return {1: _Sign.POSITIVE, -1: _Sign.NEGATIVE, 0: _Sign.INDEFINITE}[self.link.sign]


def select_visible_series(verdict: Verdict, focus: str | None = None) -> list[str]:
    """Select the series of a network: those linked to ``focus`` or to the verdict's target, else all."""
    center = focus or verdict.constraints.target
    if center is None or len(verdict.names) == 2:
        return list(verdict.names)
    linked_findings = [
        finding
        for finding in verdict.findings
        if center in finding.names and finding.outcome not in ("indirect", "no evidence", "unsuitable")
    ]
    neighbors = {name for finding in linked_findings[: MAX_NETWORK_NODES - 1] for name in finding.names}
    return [name for name in verdict.names if name == center or name in neighbors]


def plot_verdict(verdict: Verdict) -> go.Figure:
    """Plot a network, or a matrix if it would have more than ``MAX_NETWORK_NODES`` nodes."""
    if len(select_visible_series(verdict)) <= MAX_NETWORK_NODES:
        return plot_verdict_network(verdict)
    return plot_verdict_matrix(verdict)


def plot_verdict_network(verdict: Verdict, focus: str | None = None) -> go.Figure:
    """Plot causes above effects. An arrow's color is its sign, its width the partial R², its label the delay.

    Parameters
    ----------
    verdict : Verdict
    focus : str, optional
        Plot only the links of this series.
    """
    names, step_label = select_visible_series(verdict, focus), verdict.study.sample.step_label

    def is_visible(pair: Sequence[str]) -> bool:
        return set(pair) <= set(names) and (focus is None or focus in pair)

    links = [link for link in _collect_links(verdict) if is_visible(link.edge)]
    undirected_edges = [
        finding.names
        for finding in verdict.findings
        if finding.outcome == "unclear" and is_visible(finding.names)
    ]
    with_size = len(links) <= _MAX_EDGES_WITH_SIZE
    labels = {link.edge: _format_edge_label(link, step_label, with_size=with_size) for link in links}
    caption = _format_caption(verdict, len(links), len(undirected_edges))
    if len(verdict.names) == 2:  # for a pair, color encodes direction, as on every other page
        note = "" if links else caption
        return plot_edges(names, labels, labels=labels, unknown=undirected_edges, note=note, height=130)

    if len(undirected_edges) > _MAX_UNDIRECTED_EDGES:
        undirected_edges = select_spanning_edges(undirected_edges)
    untested_names = {diagnosis.name for diagnosis in verdict.diagnoses if diagnosis.flaw}
    layout = LayeredLayout(assign_rows(names, list(labels), undirected_edges), untested_names)
    traces = [
        build_path_trace(layout.route_edge(*edge), UNDIRECTED_LINE | {"shape": "spline"})
        | _build_legend_group(_UNDIRECTED_LABEL, in_legend=index == 0)
        for index, edge in enumerate(undirected_edges)
    ]
    annotations = []
    for link in links:
        cause, effect = link.edge
        path = layout.route_edge(cause, effect, has_reverse=(effect, cause) in labels)
        traces.append(_build_link_trace(link, path))
        if len(links) <= _MAX_LABELED_EDGES:
            annotations.append(layout.place_edge_label(path, labels[link.edge], _SIGN_COLORS[link.sign]))
    for sign, color in _SIGN_COLORS.items():
        if any(link.sign == sign for link in links):
            swatch = {"mode": "lines", "line": {"color": color, "width": 4}, "hoverinfo": "skip"}
            traces.append(_EMPTY_TRACE | swatch | _build_legend_group(sign.value, in_legend=True))
    if caption:
        position = {"x": 0.5, "y": 0, "xref": "paper", "yref": "paper", "yanchor": "top"}
        font = {"size": 12, "color": NEUTRAL_COLOR}
        annotations.append({"text": caption, "showarrow": False, "font": font, **position})
    top_margin = 54 if traces else 4
    bottom_margin = 40 if caption else 4
    return build_figure(
        traces or [_EMPTY_TRACE],
        height=int(layout.min_height) + top_margin + bottom_margin,
        annotations=annotations + layout.node_labels,
        showlegend=bool(traces),
        legend={"orientation": "h", "x": 0.5, "xanchor": "center", "y": 1, "yanchor": "bottom"},
        margin={"l": 0, "r": 0, "t": top_margin, "b": bottom_margin, "autoexpand": False},
        **layout.axes,
    )


def plot_verdict_matrix(verdict: Verdict, order: MatrixOrder = "causes first") -> go.Figure:
    """Plot a row per cause and a column per effect. A cell's color is its sign, and its area the partial R².

    Parameters
    ----------
    verdict : Verdict
    order : {"causes first", "most linked", "name"}
        The order of rows and columns.
    """
    links = _collect_links(verdict)
    names = _sort_series(verdict.names, links, order)
    indices = {name: index for index, name in enumerate(names)}

    def build_cells(label: str, edges: Sequence[Edge], marker: Spec, hover_texts: Sequence[str]) -> Spec:
        return {
            "x": [indices[effect] for _, effect in edges],
            "y": [indices[cause] for cause, _ in edges],
            "name": label,
            "mode": "markers",
            "marker": marker,
            "hovertext": [_wrap_hover_text(text) for text in hover_texts],
            "hoverinfo": "text",
        }

    traces = []
    for outcome, label, symbol in (
        ("unclear", _UNDIRECTED_LABEL, "circle-open"),
        ("indirect", "linked only through other series", "line-ew-open"),
        ("unsuitable", "not tested", "x-thin-open"),
    ):
        answers = {
            finding.get_edge(side): finding.answer
            for finding in verdict.findings
            if finding.outcome == outcome
            for side in (0, 1)
        }
        if answers:
            marker = {"color": NEUTRAL_COLOR, "symbol": symbol, "size": 5}
            traces.append(build_cells(label, list(answers), marker, list(answers.values())))
    for sign, color in _SIGN_COLORS.items():
        if signed_links := [link for link in links if link.sign == sign]:
            marker_sizes = [5 + 7 * np.sqrt(link.partial_r2) for link in signed_links]
            marker = {"color": color, "symbol": "square", "size": marker_sizes, "opacity": 1}
            hover_texts = [describe_size(weighted.link) for weighted in signed_links]
            traces.append(build_cells(sign.value, [link.edge for link in signed_links], marker, hover_texts))
    return build_figure(
        traces or [_EMPTY_TRACE],
        height=16 * len(names) + 130,
        showlegend=bool(traces),
        legend={
            "orientation": "h",
            "x": 1,
            "xanchor": "right",
            "y": 0,
            "yanchor": "top",
            "itemsizing": "constant",
        },
        margin={"l": 10, "r": 10, "t": 60, "b": 70},
        **_build_matrix_axes(names),
    )


def _collect_links(verdict: Verdict) -> list[_WeightedLink]:
    """Collect the claimed links, sorted by decreasing partial R²."""
    verdict.estimate_links()
    links = [
        _WeightedLink(link, finding.select_test(side).partial_r2)
        for finding in verdict.findings
        for side, link in zip(finding.claimed_directions, finding.links, strict=True)
    ]
    return sorted(links, key=lambda link: -link.partial_r2)


def _sort_series(names: Sequence[str], links: Sequence[_WeightedLink], order: MatrixOrder) -> list[str]:
    """Sort ``names`` by ``order``. Ties keep causes before effects."""
    causes_first = [name for row in assign_rows(names, [link.edge for link in links]) for name in row]
    if order == "name":
        return sorted(causes_first, key=str.casefold)
    if order == "most linked":
        return sorted(
            causes_first, key=lambda name: -sum(link.partial_r2 for link in links if name in link.edge)
        )
    return causes_first


def _build_matrix_axes(names: Sequence[str]) -> Spec:
    """Label rows by name and number, and every fifth column by number, since names do not fit a column."""
    indices = list(range(len(names)))
    column_indices = indices[4::5]
    row_labels = [
        f"{escape_text(truncate_middle(name, max_length=24, suffix_length=12))} [{number}]"
        for number, name in enumerate(names, 1)
    ]
    defaults = {
        "tickfont": {"size": 11},
        "showgrid": True,
        "zeroline": False,
        "fixedrange": True,
        "automargin": True,
    }
    column_axis = {
        "title": {"text": "Row drives column [number]"},
        "tickvals": column_indices,
        "ticktext": [str(index + 1) for index in column_indices],
        "side": "top",
        "range": [-1, len(names)],
    }
    row_axis = {"tickvals": indices, "ticktext": row_labels, "range": [len(names), -1]}
    return {"xaxis": defaults | column_axis, "yaxis": defaults | row_axis}


def _build_link_trace(weighted: _WeightedLink, path: FloatArray) -> Spec:
    """Build a spline along ``path`` whose last marker is an arrowhead."""
    color, width = _SIGN_COLORS[weighted.sign], 1.5 + 5 * np.sqrt(weighted.partial_r2)
    arrowhead = {
        "symbol": "arrow",
        "angleref": "previous",
        "color": color,
        "opacity": 1,
        "line": {"width": 0},
        "size": [0] * (len(path) - 1) + [10 + 2.2 * width],
    }
    return {
        **build_path_trace(path, {"color": color, "width": width, "shape": "spline"}),
        **_build_legend_group(weighted.sign.value, in_legend=False),
        "mode": "lines+markers",
        "marker": arrowhead,
        "hovertext": _wrap_hover_text(describe_size(weighted.link)),
        "hoverinfo": "text",
    }


def _build_legend_group(label: str, *, in_legend: bool) -> Spec:
    """Build the properties by which a click on the legend entry ``label`` hides all its traces."""
    return {"name": label, "legendgroup": label, "showlegend": in_legend}


def _format_edge_label(weighted: _WeightedLink, step_label: str, *, with_size: bool) -> str:
    """Format the delay of a link, after its total if ``with_size`` and its sign is definite."""
    link = weighted.link
    delay = _abbreviate_unit(format_duration(link.lag, step_label)) if link.lag else "same step"
    size = format_leading_size(link) if with_size else ""
    return f"{size} · {delay}" if size else delay


def _abbreviate_unit(delay: str) -> str:
    """Abbreviate the trailing unit of ``delay``: "3 hours" becomes "3 h"."""
    amount, _, unit = delay.rpartition(" ")
    abbreviation = _UNIT_ABBREVIATIONS.get(unit.removesuffix("s"))
    return f"{amount} {abbreviation}" if amount and abbreviation else delay


def _wrap_hover_text(sentence: str) -> str:
    return join_lines(textwrap.wrap(sentence, 60))


def _format_caption(verdict: Verdict, directed_count: int, undirected_count: int) -> str:
    """Format the caption of a network with the given numbers of visible links."""
    if directed_count == 0 and undirected_count == 0:
        outcomes = {finding.outcome for finding in verdict.findings}
        if "indirect" in outcomes:
            return "No evidence of a direct link"
        if "no evidence" not in outcomes:
            return "Not tested"
        if "unsuitable" in outcomes:
            return "No evidence of a link among those tested"
        return "No evidence of a link"
    lines = []
    if directed_count > 1:
        lines.append("A wider arrow explains more of its effect.")
    if undirected_count > _MAX_UNDIRECTED_EDGES:
        lines.append(f"Of {undirected_count} links without a direction, the strongest are drawn.")
    return "<br>".join(lines)
