"""Stepwise selection among candidate columns, from their Gram matrix, with weights for model averaging."""

import numpy as np

from causal_core.arrays import FloatArray

Model = tuple[int, ...]  # the sorted indices of its columns
MAX_TERMS = 3
_BEAM_WIDTH = 3
_MAX_AVERAGED_MODELS = 12
_MIN_RELATIVE_WEIGHT = 0.005
_MIN_UNEXPLAINED_FRACTION = 1e-7  # of a column, given the model's other columns


def rank_models(
    gram: FloatArray, correlations: FloatArray, sample_size: float, penalties: FloatArray
) -> dict[Model, float]:
    """Search the models of 1 to ``MAX_TERMS`` columns, and weight the best by their information criterion.

    Parameters
    ----------
    gram : ndarray of shape (columns, columns)
        The inner products of the columns, which have unit norm or are zero.
    correlations : ndarray of shape (columns,)
        Their inner products with the response, which has unit norm.
    sample_size : float
        The criterion is ``sample_size * log(residual sum of squares) + sum(penalties[model])``.
    penalties : ndarray of shape (columns,)

    Returns
    -------
    dict
        The weight of each model, the largest first. The weights sum to 1.
    """
    criteria: dict[Model, float] = {}
    extended: set[Model] = set()

    def extend(base: Model) -> None:
        if base in extended:
            return
        extended.add(base)
        indices = list(base)
        rows = gram[indices]
        inverse = np.linalg.inv(rows[:, indices])
        slopes, explained = inverse @ rows, correlations[indices] @ inverse @ correlations[indices]
        norms = gram.diagonal() - np.einsum("ij,ij->j", rows, slopes)
        is_usable = norms > _MIN_UNEXPLAINED_FRACTION
        gains = (correlations - correlations[indices] @ slopes) ** 2 / np.where(is_usable, norms, np.inf)
        values = sample_size * np.log(np.maximum(1 - explained - gains, 1e-10)) + penalties
        values = np.where(is_usable, values + penalties[indices].sum(), np.inf)
        for index in np.argsort(values, kind="stable")[: min(_MAX_AVERAGED_MODELS, is_usable.sum())].tolist():
            criteria[tuple(sorted([*base, index]))] = values[index]

    def list_best(size: int) -> list[Model]:
        return sorted((model for model in criteria if len(model) == size), key=criteria.__getitem__)

    extend(())
    for size in range(2, MAX_TERMS + 1):
        for base in list_best(size - 1)[:_BEAM_WIDTH]:
            extend(base)
        for _ in range(2):  # exchange each column of the best model for a better one
            for best in list_best(size)[:1]:
                for position in range(size):
                    extend(best[:position] + best[position + 1 :])
        if len(min(criteria, key=criteria.__getitem__)) < size:
            break
    models = sorted(criteria, key=criteria.__getitem__)[:_MAX_AVERAGED_MODELS]
    weights = np.exp((criteria[models[0]] - np.array([criteria[model] for model in models])) / 2)
    weights = weights[weights > _MIN_RELATIVE_WEIGHT]
    return dict(zip(models, (weights / weights.sum()).tolist(), strict=False))
