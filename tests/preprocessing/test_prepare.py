"""Each preparation step, the advice that suggests it, and the CSV export."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import causal_core as cc
from causal_core.preprocessing.advice import suggest_preparation
from causal_core.preprocessing.codes import Problem
from causal_core.preprocessing.examples import EXAMPLES
from causal_core.preprocessing.export import export_csv

NAN = np.nan


def make_series(values, index=None):
    return pd.DataFrame({"x": np.array(values, dtype=float)}, index=index)


def make_noise(row_count=240, step="MS"):
    index = pd.date_range("2000-01-01", periods=row_count, freq=step, name="date")
    return pd.DataFrame(
        np.random.default_rng(0).normal(size=(row_count, 3)), index=index, columns=list("xyz")
    )


def make_replicates(first, second):
    return pd.concat({"a": make_series(first), "b": make_series(second)}, names=["replicate", "t"])


def test_prepare_does_not_modify_input():
    frame = make_noise().abs().mask(make_noise() > 2)
    original = frame.copy()
    prepared = cc.prepare(frame, fill=1, log=["x"], deseason=["y"], detrend=["z"], difference=["x"])
    pd.testing.assert_frame_equal(frame, original)
    assert list(prepared.steps) == ["fill", "log", "deseason", "detrend", "difference"]
    pd.testing.assert_frame_equal(cc.prepare(frame).frame, original)


def test_prepare_selects_columns_and_time_range():
    frame = cc.prepare(make_noise(), columns=["z", "x"], start="2001-01-01", end="2001-12-31").frame
    assert_array_equal(frame, make_noise().loc["2001", ["z", "x"]])


def test_resampling_averages_and_keeps_gaps():
    frame = make_noise(24 * 9, "h").drop(pd.date_range("2000-01-04", periods=24, freq="h"))
    expected = frame.resample("D").mean().dropna()
    daily = cc.prepare(frame, resample="day").frame
    assert list(daily.index) == list(expected.index)
    assert_allclose(daily, expected)
    assert cc.prepare(make_replicates([1, 3, 5, 7], [2, 4]), resample=2).frame["x"].tolist() == [2, 6, 3]


def test_filling_is_limited_to_short_gaps_within_replicate():
    filled = cc.prepare(make_replicates([0, NAN, 2, NAN, NAN, 5, NAN], [9, NAN, 7]), fill=1).frame
    assert_array_equal(filled["x"], [0, 1, 2, NAN, NAN, 5, NAN, 9, 8, 7])


@pytest.mark.parametrize("step", ["B", "MS", "h"])
def test_filling_restores_skipped_times(step):
    complete = make_series(range(40), make_noise(40, step).index)
    filled = cc.prepare(complete.drop(complete.index[[4, 5, 20, 21, 22]]), fill=2).frame
    pd.testing.assert_frame_equal(filled, complete.drop(complete.index[20:23]), check_freq=False)


def test_differencing_and_detrending_apply_within_replicate():
    frame = make_replicates([1, 3, 5, 7], [100, 90, NAN, 70])
    assert_array_equal(cc.prepare(frame, difference=["x"]).frame["x"], [NAN, 2, 2, 2, NAN, -10, NAN, NAN])
    assert_allclose(cc.prepare(frame, detrend=["x"]).frame["x"].dropna(), 0, atol=1e-12)


def test_deseasoning_keeps_phase_across_gaps_and_preserves_trend():
    trend = np.arange(120) / 10
    cycle = np.random.default_rng(0).normal(size=12)
    frame = make_series(trend + np.tile(cycle - cycle.mean(), 10), make_noise(120).index)
    rows = np.delete(np.arange(120), [5, 6, 7, 50])
    assert_allclose(
        cc.prepare(frame.iloc[rows], deseason=["x"], period=12).frame["x"], trend[rows], atol=1e-9
    )


def test_log_adds_one_only_if_minimum_is_zero():
    assert_allclose(cc.prepare(make_series([1, np.e]), log=["x"]).frame["x"], [0, 1])
    assert_allclose(cc.prepare(make_series([0, np.e - 1]), log=["x"]).frame["x"], [0, 1])


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"log": ["x"]}, "negative"),
        ({"detrend": ["w"]}, "cannot be 'w'"),
        ({"start": "2090"}, "No row"),
        ({"start": "soon"}, "not a time like"),
        ({"resample": 3}, "Choose from"),
        ({"deseason": ["x"], "period": 200}, "two cycles"),
    ],
)
def test_invalid_step_raises_input_error(options, expected_message):
    with pytest.raises(cc.InputError, match=expected_message):
        cc.prepare(make_noise(), **options)


def test_white_noise_gets_no_advice():
    assert suggest_preparation(make_noise()) == []
    assert suggest_preparation(make_noise().reset_index(drop=True)) == []
    assert suggest_preparation(make_noise().set_axis(pd.MultiIndex.from_product([range(60), range(4)]))) == []


@pytest.mark.parametrize(
    ("problem", "frame"),
    [
        (Problem.TREND, make_noise().assign(x=lambda frame: frame.x + np.arange(240) / 30)),
        (Problem.DRIFT, make_noise().assign(x=lambda frame: (frame.x + 0.3).cumsum())),
        (
            Problem.SEASONALITY,
            make_noise().assign(x=lambda frame: frame.x + 3 * np.sin(frame.index.month * np.pi / 6)),
        ),
        (
            Problem.SEASONALITY,
            make_noise(1500, "D").assign(x=lambda frame: frame.x + 3 * np.sin(np.arange(1500) / 58.13)),
        ),
        (
            Problem.SEASONALITY,
            make_noise().reset_index(drop=True).assign(x=lambda frame: frame.x + 3 * np.sin(frame.index)),
        ),
        (
            Problem.DRIFT,
            make_noise(2000, "h").assign(
                x=lambda frame: np.r_[frame.x[:1000].cumsum(), frame.x[:1000].cumsum()[::-1]]
            ),
        ),
        (Problem.HEAVY_TIES, make_noise().assign(x=lambda frame: frame.x.clip(lower=0.5))),
        (Problem.TOO_FEW_POINTS, make_noise().assign(x=lambda frame: frame.x.where(frame.x > 1))),
        (
            Problem.IRREGULAR_SAMPLING,
            make_noise(900).set_axis(np.random.default_rng(0).exponential(size=900).cumsum()),
        ),
    ],
)
def test_problem_is_detected_and_removed_by_its_remedy(problem, frame):
    (advice,) = suggest_preparation(frame)
    assert advice.problem is problem
    assert suggest_preparation(cc.prepare(frame, **advice.changes).frame) == []


@pytest.mark.parametrize("example", EXAMPLES.values(), ids=EXAMPLES)
def test_example_round_trips_through_csv_export(example):
    frame = cc.read_table(example.content(), pool=example.pooled).frame
    assert frame.shape[1] >= 2
    pd.testing.assert_frame_equal(cc.read_table(export_csv(frame), pool=example.pooled).frame, frame)


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-A1", "@SUM(A1)", " =1", "\t=1", "a;=1", "a\r=1"])
def test_export_escapes_formulas(text):
    frame = pd.DataFrame({text: [-1.5], "label": pd.Categorical([text])}, index=pd.Index([text], name=text))
    exported = export_csv(frame).decode()
    for separator in ",;":
        cells = [
            cell for row in csv.reader(io.StringIO(exported, newline=""), delimiter=separator) for cell in row
        ]
        assert [cell for cell in cells if cell.lstrip().startswith(tuple("=+-@"))] in ([], ["-1.5"])
    assert ",-1.5," in exported
