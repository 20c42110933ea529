"""A version 1 analysis opens although it holds a read option that has no effect on its file."""

import json

import numpy as np
import pandas as pd
import pytest

import causal_core as cc
from causal_core.cli.commands import main


@pytest.fixture
def frame():
    values = np.random.default_rng(0).normal(size=(100, 2)).round(3)
    return pd.DataFrame(values, pd.date_range("2020-01-01", periods=100, name="date"), ["X", "Y"])


def build_document(options, version=1):
    return json.dumps({"format": "whodrives analysis", "version": version, "files": {"t": options}}, indent=2)


@pytest.mark.parametrize(
    ("writer", "options"),
    [
        ("to_csv", {"pool": True}),
        ("to_csv", {"sheet": ["a"]}),
        ("to_csv", {"member": "a"}),
        ("to_csv", {"groups": ["run"]}),
        ("to_csv", {"time": ["date", "X"]}),
        ("to_parquet", {"encoding": "cp932"}),
    ],
)
def test_stored_option_is_removed_with_warning(frame, tmp_path, writer, options):
    path, (option,) = tmp_path / "t.data", options
    getattr(frame, writer)(path)

    dataset = cc.Analysis.load(build_document(options)).open(path)

    assert dataset.frame.to_numpy().tolist() == frame.to_numpy().tolist()
    assert dataset.frame.index.tolist() == frame.index.tolist()
    (warning,) = dataset.warnings
    assert warning.startswith(f"The saved analysis sets {option}, which has no effect: ")
    for analysis in (cc.Analysis(files={"t": options}), cc.Analysis.load(build_document(options, version=2))):
        with pytest.raises(cc.InputError, match=f"{option} cannot be applied"):
            analysis.open(path)


def test_command_saves_migrated_options_and_rejects_flags(frame, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    frame.to_csv("t.csv")
    (tmp_path / "old.json").write_text(build_document({"pool": True, "missing": [-999]}))
    arguments = ["check", "t.csv", "--analysis", "old.json"]

    assert main([*arguments, "--save-analysis", "new.json"]) == 0
    assert "sets pool, which has no effect" in capsys.readouterr().err
    assert json.loads((tmp_path / "new.json").read_text())["files"] == {"t": {"missing": [-999]}}
    assert main([*arguments, "--sheet", "a"]) == 2
    assert "sheet cannot be applied" in capsys.readouterr().err
