"""The "bic_pruning" addition, which replaces line 11 of Algorithm 1: drop terms by extended BIC."""

import math
from dataclasses import dataclass
from functools import partial

from causal_core.methods.lagged_data import Terms
from causal_core.methods.models import Fit, select_series_terms
from causal_core.methods.timino.equations import SECONDARY_ALPHA_FRACTION, EquationFitter, SeriesSet
from causal_core.stats.kernels import compute_non_gaussian_gain

# The conventional threshold for strong evidence. Models whose BIC differs by less are treated as tied.
MIN_BIC_DIFFERENCE = 6.0


@dataclass(frozen=True)
class PrunedFit:
    """A fit on the selected terms, and its extended BIC."""

    fit: Fit
    bic: float


class BicPruner:
    """Select terms by extended BIC, which penalises each term and each parent, with memoisation."""

    def __init__(self, fitter: EquationFitter) -> None:
        self.fitter = fitter
        self._pruned_fits: dict[tuple[int, SeriesSet], PrunedFit] = {}
        self._term_penalty = math.log(len(fitter.data.rows))
        self._parent_penalty = 2 * math.log(fitter.ordered_pair_count * len(fitter.data.lags))

    @property
    def min_partial_r2(self) -> float:
        """The partial R² below which an edge is dropped."""
        return -math.expm1(-(self._term_penalty + self._parent_penalty) / len(self.fitter.data.rows))

    def prune_equation(self, target: int, predecessors: SeriesSet) -> PrunedFit:
        """Prune the AIC fit of ``target`` on ``predecessors``."""
        key = target, predecessors
        if key not in self._pruned_fits:
            full_fit = self.fitter.fit_by_aic(target, predecessors)
            fit = self.fitter.fit_terms(target, self._select_terms(target, full_fit))
            # A Gaussian likelihood alone favours any order that happens to explain a multimodal series.
            bic = self._compute_bic(target, fit, fit.terms) - 2 * compute_non_gaussian_gain(fit.residuals)
            self._pruned_fits[key] = PrunedFit(fit, bic)
        return self._pruned_fits[key]

    def fit_final_equation(self, target: int, predecessors: SeriesSet) -> Fit:
        """Return the pruned fit, after restoring each dropped parent on which its residuals depend."""
        full_fit = self.fitter.fit_by_aic(target, predecessors)
        fit = self.prune_equation(target, predecessors).fit
        while dropped := get_parents(full_fit.terms, target) - get_parents(fit.terms, target):
            check = self.fitter.check_residuals(fit, predecessors, dropped)
            if check.is_independent(SECONDARY_ALPHA_FRACTION * self.fitter.config.alpha):
                break
            parent = min(check.tests_by_series, key=check.compute_min_log_p)
            terms = tuple(term for term in full_fit.terms if term in fit.terms or term.series == parent)
            fit = self.fitter.fit_terms(target, terms)
        return fit

    def _compute_bic(self, target: int, fit: Fit, terms: Terms) -> float:
        parent_count = len(get_parents(terms, target))
        return (
            fit.compute_deviance(terms)
            + self._term_penalty * len(terms)
            + self._parent_penalty * parent_count
        )

    def _select_terms(self, target: int, fit: Fit) -> Terms:
        """Run backward elimination on single terms, and then on all remaining terms of each series."""
        terms = self._eliminate_groups(target, fit, fit.terms, [(term,) for term in fit.terms])
        groups = [select_series_terms(terms, series) for series in self.fitter.all_series]
        return self._eliminate_groups(target, fit, terms, [group for group in groups if len(group) > 1])

    def _eliminate_groups(self, target: int, fit: Fit, terms: Terms, groups: list[Terms]) -> Terms:
        """Drop each of ``groups`` from ``terms``, weakest first, if that lowers the BIC."""

        def score_removal(current_terms: Terms, group: Terms) -> tuple[float, Terms]:
            kept_terms = tuple(term for term in current_terms if term not in group)
            return self._compute_bic(target, fit, kept_terms), kept_terms

        if not groups:
            return terms
        bic = self._compute_bic(target, fit, terms)
        for group in sorted(groups, key=partial(score_removal, terms)):
            bic, terms = min((bic, terms), score_removal(terms, group))
        return terms


def get_parents(terms: Terms, target: int) -> set[int]:
    """Return the series in ``terms`` other than ``target``."""
    return {term.series for term in terms} - {target}
