"""Reason codes for the advice on a table."""

from enum import StrEnum


class Problem(StrEnum):
    """A property of the data that can mislead the methods. The value is its title on screen."""

    TOO_FEW_POINTS = "Too few points"
    IRREGULAR_SAMPLING = "Irregular sampling"
    DIFFERENT_RATES = "Different rates"
    TREND = "Trend"
    DRIFT = "Drift"  # a stochastic trend: a unit root
    SEASONALITY = "Seasonality"
    HEAVY_TIES = "Heavy ties"
