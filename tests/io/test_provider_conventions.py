"""Conventions of data providers that would otherwise give wrong values, times or series."""

import gzip
import io
import json
import lzma
import zipfile

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import causal_core as cc
from tests.io.test_reader import read_column
from tests.io.test_time_axis import HOURS, MONTHS, find_break_rows, format_csv, make_measurements

DAYS = pd.date_range("2021-03-01", periods=40)


def format_ods_cell(value, repeats=1):
    content = f'office:value-type="string"><text:p>{value}</text:p>'
    if not isinstance(value, str):
        content = f'office:value-type="float" office:value="{value}">'
    return f'<table:table-cell table:number-columns-repeated="{repeats}" {content}</table:table-cell>'


def build_ods(rows, media_type="spreadsheet"):
    """Return an OpenDocument file from (cell XML, repeat count) pairs."""
    namespaces = " ".join(
        f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
        for name in ("office", "table", "text")
    )
    body = "".join(
        f'<table:table-row table:number-rows-repeated="{repeats}">{cells}</table:table-row>'
        for cells, repeats in rows
    )
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("mimetype", f"application/vnd.oasis.opendocument.{media_type}")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {namespaces}><office:body><office:spreadsheet>"
            f'<table:table table:name="A">{body}</table:table>'
            "</office:spreadsheet></office:body></office:document-content>",
        )
    return file.getvalue()


def save_as_stata(frame, version=118):
    frame.to_stata(file := io.BytesIO(), write_index=False, version=version)
    return file.getvalue()


@pytest.mark.parametrize(
    ("sentinel", "low", "high"),
    [(-1, 0, 300), (-1, 3, 30), (-9, 0, 5000), (-7999, -5, 30), (6999, 0, 50), (-1234, 5, 30)],
)
def test_repeated_code_is_masked(sentinel, low, high):
    values = np.random.default_rng(0).integers(low, high, 90).astype(float)
    values[:20] = np.nan
    assert_array_equal(read_column(np.nan_to_num(values, nan=sentinel)).frame["x"], values)


@pytest.mark.parametrize("seed", range(10))
def test_minus_one_in_tail_of_measurements_is_kept(seed):
    values = np.random.default_rng(seed).binomial(20, 0.2, 400) - 1
    assert_array_equal(read_column(values).frame["x"], values)


def test_calibration_rows_are_dropped_unless_kept():
    readings = make_measurements(40).assign(time=HOURS[:40], kind="sensor")
    calibrations = readings[5::10].assign(
        time=HOURS[5:40:10] + pd.Timedelta(minutes=7), kind="calibration", x=9
    )
    text = pd.concat([readings, calibrations]).sort_values("time").to_csv(index=False)
    table = cc.read_table(text)
    assert_array_equal(table.frame, make_measurements(40))
    assert "events" in [note.option for note in table.assumed if note.warning]
    assert len(cc.read_table(text, events="keep").frame) == 44


def test_labels_on_regular_grid_are_not_events():
    times = HOURS.insert(50, HOURS[49] + pd.Timedelta(minutes=3))
    assert len(cc.read_table(format_csv(time=times, sky=np.resize(["clear", "cloudy"], 101))).frame) == 101


def test_table_under_prefix_of_header_is_not_merged():
    second = make_measurements(20).set_axis(HOURS[:60:3].rename("time"))[["x"]].to_csv()
    assert_array_equal(cc.read_table(f"{format_csv(time=HOURS)}\n{second}").frame, make_measurements(100))


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("plot", ["1.1", "1.2", "1.10"]),
        ("site", ["07", "007"]),
        ("Feld", ["07", "007", "8"]),
        ("Feld", ["2.1", "2.10"]),
    ],
)
@pytest.mark.parametrize("as_frame", [False, True])
def test_labels_that_collide_as_numbers_stay_distinct(name, labels, as_frame):
    values = make_measurements(40 * len(labels))["x"]
    source = pd.DataFrame({"date": DAYS.repeat(len(labels)), name: labels * 40, "x": values})
    frame = cc.read_table(source if as_frame else source.to_csv(index=False), pivot=name).frame
    assert list(frame) == labels
    assert_array_equal(frame.to_numpy().ravel(), values)


def test_core_is_read_oldest_first_without_depth_or_bag_number():
    rng = np.random.default_rng(0)
    ages = rng.uniform(10, 30, 50).cumsum().round(2)
    lines = (
        format_csv(Bag=range(3, 53), Depth=np.sqrt(ages).round(2), Age=ages).replace(",", "  ").splitlines()
    )
    frame = cc.read_table("\n".join([*(f"# {line}" for line in lines[:13]), *lines[13:]])).frame
    assert list(frame) == ["x", "y"]
    assert_array_equal(frame.index, -ages[:11:-1])


