"""One column, read batch by batch in the first spelling that fits all of it."""

from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from auditor.data.columns import Column
from auditor.data.readers.cells import MIXED_OFFSETS, kind_of, text_cells, widened
from auditor.data.readers.source import MAX_CELL_BYTES, TableSource
from auditor.data.readers.spellings import AMBIGUOUS, Spelling, parsed, spellings
from auditor.errors import TableError
from auditor.notation import Notation

_EXPECTED = {
    "number": "a plain number with the column's decimal mark (see --decimal)",
    "boolean": "true or false",
    "timestamp": "a date written like those above it (as 2024-01-31, or by --date-format)",
}
_TYPE_IF_EMPTY = {
    "number": pa.float64(),
    "boolean": pa.bool_(),
    "timestamp": pa.timestamp("us"),
    "text": pa.large_string(),
}


class ColumnReader:
    """A late cell can rule out the spelling used so far. Then `finish` asks for another pass."""

    def __init__(
        self, column: Column, position: int, source: TableSource, notation: Notation
    ) -> None:
        self.column = column
        self.position = position
        self.categories: dict[Any, None] = {}
        self.ordered = False
        self.source_dtype = source.dtypes.get(source.names[position], "")
        self._spellings = spellings(column, source, notation)
        self._trusts_types = source.typed and len({each.kind for each in self._spellings}) > 1
        self._pass = _Pass()

    def read(self, cells: pa.Array) -> pa.Array:
        cells = self._decoded(cells)
        self._check_sizes(cells)
        tried = list(self._spellings)
        while (values := self._attempt(self._spellings[0], cells)) is None:
            del self._spellings[0]
            if not self._spellings:
                raise self._misfit(tried, cells)
            self._pass.is_stale = self._pass.rows > 0
        self._weigh(cells, values)
        self._pass.record(values)
        return values

    def finish(self) -> bool:
        """Whether this pass read every cell rightly. If not, the next one starts afresh."""
        spelling, seen = self._spellings[0], self._pass
        if seen.has_declared_text and not seen.has_question_mark and spelling.kind != "text":
            del self._spellings[:-1]
            seen.is_stale = True
        if seen.is_stale:
            self._pass = _Pass()
            return False
        if spelling.objection:
            raise TableError(f"column {self.column.name!r} {spelling.objection}")
        if seen.rival_fits and seen.disputed_row is not None:
            raise self._error(seen.disputed_row, AMBIGUOUS[spelling.kind])
        if len({getattr(found, "tz", None) is None for found in seen.types}) > 1:
            raise TableError(f"only some times in column {self.column.name!r} have a zone")
        return True

    def reread(self, cells: pa.Array) -> pa.Array:
        """Any batch, once the column is finished."""
        return self._convert(self._spellings[0], self._decoded(cells))

    @property
    def has_missing(self) -> bool:
        return self._pass.has_missing

    @property
    def type(self) -> pa.DataType:
        """The type that holds the values of every batch."""
        types, kind = self._pass.types, self._spellings[0].kind
        if len(types) == 1:
            return next(iter(types))
        if types and kind == "timestamp":
            zones = {found.tz for found in types}
            unit = "ns" if any(found.unit == "ns" for found in types) else "us"
            return pa.timestamp(unit, zones.pop() if len(zones) == 1 else MIXED_OFFSETS)
        return _TYPE_IF_EMPTY[kind]

    def _decoded(self, cells: pa.Array) -> pa.Array:
        if not pa.types.is_dictionary(cells.type):
            return cells
        self.categories.update(dict.fromkeys(cells.dictionary.to_pylist()))
        self.ordered = cells.type.ordered
        return cells.dictionary_decode()

    def _check_sizes(self, cells: pa.Array) -> None:
        if cells.type in (pa.string(), pa.large_string(), pa.binary(), pa.large_binary()):
            sizes = pc.binary_length(cells)
            if (pc.max(sizes).as_py() or 0) > MAX_CELL_BYTES:
                row = self._pass.rows + pc.index(sizes, pc.max(sizes)).as_py()
                raise self._error(row, f"is longer than the limit of {MAX_CELL_BYTES:,} bytes")

    def _attempt(self, spelling: Spelling, cells: pa.Array) -> pa.Array | None:
        try:
            return self._convert(spelling, cells)
        except ValueError:
            return None

    def _convert(self, spelling: Spelling, cells: pa.Array) -> pa.Array:
        values = self._as_kind(spelling, cells)
        if values.type == pa.float64() and (self.column.dtype or "").lower().startswith("int"):
            with suppress(ValueError):  # 12.0 is 12 in a column of integers, but 12.5 is kept.
                return values.cast(pa.int64())
        return values

    def _as_kind(self, spelling: Spelling, cells: pa.Array) -> pa.Array:
        declared = kind_of(cells.type)
        if spelling.kind == "text":
            return spelling.parse(text_cells(cells))
        if spelling.kind == declared:
            return widened(cells)
        if self._trusts_types and (declared, spelling.kind) != ("text", "number"):
            if cells.type != pa.null():
                raise ValueError
        elif (declared, spelling.kind) == ("boolean", "number"):
            return cells.cast(pa.int64())
        return parsed(spelling.parse, text_cells(cells))

    def _weigh(self, cells: pa.Array, values: pa.Array) -> None:
        """Gather what `finish` needs to tell whether the spelling that fits is the one meant."""
        spelling, seen = self._spellings[0], self._pass
        if spelling.kind == "text" or kind_of(cells.type) != "text" or cells.type == pa.null():
            return
        if self._trusts_types:  # Digits held as text are codes, unless a `?` made them text.
            seen.has_declared_text = True
            seen.has_question_mark |= pc.index(text_cells(cells), "?").as_py() >= 0
        if spelling.rival and seen.rival_fits:
            other = self._attempt(Spelling(spelling.kind, spelling.rival), cells)
            seen.rival_fits = other is not None
            if other is not None and seen.disputed_row is None:
                differs = pc.not_equal(values, other.cast(values.type, safe=False))
                place = pc.index(differs, True).as_py()
                seen.disputed_row = seen.rows + place if place >= 0 else None

    def _misfit(self, tried: list[Spelling], cells: pa.Array) -> TableError:
        def first_misfit(spelling: Spelling) -> int:
            def fails(place: int) -> bool:
                return self._attempt(spelling, cells[: place + 1]) is None

            return bisect_left(range(len(cells)), True, key=fails)

        row = self._pass.rows + max(map(first_misfit, tried))
        return self._error(row, f"is not {_EXPECTED[tried[0].kind]}; mend it or leave it blank")

    def _error(self, row: int, fault: str) -> TableError:
        """The value is left out, because messages end up in logs."""
        return TableError(f"column {self.column.name!r}, row {row} (counting from 0), {fault}")


@dataclass
class _Pass:
    """What one pass over a column has met so far."""

    rows: int = 0
    types: set[pa.DataType] = field(default_factory=set)
    has_missing: bool = False
    is_stale: bool = False
    has_declared_text: bool = False
    has_question_mark: bool = False
    rival_fits: bool = True
    disputed_row: int | None = None

    def record(self, values: pa.Array) -> None:
        self.rows += len(values)
        self.has_missing |= values.null_count > 0
        if values.null_count < len(values):
            self.types.add(values.type)
