"""Each option is applied, or rejected with its cause."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import causal_core as cc
from causal_core.preprocessing.columns import validate_columns
from tests.io.test_time_axis import HOURS, format_csv, make_measurements

DAILY_TEXT = format_csv(date=pd.date_range("2020-01-01", periods=30))


def measure_segment_lengths(frame):
    is_complete = ~np.isnan(validate_columns(frame).values).any(axis=1)
    return np.diff(np.flatnonzero(np.diff(is_complete, prepend=False, append=False)))[::2].tolist()


@pytest.mark.parametrize(
    ("source", "options"),
    [
        (DAILY_TEXT, {"pool": True}),
        (DAILY_TEXT, {"sheet": "Lake"}),
        (DAILY_TEXT, {"member": "lake.csv"}),
        (DAILY_TEXT, {"groups": "run"}),
        (DAILY_TEXT, {"time": ["date", "x"]}),
        (DAILY_TEXT, {"keep": "date", "time": "date"}),
        (DAILY_TEXT.replace("\n2020-01-09", "\n\n2020-01-09"), {"blank_lines": "break"}),
        ("x,y\n1,5\n7,2\n3,4\n", {"timezone": "UTC"}),
        ("x,y\n1,5\n7,2\n3,4\n", {"words": {"7": None}}),
        (DAILY_TEXT, {"timezone": "Middle/Earth"}),
        (make_measurements(9), {"header_line": 2}),
        (make_measurements(9).to_parquet(), {"separator": "tab"}),
        (make_measurements(9).to_json(orient="records").encode(), {"footer_lines": 1}),
        (cc.read_table(DAILY_TEXT), {"missing": [1]}),
    ],
    ids=lambda value: next(iter(value)) if isinstance(value, dict) else "",
)
def test_inapplicable_option_is_rejected_by_name(source, options):
    with pytest.raises(cc.InputError, match=f"^{next(iter(options))} cannot be"):
        cc.read_table(source, **options)


def test_option_in_join_needs_only_one_file():
    frame = make_measurements(30).add_prefix("other ").assign(date=pd.date_range("2020-01-01", periods=30))
    assert cc.read_table([DAILY_TEXT, frame], separator="comma").frame.shape == (30, 4)


@pytest.mark.parametrize("name", ["sample", "tank", "Versuch"])
def test_groups_are_pooled_under_any_name(name):
    text = format_csv(**{name: np.repeat(range(1, 9), 12)}, month=[*range(1, 13)] * 8)
    assert cc.read_table(text).needs_a_choice
    frame = cc.read_table(text, pool=True).frame
    assert list(frame) == ["x", "y"]
    assert measure_segment_lengths(frame) == [12] * 8


def test_pooled_waves_break_at_skipped_year():
    text = format_csv(id=np.repeat(range(5), 4), year=[2003, 2004, 2005, 2007] * 5)
    assert measure_segment_lengths(cc.read_table(text, pool=True).frame) == [3, 1] * 5


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("beep", {}),
        ("beep", {"groups": "subject", "time": ["day", "beep"]}),
        ("slot", {"groups": "subject", "time": ["slot", "day"]}),
    ],
)
@pytest.mark.parametrize("days", [range(1, 5), pd.date_range("2020-01-20", periods=4).date])
def test_diary_breaks_overnight(name, options, days):
    diary = pd.MultiIndex.from_product([[1, 2, 3], days, range(1, 7)], names=["subject", "day", name])
    frame = cc.read_table(format_csv(**diary.to_frame()), pool=True, **options).frame
    assert_array_equal(frame, make_measurements(72))
    assert measure_segment_lengths(frame) == [6] * 12


@pytest.mark.parametrize("columns", [{"hour": HOURS.hour}, {"clock": HOURS.strftime("%H:%M")}])
def test_numbered_days_with_hours_continue_overnight(columns):
    text = format_csv(day=np.arange(100) // 24, **columns)
    assert measure_segment_lengths(cc.read_table(text, time=["day", *columns]).frame) == [100]
