"""Links, typed systems and the code that reproduces a view."""

from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest
from playwright.sync_api import expect

import causal_core as cc
from tests.browser.dashboard import run_server

USER_SYSTEM_TEXT = (
    "param gain = 1.5 in [0, 2]\nrain[t] = 0.5*rain[t-1] + normal()\nriver[t] = gain*rain[t-1] + normal()"
)
# Links as users have saved them. Each must show these settings in every release.
SAVED_LINKS = {
    "cross_mapping?system=rl_circuit&rl_circuit.Omega=0.8&L=300&E=2&tau=2&lag=-1&standardize=false": (
        "rl_circuit",
        {"Omega": 0.8, "R": 5, "ell": 10, "dt": 1, "L": 300},
        {"E": 2, "tau": 2, "lag": -1, "standardize": False},
    ),
    "cross_mapping?system=own&own.gain=0.5&seed=3&equations="
    "eNorSCxKzFVIT8zMU7BVMNQzVQAyog10FIxiuYqAgtElsUBxAz1TLQhP1zBWQVshL78oNzFHQ5OrKLMstQiiBmQEVkUAstweDw": (
        cc.parse_system(USER_SYSTEM_TEXT),
        {"gain": 0.5, "L": 1000, "seed": 3},
        {"E": 3},
    ),
}


def execute_displayed_code(app):
    app.page.get_by_text("Reproduce this in Python").click()
    namespace = {}
    exec(app.page.get_by_test_id("stCode").last.text_content(), namespace)
    return namespace


@pytest.mark.parametrize("path", SAVED_LINKS, ids=["built-in", "typed"])
def test_saved_url_reproduces_chart_as_first_request(app, path):
    system, settings, options = SAVED_LINKS[path]
    with run_server() as base_url:
        app.reset(base_url).open(path)
        pair = cc.cross_map(*cc.simulate(system, **settings).to_numpy().T, **options)
        assert app.read_traces("differences")[3][-1] == pytest.approx(pair.delta_prime)
        expect(app.page.get_by_text("Check my data").first).to_be_visible()


def test_user_system_applies_to_all_pages_and_is_stored_in_url(app):
    app.open("your_system")
    editor = app.page.get_by_label("Equations")
    editor.fill(USER_SYSTEM_TEXT.replace("gain*", "gain "))
    app.click("Run")
    assert "Line 3" in app.text
    assert "gain rain" in editor.input_value()
    editor.fill(USER_SYSTEM_TEXT)
    app.click("Run").move_slider("own.gain", -5)
    assert "rain drives river" in app.text
    with app.page.expect_download() as download_info:
        app.page.get_by_role("button", name="Save").click()
    assert Path(download_info.value.path()).read_text() == "format 1\n" + USER_SYSTEM_TEXT

    app.navigate_to("Cross-mapping").move_slider("tau", 1)
    traces = app.read_traces("convergence")
    assert execute_displayed_code(app)["curve"].summary().x_from_y.tolist() == pytest.approx(traces[1])
    path, gain = app.page.url.removeprefix(app.address + "/"), app.read_slider_value("own.gain")
    app.reset(app.address).open(path)
    assert app.read_traces("convergence") == traces
    assert app.read_slider_value("own.gain") == gain < 1.5


def test_url_and_settings_survive_menu_and_back_button(app):
    app.open("heat_maps?detail=coarse&L=200&tau=2&squared=false")
    assert (app.read_slider_value("L"), app.read_slider_value("tau")) == (200, 2)
    app.navigate_to("Cross-mapping")
    address = f"{app.address}/cross_mapping?system=coupled_logistic&L=200&tau=2&squared=false"
    assert app.page.url == address
    app.navigate_to("Lessons").page.go_back()
    assert app.wait_until_idle().page.url == address
    assert app.read_slider_value("tau") == 2


def test_back_and_forward_restore_each_view(app):
    app.open("heat_maps?system=linear&detail=coarse&L=200").move_slider("tau", 1)
    first_url, traces = app.page.url, app.read_traces("delta")
    app.navigate_to("TiMINo").select_option("system", "TiMINo 2").move_slider("L", 2)
    second_url = app.page.url
    app.page.go_back()
    assert app.wait_until_idle().page.url == first_url
    assert app.read_traces("delta") == traces
    app.page.go_forward()
    assert app.wait_until_idle().page.url == second_url
    assert app.read_slider_value("L") == 300


def test_open_tab_keeps_view_after_server_restart(app):
    with run_server() as base_url:
        app.reset(base_url).open("cross_mapping?L=200&tau=3").move_slider("tau", -1).move_slider("L", 1)
    with run_server(port=urlsplit(base_url).port):
        app.page.wait_for_selector("[data-test-connection-state=CONNECTED]", timeout=90_000)
        app.wait_until_idle().move_slider("E", 1)
        assert (app.read_slider_value("tau"), app.read_slider_value("L"), app.read_slider_value("E")) == (
            2,
            250,
            4,
        )


def test_server_listens_on_one_loopback_address_only(server):
    port = urlsplit(server).port
    listening_hosts = {
        connection.laddr.ip
        for process in psutil.Process().children()
        if f"--server.port={port}" in process.cmdline()
        for connection in process.net_connections()
        if connection.status == psutil.CONN_LISTEN and connection.laddr.port == port
    }
    assert listening_hosts == {"127.0.0.1"}
