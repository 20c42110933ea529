import numpy as np

from causal_core.reporting.traces import MAX_LINE_POINTS, downsample_line


def test_downsampled_line_keeps_extrema_and_gaps():
    values = np.random.default_rng(0).normal(size=100_001)
    values[[777, 50_000, 100_000]] = 99, np.nan, -99
    rows = downsample_line(values)
    assert {777, 50_000, 100_000} <= set(rows)
    assert len(rows) <= 1.5 * MAX_LINE_POINTS
