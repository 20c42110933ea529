import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import signal
from statsmodels.tsa.stattools import grangercausalitytests

import causal_core as cc
from causal_core.methods.phase_slope import estimate_slope_index
from causal_core.methods.wording import describe_var_lingam
from tests.methods import naive

# Cause, effect and lag from lingam 1.13.0: VARLiNGAM(lags=2)
# on the centred naive.simulate_skewed_network(seed).
LINGAM_EDGES = [
    "AB0 BC1",
    "AB0 BC1",
    "AB0 AC1 BC1",
    "AB0 BC1 DC0",
    "AB0 BC1 DC1",
    "AB0 BA1 BC1",
]


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_granger_on_a_pair_matches_statsmodels():
    frame = naive.simulate_pair(0, rows=200, effect=lambda x: 0.15 * x)
    for (cause, effect), p_value in cc.granger(frame, max_lag=3).p_values.items():
        assert p_value == pytest.approx(
            grangercausalitytests(frame[[effect, cause]], [3])[3][0]["ssr_ftest"][1]
        )


def test_granger_conditions_on_other_series():
    frame = naive.simulate_skewed_network(0)
    design = sm.add_constant(pd.concat([frame.shift(lag).add_suffix(str(lag)) for lag in (1, 2)], axis=1)[2:])
    for (cause, effect), p_value in cc.granger(frame, max_lag=2).p_values.items():
        expected = sm.OLS(frame[effect][2:], design).fit().f_test(f"{cause}1 = 0, {cause}2 = 0").pvalue
        assert p_value == pytest.approx(expected)


def test_nonlinear_granger_detects_quadratic_and_indirect_effects():
    assert cc.granger(naive.simulate_pair(0, lag=2, effect=np.square), model="gam").lags["X", "Y"] == (2,)
    assert ("X", "Z") in cc.granger(cc.simulate("timino_3", L=500, seed=0), model="gam", max_lag=2).edges


NOISE_SAMPLERS = {
    "normal": lambda rng, shape: rng.normal(size=shape),
    "heavy-tailed": lambda rng, shape: rng.standard_t(3, shape),
    "skewed": lambda rng, shape: rng.exponential(size=shape),
}


@pytest.mark.parametrize(
    ("row_count", "max_lag", "noise"),
    [(500, 1, "normal"), (300, 2, "heavy-tailed"), (200, 6, "skewed"), (50, 6, "normal")],
)
def test_nonlinear_granger_holds_its_level_on_independent_series(row_count, max_lag, noise):
    rng, p_values = np.random.default_rng(0), []
    for _ in range(150):
        values = signal.lfilter([1], [1, -0.6], NOISE_SAMPLERS[noise](rng, (row_count, 2)), axis=0)
        p_values += cc.granger(values, model="gam", max_lag=max_lag).p_values.values()
    # The central 99.8% of the binomial distribution of 300 tests at 5%.
    assert 5 <= np.count_nonzero(np.array(p_values) < 0.05) <= 28


@pytest.mark.parametrize("effect", [np.positive, np.abs, np.square, lambda x: np.sin(2 * x)])
def test_nonlinear_granger_detects_weak_effect(effect):
    rng, detected_count = np.random.default_rng(0), 0
    for _ in range(20):
        x, noise = rng.normal(size=(2, 500))
        y = 0.25 * np.roll(effect(x), 1) / effect(x).std() + noise
        detected_count += ("0", "1") in cc.granger(np.column_stack([x, y]), model="gam", max_lag=2).edges
    assert detected_count >= 17


@pytest.mark.filterwarnings("error")
def test_nonlinear_granger_equals_linear_on_binary_series():
    values = np.random.default_rng(0).integers(2, size=(300, 2))
    expected = cc.granger(values, max_lag=3).p_values
    assert cc.granger(values, model="gam", max_lag=3).p_values == pytest.approx(expected)


@pytest.mark.parametrize(("seed", "expected"), list(enumerate(LINGAM_EDGES)))
def test_var_lingam_matches_the_lingam_package(seed, expected):
    lags = cc.var_lingam(naive.simulate_skewed_network(seed), max_lag=2).lags
    assert {f"{cause}{effect}{lag}" for cause, effect in lags for lag in lags[cause, effect]} == set(
        expected.split()
    )


@pytest.mark.parametrize("lag", [1, 2, 4])
def test_selected_orders_match_statsmodels(lag):
    frame = naive.simulate_pair(lag, lag=lag)
    selected, graph = sm.tsa.VAR(frame).select_order(6), cc.var_lingam(frame, max_lag=6)
    assert graph.lag_order == selected.bic == lag
    assert graph.reason == describe_var_lingam(lag, 6)
    by_aic, fixed = (
        cc.granger(frame, max_lag=6, criterion="aic"),
        cc.granger(frame[6 - selected.aic :], max_lag=selected.aic),
    )
    assert by_aic.p_values == pytest.approx(fixed.p_values)


