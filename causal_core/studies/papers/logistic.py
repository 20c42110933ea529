"""Figures 1, 5 and 6 of the cross-mapping paper: the coupled logistic map."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd

from causal_core.methods.cross_mapping.pair import CrossMap, cross_map
from causal_core.simulation.simulate import DivergenceError, simulate
from causal_core.studies.grid import Cell, Grid
from causal_core.studies.papers.entry import (
    Entry,
    ExplorerLink,
    Replication,
    ReplicationInputs,
    build_job_grid,
    collect_job_results,
)
from causal_core.studies.papers.grading import (
    Comparison,
    Result,
    compare_signs,
    compare_values,
    format_signed,
    grade_condition,
    grade_universal_claim,
)
from causal_core.studies.papers.panels import Estimates, Panel, Sweep
from causal_core.studies.sweep import DIVERGES, compute_sign_agreement

_LENGTHS = (100, 400, 1600)
# Each cell of Figure 1 averages over normal draws of the growth rates and the initial values.
_DRAW_COUNT = 3
_GROWTH_MEAN, _GROWTH_STD = 3.75, 0.05
_INITIAL_MEAN, _INITIAL_STD = 0.4, 0.1
_COUPLING_AXES = {"beta_xy": "β_xy · How hard Y drives X", "beta_yx": "β_yx · How hard X drives Y"}
_CONTOUR_LEVEL = 0.01  # |Δ| at the paper's outer contours
# The example of the paper's Section IV.
_ONE_WAY_PARAMETERS: Cell = {"r_x": 3.7, "r_y": 3.7, "beta_xy": 0.0, "beta_yx": 0.32, "x0": 0.2, "y0": 0.4}


def _compute_mean_deltas(couplings: Cell) -> Cell:
    """Compute Δ at each of ``_LENGTHS``, averaged over the draws that do not diverge."""
    rng = np.random.default_rng([round(100 * coupling) for coupling in couplings.values()])
    deltas = []
    for _ in range(_DRAW_COUNT):
        r_x, r_y = rng.normal(_GROWTH_MEAN, _GROWTH_STD, 2)
        x0, y0 = rng.normal(_INITIAL_MEAN, _INITIAL_STD, 2)
        with suppress(DivergenceError):
            frame = simulate("coupled_logistic", L=_LENGTHS[-1], r_x=r_x, r_y=r_y, x0=x0, y0=y0, **couplings)
            x, y = frame.to_numpy().T
            deltas.append([cross_map(x[:L], y[:L], E=3, standardize=False).delta for L in _LENGTHS])
    means = np.mean(deltas, axis=0) if deltas else np.full(len(_LENGTHS), np.nan)
    return {f"delta_{L}": mean for L, mean in zip(_LENGTHS, means, strict=True)} | {"draws": len(deltas)}


def _build_coupling_replication(_: ReplicationInputs) -> Replication:
    couplings = 1e-6 + 0.02 * np.arange(50)
    grid = Grid(dict.fromkeys(_COUPLING_AXES, couplings), _compute_mean_deltas, chunk_size=4)
    return Replication([grid], lambda: _build_coupling_result(grid.to_frame()))


def _build_coupling_result(table: pd.DataFrame) -> Result:
    stronger_driver = np.sign(table["beta_yx"] - table["beta_xy"]).map({1: "X", -1: "Y", 0: ""})
    table = table.assign(true_driver=stronger_driver, problem=np.where(table["draws"] > 0, "", DIVERGES))
    cell_labels = table[[*_COUPLING_AXES, "true_driver", "problem"]]
    panels = [
        Sweep(f"Δ at L = {L}", cell_labels.assign(delta=table[f"delta_{L}"]), "delta", _COUPLING_AXES)
        for L in _LENGTHS
    ]
    correct_fraction = compute_sign_agreement(panels[-1].cells, "delta", "X").mean()
    short_deltas, medium_deltas, long_deltas = (table[f"delta_{L}"] for L in _LENGTHS)
    first_change = (medium_deltas - short_deltas).abs().mean()
    second_change = (long_deltas - medium_deltas).abs().mean()
    comparisons = [
        Comparison(
            "The sign of Δ follows the stronger coupling",
            "expected throughout",
            f"in {correct_fraction:.0%} of the cells off the diagonal, at L = {_LENGTHS[-1]}",
            grade_universal_claim(correct_fraction),
        ),
        Comparison(
            "Δ settles as L grows",
            "yes, judged by eye",
            f"a cell moves by {first_change:.3f} on average from the first map to the second, "
            f"then by {second_change:.3f}",
            grade_condition(second_change < first_change),
        ),
        Comparison(
            f"Cells where Δ is within {_CONTOUR_LEVEL} of zero",
            "drawn as contours",
            f"{(long_deltas.dropna().abs() < _CONTOUR_LEVEL).mean():.0%} at L = {_LENGTHS[-1]}",
        ),
    ]
    return Result([panels], comparisons, table)


def _compute_one_way_cross_map(_job_index: int) -> CrossMap:
    frame = simulate("coupled_logistic", L=1000, **_ONE_WAY_PARAMETERS)
    return cross_map(frame.X, frame.Y, E=2, standardize=False)


def _build_cross_estimate_result(pair: CrossMap) -> Result:
    """Build Figure 5, in which each series is estimated from the other."""
    titles = {"x": "X", "x_from_y": "X, estimated from Y", "y": "Y", "y_from_x": "Y, estimated from X"}
    table = pair.estimates().rename(columns=titles)
    panels = [
        Estimates(f"Does X drive Y? ρ = {pair.x_from_y:.2f}", table.iloc[:, :2], "forward"),
        Estimates(f"Does Y drive X? ρ = {pair.y_from_x:.2f}", table.iloc[:, 2:], "backward"),
    ]
    comparisons = [
        compare_values("X estimated from Y, as ρ", 0.97, pair.x_from_y),
        compare_values("Y estimated from X, as ρ", 0.11, pair.y_from_x),
        compare_values("Δ, from ρ", -0.86, pair.y_from_x - pair.x_from_y),
        Comparison("Δ, from ρ² as the paper defines it", "not printed", format_signed(pair.delta)),
    ]
    return Result([panels], comparisons, table)


def _build_self_estimate_result(pair: CrossMap) -> Result:
    """Build Figure 6, in which each series is estimated from its own manifold, with and without PAI."""
    panels: list[Panel] = []
    tables = []
    for series_index, (name, other_name) in enumerate([("X", "Y"), ("Y", "X")]):
        series = pair.pair.series[series_index]
        for pai, source in ((False, "itself"), (True, f"itself and {other_name}")):
            neighbors = pair.pair.build_manifold(series_index, pai=pai).find_neighbours()
            points = pd.DataFrame(
                {
                    name: series.inverse_transform(series.values[neighbors.times]),
                    f"{name}, from {source}": series.inverse_transform(neighbors.predict(series.values)),
                },
                pd.Index(neighbors.times, name="sample"),
            ).sort_index()
            title = f"{name} from {source}: ρ = {neighbors.compute_skill(series.values):.4f}"
            panels.append(Estimates(title, points, "forward" if series_index == 0 else "backward"))
            tables.append(points.drop(columns=name) if pai else points)  # export the observed column once
    c_xx, c_yy = pair.C("x_from_x"), pair.C("y_from_y")
    min_skill = min(c_xx, c_yy)
    comparisons = [
        Comparison(
            "The lower of C_XX and C_YY", "above 0.99", f"{min_skill:.4f}", grade_condition(min_skill > 0.99)
        ),
        compare_signs("Δ′", -3e-4, pair.delta_prime),
        compare_values("Δ′", -3e-4, pair.delta_prime),
        compare_values("C_YY − C_XX", 1.5e-3, c_yy - c_xx),
        compare_signs("Δ″", 3.9e-4, pair.delta_double_prime),
        compare_values("Δ″", 3.9e-4, pair.delta_double_prime),
    ]
    return Result([panels], comparisons, pd.concat(tables, axis=1))


def _build_one_way_replication(
    _: ReplicationInputs, *, build_result: Callable[[CrossMap], Result]
) -> Replication:
    grid = build_job_grid(1, _compute_one_way_cross_map)
    return Replication([grid], lambda: build_result(*collect_job_results(grid)))


_ONE_WAY_SETTINGS = _ONE_WAY_PARAMETERS | {"L": 1000, "E": 2, "standardize": False}
_ONE_WAY_NOTE = (
    "The paper gives every setting: growth rates of 3.7, a coupling of 0.32 from X to Y and none back, "
    "first values of 0.2 and 0.4, L = 1000, E = 2 and τ = 1."
)
_ONE_WAY_CODE = """import causal_core as cc

