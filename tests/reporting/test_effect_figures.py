"""The figures of effects show the numbers of their results."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from numpy.testing import assert_allclose

import causal_core as cc
from causal_core.effects.robustness import Variant, tabulate_variants
from causal_core.reporting.effect_figures import plot_effect_result
from causal_core.stats.sandwich import NAN_ESTIMATE, Estimate

NAME = "<b>rain</b>"


@pytest.fixture(scope="module")
def verdict():
    frame = cc.simulate(
        cc.parse_system("x[t] = normal()\ny[t] = 0.5*y[t-1] + 0.1*x[t-1] + 0.05*normal()"), L=500
    )
    frame = frame.assign(y=np.exp(frame.y)).rename(columns={"x": NAME})
    return cc.check(cc.prepare(frame.set_axis(pd.date_range("2020", periods=500)), log="y"))


def plot_validated(result):
    return go.Figure(plot_effect_result(result).to_dict())


def test_step_response_of_logarithm_is_in_percent(verdict):
    figure = plot_validated(verdict.total(NAME, "y"))
    assert_allclose(
        plot_effect_result(verdict.total(NAME, "y")).data[1].y,
        100 * np.expm1(verdict.response(NAME, "y", kind="step")["size"]),
    )
    assert "&#37;" in figure.layout.yaxis.title.text


def test_stacked_parts_sum_to_series(verdict):
    series, baseline, *layers = plot_effect_result(verdict.decompose("y")).data
    assert_allclose(baseline.y + sum(layer.y for layer in layers), series.y)


def test_driver_name_is_escaped(verdict):
    assert plot_validated(verdict.decompose("y")).data[2].name.startswith("&lt;b&gt;")


@pytest.mark.parametrize(("shift", "expected"), [(0, 3), (3, 4)])
def test_scenario_marks_extrapolation(verdict, shift, expected):
    assert (
        len(plot_validated(verdict.predict_scenario("y", changes={NAME: verdict.frame[NAME] + shift})).data)
        == expected
    )


def test_robustness_highlights_variants_that_differ():
    variants = [
        Variant("none", "as it was run", True, Estimate(2, 1.8, 2.2)),
        Variant("trend", "halved", True, Estimate(1, 0.7, 1.3)),
        Variant("period", "noisy", True, Estimate(1, -1, 3)),
        Variant("scale", "reversed", True, Estimate(-1, -1.5, -0.5)),
        Variant("method", "undecided", None, NAN_ESTIMATE),
    ]
    table = tabulate_variants(variants, "x", "y")
    plot_validated(table)
    assert table.differs.tolist() == ["", "size", "", "sign", ""]
    assert plot_effect_result(table).data[1].y.tolist() == [1, 3]
