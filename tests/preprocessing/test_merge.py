"""Each table of a join keeps its own preparation."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import causal_core as cc
from causal_core.preprocessing.dataset import Dataset
from causal_core.preprocessing.merge import merge_preparations
from causal_core.preprocessing.prepare import Preparation


def make_table(names, seed, frequency="D", row_count=140):
    values = np.random.default_rng(seed).uniform(1, 2, (row_count, len(names)))
    index = pd.date_range("2020-01-01", periods=row_count, freq=frequency, name="date")
    return cc.read_table(pd.DataFrame(values, index, names))


def merge_tables(first, first_steps, second, second_steps):
    datasets = [
        Dataset.from_table(first, Preparation(**first_steps)),
        Dataset.from_table(second, Preparation(**second_steps)),
    ]
    return datasets, *merge_preparations(datasets, cc.read_table({"a": first, "b": second}))


@pytest.mark.parametrize(
    ("first_names", "second_names"),
    [(["x"], ["y"]), (["x"], ["x"]), (["x", "y"], ["x", "z"]), (["x"], ["x", "y"])],
)
def test_transforms_apply_to_own_series_only(first_names, second_names):
    first, second = make_table(first_names, 0), make_table(second_names, 1)
    datasets, merged, messages = merge_tables(first, {"log": True}, second, {"difference": second_names[0]})
    assert_allclose(merged.frame, np.hstack([dataset.frame for dataset in datasets]))
    assert messages == []


def test_column_selection_keeps_other_tables_series():
    _, merged, _ = merge_tables(make_table(["x"], 0), {}, make_table(["y", "z"], 1), {"columns": ["z"]})
    assert list(merged.frame) == ["x", "z"]


def test_conflicting_range_keeps_first_and_is_reported():
    first, second = make_table(["x"], 0), make_table(["y"], 1)
    _, merged, messages = merge_tables(first, {"end": "2020-02"}, second, {"end": "2020-03"})
    assert merged.preparation.end == "2020-02"
    assert len(messages) == 1


def test_period_keeps_its_duration():
    first, second = make_table(["x"], 0), make_table(["y"], 1)
    _, merged, _ = merge_tables(first, {"resample": "2 days"}, second, {"deseason": "y", "period": 14})
    assert merged.preparation.period == 7


def test_step_that_empties_a_series_is_dropped_and_reported():
    _, merged, messages = merge_tables(
        make_table(["x"], 0), {}, make_table(["y"], 1, "7D", 20), {"difference": "y"}
    )
    assert merged.frame["y"].count() == 20
    assert len(messages) == 1
