import numpy as np
import pandas as pd
import pytest

import causal_core as cc

FRAME = cc.simulate("coupled_logistic", L=300, observation_noise=0.1, seed=0)
METHODS = ["simplex", "s_map", "multiview"]


def simulate_noisy_pair(gain, seed, memory=0.3):
    equations = f"X[t] = 0.6*X[t-1] + normal()\nY[t] = {memory}*Y[t-1] + {gain}*X[t-1] + normal()"
    return cc.simulate(cc.parse_system(equations), L=400, seed=seed)


def predict_naive_simplex(values, E, horizon, train_rows):
    """Return the prediction for each row, by exhaustive search."""

    def is_complete(time):
        return not np.isnan(values[time - E + 1 : time + horizon + 1]).any()

    library = np.array([time for time in range(E - 1, train_rows - horizon) if is_complete(time)])
    vectors, predictions = values[library[:, None] - np.arange(E)], {}
    for time in filter(is_complete, range(train_rows - 1, len(values) - horizon)):
        distances = np.linalg.norm(vectors - values[time - np.arange(E)], axis=1)
        nearest = np.argsort(distances)[: E + 1]
        weights = np.exp(-distances[nearest] / distances[nearest[0]])
        predictions[time + horizon] = np.average(values[library[nearest] + horizon], weights=weights)
    return predictions


# The first, 50th and last prediction of pyEDM 2.5.7, with the first 200 rows as the library. Its S-map was
# given knn=195, which is every state. Its Multiview was given lib=[3, 200], which omits incomplete states.
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"E": 3, "tau": 2, "horizon": 3}, [0.3733927514302778, 0.3668021356257637, 0.450139629336641]),
        (
            {"columns": ["X", "Y"], "E": 2, "horizon": 3},
            [0.627057828785212, 0.4690548954341431, 0.6024841997808267],
        ),
        (
            {"method": "s_map", "E": 3, "horizon": 3, "theta": 4},
            [0.5608378759470196, 0.5645702041198202, 0.627613514153214],
        ),
        (
            {"method": "multiview", "columns": ["X", "Y"], "exclusion": 0},
            [0.40389298871912355, 0.5986618966353938, 0.6033929570388791],
        ),
    ],
)
def test_predictions_match_pyedm(options, expected):
    result = cc.forecast(FRAME, "Y", train_rows=200, standardize=False, **options)
    assert result.predictions.iloc[[0, 49, -1]].tolist() == pytest.approx(expected, abs=1e-9)


def test_every_horizon_matches_exhaustive_search_across_gaps():
    values = FRAME.Y.to_numpy().copy()
    values[[20, 21, 90, 196, 250]] = np.nan
    table = cc.forecast(values, E=3, horizon=[1, 2, 7], train_rows=200).to_frame()
    for horizon, rows in table.groupby("horizon"):
        assert rows["forecast"].to_dict() == pytest.approx(predict_naive_simplex(values, 3, horizon, 200))


@pytest.mark.parametrize("method", METHODS)
def test_later_rows_do_not_change_earlier_predictions(method):
    changed = FRAME.copy()
    changed.iloc[201:] = np.random.default_rng(0).normal(5, [1, 50], (99, 2))
    expected, actual = (
        cc.forecast(frame, "Y", columns=["X", "Y"], method=method, horizon=5, train_rows=200).to_frame()
        for frame in (FRAME, changed)
    )
    models = ["forecast", "persistence", "linear"]
    assert actual[models].to_numpy()[:2] == pytest.approx(expected[models].to_numpy()[:2])


@pytest.mark.parametrize("method", METHODS)
def test_future_equals_prediction_of_withheld_rows(method):
    options = {"method": method, "E": 4, "horizon": [1, 3], "exclusion": 0}
    result = cc.forecast(FRAME.Y[:200], **options)
    longer = cc.forecast(FRAME.Y, train_rows=200, theta=result.theta, **options).to_frame()
    assert result.future.to_dict() == pytest.approx(longer.groupby("horizon")["forecast"].first().to_dict())


def test_future_is_nan_after_a_missing_last_value():
    assert cc.forecast([*FRAME.Y, np.nan]).future.isna().all()


def test_scores_match_their_definitions():
    result = cc.forecast(FRAME, "Y", E=2, train_rows=200)
    observed = FRAME.Y.iloc[200:]
    assert result.predictions.index.equals(observed.index)
    assert result.rho == pytest.approx(result.predictions.corr(observed))
    assert result.skill.loc[(1, "persistence"), "mae"] == pytest.approx(
        FRAME.Y.diff().iloc[200:].abs().mean()
    )
    assert result.skill.loc[(1, "forecast"), "rmse"] ** 2 == pytest.approx(
        ((result.predictions - observed) ** 2).mean()
    )


def test_s_map_at_theta_zero_is_the_linear_baseline():
    table = cc.forecast(FRAME, "Y", method="s_map", E=3, theta=0).to_frame()
    assert table["forecast"].to_numpy() == pytest.approx(table["linear"].to_numpy())


