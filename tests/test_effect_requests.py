"""The further results of an analysis, on the command line, in the report and in the generated code."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import causal_core as cc
from causal_core.cli import main
from causal_core.reporting.verdict_report import Provenance, render_verdict_report

SAVED_ANALYSIS = """{
  "format": "whodrives analysis",
  "version": 1,
  "question": {"trend": 0, "seasons": [], "adjust": ["holiday"]},
  "effects": {
    "response": ["rain", "flow"],
    "decompose": "flow",
    "period": ["2020-03", "2020-04"],
    "what_if": ["rain", "flow", -1.5],
    "what_if_from": "2020-06-01",
    "arrows": [["flow", "flow"]],
    "lagged_arrows": [["rain", "flow", 1]],
    "estimate": ["rain", "flow"],
    "at_lag": 1
  }
}"""


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    text = "rain[t] = normal()\nholiday[t] = normal()\nflow[t] = 2*rain[t-1] + holiday[t] + 0.5*normal()"
    frame = cc.simulate(cc.parse_system(text), L=400).set_axis(pd.date_range("2020", periods=400, name="day"))
    frame.to_csv(file := tmp_path_factory.mktemp("effects") / "river.csv")
    return file


def test_saved_analysis_keeps_zero_trend_and_empty_seasons():
    assert json.loads(cc.Analysis.load(SAVED_ANALYSIS).to_json()) == json.loads(SAVED_ANALYSIS)


@pytest.mark.slow
def test_command_answers_saved_requests_in_json_and_report(path, tmp_path, capsys):
    (analysis := tmp_path / "analysis.json").write_text(SAVED_ANALYSIS)
    report = tmp_path / "report.html"
    assert main(["check", str(path), "--analysis", str(analysis), "--json", "--report", str(report)]) == 0
    effects = json.loads(capsys.readouterr().out)["effects"]
    assert list(effects) == ["response", "decompose", "what_if", "estimate"]
    assert effects["estimate"]["table"]["data"][0][0] == pytest.approx(2, abs=0.1)
    assert all(f'id="{key}{index}"' in report.read_text("utf-8") for index, key in enumerate(effects))


def test_scenario_is_printed_as_csv(path, capsys):
    assert (
        main(["check", str(path), "--what-if", "rain", "flow", "-1.5", "--what-if-from", "2020-06", "--csv"])
        == 0
    )
    table = pd.read_csv(io.StringIO(capsys.readouterr().out), index_col=0)
    change = table.predicted - table.observed
    assert [change["2020-05-31"], change["2020-08-01"]] == pytest.approx([0, -3], abs=0.3)


@pytest.mark.parametrize(
    "flags",
    [
        ["--period", "2020", "2021"],
        ["--estimate", "rain", "flow"],
        ["--what-if", "rain", "flow", "much"],
        ["--what-if", "snow", "flow", "1"],
        ["--decompose", "flow", "--response", "rain", "flow", "--csv"],
    ],
)
def test_incomplete_request_gives_status_2(path, flags):
    assert main(["check", str(path), *flags]) == 2


def test_generated_code_answers_every_request(path):
    results = []
    namespace = {
        "cc": cc,
        "frame": cc.read_table(path).frame,
        "print": lambda *values, **_: results.append(values[0]),
    }
    exec(cc.Analysis.load(SAVED_ANALYSIS).generate_verdict_code(from_file=False), namespace)
    assert [type(result).__name__ for result in results] == [
        "Verdict",
        "DataFrame",
        "DataFrame",
        "Series",
        "DataFrame",
        "Effect",
    ]


@pytest.mark.slow
def test_report_explains_every_link(monkeypatch):
    monkeypatch.setattr("causal_core.verdict.result._MAX_LEADING_FINDINGS", 1)
    frame = cc.simulate(
        cc.parse_system("a[t] = normal()\nb[t] = a[t-1] + normal()\nc[t] = b[t-1] + normal()"), L=300
    )
    report = render_verdict_report(cc.check(frame), Provenance("chain", "", frame, cc.Analysis()))
    assert report.count("<h3>") == 2


def test_difference_of_filled_value_is_missing():
    frame = pd.DataFrame({"x": [1.0, 2, np.nan, 8, 9, 11]})
    assert cc.prepare(frame, fill=1, difference=True).frame.x.isna().tolist() == [
        True,
        False,
        True,
        True,
        False,
        False,
    ]
