"""The result type of a hypothesis test."""

from typing import NamedTuple


class HypothesisTest(NamedTuple):
    """A test statistic and its p-value."""

    statistic: float
    p_value: float
