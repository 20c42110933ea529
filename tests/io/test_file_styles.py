"""A table reads identically in every file style, and a corrupt file gives a table or an InputError."""

import csv
import io

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import causal_core as cc
from causal_core.preprocessing.advice import suggest_preparation
from causal_core.preprocessing.columns import validate_columns

DATE_FORMATS = ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%Y%m%d", "%d %b %Y", "%Y-%m-%dT%H:%M:%S"]
CORRUPTION_TOKENS = [
    *b'",;\t\n\r #-.:%e0(\0\xff',
    b"NA",
    b"1e999",
    b"-999",
    b"2020-01-01",
    b"\n\n",
    b"9" * 30,
    b"year",
    b"TRUE",
]


def make_table(rng):
    row_count = rng.integers(40, 70)
    values = rng.normal(size=(row_count, 3)) * [1, 40, 3000] + [0, 0, 20_000]
    values[rng.random(values.shape) < 0.06] = np.nan
    values[np.isnan(values).all(axis=1), 0] = 0.5  # an empty working day would be a holiday
    index = pd.date_range(
        "2011-03-05", periods=row_count, freq=rng.choice(["D", "W", "MS", "B"]), name="date"
    )
    return pd.DataFrame(values.round(2), index=index, columns=["débit", "level", "load"])


def save_as_text(table, rng):
    def sample_choice(*choices):
        return choices[rng.integers(len(choices))]

    separator, decimal_mark = sample_choice(",", ";", "\t", "|", " "), sample_choice(".", ",")
    thousands = sample_choice("", "", "," if decimal_mark == "." else ".", "\xa0")
    missing = sample_choice(
        "NA", ".", "***", "NaN", "-9999", f"-9999{decimal_mark}0", *([""] if separator != " " else [])
    )
    number_format = sample_choice(",.2f", ",.2f", ".7e")

    def format_number(value):
        return (
            missing
            if np.isnan(value)
            else format(value, number_format).translate({ord(","): thousands, ord("."): decimal_mark})
        )

    date_format = sample_choice(*DATE_FORMATS)
    rows = [[time.strftime(date_format), *map(format_number, row)] for time, *row in table.itertuples()][
        :: sample_choice(1, -1)
    ]
    header_rows = [["date", *table.columns], *sample_choice([], [], [["-", "m3/s", "cm", "kg"]])]
    if sample_choice(False, False, True):
        rows = [[str(index), *row] for index, row in enumerate(rows, 1)]
        header_rows = [["row", *header_rows[0]], *[["-", *row] for row in header_rows[1:]]]
    text = io.StringIO()
    line_end = sample_choice("\n", "\r\n", "\r")
    text.write(
        sample_choice(
            "", f"River report, 2024{line_end}{line_end}", f"# gauge 17{line_end}# 51.2 N; 7.1 E{line_end}"
        )
    )
    quoting = sample_choice(csv.QUOTE_MINIMAL, csv.QUOTE_ALL)
    csv.writer(text, delimiter=separator, lineterminator=line_end, quoting=quoting).writerows(
        header_rows + rows
    )
    text.write(sample_choice("", line_end * 2, f"{line_end}Source: the river office{line_end}"))
    return text.getvalue().encode(sample_choice("utf-8", "utf-8-sig", "utf-16", "cp1252"))


def save_as_binary(table, file_format):
    file = io.BytesIO()
    getattr(table, f"to_{file_format}")(file)
    return file.getvalue()


def assert_reads_as(content, table):
    frame = cc.read_table(content).frame
    assert list(frame) == list(table)
    assert list(frame.index) == list(table.index)
    assert_allclose(frame, table, rtol=1e-12)


@pytest.mark.parametrize("seed", range(120))
def test_every_text_style_round_trips(seed):
    rng = np.random.default_rng(seed)
    table = make_table(rng)
    assert_reads_as(save_as_text(table, rng), table)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("file_format", ["excel", "parquet"])
def test_workbook_and_parquet_round_trip(seed, file_format):
    table = make_table(np.random.default_rng(seed))
    assert_reads_as(save_as_binary(table[::-1], file_format), table)


def generate_corrupt_file(seed):
    rng = np.random.default_rng(seed)
    table = make_table(rng)[: rng.choice([1, 2, 3, 8, 40])]
    generators = [
        lambda: save_as_binary(table, "excel"),
        lambda: save_as_binary(table, "parquet"),
        lambda: b"site,year,month,x,y\n" + b"a,2001,1,4,2\nb,2001,1,3,1\na,2001,2,5,7\nb,2001,2,1,0\n" * 2,
        lambda: b"1950 1 3 0.5\n1950 2 1 0.7\n1950 3 4 0.1\n1950 4 1 0.2\n1950 5 9 0.3\n",
        lambda: b"date,time,x\n1/2/20,1:00 PM,3\n1/2/20,2:00 PM,4\n13/2/20,3:00 PM,1\n",
        lambda: b"t,x,y\n0,1,2\n1,5,3\n2,2,9\n3,1,1\n4,0,2\n",
    ]
    content = bytearray(generators[seed % 12]() if seed % 12 < len(generators) else save_as_text(table, rng))
    for _ in range(rng.integers(1, 8)):
        index, token = rng.integers(len(content) + 1), CORRUPTION_TOKENS[rng.integers(len(CORRUPTION_TOKENS))]
        content[index : index + rng.choice([0, 1, 1, 5, 40])] = [token] if isinstance(token, int) else token
    return bytes(content)


def classify_outcome(content, seed):
    options = [{}, {}, {"pool": True}, {"header_line": 1}, {"spacing": "rows", "blank_lines": "break"}][
        seed % 5
    ]
    try:
        table = cc.read_table(content, **options)
        assert (table.frame.dtypes == np.float64).all()
        assert not np.isinf(table.frame).any(axis=None)
        suggest_preparation(cc.prepare(table.frame, fill=2).frame)
        validate_columns(table.frame)
    except cc.InputError:
        return "rejected"
    return "read"


@pytest.mark.slow
def test_corrupt_file_gives_table_or_input_error():
    assert {classify_outcome(generate_corrupt_file(seed), seed) for seed in range(360)} == {
        "read",
        "rejected",
    }
