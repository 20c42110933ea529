"""The cross-mapping paper's externally driven systems, each analysed by CCM (Δ) and by PAI (Δ′).

The linear system is in Figures 2 and 7, the nonlinear one in 3 and 8, and the RL circuit in 4 and 9.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from causal_core.methods.cross_mapping.result import DIFFERENCES
from causal_core.studies.papers.entry import Entry, ExplorerLink, Replication, ReplicationInputs
from causal_core.studies.papers.grading import (
    Comparison,
    Result,
    compare_values,
    format_signed,
    grade_condition,
    grade_universal_claim,
)
from causal_core.studies.papers.panels import Sweep
from causal_core.studies.sweep import build_sweep_grid, compute_sign_agreement

FREQUENCIES = np.arange(1, 201) / 100  # angular frequencies of the circuit's voltage, in rad/s
FREQUENCY_AXIS = {"Omega": "Ω · Frequency of the voltage"}
CIRCUIT_SETTINGS: dict[str, Any] = {"L": 1000, "E": 2, "standardize": False}
_SINE_SETTINGS: dict[str, Any] = {"L": 2000, "E": 3, "standardize": False}
_STANDARDIZED: dict[str, Any] = {"standardize": True}
_LENGTH_AXIS = {"L": "L · Length of the series"}
_LENGTH_SWEEP_NOISE = 1.66  # the value of B at which the paper varies L
_TIME_STEPS = (0.5, 1)
_SEED_COUNT = 5
_MAX_SHORT_LENGTH = 200


def _summarize_signs(cells: pd.DataFrame, statistic: str, names: tuple[str, str]) -> tuple[float, str]:
    """Return the fraction of cells whose sign identifies ``names[0]``, and the same in words."""
    is_correct = compute_sign_agreement(cells, statistic, names[0])
    description = f"“{names[0]} drives {names[1]}” in {is_correct.sum():,} of {len(is_correct):,} cases"
    return is_correct.mean(), description


def _compare_mixed_signs(
    subject: str, cells: pd.DataFrame, names: tuple[str, str] = ("X", "Y")
) -> Comparison:
    """Grade the claim that Δ takes both signs."""
    fraction, description = _summarize_signs(cells, "delta", names)
    return Comparison(subject, "both signs occur", description, grade_condition(0 < fraction < 1))


def _compare_constant_sign(
    subject: str, cells: pd.DataFrame, names: tuple[str, str] = ("X", "Y")
) -> Comparison:
    """Grade the claim that Δ′ always has the correct sign."""
    fraction, description = _summarize_signs(cells, "delta_prime", names)
    claim = f"always “{names[0]} drives {names[1]}”"
    return Comparison(subject, claim, description, grade_universal_claim(fraction))


def _compare_standardized(cells: pd.DataFrame, names: tuple[str, str] = ("X", "Y")) -> Comparison:
    _, description = _summarize_signs(cells, "delta_prime", names)
    return Comparison("The same, with both series standardised", "not tried", description)


def _count_sign_changes(values: pd.Series) -> int:
    return int(np.count_nonzero(np.diff(values.dropna() < 0)))


def _build_linear_replication(_: ReplicationInputs, *, statistic: str) -> Replication:
    noise_axis = {"B": np.arange(101) / 50}
    grids = [
        build_sweep_grid("linear", noise_axis, **_SINE_SETTINGS),
        build_sweep_grid("linear", {"L": np.arange(20, 2001, 20)}, B=_LENGTH_SWEEP_NOISE, **_SINE_SETTINGS),
    ]
    if statistic == "delta":
        grids += [
            build_sweep_grid("linear", {"seed": range(_SEED_COUNT)} | noise_axis, dt=dt, **_SINE_SETTINGS)
            for dt in _TIME_STEPS
        ]
    return Replication(
        grids, lambda: _build_linear_result(*(grid.to_frame() for grid in grids), statistic=statistic)
    )


def _build_linear_result(
    by_noise: pd.DataFrame, by_length: pd.DataFrame, *by_seed: pd.DataFrame, statistic: str
) -> Result:
    symbol = DIFFERENCES[statistic]
    length_title = f"{symbol} as the series grow, at B = {_LENGTH_SWEEP_NOISE}"
    panels = [
        Sweep(f"{symbol} as the noise grows", by_noise, statistic, {"B": "B · Noise in Y"}),
        Sweep(length_title, by_length, statistic, _LENGTH_AXIS),
    ]
    if statistic == "delta":
        comparisons = _compare_linear_ccm(by_noise, by_length, by_seed)
    else:
        comparisons = _compare_linear_pai(by_noise, by_length)
    numbers = pd.concat(
        [by_noise.assign(L=_SINE_SETTINGS["L"]), by_length.assign(B=_LENGTH_SWEEP_NOISE)], ignore_index=True
    )
    return Result([panels], comparisons, numbers)


def _compare_linear_ccm(
    by_noise: pd.DataFrame, by_length: pd.DataFrame, by_seed: tuple[pd.DataFrame, ...]
) -> list[Comparison]:
    """Grade Figure 2. ``by_seed`` has a sweep over the seed and B for each of ``_TIME_STEPS``."""
    short_mean = by_length["delta"][by_length["L"] <= _MAX_SHORT_LENGTH].mean()
    final_delta = by_length["delta"].iloc[-1]
    comparisons = [
        _compare_mixed_signs("The sign of Δ over B", by_noise),
        compare_values("Δ without noise", 2.5e-3, by_noise["delta"][0]),
        Comparison(
            "Δ as L grows",
            "from negative towards zero",
            f"{format_signed(short_mean)} on average up to L = {_MAX_SHORT_LENGTH}, and "
            f"{format_signed(final_delta)} at the end, "
            f"after {_count_sign_changes(by_length['delta'])} changes of sign",
            grade_condition(short_mean < -abs(final_delta)),
        ),
    ]
    for dt, cells in zip(_TIME_STEPS, by_seed, strict=True):
        changes_sign = cells[cells["B"] > 0].groupby("seed")["delta"].agg(_count_sign_changes) > 0
        description = f"the sign changes for {changes_sign.sum()} of {len(changes_sign)} draws of the noise"
        comparisons.append(
            Comparison(f"Δ over B > 0, with a time step of {dt}", "gives no time step", description)
        )
    return comparisons


def _compare_linear_pai(by_noise: pd.DataFrame, by_length: pd.DataFrame) -> list[Comparison]:
    """Grade Figure 7."""
    noiseless_value = by_noise["delta_prime"][0]
    pai_change_count = _count_sign_changes(by_length["delta_prime"])
    ccm_change_count = _count_sign_changes(by_length["delta"])
    return [
        _compare_constant_sign("The sign of Δ′ over B", by_noise),
        Comparison(
            "Δ′ without noise",
            "negative",
            format_signed(noiseless_value),
            grade_condition(noiseless_value < 0),
        ),
        Comparison(
            "Changes of sign as L grows",
            "Δ′ is steadier than Δ",
            f"{pai_change_count} for Δ′ and {ccm_change_count} for Δ",
            grade_condition(pai_change_count < ccm_change_count),
        ),
    ]


def _build_nonlinear_replication(_: ReplicationInputs, *, statistic: str) -> Replication:
    axes = dict.fromkeys("ABC", np.arange(11) / 2)
    grids = [build_sweep_grid("nonlinear", axes, **_SINE_SETTINGS)]
    if statistic == "delta_prime":
        grids.append(build_sweep_grid("nonlinear", axes, **_SINE_SETTINGS | _STANDARDIZED))

    def build_result() -> Result:
        tables = [grid.to_frame() for grid in grids if grid.completed_count]
        return _build_nonlinear_result(*tables, statistic=statistic)

    return Replication(grids, build_result, requires_all_grids=False)


def _build_nonlinear_result(
    cells: pd.DataFrame, standardized_cells: pd.DataFrame | None = None, *, statistic: str
) -> Result:
    axes = {"A": "A · How hard X drives Y", "B": "B · Bend of the response"}
    panels = [
        Sweep(f"{DIFFERENCES[statistic]} at noise C = {noise:g}", cells[cells["C"] == noise], statistic, axes)
        for noise in (0.5, 2, 5)
    ]
    if statistic == "delta":
        comparisons = [_compare_mixed_signs("The sign of Δ over A, B and C", cells)]
        comparisons += [_compare_single_parameter(cells[cells["A"] > 0], parameter) for parameter in "ABC"]
    else:
        comparisons = [_compare_constant_sign("The sign of Δ′ over A, B and C", cells)]
        if standardized_cells is not None:
            comparisons.append(_compare_standardized(standardized_cells))
    return Result([panels], comparisons, cells)


def _compare_single_parameter(cells: pd.DataFrame, parameter: str) -> Comparison:
    """Grade the claim that ``parameter`` changes the sign of Δ while the other two are fixed."""
    fixed_parameters = [name for name in "ABC" if name != parameter]
    changes_sign = cells.groupby(fixed_parameters)["delta"].agg(_count_sign_changes) > 0
    return Comparison(
        f"{parameter} alone can change the sign",
        "yes",
        f"for {changes_sign.sum()} of {len(changes_sign)} settings of the other two",
        grade_condition(changes_sign.any()),
    )


def _build_circuit_replication(_: ReplicationInputs, *, statistic: str) -> Replication:
    overrides_by_label: dict[str, dict[str, Any]]
    if statistic == "delta":
        overrides_by_label = {f"at E = {E}": {"E": E} for E in (2, 3, 4)}
    else:
        overrides_by_label = {"in volts and amperes": {}, "standardised": _STANDARDIZED}
    grids = {
        label: build_sweep_grid("rl_circuit", {"Omega": FREQUENCIES}, **CIRCUIT_SETTINGS | overrides)
        for label, overrides in overrides_by_label.items()
    }

    def build_result() -> Result:
        return _build_circuit_result({label: grid.to_frame() for label, grid in grids.items()}, statistic)

    return Replication(list(grids.values()), build_result)


def _build_circuit_result(cells_by_label: dict[str, pd.DataFrame], statistic: str) -> Result:
    names = ("V", "I")
    if statistic == "delta":
        comparisons = [
            _compare_mixed_signs(
                f"The sign of Δ {label}, for Ω from 0.1 to 1.5", cells.query("0.1 <= Omega <= 1.5"), names
            )
            for label, cells in cells_by_label.items()
        ]
    else:
        raw_cells, standardized_cells = cells_by_label.values()
        comparisons = [
            _compare_constant_sign("The sign of Δ′ over Ω", raw_cells, names),
            _compare_standardized(standardized_cells, names),
        ]
    panels = [
        Sweep(f"{DIFFERENCES[statistic]} {label}", cells, statistic, FREQUENCY_AXIS, names)
        for label, cells in cells_by_label.items()
    ]
    return Result([panels], comparisons, pd.concat(cells_by_label, names=["setting"]).droplevel(1))


@dataclass(frozen=True, kw_only=True)
class _Case:
    """What the CCM figure and the PAI figure of one system have in common."""

    system: str
    build_replication: Callable[..., Replication]
    axes: tuple[str, ...]
    axes_code: str  # a Python expression for the axes of the example script
    settings: dict[str, Any]
    notes: tuple[str, ...]


def _build_entry_fields(case: _Case, statistic: str) -> dict[str, Any]:
    """Return the arguments of `Entry` that follow from ``case`` and ``statistic``."""
    arguments = ", ".join(f"{name}={value}" for name, value in case.settings.items())
    code = f"""import numpy as np
