"""Step 3: multi-horizon Granger tests (Dufour and Renault 1998), and a test of the conditional variance."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import chdtrc

from causal_core.arrays import FloatArray
from causal_core.stats.lags import (
    SINGLE_LAG_COUNT,
    build_har_windows,
    compute_prefix_sums,
    compute_trailing_means,
)
from causal_core.stats.regression import VARIANCE_TOLERANCE, LeastSquares, PartialledColumns, winsorise
from causal_core.stats.score import (
    Blocks,
    CrossCorrelation,
    NullResiduals,
    OverlappingScoreTest,
    ScoreTest,
    clip_residuals,
    compute_explained_squares,
    score_test,
    select_columns_forward,
)
from causal_core.verdict.config import VerdictConfig
from causal_core.verdict.design import (
    RANK,
    RAW,
    VALUE,
    Factor,
    Product,
    Products,
    Regression,
    build_lag_terms,
    build_rank_terms,
    build_window_terms,
)
from causal_core.verdict.diagnosis import Diagnosis

type Form = Literal["straight", "curved", "joint", "drifting"]

_MIN_DEGREES_OF_FREEDOM = 12
_SHORT_RECORD_ROWS = 150  # below this, the search favours short lags more strongly
_CAUSE, _EFFECT = 0, 1  # placeholders for series in a search space
_LAG_TOLERANCE = 0.8  # the reported lag is the first with this fraction of the largest χ²


@dataclass(frozen=True)
class GrangerTest:
    """The test of one direction.

    Attributes
    ----------
    log_p : float
        The log p-value, corrected for the lags, forms and horizons that were tried.
    partial_r2 : float
        The fraction of the forecast error variance that the cause explains at ``horizon``.
    horizon : int
        The horizon with the largest significant partial R², in steps.
    lag : int
        The delay at which the effect starts to respond clearly.
    form : {"straight", "curved", "joint", "drifting"}
        A "joint" effect depends on the effect's own state, and a "drifting" one on the time.
    row_count : int
        0 if there were too few rows for a test.
    one_step_r2, one_step_log_p : float
        The partial R² and the log p-value at horizon 1.
    first_lag_correlation : float
        The partial correlation with the cause's latest value.
    earlier_lag_p, other_lags_p : float
        The p-values for adding the lag before ``lag``, and the other single lags. They are small if the cause
        is a noisy proxy, since each of its values is then another measurement of the true cause.
    terms : tuple of Product
        The selected terms of the cause.
    """

    log_p: float = 0.0
    partial_r2: float = 0.0
    horizon: int = 1
    lag: int = 1
    form: Form = "straight"
    row_count: int = 0
    one_step_r2: float = 0.0
    one_step_log_p: float = 0.0
    first_lag_correlation: float = 0.0
    earlier_lag_p: float = 1.0
    other_lags_p: float = 1.0
    terms: Products = field(default=(), repr=False)

    @property
    def p_value(self) -> float:
        """The corrected p-value."""
        return float(np.exp(self.log_p))


class GrangerTests(NamedTuple):
    """The tests of the effect's conditional mean and conditional variance."""

    mean: GrangerTest = GrangerTest()
    variance: GrangerTest = GrangerTest()


