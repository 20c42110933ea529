"""The parsed form of a system: expression trees, parameters and declarations."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from causal_core.simulation.reserved_names import CONSTANTS, DISTRIBUTIONS
from causal_core.simulation.suggestions import format_name_hint
from causal_core.validation import InputError, validate_float, validate_integer

MAX_LAG_LIMIT = 1000  # in samples; it also bounds delays


class EquationError(InputError):
    """An error in one line of a system. `line` counts from 1, and is 0 for a built-in system."""

    def __init__(self, line: int, message: str) -> None:
        super().__init__(line, message)  # unpickling calls the constructor with these arguments
        self.line = line
        self.message = message

    def __str__(self) -> str:
        return f"Line {self.line}: {self.message}" if self.line else self.message


@contextmanager
def attach_line_number(line: int) -> Iterator[None]:
    """Re-raise any `InputError` as an `EquationError` at `line`."""
    try:
        yield
    except InputError as error:
        raise EquationError(line, str(error)) from None


@dataclass(frozen=True)
class Symbol:
    """A reference to a parameter by its keyword, or to ``t`` or ``pi``."""

    name: str


@dataclass(frozen=True)
class VariableReference:
    """The value of a variable `lag` samples earlier. `lag` is an integer or the keyword of a parameter."""

    variable: str
    lag: int | str = 0


@dataclass(frozen=True)
class Call:
    """An operator, a function or a noise distribution, applied to its arguments."""

    function: str
    arguments: tuple[Expression, ...] = ()


Expression = float | Symbol | VariableReference | Call


def walk_expression(expression: Expression) -> Iterator[Expression]:
    """Yield every node of an expression tree, in pre-order."""
    yield expression
    if isinstance(expression, Call):
        for argument in expression.arguments:
            yield from walk_expression(argument)


def find_references(expression: Expression) -> list[VariableReference]:
    """Return every reference to a variable in an expression, from left to right."""
    return [node for node in walk_expression(expression) if isinstance(node, VariableReference)]


def find_symbol_names(expression: Expression) -> set[str]:
    """Return the parameter keywords and constants that an expression uses as numbers."""
    return {node.name for node in walk_expression(expression) if isinstance(node, Symbol)}


@dataclass(frozen=True)
class Parameter:
    r"""A named number in a system.

    Attributes
    ----------
    name : str
        Its keyword in Python. It differs from `source_name` only where the library or Python reserves that
        name: ``tau`` is passed as ``tau_``.
    source_name : str
        Its name in the equations.
    default : float or None
        None if no ``param`` line declares it.
    low, high, step : float
        The range and step of its slider. They do not limit the values that the library accepts.
    about : str
        Its description.
    is_sample_count : bool
        Whether it is used as a lag or a delay, and so must be an integer.
    line : int
        The line of its declaration or, if it has none, of its first use.

    Examples
    --------
    >>> import causal_core as cc
    >>> parameter = cc.parse_system("param tau = 2 in [1, 5]\nX[t] = tau*normal()").parameters["tau_"]
    >>> parameter.source_name, parameter.default, parameter.low, parameter.high
    ('tau', 2.0, 1.0, 5.0)
    """

    name: str
    source_name: str
    default: float | None = None
    low: float = -1.0
    high: float = 1.0
    step: float = 0.01
    about: str = ""
    is_sample_count: bool = False
    line: int = field(default=0, compare=False)

    @property
    def initial_value(self) -> float:
        """The initial value of its slider, which an undeclared parameter also has."""
        if self.default is not None:
            return self.default
        return 1 if self.is_sample_count else 0.5

    def validate_value(self, value: object) -> float:
        """Return `value` as a finite float, which must be integral if the parameter is a sample count."""
        if self.is_sample_count:
            with attach_line_number(self.line):
                return float(validate_integer(self.source_name, value, 0, MAX_LAG_LIMIT))
        return validate_float(self.source_name, value)


OBSERVATION_NOISE = Parameter(
    name="observation_noise",
    source_name="observation_noise",
    default=0.0,
    low=0.0,
    about="Measurement error, as a share of each series' spread",
)


@dataclass(frozen=True)
class System:
    r"""Equations with named parameters. Build one with :func:`causal_core.parse_system`.

    Two systems are equal if their texts are.

    Attributes
    ----------
    text : str
        The source text.
    variables : tuple of str
        Every variable, in the order of the equations.
    maps, rates, starts : mapping of str to Expression
        By variable, the right-hand sides of ``X[t] = …``, ``dX/dt = …`` and ``start X = …``.
    parameters : mapping of str to Parameter
        By keyword. The last is ``observation_noise``.
    delays : mapping of str to int or str
        By variable, the measurement delay in samples, or the keyword of a parameter.
    strengths : mapping of (cause, effect) to str
        The keyword of the parameter that measures each link.
    hidden : frozenset of str
        The variables that are not observed.
    equation_lines, start_lines : mapping of str to int
        By variable, the line numbers of its equation and of its ``start``. In a built-in system, whose text
        the user does not see, every line number is 0.
    evaluation_order : tuple of str or None
        The order in which one sample computes the maps. None marks the integration of all the differential
        equations.
    title, about : str
        The texts for display.
    step : float or str
        The time between samples, or the keyword of a parameter.
    substep : float
        The longest Runge–Kutta step, in the units of `step`.
    warmup : int
        The number of initial samples to discard.

    Examples
    --------
    >>> import causal_core as cc
    >>> system = cc.parse_system("Z[t] = normal()\nX[t] = a*Z[t-1]\nhidden Z")
    >>> system.variables, system.observed, list(system.parameters)
    (('Z', 'X'), ('X',), ['a', 'observation_noise'])
    """

    text: str
    variables: tuple[str, ...] = field(compare=False)
    maps: Mapping[str, Expression] = field(compare=False)
    rates: Mapping[str, Expression] = field(compare=False)
    parameters: Mapping[str, Parameter] = field(compare=False)
    starts: Mapping[str, Expression] = field(compare=False)
    delays: Mapping[str, int | str] = field(compare=False)
    strengths: Mapping[tuple[str, str], str] = field(compare=False)
    hidden: frozenset[str] = field(compare=False)
    equation_lines: Mapping[str, int] = field(compare=False)
    start_lines: Mapping[str, int] = field(compare=False)
    evaluation_order: tuple[str | None, ...] = field(compare=False)
    title: str = field(default="Your system", compare=False)
    about: str = field(default="", compare=False)
    step: float | str = field(default=1.0, compare=False)
    substep: float = field(default=0.01, compare=False)
    warmup: int = field(default=0, compare=False)

    def __repr__(self) -> str:
        return self.text

    @cached_property
    def observed(self) -> tuple[str, ...]:
        """The variables that are not hidden."""
        return tuple(name for name in self.variables if name not in self.hidden)

    @cached_property
    def equations(self) -> dict[str, Expression]:
        """The map or the rate of each variable."""
        return {**self.maps, **self.rates}

    @property
    def expressions(self) -> list[Expression]:
        """The right-hand side of every equation and every start."""
        return [*self.equations.values(), *self.starts.values()]

    @property
    def is_stochastic(self) -> bool:
        """Whether the seed affects a run that has no observation noise."""
        return any(
            isinstance(node, Call) and node.function in DISTRIBUTIONS
            for expression in self.expressions
            for node in walk_expression(expression)
        )

    def list_inputs(self, variable: str) -> list[str]:
        """Return the variables that the equation of `variable` references, in the order of `variables`."""
        referenced = {reference.variable for reference in find_references(self.equations[variable])}
        return [name for name in self.variables if name in referenced]

    def find_ancestors(self, variable: str) -> set[str]:
        """Return `variable` and every variable that feeds it, directly or through other equations."""
        ancestors, pending = {variable}, [variable]
        while pending:
            inputs = set(self.list_inputs(pending.pop())) - ancestors
            ancestors |= inputs
            pending += inputs
        return ancestors

    def resolve_keyword(self, name: str) -> str:
        """Return the key in `parameters` for a parameter's source name. Any other name is unchanged."""
        if name in self.parameters:
            return name
        return next(
            (parameter.name for parameter in self.parameters.values() if parameter.source_name == name), name
        )

    def format_undeclared_hint(self, name: str) -> str:
        """Return a correction for an undeclared name, as a sentence with a leading space, or ""."""
        if name == "e":
            return " For a power of Euler's number, write exp(…)."
        declared_names = [
            parameter.source_name
            for parameter in self.parameters.values()
            if parameter.line and parameter.default is not None
        ]
        return format_name_hint(name, [*CONSTANTS, *declared_names, *self.variables])

    def resolve_settings(self, overrides: Mapping[str, Any]) -> dict[str, float]:
        """Return the validated value of every parameter by keyword, from `overrides` or else its default.

        The keys of `overrides` are keywords or source names.
        """
        overrides = {self.resolve_keyword(name): value for name, value in overrides.items()}
        for keyword in overrides:
            if keyword not in self.parameters:
                raise InputError(
                    f"The system has no parameter '{keyword}'. It has {', '.join(self.parameters)}."
                )
        settings = {}
        for keyword, parameter in self.parameters.items():
            value = overrides.get(keyword, parameter.default)
            if value is None:
                name = parameter.source_name
                raise EquationError(
                    parameter.line,
                    f"'{name}' has no value.{self.format_undeclared_hint(name)} For a parameter, "
                    f"pass {keyword}=…, or add the line 'param {name} = …'.",
                )
            settings[keyword] = parameter.validate_value(value)
        if (noise_level := settings[OBSERVATION_NOISE.name]) < 0:
            raise InputError(
                f"observation_noise is {noise_level:g}. "
                "Give a non-negative fraction of the standard deviation."
            )
        return settings
