"""A score that ranks ordered pairs by how likely each is a direct arrow."""

import numpy as np

from causal_core.arrays import FloatArray
from causal_core.verdict.design import build_lag_terms
from causal_core.verdict.evidence import Evidence
from causal_core.verdict.study import Study


def compute_score(evidence: Evidence, direction: int) -> float:
    """Return a weighted sum of the evidence for one direction, each part on the scale of a z-score.

    Tests of the direction's mean count in full. Those that mainly show that the pair is linked count half.
    """
    tests, reverse = evidence.directions[direction], evidence.directions[1 - direction]
    conditional, marginal, variance, contemporaneous = (
        np.sqrt(-2 * min(test.log_p, 0))
        for test in (tests.conditional, tests.marginal, tests.variance, evidence.marginal_contemporaneous)
    )
    # The corrected p-values of weak pairs are all 1. The first lag's own z-score still ranks them.
    first_lag = np.sqrt(tests.conditional.row_count) * abs(tests.conditional.first_lag_correlation)
    supporting = variance + contemporaneous + first_lag + reverse.interaction_z
    return float(conditional + marginal + tests.interaction_z + supporting / 2)


def screen_interactions(study: Study, effect: int) -> FloatArray:
    """Return for each series the largest z-score of its product with any series, both at lag 1.

    The statistic is White's, against the effect's innovations, less Bonferroni's penalty for the search.
    """
    model, indices = study.models[effect], list(study.models)
    terms = [term for index in indices for term in build_lag_terms(index, [1])]
    columns = study.design.build_matrix(terms, model.rows)
    weighted = columns * model.innovations[model.rows, None]
    statistics = (weighted.T @ columns) ** 2 / ((weighted**2).T @ columns**2 + 1e-300)
    z_scores = np.zeros(len(study.diagnoses))
    z_scores[indices] = np.sqrt(np.maximum(statistics.max(axis=1) - 2 * np.log(len(indices)), 0))
    return z_scores
