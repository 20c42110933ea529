"""Separators, headers, numbers and missing values, in small files with the irregularities of real ones."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import causal_core as cc
from causal_core.io.options import AmbiguousInputError

ROWS = "1.5,7\n2.5,3\n0.5,9\n4.5,1\n"
VALUES = [[1.5, 7], [2.5, 3], [0.5, 9], [4.5, 1]]


def read_column(cells, separator=";", **options):
    lines = [f"{index + 1}{separator}{cell}" for index, cell in enumerate(cells)]
    return cc.read_table(f"t{separator}x\n" + "\n".join(lines), **options)


@pytest.mark.parametrize(
    "text",
    [
        f"Lake report\n\nx,y\n{ROWS}",
        f"Lake report,\n,\nx,y\n{ROWS}",
        f'# "quoted, comment\n# 2024-01-01\nx,y\n{ROWS}',
        f"Station,Berlin\nLatitude,52.5\nx,y\n{ROWS}",
        f"latitude,longitude\n52.5,13.4\n\nx,y\n{ROWS}",
        f"x,y\nm/s,°C\n{ROWS}",
        f"x,y\n[ind],[ind/ml]\n{ROWS}",
        f"x,y\n14n,10s\n{ROWS}",
        f"Lake,\nx,y\n{ROWS}",
        f"sep=,\n x , y \n{ROWS}",
        f"# x,y\n{ROWS}",
        f"x,y\n{ROWS}\nSource: the lake office, 2024, all rights, reserved\n",
        f"x,y\n{ROWS}Total,20\n",
        f"x,y,,\n{ROWS.replace(chr(10), ',,' + chr(10))},,,\n,,,\n",
        "x,y\n1.5,7\n\n2.5,3\n# recalibrated\n0.5,9\n4.5,1",
        ",x,,y\n,1.5,,7\n,2.5,,3\n,0.5,,9\n,4.5,,1\n",
        '"x","y"\n"1",1.5,7\n"2",2.5,3\n"3",0.5,9\n"4",4.5,1\n',
        '"","x","y"\n"1",1.5,7\n"2",2.5,3\n"3",0.5,9\n"4",4.5,1\n',
        '"x" "y"\n"1" 1.5 7\n"2" 2.5 3\n"3" 0.5 9\n"4" 4.5 1\n',
        '"x" "y"\n"Lake A" 1.5 7\n"Lake B" 2.5 3\n"Lake C" 0.5 9\n"Lake D" 4.5 1\n',
        "# x y\n1.5 7\n2.5\t3\n  0.5   9\n4.5 1 \n",
        "x y\n1,5 7\n2,5 3\n0,5 9\n4,5 1\n",
        "| x | y |\n|---|---|\n| 1.5 | 7 |\n| 2.5 | 3 |\n| 0.5 | 9 |\n| 4.5 | 1 |\n",
        'x,y\n"1,5",7\n"2,5",3\n"0,5",9\n"4,5",1\n',
        'x,y,remark\n1.5,7,"a; b"\n2.5,3,"two\nlines"\n0.5,9\n4.5,1,\n',
    ],
)
def test_table_is_located_among_titles_units_and_remarks(text):
    frame = cc.read_table(text).frame
    assert list(frame) == ["x", "y"]
    assert_array_equal(frame, VALUES)


@pytest.mark.parametrize(
    ("header", "names"),
    [
        ("", ["column 1", "column 2"]),
        ("A title\n", ["column 1", "column 2"]),
        ("x,x\n", ["x", "x (2)"]),
        ("10cm,20cm\n", ["10cm", "20cm"]),
        ("0,1\n", ["0", "1"]),
        ("m,s\n", ["m", "s"]),
        ('"rain\n(mm)",NA\n', ["rain (mm)", "NA"]),
    ],
)
def test_unusual_headers_give_unique_names(header, names):
    frame = cc.read_table(header + ROWS).frame
    assert list(frame) == names
    assert_array_equal(frame, VALUES)


def test_numeric_names_after_date_column_are_header():
    frame = cc.read_table("date,101,102\n2020-01-01,4,5\n2020-01-02,7,1\n2020-01-03,2,2\n").frame
    assert frame.to_dict("list") == {"101": [4, 7, 2], "102": [5, 1, 2]}


def test_total_is_distinguished_as_label_or_footer():
    long_format = "kind,year,x\nwild,2001,1\nwild,2002,4\ntotal,2001,3\ntotal,2002,9\n"
    assert cc.read_table(long_format, pivot="kind").frame["total"].tolist() == [3, 9]
    assert cc.read_table("lake,x\nErie,1\nHuron,4\nOntario,2\nTotal,7\n").frame["x"].tolist() == [1, 4, 2]


def test_years_in_header_become_time_index():
    frame = cc.read_table("country,2001,2002,2003,2004,2005\nA,1,4,2,8,5\nB,7,1,..,3,2\n").frame
    assert list(frame.index) == [2001, 2002, 2003, 2004, 2005]
    assert_array_equal(frame[["A", "B"]].T, [[1, 4, 2, 8, 5], [7, 1, np.nan, 3, 2]])


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"])
@pytest.mark.parametrize(
    "names", [["Temp °C", "µg/m³ dust"], ["Größe", "Höhe"], ["débit", "año"], ["x", "€"]]
)
def test_unicode_and_cp1252_are_detected(encoding, names):
    assert list(cc.read_table(f"{','.join(names)}\n{ROWS * 9}".encode(encoding)).frame) == names


def test_encoding_option_selects_codec():
    assert list(cc.read_table(f"気温,雨\n{ROWS}".encode("cp932"), encoding="cp932").frame) == ["気温", "雨"]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1,234.5", "12", "-1,000,000"], [1234.5, 12, -1e6]),
        (["1.234,5", "12", "1.000"], [1234.5, 12, 1000]),
        (["1 234,5", "1\xa0000", "0,5"], [1234.5, 1000, 0.5]),
        (["1'234.5", "1,23,456", "3"], [1234.5, 123456, 3]),
        (["12%", "7.5 %", "-3%"], [12, 7.5, -3]),
        (["1.5E-003", "-.2D+02", "+4e1"], [0.0015, -20, 40]),
        (["(1.5)", "2.5-", "−3", "$4", "-$5"], [-1.5, -2.5, -3, 4, -5]),
        (["1.5 kg", "3 kg", "2kg"], [1.5, 3, 2]),
        (["1.5*", "3", "2#"], [1.5, 3, 2]),
        (["TRUE", "FALSE", "TRUE"], [1, 0, 1]),
        (["1", "NA", ".", "***", "", "#DIV/0!", "--", "5"], [1, *[np.nan] * 6, 5]),
        (["900", "1.2K", "700", "4.5"], [900, 1200, 700, 4.5]),
    ],
)
def test_number_formats_are_parsed(cells, expected):
    assert_allclose(read_column(cells).frame["x"], expected)


@pytest.mark.parametrize(("mark", "decimal", "other"), [(",", "comma", "point"), (".", "point", "comma")])
def test_ambiguous_decimal_mark_requires_option(mark, decimal, other):
    cells = [f"1{mark}234", "987", f"2{mark}500"]
    with pytest.raises(AmbiguousInputError, match="decimals or for thousands"):
        read_column(cells)
    assert read_column(cells, decimal=decimal).frame["x"].tolist() == [1.234, 987, 2.5]
    assert read_column(cells, decimal=other).frame["x"].tolist() == [1234, 987, 2500]


@pytest.mark.parametrize("sentinel", [-999, -99.99, -200, -9999, 9999, -99, 1e20])
@pytest.mark.parametrize("fraction", [0.05, 0.9])
def test_sentinel_is_masked_at_any_frequency(sentinel, fraction):
    rng = np.random.default_rng(0)
    values = rng.normal(5, 6, 200).round(1)
    is_sentinel = rng.random(200) < fraction
    assert_array_equal(
        read_column(np.where(is_sentinel, sentinel, values)).frame["x"], np.where(is_sentinel, np.nan, values)
    )


@pytest.mark.parametrize(
    "values",
    [
        [-9, -8, -4, 0, 3, -9, 12, -9, -1],
        [-200, -150, 300, -200, 20, -90, -200],
        [-999, -870, -400, 250, 900],
        [-200, 30, 700, 450, 1000],
        [-99, -98, -95, -99, -91],
        [0, -100, 0, -100, -100, 0],
        [99, 97, 80, 99, 65],
        [999.9, 998.2, 991.0, 999.9],
    ],
)
def test_measurements_are_not_masked_as_sentinels(values):
    assert read_column(values).frame["x"].tolist() == values


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\n\n"])
def test_json_lines_keep_precision_and_flatten_nested_fields(line_end):
    records = [{"x": 1 / divisor, "y": {"z": divisor % 4}} for divisor in (7, 3, 9)]
    frame = cc.read_table(line_end.join(map(json.dumps, records))).frame
    assert frame.to_dict("list") == {"x": [1 / 7, 1 / 3, 1 / 9], "y.z": [3, 3, 1]}


def test_missing_option_overrides_detected_sentinels():
    cells = [3, -999, 5, -888, 4, -888, -999, 8]
    assert read_column(cells).frame["x"].dropna().tolist() == [3, 5, 4, 8]
    assert read_column(cells, missing=[]).frame["x"].tolist() == cells
    assert read_column(cells, missing=[3]).frame["x"].tolist()[1:] == cells[1:]


@pytest.mark.parametrize("row", [0, 1, 3])
@pytest.mark.parametrize("index", [0, 1])
def test_text_among_numbers_is_masked_and_reported(row, index):
    cells = [line.split(",") for line in ROWS.split()]
    cells[row][index] = "broken"
    table = cc.read_table("x,y\n" + "\n".join(map(",".join, cells)))
    expected = np.array(VALUES)
    expected[row, index] = np.nan
    assert_array_equal(table.frame, expected)
    assert any(note.warning and "'broken'" in note.text for note in table.assumed)


def test_text_in_late_chunk_preserves_decimal_commas():
    table = cc.read_table("x;y\n" + "1,5;2\n2,5;3\n" * 200_000 + "oops;1\n3,5;2\n")
    assert_array_equal(table.frame["x"].iloc[[0, 1, -3, -2, -1]], [1.5, 2.5, 2.5, np.nan, 3.5])


@pytest.mark.parametrize("gap", [",", "NA,NA", "offline,offline", "x,y"])
def test_row_without_values_is_kept_as_gap(gap):
    frame = cc.read_table(f"x,y\n{ROWS}{gap}\n{ROWS}").frame
    assert_array_equal(frame, [*VALUES, [np.nan, np.nan], *VALUES])


def test_late_padding_does_not_change_labels():
    rows = [[str(row // 2), ('"north"', '"south"')[row % 2], str(row * 7 % 13)] for row in range(12_000)]
    late_padded_text = "\n".join(
        (", " if index > 10_000 else ",").join(row) for index, row in enumerate(rows)
    )
    unpadded = cc.read_table("t,site,x\n" + late_padded_text.replace(" ", ""), pivot="site")
    padded = cc.read_table("t,site,x\n" + late_padded_text, pivot="site")
    pd.testing.assert_frame_equal(padded.frame, unpadded.frame)


def test_numeric_label_stays_text_across_chunks(monkeypatch):
    monkeypatch.setattr("causal_core.io.layout.parser._CHUNK_CELLS", 1)
    sites = ["north", "south", "east", "west", "07"]
    text = "".join(f"{row % 6000 * 5},{sites[row // 6000]},{row * 7 % 13}\n" for row in range(30_000))
    text += "30000,07,1\n30005,07,2\n"
    assert list(cc.read_table("t,site,x\n" + text, pivot="site").frame) == sites


def test_blank_line_breaks_series_if_requested():
    assert len(cc.read_table(f"x,y\n{ROWS}\n{ROWS}", blank_lines="break").frame) == 9


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"x,y\n", "no rows of numbers"),
        (b"a,b\nc,d\ne,f\n", "no rows of numbers"),
        (b"x,y\n1,2\n1,2\n", "constant"),
        (b"x,y\n1,5,2,5\n3,5,4,5\n", "header has 2 names"),
        (b"x\n1,5\n2,5\n3,75\n", "one number or two"),
        (b"x y z\n1 2 3\n4 6\n7 8 1\n2 2 2\n", "Line 3 has 2 of 3"),
        (b'x,y\n1,2\n3,"4\n5,6\n7,8\n', "quot"),
        (b'x,y\n1,2\n3,"\n5,6\n7,"\n1,1\n2,5\n', "quot"),
        (b"x,y\n" + b"1,2\n3,4\n" * 900 + b"1,2,3\n5,6\n", "more cells"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 4, "not text"),
        (b"PK\x03\x04 broken", "damaged"),
        (b"PAR1\x15 broken", "damaged"),
        (b'{"x": 1}\n{"x": 2}\n{"x": ', "damaged"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_file_raises_error_with_cause(content, message):
    with pytest.raises(cc.InputError, match=message):
        cc.read_table(content)


def test_method_error_names_excluded_constant_column():
    table = cc.read_table("x,y\n1,5\n3,5\n2,5\n")
    with pytest.raises(cc.InputError, match=r"1 series.*'y' \(constant\)"):
        cc.timino(table.frame)


def test_all_source_types_give_same_frame(tmp_path):
    text = f"x,y\n{ROWS}"
    (path := tmp_path / "data.csv").write_text(text)
    for source in (path, str(path), text, text.encode(), io.BytesIO(text.encode()), io.StringIO(text)):
        assert_array_equal(cc.read_table(source).frame, VALUES)
    with pytest.raises(cc.InputError, match="cannot be opened"):
        cc.read_table(tmp_path / "absent.csv")


@pytest.mark.parametrize(
    "options",
    [
        {"words": {"a": "b"}},
        {"table": 2},
        {"decimal": ","},
        {"time": "z"},
        {"header_line": 99},
        {"missing": ["x"]},
        {"encoding": "klingon"},
        {"pivot": "z"},
        {"only": {"z": 1}},
    ],
)
def test_invalid_options_are_rejected(options):
    with pytest.raises(cc.InputError):
        cc.read_table(f"x,y\n{ROWS}", **options)


def test_sheet_with_table_is_detected_and_others_are_selectable():
    workbook = io.BytesIO()
    with pd.ExcelWriter(workbook) as writer:
        pd.DataFrame({"About": ["Lake survey", 2024]}).to_excel(writer, sheet_name="Read me", index=False)
        pd.DataFrame(VALUES * 3, columns=["x", "y"]).to_excel(
            writer, sheet_name="Lake", startrow=2, startcol=1
        )
        pd.DataFrame({"a": [1.234, 987, 2], "b": [1, 5, 3]}).to_excel(writer, sheet_name="Pond", index=False)
    table = cc.read_table(workbook.getvalue())
    assert table.sheets == ("Read me", "Lake", "Pond")
    assert_array_equal(table.frame[["x", "y"]], VALUES * 3)
    assert cc.read_table(workbook.getvalue(), sheet="Pond").frame["a"].tolist() == [1.234, 987, 2]
