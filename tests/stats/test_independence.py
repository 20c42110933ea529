import numpy as np
import pytest
from scipy import stats
from scipy.spatial.distance import pdist
from statsmodels.stats.diagnostic import acorr_ljungbox

import causal_core as cc
from causal_core.arrays import pad_segments
from causal_core.stats import independence
from causal_core.stats.independence import (
    CORRELATION,
    HSIC,
    build_features,
    compute_rank_table,
    run_shift_tests,
)
from causal_core.stats.kernels import (
    compute_median_distance,
    compute_non_gaussian_gain,
    factorise_gaussian_kernel,
    factorise_median_kernel,
)
from tests.methods import naive

NOISE_SAMPLERS = {
    "gaussian": lambda rng, size: rng.normal(size=size),
    "heavy": lambda rng, size: rng.normal(size=size) ** 3,
    "tied": lambda rng, size: rng.poisson(2, size).astype(float),
}


def build_observed_features(series, build_table=compute_rank_table):
    rows = np.flatnonzero(~np.isnan(series))
    return build_features(build_table(series[rows]), rows, len(series))


@pytest.mark.parametrize("sample_noise", NOISE_SAMPLERS.values(), ids=NOISE_SAMPLERS)
def test_hsic_matches_the_dense_statistic_and_gamma_p_value(sample_noise):
    x, y = sample_noise(np.random.default_rng(0), (2, 150))
    y += x > 1
    kernels = naive.compute_kernel(x), naive.compute_kernel(y)
    mean, variance = naive.compute_gamma_moments(*kernels)
    result = cc.hsic(x, y, null="gamma")
    assert result.statistic == pytest.approx(naive.compute_hsic(*kernels), rel=1e-9)
    expected = stats.gamma.sf(result.statistic, mean**2 / variance, scale=variance / mean)
    assert result.p_value == pytest.approx(expected, rel=1e-6)


def test_three_moment_p_value_matches_permutation_test():
    rng = np.random.default_rng(3)
    x, y = rng.normal(size=(2, 150))
    y += 0.2 * x
    centring = np.eye(150) - 1 / 150
    x_kernel, y_kernel = centring @ naive.compute_kernel(x) @ centring, naive.compute_kernel(y)
    permutations = (rng.permutation(150) for _ in range(3000))
    null = np.array(
        [np.vdot(x_kernel, y_kernel[permutation][:, permutation]) / 150 for permutation in permutations]
    )
    result = cc.hsic(x, y)
    assert result.p_value == pytest.approx((null >= result.statistic).mean(), rel=0.25, abs=0.003)


@pytest.mark.parametrize("value_count", [6, 7, 50])
def test_median_distance_matches_all_pairs(value_count):
    values = np.random.default_rng(value_count).normal(size=value_count)
    assert compute_median_distance(values, tolerance=1e-12) ** 2 == pytest.approx(
        np.median(pdist(values[:, None]) ** 2)
    )


def test_median_distance_skips_ties_when_they_are_the_majority():
    assert compute_median_distance(np.array([0.0] * 20 + [3.0] * 2), tolerance=1e-12) == pytest.approx(3)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("null", ["three moments", "gamma"])
@pytest.mark.parametrize("scale", [1e200, 1e-200, 4e307, 1e-310])
def test_hsic_is_scale_invariant(scale, null):
    x, y = np.random.default_rng(0).normal(size=(2, 100))
    y += 0.3 * x
    reference, scaled = (cc.hsic(x * unit, y * unit, null=null) for unit in (1, scale))
    assert (scaled.statistic, scaled.p_value) == pytest.approx((reference.statistic, reference.p_value))


@pytest.mark.filterwarnings("error")
def test_hsic_is_invariant_to_outlier_magnitude():
    x, y = np.random.default_rng(0).normal(size=(2, 100))
    near, far = (cc.hsic(np.r_[outlier, x[1:]], y) for outlier in (1e3, 1.7e308))
    assert far.p_value == pytest.approx(near.p_value)


def test_kernel_factor_stays_accurate_with_heavy_tails():
    values = np.random.default_rng(0).standard_cauchy(20_000)
    factor, central_rows = (
        factorise_median_kernel(values, tolerance=1e-4, max_rank=200),
        np.flatnonzero(np.abs(values) < 5)[:200],
    )
    expected = naive.compute_kernel(
        values[central_rows], compute_median_distance(values, tolerance=1e-9) ** 2
    )
    assert np.abs(factor[central_rows] @ factor[central_rows].T - expected).max() < 1e-3


