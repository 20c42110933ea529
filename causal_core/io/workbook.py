"""Read the cells of one workbook sheet, after validating the workbook's unpacked size."""

import csv
import io
from dataclasses import replace

from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from causal_core.formatting import quote_values
from causal_core.io.layout.cells import Cells, read_cells
from causal_core.io.limits import validate_byte_count
from causal_core.io.options import AmbiguousInputError, Note, ReadOptions, validate_choice
from causal_core.io.sources import ZIP_SIGNATURE, translate_library_errors
from causal_core.io.workbook_size import validate_workbook_size
from causal_core.validation import InputError


def read_workbook(content: bytes, options: ReadOptions, notes: list[Note]) -> tuple[Cells, tuple[str, ...]]:
    """Return the cells of one sheet, and the names of all sheets, visible ones first.

    Without `options.sheet`, sheets are read in order until one has 10 rows and two numeric columns, and the
    largest table so far is returned.
    """
    with translate_library_errors("workbook"):
        if content.startswith(ZIP_SIGNATURE):
            validate_workbook_size(content)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
    sheets = [sheet for sheet in workbook.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    sheets.sort(key=lambda sheet: sheet.visible != SheetVisibleEnum.Visible)
    sheet_names = tuple(sheet.name for sheet in sheets)
    for name in options.sheet or ():
        validate_choice("sheet", name, sheet_names)

    largest: tuple[Cells, list[Note], str] | None = None
    errors = []
    for name in options.sheet or sheet_names:
        with translate_library_errors("workbook"):
            text = _convert_sheet_to_tsv(workbook.get_sheet_by_name(name, load_merged_cells=False))
        sheet_notes: list[Note] = []
        try:
            cells = read_cells(text, replace(options, separator="tab"), sheet_notes)
        except AmbiguousInputError:
            raise
        except InputError as error:
            errors.append(f"Sheet {quote_values([name])}: {error}")
            continue
        if largest is None or cells.frame.size > largest[0].frame.size:
            largest = cells, sheet_notes, name
        if len(cells.frame) >= 10 and cells.frame.select_dtypes("number").shape[1] >= 2:
            break
    if largest is None:
        raise InputError(" ".join(errors[:3]) or "The workbook has no sheets. Give one with a table.")

    cells, sheet_notes, selected = largest
    if len(sheet_names) > 1:
        skipped = [name for name in sheet_names if name != selected]
        message = f"Read the sheet {quote_values([selected])}, beside {quote_values(skipped)}."
        notes.append(Note("sheet", message, warning=not options.sheet))
    notes += sheet_notes
    return cells, sheet_names


def _convert_sheet_to_tsv(sheet: CalamineSheet) -> bytes:
    """Serialise `sheet` as tab-separated text, so that its layout is detected as in any text file."""
    text = io.StringIO()
    writer = csv.writer(text, delimiter="\t", lineterminator="\n")
    for row in sheet.to_python(skip_empty_area=False):
        writer.writerow(map(_format_cell, row) if any(cell != "" for cell in row) else [])
        validate_byte_count(text.tell(), unpacked=True, is_lower_bound=True)
    return text.getvalue().encode(errors="replace")


def _format_cell(cell: object) -> object:
    """Format a float unambiguously: 1.234 becomes "1.2340", whose point is no thousands separator."""
    if not isinstance(cell, float):
        return cell
    text = repr(cell).removesuffix(".0")
    return f"{text}0" if text[-4:-3] == "." and "e" not in text else text
