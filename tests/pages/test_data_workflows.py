"""Reading, preparing and saving a table, from the upload to the download."""

import io
import json

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from causal_core.cli.commands import main
from tests.pages.driver import PageDriver

pytestmark = pytest.mark.slow


def make_table(row_count=120, names=("rain", "river")):
    values = np.random.default_rng(0).normal(size=(row_count, 2)).round(2)
    return pd.DataFrame(
        values, index=pd.date_range("2020-01-01", periods=row_count, name="date"), columns=names
    )


def make_linked_table(seed=0, row_count=300):
    frame = make_table(row_count).assign(lake=np.random.default_rng(seed + 1).normal(size=row_count))
    return frame.assign(river=frame.river + frame.rain.shift(1).fillna(0)).abs().round(3) + 0.5


@pytest.fixture
def page():
    return PageDriver("data")


def test_messy_file_is_plotted_prepared_downloaded_and_restored(page):
    data = make_table().assign(river=lambda frame: frame.river + np.arange(120) / 10)
    data.iloc[5, 0] = -999
    assert "Temperature and ozone" in page.text
    page.upload("gauge.csv", "Gauge 7\n\n" + data[::-1].to_csv(sep=";", decimal=",", date_format="%d.%m.%Y"))
    assert "2 series, 120 rows, from 2020-01-01 to 2020-04-29" in page.text
    assert "-999 means a missing value" in page.text
    rain, missing, river = page.read_traces("data")
    assert (len(rain), len(missing)) == (120, 1)
    assert_allclose(river, data.river)

    prepared = page.click("Remove the trend").download("prepared")
    assert "Steps taken" in page.text
    assert abs(np.polyfit(np.arange(120), prepared["river"], 1)[0]) < 1e-9
    assert_allclose(page.click("Undo").read_traces("data")[2], data.river)
    assert min(page.set_value("text_input", "reading_missing", "none").read_traces("data")[0]) == -999


def test_failed_upload_keeps_data_and_ambiguity_can_be_resolved(page):
    page.upload("good.csv", make_table().to_csv()).upload("empty.csv", "\n")
    assert "The file is empty" in page.text
    assert "good.csv" in page.text
    page.upload("short.csv", make_table(10).to_csv(date_format="%d/%m/%Y"))
    assert "good.csv" in page.text
    assert "from 2020-01-01 to 2020-01-10" in page.click("day-first: 2020-01-02").text
    assert "Azzalini" in page.set_value("selectbox", "Or try real data", "Old Faithful").text
    assert "from 2020-01-01 to 2020-01-10" in page.click("Back to short.csv").text


def test_pasted_panel_is_pooled_and_private_to_session(page):
    panel = pd.concat({"north": make_table(), "south": make_table() ** 2}, names=["site"])
    page.find_widget("text_area", "own_pasted").set_value(panel.to_csv(sep="\t"))
    assert "One choice is needed" in page.click("Read it").text
    assert "240 rows in 2 replicates" in page.set_value("toggle", "Pool the groups as replicates", True).text
    assert "river" in page.navigate_to("verdict").text
    assert "river" not in PageDriver("data").text


def test_sheet_can_be_selected_and_rejected_step_keeps_data(page):
    book = io.BytesIO()
    with pd.ExcelWriter(book) as writer:
        make_table().to_excel(writer, sheet_name="First")
        make_table(60, ("hare", "lynx")).to_excel(writer, sheet_name="Second")
    page.upload("book.xlsx", book.getvalue())
    assert "60 rows" in page.set_value("multiselect", "reading_sheet", ["Second"]).text
    assert "'hare' has negative values" in page.set_value("multiselect", "prepare_log", ["hare"]).text
    assert_allclose(page.read_traces("data")[0], make_table(60).rain)
    assert "to 2020-02-29" in page.text
    assert "from 2020-01-02" in page.set_value("text_input", "prepare_start", "2020-01-02").text


def test_saved_analysis_reproduces_on_page_and_command_line(page, tmp_path, capsys):
    page.upload("january.csv", make_linked_table().to_csv())
    page.set_value("text_input", "prepare_end", "2020-09").set_value("multiselect", "prepare_log", ["river"])
    page.navigate_to("verdict").set_value("multiselect", "Nothing here drives", ["rain"])
    saved = page.download_file("Save the analysis")
    assert json.loads(saved)["preparation"] == {"end": "2020-09", "log": ["river"]}

    (next_month := tmp_path / "february.csv").write_text(make_linked_table(1).to_csv())
    (analysis := tmp_path / "analysis.json").write_bytes(saved)
    assert main(["check", str(next_month), "--analysis", str(analysis), "--csv"]) == 0
    expected = pd.read_csv(io.StringIO(capsys.readouterr().out))
    other_session = PageDriver("verdict", source="data").upload("analysis.json", saved)
    other_session.upload("february.csv", next_month.read_bytes())
    pd.testing.assert_frame_equal(other_session.download("verdict"), expected)
    assert json.loads(other_session.download_file("Save the analysis")) == json.loads(saved)


def test_series_empty_in_range_does_not_block_home_page(page):
    frame = make_linked_table().assign(lake=lambda frame: frame.lake.where(frame.index.month > 8))
    page.upload("late.csv", frame[["lake", "rain", "river"]].to_csv())
    page.set_value("text_input", "prepare_end", "2020-08").navigate_to("")
    assert "rain drives river" in page.text
    assert "Leave it out" not in page.text


def test_pivot_removes_filter_and_keeps_preparation(page):
    rain = make_linked_table()[["rain"]]
    panel = pd.concat({"north": rain, "south": rain**2}, names=["site"])
    page.upload("sites.csv", panel.assign(wind=np.arange(600) % 7 + 1.5).to_csv())
    page.set_value("selectbox", "reading_only_0", "north").set_value("multiselect", "prepare_log", ["rain"])
    page.set_value("selectbox", "reading_pivot", "site")
    assert "4 series" in page.text
    assert "logarithm of 'rain: north', 'rain: south'" in page.text
