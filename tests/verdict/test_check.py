import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

import causal_core as cc
from causal_core.stats.deterministic import LevelShift, get_dominant_period
from causal_core.verdict import check as check_module
from causal_core.verdict.opinions import opinions
from tests.verdict.systems import AR, CHAIN, FORK, LINEAR, simulate_text


@pytest.mark.parametrize(
    ("text", "lag"),
    [
        (LINEAR, 3),
        (AR + "Y[t] = 0.6*X[t-17] + normal()", 17),
        (AR + "Y[t] = 0.3*Y[t-1] + 0.6*X[t-47] + normal()", 47),
        (AR + "Y[t] = 0.6*X[t-2]**2 + normal()", 2),
        (AR + "Y[t] = 0.5*X[t-1]*Y[t-1] + normal()", 1),
        (AR + "Y[t] = exp(0.5*X[t-2])*normal()", 2),
        ("X[t] = uniform(); Y[t] = X[t] + uniform()", 0),
        ("X[t] = poisson(0.5); Y[t] = poisson(0.2 + X[t-1])", 1),
        ("X[t] = X[t-1] + normal(); Y[t] = 0.5*Y[t-1] + X[t-2] + normal()", 2),
        (AR + "hidden v; v[t] = v[t-1] + 0.7*X[t-2] + normal(); Y[t] = Y[t-1] + v[t]", 2),
        ("X[t] = bernoulli(0.2 + 0.6*X[t-1]); Y[t] = bernoulli(0.1 + 0.4*Y[t-1] + 0.4*X[t-1])", 1),
        ("X[t] = 3*sin(t/2) + normal(); Y[t] = 3*cos(t/2) + 0.5*X[t-4] + t/100 + normal()", 4),
    ],
)
def test_check_finds_direction_and_lag(text, lag):
    assert cc.check(simulate_text(text)).lags == {("X", "Y"): (lag,)}


@pytest.mark.parametrize(
    "text",
    [
        "X[t] = X[t-1] + normal(); Y[t] = Y[t-1] + 0.1 + normal()",
        "X[t] = 2*X[t-1] - X[t-2] + normal(); Y[t] = 1.9*Y[t-1] - 0.905*Y[t-2] + normal()",
        "X[t] = t/50 + normal(); Y[t] = (t/200)**2 + normal()",
        "X[t] = 3*sin(2*pi*t/17.3) + normal(); Y[t] = 3*sin(2*pi*t/17.3 - 1) + normal()",
        "X[t] = 3*(t > 250) + normal(); Y[t] = 4*(t > 252) + normal()",
        "X[t] = poisson(0.1); Y[t] = poisson(0.1)",
        "hidden Z; Z[t] = 0.8*Z[t-1] + normal(); X[t] = Z[t-1] + normal(); Y[t] = Z[t-1] + normal()",
    ],
)
def test_shared_trends_cycles_and_drivers_seldom_give_arrow(text):
    assert sum(bool(cc.check(simulate_text(text, seed=seed)).edges) for seed in range(12)) <= 1


@pytest.mark.slow
def test_p_values_are_calibrated_on_unlinked_series():
    text = "X[t] = 0.8*X[t-1] + student(3); Y[t] = 0.3*Y[t-1] + normal()"
    findings = [cc.check(simulate_text(text, L=200, seed=seed)).findings[0] for seed in range(100)]
    p_values = np.array(
        [tests.conditional.p_value for finding in findings for tests in finding.evidence.directions]
    )
    assert (p_values < 0.05).mean() < 0.08
    assert (p_values < 0.5).mean() > 0.15


@pytest.mark.parametrize(("beta_xy", "edges"), [(0.0, {("X", "Y")}), (0.02, {("X", "Y"), ("Y", "X")})])
def test_forcing_is_told_from_feedback_in_chaotic_maps(beta_xy, edges):
    for beta_yx in (0.1, 0.32):
        verdict = cc.check(cc.simulate("coupled_logistic", beta_xy=beta_xy, beta_yx=beta_yx))
        assert verdict.lags == dict.fromkeys(edges, (1,))


@pytest.mark.parametrize(
    "driver",
    [
        "X[t] = 0.3*X[t-1] + 2*cos(1.5*X[t-8]) + 0.3*normal()",
        "X[t] = 0.74*X[t-1] + 0.52*X[t-6]/(1 + (X[t-6]/5)**10); start X = 6; warmup 300",
    ],
)
def test_effect_of_long_memory_driver_is_not_feedback(driver):
    assert cc.check(simulate_text(f"{driver}; Y[t] = 0.5*Y[t-1] + X[t-2] + 0.3*normal()")).edges == {
        ("X", "Y")
    }


