"""Home, cross-mapping and heat maps."""

import re
import sys

import numpy as np
import pytest
from playwright.sync_api import expect

import causal_core as cc
from causal_core.simulation.latex import render_latex
from tests.browser.dashboard import run_server

DRIVEN_SYSTEM = cc.parse_system(
    "gas[t] = 0.7*gas[t-1] + normal()\nco2[t] = 0.5*co2[t-1] + gas[t-3] + 0.5*normal()"
)


def test_heat_map_uses_latest_slider_value_and_click_opens_cell(app):
    app.open("heat_maps?detail=coarse&L=100")
    app.locate_slider("coupled_logistic.r_y").focus()
    for _ in range(4):  # each move arrives while the last is still being computed
        app.page.keyboard.press("ArrowRight")
        app.page.wait_for_timeout(250)
    app.wait_until_idle()
    steps = np.linspace(0, 1, 21).round(2)
    cells = cc.sweep("coupled_logistic", {"beta_xy": steps, "beta_yx": steps}, L=100, E=3, r_y=3.74)
    plotted = np.array(app.read_traces("delta_prime", "z")[0], dtype=float)
    assert plotted.T.ravel() == pytest.approx(cells.delta_prime.to_numpy(), nan_ok=True)
    assert f"{cells.delta.isna().sum()} grey: the system diverges" in app.text

    area = app.locate_plot("delta").locator(".nsewdrag").bounding_box()
    app.page.mouse.move(area["x"] + area["width"] * 2.5 / 21, area["y"] + area["height"] * 8.5 / 21)
    expect(app.locate_plot("delta").locator(".hovertext")).to_contain_text("Δ =")
    app.page.mouse.down()
    app.page.mouse.up()
    expect(app.locate_plot("differences")).to_be_visible()
    app.wait_until_idle()
    assert (
        app.read_slider_value("coupled_logistic.beta_xy"),
        app.read_slider_value("coupled_logistic.beta_yx"),
    ) == (0.1, 0.6)
    clicked = cells.query("beta_xy == 0.1 and beta_yx == 0.6").delta.item()
    assert app.read_traces("differences")[1][-1] == pytest.approx(clicked)


def test_column_names_are_escaped(app):
    names = ["**b** <i>i</i> :red[r] $x$", "=1+1 ![](http://127.0.0.1:9/a) www.example.com"]
    app.open("cross_mapping?source=data").upload(
        "names.csv", cc.simulate(DRIVEN_SYSTEM, L=99).set_axis(names, axis=1).to_csv(index=False)
    )
    assert all(name in app.text and name in app.locate_plot("convergence").text_content() for name in names)
    assert app.page.get_by_test_id("stMain").locator("a[href*=example], img").count() == 0
    assert app.download("series").columns[-1] == "'" + names[1]


def test_every_built_in_system_renders_as_latex(app, tmp_path):
    lines = [f"st.latex({render_latex(system)!r})" for system in cc.built_in_systems().values()]
    (tmp_path / "all.py").write_text("\n".join(["import streamlit as st", "st.header('All')", *lines]))
    command = [sys.executable, "-m", "streamlit", "run", tmp_path / "all.py", "--server.port={port}"]
    with run_server(*command, "--server.headless=true") as base_url:
        page = app.reset(base_url).open().page
        expect(page.locator(".katex-display")).to_have_count(len(lines))
        assert not page.locator(".katex-error").count()


def test_stop_marks_heat_map_partial_and_computation_resumes(app):
    app.page.goto(f"{app.address}/heat_maps?detail=fine&L=5000&E=10&observation_noise=0.4")
    app.page.get_by_text("Partial:").first.wait_for(timeout=120_000)
    assert app.page.get_by_role("slider").count()
    assert app.page.get_by_text("Stopped.").is_hidden()

    def stop_computation():
        app.page.get_by_role("button", name="Stop").click()
        page_text = app.wait_until_idle().text
        assert "Stopped. The picture is partial." in page_text
        assert " left" not in page_text
        completed_count = re.search(r"Partial: ([\d,]+) of 10,201", page_text)[1]
        return int(completed_count.replace(",", "")), page_text

    completed_count, page_text = stop_computation()
    assert int(re.search(r"So far.* of ([\d,]+) cells|no cell", page_text)[1] or 0) <= completed_count
    app.page.get_by_role("button", name="Go on").click()
    expect(app.page.get_by_text(f"Partial: {completed_count} of")).to_have_count(0)
    assert stop_computation()[0] > completed_count


def test_method_map_cell_opens_scored_method_and_model(app):
    disabled_methods = "".join(
        f"&map_{name}=false" for name in ("verdict", "delta", "delta_prime", "tested_ccm")
    )
    ranges = "&timino_3.b.range=1.45&timino_3.b.range=1.5&timino_3.sigma.range=0.5&timino_3.sigma.range=0.55"
    app.open(f"method_map?system=timino_3&seeds=2&L=500{disabled_methods}{ranges}")
    assert (
        app.download("methods").query("method == 'timino' and b == 1.5 and sigma == 0.55").right.item() == 1
    )
    area = app.locate_plot("methods").locator(".nsewdrag").first.bounding_box()
    app.page.mouse.click(area["x"] + area["width"] * 0.75, area["y"] + area["height"] * 0.25)
    app.page.wait_for_url("**/timino?*model=gam*")
    assert (
        app.wait_until_idle().read_slider_value("timino_3.b"),
        app.read_slider_value("timino_3.sigma"),
    ) == (1.5, 0.55)
    assert "X drives Y" in app.text
    assert "I do not know" not in app.text
