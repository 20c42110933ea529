"""Values written as beyond a detection limit."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import causal_core as cc
from causal_core.io.time_index import DETECTION_LIMITS_ATTR

DAYS = pd.date_range("2020-01-01", periods=6).strftime("%Y-%m-%d")
VALUES = ["5.5", "<4", "7", "> 90", "6.25", "≤4"]
LIMITS = {"below": [4.0], "above": [90.0]}


def write_csv(**columns):
    return pd.DataFrame(columns).to_csv(index=False)


def test_censored_values_are_read_at_their_limits():
    frame = cc.read_table(write_csv(date=DAYS, y=VALUES)).frame
    assert frame.y.tolist() == [5.5, 4, 7, 90, 6.25, 4]
    assert frame.attrs[DETECTION_LIMITS_ATTR] == {"y": LIMITS}


def test_words_override_limit():
    frame = cc.read_table(write_csv(date=DAYS, y=VALUES), words={"<4": 2, "≤4": None}).frame
    np.testing.assert_array_equal(frame.y, [5.5, 2, 7, 90, 6.25, np.nan])
    assert frame.attrs[DETECTION_LIMITS_ATTR]["y"]["below"] == []


def test_column_of_classes_is_no_series():
    text = write_csv(date=DAYS, x=range(6, 0, -1), y=[3, 1, 4, 1, 5, 9], age=["<5", ">65"] * 3)
    assert "age" not in cc.read_table(text).frame


def test_limits_follow_pivot():
    text = write_csv(date=[*DAYS, *DAYS], site=["north"] * 6 + ["south"] * 6, value=VALUES + VALUES[::-1])
    assert cc.read_table(text, pivot="site").frame.attrs[DETECTION_LIMITS_ATTR] == {
        "north": LIMITS,
        "south": LIMITS,
    }


def test_limits_follow_join(tmp_path):
    (tmp_path / "a.csv").write_text(write_csv(date=DAYS, x=[3, 1, 4, 1, 5, 9]))
    (tmp_path / "b.csv").write_text(write_csv(date=DAYS, y=VALUES), encoding="utf-8")
    assert cc.read_table([tmp_path / "a.csv", tmp_path / "b.csv"]).frame.attrs[DETECTION_LIMITS_ATTR] == {
        "y": LIMITS
    }


def test_total_effect_allows_for_censoring_in_file():
    rng = np.random.default_rng(0)
    x = lfilter([1], [1, -0.7], rng.normal(size=2000))
    y = 5.3 + lfilter([1], [1, -0.5], 0.8 * np.roll(x, 1) + rng.normal(size=2000))
    text = write_csv(x=x.round(3), y=np.where(y < 4, "<4", y.round(3).astype(str)))
    assert cc.check(cc.read_table(text)).links.total[0] == pytest.approx(1.6, rel=0.08)
