"""Reading a table whole, or in chunks."""

from collections.abc import Collection, Iterator, Sequence
from difflib import get_close_matches
from itertools import islice

import pandas as pd
import pyarrow as pa

from auditor.data.columns import Column
from auditor.data.names import folded, listed
from auditor.data.readers.cells import matches, text_cells
from auditor.data.readers.column_reader import ColumnReader
from auditor.data.readers.describing import remember
from auditor.data.readers.dtypes import canonical
from auditor.data.readers.opening import Table, opened
from auditor.data.readers.source import Batch, EmptyTableError, TableSource
from auditor.errors import TableError
from auditor.notation import UNSTATED, Notation

Arrays = dict[ColumnReader, list[pa.Array]]
FEW_ROWS = 1000


def header(table: Table) -> list[str]:
    """The names of a table's columns."""
    with opened(table) as source:
        return list(source.names)


def measured_columns(table: Table, names: Sequence[str]) -> set[str]:
    """Those whose first cells show, by a digit above 1, that they are not flags."""
    with opened(table) as source:
        first = islice(_raw_cells(source, names), len(names))
        return {name for name, cells in first if not matches(text_cells(cells[:100]), "[^2-9]*")}


def written_cells(table: Table, names: Sequence[str]) -> Iterator[tuple[str, pa.Array]]:
    """The text of these columns, batch by batch, where the format does not say what it means."""
    with opened(table) as source:
        if names and not source.typed:
            yield from (each for each in _raw_cells(source, names) if each[1].type == pa.string())


def _raw_cells(source: TableSource, names: Sequence[str]) -> Iterator[tuple[str, pa.Array]]:
    matched = _match_columns(source.names, [Column(name=name) for name in names], (), rest=False)
    for batch in source.batches(list(matched)):
        yield from zip((column.name for column in matched.values()), batch, strict=True)


def read_table(
    table: Table,
    columns: Sequence[Column] = (),
    *,
    optional: Collection[str] = (),
    rest: bool = True,
    notation: Notation = UNSTATED,
) -> pd.DataFrame:
    """A table with its columns in their own order, and its rows numbered from 0.

    Each of `columns` is read as it says, and must be there unless its name is in `optional`.
    The kinds of the others are inferred; with `rest=False` they are left unread.
    """
    with opened(table, notation) as source:
        readers = _readers(source, columns, optional, rest, notation)
        length, arrays = _settle(source, readers, keep=True)
        frame = _frame(arrays, range(length))
    if length > FEW_ROWS:  # Or Arrow keeps the batches' memory. Taking it back costs milliseconds.
        pa.default_memory_pool().release_unused()
    return frame


def read_chunks(
    table: Table,
    columns: Sequence[Column] = (),
    *,
    optional: Collection[str] = (),
    rest: bool = True,
    notation: Notation = UNSTATED,
    rows: int = 50_000,
) -> Iterator[pd.DataFrame]:
    """What `read_table` gives, `rows` at a time.

    A first pass checks the whole table, so any error comes before the first chunk, and every
    chunk has the same dtypes.
    """
    with opened(table, notation) as source:
        readers = _readers(source, columns, optional, rest, notation)
        length, waiting = _settle(source, readers, keep=False)
        batches, converted = _batches(source, readers), 0
        for start in range(0, length, rows):
            index = range(start, min(start + rows, length))
            while converted < index.stop:
                batch = next(batches)
                converted += len(batch[0])
                for reader, cells in zip(readers, batch, strict=False):
                    waiting[reader].append(reader.reread(cells))
            yield _frame(_take_first(waiting, len(index)), index)


def _readers(
    source: TableSource,
    columns: Sequence[Column],
    optional: Collection[str],
    rest: bool,
    notation: Notation,
) -> list[ColumnReader]:
    if not source.names:
        raise EmptyTableError
    matched = _match_columns(source.names, columns, optional, rest)
    copies: dict[str, list[int]] = {}
    for position, column in matched.items():
        copies.setdefault(column.name, []).append(position)
    _check_copies(source, {name: places for name, places in copies.items() if len(places) > 1})
    return [ColumnReader(matched[first], first, source, notation) for first, *_ in copies.values()]


