"""Reason codes for lint notes and for failed runs."""

from enum import Enum, auto


class LintCode(Enum):
    """A construct that is valid but often unintended."""

    UNDECLARED_PARAMETER = auto()
    UNUSED_PARAMETER = auto()
    CONSTANT_ZERO = auto()


class DivergenceReason(Enum):
    """Why a run stopped: unbounded growth, or an argument outside a function's domain."""

    UNBOUNDED_GROWTH = auto()
    NON_POSITIVE_ARGUMENT = auto()  # of log or sqrt
    DIVISION_BY_ZERO = auto()
    NEGATIVE_POWER_OF_ZERO = auto()
    FRACTIONAL_POWER_OF_NEGATIVE = auto()
    NEGATIVE_POISSON_MEAN = auto()
    INVALID_DEGREES_OF_FREEDOM = auto()
