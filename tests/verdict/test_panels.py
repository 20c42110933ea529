"""Replicates: many short ones, their own trends, and what they share."""

from functools import partial

import numpy as np
import pandas as pd
import pytest

import causal_core as cc
from causal_core.stats.panel import fit_panel_var
from causal_core.verdict.diagnosis import Flaw
from tests.verdict.systems import check_tables, count_outcomes, simulate_pair


def build_panel(rng, unit_count, length, gain=0.8, trend=0.0, shared=0.0):
    """X and Y share each unit's level and slope, and Y repeats the shared shocks of X one step later."""
    x, y = simulate_pair(rng, (unit_count, length), gain)
    unit_terms = rng.normal(size=(unit_count, 1)) * 3 + trend * rng.normal(size=(unit_count, 1)) * np.arange(
        length
    )
    shocks = shared * rng.normal(size=length + 1)
    index = pd.MultiIndex.from_product([range(unit_count), range(length)], names=["site", "wave"])
    return pd.DataFrame(
        {"X": (x + unit_terms + shocks[1:]).ravel(), "Y": (y + unit_terms + shocks[:-1]).ravel()}, index
    )


def build_shared_driver_panel(rng, unit_count=9, length=55):
    """The replicates of Y share most of their shocks, and all of an unrelated X."""
    shocks, x = rng.normal(size=(2, length))
    y = shocks + 0.5 * rng.normal(size=(unit_count, length)) + 5 * rng.normal(size=(unit_count, 1))
    index = pd.MultiIndex.from_product([range(unit_count), range(length)], names=["site", "year"])
    return pd.DataFrame({"X": np.tile(x, unit_count), "Y": y.ravel()}, index)


@pytest.mark.parametrize(("unit_count", "length"), [(1000, 10), (300, 4), (50, 7), (100, 25)])
def test_check_finds_link_in_panel_without_bias(unit_count, length):
    verdicts = check_tables(partial(build_panel, unit_count=unit_count, length=length), 4)
    assert [verdict.edges for verdict in verdicts] == [{("X", "Y")}] * 4
    sizes = [verdict.link("X", "Y").estimate.size for verdict in verdicts]
    assert np.mean(sizes) == pytest.approx(0.8, abs=0.08)


def test_panel_var_recovers_coefficients_that_within_estimator_misses():
    x, y = simulate_pair(np.random.default_rng(0), (5000, 6))
    values, times = np.column_stack([x.ravel(), y.ravel()]), np.tile(np.arange(6), 5000)
    fit = fit_panel_var(values, np.flatnonzero(times > 0), times, 1)
    np.testing.assert_allclose(fit.coefficients, [[0.7, 0], [0.8, 0.5]], atol=0.04)
    lagged, current = (part - part.mean(axis=1, keepdims=True) for part in (x[:, :-1], x[:, 1:]))
    assert (lagged * current).sum() / (lagged**2).sum() < 0.45


@pytest.mark.parametrize(
    "options",
    [
        {"unit_count": 200, "length": 4},
        {"unit_count": 100, "length": 10, "trend": 0.5},
        {"unit_count": 10, "length": 60, "trend": 0.1},
        {"unit_count": 100, "length": 10, "shared": 1.0},
    ],
    ids=str,
)
def test_unit_levels_trends_and_shared_shocks_give_no_link(options):
    assert count_outcomes(check_tables(partial(build_panel, gain=0, **options), 6), "no evidence") >= 5


@pytest.mark.slow
def test_noise_that_replicates_share_gives_no_link():
    assert count_outcomes(check_tables(build_shared_driver_panel, 30), "no evidence") >= 28


def test_driver_that_replicates_share_is_found():
    frame = build_shared_driver_panel(np.random.default_rng(0))
    frame["Y"] += 1.5 * frame.groupby("site").X.shift()
    assert cc.check(frame).edges == {("X", "Y")}


def test_short_shared_series_is_unsuitable():
    shared, _ = cc.check(build_shared_driver_panel(np.random.default_rng(0), 35, 7)).diagnoses
    assert (shared.flaw, shared.measurement_count) == (Flaw.SHARED_AND_TOO_SHORT, 7)
