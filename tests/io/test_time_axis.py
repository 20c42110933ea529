"""Detection of the time axis, its step and gaps, and the group columns."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import causal_core as cc
from causal_core.io.options import AmbiguousInputError
from causal_core.preprocessing.columns import validate_columns


def make_measurements(row_count):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(row_count, 2)).round(3), columns=["x", "y"])


def format_csv(header=True, **columns):
    extra = pd.DataFrame({name: list(values) for name, values in columns.items()})
    return pd.concat([extra, make_measurements(len(extra))], axis=1).to_csv(index=False, header=header)


def find_break_rows(frame):
    return np.flatnonzero(np.isnan(validate_columns(frame).values).all(axis=1)).tolist()


@pytest.mark.parametrize(
    ("step", "date_format"),
    [
        *[
            ("D", date_format)
            for date_format in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%Y%m%d", "%d-%b-%y", "%d%b%Y")
        ],
        *[("D", date_format) for date_format in ("%B %d, %Y", "%a, %d %b %Y", "%Y/%m/%d", "%Y.%m.%d")],
        *[
            ("MS", date_format)
            for date_format in ("%d/%m/%Y", "%m/%d/%Y", "%Y-%m", "%b %Y", "%Y%m", "%YM%m", "%m/%Y")
        ],
        *[
            ("7h", date_format)
            for date_format in ("%m/%d/%Y %I:%M %p", "%d.%m.%Y %H:%M:%S", "%Y%m%d%H", "%Y%m%d%H%M")
        ],
        *[
            ("7h", date_format)
            for date_format in ("%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S UTC", "%Y%m%d %H:%M")
        ],
        *[("7h", date_format) for date_format in ("%Y%m%d:%H%M", "%Y-%m-%dT%H:%M:%S.0/%Y-%m-%dT%H:59:00.0")],
        ("7h", "%a %b %d %H:%M:%S %Y"),
        ("W-MON", "%G-W%V"),
        ("250ms", "%Y/%m/%d %H:%M:%S.%f"),
        ("ME", "%Y-%m-%d"),
        ("B", "%Y-%m-%d"),
    ],
)
@pytest.mark.parametrize("newest_first", [False, True])
def test_date_formats_are_parsed(step, date_format, newest_first):
    times = pd.date_range("2019-12-02", periods=60, freq=step)
    header, *rows = format_csv(date=times.strftime(date_format)).splitlines()
    frame = cc.read_table("\n".join([header, *(rows[::-1] if newest_first else rows)])).frame
    assert list(frame.index) == list(times)
    assert_array_equal(validate_columns(frame).values, make_measurements(60))


HOURS = pd.date_range("2019-12-30", periods=100, freq="h")
MONTHS = pd.date_range("1999-01-01", periods=40, freq="MS")
QUARTERS = pd.date_range("1999-01-01", periods=40, freq="QS")


@pytest.mark.parametrize(
    ("times", "columns"),
    [
        (HOURS, {"Date": HOURS.date, "Time": HOURS.strftime("%H.%M.%S")}),
        (HOURS, {"Date": HOURS.date, "Hour": HOURS.hour}),
        (HOURS, {"Date": HOURS.date, "time": HOURS.strftime("%H%M")}),
        (HOURS, {"YY": HOURS.year, "MM": HOURS.month, "DD": HOURS.day, "hh": HOURS.hour, "mm": HOURS.minute}),
        (HOURS, {"year": HOURS.year, "DOY": HOURS.day_of_year, "hour": HOURS.hour}),
        (HOURS, {"timestamp": HOURS.as_unit("ms").asi8}),
        (HOURS, {"time": (HOURS - pd.Timestamp("1899-12-30")) / pd.Timedelta(days=1)}),
        (HOURS, {"id": range(100), "station": [7] * 100, "when": HOURS, "hour": HOURS.hour}),
        (HOURS.tz_localize("Asia/Kolkata"), {"t": HOURS.tz_localize("Asia/Kolkata")}),
        (MONTHS, {"Year": MONTHS.year, "Month": MONTHS.month_name()}),
        (MONTHS, {"Jahr": MONTHS.year, "Monat": MONTHS.month, "decimal": MONTHS.year + MONTHS.month / 12}),
        (MONTHS, {"Year": MONTHS.year.where(MONTHS.month == 1), "Month": MONTHS.strftime("%b")}),
        (MONTHS, {"Monat": MONTHS.strftime("%m.%Y")}),
        (MONTHS, {"Date": MONTHS.strftime("%Y.%m")}),
        (MONTHS, {"Monat": MONTHS.strftime("%b %Y").str.replace("Mar", "März").str.replace("Oct", "Okt")}),
        (MONTHS, {"日付": [f"{month.year}年{month.month}月1日" for month in MONTHS]}),
        (MONTHS, {"Date": MONTHS.tz_localize("Europe/London")}),
        (
            HOURS,
            {"TIMESTAMP_START": HOURS.strftime("%Y%m%d%H%M"), "TIMESTAMP_END": HOURS.strftime("%Y%m%d%H59")},
        ),
        (range(1990, 2020), {"season": [f"{year}/{(year + 1) % 100:02}" for year in range(1990, 2020)]}),
        (range(30), {"week": [f"Week {week}" for week in range(30)]}),
        (range(-900, 0, 30), {"Time (ka)": range(900, 0, -30)}),
        (HOURS[:24], {"Year": [2019] * 24, "DOY": [364] * 24, "MST": HOURS[:24].hour * 100}),
        (range(-900, 0, 30), {"Age (yr BP)": range(900, 0, -30)}),
        (MONTHS, {"yy": MONTHS.year % 100, "mm": MONTHS.month}),
        (QUARTERS, {"period": QUARTERS.to_period("Q").astype(str)}),
        (QUARTERS, {"year": QUARTERS.year, "quarter": QUARTERS.quarter}),
        (QUARTERS, {"year": QUARTERS.year, "quarter": [f"Q{number}" for number in QUARTERS.quarter]}),
        (np.arange(40) / 2, {"Time (s)": np.arange(40) / 2, "row": range(1, 41)}),
        (np.arange(40) * 30, {"clock": [f"00:{index // 2:02}:{index % 2 * 30:02}" for index in range(40)]}),
    ],
)
def test_time_columns_become_index_and_not_series(times, columns):
    frame = cc.read_table(format_csv(**columns)).frame
    assert list(frame) == ["x", "y"]
    assert list(frame.index) == list(times)


def test_unnamed_calendar_parts_are_combined():
    text = format_csv(header=False, a=HOURS.year, b=HOURS.month, c=HOURS.day, d=HOURS.hour).replace(",", " ")
    assert list(cc.read_table(text).frame.index) == list(HOURS)


@pytest.mark.parametrize("name", ["T", "time", "min", "days", "mm", "period", "N", "id"])
def test_measurement_with_time_name_remains_series(name):
    values = np.random.default_rng(1).integers(1, 12, 80)
    assert cc.read_table(format_csv(**{name: values})).frame[name].tolist() == values.tolist()


def test_min_column_is_not_minute_if_hours_are_unique():
    frame = cc.read_table(format_csv(date=HOURS.date, hour=HOURS.hour, min=np.arange(100) * 7 % 23)).frame
    assert list(frame.index) == list(HOURS)
    assert list(frame) == ["min", "x", "y"]


def test_days_without_year_are_not_parsed_as_years():
    days = pd.date_range("2001-01-01", periods=50)
    with pytest.raises(AmbiguousInputError, match="cannot be read as times"):
        cc.read_table(format_csv(date=days.strftime("%b %d")))
    assert list(cc.read_table(format_csv(month=days.month[::-1], day=days.day[::-1])).frame.index) == list(
        days
    )


def test_increasing_series_is_not_time_axis():
    assert cc.read_table(format_csv(population=np.geomspace(10, 900, 50).round())).frame.shape == (50, 3)


def test_two_digit_years_are_not_in_future():
    years = pd.date_range("1950-01-31", "2010-01-31", freq="12ME")
    assert list(cc.read_table(format_csv(date=years.strftime("%d/%m/%y"))).frame.index) == list(years)


def test_ambiguous_date_order_requires_option():
    text = format_csv(date=[f"{day:02}/03/2020" for day in range(1, 11)])
    with pytest.raises(AmbiguousInputError, match="date_order") as error:
        cc.read_table(text)
    assert list(error.value.answers.values()) == [{"date_order": "day-first"}, {"date_order": "month-first"}]
    assert cc.read_table(text, date_order="month-first").frame.index[-1] == pd.Timestamp("2020-10-03")


def test_unparsable_dates_raise_error():
    text = format_csv(date=[f"{day} brumaire an 8" for day in range(20, 0, -1)])
    with pytest.raises(AmbiguousInputError, match="cannot be read as times"):
        cc.read_table(text)
    assert len(cc.read_table(text, time=[]).frame) == 20


@pytest.mark.parametrize(
    ("times", "step"),
    [
        (pd.date_range("2020-01-01", periods=60, freq="ME"), "1 month"),
        (pd.date_range("1900-01-01", periods=60, freq="YS"), "1 year"),
        (HOURS[:60] + pd.to_timedelta(np.random.default_rng(0).integers(-200, 200, 60), unit="s"), "1 hour"),
        (pd.Index(np.arange(60) * 0.1), "0.1"),
    ],
)
def test_only_skipped_steps_are_breaks(times, step):
    table = cc.read_table(format_csv(time=times.delete([20, 21, 40])))
    assert f"The step is {step}. The series is broken at 2 gaps" in table.notes[-1]
    assert find_break_rows(table.frame) == [20, 21, 40]


def test_row_with_unparsable_date_leaves_gap():
    dates = list(HOURS.astype(str))
    dates[50] = "2020-13-45 00:00:00"
    table = cc.read_table(format_csv(date=dates))
    assert find_break_rows(table.frame) == [50]
    assert any(note.warning and "2020-13-45" in note.text for note in table.assumed)


def test_irregular_sampling_is_reported_and_overridable():
    text = format_csv(time=np.random.default_rng(0).exponential(size=90).cumsum())
    assert "irregular" in cc.read_table(text).notes[-1]
    assert find_break_rows(cc.read_table(text, spacing="rows").frame) == []


def test_few_duplicate_times_are_merged_and_many_require_choice():
    few_duplicates = format_csv(time=[0, *range(40)])
    assert cc.read_table(few_duplicates).frame["x"].iloc[0] == make_measurements(2)["x"].mean()
    assert cc.read_table(few_duplicates, duplicates="last").frame["x"].iloc[0] == make_measurements(2)["x"][1]
    many_duplicates = format_csv(date=HOURS.date)
    with pytest.raises(cc.InputError, match="Times repeat"):
        validate_columns(cc.read_table(many_duplicates).frame)
    assert len(cc.read_table(many_duplicates, duplicates="mean").frame) == 5
    assert_array_equal(cc.read_table(many_duplicates, spacing="rows").frame, make_measurements(100))


YEARS = [2001, 2002, 2003, 2004, 2005]


@pytest.mark.parametrize(
    "columns",
    [
        {"lake": np.repeat(["a", "b", "c"], 5), "year": YEARS * 3},
        {"k": np.repeat([4, 9, 6], 5), "year": YEARS * 3, "latitude": np.repeat([1.5, 2.5, 0.5], 5)},
        {"subject": np.repeat([1, 2, 3], 5)},
        {"subject": np.repeat([1, 2, 3], 5), "time": range(15)},
        {"time": [0, 1, 2, 3, 4] * 3},
    ],
)
def test_replicates_require_choice_and_stay_separated(columns):
    text = format_csv(**columns)
    table = cc.read_table(text)
    assert table.needs_a_choice
    with pytest.raises(cc.InputError, match="several groups"):
        validate_columns(table.frame)
    values = validate_columns(cc.read_table(text, pool=True).frame).values
    assert_array_equal(values, np.insert(make_measurements(15).to_numpy(), [5, 10], np.nan, axis=0))


def test_only_option_selects_one_group():
    text = format_csv(
        year=np.repeat(YEARS, 2), lake=["Erie", "Huron", "erie ", "Huron", *["Erie", "Huron"] * 3]
    )
    assert_array_equal(cc.read_table(text, only={"lake": "Erie"}).frame, make_measurements(10)[::2])


def test_long_format_is_pivoted_and_pooled():
    rows = [
        f"{year},{plot},{species},{year - 2000 + 10 * plot + 100 * (species == 'fox')}"
        for year in YEARS
        for plot in (1, 2)
        for species in ("hare", "fox")
    ]
    text = "\n".join(["year,plot,species,count", *rows[:-1]])
    frame = cc.read_table(text, pivot="species", pool=True).frame
    assert frame.loc["1"].to_dict("list") == {"hare": [11, 12, 13, 14, 15], "fox": [111, 112, 113, 114, 115]}
    assert np.isnan(frame.loc[("2", 2005), "fox"])
    assert cc.read_table(text, pivot="species", pool=True, absent="zero").frame.loc[("2", 2005), "fox"] == 0


def test_timino_recovers_edge_from_pooled_short_series():
    edges = []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        x = rng.uniform(-1, 1, (40, 11))
        y = 0.9 * x[:, :-1] + rng.uniform(-0.3, 0.3, (40, 10))
        panel = pd.DataFrame({"site": np.repeat(range(40), 10), "day": list(range(10)) * 40})
        text = (
            panel.assign(x=x[:, 1:].ravel(), y=y.ravel()).sample(frac=1, random_state=0).to_csv(index=False)
        )
        edges += cc.timino(cc.read_table(text, pool=True).frame, model="linear", max_lag=1).edges
    # At its level of 5%, TiMINo leaves a few true models undecided.
    assert edges in ([("x", "y")] * 4, [("x", "y")] * 5)
