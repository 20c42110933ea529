"""Linear and additive regression from one Gram matrix, which all fits of a search share.

Each term is linear plus, in the GAM, a penalised spline whose penalty maximises the marginal likelihood.
pyGAM rebuilds its basis for every fit, and one of its grid searches takes ten times as long as a whole
TiMINo run with this model (benchmarks/timino_speed.py).
"""

import math
from itertools import compress

import numpy as np
from scipy.linalg import lapack

from causal_core.arrays import FloatArray, IndexArray
from causal_core.methods.lagged_data import MIN_NOISE_VARIANCE, LaggedData, Term, Terms
from causal_core.methods.models.splines import SPLINE_DEGREE, evaluate_b_splines

SPLINE_COUNT = 16
_MAX_ITERATIONS = 12
_OVER_RELAXATION, _MAX_STEP_EXTENSION = 2.0, 1.5  # the multiple of a step that is added to it, and its limit
_LOG_PENALTY_TOLERANCE = 0.05
_MIN_SPLINE_DOF = 0.05  # a spline with fewer degrees of freedom is dropped, and its term becomes linear
_MIN_COLUMN_DOF = 0.02  # the search for the penalties omits weaker columns, and the fit does not
_MIN_PENALTY = 1e-9
_MIN_PARALLEL_SIZE = 200_000  # rows × terms


class AdditiveModel:
    """A linear model or, with ``use_splines``, a GAM.

    Attributes
    ----------
    bases : list of ndarray of shape (padded times, basis_size)
        Each series' basis: its values first, and then any splines. Missing rows are zero.
    gram : ndarray of shape (terms × basis_size, terms × basis_size)
    """

    def __init__(self, data: LaggedData, *, use_splines: bool) -> None:
        self.name = "GAM" if use_splines else "linear"
        self.data = data
        self.is_slow = len(data.rows) * len(data.terms) > _MIN_PARALLEL_SIZE
        if use_splines:
            self.bases = [_build_penalised_basis(series) for series in data.values.T]
            self.gram = data.compute_gram(self.bases)
        else:
            self.bases = [np.nan_to_num(series[:, None]) for series in data.values.T]
            self.gram = data.gram
        self.basis_size = self.bases[0].shape[1]

    def fit(self, target: int, terms: Terms) -> AdditiveFit:
        """Regress the series with index ``target`` on ``terms``."""
        return AdditiveFit(self, target, terms)


