"""Interpret the suffixes in a numeric column as one unit, as scales such as K or MiB, or as flags."""

import re
from dataclasses import dataclass

import numpy as np

from causal_core.arrays import FloatArray

_MULTIPLIERS = {
    **dict.fromkeys(["k", "thousand", "千"], 1e3),
    **dict.fromkeys(["万", "萬"], 1e4),
    **dict.fromkeys(["m", "mm", "mn", "mil", "mio", "million"], 1e6),
    **dict.fromkeys(["亿", "億"], 1e8),
    **dict.fromkeys(["b", "bn", "bil", "g", "mrd", "billion"], 1e9),
    **dict.fromkeys(["t", "tri"], 1e12),
}
_UNIT_PREFIXES = {"n": 1e-9, "μ": 1e-6, "u": 1e-6, "m": 1e-3, "c": 1e-2, "": 1.0, "h": 1e2, "k": 1e3}
_UNIT_PREFIXES |= {"K": 1e3, "M": 1e6, "G": 1e9, "T": 1e12, "P": 1e15}
_UNIT_PREFIXES |= {f"{letter}i": 1024.0**power for power, letter in enumerate("KMGTP", 1)}
_UNIT_SECONDS = {"ns": 1e-9, "μs": 1e-6, "us": 1e-6, "ms": 1e-3, "s": 1.0, "sec": 1.0, "min": 60.0}
_UNIT_SECONDS |= {
    "h": 3600.0,
    "hr": 3600.0,
    "hour": 3600.0,
    "d": 86_400.0,
    "day": 86_400.0,
    "week": 604_800.0,
}
_UNAMBIGUOUS_MULTIPLIER_REGEX = re.compile(r"[kKMB千万萬亿億]| ?(bn|mn|Mil|Bil|Mio|Mrd|[mb]illion|thousand)")
# Any one letter, or several of the status letters of official statistics, which are written in this order.
_FLAG_REGEX = re.compile(r"([A-Za-z]|b?c?d?e?f?n?p?r?s?u?z?)[*#†]*")


@dataclass(frozen=True)
class SuffixRule:
    """The interpretation of a column's suffixes.

    Attributes
    ----------
    factors : dict of str to float
        The factor for each suffix. NaN makes its numbers missing.
    description : str
        The start of the note, which example cells follow.
    warning : bool
        Whether the note is a warning.
    """

    factors: dict[str, float]
    description: str
    warning: bool = True


def infer_suffix_rule(numbers_by_suffix: dict[str, FloatArray]) -> SuffixRule:
    """Infer one rule for a column from the numbers that precede each suffix.

    The key "" holds the numbers without a suffix. A suffix includes any leading space.
    """
    plain = numbers_by_suffix.get("", np.zeros(0))
    plain = plain[plain != 0]  # zero is often written without its unit
    suffixed = {suffix: values for suffix, values in numbers_by_suffix.items() if suffix}
    units = {suffix: suffix.strip() for suffix in suffixed}
    distinct_units = set(units.values())

    multipliers = {suffix: _MULTIPLIERS.get(unit.lower(), 0.0) for suffix, unit in units.items()}
    has_multiplier = any(_UNAMBIGUOUS_MULTIPLIER_REGEX.fullmatch(suffix) for suffix in suffixed) or (
        bool(distinct_units & {"k", "K"})
        and (len(distinct_units) > 1 or (len(plain) > 0 and not _has_similar_magnitude(suffixed, plain)))
    )
    if all(multipliers.values()) and has_multiplier and _has_contiguous_scale(numbers_by_suffix, multipliers):
        return SuffixRule(multipliers, "Multiplied out")
    if len(distinct_units) > 1 and len(plain) == 0 and (scales := _find_unit_scales(distinct_units)):
        largest_unit = max(sorted(scales), key=scales.__getitem__)
        factors = {suffix: scales[unit] / scales[largest_unit] for suffix, unit in units.items()}
        return SuffixRule(factors, f"Converted to {largest_unit}")
    if len(distinct_units) == 1 and len(plain) == 0:
        return SuffixRule(dict.fromkeys(suffixed, 1.0), "Dropped the unit of", warning=False)

    has_decimals = any((values % 1).any() for values in suffixed.values())
    is_flag_like = all(map(_FLAG_REGEX.fullmatch, distinct_units))
    is_detached = all(suffix.startswith(" ") and suffix.islower() for suffix in suffixed)
    if (
        is_flag_like and len(plain) == 0 and not (has_decimals or is_detached)
    ):  # labels, such as plots 1A and 1B
        return SuffixRule(dict.fromkeys(suffixed, np.nan), "")
    if is_flag_like or len(distinct_units) == 1 or len(plain) > sum(map(len, suffixed.values())):
        factors = {
            suffix: 1.0 if len(plain) == 0 or _has_similar_magnitude({suffix: values}, plain) else np.nan
            for suffix, values in suffixed.items()
        }
        return SuffixRule(factors, "Dropped the flag or unit of")
    modal_suffix = max(suffixed, key=lambda suffix: len(suffixed[suffix]))
    is_majority = len(suffixed[modal_suffix]) > sum(map(len, numbers_by_suffix.values())) / 2
    factors = {
        suffix: 1.0 if is_majority and unit == units[modal_suffix] else np.nan
        for suffix, unit in units.items()
    }
    return SuffixRule(factors, "Dropped the unit of")


def _find_unit_scales(units: set[str]) -> dict[str, float] | None:
    """Return each unit's scale if all `units` are durations, or one base unit with different prefixes."""
    seconds = {
        unit: _UNIT_SECONDS.get(unit) or _UNIT_SECONDS.get(unit.removesuffix("s"), 0.0) for unit in units
    }
    if all(seconds.values()):
        return seconds
    shortest_unit = min(sorted(units), key=len)
    for prefix_length in reversed(range(min(3, len(shortest_unit)))):
        base = shortest_unit[prefix_length:]
        if all(unit.endswith(base) and unit.removesuffix(base) in _UNIT_PREFIXES for unit in units):
            power = int(base[1]) if re.fullmatch("m[23]", base) else 1
            return {unit: _UNIT_PREFIXES[unit.removesuffix(base)] ** power for unit in units}
    return None


def _has_contiguous_scale(numbers_by_suffix: dict[str, FloatArray], multipliers: dict[str, float]) -> bool:
    """Return whether the sorted, scaled magnitudes never jump by a factor of 30,000.

    If they do, as for 12.5M next to 12.1, the suffix is a flag.
    """
    scaled = [values * multipliers.get(suffix, 1.0) for suffix, values in numbers_by_suffix.items()]
    magnitudes = np.sort(np.abs(np.concatenate(scaled)))
    magnitudes = magnitudes[magnitudes >= 1]
    return bool((magnitudes[1:] < 30_000 * magnitudes[:-1]).all())


def _has_similar_magnitude(suffixed: dict[str, FloatArray], plain: FloatArray) -> bool:
    """Return whether the median of the `suffixed` numbers is within a factor of 10 of the `plain` range."""
    median, low, high = np.median(np.concatenate(list(suffixed.values()))), plain.min(), plain.max()
    if low > 0:
        return bool(low / 10 <= median <= high * 10)
    return bool(abs(median) <= 10 * max(-low, high))
