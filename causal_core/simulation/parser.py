"""Parse the text of a system into a `System`. docs/systems.md specifies the format."""

import math
import re
from collections import Counter
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise
from typing import Any

from causal_core.simulation.expression_parser import Scope, parse_expression
from causal_core.simulation.model import (
    MAX_LAG_LIMIT,
    OBSERVATION_NOISE,
    EquationError,
    Expression,
    Parameter,
    System,
    attach_line_number,
    find_references,
)
from causal_core.simulation.reserved_names import CONSTANTS, DISTRIBUTIONS, FUNCTIONS, derive_keyword
from causal_core.simulation.statements import NAME_PATTERN, Statement, split_statements
from causal_core.simulation.suggestions import suggest_name
from causal_core.validation import InputError

MAX_TEXT_LENGTH = 20_000
MAX_VARIABLES = 50
MAX_WARMUP = 100_000
_DEFAULT_LAG_SLIDER_HIGH = 10


def parse_system(text: str) -> System:
    r"""Parse a system of equations. The text is never run as Python.

    Parameters
    ----------
    text : str
        One equation or declaration a line. A name without an equation is a parameter.

    Returns
    -------
    System

    Examples
    --------
    >>> system = parse_system("X[t] = a*X[t-1] + normal()\nY[t] = b*X[t-2]**2 + 0.1*normal()")
    >>> system.observed
    ('X', 'Y')
    """
    if not isinstance(text, str) or len(text) > MAX_TEXT_LENGTH:
        raise InputError(
            f"A system is a text of at most {MAX_TEXT_LENGTH:,} characters. Give a shorter text."
        )
    statements = split_statements(text)
    builder = _SystemBuilder(statements)
    builder.validate_equation_names(statements)
    for statement in statements:
        with attach_line_number(statement.line):
            builder.add_statement(statement)
    return builder.build_system(text)


