"""Figure 10 of the cross-mapping paper: altitude and temperature at weather stations."""

from functools import partial

import numpy as np
import pandas as pd

from causal_core.studies.papers.datasets import ALTITUDE, format_credit, load_example
from causal_core.studies.papers.entry import Entry, ExplorerLink, Replication, ReplicationInputs
from causal_core.studies.papers.grading import (
    Comparison,
    Result,
    compare_signs,
    compare_values,
    format_signed,
    grade_condition,
)
from causal_core.studies.papers.panels import Sweep
from causal_core.studies.sweep import build_sweep_grid

_MIN_CONVERGED_LENGTH = 200  # the number of stations from which Δ should keep its sign


def _build_replication(_: ReplicationInputs) -> Replication:
    stations = load_example(ALTITUDE)
    stations_in_km = stations.assign(altitude=stations["altitude"] / 1000)
    lengths = np.arange(len(stations), 19, -5)[::-1]  # counted down, so that the last uses all stations
    grids = [
        build_sweep_grid(stations, {"L": lengths}, E=4, standardize=False),
        build_sweep_grid(stations_in_km, {"L": len(stations)}, E=4, standardize=False),
    ]
    return Replication(grids, lambda: _build_result(*(grid.to_frame() for grid in grids)))


def _build_result(cells: pd.DataFrame, cells_in_km: pd.DataFrame) -> Result:
    cells = cells.assign(true_driver="altitude")
    converged_deltas = cells["delta"][cells["L"] >= _MIN_CONVERGED_LENGTH]
    panels = [
        Sweep(
            f"{symbol} as stations are added",
            cells,
            statistic,
            {"L": "L · Stations used"},
            ("altitude", "temperature"),
        )
        for statistic, symbol in (("delta", "Δ"), ("delta_prime", "Δ′"))
    ]
    comparisons = [
        compare_values("Δ with all stations", 7.7e-3, cells["delta"].iloc[-1]),
        Comparison(
            f"Δ from {_MIN_CONVERGED_LENGTH} stations on",
            "settles above zero",
            f"above zero at {(converged_deltas > 0).sum()} of {len(converged_deltas)} lengths",
            grade_condition((converged_deltas > 0).all()),
        ),
        compare_signs("Δ′ with all stations", -8.4e-3, cells["delta_prime"].iloc[-1]),
        compare_values("Δ′ with all stations", -8.4e-3, cells["delta_prime"].iloc[-1]),
        Comparison(
            "Δ′ with the altitude in kilometres", "not tried", format_signed(cells_in_km["delta_prime"][0])
        ),
    ]
    return Result([panels], comparisons, cells)


FIGURE_10 = Entry(
    key="ccm-10",
    label="Figure 10",
    title="Altitude and temperature",
    claim="Across 349 German weather stations, altitude drives the mean temperature. "
    "Δ settles on the wrong sign, and PAI's Δ′ on the right one.",
    notes=(
        "As in the paper, E = 4, τ = 1, and the units are metres and degrees Celsius.",
        format_credit(ALTITUDE),
    ),
    differences=(
        "The stations are not a time series, so the numbers depend on the order of the rows, which the paper "
        "does not give. We keep that of the published file. Δ′ also depends on the units.",
    ),
    build_replication=_build_replication,
    explorer=ExplorerLink(
        "heat_maps", None, {"E": 4, "standardize": False}, ("L",), partial(load_example, ALTITUDE)
    ),
    code=f"""import causal_core as cc
from causal_core.studies.papers.datasets import load_example

stations = load_example("{ALTITUDE}")
print(cc.cross_map(stations.altitude, stations.temperature, E=4, standardize=False))""",
)