def test_driven_flow_is_found():
    assert cc.check(cc.simulate("rossler_lorenz")).edges == {("X", "Y")}


def test_gaussian_link_within_one_step_has_no_direction():
    verdict = cc.check(simulate_text("X[t] = normal(); Y[t] = X[t] + normal()"))
    assert verdict.findings[0].outcome == "unclear"
    assert not verdict.decided
    assert verdict.unknown == {("X", "Y")}


def test_hidden_driver_of_timino_paper_seldom_gives_arrow():
    assert sum(bool(cc.check(cc.simulate("timino_1", seed=seed)).edges) for seed in range(10)) <= 2


@pytest.mark.parametrize(
    ("text", "edges", "indirect", "through"),
    [(CHAIN, {("X", "Y"), ("Y", "Z")}, "XZ", "Y"), (FORK, {("X", "Y"), ("X", "Z")}, "YZ", "X")],
)
def test_chains_and_common_causes_are_not_direct_links(text, edges, indirect, through):
    frame = simulate_text(text)
    verdict = cc.check(frame)
    assert verdict.edges == edges
    assert verdict.finding(*indirect).outcome == "indirect"
    assert through in verdict.finding(*indirect).evidence.held
    assert cc.check(frame[list(indirect)]).findings[0].outcome != "no evidence"


def test_equivalent_causes_are_both_named():
    frame = simulate_text(LINEAR + "; W[t] = X[t] + 0.01*normal()")
    verdict = cc.check(frame)
    assert len({("X", "Y"), ("W", "Y")} & verdict.edges) == 1
    assert verdict.finding("X", "Y").answer.startswith("X or W drives Y")
    assert verdict.finding("W", "Y").answer.startswith("W or X drives Y")


def test_slow_response_under_sensor_noise_is_found_at_long_horizon():
    text = AR + "hidden s; s[t] = 0.97*s[t-1] + 0.1*X[t-1]; Y[t] = s + 2*normal()"
    links = cc.check(simulate_text(text, 3000)).links
    assert links.claimed.tolist() == [True, False]
    assert links.horizon[0] >= 16


def test_small_certain_link_is_arrow():
    verdict = cc.check(simulate_text(AR + "Y[t] = 0.06*X[t-1] + normal()", 20_000))
    assert verdict.edges == {("X", "Y")}
    assert verdict.findings[0].evidence.directions[0].conditional.one_step_r2 < 0.01


def test_score_ranks_direct_arrows_first():
    links = cc.check(simulate_text(CHAIN + "; W[t] = normal()")).links.sort_values("score", ascending=False)
    assert set(zip(links.cause[:2], links.effect[:2], strict=True)) == {("X", "Y"), ("Y", "Z")}


def test_strong_evidence_needs_interval_that_excludes_zero():
    (finding,) = cc.check(cc.simulate("rossler_lorenz")).findings
    assert finding.strength != "strong" or finding.links[0].estimate.sign != 0


@pytest.mark.parametrize("options", [{"horizon_ratio": 1}, {"hint_level": 2}, {"max_parents": "8"}])
def test_config_rejects_invalid_field(options):
    with pytest.raises(cc.InputError, match=next(iter(options))):
        cc.VerdictConfig(**options)


def test_units_order_and_threads_change_nothing():
    frame = simulate_text(CHAIN)
    expected = cc.check(frame)
    with ThreadPoolExecutor(3) as pool:
        changed = cc.check((frame * [1e-6, -3.0, 1e8] + [1.0, 500.0, 0.0])[["Z", "X", "Y"]], executor=pool)
    assert changed.lags == expected.lags
    assert [finding.answer for finding in changed.findings] == [
        finding.answer for finding in expected.findings
    ]
    for finding, other in zip(changed.findings, expected.findings, strict=True):
        assert [tests.conditional.log_p for tests in finding.evidence.directions] == pytest.approx(
            [tests.conditional.log_p for tests in other.evidence.directions], abs=1e-4
        )


def test_no_lag_spans_gap():
    # The only link is from the last X before each gap to the first Y after it.
    frame = simulate_text("X[t] = normal(); Y[t] = normal()", L=1800)
    frame.loc[4::4, "Y"] = frame.X.to_numpy()[2:-2:4]
    assert cc.check(frame).edges == {("X", "Y")}
    frame.iloc[3::4] = np.nan
    assert cc.check(frame).edges == set()


