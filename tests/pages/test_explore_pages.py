"""The content of the home, cross-mapping and map pages. tests/browser has the tests that need a browser."""

import base64
import json
from pathlib import Path

import numpy as np
import pytest
from streamlit.testing.v1 import AppTest

import causal_core as cc
from pages.ui.session import TabSession
from pages.ui.url_state import compress_text

pytestmark = pytest.mark.slow
APP_PATH = Path(__file__).parents[2] / "app.py"
COLLIDING_NAMES_SYSTEM = """param delta = 0.5 in [0, 0.95] step 0.05
param method = 0.5 in [0, 1] step 0.5
param tau = 1 in [0.5, 1] step 0.5
X[t] = delta*X[t-1] + tau*normal()
Y[t] = method*X[t-1] + normal()"""
FAST_METHODS_ONLY = dict.fromkeys(["map_verdict", "map_tested_ccm", "map_timino", "map_var_lingam"], "false")


def open_page(page, **query_params):
    app = AppTest.from_file(APP_PATH, default_timeout=120)
    app.session_state["tab_session"] = TabSession()
    app.session_state["tab_session"].is_identified = True  # AppTest has no browser tab for the handshake
    if page:
        app.switch_page(f"pages/{page}.py")
    app.query_params.update(
        {
            key: list(map(str, value)) if isinstance(value, list) else str(value)
            for key, value in query_params.items()
        }
    )
    app.run()
    assert not app.exception
    return app


def read_text(app):
    elements = [*app.markdown, *app.caption, *app.warning, *app.error]
    return "\n".join(element.value for element in elements).replace("\\", "").replace("\u2060", "")


def read_trace(app, trace, field):
    values = json.loads(app.get("plotly_chart")[0].proto.spec)["data"][trace][field]
    return np.frombuffer(base64.b64decode(values["bdata"]), values["dtype"])


def test_home_grades_each_answer_and_explains_failure():
    text = read_text(open_page("", system="timino_5", L=400))
    assert "X drives Y. :green-badge[right]" in text
    assert "With smooth curves" in text
    assert "reads as “Y drives X” :red-badge[wrong] The sign's rule assumes exact dynamics" in text


def test_home_falls_back_to_timino_example_without_noise():
    text = read_text(open_page("", L=200))
    assert "On its own example: :green-badge[right]" in text
    assert "needs noise" in text


def test_prefix_library_caption_matches_chart():
    app = open_page("cross_mapping", libraries="first", L=200)
    curve = read_trace(app, 1, "y")
    assert f"ρ = {curve[-1]:.2f}, against {curve[0]:.2f} with".replace("-", "−") in read_text(app)
    assert "only the first L values" in read_text(app)


def test_url_restores_surrogate_test_and_period():
    app = open_page("cross_mapping", system="shared_season", L=200, test_surrogates="true", period=7)
    frame = cc.simulate("shared_season", L=200)
    assert f"**{cc.tested_cross_map(frame.X, frame.Y, period=7).answer}** :" in read_text(app)
    assert app.number_input("period").value == 7


def test_short_series_reports_required_length():
    assert "need at least 283" in read_text(open_page("cross_mapping", E=10, tau=30, L=100))


def test_url_opens_3d_manifolds():
    charts = open_page("cross_mapping", solid="true", L=100).get("plotly_chart")
    assert any("scatter3d" in chart.proto.spec for chart in charts)


@pytest.mark.parametrize(("page", "trace"), [("heat_maps", 0), ("method_map", 4)])
def test_map_covers_full_range_of_parameters_with_reserved_names(page, trace):
    app = open_page(
        page,
        system="own",
        equations=compress_text(COLLIDING_NAMES_SYSTEM),
        detail="coarse",
        L=100,
        seeds=1,
        **FAST_METHODS_ONLY,
    )
    assert read_trace(app, trace, "x")[[0, -1]].tolist() == [0, 0.95]
    assert read_trace(app, trace, "y").tolist() == [0, 0.5, 1]
    namespace = {}
    exec(app.code[-1].value, namespace)
    assert namespace["cells"].columns.is_unique


def test_map_without_results_reports_reason():
    app = open_page("heat_maps", system="linear", detail="coarse", L=50, E=10, tau=30)
    assert app.warning[0].value.startswith("Every cell is grey: too few rows")
    app = open_page("method_map", system="linear", detail="coarse", L=100, seeds=1, **FAST_METHODS_ONLY)
    assert "**Granger is grey throughout.** 'X' is deterministic" in read_text(app)


def test_method_map_runs_optional_methods_on_request():
    app = open_page("method_map", system="timino_5", detail="coarse", L=100, seeds=1, **FAST_METHODS_ONLY)
    assert "Phase slope index" not in app.get("plotly_chart")[0].proto.spec
    app.checkbox("map_phase_slope").check().run()
    assert "Phase slope index" in app.get("plotly_chart")[0].proto.spec
