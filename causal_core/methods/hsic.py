"""HSIC of two samples as the TiMINo paper defines it: on the values, with the median bandwidth."""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaincc

from causal_core.arrays import FloatArray, find_complete_rows
from causal_core.preprocessing.columns import validate_pair
from causal_core.stats.blas import limit_blas_threads
from causal_core.stats.independence import HSIC, build_features, run_shift_tests
from causal_core.stats.kernels import factorise_median_kernel
from causal_core.stats.regression import standardise
from causal_core.validation import InputError

_MIN_ROWS = 6


@dataclass(frozen=True)
class HsicTest:
    """The result of :func:`hsic`.

    Attributes
    ----------
    statistic : float
        n times the biased HSIC estimate.
    p_value : float
        For the null hypothesis of independence.

    Examples
    --------
    >>> x = np.linspace(-1, 1, 200)
    >>> test = hsic(x, np.abs(x))
    >>> test.statistic > 1, test.p_value < 0.001
    (True, True)
    """

    statistic: float
    p_value: float


@limit_blas_threads()
def hsic(
    x: ArrayLike, y: ArrayLike, *, null: Literal["three moments", "gamma"] = "three moments"
) -> HsicTest:
    """Test whether two samples are independent, with the kernel exp(−d² / median d²).

    Parameters
    ----------
    x, y : array-like of shape (n,)
        Rows with a NaN are dropped.
    null : {"three moments", "gamma"}
        The approximation of the null distribution. "gamma" matches two moments, as the TiMINo authors' code
        does, and rejects too often in the far tail.

    Returns
    -------
    HsicTest

    Examples
    --------
    >>> x = np.linspace(-1, 1, 200)
    >>> hsic(x, x**2).p_value < 0.001
    True
    """
    if null not in ("three moments", "gamma"):
        raise InputError(f"null is {null!r}. Give 'three moments' or 'gamma'.")
    values = validate_pair(x, y).values
    values = values[find_complete_rows(values)]
    row_count = len(values)
    if row_count < _MIN_ROWS or (values == values[0]).all(axis=0).any():
        raise InputError(
            f"x and y have {row_count} complete rows. Give at least {_MIN_ROWS} over which both vary."
        )
    factors = [factorise_median_kernel(series, tolerance=1e-12, max_rank=2000) for series in values.T]
    x_features, y_features = (
        build_features(np.column_stack([standardise(series)[0], factor]), np.arange(row_count), row_count)
        for series, factor in zip(values.T, factors, strict=True)
    )
    tests = run_shift_tests(x_features, y_features, range(1))
    statistic = float(tests.hsic[0])
    if null == "gamma":
        return HsicTest(statistic, _compute_gamma_p_value(statistic, factors))
    return HsicTest(statistic, float(np.exp(tests.log_p[HSIC][0])))


def _compute_gamma_p_value(statistic: float, factors: list[FloatArray]) -> float:
    """Approximate the null by a gamma distribution with its mean and variance (Gretton et al. 2008)."""
    n = len(factors[0])
    mean = np.prod([1 - ((factor.sum(axis=0) ** 2).sum() - n) / (n * (n - 1)) for factor in factors])
    variance = 2 * (n - 4) * (n - 5) / ((n - 1) * (n - 2) * (n - 3)) * n
    variance *= np.prod([(np.cov(factor.T) ** 2).sum() for factor in factors])
    return float(gammaincc(mean**2 / variance, statistic * mean / variance))
