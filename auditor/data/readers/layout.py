"""Where the table lies on a sheet made for people: under a title, beside empty columns."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import mode

from auditor.data.readers.source import EmptyTableError
from auditor.errors import TableError

Row = Sequence[str]

_TOTALS = re.compile(r"(?i)((grand )?totals?|sum|summe|gesamt|totale|totaal|合计|合計):?")
_NUMBER = re.compile(r"-?\d+([.,]\d+)?")


def find_header(rows: Sequence[Row]) -> tuple[int, list[str]]:
    """The header's place among the first rows, and its names."""
    filled = [place for place, row in enumerate(rows) if _extent(row)]
    if not filled:
        raise EmptyTableError
    width = mode(_extent(rows[place]) for place in reversed(filled))
    start = next(place for place in filled if not _is_title(rows[place : place + 2], width))
    if start != filled[0] and _is_record(rows[start], rows[start + 1 :]):
        raise TableError(
            f"its rows have {width} cells but the line above them has fewer; "
            "give it a header that names every column, and quote cells that hold a separator"
        )
    if _is_measured(rows[start]):
        raise TableError("its first row holds numbers, not names; give it a header")
    used = rows[start][: max(map(_extent, rows[start:]))]
    return start, [name.strip() or f"Unnamed: {place}" for place, name in enumerate(used)]


def refuse_totals(last_row: Row, first_column: Iterable[str | None]) -> None:
    """A row of totals would pass for a record, and an extreme one.

    `first_column` is read only where the label might be an ordinary level, such as a total loss.
    """
    label = next((cell.strip() for cell in last_row if cell.strip()), "")
    if not _TOTALS.fullmatch(label):
        return
    if all(last_row):
        labels = Counter((cell or "").strip() for cell in first_column)
        if labels[label] > 1 or labels.total() < 3:
            return
    raise TableError("its last row holds totals, not a record; remove it")


def _extent(row: Row) -> int:
    return max((place for place, cell in enumerate(row, 1) if cell.strip()), default=0)


def _is_title(row_and_next: Sequence[Row], width: int) -> bool:
    extent = _extent(row_and_next[0])
    stands_apart = not _extent(row_and_next[-1])
    return extent * 2 <= width or (extent < width and stands_apart)


def _is_measured(row: Row) -> bool:
    """Columns may be named by numbers, but then by whole or rising ones, such as wavelengths."""
    numbers = [float(cell.replace(",", ".")) for cell in row if _NUMBER.fullmatch(cell)]
    are_names = all(map(float.is_integer, numbers)) or numbers == sorted(set(numbers))
    return len(numbers) * 2 >= len(row) and not are_names


def _is_record(row: Row, below: Sequence[Row]) -> bool:
    """If so, what was taken for a title above it was a header that does not fit."""
    if any(_NUMBER.fullmatch(cell) for cell in row):
        return True
    return any(
        cell and cell == own for other in below for cell, own in zip(other, row, strict=False)
    )
