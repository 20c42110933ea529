"""Cross-mapping of all ordered pairs in a table."""

from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causal_core.arrays import FloatArray, IndexArray
from causal_core.methods.cross_mapping.manifold import Embedding, Manifold, TargetBatch
from causal_core.methods.cross_mapping.scaling import ScaledSeries, standardize_series
from causal_core.parallel import ProgressCallback, run_parallel
from causal_core.preprocessing.columns import validate_columns
from causal_core.validation import InputError


@dataclass(frozen=True)
class _CauseGroup:
    """Columns with the same missing rows. For a given effect, one neighbour table serves them all."""

    column_indices: IndexArray
    targets: TargetBatch
    is_missing: NDArray[np.bool_]  # shape (rows,)


def cross_map_matrix(
    frame: pd.DataFrame,
    *,
    E: int = 2,
    tau: int = 1,
    lag: int = 0,
    exclusion: int = 0,
    executor: Executor | None = None,
    progress: ProgressCallback | None = None,
) -> pd.DataFrame:
    """Compute the cross-map skill ρ for every ordered pair of columns.

    Parameters
    ----------
    frame : DataFrame of shape (L, series)
        Each pair loses only the rows at which one of its own two series is missing.
    E, tau, lag, exclusion : int
        As in :func:`cross_map`.
    executor : concurrent.futures.Executor, optional
        Runs one task for each effect. By default, local threads.
    progress : callable, optional
        Called with the completed fraction.

    Returns
    -------
    DataFrame of shape (series, series)
        ``skill.loc[cause, effect]`` asks whether cause drives effect: it is the skill of estimating cause
        from the manifold of effect.

    Examples
    --------
    >>> import causal_core as cc
    >>> skill = cross_map_matrix(cc.simulate("coupled_logistic", beta_xy=0.0), E=3)
    >>> bool(skill.loc["X", "Y"] > skill.loc["Y", "X"])
    True
    """
    columns, embedding = validate_columns(frame), Embedding(E, tau, lag, exclusion)
    all_series = [standardize_series(values) for values in columns.values.T]
    compute_column = partial(_compute_effect_skills, columns.names, _group_by_gaps(all_series), embedding)
    effects = list(zip(columns.names, all_series, strict=True))
    skills = np.array(run_parallel(compute_column, effects, executor=executor, progress=progress)).T
    has_own_labels = isinstance(frame, pd.DataFrame) and frame.shape[1] == len(all_series)
    labels = frame.columns if has_own_labels else columns.names
    return pd.DataFrame(skills, index=pd.Index(labels, name="cause"), columns=pd.Index(labels, name="effect"))


def _group_by_gaps(all_series: list[ScaledSeries]) -> list[_CauseGroup]:
    indices_by_mask: dict[bytes, list[int]] = {}
    for index, series in enumerate(all_series):
        indices_by_mask.setdefault(np.isnan(series.values).tobytes(), []).append(index)
    groups = []
    for indices in indices_by_mask.values():
        values = np.array([all_series[index].values for index in indices]).T
        groups.append(_CauseGroup(np.array(indices), TargetBatch(values), np.isnan(values[:, 0])))
    return groups


def _compute_effect_skills(
    names: tuple[str, ...], groups: list[_CauseGroup], embedding: Embedding, effect: tuple[str, ScaledSeries]
) -> FloatArray:
    """Compute ρ for every column, estimated from the manifold of ``effect``, a name and its series."""
    effect_name, series = effect
    skills = np.empty(len(names))
    for group in groups:
        try:
            times = embedding.find_valid_times(np.where(group.is_missing, np.nan, series.values))
        except InputError as error:
            cause_name = names[group.column_indices[0]]
            raise InputError(f"For '{effect_name}' with '{cause_name}': {error}") from None
        table = Manifold(series, embedding, times).find_neighbours()
        skills[group.column_indices] = table.compute_batch_skills(group.targets, embedding.lag)
    return skills
