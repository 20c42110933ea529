"""Format sizes, durations and times, on the scale on which a series was prepared."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from causal_core.arrays import FloatArray
from causal_core.formatting import format_count
from causal_core.preprocessing.scale import Scale
from causal_core.stats.sandwich import Estimate

_LARGER_UNITS = {"second": (60, "minute"), "minute": (60, "hour"), "hour": (24, "day"), "month": (12, "year")}
_MIN_ROUNDED_COUNT = 4  # of a larger unit, from which a duration is rounded to that unit
_ONE_PERCENT = float(np.log1p(0.01))


def format_number(value: float, digits: int = 3) -> str:
    """Format ``value`` with ``digits`` significant digits and a typographic minus sign."""
    rounded = float(f"{value:.{digits}g}") + 0.0
    if rounded == 0 or 1e-5 <= abs(rounded) < 1e12:
        whole, _, fraction = np.format_float_positional(abs(rounded), trim="-").partition(".")
        text = f"{'-' if rounded < 0 else ''}{int(whole):,}{'.' if fraction else ''}{fraction}"
    else:
        text = f"{rounded:.{digits}g}"
    return text.replace("-", "−")


def format_signed(value: float) -> str:
    """Format ``value`` as `format_number` does, with a plus sign if it is positive."""
    return f"+{format_number(value)}" if value > 0 else format_number(value)


def format_share(share: float) -> str:
    """Format a fraction as a whole percentage."""
    return f"{round(100 * share):d}%".replace("-", "−")


def format_levels(levels: Sequence[float], spread: float) -> list[str]:
    """Format ``levels`` with the fewest digits, from 3, that resolve a tenth of their ``spread``."""
    largest = max(map(abs, levels), default=0)
    digits = int(np.clip(np.ceil(np.log10(10 * largest / spread + 1)), 3, 15)) if spread > 0 else 3
    return [format_number(level, digits) for level in levels]


def format_duration(steps: int, step_label: str) -> str:
    """Format a number of steps in real time, given a step such as "30 minutes", or else as steps.

    Examples
    --------
    >>> format_duration(4, "30 minutes"), format_duration(167, "1 hour"), format_duration(1, "1,001 seconds")
    ('2 hours', '7 days', '17 minutes')
    """
    length, unit = _parse_step(step_label)
    amount = steps * length
    while unit in _LARGER_UNITS:
        factor, larger_unit = _LARGER_UNITS[unit]
        if amount >= _MIN_ROUNDED_COUNT * factor and amount % factor:
            amount = round(amount / factor, 1 if amount < 10 * factor else None)
        elif amount >= factor and amount % factor == 0:
            amount /= factor
        else:
            break
        unit = larger_unit
    return format_count(int(amount), unit) if amount % 1 == 0 else f"{format_number(amount)} {unit}s"


def select_time_unit(steps: int, step_label: str) -> tuple[float, str]:
    """Return the length of a step in a unit that suits an axis of ``steps`` steps, and that unit."""
    length, unit = _parse_step(step_label)
    while unit in _LARGER_UNITS and steps * length >= _MIN_ROUNDED_COUNT * _LARGER_UNITS[unit][0]:
        length, unit = length / _LARGER_UNITS[unit][0], _LARGER_UNITS[unit][1]
    return length, unit


def format_delay(lag: int, step_label: str, *, is_within: bool = False) -> str:
    """Format ``lag`` as "2 days later", or as "within one day" if it is 0 or ``is_within``."""
    if lag and not is_within:
        return f"{format_duration(lag, step_label)} later"
    return "within " + re.sub("^1 ", "one ", format_duration(max(lag, 1), step_label))


def format_time_label(label: object) -> str:
    """Format an index label, and a timestamp at midnight as its date."""
    if isinstance(label, pd.Timestamp):
        return label.strftime("%Y-%m-%d" if label == label.normalize() else "%Y-%m-%d %H:%M")
    return f"{label:g}" if isinstance(label, float) else str(label)


def format_quantity(scale: Scale) -> str:
    """Name the quantity whose changes are reported: "ozone", "the change in ozone" and so on."""
    name = f"1 + {scale.name}" if "log1p" in scale.transforms else scale.name
    if scale.is_differenced:
        return f"the growth rate of {name}" if scale.is_logarithmic else f"the change in {name}"
    return name


def format_series(scale: Scale) -> str:
    """Name the prepared series itself, for an axis on which its values are drawn."""
    label = scale.name
    for transform in scale.transforms:
        templates = {"log": "log({})", "log1p": "log(1 + {})", "difference": "change in {}"}
        templates |= {"deseason": "deseasonalised {}", "detrend": "detrended {}"}
        label = templates[transform].format(label)
    return label


def format_increment(scale: Scale) -> str:
    """Name the increment of a cause to which sizes refer."""
    if not scale.is_logarithmic:
        return "one unit"
    return "one percentage point" if scale.is_differenced else "1%"


def format_surprise(scale: Scale) -> str:
    """Describe the impulse in a cause to which an impulse response refers."""
    return f"{format_quantity(scale)} is unexpectedly {format_increment(scale)} higher"


def get_unit_suffix(scale: Scale) -> str:
    """Return the unit that follows a size of the effect."""
    if not scale.is_logarithmic:
        return ""
    return " percentage points" if scale.is_differenced else "%"


def format_size_title(effect: Scale) -> str:
    """Title an axis of sizes that `convert_sizes` has converted."""
    unit = get_unit_suffix(effect).strip()
    return f"Change in {format_quantity(effect)}" + (f" ({unit})" if unit else "")


def convert_sizes(sizes: FloatArray, cause: Scale, effect: Scale) -> FloatArray:
    """Convert slopes on the prepared scales to changes in the effect's unit per `format_increment`."""
    if cause.is_logarithmic:
        sizes = sizes * _ONE_PERCENT
    return 100 * np.expm1(np.minimum(sizes, 700)) if effect.is_logarithmic else sizes