class NullModel:
    """The effect's regression without the cause, with its residuals at each horizon.

    The response at horizon h is the mean of the effect's next h values.
    """

    def __init__(
        self, model: Regression, effect: int, max_horizon: int, diagnosis: Diagnosis, config: VerdictConfig
    ) -> None:
        self.model, self.effect, self.config = model, effect, config
        fit, limit = model.fit, min(max_horizon, len(model.rows) // config.rows_per_horizon)
        self.horizons = [1]
        while self.horizons[-1] * config.horizon_ratio <= limit:
            self.horizons.append(self.horizons[-1] * config.horizon_ratio)
        errors = [fit.residuals]
        if len(self.horizons) > 1:
            errors.extend(fit.residualise(model.fixed_effects.absorb(self._compute_leading_means())).T)
        # Glejser's test: the size of the errors, less what their recent sizes and the effect's state explain.
        sizes = model.fixed_effects.absorb(np.sqrt(np.abs(winsorise(fit.residuals))))
        state = model.build_columns(build_rank_terms(effect, 1, 2) + build_rank_terms(effect, 2, 2))
        errors.append(
            LeastSquares.from_blocks(sizes, np.hstack([compute_trailing_means(sizes), state])).residuals
        )
        residual_dof = max(fit.degrees_of_freedom - model.fixed_effects.parameter_count, 1)
        clusters = model.design.sample.get_clusters(model.rows)
        # Between its steps a series has no noise, so Huber's scale would measure only the model's misfit.
        huber_limit = np.inf if diagnosis.is_stepped else config.huber_limit
        scores = clip_residuals(fit, errors, huber_limit, residual_dof)
        *self.residuals, self.size_residuals = (
            NullResiduals(values, residual_dof, clusters, diagnosis.is_persistent) for values in scores
        )

    def _compute_leading_means(self) -> FloatArray:
        """Return shape (rows, horizons - 1). A mean skips gaps, and stops at the end of its segment."""
        model, rows = self.model, self.model.rows
        starts = model.design.sample.segment_starts
        ends = np.minimum(
            rows[:, None] + self.horizons[1:], np.searchsorted(starts, starts[rows], "right")[:, None]
        )
        sums = compute_prefix_sums(model.scatter_rows(model.design.transforms[self.effect][VALUE, rows], 0.0))
        counts = compute_prefix_sums(model.scatter_rows(np.ones(len(rows)), 0.0))
        return (sums[ends] - sums[rows, None]) / (counts[ends] - counts[rows, None])


class _SearchSpace(NamedTuple):
    """The candidate terms, and the blocks of them that are tested. Lag windows come first in both."""

    terms: Products
    blocks: Blocks
    forms: tuple[Form, ...]
    weights: FloatArray
    window_count: int
    window_block_count: int
    variance_blocks: Blocks
    variance_weights: FloatArray


def run_granger_tests(
    null: NullModel, cause: int, cross_correlation: CrossCorrelation, max_lag: int, gap: int, is_noisy: bool
) -> GrangerTests:
    """Test whether the past of ``cause`` adds to ``null``.

    Parameters
    ----------
    null : NullModel
    cause : int
    cross_correlation : CrossCorrelation
        For the cause's innovations.
    max_lag : int
    gap : int
        The number of the cause's latest values to skip.
    is_noisy : bool
        Whether the cause has innovations, from which the lag can be read.
    """
    model, residuals, config = null.model, null.residuals[0], null.config
    if residuals.degrees_of_freedom < _MIN_DEGREES_OF_FREEDOM:
        return GrangerTests()
    if model.fit.variance < VARIANCE_TOLERANCE:
        return GrangerTests(GrangerTest(row_count=len(model.rows)))
    # The prewhitened cross-correlation of Box and Jenkins proposes long lags for a line and for a curve.
    shifted = np.roll(model.scatter_rows(residuals.values, 0.0), -gap)
    lag_statistics = cross_correlation.correlate_residuals(shifted, max_lag) ** 2
    lag_statistics = np.column_stack([lag_statistics[:, 0], lag_statistics[:, 1:].sum(axis=1)])
    is_short = len(model.rows) < _SHORT_RECORD_ROWS
    penalised = lag_statistics - 2 * np.log(np.arange(1, max_lag + 1))[:, None] * [2 if is_short else 1, 2]
    long_lags = penalised[SINGLE_LAG_COUNT:].argmax(axis=0) if max_lag > SINGLE_LAG_COUNT else ()
    space = _build_search_space(
        max_lag, is_short, residuals.is_persistent, *(int(lag) + SINGLE_LAG_COUNT + 1 for lag in long_lags)
    )
    terms = _substitute_series(space.terms, cause, null.effect, gap)
    candidates = model.fit.partial_out(model.build_columns(terms))

    one_step = score_test(candidates, residuals, space.blocks, space.weights)
    first_correlation = float(candidates.correlations[0])
    test = GrangerTest(lag=1 + gap, row_count=len(model.rows), first_lag_correlation=first_correlation)
    test = replace(test, one_step_r2=first_correlation**2, one_step_log_p=one_step.log_p)
    results = [(one_step.log_p, test.one_step_r2)]
    if len(null.horizons) > 1:
        overlapping = OverlappingScoreTest(candidates.build_columns(slice(space.window_count)).T)
        weights = space.weights[: space.window_block_count]
        for horizon_residuals in null.residuals[1:]:
            result, partial_r2 = overlapping.run(
                horizon_residuals, space.blocks[: space.window_block_count], weights / weights.sum()
            )
            results.append((result.log_p, partial_r2))
    log_p_values, sizes = np.array(results).T
    is_hinted = log_p_values < np.log(config.hint_level)
    if is_hinted.any():
        test = _describe_one_step(test, candidates, one_step, space, terms, config)
        if is_noisy and test.form == "straight":
            test = replace(test, lag=gap + _find_onset_lag(lag_statistics[:, 0]))
        earlier_lag_p, other_lags_p = _test_other_lags(candidates, test.lag - gap, space)
        test = replace(test, earlier_lag_p=earlier_lag_p, other_lags_p=other_lags_p)
        sizes[0] = test.one_step_r2
    # Wilson's (2019) harmonic mean p-value, in which horizon 1 has half of the weight.
    horizon_weights = np.array([max(len(sizes) - 1, 1), *[1] * (len(sizes) - 1)])
    log_p = -np.logaddexp.reduce(np.log(horizon_weights / horizon_weights.sum()) - log_p_values)
    best = int((sizes * is_hinted).argmax())
    test = replace(
        test, log_p=min(float(log_p), 0.0), partial_r2=float(sizes[best]), horizon=null.horizons[best]
    )

    result = score_test(candidates, null.size_residuals, space.variance_blocks, space.variance_weights)
    size = float(result.block_statistics[result.block_index]) / residuals.degrees_of_freedom
    term = terms[space.variance_blocks[result.block_index][0]]
    form: Form = "straight" if term.factors[0].transform == RANK else "curved"
    return GrangerTests(test, GrangerTest(result.log_p, size, 1, term.lag, form, len(model.rows), size))


def _describe_one_step(
    test: GrangerTest,
    candidates: PartialledColumns,
    result: ScoreTest,
    space: _SearchSpace,
    terms: Products,
    config: VerdictConfig,
) -> GrangerTest:
    """Add the selected terms, their partial R², the form and the lag, from the test at horizon 1."""
    penalty = config.term_penalty + 2 * np.log(len(terms))
    selected, partial_r2 = select_columns_forward(candidates, penalty, space.blocks[result.block_index])
    # Without noise, longer lags explain as much as the true one, through the cause's dynamics.
    block_lags = np.array([max(terms[index].lag for index in block) for block in space.blocks])
    statistics = result.block_statistics - 2 * np.array(list(map(len, space.blocks)))
    lag = block_lags[statistics >= min(_LAG_TOLERANCE * statistics.max(), statistics.max())].min()
    is_straight = statistics[: space.window_block_count].max() > _LAG_TOLERANCE * statistics.max()
    return replace(
        test,
        lag=int(lag),
        form="straight" if is_straight else space.forms[result.block_index],
        one_step_r2=partial_r2,
        terms=tuple(terms[index] for index in selected),
    )


def _find_onset_lag(statistics: FloatArray) -> int:
    """Return the first lag whose χ² is near the largest, under a prior that falls with the lag squared."""
    penalised = statistics - 4 * np.log(np.arange(1, len(statistics) + 1))
    return 1 + int((penalised >= _LAG_TOLERANCE * penalised.max()).argmax())


def _test_other_lags(candidates: PartialledColumns, lag: int, space: _SearchSpace) -> tuple[float, float]:
    """Return the p-values for adding ``lag - 1``, and all single lags, to ``lag``, or 1 for a long lag."""
    single_lags = tuple(range(min(SINGLE_LAG_COUNT, space.window_count)))
    if lag > len(single_lags):
        return 1.0, 1.0
    blocks = (lag - 1,), single_lags[max(lag - 2, 0) : lag], single_lags
    explained, ranks = compute_explained_squares(candidates.gram, candidates.correlations, blocks)
    unexplained = np.maximum(1 - explained, 1e-9)
    statistics = candidates.fit.degrees_of_freedom * np.log(unexplained[0] / unexplained[1:])
    earlier_lag_p, other_lags_p = chdtrc(np.maximum(ranks[1:] - 1, 1), np.maximum(statistics, 0)).tolist()
    return earlier_lag_p, other_lags_p


@lru_cache(maxsize=1024)
def _build_search_space(
    max_lag: int, is_short: bool, is_persistent: bool, line_lag: int = 0, curve_lag: int = 0
) -> _SearchSpace:
    """List the blocks, with weights that fall with the lag. A scanned lag stands for all long lags."""
    lags = np.arange(1, max_lag + 1)
    lag_weights = 1 / lags ** (2 if is_short else 1)
    windows = build_window_terms(_CAUSE, build_har_windows(max_lag))
    blocks: list[tuple[Form, Products, float]] = [
        ("straight", (term,), (4 if term.lag > SINGLE_LAG_COUNT else 2) * lag_weights[term.lag - 1])
        for term in windows
    ]
    nested_weights = {len(windows): 0.5, 6: 0.5, 4: 1.0, 2: 1.5}
    blocks += [
        ("straight", windows[:count], weight)
        for count, weight in nested_weights.items()
        if 1 < count <= len(windows)
    ]
    window_block_count = len(blocks)
    variance_terms: list[Product] = []
    state, older_state = (Factor(_EFFECT, (lag, lag)) for lag in (1, 2))
    for lag in range(1, min(max_lag, 1 if is_short else SINGLE_LAG_COUNT - 1) + 1):
        value, older = (Factor(_CAUSE, (delay, delay)) for delay in (lag, lag + 1))
        # The cause squared times the state is left out: its mean would be a term in the effect's own past.
        joint_factors = [(value, state), (value,), (value, older), (value, value), (value, older_state)]
        joint = tuple(map(Product, [*joint_factors, (value, state, state)]))
        blocks += [
            *_build_curve_blocks(lag, 1 / lag),
            ("curved", build_lag_terms(_CAUSE, [lag], RAW), 1 / 4 / lag),  # rare large values
            ("curved", joint[2:3], 1 / 8 / lag),
        ]
        # A product with a persistent state would fit any drift in the effect's own dynamics.
        if not is_persistent:
            blocks.append(("joint", joint[:1], 1 / 4 / lag))
            if lag < SINGLE_LAG_COUNT - 1:
                blocks.append(("joint", joint, 1 / 4 / lag))
        variance_terms += build_rank_terms(_CAUSE, lag, 2)
    blocks.append(("drifting", tuple(Product(windows[0].factors, degree) for degree in range(3)), 1 / 8))
    total_weight = sum(weight for *_, weight in blocks)
    if line_lag:
        blocks.append(("straight", build_lag_terms(_CAUSE, [line_lag]), lag_weights[line_lag - 1]))
        total_weight += lag_weights[SINGLE_LAG_COUNT:].sum()
    if curve_lag and not is_short:
        blocks += _build_curve_blocks(curve_lag, 2 / curve_lag**2)
        total_weight += (1.5 / lags[SINGLE_LAG_COUNT:] ** 2).sum()

    terms = tuple(dict.fromkeys(term for _, block, _ in blocks for term in block))
    variance_weights = np.array([1 / term.lag**2 for term in variance_terms])
    return _SearchSpace(
        terms,
        tuple(tuple(map(terms.index, block)) for _, block, _ in blocks),
        tuple(form for form, _, _ in blocks),
        np.array([weight for *_, weight in blocks]) / total_weight,
        len(windows),
        window_block_count,
        tuple((terms.index(term),) for term in variance_terms),
        variance_weights / variance_weights.sum(),
    )


def _build_curve_blocks(lag: int, weight: float) -> list[tuple[Form, Products, float]]:
    """Return a parabola and a quartic in the cause's rank."""
    rank_terms = build_rank_terms(_CAUSE, lag)
    quartic = build_lag_terms(_CAUSE, [lag]) + rank_terms
    return [("curved", rank_terms[1:2], weight / 4), ("curved", quartic, weight / 2)]


def _substitute_series(terms: Products, cause: int, effect: int, gap: int) -> Products:
    """Replace the placeholders, and delay the cause by ``gap`` steps."""
    return tuple(_substitute_term(term, cause, effect, gap) for term in terms)


def _substitute_term(term: Product, cause: int, effect: int, gap: int) -> Product:
    factors = [
        Factor(cause, (first + gap, last + gap), transform)
        if series == _CAUSE
        else Factor(effect, (first, last), transform)
        for series, (first, last), transform in term.factors
    ]
    return Product(tuple(factors), term.time_degree)
