"""Every public function treats equivalent tables alike, and rejects invalid ones with InputError alone.

The functions are found by their signatures, so a new one is tested without a change here.
"""

import inspect
from annotationlib import Format

import numpy as np
import pandas as pd
import polars as pl
import pytest

import causal_core as cc

pytestmark = pytest.mark.slow

ROW_COUNT = 120
DATA_PARAMETERS = ("data", "frame", "series", "x", "y")
# The values of other parameters, by name: those that are required, and those that shorten a run.
ARGUMENTS = {
    "key": "granger",
    "cause": "0",
    "effect": "1",
    "graph": [("0", "1")],
    "target": "1",
    "train_rows": 80,
    "count": 19,
    "samples": 5,
    "max_lag": 2,
    "models": ("linear",),
}


def get_parameters(function):
    return inspect.signature(function, annotation_format=Format.STRING).parameters


FUNCTIONS = {
    name: function
    for name in cc.__all__
    if inspect.isfunction(function := getattr(cc, name))
    and not get_parameters(function).keys().isdisjoint(DATA_PARAMETERS)
}


def make_frame(seed):
    """Return two linked series with the same gaps. They have the names of an array's columns."""
    generator = np.random.default_rng(seed)
    cause, noise = generator.uniform(-1, 1, (2, ROW_COUNT))
    frame = pd.DataFrame({"0": cause, "1": np.roll(cause, 1) + 0.5 * noise})
    frame.iloc[generator.choice(ROW_COUNT, 2, replace=False)] = np.nan
    return frame


def call_function(name, table, columns):
    """Call a public function on `table`, or on `columns` if it takes single series."""
    parameters = get_parameters(FUNCTIONS[name])
    arguments = ARGUMENTS | dict(zip(DATA_PARAMETERS, [table, table, columns[0], *columns], strict=True))
    if "choice" in parameters:
        arguments["choice"] = cc.choose_embedding(make_frame(0)["0"].to_numpy())
    positional = [arguments.pop(key) for key, item in parameters.items() if item.kind is item.POSITIONAL_ONLY]
    return FUNCTIONS[name](*positional, **{key: arguments[key] for key in arguments.keys() & parameters})


def extract_numbers(result, depth=4):
    """Return the numbers in a result and its attributes."""
    if isinstance(result, int | float | np.ndarray | pd.Series | pd.DataFrame):
        values = np.asarray(result)
        return values.ravel().tolist() if values.dtype.kind in "fib" else []
    if isinstance(result, cc.Forecast):  # all its fields are private
        items = [result.rho]
    elif isinstance(result, list | tuple):
        items = result
    elif hasattr(result, "values") and callable(result.values):
        items = result.values()
    else:
        items = [value for name, value in getattr(result, "__dict__", {}).items() if name[0] != "_"]
    return [number for item in items for number in extract_numbers(item, depth - 1)] if depth else []


def mask_gaps(data):
    """Return a masked array that holds an outlier under each mask."""
    return np.ma.masked_equal(data.fillna(1e6).to_numpy(), 1e6)


def split_columns(table):
    return table, [table["0"], table["1"]]


def index_by_date(frame):
    return frame.set_axis(pd.date_range("2020-01-01", periods=len(frame)))


# Each takes a frame, and returns a table and its two columns.
EQUIVALENT_INPUTS = {
    "masked array": lambda frame: (mask_gaps(frame), list(mask_gaps(frame).T)),
    "list of masked arrays": lambda frame: (list(mask_gaps(frame).T),) * 2,
    "list of Series": lambda frame: ([frame["0"], frame["1"]],) * 2,
    "nested lists": lambda frame: (frame.to_numpy().tolist(), frame.to_numpy().T.tolist()),
    "nullable": lambda frame: split_columns(frame.astype("Float64")),
    "newest first": lambda frame: split_columns(index_by_date(frame)[::-1]),
    "polars": lambda frame: split_columns(pl.from_pandas(frame)),
}
CORRUPTIONS = {
    "no rows": lambda frame, _: frame[:0],
    "few rows": lambda frame, generator: frame[: generator.integers(1, 9)],
    "constant": lambda frame, _: frame.assign(**{"0": 1.0}),
    "all missing": lambda frame, _: frame * np.nan,
    "mostly missing": lambda frame, generator: frame.mask(generator.random(frame.shape) < 0.8),
    "infinite": lambda frame, _: frame.fillna(np.inf),
    "text": lambda frame, _: frame.astype(object).fillna("dry"),
    "complex": lambda frame, _: frame * 1j,
    "durations": lambda frame, _: frame.apply(pd.to_timedelta, unit="s"),
    "repeated times": lambda frame, _: frame.set_axis(pd.to_datetime(np.arange(len(frame)) // 2, unit="D")),
    "missing times": lambda frame, _: frame.set_axis(pd.to_datetime(frame["0"], unit="D")),
}
NON_TABLES = [None, 8, "rain", [], {}, object(), [[1, 2], [3]], np.zeros((4, 2, 2)), pd.DataFrame()]


def find_unexpected_error(name, table, columns):
    """Return any exception but InputError that the call raises."""
    try:
        call_function(name, table, columns)
    except cc.InputError:
        pass
    except Exception as error:
        return repr(error)
    return None


def test_functions_of_each_signature_are_found():
    assert {"check", "cross_map", "choose_embedding", "prepare"} <= FUNCTIONS.keys()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_equivalent_inputs_give_equal_results(name):
    frame = make_frame(seed=1)
    expected = extract_numbers(call_function(name, frame, list(frame.to_numpy().T)))
    assert expected
    for label, convert in EQUIVALENT_INPUTS.items():
        actual = extract_numbers(call_function(name, *convert(frame)))
        np.testing.assert_allclose(actual, expected, rtol=1e-7, atol=1e-12, err_msg=label)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_corrupt_table_gives_result_or_input_error(name):
    generator = np.random.default_rng(2)
    errors = {
        label: find_unexpected_error(name, *split_columns(corrupt(make_frame(seed), generator)))
        for seed, (label, corrupt) in enumerate(CORRUPTIONS.items())
    }
    assert {label: error for label, error in errors.items() if error} == {}


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("value", NON_TABLES, ids=lambda value: type(value).__name__)
def test_non_table_raises_input_error(name, value):
    with pytest.raises(cc.InputError):
        call_function(name, value, [value, value])
