"""Reading tables within gzip and zip archives."""

import gzip
import io
import zipfile

import pytest
from numpy.testing import assert_allclose

import causal_core as cc
from causal_core.io import limits
from tests.io.layouts import DAILY_ROWS, VALUES


def build_zip(**members):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def test_zip_reads_largest_member_and_reports_others():
    content = build_zip(
        **{
            "notes.csv": "a,b\n1,2\n3,1\n",
            "data.csv": f"date,x,y\n{DAILY_ROWS}",
            "__MACOSX/._data": "x" * 9000,
        }
    )
    assert_allclose(cc.read_table(content).frame, VALUES)
    assert cc.read_table(content).members == ("data.csv", "notes.csv")
    assert "'notes.csv'" in cc.read_table(content).warnings[0]
    assert list(cc.read_table(content, member="notes.csv").frame) == ["a", "b"]


@pytest.mark.parametrize("compress", [gzip.compress, lambda content: build_zip(table=content)])
def test_size_limit_applies_to_unpacked_content(compress, monkeypatch):
    monkeypatch.setattr(limits, "MAX_BYTES", 2**20)
    with pytest.raises(cc.InputError, match="unpacks to more"):
        cc.read_table(compress(b"1,2\n" * 2**19))