frame = cc.simulate("coupled_logistic", L=1000, r_x=3.7, r_y=3.7, beta_xy=0.0, beta_yx=0.32)
pair = cc.cross_map(frame.X, frame.Y, E=2, standardize=False)
print(pair.to_frame())"""

FIGURE_1 = Entry(
    key="ccm-1",
    label="Figure 1",
    title="Two coupled maps",
    claim="When two chaotic populations act on each other, the sign of Δ names the one that acts harder, "
    "and Δ settles as the series grow longer.",
    notes=(
        "The paper draws growth rates and first values from normal distributions, and does not say which. "
        f"We use {_GROWTH_MEAN} ± {_GROWTH_STD} and "
        f"{_INITIAL_MEAN} ± {_INITIAL_STD}, and average {_DRAW_COUNT} draws a cell. "
        "Draws that diverge are left out, and a cell with none left is grey.",
        "The text gives neither the lengths nor the embedding. We chose these three, with E = 3 and τ = 1.",
        "The explorer holds the growth rates and first values at their means, so its map is less mottled.",
    ),
    differences=(
        "The paper gives no count of its cells, so we hold it to the rule that it states for all of them.",
    ),
    build_replication=_build_coupling_replication,
    explorer=ExplorerLink(
        "heat_maps",
        "coupled_logistic",
        {"r_x": _GROWTH_MEAN, "r_y": _GROWTH_MEAN, "x0": _INITIAL_MEAN, "y0": _INITIAL_MEAN}
        | {"L": _LENGTHS[-1], "E": 3, "standardize": False},
        tuple(_COUPLING_AXES),
    ),
    code="""import causal_core as cc

