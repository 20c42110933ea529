"""Reason codes for TiMINo's outcome."""

from dataclasses import dataclass
from enum import StrEnum, auto
from typing import Literal

from causal_core.graph import Edge

Outcome = Literal["decided", "partial", "guess", "bad fit", "tie", "too few rows"]


class ReasonCode(StrEnum):
    """Why a run ended as it did. Each comment names the ``Diagnosis`` fields that the code fills."""

    MODEL_ACCEPTED = auto()  # series: those with autocorrelated residuals, if any
    PARTIAL_MODEL_ACCEPTED = auto()  # series: as for MODEL_ACCEPTED
    CHECK_DISABLED = auto()
    DEPENDENT_RESIDUALS = auto()  # series: those among which no model passes
    FINAL_HSIC_REJECTED = auto()  # series: those whose residuals fail
    AUTOCORRELATED_RESIDUALS = auto()  # series: those whose residuals fail
    TIED_ORDERS = auto()  # pairs: those on which the orders disagree
    UNEXPLAINED_TREND = auto()  # pairs: the vetoed pair
    UNEXPLAINED_CYCLE = auto()  # pairs: the vetoed pair
    AUTOCORRELATED_EFFECT = auto()  # pairs: the vetoed pair; series: its effect
    TOO_MANY_GAPS = auto()  # series: the one with the fewest values; row_count
    TOO_FEW_ROWS = auto()  # row_count


_OUTCOMES: dict[ReasonCode, Outcome] = {
    ReasonCode.MODEL_ACCEPTED: "decided",
    ReasonCode.PARTIAL_MODEL_ACCEPTED: "partial",
    ReasonCode.CHECK_DISABLED: "guess",
    ReasonCode.DEPENDENT_RESIDUALS: "bad fit",
    ReasonCode.FINAL_HSIC_REJECTED: "bad fit",
    ReasonCode.AUTOCORRELATED_RESIDUALS: "bad fit",
    ReasonCode.TIED_ORDERS: "tie",
    ReasonCode.UNEXPLAINED_TREND: "bad fit",
    ReasonCode.UNEXPLAINED_CYCLE: "bad fit",
    ReasonCode.AUTOCORRELATED_EFFECT: "bad fit",
    ReasonCode.TOO_MANY_GAPS: "too few rows",
    ReasonCode.TOO_FEW_ROWS: "too few rows",
}


@dataclass(frozen=True)
class Diagnosis:
    """A reason code, with the names and the number of usable rows that it refers to."""

    code: ReasonCode
    series: tuple[str, ...] = ()
    pairs: tuple[Edge, ...] = ()
    row_count: int | None = None

    @property
    def outcome(self) -> Outcome:
        """The outcome that ``code`` implies."""
        return _OUTCOMES[self.code]
