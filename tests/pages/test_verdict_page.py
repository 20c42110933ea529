"""The Verdict page's question, prior knowledge and warnings."""

import numpy as np
import pandas as pd
import pytest

import causal_core as cc
from tests.pages.driver import PageDriver

pytestmark = pytest.mark.slow
NAME = "**rain** <b>x</b>"


def make_chain_csv():
    system = cc.parse_system(
        "X[t] = 0.5*X[t-1] + normal()\nY[t] = X[t-2] + normal()\nZ[t] = Y[t-1] + normal()"
    )
    return cc.simulate(system, L=400).set_axis([NAME, "river", "lake"], axis=1).to_csv(index=False)


def make_contemporaneous_csv(seed, gain=1):
    rain, noise = np.random.default_rng(seed).normal(size=(2, 300))
    return pd.DataFrame({"rain": rain, "flow": gain * rain + noise}).to_csv(index=False)


@pytest.fixture
def page():
    return PageDriver("verdict").set_value("button_group", "source", "data")


def test_default_system_gives_bidirectional_verdict():
    assert "X and Y drive each other." in PageDriver("verdict").text


def test_asserted_arrow_gets_effect_where_verdict_gives_no_direction(page):
    page.upload("one.csv", make_contemporaneous_csv(0, gain=2)).click("I know that rain drives flow")
    assert abs(page.download("estimate")["size"][0] - 2) < 0.3


def test_edge_constraint_orients_link_and_resets_for_new_file(page):
    assert "the direction is unclear" in page.upload("one.csv", make_contemporaneous_csv(0)).text
    page.click("I know that flow cannot drive rain")
    assert "rain drives flow, within one step, assuming that flow cannot drive rain." in page.text
    assert "the direction is unclear" in page.upload("two.csv", make_contemporaneous_csv(1)).text


def test_new_file_resets_series_selection_and_shows_warnings(page):
    page.upload("one.csv", make_chain_csv()).set_value("multiselect", "Series to check", ["river", "lake"])
    assert "2 of the 3 series were checked" in page.text
    assert "river" not in str(page.app.query_params)
    page.upload("two.csv", make_chain_csv() + "oops,1,2\n0.5,2,1\n")
    assert f"{NAME} drives river" in page.text
    assert "Read 'oops' as missing" in page.text


def test_wide_table_requires_target(page):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(150, 160))).add_prefix("gauge ")
    frame = frame.assign(sea=frame["gauge 69"].shift() + frame["gauge 0"].shift(2))
    page.upload("wide.csv", frame.to_csv(index=False))
    assert "choose the series that you want to explain" in page.text
    assert "What drives sea?" in page.find_widget("selectbox", "Ask").options
    assert "gauge 69 drives sea, 1 step later." in page.set_value("selectbox", "Ask", "sea").text


def test_verdict_target_is_stored_in_url():
    page = PageDriver("verdict", system="timino_3", **{"timino_3.verdict_target": "Z"})
    assert "Y drives Z" in page.text
    assert "X drives Y" not in page.text
    assert page.query_params["timino_3.verdict_target"] == "Z"
