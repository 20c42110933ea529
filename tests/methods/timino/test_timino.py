import pickle
import tracemalloc

import numpy as np
import pandas as pd
import pytest
from pygam import LinearGAM, PoissonGAM, s
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from threadpoolctl import threadpool_info, threadpool_limits

import causal_core as cc
from causal_core import parallel
from causal_core.methods.timino.diagnosis import Diagnosis, ReasonCode
from causal_core.studies.papers.datasets import GEYSER, load_example
from causal_core.studies.timino_experiments import generate_dataset
from tests.methods import naive

X_DRIVES_Y = {("X", "Y")}


def test_finds_the_full_time_graph_with_its_lags():
    graph = cc.timino(cc.simulate("timino_2", L=2000, seed=0))
    assert graph.lags == {("X", "W"): (0,), ("W", "Y"): (1,), ("W", "Z"): (0,), ("Y", "Z"): (1,)}
    assert {edge for edge in graph.time_edges if edge[0] == edge[1]} == {(name, name, 1) for name in "XWYZ"}
    assert graph.order == ("X", "W", "Y", "Z")
    assert [
        [candidate.name for candidate in candidates if candidate.chosen] for candidates in graph.rounds
    ] == [["Z"], ["Y"], ["W"]]
    assert str(pickle.loads(pickle.dumps(graph))) == str(graph)


def test_default_order_detects_lag_five():
    assert cc.timino(naive.simulate_pair(0, lag=5)).lags == {("X", "Y"): (5,)}


@pytest.mark.parametrize("model", ["linear", "gam", "gp"])
def test_result_is_invariant_to_units_and_column_order(model):
    frame = naive.simulate_skewed_network(0)[:250].round(1)[["A", "B", "C"]]
    converted = (frame * [1e-150, -3.7, 1e150] + [0, 273.15, 0])[["C", "A", "B"]]
    first, second = (cc.timino(data, model=model, max_lag=1) for data in (frame, converted))
    assert first.lags == second.lags
    assert first.edges
    p_values = [
        {candidate.name: candidate.p_value for candidate in graph.rounds[0]} for graph in (first, second)
    ]
    assert p_values[0] == pytest.approx(p_values[1], rel=0.05 if model == "gp" else 1e-6)


def test_result_is_invariant_to_thread_count(monkeypatch):
    frame = naive.simulate_pair(0, rows=40_000)
    results = []
    for cpu_count in (1, 2):
        monkeypatch.setattr(parallel, "CPU_COUNT", cpu_count)
        results.append(cc.timino(frame, max_lag=2))
    assert results[0].lags == results[1].lags == {("X", "Y"): (1,)}
    pd.testing.assert_frame_equal(*(graph.rounds_frame() for graph in results), check_exact=True)


def test_blas_runs_on_one_thread_and_is_restored_after_an_error():
    def get_thread_counts():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def raise_thread_counts(fraction):
        raise RuntimeError(get_thread_counts())

    cc.timino(naive.simulate_pair(0))
    with threadpool_limits(2):
        before = get_thread_counts()
        with pytest.raises(RuntimeError, match=r"^\{1\}$"):
            cc.timino(naive.simulate_pair(0), progress=raise_thread_counts)
        assert get_thread_counts() == before


def test_memory_is_subquadratic():
    frame = naive.simulate_pair(0, rows=10_000)
    tracemalloc.start()
    cc.timino(frame)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(frame) ** 2 / 4


def test_lags_do_not_cross_gaps():
    values = np.random.default_rng(0).normal(size=(200, 6, 2))
    values[1:, 0, 1] = values[:-1, 4, 0]  # Y's first value copies the X before the gap
    bridged = cc.timino(values[:, :5].reshape(-1, 2), max_lag=2)
    assert bridged.edges or not bridged.decided
    values[:, 5, 0] = np.nan
    graph = cc.timino(values.reshape(-1, 2), max_lag=2)
    assert graph.decided
    assert not graph.edges


