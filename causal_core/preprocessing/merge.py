"""Carry the preparation of separately prepared tables over to their join."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from causal_core.formatting import quote_values
from causal_core.io.result import Table
from causal_core.preprocessing import wording
from causal_core.preprocessing.dataset import Dataset
from causal_core.preprocessing.prepare import TRANSFORMS, Preparation, build_timeline
from causal_core.validation import InputError

_TABLE_WIDE_OPTIONS = ("start", "end", "resample", "fill")


def merge_preparations(datasets: Sequence[Dataset], joined: Table) -> tuple[Dataset, list[str]]:
    """Apply the steps of each of `datasets` to its own series in `joined`.

    Parameters
    ----------
    datasets : sequence of Dataset
        In the order of ``joined.parts``. Where two set a table-wide option, the first takes precedence.
    joined : Table

    Returns
    -------
    dataset : Dataset
    messages : list of str
        A sentence for each step that was dropped, or that now applies to more series.
    """
    result, messages = Dataset.from_table(joined, Preparation()), []
    name_maps = _map_series_names(datasets, joined)

    def apply_step(option: str, value: Any, **other_changes: Any) -> bool:
        nonlocal result
        try:
            changed = Dataset.from_table(
                joined, replace(result.preparation, **{option: value}, **other_changes)
            )
            if emptied := [name for name in changed.frame if _is_emptied(name, result, changed)]:
                raise InputError(f"It leaves {quote_values(emptied)} without values in the joined table.")
        except InputError as error:
            messages.append(wording.describe_failed_step(option, error))
            return False
        result = changed
        return True

    if any(dataset.preparation.columns is not None for dataset in datasets):
        kept_names = [
            name_map[name]
            for dataset, name_map in zip(datasets, name_maps, strict=True)
            for name in dataset.frame
        ]
        apply_step("columns", _remove_duplicates(kept_names))

    for option in _TABLE_WIDE_OPTIONS:
        values = [getattr(dataset.preparation, option) for dataset in datasets]
        set_values = [value for value in values if value != getattr(Preparation(), option)]
        if set_values and apply_step(option, set_values[0]) and len(set(values)) > 1:
            messages.append(_describe_shared_option(option, set_values[:1]))

    for option in TRANSFORMS:
        for dataset, name_map in zip(datasets, name_maps, strict=True):
            if not (names := dataset.preparation.select_series(option, dataset.frame)):
                continue
            earlier_names = getattr(result.preparation, option)
            selection = _remove_duplicates([*earlier_names, *(name_map[name] for name in names)])
            if option != "deseason":
                apply_step(option, selection)
                continue
            own_periods = _rescale_periods(dataset, result)
            earlier_periods = list(result.preparation.periods) if earlier_names else own_periods
            periods = _remove_duplicates([*earlier_periods, *own_periods])
            if apply_step(option, selection, period=periods) and earlier_periods != own_periods:
                messages.append(_describe_shared_option("period", periods))
    return result, messages


def _map_series_names(datasets: Sequence[Dataset], joined: Table) -> list[dict[str, str]]:
    """Map each dataset's series to their names in `joined`, where a file's title may qualify them."""
    qualified_names = set(joined.frame).difference(*(part.frame for part in joined.parts))
    parts, name_maps = iter(joined.parts), []
    for dataset in datasets:
        name_map = {name: name for name in (*dataset.table.frame, *dataset.frame)}
        for part in [next(parts) for _ in dataset.table.parts or [dataset.table]]:
            for name in part.frame:
                qualified_name = part.title if part.frame.shape[1] == 1 else f"{part.title} {name}"
                if qualified_name in qualified_names:
                    name_map[name] = qualified_name
        name_maps.append(name_map)
    return name_maps


def _rescale_periods(source: Dataset, target: Dataset) -> list[float]:
    """Return the periods of `source` in steps of `target`, so that each keeps its duration."""
    if source.prepared is None or target.prepared is None:
        return list(source.preparation.periods)
    source_step, target_step = (build_timeline(item.frame).sampling.step_size for item in (source, target))
    return [round(period * source_step / target_step, 2) for period in source.preparation.periods]


def _is_emptied(name: str, before: Dataset, after: Dataset) -> bool:
    return bool(after.frame[name].count() == 0 < before.frame[name].count())


def _remove_duplicates[Item](items: Iterable[Item]) -> list[Item]:
    return list(dict.fromkeys(items))


def _describe_shared_option(option: str, values: Iterable[Any]) -> str:
    return f"The setting '{option}' is now {quote_values(values)} for the series of every file."
