"""Conditional independence tests between lagged series, all from one Gram matrix.

Both tests are the F-test of adding the cause to a regression of the effect on the conditions. With linear
terms that is the test of the partial correlation. With a spline for each term it is the test of additive
nonlinear time series models (ANLTSM; Chu and Glymour 2008). The splines are unpenalised, because selecting a
penalty from the data would invalidate the F distribution.
"""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike
from scipy.special import fdtrc

from causal_core.arrays import FloatArray, IndexArray, find_complete_rows
from causal_core.compiled import inner_kernel, kernel
from causal_core.formatting import format_names
from causal_core.methods.lagged_data import MIN_NOISE_VARIANCE, build_deterministic_error
from causal_core.methods.models.splines import build_regression_splines
from causal_core.preprocessing.columns import Columns
from causal_core.stats.regression import standardise
from causal_core.validation import InputError

_MIN_RESIDUAL_DOF = 5
_CHUNK_ROWS = 4096


class RegressionTest:
    """A conditional independence test on nodes with lags up to ``window``.

    Each test uses the rows at which its own nodes are observed. With ``cross_breaks``, all-NaN rows may lie
    between those nodes. Otherwise no window contains such a row.
    """

    def __init__(self, columns: Columns, window: int, *, use_splines: bool, cross_breaks: bool) -> None:
        self.names = columns.names
        values = np.column_stack([standardise(series)[0] for series in columns.values.T])
        bases = (
            np.hstack([build_regression_splines(series) for series in values.T]) if use_splines else values
        )
        self._basis_size = bases.shape[1] // values.shape[1]
        # With time reversed, a row's nodes are contiguous and in the order of their numbers.
        self._reversed_values = bases[::-1].ravel()
        values = values[::-1]
        rows = np.arange(len(values) - window)
        if not cross_breaks:
            rows = find_complete_rows(np.fmax.reduce(values, axis=1), after=window)
        if len(rows) == 0:
            raise InputError(
                f"PCMCI+ needs runs of more than {window} consecutive rows, which is twice max_lag. Give "
                "more rows or a smaller max_lag."
            )
        complete_rows = find_complete_rows(values, after=window)
        self._incomplete_starts = bases.shape[1] * np.setdiff1d(rows, complete_rows, assume_unique=True)
        windows = sliding_window_view(self._reversed_values, (window + 1) * bases.shape[1])
        self._gram = _compute_gram(windows[:: bases.shape[1]], complete_rows)

    def run_batch(self, nodes: ArrayLike) -> tuple[FloatArray, FloatArray]:
        """Test each row of ``nodes``, which holds the conditions, then the cause, then the effect.

        Returns
        -------
        correlations : ndarray of shape (tests,)
            The partial correlation. With splines, the root of the partial R², signed as the linear term.
        p_values : ndarray of shape (tests,)
        """
        nodes = np.asarray(nodes, dtype=np.intp)
        results = np.empty((4, len(nodes)))
        failed_index = _compute_f_statistics(
            self._gram, self._reversed_values, self._incomplete_starts, self._basis_size, nodes, results
        )
        if failed_index >= 0:
            raise self._build_error(nodes[failed_index], *results[1:3, failed_index])
        return results[0], fdtrc(results[1], results[2], results[3])

    def run(self, cause: int, effect: int, conditions: list[int]) -> tuple[float, float]:
        """Return the correlation and the p-value of one test."""
        if self._basis_size == 1 or cause >= len(self.names):
            correlations, p_values = self.run_batch([[*conditions, cause, effect]])
            return correlations.item(), p_values.item()
        # A curve need not be invertible, so a contemporaneous pair is regressed both ways (Bonferroni).
        correlations, p_values = self.run_batch([[*conditions, cause, effect], [*conditions, effect, cause]])
        return correlations[p_values.argmin()].item(), min(2 * p_values.min().item(), 1.0)

    def _build_error(self, nodes: IndexArray, cause_dof: float, residual_dof: float) -> InputError:
        *condition_names, cause, effect = (self.names[node % len(self.names)] for node in nodes)
        if residual_dof < _MIN_RESIDUAL_DOF or not condition_names:
            names = format_names(dict.fromkeys([cause, effect, *condition_names]))
            return InputError(
                f"PCMCI+ has too few rows in which {names} are observed and vary. Give more rows, fewer "
                "series or a smaller max_lag, or leave out a column with many gaps."
            )
        return build_deterministic_error(effect if cause_dof else cause, list(dict.fromkeys(condition_names)))


