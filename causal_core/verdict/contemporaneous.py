"""Step 4: whether two series' innovations coincide, and whether only one order leaves independent noise."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from causal_core.arrays import FloatArray, find_complete_rows
from causal_core.stats.independence import HSIC, build_features, compute_rank_table, run_shift_tests
from causal_core.stats.regression import VARIANCE_TOLERANCE, LeastSquares, winsorise
from causal_core.stats.score import NullResiduals, clip_residuals, compute_explained_squares, score_test
from causal_core.verdict.config import VerdictConfig
from causal_core.verdict.design import MAX_RANK_DEGREE, RAW, Regression, build_lag_terms, build_rank_terms
from causal_core.verdict.sample import Sample

# A line, a parabola and a line in the unclipped values. The first is nearly one test in both orders, so the
# weights of the two orders sum to 1.
_BLOCKS, _WEIGHTS = ((0,), (0, 1), (2,)), np.array([0.6, 0.1, 0.1])


@dataclass(frozen=True)
class ContemporaneousTest:
    """The test that a pair's innovations are unrelated.

    Attributes
    ----------
    partial_r2 : float
        The fraction of one innovation's variance that the other explains.
    correlation : float
        Their partial correlation.
    row_count : int
        0 if there were too few rows for a test.
    """

    log_p: float = 0.0
    partial_r2: float = 0.0
    correlation: float = 0.0
    row_count: int = 0

    @property
    def p_value(self) -> float:
        """The p-value."""
        return float(np.exp(self.log_p))


def run_contemporaneous_test(
    sample: Sample,
    config: VerdictConfig,
    pair: Sequence[FloatArray],
    controls: Sequence[FloatArray] = (),
    absorbed_count: int = 0,
) -> ContemporaneousTest:
    """Regress each innovation of ``pair`` on the other and on ``controls``, all of shape (rows,).

    ``absorbed_count`` is the number of fixed effects that were removed from both.
    """
    rows = find_complete_rows(pair[0] + pair[1])
    first, second = pair[0][rows], pair[1][rows]
    if len(rows) < config.min_measurements or min(first.var(), second.var()) < VARIANCE_TOLERANCE:
        return ContemporaneousTest()
    control_columns = np.array([winsorise(np.nan_to_num(values[rows])) for values in controls])
    clipped, tests = [winsorise(first), winsorise(second)], []
    for raw, regressor, response in ((first, *clipped), (second, *clipped[::-1])):
        fit = LeastSquares.from_blocks(response, control_columns.reshape(-1, len(rows)).T)
        if fit.variance < VARIANCE_TOLERANCE:
            return ContemporaneousTest()
        candidates = fit.partial_out(np.array([regressor, regressor**2, raw]).T)
        effective_dof = max(fit.degrees_of_freedom - absorbed_count, 1)
        (scores,) = clip_residuals(fit, [fit.residuals], config.huber_limit, effective_dof)
        residuals = NullResiduals(scores, effective_dof, clusters=sample.get_clusters(rows))
        test = score_test(candidates, residuals, _BLOCKS, _WEIGHTS)
        correlations, residual_dof = candidates.correlations, fit.degrees_of_freedom
        (explained,), (rank,) = compute_explained_squares(
            candidates.gram, correlations, (_BLOCKS[test.block_index],)
        )
        adjusted_r2 = max(float(1 - (1 - explained) * residual_dof / (residual_dof - rank)), 0)
        tests.append(ContemporaneousTest(test.log_p, adjusted_r2, float(correlations[0]), len(rows)))
    return min(tests, key=lambda test: test.log_p)


def compute_noise_p_value(
    model: Regression, cause: int, cause_innovations: FloatArray, config: VerdictConfig
) -> float:
    """Return HSIC's p-value between the cause's innovations and the noise of an additive model.

    The model is the effect's ``model`` with a curve in the cause's present value.
    """
    blocks = build_rank_terms(cause, 0, 3), build_rank_terms(cause, 0, MAX_RANK_DEGREE)
    model = model.add_terms(build_lag_terms(cause, [0], RAW))
    fit = model.select_terms_forward(blocks, len(model.rows), config.term_penalty).fit
    if fit.variance < VARIANCE_TOLERANCE:
        return 1.0
    rows = np.arange(len(cause_innovations))
    tables = (
        compute_rank_table(fit.residuals, smooth=lambda values: values - fit.residualise(values)),
        compute_rank_table(cause_innovations),
    )
    noise, innovations = (build_features(table, rows, len(rows)) for table in tables)
    return float(np.exp(run_shift_tests(noise, innovations, range(1)).log_p[HSIC][0]))
