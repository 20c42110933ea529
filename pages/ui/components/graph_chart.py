"""The chart of a method's graph, whose exports state the method, the grade and whether it is a guess."""

import pandas as pd

from causal_core.graph import Graph, grade
from causal_core.reporting.caption import Caption
from causal_core.reporting.summary_graph import is_guess, plot_graph
from pages.ui.components.chart import render_chart


def render_graph_chart(
    graph: Graph,
    truth: Graph | None,
    name: str,
    *,
    height: int,
    with_lags: bool = True,
    caption: Caption | None = None,
) -> None:
    """Render `graph`, graded against `truth` if that is known. See `render_chart` and `plot_graph`."""
    render_chart(
        plot_graph(graph, with_lags=with_lags, height=height),
        lambda: tabulate_answers(graph, truth),
        name,
        caption=Caption(grade=describe_grade(graph, truth)).merge(caption or Caption()),
    )


def describe_grade(graph: Graph, truth: Graph | None) -> str:
    """Return the grade and the mistakes of `graph` as plain text, or "" if `truth` is None."""
    if truth is None:
        return ""
    result = grade(graph, truth)
    return f"Against the equations, the method's answer is {result.outcome}. {result.mistakes}".strip()


def tabulate_answers(graph: Graph, truth: Graph | None) -> pd.DataFrame:
    """Return ``graph.answers_frame()``, with a guess marked in each answer and a column for the grade."""
    table = graph.answers_frame()
    if is_guess(graph):
        table["answer"] = "guess: " + table["answer"]
    return table if truth is None else table.assign(graph_grade=grade(graph, truth).outcome)
