"""Split the text of a system into statements, and validate the syntax of each."""

import re
import unicodedata
from collections.abc import Collection, Iterator
from typing import NamedTuple

from causal_core.simulation.model import EquationError
from causal_core.simulation.suggestions import format_name_hint

FORMAT_VERSION = 1
NAME_PATTERN = r"[^\W\d_]\w*"
_NUMBER_PATTERN = r"[-+]?(?:[0-9]+(?:\.[0-9]*)?|\.[0-9]+)(?:e[-+]?[0-9]+)?"
_EQUATION_PATTERNS = {
    "map": rf"({NAME_PATTERN})\s*\[\s*t\s*\]\s*=(.*)",
    "rate": rf"d({NAME_PATTERN})\s*/\s*dt\s*=(.*)",
}
# For each keyword, the pattern of the rest of the line, and an example to show if it does not match.
# In the example, {} is replaced by the first name on the line.
_DECLARATION_SYNTAX = {
    "format": (r"([0-9]{1,6})", "format 1"),
    "title": (r"(.+)", "title Two populations"),
    "about": (r"(.+)", "about What the system shows."),
    "param": (
        rf"({NAME_PATTERN})\s*=\s*({_NUMBER_PATTERN})"
        rf"(?:\s+in\s*\[\s*({_NUMBER_PATTERN})\s*,\s*({_NUMBER_PATTERN})\s*\])?"
        rf'(?:\s+step\s+({_NUMBER_PATTERN}))?(?:\s+"(.*)")?',
        'param {} = 0.5 in [0, 1] step 0.01 "What it means"',
    ),
    "start": (rf"({NAME_PATTERN})\s*=(.*)", "start {} = 0.2"),
    "hidden": (rf"({NAME_PATTERN}(?:[\s,]+{NAME_PATTERN})*)", "hidden {}"),
    "delay": (rf"({NAME_PATTERN})\s*=\s*([0-9]{{1,6}}|{NAME_PATTERN})", "delay {} = 3"),
    "strength": (
        rf"({NAME_PATTERN})\s*->\s*({NAME_PATTERN})\s*=\s*({NAME_PATTERN})",
        "strength {} -> effect = parameter",
    ),
    "step": (rf"({_NUMBER_PATTERN}|{NAME_PATTERN})", "step 0.1"),
    "substep": (rf"({_NUMBER_PATTERN})", "substep 0.01"),
    "warmup": (r"([0-9]{1,9})", "warmup 100"),
}


class Statement(NamedTuple):
    """One non-empty line of a system."""

    line: int
    kind: str  # "map", "rate" or a declaration's keyword
    fields: tuple[str, ...]  # the groups of the pattern for `kind`


def split_statements(text: str) -> list[Statement]:
    """Return the statements of a system.

    All syntax is validated before any name is resolved, so a malformed equation is reported on its own line
    and not on a line that references its variable.
    """
    lines = list(_iterate_lines(text))
    variables = {
        match[1]
        for _, line in lines
        for pattern in _EQUATION_PATTERNS.values()
        if (match := re.fullmatch(pattern, line))
    }
    return [_parse_statement(line_number, line, variables) for line_number, line in lines]


def _iterate_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each non-empty line without its comment, and the line number that an editor shows for it."""
    editor_lines = re.split(r"\r\n?|\n", text.removeprefix("\ufeff"))
    for line_number, editor_line in enumerate(editor_lines, start=1):
        # Form feeds and Unicode line separators end a statement, but do not advance the line number.
        for line in editor_line.splitlines():
            if not re.match(r"\s*(title|about)\s", line, re.IGNORECASE):
                line = _normalize_characters(_strip_comment(line))
            if line.strip():
                yield line_number, " ".join(line.split())


def _strip_comment(line: str) -> str:
    """Remove a trailing comment. A # inside a quoted description does not start one."""
    before_quote, quote, after_quote = line.partition('"')
    if "#" in before_quote:
        return before_quote.partition("#")[0]
    return before_quote + quote + re.sub(r'"\s*#[^"]*$', '"', after_quote)


def _normalize_characters(line: str) -> str:
    # NFKC maps superscripts to digits, which would turn X² into the name X2.
    return unicodedata.normalize("NFKC", line.replace("²", "**2").replace("³", "**3")).replace("−", "-")


def _parse_statement(line_number: int, line: str, variables: Collection[str]) -> Statement:
    for kind, pattern in _EQUATION_PATTERNS.items():
        if match := re.fullmatch(pattern, line):
            return Statement(line_number, kind, match.groups())
    first_word, _, remainder = line.partition(" ")
    kind = first_word.lower()
    if kind not in _DECLARATION_SYNTAX:
        raise EquationError(line_number, _explain_unrecognized_line(line, variables))
    pattern, example = _DECLARATION_SYNTAX[kind]
    if not (match := re.fullmatch(pattern, remainder, re.IGNORECASE)):
        first_name = re.match(NAME_PATTERN, remainder)
        example = example.format(first_name[0] if first_name else "X")
        raise EquationError(line_number, f"this line should look like: {example}")
    if kind == "format" and int(remainder) > FORMAT_VERSION:
        raise EquationError(
            line_number, f"format {remainder} comes from a newer release. Upgrade WhoDrives to open it."
        )
    return Statement(line_number, kind, match.groups())


def _explain_unrecognized_line(line: str, variables: Collection[str]) -> str:
    """Return the correct syntax for a line that is neither an equation nor a declaration."""
    left, equals_sign, right = (part.strip() for part in line.partition("="))
    if derivative := re.fullmatch(rf"d\s*({NAME_PATTERN}).*/.*|({NAME_PATTERN})\s*['′].*", left):
        return f"write a differential equation as 'd{derivative[1] or derivative[2]}/dt = …'."
    if equals_sign and (target := re.fullmatch(rf"({NAME_PATTERN}?)(?:_t|_?\s*[(\[{{](.*)[)\]}}])?", left)):
        name, subscript = target.groups()
        if subscript == "0":
            return f"write a first value as 'start {name} = {right}'."
        if subscript is None and re.fullmatch(_NUMBER_PATTERN, right):
            return _explain_number_assignment(name, right, variables)
        return f"write '{name}[t] = …', with [t] on the left, and {name}[t-1] for the value before."
    return (
        "a line is a whole equation, 'name[t] = …' or 'dname/dt = …', or it begins with one of "
        f"{', '.join(_DECLARATION_SYNTAX)}.{format_name_hint(line.split()[0], _DECLARATION_SYNTAX)}"
    )


def _explain_number_assignment(name: str, number: str, variables: Collection[str]) -> str:
    """Return the declaration that the line ``name = number`` most likely means."""
    variable = name if name in variables else re.sub(r"_?0$", "", name)
    if variable in variables:
        return f"write a first value as 'start {variable} = {number}'."
    if name == "dt":
        return f"write the time between samples as 'step {number}'."
    if name in ("step", "substep", "warmup"):
        return f"write '{name} {number}', without the =."
    return f"write 'param {name} = {number}' for a parameter, or '{name}[t] = …' for a variable."
