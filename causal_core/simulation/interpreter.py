"""A register machine, compiled once with Numba, so that a new system needs no native compilation.

An instruction is the row (opcode, result, a, b), and the last three are register indices. The exception is
``a`` in DRAW, where it is a row of the noise, and in LOAD, INTERPOLATE, STORE and INITIALIZE, where it is a
row of the history.
"""

import math

import numpy as np
from numpy.typing import NDArray

from causal_core.arrays import FloatArray
from causal_core.compiled import inner_kernel, kernel

OPERATIONS = (
    "+", "-", "*", "/", "**", "neg", "<", "<=", "min", "max", "mod", "abs", "sign", "floor",
    "sqrt", "exp", "log", "sin", "cos", "tan", "tanh", "atan", "poisson",
    "draw", "load", "interpolate", "store", "initialize", "copy",
)  # fmt: skip
# The opcodes. Those below DRAW are pure functions of their operand registers.
(
    ADD, SUBTRACT, MULTIPLY, DIVIDE, POWER, NEGATE, LESS, LESS_EQUAL, MIN, MAX, MOD, ABS, SIGN, FLOOR,
    SQRT, EXP, LOG, SIN, COS, TAN, TANH, ATAN, POISSON,
    DRAW, LOAD, INTERPOLATE, STORE, INITIALIZE, COPY,
) = range(len(OPERATIONS))  # fmt: skip

# The sections of a program, in order: the first sample, the maps that precede the differential equations,
# the rates of those equations, and the maps that follow them.
INITIAL_SECTION, EARLY_MAP_SECTION, RATE_SECTION, LATE_MAP_SECTION = range(4)

# The first registers hold the time, then the state of each differential equation, then the rate of each.
TIME_REGISTER, FIRST_STATE_REGISTER = 0, 1
DIVERGENCE_THRESHOLD = 1e100
_MAX_EXACT_POISSON_MEAN = 200

Int64Array = NDArray[np.int64]


