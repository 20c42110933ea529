"""Gaussian process regression, with a squared exponential kernel that has one length scale per input.

Short series use scikit-learn's exact posterior, and long ones a low-rank factor of the same kernel.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cho_factor, cho_solve, lapack, solve_triangular
from scipy.optimize import minimize
from scipy.spatial.distance import cdist
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import RBF, ConstantKernel

from causal_core.arrays import FloatArray, IndexArray
from causal_core.methods.lagged_data import LaggedData, Term, Terms
from causal_core.methods.models.regressor import build_profile_inputs
from causal_core.parallel import raise_if_cancelled
from causal_core.stats.kernels import factorise_gaussian_kernel

_MAX_EXACT_ROWS = 600
_MAX_TUNING_ROWS = 400
_MAX_RANK = 500
# For standardised data.
_LOG_LENGTH_BOUNDS = np.log([0.05, 1e3])
_LOG_SIGNAL_BOUNDS = np.log([1e-4, 1e3])
_LOG_NOISE_BOUNDS = np.log([1e-6, 2.0])


@dataclass(frozen=True)
class Hyperparameters:
    """The kernel's parameters. ``length_scales`` has shape (inputs,)."""

    length_scales: FloatArray
    signal_variance: float
    noise_variance: float


class GaussianProcessModel:
    """A ``Model`` that tunes a kernel for each fit."""

    name = "GP"
    is_slow = True

    def __init__(self, data: LaggedData) -> None:
        self.data = data

    def fit(self, target: int, terms: Terms) -> GaussianProcessFit:
        """Regress the series with index ``target`` on ``terms``."""
        return GaussianProcessFit(self.data, target, terms)


class GaussianProcessFit:
    """A ``Fit`` whose hyperparameters are tuned on a fixed random sample of the rows."""

    def __init__(self, data: LaggedData, target: int, terms: Terms) -> None:
        self.terms = terms
        response = data.take_column(Term(target, 0))
        self._inputs, self._response = data.build_matrix(terms), response - response.mean()
        sample = np.random.default_rng(0).permutation(len(response))[:_MAX_TUNING_ROWS]
        self._hyperparameters = optimise_hyperparameters(self._inputs[sample], self._response[sample])
        posterior = self._compute_posterior(terms)
        self._deviances = {terms: posterior.deviance}
        self.residuals = self._response - posterior.smooth_response(self._response)

    def compute_deviance(self, terms: Terms) -> float:
        """Return −2 log marginal likelihood, up to a constant, of a subset of the terms."""
        if terms not in self._deviances:
            self._deviances[terms] = self._compute_posterior(terms).deviance
        return self._deviances[terms]

    def smooth_response(self, response: FloatArray) -> FloatArray:
        """Return the posterior mean for another ``response``, after centring it."""
        return self._compute_posterior(self.terms).smooth_response(response - response.mean())

    def compute_partial_effect(self, term: Term, rows: IndexArray) -> FloatArray:
        """Return the posterior mean at ``rows``, with the other inputs at their medians."""
        inputs = build_profile_inputs(self._inputs, self.terms.index(term), rows)
        return self._compute_posterior(self.terms).predict(inputs)

    def _compute_posterior(self, terms: Terms) -> ExactPosterior | LowRankPosterior:
        """Compute the posterior without caching it: a search keeps many fits, and a posterior is large."""
        indices = [self.terms.index(term) for term in terms]
        length_scales = self._hyperparameters.length_scales[indices]
        hyperparameters = replace(self._hyperparameters, length_scales=length_scales)
        is_exact = bool(terms) and len(self._response) <= _MAX_EXACT_ROWS
        posterior_class = ExactPosterior if is_exact else LowRankPosterior
        return posterior_class(self._inputs[:, indices], self._response, hyperparameters)


class ExactPosterior:
    """scikit-learn's posterior, given ``inputs`` of shape (rows, inputs) and a centred ``response``."""

    def __init__(self, inputs: FloatArray, response: FloatArray, hyperparameters: Hyperparameters) -> None:
        kernel = ConstantKernel(hyperparameters.signal_variance) * RBF(hyperparameters.length_scales)
        self._noise_variance = hyperparameters.noise_variance
        self._regressor = GaussianProcessRegressor(kernel, alpha=self._noise_variance, optimizer=None)
        self._regressor.fit(inputs, response)
        log_determinant = 2 * np.log(self._regressor.L_.diagonal()).sum()
        self.deviance = _compute_deviance(response @ self._regressor.alpha_, log_determinant, len(response))

    def smooth_response(self, response: FloatArray) -> FloatArray:
        """Return the posterior mean for ``response`` at the training inputs."""
        return response - self._noise_variance * cho_solve((self._regressor.L_, True), response)

    def predict(self, inputs: FloatArray) -> FloatArray:
        """Return the posterior mean at new ``inputs``."""
        return self._regressor.predict(inputs)


