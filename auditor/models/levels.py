"""Cells such as `007` and `NA`, which a CSV file cannot mark as levels, numbers or missing."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auditor.data.names import listed
from auditor.data.readers import MISSING_WORDS, Table, written_cells
from auditor.errors import TableError
from auditor.models.base import Model
from auditor.models.trials import MOST_ROWS, heeded, spread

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


def check_not_meant_as_text(model: Model, table: Table, given: pd.DataFrame) -> None:
    """Code that tests `branch == "12"` takes the number 12 without complaint, and ignores it.

    So it does a timestamp, where it tests `day == "2024-01-31"`.
    """
    if model.columns or model.width:  # It was fitted, and its encoders have said how it reads.
        return
    rows = spread(given, MOST_ROWS)
    whole = [n for n, v in rows.select_dtypes("number").items() if (v.dropna() % 1 == 0).all()]
    times = rows.select_dtypes(["datetime", "datetimetz"]).columns
    written: dict[str, pd.Index] = {}
    for name, cells in written_cells(table, list(map(str, [*whole, *times]))):
        seen = spread(pd.Index(cells.drop_null().unique()), len(rows))
        written[name] = spread(seen.union(written.get(name, seen)), len(rows))
    for name in sorted(written.keys() - heeded(model, rows, written)):
        if heeded(model, rows.assign(**{name: np.resize(written[name], len(rows))}), [name]):
            kind = "times" if name in times else "numbers"
            raise TableError(
                f"The model heeds {name!r} only as text, and the reference's cells were read as "
                f'{kind}; in the feature file, say kind = "text".'
            )
