"""A user's system on the pages, including parameter names that collide with settings."""

from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

import causal_core as cc
from pages.ui.url_state import compress_text

pytestmark = pytest.mark.slow
NAMES = ["L", "seed", "tau", "lambda", "system", "function", "progress", "observation_noise", "delta"]
TEXT = "\n".join(f"param {name} = 0.25 in [0, 1]" for name in NAMES) + (
    f"\ncause[t] = L*cause[t-1] + normal()\nE[t] = ({' + '.join(NAMES[1:])})*cause[t-1] + normal()"
)


def run_page(page, text, **query_params):
    app = AppTest.from_file(Path(__file__).parents[2] / "app.py", default_timeout=120)
    app.switch_page(f"pages/{page}.py")
    app.query_params.update({"system": "own", "equations": compress_text(text), **query_params})
    assert not app.run().exception
    return app


def test_url_and_code_separate_user_parameters_from_settings():
    query_params = {"L": "200", "own.L": "0.5", "seed": "3", "own.seed": "0.75", "own.progress": "1"}
    app, namespace = run_page("your_system", TEXT, **query_params), {}
    exec(app.code[-1].value, namespace)
    expected = cc.simulate(cc.parse_system(TEXT), L=200, L_=0.5, seed=3, seed_=0.75, progress_=1)
    assert namespace["frame"].equals(expected)
    assert not app.error
    assert not app.warning
    labels = [slider.label for slider in app.slider]
    assert len(set(labels)) == len(labels)
    assert "τ · Your parameter" in labels


@pytest.mark.parametrize("value", ["1.5", "2000", "0"])
def test_invalid_lag_error_names_its_line(value):
    app = run_page("your_system", f"A[t] = normal()\nparam d = {value}\nB[t] = A[t-d]")
    assert app.error[0].value.startswith("Line 2")
