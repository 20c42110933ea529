"""Settings, uploads and downloads across the pages that analyse and teach."""

import numpy as np
import pandas as pd
import pytest

import causal_core as cc
from pages.ui.url_state import compress_text
from tests.pages.driver import PageDriver

pytestmark = pytest.mark.slow
DRIVEN_SYSTEM = cc.parse_system(
    "gas[t] = 0.7*gas[t-1] + normal()\nco2[t] = 0.5*co2[t-1] + gas[t-3] + 0.5*normal()"
)


def read_slider_values(page, *keys):
    return tuple(page.app.slider(key).value for key in keys)


def test_slider_updates_home_and_persists_across_pages():
    page = PageDriver("", L=200, E=2).set_value("slider", "coupled_logistic.beta_xy", 0.0)
    frame = cc.simulate("coupled_logistic", L=200, beta_xy=0.0)
    pair = cc.cross_map(frame.X, frame.Y, E=2)
    assert page.read_traces("convergence")[1][-1] == pytest.approx(pair.x_from_y)
    assert "In the equations, X drives Y." in page.text

    page.navigate_to("timino").navigate_to("data").navigate_to("cross_mapping")
    page.set_value("button_group", "source", "system")
    assert read_slider_values(page, "coupled_logistic.beta_xy", "E") == (0, 2)
    assert page.read_traces("series")[1] == pytest.approx(frame.Y.tolist())
    assert page.download("differences").delta_prime.iloc[-1] == pytest.approx(pair.delta_prime)


def test_upload_is_analysed_on_every_page_and_private_to_session():
    frame = cc.simulate(DRIVEN_SYSTEM, L=200)
    page = PageDriver("", source="data").upload("furnace.csv", frame.to_csv(index=False))
    assert "gas drives co2" in page.text
    skill = page.navigate_to("cross_mapping").read_traces("convergence")[1][-1]
    assert skill == pytest.approx(cc.cross_map(frame.gas, frame.co2, E=3).x_from_y)
    assert page.navigate_to("heat_maps").download("delta").delta.tolist() == pytest.approx(
        cc.sweep(frame, {"E": range(1, 11), "tau": range(1, 31)}).delta.tolist(), nan_ok=True
    )
    assert "gas" not in str(page.app.query_params)
    other_text = PageDriver("cross_mapping", source="data").text
    assert "furnace" not in other_text
    assert "co2" not in other_text


def test_invalid_input_is_reported_and_keeps_settings():
    page = PageDriver("cross_mapping", E=4, **{"coupled_logistic.beta_xy": 1, "coupled_logistic.beta_yx": 0})
    assert "The system diverges" in page.text
    page.set_value("button_group", "source", "data")
    for name, content, message in [
        ("empty.csv", "\n", "is empty"),
        ("single.csv", pd.DataFrame({"a": np.sin(np.arange(50))}).to_csv(index=False), "needs two"),
        ("short.csv", "a,b\n1,5\n7,2\n3,3\n2,9\n", "Too few rows"),
    ]:
        assert message in page.upload(name, content).text
    page.set_value("button_group", "source", "system")
    assert read_slider_values(page, "E", "coupled_logistic.beta_xy") == (4, 1)


def test_invalid_url_falls_back_to_defaults_with_warning():
    invalid_values = {"E": 999, "L": "1e99", "own.b": "nan", "libraries": "none"}
    oversized_text = compress_text("#" * 10**6)
    page = PageDriver("cross_mapping", system="own", equations=oversized_text, tau=1, **invalid_values)
    assert "equations cannot be used" in page.text
    assert "value for own.b, L, E, libraries is not allowed" in page.text
    assert read_slider_values(page, "E", "L", "own.b") == (3, 1000, 0.8)


def test_url_sets_observation_noise_of_built_in_system():
    page = PageDriver("cross_mapping", observation_noise=0.4, L=100)
    frame = cc.simulate("coupled_logistic", observation_noise=0.4, L=100)
    assert page.read_traces("series")[1] == pytest.approx(frame.Y.tolist())


def test_heat_map_code_reproduces_curve():
    page, namespace = (
        PageDriver("heat_maps", system="linear", detail="coarse", L=200, **{"linear:up": "-"}),
        {},
    )
    exec(page.app.code[-1].value, namespace)
    assert namespace["cells"].delta.tolist() == pytest.approx(page.read_traces("delta")[0])


def test_timino_downloads_match_undecided_model_and_url_restores_view():
    page = PageDriver("timino", system="timino_5", max_lag=2)
    assert "I do not know" in page.text
    assert set(page.download("timino")["answer"]) == {"undecided"}
    assert page.download("shifts")["corrected p, HSIC"].min() < 1e-6
    page.set_value("button_group", "model", "gam")
    curve = PageDriver("timino", **page.query_params, evidence="curves").download("curve_1")
    assert curve["effect on Y"].corr(curve["X at t − 1"] ** 2) > 0.95
    edges = PageDriver("timino", **page.query_params, evidence="time_graph").download("time_graph")
    assert ["X", "Y", 1] in edges.to_numpy().tolist()


def test_five_steps_lesson_updates_and_is_restored_from_url():
    page = PageDriver("lessons").click("Next lesson")
    assert "because X drives Y" in page.text
    initial_weights = page.download("five-steps_2")
    page.set_value("slider", "five-steps.time", 152).set_value("toggle", "Estimate Y from X instead", True)
    weights = page.download("five-steps_2")
    assert set(weights.time) != set(initial_weights.time)
    assert weights.weight.sum() == pytest.approx(1)
    assert page.read_traces("five-steps_2")[0] == pytest.approx(weights.weight.tolist())
    assert f"X at time 152 looks most like it did at times {weights.time[0]}," in page.text
    assert PageDriver("lessons", **page.query_params).text == page.text
