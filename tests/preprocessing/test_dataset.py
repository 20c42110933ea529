"""A dataset's notes, advice and steps stay consistent when its table or its preparation changes."""

import numpy as np
import pandas as pd
import pytest

import causal_core as cc
from causal_core.preprocessing import wording
from causal_core.preprocessing.advice import suggest_preparation
from causal_core.preprocessing.dataset import Dataset
from causal_core.preprocessing.prepare import Preparation

DAYS = pd.date_range("2018-01-01", periods=1500, name="day")
NOISE = pd.DataFrame(np.random.default_rng(0).normal(size=(1500, 2)), DAYS, ["x", "y"])
YEARLY_CYCLE = NOISE.add(4 * np.sin(2 * np.pi * np.arange(1500) / 365.25), axis=0)


def make_dataset(frame, **steps):
    return Dataset.from_table(cc.read_table(frame), Preparation(**steps))


def test_spacing_note_describes_prepared_frame():
    with_gaps = NOISE.drop(DAYS[[5, 40]])
    assert make_dataset(with_gaps).notes[-1].startswith("The step is 1 day. The series is broken at 2 gaps")
    assert make_dataset(with_gaps, fill=1).notes[-1] == "The step is 1 day."
    weekly_notes = make_dataset(with_gaps, resample="week").notes
    assert [note for note in weekly_notes if "step is" in note] == ["The step is 1 week."]


def test_advice_adds_second_period_to_existing_one():
    dataset = make_dataset(YEARLY_CYCLE, deseason=True, period=7)
    (advice,) = suggest_preparation(dataset.frame, dataset.preparation)
    assert advice.changes["period"] == [7, 365.25]
    deseasoned, _ = dataset.replace_preparation(**advice.changes)
    assert suggest_preparation(deseasoned.frame) == []


def test_period_is_rescaled_when_step_changes():
    weekly = make_dataset(YEARLY_CYCLE, resample="week", deseason=True, period=52)
    daily, messages = weekly.replace_preparation(resample=None)
    assert daily.preparation.period == 364
    assert messages == []


def test_deseasoning_is_dropped_when_period_is_under_two_steps():
    daily = make_dataset(YEARLY_CYCLE, deseason=True, period=7)
    monthly, messages = daily.replace_preparation(resample="month")
    assert monthly.preparation.deseason == ()
    assert messages == [wording.CYCLE_DROPPED]


def test_step_that_fails_on_new_table_is_dropped_with_its_error():
    text = pd.concat({"a": NOISE.abs(), "b": NOISE}, names=["site"]).to_csv()
    site_a = Dataset.from_table(cc.read_table(text, only={"site": "a"}), Preparation(log="x", difference="y"))
    pending, _ = site_a.replace_table(cc.read_table(text))
    pooled, (message,) = pending.replace_table(cc.read_table(text, pool=True))
    assert list(pooled.prepared.steps) == ["difference"]
    assert "negative values" in message


def test_steps_follow_renamed_series_and_drop_missing_ones():
    dataset = make_dataset(NOISE, detrend=["x", "y"])
    replaced, messages = dataset.replace_table(cc.read_table(NOISE.set_axis(["x: north", "z"], axis=1)))
    assert replaced.preparation.detrend == ("x: north",)
    assert messages == [wording.describe_missing_series("detrend", ["y"])]


def test_series_without_values_in_range_does_not_block_others():
    frame = NOISE[:400].assign(y=NOISE.y + NOISE.x.shift(), late=NOISE.x.shift(300))
    verdict = cc.check(cc.prepare(frame, end="2018-09"))
    assert verdict.edges == {("x", "y")}
    assert any("Not tested" in headline for headline in verdict.headlines)


@pytest.mark.parametrize("start", ["01/02/2018", "soon", "20x8"])
def test_ambiguous_or_invalid_bound_raises_input_error(start):
    with pytest.raises(cc.InputError, match="not a time like 2018-01-01"):
        cc.prepare(NOISE, start=start)
