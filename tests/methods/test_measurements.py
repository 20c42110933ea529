"""Imputed values and replicate offsets, in the shared input stage and through every registered method."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import causal_core as cc
from causal_core.methods.measurements import select_measurements, select_pair_measurements

SYSTEM = cc.parse_system(
    "x[t] = 0.6*x[t-1] + uniform(-1, 1)\ny[t] = 0.4*y[t-1] + 0.8*x[t-1] + uniform(-1, 1)"
)
FRAME = cc.simulate(SYSTEM, L=600).reset_index(drop=True)
POOLED = FRAME.set_axis(pd.MultiIndex.from_product([list("abc"), range(200)], names=["site", "time"]))
OFFSETS = np.repeat([[0, 0], [5, 9], [-7, -4]], 200, axis=0)
WITH_GAPS = FRAME.assign(x=FRAME.x.mask(FRAME.index.isin([*range(20, 590, 25), *range(21, 590, 25)])))
# The verdict has its own input stage and tests.
METHOD_KEYS = [spec.key for spec in cc.list_methods() if spec.key != "verdict"]


def simulate_panel(rng, replicate_count=200, step_count=12, *, warmup=30, offset_scale=3):
    """Return replicates in which x drives y, with correlated offsets."""
    x_noise, y_noise = rng.normal(size=(2, replicate_count, warmup + step_count))
    x = lfilter([1], [1, -0.7], x_noise)
    y = lfilter([1], [1, -0.5], y_noise + lfilter([0, 0.8], [1], x))
    offsets = offset_scale * rng.normal(size=(replicate_count, 1, 2)).cumsum(axis=2)
    values = np.stack([x, y], axis=2)[:, warmup:] + offsets
    index = pd.MultiIndex.from_product([range(replicate_count), range(step_count)], names=["site", "time"])
    return pd.DataFrame(values.reshape(-1, 2), index, ["x", "y"])


def test_measured_values_are_unchanged():
    np.testing.assert_array_equal(select_measurements(FRAME).values, FRAME)


def test_interpolated_values_are_masked():
    np.testing.assert_array_equal(select_measurements(cc.prepare(WITH_GAPS, fill=3)).values, WITH_GAPS)


def test_shuffled_replicates_are_shifted_to_overall_mean():
    frame = (POOLED + OFFSETS).sample(frac=1, random_state=0)
    expected = frame - frame.groupby("site").transform("mean") + frame.mean()
    values = select_measurements(frame).values
    np.testing.assert_allclose(np.sort(values, axis=0)[:600], np.sort(expected, axis=0))


def test_pair_with_different_indexes_equals_joined_table():
    x, y = (POOLED + OFFSETS).x[5:], (POOLED + OFFSETS).y[:-5]
    expected = select_measurements(pd.DataFrame({"x": x, "y": y})).values
    np.testing.assert_allclose(select_pair_measurements(x, y).values, expected)


def test_series_that_varies_only_between_replicates_is_rejected():
    with pytest.raises(cc.InputError, match="altitude"):
        select_measurements(POOLED.assign(altitude=OFFSETS[:, 0] + 0.1))


def test_forward_filled_series_is_rejected():
    with pytest.raises(cc.InputError, match="'x'"):
        select_measurements(FRAME.assign(x=FRAME.x[::3].reindex(FRAME.index).ffill()))


def test_switched_input_is_kept():
    frame = FRAME.assign(x=np.repeat(np.random.default_rng(0).integers(2, size=150), 4))
    np.testing.assert_array_equal(select_measurements(frame).values, frame)


@pytest.mark.parametrize("key", METHOD_KEYS)
def test_method_is_invariant_to_replicate_offsets(key):
    assert cc.run_method(key, POOLED + OFFSETS).lags == cc.run_method(key, POOLED).lags


@pytest.mark.parametrize("key", METHOD_KEYS)
def test_method_treats_filled_values_as_gaps(key):
    filled, expected = cc.run_method(key, cc.prepare(WITH_GAPS, fill=3)), cc.run_method(key, WITH_GAPS)
    assert filled.lags == expected.lags
    assert dict(filled.p_values) == pytest.approx(dict(expected.p_values))


def test_many_short_replicates_give_no_reverse_link():
    index = pd.MultiIndex.from_product([range(60), range(12)], names=["site", "time"])
    frames = (cc.simulate(SYSTEM, L=60 * 32, seed=seed) for seed in range(20))
    pooled_frames = (frame[np.arange(len(frame)) % 32 >= 20].set_axis(index) for frame in frames)
    # 4 is the 99th percentile of 20 tests at 5%.
    assert sum(("y", "x") in cc.granger(frame).edges for frame in pooled_frames) <= 4


@pytest.mark.parametrize(
    "settings", [{}, {"offset_scale": 0}, {"warmup": 0}, {"replicate_count": 1000, "step_count": 6}]
)
def test_granger_holds_its_level_on_short_panel(settings):
    rng = np.random.default_rng(0)
    graphs = [cc.granger(simulate_panel(rng, **settings), max_lag=1) for _ in range(20)]
    assert all(("x", "y") in graph.edges for graph in graphs)
    # 5 is the 99.9th percentile of 20 tests at 5%.
    assert sum(("y", "x") in graph.edges for graph in graphs) <= 5


def test_short_panel_keeps_its_autoregressive_coefficients():
    values = select_measurements(simulate_panel(np.random.default_rng(0), 3000)).values
    table = pd.DataFrame(np.hstack([values[:-1], values[1:]])).dropna().to_numpy()
    table = table - table.mean(axis=0)
    coefficients = np.linalg.lstsq(table[:, :2], table[:, 2:])[0].T
    np.testing.assert_allclose(coefficients, [[0.7, 0], [0.8, 0.5]], atol=0.02)


def test_short_panel_is_equivariant_to_units_and_column_order():
    frame, units = simulate_panel(np.random.default_rng(0), 60), np.array([-1e200, 1e-200])
    converted = select_measurements(((frame + 7) * units).iloc[:, ::-1]).values[:, ::-1]
    np.testing.assert_allclose(converted / units - 7, select_measurements(frame).values, atol=1e-4)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "transform",
    [
        pytest.param(lambda frame: frame.assign(copy=frame.x), id="duplicate column"),
        pytest.param(
            lambda frame: frame.assign(x=frame.x.mask(np.arange(len(frame)) < 24)), id="empty replicates"
        ),
        pytest.param(lambda frame: frame.mask(np.random.default_rng(0).random(frame.shape) < 0.3), id="gaps"),
        pytest.param(lambda frame: frame.iloc[:24], id="two replicates"),
    ],
)
def test_offsets_are_removed_from_irregular_panel(transform):
    frame = transform(simulate_panel(np.random.default_rng(0), 60, offset_scale=100))
    values = select_measurements(frame).values
    assert np.isfinite(values).sum() == frame.count().sum()
    assert np.nanstd(values, axis=0).max() < 10
