"""The verdict's totals, decompositions, scenarios, adjustments and robustness."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

import causal_core as cc
from causal_core.effects.decomposition import compute_shares
from tests.verdict.systems import simulate_text

BUILTIN_DIRECTORY = Path(cc.__file__).parent / "simulation" / "builtin"
PAIR = "X[t] = 0.7*X[t-1] + normal(); Y[t] = 0.5*Y[t-1] + 0.8*X[t-1] + normal()"
TRIANGLE = (
    "X[t] = 0.5*X[t-1] + normal(); M[t] = 0.3*M[t-1] + 0.7*X[t-1] + normal(); "
    "Y[t] = 0.5*Y[t-1] + 0.5*X[t-1] - 0.9*M[t-1] + normal()"
)


@pytest.fixture(scope="module")
def pair():
    return cc.check(simulate_text(PAIR, 1000))


@pytest.fixture(scope="module")
def triangle():
    return cc.check(simulate_text(TRIANGLE, 3000))


def test_links_give_long_run_gain(pair):
    row = pair.links.iloc[0]
    assert row.total_low < 1.6 < row.total_high
    assert row.settling_lag in (4, 5)


def test_step_response_ends_at_total(pair):
    assert pair.response("X", "Y", kind="step")["size"].iloc[-1] == pytest.approx(
        pair.links.total[0], rel=0.03
    )


def test_total_includes_mediated_path_and_excludes_confounder(triangle):
    totals = triangle.links.set_index(["cause", "effect"]).total
    # Three standard errors. With M held fixed, the first total would be +1.
    assert_allclose(totals[[("X", "Y"), ("M", "Y")]], [-0.8, -1.8], atol=0.33)


def test_headline_names_reversal():
    frame = simulate_text("X[t] = normal(); Y[t] = normal()", 2000)
    verdict = cc.check(frame.assign(Y=frame.Y + lfilter([0, 0.5] + [-0.12] * 15, [1], frame.X)))
    assert verdict.total("X", "Y").overall.course == "reverses"
    assert "reverses" in verdict.answer
    assert verdict.link("X", "Y").sign == -1


def test_step_response_of_curved_link_depends_on_level():
    verdict = cc.check(simulate_text("X[t] = normal(); Y[t] = 0.5*Y[t-1] + abs(X[t-1]) + normal()", 2000))
    totals = [verdict.response("X", "Y", kind="step", level=level)["size"].iloc[-1] for level in (-1, 1)]
    assert_allclose(totals, [-2, 2], atol=0.5)


def test_counter_acts_through_its_increments(pair):
    verdict = cc.check(pair.frame.assign(X=(pair.frame.X + 10).cumsum()))
    assert verdict.links.total[0] == pytest.approx(pair.links.total[0], rel=0.03)


def test_drifting_slope_is_straight():
    text = "X[t] = t/500 - 2 + normal(); Y[t] = (0.3 + t/1500)*X[t-1] + normal()"
    assert cc.check(simulate_text(text, 2000)).links["shape"][0] == "straight"


def test_bound_covers_peak_of_missed_slow_response():
    text = "X[t] = 0.9*X[t-1] + normal(); Y[t] = 0.95*Y[t-1] + 0.02*X[t-1] + normal()"
    peak = lfilter([0, 0.02], np.convolve([1, -0.9], [1, -0.95]), np.eye(40)[0]).max()
    findings = [cc.check(simulate_text(text, 300, seed)).findings[0] for seed in range(5)]
    assert min(finding.bound_response(0) for finding in findings) > peak


def test_bound_matches_largest_interval_of_response():
    verdict = cc.check(simulate_text("X[t] = 0.5*X[t-1] + normal(); Y[t] = 0.5*Y[t-1] + normal()", 2000))
    expected = verdict.response("X", "Y", steps=verdict.study.max_lag).abs().max(axis=None)
    assert verdict.findings[0].bound_response(0) == pytest.approx(expected, rel=0.05)


def test_step_that_is_held_fixed_has_no_estimate():
    assert cc.check(cc.simulate("coupled_logistic")).response("X", "Y").iloc[0].isna().all()


def test_censored_effect_keeps_its_size_and_total(pair):
    limit = round(pair.frame.Y.quantile(0.3), 2)
    text = pair.frame.assign(Y=pair.frame.Y.astype(str).mask(pair.frame.Y.lt(limit), f"<{limit}")).to_csv(
        index=False
    )
    row, expected = cc.check(cc.read_table(text)).links.iloc[0], pair.links.iloc[0]
    assert [row["size"], row.total] == pytest.approx([expected["size"], expected.total], rel=0.07)


def test_preparation_reaches_sentences_axes_and_methods(pair):
    verdict = cc.check(cc.prepare(pair.frame.assign(Y=np.exp(pair.frame.Y / 100)), log="Y"), reuse=pair)
    assert f"{100 * np.expm1(verdict.links.total[0]):.3g}%" in verdict.answer
    assert "logarithm of Y" in verdict.methods
    assert "original scales" not in verdict.methods


def test_parts_sum_to_series_in_its_own_row_order(triangle):
    frame = triangle.frame.set_axis(pd.date_range("2000", periods=3000)).sample(frac=0.98, random_state=0)
    pd.testing.assert_series_equal(cc.check(frame).decompose("Y").sum(axis=1), frame.Y, check_names=False)


def test_contribution_matches_filtered_driver(triangle):
    expected = lfilter([0, -0.9], [1, -0.5], triangle.frame.M)
    assert np.std(triangle.decompose("Y").M - expected) < 0.08 * expected.std()


def test_shares_sum_to_one(triangle):
    assert compute_shares(triangle.decompose("Y")).sum() == pytest.approx(1)


def test_incident_is_attributed_to_its_driver():
    text = "A[t] = normal() + 5*(t > 400)*(t < 420); B[t] = normal(); Y[t] = A[t-1] + 3*B[t-1] + normal()"
    parts = cc.check(simulate_text(text, 1000)).decompose("Y")
    assert cc.rank_contributions(parts, start=402, end=419).index[0] == "A"


@pytest.mark.parametrize(
    ("name", "cause", "effect", "shift"),
    [("timino_5", "X", "Y", 0.1), ("timino_2", "W", "Y", 0.5), ("timino_3", "X", "Y", 0.05)],
)
def test_scenario_matches_simulator_with_same_noise(name, cause, effect, shift):
    text = (BUILTIN_DIRECTORY / f"{name}.txt").read_text(encoding="utf-8")
    intervention = text.replace(f"\n{cause}[t] = ", f"\n{cause}[t] = {shift}*(t >= 3000) + ")
    observed, expected = (cc.simulate(cc.parse_system(source), L=6000) for source in (text, intervention))
    scenario = cc.check(observed).predict_scenario(effect, changes={cause: expected[cause]})
    true_change = np.linalg.norm(expected[effect] - observed[effect])
    assert np.linalg.norm(scenario.predicted - expected[effect]) < 0.2 * true_change


def test_scenario_marks_rows_outside_range_of_data(pair):
    path = pair.frame.X + 3
    assert pair.predict_scenario("Y", changes={"X": path}).extrapolated.equals(path > pair.frame.X.max())


def test_scenario_leaves_earlier_rows_unchanged(pair):
    scenario = pair.predict_scenario("Y", changes={"X": pair.frame.X[600:] + 1})[:601]
    assert (scenario.low == scenario.high).all()
    assert scenario.predicted.equals(scenario.observed)


def test_adjust_removes_link_through_covariate():
    text = "H[t] = uniform(0, 1) < 0.2; X[t] = 4*H[t] + normal(); Y[t] = 4*H[t-1] + normal()"
    frame = simulate_text(text, 800)
    assert ("X", "Y") in cc.check(frame[["X", "Y"]]).edges
    verdict = cc.check(frame, adjust=["H"])
    assert [finding.outcome for finding in verdict.findings] == ["no evidence"]
    assert "held H fixed" in verdict.methods


@pytest.mark.parametrize(("trend", "seasons"), [(0, []), (2, [12])])
def test_trend_and_seasons_override_every_model(trend, seasons):
    text = "X[t] = (t/200)**3 + 3*sin(2*pi*t/7) + normal(); Y[t] = X[t-1] + normal()"
    verdict = cc.check(simulate_text(text, 600), trend=trend, seasons=seasons)
    baseline = verdict.total("X", "Y").specification.baseline
    assert (baseline.trend_degree, len(baseline.cycles)) == (trend, 6 * len(seasons))
    assert {len(diagnosis.terms) for diagnosis in verdict.diagnoses} == {trend + 6 * len(seasons)}
    assert ("degree 2 and harmonics of 12 steps" in verdict.methods) == bool(trend)


def test_reuse_respects_adjustment(pair):
    pd.testing.assert_frame_equal(
        cc.check(pair.frame, trend=3, reuse=pair).links, cc.check(pair.frame, trend=3).links
    )


@pytest.mark.slow
def test_stable_link_survives_every_choice(pair):
    table = pair.assess_robustness("X", "Y")
    assert {"trend", "period", "lags", "scale", "method"} <= set(table.choice)
    assert set(table.differs[table.choice != "method"]) == {""}


@pytest.mark.slow
def test_robustness_finds_half_without_link():
    verdict = cc.check(
        simulate_text("X[t] = normal(); Y[t] = (t < 300)*X[t-1] + normal(); Z[t] = normal()", 600)
    )
    table = verdict.assess_robustness("X", "Y").set_index("specification")
    assert table.differs[["on the second half", "without Z"]].tolist() == ["arrow", ""]


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda verdict: verdict.response("X", "Y", kind="ramp"), "kind"),
        (lambda verdict: verdict.response("X", "Y", level=1), "level"),
        (lambda verdict: verdict.decompose("W"), "'W'"),
        (lambda verdict: verdict.predict_scenario("X", changes={"Y": 0}), "no arrows"),
        (lambda verdict: verdict.predict_scenario("Y", changes={"X": [1, 2]}), "1,000 rows"),
        (lambda verdict: verdict.predict_scenario("Y", changes={"X": np.inf}), "infinite"),
        (lambda verdict: verdict.predict_scenario("Y", changes=[]), "changes"),
        (lambda verdict: cc.rank_contributions(verdict.decompose("Y"), start=5000), "period"),
        (lambda verdict: cc.check(verdict.frame, adjust="X"), "fewer than two"),
        (lambda verdict: cc.check(verdict.frame.assign(C=1), adjust="C"), "never changes"),
        (lambda verdict: cc.check(verdict.frame, seasons="yearly"), "seasons"),
    ],
)
def test_invalid_request_is_named(pair, call, expected):
    with pytest.raises(cc.InputError, match=expected):
        call(pair)
