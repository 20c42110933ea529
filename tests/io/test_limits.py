"""Input beyond a size limit is rejected before it is unpacked, and realistic input is accepted."""

import io
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import causal_core as cc
from causal_core.io import limits
from tests.io.test_provider_conventions import build_ods, format_ods_cell


def test_file_above_byte_limit_is_rejected(tmp_path):
    with (path := tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(cc.InputError, match="limit of 200 MB"):
        cc.read_table(path)


@pytest.mark.parametrize("dimension", ["rows", "columns"])
def test_table_above_row_or_column_limit_is_rejected(dimension):
    content = b"1,2\n" * (limits.MAX_ROWS + 2000) if dimension == "rows" else (b"1," * 3000 + b"2\n") * 3
    with pytest.raises(cc.InputError, match=f"{dimension}, and the limit"):
        cc.read_table(content)


def test_workbook_above_unpacked_limit_is_rejected(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 2**20)
    workbook = io.BytesIO()
    with zipfile.ZipFile(workbook, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/workbook.xml", b" " * 2**21)
    with pytest.raises(cc.InputError, match="unpacks to more"):
        cc.read_table(workbook.getvalue())


def test_sparse_workbook_above_cell_limit_is_rejected():
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    workbook.active["A1"] = workbook.active["ALL1000000"] = 1
    workbook.save(file)
    with pytest.raises(cc.InputError, match="cells, and the limit"):
        cc.read_table(file.getvalue())


def test_parquet_above_row_limit_is_rejected():
    content = pd.DataFrame({"x": np.zeros(limits.MAX_ROWS + 1, dtype=np.int8)}).to_parquet()
    with pytest.raises(cc.InputError, match="rows, and the limit"):
        cc.read_table(content)


def test_five_hundred_columns_are_accepted():
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 500)).round(3)).add_prefix("s")
    pd.testing.assert_frame_equal(cc.read_table(frame.to_csv(index=False)).frame, frame)


@pytest.mark.parametrize("separator", [",", "\t", " "])
@pytest.mark.parametrize("cell", ["12", '"1,5 2"'])
def test_long_line_is_rejected_with_its_cell_count(separator, cell):
    line = separator.join(["7", cell] * 100_000) + "\n"
    with pytest.raises(cc.InputError, match="200,000 columns"):
        cc.read_table(line * 2)


def test_row_limit_error_has_true_count():
    with pytest.raises(cc.InputError, match="7,000,000 rows"):
        cc.read_table(b"x\n" + b"1\n" * 7_000_000)


@pytest.mark.parametrize(
    ("data_type", "options"),
    [
        (pa.string(), {}),
        (pa.binary(2048), {}),
        (pa.string(), {"use_dictionary": False, "column_encoding": "DELTA_BYTE_ARRAY"}),
    ],
)
def test_parquet_limit_applies_to_decoded_text(data_type, options, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 2**20)
    pq.write_table(
        pa.table({"text": pa.array(["a" * 2048] * 1024, data_type)}), file := io.BytesIO(), **options
    )
    with pytest.raises(cc.InputError, match="unpacks to more"):
        cc.read_table(file.getvalue())


def test_workbook_limit_applies_to_expanded_shared_strings(monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 2**20)
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr("xl/workbook.xml", "<workbook/>")
        archive.writestr("xl/sharedStrings.xml", f"<sst><si><t>{'a' * 30_000}</t></si></sst>")
        archive.writestr("xl/worksheets/sheet1.xml", '<row><c t="s"><v>0</v></c></row>' * 100)
    with pytest.raises(cc.InputError, match="unpacks to more"):
        cc.read_table(file.getvalue())


def test_styled_empty_cell_does_not_count_towards_limit():
    workbook, file = openpyxl.Workbook(), io.BytesIO()
    for row in (["x", "y"], [1, 5], [7, 2], [3, 4]):
        workbook.active.append(row)
    workbook.active["BZ1048576"].font = openpyxl.styles.Font(bold=True)
    workbook.save(file)
    assert cc.read_table(file.getvalue()).frame.shape == (3, 2)


@pytest.mark.parametrize(
    ("cell", "message"),
    [(format_ods_cell(1, 100), "100,000,000 cells"), (format_ods_cell("a" * 800), "763 MB")],
)
def test_ods_limit_applies_to_repeated_cells(cell, message):
    with pytest.raises(cc.InputError, match=message):
        cc.read_table(build_ods([(cell, 1_000_000)]))
