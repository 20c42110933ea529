"""Time `read_table` on 50 MB files against a bare `pandas.read_csv` that is given the dialect.

Run ``python benchmarks/reading.py [CASE ...]``. Each figure is the least CPU time of three alternating runs.
"""

import io
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from causal_core.io.reader import read_table

FILE_BYTES = 50 * 2**20
MAX_TIME_RATIO = 3
EUROPEAN_DIALECT = {"sep": ";", "decimal": ","}


def make_measurements(row_count: int, column_count: int) -> pd.DataFrame:
    """Generate normally distributed values with three decimals."""
    values = np.random.default_rng(0).normal(20, 5, (row_count, column_count)).round(3)
    return pd.DataFrame(values).add_prefix("series ")


def make_dated_frame(column_count: int, date_format: str | None = None) -> pd.DataFrame:
    """Generate about `FILE_BYTES` of measurements with a time column, in ISO format by default."""
    row_count = FILE_BYTES // (7 * column_count + 18)
    times = pd.date_range("2001-01-01", periods=row_count, freq="10min", name="time")
    return (
        make_measurements(row_count, column_count)
        .set_axis(times.strftime(date_format) if date_format else times)
        .reset_index()
    )


def make_sentinel_frame() -> pd.DataFrame:
    """Generate newest-first rows, of which every 17th holds the sentinel -999."""
    frame = make_dated_frame(8)
    frame.iloc[::17, 1:] = -999
    return frame[::-1]


def make_panel() -> pd.DataFrame:
    """Generate a long-format table of 20 sites."""
    frame = make_dated_frame(4)
    indices = np.arange(len(frame))
    return frame.assign(
        time=frame["time"].to_numpy()[indices // 20], site=[f"s{index % 20}" for index in indices]
    )


def make_zoned_frame() -> pd.DataFrame:
    """Generate times with the UTC offsets of a zone that has daylight saving."""
    frame = make_dated_frame(5)
    frame = frame.head(len(frame) * 9 // 10)
    return frame.assign(time=frame["time"].dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin"))


CASES: dict[str, tuple[Callable[[], pd.DataFrame], dict[str, Any]]] = {
    "numbers": (lambda: make_measurements(FILE_BYTES // 68, 10), {}),
    "iso-dates": (lambda: make_dated_frame(5), {}),
    "wide": (lambda: make_dated_frame(500), {}),
    "codes-newest-first": (make_sentinel_frame, {}),
    "day-first-decimal-comma": (lambda: make_dated_frame(5, "%d.%m.%Y %H:%M"), EUROPEAN_DIALECT),
    "utc-offsets": (make_zoned_frame, {}),
    "panel": (make_panel, {}),
    "panel-numbered-sites": (lambda: make_panel().assign(site=lambda frame: frame.index % 20), {}),
}


def measure_cpu_seconds(function: Callable[[], object]) -> float:
    """Return the CPU time of one call to `function`."""
    start = time.process_time()
    function()
    return time.process_time() - start


def main() -> int:
    """Print the timings, and return exit status 1 if any ratio exceeds `MAX_TIME_RATIO`."""
    print(f"{'file':<26}{'MB':>4}{'rows':>11}{'pandas':>9}{'ours':>8}{'ratio':>7}")
    max_ratio = 0.0
    for case in sys.argv[1:] or CASES:
        make_frame, dialect = CASES[case]
        frame = make_frame()
        content = frame.to_csv(index=False, **dialect).encode()
        timings = [
            (
                measure_cpu_seconds(partial(pd.read_csv, io.BytesIO(content), **dialect)),
                measure_cpu_seconds(partial(read_table, content)),
            )
            for _ in range(3)
        ]
        pandas_seconds, reader_seconds = np.min(timings, axis=0)
        max_ratio = max(max_ratio, reader_seconds / pandas_seconds)
        print(
            f"{case:<26}{len(content) >> 20:>4}{len(frame):>11,}"
            f"{pandas_seconds:>8.2f}s{reader_seconds:>7.2f}s{reader_seconds / pandas_seconds:>7.1f}"
        )
    return 1 if max_ratio > MAX_TIME_RATIO else 0


if __name__ == "__main__":
    sys.exit(main())
