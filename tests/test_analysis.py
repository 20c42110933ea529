"""The saved analysis, and the Python code that reproduces it."""

import html
import json
import re
import subprocess
import sys
from urllib.parse import unquote

import numpy as np
import pandas as pd
import pytest

import causal_core as cc
from causal_core.cli.commands import main

# As a user saved it. It must open and mean the same in every release.
VERSION_1 = """{
  "format": "whodrives analysis",
  "version": 1,
  "files": {"weather": {"words": {"-": 0.0}, "missing": [77.0]}, "gauge": {"only": {"site": "north"}}},
  "preparation": {"start": "2020-01-10 00:00:00", "resample": "2 days", "log": ["flow"], "period": [7, 30]},
  "series": ["rain", "flow"],
  "question": {"external": ["rain"], "forbid": [["flow", "rain"]], "max_lag": 5, "alpha": 0.02, "seed": 3},
  "rows": {"months": [1, 2, 3, 4, 5, 6, 7, 8, 9], "where": [["wind", "<", "3"], ["wind", ">", -3]]}
}"""


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rain, wind, noise = np.random.default_rng(0).normal(size=(3, 700)).round(3)
    days = pd.date_range("2020-01-01", periods=700, name="day")
    pd.DataFrame({"rain": rain, "wind": wind}, days).to_csv("weather-may.csv")
    flow = pd.DataFrame({"flow": np.exp(np.roll(rain, 2) + 0.3 * noise)}, days)
    pd.concat({"north": flow, "south": flow[::-1].set_axis(days)}, names=["site"]).to_csv("gauge-may.csv")
    (tmp_path / "analysis.json").write_text(VERSION_1)
    return ["weather-may.csv", "gauge-may.csv"]


def test_saved_analysis_matches_equivalent_calls(files):
    table = cc.read_table([files[0], cc.read_table(files[1], only={"site": "north"})])
    frame = cc.prepare(table, start="2020-01-10", resample="2 days", log="flow").frame
    when = (frame.index.month < 10) & (frame.wind.abs() < 3)
    expected = cc.check(frame[["rain", "flow"]], when=when, external=["rain"], max_lag=5, alpha=0.02, seed=3)
    analysis = cc.Analysis.load("analysis.json")
    assert expected.edges == {("rain", "flow")}
    pd.testing.assert_frame_equal(analysis.run(files).links, expected.links)


def test_saved_analysis_round_trips_through_json():
    assert json.loads(cc.Analysis.load(VERSION_1).to_json()) == json.loads(VERSION_1)


@pytest.mark.slow
def test_report_embeds_analysis_warnings_and_reproducing_code(files, tmp_path, capsys):
    flags = ["--analysis", "analysis.json", "--report", "out.html", "--save-analysis", "saved.json"]
    assert main(["check", *files, *flags]) == 0
    page = (tmp_path / "out.html").read_text(encoding="utf-8")

    expected = cc.Analysis.load("analysis.json")
    embedded_json = unquote(re.search(r'charset=utf-8,([^"]*)">save this', page)[1])
    assert cc.Analysis.load(embedded_json) == expected
    assert cc.Analysis.load("saved.json") == expected

    warning = "Kept the 700 of 1,400 rows where 'site' is 'north'."
    assert warning in capsys.readouterr().err
    assert html.escape(warning) in page.partition("id=warnings")[2]
    assert "The step is 2 days." in page
    assert "The step is 1 day" not in page

    namespace = {}
    exec(html.unescape(re.search(r'<pre id="code">(.*?)</pre>', page, re.DOTALL)[1]), namespace)
    assert html.escape(namespace["verdict"].methods) in page