def test_monotonic_measurements_remain_series():
    rising = np.random.default_rng(0).uniform(1, 3, 40).cumsum().round(2)
    assert cc.read_table(format_csv(date=DAYS, depth=rising, population=rising**2)).frame.shape == (40, 4)


def test_age_of_organism_does_not_reverse_time():
    text = format_csv(age=range(20, 60), depth=np.sqrt(range(40)).round(2))
    assert_array_equal(cc.read_table(text).frame[["x", "y"]], make_measurements(40))


def test_rising_median_age_remains_series():
    assert (
        "median age"
        in cc.read_table(format_csv(year=range(1980, 2020), **{"median age": np.sqrt(range(900, 940))})).frame
    )


@pytest.mark.parametrize(
    "columns",
    [
        {"Hour": (HOURS.hour - 5) % 24},
        {"local": (HOURS.hour + 5.5) % 24},
        {"a": HOURS.year, "b": HOURS.month, "c": HOURS.day, "d": HOURS.day_of_year},
        {"clock": (HOURS + pd.Timedelta(hours=2)).strftime("%H:%M")},
    ],
)
def test_column_that_restates_time_is_not_series(columns):
    assert list(cc.read_table(format_csv(time=HOURS, **columns)).frame) == ["x", "y"]


@pytest.mark.parametrize(
    ("first_day", "week_counts"), [("2013-12-29", (53, 52, 9)), ("2013-12-30", (52, 53, 9))]
)
@pytest.mark.parametrize("is_compact", [False, True])
def test_week_calendar_is_inferred(first_day, week_counts, is_compact):
    years = np.repeat([2014, 2015, 2016], week_counts)
    weeks = np.concatenate([np.arange(1, count + 1) for count in week_counts])
    text = format_csv(epiweek=100 * years + weeks) if is_compact else format_csv(year=years, week=weeks)
    assert list(cc.read_table(text).frame.index) == list(pd.date_range(first_day, periods=114, freq="7D"))


@pytest.mark.parametrize(
    "formats",
    [
        {"MTU": "%d.%m.%Y %H:%M - %d.%m.%Y %H:59"},
        {"MTU": "%Y-%m-%d %H:%M to %Y-%m-%d %H:59"},
        {"date": "%Y-%m-%d", "time": "%H:%M - %H:59"},
    ],
)
def test_interval_is_timed_by_its_start(formats):
    frame = cc.read_table(format_csv(**{name: HOURS.strftime(text) for name, text in formats.items()})).frame
    assert list(frame.index) == list(HOURS)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_numbers_in_remarks_do_not_select_spaces(separator):
    remarks = [f"OBS {row} 48939 {row * 7} 63780" for row in range(40)]
    text = format_csv(date=DAYS, remarks=remarks).replace(",", separator)
    assert_array_equal(cc.read_table(text).frame, make_measurements(40))


def test_annual_means_among_months_are_dropped():
    periods = [*(f"M{month:02}" for month in range(1, 14)), "S01", "S02"]
    frame = cc.read_table(format_csv(year=np.repeat([1999, 2000], 15), period=periods * 2)).frame
    assert list(frame.index) == list(MONTHS[:24])


def test_durations_are_series_and_clock_times_are_not():
    minutes = np.random.default_rng(0).integers(300, 600, 40)
    text = format_csv(
        **{"Time asleep": [f"{value // 60}:{value % 60:02}" for value in minutes]},
        walk=[f"00:{value // 60:02}:{value % 60:02}" for value in minutes],
        lights=[f"{(value // 60 + 17) % 24}:{value % 60:02}" for value in minutes],
    )
    frame = cc.read_table(text).frame
    assert list(frame) == ["Time asleep", "walk", "x", "y"]
    assert_array_equal(frame[["Time asleep", "walk"]].T, [minutes, minutes])


@pytest.mark.parametrize("years", [(2006, 1999, 2001), (2004, 2008, 1996), (2005, 2005, 2005)])
def test_typical_year_keeps_file_order(years):
    times = pd.date_range("2001-01-30", "2001-03-02 23:00", freq="h")
    text = format_csv(False, a=np.take(years, times.month - 1), b=times.month, c=times.day, d=times.hour + 1)
    frame = cc.read_table(text).frame
    assert_array_equal(frame, make_measurements(len(times)))
    assert find_break_rows(frame) == []


