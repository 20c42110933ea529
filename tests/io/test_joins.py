"""Joining files, sheets and sensors on time."""

import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import causal_core as cc
from causal_core.preprocessing.advice import suggest_common_step
from causal_core.preprocessing.columns import validate_columns


def make_series(times, name="x", seed=0):
    values = np.random.default_rng(seed).normal(size=len(times)).round(3)
    return pd.DataFrame({name: values}, pd.Index(times, name="time"))


def make_dates(start, row_count, step):
    return pd.date_range(start, periods=row_count, freq=step)


def test_join_aligns_files_on_time_and_reports_overlap(tmp_path):
    first, second = (
        make_series(make_dates("2020-01-01", 40, "D"), "Price"),
        make_series(make_dates("2020-01-21", 40, "D"), "Price", 1),
    )
    first[::-1].to_csv(tmp_path / "north.csv", sep=";", decimal=",", date_format="%d.%m.%Y")
    second.to_csv(tmp_path / "south.csv.gz")
    table = cc.read_table([tmp_path / "north.csv", str(tmp_path / "south.csv.gz")])
    assert list(table.frame) == ["north", "south"]
    assert_allclose(table.frame, pd.concat([first, second], axis=1, sort=True))
    assert "overlap from 2020-01-21 to 2020-02-09, in 20 rows" in table.notes[0]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (make_dates("2020-01-01", 30, "MS"), make_dates("2020-01-01", 30, "ME")),
        (make_dates("2020-01-01", 30, "QS"), make_dates("2020-01-01", 30, "QE")),
        (make_dates("2020-01-03", 30, "W-FRI"), make_dates("2020-01-03", 30, "W-SUN")),
        (make_dates("2020-01-01", 30, "D"), make_dates("2020-01-01 09:00", 30, "D")),
        (make_dates("2020-01-01", 30, "h"), make_dates("2019-12-31 23:53", 30, "h")),
        (make_dates("1990-01-01", 30, "YE"), range(1990, 2020)),
    ],
)
def test_differently_stamped_periods_align_to_one_grid(first, second):
    parts = make_series(first), make_series(second, "y", 1)
    assert_allclose(cc.read_table([part.to_csv() for part in parts]).frame, np.hstack(parts))


@pytest.mark.parametrize("step", ["D", "B"])
def test_slower_series_keeps_measurements_until_resampled(step):
    daily, monthly = (
        make_series(pd.date_range("2020-01-01", "2021-12-31", freq=step)),
        make_series(make_dates("2020-01-01", 24, "ME"), "y"),
    )
    table = cc.read_table([daily.to_csv(), monthly.to_csv()])
    assert len(table.frame) == len(daily)
    assert_allclose(table.frame["y"].dropna(), monthly["y"])
    resampled = cc.prepare(table, **suggest_common_step(table.frame).changes).frame
    assert_allclose(resampled, np.hstack([daily.resample("MS").mean(), monthly]))


def test_holidays_do_not_break_working_day_series():
    days = make_dates("2020-01-01", 200, "B")
    first, second = make_series(days).drop(days[[20, 21, 90]]), make_series(days, "y").drop(days[[20, 130]])
    calendar_day_text = first.asfreq("D").to_csv()
    for source in (
        first.to_csv(),
        calendar_day_text,
        first.reindex(days).to_csv(na_rep="."),
        [first.to_csv(), second.to_csv()],
    ):
        table = cc.read_table(source)
        assert not table.frame.isna().any(axis=None)
        assert "holidays" in table.warnings[-1]
        assert "The step is 1 trading day." in table.notes
    assert len(validate_columns(table.frame).values) == 196
    broken = cc.read_table([first.to_csv(), second.to_csv()], holidays="break").frame
    assert broken.isna().sum().tolist() == [3, 2]
    assert "broken at 1 gap" in cc.read_table(make_series(days).drop(days[50:65]).to_csv()).notes[-1]


@pytest.mark.parametrize("name", ["sensor", "what"])
@pytest.mark.parametrize("offsets", [(0, 2, 5), (58, 60, 63), (0, 20, 40)])
def test_sensors_with_offset_times_pivot_onto_one_grid(name, offsets):
    minutes, rng = make_dates("2024-03-01", 50, "min"), np.random.default_rng(0)
    logs = [
        make_series(
            minutes + pd.to_timedelta(offset + rng.integers(0, 2, 50), unit="s"), "value", seed
        ).assign(**{name: "abc"[seed]})
        for seed, offset in enumerate(offsets)
    ]
    text = pd.concat(logs).sort_index().to_csv()
    assert cc.read_table(text).needs_a_choice
    frame = cc.read_table(text, pivot=name).frame
    assert len(frame) <= 51
    assert (np.diff(frame.index) == pd.Timedelta(minutes=1)).all()
    for label, log in zip("abc", logs, strict=True):
        assert_allclose(frame[label].dropna(), log["value"])
    assert len(cc.read_table(text, pivot=name, align="exact").frame) == 150


def test_files_with_same_columns_are_concatenated():
    expected = make_series(make_dates("2020-01-01", 60, "D")).assign(y=np.cos(range(60)))
    table = cc.read_table({"late": expected[25:].to_csv(), "early": expected[:30].to_csv()})
    assert_allclose(table.frame, expected)
    assert "one after the other" in table.warnings[0]
    assert cc.read_table([expected[25:].to_csv(), expected[:30].to_csv()], stack=False).frame.shape == (60, 4)


def test_sheet_without_groups_is_broadcast_to_replicates():
    years = pd.Index(range(2001, 2011), name="year")
    plots = pd.concat(
        {site: make_series(years, "crop", seed).set_axis(years) for seed, site in enumerate("ab")},
        names=["site"],
    )
    with pd.ExcelWriter(workbook := io.BytesIO()) as writer:
        plots.reset_index().to_excel(writer, sheet_name="Plots", index=False)
        make_series(years, "rain", 7).set_axis(years).to_excel(writer, sheet_name="Weather")
    assert cc.read_table(workbook.getvalue(), sheet=["Plots", "Weather"]).needs_a_choice
    frame = cc.read_table(workbook.getvalue(), sheet=["Plots", "Weather"], pool=True).frame
    assert_allclose(frame["crop"], plots["crop"])
    assert_allclose(frame["rain"], np.tile(make_series(years, seed=7)["x"], 2))


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (make_series(make_dates("2030-01-01", 9, "D"), "y").to_csv(), "no time in common"),
        ("y,z\n1,5\n7,2\n3,3\n", "'file 2' has no time column"),
        (make_series(np.arange(9) / 2, "y").to_csv(), "counts time in numbers"),
        ("\n", "In 'file 2': The file is empty"),
    ],
)
def test_unjoinable_files_raise_error_with_cause(second, message):
    with pytest.raises(cc.InputError, match=message):
        cc.read_table([make_series(make_dates("2020-01-01", 9, "D")).to_csv(), second])


@pytest.mark.parametrize(("step", "rule"), [("2 months", "2MS"), ("15 minutes", "15min"), ("6 hours", "6h")])
def test_resampling_to_multiple_of_unit_matches_pandas(step, rule):
    frame = make_series(make_dates("2020-01-01", 400, "D" if "month" in step else "5min"))
    pd.testing.assert_frame_equal(
        cc.prepare(frame, resample=step).frame, frame.resample(rule).mean(), check_freq=False
    )
