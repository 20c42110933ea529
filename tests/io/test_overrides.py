"""Any combination of the Data page's options gives a plottable table or an InputError."""

import numpy as np
import pandas as pd
import pytest

import causal_core as cc
from causal_core.io.options import CHOICES
from causal_core.io.time_index import get_times
from causal_core.preprocessing.advice import suggest_preparation
from causal_core.preprocessing.summary import describe_extent
from causal_core.reporting.time_series import plot_time_series


def generate_frame(rng):
    time_count = rng.choice([2, 6, 48])
    times = pd.date_range("2020-01-25", periods=time_count, freq=rng.choice(["12h", "B", "MS"])).repeat(
        rng.choice([1, 2])
    )
    row_count = len(times)
    columns = {
        "date": times.date,
        "clock": times.time,
        "year": times.year,
        "month": times.month,
        "t": np.arange(row_count) / 4,
    }
    columns |= {
        "site": np.resize(["a", "b"], row_count),
        "n": rng.integers(0, 3, row_count),
        "same": 5,
        "none": np.nan,
    }
    frame = pd.DataFrame(
        {name: values for name, values in columns.items() if rng.random() < 0.6}, index=range(row_count)
    )
    return frame.assign(x=rng.normal(size=row_count), y=rng.choice([1, 2.5, 7, np.nan], row_count))


def classify_outcome(seed):
    rng = np.random.default_rng(seed)

    def sample_choice(choices):
        return list(choices)[rng.integers(len(choices))]

    def sample_names(names):
        return [str(name) for name in rng.permutation(list(names))[: rng.integers(3)]]

    def sample_options(options):
        return {option: value for option, value in options.items() if rng.random() < 0.25}

    source = generate_frame(rng)
    read_options = {
        option: sample_choice(CHOICES[option]) for option in ("duplicates", "spacing", "absent", "date_order")
    }
    read_options |= {
        "time": sample_names(source),
        "groups": sample_names(source),
        "keep": sample_names(source),
        "pivot": sample_choice(source.columns),
    }
    read_options |= {
        "only": {"site": "a"} if "site" in source else {},
        "missing": [1, 2.5],
        "header_line": sample_choice(range(4)),
    }
    try:
        table = cc.read_table(
            source.to_csv(index=False), pool=rng.random() < 0.7, **sample_options(read_options)
        )
        frame = table.frame
        if not table.needs_a_choice:
            steps = {
                option: sample_names(frame)
                for option in ("columns", "log", "deseason", "detrend", "difference")
            }
            steps |= {
                "start": sample_choice(get_times(frame.index)),
                "end": sample_choice(get_times(frame.index)),
                "fill": 3,
                "period": 2.5,
            }
            frame = cc.prepare(
                frame, **sample_options(steps | {"resample": sample_choice(["week", "2 years", 0.6, 5])})
            ).frame
            suggest_preparation(frame)
        assert describe_extent(frame).startswith(f"{frame.shape[1]} series")
        assert len(plot_time_series(frame, connect_points=not table.needs_a_choice).data) >= frame.shape[1]
    except cc.InputError:
        return "rejected"
    return "plotted"


@pytest.mark.slow
def test_any_option_combination_is_plotted_or_rejected():
    assert {classify_outcome(seed) for seed in range(80)} == {"plotted", "rejected"}
