"""Sizes, shapes, knowledge, targets and chosen rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control
from statsmodels.tsa.api import VAR

import causal_core as cc
from causal_core.effects.quantities import format_duration, format_number
from tests.verdict.systems import AR, CHAIN, LINEAR, check_seeds, simulate_text

SAME_STEP = "X[t] = normal(); Y[t] = 2*X[t] + normal()"


def test_response_agrees_with_vector_autoregression():
    frame = simulate_text(CHAIN, 20_000) * [1, 10, 0.1]
    verdict, expected = cc.check(frame, max_lag=6), VAR(frame.to_numpy()).fit(3).irf(10).irfs
    for cause, effect in [(0, 1), (1, 2), (0, 2), (1, 0)]:
        response = verdict.response("XYZ"[cause], "XYZ"[effect], steps=10)
        assert (
            abs(response["size"] - expected[:, effect, cause]) < 1.7 * (response.high - response["size"])
        ).all()
    assert verdict.response("X", "Y")["size"][3] == pytest.approx(expected[3, 1, 0], rel=0.03)


@pytest.mark.parametrize(("noise", "season"), [("normal()", 0), ("student(3)", 0), ("normal()", 3)])
@pytest.mark.slow
def test_intervals_cover_truth(noise, season):
    cycle = f"{season}*sin(2*pi*t/12)"
    text = f"X[t] = 0.7*X[t-1] + {cycle} + {noise}; Y[t] = 0.5*Y[t-1] - 0.6*X[t-1] + {cycle} + {noise}"
    steps = np.arange(7)
    truth = -0.6 * (0.7**steps - 0.5**steps) / 0.2
    bands = [verdict.response("X", "Y", steps=6) for verdict in check_seeds(text, 50, 300)]
    assert 0.91 <= np.mean([(band.low <= truth) & (truth <= band.high) for band in bands]) <= 0.99


def test_sentence_gives_sign_size_and_real_time():
    frame = simulate_text(AR + "Y[t] = -20*X[t-5] + normal()").set_axis(
        pd.date_range("1950", periods=600, freq="MS")
    )
    verdict = cc.check(frame)
    row = verdict.links.iloc[0]
    assert row.low < -20 < row.high
    sizes = [format_number(-row[name]) for name in ("total", "total_high", "total_low")]
    assert (
        "Y falls by {} ({} to {}). Nearly all of that comes after 5 months.".format(*sizes) in verdict.answer
    )


@pytest.mark.parametrize(
    ("steps", "step", "words"),
    [
        (1, "", "1 step"),
        (4, "30 minutes", "2 hours"),
        (3, "30 minutes", "90 minutes"),
        (4, "3 months", "1 year"),
        (2, "1 trading day", "2 trading days"),
    ],
)
def test_duration_is_formatted_in_real_time(steps, step, words):
    assert format_duration(steps, step) == words


def test_u_shape_is_not_summed_up_as_one_slope():
    verdict = cc.check(simulate_text(AR + "Y[t] = 0.3*Y[t-1] + 2*abs(X[t-1]) + normal()", 2000))
    link = verdict.link("X", "Y")
    assert link.shape == "curved"
    assert "curved" in verdict.answer
    assert verdict.link("X", "Y").sign == 0
    assert [link.by_piece[0], link.by_piece[-1]] == pytest.approx([-2, 2], abs=0.5)
    assert abs(link.curve["size"].idxmin()) < 0.8
    assert cc.check(simulate_text(LINEAR, 2000)).link("X", "Y").shape == "straight"


def test_link_to_noise_says_so():
    verdict = cc.check(simulate_text(AR + "Y[t] = exp(0.5*X[t-1])*normal()"))
    low, *_, high = verdict.link("X", "Y").by_piece
    assert "acts on the noise of Y" in verdict.answer
    assert high > 2 * low


def test_slow_response_is_followed_to_where_it_is_large():
    link = cc.check(
        simulate_text("X[t] = 0.9*X[t-1] + normal(); Y[t] = 0.95*Y[t-1] + 0.1*X[t-1] + 0.1*normal()", 2000)
    ).link("X", "Y")
    steps, peak = link.peak
    assert peak.low < 0.1 * (0.95**steps - 0.9**steps) / 0.05 < peak.high


def test_s_map_follows_derivative_of_chaotic_map():
    frame = cc.simulate("coupled_logistic", beta_xy=0.0, beta_yx=0.32)
    slopes = cc.check(frame).interaction("X", "Y")
    truth = -0.32 * frame.Y.shift()[slopes.index]
    assert np.corrcoef(slopes, truth)[0, 1] > 0.85
    assert slopes.mean() == pytest.approx(truth.mean(), rel=0.05)


def test_no_evidence_comes_with_bound_that_holds_missed_effect():
    missed = [
        verdict for verdict in check_seeds(AR + "Y[t] = 0.08*X[t-1] + normal()", 20, 200) if not verdict.edges
    ]
    bounds = [verdict.findings[0].bound_response(0) for verdict in missed]
    assert len(missed) > 10
    assert min(bounds) > 0.08
    assert f"Y to change by up to {format_number(bounds[0])}" in missed[0].reason


@pytest.mark.parametrize("constraints", [{"external": ["X"]}, {"external": "X"}, {"forbid": [("Y", "X")]}])
def test_knowledge_gives_link_its_direction(constraints):
    verdict = cc.check(simulate_text(SAME_STEP), **constraints)
    assert verdict.lags == {("X", "Y"): (0,)}
    assert "assuming that Y cannot drive X" in verdict.answer
    assert "We assumed" in verdict.methods
    assert verdict.links.assumed[0]
    assert verdict.links.low[0] < 2 < verdict.links.high[0]


def test_forbidden_arrow_is_never_claimed_and_data_may_object():
    verdict = cc.check(simulate_text(CHAIN), forbid=[("X", "Y")])
    assert verdict.edges == {("Y", "Z")}
    assert "The data contradicts your assumption" in verdict.answer


def test_max_lag_and_alpha_limit_search():
    frame = simulate_text("X[t] = normal(); Y[t] = X[t-100] + normal()", 800)
    assert not cc.check(frame).edges
    assert cc.check(frame, max_lag=120).lags == {("X", "Y"): (100,)}
    assert not cc.check(simulate_text("X[t] = normal(); Y[t] = X[t-3] + normal()"), max_lag=2).edges
    weak = simulate_text(AR + "Y[t] = 0.25*X[t-1] + normal()", 300)
    assert cc.check(weak).edges
    assert not cc.check(weak, alpha=1e-10).edges


@pytest.mark.slow
def test_target_causes_are_found_among_proxies_and_effects():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(500, 70))).add_prefix("s")
    frame["y"] = 0.9 * frame.s0.shift(2) - 0.5 * frame.s1.shift(1) + rng.normal(size=500)
    frame[["s2", "s3"]] = 0.5 * frame[["s2", "s3"]] + frame[["s0"]].to_numpy()
    frame["s4"] += frame.y.shift(1)
    fractions = []
    verdict = cc.check(frame, target="y", progress=fractions.append)
    assert list(verdict.links.cause[verdict.links.claimed]) == ["s0", "s1"]
    assert len(verdict.links) == 70
    assert set(verdict.links.effect) == {"y"}
    assert "other way round" in verdict.finding("s4", "y").answer
    assert fractions == sorted(fractions)
    assert len(fractions) > 70


def test_when_judges_only_some_rows_and_keeps_their_lags():
    frame = simulate_text("X[t] = normal(); Y[t] = (mod(t, 12) < 2)*X[t-6] + 0.5*normal()", 2400)
    in_season = cc.check(frame, when=frame.index % 12 < 2)
    assert in_season.lags == {("X", "Y"): (6,)}
    assert in_season.links.low[0] < 1 < in_season.links.high[0]
    assert in_season.links.rows[0] <= 400
    assert not cc.check(frame, when=frame.index % 12 >= 2).edges


def test_when_follows_its_rows_through_sorting():
    frame = simulate_text("X[t] = normal(); Y[t] = (t < 300)*X[t-1] + normal()").set_axis(
        pd.date_range("2000", periods=600)
    )
    shuffled, early = frame.sample(frac=1, random_state=0), cc.select_rows(frame, end="2000-10-26")
    assert early.sum() == 300
    expected = cc.check(frame, when=early).links
    for when in (early, shuffled.index <= "2000-10-26"):
        pd.testing.assert_frame_equal(cc.check(shuffled, when=when).links, expected)
    newest_first = frame[::-1].assign(day=frame.index[::-1].astype(str)).reset_index(drop=True)
    for when in (newest_first.day <= "2000-10-26", cc.select_rows(newest_first, end="2000-10-26")):
        pd.testing.assert_frame_equal(cc.check(newest_first, when=when).links, expected)


def test_link_that_changes_sign_is_not_one_number():
    verdict = cc.check(simulate_text(AR + "Y[t] = 0.6*sign(t - 400)*X[t-1] + normal()", 800))
    assert [part.estimate.sign for part in verdict.link("X", "Y").quarters] == [-1, -1, 1, 1]
    assert "changes sign" in verdict.answer
    assert verdict.links.changes_sign[0]
    assert "holds in each of the record's 4 parts" in cc.check(simulate_text(LINEAR)).reason


def test_table_has_numbers_for_every_ordered_pair():
    links = cc.check(simulate_text(CHAIN + "; W[t] = Z[t] + normal()")).links
    assert list(links.columns[:11]) == [
        "cause",
        "effect",
        "claimed",
        "lag",
        "size",
        "low",
        "high",
        "share",
        "p",
        "q",
        "rows",
    ]
    assert len(links) == 12
    assert links.iloc[:, :11].notna().all(axis=None)
    assert ((links.low < links["size"]) & (links["size"] < links.high)).all()
    np.testing.assert_allclose(links.q, false_discovery_control(links.p))


def test_methods_paragraph_tells_only_what_ran():
    plain = cc.check(simulate_text(LINEAR), max_lag=7).methods
    assert "up to 7 steps" in plain
    assert "harmonics" not in plain
    assert "other drivers" not in plain
    assert (
        "harmonics of 12 steps"
        in cc.check(simulate_text("X[t] = 3*sin(2*pi*t/12) + normal(); Y[t] = normal()")).methods
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"forbid": ("X", "Y")}, "pairs"),
        ({"forbid": [("X", "W")]}, "'W'"),
        ({"when": [True, False]}, "each of the 600 rows"),
        ({"when": np.arange(600)}, "True or False"),
        ({"when": np.zeros(600, bool)}, "no row"),
        ({"max_lag": 0}, "max_lag"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(cc.InputError, match=message):
        cc.check(simulate_text(LINEAR), **options)


def test_constraints_do_not_orient_indirect_contemporaneous_link():
    frame = simulate_text("R[t] = normal(); W[t] = 0.4*R[t] + normal(); F[t] = 4*R[t] + normal()")
    assert all(
        cc.check(frame[start:], external=["R", "W"]).edges == {("R", "F")} for start in range(0, 300, 50)
    )