@kernel
def run_program(
    code: Int64Array,
    section_ends: Int64Array,
    state_variables: Int64Array,
    registers: FloatArray,
    noise: FloatArray,
    history: FloatArray,
    presample_count: int,
    step: float,
    substep_count: int,
) -> int:
    """Fill `history` in place, one sample at a time.

    The run stops at the first value that is NaN or reaches `DIVERGENCE_THRESHOLD`, so that `registers` still
    holds the operands that caused it.

    Parameters
    ----------
    code : ndarray of shape (n_instructions, 4)
    section_ends : ndarray of shape (4,)
        The exclusive end of each section of `code`.
    state_variables : ndarray of shape (n_states,)
        The rows of `history` that have a differential equation.
    registers : ndarray of shape (n_registers,)
        Constants and parameter values on entry. It is modified in place.
    noise : ndarray of shape (n_streams, n_samples)
    history : ndarray of shape (n_variables, presample_count + n_samples)
    presample_count : int
        The number of columns of `history` that precede the first sample.
    step : float
        The time between samples.
    substep_count : int
        The number of Runge–Kutta steps between samples.

    Returns
    -------
    int
        The number of valid samples.
    """
    initial_end, early_end = section_ends[INITIAL_SECTION], section_ends[EARLY_MAP_SECTION]
    rate_end, late_end = section_ends[RATE_SECTION], section_ends[LATE_MAP_SECTION]
    state_count = len(state_variables)
    first_state, first_rate = FIRST_STATE_REGISTER, FIRST_STATE_REGISTER + state_count
    initial_states, weighted_rates = np.empty(state_count), np.empty(state_count)
    sample_count = history.shape[1] - presample_count
    for sample in range(sample_count):
        column = presample_count + sample
        registers[TIME_REGISTER] = sample * step
        if sample == 0:
            _execute_section(code, 0, initial_end, registers, noise, history, sample, column, 1.0)
        else:
            _execute_section(code, initial_end, early_end, registers, noise, history, sample, column, 1.0)
        if sample > 0 and state_count > 0:
            for i in range(state_count):
                registers[first_state + i] = history[state_variables[i], column - 1]
            substep_size = step / substep_count
            for substep in range(substep_count):
                for i in range(state_count):
                    initial_states[i], weighted_rates[i] = registers[first_state + i], 0.0
                # Classical Runge–Kutta: stages at 0, 1/2, 1/2 and 1 of the substep, weighted 1, 2, 2 and 1.
                for stage in range(4):
                    fraction = (substep + 0.5 * ((stage + 1) // 2)) / substep_count
                    registers[TIME_REGISTER] = (sample - 1 + fraction) * step
                    _execute_section(
                        code, early_end, rate_end, registers, noise, history, sample, column, fraction
                    )
                    for i in range(state_count):
                        if not math.isfinite(registers[first_rate + i]):
                            return sample
                    for i in range(state_count):
                        rate = registers[first_rate + i]
                        weighted_rates[i] += rate if stage == 0 or stage == 3 else 2 * rate
                        if stage == 3:
                            slope = weighted_rates[i] / 6
                        elif stage == 2:
                            slope = rate
                        else:
                            slope = rate / 2
                        registers[first_state + i] = initial_states[i] + substep_size * slope
                        if not abs(registers[first_state + i]) < DIVERGENCE_THRESHOLD:
                            return sample
            for i in range(state_count):
                history[state_variables[i], column] = registers[first_state + i]
            registers[TIME_REGISTER] = sample * step
            _execute_section(code, rate_end, late_end, registers, noise, history, sample, column, 1.0)
        for variable in range(history.shape[0]):
            if not abs(history[variable, column]) < DIVERGENCE_THRESHOLD:
                return sample
    return sample_count


@inner_kernel
def _execute_section(
    code: Int64Array,
    start: int,
    stop: int,
    registers: FloatArray,
    noise: FloatArray,
    history: FloatArray,
    sample: int,
    column: int,
    fraction: float,
) -> None:
    """Execute ``code[start:stop]`` for the sample that is stored in `column` of `history`.

    `fraction` is the time since the previous sample, from 0 to 1 step, at which INTERPOLATE reads.
    """
    for address in range(start, stop):
        # Unsigned indices spare Numba the check for negative ones.
        opcode, a_index = code[address, 0], np.uint64(code[address, 2])
        a, b = registers[a_index], registers[np.uint64(code[address, 3])]
        if opcode == ADD:
            result = a + b
        elif opcode == SUBTRACT:
            result = a - b
        elif opcode == MULTIPLY:
            result = a * b
        elif opcode == LOAD:
            result = history[a_index, column - int(b)]
        elif opcode == STORE:
            result = history[a_index, column] = b
        elif opcode == COPY:
            result = a
        elif opcode == INITIALIZE:  # a starting value also applies to all earlier times
            for earlier_column in range(column + 1):
                history[a_index, earlier_column] = b
            result = b
        elif opcode == DRAW:
            result = noise[a_index, sample]
        elif opcode == INTERPOLATE:
            lagged_column = column - int(b)
            before, after = history[a_index, lagged_column - 1], history[a_index, lagged_column]
            result = (1 - fraction) * before + fraction * after
        elif opcode == DIVIDE:
            result = a / b
        elif opcode == POWER:
            result = a * a if b == 2 else a**b
        elif opcode == NEGATE:
            result = -a
        else:
            result = _apply_function(opcode, a, b)
        registers[np.uint64(code[address, 1])] = result


@kernel
def _apply_function(opcode: int, a: float, b: float) -> float:
    if math.isnan(a) or math.isnan(b):
        return math.nan  # a comparison, min or max would not propagate it
    if opcode == SIN:
        return math.sin(a)
    if opcode == COS:
        return math.cos(a)
    if opcode == EXP:
        return math.exp(a)
    if opcode == LOG:
        return math.log(a)
    if opcode == SQRT:
        return math.sqrt(a)
    if opcode == TAN:
        return math.tan(a)
    if opcode == TANH:
        return math.tanh(a)
    if opcode == ATAN:
        return math.atan(a)
    if opcode == ABS:
        return abs(a)
    if opcode == SIGN:
        return np.sign(a)
    if opcode == FLOOR:
        return np.floor(a)
    if opcode == MIN:
        return min(a, b)
    if opcode == MAX:
        return max(a, b)
    if opcode == MOD:
        return a % b
    if opcode == LESS:
        return 1.0 if a < b else 0.0
    if opcode == LESS_EQUAL:
        return 1.0 if a <= b else 0.0
    return _compute_poisson_quantile(a, b)


@kernel
def _compute_poisson_quantile(mean: float, z_score: float) -> float:
    """Return the Poisson quantile at the standard normal probability of `z_score`.

    Inverse transform sampling makes the draw monotonic in `mean`, so a slider changes it gradually.
    """
    if mean < 0:
        return math.nan
    if mean > _MAX_EXACT_POISSON_MEAN:  # Cornish–Fisher expansion
        return np.floor(mean + math.sqrt(mean) * z_score + (z_score**2 - 1) / 6 + 0.5)
    remaining_probability = 0.5 * math.erfc(-z_score / math.sqrt(2.0))
    quantile, mass = 0.0, math.exp(-mean)
    while remaining_probability > mass and (quantile < mean or mass > 1e-16):
        remaining_probability -= mass
        quantile += 1
        mass *= mean / quantile
    return quantile
