"""Writing the reproduction to a directory without overwriting the user's files."""

import re
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import pandas as pd
import pytest

import causal_core as cc
from causal_core.cli import main
from causal_core.reproduce import reproduce
from causal_core.studies.papers import ENTRIES
from tests.methods import naive


def read_files(directory):
    return {path.name: path.read_bytes() for path in directory.iterdir() if path.is_file()}


def test_earlier_output_is_overwritten_unless_modified(tmp_path):
    for key in ("ccm-5", "ccm-6", "ccm-5"):
        reproduce(tmp_path, only=[key])
    assert "Figure 5" in (tmp_path / "index.html").read_text("utf-8")
    (tmp_path / "ccm-6.csv").write_text("user content")
    reproduce(tmp_path, only=["ccm-5"])
    with pytest.raises(cc.InputError, match=r"ccm-6\.csv, which is not"):
        reproduce(tmp_path, only=["ccm-6"])


@pytest.mark.parametrize("name", ["index.html", "comparison.csv", "ccm-5.csv", "plotly.min.js"])
def test_name_conflict_is_rejected_before_computation(name, tmp_path):
    (tmp_path / name).write_text("user content")
    with pytest.raises(cc.InputError, match="Move it away"):
        reproduce(tmp_path, only=["ccm-5"], log=pytest.fail)
    assert read_files(tmp_path) == {name: b"user content"}


@pytest.mark.parametrize("link_method", ["symlink_to", "hardlink_to", None])
def test_protected_file_is_recognized_through_any_path(link_method, tmp_path):
    output_directory = reproduce(tmp_path / "out", only=["ccm-5"]).parent
    expected_files = read_files(output_directory)
    input_path = output_directory / ".." / "out" / "ccm-5.csv"
    if link_method:
        link_path = tmp_path / "data.csv"
        getattr(link_path, link_method)(input_path)
        input_path = link_path
    with pytest.raises(cc.InputError, match="would replace your data"):
        reproduce(output_directory, only=["ccm-6", "ccm-5"], protected=["-", input_path])
    assert read_files(output_directory) == expected_files


@pytest.mark.slow
def test_command_writes_csv_files_and_offline_page(tmp_path, capsys):
    input_path, output_directory = tmp_path / "input.csv", tmp_path / "out"
    pair = naive.simulate_pair(0, rows=150).set_axis(["=<b>gas</b>", "co2"], axis=1)
    pair.assign(other=pair.co2.abs()).iloc[:, ::-1].to_csv(input_path, index=False)
    only_arguments = ["--only", "ccm-5", "timino-7", "timino-10"]
    data_arguments = ["--data", "timino-7", str(input_path), "=<b>gas</b>", "co2"]
    assert main(["reproduce", str(output_directory), *only_arguments, *data_arguments]) == 0
    assert "timino-10: Not run" in capsys.readouterr().out

    page = (output_directory / "index.html").read_text("utf-8")
    linked_names = set(re.findall(r'(?:src|href)="([^#"]+)"', page))
    assert linked_names == {"plotly.min.js", "ccm-5.csv", "timino-7.csv"}
    assert linked_names <= read_files(output_directory).keys()
    assert "<b>gas" not in page
    assert "&lt;b&gt;gas" in page
    numbers = pd.read_csv(output_directory / "ccm-5.csv", index_col=0)
    assert np.allclose(numbers, ENTRIES["ccm-5"].run().numbers)
    assert "'=<b>gas</b> drives co2" in set(pd.read_csv(output_directory / "comparison.csv")["Ours"])


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        (["--only", "ccm-11"], "ccm-1"),
        (["--only", "timino-2", "--runs", "0"], "runs"),
        (["--data", "timino-7"], "an entry and a file"),
        (["--data", "timino-7", "no-such-file.csv"], "no-such-file"),
    ],
)
def test_command_rejects_invalid_arguments_before_writing(arguments, expected_message, tmp_path, capsys):
    assert main(["reproduce", str(tmp_path / "out"), *arguments]) == 2
    assert expected_message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


@pytest.mark.slow
def test_process_pool_gives_identical_output(tmp_path):
    options = {"only": ["ccm-10", "timino-5"], "runs": 2}
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as executor:
        reproduce(tmp_path / "pool", executor=executor, **options)
    reproduce(tmp_path / "default", **options)
    for name in ("ccm-10.csv", "timino-5.csv"):
        assert (tmp_path / "pool" / name).read_bytes() == (tmp_path / "default" / name).read_bytes()
