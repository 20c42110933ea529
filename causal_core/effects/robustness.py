"""The table of a link's estimates under alternative specifications, and the choices that change them."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causal_core.arrays import FloatArray
from causal_core.effects.table import SeriesTable
from causal_core.effects.total import TotalEffect
from causal_core.stats.sandwich import Estimate

ROBUSTNESS_ATTR = "assessed link"  # the key of [cause, effect] in the table's ``attrs``
REFERENCE_CHOICE, METHOD_CHOICE = "none", "method"
_MIN_RELATIVE_SHIFT = 0.3  # of the reference total


class Variant(NamedTuple):
    """The result under one specification.

    Attributes
    ----------
    choice : str
        The kind of choice that was varied, such as "trend".
    specification : str
        The alternative in words.
    claimed : bool or None
        Whether the arrow is claimed. None if the variant cannot be run.
    total : Estimate
    """

    choice: str
    specification: str
    claimed: bool | None
    total: Estimate


def tabulate_variants(variants: Iterable[Variant], cause: str, effect: str) -> pd.DataFrame:
    """Return a row for each variant, and in ``differs`` how it departs from the first.

    That is "sign" if its total is clearly of the other sign, "arrow" if the claim changes, "size" if the
    total moves significantly and by ``_MIN_RELATIVE_SHIFT``, and otherwise empty.
    """
    reference, *_ = variants = list(variants)
    rows = [(*variant[:3], *variant.total, _compare_variant(reference, variant)) for variant in variants]
    columns = ["choice", "specification", "claimed", "total", "total_low", "total_high", "differs"]
    table = pd.DataFrame(rows, columns=columns).astype({"claimed": "boolean"})
    table.attrs[ROBUSTNESS_ATTR] = [cause, effect]
    return table


def select_level(total: TotalEffect, values: FloatArray) -> tuple[float | None, int]:
    """Return the level of the cause at which to compare totals, and the index of its piece.

    For a curved link it is the median of ``values`` in the piece with the clearest total.
    """
    if not total.is_curved or total.specification.counters:
        return None, 0
    sizes, lows, _ = np.transpose([piece.total for piece in total.pieces])
    index = int(np.argmax(np.abs(sizes) / (sizes - lows)))
    level = np.nanmedian(values[np.searchsorted(total.spline.knots, values) == index])
    return float(level), index


def average_blocks(table: SeriesTable, names: list[str], size: int) -> tuple[pd.DataFrame, NDArray[np.bool_]]:
    """Return the means of the series ``names`` over blocks of ``size`` steps, and the selected blocks."""
    keys = [pd.Index(table.replicates, name="replicate"), pd.Index(table.times // size, name="step")]
    is_present = table.frame_rows >= 0
    keys = [key[is_present] for key in (keys if table.replicates.any() else keys[1:])]
    means = pd.DataFrame({name: table.get_input(name)[is_present] for name in names}).groupby(keys).mean()
    return means, pd.Series(table.is_selected[is_present]).groupby(keys).mean().to_numpy() >= 0.5


def _compare_variant(reference: Variant, variant: Variant) -> str:
    first, second = reference.total, variant.total
    if first.sign * second.sign < 0:
        return "sign"
    if variant.claimed is not None and variant.claimed != reference.claimed:
        return "arrow"
    # The two estimates share most of their data, so the larger margin bounds that of their difference.
    margin = np.maximum(first.high - first.size, second.high - second.size)
    shift = abs(second.size - first.size)
    return "size" if shift > margin and shift > _MIN_RELATIVE_SHIFT * abs(first.size) else ""
