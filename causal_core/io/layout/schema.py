"""Infer the type of each column of a table, and classify rows as data, header or footer."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import zip_longest

from causal_core.io.cell_types import NUMERIC_TYPES, VALUE_TYPES, CellType, classify_cell
from causal_core.io.column_names import is_time_header
from causal_core.io.layout.lines import Row, is_comment_row

_TOTAL_REGEX = re.compile(
    r"(grand )?(totals?|sum|summe|mean|average|gesamt|合計|合计|итого):?", re.IGNORECASE
)


@dataclass(frozen=True)
class Schema:
    """The most frequent cell type in each column. A value column holds numbers, quantities or dates."""

    column_types: list[CellType]
    is_space_separated: bool

    @classmethod
    def infer(cls, rows: list[Row], *, is_space_separated: bool) -> Schema:
        """Infer the schema from a sample of `rows`. The first may be the header, so it loses any tie."""
        width = sorted(map(len, rows))[len(rows) * 2 // 3]
        row_types = [[classify_cell(cell) for cell in row[:width]] for row in reversed(rows)]
        has_quantities = any(CellType.QUANTITY in types for types in row_types[:-1])
        column_types = []
        for types in zip_longest(*row_types, fillvalue=CellType.MISSING):
            type_counts = Counter(cell_type for cell_type in types if cell_type is not CellType.MISSING)
            column_type = type_counts.most_common(1)[0][0] if type_counts else CellType.MISSING
            if has_quantities and column_type is CellType.NUMBER:
                column_type = CellType.QUANTITY
            column_types.append(column_type)
        return cls(column_types, is_space_separated)

    @property
    def width(self) -> int:
        """The number of columns."""
        return len(self.column_types)

    @property
    def value_column_count(self) -> int:
        """The number of value columns."""
        return sum(column_type in VALUE_TYPES for column_type in self.column_types)

    def match_cells(self, row: Row) -> list[bool | None]:
        """Return whether `row` matches the type of each value column, with None if that is inconclusive."""
        matches: list[bool | None] = []
        for cell, column_type in zip(row, self.column_types, strict=False):
            if column_type not in VALUE_TYPES:
                continue
            cell_type = classify_cell(cell)
            # In a column of numbers, a quantity is either a flagged value ("7.1 b") or a name ("10cm").
            is_ambiguous = cell_type is CellType.QUANTITY and column_type is CellType.NUMBER
            if cell_type is CellType.MISSING or is_ambiguous:
                matches.append(None)
            else:
                matches.append(cell_type in (column_type, CellType.NUMBER))
        return matches

    def is_data(self, row: Row) -> bool:
        """Return whether `row` matches in the first value column, or matches in some and mismatches in none.

        The first value column is usually the time, so "date, 101, 102" is not data.
        """
        matches = self.match_cells(row)
        return not is_comment_row(row) and any(matches) and (bool(matches[0]) or False not in matches)

    def is_numeric_header(self, row: Row) -> bool:
        """Return whether the numbers in `row` are names: years, months, or pandas' default 0, 1, 2."""
        names = [cell.strip() for cell in row if classify_cell(cell) in NUMERIC_TYPES]
        first_number = 1 if len(names) >= 12 and names[0].lstrip("0") == "1" else 0
        is_consecutive = all(
            name.zfill(2) == f"{number:02}" for number, name in enumerate(names, first_number)
        )
        return is_time_header(names) or (len(names) > 1 and is_consecutive)

    def is_header(self, row: Row) -> bool:
        """Return whether a `row` among the data could be the header of a table."""
        names = [cell.strip() for cell in row if classify_cell(cell) is not CellType.MISSING]
        matches = self.match_cells(row)
        is_text = (
            not self.is_data(row)
            and len(set(names)) >= min(2, self.width)
            and matches.count(False) > matches.count(True)
        )
        is_sentence = self.is_space_separated and len(row) > self.width + 1
        return self.is_numeric_header(row) or (is_text and not is_sentence)

    def is_footer(self, row: Row) -> bool:
        """Return whether a trailing `row` is a remark, or a total whose label is not in a text column."""
        is_total = any(
            is_total_label(cell) and column_type is not CellType.TEXT
            for cell, column_type in zip(row[:2], self.column_types, strict=False)
        )
        if is_comment_row(row) or is_total:
            return True
        if len(row) == self.width and all(classify_cell(cell) is CellType.MISSING for cell in row):
            return False
        matches = self.match_cells(row)
        if not any(matches):
            return True
        is_mostly_text = matches.count(False) > matches.count(True)
        if self.is_space_separated and self.width > 1 and (is_mostly_text or len(row) == 1):
            return True
        return not self.is_data(row) and len(row) != self.width


def is_total_label(cell: str) -> bool:
    """Return whether `cell` labels a summary row, as "Total" and "Mean" do."""
    return bool(_TOTAL_REGEX.fullmatch(cell.strip()))
