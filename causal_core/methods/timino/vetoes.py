"""The "vetoes" addition: withhold conclusions of an accepted model that its tests cannot support."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from causal_core.methods.lagged_data import LaggedData, Term
from causal_core.methods.models import Fit, compute_deviance_increase, select_series_terms
from causal_core.methods.timino.decision import SearchResult, UnresolvedEdges
from causal_core.methods.timino.diagnosis import Diagnosis, ReasonCode
from causal_core.methods.timino.equations import SECONDARY_ALPHA_FRACTION
from causal_core.methods.timino.pruning import MIN_BIC_DIFFERENCE
from causal_core.methods.timino.search import IndexEdge
from causal_core.stats.cycles import Periodogram
from causal_core.stats.deterministic import DeterministicDesign, FourierTerm, build_trend_terms
from causal_core.stats.score import compute_score_statistic

# The partial R² that must be detectable to report "no link": in general, and if gaps cost half of the rows.
_DETECTABLE_R2, _DETECTABLE_R2_WITH_GAPS = 0.15, 0.02
_NYQUIST_FREQUENCY = 0.5


def find_spurious_edges(search: SearchResult) -> Iterator[UnresolvedEdges]:
    """Yield the edges that an omitted trend, cycle or autoregressive lag could explain."""
    for edge in sorted(search.edges):
        if diagnosis := _diagnose_edge(search, edge):
            yield UnresolvedEdges({edge}, diagnosis)


def find_underpowered_pairs(search: SearchResult, min_partial_r2: float) -> Iterator[UnresolvedEdges]:
    """Yield the unlinked pairs if ``min_partial_r2``, the smallest detectable effect, is too large."""
    all_pairs = set(combinations(sorted(search.fitter.all_series), 2))
    unlinked_pairs = all_pairs - {(min(edge), max(edge)) for edge in search.edges}
    if unlinked_pairs and (diagnosis := _diagnose_power(search.fitter.data, min_partial_r2)):
        yield UnresolvedEdges(unlinked_pairs, diagnosis)


def _diagnose_edge(search: SearchResult, edge: IndexEdge) -> Diagnosis | None:
    cause, effect = edge
    data, fit = search.fitter.data, search.fits[effect]
    pair = data.names[min(edge)], data.names[max(edge)]
    if code := _find_omitted_component(data, fit, cause):
        return Diagnosis(code, pairs=(pair,))
    effect_name = data.names[effect]
    edge_deviance = compute_deviance_increase(fit, select_series_terms(fit.terms, cause))
    # Weaker autocorrelation suffices to veto an edge that explains little more than the autocorrelation does.
    is_weak = edge_deviance < 2 * search.equations[effect_name].ljung_box
    if effect_name in search.find_autocorrelated_series(1.0 if is_weak else SECONDARY_ALPHA_FRACTION):
        return Diagnosis(ReasonCode.AUTOCORRELATED_EFFECT, (effect_name,), (pair,))
    return None


def _diagnose_power(data: LaggedData, min_partial_r2: float) -> Diagnosis | None:
    row_count = len(data.rows)
    max_pair_rows = sorted(data.observation_counts)[-2]  # an upper bound on the rows of any one pair
    if 2 * row_count < max_pair_rows and min_partial_r2 > _DETECTABLE_R2_WITH_GAPS:
        sparsest_name = data.names[int(np.argmin(data.observation_counts))]
        return Diagnosis(ReasonCode.TOO_MANY_GAPS, (sparsest_name,), row_count=row_count)
    if min_partial_r2 > _DETECTABLE_R2:
        return Diagnosis(ReasonCode.TOO_FEW_ROWS, row_count=row_count)
    return None


def _find_omitted_component(data: LaggedData, fit: Fit, cause: int) -> ReasonCode | None:
    """Test whether a quadratic trend, or the dominant cycle of ``cause``, strongly improves the BIC.

    The shift tests miss such a hidden driver, because the series' own lags absorb most of it.
    """
    times = data.times - data.times[0]
    values = data.take_column(Term(cause, 0))
    periodogram = Periodogram.from_values(values - values.mean(), times, min_cycles=0)
    components = {
        ReasonCode.UNEXPLAINED_TREND: build_trend_terms(2),
        ReasonCode.UNEXPLAINED_CYCLE: [FourierTerm(periodogram.find_peak_frequency() or _NYQUIST_FREQUENCY)],
    }
    design = DeterministicDesign(times)
    for code, terms in components.items():
        columns = design.build_matrix(np.arange(len(times)), terms)
        statistic = compute_score_statistic(columns, fit.residuals, fit.smooth_response)
        if statistic > columns.shape[1] * np.log(len(times)) + MIN_BIC_DIFFERENCE:
            return code
    return None
