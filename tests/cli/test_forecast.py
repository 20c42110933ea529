import json

import pytest

import causal_core as cc
from causal_core.cli.forecast import (
    build_forecast_parser,
    compute_forecast,
    format_forecast_json,
    format_forecast_text,
)

FRAME = cc.simulate("coupled_logistic", L=200)
ARGUMENTS = ["--target", "Y", "--columns", "X", "Y", "--method", "s_map", "--E", "2", "--horizon", "1", "2"]


@pytest.fixture(scope="module")
def result():
    return compute_forecast(FRAME, build_forecast_parser().parse_args(ARGUMENTS), None)


def test_json_matches_library(result):
    expected = cc.forecast(FRAME, "Y", columns=["X", "Y"], method="s_map", E=2, horizon=[1, 2])
    fields = json.loads(format_forecast_json(result, {}))
    assert fields["skill"][0]["rho"] == expected.rho
    assert [entry["value"] for entry in fields["future"]] == expected.future.tolist()
    assert fields["driver_gain"]["p_value"] == expected.driver_gain.p_value


def test_text_ends_with_last_future_value(result):
    assert float(format_forecast_text(result).split()[-1]) == pytest.approx(result.future[2], abs=1e-5)
