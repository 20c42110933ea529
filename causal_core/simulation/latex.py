"""Render the parsed equations as LaTeX, so that a page shows exactly what is simulated.

KaTeX can break a line after an operator, but not inside an alignment, a fraction or stretchy brackets. So
each equation is a separate line, and only short subexpressions become fractions or get such brackets.
"""

import re
from dataclasses import dataclass
from enum import IntEnum, auto
from typing import NamedTuple

from causal_core.simulation.model import Call, Expression, Parameter, Symbol, System, VariableReference
from causal_core.simulation.reserved_names import DISTRIBUTIONS, RESERVED_KEYWORDS

_GREEK_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau phi chi psi omega "
    "Gamma Delta Theta Lambda Sigma Phi Psi Omega ell"
)
_GREEK_LETTERS = dict(zip(_GREEK_NAMES.split(), "αβγδεζηθκλμνξπρστφχψωΓΔΘΛΣΦΨΩℓ", strict=True))
_DISTRIBUTION_SYMBOLS = {"normal": r"\mathcal{N}", "uniform": r"\mathcal{U}"}
_COMPARISON_SYMBOLS = {"<": "<", ">": ">", "<=": r"\le", ">=": r"\ge"}
_DELIMITERS = {"sqrt": (r"\sqrt{", "}"), "abs": (r"\left|", r"\right|"), "floor": (r"\lfloor ", r"\rfloor")}
_MAX_UNBREAKABLE_LENGTH = 22  # visible characters, which fit the width of a phone


class _Precedence(IntEnum):
    SUM = auto()
    PRODUCT = auto()
    POWER = auto()
    ATOM = auto()


class _Fragment(NamedTuple):
    """LaTeX, and the precedence of its outermost operator."""

    latex: str
    precedence: _Precedence

    def format_operand(self, min_precedence: _Precedence) -> str:
        """Return the LaTeX, in parentheses if its precedence is below `min_precedence`."""
        return self.latex if self.precedence >= min_precedence else _add_parentheses(self.latex)


def render_latex(system: System) -> str:
    """Render the equations of a system, one a line, with their starting values and delays."""
    discrete_printer = _LatexPrinter(system, is_discrete=True)
    continuous_printer = _LatexPrinter(system, is_discrete=False)
    lines = []
    for variable in system.variables:
        if variable in system.maps:
            left = discrete_printer.render_expression(VariableReference(variable))
            right = discrete_printer.render_expression(system.maps[variable])
        else:
            left = rf"\frac{{\mathrm{{d}}\,{_render_name(variable)}}}{{\mathrm{{d}}t}}"
            right = continuous_printer.render_expression(system.rates[variable])
        clauses = [f"{left} = {right}"]
        if variable in system.hidden:
            clauses.append(r"\text{hidden}")
        if variable in system.starts:
            clauses.append(rf"\text{{from }} {discrete_printer.render_expression(system.starts[variable])}")
        if variable in system.delays:
            delay = discrete_printer.render_scalar(system.delays[variable])
            clauses.append(rf"\text{{seen }} {delay} \text{{ late}}")
        lines.append(r",\quad \allowbreak ".join(clauses))
    if system.step != 1:
        step = discrete_printer.render_scalar(system.step)
        lines.append(rf"t = 0,\ {step},\ 2 \cdot {step},\ \dots")
    return r" \\[0.4em] ".join(lines)


def format_slider_label(parameter: Parameter) -> str:
    """Return a plain-text label that matches the parameter's symbol: ``beta_xy`` becomes β_xy.

    A parameter with a reserved name always gets a description, to tell it from the setting of that name.
    """
    name = parameter.source_name
    symbol = re.sub(r"^[A-Za-z]+", lambda stem: _GREEK_LETTERS.get(stem[0], stem[0]), name)
    description = parameter.about or ("Your parameter" if name in RESERVED_KEYWORDS else "")
    return f"{symbol} · {description}" if description else symbol


