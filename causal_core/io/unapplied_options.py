"""Reject the options that cannot apply to a file, so that none is silently ignored."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from causal_core.formatting import quote_values
from causal_core.io.join import JOIN_OPTIONS
from causal_core.io.options import ReadOptions
from causal_core.io.result import Table
from causal_core.validation import InputError

_LAYOUT_OPTIONS = ("table", "header_line", "footer_lines", "blank_lines")
_FORMAT_OPTIONS = ("sheet", "encoding", "separator", *_LAYOUT_OPTIONS)
_OPTIONS_BY_FORMAT = {
    "a text file": ("encoding", "separator", *_LAYOUT_OPTIONS),
    "a workbook": ("sheet", *_LAYOUT_OPTIONS),
    "a JSON file": ("encoding",),
}
# The options that apply to some files only.
CONDITIONAL_OPTIONS = (*_FORMAT_OPTIONS, "member", "pool", "timezone", "time", "keep", "groups", "words")


def find_format_conflicts(format_name: str, *, is_zip: bool) -> dict[str, str]:
    """Return the cause for each option that does not apply to a source such as "a workbook"."""
    applicable = _OPTIONS_BY_FORMAT.get(format_name, ())
    causes = {
        option: f"the source is {format_name}" for option in _FORMAT_OPTIONS if option not in applicable
    }
    return causes if is_zip else causes | {"member": "the source is not a zip archive"}


def find_table_conflicts(options: ReadOptions, *, is_joined: bool) -> dict[str, str]:
    """Return the cause for each of `options` that does not apply to a `Table` as the source."""
    return {
        option: "the source is a Table that has been read already"
        for option in options.list_overrides()
        if not (is_joined and option in JOIN_OPTIONS)
    }


def find_content_conflicts(table: Table, cells: pd.DataFrame, options: ReadOptions) -> dict[str, str]:
    """Return the cause for each of `options` that had no effect on `table`, which was read from `cells`."""
    causes = {}
    if options.pool and not table.groups:
        causes["pool"] = "no column was found to identify the replicates, and groups names none"
    if options.timezone is not None and table.timezone is None:
        causes["timezone"] = "the table has no dates"
    if options.blank_lines == "break" and table.time_columns and cells.isna().all(axis=1).any():
        causes["blank_lines"] = f"the times in {quote_values(table.time_columns)} determine the breaks"
    redundant_names = [
        name for name, reason in table.left_out.items() if reason not in ("text", "a quality flag")
    ]
    if unused_names := [
        name for name in options.time or () if name not in (*table.time_columns, *redundant_names)
    ]:
        causes["time"] = f"{quote_values(unused_names)} does not subdivide the time"
    if used_names := [name for name in options.keep if name in (*table.time_columns, *table.groups)]:
        causes["keep"] = f"{quote_values(used_names)} holds the time or the groups"
    if absent_names := [name for name in options.groups or () if name not in table.groups]:
        causes["groups"] = f"the time does not restart, so there is no {quote_values(absent_names)}"
    numbers = _parse_numeric_words(options)
    if len(numbers) and cells.select_dtypes("number").isin(numbers.tolist()).any(axis=None):
        causes["words"] = f"{quote_values(numbers.index)} is a number, which only missing can replace"
    return causes


def find_unapplied_options(
    tables: Sequence[Table], file_options: Sequence[ReadOptions]
) -> Iterator[tuple[int, str]]:
    """Yield (file index, option) for each option that applies to no table for which it has that value."""
    for index, options in enumerate(file_options):
        for option in options.list_overrides():
            if not any(
                getattr(other_options, option) == getattr(options, option) and option not in other.unapplied
                for other, other_options in zip(tables, file_options, strict=True)
            ):
                yield index, option


def validate_options_applied(tables: Sequence[Table], file_options: Sequence[ReadOptions]) -> None:
    """Raise `InputError` for the first option of `find_unapplied_options`."""
    for index, option in find_unapplied_options(tables, file_options):
        table = tables[index]
        subject = f" to {quote_values([table.title])}" if len(tables) > 1 else ""
        remedy = "Set groups, or leave pool unset" if option == "pool" else "Change it, or leave it unset"
        raise InputError(f"{option} cannot be applied{subject}: {table.unapplied[option]}. {remedy}.")


def remove_option(options: ReadOptions, option: str, table: Table) -> ReadOptions:
    """Return `options` without the part of `option` that had no effect on `table`."""
    numeric_words = _parse_numeric_words(options)
    applied_parts: dict[str, Any] = {
        "time": [name for name in options.time or () if name in table.time_columns],
        "keep": [name for name in options.keep if name not in (*table.time_columns, *table.groups)],
        "groups": [name for name in options.groups or () if name in table.groups],
        "words": {word: value for word, value in options.words.items() if word not in numeric_words},
    }
    return replace(options, **{option: applied_parts.get(option, getattr(ReadOptions(), option))})


def _parse_numeric_words(options: ReadOptions) -> pd.Series:
    """Return the value of each key of `options.words` that is a number, indexed by that key."""
    words = pd.Series(list(options.words), index=list(options.words), dtype="str")
    return pd.to_numeric(words, errors="coerce").dropna()