@pytest.mark.parametrize("a", [0, 0.95])
def test_hidden_driver_gives_undecided_graph(a):
    graph = cc.timino(cc.simulate("timino_1", seed=1, a=a), max_lag=2)
    assert (graph.decided, graph.outcome, graph.edges, graph.order) == (False, "bad fit", set(), ())
    assert all(candidate.p_value < 0.05 and not candidate.chosen for candidate in graph.rounds[-1])


def test_gaussian_orders_tie_and_skewed_noise_breaks_tie():
    gaussian = cc.timino(naive.simulate_equations("X[t] = normal(); Y[t] = X[t] + normal()", L=1500))
    assert (gaussian.outcome, gaussian.edges, gaussian.unknown) == ("tie", set(), X_DRIVES_Y)
    assert (
        cc.timino(naive.simulate_equations("X[t] = exponential(); Y[t] = X[t] + exponential()", L=1500)).edges
        == X_DRIVES_Y
    )


def test_default_gam_decides_old_faithful():
    frame = load_example(GEYSER)
    assert cc.timino(frame, model="gam").edges == {tuple(frame.columns)}


def test_bimodal_cause_is_not_reversed():
    equations = "X[t] = 2*bernoulli(0.5) + 0.4*normal(); Y[t] = X[t] + 0.5*normal()"
    edge_sets = [
        cc.timino(naive.simulate_equations(equations, L=150, seed=seed), model="gam", max_lag=2).edges
        for seed in range(20)
    ]
    assert edge_sets.count(X_DRIVES_Y) >= 15
    assert edge_sets.count({("Y", "X")}) <= 2


@pytest.mark.parametrize(
    ("code", "signal"),
    [(ReasonCode.UNEXPLAINED_TREND, "t/100"), (ReasonCode.UNEXPLAINED_CYCLE, "2*sin(t/2.3)")],
)
def test_shared_deterministic_signal_is_vetoed_unless_transmitted(code, signal):
    equations = f"X[t] = {signal} + normal(); Y[t] = {signal} + normal()"
    graphs = [cc.timino(naive.simulate_equations(equations, L=500, seed=seed)) for seed in range(8)]
    assert not any(graph.edges for graph in graphs)
    assert code in {graph.diagnosis.code for graph in graphs}
    assert (
        cc.timino(
            naive.simulate_equations(f"X[t] = {signal} + normal(); Y[t] = X[t-1] + normal()", L=1500)
        ).edges
        == X_DRIVES_Y
    )


@pytest.mark.parametrize(
    "model", ["gam", "gp", "pygam", LinearGAM(), make_pipeline(SplineTransformer(), Ridge(0.01))], ids=type
)
def test_nonlinear_models_fit_quadratic_effect_that_linear_model_rejects(model):
    frame = cc.simulate("timino_5", L=700, seed=0)
    graph = cc.timino(frame, model=model, max_lag=1)
    assert graph.lags == {("X", "Y"): (1,)}
    assert not cc.timino(frame, max_lag=1).decided
    curve = next(curve for curve in graph.equations["Y"].curves if curve.cause == "X")
    assert np.std((curve.y - curve.x**2)[np.abs(curve.x) < 1]) < 0.08


def test_unseeded_regressor_is_reproducible_and_not_mutated():
    frame, forest = naive.simulate_pair(0, rows=150), ExtraTreesRegressor(3, min_samples_leaf=10)
    first, second = (cc.timino(frame, model=forest, max_lag=1, alpha=0) for _ in range(2))
    np.testing.assert_array_equal(first.equations["Y"].residuals, second.equations["Y"].residuals)
    assert forest.random_state is None
    assert not hasattr(forest, "estimators_")


