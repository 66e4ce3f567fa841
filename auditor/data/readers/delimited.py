"""CSV and its relatives."""

import bz2
import csv
import gzip
import io
import lzma
import re
import shutil
import tarfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby, islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

import chardet
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from auditor.data.readers.layout import find_header, refuse_totals
from auditor.data.readers.source import (
    MAX_CELL_BYTES,
    MAX_LINE_BYTES,
    Batch,
    EmptyTableError,
    TableSource,
)
from auditor.errors import TableError

_SAMPLE_ROWS = 100
_DELIMITERS = ",;\t|"
_OPENERS: dict[str, Callable[[Path], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda path: pa.input_stream(path, "zstd"),
}


def open_delimited(path: Path, scratch: Path) -> TableSource:
    encoding, lines = _first_lines(path)
    if re.match(r'[\s\[]*\{\s*"', "".join(lines[:3])):
        raise TableError("it is JSON; save it as CSV or Parquet")
    delimiter = _delimiter(lines)
    rows, line_numbers = _split(lines, delimiter)
    start, names = find_header(rows)
    file = _File(path, scratch, encoding, delimiter, line_numbers[start], len(rows[start]))
    return TableSource(names, file.batches, typed=False, points_are_decimal=delimiter == ",")


@contextmanager
def _unpacked(path: Path) -> Iterator[Any]:
    """The bytes of a file, or of the one file in an archive."""
    if ".tar" in map(str.lower, path.suffixes[-2:]):
        with tarfile.open(path) as tar:
            yield tar.extractfile(_only([each.name for each in tar if each.isfile()]))
    elif path.suffix.lower() == ".zip":
        with ZipFile(path) as archive, archive.open(_only(archive.namelist())) as file:
            yield file
    else:
        with _OPENERS.get(path.suffix.lower(), io.FileIO)(path) as file:
            yield file


def _only(names: Sequence[str]) -> str:
    if len(names) != 1:
        raise TableError("an archive must hold exactly one file")
    return names[0]


def _first_lines(path: Path) -> tuple[str, list[str]]:
    with _unpacked(path) as file:
        sample = file.read(MAX_LINE_BYTES)
    encoding = chardet.detect(sample, max_bytes=MAX_LINE_BYTES)["encoding"]
    if encoding is None:
        raise TableError("it is not text, and is not named as a Parquet, Excel or compressed file")
    encoding = "utf-8" if encoding == "ascii" else encoding  # The rest may not be ASCII.
    text = io.TextIOWrapper(io.BytesIO(sample), encoding, errors="replace", newline="")
    lines = list(islice(text, _SAMPLE_ROWS))
    if len(lines) == 1 and len(sample) == MAX_LINE_BYTES:
        raise TableError(f"its first line is longer than the limit of {MAX_LINE_BYTES:,} bytes")
    return encoding, lines


def _delimiter(lines: list[str]) -> str:
    if (marks := _in_header(lines)) == [","]:
        return ","
    import clevercsv  # Late, since it takes a tenth of a second.

    # Detection is slow, and the start of a long word or number tells it as much as the whole.
    sample = re.sub(r"(\w{8})\w+", r"\1", "".join(lines[:30]).replace("\0", ""))[:50_000]
    dialect = clevercsv.Sniffer().sniff(sample, delimiters=marks) if sample else None
    return (dialect and dialect.delimiter) or ","


def _in_header(lines: list[str]) -> list[str]:
    """A mark that the header lacks separates no cells, though every row may hold `R01; R04`.

    The header begins the longest run of rows that any mark cuts into equally many cells.
    """
    runs: list[tuple[int, str]] = []
    for mark in _DELIMITERS:
        with suppress(csv.Error):
            for width, alike in groupby(filter(None, csv.reader(lines, delimiter=mark)), len):
                if width > 1:
                    rows = list(alike)
                    runs.append((len(rows), mark.join(rows[0])))
    longest = max((length for length, _ in runs), default=0)
    headers = "".join(first for length, first in runs if length == longest)
    return [mark for mark in _DELIMITERS if mark in headers] or list(_DELIMITERS)


def _split(lines: list[str], delimiter: str) -> tuple[list[list[str]], list[int]]:
    """Rows, and the line on which each ends."""
    reader = csv.reader(lines, delimiter=delimiter)
    try:
        numbered = [(row, reader.line_num) for row in reader]
    except csv.Error:
        raise TableError(
            f"a cell near line {reader.line_num} is longer than the limit of "
            f"{MAX_CELL_BYTES:,} bytes, or a quote is never closed"
        ) from None
    return [row for row, _ in numbered], [line for _, line in numbered]


@dataclass(frozen=True)
class _File:
    path: Path
    scratch: Path
    encoding: str
    delimiter: str
    header_line: int
    width: int

    def batches(self, positions: Sequence[int]) -> Iterator[Batch]:
        last_cell, last_row = None, []
        for batch in self._parsed():
            if batch.num_rows:
                last_cell = batch.columns[-1][-1].as_py()
                filled = _without_empty_rows(batch)
                if filled.num_rows:
                    last_row = [cells[-1].as_py() or b"" for cells in filled.columns]
                yield [_decoded(filled.column(position)) for position in positions]
        if last_cell and self._ends_with(b'"' + last_cell.replace(b'"', b'""')):
            raise TableError("a quote is never closed, so the file is cut short or damaged")
        refuse_totals([cell.decode(errors="replace") for cell in last_row], self._first_column())

    def _first_column(self) -> Iterator[str]:
        for batch in self._parsed():
            cells = batch.column(0).drop_null().to_pylist()
            yield from (cell.decode(errors="replace") for cell in cells)

    @cached_property
    def _plain(self) -> Path:
        """The file as uncompressed UTF-8, which Arrow reads at full speed."""
        is_packed = self.path.suffix.lower() in (*_OPENERS, ".zip", ".tar")
        if self.encoding.lower().startswith("utf-8") and not is_packed:
            return self.path
        copy = self.scratch / "table.csv"
        with _unpacked(self.path) as file, copy.open("w", encoding="utf-8", newline="") as written:
            shutil.copyfileobj(io.TextIOWrapper(file, self.encoding, newline=""), written)
        return copy

    def _parsed(self) -> Iterator[pa.RecordBatch]:
        """Cells as bytes, so that a column which nobody wants cannot fail."""
        names = [str(position) for position in range(self.width)]
        ragged: list[pyarrow.csv.InvalidRow] = []

        def skip_if_empty(row: pyarrow.csv.InvalidRow) -> str:
            if not row.text.strip(f' \t\x1a"{self.delimiter}'):
                return "skip"
            ragged.append(row)
            return "error"

        try:
            yield from pyarrow.csv.open_csv(
                self._plain,
                pyarrow.csv.ReadOptions(
                    column_names=names,
                    skip_rows=self.header_line,
                    block_size=MAX_LINE_BYTES,
                    use_threads=False,
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.delimiter,
                    newlines_in_values=True,
                    invalid_row_handler=skip_if_empty,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.binary()),
                    null_values=[""],
                    strings_can_be_null=True,
                ),
            )
        except pa.ArrowInvalid as error:
            raise self._explained(str(error), ragged) from None

    def _explained(self, complaint: str, ragged: list[pyarrow.csv.InvalidRow]) -> TableError:
        if ragged:
            return TableError(
                f"line {self._line_of(ragged[0])} has {ragged[0].actual_columns} cells where "
                f"the header has {self.width}; mend it, or export the table again"
            )
        if "straddl" in complaint:
            return TableError(
                f"a row is longer than the limit of {MAX_LINE_BYTES:,} bytes, "
                "or a quote is never closed"
            )
        if "Empty CSV" in complaint or "Could not skip" in complaint:
            return EmptyTableError()
        return TableError("it is not a well-formed CSV file")

    def _line_of(self, row: pyarrow.csv.InvalidRow) -> int:
        """Arrow's own count leaves out empty lines, and so is not the one that an editor shows."""
        start = row.text.replace("\r", "\n").partition("\n")[0]
        with self._plain.open(encoding="utf-8", errors="replace") as lines:
            rest = islice(enumerate(lines, 1), row.number - 1, None)
            return int(next((n for n, line in rest if line.rstrip("\n") == start), row.number))

    def _ends_with(self, ending: bytes) -> bool:
        with self._plain.open("rb") as file:
            file.seek(max(0, self._plain.stat().st_size - len(ending)))
            return file.read() == ending


def _without_empty_rows(batch: pa.RecordBatch) -> pa.RecordBatch:
    empty = pa.scalar(True)
    for cells in batch.columns:
        empty = pc.and_(empty, pc.match_substring_regex(cells, r"^\s*$").fill_null(True))
        if not empty.true_count:
            return batch
    return batch.filter(pc.invert(empty))


def _decoded(cells: pa.Array) -> pa.Array:
    try:
        return cells.cast(pa.string())
    except pa.ArrowInvalid:
        raise UnicodeError from None
