"""Detect rows of another kind, such as calibrations, between a sensor's regular measurements."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from causal_core.formatting import format_count, quote_values
from causal_core.io.options import Note
from causal_core.io.sampling import convert_times_to_numbers, infer_sampling
from causal_core.io.time.grid import MAX_EVENT_DISTANCE

_MAX_ROW_KINDS = 20
_MIN_MEASUREMENT_ROWS = 10


def find_labelled_events(cells: pd.DataFrame, times: pd.Index, notes: list[Note]) -> NDArray[np.bool_]:
    """Return a mask of the rows whose label in a text column marks them as events between the steps.

    The majority label must be regularly sampled, and must have fewer breaks than all rows together.
    """
    is_event = np.zeros(len(cells), dtype=bool)
    label_columns = [
        column
        for _, column in cells.select_dtypes("str").items()
        if column.head(1000).nunique() <= _MAX_ROW_KINDS
        and 1 < column.nunique(dropna=False) <= _MAX_ROW_KINDS
    ]
    if not label_columns or not (break_count := infer_sampling(times.sort_values()).break_count):
        return is_event
    numbers, best_note = convert_times_to_numbers(times), None
    has_value = cells.select_dtypes("float").notna().any(axis=1).to_numpy()
    for column in label_columns:
        codes, labels = pd.factorize(column.fillna("(blank)"))
        row_counts = np.bincount(codes)
        main_code = row_counts.argmax()
        if row_counts[main_code] < max(len(cells) / 2, _MIN_MEASUREMENT_ROWS):
            continue
        sampling = infer_sampling(times[codes == main_code].sort_values())
        if sampling.is_irregular or sampling.break_count >= break_count:
            continue
        distances = _compute_nearest_distances(numbers, np.sort(numbers[codes == main_code]))
        is_event_label = (
            np.bincount(codes, distances < MAX_EVENT_DISTANCE * sampling.step_size) > 0.8 * row_counts
        )
        is_event_label &= np.bincount(codes, has_value) > 0  # `drop_off_grid_rows` handles empty rows
        is_event_label[main_code] = False
        remaining_breaks = infer_sampling(times[~is_event_label[codes]].sort_values()).break_count
        # Labels that alternate on one regular grid cause no breaks, whereas most events cause one.
        if break_count - remaining_breaks > row_counts[is_event_label].sum() / 2:
            is_event, break_count = is_event_label[codes], remaining_breaks
            text = (
                f"Left out {format_count(is_event.sum(), 'row')} where {quote_values([column.name])} is "
                f"{quote_values(labels[is_event_label])}, between the steps of "
                f"{quote_values([labels[main_code]])}."
            )
            best_note = Note("events", text, warning=True)
    if best_note:
        notes.append(best_note)
    return is_event


def _compute_nearest_distances(values: np.ndarray, sorted_references: np.ndarray) -> np.ndarray:
    """Return the distance from each of `values` to the nearest of `sorted_references`."""
    padded = np.concatenate([[-np.inf], sorted_references, [np.inf]])
    upper_indices = np.searchsorted(padded, values)
    return np.minimum(values - padded[upper_indices - 1], padded[upper_indices] - values)