steps = [step / 10 for step in range(11)]  # a coarse map, at the mean growth rates
cells = cc.sweep("coupled_logistic", {"beta_xy": steps, "beta_yx": steps},
                 r_x=3.75, r_y=3.75, x0=0.4, y0=0.4, L=1600, E=3, standardize=False)
print(cells.pivot(index="beta_yx", columns="beta_xy", values="delta").round(2))""",
)
FIGURE_5 = Entry(
    key="ccm-5",
    label="Figure 5",
    title="A one-way link",
    claim="X drives Y, and Y does nothing to X. So the history of Y recovers X almost exactly, "
    "while the history of X says little about Y.",
    notes=(
        _ONE_WAY_NOTE,
        "The text defines its correlations as ρ², but the two that it prints are plain ρ. We show both.",
    ),
    build_replication=partial(_build_one_way_replication, build_result=_build_cross_estimate_result),
    explorer=ExplorerLink("cross_mapping", "coupled_logistic", _ONE_WAY_SETTINGS | {"squared": False}),
    code=_ONE_WAY_CODE,
)
FIGURE_6 = Entry(
    key="ccm-6",
    label="Figure 6",
    title="Estimates from oneself",
    claim="A series is estimated far better once its own past is used. PAI compares two such estimates: "
    "Δ′ points from X to Y, as it should, but Δ″ points the other way.",
    notes=(_ONE_WAY_NOTE,),
    differences=(
        "These are tiny differences between correlations near 1, on a chaotic map whose path depends on "
        "the order of the arithmetic. We have not found why their sizes differ from the paper's.",
    ),
    build_replication=partial(_build_one_way_replication, build_result=_build_self_estimate_result),
    explorer=ExplorerLink("cross_mapping", "coupled_logistic", _ONE_WAY_SETTINGS),
    code=_ONE_WAY_CODE,
)
