import hashlib
import io
import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest

import causal_core as cc
from causal_core.cli import main

PANEL_CSV = (
    "year;site;rain;yield\n2002;a;1,5;-999\n2001;a;2,5;7\n2003;a;1;5\n2002;b;0,5;4\n2001;b;3;6\n2003;b;2;1\n"
)


@pytest.fixture
def panel_path(tmp_path):
    (path := tmp_path / "panel.csv").write_text(PANEL_CSV)
    return str(path)


def test_read_prints_series_and_assumptions(panel_path, capsys):
    assert main(["read", panel_path]) == 0
    output = capsys.readouterr().out
    assert "2 series, 6 rows, from 2001 to 2003" in output
    assert "-999 means a missing value" in output
    assert "! The table holds several groups" in output


def test_read_accepts_overrides_and_standard_input(monkeypatch, capsys):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(PANEL_CSV.encode())))
    assert main(["read", "-", "--csv", "--only", "site=a", "--missing", "-999", "5"]) == 0
    assert capsys.readouterr().out.split() == ["year,rain,yield", "2001,2.5,7.0", "2002,1.5,", "2003,1.0,"]


def test_bad_input_exits_with_status_2(panel_path, capsys):
    assert main(["read", panel_path, "--time", "month"]) == 2
    assert "Choose from 'year'" in capsys.readouterr().err


def test_escape_sequence_in_column_name_is_replaced(tmp_path, capsys):
    (path := tmp_path / "odd.csv").write_text("\x1b[2Jx,y\n" + "1,2\n3,1\n2,2\n" * 50)
    assert main(["read", str(path)]) == 0
    assert "\x1b" not in capsys.readouterr().out


@pytest.mark.parametrize(
    "arguments", [["--help"], ["read", "--help"], ["run", "--help"], ["run", "timino", "--help"]]
)
def test_help_imports_no_numerical_library(arguments):
    code = f"from causal_core.cli import main; main({arguments})"
    process = subprocess.run(
        [sys.executable, "-X", "importtime", "-c", code], capture_output=True, text=True, check=True
    )
    assert "usage: whodrives" in process.stdout
    assert not any(name in process.stderr for name in ("numpy", "pandas", "streamlit"))


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_write_error_on_stdout_exits_with_status_1(panel_path):
    code = f"import sys; from causal_core.cli import main; sys.exit(main(['read', {panel_path!r}, '--csv']))"
    with Path("/dev/full").open("wb") as full_device:
        process = subprocess.run(
            [sys.executable, "-c", code], stdout=full_device, stderr=subprocess.PIPE, text=True
        )
    assert process.returncode == 1
    assert process.stderr.endswith("The output cannot be written: No space left on device.\n")


def test_keyboard_interrupt_exits_with_status_130(panel_path, monkeypatch, capsys):
    def raise_interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("causal_core.analysis.check", raise_interrupt)
    assert main(["check", panel_path, "--pool", "--missing"]) == 130
    assert capsys.readouterr() == ("", "")


@pytest.mark.slow
def test_reproduce_does_not_overwrite_input_file(tmp_path):
    (data := tmp_path / "timino-7.csv").write_text(text := "gas,co2\n" + "1,2\n3,1\n2,5\n" * 40)
    assert main(["reproduce", str(tmp_path), "--only", "timino-7", "--data", "timino-7", str(data)]) == 2
    assert data.read_text() == text


@pytest.fixture
def river_path(tmp_path):
    system = cc.parse_system("rain[t] = normal()\nflow[t] = rain[t-1] + 0.3*normal()\nwind[t] = normal()")
    cc.simulate(system, L=200).to_csv(path := tmp_path / "river.csv", index=False)
    return path


def test_run_prints_answer_as_text(river_path, capsys):
    assert main(["run", "granger", str(river_path), "--max-lag", "2"]) == 0
    assert cc.granger(cc.read_table(river_path), max_lag=2).answer in capsys.readouterr().out


def test_run_json_has_selected_series_options_and_digest(river_path, capsys):
    flags = ["--columns", "flow", "rain", "--max-lag", "2", "--no-instantaneous", "--json"]
    assert main(["run", "timino", str(river_path), *flags]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["series"] == ["flow", "rain"]
    assert result["options"] == {"max_lag": 2, "instantaneous": False}
    assert result["sha256"] == hashlib.sha256(river_path.read_bytes()).hexdigest()
    assert [(pair["answer"], pair["lags"]) for pair in result["pairs"]] == [("no link", []), ("drives", [1])]


def test_run_csv_has_p_value_of_each_ordered_pair(river_path, capsys):
    assert main(["run", "granger", str(river_path), "--csv"]) == 0
    table = pd.read_csv(io.StringIO(capsys.readouterr().out), index_col=["cause", "effect"])
    assert table.p_value.to_dict() == pytest.approx(dict(cc.granger(cc.read_table(river_path)).p_values))


def test_run_uses_saved_series_and_warns_of_saved_question(river_path, tmp_path, capsys):
    analysis = cc.Analysis(series=["rain", "flow"], question={"target": "flow"})
    (analysis_path := tmp_path / "analysis.json").write_text(analysis.to_json())
    assert main(["run", "granger", str(river_path), "--analysis", str(analysis_path), "--json"]) == 0
    output = capsys.readouterr()
    assert json.loads(output.out)["series"] == ["rain", "flow"]
    assert "ignored" in output.err


@pytest.mark.parametrize(
    ("key", "flags", "expected_remedy"),
    [
        ("grangr", [], "var_lingam"),
        ("timino", ["--model", "cubic"], "linear"),
        ("granger", ["--columns", "rain", "snow"], "wind"),
        ("tested_ccm", ["--E", "3"], "two columns"),
    ],
)
def test_run_with_bad_input_exits_with_status_2(river_path, capsys, key, flags, expected_remedy):
    assert main(["run", key, str(river_path), *flags]) == 2
    assert expected_remedy in capsys.readouterr().err


@pytest.mark.parametrize(
    "arguments", [[], ["--json", "granger", "x.csv"], ["phase_slope", "x.csv", "--max-lag", "2"]]
)
def test_run_with_malformed_arguments_prints_usage(arguments, capsys):
    with pytest.raises(SystemExit, match="2"):
        main(["run", *arguments])
    assert "usage: whodrives run" in capsys.readouterr().err
