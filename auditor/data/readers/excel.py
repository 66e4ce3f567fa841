"""Workbooks: the first visible sheet that holds anything."""

import re
from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from auditor.data.readers.cells import cell_text
from auditor.data.readers.layout import find_header, refuse_totals
from auditor.data.readers.source import Batch, TableSource

EXCEL_SUFFIXES = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def open_excel(path: Path, decimal: str) -> TableSource:
    """People type numbers as text and codes as numbers, so cells are read as a CSV file's are."""
    sheet = _first_sheet(path)
    rows = [[cell_text(cell) or "" for cell in row] for row in sheet]
    start, names = find_header(rows[:100])
    filled = [at for at in range(start + 1, len(rows)) if "".join(rows[at]).strip()]
    if filled:
        refuse_totals(rows[filled[-1]], (rows[at][0] for at in filled))

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        yield [_column([sheet[row][at] for row in filled], decimal) for at in positions]

    return TableSource(names, batches, typed=False, points_are_decimal=False)


def _column(cells: Sequence[object], decimal: str) -> pa.Array:
    """A cell that holds a number keeps its value, however those typed as text are written."""
    if any(map(_is_fraction, cells)) and all(type(c) in (int, float) or c == "" for c in cells):
        return pa.array([None if cell == "" else cell for cell in cells], pa.float64())
    texts = [_fraction(c, decimal) if _is_fraction(c) else cell_text(c) or None for c in cells]
    return pa.array(texts, pa.string())


def _is_fraction(cell: object) -> bool:
    return isinstance(cell, float) and not cell.is_integer()


def _fraction(number: object, decimal: str) -> str:
    """With a fourth decimal where three could be taken for thousands."""
    return re.sub(r"^-?[1-9]\d{0,2}\.\d{3}$", r"\g<0>0", str(number)).replace(".", decimal)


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
