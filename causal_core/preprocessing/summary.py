"""Summaries of a table, for the command line and the Data page."""

import pandas as pd

from causal_core.io.time_index import find_time_level, get_times, is_time_index
from causal_core.preprocessing import wording


def describe_extent(frame: pd.DataFrame) -> str:
    """Describe a frame's size and time range, such as "3 series, 120 rows, from 2001 to 2010"."""
    index, times = frame.index, get_times(frame.index)
    replicate_count = index.droplevel(find_time_level(index)).nunique() if index.nlevels > 1 else None
    return wording.describe_table_size(
        frame.shape[1], len(frame), replicate_count, times if is_time_index(times) else None
    )


def summarize_series(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a row for each series: its counts of present and missing values, its mean and its range."""
    present_counts = frame.count()
    statistics = {
        "present": present_counts,
        "missing": len(frame) - present_counts,
        "mean": frame.mean(),
        "lowest": frame.min(),
        "highest": frame.max(),
    }
    return pd.DataFrame(statistics).rename_axis("series")
