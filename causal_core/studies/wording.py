"""Sentences that report a sweep, a method map or a diagnosis to the user.

The functions that take cells or runs expect computed rows only, without a grid's filled-in rows.
"""

from collections.abc import Sequence

import pandas as pd

from causal_core.formatting import join_phrases
from causal_core.graph import Graph, grade
from causal_core.methods.cross_mapping.pair import CrossMap
from causal_core.simulation.ground_truth import TrueGraph
from causal_core.studies.diagnosis import GraphFailure, SignFailure, diagnose_graph, diagnose_sign
from causal_core.studies.grid import format_percent
from causal_core.studies.method_map import METHOD_TITLES, RIGHT, UNDECIDED, WRONG, select_method_runs
from causal_core.studies.sweep import CONSTANT_SERIES, DIVERGES, TOO_FEW_ROWS, grade_cells

_REMEDIES = {
    DIVERGES: "Narrow the range, or weaken the coupling or the growth in the sidebar.",
    CONSTANT_SERIES: "Change the settings in the sidebar so that both series move.",
    TOO_FEW_ROWS: "Lower E, τ, the lag or the exclusion radius, or use more rows.",
}
SIGN_FAILURE_SENTENCES = {
    SignFailure.NO_LINK: "Neither series drives the other, and a sign always names one.",
    SignFailure.TIE: "The two sides tie.",
    SignFailure.SYMMETRIC_FEEDBACK: "Each series drives the other, and a sign can name only one.",
    SignFailure.SYNCHRONY: (
        "The two series move almost as one, so each recovers the other and small things set the sign."
    ),
    SignFailure.NOISE: (
        "The sign's rule assumes exact dynamics. Noise blurs the driver's trace, and can turn it round."
    ),
    SignFailure.ASYMMETRIC_FEEDBACK: (
        "Under feedback the sign follows the clearer trace, which need not be the stronger link's."
    ),
    SignFailure.WEAK_SIGNAL: "The driver's trace is too faint to read at this length and embedding.",
}
GRAPH_FAILURE_SENTENCES = {
    GraphFailure.UNDECIDED_UNDER_CONFOUNDING: (
        "With a hidden driver behind the series, that is a fair answer."
    ),
    GraphFailure.INDIRECT_PATH: "It takes a chain through other series for a direct link.",
    GraphFailure.REVERSED_EDGE: "An effect also tells about its cause, and here that passes for a link back.",
    GraphFailure.HIDDEN_CONFOUNDER: "A hidden driver moves both series, which it takes for a link.",
    GraphFailure.OBSERVED_CONFOUNDER: "Another series drives both, which it takes for a link.",
    GraphFailure.FALSE_POSITIVE: "Nothing joins those series, so that is a false alarm.",
    GraphFailure.FALSE_NEGATIVE: (
        "A link can be missed because the data is too short for it, or the method cannot see its form."
    ),
}


def explain_sign_failure(pair: CrossMap, statistic: str, truth: TrueGraph, *, noisy: bool) -> str:
    """Explain the result of `diagnose_sign`. Return an empty string if the sign is right."""
    reason = diagnose_sign(pair, statistic, truth, noisy=noisy)
    return "" if reason is None else SIGN_FAILURE_SENTENCES[reason]


def explain_graph_failure(graph: Graph, truth: TrueGraph) -> str:
    """List a graph's mistakes and their causes. Return an empty string if there is nothing to report."""
    graph_grade = grade(graph, truth)
    sentences = [GRAPH_FAILURE_SENTENCES[reason] for reason in diagnose_graph(graph, truth)]
    if graph_grade.outcome != "undecided":
        sentences.insert(0, graph_grade.mistakes)
    return " ".join(sentences)


def describe_sign_accuracy(cells: pd.DataFrame, statistic: str, x: str) -> str:
    """Count all cells of a system's sweep by grade, as the predicate of a sentence.

    The parameters are those of `grade_cells`.
    """
    outcomes = grade_cells(cells, statistic, x)
    if outcomes.empty:
        return "has no cell to score."
    counts = {outcome: (outcomes == outcome).sum() for outcome in (WRONG, UNDECIDED)}
    counts["undefined"] = len(cells) - len(outcomes)
    phrases = [f"right in {(outcomes == RIGHT).sum():,} of {len(cells):,} cells"]
    phrases += [f"{label} in {cell_count:,}" for label, cell_count in counts.items() if cell_count]
    return f"is {join_phrases(phrases)}."


def describe_failed_cells(cells: pd.DataFrame) -> str:
    """Describe why cells of a sweep failed, with a remedy if all did. Return "" if none failed."""
    problem_counts = cells["problem"][cells["problem"] != ""].value_counts()
    if problem_counts.sum() == len(cells):
        reasons = join_phrases([str(problem).lower() for problem in problem_counts.index])
        return f"Every cell is grey: {reasons}. {_REMEDIES[problem_counts.index[0]]}"
    return " ".join(
        f"{cell_count:,} grey: {str(problem).lower()}." for problem, cell_count in problem_counts.items()
    )


def describe_graded_series(names: Sequence[str]) -> str:
    """Name what a method map grades, given the series that its methods get."""
    subject = "the link between" if len(names) == 2 else "the whole graph of"
    return f"Graded on {subject} {join_phrases(list(names))}"


def describe_method_ranking(cells: pd.DataFrame) -> str:
    """Name the methods that are most often right and most often wrong over a method map."""
    rates = cells.groupby("method", sort=False)[[RIGHT, WRONG]].mean().dropna()
    if rates.empty:
        return f"Every cell is blank: {DIVERGES.lower()}. {_REMEDIES[DIVERGES]}"
    right = _describe_highest_rate(rates[RIGHT], "Most often right", "No method is right here.")
    wrong = _describe_highest_rate(rates[WRONG], "Most false arrows", "No method draws a false arrow.")
    return f"{right} {wrong}"


def _describe_highest_rate(rates: pd.Series, heading: str, all_zero_sentence: str) -> str:
    if not rates.any():
        return all_zero_sentence
    titles = join_phrases([METHOD_TITLES[method] for method in rates.index[rates == rates.max()]])
    return f"{heading}: {titles} ({format_percent(rates.max())} of runs)."


def find_undecided_methods(runs: pd.DataFrame) -> dict[str, str]:
    """Map the title of each method that is undecided in all its runs to its most frequent reason."""
    finite_runs = runs[runs["outcome"] != DIVERGES]
    reasons = {}
    for method, title in METHOD_TITLES.items():
        method_runs = select_method_runs(finite_runs, method)
        if not method_runs.empty and (method_runs["outcome"] == UNDECIDED).all():
            reasons[title] = method_runs["why"].value_counts().index[0]
    return reasons