def test_arbitrary_option_value_loads_or_raises_input_error(files):
    document, outcomes = json.loads(VERSION_1), set()
    preparation = document["preparation"]
    sections = [document, *document["files"].values(), preparation, document["question"], document["rows"]]
    document["files"]["weather"] |= dict.fromkeys(
        ["sheet", "encoding", "time", "pivot", "separator", "table"]
    )
    for section in sections:
        for option, original_value in list(section.items()):
            for value in (None, -1, "x", [[1]], {"a": []}, True):
                section[option] = value
                try:
                    analysis = cc.Analysis.load(json.dumps(document).encode())
                    if section is preparation:
                        analysis.open(files)
                    outcomes.add("opened" if section is preparation else "loaded")
                except cc.InputError:
                    outcomes.add("rejected")
            section[option] = original_value
    assert outcomes == {"opened", "loaded", "rejected"}


@pytest.mark.parametrize(
    ("replacement", "file_count", "expected_message"),
    [
        (('"version": 1', '"version": 99'), 2, "Upgrade WhoDrives"),
        (('"series"', '"serie"'), 2, "cannot be 'serie'"),
        (('"rain", "flow"]', '"rain", "snow"]'), 2, "cannot be 'snow'"),
        (('"missing"', '"mising"'), 2, "option of the reading cannot be 'mising'"),
        (("}\n}", ""), 2, "not valid JSON"),
        (("", ""), 1, "is of 2 files"),
    ],
)
def test_invalid_analysis_error_names_cause(files, replacement, file_count, expected_message):
    with pytest.raises(cc.InputError, match=expected_message):
        cc.Analysis.load(VERSION_1.replace(*replacement)).run(files[:file_count])


@pytest.mark.parametrize("flag", ["--report", "--save-analysis"])
def test_output_does_not_overwrite_file_piped_to_stdin(files, tmp_path, flag):
    content = (tmp_path / files[0]).read_bytes()
    command = [
        sys.executable,
        "-c",
        "import sys; from causal_core.cli.commands import main; sys.exit(main())",
    ]
    process = subprocess.run([*command, "check", "-", flag, files[0]], input=content, capture_output=True)
    assert process.returncode == 2
    assert (tmp_path / files[0]).read_bytes() == content


def test_report_and_analysis_cannot_share_a_path(files, tmp_path):
    assert main(["check", files[0], "--report", "out", "--save-analysis", str(tmp_path / "out")]) == 2
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("section", "options", "expected"),
    [
        ("rows", {"months": range(4, 7)}, {"months": [4, 5, 6]}),
        ("rows", {"months": np.int64(6), "end": None}, {"months": [6]}),
        ("rows", {"where": ("x", "<", np.float32(0.5))}, {"where": [["x", "<", 0.5]]}),
        ("rows", {"start": np.datetime64("2020-01-02T03", "ns")}, {"start": "2020-01-02 03:00:00"}),
        ("question", {"max_lag": np.int64(3), "seed": 1.0}, {"max_lag": 3, "seed": 1}),
        ("question", {"external": "rain", "target": 0}, {"external": ["rain"], "target": "0"}),
        ("question", {"external": pd.Index(["a", "b"])}, {"external": ["a", "b"]}),
        ("question", {"forbid": {("a", "b")}}, {"forbid": [["a", "b"]]}),
    ],
)
def test_python_values_survive_saving(section, options, expected):
    assert getattr(cc.Analysis.load(cc.Analysis(**{section: options}).to_json()), section) == expected


@pytest.mark.parametrize(
    "options", [{"question": {"lag": 3}}, {"rows": {"months": "June"}}, {"files": ["a"]}]
)
def test_analysis_that_could_not_load_is_rejected_at_construction(options):
    with pytest.raises(cc.InputError):
        cc.Analysis(**options)


def test_saved_bound_keeps_its_utc_offset():
    frame = pd.DataFrame({"x": range(48)}, pd.date_range("2020-01-01", periods=48, freq="h", tz="Asia/Tokyo"))
    analysis = cc.Analysis(rows={"start": pd.Timestamp("2020-01-01", tz="UTC")})
    assert cc.select_rows(frame, **analysis.rows).sum() == 48 - 9
