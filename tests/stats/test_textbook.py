"""Compare each statistical function with statsmodels, SciPy or its definition."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy import signal, special, stats
from statsmodels.tsa import stattools

from causal_core.stats.correlation import compute_pairwise_correlations
from causal_core.stats.cycles import Periodogram, fit_mean_cycle
from causal_core.stats.deterministic import DeterministicDesign, FourierTerm
from causal_core.stats.lags import LagIndexer, build_lag_matrix, compute_prefix_sums, fill_gaps_by_forecast
from causal_core.stats.multiple_testing import benjamini_hochberg, combine_p_values
from causal_core.stats.regression import LeastSquares, winsorise
from causal_core.stats.sandwich import SandwichFit
from causal_core.stats.score import (
    CrossCorrelation,
    NullResiduals,
    clip_residuals,
    compute_chi2_log_sf,
    compute_score_statistic,
    score_test,
    select_columns_forward,
)
from causal_core.stats.trends import fit_linear_trend
from causal_core.stats.unit_root import adfuller


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_incremental_fit_matches_ols_and_ignores_duplicate_column(rng):
    x = rng.normal(size=(80, 5))
    y = x[:, 0] + rng.normal(size=80)
    restricted, expected = LeastSquares.from_blocks(y, x[:, :2]), sm.OLS(y, sm.add_constant(x)).fit()
    fit = restricted.add_columns(x[:, 1:])
    np.testing.assert_allclose(fit.residuals, expected.resid, atol=1e-10)
    assert (fit.degrees_of_freedom, fit.variance) == pytest.approx((expected.df_resid, expected.mse_resid))
    f_test = expected.compare_f_test(sm.OLS(y, sm.add_constant(x[:, :2])).fit())
    assert stats.chi2.sf(restricted.compute_likelihood_ratio(fit), 3) == pytest.approx(f_test[1], rel=0.01)


@pytest.mark.parametrize("perturbation", [1, 1e-2, 1e-3, 1e-5])
def test_nearly_collinear_blocks_match_qr_accuracy(rng, perturbation):
    common = rng.normal(size=(400, 1))
    x = np.hstack([common, common + perturbation * rng.normal(size=(400, 15))])
    y = x[:, :12].sum(axis=1) + 1e-7 * rng.normal(size=400)
    basis = np.linalg.qr(sm.add_constant(x[:, :12])).Q
    residuals, partialled = (values - basis @ (basis.T @ values) for values in (y, x[:, 12:]))
    partialled /= np.linalg.norm(partialled, axis=0)
    fit = LeastSquares.from_blocks(y, x[:, :4], x[:, 2:8], x[:, 8:12])
    candidates = fit.partial_out(x[:, 11:])
    assert fit.rank == 13
    assert not candidates.build_columns([0]).any()
    np.testing.assert_allclose(fit.residuals, residuals, atol=1e-12)
    np.testing.assert_allclose(candidates.build_columns()[:, 1:], partialled, atol=1e-8)
    np.testing.assert_allclose(candidates.gram[1:, 1:], partialled.T @ partialled, atol=1e-8)
    np.testing.assert_allclose(
        candidates.correlations[1:], residuals @ partialled / np.linalg.norm(residuals), atol=1e-6
    )


@pytest.mark.parametrize("value_count", [100, 101])
def test_winsorise_centres_on_median_and_clips_only_tails(rng, value_count):
    values = np.append(rng.normal(size=value_count - 1), 20)
    clipped = winsorise(values)
    np.testing.assert_allclose(clipped[:-1], values[:-1] - np.median(values))
    assert clipped[-1] == pytest.approx(4, rel=0.2)


def test_pairwise_correlations_match_pandas_and_ignore_rounding_error(rng):
    values = np.where(rng.random((3, 50)) < 0.2, np.nan, rng.normal(size=(3, 50)).cumsum(axis=0))
    np.testing.assert_allclose(compute_pairwise_correlations(values)[0], pd.DataFrame(values.T).corr())
    assert abs(compute_pairwise_correlations(values * [[1], [1], [1e-14]])[0][1, 2]) < 1e-4


def test_fourier_term_is_harmonic_times_legendre_polynomial():
    times = np.arange(101)
    columns = DeterministicDesign(times).build_matrix(times[5:], [FourierTerm(0.0, 24), FourierTerm(0.1, 2)])
    trend, amplitude = (special.eval_legendre(degree, times / 50 - 1) for degree in (24, 2))
    expected = np.column_stack(
        [trend, amplitude * np.cos(np.pi * times / 5), amplitude * np.sin(np.pi * times / 5)]
    )
    np.testing.assert_allclose(columns, expected[5:], atol=1e-12)


@pytest.mark.parametrize("clustered", [False, True])
def test_sandwich_covariance_matches_statsmodels(rng, clustered):
    x, groups = rng.normal(size=(300, 4)), np.arange(300) % 30
    y = x[:, 0] + np.exp(x[:, 1]) * rng.normal(size=300)
    controls, model = LeastSquares.from_blocks(y, x[:, 2:]), sm.OLS(y, sm.add_constant(x, prepend=False))
    leverage = (controls.basis**2).sum(axis=1)
    fit = SandwichFit.from_residualised(
        controls.residuals, controls.residualise(x[:, :2]), leverage, groups if clustered else None
    )
    expected = (
        model.fit(cov_type="cluster", cov_kwds={"groups": groups}) if clustered else model.fit(cov_type="HC2")
    )
    np.testing.assert_allclose(fit.coefficients, expected.params[:2])
    np.testing.assert_allclose(
        np.diag(fit.covariance), expected.bse[:2] ** 2, rtol=0.06 if clustered else 1e-9
    )


@pytest.mark.parametrize("ar_coefficient", [0.3, 0.95, 1.0])
def test_adfuller_matches_statsmodels(rng, ar_coefficient):
    series = signal.lfilter([1], [1, -ar_coefficient], rng.normal(size=400))
    expected = stattools.adfuller(series, maxlag=4, regression="ct", autolag=None, result_object=False)
    assert adfuller(series, lags=4) == pytest.approx((expected[0], expected[1]))


def test_periodogram_matches_scipy_and_locates_peak(rng):
    times = np.arange(500)
    series = np.sin(2 * np.pi * times / 17.3) + 0.3 * rng.normal(size=500)
    periodogram = Periodogram.from_values(series - series.mean(), times)
    expected = signal.periodogram(series, nfft=2 * len(periodogram.power) - 2)[1] * 250
    np.testing.assert_allclose(periodogram.power[50:-1], expected[50:-1])
    assert 1 / periodogram.find_peak_frequency() == pytest.approx(17.3, abs=0.02)
    assert Periodogram.from_values(rng.normal(size=500), times).find_peak_frequency(min_ratio=20) is None


def test_linear_trend_and_mean_cycle_match_least_squares(rng):
    values, times, replicates = rng.normal(size=120), np.arange(120.0), np.zeros(120, dtype=int)
    detrended = values - fit_linear_trend(values, times, np.arange(120) // 60)
    np.testing.assert_allclose(detrended, signal.detrend(values, bp=60), atol=1e-12)
    dummies = sm.OLS(values, np.column_stack([np.eye(12)[np.arange(120) % 12], times])).fit().params[:12]
    np.testing.assert_allclose(
        fit_mean_cycle(values, times, 12, replicates)[:12], dummies - dummies.mean(), atol=1e-9
    )


def test_window_mean_matches_rolling_mean_and_clips_at_earliest_row(rng):
    series, rows = rng.normal(size=50), np.arange(20, 50)
    expected = pd.Series(series).rolling(4).mean().shift(5)[20:]
    np.testing.assert_allclose(
        LagIndexer(rows, 0 * rows).compute_window_mean(compute_prefix_sums(series), (5, 8)), expected
    )
    assert LagIndexer(rows, 0 * rows + 18).compute_window_mean(compute_prefix_sums(series), (5, 8))[
        0
    ] == pytest.approx(series[18])


def test_gap_forecast_uses_only_past_values(rng):
    series = signal.lfilter([1], [1, -0.8], rng.normal(size=5000))
    series[100:103] = np.nan
    np.testing.assert_allclose(
        fill_gaps_by_forecast(series)[100:103], series[99] * 0.8 ** np.arange(1, 4), rtol=0.06
    )


def test_cross_correlation_matches_statsmodels(rng):
    x, y = (values - values.mean() for values in rng.normal(size=(2, 300)))
    np.testing.assert_allclose(
        CrossCorrelation(x[:, None], 9).correlate_residuals(y, 5)[:, 0],
        300**0.5 * stattools.ccf(y, x, adjusted=False)[1:6],
    )


@pytest.mark.parametrize(
    ("p_values", "expected"),
    [([], []), ([0.2], [0.2]), ([0.04, 0.01, 0.03, 1.0], [0.16 / 3, 0.04, 0.16 / 3, 1])],
)
def test_benjamini_hochberg_returns_one_q_value_per_test(p_values, expected):
    assert benjamini_hochberg(np.array(p_values)).tolist() == pytest.approx(expected)


def test_multiple_testing_matches_scipy_with_ties():
    p_values = np.random.default_rng(0).integers(1, 20, size=40) ** 2 / 400
    np.testing.assert_allclose(benjamini_hochberg(p_values), stats.false_discovery_control(p_values))
    assert combine_p_values(p_values) == pytest.approx(stats.combine_pvalues(p_values).pvalue)


@pytest.mark.filterwarnings("error")
def test_fisher_combination_matches_closed_form_and_accepts_zero():
    product = 0.1 * 0.3
    assert combine_p_values([0.1, 0.3]) == pytest.approx(product * (1 - np.log(product)))
    assert combine_p_values([0.0, 0.5]) < 1e-290


def test_lag_matrix_takes_each_lag_from_its_column():
    values = np.arange(12.0).reshape(6, 2)
    matrix = build_lag_matrix(values, np.array([3, 4]), [1, -1], columns=[1, 0])
    assert matrix.tolist() == [[5, 8], [7, 10]]


def test_score_statistic_matches_statsmodels_lagrange_multiplier(rng):
    x = rng.normal(size=(200, 4))
    y = x[:, 0] + 0.2 * x[:, 3] + rng.normal(size=200)
    fit = LeastSquares.from_blocks(y, x[:, :2])
    full, restricted = (sm.OLS(y, sm.add_constant(design)).fit() for design in (x, x[:, :2]))
    statistic = compute_score_statistic(
        x[:, 2:], fit.residuals, lambda values: values - fit.residualise(values)
    )
    assert statistic == pytest.approx(full.compare_lm_test(restricted)[0])


def test_chi2_log_sf_is_accurate_beyond_underflow():
    assert compute_chi2_log_sf(40.0, 3) == pytest.approx(stats.chi2.logsf(40, 3))
    assert compute_chi2_log_sf(3000.0, 4) == pytest.approx(np.log(1501) - 1500, abs=0.01)


def build_null_residuals(fit):
    (scores,) = clip_residuals(fit, [fit.residuals], 1.5, fit.degrees_of_freedom)
    return NullResiduals(scores, fit.degrees_of_freedom)


def test_score_test_approximates_f_test_with_gaussian_noise(rng):
    x = rng.normal(size=(20_000, 4))
    y = x[:, 0] + 0.04 * x[:, 2] + rng.normal(size=20_000)
    fit = LeastSquares.from_blocks(y, x[:, :2])
    columns = fit.partial_out(x[:, 2:])
    full, restricted = (sm.OLS(y, sm.add_constant(design)).fit() for design in (x, x[:, :2]))
    unweighted, weighted = (
        score_test(columns, build_null_residuals(fit), ((0, 1),), np.array([weight])) for weight in (1.0, 0.1)
    )
    assert unweighted.statistic == pytest.approx(2 * full.compare_f_test(restricted)[0], rel=0.2)
    assert weighted.log_p - unweighted.log_p == pytest.approx(np.log(10))
    assert select_columns_forward(columns, 10, [0, 1]) == (
        [0, 1],
        pytest.approx(1 - full.mse_resid / restricted.mse_resid),
    )


@pytest.mark.parametrize(
    "sample_pair",
    [
        lambda rng: rng.standard_t(2, (2, 300)),
        lambda rng: rng.exponential(size=(2, 300)) * (rng.random((2, 300)) < 0.03),
        lambda rng: rng.poisson(0.3, (2, 300)).astype(float),
        lambda rng: rng.normal(size=(2, 300)) * np.exp(np.sin(np.arange(300) / 20)),
        lambda rng: signal.lfilter([1], [1, -0.8], rng.normal(size=(2, 300))),
    ],
    ids=["heavy tails", "zeros", "counts", "shared heteroscedasticity", "autocorrelation"],
)
@pytest.mark.slow
def test_score_test_controls_false_positive_rate(rng, sample_pair):
    def simulate_p_value():
        x, y = sample_pair(rng)
        fit = LeastSquares.from_blocks(y)
        return np.exp(
            score_test(fit.partial_out(x[:, None]), build_null_residuals(fit), ((0,),), np.ones(1)).log_p
        )

    p_values = np.array([simulate_p_value() for _ in range(2000)])
    assert (p_values < 0.05).mean() < 0.065
    assert (p_values < 0.002).mean() < 0.005
