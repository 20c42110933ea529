"""Two lessons on the reliability of the signs of Δ and Δ′."""

from functools import cache

import numpy as np
import pandas as pd

from causal_core.methods.cross_mapping.pair import cross_map
from causal_core.simulation.simulate import simulate
from causal_core.studies.grid import Cell
from causal_core.studies.lessons.panels import Lesson, SliderControl, View
from causal_core.studies.papers.driven import CIRCUIT_SETTINGS, FREQUENCIES, FREQUENCY_AXIS
from causal_core.studies.papers.grading import format_signed
from causal_core.studies.papers.panels import Curves, Sweep
from causal_core.studies.sweep import compute_sign_agreement, sweep

_PLOTTED_SECONDS = 60
_INDEPENDENT_PAIR_COUNT = 30


@cache
def _sweep_circuit(E: int) -> pd.DataFrame:
    settings: Cell = CIRCUIT_SETTINGS | {"E": E}
    return sweep("rl_circuit", {"Omega": FREQUENCIES}, **settings)


def _compute_circuit_view(*, Omega: float, E: int) -> View:  # noqa: N803 (the system's parameter and a URL key)
    cells = _sweep_circuit(E)
    frame = simulate("rl_circuit", L=_PLOTTED_SECONDS, Omega=Omega)
    delta = cells["delta"][np.abs(FREQUENCIES - Omega).argmin()]
    is_correct = compute_sign_agreement(cells, "delta", "V")
    panels = [
        Curves(
            "The voltage V and the current I",
            frame.rename_axis("Seconds"),
            {"V": "forward", "I": "backward"},
            "Volts, amperes",
            y_range=(-1, 1),
        ),
        Sweep(
            "Δ at every frequency; × marks the wrong sign",
            cells,
            "delta",
            FREQUENCY_AXIS,
            names=("V", "I"),
            reference_x=Omega,
        ),
    ]
    interpretation = "“V drives I”, which is right" if delta < 0 else "“I drives V”, which is wrong"
    summary = (
        f"At Ω = {Omega:g}, Δ = {format_signed(delta)} reads {interpretation}. With E = {E} its sign is "
        f"wrong at {(~is_correct).sum()} of {len(is_correct)} frequencies, though the circuit never changes."
    )
    return View(panels, summary)


@cache
def _sweep_rescaled_circuit(exponent: int) -> pd.DataFrame:
    """Compute Δ and Δ′ at every fourth frequency, with the current multiplied by ``10**exponent``."""
    rows = []
    for frequency in FREQUENCIES[3::4]:
        frame = simulate("rl_circuit", L=CIRCUIT_SETTINGS["L"], Omega=frequency)
        pair = cross_map(frame.V, 10.0**exponent * frame.I, E=CIRCUIT_SETTINGS["E"], standardize=False)
        rows.append({"Omega": frequency, "delta": pair.delta, "delta_prime": pair.delta_prime})
    return pd.DataFrame(rows).assign(true_driver="V", problem="")


@cache
def _sweep_independent_pairs(x_autocorrelation: float) -> pd.DataFrame:
    seeds = range(1, _INDEPENDENT_PAIR_COUNT + 1)
    return sweep("independent", {"seed": seeds}, a_x=x_autocorrelation, a_y=0.5, L=1000, E=2)


def _compute_pai_view(*, power: int, memory: float) -> View:
    circuit_cells = _sweep_rescaled_circuit(power)
    independent_cells = _sweep_independent_pairs(memory)
    panels = [
        Sweep("The circuit by CCM", circuit_cells, "delta", FREQUENCY_AXIS, ("V", "I")),
        Sweep("The circuit by PAI", circuit_cells, "delta_prime", FREQUENCY_AXIS, ("V", "I")),
        Sweep("Unrelated series by PAI", independent_cells, "delta_prime", {"seed": "Draw of the noise"}),
    ]
    ccm_correct_count = compute_sign_agreement(circuit_cells, "delta", "V").sum()
    pai_correct_count = compute_sign_agreement(circuit_cells, "delta_prime", "V").sum()
    forward_count = int((independent_cells["delta_prime"] < 0).sum())
    backward_count = len(independent_cells) - forward_count
    summary = (
        f"With the current multiplied by {10.0**power:g}, Δ is right at {ccm_correct_count} of "
        f"{len(circuit_cells)} frequencies and Δ′ at {pai_correct_count}. For the unrelated pairs, Δ′ says "
        f"“X drives Y” {forward_count} times and “Y drives X” {backward_count} times, and neither is true."
    )
    return View(panels, summary)


RL_CIRCUIT = Lesson(
    key="circuit",
    title="A circuit that changes its mind",
    introduction="We turn a voltage V up and down at the frequency Ω, and a current I follows through a "
    "resistor and a coil. There is no noise, and no doubt about the driver. A negative Δ is read as “V "
    "drives I”.",
    task="Find a frequency at which the current seems to drive the voltage. Does another E cure it?",
    system="The RL circuit, in which V drives I",
    controls=(
        SliderControl("Omega", FREQUENCY_AXIS["Omega"], 0.5, 0.01, 2, 0.01),
        SliderControl("E", "E · Embedding dimension", 2, 2, 4),
    ),
    compute_view=_compute_circuit_view,
    code="""import causal_core as cc

frame = cc.simulate("rl_circuit", L=1000, Omega={Omega})
print(cc.cross_map(frame.V, frame.I, E={E}, standardize=False))""",
)
PAI = Lesson(
    key="pai",
    title="What PAI fixes, and what fools it",
    introduction="In volts and amperes, PAI's Δ′ repairs the circuit, where Δ often has the wrong sign (×). "
    "But PAI depends on the units. Standardising, as in the last picture, ends that, but smoothness still "
    "biases it.",
    task="Record the current in milliamperes (3). Then make X smoother than Y, whose memory is 0.5.",
    system="The RL circuit, in which V drives I, and two unrelated series",
    controls=(
        SliderControl("power", "Current × 10 to the power", 0, -1, 3),
        SliderControl("memory", "Memory of the unrelated X", 0.5, 0, 0.9, 0.1),
    ),
    compute_view=_compute_pai_view,
    code="""import causal_core as cc

frame = cc.simulate("rl_circuit", L=1000, Omega=1.0)
print(cc.cross_map(frame.V, 10**{power} * frame.I, E=2, standardize=False))
print(cc.sweep("independent", dict(seed=range(1, 31)), a_x={memory}, a_y=0.5, L=1000, E=2).delta_prime)""",
)
