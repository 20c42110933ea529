"""Describe a frame's sampling step, its gaps, and the series with a lower sampling rate."""

import pandas as pd

from causal_core.formatting import format_count, quote_values
from causal_core.io.options import Note
from causal_core.io.sampling import Sampling
from causal_core.io.time_index import infer_index_sampling, is_time_index

_MAX_EXAMINED_SERIES = 40


def describe_spacing(frame: pd.DataFrame) -> list[Note]:
    """Return notes on the current sampling of `frame`, or none if it has no time index."""
    index = frame.index
    if index.nlevels == 1 and not is_time_index(index):
        return []
    sampling = infer_index_sampling(index)
    replicate_count = index.get_level_values(0).nunique() if index.nlevels > 1 else 1
    gap_count = sampling.break_count - (replicate_count - 1)
    gaps_text = ""
    if gap_count:
        gaps_text = f" The series is broken at {format_count(gap_count, 'gap')}, which no method bridges."
    if sampling.is_irregular:
        text = (
            f"Sampling is irregular: {sampling.uneven_fraction:.0%} of intervals are off the usual "
            f"{sampling.step_label}.{gaps_text} Resample, or take each row as one step."
        )
        return [Note("spacing", text, warning=True)]
    text = f"The step is {sampling.step_label}.{gaps_text}"
    notes = [Note("spacing", text, warning=gap_count > len(index) / 3)]
    if slower_series := find_slower_series(frame, sampling):
        slowest = max(slower_series.values(), key=lambda sampling: sampling.step_size)
        text = (
            f"{quote_values(slower_series)} {'is' if len(slower_series) == 1 else 'are'} measured less "
            f"often, down to once in {slowest.step_label}. Each series keeps its own measurements. "
            "Resample to put them on a common step."
        )
        notes.append(Note("spacing", text, warning=True))
    return notes


def find_slower_series(frame: pd.DataFrame, frame_sampling: Sampling) -> dict[str, Sampling]:
    """Return the sampling of each regular series whose step exceeds 1.5 times that of `frame_sampling`."""
    value_counts = frame.count()
    sparse_names = value_counts.index[(value_counts > 2) & (value_counts < 0.6 * len(frame))]
    samplings = {
        str(name): infer_index_sampling(frame[name].dropna().index)
        for name in sparse_names[:_MAX_EXAMINED_SERIES]
    }
    return {
        name: sampling
        for name, sampling in samplings.items()
        if sampling.step_size > 1.5 * frame_sampling.step_size
        and not sampling.is_irregular
        and sampling.break_count < value_counts[name] / 4
    }