def cancel_differences(cause: Scale, effect: Scale) -> tuple[Scale, Scale]:
    """Return the scales of a total. Differencing both series leaves their transfer function unchanged."""
    if not (cause.is_differenced and effect.is_differenced):
        return cause, effect
    first, second = (
        replace(scale, transforms=tuple(name for name in scale.transforms if name != "difference"))
        for scale in (cause, effect)
    )
    return first, second


def format_size(size: float, cause: Scale, effect: Scale, *, is_signed: bool = True) -> str:
    """Format the result of `convert_sizes` with its unit, as "−3%" or, unless ``is_signed``, as "3%"."""
    value = float(convert_sizes(np.array(size), cause, effect))
    return (format_signed(value) if is_signed else format_number(abs(value))) + get_unit_suffix(effect)


def format_estimate(estimate: Estimate, cause: Scale, effect: Scale, *, is_signed: bool = True) -> str:
    """Format a size and its interval as "+3 (+2 to +4)" or, for use after "falls by", as "3 (2 to 4)"."""
    size, low, high = convert_sizes(np.array(estimate), cause, effect).tolist()
    suffix = get_unit_suffix(effect)
    bound_suffix = suffix if suffix == "%" else ""
    if is_signed:
        texts = [format_signed(value) for value in (size, low, high)]
    else:
        texts = [format_number(value) for value in (abs(size), *sorted([abs(low), abs(high)]))]
    return f"{texts[0]}{suffix} ({texts[1]}{bound_suffix} to {texts[2]}{bound_suffix})"


def format_movement(estimate: Estimate, cause: Scale, effect: Scale) -> str:
    """Format an estimate as "rises by 3 (2 to 4)", "falls by …" or, without a sign, "changes by …"."""
    verb = {1: "rises", -1: "falls", 0: "changes"}[estimate.sign]
    return f"{verb} by {format_estimate(estimate, cause, effect, is_signed=not estimate.sign)}"


def _parse_step(step_label: str) -> tuple[float, str]:
    length, _, unit = (step_label or "1 step").partition(" ")
    return float(length.replace(",", "")), unit.removesuffix("s")
