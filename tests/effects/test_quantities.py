"""Sizes and durations on the scale on which the series were prepared."""

import numpy as np
import pandas as pd
import pytest

import causal_core as cc
from causal_core.effects.quantities import convert_sizes, format_duration, format_levels, format_number
from causal_core.effects.wording import describe_total
from causal_core.preprocessing.scale import Scale, store_scales
from tests.effects.simulators import fit_total, simulate_first_order


@pytest.mark.parametrize(
    ("value", "expected"), [(-0.04081, "−0.0408"), (1234.5, "1,230"), (-0.0, "0"), (2.5e-7, "2.5e−07")]
)
def test_number_has_three_significant_digits(value, expected):
    assert format_number(value) == expected


def test_close_levels_stay_distinct():
    assert format_levels([1012.5, 1013.4], 0.9) == ["1,012.5", "1,013.4"]


@pytest.mark.parametrize(
    ("steps", "step_label", "expected"),
    [
        (3, "", "3 steps"),
        (3, "30 minutes", "90 minutes"),
        (2, "1,001 seconds", "33 minutes"),
        (66, "1 month", "5.5 years"),
    ],
)
def test_duration_is_in_real_time(steps, step_label, expected):
    assert format_duration(steps, step_label) == expected


def test_elasticity_is_percent_per_percent():
    logarithmic = Scale("x", ("log",))
    assert convert_sizes(np.array(2.0), logarithmic, logarithmic) == pytest.approx(100 * (1.01**2 - 1))


def test_preparation_records_each_transform():
    frame = pd.DataFrame({"a": [1.0, 2, 4], "b": [0.0, 1, 5], "c": [3.0, 1, 2]})
    prepared = cc.prepare(cc.prepare(frame, log=["a", "b"]), difference=["a"]).frame
    assert [Scale.from_frame(prepared, name).transforms for name in "abc"] == [
        ("log", "difference"),
        ("log1p",),
        (),
    ]


def test_censoring_survives_logarithm():
    frame = pd.DataFrame({"a": [4.0, 7, 4, 9]})
    store_scales(frame, [Scale("a", lower_limits=(4.0,))])
    logged = cc.prepare(frame, log=True).frame
    assert Scale.from_frame(logged, "a").find_censoring(logged.a.to_numpy()).tolist() == [-1, 0, -1, 0]


def test_logarithmic_effect_is_worded_in_percent():
    frame = simulate_first_order()
    total = fit_total(cc.prepare(frame.assign(y=np.exp(frame.y / 100)), log="y").frame)
    assert f"{100 * np.expm1(total.overall.total.size):.3g}%" in describe_total(total)
