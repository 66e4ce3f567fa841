"""What a library said went wrong, fit to end a sentence that may be logged."""

import re
from typing import Any

import pandas as pd

_LONGEST = 300
# A lone digit is more likely to be a count of columns, and tells nothing of a person.
_NUMBER = re.compile(r"(?<!\w)\d(?:[-+.:\deT]*\d)")


def cause(error: BaseException, rows: Any = None) -> str:
    """Libraries quote the cells that they refuse, so those of `rows` are left out."""
    said = str(error).strip()
    if isinstance(rows, pd.DataFrame):
        said = _without_cells(said[: 10 * _LONGEST], rows)
    said = said.partition("\n")[0][:_LONGEST].rstrip(". ")
    return f"{type(error).__name__}: {said}" if said else type(error).__name__


def _without_cells(message: str, rows: pd.DataFrame) -> str:
    texts = rows.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"])
    cells = {str(cell) for _, values in texts.items() for cell in values.dropna().unique()}
    # A message may hold a cell as Python would write it, with escapes.
    quoted = {form for cell in cells for form in (cell, repr(cell)[1:-1]) if form in message}
    for cell in sorted(quoted - {""}, key=len, reverse=True):
        message = re.sub(rf"(?<!\w){re.escape(cell)}(?!\w)", "…", message)

    def hidden(number: re.Match[str]) -> str:
        """Fractions and times may be rounded, so only a whole number can be looked up."""
        if not number[0].isdecimal():
            return "…"
        is_cell = rows.select_dtypes("number").abs().eq(float(number[0])).any(axis=None)
        return "…" if is_cell else number[0]

    return _NUMBER.sub(hidden, message)