def test_s_map_is_exact_on_collinear_states():
    result = cc.forecast(np.sin(np.arange(300) / 3), method="s_map", E=5, theta=2)
    assert result.skill.loc[(1, "forecast"), "rmse"] < 1e-8


def test_selection_finds_dimension_and_nonlinearity_of_henon_map():
    frame = cc.simulate(
        cc.parse_system("X[t] = 1 - 1.4*X[t-1]**2 + 0.3*X[t-2]\nstart X = 0.1\nwarmup 50"), L=600
    )
    result = cc.forecast(frame, method="s_map")
    assert result.E == 2
    assert result.theta == 8


@pytest.mark.parametrize(("parameter", "method"), [("E", "simplex"), ("theta", "s_map")])
def test_scan_matches_separate_forecasts(parameter, method):
    result = cc.forecast(FRAME, "Y", E=3)
    expected = cc.forecast(FRAME, "Y", method=method, **{"E": 3, parameter: 2}).rho
    assert result.scan(parameter)[2] == pytest.approx(expected)


@pytest.mark.parametrize("method", METHODS)
def test_units_do_not_change_predictions_of_tied_counts(method):
    counts = pd.DataFrame(np.random.default_rng(0).poisson(2, (200, 2)), columns=["X", "Y"])
    expected, actual = (
        cc.forecast(frame, "Y", columns=["X", "Y"], method=method, E=2).predictions.to_numpy()
        for frame in (counts, counts * [1e-150, 3.7e150])
    )
    assert actual / 3.7e150 == pytest.approx(expected)


def test_predictions_keep_dates_of_unsorted_table_with_missing_rows():
    series = FRAME.Y.set_axis(pd.date_range("2020-01-01", periods=300))
    series.iloc[[50, 250]] = np.nan
    expected = cc.forecast(series, E=2, train_rows=200).predictions
    actual = cc.forecast(series.dropna().iloc[::-1], E=2, train_rows=199).predictions
    assert actual.to_dict() == pytest.approx(expected.to_dict())


def test_interpolated_values_are_not_scored():
    series = FRAME.Y.reset_index(drop=True)
    series[250:254] = np.nan
    expected = cc.forecast(series, E=2).predictions
    assert cc.forecast(series.interpolate(), E=2).predictions.to_dict() == pytest.approx(expected.to_dict())


@pytest.mark.parametrize("method", METHODS)
def test_true_driver_improves_forecast(method):
    assert cc.forecast(
        simulate_noisy_pair(1, 0), "Y", columns=["X", "Y"], method=method
    ).driver_gain.is_significant


def test_unrelated_series_rarely_improves_forecast():
    """The added coordinates average more of the target's noise, which alone lowers the error."""
    frames = [simulate_noisy_pair(0, seed, memory=0) for seed in range(40)]
    gains = [cc.forecast(frame, "Y", columns=["X", "Y"], E=2).driver_gain for frame in frames]
    assert np.mean([gain.error_reduction for gain in gains]) > 0
    assert sum(gain.is_significant for gain in gains) <= 4


@pytest.mark.parametrize("method", METHODS)
def test_default_dimension_fits_short_replicates(method):
    index = pd.MultiIndex.from_product([range(50), range(6)], names=["plot", "year"])
    result = cc.forecast(FRAME.set_axis(index), "Y", columns=["X", "Y"], method=method, train_rows=240)
    assert result.predictions.index.get_level_values("plot").unique().tolist() == list(range(40, 50))
    assert np.isfinite(result.driver_gain.error_reduction)


def test_result_is_plotted():
    result = cc.forecast(FRAME, "Y", E=2)
    assert list(result.plot().data[1].y) == pytest.approx(result.predictions.tolist())


@pytest.mark.parametrize(
    "options",
    [
        {"target": None},
        {"target": "Z"},
        {"columns": []},
        {"columns": ["X", "Z"]},
        {"method": "knn"},
        {"theta": 2},
        {"method": "s_map", "theta": -1},
        {"E": 0},
        {"E": 20, "columns": ["X", "Y"]},
        {"tau": 500, "E": 2},
        {"horizon": 0},
        {"horizon": []},
        {"horizon": 150},
        {"train_rows": 3},
        {"train_rows": 299},
        {"train_rows": 0.5},
        {"neighbours": 200},
        {"method": "multiview", "view_dimension": 7},
        {"method": "multiview", "E": 30, "view_dimension": 10},
    ],
    ids=str,
)
def test_invalid_options_are_rejected(options):
    with pytest.raises(cc.InputError):
        cc.forecast(FRAME, **{"target": "Y"} | options)


@pytest.mark.parametrize(
    "values",
    [[], [1.0], [2.0] * 60, ["a"] * 60, [0.0] * 50 + [1.0, 5.0, 2.0], [1.0, np.nan, 2.0, np.nan] * 20, None],
)
def test_invalid_data_is_rejected(values):
    with pytest.raises(cc.InputError):
        cc.forecast(values)
