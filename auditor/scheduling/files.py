"""A job's source of files: any that is new or has changed, whatever its name or its age."""

import glob
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from secrets import token_hex

import pandas as pd

from auditor.data.readers.excel import EXCEL_SUFFIXES
from auditor.data.readers.parquet import PARQUET_SUFFIXES
from auditor.errors import AuditorError, BusyError, TableError
from auditor.files import with_home
from auditor.scheduling.batches import SourceBatch, SourceRead, SourceReader
from auditor.scheduling.job import Job
from auditor.scheduling.rows import PLACE
from auditor.store import seen
from auditor.store.seen import SeenFile

PATIENCE_SECONDS = 3600
"""A file that has been unfinished for longer is faulty, and no longer worth waiting for."""

_CANNOT_END_IN_MID_ROW = (
    *PARQUET_SUFFIXES,
    *EXCEL_SUFFIXES,
    *(".gz", ".bz2", ".xz", ".zst", ".zip", ".tar"),
)
"""A file of these kinds that is cut short cannot be read at all."""


def from_files(job: Job, pattern: str, reader: SourceReader) -> SourceRead:
    with reader.database.reading() as connection:
        known = seen.list_files(connection, job.name)
    by_path = {each.path: each for each in known}
    by_stamp = {each.stamp: each for each in known}
    batches: list[SourceBatch] = []
    files: list[SeenFile] = []
    faults: list[AuditorError] = []
    for name in _matching(job, pattern):
        path, earlier = job.path(name), by_path.get(name)
        stamp = _stamp(path)
        if stamp is None or (earlier and earlier.stamp == stamp):
            continue
        age, settling = time.time() - stamp[1] / 1e9, job.source.settle_seconds
        if settling and age < settling:
            continue
        try:
            is_cut = not settling and _ends_in_mid_row(path)
            batch = _read(path, stamp, is_cut, reader)
        except (TableError, BusyError) as fault:
            faults.append(fault)
            continue
        file = SeenFile(name, *stamp, earlier.place if earlier else None)
        earlier = earlier or by_stamp.get(stamp)  # A renamed file keeps its stamp.
        if batch and not reader.layout.decided_at:
            batch, file = _placed(batch, file, earlier, reader)
        if is_cut:
            faults.append(_unfinished(path, age))
        if batch:
            batches.append(replace(batch, same_size=bool(earlier and earlier.size == file.size)))
        files.append(file.unfinished() if is_cut else file)
    is_an_empty_file = not batches and any(each.path not in by_path for each in files)
    return SourceRead(batches, files, is_an_empty_file=is_an_empty_file, faults=faults)


def _matching(job: Job, pattern: str) -> list[str]:
    """Hidden files are left out, since programs write to them before they rename."""
    wanted = with_home(pattern)
    folder = job.folder / next((p for p in wanted.parents if not glob.has_magic(str(p))), "")
    try:  # A wrong path or a missing mount must not pass for a day with no rows.
        next(folder.iterdir(), None)
    except OSError as error:
        raise TableError(f"The folder {folder} cannot be read: {error.strerror}.") from error
    names = glob.glob(str(wanted), root_dir=job.folder, recursive=True)  # noqa: PTH207
    return sorted(name for name in names if job.path(name).is_file())


def _stamp(path: Path) -> tuple[int, int] | None:
    """None for a file that has been moved away since it was listed."""
    try:
        found = path.stat()
    except FileNotFoundError:
        return None
    return found.st_size, found.st_mtime_ns


def _ends_in_mid_row(path: Path) -> bool:
    """Without a line end, `1250` cannot be told from the start of `125000`."""
    if path.suffix.lower() in _CANNOT_END_IN_MID_ROW:
        return False
    try:
        with path.open("rb") as file:
            file.seek(max(0, path.stat().st_size - 8))
            ending = file.read().rstrip(b"\0\x1a")  # UTF-16's padding, and DOS's end of file.
    except OSError as error:
        raise TableError(f"Cannot read {path}: {error.strerror}.") from error
    return bool(ending) and not ending.endswith((b"\n", b"\r"))


def _read(
    path: Path, stamp: tuple[int, int], is_cut: bool, reader: SourceReader
) -> SourceBatch | None:
    chunks = reader.chunks(path)
    try:
        batch = reader.batch(_without_last_row(chunks) if is_cut else chunks)
    except TableError:
        if is_cut and time.time() - stamp[1] / 1e9 < PATIENCE_SECONDS:
            return None  # The cut row may lack cells.
        if _stamp(path) == stamp:
            raise
    if _stamp(path) != stamp:
        raise BusyError(f"{path} changed while it was read; the next call reads it again.")
    return batch


def _without_last_row(chunks: Iterator[pd.DataFrame]) -> Iterator[pd.DataFrame]:
    last = next(chunks, pd.DataFrame())
    for chunk in chunks:
        yield last
        last = chunk
    if len(last) > 1:
        yield last.iloc[:-1]


def _unfinished(path: Path, age: float) -> AuditorError:
    cause = f"The last row of {path} has no line end and may be cut short"
    if age < PATIENCE_SECONDS:
        return BusyError(f"{cause}, so it waits for the next call.")
    return TableError(f"{cause}; end it, or set settle_seconds under [source] to take it as it is.")


def _placed(
    batch: SourceBatch, file: SeenFile, earlier: SeenFile | None, reader: SourceReader
) -> tuple[SourceBatch, SeenFile]:
    """Without times, a file's rows share a place with those of the file that it continues."""
    places = batch.order[PLACE].dropna().unique().tolist()
    place = places[0] if places else token_hex(8)
    if earlier and earlier.place:
        with reader.database.reading() as connection:
            if earlier.place in places or not seen.is_remembered(connection, earlier.place):
                place = earlier.place
    placed = SourceBatch(batch.order.fillna({PLACE: place}), batch.rows.assign(**{PLACE: place}))
    return placed, replace(file, place=place)
