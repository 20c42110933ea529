"""Diagnose a failed run from the values that the interpreter left in its registers."""

import math
from typing import NamedTuple

import numpy as np

from causal_core.arrays import FloatArray
from causal_core.simulation import interpreter, wording
from causal_core.simulation.codes import DivergenceReason
from causal_core.simulation.compiler import Program
from causal_core.simulation.lint import find_likely_mistakes
from causal_core.simulation.model import EquationError, System

_ASSIGNMENT_OPCODES = (interpreter.STORE, interpreter.INITIALIZE, interpreter.COPY)
_MIN_GROWTH_FACTOR = 10
_MIN_INCREMENT_RATIO = 1 + 1e-9  # Rounding error must not make a linear trend accelerate.


class DivergenceError(EquationError):
    """A variable grew without bound, or an argument left the domain of a function. `reason` tells which."""

    def __init__(
        self, line: int, message: str, reason: DivergenceReason = DivergenceReason.UNBOUNDED_GROWTH
    ) -> None:
        super().__init__(line, message)
        self.reason = reason


class _FailedCall(NamedTuple):
    """A call that returned a non-finite value from finite operands."""

    function: str
    a: float
    b: float


def diagnose_divergence(
    system: System, program: Program, registers: FloatArray, history: FloatArray
) -> DivergenceError:
    """Return the error for a run that stopped.

    `registers` is as the interpreter left it. `history`, of shape (n_variables, 1 + n_valid_samples), holds
    the values before the first sample, and then each valid sample.
    """
    sample_index = history.shape[1] - 1
    address = _find_failed_assignment(program, registers, sample_index)
    variable = program.sources[address].variable
    is_start = program.code[address, 0] == interpreter.INITIALIZE
    line = system.start_lines[variable] if is_start else system.equation_lines[variable]
    call = _trace_failed_call(program, registers, address)
    reason = _classify_domain_error(call) if call else None
    if call is None or reason is None:
        if not is_start:
            variable = _find_diverging_variable(system, variable, history[:, 1:])
            line = system.equation_lines[variable]
        inputs = [] if is_start else [name for name in system.list_inputs(variable) if name != variable]
        message = wording.describe_unbounded_growth(
            variable,
            sample_index + 1,
            input_lines={name: system.equation_lines[name] for name in inputs},
            is_differential=variable in system.rates,
        )
        return _build_error(system, variable, line, message, DivergenceReason.UNBOUNDED_GROWTH)

    # A zero operand in the first two samples usually comes from an input that has no start.
    invalid_operand = call.b if call.function in ("/", "mod") else call.a
    variables_to_start = []
    if not is_start and sample_index <= 1 and invalid_operand == 0:
        variables_to_start = [
            name
            for name in system.list_inputs(variable)
            if name not in system.starts and history[system.variables.index(name), -1] == 0
        ]
    message = wording.describe_domain_error(
        reason,
        variable,
        sample_index,
        function=call.function,
        argument=call.a,
        variables_to_start=variables_to_start,
    )
    if variables_to_start:
        return DivergenceError(line, message, reason)
    return _build_error(system, variable, line, message, reason)


def _build_error(
    system: System, variable: str, line: int, message: str, reason: DivergenceReason
) -> DivergenceError:
    """Build the error, led by a likely mistake in an equation that feeds `variable` if there is one."""
    ancestors = system.find_ancestors(variable)
    for note in find_likely_mistakes(system):
        if any(system.equation_lines[name] == note.line for name in ancestors):
            return DivergenceError(note.line, wording.describe_likely_cause(note.text, message), reason)
    return DivergenceError(line, message, reason)


def _find_diverging_variable(system: System, failed_variable: str, samples: FloatArray) -> str:
    """Return the variable whose growth made `failed_variable` overflow.

    The first value to overflow is often a descendant of that variable, so select the growing ancestor that is
    furthest upstream. Among differential equations it can even be a decaying variable, whose integration
    became unstable, so within their feedback loop select the one that has grown the longest.
    """
    ranks = {}
    for name in sorted(system.find_ancestors(failed_variable)):
        # An unstable integration also corrupts the last sample before the overflow.
        if duration := _measure_growth_duration(samples[system.variables.index(name), :-1]):
            priority = duration if failed_variable in system.rates else 0
            ranks[name] = len(system.find_ancestors(name)), -priority, name != failed_variable
    return min(ranks, key=ranks.__getitem__, default=failed_variable)


def _measure_growth_duration(values: FloatArray) -> int:
    """Return the number of final steps over which the magnitude of `values` rises at an increasing rate.

    Return 0 unless it ends at its maximum, after growing by at least `_MIN_GROWTH_FACTOR` over those steps.
    """
    magnitudes = np.abs(values)
    increments = np.diff(magnitudes)
    is_accelerating = (increments[:-1] > 0) & (increments[1:] > _MIN_INCREMENT_RATIO * increments[:-1])
    duration = int(np.logical_and.accumulate(is_accelerating[::-1]).sum())
    if duration == 0 or magnitudes[-1] < max(
        magnitudes.max(), _MIN_GROWTH_FACTOR * magnitudes[-2 - duration]
    ):
        return 0
    return duration + 1


def _find_failed_assignment(program: Program, registers: FloatArray, sample_index: int) -> int:
    """Return the address of the first assignment whose value is NaN or reaches the divergence threshold."""
    initial_end = program.section_ends[interpreter.INITIAL_SECTION]
    addresses = range(initial_end) if sample_index == 0 else range(initial_end, len(program.code))
    for address in addresses:
        opcode, result_register = program.code[address, :2]
        value = registers[result_register]
        if opcode == interpreter.COPY and math.isfinite(value):  # the rate is finite, so test its state
            value = registers[result_register - len(program.state_variables)]
        if opcode in _ASSIGNMENT_OPCODES and not abs(value) < interpreter.DIVERGENCE_THRESHOLD:
            return address
    raise AssertionError("The interpreter stopped, but every assigned value is valid.")


def _trace_failed_call(
    program: Program, registers: FloatArray, assignment_address: int
) -> _FailedCall | None:
    """Follow non-finite operands back from an assignment to the call that produced the first, if any."""
    traced_register = program.code[assignment_address, 3]
    for address in reversed(range(assignment_address)):
        opcode, result_register, a_register, b_register = program.code[address]
        if result_register != traced_register or opcode >= interpreter.DRAW:
            continue
        if math.isfinite(registers[result_register]):
            continue
        a, b = registers[a_register], registers[b_register]
        if math.isfinite(a) and math.isfinite(b):
            return _FailedCall(program.sources[address].function, a, b)
        traced_register = b_register if math.isfinite(a) else a_register
    return None


def _classify_domain_error(call: _FailedCall) -> DivergenceReason | None:
    """Return the domain error of a failed call, or None if it overflowed."""
    match call.function:
        case "log" | "sqrt":
            return DivergenceReason.NON_POSITIVE_ARGUMENT
        case "/" | "mod" if call.b == 0:
            return DivergenceReason.DIVISION_BY_ZERO
        case "**" if call.a == 0:
            return DivergenceReason.NEGATIVE_POWER_OF_ZERO
        case "**" if call.a < 0 and not call.b.is_integer():
            return DivergenceReason.FRACTIONAL_POWER_OF_NEGATIVE
        case "poisson":
            return DivergenceReason.NEGATIVE_POISSON_MEAN
        case "student":
            return DivergenceReason.INVALID_DEGREES_OF_FREEDOM
    return None
