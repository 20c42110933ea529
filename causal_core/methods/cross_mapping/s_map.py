"""The S-map test of nonlinearity (Sugihara 1994): local linear forecasts against a global one."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from causal_core.arrays import select_complete_window
from causal_core.methods.cross_mapping import wording
from causal_core.methods.cross_mapping.embedding_selection import EmbeddingChoice, select_embedding
from causal_core.methods.cross_mapping.inputs import validate_series
from causal_core.methods.cross_mapping.local_linear import solve_local_linear
from causal_core.methods.cross_mapping.scaling import compute_pearson, standardize_series
from causal_core.plottable import Plottable
from causal_core.stats.batch_means import compute_loss_p_value
from causal_core.stats.blas import limit_blas_threads

THETAS = (0.0, 0.25, 0.5, 1.0, 2.0, 3.0, 4.0, 6.0, 8.0)
_MAX_ROWS = 1000


@dataclass(frozen=True)
class SMap(Plottable):
    """The result of :func:`s_map`.

    Attributes
    ----------
    skills : Series
        The forecast's ρ for each θ. θ = 0 is a global linear model.
    theta : float
        The θ with the least mean squared error.
    p_value : float
        The one-sided p-value of its reduction in squared error relative to θ = 0.

    Examples
    --------
    >>> import causal_core as cc
    >>> series = cc.simulate("coupled_logistic", L=300).X
    >>> result = cc.s_map(series, cc.choose_embedding(series))
    >>> bool(result.skills[result.theta] > result.skills[0.0])
    True
    """

    skills: pd.Series = field(repr=False, compare=False)
    theta: float
    p_value: float

    @property
    def nonlinear(self) -> bool:
        """Whether local forecasts are better than the global one, at the 5% level."""
        return self.p_value < 0.05

    def __str__(self) -> str:
        return wording.describe_s_map(self)


@limit_blas_threads()
def s_map(series: ArrayLike, choice: EmbeddingChoice | int | None = None) -> SMap:
    """Test for nonlinearity, by forecasting each point with a locally weighted linear model of the others.

    The weights are exp(−θ × distance / mean distance).

    Parameters
    ----------
    series : array-like of shape (L,)
        NaN marks a gap. Up to 1000 complete rows are used.
    choice : EmbeddingChoice or int, optional
        The embedding and the forecast horizon, from :func:`choose_embedding`. An integer fixes only E. By
        default, all are selected.

    Returns
    -------
    SMap

    Examples
    --------
    >>> import causal_core as cc
    >>> series = cc.simulate("coupled_logistic", L=300).X
    >>> s_map(series).nonlinear
    True
    """
    measurements = validate_series(series)
    if not isinstance(choice, EmbeddingChoice):
        choice = select_embedding(measurements).apply_overrides(choice, None, None)
    values = standardize_series(select_complete_window(measurements, _MAX_ROWS)).values
    embedding = replace(choice.embedding, lag=choice.horizon)
    times = np.sort(embedding.find_valid_times(values))
    targets = values[times + embedding.lag]
    training_mask = np.abs(times[:, None] - times) > embedding.exclusion
    vectors = embedding.build_vectors(values, times)
    forecasts, _ = solve_local_linear(vectors, vectors, targets, THETAS, training_mask)
    squared_errors = (forecasts - targets) ** 2
    best_index = int(squared_errors.mean(axis=1).argmin())
    p_value = compute_loss_p_value(squared_errors[best_index], squared_errors[0])
    skills = [compute_pearson(targets, theta_forecasts) for theta_forecasts in forecasts]
    return SMap(pd.Series(skills, pd.Index(THETAS, name="theta")), THETAS[best_index], p_value)
