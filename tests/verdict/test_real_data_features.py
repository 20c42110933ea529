"""Features of real records: calendars, ratings, counters, rare events, identities and proxies."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow
import pytest
from scipy.signal import lfilter

import causal_core as cc
from causal_core.stats.deterministic import get_dominant_period
from causal_core.verdict.identities import Identity
from causal_core.verdict.rule import DecisionBasis
from tests.verdict.systems import (
    AR,
    LINEAR,
    SHOCK,
    check_seeds,
    check_tables,
    count_outcomes,
    simulate_pair,
    simulate_text,
)


def select_hours(times, start):
    return (times.hour >= start) & (times.hour < start + 10)


CALENDARS = {
    "working hours": (
        pd.date_range("2021-01-04", periods=1500, freq="h"),
        lambda times, offset: (times.day_of_week < 5) & select_hours(times, 7 + offset),
    ),
    "day of month": (
        pd.date_range("2015-01-01", periods=1000),
        lambda times, offset: times.day == 1 + offset,
    ),
    "daylight saving": (
        pd.date_range("2021-02-24", periods=1500, freq="h", tz="Europe/Berlin"),
        lambda times, offset: select_hours(times, 7 + offset),
    ),
}


def build_calendar_table(rng, times, is_active, gain):
    x, y = simulate_pair(rng, (len(times),), gain)
    return pd.DataFrame({"X": x + 8 * is_active(times, 0), "Y": y + 8 * is_active(times, 2)}, times)


@pytest.mark.parametrize(("times", "is_active"), CALENDARS.values(), ids=CALENDARS)
def test_shared_calendar_gives_no_link_and_hides_none(times, is_active):
    build_table = partial(build_calendar_table, times=times, is_active=is_active)
    assert count_outcomes(check_tables(partial(build_table, gain=0), 3), "no evidence") == 3
    assert cc.check(build_table(np.random.default_rng(0), gain=0.8)).lags == {("X", "Y"): (1,)}


def test_holidays_keep_shared_weekday_pattern_in_phase():
    def build_table(rng):
        days = pd.bdate_range("2020-01-06", periods=700)
        days = days[rng.random(len(days)) > 0.03]
        pattern = np.array([3.0, -1, 0, 1, -3])
        levels = np.column_stack([pattern[days.day_of_week], np.roll(pattern, 1)[days.day_of_week]])
        return pd.DataFrame(levels + rng.normal(size=levels.shape), days, ["X", "Y"])

    verdicts = check_tables(build_table, 6)
    periods = {
        round(get_dominant_period(series.terms), 2) for verdict in verdicts for series in verdict.diagnoses
    }
    assert periods <= {5, 2.5}
    assert count_outcomes(verdicts, "no evidence") >= 5


def test_noise_test_abstains_on_rating_scales():
    def build_table(rng):
        calm, noise = rng.normal(size=(2, 800))
        return pd.DataFrame({"X": 4 + 1.2 * calm, "Y": 1.3 - calm + noise}).round().clip(1, 7)

    assert count_outcomes(check_tables(build_table, 6), "unclear") == 6


@pytest.mark.parametrize("mean", [0, 2, 10, 1000])
def test_running_total_keeps_lag_and_size(mean):
    x, y = simulate_pair(np.random.default_rng(0), (1000,))
    verdict = cc.check(pd.DataFrame({"X": (x + mean).cumsum(), "Y": y}))
    assert verdict.lags == {("X", "Y"): (1,)}
    assert verdict.link("X", "Y").estimate.size == pytest.approx(0.8, abs=0.1)


def test_rare_events_with_response_are_kept():
    def build_table(rng):
        x = 0.1 * rng.normal(size=1000)
        x[rng.choice(990, 8, replace=False)] += rng.uniform(20, 40, 8)
        return pd.DataFrame(
            {"X": x, "Y": lfilter([1], [1, -0.5], 0.5 * np.roll(x, 1) + rng.normal(size=1000))}
        )

    verdicts = check_tables(build_table, 4)
    assert [verdict.lags for verdict in verdicts] == [{("X", "Y"): (1,)}] * 4
    assert {series.outlier_count for verdict in verdicts for series in verdict.diagnoses} == {0}


def test_code_for_missing_values_in_all_columns_is_masked():
    frame = simulate_text(LINEAR, 1000)
    frame.iloc[100:900:150] = -9999
    assert [series.outlier_count for series in cc.check(frame).diagnoses] == [6, 6]


@pytest.mark.parametrize("noise", [0, 0.1])
def test_input_with_few_steps_is_found(noise):
    def build_table(rng):
        x = np.repeat([0, 3, 0.5, 4, 1, 3.5], [130, 210, 90, 240, 160, 170])
        y = lfilter([1], [1, -0.5], 0.8 * np.append(0, x[:-1]) + rng.normal(size=1000))
        return pd.DataFrame({"X": x + noise * rng.normal(size=1000), "Y": y})

    assert [verdict.edges for verdict in check_tables(build_table, 3)] == [{("X", "Y")}] * 3


def test_input_that_is_switched_on_and_off_once_is_found():
    def build_table(rng):
        x = np.repeat([0.0, 1.0, 0.0], rng.integers(100, 300, 3))
        return pd.DataFrame({"X": x, "Y": lfilter([0, 0, 0.5], [1, -0.5], x) + rng.normal(0, 0.1, len(x))})

    assert [verdict.edges for verdict in check_tables(build_table, 4)] == [{("X", "Y")}] * 4


@pytest.mark.parametrize(
    ("text", "expected_degree"),
    [("X[t] = X[t-1] + 0.1 + normal()", 1), ("X[t] = 10*(t/600)**3 + normal()", 3)],
    ids=["stochastic", "deterministic"],
)
def test_trend_is_curved_only_if_series_reverts_to_it(text, expected_degree):
    diagnosis = cc.check(simulate_text(f"{text}; Y[t] = normal()")).diagnoses[0]
    assert max(term.degree for term in diagnosis.terms) == expected_degree


def test_link_whose_noise_grows_with_its_cause_keeps_its_arrow():
    text = SHOCK + "X[t] = 0.5*X[t-1] + z; Y[t] = 0.6*X[t-1] + 0.5*z + exp(0.4*X[t-1])*normal()"
    assert [verdict.edges for verdict in check_seeds(text, 3, 2000)] == [{("X", "Y")}] * 3


@pytest.mark.slow
def test_series_of_mostly_zeros_are_not_linked_by_chance():
    text = "X[t] = bernoulli(0.02)*exponential(); Y[t] = bernoulli(0.02)*exponential()"
    assert count_outcomes(check_seeds(text, 40, 1000), "no evidence", "unsuitable") >= 38


def test_shares_are_named_as_identity():
    amounts = np.exp(0.3 * simulate_text(AR + "Y[t] = 0.9*Y[t-1] + normal(); Z[t] = normal()"))
    verdict = cc.check(amounts.div(amounts.sum(axis=1), axis=0).round(4))
    assert verdict.study.identities == (Identity(("X", "Y", "Z"), None),)
    assert {finding.decision.basis for finding in verdict.findings} == {DecisionBasis.IDENTITY}
    assert len(verdict.headlines) == 1


def test_total_does_not_link_its_parts():
    frame = simulate_text(AR + "Y[t] = 0.3*Y[t-1] + normal(); W[t] = X[t-1] + normal()")
    verdict = cc.check(frame.assign(T=frame.X + frame.Y).round(2))
    assert verdict.finding("T", "X").evidence.identity.total == "T"
    assert verdict.finding("X", "Y").outcome == "no evidence"
    assert verdict.edges == {("X", "W")}


@pytest.mark.parametrize("convert", [lambda x: x, lambda x: (1.8 * x + 32).round(1), lambda x: -x])
def test_copy_is_named_and_hides_no_link(convert):
    frame = simulate_text(LINEAR)
    verdict = cc.check(frame.assign(Z=convert(frame.X)))
    assert verdict.diagnoses[2].copy_of == "X"
    assert verdict.edges == {("X", "Y"), ("Z", "Y")}
    sizes, slope = (
        verdict.links.set_index(["cause", "effect"])["size"],
        np.polyfit(frame.X, convert(frame.X), 1)[0],
    )
    assert sizes["Z", "Y"] * slope == pytest.approx(sizes["X", "Y"], rel=0.05)


def test_synchronised_maps_are_copies():
    assert cc.check(cc.simulate("coupled_henon", c=1.0)).findings[0].decision.basis is DecisionBasis.IDENTITY


def test_late_link_keeps_its_lag_under_shared_shocks():
    text = SHOCK + "X[t] = 0.5*X[t-1] + z + normal(); Y[t] = 0.3*Y[t-1] + 0.3*X[t-3] + z + normal()"
    assert sum(verdict.lags == {("X", "Y"): (3,)} for verdict in check_seeds(text, 10, 1000)) >= 8


def test_feedback_is_found_under_shared_shocks():
    text = (
        SHOCK + "X[t] = 0.4*X[t-1] + 0.3*Y[t-1] + z + normal(); Y[t] = 0.3*Y[t-1] + 0.3*X[t-1] + z + normal()"
    )
    assert count_outcomes(check_seeds(text, 10, 2000), "both ways") >= 8


@pytest.mark.parametrize("delay", [2, 3])
def test_hidden_driver_that_reaches_x_first_is_hedged(delay):
    text = (
        "hidden Z; Z[t] = 0.8*Z[t-1] + normal(); X[t] = 0.4*X[t-1] + 0.8*Z[t-1] + normal(); "
        f"Y[t] = 0.4*Y[t-1] + 0.8*Z[t-{delay}] + normal()"
    )
    assert sum(verdict.findings[0].decision.hedged == 0 for verdict in check_seeds(text, 10, 1000)) >= 9


def test_plain_link_is_seldom_hedged():
    assert (
        sum(verdict.findings[0].decision.hedged is not None for verdict in check_seeds(LINEAR, 10, 1000)) <= 2
    )


def test_short_record_finds_link_or_reports_near_miss():
    verdicts = check_seeds(AR + "Y[t] = 0.5*Y[t-1] + 0.35*X[t-1] + normal()", 30, 90)
    assert sum(verdict.edges == {("X", "Y")} for verdict in verdicts) >= 10
    assert any("near miss that X drives Y" in verdict.answer for verdict in verdicts)


@pytest.mark.parametrize(("series_count", "table_count"), [(2, 60), (10, 12)])
@pytest.mark.slow
def test_table_of_unrelated_series_seldom_has_any_arrow(series_count, table_count):
    def draw_series(rng):
        candidates = [
            rng.standard_t(3, 200),
            rng.poisson(0.3, 200),
            rng.normal(size=200).cumsum(),
            rng.normal(size=200) * np.linspace(1, 5, 200),
            rng.lognormal(size=200) * (rng.random(200) < 0.3),
        ]
        return candidates[rng.integers(len(candidates))]

    verdicts = check_tables(
        lambda rng: np.column_stack([draw_series(rng) for _ in range(series_count)]), table_count
    )
    assert sum(bool(verdict.edges) for verdict in verdicts) <= max(1, 0.05 * table_count)


def test_contemporaneous_group_gets_one_headline():
    rng = np.random.default_rng(0)
    verdict = cc.check(pd.DataFrame(rng.normal(size=(500, 1)) + rng.normal(size=(500, 6))).add_prefix("m"))
    assert any(headline.startswith("These 6 move together within one step") for headline in verdict.headlines)
    assert len(verdict.headlines) <= 2


def test_column_of_years_sets_step():
    assert cc.check(simulate_text(LINEAR).assign(year=range(1400, 2000))).findings[0].step_label == "1 year"


def test_table_types_and_row_order_give_same_verdict():
    frame = simulate_text(LINEAR).assign(day=pd.date_range("2020-01-01", periods=600).date)
    for table in (
        pyarrow.table(frame[::-1].reset_index(drop=True)),
        cc.read_table(frame.to_csv(index=False)),
    ):
        assert cc.check(table).answer.startswith("X drives Y, 3 days later.")


@pytest.mark.parametrize("largest", [1.7e308, 1e-305])
def test_extreme_units_change_nothing(largest):
    frame = simulate_text("X[t] = uniform() - 0.5; Y[t] = X[t-3] + 0.3*normal()")
    assert cc.check(frame / frame.abs().max(axis=None) * largest).answer == cc.check(frame).answer


def test_effect_that_overflows_is_refused():
    with pytest.raises(cc.InputError, match="Change their units"):
        cc.check(simulate_text(LINEAR) * [1e300, 1e-300])


def test_noise_free_effect_is_explained_by_both_causes():
    frame = simulate_text("X[t] = normal(); Y[t] = normal(); W[t] = normal(); Z[t] = X[t-1] + Y[t-2]", 200)
    assert cc.check(frame).lags == {("X", "Z"): (1,), ("Y", "Z"): (2,)}
