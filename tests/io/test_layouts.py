"""Layout detection, and the options that override it."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import causal_core as cc
from causal_core.io.options import ReadOptions
from tests.io.layouts import DAYS, LAYOUTS, MONTH_NAMES, VALUES, YEARS, format_year_rows


@pytest.mark.parametrize(("content", "names", "times"), LAYOUTS.values(), ids=LAYOUTS)
def test_provider_layout_gives_expected_series(content, names, times):
    table = cc.read_table(content)
    assert list(table.frame) == names
    assert list(table.frame.index) == list(times)
    assert_allclose(table.frame, VALUES[:, : len(names)])
    assert all(note.option in ReadOptions.__dataclass_fields__ for note in table.assumed)


@pytest.mark.parametrize(
    ("layout", "encoding"), [("Japanese", "cp932"), ("Chinese", "gbk"), ("Russian", "cp1251")]
)
def test_layout_in_named_code_page_matches_utf8(layout, encoding):
    text = LAYOUTS[layout][0]
    frame = cc.read_table(text.encode(encoding), encoding=encoding).frame
    pd.testing.assert_frame_equal(frame, cc.read_table(text).frame)


def test_assumed_code_page_is_reported():
    table = cc.read_table(LAYOUTS["Russian"][0].encode("cp1251"))
    assert "encoding" in [note.option for note in table.assumed]


def test_other_tables_are_reported_and_selectable():
    content = LAYOUTS["three tables"][0]
    assert "Weighted equally" in cc.read_table(content).warnings[0]
    assert_allclose(cc.read_table(content, table=2).frame, VALUES[:, ::-1])
    assert cc.read_table(content, table=3).frame["Low"].tolist() == [4.2, 1.4]


def test_options_override_detected_layout():
    assert list(cc.read_table(LAYOUTS["water years"][0], unfold=False).frame)[:2] == ["Oct", "Nov"]
    assert list(cc.read_table(LAYOUTS["wrapped header"][0], header_line=2).frame) == ["Fruit", "Width"]
    assert len(cc.read_table(LAYOUTS["logger events"][0], events="keep").frame) == 37
    text_with_total = "x,y\n1,5\n2,3\n7,1\nTotal,9\n"
    assert [
        len(cc.read_table(text_with_total, footer_lines=line_count).frame) for line_count in (None, 0, 2)
    ] == [3, 4, 2]


def test_fixed_width_empty_cell_is_located_by_position():
    header = "year" + "".join(f"{name:>7}" for name in [*MONTH_NAMES, "win"]) + "\n"
    last_row = "2004    1.5    2.5" + " " * 70 + "    9.5\n"
    frame = cc.read_table(
        header + format_year_rows(0, "", suffix="    7.5", value_format="{:7.2f}") + last_row
    ).frame
    assert_allclose(frame["value"].dropna(), [*VALUES[:, 0], 1.5, 2.5])


def test_hour_and_day_columns_are_unfolded():
    values = np.random.default_rng(0).normal(size=(3, 31)).round(2)
    hours = pd.DataFrame(
        values[:, :24], pd.Index(DAYS[:3], name="date"), [f"H{hour:02}" for hour in range(24)]
    )
    assert_allclose(cc.read_table(hours.to_csv()).frame["value"], values[:, :24].ravel())
    values[1, 28:] = np.nan
    days = pd.DataFrame(
        values, pd.MultiIndex.from_product([[2021], [1, 2, 3]], names=["year", "month"]), range(1, 32)
    )
    frame = cc.read_table(days.to_csv()).frame
    assert list(frame.index) == list(pd.date_range("2021-01-01", "2021-03-31"))
    assert_allclose(frame["value"], values[~np.isnan(values)])


def test_unrelated_numbered_columns_are_not_unfolded():
    values = np.random.default_rng(0).normal(size=(36, 12)) * 3.0 ** np.arange(12)
    assert cc.read_table(pd.DataFrame(values, YEARS).to_csv(header=False)).frame.shape == (36, 12)
    stocks = pd.DataFrame(values[:, :5], pd.Index(DAYS, name="date"), range(2001, 2006))
    assert cc.read_table(stocks.to_csv()).frame.shape == (36, 5)
