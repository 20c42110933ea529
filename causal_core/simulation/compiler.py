"""Compile a system to instructions for the interpreter."""

import math
import zlib
from collections import Counter
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from causal_core.arrays import FloatArray
from causal_core.simulation.interpreter import FIRST_STATE_REGISTER, OPERATIONS, TIME_REGISTER, Int64Array
from causal_core.simulation.model import Call, Expression, Symbol, System, VariableReference, find_references
from causal_core.simulation.reserved_names import DISTRIBUTIONS


@dataclass(frozen=True)
class NoiseStream:
    """An independent sequence of random numbers.

    `spawn_key` depends only on the variable and on the position of the draw in its equation, so editing one
    equation does not change the noise in the others.
    """

    is_normal: bool  # standard normal if True, and otherwise uniform on (0, 1]
    spawn_key: tuple[int, int]


class InstructionSource(NamedTuple):
    """The variable whose equation produced an instruction, and the operator, function or distribution."""

    variable: str
    function: str


@dataclass(frozen=True)
class Program:
    """A compiled system. `interpreter.run_program` describes the arrays."""

    code: Int64Array
    sources: tuple[InstructionSource, ...]  # one for each row of `code`
    section_ends: Int64Array
    state_variables: Int64Array
    registers: FloatArray  # the constants, with zeros for the parameters and the results
    parameter_registers: dict[str, int]  # by keyword
    noise_streams: tuple[NoiseStream, ...]
    lags: frozenset[int | str]  # integers, and keywords of parameters


@lru_cache(maxsize=128)
def compile_system(system: System) -> Program:
    """Compile a system. The program does not depend on the values of the parameters."""
    generator = _CodeGenerator(system)
    order = system.evaluation_order
    integration_index = order.index(None) if system.rates else len(order)
    section_ends = [
        generator.emit_initial_section(),
        generator.emit_map_section(order[:integration_index]),
        generator.emit_rate_section(),
        generator.emit_map_section(order[integration_index:]),
    ]
    return Program(
        code=np.array(generator.code, dtype=np.int64).reshape(-1, 4),
        sources=tuple(generator.sources),
        section_ends=np.array(section_ends, dtype=np.int64),
        state_variables=np.array([system.variables.index(name) for name in system.rates], dtype=np.int64),
        registers=np.array(generator.registers),
        parameter_registers=generator.parameter_registers,
        noise_streams=tuple(generator.noise_streams),
        lags=frozenset(
            reference.lag for equation in system.equations.values() for reference in find_references(equation)
        ),
    )


