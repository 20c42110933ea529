"""Simulate a system: generate its noise, run its program and apply the measurement model."""

import math
from collections.abc import Mapping
from functools import lru_cache

import numpy as np
import pandas as pd

from causal_core.arrays import FloatArray
from causal_core.simulation import interpreter
from causal_core.simulation.catalog import resolve_system
from causal_core.simulation.compiler import NoiseStream, Program, compile_system
from causal_core.simulation.divergence import DivergenceError as DivergenceError
from causal_core.simulation.divergence import diagnose_divergence
from causal_core.simulation.model import OBSERVATION_NOISE, EquationError, System
from causal_core.validation import InputError, validate_integer

MAX_SAMPLES = 2_000_000
MAX_OPERATIONS = 2e9  # a few seconds
MAX_STORED_VALUES = 5e7  # 400 MB
_MAX_CACHED_NOISE_VALUES = 100_000  # for each entry of the cache


def simulate(
    system: str | System,
    /,
    *,
    L: int = 1000,
    seed: int = 0,
    observation_noise: float = 0.0,
    **parameters: float,
) -> pd.DataFrame:
    """Simulate a built-in or parsed system.

    Parameters
    ----------
    system : str or System
        A name from :func:`causal_core.built_in_systems`, or the result of :func:`causal_core.parse_system`.
    L : int
        The number of samples. Without a warm-up, the first sample holds the starting values.
    seed : int
        The random seed. One seed gives the same draws at every value of the parameters.
    observation_noise : float
        The standard deviation of Gaussian measurement error, as a fraction of that of each series.
    **parameters : float
        The system's parameters. One that is named like an argument takes a trailing underscore, as in ``L_``.

    Returns
    -------
    DataFrame of shape (L, n_observed)

    Examples
    --------
    >>> simulate("coupled_logistic", L=500, beta_xy=0.0, beta_yx=0.32).shape
    (500, 2)
    """
    system = resolve_system(system)
    settings = system.resolve_settings(parameters | {OBSERVATION_NOISE.name: observation_noise})
    series = simulate_observed(system, settings, L, seed)
    return pd.DataFrame(series.T, columns=list(system.observed))


def simulate_observed(system: System, settings: Mapping[str, float], L: int, seed: int) -> FloatArray:
    """Return the observed variables, of shape (n_observed, L), for `System.resolve_settings`'s result."""
    L, seed = validate_integer("L", L, 1, MAX_SAMPLES), validate_integer("seed", seed, 0)
    delays = {variable: int(_resolve_value(delay, settings)) for variable, delay in system.delays.items()}
    discarded_count = system.warmup + max(delays.values(), default=0)
    trajectories = _simulate_all_variables(system, settings, discarded_count + L, seed)
    series = np.empty((len(system.observed), L))
    for row, variable in enumerate(system.observed):
        start = discarded_count - delays.get(variable, 0)
        series[row] = trajectories[system.variables.index(variable), start : start + L]
    if noise_level := settings[OBSERVATION_NOISE.name]:
        streams = tuple(NoiseStream(is_normal=True, spawn_key=(0, row)) for row in range(len(series)))
        series += noise_level * series.std(axis=1, keepdims=True) * _generate_noise(streams, L, seed)
    return series


def _simulate_all_variables(
    system: System, settings: Mapping[str, float], sample_count: int, seed: int
) -> FloatArray:
    """Return every variable, of shape (n_variables, sample_count), with the warm-up and without delays."""
    program = compile_system(system)
    step = _resolve_value(system.step, settings)
    _validate_step_and_lags(system, program, settings)
    # The tolerance stops rounding error in the ratio from adding a substep.
    substep_count = max(1, math.ceil(min(step / system.substep, MAX_OPERATIONS) - 1e-9))
    _validate_run_size(system, program, sample_count, substep_count)

    registers = program.registers.copy()
    for keyword, register in program.parameter_registers.items():
        registers[register] = settings[keyword]
    presample_count = 1 + int(max((_resolve_value(lag, settings) for lag in program.lags), default=0))
    history = np.zeros((len(system.variables), presample_count + sample_count))
    if sample_count * len(program.noise_streams) <= _MAX_CACHED_NOISE_VALUES:
        noise = _generate_noise_cached(program.noise_streams, sample_count, seed)
    else:
        noise = _generate_noise(program.noise_streams, sample_count, seed)
    valid_count = interpreter.run_program(
        program.code,
        program.section_ends,
        program.state_variables,
        registers,
        noise,
        history,
        presample_count,
        step,
        substep_count,
    )
    if valid_count < sample_count:
        valid_history = history[:, presample_count - 1 : presample_count + valid_count]
        raise diagnose_divergence(system, program, registers, valid_history)
    return history[:, presample_count:]


def _validate_step_and_lags(system: System, program: Program, settings: Mapping[str, float]) -> None:
    """Raise `EquationError` if a parameter that is used as the time step or as a lag is not positive."""
    if isinstance(system.step, str) and (step := settings[system.step]) <= 0:
        parameter = system.parameters[system.step]
        raise EquationError(
            parameter.line, f"the time step {parameter.source_name} is {step:g}. Give a positive one."
        )
    for lag in program.lags:
        if isinstance(lag, str) and settings[lag] < 1:
            parameter = system.parameters[lag]
            raise EquationError(
                parameter.line,
                f"the lag {parameter.source_name} is 0. Give at least 1, or write [t] for an instant effect.",
            )


def _validate_run_size(system: System, program: Program, sample_count: int, substep_count: int) -> None:
    """Raise `InputError` if a run would exceed `MAX_OPERATIONS` or `MAX_STORED_VALUES`."""
    ends = program.section_ends
    rate_instruction_count = ends[interpreter.RATE_SECTION] - ends[interpreter.EARLY_MAP_SECTION]
    operation_count = sample_count * (len(program.code) + 4.0 * substep_count * rate_instruction_count)
    stored_count = sample_count * (len(program.noise_streams) + len(system.variables))
    if operation_count > MAX_OPERATIONS or stored_count > MAX_STORED_VALUES:
        raise InputError("This run is too large. Lower L or the time step, or use fewer equations.")


def _resolve_value(number_or_keyword: float | str, settings: Mapping[str, float]) -> float:
    return settings[number_or_keyword] if isinstance(number_or_keyword, str) else number_or_keyword


def _generate_noise(streams: tuple[NoiseStream, ...], sample_count: int, seed: int) -> FloatArray:
    """Return draws of shape (n_streams, sample_count). A shorter run is a prefix of a longer one."""
    noise = np.empty((len(streams), sample_count))
    for row, stream in zip(noise, streams, strict=True):
        rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=stream.spawn_key))
        row[:] = rng.standard_normal(sample_count) if stream.is_normal else 1 - rng.random(sample_count)
    return noise


# Every cell of a sweep uses the same draws.
_generate_noise_cached = lru_cache(maxsize=16)(_generate_noise)
