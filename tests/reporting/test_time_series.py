import numpy as np
import pandas as pd

from causal_core.reporting.time_series import plot_time_series
from tests.reporting.helpers import validate_figure


def test_downsampled_line_does_not_connect_replicates():
    index = pd.MultiIndex.from_product([range(3000), range(5)])
    replicate_offsets = 100 * index.codes[0].astype(int)
    frame = pd.DataFrame({"x": np.random.default_rng(0).normal(size=15_000) + replicate_offsets}, index=index)
    (line,) = plot_time_series(frame).data
    assert len(line.y) < 12_000
    assert np.nanmax(np.abs(np.diff(line.y))) < 50


def test_missing_values_and_skipped_dates_are_marked():
    dates = pd.date_range("2020-01-01", periods=9)
    frame = pd.DataFrame({"x": [1, 2, np.nan, 4, 5, 6, 7, 8, 9]}, index=dates).drop(dates[6])
    figure = plot_time_series(frame)
    validate_figure(figure)
    assert list(figure.data[1].x) == list(dates[[2, 6]])
