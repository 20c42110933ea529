"""The reader's options, and the notes and errors that refer to them."""

import datetime
import re
import zoneinfo
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from causal_core.formatting import quote_values
from causal_core.validation import InputError, validate_float, validate_integer

SEPARATORS = {"tab": "\t", "semicolon": ";", "pipe": "|", "comma": ",", "spaces": " "}
CHOICES: dict[str, tuple[Any, ...]] = {
    "separator": (None, *SEPARATORS),
    "decimal": (None, "point", "comma"),
    "date_order": (None, "day-first", "month-first", "year-first"),
    "duplicates": (None, "mean", "sum", "first", "last"),
    "spacing": ("time", "rows"),
    "blank_lines": ("skip", "break"),
    "absent": ("missing", "zero"),
    "suffixes": ("convert", "drop", "missing"),
    "events": ("skip", "keep"),
    "holidays": ("skip", "break"),
    "align": ("nearest", "exact"),
}


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """The validated options of `read_table`, which documents them."""

    member: str | None = None
    sheet: Sequence[str] | None = None
    encoding: str | None = None
    separator: str | None = None
    table: int | None = None
    header_line: int | None = None
    footer_lines: int | None = None
    blank_lines: str = "skip"
    unfold: bool = True
    decimal: str | None = None
    suffixes: str = "convert"
    words: Mapping[str, float | None] = field(default_factory=dict)
    missing: Sequence[float] | None = None
    time: Sequence[str] | None = None
    date_order: str | None = None
    timezone: str | None = None
    spacing: str = "time"
    duplicates: str | None = None
    events: str = "skip"
    holidays: str = "skip"
    keep: Sequence[str] = ()
    groups: Sequence[str] | None = None
    only: Mapping[str, str] = field(default_factory=dict)
    pivot: str | None = None
    absent: str = "missing"
    pool: bool = False
    align: str = "nearest"
    stack: bool = True

    def __post_init__(self) -> None:
        for option, choices in (CHOICES | dict.fromkeys(("unfold", "pool", "stack"), (True, False))).items():
            validate_choice(option, getattr(self, option), choices)
        validated: dict[str, Any] = {"keep": _normalize_names(self.keep) or ()}
        for option, minimum in (("table", 1), ("header_line", 0), ("footer_lines", 0)):
            if (value := getattr(self, option)) is not None:
                validated[option] = validate_integer(option, value, minimum, 10**9)
        for option in ("sheet", "time", "groups"):
            validated[option] = _normalize_names(getattr(self, option))
        for option in ("member", "encoding", "timezone", "pivot"):
            if (value := getattr(self, option)) is not None:
                validated[option] = str(value)
        if self.timezone is not None:
            parse_timezone(validated["timezone"])
        for option, example in (("only", {"site": "Durham"}), ("words", {"-": 0})):
            if not isinstance(getattr(self, option) or {}, Mapping):
                raise InputError(f"{option} has to be a mapping, such as {example}.")
        validated["only"] = {str(name): str(label) for name, label in (self.only or {}).items()}
        validated["words"] = {}
        for word, value in (self.words or {}).items():
            number = (
                None if value is None else validate_float(f"The meaning of {quote_values([word])}", value)
            )
            validated["words"][str(word).strip()] = number
        if (sentinels := _normalize_names(self.missing)) is not None:
            try:
                validated["missing"] = tuple(map(float, sentinels))
            except ValueError:
                raise InputError("A code for missing values must be a number, such as -999.") from None
        for option, value in validated.items():
            object.__setattr__(self, option, value)

    def list_referenced_columns(self) -> list[str]:
        """Return the column names in `time`, `keep`, `groups`, `only` and `pivot`."""
        return [*(self.time or ()), *self.keep, *self.list_label_columns()]

    def list_label_columns(self) -> list[str]:
        """Return the column names in `groups`, `only` and `pivot`."""
        return [*(self.groups or ()), *self.only, *([self.pivot] if self.pivot else [])]

    def list_overrides(self) -> list[str]:
        """Return the names of the options that differ from their defaults."""
        return [option for option, default in vars(ReadOptions()).items() if getattr(self, option) != default]

    def restrict_to_columns(self, columns: Iterable[str]) -> ReadOptions:
        """Return a copy without references to names outside `columns`."""
        available = set(columns)

        def restrict_names(names: Sequence[str] | None) -> Sequence[str] | None:
            # An empty sequence means "no column" and is kept. None means "detect".
            if not names:
                return names
            return [name for name in names if name in available] or None

        return replace(
            self,
            time=restrict_names(self.time),
            groups=restrict_names(self.groups),
            keep=[name for name in self.keep if name in available],
            only={name: label for name, label in self.only.items() if name in available},
            pivot=self.pivot if self.pivot in available else None,
        )


@dataclass(frozen=True)
class Note:
    """An assumption that the reader made.

    Attributes
    ----------
    option : str
        The field of `ReadOptions` that overrides the assumption.
    text : str
        The sentence for the user.
    warning : bool
        Whether cells were dropped, merged or reinterpreted.
    part : int or None
        In a join, the index of the table that the note describes.
    """

    option: str
    text: str
    warning: bool = False
    part: int | None = None


class AmbiguousInputError(InputError):
    """A file has more than one valid interpretation.

    Parameters
    ----------
    message : str
    answers : mapping of str to mapping, optional
        For each interpretation, a label and the options that select it.
    part : int
        In a join, the index of the file.
    """

    def __init__(
        self, message: str, answers: Mapping[str, Mapping[str, Any]] | None = None, part: int = 0
    ) -> None:
        super().__init__(message)
        self.answers = answers or {}
        self.part = part


def _normalize_names(value: Any) -> tuple[str, ...] | None:
    """Convert a scalar or an iterable to a tuple of distinct strings. None is returned unchanged."""
    if value is None:
        return None
    values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
    return tuple(dict.fromkeys(map(str, values)))


def parse_timezone(name: str) -> datetime.tzinfo:
    """Parse an IANA name such as "Europe/Berlin", or a UTC offset such as "+09:00" or "UTC-5"."""
    if name.upper() in ("UTC", "GMT", "Z"):
        return datetime.UTC
    if match := re.fullmatch(r"(?i)(?:UTC|GMT)?([+-])([01]?[0-9])(?::?([0-5][0-9]))?", name):
        offset = datetime.timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return datetime.timezone(-offset if match[1] == "-" else offset)
    try:
        return zoneinfo.ZoneInfo(name)
    except KeyError, ValueError, OSError:
        raise InputError(
            f"timezone cannot be {quote_values([name])}. Give a name such as 'Europe/Berlin', or an offset "
            "such as 'UTC+09:00'."
        ) from None


def validate_choice(option: str, value: object, allowed: Iterable[object]) -> None:
    """Raise `InputError`, naming `option`, if `value` is not in `allowed`."""
    allowed = list(allowed)
    if value not in allowed:
        choices = [choice for choice in allowed if choice is not None]
        remedy = f"Choose from {quote_values(choices, max_count=12)}." if choices else "Leave it unset."
        raise InputError(f"{option} cannot be {quote_values([value])}. {remedy}")


def format_time(time: object) -> str:
    """Format a time, omitting a time of day of midnight."""
    return f"{time:.10g}" if isinstance(time, float) else str(time).removesuffix(" 00:00:00")
