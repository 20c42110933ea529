"""Lagged cross-correlation against pandas and theory, and where each version fails."""

import numpy as np
import pandas as pd
import pytest

import causal_core as cc

LINKED = cc.parse_system("x[t] = 0.9*x[t-1] + normal()\ny[t] = x[t-2] - 0.9*x[t-3] + normal()")
INDEPENDENT = cc.parse_system("x[t] = 0.95*x[t-1] + normal()\ny[t] = 0.95*y[t-1] + normal()")


def count_linked_runs(**options):
    frames = (cc.simulate(INDEPENDENT, L=300, seed=seed) for seed in range(50))
    return sum(bool(cc.cross_correlation(frame, **options).edges) for frame in frames)


def test_raw_scan_with_gaps_matches_pandas():
    frame = cc.simulate(LINKED, L=200)
    frame.iloc[50:55, 0] = np.nan
    expected = [frame.y.corr(frame.x.shift(lag)) for lag in range(4)]
    assert cc.cross_correlation(frame, max_lag=3, prewhiten=False).scans["x", "y"] == pytest.approx(expected)


def test_prewhitened_scan_matches_theory():
    scan = cc.cross_correlation(cc.simulate(LINKED, L=5000), max_lag=3).scans["x", "y"]
    assert scan == pytest.approx([0, 0, np.sqrt(0.5), 0], abs=0.04)


def test_raw_correlation_links_independent_autocorrelated_series():
    assert count_linked_runs(prewhiten=False) > 20


def test_prewhitening_restores_level():
    assert count_linked_runs() <= 10  # the 99th percentile of 50 runs with two tests at 5%


@pytest.mark.parametrize("prewhiten", [True, False])
def test_contemporaneous_link_is_unknown(prewhiten):
    x, noise = np.random.default_rng(0).normal(size=(2, 500))
    graph = cc.cross_correlation(pd.DataFrame({"y": x + noise, "x": x}), prewhiten=prewhiten, alpha=0.01)
    assert graph.unknown == {("x", "y")}


def test_series_without_shared_rows_raise_input_error():
    frame = cc.simulate(LINKED, L=200)
    frame.iloc[:100, 0] = frame.iloc[100:, 1] = np.nan
    with pytest.raises(cc.InputError, match="shared rows"):
        cc.cross_correlation(frame)
