"""The forecast and the options of the surrogate test on the cross-mapping page."""

import pytest

import causal_core as cc
from causal_core.methods.forecasting.wording import describe_driver_gain
from tests.pages.driver import PageDriver
from tests.pages.test_explore_pages import open_page, read_text

pytestmark = pytest.mark.slow
FRAME = cc.simulate("coupled_logistic", L=200)


def test_forecast_matches_library():
    app = open_page("cross_mapping", L=200, test_forecast="true", forecast_method="s_map", horizon=2)
    expected = cc.forecast(FRAME, "Y", columns=["Y", "X"], method="s_map", horizon=2)
    assert describe_driver_gain(expected) in read_text(app)


def test_url_sets_lags_and_null_models():
    query = {"min_test_lag": 0, "max_test_lag": 0, "nulls": "random phases"}
    app = open_page("cross_mapping", L=200, test_surrogates="true", **query)
    expected = cc.tested_cross_map(FRAME.X, FRAME.Y, lags=0, nulls="random phases")
    assert expected.answer in read_text(app)
    assert not any("time shift" in chart.proto.spec for chart in app.get("plotly_chart"))


def test_significance_tests_run_on_demand():
    assert "It beats the surrogates" not in PageDriver("cross_mapping").text
    sections = ("choice", "surrogates", "deltas", "s_map", "network")
    page = PageDriver("cross_mapping", **{f"test_{section}": "true" for section in sections})
    for sentence in (
        "✓ It beats the surrogates",
        "Δ is outside the range of chance",
        "Nonlinear:",
        "rate of 5%",
    ):
        assert sentence in page.text
    assert page.click("Use these").app.slider("E").value == 2
