"""Trace Experiment 3's errors: count how often Algorithm 1 first prefers Y to the true sink, Z.

python benchmarks/timino_sink_choice.py [--runs 100]

The rows vary the regression, down to the true noise. The columns vary the independence test.
"""

import argparse
from collections import Counter

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform
from scipy.stats import gamma

from causal_core.methods.lagged_data import LaggedData, Term
from causal_core.methods.models import create_model
from causal_core.preprocessing.columns import validate_columns
from causal_core.stats.independence import CORRELATION, HSIC, build_value_features, run_shift_tests
from causal_core.studies.timino_experiments import generate_dataset

SHIFTS = range(-4, 5)
X, Y, Z = range(3)


def compute_true_noise(data, target):
    """Return the noise of the equation of Y or Z."""
    present, past = data.raw_values[data.rows], data.raw_values[data.rows - 1]
    drive = (past[:, X] - 1) ** 2 if target == Y else 0.5 * np.cos(past[:, Y]) + np.sin(past[:, Y])
    return present[:, target] - 0.4 * past[:, target] - drive


def build_centred_kernel(values):
    """Return the centred Gaussian kernel matrix, with the median bandwidth."""
    distances = pdist(values.reshape(len(values), -1), "sqeuclidean")
    kernel = np.exp(-squareform(distances / np.median(distances)).astype(np.float32))
    kernel -= kernel.mean(axis=0)
    return kernel - kernel.mean(axis=1, keepdims=True)


def compute_gamma_p(first, second):
    """Return the least p-value over the shifts, from the two-moment gamma null."""
    n = len(first)
    mean, variance = (
        first.trace() * second.trace() / n**2,
        2 * np.vdot(first, first) * np.vdot(second, second) / n**4,
    )
    statistics = []
    for shift in SHIFTS:
        later, earlier = slice(max(shift, 0), n + min(shift, 0)), slice(max(-shift, 0), n - max(shift, 0))
        statistics.append(
            np.einsum("ij,ij", first[later, later], second[earlier, earlier]) / (n - abs(shift))
        )
    return gamma.sf(max(statistics), mean**2 / variance, scale=variance / mean)


def score_independence(data, target, residuals):
    """Return each test's least p-value, or its logarithm, against the other two series."""
    others = [series for series in (X, Y, Z) if series != target]
    features = build_value_features(data.scatter_rows(residuals))
    tests = [
        run_shift_tests(features, build_value_features(data.values[:, other]), SHIFTS) for other in others
    ]
    kernel, values = build_centred_kernel(residuals), data.raw_values[data.rows][:, others]
    return {
        "HSIC, our null": min(test.log_p[HSIC].min() for test in tests),
        "HSIC, gamma null": min(compute_gamma_p(kernel, build_centred_kernel(series)) for series in values.T),
        "HSIC, both series jointly": compute_gamma_p(kernel, build_centred_kernel(values)),
        CORRELATION: min(test.log_p[CORRELATION].min() for test in tests),
    }


def main():
    """Print the number of wrong choices for each regression and test."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    counts = Counter()
    for seed in range(parser.parse_args().runs):
        frame, _ = generate_dataset(3, seed)
        data = LaggedData(validate_columns(frame[["X", "Y", "Z"]]), 2, min_padding=SHIFTS[-1])
        for source in ("gam", "pygam", "true noise"):
            scores = {}
            for target in (Y, Z):
                if source == "true noise":
                    residuals = compute_true_noise(data, target)
                else:
                    terms = tuple(term for term in data.terms if term != Term(target, 0))
                    residuals = create_model(source, data).fit(target, terms).residuals
                scores[target] = score_independence(data, target, residuals)
            for test, score in scores[Y].items():
                counts[source, test] += int(score > scores[Z][test])
    print(pd.Series(counts).unstack().to_string())


if __name__ == "__main__":
    main()