@dataclass(frozen=True)
class _LatexPrinter:
    """Renders the expressions of one system."""

    system: System
    is_discrete: bool  # whether a variable at lag 0 has the subscript t

    def render_scalar(self, number_or_keyword: float | str) -> str:
        """Render a number, a constant or a parameter."""
        if not isinstance(number_or_keyword, str):
            return f"{number_or_keyword:g}"
        parameter = self.system.parameters.get(number_or_keyword)
        return _render_name(parameter.source_name if parameter else number_or_keyword)

    def render_expression(self, expression: Expression, min_precedence: _Precedence = _Precedence.SUM) -> str:
        """Render an expression, in parentheses if its precedence is below `min_precedence`."""
        return self._render_fragment(expression).format_operand(min_precedence)

    def _render_fragment(self, expression: Expression) -> _Fragment:
        render = self.render_expression
        match expression:
            case Symbol(name):
                return _Fragment(self.render_scalar(name), _Precedence.ATOM)
            case VariableReference(variable, 0):
                latex = _render_subscripted(variable, "t") if self.is_discrete else _render_name(variable)
                return _Fragment(latex, _Precedence.ATOM)
            case VariableReference(variable, lag):
                latex = _render_subscripted(variable, f"t-{self.render_scalar(lag)}")
                return _Fragment(latex, _Precedence.ATOM)
            case Call("+" | "-" as sign, (left, right)):
                latex = f"{render(left)} {sign} {render(right, _Precedence.PRODUCT)}"
                return _Fragment(latex, _Precedence.SUM)
            case Call("neg", (operand,)):
                return _Fragment(f"-{render(operand, _Precedence.PRODUCT)}", _Precedence.SUM)
            case Call("*", (Call("neg", (left,)), right)):  # (-a)*b is shown as -a b
                return self._render_fragment(Call("neg", (Call("*", (left, right)),)))
            case Call("*", (left, right)):
                return _render_product(render(left, _Precedence.PRODUCT), render(right, _Precedence.PRODUCT))
            case Call("/", (left, right)):
                return _render_quotient(self._render_fragment(left), self._render_fragment(right))
            case Call("**", (base, exponent)):
                return _render_power(render(base, _Precedence.ATOM), render(exponent))
            case Call(function, (left, right)) if function in _COMPARISON_SYMBOLS:
                latex = rf"\mathbf{{1}}[{render(left)} {_COMPARISON_SYMBOLS[function]} {render(right)}]"
                return _Fragment(latex, _Precedence.ATOM)
            case Call(function, ()):
                return _render_call(function, [f"{default:g}" for default in DISTRIBUTIONS[function]])
            case Call(function, arguments):
                return _render_call(function, [render(argument) for argument in arguments])
        mantissa, _, exponent_digits = f"{expression:.12g}".partition("e")
        if exponent_digits:
            return _Fragment(rf"{mantissa} \cdot 10^{{{int(exponent_digits)}}}", _Precedence.PRODUCT)
        return _Fragment(mantissa, _Precedence.ATOM)


def _render_product(left: str, right: str) -> _Fragment:
    # Juxtaposition is ambiguous before a digit, next to a multi-letter name, and after an inline division.
    if right[0].isdigit() or r"\mathit" in left + right or r"\big/" in left:
        separator = r" \cdot "
    elif _needs_line_break(left + right):
        separator = r"\,\allowbreak "
    else:
        separator = r"\,"
    return _Fragment(left + separator + right, _Precedence.PRODUCT)


def _render_quotient(numerator: _Fragment, denominator: _Fragment) -> _Fragment:
    if _needs_line_break(numerator.latex) or _needs_line_break(denominator.latex):
        left = numerator.format_operand(_Precedence.PRODUCT)
        right = denominator.format_operand(_Precedence.POWER)
        return _Fragment(rf"{left} \big/ \allowbreak {right}", _Precedence.PRODUCT)
    return _Fragment(rf"\frac{{{numerator.latex}}}{{{denominator.latex}}}", _Precedence.POWER)


def _render_power(base: str, exponent: str) -> _Fragment:
    if _needs_line_break(exponent):
        latex = rf"{base} \mathbin{{\text{{\textasciicircum}}}} {_add_parentheses(exponent)}"
        return _Fragment(latex, _Precedence.POWER)
    return _Fragment(f"{base}^{{{exponent}}}", _Precedence.POWER)


def _render_call(function: str, arguments: list[str]) -> _Fragment:
    argument_list = ", ".join(arguments)
    if function in _DELIMITERS and not _needs_line_break(argument_list):
        opening, closing = _DELIMITERS[function]
        return _Fragment(opening + argument_list + closing, _Precedence.ATOM)
    symbol = _DISTRIBUTION_SYMBOLS.get(function, rf"\mathrm{{{function}}}")
    return _Fragment(symbol + _add_parentheses(argument_list), _Precedence.ATOM)


def _render_name(name: str) -> str:
    """Render a name as a symbol. The ``xy`` of ``beta_xy`` and the ``0`` of ``x0`` become subscripts."""
    match = re.fullmatch(r"([^\W\d_]+)(?:_?(\d+)|_([^\W_]{1,3}))?", name)
    stem, subscript = (match[1], match[2] or match[3]) if match else (name, None)
    if stem in _GREEK_LETTERS:
        stem = "\\" + stem
    elif len(stem) > 1 or stem == "_":
        stem = r"\mathit{" + stem.replace("_", r"\_") + "}"
    return f"{stem}_{{{subscript}}}" if subscript else f"{stem} "


def _render_subscripted(variable: str, subscript: str) -> str:
    symbol = _render_name(variable).strip()
    if "_{" in symbol:  # a double subscript is an error in LaTeX
        symbol = f"{{{symbol}}}"
    return f"{symbol}_{{{subscript}}}"


def _add_parentheses(latex: str) -> str:
    if _needs_line_break(latex):
        return rf"\bigl({latex}\bigr)"
    return rf"\left({latex}\right)" if r"\frac" in latex else f"({latex})"


def _needs_line_break(latex: str) -> bool:
    """Return whether `latex`, without commands and spacing, is too long to be one unbreakable box."""
    return len(re.sub(r"\\[a-z]+|[\\{}_^, ]", "", latex)) > _MAX_UNBREAKABLE_LENGTH