def test_pygam_model_finds_chain_and_is_not_mutated():
    model = LinearGAM(n_splines=8)
    graph = cc.timino(cc.simulate("timino_3", L=400, seed=0), model=model, max_lag=1, alpha=0.01)
    assert graph.method == "TiMINo-pyGAM"
    assert graph.edges == {("X", "Y"), ("Y", "Z")}
    assert model.terms == "auto"


def test_final_hsic_check_rejects_uncorrelated_dependence():
    frame = naive.simulate_pair(0, effect=lambda x: 0.5 * x**2)
    assert cc.timino(frame, max_lag=2, test="correlation").decided
    graph = cc.timino(frame, max_lag=2, test="correlation_then_hsic")
    assert graph.diagnosis.code is ReasonCode.FINAL_HSIC_REJECTED
    assert cc.timino(naive.simulate_pair(0), max_lag=2, test="correlation_then_hsic").edges == X_DRIVES_Y


def test_autocorrelated_residuals_are_reported_and_optionally_rejected():
    frame = naive.simulate_equations("X[t] = 0.6*X[t-7] + normal(); Y[t] = X[t-1] + normal()", L=1500)
    graph = cc.timino(frame, max_lag=2)
    assert graph.edges == X_DRIVES_Y
    assert graph.diagnosis == Diagnosis(ReasonCode.MODEL_ACCEPTED, ("X",))
    strict = cc.timino(frame, max_lag=2, white_residuals=True)
    assert not strict.decided
    assert strict.diagnosis == Diagnosis(ReasonCode.AUTOCORRELATED_RESIDUALS, ("X",))


def test_edge_into_autocorrelated_effect_is_vetoed():
    frame = naive.simulate_equations("X[t] = normal(); Y[t] = 0.6*Y[t-9] + 0.3*X[t-1] + normal()", L=1500)
    assert cc.timino(frame, max_lag=2).diagnosis == Diagnosis(
        ReasonCode.AUTOCORRELATED_EFFECT, ("Y",), (("X", "Y"),)
    )
    assert cc.timino(frame, max_lag=9).edges == X_DRIVES_Y


def test_shifted_series_keep_their_direction():
    frame = naive.simulate_pair(0, effect=np.abs)
    frame["Y"] = frame["Y"].shift(-3)
    assert cc.timino(frame, model="gam", max_lag=2, max_shift=3).lags == {("X", "Y"): (-2,)}


def test_feedback_is_found_only_when_enabled():
    frame = naive.simulate_equations(
        "X[t] = 0.4*X[t-1] - 0.4*Y[t-2] + normal(); Y[t] = 0.3*Y[t-1] + 0.5*X[t-1] + normal();"
        "Z[t] = 0.5*Z[t-1] + Y[t] + normal()",
        L=1500,
    )
    assert not cc.timino(frame).decided
    assert cc.timino(frame, feedback=True).lags == {("X", "Y"): (1,), ("Y", "X"): (2,), ("Y", "Z"): (0,)}


def test_instantaneous_effects_can_be_disabled():
    frame = naive.simulate_pair(0, lag=0)
    assert cc.timino(frame).edges == X_DRIVES_Y
    assert not cc.timino(frame, instantaneous=False).decided


def test_partial_discovery_keeps_unconfounded_edges():
    frame = cc.simulate("timino_1", seed=0)
    frame["S"] = naive.delay_series(frame["Y"].to_numpy(), 1) + np.random.default_rng(0).normal(
        size=len(frame)
    )
    graph = cc.timino(frame, max_lag=2, partial=True)
    assert (graph.outcome, graph.edges, graph.unknown) == ("partial", {("Y", "S")}, {("X", "Y")})
    assert not cc.timino(frame, max_lag=2).decided
    assert not cc.timino(frame[["X", "Y"]], max_lag=2, partial=True).decided


