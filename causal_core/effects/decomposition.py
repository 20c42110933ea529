"""Split a series into its baseline, the contributions of its drivers and a residual."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from causal_core.effects.baseline import Baseline
from causal_core.effects.table import SeriesTable
from causal_core.effects.total import TotalEffect
from causal_core.io.time_index import get_times
from causal_core.preprocessing.scale import store_scales
from causal_core.preprocessing.time_ranges import compute_range_mask
from causal_core.stats.trends import compute_group_means
from causal_core.validation import InputError

BASELINE_COLUMN, RESIDUAL_COLUMN = "baseline", "residual"
DECOMPOSED_ATTR = "decomposed series"  # the key of the series' name in a decomposition's ``attrs``


def decompose_series(
    table: SeriesTable, effect: str, drivers: Sequence[TotalEffect], baseline: Baseline
) -> pd.DataFrame:
    """Return a column for each driver's contribution, the baseline and the residual. They sum to ``effect``.

    Each of ``drivers`` must hold the others fixed. A contribution has mean 0 in each replicate.
    """
    values, contributions = table.series[effect], {}
    for driver in drivers:
        name, contribution = driver.specification.cause, driver.compute_contribution(table)
        label = f"{name} (driver)" if name in (BASELINE_COLUMN, RESIDUAL_COLUMN) else name
        contributions[label] = contribution - compute_group_means(contribution, table.replicates)
    remainder = values - sum(contributions.values())
    fitted = baseline.fit_values(remainder, table.times, table.replicates)
    parts = table.build_frame(contributions | {BASELINE_COLUMN: fitted, RESIDUAL_COLUMN: remainder - fitted})
    parts.attrs[DECOMPOSED_ATTR] = effect
    store_scales(parts, [table.scales[effect]])
    return parts


def compute_shares(parts: pd.DataFrame) -> pd.Series:
    """Return each part's covariance with the series, divided by the series' variance.

    The shares sum to 1. A part that moves against the series has a negative share.

    Examples
    --------
    >>> compute_shares(pd.DataFrame({"rain": [-3.0, 3.0], "residual": [-1.0, 1.0]})).tolist()
    [0.75, 0.25]
    """
    values = parts.dropna().to_numpy()
    values = values - values.mean(axis=0)
    values /= np.abs(values).max()
    series = values.sum(axis=1)
    return pd.Series(series @ values / (series @ series), parts.columns, name="share")


def rank_contributions(parts: pd.DataFrame, *, start: Any = None, end: Any = None) -> pd.Series:
    """Rank what moved a series in a period, such as an incident or a bad quarter.

    Parameters
    ----------
    parts : DataFrame
        The result of ``Verdict.decompose``.
    start, end : date or number
        The first and the last time of the period.

    Returns
    -------
    Series
        Each part's mean in the period minus its mean over the record, the largest in size first. They sum
        to the same difference for the series.

    Examples
    --------
    >>> parts = pd.DataFrame({"rain": [0.0, 0.0, 6.0], "residual": [1.0, 1.0, -2.0]})
    >>> rank_contributions(parts, start=2).to_dict()
    {'rain': 4.0, 'residual': -2.0}
    """
    if not isinstance(parts, pd.DataFrame) or RESIDUAL_COLUMN not in parts:
        raise InputError("parts is not a decomposition. Pass the result of verdict.decompose(name).")
    complete = parts.dropna()
    period = complete[compute_range_mask(get_times(complete.index), start, end)]
    if period.empty:
        raise InputError("The series has no value between start and end. Choose a period within the record.")
    return (period.mean() - complete.mean()).sort_values(key=np.abs, ascending=False).rename("change")