class AdditiveFit:
    """A ``Fit`` of an ``AdditiveModel``."""

    def __init__(self, model: AdditiveModel, target: int, terms: Terms) -> None:
        self.terms = terms
        self._model, self._data = model, model.data
        self._response_term = Term(target, 0)
        self._response_column = model.basis_size * self._data.get_term_index(self._response_term)
        self._linear_columns = {term: model.basis_size * self._data.get_term_index(term) for term in terms}
        self._penalties = dict.fromkeys(terms, 1.0) if model.basis_size > 1 else {}
        self._optimise_penalties()
        self._columns, self._cholesky, _ = self._factorise_gram(terms)
        self._coefficients = self._solve_coefficients(model.gram[self._response_column, self._columns])
        response = self._data.take_column(self._response_term)
        self.residuals = response - response.mean() - self._compute_fitted_values(self._coefficients)

    def compute_deviance(self, terms: Terms) -> float:
        """Return −2 log marginal likelihood, up to a constant, of a subset of the terms."""
        _, cholesky, ridge = self._factorise_gram(terms)
        pivots = cholesky.diagonal() ** 2
        row_count = len(self._data.rows)
        deviance = row_count * math.log(max(pivots[-1] / row_count, MIN_NOISE_VARIANCE))
        if len(ridge):
            # The splines' log determinant, and AIC's 2 for each penalty estimated from the data.
            penalty_count = len(ridge) / (self._model.basis_size - 1)
            deviance += np.log(pivots[: len(ridge)] / ridge).sum() + 2 * penalty_count
        return float(deviance)

    def smooth_response(self, response: FloatArray) -> FloatArray:
        """Return the centred fitted values for another ``response``, with the same penalties."""
        products = self._compute_products(response - response.mean())
        return self._compute_fitted_values(self._solve_coefficients(products))

    def compute_partial_effect(self, term: Term, rows: IndexArray) -> FloatArray:
        """Return the fitted function of ``term`` at ``rows``."""
        coefficients = self._coefficients[self._data.get_term_index(term)]
        return self._get_basis(term)[self._data.rows[rows] - self._data.padding] @ coefficients

    def compute_partial_gram(self, columns: FloatArray) -> FloatArray:
        """Return the Gram matrix of ``columns`` and, last, the response, with the terms partialled out.

        ``columns`` has shape (rows, columns). The penalties are fixed, so the inner product is that of
        generalised least squares in the mixed model whose random effects are the splines.
        """
        table = np.column_stack([columns, self._data.take_column(self._response_term)])
        table -= table.mean(axis=0)
        products = self._compute_products(table)
        coordinates = lapack.dtrtrs(self._cholesky[:-1, :-1], products, lower=True)[0]
        return table.T @ table - coordinates.T @ coordinates

    @property
    def effective_dof(self) -> float:
        """The effective number of coefficients, including the constant."""
        spline_dofs, _ = self._compute_spline_statistics(*self._factorise_gram(self.terms))
        return 1 + len(self.terms) + float(spline_dofs.sum())

    def _get_basis(self, term: Term) -> FloatArray:
        """Return a view of the lagged basis of ``term``, without the outer padding."""
        start, stop = self._data.padding - term.lag, len(self._data.values) - self._data.padding - term.lag
        return self._model.bases[term.series][start:stop]

    def _compute_products(self, centred: FloatArray) -> FloatArray:
        """Return the regressors' inner products with ``centred``, of shape (rows,) or (rows, columns)."""
        padded = np.zeros((len(self._data.values) - 2 * self._data.padding, *centred.shape[1:]))
        padded[self._data.rows - self._data.padding] = centred
        products = np.zeros((len(self._model.gram), *centred.shape[1:]))
        for term, start in self._linear_columns.items():
            products[start : start + self._model.basis_size] = self._get_basis(term).T @ padded
        return products[self._columns]

    def _compute_fitted_values(self, coefficients: FloatArray) -> FloatArray:
        total = np.zeros(len(self._data.values) - 2 * self._data.padding)
        for term in self.terms:
            total += self._get_basis(term).dot(coefficients[self._data.get_term_index(term)])
        fitted = total[self._data.rows - self._data.padding]
        return fitted - fitted.mean()

    def _factorise_gram(
        self, terms: Terms, min_dof: float = 0.0
    ) -> tuple[IndexArray, FloatArray, FloatArray]:
        """Factorise the penalised Gram matrix of the spline columns, the linear columns and the response.

        Return the regressors' column indices, the lower Cholesky factor and each spline column's penalty.
        The response comes last, so the last pivot is the penalised residual sum of squares. A spline column
        is omitted if its penalty bounds its degrees of freedom below ``min_dof``.
        """
        basis_size = self._model.basis_size
        spline_terms = [term for term in terms if term in self._penalties]
        starts = np.array([self._linear_columns[term] for term in spline_terms], dtype=np.intp)
        spline_columns = (starts[:, None] + np.arange(1, basis_size)).ravel()
        ridge = np.array([self._penalties[term] for term in spline_terms]).repeat(basis_size - 1)
        if min_dof:
            is_kept = self._model.gram[spline_columns, spline_columns] >= min_dof * ridge
            spline_columns, ridge = spline_columns[is_kept], ridge[is_kept]
        linear_columns = [self._linear_columns[term] for term in terms]
        indices = np.concatenate([spline_columns, [*linear_columns, self._response_column]])
        gram = self._model.gram.take(indices, axis=0).take(indices, axis=1)
        diagonal = gram.ravel()[:: len(indices) + 1]  # a writable view
        diagonal[: len(ridge)] += ridge
        # An exact fit must not abort the factorisation: the caller reports it with the series' name.
        diagonal[-1] += MIN_NOISE_VARIANCE
        return indices[:-1], lapack.dpotrf(gram.T, lower=True, overwrite_a=True)[0], ridge

    def _solve_coefficients(self, products: FloatArray) -> FloatArray:
        """Solve the normal equations, to shape (all terms of the data, basis_size)."""
        coefficients = np.zeros(len(self._model.gram))
        if self.terms:
            coefficients[self._columns] = lapack.dpotrs(self._cholesky[:-1, :-1], products, lower=True)[0]
        return coefficients.reshape(-1, self._model.basis_size)

    def _compute_spline_statistics(
        self, columns: IndexArray, cholesky: FloatArray, ridge: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return each spline's effective degrees of freedom and its sum of squared coefficients.

        The arguments are the result of ``_factorise_gram`` for all terms.
        """
        if not self._penalties:
            return np.zeros(0), np.zeros(0)
        inverse = lapack.dtrtri(cholesky[:-1, :-1], lower=True)[0][:, : len(ridge)]
        column_dofs = 1 - ridge * np.einsum("ij,ij->j", inverse, inverse)
        squared_coefficients = (cholesky[-1, :-1] @ inverse) ** 2
        term_indices = columns[: len(ridge)] // self._model.basis_size
        spline_indices = [self._data.get_term_index(term) for term in self._penalties]
        spline_dofs, squared_norms = (
            np.bincount(term_indices, values, len(self._data.terms))[spline_indices]
            for values in (column_dofs, squared_coefficients)
        )
        return spline_dofs, squared_norms

    def _optimise_penalties(self) -> None:
        """Maximise the marginal likelihood by MacKay's fixed-point iteration, with over-relaxation.

        The penalty of a nearly linear term grows slowly, and each iteration is cubic in the number of
        splines left. So a log penalty's step is multiplied for as long as it keeps its sign.
        """
        previous_steps = np.ones(len(self._penalties))
        for _ in range(_MAX_ITERATIONS):
            if not self._penalties:
                return
            columns, cholesky, ridge = self._factorise_gram(self.terms, _MIN_COLUMN_DOF)
            spline_dofs, squared_norms = self._compute_spline_statistics(columns, cholesky, ridge)
            noise_variance = cholesky[-1, -1] ** 2 / (len(self._data.rows) - len(self.terms))
            penalties = np.array(list(self._penalties.values()))
            fixed_points = noise_variance * spline_dofs / np.maximum(squared_norms, 1e-300)
            steps = np.log(np.maximum(fixed_points, _MIN_PENALTY) / penalties)
            extensions = np.clip(_OVER_RELAXATION * steps, 0, _MAX_STEP_EXTENSION) * (previous_steps > 0)
            updated = penalties * np.exp(steps + extensions)
            is_kept = spline_dofs > _MIN_SPLINE_DOF
            self._penalties = dict(compress(zip(self._penalties, updated, strict=True), is_kept))
            previous_steps = steps[is_kept]
            if np.abs(steps).max() < _LOG_PENALTY_TOLERANCE:
                return


def build_spline_basis(values: FloatArray) -> FloatArray:
    """Evaluate cubic B-splines with uniform knots over ``values``, to shape (values, SPLINE_COUNT)."""
    positions = (values - values.min()) / np.ptp(values) * (SPLINE_COUNT - SPLINE_DEGREE)
    knots = np.arange(-SPLINE_DEGREE, SPLINE_COUNT + 1, dtype=float)
    return evaluate_b_splines(positions, knots)


def _build_penalised_basis(series: FloatArray) -> FloatArray:
    """Return the standardised series and its P-splines, reparameterised so that the penalty is a ridge."""
    observed = ~np.isnan(series)
    values = series[observed]
    differences = np.diff(np.eye(SPLINE_COUNT), 2)
    eigenvalues, eigenvectors = np.linalg.eigh(differences @ differences.T)
    # The first two eigenvectors span the linear functions, which are unpenalised.
    splines = build_spline_basis(values) @ (eigenvectors[:, 2:] / np.sqrt(eigenvalues[2:]))
    splines -= splines.mean(axis=0) + np.outer(values, values @ splines / len(values))
    basis = np.zeros((len(series), SPLINE_COUNT - 1))
    basis[observed] = np.column_stack([values, splines])
    return basis
