"""The built-in systems: one text file each, in the format that users write."""

from dataclasses import replace
from functools import cache
from importlib.resources import files

from causal_core.simulation.model import OBSERVATION_NOISE, System
from causal_core.simulation.parser import parse_system
from causal_core.validation import InputError

# In the order of the dashboard's menu.
_SYSTEM_NAMES = (
    "coupled_logistic",
    "linear",
    "nonlinear",
    "rl_circuit",
    "timino_1",
    "timino_2",
    "timino_3",
    "timino_4",
    "timino_5",
    "coupled_henon",
    "rossler_lorenz",
    "shared_season",
    "independent",
)


def built_in_systems() -> dict[str, System]:
    """Return every built-in system, by name.

    Examples
    --------
    >>> built_in_systems()["rl_circuit"].observed
    ('V', 'I')
    """
    return {name: _load_system(name) for name in _SYSTEM_NAMES}


def resolve_system(system: str | System) -> System:
    """Return the built-in system with this name, or the argument itself if it is a `System`."""
    if isinstance(system, System):
        return system
    if system not in _SYSTEM_NAMES:
        raise InputError(
            f"There is no built-in system '{system}'. "
            f"Choose one of {', '.join(_SYSTEM_NAMES)}, or use parse_system."
        )
    return _load_system(system)


@cache
def _load_system(name: str) -> System:
    """Parse a built-in system and clear its line numbers, which would mean nothing in an error message."""
    system = parse_system((files(__package__) / "builtin" / f"{name}.txt").read_text(encoding="utf-8"))
    parameters = {keyword: replace(parameter, line=0) for keyword, parameter in system.parameters.items()}
    return replace(
        system,
        equation_lines=dict.fromkeys(system.equation_lines, 0),
        start_lines=dict.fromkeys(system.start_lines, 0),
        parameters=parameters | {OBSERVATION_NOISE.name: OBSERVATION_NOISE},  # Callers compare its identity.
    )
