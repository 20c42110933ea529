"""Corrections for mistyped names and malformed expressions, for use in error messages."""

import re
from collections.abc import Collection
from difflib import get_close_matches
from itertools import pairwise

from causal_core.simulation.reserved_names import DISTRIBUTIONS, FUNCTIONS

_TOKEN_PATTERN = re.compile(r"(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?|\w+|\S")
_MAX_NAME_LENGTH = 100  # fuzzy matching is quadratic in the length of the name
_MIN_SIMILARITY = 0.65
_FUNCTION_ALIASES = {"ln": "log", "arctan": "atan", "randn": "normal", "rnorm": "normal", "rand": "uniform"}


def suggest_name(name: str, known_names: Collection[str]) -> str | None:
    """Return the known name, or product of known names, that `name` most likely means, or None."""
    if len(name) > _MAX_NAME_LENGTH:
        return None
    names_by_lowercase = {known_name.lower(): known_name for known_name in known_names}
    normalized = _FUNCTION_ALIASES.get(name, name.lower().removesuffix("_t"))
    if normalized in names_by_lowercase:
        return names_by_lowercase[normalized]
    if factors := _split_into_known_names(name, known_names):
        return "*".join(dict.fromkeys(factors))  # a repeated factor is more likely a typo than a square
    matches = get_close_matches(normalized, names_by_lowercase, n=1, cutoff=_MIN_SIMILARITY)
    return names_by_lowercase[matches[0]] if matches else None


def format_name_hint(name: str, known_names: Collection[str]) -> str:
    """Return " Did you mean …?" to append to a message, or "" if no known name is similar."""
    suggestion = suggest_name(name, known_names)
    return f" Did you mean {suggestion}?" if suggestion else ""


def _split_into_known_names(name: str, known_names: Collection[str]) -> list[str]:
    """Return known names whose concatenation is `name`, or an empty list."""
    splits_by_prefix_length: dict[int, list[str]] = {0: []}
    for offset in range(len(name)):
        if offset not in splits_by_prefix_length:
            continue
        for known_name in known_names:
            if name.startswith(known_name, offset):
                split = [*splits_by_prefix_length[offset], known_name]
                splits_by_prefix_length.setdefault(offset + len(known_name), split)
    return splits_by_prefix_length.get(len(name), [])


def explain_syntax_error(text: str) -> str:
    """Return the likeliest reason that the expression `text` does not parse, with its remedy."""
    tokens = _TOKEN_PATTERN.findall(text)
    if not tokens:
        return "nothing follows the =. Keep each equation on one line."
    for opening, closing in ("()", "[]"):
        if unclosed_count := tokens.count(opening) - tokens.count(closing):
            return f"a {closing if unclosed_count > 0 else opening} is missing. Check the brackets."
    for left, right in pairwise(tokens):
        if left in FUNCTIONS or left in DISTRIBUTIONS:
            if _is_operand(right):
                return f"'{left}' is a function. Write {left}({right})."
        elif (_is_operand(left) or left in ")]") and (_is_operand(right) or right == "("):
            return f"a * is missing between {left} and {right}. Write every product with *: {left}*{right}"
    if decimal_comma := re.search(r"(\d+),(\d+)", text):
        return f"write decimals with a point, as in {decimal_comma[1]}.{decimal_comma[2]}."
    return (
        f"'{text.strip()}' is not complete arithmetic. Use numbers, names, + - * / **, < > and functions, "
        "and keep each equation on one line."
    )


def _is_operand(token: str) -> bool:
    return re.search(r"\w", token) is not None
