import hashlib
import html
import io
import json
import re

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest

import causal_core as cc
from causal_core.cli.commands import main
from causal_core.methods.cross_mapping.embedding_selection import choose_embedding
from causal_core.methods.cross_mapping.s_map import s_map
from causal_core.reporting import cross_mapping_significance, link_panels, verdict_network

HOSTILE_NAME = "</script><img src=x onerror=alert(1)>'\"$code"


@pytest.fixture
def file(tmp_path):
    system = cc.parse_system("X[t] = 0.5*X[t-1] + normal()\nY[t] = X[t-2] + normal()\nZ[t] = normal()")
    cc.simulate(system, L=300).rename(columns={"X": HOSTILE_NAME}).to_csv(
        path := tmp_path / "it's.csv", index=False
    )
    return path


def test_command_prints_verdict(file, capsys):
    assert main(["check", str(file), "--columns", "Y", "Z"]) == 0
    assert capsys.readouterr().out.startswith("No evidence of a link between Y and Z.")


def test_json_holds_edges_methods_and_digest(file, capsys):
    assert main(["check", str(file), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["edges"] == [{"cause": HOSTILE_NAME, "effect": "Y", "lag": 2}]
    assert result["sha256"] == hashlib.sha256(file.read_bytes()).hexdigest()
    assert "Granger" in [method["method"] for method in result["pairs"][0]["methods"]]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--columns", "Y", "W"], "'W'"),
        (["--columns", "Y"], "needs two"),
        (["--seed", "-1"], "seed"),
        (["--target", "W"], "'W'"),
        (["--target", "Y", "--external", "Y"], "also external"),
        (["--months", "1"], "no dates"),
        (["--where", "Z", "~", "1"], "test"),
        (["--where", "Z", "<", "low"], "Give a number"),
        (["--where", "Z", ">", "99"], "no rows with Z > 99"),
        (["--start", "soon"], "not a time"),
        (["--max-lag", "999"], "max_lag"),
        (["--alpha", "2"], "alpha"),
        (["--report", "no/such/folder/out.html"], "cannot be written"),
    ],
)
def test_bad_input_gives_message_and_status(file, capsys, arguments, message):
    assert main(["check", str(file), *arguments]) == 2
    assert message in capsys.readouterr().err


def test_report_never_replaces_data(file):
    before = file.read_bytes()
    assert main(["check", str(file), "--report", str(file)]) == 2
    assert file.read_bytes() == before


def test_report_keeps_names_as_text_and_its_code_reproduces_it(file, tmp_path, capsys):
    report = tmp_path / "out.html"
    assert (
        main(
            [
                "check",
                str(file),
                "--seed",
                "3",
                "--forbid",
                "Y",
                HOSTILE_NAME,
                "--where",
                "Z",
                "<",
                "1",
                "--report",
                str(report),
            ]
        )
        == 0
    )
    printed, page = capsys.readouterr().out, report.read_text(encoding="utf-8")
    assert "<img src=x" not in page
    assert hashlib.sha256(file.read_bytes()).hexdigest() in page
    names = {}
    exec(html.unescape(re.search(r'<pre id="code">(.*?)</pre>', page, re.DOTALL)[1]), names)
    assert names["verdict"].seed == 3
    assert html.escape(names["verdict"].methods) in page
    assert "rows with Z < 1" in names["verdict"].methods
    assert printed.startswith(names["verdict"].headlines[0])


def test_figures_are_valid_plotly():
    frame = cc.simulate("coupled_logistic", L=200)
    result, tested = cc.check(frame), cc.tested_cross_map(frame.X, frame.Y, count=19)
    choices = {name: choose_embedding(frame[name].to_numpy()) for name in frame}
    for figure in [
        verdict_network.plot_verdict_network(result),
        link_panels.build_profile_panel(result, result.findings[0]).draw()[0],
        cross_mapping_significance.plot_embedding_skill(choices),
        cross_mapping_significance.plot_skill_by_lag(tested.directions),
        cross_mapping_significance.plot_null_distributions(tested.directions[0].nulls, "red", "ρ"),
        cross_mapping_significance.plot_s_map_skill(
            {name: s_map(frame[name].to_numpy(), choices[name]) for name in frame}
        ),
        cc.cross_map_network(frame).plot(),
    ]:
        assert len(go.Figure(figure.to_dict()).data) >= 2


def test_csv_and_json_carry_same_numbers(file, capsysbinary):
    main(["check", str(file), "--csv", "--target", "Y"])
    table = pd.read_csv(io.BytesIO(capsysbinary.readouterr().out))
    main(["check", str(file), "--json", "--target", "Y"])
    numbers = pd.DataFrame(json.loads(capsysbinary.readouterr().out)["links"])
    assert list(table.effect) == ["Y", "Y"]
    columns = ["claimed", "lag", "size", "low", "high", "share", "p", "q", "rows"]
    pd.testing.assert_frame_equal(table[columns], numbers[columns])


def test_category_in_file_chooses_rows(tmp_path, capsys):
    x, noise, mode = np.random.default_rng(0).normal(size=(3, 600))
    y = np.roll(x, 1) * np.where(mode > 0, 2, -2) + 0.1 * noise
    frame = pd.DataFrame({"x": x, "y": y, "mode": np.where(mode > 0, "heat", "cool")})
    frame.set_axis(pd.date_range("2020-01-01", periods=600, name="day"))[::-1].to_csv(
        path := tmp_path / "a.csv"
    )
    assert main(["check", str(path), "--where", "mode", "=", "cool"]) == 0
    assert re.search(r"y falls by (2|1\.9\d|2\.0\d) .*after 1 day", capsys.readouterr().out)


@pytest.mark.parametrize("name", ["coupled_logistic", "timino_3"])
def test_every_chart_of_link_is_valid_plotly(name):
    result = cc.check(cc.simulate(name, L=300))
    finding = result.findings[0]
    panels = link_panels.build_link_panels(result, finding, finding.links[0])
    assert ("interaction" in [panel.name for panel in panels]) == (name == "coupled_logistic")
    for figure in [*(panel.draw()[0] for panel in panels), verdict_network.plot_verdict_matrix(result)]:
        assert go.Figure(figure.to_dict()).data


def test_network_runs_from_causes_down_to_effects_and_marks_what_was_not_tested():
    names = [f"a rather long name of series {number}" for number in range(9)]
    values = np.random.default_rng(0).normal(size=(400, 9))
    values[1:, 1:7] += values[:-1, :1]
    values[1:, 7] -= values[:-1, 6]
    values[:, 8] = 1
    result = cc.check(pd.DataFrame(values, columns=names))
    figure = go.Figure(verdict_network.plot_verdict_network(result).to_dict())
    boxes = {box.hovertext: box for box in figure.layout.annotations if box.hovertext}
    assert len(result.edges) == 7
    assert all(boxes[cause].y < boxes[effect].y for cause, effect in result.edges)
    assert len({(box.x, box.y) for box in boxes.values()}) == 9
    assert "not tested" in boxes[names[8]].text
    assert {"raises", "lowers"} <= {trace.name for trace in figure.data if trace.showlegend}
    assert sum(line.startswith("Not tested") for line in result.headlines) == 1