class LowRankPosterior:
    """The Nyström approximation, with the pivots of a Cholesky factorisation as inducing points."""

    def __init__(self, inputs: FloatArray, response: FloatArray, hyperparameters: Hyperparameters) -> None:
        self._scales = np.sqrt(2) * hyperparameters.length_scales
        ridge = hyperparameters.noise_variance / hyperparameters.signal_variance
        points = inputs / self._scales
        self._basis, pivots = factorise_gaussian_kernel(
            points, tolerance=min(1e-3 * ridge, 1e-3), max_rank=_MAX_RANK
        )
        self._inducing_points = points[pivots]
        self._cholesky = cho_factor(self._basis.T @ self._basis + ridge * np.eye(len(pivots)))
        weights = cho_solve(self._cholesky, response @ self._basis)
        self._inducing_weights = solve_triangular(self._basis[pivots], weights, lower=True, trans="T")
        log_determinant = np.log(self._cholesky[0].diagonal() ** 2 / ridge).sum()
        quadratic_form = response @ (response - self._basis @ weights)
        self.deviance = _compute_deviance(quadratic_form, log_determinant, len(response))

    def smooth_response(self, response: FloatArray) -> FloatArray:
        """Return the posterior mean for ``response`` at the training inputs."""
        return self._basis @ cho_solve(self._cholesky, response @ self._basis)

    def predict(self, inputs: FloatArray) -> FloatArray:
        """Return the posterior mean at new ``inputs``."""
        squared_distances = cdist(inputs / self._scales, self._inducing_points, "sqeuclidean")
        return np.exp(-squared_distances) @ self._inducing_weights


def optimise_hyperparameters(inputs: FloatArray, response: FloatArray) -> Hyperparameters:
    """Maximise the marginal likelihood of ``response`` given ``inputs``, of shape (rows, inputs).

    scikit-learn's optimiser finds the same kernel, but builds an n × n gradient for every input.
    """
    input_count = inputs.shape[1]
    initial = np.log([1 + np.sqrt(input_count)] * input_count + [1.0, 0.1])
    bounds = [_LOG_LENGTH_BOUNDS] * input_count + [_LOG_SIGNAL_BOUNDS, _LOG_NOISE_BOUNDS]
    result = minimize(
        compute_negative_log_evidence,
        initial,
        (inputs, response),
        "L-BFGS-B",
        jac=True,
        bounds=bounds,
        tol=1e-5,
    )
    *length_scales, signal_variance, noise_variance = np.exp(result.x)
    return Hyperparameters(np.array(length_scales), signal_variance, noise_variance)


def compute_negative_log_evidence(
    log_parameters: FloatArray, inputs: FloatArray, response: FloatArray
) -> tuple[float, FloatArray]:
    """Return the negative log marginal likelihood per row, up to a constant, and its gradient.

    ``log_parameters`` holds the logarithms of the length scales, the signal variance and the noise variance.
    """
    raise_if_cancelled()
    points = inputs / np.exp(log_parameters[:-2])
    signal_variance, noise_variance = np.exp(log_parameters[-2]), np.exp(log_parameters[-1])
    # The floor keeps subnormal numbers, which are very slow, out of the factorisation.
    covariance = signal_variance * np.exp(np.maximum(-0.5 * cdist(points, points, "sqeuclidean"), -50))
    cholesky = lapack.dpotrf(covariance + noise_variance * np.eye(len(points)), lower=True)[0]
    weights = lapack.dpotrs(cholesky, response, lower=True)[0]
    value = response @ weights / 2 + np.log(cholesky.diagonal()).sum()
    # Rasmussen and Williams (2006), equation 5.9: each derivative is tr((K⁻¹ − ααᵀ) ∂K) / 2.
    lower_inverse = lapack.dpotri(cholesky, lower=True)[0]
    inverse = lower_inverse + lower_inverse.T - np.diag(lower_inverse.diagonal())
    sensitivity = inverse - np.outer(weights, weights)
    weighted = sensitivity * covariance
    length_gradient = weighted.sum(axis=0) @ points**2 - ((weighted @ points) * points).sum(axis=0)
    gradient = np.array([*length_gradient, weighted.sum() / 2, noise_variance * sensitivity.trace() / 2])
    return value / len(points), gradient / len(points)


def _compute_deviance(quadratic_form: float, log_determinant: float, row_count: int) -> float:
    """Return −2 log marginal likelihood, profiled over a common scale of the signal and the noise."""
    return float(row_count * np.log(quadratic_form / row_count) + log_determinant)
