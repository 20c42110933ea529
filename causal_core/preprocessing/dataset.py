"""A table together with its preparation, and the notes that describe the result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pandas as pd

from causal_core.io.options import Note
from causal_core.io.result import Table
from causal_core.io.series.spacing import describe_spacing
from causal_core.io.time_index import get_times
from causal_core.preprocessing import wording
from causal_core.preprocessing.prepare import (
    TRANSFORMS,
    Preparation,
    Prepared,
    apply_preparation,
    build_timeline,
)
from causal_core.validation import InputError

# The options of each preparation step, in the order in which the steps apply. The first names the step.
_STEP_OPTIONS = [("columns",), ("start", "end"), ("resample",), ("fill",), *((name,) for name in TRANSFORMS)]


@dataclass(frozen=True)
class Dataset:
    """A table and its preparation. `prepared` is None while the table has a pending choice of panel."""

    table: Table
    preparation: Preparation
    prepared: Prepared | None

    @classmethod
    def from_table(cls, table: Table, preparation: Preparation) -> Dataset:
        """Apply `preparation` to `table`, unless the table has a pending choice."""
        return cls(table, preparation, None if table.choice else apply_preparation(table.frame, preparation))

    @property
    def frame(self) -> pd.DataFrame:
        """The prepared series, or the table's own while a choice is pending."""
        return self.prepared.frame if self.prepared else self.table.frame

    @property
    def categories(self) -> pd.DataFrame | None:
        """The table's categories, or None after resampling, as an averaged row has no single category."""
        return self.table.categories if self.preparation.resample is None else None

    @cached_property
    def assumptions(self) -> list[Note]:
        """The reader's notes, with those on spacing recomputed for the prepared frame."""
        if not (self.prepared and self.prepared.steps):
            return list(self.table.assumed)
        reading_notes = [note for note in self.table.assumed if note.option != "spacing"]
        return [*reading_notes, *describe_spacing(self.frame)]

    @property
    def notes(self) -> list[str]:
        """Sentences on the reading, then on each preparation step, then on the resulting spacing."""
        reading_texts = [note.text for note in self.assumptions if note.option != "spacing"]
        step_texts = self.prepared.steps.values() if self.prepared else ()
        spacing_texts = [note.text for note in self.assumptions if note.option == "spacing"]
        return [*reading_texts, *step_texts, *spacing_texts]

    @property
    def warnings(self) -> list[str]:
        """The notes that are warnings, except the pending choice."""
        return [note.text for note in self.assumptions if note.warning and note.text != self.table.choice]

    def replace_preparation(self, **changes: Any) -> tuple[Dataset, list[str]]:
        """Change options of the preparation, and return the new dataset and a message for each dropped step.

        If `resample` changes and `period` does not, each period is rescaled to keep its duration.
        """
        preparation = replace(self.preparation, **changes)
        has_new_step = preparation.resample != self.preparation.resample
        if not has_new_step or not preparation.deseason or "period" in changes:
            return Dataset.from_table(self.table, preparation), []
        without_deseasoning = Dataset.from_table(self.table, replace(preparation, deseason=()))
        step_ratio = _compute_mean_step(self.frame) / _compute_mean_step(without_deseasoning.frame)
        periods = [round(period * step_ratio, 2) for period in self.preparation.periods]
        try:
            return Dataset.from_table(self.table, replace(preparation, period=periods)), []
        except InputError:
            return without_deseasoning, [wording.CYCLE_DROPPED]

    def replace_table(self, table: Table) -> tuple[Dataset, list[str]]:
        """Apply the steps to `table`, and return the new dataset and a message for each dropped step."""
        if table.choice:  # keep the steps, with their original series names, until the choice is made
            return Dataset(table, self.preparation, None), []
        dataset = Dataset.from_table(table, Preparation(period=self.preparation.period))
        defaults, messages = Preparation(), []
        for options in _STEP_OPTIONS:
            if all(getattr(self.preparation, option) == getattr(defaults, option) for option in options):
                continue
            changes, message = self._translate_step(options, table.frame)
            if message:
                messages.append(message)
            if changes:
                try:
                    dataset = Dataset.from_table(table, replace(dataset.preparation, **changes))
                except InputError as error:
                    messages.append(wording.describe_failed_step(options[0], error))
        return dataset, messages

    def _translate_step(self, options: Sequence[str], new: pd.DataFrame) -> tuple[dict[str, Any], str | None]:
        """Return the options of one step as they apply to `new`, and a message if any part is dropped."""
        old, step = self.table.frame, options[0]
        if step in ("columns", *TRANSFORMS):
            selection = getattr(self.preparation, step)
            old_names = list(old) if selection is True else selection
            new_names = [name for name in new if _find_counterparts(name, old_names, old, new)]
            if new_names and step == "columns":  # keep new series, as the user did not exclude them
                new_names += [name for name in new if not _find_counterparts(name, list(old), old, new)]
            missing_names = [name for name in old_names if not _find_counterparts(name, list(new), old, new)]
            message = wording.describe_missing_series(step, missing_names) if missing_names else None
            return ({step: new_names} if new_names else {}), message
        has_same_time_type = self.prepared is None or get_times(old.index).dtype == get_times(new.index).dtype
        if step != "fill" and not has_same_time_type:
            return {}, wording.describe_changed_time_type(step)
        return {option: getattr(self.preparation, option) for option in options}, None


def _find_counterparts(
    name: str, candidates: Sequence[str], old: pd.DataFrame, new: pd.DataFrame
) -> list[str]:
    """Return the `candidates`, columns of one frame, that are the same series as `name` in the other.

    A pivot turns "rain" into "rain: Durham". If it has a single series on one side, the names may have
    nothing in common, and then every candidate matches.
    """
    if 1 in (old.shape[1], new.shape[1]) and set(old).isdisjoint(new):
        return list(candidates)
    return [
        candidate
        for candidate in candidates
        if name == candidate or name.startswith(f"{candidate}: ") or candidate.startswith(f"{name}: ")
    ]


def _compute_mean_step(frame: pd.DataFrame) -> float:
    """Return the mean time between rows, including skipped weekdays. It is in seconds for dates."""
    sampling = build_timeline(frame).sampling
    return sampling.step_size * (7 / sum(sampling.weekmask) if sampling.weekmask else 1)
