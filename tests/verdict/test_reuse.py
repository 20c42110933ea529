"""An earlier verdict saves work, and never changes an answer."""

import numpy as np
import pandas as pd
import pytest

import causal_core as cc
from causal_core.stats.regression import LeastSquares
from causal_core.verdict.opinions import opinions
from tests.verdict.systems import CHAIN, LINEAR, simulate_text


@pytest.fixture(scope="module")
def frame():
    return simulate_text(CHAIN + "; W[t] = Z[t] + 0.2*X[t-1] + normal()", 300)


@pytest.fixture
def fits(monkeypatch):
    """Grows by one for each block of columns that meets a regression."""
    calls, partial_out = [], LeastSquares.partial_out
    monkeypatch.setattr(LeastSquares, "partial_out", lambda *given: calls.append(1) or partial_out(*given))
    return calls


@pytest.mark.parametrize(
    "options",
    [{"external": ["Z"]}, {"forbid": [("X", "Y")]}, {"alpha": 1e-9}, {"target": "Y"}, {"seed": 1}],
    ids=str,
)
def test_reuse_gives_same_answer_with_fewer_fits(frame, fits, options):
    earlier = cc.check(frame)
    earlier.to_frame()
    fits.clear()
    expected = cc.check(frame, **options).to_dict()
    fresh_fit_count = len(fits)
    fits.clear()
    changed = cc.check(frame, reuse=earlier, **options)
    assert changed.to_dict() == expected
    assert len(fits) < fresh_fit_count / 2
    fits.clear()
    assert cc.check(frame, reuse=changed).to_dict() == earlier.to_dict()
    assert not fits


@pytest.mark.parametrize(
    "change",
    [
        lambda frame: (frame.assign(Y=frame.Y.mask(frame.index == 7, 3.0)), {}),
        lambda frame: (frame.rename(columns={"X": "X2"}), {}),
        lambda frame: (frame.iloc[:, ::-1], {}),
        lambda frame: (frame.set_axis(pd.date_range("2020", periods=len(frame))), {}),
        lambda frame: (frame, {"when": np.arange(len(frame)) < 200}),
        lambda frame: (frame, {"max_lag": 2}),
    ],
    ids=["a cell", "a name", "the order", "the times", "when", "max_lag"],
)
def test_verdict_on_other_data_changes_nothing(change):
    frame = simulate_text(LINEAR, 300)
    other, options = change(frame)
    assert cc.check(other, reuse=cc.check(frame), **options).to_dict() == cc.check(other, **options).to_dict()


def test_cached_link_needs_no_fit_and_is_not_mutated(frame, fits):
    def collect_results(verdict):
        finding = verdict.finding("X", "Y")
        tables = [verdict.response("X", "Y"), verdict.interaction("X", "Y"), finding.compute_lag_profile(0)]
        numbers = [np.ravel(table).tolist() for table in tables]
        for table in tables:
            table[:] = 0
        return numbers, verdict.link("Y", "X"), list(opinions(verdict, finding))

    verdict = cc.check(frame)
    first = collect_results(verdict)
    fits.clear()
    assert collect_results(cc.check(frame, reuse=verdict)) == first
    assert not fits


def test_only_verdict_can_be_reused(frame):
    with pytest.raises(cc.InputError, match="earlier check"):
        cc.check(frame, reuse=True)
