"""Conversion of formatted cells, and the invariant that no cell is dropped or changed without a warning."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import causal_core as cc
from causal_core.io.options import ReadOptions
from pages.ui.components.read_options import CONTROLS
from tests.io.layouts import LAYOUTS
from tests.io.test_file_styles import CORRUPTION_TOKENS, classify_outcome
from tests.io.test_reader import read_column

NAN = np.nan


@pytest.mark.parametrize(
    ("cells", "expected", "quoted"),
    [
        (["2.42K", "901", "1.1M", "0"], [2420, 901, 1.1e6, 0], "2.42K"),
        (["1.5M", "2.25M", "1.2B"], [1.5e6, 2.25e6, 1.2e9], "1.2B"),
        (["$1.5K", "$900", "-$2K"], [1500, 900, -2000], "$1.5K"),
        (["3.5万", "9000", "1.2万"], [35_000, 9000, 12_000], "3.5万"),
        (["1.5 GiB", "512 MiB", "2 GiB"], [1.5, 0.5, 2], "512 MiB"),
        (["900 b/s", "1.2 kb/s", "3 Mb/s", "0"], [0.0009, 0.0012, 3, 0], "1.2 kb/s"),
        (["500 ms", "1.5 s", "2 mins"], [500 / 60_000, 1.5 / 60, 2], "500 ms"),
        (["5 km", "300 m", "2 km"], [5, 0.3, 2], "300 m"),
        (["7.1 b", "8.3", "6.5 p", "7"], [7.1, 8.3, 6.5, 7], "7.1 b"),
        (["12.5M", "12.1", "11.8", "13E"], [12.5, 12.1, 11.8, 13], "12.5M"),
        (["20 °C", "68 °F", "21 °C", "19 °C"], [20, NAN, 21, 19], "68 °F"),
        (["$5", "€4", "$6", "$2"], [5, NAN, 6, 2], "€4"),
        ([" $-   ", " $208.82 ", " $(3.50)"], [0, 208.82, -3.5], "$-"),
        (["$1.50", "-", "$4.25"], [1.5, 0, 4.25], "-"),
        (["-0.1", "-", "0.2", "0.1", "0.3", "-0.4"], [-0.1, 0, 0.2, 0.1, 0.3, -0.4], "-"),
        (["31.5", "-", "30.2", "28.8", "33.1"], [31.5, NAN, 30.2, 28.8, 33.1], "-"),
        (["dry"] * 7 + ["2.5", "0.4", "T"], [0] * 7 + [2.5, 0.4, 0], "dry"),
        (["offline"] * 7 + ["2.5", "0.4"], [NAN] * 7 + [2.5, 0.4], "offline"),
        (["ON", "off", "ON"], [1, 0, 1], "ON"),
        (["yes", "no", "", "no"], [1, 0, NAN, 0], "yes"),
        (["true", "false", "true"], [1, 0, 1], "true"),
        (["True", "False", "True"], [1, 0, 1], "True"),
    ],
)
def test_reinterpreted_cell_is_quoted_in_warning(cells, expected, quoted):
    table = read_column(cells)
    assert_allclose(table.frame["x"], expected)
    assert any(repr(quoted) in warning for warning in table.warnings)


def test_options_override_cell_conversion():
    assert_allclose(read_column(["2.4K", "901", "7"], suffixes="drop").frame["x"], [2.4, 901, 7])
    assert_allclose(read_column(["2.4K", "901", "7"], suffixes="missing").frame["x"], [NAN, 901, 7])
    words = {"-": 0, "DRY": None, "<1": 0.5, "NA": 2}
    assert_allclose(
        read_column(["31", "-", "dry", "<1", "NA", "8"], words=words).frame["x"], [31, 0, NAN, 0.5, 2, 8]
    )
    assert_allclose(read_column(["low", "high", "low"], words={"low": 1, "high": 3}).frame["x"], [1, 3, 1])


def test_every_option_has_dashboard_control():
    options_in_groups_control = {"only", "pivot", "absent", "pool"}
    assert set(ReadOptions.__dataclass_fields__) - set(CONTROLS) == options_in_groups_control


@pytest.mark.parametrize(
    "labels",
    [
        ["dry", "wet", "neutral"],
        ["M", "F"],
        ["NO", "NO2", "O3"],
        ["yes", "no", "maybe"],
        ["1A", "1B", "2A", "2C"],
    ],
)
def test_categorical_column_becomes_indicators_only_if_kept(labels):
    categories = np.random.default_rng(0).choice(labels, 60)
    text = pd.DataFrame({"day": range(60), "kind": categories, "x": np.sin(range(60))})[::-1].to_csv(
        index=False
    )
    table = cc.read_table(text)
    assert list(table.frame) == ["x"]
    assert table.categories["kind"].tolist() == categories.tolist()
    indicators = cc.read_table(text, keep="kind").frame.drop(columns="x")
    assert indicators.shape[1] == len(labels) - 1
    for name, series in indicators.items():
        assert series.tolist() == (categories == name.removeprefix("kind: ")).tolist()


def generate_irregular_file(rng):
    """Return a file's text, the values expected unchanged, and the strings that its warnings must quote."""
    row_count, separator = rng.integers(25, 60), rng.choice([",", ";", "\t"])
    times = pd.date_range("2020-01-13", periods=row_count, freq=rng.choice(["h", "D", "MS"]))
    expected = pd.DataFrame(rng.uniform(100, 900, (row_count, 3)).round(2), times, ["a", "b", "c"])
    cells, expected_quotes, above, below = expected.astype(str).assign(time=times.astype(str)), [], [], []
    cells = cells[["time", "a", "b", "c"]]
    for name, irregular_cell in zip(
        "abc", rng.choice(["-999", "2.42K", "dry", "broken", "-", "<5", "310.5 p", "***"], 3), strict=True
    ):
        time = times[rng.integers(3, row_count - 3)]
        cells.loc[time, name], expected.loc[time, name] = irregular_cell, NAN
        expected_quotes.append(irregular_cell)
    extras = {"remark": ["checked", ""], "site": ["17"], "qc": ["1", "2"], "pump": ["ON", "OFF"]}
    for name in rng.choice(list(extras), rng.integers(3), replace=False):
        cells[name] = np.resize(extras[name], row_count)
        expected_quotes.append(repr(str(name)))
    lines = [separator.join(row) for row in cells.to_numpy()]
    irregularities = {
        "settings": (above, "Latitude,52.25", "52.25"),
        "total": (below, "Total,91234.5,81234.5,71234.5", "91234.5"),
        "table": (below, "\nYearly means\nyear,u,v\n2020,1.5,2.5\n2021,3.5,0.5", "Yearly means"),
        "comment": (lines, "# 2020-01-01,123.25,1,2", "123.25"),
        "undated": (lines, "someday,654.25,400,500", "654.25"),
        "repeat": (lines, f"{cells.time.iloc[1]},555,444,333", str(times[1])),
    }
    for irregularity, (target, text, quote) in irregularities.items():
        if rng.random() < 0.4:
            target.insert(
                rng.integers(5, row_count - 5) if target is lines else len(target),
                text.replace(",", separator),
            )
            expected_quotes.append(quote)
            expected.iloc[1] = NAN if irregularity == "repeat" else expected.iloc[1]
    return "\n".join([*above, separator.join(cells), *lines, *below]), expected, expected_quotes