def test_var_lingam_orders_contemporaneous_cause_first():
    order = cc.var_lingam(naive.simulate_skewed_network(0).iloc[:, ::-1], max_lag=2).order
    assert order.index("A") < order.index("B")


@pytest.mark.filterwarnings("error")
def test_var_lingam_keeps_weak_term_of_nearly_exact_fit():
    x, z, noise = np.random.default_rng(0).exponential(size=(3, 600))
    y = naive.delay_series(x + 1e-4 * z, 1) + 1e-4 * noise
    graph = cc.var_lingam(pd.DataFrame({"X": x, "Y": y, "Z": z}), max_lag=1)
    assert {("X", "Y"), ("Z", "Y")} <= graph.edges


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("scale", [1e200, 1e-200, 1e307])
@pytest.mark.parametrize(
    ("method", "options"),
    [
        ("timino", {}),
        ("timino", {"model": "gam", "published": True}),
        ("granger", {}),
        ("var_lingam", {}),
        ("phase_slope", {}),
    ],
)
def test_methods_are_invariant_to_extreme_scales(method, options, scale):
    reference, scaled = (getattr(cc, method)(naive.simulate_pair(0) * unit, **options) for unit in (1, scale))
    assert scaled.lags == reference.lags
    assert ("X", "Y") in scaled.edges
    assert scaled.p_values == pytest.approx(reference.p_values)


@pytest.mark.slow
def test_slow_libraries_are_imported_lazily():
    code = """import sys, numpy, causal_core as cc, causal_core.methods.registry
data = numpy.random.default_rng(0).normal(size=(200, 2))
cc.timino(data), cc.granger(data), cc.phase_slope(data), cc.var_lingam(data), cc.pcmci(data, model="gam")
cc.timino(data, model="gam", published=True)
print({"sklearn", "pygam", "scipy.stats", "scipy.optimize"} & set(sys.modules))"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.slow
def test_check_command_imports_no_slow_library(tmp_path):
    naive.simulate_pair(0, rows=200).to_csv(tmp_path / "pair.csv", index=False)
    code = """import sys, causal_core.cli
causal_core.cli.main(["check", sys.argv[1]])
print({"sklearn", "pygam", "networkx", "scipy.stats", "scipy.interpolate"} & set(sys.modules))"""
    output = subprocess.check_output([sys.executable, "-c", code, tmp_path / "pair.csv"], text=True)
    assert "TS-LiNGAM" in output
    assert output.splitlines()[-1] == "set()"


def test_phase_slope_index_matches_scipy_spectra():
    values = naive.simulate_pair(0, rows=640).to_numpy()
    options = {"window": np.hanning(32), "noverlap": 0}
    cross = signal.csd(*values.T, **options)[1].conj()
    powers = [signal.welch(series, **options)[1] for series in values.T]
    coherency = (cross / np.sqrt(powers[0] * powers[1]))[1:]
    expected = (coherency[:-1].conj() * coherency[1:]).sum().imag
    assert estimate_slope_index(values.reshape(20, 32, 2))[0][0, 1] == pytest.approx(expected)


def test_phase_slope_finds_lead_and_is_undecided_without_one():
    assert cc.phase_slope(naive.simulate_pair(0, lag=2)).edges == {("X", "Y")}
    assert not cc.phase_slope(naive.simulate_pair(0, effect=np.zeros_like)).decided
    with pytest.raises(cc.InputError, match="Give more rows"):
        cc.phase_slope(naive.simulate_pair(0, rows=30))


@pytest.mark.parametrize("method", ["granger", "var_lingam", "phase_slope"])
def test_methods_are_invariant_to_units_column_order_and_gap_length(method):
    frame = naive.simulate_skewed_network(1).assign(
        E=lambda frame: frame["A"].shift(2) + frame["D"][::-1].to_numpy()
    )
    short_gap, long_gap = (np.insert(frame.to_numpy(), [300] * rows, np.nan, axis=0) for rows in (1, 9))
    converted = (pd.DataFrame(long_gap) * [1e-9, -2, 1e9, 5, 1] + [0, 40, 0, 0, 0]).iloc[:, ::-1]
    reference, converted_graph = (getattr(cc, method)(data) for data in (short_gap, converted))
    assert reference.edges == converted_graph.edges
    assert ("0", "4") in reference.edges
    assert reference.p_values == pytest.approx(converted_graph.p_values)