def decode_system_file(content: bytes) -> str:
    """Decode the bytes of a saved system as UTF-8, with or without a byte-order mark."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError("The file is not UTF-8 text. Save it as plain text in UTF-8.") from None


class _SystemBuilder:
    """Accumulates statements into a `System`.

    The constructor collects the names in all the statements, so that a line can reference a later one.
    """

    def __init__(self, statements: list[Statement]) -> None:
        variables = [fields[0] for _, kind, fields in statements if kind in ("map", "rate")]
        declared_names = {fields[0] for _, kind, fields in statements if kind == "param"}
        self.scope = Scope(tuple(dict.fromkeys(variables)), declared_names, self._register_parameter)
        self.name_counts = Counter(
            name
            for _, kind, fields in statements
            if kind not in ("title", "about")
            for field in fields[:2]
            for name in re.findall(NAME_PATTERN, field)
        )
        self.current_line = 0
        self.maps: dict[str, Expression] = {}
        self.rates: dict[str, Expression] = {}
        self.starts: dict[str, Expression] = {}
        self.equation_lines: dict[str, int] = {}
        self.start_lines: dict[str, int] = {}
        self.declared_parameters: dict[str, Parameter] = {}
        self.undeclared_parameters: dict[str, Parameter] = {}
        self.sample_count_keywords: set[str] = set()  # of the parameters used as lags or delays
        self.delays: dict[str, int | str] = {}
        self.strengths: dict[tuple[str, str], str] = {}
        self.hidden: set[str] = set()
        self.options: dict[str, Any] = {}

    def validate_equation_names(self, statements: list[Statement]) -> None:
        """Raise `EquationError` at an equation whose variable is repeated, or spelled differently elsewhere.

        Otherwise the error would be at the first correct use of the name that lacks an equation.
        """
        lines: dict[str, int] = {}
        for line, kind, (variable, *_) in statements:
            if kind in ("map", "rate"):
                if variable in lines:
                    raise EquationError(
                        line, f"'{variable}' already has an equation, on line {lines[variable]}. Keep one."
                    )
                lines[variable] = line
        for name in _list_names_used_as_variables(statements):
            if name in lines or name in self.scope.declared_parameters:
                continue
            variable = suggest_name(name, lines) or ""
            if variable in lines and self.name_counts[variable] < self.name_counts[name]:
                raise EquationError(
                    lines[variable],
                    f"this equation is for '{variable}', but '{name}' is used more often and has none. "
                    f"Did you mean {name}?",
                )

    def add_statement(self, statement: Statement) -> None:
        """Validate one statement and store its content."""
        self.current_line = statement.line
        match statement.kind, statement.fields:
            case "map", (variable, text):
                self._add_equation(variable, text, self.maps)
            case "rate", (variable, text):
                self._add_equation(variable, text, self.rates)
            case "title", (title,):
                self.options["title"] = title
            case "about", (text,):
                self.options["about"] = f"{self.options.get('about', '')} {text}".strip()
            case "param", fields:
                self._declare_parameter(*fields)
            case "start", (variable, text):
                self._add_start(variable, text)
            case "hidden", (names,):
                self.hidden.update(map(self.scope.validate_variable, re.findall(NAME_PATTERN, names)))
            case "delay", (variable, text):
                self._add_delay(variable, text)
            case "strength", (cause, effect, source_name):
                keyword = self._register_parameter(source_name)
                edge = self.scope.validate_variable(cause), self.scope.validate_variable(effect)
                self.strengths[edge] = keyword
            case "step", (text,) if re.fullmatch(NAME_PATTERN, text):
                self.options["step"] = self._register_parameter(text)
            case "step" | "substep", (text,):
                if not 0 < float(text) < math.inf:
                    raise InputError(f"the {statement.kind} must be a positive number.")
                self.options[statement.kind] = float(text)
            case "warmup", (text,):
                if int(text) > MAX_WARMUP:
                    raise InputError(f"the warm-up is too long. Keep it to {MAX_WARMUP:,} samples.")
                self.options["warmup"] = int(text)

    def build_system(self, text: str) -> System:
        """Return the system, once every statement of `text` is added."""
        if len(self.equation_lines) == len(self.hidden):
            raise InputError("The system has no observed variable. Add a line such as 'X[t] = normal()'.")
        parameters = self.declared_parameters | self.undeclared_parameters
        for keyword in self.sample_count_keywords:
            minimum = 0 if keyword in self.delays.values() else 1
            parameters[keyword] = _convert_to_sample_count(parameters[keyword], minimum=minimum)
        return System(
            text=text,
            variables=tuple(self.equation_lines),
            maps=self.maps,
            rates=self.rates,
            parameters=parameters | {OBSERVATION_NOISE.name: OBSERVATION_NOISE},
            starts=self.starts,
            delays=self.delays,
            strengths=self.strengths,
            hidden=frozenset(self.hidden),
            equation_lines=self.equation_lines,
            start_lines=self.start_lines,
            evaluation_order=self._sort_equations(),
            **self.options,
        )

    def _add_equation(self, variable: str, text: str, equations: dict[str, Expression]) -> None:
        if variable == "t":
            raise InputError("'t' is the time. Give the variable another name.")
        if len(self.equation_lines) == MAX_VARIABLES:
            raise InputError(f"'{variable}' is one variable too many. Keep it to {MAX_VARIABLES}.")
        self.equation_lines[variable] = self.current_line
        equations[variable] = parse_expression(text, self.scope)

    def _add_start(self, variable: str, text: str) -> None:
        expression = parse_expression(text, self.scope)
        self.scope.validate_variable(variable)
        if references := find_references(expression):
            raise InputError(
                f"a start cannot use the variable {references[0].variable}. Use numbers, parameters or noise."
            )
        self.starts[variable] = expression
        self.start_lines[variable] = self.current_line

    def _add_delay(self, variable: str, text: str) -> None:
        delay = int(text) if text.isdigit() else self._register_parameter(text, is_sample_count=True)
        if isinstance(delay, int) and delay > MAX_LAG_LIMIT:
            raise InputError(f"the delay of {variable} is too long. Keep it to {MAX_LAG_LIMIT} samples.")
        self.delays[self.scope.validate_variable(variable)] = delay

    def _declare_parameter(self, source_name: str, *fields: str) -> None:
        keyword = self._register_parameter(source_name)
        if previous := self.declared_parameters.get(keyword):
            raise InputError(f"'{source_name}' is already declared on line {previous.line}.")
        parameter = _parse_declaration(source_name, *fields)
        self.declared_parameters[keyword] = replace(parameter, name=keyword, line=self.current_line)

    def _register_parameter(self, source_name: str, *, is_sample_count: bool = False) -> str:
        """Record a use of a parameter, and return its keyword."""
        is_declared = source_name in self.scope.declared_parameters
        if source_name in self.scope.variables:
            raise InputError(f"'{source_name}' has an equation, so it cannot be a parameter too.")
        if source_name == "t" or (source_name in CONSTANTS and not is_declared):
            meaning = "the time" if source_name == "t" else "a constant"
            raise InputError(f"'{source_name}' is {meaning}. Give the parameter another name.")
        if source_name in (*FUNCTIONS, *DISTRIBUTIONS) and not is_declared:
            raise InputError(f"'{source_name}' is a function. Write {source_name}(…).")
        keyword = derive_keyword(source_name, self.name_counts.keys())
        if not is_declared and keyword not in self.undeclared_parameters:
            self.undeclared_parameters[keyword] = Parameter(keyword, source_name, line=self.current_line)
        if is_sample_count:
            self.sample_count_keywords.add(keyword)
        return keyword

    def _sort_equations(self) -> tuple[str | None, ...]:
        """Sort the stages topologically by their lag-0 references.

        Each map is one stage. The differential equations are integrated together, as the stage None.
        """

        def get_stage(variable: str) -> str | None:
            return variable if variable in self.maps else None

        sorter: TopologicalSorter[str | None] = TopologicalSorter()
        dependencies = {}  # for each edge between stages, a (dependent, input) pair of variables behind it
        for variable, expression in (self.maps | self.rates).items():
            sorter.add(get_stage(variable))
            for reference in find_references(expression):
                stages = get_stage(variable), get_stage(reference.variable)
                if reference.lag == 0 and stages != (None, None):
                    sorter.add(*stages)
                    dependencies[stages] = variable, reference.variable
        try:
            return tuple(sorter.static_order())
        except CycleError as error:
            cycle = [dependencies[stages] for stages in pairwise(reversed(error.args[1]))]
            raise self._build_cycle_error(cycle) from None

    def _build_cycle_error(self, cycle: list[tuple[str, str]]) -> EquationError:
        """Return the error for a cycle of (dependent, input) pairs, at the earliest line in the cycle."""
        lines = self.equation_lines
        first_dependent, first_input = min(cycle, key=lambda pair: lines[pair[0]])
        if first_dependent == first_input:
            problem = f"{first_dependent} uses its own value at the same instant"
        else:
            clauses = [f"{dependent} (line {lines[dependent]}) uses {name}" for dependent, name in cycle]
            problem = f"{', '.join(clauses)}, all at the same instant"
        return EquationError(
            lines[first_dependent], f"{problem}. A lag is missing: write {first_input}[t-1]."
        )


def _list_names_used_as_variables(statements: list[Statement]) -> list[str]:
    """Return each distinct name that has a ``start``, a ``delay`` or a time subscript."""
    names = []
    for _, kind, fields in statements:
        if kind in ("start", "delay"):
            names.append(fields[0])
        elif kind in ("map", "rate"):
            names += re.findall(rf"\b({NAME_PATTERN})\s*\[", fields[1])
    return list(dict.fromkeys(names))


def _convert_to_sample_count(parameter: Parameter, *, minimum: int) -> Parameter:
    """Give a parameter an integer slider that starts at `minimum` or above.

    The range still includes an invalid default, so that the run reports it.
    """
    low = max(math.ceil(parameter.low), minimum)
    if parameter.default is None:
        high = _DEFAULT_LAG_SLIDER_HIGH
    else:
        high = min(max(math.floor(parameter.high), low + 1), MAX_LAG_LIMIT)
        low, high = min(low, math.floor(parameter.default)), max(high, math.ceil(parameter.default))
    return replace(parameter, low=low, high=max(high, low + 1), step=1, is_sample_count=True)


def _parse_declaration(name: str, default_text: str, *optional_fields: str | None) -> Parameter:
    """Build a parameter from a ``param`` line. The optional fields are low, high, step and description."""
    *number_fields, description = optional_fields
    default = float(default_text)
    low, high, step = (None if field is None else float(field) for field in number_fields)
    if low is None or high is None:
        low, high = sorted([0.0, 2 * default or 1.0])
    if not -1e15 < low < high < 1e15 or not low <= default <= high:
        raise InputError(
            f"the range of '{name}' must rise, stay within ±1e15 and hold the value {default:g}."
        )
    if step is None:
        step = 10.0 ** math.floor(math.log10(high - low) - 1.7)  # 50 to 500 slider positions
    if not 0 < step <= high - low:
        raise InputError(f"the step of '{name}' must be positive and no larger than its range.")
    return Parameter(name, name, default, low, high, step, description or "")
