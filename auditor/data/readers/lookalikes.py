"""Finds the columns of a CSV file or a workbook in which a level may have been read as no level."""

from collections.abc import Collection
from dataclasses import dataclass

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from auditor.data.columns import Column
from auditor.data.readers.matching import match_columns
from auditor.data.readers.opening import Table, opened
from auditor.data.readers.spellings import GAPS

_WORDS = pa.array(sorted(GAPS - {""}))


@dataclass(frozen=True)
class Lookalikes:
    padded: tuple[str, ...] = ()
    """Columns in which a cell such as `007` was read as a number."""
    missing_words: tuple[str, ...] = ()
    """Columns in which a cell such as `NA` was read as missing."""

    def without(self, names: Collection[str]) -> "Lookalikes":
        return Lookalikes(
            tuple(name for name in self.padded if name not in names),
            tuple(name for name in self.missing_words if name not in names),
        )


def find_lookalikes(table: Table, frame: pd.DataFrame) -> Lookalikes:
    """Among the columns of `frame`, which were read from `table`."""
    numbers = set(frame.select_dtypes("number"))
    names = [name for name in frame.columns if name in numbers or frame[name].hasnans]
    padded, words = set(), set()
    with opened(table) as source:
        if source.typed or not names:
            return Lookalikes()
        matched = match_columns(source.names, [Column(name=name) for name in names], (), rest=False)
        for batch in source.batches(list(matched)):
            for column, cells in zip(matched.values(), batch, strict=True):
                if cells.type != pa.string():
                    continue
                if column.name in numbers and _any(pc.match_substring_regex(cells, r"^\s*0\d")):
                    padded.add(column.name)
                if _any(pc.is_in(pc.utf8_trim_whitespace(cells), _WORDS)):
                    words.add(column.name)
    return Lookalikes(*(tuple(n for n in names if n in found) for found in (padded, words)))


def _any(flags: pa.Array) -> bool:
    return bool(flags.true_count)
