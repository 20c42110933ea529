import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pygam import LinearGAM, s
from pygam.utils import b_spline_basis
from scipy.interpolate import BSpline
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, WhiteKernel
from sklearn.linear_model import LassoLarsIC, lars_path

from causal_core.methods.lagged_data import LaggedData, Term
from causal_core.methods.models import create_model, gaussian_process
from causal_core.methods.models.additive import SPLINE_COUNT, build_spline_basis
from causal_core.methods.models.lasso import compute_lasso_path, fit_adaptive_lasso
from causal_core.methods.models.splines import evaluate_b_splines
from causal_core.preprocessing.columns import validate_columns
from tests.methods import naive

TERMS = (Term(1, 1), Term(0, 1), Term(0, 2))


def build_data(frame):
    return LaggedData(validate_columns(frame), 2)


def test_linear_fit_matches_least_squares_on_rows_without_gaps():
    frame = naive.simulate_pair(0, rows=300)
    frame.iloc[[50, 51, 200], 0] = np.nan
    data = build_data(frame)
    table = pd.concat([frame.shift(lag).add_suffix(str(lag)) for lag in range(3)], axis=1).dropna()
    full, restricted = (
        sm.OLS(table["Y0"], sm.add_constant(table[names])).fit() for names in (["Y1", "X1", "X2"], ["Y1"])
    )
    fit = create_model("linear", data).fit(1, TERMS)
    np.testing.assert_allclose(fit.residuals * data.scales[1], full.resid, atol=1e-10)
    assert fit.compute_deviance(TERMS[:1]) - fit.compute_deviance(TERMS) == pytest.approx(
        2 * (full.llf - restricted.llf)
    )


def test_gam_recovers_noise_as_accurately_as_pygam_grid_search():
    frame = naive.simulate_pair(0, effect=lambda x: 2 * np.sin(2 * x))
    noise = np.random.default_rng(0).normal(size=(2, 800))[1, 2:]
    data = build_data(frame)
    inputs, response = data.build_matrix(TERMS), data.take_column(Term(1, 0))
    expected = response - LinearGAM().gridsearch(inputs, response, progress=False).predict(inputs)
    actual = create_model("gam", data).fit(1, TERMS).residuals
    assert np.std(actual * data.scales[1] - noise) <= np.std(expected * data.scales[1] - noise)


def simulate_collinear_regression(seed):
    """Return centred lags of a smooth series, whose lasso path drops columns, and a response."""
    rng = np.random.default_rng(seed)
    inputs = np.lib.stride_tricks.sliding_window_view(rng.normal(size=311).cumsum().cumsum(), 12)
    inputs = (inputs - inputs.mean(axis=0)) / inputs.std()
    response = inputs @ (rng.normal(size=12) * rng.integers(2, size=12)) * 300 + rng.normal(size=300)
    return inputs, response - response.mean()


@pytest.mark.parametrize("seed", range(10))
def test_lasso_path_matches_scikit_learn(seed):
    inputs, response = simulate_collinear_regression(seed)
    expected = lars_path(inputs, response, method="lasso")[2].T
    path = compute_lasso_path(inputs.T @ inputs, response @ inputs)
    # scikit-learn ends the path early, once the penalty is below an absolute tolerance.
    np.testing.assert_allclose(path[: len(expected) - 1], expected[:-1], rtol=1e-3, atol=1e-3)
    np.testing.assert_allclose(path[-1], np.linalg.lstsq(inputs, response)[0], rtol=1e-3, atol=1e-3)


@pytest.mark.parametrize("seed", range(10))
def test_adaptive_lasso_matches_scikit_learn(seed):
    inputs, response = simulate_collinear_regression(seed)
    least_squares = sm.OLS(response, sm.add_constant(inputs)).fit()
    weights = np.abs(least_squares.params[1:])
    reference = LassoLarsIC("bic", noise_variance=least_squares.scale).fit(inputs * weights, response)
    table = np.column_stack([inputs, response])
    coefficients = fit_adaptive_lasso(table.T @ table, len(table))
    np.testing.assert_allclose(coefficients, reference.coef_ * weights, rtol=1e-4, atol=1e-8)


def test_lasso_path_of_tied_orthonormal_columns_is_soft_thresholding():
    path = compute_lasso_path(np.eye(3), np.array([2.0, -2.0, 1.0]))
    np.testing.assert_allclose(path, [[0, 0, 0], [1, -1, 0], [2, -2, 1]])


@pytest.mark.parametrize("knots", [np.arange(-3.0, 8), np.array([0, 0, 0, 0, 0.1, 1, 3, 4, 4, 4, 4])])
def test_b_splines_match_scipy(knots):
    values = np.linspace(0, 4, 81)
    expected = BSpline.design_matrix(values, knots, 3).toarray()
    np.testing.assert_allclose(evaluate_b_splines(values, knots), expected, atol=1e-14)


