"""Workbooks: the first visible sheet that holds anything."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from auditor.inputs.tables.cells import cell_text
from auditor.inputs.tables.layout import find_header, refuse_totals
from auditor.inputs.tables.numbers import decimal_marks
from auditor.inputs.tables.source import Batch, Source

EXCEL_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def open_excel(path: Path) -> Source:
    """People type numbers as text and codes as numbers, so cells are read as a CSV file's are."""
    sheet = _first_sheet(path)
    rows = [[cell_text(cell) or "" for cell in row] for row in sheet]
    start, names = find_header(rows[:100])
    records = [row for row in rows[start + 1 :] if "".join(row).strip()]
    if records:
        refuse_totals(records[-1], (row[0] for row in records))
    typed_in = (cell for row in sheet[start + 1 : 100] for cell in row if isinstance(cell, str))
    # True numbers are written with a point above, so a comma can never be taken for granted.
    marks = ",." if "," in decimal_marks(typed_in, ".") else "."

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        yield [pa.array([row[at] or None for row in records], pa.string()) for at in positions]

    return Source(names, batches, typed=False, decimal_marks=marks)


def _first_sheet(path: Path) -> Sequence[Sequence[object]]:
    with CalamineWorkbook.from_path(path) as book:
        shown = (
            sheet for sheet in book.sheets_metadata if sheet.visible == SheetVisibleEnum.Visible
        )
        contents = (
            book.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python()
            for sheet in shown
        )
        return next(filter(None, contents), [])