def test_shift_tests_match_dense_statistics_and_exclude_gaps():
    rng = np.random.default_rng(1)
    residual, series = rng.normal(size=(2, 2300))
    series[[40, 43, 90, 91]] = residual[[40, 43, 90, 91]] = np.nan
    series[150:2100:2] = residual[150:2100:2] = np.nan

    def build_exact_table(values):
        return np.column_stack(
            [values, factorise_gaussian_kernel(values[:, None], tolerance=1e-13, max_rank=99)[0]]
        )

    padded = pad_segments(np.column_stack([residual, series]), 4).T
    tests = run_shift_tests(
        *(build_observed_features(column, build_exact_table) for column in padded), range(-4, 5)
    )
    for index, shift in enumerate(tests.lags):
        residual_times, series_times = naive.find_shifted_pairs(residual, series, shift)
        expected = naive.compute_hsic(
            naive.compute_kernel(residual[residual_times], 1), naive.compute_kernel(series[series_times], 1)
        )
        assert tests.hsic[index] == pytest.approx(expected, rel=1e-8)
        covariance = np.cov(residual[residual_times], series[series_times], bias=True)[0, 1]
        assert tests.correlation[index] == pytest.approx(covariance / np.nanstd(residual) / np.nanstd(series))


def test_low_rank_table_approximates_dense_hsic():
    x, y = np.random.default_rng(2).normal(size=(2, 400))
    y += 0.3 * x**2
    kernels = (
        naive.compute_kernel(compute_rank_table(values)[:, 0], 2 * stats.norm.ppf(0.75) ** 2)
        for values in (x, y)
    )
    assert run_shift_tests(build_observed_features(x), build_observed_features(y), range(1)).hsic[
        0
    ] == pytest.approx(naive.compute_hsic(*kernels), rel=0.02)


def test_only_hsic_detects_quadratic_dependence_at_its_shift():
    x, errors = np.random.default_rng(0).normal(size=(2, 600))
    padded = pad_segments(np.column_stack([naive.delay_series(x, 3) ** 2 + errors, x]), 4).T
    tests = run_shift_tests(*map(build_observed_features, padded), range(-4, 5))
    assert [lag for lag, log_p in zip(tests.lags, tests.log_p[HSIC], strict=True) if log_p < -10] == [3]
    assert tests.log_p[CORRELATION].min() > -10


@pytest.mark.parametrize("sample_noise", NOISE_SAMPLERS.values(), ids=NOISE_SAMPLERS)
def test_false_positive_rate_is_nominal(sample_noise):
    rng = np.random.default_rng(0)
    pairs = (pad_segments(sample_noise(rng, (400, 2)), 4).T for _ in range(200))
    runs = [run_shift_tests(*map(build_observed_features, pair), range(-4, 5)) for pair in pairs]
    for test_name in (HSIC, CORRELATION):
        assert 0.03 < np.mean([run.log_p[test_name] < np.log(0.05) for run in runs]) < 0.07


def test_ljung_box_matches_statsmodels():
    series = naive.filter_ar1(0.15, np.random.default_rng(0).normal(size=300))
    expected = acorr_ljungbox(series, lags=[10], model_df=2)["lb_pvalue"].item()
    assert independence.acorr_ljungbox(series, lags=10, model_df=2).p_value == pytest.approx(expected)


def test_ljung_box_does_not_cross_gaps():
    segments = np.random.default_rng(0).normal(size=(300, 3))
    segments[1:, 0] = segments[:-1, 1]  # each segment repeats the end of the one before
    segments[:, 2] = np.nan
    assert independence.acorr_ljungbox(segments.ravel(), lags=5).p_value > 0.01


def test_only_non_gaussian_values_gain_likelihood():
    rng = np.random.default_rng(0)
    assert compute_non_gaussian_gain(rng.normal(size=2000)) < 1
    # An exponential's entropy is 0.42 below that of a Gaussian with its variance.
    assert 0.2 < compute_non_gaussian_gain(rng.exponential(size=2000)) / 2000 < 0.42
