"""Step 1, between series: exact linear relations, which are definitions and no causal links."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from causal_core.arrays import FloatArray, find_complete_rows
from causal_core.preprocessing.interpolation import estimate_resolution
from causal_core.stats.correlation import compute_pairwise_correlations
from causal_core.stats.regression import standardise
from causal_core.verdict.config import VerdictConfig
from causal_core.verdict.diagnosis import Diagnosis

_MIN_R2 = 0.99  # however coarse the rounding is
_MIN_COVERAGE = 0.9  # of a series' measurements


class Identity(NamedTuple):
    """Three or more series in an exact linear relation.

    ``total`` is the member that is a weighted sum of the others, or None if they sum to a constant.
    """

    members: tuple[str, ...]
    total: str | None

    def defines_pair(self, first: str, second: str) -> bool:
        """Return whether the identity alone makes the two series dependent."""
        return {first, second} <= set(self.members) and self.total in (None, first, second)


def mark_copies(diagnoses: list[Diagnosis], config: VerdictConfig) -> list[Diagnosis]:
    """Set ``copy_of`` where a series is a linear function of a fuller or earlier one, up to rounding."""
    usable = [index for index, diagnosis in enumerate(diagnoses) if not diagnosis.flaw]
    order, marked = sorted(usable, key=lambda index: -diagnoses[index].measurement_count), list(diagnoses)
    if not order:
        return diagnoses
    values = np.array([standardise(diagnoses[index].measurements)[0] for index in order])
    correlations, counts = compute_pairwise_correlations(values)
    is_covered = counts >= np.maximum(_MIN_COVERAGE * np.diag(counts)[:, None], config.min_measurements)
    for later, earlier in np.argwhere(np.tril((correlations**2 > _MIN_R2) & is_covered, -1)):
        copy, original = marked[order[later]], marked[order[earlier]]
        is_exact = (
            1 - correlations[later, earlier] ** 2 < _bound_rounding_error(values[[later, earlier]]).sum()
        )
        if is_exact and not (copy.copy_of or original.copy_of):
            marked[order[later]] = replace(copy, copy_of=original.name)
    return marked


def find_identities(diagnoses: list[Diagnosis], config: VerdictConfig) -> tuple[Identity, ...]:
    """Return the sums and shares among series that are no copies, by regressing each on the earlier ones."""
    max_count = max((diagnosis.measurement_count for diagnosis in diagnoses), default=0)
    # A sparse series would leave too few complete rows for the others.
    usable = [diagnosis for diagnosis in diagnoses if 2 * diagnosis.measurement_count > max_count]
    if len(usable) < 3:
        return ()
    values = np.array([standardise(diagnosis.measurements)[0] for diagnosis in usable])
    values = values[:, find_complete_rows(values.T)]
    if values.shape[1] < len(usable) + config.min_measurements:
        return ()
    gram, rounding = np.cov(values), _bound_rounding_error(values)
    identities, basis = [], [0]
    for index in range(1, len(usable)):
        precision = np.linalg.inv(gram[np.ix_(basis, basis)] + 1e-12 * np.eye(len(basis)))
        slopes = precision @ gram[basis, index]
        tolerance = min(rounding[index] + slopes**2 @ rounding[basis], 1 - _MIN_R2)
        if gram[index, index] - slopes @ gram[basis, index] > tolerance:
            basis.append(index)
            continue
        # A member is a series without which the relation would not be exact.
        is_member = slopes**2 / precision.diagonal() > tolerance
        names = [usable[member].name for member in (*np.array(basis)[is_member], index)]
        signs = np.sign([*slopes[is_member], -1])
        lone_names = [name for name, sign in zip(names, signs, strict=True) if (signs == sign).sum() == 1]
        if len(names) > 2:
            identities.append(Identity(tuple(names), lone_names[0] if lone_names else None))
    return tuple(identities)


def _bound_rounding_error(values: FloatArray) -> FloatArray:
    """Return twice the variance of the rounding error in each row of ``values``."""
    return np.array([estimate_resolution(series) for series in values]) ** 2 / 6 + 1e-9
