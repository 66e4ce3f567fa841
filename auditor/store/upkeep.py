"""Work on a database as a whole: backing it up, copying it, and clearing out what was erased."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from glob import escape
from pathlib import Path
from tempfile import mkstemp

from sqlalchemy import Connection, LargeBinary, Table, func, insert, select
from sqlalchemy.exc import DBAPIError

from auditor.errors import BusyError, StoreError
from auditor.store.database import Database
from auditor.store.engine import BUSY_SECONDS
from auditor.store.tables import metadata

ROWS_AT_A_TIME = 1000

_NEVER_ERASED_FROM = ("models", "dataset_columns")

_PARTIAL = ".partial.backup"
"""What a kill leaves must not pass for a whole backup, yet `backups` must list it."""


def back_up(database: Database, label: str) -> Path | None:
    """Copy a SQLite file, with what its log holds, to a new private file beside it."""
    if database.file is None:
        return None
    with database.plain_errors():
        handle, name = mkstemp(_PARTIAL, f"{database.file.name}.{label}.", database.file.parent)
        os.close(handle)
        partial = Path(name)
        try:
            with _connect(database.file) as source:
                source.execute("VACUUM INTO ?", [str(partial)])
            return partial.rename(str(partial).removesuffix(_PARTIAL) + ".backup")
        finally:
            partial.unlink(missing_ok=True)


def backups(database: Database) -> list[Path]:
    if database.file is None:
        return []
    return sorted(database.file.parent.glob(f"{escape(database.file.name)}.*.backup"))


def scrub(database: Database) -> None:
    """Rewrite the tables from their live rows, so that no bytes of erased ones stay behind."""
    if database.file:
        _scrub_sqlite(database.file)
    else:
        _scrub_postgres(database)


def _scrub_postgres(database: Database) -> None:
    """The planner's statistics quote values too."""
    names = ", ".join(name for name in metadata.tables if name not in _NEVER_ERASED_FROM)
    try:
        with database.engine.connect().execution_options(
            isolation_level="AUTOCOMMIT"
        ) as connection:
            connection.exec_driver_sql(f"SET lock_timeout = '{BUSY_SECONDS}s'")
            connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {names}")
    except DBAPIError as error:
        raise _not_rewritten(error.orig) from error


def _not_rewritten(cause: BaseException | None) -> StoreError:
    reason = str(cause).partition("\n")[0]
    return StoreError(
        f"The records are erased, but may stay in the file, which cannot be rewritten ({reason}); "
        "repeat this command."
    )


def _scrub_sqlite(file: Path) -> None:
    try:
        with _connect(file) as connection:
            connection.execute("PRAGMA secure_delete = ON")
            connection.execute("VACUUM")
            blocked, _, _ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    except sqlite3.Error as error:
        raise _not_rewritten(error) from error
    if blocked:
        raise BusyError(
            "The records are erased, but stay in SQLite's log while another program reads the "
            "database; close it and repeat this command."
        )


@contextmanager
def _connect(file: Path) -> Iterator[sqlite3.Connection]:
    """Outside any transaction, as VACUUM must be."""
    with closing(sqlite3.connect(file, timeout=BUSY_SECONDS, isolation_level=None)) as connection:
        yield connection


def row_counts(connection: Connection) -> dict[str, int]:
    return {
        table.name: connection.scalar(select(func.count()).select_from(table)) or 0
        for table in metadata.sorted_tables
    }


def copy_rows(source: Connection, target: Connection) -> None:
    for table in metadata.sorted_tables:
        query = select(table).order_by(*table.primary_key)
        for rows in source.execute(query.execution_options(yield_per=_batch(table))).partitions():
            target.execute(insert(table), [row._asdict() for row in rows])
        if target.dialect.name == "postgresql" and table.autoincrement_column is not None:
            column = table.autoincrement_column
            sequence = func.pg_get_serial_sequence(table.name, column.name)
            target.execute(select(func.setval(sequence, func.max(column))))


def _batch(table: Table) -> int:
    """One model or column of a reference may fill much of the memory by itself."""
    has_blobs = any(isinstance(column.type, LargeBinary) for column in table.c)
    return 1 if has_blobs and "prediction_id" not in table.c else ROWS_AT_A_TIME