def test_settings_beside_table_are_dropped():
    settings = {"a": ["Record Length", "Source", "Scale"] + [""] * 37, "b": ["40", "CH2", "0.5"] + [""] * 37}
    frame = cc.read_table(format_csv(False, **settings, c=[""] * 40, d=np.arange(-20, 20) / 500)).frame
    assert_array_equal(frame, make_measurements(40))
    assert_allclose(frame.index, np.arange(-20, 20) / 500)


def test_release_dates_do_not_separate_header_from_rows():
    rows = format_csv(False, date=MONTHS.strftime("%Y %b"))
    metadata = (
        "Title,Bread,Fuel\nUnit,Index,Index\nReleased,15-01-2014,15-01-2014\nNext,19-02-2014,19-02-2014\n"
    )
    assert list(cc.read_table(f"{metadata}Notes,,\n{rows}").frame) == ["Bread", "Fuel"]


def test_quality_letters_are_category_unless_kept():
    text = format_csv(date=DAYS, Quality=np.resize(["Y", "Y", "N"], 40))
    assert list(cc.read_table(text).categories) == ["Quality"]
    assert cc.read_table(text, keep="Quality").frame["Quality"].sum() == 27


@pytest.mark.parametrize("cells", [["4.5 u", "1.5 bu", "2.5 u", "3.5 u"], ["45 u", "15 bu", "25 e", "35 ep"]])
def test_flags_of_several_letters_are_dropped(cells):
    assert read_column(cells).frame["x"].tolist() == [float(cell.split()[0]) for cell in cells]


@pytest.mark.parametrize(
    ("time_header", "time_format"),
    [("年月日", "%Y/%m/%d"), ("年月日", "%Y年%m月%d日"), ("年,月,日", "%Y,%m,%d")],
)
@pytest.mark.parametrize("encoding", ["cp932", "gb18030"])
def test_values_do_not_depend_on_encoding_of_names(time_header, time_format, encoding):
    padding = "," * time_header.count(",")
    rows = [
        f"{day.strftime(time_format)},{x},{8 if x < 1 else 5},{y},{8 if y < 1 else 5}"
        for day, (x, y) in zip(DAYS, make_measurements(40).to_numpy(), strict=True)
    ]
    text = "\n".join([f"{time_header},水温,水温,水位,水位", f"{padding},,品質,,品質", *rows])
    frame = cc.read_table(text.encode(encoding)).frame
    assert_array_equal(frame, make_measurements(40))
    assert list(frame.index) == list(DAYS)


def test_series_nested_in_json_records_become_columns():
    expected = make_measurements(40)
    records = [
        {
            "site": {"name": name},
            "values": [
                {
                    "value": [
                        {"at": str(day), "value": str(value)} for day, value in zip(DAYS, column, strict=True)
                    ]
                }
            ],
        }
        for name, column in expected.items()
    ]
    frame = cc.read_table(json.dumps({"series": records}).encode()).frame
    assert frame.to_dict("list") == expected.to_dict("list")


@pytest.mark.parametrize("version", [114, 118])
def test_stata_file_round_trips(version):
    frame = cc.read_table(save_as_stata(make_measurements(40).assign(date=DAYS), version)).frame
    assert_array_equal(frame, make_measurements(40))
    assert list(frame.index) == list(DAYS)


def test_ods_file_ignores_repeated_empty_cells():
    rows = [
        ("".join(map(format_ods_cell, row)), 1) for row in [["x", "y"], *make_measurements(40).to_numpy()]
    ]
    empty_rows = ('<table:table-cell table:number-columns-repeated="16384"/>', 1_048_000)
    assert_array_equal(cc.read_table(build_ods([*rows, empty_rows])).frame, make_measurements(40))


@pytest.mark.parametrize(
    ("content", "format_name"),
    [
        (b"$FL2@(#) IBM SPSS STATISTICS 1 2 3\n", "SPSS"),
        (gzip.compress(b"X\n\0\0\0\x03\0\x04"), "R data"),
        (b"CDF\x01\0\0\0\x05", "netCDF"),
        (b"%PDF-1.7\n1 0 obj\n", "PDF"),
        (b"<!DOCTYPE html>\n<p>404</p>", "HTML"),
        (lzma.compress(b"x,y\n1,2\n"), "xz"),
        (build_ods([], "text"), "document"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_unsupported_format_is_named(content, format_name):
    with pytest.raises(cc.InputError, match=format_name):
        cc.read_table(content)
