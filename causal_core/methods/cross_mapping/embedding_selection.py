"""Selection of E and τ by simplex self-forecast, and of the exclusion radius by autocorrelation."""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.fft import irfft, next_fast_len, rfft

from causal_core.arrays import FloatArray, find_complete_rows, select_complete_window
from causal_core.methods.cross_mapping import wording
from causal_core.methods.cross_mapping.inputs import validate_series
from causal_core.methods.cross_mapping.manifold import Embedding, Manifold
from causal_core.methods.cross_mapping.scaling import standardize_series
from causal_core.plottable import Plottable
from causal_core.stats.lags import find_max_window_length

_MAX_CANDIDATE_E = 8
_MAX_ROWS = 2000
# A smaller E is preferred if its forecast error, 1 − ρ, exceeds the minimum by at most this fraction of it,
# up to the absolute limit.
_RELATIVE_ERROR_TOLERANCE, _MAX_ERROR_TOLERANCE = 0.1, 0.02


@dataclass(frozen=True)
class EmbeddingChoice(Plottable):
    """The result of :func:`choose_embedding`.

    Attributes
    ----------
    embedding : Embedding
        The selected ``E``, ``tau`` and ``exclusion``.
    horizon : int
        The forecast horizon, in time steps.
    skill : float
        The forecast's ρ in the selected embedding.
    curves : DataFrame
        ρ, with a row for each E and a column for each τ.

    Examples
    --------
    >>> import causal_core as cc
    >>> choice = cc.choose_embedding(cc.simulate("coupled_logistic").X)
    >>> choice.horizon, choice.curves.shape
    (1, (8, 1))
    """

    embedding: Embedding
    horizon: int
    skill: float
    curves: pd.DataFrame = field(repr=False, compare=False)

    def apply_overrides(self, E: int | None, tau: int | None, exclusion: int | None) -> EmbeddingChoice:
        """Return a copy with the parameters that are not None. ``E`` alone gets its own best τ."""
        embedding = self.embedding
        if E is not None:
            embedding = replace(embedding, E=E, tau=1)
            if embedding.E in self.curves.index:
                embedding = replace(embedding, tau=int(self.curves.loc[embedding.E].idxmax()))
        if tau is not None:
            embedding = replace(embedding, tau=tau)
        if exclusion is not None:
            embedding = replace(embedding, exclusion=exclusion)
        return replace(self, embedding=embedding)

    def __str__(self) -> str:
        return wording.describe_embedding_choice(self)


def choose_embedding(series: ArrayLike) -> EmbeddingChoice:
    """Select the smallest embedding in which a series forecasts itself about as well as in any.

    E is at least 2, which leaves a dimension for a driver.

    Parameters
    ----------
    series : array-like of shape (L,)
        NaN marks a gap. Up to 2000 complete rows are used.

    Returns
    -------
    EmbeddingChoice

    Examples
    --------
    >>> import causal_core as cc
    >>> choice = choose_embedding(cc.simulate("coupled_logistic").X)
    >>> choice.embedding.E, choice.embedding.tau
    (2, 1)
    """
    return select_embedding(validate_series(series))


def select_embedding(series: FloatArray) -> EmbeddingChoice:
    """Run :func:`choose_embedding` on a validated series of shape (rows,)."""
    series = select_complete_window(series, _MAX_ROWS)
    scaled, decorrelation_time = standardize_series(series), estimate_decorrelation_time(series)
    max_window = find_max_window_length(series, len(series) // 4)
    horizon = max(1, min(decorrelation_time // 2, max_window // 3))
    candidates = [
        Embedding(E, tau, lag=horizon, exclusion=decorrelation_time - 1)
        for tau in sorted({1, max(1, horizon // 2), horizon})
        for E in range(1, _MAX_CANDIDATE_E + 1)
        if E <= 2 or (E - 1) * tau + horizon <= max_window
    ]
    # All candidates use the times of the widest one, so that their skills are comparable.
    times = max(candidates, key=lambda candidate: (candidate.span, candidate.E)).find_valid_times(series)
    skills = {
        candidate: Manifold(scaled, candidate, times).find_neighbours().compute_skill(scaled.values, horizon)
        for candidate in candidates
    }
    errors = {candidate: 1 - skill for candidate, skill in skills.items() if candidate.E > 1}
    min_error = min(errors.values())
    max_error = min_error + min(_RELATIVE_ERROR_TOLERANCE * min_error, _MAX_ERROR_TOLERANCE) + 1e-4
    acceptable = [candidate for candidate, error in errors.items() if error <= max_error]
    best = min(acceptable, key=lambda candidate: (candidate.E, errors[candidate]))
    curves = pd.Series({(candidate.E, candidate.tau): skill for candidate, skill in skills.items()}).unstack()
    curves = curves.rename_axis(index="E", columns="tau")
    return EmbeddingChoice(replace(best, lag=0), horizon, skills[best], curves)


def estimate_decorrelation_time(series: FloatArray) -> int:
    """Return the first lag with an autocorrelation below 1/e, at most a twentieth of the complete rows."""
    centred = np.nan_to_num(standardize_series(series).values)
    fft_length = next_fast_len(2 * len(series), real=True)
    max_lag = max(1, len(find_complete_rows(series)) // 20)
    autocovariances = irfft(np.abs(rfft(centred, fft_length)) ** 2, fft_length)[:max_lag]
    decorrelated_lags = np.flatnonzero(autocovariances < autocovariances[0] / np.e)
    return int(decorrelated_lags[0]) if len(decorrelated_lags) else max_lag
