"""Slow reference implementations for the optimised code, and small data sets with a known graph."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.spatial.distance import pdist
from scipy.stats import chi2
from statsmodels.api import OLS, add_constant

import causal_core as cc


def compute_kernel(values, squared_bandwidth=None):
    squared_bandwidth = squared_bandwidth or np.median(pdist(values[:, None], "sqeuclidean"))
    return np.exp(-(np.subtract.outer(values, values) ** 2) / squared_bandwidth)


def centre_kernel(kernel):
    return kernel - kernel.mean(axis=0) - kernel.mean(axis=1)[:, None] + kernel.mean()


def compute_hsic(x_kernel, y_kernel):
    """Return n times the biased HSIC estimate."""
    centring = np.eye(len(x_kernel)) - 1 / len(x_kernel)
    return np.trace(x_kernel @ centring @ y_kernel @ centring) / len(x_kernel)


def compute_gamma_moments(x_kernel, y_kernel):
    """Return the mean and the variance of n × HSIC under independence."""
    n = len(x_kernel)
    off_diagonal = ~np.eye(n, dtype=bool)
    squares = [(centre_kernel(kernel) ** 2).sum() / (n - 1) ** 2 for kernel in (x_kernel, y_kernel)]
    variance = 2 * n * (n - 4) * (n - 5) / ((n - 1) * (n - 2) * (n - 3)) * squares[0] * squares[1]
    return (1 - x_kernel[off_diagonal].mean()) * (1 - y_kernel[off_diagonal].mean()), variance


def compute_hsic_p_value(x, y):
    """Approximate the null by Pearson's three-moment χ², from the dense centred kernel matrices."""
    kernels = [centre_kernel(compute_kernel(values)) / len(x) for values in (x, y)]
    traces = [
        (kernel.trace(), np.vdot(kernel, kernel), np.vdot(kernel @ kernel, kernel)) for kernel in kernels
    ]
    first_trace, second_trace, third_trace = np.prod(traces, axis=0)
    dof = second_trace**3 / third_trace**2
    statistic = len(x) * np.vdot(*kernels)
    return chi2.sf(dof + (statistic - first_trace) * np.sqrt(dof / second_trace), dof)


def find_shifted_pairs(residual, series, shift):
    """Return the times t and t − shift that no gap in ``series`` separates."""
    pairs = []
    for time in range(len(series)):
        low, high = sorted((time, time - shift))
        is_in_range = low >= 0 and high < len(series)
        if is_in_range and not np.isnan(residual[time]) and not np.isnan(series[low : high + 1]).any():
            pairs.append((time, time - shift))
    return np.array(pairs).T


def filter_ar1(coefficient, innovations):
    return lfilter([1], [1, -coefficient], innovations)


def delay_series(values, lag):
    return np.concatenate([np.zeros(lag), values[: len(values) - lag]])


def simulate_equations(equations, *, L, seed=0):
    """Simulate a system whose equations are separated by semicolons."""
    return cc.simulate(cc.parse_system(equations.replace(";", "\n")), L=L, seed=seed)


def simulate_pair(seed, *, rows=800, lag=1, effect=lambda x: 0.7 * x):
    """Simulate two AR(1) series in which X drives Y."""
    noise = np.random.default_rng(seed).normal(size=(2, rows))
    x = filter_ar1(0.6, noise[0])
    return pd.DataFrame({"X": x, "Y": filter_ar1(0.4, effect(delay_series(x, lag)) + noise[1])})


def simulate_skewed_network(seed):
    """Simulate A → B at lag 0, B → C at lag 1 and an independent D, with exponential noise."""
    noise = np.random.default_rng(seed).exponential(size=(4, 600)) - 1
    a = filter_ar1(0.5, noise[0])
    b = filter_ar1(0.3, 0.3 * a + noise[1])
    c = filter_ar1(-0.4, 0.12 * delay_series(b, 1) + noise[2])
    return pd.DataFrame({"A": a, "B": b, "C": c, "D": filter_ar1(0.6, noise[3])})


def run_algorithm_1(frame, max_lag, alpha=0.05):
    """Run TiMINo-linear as the paper states it. Return the edges or None, and the first round's p-values."""
    max_shift = max(max_lag, 4)

    def compute_p_value(target, inputs, tested_names):
        def fit_order(order):
            columns = [frame[target].shift(lag) for lag in range(1, order + 1)]
            columns += [frame[name].shift(lag) for name in inputs for lag in range(order + 1)]
            design = add_constant(pd.concat(columns, axis=1)[max_lag:].to_numpy())
            return OLS(frame[target][max_lag:], design).fit()

        residuals = min(map(fit_order, range(1, max_lag + 1)), key=lambda fit: fit.aic).resid
        samples = [
            pd.concat([residuals, frame[name].shift(shift)], axis=1).dropna().to_numpy().T
            for name in tested_names
            for shift in range(-max_shift, max_shift + 1)
        ]
        return len(samples) * min(compute_hsic_p_value(*sample) for sample in samples)

    remaining, sinks, rounds = list(frame), [], []
    while len(remaining) > 1:
        others = {name: [other for other in remaining if other != name] for name in remaining}
        rounds.append({name: compute_p_value(name, others[name], others[name]) for name in remaining})
        sinks.append(max(remaining, key=rounds[-1].get))
        if rounds[-1][sinks[-1]] < alpha:
            return None, rounds[0]
        remaining.remove(sinks[-1])
    causal_order, edges = remaining + sinks[::-1], set()
    for position, name in enumerate(causal_order):
        parents = predecessors = causal_order[:position]
        for parent in predecessors:
            reduced = [other for other in parents if other != parent]
            if compute_p_value(name, reduced, predecessors) >= alpha:
                parents = reduced
        edges |= {(parent, name) for parent in parents}
    return edges, rounds[0]
