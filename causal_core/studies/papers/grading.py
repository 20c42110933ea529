"""Compare replicated results with published ones."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, dataclass
from typing import Literal

import pandas as pd

from causal_core.studies.papers.panels import Panel

Match = Literal["agrees", "close", "differs", "not graded"]

_RELATIVE_TOLERANCE = 0.05  # the papers print two significant digits
_MAX_CLOSE_RATIO = 2
_MIN_CLOSE_FRACTION = 0.95

# Ordered from the best match to the worst.
MATCH_DESCRIPTIONS: dict[Match, str] = {
    "agrees": f"the paper's statement holds, its number is within {_RELATIVE_TOLERANCE:.0%} of ours, or "
    "chance explains the gap between its rate or mean and ours, at the 5% level",
    "close": f"a number has the same sign and is within a factor of {_MAX_CLOSE_RATIO}, an “always” holds in "
    f"{_MIN_CLOSE_FRACTION:.0%} of the cases, or our 95% interval still reaches the paper's figure or its "
    "interval",
    "differs": "anything further off",
    "not graded": "the paper has no result for this case or this data, or there are too few runs to compare",
}
# The singular and plural predicate of each graded match.
_MATCH_PREDICATES = {
    "agrees": ("agrees", "agree"),
    "close": ("is close", "are close"),
    "differs": ("differs", "differ"),
}


@dataclass(frozen=True)
class Comparison:
    """One published result beside its replication.

    Attributes
    ----------
    subject : str
        What is compared.
    published, replicated : str
        The paper's result, and the result of following the paper's method.
    match : Match
        How ``replicated`` compares with ``published``.
    with_additions : str
        The result of TiMINo with its default additions, which is not graded.
    """

    subject: str
    published: str
    replicated: str
    match: Match = "not graded"
    with_additions: str = ""


@dataclass(frozen=True)
class Result:
    """The outcome of replicating an entry.

    Attributes
    ----------
    panel_rows : sequence of sequence of Panel
        The charts, by row of the layout.
    comparisons : sequence of Comparison
    numbers : DataFrame
        The data behind the charts and comparisons.
    """

    panel_rows: Sequence[Sequence[Panel]]
    comparisons: Sequence[Comparison]
    numbers: pd.DataFrame

    @property
    def headline(self) -> str:
        """A sentence that counts the graded comparisons by match."""
        match_counts = Counter[str](comparison.match for comparison in self.comparisons)
        phrases = [
            f"{match_counts[match]} {singular if match_counts[match] == 1 else plural}"
            for match, (singular, plural) in _MATCH_PREDICATES.items()
            if match_counts[match]
        ]
        if not phrases:
            return "This is not known to be the paper's data, or the runs are too few, so nothing is graded."
        return f"Our results beside the paper's: {', '.join(phrases)}."

    def comparison(self) -> pd.DataFrame:
        """Tabulate the comparisons. Only TiMINo's experiments have the column "With our additions"."""
        columns = ["What", "The paper", "Ours", "Match", "With our additions"]
        table = pd.DataFrame(map(astuple, self.comparisons), columns=columns)
        if any(comparison.with_additions for comparison in self.comparisons):
            return table
        return table.drop(columns="With our additions")


def grade_condition(is_satisfied: object) -> Match:
    """Grade a statement that is either true or false."""
    return "agrees" if is_satisfied else "differs"


def grade_universal_claim(fraction: float) -> Match:
    """Grade a statement about all cases, given the fraction of replicated cases that satisfy it."""
    if fraction == 1:
        return "agrees"
    return "close" if fraction >= _MIN_CLOSE_FRACTION else "differs"


def grade_difference(difference: float, replicated_margin: float, published_margin: float) -> Match:
    """Grade the difference between two estimates by the method of Newcombe (1998).

    Each margin is the distance from an estimate to its 95% confidence limit on the side of the other.
    """
    if abs(difference) <= math.hypot(replicated_margin, published_margin):
        return "agrees"
    return "close" if abs(difference) <= replicated_margin + published_margin else "differs"


def compare_answers(
    subject: str, published: str, replicated: str, agrees: bool | None, with_additions: str = ""
) -> Comparison:
    """Compare two answers in words. Pass ``agrees=None`` if the data is not the paper's."""
    if agrees is None:
        return Comparison(subject, f"on its own data: {published}", replicated, with_additions=with_additions)
    return Comparison(subject, published, replicated, grade_condition(agrees), with_additions)


def compare_values(subject: str, published: float, replicated: float) -> Comparison:
    """Compare two numbers by their ratio."""
    match: Match = "differs"
    if math.isclose(published, replicated, rel_tol=_RELATIVE_TOLERANCE):
        match = "agrees"
    elif 1 / _MAX_CLOSE_RATIO <= replicated / published <= _MAX_CLOSE_RATIO:
        match = "close"
    return Comparison(subject, format_signed(published), format_signed(replicated), match)


def compare_signs(subject: str, published: float, replicated: float) -> Comparison:
    """Compare two numbers by their signs alone."""
    return Comparison(
        f"The sign of {subject}",
        "negative" if published < 0 else "positive",
        "negative" if replicated < 0 else "positive",
        grade_condition(published * replicated > 0),
    )


def format_signed(value: float) -> str:
    """Format ``value`` with two significant digits and an explicit sign, using U+2212 for minus."""
    return f"{value:+.2g}".replace("e-0", "e-").replace("-", "−")
