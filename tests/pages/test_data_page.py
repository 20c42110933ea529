"""The Data page keeps the user's work across uploads, examples, joins and saved analyses."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import causal_core as cc
from pages.ui import user_data
from tests.pages.test_explore_pages import open_page

pytestmark = pytest.mark.slow
DAYS = pd.date_range("2020-01-01", periods=60, name="date")
WTI, BRENT = (pd.DataFrame({"Price": row}, DAYS) for row in np.random.default_rng(0).uniform(1, 2, (2, 60)))
ANALYSIS = cc.Analysis(files={"wti": {}, "brent": {}}, preparation={"log": "wti"}).to_json()


@pytest.fixture
def app():
    return open_page("data")


def rerun(widget):
    app = widget.run()
    assert not app.exception


def upload(app, files):
    contents = {name: item if isinstance(item, str) else item.to_csv() for name, item in files.items()}
    rerun(
        app.file_uploader[0].set_value([(name, text.encode(), "text/csv") for name, text in contents.items()])
    )


def find_widget(widgets, label):
    return next(item for item in widgets if item.label.replace("\\", "").replace("\u2060", "") == label)


def click(app, label):
    rerun(find_widget(app.button, label).click())


def set_value(widgets, label, value):
    rerun(find_widget(widgets, label).set_value(value))


def get_tab_state(app):
    return app.session_state["tab_session"].state


def get_loaded(app):
    return get_tab_state(app)["loaded_data"]


def test_prepared_table_survives_modified_example(app):
    upload(app, {"wti.csv": WTI})
    set_value(app.multiselect, "Take the logarithm of", ["Price"])
    set_value(app.selectbox, "Or try real data", "Old Faithful")
    set_value(app.number_input, "Fill gaps of up to this many steps", 2)
    set_value(app.selectbox, "Or try real data", "Abalone")
    click(app, "Back to wti.csv")
    assert_allclose(get_loaded(app).frame, np.log(WTI))


def test_full_history_discards_examples_first_and_says_so(app, monkeypatch):
    monkeypatch.setattr(user_data, "MAX_HISTORY_LENGTH", 1)
    upload(app, {"wti.csv": WTI})
    set_value(app.selectbox, "Or try real data", "Old Faithful")
    set_value(app.number_input, "Fill gaps of up to this many steps", 2)
    upload(app, {"brent.csv": BRENT})
    assert [entry.title for entry in get_history(app)] == ["wti.csv"]
    assert "Old Faithful" in app.sidebar.warning[0].value


def get_history(app):
    return get_tab_state(app)["data_history"].entries


def test_earlier_tables_count_towards_session_size(app):
    upload(app, {"wti.csv": WTI})
    size_before = app.session_state["tab_session"].nbytes
    upload(app, {"brent.csv": BRENT})
    assert app.session_state["tab_session"].nbytes == size_before + get_loaded(app).nbytes


def test_join_keeps_both_preparations_and_can_be_undone(app):
    upload(app, {"wti.csv": WTI})
    set_value(app.multiselect, "Take the logarithm of", ["Price"])
    upload(app, {"brent.csv": BRENT})
    set_value(app.multiselect, "Use step-to-step changes of", ["Price"])
    click(app, "Join with wti.csv")
    assert_allclose(get_loaded(app).frame, np.hstack([np.log(WTI), BRENT.diff()]))
    click(app, "Undo the join")
    assert_allclose(get_loaded(app).frame, BRENT.diff())
    click(app, "Back to wti.csv")
    assert_allclose(get_loaded(app).frame, np.log(WTI))


def test_analysis_waits_for_each_of_its_files(app):
    upload(app, {"old.csv": WTI.assign(other=BRENT.Price)})
    for files in ({"analysis.json": ANALYSIS}, {"brent (1).csv": BRENT}):
        upload(app, files)
        assert get_loaded(app).title == "old.csv"
        assert app.sidebar.info
    upload(app, {"wti (1).csv": WTI})
    assert_allclose(get_loaded(app).frame[["wti", "brent"]], np.hstack([np.log(WTI), BRENT]))
    assert "brent" in app.sidebar.success[0].value
    assert not app.sidebar.info


def test_analysis_applies_to_unrelated_open_table_only_on_request(app):
    upload(app, {"old.csv": WTI})
    upload(app, {"analysis.json": cc.Analysis(files={"new": {}}, preparation={"log": True}).to_json()})
    assert_allclose(get_loaded(app).frame, WTI)
    click(app, "Use old.csv for it")
    assert_allclose(get_loaded(app).frame, np.log(WTI))


def test_analysis_applies_to_open_table_that_it_was_saved_from(app):
    upload(app, {"brent.csv": BRENT, "wti.csv": WTI})
    upload(app, {"analysis.json": ANALYSIS})
    assert_allclose(get_loaded(app).frame["wti"], np.log(WTI.Price))


def test_analysis_keeps_waiting_after_rejected_file(app):
    upload(app, {"analysis.json": ANALYSIS, "wti.csv": WTI})
    upload(app, {"brent.csv": "\n"})
    assert app.sidebar.error
    upload(app, {"brent.csv": BRENT})
    assert_allclose(get_loaded(app).frame["wti"], np.log(WTI.Price))


def test_discarded_analysis_does_not_apply(app):
    upload(app, {"analysis.json": ANALYSIS})
    click(app, "Discard the analysis")
    upload(app, {"wti.csv": WTI})
    assert_allclose(get_loaded(app).frame, WTI)


def test_ambiguous_files_are_assigned_by_user(app):
    upload(app, {"analysis.json": ANALYSIS, "a.csv": BRENT, "b.csv": WTI})
    click(app, "Apply the analysis")
    assert get_loaded(app).is_default
    find_widget(app.selectbox, "a.csv stands for").set_value("brent")
    find_widget(app.selectbox, "b.csv stands for").set_value("wti")
    click(app, "Apply the analysis")
    assert_allclose(get_loaded(app).frame[["wti", "brent"]], np.hstack([np.log(WTI), BRENT]))


def test_analysis_saved_on_page_recognizes_renamed_files(app):
    upload(app, {"wti.csv": WTI, "brent.csv": BRENT})
    analysis = cc.Analysis.load(get_loaded(app).analysis.to_json())
    assert_allclose(analysis.open([BRENT.to_csv(), WTI.to_csv()]).frame["wti"], WTI.Price)


def test_widget_values_of_previous_table_do_not_apply(app):
    upload(app, {"wti.csv": WTI})
    set_value(app.text_input, "Up to", "2020-01-20")
    stale_states = app._tree.get_widget_states()
    upload(app, {"brent.csv": BRENT})
    app._run(stale_states)  # as from a browser that still displays the first table
    assert_allclose(get_loaded(app).frame, BRENT)
