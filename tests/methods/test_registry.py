"""The common checks, which run against every entry of the registry."""

import io
import json
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import causal_core as cc
from causal_core.cli import main
from causal_core.methods.registry import get_method

# The cause is autocorrelated and the noise is not Gaussian, as the methods for stochastic systems require.
STOCHASTIC_SYSTEM = cc.parse_system("""
rain[t] = 0.8*rain[t-1] + uniform(-1, 1)
flow[t] = 0.3*flow[t-1] + 0.8*rain[t-2] + uniform(-1, 1)
""")
CHAOTIC_SYSTEM = cc.parse_system("""
rain[t] = 3.8*rain[t-1]*(1 - rain[t-1])
flow[t] = flow[t-1]*(3.5 - 3.5*flow[t-1] - 0.1*rain[t-1])
start rain = 0.4
start flow = 0.2
""")
# Accuracy is tested where a method's assumptions hold. The default is STOCHASTIC_SYSTEM.
SYSTEMS_BY_KEY = {"tested_ccm": CHAOTIC_SYSTEM}
FRAME = (
    cc.simulate(STOCHASTIC_SYSTEM, L=500)
    .set_axis(pd.date_range("2020-01-01", periods=500, name="date"))
    .round(6)
)
NEWEST_FIRST = FRAME[::-1].reset_index()
TABLES = {
    "date column": NEWEST_FIRST,
    "dates as text": NEWEST_FIRST.astype({"date": str}),
    "nullable dtypes": FRAME.convert_dtypes(),
    "polars": pl.from_pandas(NEWEST_FIRST),
    "polars lazy": pl.from_pandas(NEWEST_FIRST).lazy(),
    "arrow": pa.Table.from_pandas(NEWEST_FIRST),
    "dict": FRAME.to_dict("list"),
    "Table": cc.read_table(NEWEST_FIRST.to_csv(index=False)),
    "Prepared": cc.prepare(FRAME),
}
INVALID_TABLES = {
    "one series": FRAME[["rain"]],
    "duplicate names": FRAME.set_axis(["rain", "rain"], axis=1),
    "text": FRAME.assign(flow="high"),
    "infinite": FRAME.assign(flow=np.inf),
    "three dimensions": np.zeros((50, 2, 2)),
    "None": None,
}
UNINFORMATIVE_TABLES = {
    "no rows": FRAME[:0],
    "three rows": FRAME[:3],
    "all missing": FRAME.assign(flow=np.nan),
    "constant": FRAME.assign(flow=1.0),
}


@pytest.fixture(params=cc.list_methods(), ids=lambda spec: spec.key)
def spec(request):
    return request.param


@pytest.fixture
def suitable_system(spec):
    return SYSTEMS_BY_KEY.get(spec.key, STOCHASTIC_SYSTEM)


@cache
def compute_reference(spec):
    return cc.run_method(spec.key, FRAME)


def assert_same_graph(actual, expected):
    assert actual.decided == expected.decided
    assert actual.lags == expected.lags
    assert actual.unknown == expected.unknown
    assert dict(actual.p_values) == pytest.approx(dict(expected.p_values), rel=1e-3, abs=1e-9)


def test_finds_lagged_link_in_causal_direction(spec, suitable_system):
    graph = cc.run_method(spec.key, cc.simulate(suitable_system, L=500))
    assert isinstance(graph, cc.Graph)
    assert graph.names == ("rain", "flow")
    assert graph.edges == {("rain", "flow")}


@pytest.mark.parametrize(
    ("scale", "offset"), [([1e6, 1e-6], 0), ([1.8, 1], [32, 1000])], ids=["scale", "offset"]
)
def test_result_is_invariant_to_units(spec, scale, offset):
    assert_same_graph(spec.run(FRAME * scale + offset), compute_reference(spec))


def test_result_is_invariant_to_column_order(spec):
    graph = spec.run(FRAME[["flow", "rain"]])
    assert graph.names == ("flow", "rain")
    assert_same_graph(graph, compute_reference(spec))


def test_skipped_times_are_equivalent_to_nan_rows(spec):
    gap = FRAME.index[200:215]
    with_nan_rows = FRAME.drop(gap).reindex(FRAME.index)
    assert_same_graph(spec.run(FRAME.drop(gap)), spec.run(with_nan_rows))


def test_gaps_keep_edges_and_input_is_not_modified(spec, suitable_system):
    frame = cc.simulate(suitable_system, L=500)
    frame.iloc[200:215] = np.nan
    frame.iloc[300:305, 0] = np.nan
    original = frame.copy()
    assert spec.run(frame).edges == {("rain", "flow")}
    pd.testing.assert_frame_equal(frame, original)