def test_partial_discovery_skips_misspecified_sink():
    frame = naive.simulate_equations(
        "X[t] = 0.5*X[t-1] + normal(); Y[t] = X[t-1] + normal(); Z[t] = Y[t-1]**2 + normal()", L=1500
    )
    graph = cc.timino(frame, max_lag=2, partial=True)
    assert (graph.edges, graph.unknown) == (X_DRIVES_Y, {("X", "Z"), ("Y", "Z")})


def test_alpha_zero_returns_order_as_guess():
    frame = cc.simulate("timino_1", seed=0)
    graph = cc.timino(frame, alpha=0)
    assert graph.outcome == "guess"
    assert graph.diagnosis.code is ReasonCode.CHECK_DISABLED
    assert set(graph.order) == {"X", "Y"}
    fractions = cc.precedence(naive.simulate_pair(0)[["Y", "X"]], max_lag=2)
    assert fractions.to_dict("index") == {"Y": {"Y": 0, "X": 0}, "X": {"Y": 1, "X": 0}}


def test_progress_is_monotonic_and_can_cancel():
    frame, fractions = generate_dataset(2, 0)[0], []
    cc.timino(frame, max_lag=1, progress=fractions.append)
    assert fractions == sorted(fractions)
    assert 0 < fractions[0] < fractions[-1] <= 1
    with pytest.raises(ZeroDivisionError):
        cc.timino(frame, progress=lambda fraction: fraction / 0)


@pytest.mark.parametrize(
    ("column", "model", "message"),
    [
        (lambda frame: 2 * frame["A"] - frame["C"], "linear", "^'A', 'C' and 'E' are collinear"),
        (lambda frame: frame["B"].shift(1), "linear", "^'B' and 'E' are collinear"),
        (
            lambda frame: np.sin(frame.index),
            "linear",
            "^'E' is deterministic: it follows exactly from its own past,",
        ),
        (lambda frame: frame["D"] ** 2, "gam", "^'E' is deterministic: it follows exactly from 'D',"),
        (lambda frame: 1.0, "linear", "^'E' is constant"),
        (lambda frame: 1.0 * (frame.index == 0), "linear", "no change in 'E'"),
        (lambda frame: frame["A"].where(frame.index % 2 == 0), "linear", "Give more rows"),
    ],
)
def test_unusable_column_raises_input_error(column, model, message):
    with pytest.raises(cc.InputError, match=message):
        cc.timino(naive.simulate_skewed_network(0).assign(E=column), model=model, max_lag=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": "forest"}, "model is 'forest'"),
        ({"model": LinearGAM(s(0))}, "model has the fixed terms"),
        ({"model": PoissonGAM()}, "model has the link 'log'"),
        ({"test": "t"}, "test is 't'"),
        ({"max_lag": 0}, "max_lag is 0"),
        ({"alpha": 2}, "alpha is 2"),
        ({"max_shift": 2, "feedback": True}, "no feedback"),
    ],
)
def test_invalid_option_raises_input_error(options, message):
    with pytest.raises(cc.InputError, match=message):
        cc.timino(naive.simulate_pair(0), **options)


WEAK_LINK = "X[t] = 0.5*X[t-1] + normal()\nY[t] = 0.3*Y[t-1] + 0.3*X[t-1] + normal()\nZ[t] = normal()"


def test_insufficient_rows_give_undecided_graph():
    frame = cc.simulate(cc.parse_system(WEAK_LINK), L=600)
    short = cc.timino(frame[["X", "Z"]][:20])
    assert (short.outcome, short.decided) == ("too few rows", False)
    assert short.diagnosis == Diagnosis(ReasonCode.TOO_FEW_ROWS, row_count=19)
    frame.loc[np.random.default_rng(0).random(600) < 0.7, "Z"] = np.nan
    gapped = cc.timino(frame)
    assert gapped.outcome == "too few rows"
    assert gapped.diagnosis.code is ReasonCode.TOO_MANY_GAPS
    assert gapped.diagnosis.series == ("Z",)
    assert cc.timino(frame[["X", "Y"]]).edges == X_DRIVES_Y