def _compute_gram(windows: FloatArray, rows: IndexArray) -> FloatArray:
    """Return the Gram matrix of ``windows[rows]`` with a last column of ones."""
    gram = np.zeros((windows.shape[1] + 1,) * 2)
    for start in range(0, len(rows), _CHUNK_ROWS):
        chunk = windows[rows[start : start + _CHUNK_ROWS]]
        gram[:-1, :-1] += chunk.T @ chunk
        gram[-1, :-1] += np.ones(len(chunk)) @ chunk
    gram[:, -1] = gram[-1]
    gram[-1, -1] = len(rows)
    return gram


@kernel
def _compute_f_statistics(
    gram: FloatArray,
    reversed_values: FloatArray,
    incomplete_starts: IndexArray,
    basis_size: int,
    nodes: IndexArray,
    results: FloatArray,
) -> int:
    """Write each test's correlation, two degrees of freedom and F statistic to a column of ``results``.

    Return the index of the first test that has too few rows or no residual variance, or else -1.
    """
    size = 2 + (nodes.shape[1] - 1) * basis_size  # the constant, the regressors' bases and the response
    first_cause_column = size - 1 - basis_size
    columns, factor, row = np.empty(size, np.intp), np.empty((size, size)), np.ones(size)
    columns[0] = len(gram) - 1
    for test in range(len(nodes)):
        for index in range(size - 1):
            columns[index + 1] = nodes[test, index // basis_size] * basis_size + index % basis_size
        for i in range(size):
            for j in range(i + 1):
                factor[i, j] = gram[columns[i], columns[j]]
        for start in incomplete_starts:
            total = 0.0
            for i in range(1, size):
                row[i] = reversed_values[np.uint64(start + columns[i])]
                total += row[i]
            if not np.isnan(total):
                for i in range(np.uint64(size)):
                    for j in range(i + np.uint64(1)):
                        factor[i, j] += row[i] * row[j]
        row_count = factor[0, 0]
        tolerance = MIN_NOISE_VARIANCE * row_count
        _factorise_in_place(factor, tolerance)
        rank = cause_dof = 0
        explained = 0.0
        for i in range(size - 1):
            rank += factor[i, i] > 0
            if i >= first_cause_column and factor[i, i] > 0:
                cause_dof += 1
                explained += factor[-1, i] ** 2
        unexplained, residual_dof = factor[-1, -1] ** 2, row_count - rank
        results[1, test], results[2, test] = cause_dof, residual_dof
        if residual_dof < _MIN_RESIDUAL_DOF or cause_dof == 0 or explained + unexplained <= tolerance:
            return test
        correlation = np.sqrt(explained / (explained + unexplained))
        results[0, test] = np.copysign(correlation, factor[-1, first_cause_column])
        results[3, test] = explained * residual_dof / (max(unexplained, tolerance) * cause_dof)
    return -1


@inner_kernel
def _factorise_in_place(matrix: FloatArray, tolerance: float) -> None:
    """Replace the lower triangle by its Cholesky factor, with zeros for each linearly dependent column."""
    for i in range(np.uint64(len(matrix))):
        for j in range(i + np.uint64(1)):
            remainder = matrix[i, j]
            for k in range(j):
                remainder -= matrix[i, k] * matrix[j, k]
            if j < i:
                matrix[i, j] = remainder / matrix[j, j] if matrix[j, j] > 0 else 0.0
            else:
                matrix[i, i] = np.sqrt(remainder) if remainder > tolerance else 0.0
