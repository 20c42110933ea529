"""Simulated values, noise, true graphs and LaTeX, against independent references."""

import re

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from scipy.integrate import solve_ivp

import causal_core as cc
from causal_core.simulation.latex import render_latex
from causal_core.simulation.parser import decode_system_file

EXPECTED_EDGES = {
    "coupled_logistic": "XY YX",
    "linear": "XY",
    "nonlinear": "XY",
    "rl_circuit": "VI",
    "timino_1": "",
    "timino_2": "XW WY YZ WZ",
    "timino_3": "XY YZ",
    "timino_4": "XY",
    "timino_5": "XY",
    "coupled_henon": "XY",
    "rossler_lorenz": "XY",
    "shared_season": "",
    "independent": "",
}
# Format 1 as users have saved it. It must open, with this meaning, in every release.
SAVED_FORMAT_1 = """format 1
title Every line # of the format
about One, and
about two.
param a = 0.5 in [0, 1] step 0.05 "Memory, # 1"  # a comment
param d = 2
param h = 0.5
Z[t] = a*Z[t-1] + t
X[t] = Z[t-d]^2
dY/dt = 2
start Z = 1
start Y = -1
hidden Z
delay Y = 1
strength X -> Y = a
step h
substep 0.1
warmup 2
"""


def simulate_text(text, L=200, **parameters):
    return cc.simulate(cc.parse_system(text), L=L, **parameters)


def test_saved_format_1_file_keeps_its_meaning():
    system = cc.parse_system(SAVED_FORMAT_1)
    assert system.title == "Every line # of the format"
    assert system.about == "One, and two."
    assert system.parameters["a"].about == "Memory, # 1"
    # Z is 1, 1, 1.5, 2.25, …, and the warm-up and the delay discard three samples.
    assert cc.simulate(system, L=3).to_numpy() == pytest.approx(np.array([[1, 1], [2.25, 2], [5.0625, 3]]))


@pytest.mark.parametrize("name", cc.built_in_systems())
def test_built_in_system_has_expected_edges(name):
    assert cc.true_graph(name).edges == {tuple(edge) for edge in EXPECTED_EDGES[name].split()}


# The logistic map diverges for part of its parameter range.
@pytest.mark.parametrize("name", [name for name in cc.built_in_systems() if name != "coupled_logistic"])
def test_built_in_system_is_finite_at_slider_limits(name):
    for parameter in cc.built_in_systems()[name].parameters.values():
        for value in (parameter.low, parameter.high):
            assert np.isfinite(cc.simulate(name, L=100, **{parameter.name: value})).all(axis=None)


def test_logistic_map_matches_paper_arithmetic_exactly():
    x, y, expected = 0.2, 0.4, []
    for _ in range(1000):
        expected.append([x, y])
        x, y = x * (3.8 - 3.8 * x - 0.02 * y), y * (3.5 - 3.5 * y - 0.1 * x)
    frame = cc.simulate("coupled_logistic", r_x=3.8, r_y=3.5, beta_xy=0.02, beta_yx=0.1, x0=0.2, y0=0.4)
    assert frame.to_numpy().tolist() == expected


def test_circuit_matches_solve_ivp_with_interpolated_voltage():
    frame, t = cc.simulate("rl_circuit", L=40, Omega=1.3), np.arange(40.0)

    def compute_rate(time, current):
        return np.interp(time, t, np.sin(1.3 * t)) / 10 - 0.5 * current

    expected = solve_ivp(compute_rate, (0, 39), [0], t_eval=t, rtol=1e-10, atol=1e-12).y[0]
    assert frame.I.to_numpy() == pytest.approx(expected, abs=1e-7)


def test_coupled_differential_equations_match_analytic_solution():
    frame, t = (
        simulate_text("dx/dt = v\ndv/dt = -x\nstart x = 1\nstep 0.3\nE[t] = x[t] + t"),
        0.3 * np.arange(200),
    )
    assert pytest.approx(np.array([np.cos(t), -np.sin(t), np.cos(t) + t]), abs=1e-7) == frame.to_numpy().T


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("-t**2 + 2^3/4 - (1 - t)", lambda t: -(t**2) + 2 - (1 - t)),
        (
            "sin(t) + cos(pi*t)*tan(t) + tanh(t) - atan(t)",
            lambda t: np.sin(t) + np.cos(np.pi * t) * np.tan(t) + np.tanh(t) - np.arctan(t),
        ),
        ("exp(-t) + log(t + 1) + sqrt(t)", lambda t: np.exp(-t) + np.log(t + 1) + np.sqrt(t)),
        ("abs(3 - t)*sign(t - 4) + floor(t/3)", lambda t: abs(3 - t) * np.sign(t - 4) + t // 3),
        (
            "min(t, 3) + 10*max(t, 5) + mod(-t, 4)",
            lambda t: np.minimum(t, 3) + 10 * np.maximum(t, 5) + -t % 4,
        ),
        (
            "(t < 2) + 2*(t <= 4) + 4*(t > 6) + 8*(t >= 8)",
            lambda t: (t < 2) + 2 * (t <= 4) + 4 * (t > 6) + 8 * (t >= 8),
        ),
    ],
)
def test_arithmetic_matches_numpy(text, expected):
    assert simulate_text(f"X[t] = {text}", L=10).X.to_numpy() == pytest.approx(expected(np.arange(10.0)))


