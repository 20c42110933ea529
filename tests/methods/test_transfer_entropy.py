"""Transfer entropy against a naive estimator and closed forms, and the level of its test."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import digamma

import causal_core as cc
from causal_core.methods.transfer_entropy.estimator import InformationEstimator

CONFOUNDED = cc.parse_system("""
z[t] = 0.5*z[t-1] + normal()
x[t] = z[t-1] + 0.5*normal()
y[t] = 0.3*y[t-1] + z[t-2] + 0.5*normal()
""")


def estimate_naively(points, neighbour_count):
    x, y, *conditions = np.abs(points[:, :, None] - points[:, None])
    z = np.max(conditions, axis=0)
    joint = np.max([x, y, z], axis=0)
    radii = np.sort(joint, axis=1)[:, [neighbour_count]]
    xyz_term, z_term, xz_term, yz_term = (
        digamma(((distances < radii) | (distances == 0)).sum(axis=1)).mean()
        for distances in (joint, z, np.maximum(x, z), np.maximum(y, z))
    )
    return xyz_term + z_term - xz_term - yz_term


@pytest.mark.parametrize("resolution", [2**-20, 0.5, 4], ids=["continuous", "rounded", "discrete"])
@pytest.mark.parametrize(("dimension_count", "row_count", "neighbour_count"), [(3, 301, 4), (5, 64, 20)])
def test_estimator_matches_naive_version(resolution, dimension_count, row_count, neighbour_count):
    points = np.random.default_rng(0).normal(size=(dimension_count, row_count)).cumsum(axis=0)
    points = np.floor(points / resolution) * resolution
    actual = InformationEstimator(points[1], points[2:], neighbour_count).estimate(points[[0, 0]])
    assert actual == pytest.approx([estimate_naively(points, neighbour_count)] * 2)


@pytest.mark.parametrize("gain", [0, 0.5, 1])
def test_value_matches_gaussian_closed_form(gain):
    frame = cc.simulate(
        cc.parse_system(f"x[t] = normal()\ny[t] = 0.5*y[t-1] + {gain}*x[t-1] + normal()"), L=5000
    )
    expected = {("x", "y"): np.log(1 + gain**2) / 2, ("y", "x"): 0}
    assert cc.transfer_entropy(frame, max_lag=1, surrogates=0).values == pytest.approx(expected, abs=0.03)


def test_value_matches_capacity_of_binary_symmetric_channel():
    rng = np.random.default_rng(0)
    x = rng.integers(2, size=3000)
    frame = pd.DataFrame({"x": x, "y": np.roll(x, 1) ^ (rng.random(3000) < 0.1)})
    expected = np.log(2) + 0.1 * np.log(0.1) + 0.9 * np.log(0.9)
    value = cc.transfer_entropy(frame, max_lag=1, surrogates=0).values["x", "y"]
    assert value == pytest.approx(expected, abs=0.03)


def test_scan_finds_lag_of_even_function():
    frame = cc.simulate(cc.parse_system("x[t] = normal()\ny[t] = x[t-3]^2 + normal()"), L=400)
    assert cc.transfer_entropy(frame, max_lag=4, alpha=0.01, surrogates=99).lags == {("x", "y"): (3,)}


@pytest.mark.parametrize("conditional", [True, False])
def test_conditioning_removes_confounded_link(conditional):
    graph = cc.transfer_entropy(cc.simulate(CONFOUNDED, L=500), max_lag=2, conditional=conditional)
    assert (("x", "y") in graph.edges) is not conditional


@pytest.mark.slow
@pytest.mark.parametrize("resolution", [1e-9, 3], ids=["continuous", "rounded"])
def test_false_positive_rate_on_autocorrelated_series(resolution):
    system = cc.parse_system("x[t] = 0.9*x[t-1] + normal()\ny[t] = 0.9*y[t-1] + normal()")
    frames = ((cc.simulate(system, L=200, seed=seed) / resolution).round() for seed in range(100))
    edge_count = sum(len(cc.transfer_entropy(frame, max_lag=2, surrogates=19).edges) for frame in frames)
    assert edge_count <= 17  # the 99th percentile of 200 tests at 5%


def test_max_rows_selects_latest_rows():
    frame = cc.simulate(CONFOUNDED, L=300)
    expected = cc.transfer_entropy(frame[-101:], max_lag=1, surrogates=0).values
    assert cc.transfer_entropy(frame, max_lag=1, surrogates=0, max_rows=100).values == pytest.approx(expected)


def test_graph_without_surrogates_is_undecided():
    assert not cc.transfer_entropy(cc.simulate(CONFOUNDED, L=100), max_lag=1, surrogates=0).decided


def test_too_few_surrogates_for_alpha_raise_input_error():
    with pytest.raises(cc.InputError, match="surrogates"):
        cc.transfer_entropy(cc.simulate(CONFOUNDED, L=100), surrogates=10)