@pytest.mark.parametrize("seed", range(60))
def test_every_cell_is_read_or_quoted_in_warning(seed):
    text, expected, expected_quotes = generate_irregular_file(np.random.default_rng(seed))
    table = cc.read_table(text)
    pd.testing.assert_frame_equal(
        table.frame[list(expected)].where(expected.notna()), expected, check_freq=False, check_names=False
    )
    assert [quote for quote in expected_quotes if quote not in " ".join(table.warnings)] == []
    assert all(note.option in CONTROLS for note in table.assumed)


def corrupt_layout(seed):
    rng = np.random.default_rng(seed)
    contents = [content for content, *_ in LAYOUTS.values() if len(content) < 9000]
    content = contents[seed % len(contents)]
    content = bytearray(content.encode() if isinstance(content, str) else content)
    tokens = [
        *CORRUPTION_TOKENS,
        b"K",
        b" MiB",
        b"Jan",
        b"{",
        b"]",
        b"$-",
        b"ON",
        b"2001",
        b"\n\nx,y\n1,2\n3,4\n",
    ]
    for _ in range(rng.integers(1, 6)):
        offset, token = int(len(content) * rng.random() ** 2), tokens[rng.integers(len(tokens))]
        content[offset : offset + rng.choice([0, 1, 1, 5, 40, 900])] = (
            [token] if isinstance(token, int) else token
        )
    return bytes(content)


@pytest.mark.slow
def test_corrupt_layout_gives_table_or_input_error():
    assert {classify_outcome(corrupt_layout(seed), seed) for seed in range(200)} == {"read", "rejected"}
