"""Migrate the read options of a version 1 analysis, which may hold some that never applied to its files."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from causal_core.file_matching import FileMatch
from causal_core.io.options import Note, ReadOptions
from causal_core.io.reader import read_source
from causal_core.io.result import Table
from causal_core.io.unapplied_options import CONDITIONAL_OPTIONS, find_unapplied_options, remove_option
from causal_core.validation import InputError


def migrate_read_options(
    matches: Sequence[FileMatch], contents: Sequence[Any], stored_options: Sequence[ReadOptions]
) -> list[FileMatch]:
    """Remove each option that has a value from `stored_options` and no effect, and add a warning for it.

    Any other option, such as a flag of the command, is left for the reader to reject.
    """
    migrated = list(matches)
    stored_values = {
        option: [getattr(stored, option) for stored in stored_options if option in stored.list_overrides()]
        for option in CONDITIONAL_OPTIONS
    }
    if not any(stored_values.values()) or any(isinstance(content, Table) for content in contents):
        return migrated
    try:
        tables = [
            read_source(contents[match.index], match.options, is_joined=len(matches) > 1) for match in matches
        ]
    except InputError:
        return migrated  # The reader raises this error again, with the file's title and any choices.
    for index, option in find_unapplied_options(tables, [match.options for match in matches]):
        match, table = migrated[index], tables[index]
        if getattr(match.options, option) in stored_values[option]:
            text = f"The saved analysis sets {option}, which has no effect: {table.unapplied[option]}."
            migrated[index] = replace(
                match,
                options=remove_option(match.options, option, table),
                notes=(*match.notes, Note(option, text, warning=True)),
            )
    return migrated
