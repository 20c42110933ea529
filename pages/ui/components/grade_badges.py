"""Markdown that grades a method's result against the true graph, identically on every page."""

from causal_core.graph import Grade, Graph, grade
from causal_core.simulation.ground_truth import TrueGraph
from causal_core.studies.wording import explain_graph_failure
from pages.ui.markdown import escape_markdown

_BADGE_COLORS = {"right": "green", "wrong": "red", "undecided": "gray"}


def format_badge(result_grade: Grade) -> str:
    """Format a badge that reads "right", "wrong" or "undecided"."""
    return f":{_BADGE_COLORS[result_grade.outcome]}-badge[{result_grade.outcome}]"


def format_graph_badge(graph: Graph, truth: TrueGraph | None) -> str:
    """Format the badge of ``graph``, or an empty string if ``truth`` is None."""
    return format_badge(grade(graph, truth)) if truth else ""


def format_failure_reason(graph: Graph, truth: TrueGraph | None) -> str:
    """Format why ``graph`` differs from ``truth``, or an empty string if there is no explanation."""
    return escape_markdown(explain_graph_failure(graph, truth)) if truth else ""
