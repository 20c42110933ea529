"""Every table type gives the same result as the pandas frame, in either row order."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose

import causal_core as cc
from causal_core.preprocessing.columns import validate_columns

FRAME = (
    cc.simulate(cc.parse_system("rain[t] = normal()\nriver[t] = 0.9*rain[t-1] + 0.3*normal()"), L=200)
    .set_axis(pd.date_range("2020-01-01", periods=200, name="date"))
    .round(6)
)
NEWEST_FIRST = FRAME[::-1].reset_index()
TABLES = {
    "polars": pl.from_pandas(NEWEST_FIRST).with_columns(pl.col("date").dt.date()),
    "lazy": pl.from_pandas(NEWEST_FIRST).lazy(),
    "arrow": pa.Table.from_pandas(NEWEST_FIRST),
    "dates as text": NEWEST_FIRST.astype({"date": str}),
    "date objects": NEWEST_FIRST.assign(date=NEWEST_FIRST.date.dt.date),
    "years": pl.from_pandas(NEWEST_FIRST.drop(columns="date").assign(year=range(2020, 1820, -1))),
    "Table": cc.read_table(NEWEST_FIRST.to_csv(index=False)),
}
METHODS = [cc.check, cc.timino, cc.granger, cc.var_lingam, cc.phase_slope, cc.cross_map_network]


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_table_type_gives_same_series(table):
    assert validate_columns(table).names == ("rain", "river")
    for values in (validate_columns(table).values, cc.prepare(table).frame, cc.read_table(table).frame):
        assert_allclose(values, FRAME)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS, ids=lambda method: method.__name__)
def test_method_accepts_polars(method):
    assert method(TABLES["polars"]).edges == method(FRAME).edges


def test_row_mask_follows_input_row_order():
    table = TABLES["polars"]
    expected = cc.check(FRAME, when=FRAME.index.month < 5).links
    for when in (table["date"].dt.month() < 5, cc.select_rows(table, end="2020-04")):
        pd.testing.assert_frame_equal(cc.check(table, when=when).links, expected)


def test_transform_accepts_true_or_single_name():
    frame = FRAME.abs().rename(columns={"river": "r"})
    assert_allclose(cc.prepare(frame, log=True).frame, np.log(frame))
    assert_allclose(cc.prepare(frame, difference="rain").frame, frame.assign(rain=frame.rain.diff()))
    assert_allclose(cc.prepare(frame.to_numpy(), log=0).frame[0], np.log(frame.rain))


def test_three_dimensional_array_raises_input_error():
    with pytest.raises(cc.InputError, match="not a table"):
        cc.prepare(np.zeros((4, 2, 2)))


def test_list_of_series_is_aligned_by_time():
    columns = validate_columns([FRAME.rain[1:], FRAME.river[::-1]])
    assert columns.names == ("rain", "river")
    assert_allclose(columns.values, FRAME.assign(rain=FRAME.rain[1:]))


def test_list_of_rows_is_not_transposed():
    assert_allclose(validate_columns(list(FRAME.to_numpy())).values, FRAME)


@pytest.mark.parametrize("table", [FRAME.to_numpy().T, FRAME.to_numpy().T.tolist()], ids=["array", "lists"])
def test_transposed_table_raises_input_error(table):
    with pytest.raises(cc.InputError, match="transpose"):
        cc.check(table)


def test_select_rows_accepts_single_month_and_single_condition():
    expected = (FRAME.index.month == 6) & (FRAME.rain < 0)
    assert cc.select_rows(FRAME, months=6, where=("rain", "<", 0)).tolist() == expected.tolist()


@pytest.mark.parametrize(
    "options", [{"where": "rain < 0"}, {"where": 3}, {"months": "June"}, {"categories": 1}]
)
def test_select_rows_with_malformed_option_raises_input_error(options):
    with pytest.raises(cc.InputError):
        cc.select_rows(FRAME, **options)