import causal_core as cc

axes = {case.axes_code}
cells = cc.sweep("{case.system}", axes, {arguments})
print(cells[[*axes, "{statistic}"]])"""
    return {
        "build_replication": partial(case.build_replication, statistic=statistic),
        "explorer": ExplorerLink("heat_maps", case.system, case.settings, case.axes),
        "code": code,
        "notes": case.notes,
    }


_TIME_STEP_NOTE = (
    "The paper gives no time step for the sine wave. We use 0.5, with its L = 2000, E = 3 and τ = 1."
)
_NOISELESS_NOTE = (
    "Without noise, both estimates are all but perfect, and their difference rests on the last digits."
)
_LINEAR_CASE = _Case(
    system="linear",
    build_replication=_build_linear_replication,
    axes=("B",),
    axes_code='{"B": np.arange(101) / 50}',
    settings=_SINE_SETTINGS,
    notes=(_TIME_STEP_NOTE, "One draw of the noise serves every B, which makes the curve smooth."),
)
_NONLINEAR_CASE = _Case(
    system="nonlinear",
    build_replication=_build_nonlinear_replication,
    axes=("A", "B"),
    axes_code='{"A": np.arange(11) / 2, "B": np.arange(11) / 2}',
    settings=_SINE_SETTINGS | {"C": 2},
    notes=(
        _TIME_STEP_NOTE,
        "A, B and C each run from 0 to 5 in steps of 0.5, and we chose three values of C to draw. "
        "At A = 0 there is no link, so those cases are not counted.",
    ),
)
_CIRCUIT_CASE = _Case(
    system="rl_circuit",
    build_replication=_build_circuit_replication,
    axes=("Omega",),
    axes_code='{"Omega": np.arange(1, 201) / 100}',
    settings=CIRCUIT_SETTINGS,
    notes=(
        "The paper gives neither the time step nor the length. We use 1 s and L = 1000, start with no "
        "current, and integrate by Runge–Kutta at a fixed step where the paper uses MATLAB's ode45.",
        "For the circuit the paper subtracts the other way round. Here a negative value means "
        "“V drives I”, as on every other page, so our curve is the paper's upside down.",
    ),
)

FIGURE_2 = Entry(
    key="ccm-2",
    label="Figure 2",
    title="A noisy echo",
    claim="Y is a sine wave X, one step late, plus noise of size B. X drives Y whatever B is, "
    "yet the sign of Δ depends on B.",
    differences=(
        _NOISELESS_NOTE,
        "Whether Δ changes sign among the noisy cases depends on the time step and the draw.",
    ),
    **_build_entry_fields(_LINEAR_CASE, "delta"),
)
FIGURE_3 = Entry(
    key="ccm-3",
    label="Figure 3",
    title="A bent echo",
    claim="Y is a parabola of a sine wave X, with gain A, bend B and noise C. X drives Y throughout, "
    "yet each of the three can change the sign of Δ.",
    **_build_entry_fields(_NONLINEAR_CASE, "delta"),
)
FIGURE_4 = Entry(
    key="ccm-4",
    label="Figure 4",
    title="The RL circuit",
    claim="A voltage V drives a current I through a resistor and a coil, with no noise at all. "
    "Yet Δ names either as the driver, depending on the frequency Ω.",
    **_build_entry_fields(_CIRCUIT_CASE, "delta"),
)
FIGURE_7 = Entry(
    key="ccm-7",
    label="Figure 7",
    title="PAI on the noisy echo",
    claim="On the system of Figure 2, PAI's Δ′ says that X drives Y at every size B of the noise, "
    "and it is steadier than Δ as the series grow.",
    differences=(_NOISELESS_NOTE,),
    **_build_entry_fields(_LINEAR_CASE, "delta_prime"),
)
FIGURE_8 = Entry(
    key="ccm-8",
    label="Figure 8",
    title="PAI on the bent echo",
    claim="On the system of Figure 3, PAI's Δ′ says that X drives Y for every gain A, bend B and noise C.",
    differences=(
        "Δ′ depends on the units, and A and B stretch Y. With both series standardised, far fewer signs "
        "are wrong.",
    ),
    **_build_entry_fields(_NONLINEAR_CASE, "delta_prime"),
)
FIGURE_9 = Entry(
    key="ccm-9",
    label="Figure 9",
    title="PAI on the circuit",
    claim="In the circuit of Figure 4, PAI's Δ′ says that the voltage V drives the current I "
    "at every frequency Ω.",
    **_build_entry_fields(_CIRCUIT_CASE, "delta_prime"),
)
