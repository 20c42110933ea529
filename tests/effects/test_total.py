"""Total effects on systems whose step response is known in closed form."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.signal import lfilter

from causal_core.effects.baseline import Baseline, build_seasonal_terms
from causal_core.preprocessing.scale import Scale, store_scales
from tests.effects.simulators import covers, fit_total, simulate_arx, simulate_first_order

SYSTEMS = {
    "first order": ([0, 0.8], [1, -0.5]),
    "oscillating": ([0, 1], [1, -1.2, 0.6]),
    "alternating": ([0, 1], [1, 0.6]),
    "long delay": ([0] * 37 + [0.8], [1]),
    "reversing": ([0, 0.5] + [-0.12] * 15, [1]),
}


@pytest.mark.parametrize(("numerator", "denominator"), SYSTEMS.values(), ids=SYSTEMS)
def test_step_response_matches_closed_form(numerator, denominator):
    expected = lfilter(numerator, denominator, np.ones(61))
    response = fit_total(simulate_arx(numerator, denominator, row_count=4000)).overall.to_frame(60)
    assert_allclose(response["size"], expected, atol=0.12 * np.abs(expected).max())


def test_intervals_cover_gain_at_nominal_rate():
    totals = [fit_total(simulate_first_order(row_count=200, seed=seed)).overall.total for seed in range(40)]
    assert sum(covers(total, 1.6) for total in totals) >= 35


def test_timing_matches_closed_form():
    response = fit_total(simulate_arx([0, 0, 0, 2], [1, -0.5], row_count=3000)).overall
    assert (response.delay, response.settling_lag) == (3, 6)  # 1 − 0.5⁴ is the first value above 0.9


@pytest.mark.parametrize(
    ("numerator", "denominator", "expected"),
    [
        ([0, 0.8], [1, -0.5], "settles"),
        ([0, 0.5] + [-0.12] * 15, [1], "reverses"),
        ([0, 1, -1], [1], "fades"),
        ([0, 1], [1, -1], "accumulates"),
        ([0], [1, -0.5], "uncertain"),
    ],
)
def test_course_is_classified(numerator, denominator, expected):
    assert (
        fit_total(simulate_arx(numerator, denominator, row_count=2000, input_memory=0)).overall.course
        == expected
    )


def test_accumulating_response_has_no_settling_lag():
    assert fit_total(simulate_arx([0, 1], [1, -1], input_memory=0)).overall.settling_lag is None


@pytest.mark.parametrize(("cause_unit", "effect_unit"), [(1e-100, 1e100), (-3.0, 1e-200)])
def test_total_is_equivariant_to_units(cause_unit, effect_unit):
    frame = simulate_first_order()
    rescaled = fit_total((frame + 7) * [cause_unit, effect_unit]).overall.total.size
    assert rescaled * cause_unit / effect_unit == pytest.approx(fit_total(frame).overall.total.size, rel=1e-6)


def test_noise_free_gain_is_recovered():
    frame = simulate_first_order()
    frame["y"] = lfilter([0, 0.8], [1, -0.5], frame.x)
    assert fit_total(frame).overall.total.size == pytest.approx(1.6, rel=0.01)


def test_gaps_leave_total_unbiased():
    frame = simulate_first_order(row_count=3000)
    frame = frame.mask(np.random.default_rng(1).random(frame.shape) < 0.2)
    assert fit_total(frame).overall.total.size == pytest.approx(1.6, rel=0.08)


def test_short_panel_with_own_levels_gives_gain():
    values = simulate_first_order(row_count=12_000).to_numpy().reshape(400, 30, 2)[:, :10]
    values = values + 3 * np.random.default_rng(1).normal(size=(400, 1, 1))
    index = pd.MultiIndex.from_product([range(400), range(10)], names=["site", "step"])
    total = fit_total(pd.DataFrame(values.reshape(-1, 2), index, ["x", "y"])).overall.total
    assert total.size == pytest.approx(1.6, rel=0.12)


def test_covariate_removes_confounding():
    frame, confounder = simulate_first_order(), simulate_first_order(seed=1).x
    frame = frame.assign(z=confounder, x=frame.x + confounder)
    frame["y"] += lfilter([0, 0.8], [1, -0.5], confounder) + 2 * confounder.shift(2, fill_value=0)
    assert fit_total(frame, covariates={"z": 0}).overall.total.size == pytest.approx(1.6, rel=0.15)


def test_seasonal_terms_remove_shared_cycle():
    frame = simulate_first_order()
    frame = frame.add(np.outer(np.sin(2 * np.pi * frame.index / 50), [6, -20]))
    total = fit_total(frame, baseline=Baseline(cycles=build_seasonal_terms([50]))).overall.total
    assert total.size == pytest.approx(1.6, rel=0.15)


def test_cause_that_baseline_explains_has_no_total():
    assert fit_total(simulate_first_order().assign(x=np.arange(1000.0))) is None


def test_curved_link_has_total_for_each_level():
    frame = simulate_arx([0], [1, -0.5], row_count=2000)
    frame["y"] += lfilter([0, 0, 0.5], [1, -0.5], np.abs(frame.x))
    total = fit_total(frame)
    assert_allclose([total.get_response(level).total.size for level in (-2, 2)], [-1, 1], atol=0.3)


def test_slow_curve_is_found_beside_strong_immediate_line():
    frame = simulate_arx([0], [1], row_count=4000)
    frame["y"] += 2 * frame.x + lfilter([0, 0.15], [1, -0.9], np.minimum(frame.x, 0))
    total = fit_total(frame)
    assert_allclose([total.get_response(level).total.size for level in (-2, 2)], [3.5, 2], atol=0.4)


def test_drifting_slope_is_not_a_curve():
    frame, time = simulate_arx([0], [1, -0.3], row_count=2000), np.linspace(0, 1, 2000)
    frame["x"] += 4 * time - 2
    frame["y"] += frame.x.shift(fill_value=0) * (0.3 + 1.5 * time)
    assert not fit_total(frame).is_curved


@pytest.mark.parametrize(("name", "side"), [("y", "lower"), ("y", "upper"), ("x", "lower")])
def test_censoring_leaves_total_unbiased(name, side):
    frame = simulate_first_order(row_count=2000)
    expected = fit_total(frame).overall.total.size
    limit = float(frame[name].quantile(0.3 if side == "lower" else 0.7))
    frame[name] = frame[name].clip(**{side: limit})
    store_scales(frame, [Scale(name, **{f"{side}_limits": (limit,)})])
    assert fit_total(frame).overall.total.size == pytest.approx(expected, rel=0.06)