def test_gap_in_another_column_costs_no_rows():
    frame = simulate_text(LINEAR + "; Z[t] = normal()")
    frame.loc[100:500, "Z"] = np.nan
    with_z, without = (cc.check(table).finding("X", "Y") for table in (frame, frame[["X", "Y"]]))
    assert [tests.conditional.row_count for tests in with_z.evidence.directions] == [
        tests.conditional.row_count for tests in without.evidence.directions
    ]
    assert with_z.p_value == pytest.approx(without.p_value)


@pytest.mark.parametrize("outlier", [99999.0, 9.97e36, -1.7e308])
def test_check_masks_and_reports_outlier(outlier):
    frame = simulate_text(LINEAR)
    frame.iloc[100] = outlier
    verdict = cc.check(frame)
    assert verdict.edges == {("X", "Y")}
    assert "1 wild value" in verdict.to_dict()["series"]["X"]


@pytest.mark.parametrize(
    ("corrupt", "reason"),
    [
        (lambda frame: frame[:12], "a test needs 30"),
        (lambda frame: frame.assign(Y=np.sin(frame.index / 3)), "exact trend or cycle"),
        (lambda frame: frame.assign(Y=frame.index == 5), "almost never changes"),
        (lambda frame: frame.assign(X=frame.X[:300], Y=frame.Y[300:]), "share too few"),
        (lambda frame: frame.assign(Y=1.0), "never changes"),
        (lambda frame: frame.assign(Y=np.nan), "has no values"),
    ],
)
def test_unsuitable_pair_names_its_cause(corrupt, reason):
    verdict = cc.check(corrupt(simulate_text(LINEAR)))
    assert verdict.findings[0].outcome == "unsuitable"
    assert reason in verdict.reason
    assert reason in verdict.answer
    assert list(opinions(verdict, verdict.findings[0])) == []


@pytest.mark.parametrize("value", [np.nan, 1.0])
def test_series_that_is_empty_or_constant_at_chosen_rows_blocks_no_other(value):
    frame = simulate_text(CHAIN)
    frame.loc[:400, "Z"] = value
    for verdict in (cc.check(frame[:400]), cc.check(frame, when=frame.index < 400)):
        assert verdict.edges == {("X", "Y")}
        assert "Not tested: Z" in verdict.answer


def test_diagnosis_names_cycle_break_and_dynamics():
    frame = simulate_text(
        "X[t] = 2*sin(2*pi*t/11.4) + normal(); Y[t] = 4*(t >= 200) + normal(); Z[t] = normal()"
    )
    x, y, z, w = cc.check(frame.assign(W=cc.simulate("coupled_logistic", L=600).X)).diagnoses
    assert get_dominant_period(x.terms) == pytest.approx(11.4, abs=0.02)
    assert [term.time for term in y.terms if isinstance(term, LevelShift)] == pytest.approx([200], abs=1)
    assert z.terms == ()
    assert [series.is_deterministic for series in (x, y, z, w)] == [False, False, False, True]


def test_limits_are_stated(monkeypatch):
    with pytest.raises(cc.InputError, match=r"up to 150 series.*Name a target"):
        cc.check(np.random.default_rng(0).normal(size=(50, 151)))
    monkeypatch.setattr(check_module, "MAX_ROWS", 300)
    frame = simulate_text(LINEAR)
    verdict = cc.check(frame)
    assert "300 of the 600 rows" in verdict.notes[0]
    assert verdict.findings[0].evidence.directions == cc.check(frame[300:]).findings[0].evidence.directions


def test_check_reports_progress_and_result_serialises():
    fractions, news = [], []
    verdict = cc.check(simulate_text(CHAIN), progress=fractions.append, news=news.append)
    assert fractions == sorted(fractions)
    assert fractions[-1] == pytest.approx(1)
    assert "'Z' is predicted by 'Y'." in news
    assert json.loads(json.dumps(verdict.to_dict()))["edges"] == [
        {"cause": "Y", "effect": "Z", "lag": 1},
        {"cause": "X", "effect": "Y", "lag": 3},
    ]
    pd.testing.assert_frame_equal(pickle.loads(pickle.dumps(verdict)).to_frame(), verdict.to_frame())


def test_each_method_gives_its_own_answer():
    frame = cc.simulate("shared_season")
    verdict = cc.check(frame)
    by_method = {opinion.method: opinion for opinion in opinions(verdict, verdict.findings[0])}
    assert len(by_method) >= 8
    assert verdict.edges == set()
    assert by_method["Granger"].answer == cc.granger(frame).answer
    assert by_method["Granger"].graph.edges == cc.granger(frame).edges != set()
    assert by_method["Sign of Δ"].answer.startswith(by_method["Sign of Δ"].graph.answer.rstrip("."))
    assert not by_method["Granger"].relied_on
    assert "cycles" in by_method["Granger"].why
