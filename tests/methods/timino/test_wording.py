import pytest

from causal_core.methods.timino.diagnosis import Diagnosis, ReasonCode
from causal_core.methods.timino.wording import describe_diagnosis


def build_diagnosis(code):
    return Diagnosis(code, ("rain",), (("flow", "level"),), 1234)


def test_each_reason_code_has_a_distinct_sentence():
    assert len({describe_diagnosis(build_diagnosis(code)) for code in ReasonCode}) == len(ReasonCode)


@pytest.mark.parametrize("code", ReasonCode)
def test_each_reason_code_has_an_outcome(code):
    assert build_diagnosis(code).outcome in {"decided", "partial", "guess", "bad fit", "tie", "too few rows"}


@pytest.mark.parametrize(
    ("code", "expected"),
    [
        (ReasonCode.MODEL_ACCEPTED, "'rain'"),
        (ReasonCode.DEPENDENT_RESIDUALS, "'rain'"),
        (ReasonCode.AUTOCORRELATED_EFFECT, "'rain'"),
        (ReasonCode.TIED_ORDERS, "'flow' and 'level'"),
        (ReasonCode.UNEXPLAINED_CYCLE, "'flow' and 'level'"),
        (ReasonCode.TOO_MANY_GAPS, "'rain'"),
        (ReasonCode.TOO_MANY_GAPS, "1,234"),
        (ReasonCode.TOO_FEW_ROWS, "1234"),
    ],
)
def test_sentence_contains_diagnosis_fields(code, expected):
    assert expected in describe_diagnosis(build_diagnosis(code))