def test_spline_basis_matches_pygam():
    values = np.random.default_rng(0).normal(size=50)
    expected = b_spline_basis(values, np.sort(values)[[0, -1]], SPLINE_COUNT, sparse=False, periodic=False)
    np.testing.assert_allclose(build_spline_basis(values), expected, atol=1e-8)


def test_gam_matches_pygam_at_equal_penalty():
    data = build_data(naive.simulate_pair(0, effect=lambda x: 2 * np.sin(2 * x)))
    term = Term(0, 1)
    fit = create_model("gam", data).fit(1, (term,))
    inputs, response = data.build_matrix((term,)), data.take_column(Term(1, 0))
    spline = s(0, n_splines=SPLINE_COUNT, lam=fit._penalties[term])
    expected = LinearGAM(spline).fit(inputs, response)
    np.testing.assert_allclose(fit.residuals, response - expected.predict(inputs), atol=1e-5)
    assert fit.effective_dof == pytest.approx(expected.statistics_["edof"], abs=1e-3)


def test_pygam_model_has_the_residuals_of_a_direct_fit():
    data = build_data(naive.simulate_pair(0, rows=300, effect=np.square))
    inputs, response = data.build_matrix(TERMS), data.take_column(Term(1, 0))
    expected = response - LinearGAM(n_splines=8, lam=3).fit(inputs, response).predict(inputs)
    fit = create_model(LinearGAM(n_splines=8, lam=3), data).fit(1, TERMS)
    np.testing.assert_allclose(fit.residuals, expected)


def test_gam_uses_degrees_of_freedom_only_for_nonlinear_terms():
    linear_dof, nonlinear_dof = (
        create_model("gam", build_data(naive.simulate_pair(0, effect=effect))).fit(1, TERMS).effective_dof
        for effect in (lambda x: x, lambda x: 2 * np.sin(2 * x))
    )
    assert linear_dof < 7
    assert nonlinear_dof > 11


@pytest.mark.parametrize("model", ["linear", "gam", "gp", "pygam"])
def test_smooth_response_reproduces_fitted_values(model):
    data = build_data(naive.simulate_pair(1, rows=200, effect=np.square))
    fit, response = create_model(model, data).fit(1, TERMS), data.take_column(Term(1, 0))
    np.testing.assert_allclose(
        fit.smooth_response(response), response - response.mean() - fit.residuals, atol=1e-8
    )


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_gp_tuning_reaches_the_marginal_likelihood_of_scikit_learn():
    data = build_data(naive.simulate_pair(2, rows=150, effect=lambda x: 2 * np.sin(x)))
    inputs, response = data.build_matrix(TERMS), data.take_column(Term(1, 0))
    expected = GaussianProcessRegressor(ConstantKernel() * RBF([2.0] * 3) + WhiteKernel(0.1)).fit(
        inputs, response
    )
    actual = gaussian_process.optimise_hyperparameters(inputs, response)
    value, gradient = expected.log_marginal_likelihood(np.zeros(5), eval_gradient=True)
    actual_value, actual_gradient = gaussian_process.compute_negative_log_evidence(
        np.zeros(5), inputs, response
    )
    assert -len(inputs) * (actual_value + np.log(2 * np.pi) / 2) == pytest.approx(value)
    np.testing.assert_allclose(-len(inputs) * actual_gradient, gradient[[1, 2, 3, 0, 4]], rtol=1e-6)
    likelihood = expected.log_marginal_likelihood(
        np.log([actual.signal_variance, *actual.length_scales, actual.noise_variance])
    )
    assert likelihood > expected.log_marginal_likelihood_value_ - 0.5


def test_low_rank_gp_matches_the_exact_fit():
    data = build_data(naive.simulate_pair(3, rows=1500, effect=lambda x: 2 * np.sin(2 * x)))
    inputs, response = data.build_matrix(TERMS), data.take_column(Term(1, 0))
    hyperparameters = gaussian_process.optimise_hyperparameters(inputs[:300], response[:300])
    exact, low_rank = (
        posterior_class(inputs, response, hyperparameters)
        for posterior_class in (gaussian_process.ExactPosterior, gaussian_process.LowRankPosterior)
    )
    assert np.std(low_rank.smooth_response(response) - exact.smooth_response(response)) < 0.01 * np.sqrt(
        hyperparameters.noise_variance
    )
    assert np.std(low_rank.predict(inputs[:50] / 2) - exact.predict(inputs[:50] / 2)) < 0.01 * np.sqrt(
        hyperparameters.noise_variance
    )
    assert low_rank.deviance == pytest.approx(exact.deviance, abs=0.5)
