"""Parse the right-hand side of an equation. Python's parser builds the tree; nothing is run as Python."""

import ast
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass

from causal_core.simulation.model import MAX_LAG_LIMIT, Call, Expression, Symbol, VariableReference
from causal_core.simulation.reserved_names import CONSTANTS, DISTRIBUTIONS, FUNCTIONS
from causal_core.simulation.suggestions import explain_syntax_error, format_name_hint
from causal_core.validation import InputError

MAX_NESTING_DEPTH = 60
_OPERATORS = {ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**"}
_COMPARISONS = {ast.Lt: "<", ast.Gt: ">", ast.LtE: "<=", ast.GtE: ">="}


@dataclass(frozen=True)
class Scope:
    """The source names of a system.

    Attributes
    ----------
    variables, declared_parameters : collection of str
        The names that have an equation, and those that have a ``param`` line.
    register_parameter : callable
        ``(source_name, *, is_sample_count=False) -> keyword``. Called for each use of a parameter.
    """

    variables: Collection[str]
    declared_parameters: Collection[str]
    register_parameter: Callable[..., str]

    def validate_variable(self, name: str) -> str:
        """Return `name` if it is a variable, and otherwise raise `InputError`."""
        if name in self.variables:
            return name
        if name in self.declared_parameters:
            raise InputError(f"'{name}' is a parameter, and only a variable can stand here.")
        # In aX[t-1], the prefix a is probably a factor, even if it is not declared.
        prefixes = [name.removesuffix(variable) for variable in self.variables if name.endswith(variable)]
        remedy = format_name_hint(name, [*prefixes, *self.variables]) or f" Add a line '{name}[t] = …'."
        raise InputError(f"'{name}' has no equation.{remedy}")


def parse_expression(text: str, scope: Scope) -> Expression:
    """Parse `text` into an expression tree, in which every name that is not a variable is a `Symbol`."""
    if invalid_character := re.search(r"[^\w\s.,+\-*/^()\[\]<>=]", text):
        raise InputError(
            f"the character {invalid_character[0]} is not allowed. Use + - * / ** and round brackets."
        )
    # Prefix every name with an underscore, so that Python keywords such as lambda parse as names.
    escaped_text = re.sub(r"(?<![\w.])(?=[^\W\d])", "_", text.strip().replace("^", "**"))
    try:
        tree = ast.parse(escaped_text, mode="eval")
        for node in ast.walk(tree):
            if isinstance(node, ast.Name):
                node.id = node.id[1:]
        return _convert_node(tree.body, scope, depth=0)
    except SyntaxError, MemoryError, RecursionError:
        raise InputError(explain_syntax_error(text)) from None


def _convert_node(node: ast.expr, scope: Scope, depth: int) -> Expression:
    """Convert a Python node to an expression, and raise `SyntaxError` if the format does not allow it."""
    if depth > MAX_NESTING_DEPTH:
        raise InputError(
            f"it nests more than {MAX_NESTING_DEPTH} operations. Move a part to a hidden variable."
        )

    def build_call(function: str, *arguments: ast.expr) -> Call:
        return Call(function, tuple(_convert_node(argument, scope, depth + 1) for argument in arguments))

    match node:
        case ast.Constant(value=int() | float() as number):
            if not abs(number) < 1e300:
                raise InputError("a number is too large. Keep numbers below 1e300.")
            return float(number)
        case ast.Name(id=name) if name in scope.variables:
            return VariableReference(name)
        case ast.Name(id=name):
            is_constant = name in CONSTANTS and name not in scope.declared_parameters
            return Symbol(name if is_constant else scope.register_parameter(name))
        case ast.Subscript(value=ast.Name(id=name), slice=subscript):
            return VariableReference(scope.validate_variable(name), _parse_lag(name, subscript, scope))
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return build_call("neg", operand)
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return _convert_node(operand, scope, depth + 1)
        case ast.BinOp(left=left, op=operator, right=right) if type(operator) in _OPERATORS:
            return build_call(_OPERATORS[type(operator)], left, right)
        case ast.Compare(left=left, ops=[operator_node], comparators=[right]):
            if comparison := _COMPARISONS.get(type(operator_node)):
                return build_call(comparison, left, right)
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            _validate_call(name, len(arguments), scope)
            return build_call(name, *arguments)
    raise SyntaxError


def _parse_lag(variable: str, subscript: ast.expr, scope: Scope) -> int | str:
    """Return the lag in ``variable[subscript]``, as an integer or as the keyword of a parameter."""
    match subscript:
        case ast.Name(id="t"):
            return 0
        case ast.BinOp(left=ast.Name(id="t"), op=ast.Sub(), right=ast.Name(id=source_name)):
            return scope.register_parameter(source_name, is_sample_count=True)
        case ast.BinOp(left=ast.Name(id="t"), op=ast.Sub(), right=ast.Constant(value=int() as lag)):
            if lag <= MAX_LAG_LIMIT:
                return lag
    raise InputError(
        f"write {variable}[t], or {variable}[t-k] with k a parameter or a whole number up to {MAX_LAG_LIMIT}."
    )


def _validate_call(name: str, argument_count: int, scope: Scope) -> None:
    """Raise `InputError` unless `name` is a function or distribution that takes this many arguments."""
    product_hint = f"To multiply, write {name}*(…)."
    if name in FUNCTIONS:
        arities = [FUNCTIONS[name]]
    elif name in DISTRIBUTIONS:
        defaults = DISTRIBUTIONS[name]
        arities = [len(defaults)] if None in defaults else [0, len(defaults)]
    elif name in scope.variables:
        raise InputError(
            f"'{name}' is a variable. Its time goes in square brackets: {name}[t-1]. {product_hint}"
        )
    elif name in scope.declared_parameters or name in CONSTANTS:
        raise InputError(f"a * is missing after '{name}'. {product_hint}")
    else:
        functions = [*FUNCTIONS, *DISTRIBUTIONS]
        hint = format_name_hint(name, functions)
        remedy = hint or f" {product_hint} The functions are {', '.join(functions)}."
        raise InputError(f"there is no function '{name}'.{remedy}")
    if argument_count not in arities:
        raise InputError(
            f"{name}() takes {' or '.join(map(str, arities))} argument(s), and has {argument_count}."
        )
