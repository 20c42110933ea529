import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import false_discovery_control

import causal_core as cc
from causal_core.arrays import select_complete_window
from causal_core.methods.cross_mapping.delta_nulls import delta_nulls
from causal_core.methods.cross_mapping.embedding_selection import (
    choose_embedding,
    estimate_decorrelation_time,
)
from causal_core.methods.cross_mapping.result import Criterion
from causal_core.methods.cross_mapping.s_map import s_map
from causal_core.stats.surrogates import (
    PHASE_NULL,
    SEASONAL_NULL,
    SHIFT_NULL,
    SurrogateTest,
    generate_surrogates,
)


def simulate_ar1(coefficient, length, seed):
    return cc.simulate(
        cc.parse_system(f"X[t] = {coefficient}*X[t-1] + normal()"), L=length, seed=seed
    ).X.to_numpy()


def simulate_logistic(**options):
    return cc.simulate("coupled_logistic", **{"beta_xy": 0.0, "beta_yx": 0.1} | options)


def test_selected_embedding_matches_dynamics():
    system = cc.parse_system("X[t] = 1.76 - X[t-2]**2 - 0.1*X[t-3]\nstart X = 0.1\nwarmup 50")
    assert 2 <= choose_embedding(cc.simulate(system).X.to_numpy()).embedding.E <= 3
    choice = choose_embedding(cc.simulate("rossler_lorenz", dt=0.02).X.to_numpy())
    assert choice.horizon > 1
    assert choice.embedding.exclusion > 3
    assert choice.curves.loc[choice.embedding.E, choice.embedding.tau] == choice.skill
    assert choice.skill > 0.99


def test_decorrelation_time_matches_ar1_theory():
    assert estimate_decorrelation_time(simulate_ar1(0.9, 50_000, 0)) == pytest.approx(
        -1 / np.log(0.9), abs=1.5
    )
    assert estimate_decorrelation_time(simulate_ar1(0.0, 1000, 0)) == 1


def test_complete_window_avoids_gaps():
    values = np.arange(20.0)
    values[[3, 16]] = np.nan
    assert select_complete_window(values, 5).tolist() == [11, 12, 13, 14, 15]


def test_s_map_matches_weighted_least_squares():
    series = simulate_logistic(L=80).Y.to_numpy()
    choice = choose_embedding(series)
    E, tau, horizon = choice.embedding.E, choice.embedding.tau, choice.horizon
    times = np.arange((E - 1) * tau, len(series) - horizon)
    vectors, targets = series[times[:, None] - tau * np.arange(E)], series[times + horizon]
    design, forecasts = np.column_stack([np.ones(len(times)), vectors]), []
    for row, time in enumerate(times):
        training_mask = np.abs(times - time) > choice.embedding.exclusion
        distances = np.linalg.norm(vectors[training_mask] - vectors[row], axis=1)
        weights = np.exp(-2.0 * distances / distances.mean())
        coefficients = np.linalg.lstsq(
            design[training_mask] * weights[:, None], targets[training_mask] * weights
        )[0]
        forecasts.append(design[row] @ coefficients)
    assert s_map(series, choice).skills[2.0] == pytest.approx(np.corrcoef(forecasts, targets)[0, 1], abs=1e-6)


def test_s_map_distinguishes_chaos_from_linear_noise():
    def is_nonlinear(series):
        return s_map(series, choose_embedding(series)).nonlinear

    assert is_nonlinear(simulate_logistic(L=300).X.to_numpy())
    assert sum(is_nonlinear(simulate_ar1(0.7, 300, seed)) for seed in range(20)) <= 2


