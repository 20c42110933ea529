"""The exception for invalid input, and validators for scalar parameters."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any


class InputError(ValueError):
    """The data or a parameter is invalid. The message names the cause and the remedy.

    Examples
    --------
    >>> import causal_core as cc
    >>> try:
    ...     cc.cross_map(range(50), range(50), E=0)
    ... except cc.InputError as error:
    ...     print(error)
    E is 0. Give a whole number from 1 to 30.
    """


def validate_integer(name: str, value: object, low: int, high: int | None = None) -> int:
    """Return ``value`` as an int from ``low`` to ``high`` inclusive, or raise InputError about ``name``.

    A float with an integral value is accepted, because parameter grids hold floats. A bool is rejected.
    """
    is_integral = isinstance(value, int | Integral) or (isinstance(value, Real) and float(value).is_integer())
    if is_integral and not isinstance(value, bool):
        integer = int(value)  # type: ignore[call-overload]
        if low <= integer and (high is None or integer <= high):
            return integer
    bounds = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise InputError(f"{name} is {value}. Give a whole number {bounds}.")


def validate_float(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """Return ``value`` as a finite float from ``low`` to ``high``, or raise InputError about ``name``."""
    if isinstance(value, float | Real) and math.isfinite(value) and low <= float(value) <= high:
        return float(value)
    bounds = "" if (low, high) == (-math.inf, math.inf) else f" from {low:g} to {high:g}"
    raise InputError(f"{name} is {value}. Give a finite number{bounds}.")


def coerce_tuple(value: Any) -> tuple[Any, ...]:
    """Return the items of an iterable, or else the value alone. A string is one value, and None is none."""
    if value is None:
        return ()
    return tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
