"""Times with UTC offsets keep their local wall clock and their instants, alone and in joins."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import causal_core as cc
from causal_core.io.options import AmbiguousInputError
from tests.io.test_joins import make_series
from tests.io.test_time_axis import find_break_rows, format_csv

# Each period includes a change of the UTC offset.
PERIODS = [
    ("2021-03-13", "America/New_York"),
    ("2021-10-30", "Europe/Berlin"),
    ("2021-04-02", "Australia/Adelaide"),
]


def make_hours(start, timezone=None, row_count=72):
    return pd.date_range(start, periods=row_count, freq="h", tz=timezone)


@pytest.mark.parametrize(("start", "timezone"), PERIODS)
@pytest.mark.parametrize("date_format", ["%Y-%m-%dT%H:%M:%S%:z", "%Y-%m-%d %H:%M%z", "%d %b %Y %H:%M %z"])
def test_offsets_keep_wall_clock_and_even_spacing(start, timezone, date_format):
    times = make_hours(start, timezone)
    frame = cc.read_table(format_csv(time=[time.strftime(date_format) for time in times])).frame
    assert list(frame.index) == list(times)
    assert_array_equal(frame.index.hour, times.hour)
    assert find_break_rows(frame) == []


@pytest.mark.parametrize(
    "formats",
    [
        {"time": "%Y-%m-%d %H:%M %Z"},
        {"date": "%Y-%m-%d", "time": "%H:%M%z"},
        {"time": "%Y-%m-%d %H:%M", "tz_cd": "%Z"},
    ],
)
def test_offset_is_read_from_abbreviation_or_separate_column(formats):
    times = make_hours("2021-11-06", "America/Chicago")
    frame = cc.read_table(format_csv(**{name: times.strftime(text) for name, text in formats.items()})).frame
    assert list(frame.index) == list(times)
    assert_array_equal(frame.index.hour, times.hour)


def test_offsets_of_no_zone_keep_instants():
    times = make_hours("2021-01-01", "UTC")
    texts = [str(time.tz_convert("Asia/Tokyo" if row % 5 else "Etc/GMT+3")) for row, time in enumerate(times)]
    assert list(cc.read_table(format_csv(time=texts)).frame.index) == list(times)


@pytest.mark.parametrize("direction", [1, -1])
def test_timezone_option_resolves_repeated_hour(direction):
    times = make_hours("2021-10-30", "Europe/Berlin")
    text = format_csv(time=times.tz_localize(None)[::direction])
    assert list(cc.read_table(text, timezone="Europe/Berlin").frame.index) == list(times)


def test_timezone_option_converts_offsets():
    frame = cc.read_table(format_csv(time=make_hours("2021-01-01", "UTC")), timezone="UTC+9").frame
    assert frame.index[0].hour == 9


def test_preparation_keeps_local_time():
    times = make_hours("2021-10-30", "Europe/Berlin")
    table = cc.read_table(format_csv(time=times.delete(40)))
    assert list(cc.prepare(table, fill=1).frame.index) == list(times)
    assert len(cc.prepare(table, start="2021-10-30", end="2021-10-30").frame) == 24


def test_working_days_follow_local_calendar():
    times = pd.date_range("2021-03-01 08:00", periods=60, freq="B", tz="Australia/Sydney").delete(20)
    assert "The step is 1 trading day." in cc.read_table(format_csv(time=times)).notes


@pytest.mark.parametrize("timezone", ["America/New_York", "Asia/Tokyo", "UTC"])
@pytest.mark.parametrize("direction", [1, -1])
def test_naive_file_takes_only_known_zone(timezone, direction):
    naive = make_series(make_hours("2021-06-01"))
    zoned = make_series(make_hours("2021-06-01", timezone), "y", 1)
    table = cc.read_table([naive.to_csv(), zoned.to_csv()][::direction])
    assert_allclose(table.frame[["x", "y"]], np.hstack([naive, zoned]))
    assert_array_equal(table.frame.index.hour, naive.index.hour)
    assert [note.option for note in table.assumed if note.warning] == ["timezone"]


@pytest.mark.parametrize(
    "format_times",
    [
        lambda times: times.tz_convert("America/New_York"),
        lambda times: times.tz_convert("UTC"),
        lambda times: times.as_unit("s").asi8,
        lambda times: times.tz_convert(None).rename("time (UTC)"),
    ],
)
def test_files_in_known_zones_join_on_instants(format_times):
    times = make_hours("2021-03-13", "Asia/Tokyo")
    first, second = make_series(times), make_series(times, "y", 1)
    other_times = pd.Index(format_times(times))
    table = cc.read_table(
        [first.to_csv(), second.set_axis(other_times.rename(other_times.name or "time")).to_csv()]
    )
    assert_allclose(table.frame, np.hstack([first, second]))
    assert_array_equal(table.frame.index.hour, times.hour)


def test_winter_and_summer_files_stack_in_local_time():
    parts = [make_series(make_hours(start, "Europe/Berlin")) for start in ("2021-01-01", "2021-07-01")]
    assert_array_equal(cc.read_table([part.to_csv() for part in parts]).frame.index.hour, [*range(24)] * 6)


@pytest.mark.parametrize("timezones", [["America/New_York"], ["Asia/Tokyo", "Etc/GMT+5"]])
def test_naive_file_that_fits_no_single_zone_requires_option(timezones):
    naive = make_series(make_hours("2021-03-13")).to_csv()
    zoned = [make_series(make_hours("2021-03-13", zone), zone, 1).to_csv() for zone in timezones]
    with pytest.raises(AmbiguousInputError) as error:
        cc.read_table([*zoned, naive])
    assert error.value.part == len(zoned)
    assert {"timezone": "UTC-05:00"} in error.value.answers.values()
    assert cc.read_table([*zoned, cc.read_table(naive, timezone="UTC-05:00")]).frame["x"].count() == 72