@pytest.mark.parametrize(
    ("text", "distribution"),
    [
        ("normal()", stats.norm()),
        ("normal(2, 3)", stats.norm(2, 3)),
        ("uniform(-1, 3)", stats.uniform(-1, 4)),
        ("exponential(2)", stats.expon(scale=2)),
        ("laplace(1, 2)", stats.laplace(1, 2)),
        ("lognormal(0, 0.5)", stats.lognorm(0.5)),
        ("student(3)", stats.t(3)),
        ("poisson(3)", stats.poisson(3)),
        ("poisson(900)", stats.poisson(900)),
        ("bernoulli(0.3)", stats.bernoulli(0.3)),
    ],
)
def test_noise_matches_scipy_distribution(text, distribution):
    draws, quantiles = (
        simulate_text(f"X[t] = {text}", L=40_000).X.to_numpy(),
        distribution.ppf([0.02, 0.3, 0.5, 0.8, 0.98]),
    )
    assert (draws[:, None] <= quantiles).mean(axis=0) == pytest.approx(distribution.cdf(quantiles), abs=0.01)


NOISE_SYSTEM = "X[t] = normal()\nY[t] = normal() - normal()"


def test_noise_streams_are_independent():
    frame = simulate_text(NOISE_SYSTEM, L=5000)
    assert abs(frame.X.corr(frame.Y)) < 0.05
    assert frame.Y.var() == pytest.approx(2, rel=0.1)


def test_short_run_is_prefix_of_long_run():
    pd.testing.assert_frame_equal(simulate_text(NOISE_SYSTEM, L=50), simulate_text(NOISE_SYSTEM, L=5000)[:50])


def test_seed_changes_noise():
    assert not simulate_text(NOISE_SYSTEM, seed=1).equals(simulate_text(NOISE_SYSTEM, seed=0))


def test_observation_noise_scales_with_standard_deviation_and_does_not_feed_back():
    clean = cc.simulate("coupled_logistic", L=5000)
    noisy = cc.simulate("coupled_logistic", L=5000, observation_noise=0.3)
    assert ((noisy - clean).std() / clean.std()).to_numpy() == pytest.approx(0.3, rel=0.05)


@pytest.mark.parametrize(("b", "c", "expected"), [(1, 0, {("X", "Y")}), (0, 0, set()), (1, 1, set())])
def test_true_graph_omits_terms_multiplied_by_zero(b, c, expected):
    system = cc.parse_system(
        "X[t] = normal()\nH[t] = (1 - c)*X[t-1]\nY[t] = b*sin(H[t-1])/2 + normal()\nhidden H"
    )
    assert cc.true_graph(system, b=b, c=c).edges == expected


def test_true_graph_reports_hidden_confounder():
    assert cc.true_graph("timino_1").confounded == {("X", "Y")}


def test_main_driver_follows_indirect_path():
    assert cc.true_graph("timino_3").find_main_driver("Z", "X") == "X"


@pytest.mark.parametrize(("beta_xy", "expected"), [(0, "X"), (0.1, "X"), (0.2, None), (0.3, "Y")])
def test_main_driver_has_greater_strength(beta_xy, expected):
    graph = cc.true_graph("coupled_logistic", beta_xy=beta_xy, beta_yx=0.2)
    assert graph.find_main_driver("X", "Y") == expected


def test_latex_keeps_required_parentheses():
    latex = render_latex(cc.parse_system("X[t] = beta_1*(1 - (X[t-1] - 2)) + (-2)**2/3 + lambda"))
    assert r"\beta_{1}\,(1 - (X_{t-1} - 2)) + \frac{(-2)^{2}}{3} + \lambda" in latex


def test_latex_of_long_subexpression_allows_line_breaks():
    term = "growth*prey[t-1] + immigration*season - mortality"
    latex = render_latex(cc.parse_system(f"prey[t] = sqrt({term})/({term})*abs({term})"))
    assert not re.search(r"\\(left|frac|sqrt|begin)", latex)
    assert latex.count(r"\bigl(") == 3


@pytest.mark.parametrize(
    "reformat",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: text.replace(" = ", "\t=\u00a0").replace("\n", " \n\n  "),
        lambda text: text.replace("param", "PARAM").replace("t-d", "t − d").replace("^2", "²"),
        lambda text: text.removeprefix("format 1\n"),
    ],
)
def test_simulation_is_invariant_to_text_formatting(reformat):
    assert simulate_text(decode_system_file(reformat(SAVED_FORMAT_1).encode())).equals(
        simulate_text(SAVED_FORMAT_1)
    )
