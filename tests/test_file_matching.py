"""A saved analysis gives each file its own title and options, in any order and under a new name."""

import html
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import causal_core as cc
from causal_core.cli.commands import main
from causal_core.file_matching import AmbiguousMatchError

# As saved by whodrives check. It must open and mean the same in every release.
VERSION_2 = """{
  "format": "whodrives analysis",
  "version": 2,
  "files": {"weather": {"missing": [3.0]}, "gauge": {}},
  "fingerprints": {
    "weather": {"sha256": "0a1b", "columns": ["day", "rain"]},
    "gauge": {"sha256": "2c3d", "columns": ["day", "flow"]}
  }
}"""


def write_pair(cause_path, effect_path, *, seed=0, columns=("Price", "Price"), times=("day", "day")):
    """Write a series and its delayed copy, and return the first."""
    cause, noise = np.random.default_rng(seed).normal(size=(2, 200)).round(3)
    series = [cause, np.roll(cause, 1) + 0.3 * noise]
    for path, values, column, time in zip((cause_path, effect_path), series, columns, times, strict=True):
        pd.DataFrame({column: values}, pd.date_range("2020-01-01", periods=200, name=time)).to_csv(path)
    return cause


def make_analysis(first_title, second_title):
    return cc.Analysis(files={first_title: {}, second_title: {}}, question={"target": second_title})


@pytest.fixture(autouse=True)
def working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("step", [1, -1], ids=["saved order", "reversed"])
@pytest.mark.parametrize(
    ("titles", "names"),
    [
        (("wti-daily", "brent-daily"), ("wti-daily", "brent-daily")),
        (("wti-daily", "brent-daily"), ("wti-daily (1)", "brent-daily (1)")),
        (("wti_2024-05", "brent_2024-06"), ("WTI 2024-06", "Brent 2024-07")),
        (("station 1", "station 2"), ("station 1 (2)", "station 2 (1)")),
        (("gauge", "gauge north"), ("gauge may", "gauge north may")),
    ],
)
def test_renamed_files_keep_their_titles(titles, names, step):
    paths = [f"{name}.csv" for name in names]
    cause = write_pair(*paths)
    np.testing.assert_array_equal(make_analysis(*titles).open(paths[::step]).frame[titles[0]], cause)


@pytest.mark.parametrize(
    ("titles", "names"),
    [
        (("wti", "brent"), ("a", "b")),
        (("wti", "brent"), ("wti", "wti (1)")),
        (("export 1", "export 2"), ("export 2", "export 3")),
        (("data", "data (1)"), ("data (2)", "data (3)")),
        (("wti", "brent"), ("wti minus brent", "b")),
    ],
)
def test_files_without_evidence_raise_ambiguous_match_error(titles, names):
    write_pair(*(paths := [f"{name}.csv" for name in names]))
    with pytest.raises(AmbiguousMatchError):
        make_analysis(*titles).open(paths)


def test_mapping_assigns_titles():
    cause = write_pair("a.csv", "b.csv")
    frame = make_analysis("wti", "brent").open({"brent": "b.csv", "wti": "a.csv"}).frame
    np.testing.assert_array_equal(frame["wti"], cause)


def test_files_keep_own_names_if_no_option_depends_on_titles():
    write_pair("gold.csv", "silver.csv")
    frame = cc.Analysis(files={"wti": {}, "brent": {}}).open(["gold.csv", "silver.csv"]).frame
    assert list(frame) == ["gold", "silver"]


def test_title_that_equals_a_column_name_needs_no_match():
    write_pair("a.csv", "b.csv", columns=("rain", "flow"))
    assert set(make_analysis("rain", "flow").open(["b.csv", "a.csv"]).frame) == {"rain", "flow"}


def test_version_2_matches_by_columns():
    Path("a.csv").write_text("day,flow\n2020-01-01,1\n2020-01-02,3\n2020-01-03,2\n")
    Path("b.csv").write_text("day,rain\n2020-01-01,3\n2020-01-02,5\n2020-01-03,4\n")
    frame = cc.Analysis.load(VERSION_2).open(["a.csv", "b.csv"]).frame
    assert frame.count().to_dict() == {"rain": 2, "flow": 3}


def test_version_1_matches_by_columns_that_options_name():
    Path("a.csv").write_text("year,rain\n2001,1\n2002,3\n2003,2\n")
    Path("b.csv").write_text("site,year,crop\nn,2001,3\nn,2002,5\nn,2003,4\ns,2001,1\ns,2002,7\ns,2003,2\n")
    analysis = cc.Analysis(files={"plots": {"groups": "site", "pool": True}, "weather": {}})
    assert analysis.open(["a.csv", "b.csv"]).frame.shape == (6, 2)


def test_version_2_round_trips_through_json():
    assert json.loads(cc.Analysis.load(VERSION_2).to_json()) == json.loads(VERSION_2)


def test_join_options_apply_in_any_file_order():
    Path("a.csv").write_text("t,x\n1,1\n2,3\n3,2\n")
    Path("b.csv").write_text("t,x\n3,2\n4,5\n5,4\n")
    analysis = cc.Analysis(files={"a": {"stack": False}, "b": {}})
    assert list(analysis.open(["b.csv", "a.csv"]).frame) == ["a", "b"]


@pytest.mark.slow
def test_command_matches_by_content_and_reports_it(capsys):
    write_pair("wti.csv", "brent.csv")
    assert main(["check", "wti.csv", "brent.csv", "--target", "brent", "--save-analysis", "a.json"]) == 0
    expected = capsys.readouterr().out
    Path("wti.csv").rename("y.csv")
    Path("brent.csv").rename("x.csv")
    assert main(["check", "x.csv", "y.csv", "--analysis", "a.json"]) == 0
    output = capsys.readouterr()
    assert output.out == expected
    assert "'y' as 'wti'" in output.err


def test_command_asks_for_titles(capsys):
    cause = write_pair("y.csv", "x.csv")
    Path("a.json").write_text(make_analysis("wti", "brent").to_json())
    command = ["read", "x.csv", "y.csv", "--csv", "--analysis", "a.json"]
    assert main(command) == 2
    assert "--titles" in capsys.readouterr().err
    assert main([*command, "--titles", "wti", "wti"]) == 2
    assert main([*command, "--titles", "brent", "wti"]) == 0
    assert capsys.readouterr().out.split()[1].split(",")[1] == str(cause[0])


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags",
    [["--time", "date", "day"], ["--missing", "nan"], ["--time", "date", "day", "--analysis", "a.json"]],
    ids=" ".join,
)
def test_report_code_reproduces_join(flags):
    cause = write_pair("wti.csv", "brent.csv", times=("date", "day"))
    Path("a.json").write_text(cc.Analysis(files={"wti": {"missing": [77]}, "brent": {}}).to_json())
    assert main(["check", "brent.csv", "wti.csv", "--report", "out.html", *flags]) == 0
    code = re.search(r'<pre id="code">(.*?)</pre>', Path("out.html").read_text("utf-8"), re.DOTALL)[1]
    exec(html.unescape(code), namespace := {})
    np.testing.assert_array_equal(namespace["frame"]["wti"], cause)
    assert namespace["verdict"].edges == {("wti", "brent")}
