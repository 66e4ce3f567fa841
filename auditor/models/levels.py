"""Cells such as `007` and `NA`, which a CSV file cannot mark as levels, numbers or missing."""

from collections.abc import Collection

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auditor.data.names import listed
from auditor.data.readers import MISSING_WORDS, Table, written_cells
from auditor.errors import TableError

_WORDS = pa.array(sorted(MISSING_WORDS - {""}))


def columns_to_read_as_text(
    table: Table, frame: pd.DataFrame, never_missing: Collection[str], is_draft: bool
) -> list[str]:
    """Among those of `frame`, of which nothing is known. Any that stay in doubt are refused."""
    numbers = set(frame.select_dtypes("number"))
    names = [name for name in frame.columns if name in numbers or frame[name].hasnans]
    padded, worded = set(), set()
    for name, cells in written_cells(table, names):
        if name in numbers and pc.match_substring_regex(cells, r"^\s*0\d").true_count:
            padded.add(name)
        if pc.is_in(pc.utf8_trim_whitespace(cells), _WORDS).true_count:
            worded.add(name)
    as_text = worded.intersection(never_missing)
    if is_draft:  # Or the file would say kind = "number", and answer a question that nobody saw.
        return sorted(as_text | padded)
    if codes := sorted(padded - as_text):
        raise TableError(
            f"The reference has numbers with leading zeros in {listed(codes)}, and the "
            'model does not say how it takes them; in the feature file, say kind = "text" for '
            'codes such as 007, or else kind = "number".'
        )
    # Among numbers or dates, `NA` is missing beyond doubt.
    if words := [n for n in sorted(worded - as_text) if pd.api.types.is_string_dtype(frame[n])]:
        raise TableError(
            f"The reference has a word such as NA or None in {listed(words)}, and the model does "
            'not say how it takes it; in the feature file, say kind = "text" if it is a level, '
            "or list the other levels if it means missing."
        )
    return sorted(as_text)
