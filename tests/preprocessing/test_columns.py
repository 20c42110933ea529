"""Input validation sorts rows by the time index, and inserts NaN at its gaps."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

import causal_core as cc
from causal_core.arrays import find_complete_rows
from causal_core.preprocessing.columns import validate_columns, validate_pair

VALUES = np.random.default_rng(0).normal(size=(40, 2))
DAYS = pd.date_range("2020-03-10", periods=40)
TIME_INDEXES = [
    DAYS,
    DAYS.tz_localize("Europe/London"),
    DAYS.strftime("%d/%m/%Y"),
    DAYS - DAYS[0],
    pd.date_range("2020-10-24 12:00", periods=40, freq="h", tz="Europe/Berlin"),
    pd.period_range("2020-01", periods=40, freq="M"),
    pd.Index(np.arange(40) / 10),
    pd.RangeIndex(1980, 2020, name="year"),
]


def make_frame(index):
    return pd.DataFrame(VALUES, index=index, columns=["a", "b"])


def make_values_with_gaps():
    expected = VALUES.copy()
    expected[[7, 8, 30]] = np.nan
    return expected


@pytest.mark.parametrize("index", TIME_INDEXES)
def test_time_index_is_sorted_and_gaps_become_nan(index):
    frame = make_frame(index).drop(index[[7, 8, 30]])
    for reordered in (frame, frame[::-1], frame.sample(frac=1, random_state=0)):
        assert_array_equal(validate_columns(reordered).values, make_values_with_gaps())
        assert_array_equal(validate_pair(reordered.a, reordered.b).values, make_values_with_gaps())


def test_dropped_rows_become_nan():
    assert_array_equal(
        validate_columns(pd.DataFrame(make_values_with_gaps()).dropna()).values, make_values_with_gaps()
    )


def test_stacked_tables_are_separated_by_nan():
    stacked = validate_columns(pd.concat([pd.DataFrame(VALUES)] * 2)).values
    assert_array_equal(stacked, [*VALUES, [np.nan, np.nan], *VALUES])


def test_date_column_becomes_time_index():
    assert_array_equal(validate_columns(make_frame(DAYS)[::-1].reset_index()).values, VALUES)


@pytest.mark.parametrize(
    ("index", "expected_message"),
    [
        (DAYS[:20].repeat(2), "more than one row"),
        (range(2020, 1980, -1), "counts down"),
        (DAYS[1:].insert(3, pd.NaT), "no readable time"),
    ],
)
def test_ambiguous_index_raises_input_error(index, expected_message):
    with pytest.raises(cc.InputError, match=expected_message):
        validate_columns(make_frame(index))


def test_pair_is_aligned_by_time():
    frame = make_frame(DAYS)
    expected = VALUES.copy()
    expected[0, 0] = expected[-1, 1] = np.nan
    assert_array_equal(validate_pair(frame.a[1:], frame.b[:-1]).values, expected)


def test_padding_of_long_gap_is_bounded():
    values = validate_columns(make_frame(pd.Index([*range(39), 10**15], name="t"))).values
    assert len(values) < 2000
    assert find_complete_rows(values, before=1).tolist() == list(range(1, 39))
