"""The table of numbers behind a verdict, with a row for each ordered pair."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import pandas as pd

from causal_core.effects.model import EffectModel
from causal_core.parallel import run_parallel
from causal_core.stats.multiple_testing import benjamini_hochberg
from causal_core.verdict.finding import Finding
from causal_core.verdict.score import compute_score

_TOTAL_COLUMNS = ("total", "total_low", "total_high")
_COLUMNS = [
    *("cause", "effect", "claimed", "lag", "size", "low", "high", "share", "p", "q", "rows"),
    *("outcome", "strength", "assumed", "shape", "changes_sign", "horizon", "score"),
    *_TOTAL_COLUMNS,
    "settling_lag",
]
# These columns may be missing in every row, so their types cannot be inferred.
_DTYPES = {
    **dict.fromkeys(("lag", "horizon", "settling_lag"), "Int64"),
    **dict.fromkeys(("p", "q", *_TOTAL_COLUMNS), "float64"),
}


def build_link_table(findings: Sequence[Finding], model: EffectModel) -> pd.DataFrame:
    """Return the table that `Verdict.links` describes."""
    results = run_parallel(partial(_tabulate_finding, model, len(findings) == 1), findings)
    table = pd.DataFrame([row for rows in results for row in rows], columns=_COLUMNS).astype(_DTYPES)
    is_tested = table.p.notna()
    table.loc[is_tested, "q"] = benjamini_hochberg(table.p[is_tested].to_numpy())
    return table.sort_values(["claimed", "p", "share"], ascending=[False, True, False], ignore_index=True)


def _tabulate_finding(model: EffectModel, is_lone_pair: bool, finding: Finding) -> list[dict[str, Any]]:
    """Return a row for each asked direction of one pair."""
    links = dict(zip(finding.claimed_directions, finding.links, strict=True))
    reports_unclaimed_totals = is_lone_pair and finding.outcome == "unclear" and finding.is_tested
    rows = []
    for direction, estimate in finding.estimates.items():
        (cause, effect), link = finding.get_edge(direction), links.get(direction)
        row: dict[str, Any] = {
            "cause": cause,
            "effect": effect,
            "outcome": finding.outcome,
            "claimed": bool(link),
            "assumed": bool(link) and finding.is_assumed,
            "changes_sign": False,
            "rows": 0,
            "score": 0.0,
        }
        if finding.is_tested:
            test = finding.select_test(direction)
            row |= {"lag": test.lag, "share": test.partial_r2, "p": test.p_value, "rows": test.row_count}
            row |= {"horizon": test.horizon, "score": compute_score(finding.evidence, direction)}
            row |= estimate._asdict()
        total = None
        if link:
            total = link.total
            shape = "curved" if total and total.is_curved else link.shape
            row |= {"strength": finding.strength, "shape": shape, "changes_sign": link.changes_sign}
        elif reports_unclaimed_totals and finding.evidence.directions[direction].is_allowed:
            total = model.estimate_total(cause, effect)
        if total:
            row |= dict(zip(_TOTAL_COLUMNS, total.overall.total, strict=True))
            row["settling_lag"] = total.overall.settling_lag
        rows.append(row)
    return rows