def _check_copies(source: TableSource, repeated: dict[str, list[int]]) -> None:
    """A join repeats its key, and that is harmless as long as the copies agree."""
    for name, places in repeated.items():
        for first, *others in source.batches(places):
            if not all(text_cells(first).equals(text_cells(other)) for other in others):
                raise TableError(
                    f"{len(places)} columns are named {name!r}, and their cells differ; "
                    "give each its own name"
                )


def _batches(source: TableSource, readers: list[ColumnReader]) -> Iterator[Batch]:
    # With no column wanted, one is still needed to count the rows.
    for batch in source.batches([reader.position for reader in readers] or [0]):
        if len(batch[0]):
            yield batch


def _settle(source: TableSource, readers: list[ColumnReader], keep: bool) -> tuple[int, Arrays]:
    """Pass over the table, and again over any column that a late cell showed to be misread."""
    arrays: Arrays = {reader: [] for reader in readers}
    length = 0
    for batch in _batches(source, readers):
        length += len(batch[0])
        for reader, cells in zip(readers, batch, strict=False):
            values = reader.read(cells)
            if keep:
                arrays[reader].append(values)
    if not length:
        raise EmptyTableError
    if misread := [reader for reader in readers if not reader.finish()]:
        arrays |= _settle(source, misread, keep)[1]
    return length, arrays


def _joined(reader: ColumnReader, arrays: list[pa.Array]) -> pa.ChunkedArray:
    common = reader.type
    alike = [
        pa.nulls(len(array), common)
        if array.null_count == len(array)
        else array.cast(common, safe=False)
        for array in arrays
    ]
    return pa.chunked_array(alike, common)


def _take_first(waiting: Arrays, rows: int) -> Arrays:
    joined = {reader: _joined(reader, arrays) for reader, arrays in waiting.items()}
    waiting.update({reader: values[rows:].chunks for reader, values in joined.items()})
    return {reader: values[:rows].chunks for reader, values in joined.items()}


def _frame(arrays: Arrays, index: range) -> pd.DataFrame:
    """Empties `arrays` as it goes, so that the table is not held twice."""
    readers = list(arrays)
    columns = {}
    for reader in readers:
        values = _joined(reader, arrays.pop(reader))
        columns[reader.column.name] = canonical(values, reader.column, reader.has_missing)
    frame = pd.DataFrame(columns, index=pd.RangeIndex(index.start, index.stop), copy=False)
    for reader in readers:
        remember(frame, reader)
    return frame


def _match_columns(
    names: Sequence[str], columns: Sequence[Column], optional: Collection[str], rest: bool
) -> dict[int, Column]:
    """The columns to read, by position, in the table's order. Several may share a name."""
    asked = {column.name: column for column in columns}
    chosen = {place: asked[name] for place, name in enumerate(names) if name in asked}
    for name in [name for name in asked if name not in names]:
        alike = [at for at, own in enumerate(names) if folded(own) == folded(name)]
        chosen |= {place: asked[name] for place in alike if place not in chosen}
    found = {column.name for column in chosen.values()}
    others = {place: name for place, name in enumerate(names) if place not in chosen}
    if missing := [name for name in asked if name not in found and name not in optional]:
        raise TableError(_say_missing(missing, list(others.values())))
    if rest:
        chosen |= {place: Column(name=name) for place, name in others.items()}
    return dict(sorted(chosen.items()))


def _say_missing(missing: list[str], others: list[str]) -> str:
    by_folded = {folded(name): name for name in others}

    def with_hint(name: str) -> str:
        near = get_close_matches(folded(name), by_folded, n=1)
        return f"{name!r} (the nearest is {by_folded[near[0]]!r})" if near else repr(name)

    return f"it has no column {listed(missing, with_hint, most=8)}"
