"""A job's source of files: any that is new or has changed, whatever its name or its age."""

import glob
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from auditor.data.readers.excel import EXCEL_SUFFIXES
from auditor.data.readers.parquet import PARQUET_SUFFIXES
from auditor.errors import AuditorError, BusyError, TableError
from auditor.files import with_home
from auditor.scheduling.job import Job
from auditor.scheduling.source import Chunk, JobColumns, Progress
from auditor.store import seen
from auditor.store.database import Database
from auditor.store.seen import SeenFile

PATIENCE_SECONDS = 3600
"""A file that has been unfinished for longer is faulty, and no longer worth waiting for."""

_CANNOT_END_IN_MID_ROW = (
    *PARQUET_SUFFIXES,
    *EXCEL_SUFFIXES,
    *(".gz", ".bz2", ".xz", ".zst", ".zip", ".tar"),
)
"""A file of these kinds that is cut short cannot be read at all."""
_NO_TABLES = (".toml", ".html", ".pdf", ".log", ".db", ".db-wal", ".db-shm")
"""What a job may itself keep beside its source."""


def from_files(
    database: Database, job: Job, columns: JobColumns, progress: Progress
) -> Iterator[Chunk]:
    assert job.source.files
    names, settling = matching(job, job.source.files), job.source.settle_seconds
    with database.reading() as connection:
        known = seen.files(connection, job.name, names)
    for name in names:
        path = job.path(name)
        if (stamp := stamp_of(path)) is None or (file := SeenFile(name, *stamp)) in known:
            continue
        age = time.time() - stamp[1] / 1e9
        if settling and age < settling:
            progress.unread.append(name)
            continue
        try:
            is_cut = not settling and _ends_in_mid_row(path)
            for rows in _read(path, stamp, columns, _unfinished(path, age) if is_cut else None):
                yield Chunk(name, rows)
        except (TableError, BusyError) as fault:
            progress.faults[name] = fault
        if name in progress.faults:
            progress.unread.append(name)
        else:
            progress.files.append(file)


def matching(job: Job, pattern: str) -> list[str]:
    """Hidden files are left out, since programs write to them before they rename."""
    wanted = with_home(pattern)
    folder = job.folder / next((p for p in wanted.parents if not glob.has_magic(str(p))), "")
    try:  # A wrong path or a missing mount must not pass for a day with no rows.
        next(folder.iterdir(), None)
    except OSError as error:
        raise TableError(f"The folder {folder} cannot be read: {error.strerror}.") from error
    names = glob.glob(str(wanted), root_dir=job.folder, recursive=True)  # noqa: PTH207
    return sorted(name for name in names if job.path(name).is_file())


def passed_over(job: Job, since: float) -> list[str]:
    """The files that have come since then to where the pattern looks, and do not match it."""
    assert job.source.files
    beside = matching(job, str(Path(job.source.files).with_name("*")))
    return [
        name
        for name in sorted({*beside} - {*matching(job, job.source.files)})
        if not name.endswith(_NO_TABLES)
        and (stamp := stamp_of(job.path(name)))
        and stamp[1] / 1e9 > since
    ]


def stamp_of(path: Path) -> tuple[int, int] | None:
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
    path: Path, stamp: tuple[int, int], columns: JobColumns, cut: AuditorError | None
) -> Iterator[pd.DataFrame]:
    """The chunks that were read before the file changed. `cut` is raised after the whole rows."""
    chunks = columns.read(path)
    try:
        for rows in _without_last_row(chunks) if cut else chunks:
            if stamp_of(path) != stamp:
                break
            yield rows
        else:
            if not cut:
                return
    except TableError:
        # The row that is being written may lack cells.
        if stamp_of(path) == stamp and not isinstance(cut, BusyError):
            raise
    raise cut or BusyError(f"{path} changed while it was read; the next call reads it again.")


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
