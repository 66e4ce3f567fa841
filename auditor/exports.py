"""Tables on their way out. A cell that a spreadsheet would run as a formula leaves as text."""

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from auditor.errors import UsageError
from auditor.files import PathLike, with_home, writing_file

if TYPE_CHECKING:
    import pandas as pd

_FORMULA = re.compile(r"[\t\r\n]|\s*[=+\-@＝＋－＠]")
_NUMBER = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)([eE][+-]?\d+)?")


def csv_lines(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """A line at a time, so that a table of any length can be written."""
    line = io.StringIO()
    writer = csv.writer(line)
    for row in chain([headings], rows):
        writer.writerow(_inert(_plain(cell)) for cell in row)
        yield line.getvalue()
        line.seek(0)
        line.truncate()


def csv_text(headings: Iterable[str], rows: Iterable[Iterable[object]]) -> str:
    return "".join(csv_lines(headings, rows))


def json_lines(rows: Iterable[Mapping[str, object]]) -> Iterator[str]:
    """One JSON array, with an object on each line."""
    encoder = json.JSONEncoder(allow_nan=False, default=lambda time: time.isoformat())
    yield "["
    for number, row in enumerate(rows):
        yield f"{',' if number else ''}\n{encoder.encode(row)}"
    yield "\n]\n"


def _plain(cell: object) -> object:
    if isinstance(cell, dict | list):
        return json.dumps(cell, ensure_ascii=False)
    return cell


def _inert(cell: object) -> object:
    runs = isinstance(cell, str) and _FORMULA.match(cell) and not _NUMBER.fullmatch(cell)
    return f"'{cell}" if runs else cell


def frame_lines(frames: Iterable["pd.DataFrame"]) -> Iterator[str]:
    """Parts of one table, as CSV."""
    for number, frame in enumerate(frames):
        cells = frame.astype(object).where(frame.notna(), None)
        yield from islice(csv_lines(list(frame.columns), cells.to_numpy()), number > 0, None)


def write_table(frame: "pd.DataFrame", output: PathLike) -> Path:
    return write_tables([frame], output)


def write_tables(frames: Iterable["pd.DataFrame"], output: PathLike) -> Path:
    """Parts of one table, of which only one is held at a time."""
    if (suffix := Path(output).suffix.lower()) not in (".csv", ".parquet"):
        raise UsageError(f"A table's file name must end in .csv or .parquet, unlike {output}.")
    with writing_file(output, private=True) as file:
        if suffix == ".csv":
            file.writelines(map(str.encode, frame_lines(frames)))
        else:
            _write_parquet(frames, file)
    return with_home(output)


def _write_parquet(frames: Iterable["pd.DataFrame"], file: BinaryIO) -> None:
    import pyarrow as pa
    from pyarrow.parquet import ParquetWriter

    tables = (pa.Table.from_pandas(frame, preserve_index=False) for frame in frames)
    first = next(tables)
    with ParquetWriter(file, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
