"""Series that are measured less often than the others, however their gaps were filled."""

import numpy as np
import pandas as pd
import pytest
from scipy.interpolate import CubicSpline
from scipy.signal import lfilter

import causal_core as cc
from causal_core.preprocessing.interpolation import (
    estimate_resolution,
    find_forward_filled_rows,
    find_interpolated_rows,
)
from causal_core.preprocessing.spline_knots import find_spline_knots
from tests.verdict.systems import check_tables, count_outcomes, simulate_pair


def fill_by_spline(series):
    rows = np.flatnonzero(series.notna())
    return pd.Series(
        CubicSpline(rows, series.iloc[rows], extrapolate=False)(np.arange(len(series))), series.index
    )


def build_daily_pair(rng, row_count=1400):
    x, y = simulate_pair(rng, (row_count,))
    return pd.DataFrame({"X": x, "Y": y}, pd.date_range("2015-01-05", periods=row_count))


FILLS = {
    "gaps": lambda series: series,
    "prepare": lambda series: cc.prepare(series.to_frame(), fill=6).frame.iloc[:, 0],
    "line": lambda series: series.interpolate(),
    "rounded line": lambda series: series.interpolate().round(2),
    "spline": fill_by_spline,
    "rounded spline": lambda series: fill_by_spline(series).round(2),
    "forward": lambda series: series.ffill(),
}


@pytest.mark.parametrize("fill", FILLS.values(), ids=FILLS)
def test_weekly_samples_of_effect_keep_their_arrow(fill):
    def build_table(rng):
        frame = build_daily_pair(rng)
        return frame.assign(Y=fill(frame.Y.where(frame.index.day_of_week == 0)))

    assert [verdict.edges for verdict in check_tables(build_table, 2)] == [{("X", "Y")}] * 2


@pytest.mark.parametrize("frequency", ["W-MON", "MS"])
@pytest.mark.parametrize(
    "fill",
    [
        FILLS["gaps"],
        FILLS["forward"],
        lambda series: series.bfill(),
        FILLS["spline"],
        FILLS["rounded spline"],
    ],
    ids=["gaps", "forward", "backward", "spline", "rounded spline"],
)
def test_period_mean_is_linked_and_not_taken_for_cause(frequency, fill):
    def build_table(rng):
        frame = build_daily_pair(rng, 2000)
        means = frame.Y.resample(frequency, label="left", closed="left").mean()
        return frame.assign(Y=fill(means.reindex(frame.index)))

    verdicts = check_tables(build_table, 3)
    assert count_outcomes(verdicts, "no evidence", "unsuitable") == 0
    assert not any(("Y", "X") in verdict.edges for verdict in verdicts)


def test_mean_of_cause_stamped_at_period_end_is_not_taken_for_effect():
    def build_table(rng):
        frame = build_daily_pair(rng, 3000)
        return frame.assign(X=frame.X.resample("ME").mean().reindex(frame.index))

    assert not any(("Y", "X") in verdict.edges for verdict in check_tables(build_table, 4))


def test_input_that_is_set_at_regular_steps_keeps_its_arrow():
    rng = np.random.default_rng(0)
    x = rng.normal(size=150).repeat(8)
    frame = pd.DataFrame({"X": x, "Y": 2 * np.roll(x, 1) + rng.normal(size=len(x))})
    assert cc.check(frame).lags == {("X", "Y"): (1,)}


@pytest.mark.parametrize("decimals", [0, 1, 3, 12])
def test_measurements_are_not_taken_for_imputed_values(decimals):
    noise = np.random.default_rng(decimals).normal(size=3000)
    wave = 20 * np.sin(np.arange(3000) / 50)
    for series in (noise, noise.cumsum(), wave + noise / 10):
        assert find_interpolated_rows(series.round(decimals)).mean() < 0.005
        assert not find_forward_filled_rows(series.round(decimals)).any()


@pytest.mark.parametrize("period", [3, 7, 12])
@pytest.mark.parametrize("decimals", [1, 12])
def test_spline_knots_are_recovered(period, decimals):
    rows = np.arange(100 * period + 1)
    series = pd.Series(np.random.default_rng(0).normal(0, 3, len(rows))).where(rows % period == 0)
    is_interpolated = find_interpolated_rows(fill_by_spline(series).round(decimals).to_numpy())
    assert np.flatnonzero(~is_interpolated).tolist() == rows[::period].tolist()


@pytest.mark.parametrize("period", [8, 24, 61])
def test_smooth_series_have_no_spline_knots(period):
    wave = np.sin(2 * np.pi * np.arange(3000) / period)
    flow = lfilter([1], np.poly([0.9] * 5), np.random.default_rng(period).normal(size=3000))
    for series in (wave, wave.round(2), flow, wave + flow / flow.std()):
        assert not len(find_spline_knots(series, estimate_resolution(series)))
