"""The result of reading a file."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field

import pandas as pd

from causal_core.io.options import Note
from causal_core.plottable import Plottable


@dataclass(frozen=True, repr=False)
class Table(Plottable):
    r"""The numeric series of a file, or of several files joined on time, and the reader's assumptions.

    Attributes
    ----------
    frame : DataFrame
        Float columns in time order, indexed by time, or by replicate and time if pooled.
    assumed : tuple of Note
        The assumptions, each with the option that overrides it. See also `notes` and `warnings`.
    categories : DataFrame
        The text columns with few distinct labels, on the index of `frame`, for selecting rows.
    choice : str or None
        The choice that the user has to make before any method can run, as for a panel.
    groups : mapping of str to tuple of str
        The columns that identify sites, subjects or species, and their labels.
    left_out : mapping of str to str
        The columns that are not series, each with the reason.
    columns, time_columns : tuple of str
        All columns of the file, and those that hold the time.
    timezone : tzinfo or None
        The zone of the times, if it is known. The index of `frame` is zone-aware unless it is UTC.
    members, sheets, tables : tuple of str
        The available archive members, workbook sheets and tables within the file.
    title : str
        The file's name, which qualifies duplicate series names in a join.
    parts : tuple of Table
        The tables that were joined.
    unapplied : mapping of str to str
        The options that cannot apply to this file, each with the cause. In a join, they may apply to another.

    Examples
    --------
    >>> import causal_core as cc
    >>> table = cc.read_table("year,rain,crop\n2001,0.5,4\n2002,2.5,7\n2003,1.5,-999\n")
    >>> table.frame.shape, table.time_columns
    ((3, 2), ('year',))
    >>> table.warnings
    ["-999 means a missing value: 1 cell in 'crop'."]
    """

    frame: pd.DataFrame
    assumed: tuple[Note, ...]
    categories: pd.DataFrame
    choice: str | None = None
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    left_out: Mapping[str, str] = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    time_columns: tuple[str, ...] = ()
    timezone: datetime.tzinfo | None = None
    members: tuple[str, ...] = ()
    sheets: tuple[str, ...] = ()
    tables: tuple[str, ...] = ()
    title: str = ""
    parts: tuple[Table, ...] = ()
    unapplied: Mapping[str, str] = field(default_factory=dict)

    @property
    def notes(self) -> list[str]:
        """The text of every assumption."""
        return [note.text for note in self.assumed]

    @property
    def warnings(self) -> list[str]:
        """The text of the assumptions that dropped, merged or reinterpreted cells."""
        return [note.text for note in self.assumed if note.warning]

    @property
    def needs_a_choice(self) -> bool:
        """Whether methods reject `frame` until the options named in `choice` are set."""
        return self.choice is not None

    def __repr__(self) -> str:
        note_lines = [f"{'!' if note.warning else '-'} {note.text}" for note in self.assumed]
        return "\n".join([repr(self.frame), *note_lines])