class _CodeGenerator:
    """Emits instructions and allocates registers. Each ``emit_*_section`` returns the section's end."""

    def __init__(self, system: System) -> None:
        self.system = system
        self.code: list[tuple[int, int, int, int]] = []
        self.sources: list[InstructionSource] = []
        # The interpreter reads register `a` even if `a` is a variable index, so reserve one for each index.
        self.registers = [0.0] * (FIRST_STATE_REGISTER + 2 * len(system.variables))
        self.parameter_registers = {keyword: self._allocate_register() for keyword in system.parameters}
        self.noise_streams: list[NoiseStream] = []
        self._draw_counts: Counter[str] = Counter()  # by stream label
        self._current_variable = ""
        self._current_stream_label = ""
        self._current_distribution = ""
        self._is_rate_section = False

    def emit_initial_section(self) -> int:
        """Emit the first sample: every start, and then the maps of the variables that have none."""
        system = self.system
        for variable in system.variables:
            if variable in system.starts:
                self._emit_assignment("initialize", variable, system.starts[variable], f"start {variable}")
        for stage in system.evaluation_order:
            if stage is not None and stage not in system.starts:
                self._emit_assignment("store", stage, system.maps[stage], f"start {stage}")
        return len(self.code)

    def emit_map_section(self, stages: tuple[str | None, ...]) -> int:
        """Emit the maps in `stages`, a slice of the system's evaluation order."""
        for variable in stages:
            if variable is not None:
                self._emit_assignment("store", variable, self.system.maps[variable], variable)
        return len(self.code)

    def emit_rate_section(self) -> int:
        """Emit the rate of each differential equation into its rate register."""
        self._is_rate_section = True
        first_rate_register = FIRST_STATE_REGISTER + len(self.system.rates)
        for register, (variable, rate) in enumerate(self.system.rates.items(), start=first_rate_register):
            self._current_variable = self._current_stream_label = variable
            self._emit_instruction("copy", self._emit_expression(rate), result=register)
        self._is_rate_section = False
        return len(self.code)

    def _allocate_register(self, value: float = 0.0) -> int:
        self.registers.append(value)
        return len(self.registers) - 1

    def _emit_assignment(
        self, operation: str, variable: str, expression: Expression, stream_label: str
    ) -> None:
        self._current_variable, self._current_stream_label = variable, stream_label
        self._emit_instruction(
            operation, self.system.variables.index(variable), self._emit_expression(expression)
        )

    def _emit_instruction(
        self, operation: str, a: int, b: int | None = None, *, result: int | None = None
    ) -> int:
        """Append one instruction, and return its result register, which is a new one by default."""
        if result is None:
            result = self._allocate_register()
        self.sources.append(
            InstructionSource(self._current_variable, self._current_distribution or operation)
        )
        self.code.append((OPERATIONS.index(operation), result, a, a if b is None else b))
        return result

    def _emit_expression(self, expression: Expression) -> int:
        """Emit the instructions for an expression, and return the register of its value."""
        match expression:
            case Symbol("t"):
                return TIME_REGISTER
            case Symbol(keyword) if keyword in self.parameter_registers:
                return self.parameter_registers[keyword]
            case Symbol("pi"):
                return self._allocate_register(math.pi)
            case VariableReference(variable, 0) if self._is_rate_section and variable in self.system.rates:
                return FIRST_STATE_REGISTER + list(self.system.rates).index(variable)
            case VariableReference(variable, lag):
                lag_register = (
                    self.parameter_registers[lag] if isinstance(lag, str) else self._allocate_register(lag)
                )
                operation = "interpolate" if self._is_rate_section else "load"
                return self._emit_instruction(operation, self.system.variables.index(variable), lag_register)
            case Call(">" | ">=" as comparison, (left, right)):
                return self._emit_expression(Call(comparison.replace(">", "<"), (right, left)))
            case Call(distribution, arguments) if distribution in DISTRIBUTIONS:
                operands = [self._emit_expression(argument) for argument in arguments]
                if not operands:
                    operands = [
                        self._allocate_register(default or 0.0) for default in DISTRIBUTIONS[distribution]
                    ]
                self._current_distribution = distribution
                result = self._emit_distribution(distribution, operands)
                self._current_distribution = ""
                return result
            case Call(function, arguments):
                return self._emit_instruction(function, *map(self._emit_expression, arguments))
        assert isinstance(expression, float)
        return self._allocate_register(expression)

    def _emit_draw(self, *, is_normal: bool = False) -> int:
        """Add a noise stream, and return the register of its value at the current sample."""
        label = self._current_stream_label
        spawn_key = zlib.crc32(label.encode()), self._draw_counts[label]
        self._draw_counts[label] += 1
        self.noise_streams.append(NoiseStream(is_normal, spawn_key))
        return self._emit_instruction("draw", len(self.noise_streams) - 1)

    def _emit_distribution(self, distribution: str, operands: list[int]) -> int:
        """Emit a distribution as a transform of normal and uniform draws, which no parameter affects."""
        emit, draw, allocate = self._emit_instruction, self._emit_draw, self._allocate_register
        match distribution, operands:
            case "normal", (mean, scale):
                return emit("+", mean, emit("*", scale, draw(is_normal=True)))
            case "lognormal", _:
                return emit("exp", self._emit_distribution("normal", operands))
            case "uniform", (low, high):
                return emit("+", low, emit("*", emit("-", high, low), draw()))
            case "exponential", (mean,):
                return emit("*", emit("neg", mean), emit("log", draw()))
            case "laplace", (location, scale):
                return emit("+", location, emit("*", scale, emit("log", emit("/", draw(), draw()))))
            case "student", (degrees_of_freedom,):  # Bailey's polar method
                power = emit("**", draw(), emit("/", allocate(-2.0), degrees_of_freedom))
                radius = emit("sqrt", emit("*", degrees_of_freedom, emit("-", power, allocate(1.0))))
                return emit("*", radius, emit("cos", emit("*", allocate(2 * math.pi), draw())))
            case "poisson", (mean,):
                return emit("poisson", mean, draw(is_normal=True))
            case "bernoulli", (probability,):
                return emit("<=", draw(), probability)
        raise AssertionError(f"No transform for {distribution} with {len(operands)} operands.")