@pytest.mark.parametrize("table", TABLES.values(), ids=TABLES)
def test_result_is_invariant_to_table_type(spec, table):
    assert_same_graph(spec.run(table), compute_reference(spec))


def test_array_columns_are_named_by_index(spec, suitable_system):
    assert spec.run(cc.simulate(suitable_system, L=500).to_numpy()).edges == {("0", "1")}


def test_accepts_more_than_two_series(spec):
    graph = spec.run(FRAME.assign(wind=np.random.default_rng(0).uniform(size=len(FRAME))))
    assert graph.names == ("rain", "flow", "wind")
    assert ("rain", "flow") in graph.edges


@pytest.mark.parametrize("table", INVALID_TABLES.values(), ids=INVALID_TABLES)
def test_invalid_table_raises_input_error(spec, table):
    with pytest.raises(cc.InputError):
        spec.run(table)


@pytest.mark.parametrize("table", UNINFORMATIVE_TABLES.values(), ids=UNINFORMATIVE_TABLES)
def test_uninformative_table_raises_input_error_or_is_undecided(spec, table):
    with suppress(cc.InputError):
        assert spec.run(table).get_edge_status(("rain", "flow")) == "undecided"


def test_unknown_option_raises_input_error(spec):
    with pytest.raises(cc.InputError, match="max_lags"):
        cc.run_method(spec.key, FRAME, max_lags=2)


def test_negative_numeric_option_raises_input_error(spec):
    for option in spec.options:
        if option.value_type in (int, float):
            with pytest.raises(cc.InputError, match=option.name):
                spec.run(FRAME, **{option.name: -1})


def test_declared_options_are_keywords_of_function(spec):
    assert {option.name for option in spec.options} <= set(spec.keywords)


def test_command_line_formats_match_library(spec, tmp_path, capsys):
    FRAME.to_csv(path := tmp_path / "river.csv")
    expected = compute_reference(spec)
    outputs = []
    for flags in ([], ["--json"], ["--csv"]):
        assert main(["run", spec.key, str(path), *flags]) == 0
        outputs.append(capsys.readouterr().out)
    text, json_text, csv_text = outputs
    expected_answers = expected.answers_frame()["answer"].tolist()
    assert expected.answer in text
    assert [pair["answer"] for pair in json.loads(json_text)["pairs"]] == expected_answers
    assert pd.read_csv(io.StringIO(csv_text))["answer"].tolist() == expected_answers


def test_method_map_scores_method(spec, suitable_system):
    cells = cc.method_map(suitable_system, {"L": [500]}, seeds=1, methods=[spec.key])
    assert cells[["method", "right"]].to_numpy().tolist() == [[spec.key, 1.0]]


def test_opinions_include_newly_registered_method(monkeypatch):
    new_spec = cc.MethodSpec(
        key="new", title="New", function_path="causal_core:granger", assumptions="It assumes little.", cost=1
    )
    monkeypatch.setattr("causal_core.methods.registry._METHODS", (*cc.list_methods(), new_spec))
    verdict = cc.check(FRAME)
    opinions = {opinion.method: opinion for opinion in cc.opinions(verdict, verdict.findings[0])}
    assert opinions["New"].graph.edges == {("rain", "flow")}
    assert opinions["New"].why == new_spec.assumptions
    assert {"Sign of Δ", "Sign of Δ′"} <= opinions.keys()


@pytest.mark.parametrize("attribute", ["key", "title"])
def test_entries_are_unique(attribute):
    values = [getattr(spec, attribute) for spec in cc.list_methods()]
    assert len(set(values)) == len(values)


def test_unknown_key_raises_input_error_listing_keys():
    with pytest.raises(cc.InputError, match="var_lingam"):
        cc.run_method("lingam", FRAME)


def test_fixed_option_is_applied_and_cannot_be_overridden():
    spec = get_method("nonlinear_granger")
    assert_same_graph(compute_reference(spec), cc.granger(FRAME, model="gam"))
    with pytest.raises(cc.InputError, match="model"):
        spec.run(FRAME, model="linear")


def test_tested_ccm_on_pair_equals_tested_cross_map():
    expected = cc.tested_cross_map(FRAME.rain, FRAME.flow, E=3, seed=1)
    assert_same_graph(cc.run_method("tested_ccm", FRAME, E=3, seed=1), expected)


def test_listing_methods_imports_no_numerical_library():
    code = "import sys, causal_core as cc; cc.list_methods(); print('numpy' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", code], cwd=Path(__file__).parents[2], text=True)
    assert output.strip() == "False"
