"""Convert the options of a saved analysis to JSON values, and validate them against a schema.

A schema maps each JSON key to a type. ``[T]`` is an array of any number of T, and ``(A, B)`` is an array of
exactly one A and one B.
"""

import math
from collections.abc import Iterable, Mapping
from dataclasses import asdict, fields
from typing import Any

import numpy as np
import pandas as pd

from causal_core.formatting import quote_values
from causal_core.io.options import validate_choice
from causal_core.validation import InputError


def collect_overrides(options: Any) -> dict[str, Any]:
    """Return the fields of a dataclass that differ from its defaults, as JSON values."""
    values, defaults = _convert_to_json(asdict(options)), _convert_to_json(asdict(type(options)()))
    return {name: value for name, value in values.items() if value != defaults[name]}


def _convert_to_json(value: Any) -> Any:
    """Convert `value` to types that are literals in both JSON and Python. Times and NaN become strings."""
    match value:
        case None | bool():
            return value
        case np.datetime64() | np.timedelta64():
            return str(pd.Index([value])[0])
        case np.generic():
            return _convert_to_json(value.item())
        case int():
            return int(value)
        case float() if math.isfinite(value):
            return value
        case Mapping():
            return {str(key): _convert_to_json(item) for key, item in value.items()}
        case Iterable() if not isinstance(value, str | bytes):
            return [_convert_to_json(item) for item in value]
    return str(value)


def parse_options(label: str, section: Any, options_class: type) -> Any:
    """Build a dataclass from a mapping. The keys are validated here, and the values by the class."""
    if isinstance(section, options_class):
        return section
    schema = {option.name: object for option in fields(options_class)}
    return options_class(**normalize_section(label, section, schema))


def normalize_section(label: str, section: Any, schema: Mapping[str, Any]) -> dict[str, Any]:
    """Convert `section` to a JSON object that matches `schema`, without None. Errors call it `label`."""
    if not isinstance(section, Mapping):
        raise InputError(f"{label} has to be a set of options in braces. Correct the analysis.")
    normalized = {}
    for key, value in _convert_to_json(section).items():
        validate_choice(f"An option of {label.lower()}", key, schema)
        if value is None:
            continue
        try:
            normalized[key] = _coerce_value(value, schema[key])
        except TypeError:
            raise InputError(
                f"{label} has {key} as {quote_values([value])}, which has the wrong type. Correct it."
            ) from None
    return normalized


def _coerce_value(value: Any, expected_type: Any) -> Any:
    """Return a JSON value as `expected_type`, or raise TypeError. One item may stand for a list of one."""
    if isinstance(expected_type, list):
        [item_type] = expected_type
        try:
            return [_coerce_value(value, item_type)]
        except TypeError:
            if isinstance(value, list):
                return [_coerce_value(item, item_type) for item in value]
    elif isinstance(expected_type, tuple):
        if isinstance(value, list) and len(value) == len(expected_type):
            return list(map(_coerce_value, value, expected_type, strict=True))
    elif isinstance(value, expected_type):
        return value
    elif expected_type is int and isinstance(value, float) and value.is_integer():
        return int(value)
    elif expected_type is str and type(value) is int:  # the label of an array's column
        return str(value)
    raise TypeError(value)