@pytest.mark.parametrize("null", [SHIFT_NULL, PHASE_NULL])
def test_surrogates_preserve_segment_values_and_autocorrelation(null):
    series = simulate_ar1(0.8, 600, 0).copy()
    series[200] = np.nan
    surrogates = generate_surrogates(series, null, 30, np.random.default_rng(0), margin=10)
    assert np.isnan(surrogates[200]).all()
    for segment in (slice(0, 200), slice(201, None)):
        assert (np.sort(surrogates[segment], axis=0) == np.sort(series[segment])[:, None]).all()
    autocorrelations = [np.corrcoef(values[202:], values[201:-1])[0, 1] for values in (series, *surrogates.T)]
    assert np.mean(autocorrelations[1:]) == pytest.approx(autocorrelations[0], abs=0.03)
    assert abs(np.mean([np.corrcoef(values[201:], series[201:])[0, 1] for values in surrogates.T])) < 0.1


def test_seasonal_surrogates_preserve_cycle_phase():
    season = 3 * np.sin(2 * np.pi * np.arange(500) / 12.5)
    surrogates = generate_surrogates(
        season + simulate_ar1(0, 500, 0), SEASONAL_NULL, 200, np.random.default_rng(0), period=12.5
    )
    assert np.abs(surrogates.mean(axis=1) - season).mean() < 0.25


def test_p_value_includes_observed_statistic():
    assert SurrogateTest(5.0, np.arange(4.0)).p_value == 1 / 5
    assert SurrogateTest(2.0, np.arange(4.0)).p_value == 3 / 5


def test_lag_scan_distinguishes_strong_forcing_from_feedback():
    frame = simulate_logistic(r_x=3.8, r_y=3.1, beta_yx=0.8)
    forced = cc.tested_cross_map(frame.X, frame.Y)
    assert forced.edges == {("X", "Y")}
    assert forced.directions[1].p_value <= 0.05
    assert forced.directions[0].best_lag < 0
    assert Criterion.NON_POSITIVE_LAG in forced.directions[1].failed_criteria
    frame = simulate_logistic(beta_xy=0.05)
    assert cc.tested_cross_map(frame.X, frame.Y).edges == {("X", "Y"), ("Y", "X")}


def test_lag_scan_matches_cross_map():
    frame = simulate_logistic()
    by_lag = cc.tested_cross_map(frame.X, frame.Y, E=3, tau=1).directions[0].by_lag
    for lag in (-3, -1, 2):
        assert by_lag[lag] == pytest.approx(cc.cross_map(frame.X, frame.Y, E=3, lag=lag).x_from_y, abs=0.03)


def test_omitted_embedding_parameters_are_selected():
    frame = cc.simulate("rossler_lorenz", dt=0.02, L=400)
    selected, overridden = (
        cc.tested_cross_map(frame.X, frame.Y, count=19, E=E).directions[1].choice for E in (None, 3)
    )
    assert (overridden.embedding.E, overridden.embedding.tau) == (3, selected.curves.loc[3].idxmax())
    assert overridden.embedding.exclusion == selected.embedding.exclusion
    assert selected.embedding.exclusion > 0
    with pytest.raises(cc.InputError, match="E is 0"):
        cc.tested_cross_map(frame.X, frame.Y, E=0)


def test_p_values_are_calibrated_for_independent_series():
    pairs = [(simulate_ar1(0.9, 200, seed), simulate_ar1(0.5, 200, 100 + seed)) for seed in range(50)]
    p_values = [p for x, y in pairs for p in cc.tested_cross_map(x, y, count=39).p_values.values()]
    assert np.mean(np.array(p_values) <= 0.05) <= 0.1
    assert 0.4 < np.mean(p_values) < 0.7


def test_shared_season_gives_few_edges():
    frames = [cc.simulate("shared_season", L=400, seed=seed) for seed in range(10)]
    results = [cc.tested_cross_map(frame.X, frame.Y, count=39) for frame in frames]
    assert all(SEASONAL_NULL in test.nulls for result in results for test in result.directions)
    assert sum(len(result.edges) for result in results) <= 2


def test_white_noise_is_undecided():
    x, y = simulate_ar1(0, 500, 0), simulate_ar1(0, 500, 1)
    assert not cc.tested_cross_map(x, y).decided


