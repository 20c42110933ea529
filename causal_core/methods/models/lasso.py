"""The lasso's exact path by least angle regression (LARS; Efron et al. 2004), from a Gram matrix.

scikit-learn's ``LassoLarsIC`` is the reference. Its import takes longer than a verdict on a small file.
"""

import numpy as np
from scipy.linalg import lapack

from causal_core.arrays import FloatArray

_MAX_KNOTS_PER_COLUMN = 10


def fit_adaptive_lasso(gram: FloatArray, row_count: int) -> FloatArray:
    """Fit the adaptive lasso (Zou 2006), with least-squares weights and the penalty selected by BIC.

    Parameters
    ----------
    gram : ndarray of shape (columns + 1, columns + 1)
        The centred Gram matrix of the regressors and, last, the response. It must be positive definite.
    row_count : int

    Returns
    -------
    ndarray of shape (columns,)
        The coefficients. Those of the excluded columns are exactly zero.
    """
    input_gram, products = gram[:-1, :-1], gram[-1, :-1]
    least_squares = np.linalg.solve(input_gram, products)
    noise_variance = (gram[-1, -1] - least_squares @ products) / (row_count - len(products) - 1)
    weights = np.abs(least_squares)
    path = weights * compute_lasso_path(input_gram * weights * weights[:, None], products * weights)
    errors = path - least_squares
    excess_squares = ((errors @ input_gram) * errors).sum(axis=1)
    criteria = excess_squares / noise_variance + np.log(row_count) * np.count_nonzero(path, axis=1)
    return path[criteria.argmin()]


def compute_lasso_path(gram: FloatArray, products: FloatArray) -> FloatArray:
    """Return the coefficients at each knot, from zero to least squares, with shape (knots, columns).

    ``gram`` is XᵀX, of shape (columns, columns), and ``products`` is Xᵀy.
    """
    coefficients, signs = np.zeros((2, len(products)))
    path, penalty = [coefficients], np.abs(products).max()
    for _ in range(_MAX_KNOTS_PER_COLUMN * len(products)):
        active, direction = np.flatnonzero(signs), np.zeros(len(products))
        if len(active):
            direction[active] = lapack.dposv(gram[active][:, active], signs[active])[1]
        correlations, slopes = products - gram @ coefficients, gram @ direction
        # A knot is where a slack reaches 0. An inactive column has two, from its correlation to +penalty and
        # to -penalty. An active column's is its absolute coefficient. Each falls at its rate per unit step.
        slacks = np.where(signs, signs * coefficients, [penalty - correlations, penalty + correlations])
        rates = np.where(signs, -signs * direction, [1 - slopes, 1 + slopes])
        steps = np.divide(slacks, rates, out=np.full(slacks.shape, np.inf), where=rates > 0)
        side, column = divmod(int(steps.argmin()), len(products))
        step = max(steps[side, column], 0.0)
        if step >= penalty:
            path.append(coefficients + penalty * direction)
            break
        coefficients, penalty = coefficients + step * direction, penalty - step
        coefficients[column] = 0.0
        signs[column] = 0 if signs[column] else (1, -1)[side]
        if step > 0:
            path.append(coefficients)
    return np.array(path)