def test_short_series_and_long_period_are_rejected():
    x, y = simulate_ar1(0, 500, 0), simulate_ar1(0, 500, 1)
    with pytest.raises(cc.InputError, match="too few consecutive complete rows"):
        cc.tested_cross_map(x[:10], y[:10])
    with pytest.raises(cc.InputError, match="period"):
        cc.tested_cross_map(x, y, period=400)


def test_delta_prime_null_band_excludes_zero_for_unequal_smoothness():
    x, y = simulate_ar1(0.9, 500, 0), simulate_ar1(0.2, 500, 1)
    test = delta_nulls(x, y, count=39)["delta_prime"]
    assert test.observed == pytest.approx(cc.cross_map(x, y).delta_prime)
    assert test.band[0] * test.band[1] > 0


@pytest.mark.slow
def test_network_controls_false_discovery_rate():
    """Only X and Y are related. Without the correction, the same data sets would fail."""
    rate, related, false_fractions, detection_count = 0.2, {("X", "Y"), ("Y", "X")}, [], 0
    for seed in range(24):
        frame = simulate_logistic(L=120, beta_yx=0.3, x0=0.1 + seed / 40)
        for name, noise_seed in (("A", 2 * seed), ("B", 2 * seed + 1)):
            frame[name] = simulate_ar1(0.7, 120, noise_seed)
        network = cc.cross_map_network(frame, rate=rate, seed=seed)
        corrected = {edge for edge in network.p_values if network.q_values.loc[edge] <= rate}
        uncorrected = {edge for edge, p_value in network.p_values.items() if p_value <= rate}
        assert network.edges <= corrected
        detection_count += ("X", "Y") in network.edges
        false_fractions.append(
            [len(edges - related) / max(len(edges), 1) for edges in (corrected, uncorrected)]
        )
    corrected_rate, uncorrected_rate = np.mean(false_fractions, axis=0)
    assert corrected_rate <= rate
    assert uncorrected_rate > rate
    assert detection_count >= 20


def test_network_is_invariant_to_column_order_and_units():
    frame = simulate_logistic(L=200).assign(N=simulate_ar1(0.7, 200, 0))
    network = cc.cross_map_network(frame)
    assert network.edges == {("X", "Y")}
    q_values = [network.q_values.loc[edge] for edge in network.p_values]
    assert q_values == pytest.approx(false_discovery_control(list(network.p_values.values())))
    assert cc.cross_map_network(frame.iloc[:, ::-1] * 7).p_values == network.p_values


def simulate_noisy_link(drive="0.8*X[t-2]", *, memory=0.6, **options):
    equations = f"X[t] = {memory}*X[t-1] + uniform(-1, 1)\nY[t] = 0.4*Y[t-1] + {drive} + 0.5*uniform(-1, 1)"
    return cc.simulate(cc.parse_system(equations), **{"L": 800} | options)


@pytest.mark.slow
@pytest.mark.parametrize(("drive", "memory", "lag"), [("0.8*X[t-2]", 0.6, 2), ("0.8*X[t-1]", 0.9, 1)])
def test_noisy_one_way_link_has_true_lag_and_no_reverse_edge(drive, memory, lag):
    frames = [simulate_noisy_link(drive, memory=memory, seed=seed) for seed in range(12)]
    results = [cc.tested_cross_map(frame.X, frame.Y, count=39) for frame in frames]
    assert sum(("Y", "X") in result.edges for result in results) == 0
    assert sum(result.lags.get(("X", "Y")) == (lag,) for result in results) >= 10


def test_printout_gives_one_lag():
    frame = simulate_noisy_link(seed=0)
    assert set(re.findall(r"lag (\S?\d+)", str(cc.tested_cross_map(frame.X, frame.Y, count=39)))) == {"2"}


def test_instantaneous_link_is_undecided_unless_lag_zero_is_tested():
    frame = simulate_noisy_link("0.8*X[t]", seed=0)
    assert not cc.tested_cross_map(frame.X, frame.Y, count=39).decided
    assert cc.tested_cross_map(frame.X, frame.Y, count=39, lags=0).lags[("X", "Y")] == (0,)


def test_inconclusive_reverse_edge_is_neither_claimed_nor_denied():
    frame = simulate_logistic(L=300, beta_xy=0.02, beta_yx=0.32)
    result = cc.tested_cross_map(frame.X, frame.Y, count=39)
    assert result.answers_frame()["answer"].tolist() == ["drives", "undecided"]


def test_network_does_not_deny_a_pair_without_direction():
    frame = simulate_noisy_link("0.8*X[t-1]**2", seed=0)
    assert cc.cross_map_network(frame).unknown == {("X", "Y")}


def test_given_lags_reach_beyond_the_default_scan():
    frame = simulate_noisy_link("0.8*X[t-30]", seed=0)
    assert cc.tested_cross_map(frame.X, frame.Y, count=39, lags=range(25, 36)).lags == {("X", "Y"): (30,)}


def test_given_null_models_replace_the_default():
    frame = cc.simulate("shared_season", L=200)
    result = cc.tested_cross_map(frame.X, frame.Y, count=19, nulls=PHASE_NULL)
    assert list(result.directions[0].nulls) == [PHASE_NULL]


@pytest.mark.parametrize(
    "options",
    [
        {"lags": []},
        {"lags": [-1]},
        {"lags": 400},
        {"lags": "2"},
        {"nulls": []},
        {"nulls": 3},
        {"nulls": "seasonal"},
    ],
)
def test_invalid_lags_and_null_models_are_rejected(options):
    with pytest.raises(cc.InputError):
        cc.tested_cross_map(simulate_ar1(0.5, 200, 0), simulate_ar1(0.5, 200, 1), **options)


def test_alternatives_match_separate_runs():
    frame = simulate_logistic(L=300, beta_yx=0.1, observation_noise=0.2, seed=0)
    test = cc.tested_cross_map(frame.X, frame.Y, E=3, tau=2, count=39).directions[0]
    expected = {
        (E, tau): cc.tested_cross_map(frame.X, frame.Y, E=E, tau=tau, count=39).directions[0].passed
        for E, tau in [(2, 2), (4, 2), (3, 1), (3, 3)]
    }
    assert test.alternatives == expected
    assert test.conflicting_embeddings == [key for key, passed in expected.items() if passed != test.passed]
    assert set(expected.values()) == {False, True}


def test_replicate_offsets_do_not_change_the_test():
    frame = pd.concat(
        {seed: simulate_noisy_link(L=150, seed=seed) for seed in range(3)}, names=["site", "time"]
    )
    shifted = frame.add(10 * frame.index.get_level_values("site"), axis=0)
    expected, actual = (cc.tested_cross_map(table.X, table.Y, count=19) for table in (frame, shifted))
    assert actual.directions[0].skill == pytest.approx(expected.directions[0].skill)


def test_interpolated_values_count_as_missing():
    frame = simulate_noisy_link(seed=0)
    frame.iloc[np.add.outer(np.arange(40, 760, 60), np.arange(3)).ravel(), 0] = np.nan
    expected, actual = (cc.tested_cross_map(x, frame.Y, count=19) for x in (frame.X, frame.X.interpolate()))
    assert actual.directions[0].skill == pytest.approx(expected.directions[0].skill)


def test_single_series_functions_accept_series_lists_and_dimension():
    series = simulate_logistic(L=200).Y
    assert choose_embedding(series) == choose_embedding(series.tolist())
    assert s_map(series, 8) == s_map(
        series.to_numpy(), choose_embedding(series).apply_overrides(8, None, None)
    )


@pytest.mark.parametrize("function", [choose_embedding, s_map])
@pytest.mark.parametrize(
    "series",
    [[], [1.0] * 50, [1.0, 3.0, 2.0], ["a", "b"] * 30, [0.0, np.inf] * 30, np.ones((50, 2)), None, 5],
)
def test_single_series_functions_reject_invalid_data(function, series):
    with pytest.raises(cc.InputError):
        function(series)
