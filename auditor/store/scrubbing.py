"""Clearing what was erased out of the database's own files and statistics."""

import sqlite3
from datetime import date, datetime
from pathlib import Path
from typing import Any

from sqlalchemy import Boolean, Connection, Date, LargeBinary, Table, delete, insert, select
from sqlalchemy.exc import DBAPIError

from auditor.errors import BusyError, StoreError
from auditor.store.database import Database
from auditor.store.engine import BUSY_SECONDS, outside_transactions
from auditor.store.tables import metadata
from auditor.store.types import Json, Text, Timestamp

_NEVER_ERASED_FROM = ("models", "dataset_columns")

_BLANKS: dict[type, object] = {
    Text: "",
    Json: {},
    LargeBinary: b"",
    Boolean: False,
    Timestamp: datetime(1970, 1, 1),
    Date: date(1970, 1, 1),
}


def scrub(database: Database) -> None:
    """Rewrite the tables from their live rows, so that no bytes of erased ones stay behind."""
    if database.file:
        _scrub_sqlite(database.file)
    else:
        _scrub_postgres(database)


def _scrub_postgres(database: Database) -> None:
    """The planner's statistics quote values too."""
    names = ", ".join(name for name in metadata.tables if name not in _NEVER_ERASED_FROM)
    with database.writing() as connection:
        _overwrite_statistics_of_empty_tables(connection)
    try:
        with database.engine.connect().execution_options(
            isolation_level="AUTOCOMMIT"
        ) as connection:
            connection.exec_driver_sql(f"SET lock_timeout = '{BUSY_SECONDS}s'")
            connection.exec_driver_sql(f"VACUUM (FULL, ANALYZE) {names}")
    except DBAPIError as error:
        raise _not_rewritten(error.orig) from error


def _overwrite_statistics_of_empty_tables(connection: Connection) -> None:
    """ANALYZE leaves those as they were, so each table holds a blank row for a moment."""
    filled = []
    for table in metadata.sorted_tables:
        is_empty = not connection.scalar(select(select(table).exists()))
        if is_empty and (row := _blank_row(connection, table)):
            connection.execute(insert(table), row)
            connection.exec_driver_sql(f"ANALYZE {table.name}")
            filled.append(table)
    for table in reversed(filled):
        connection.execute(delete(table))


def _blank_row(connection: Connection, table: Table) -> dict[str, Any] | None:
    """None where a table that it refers to is empty, and so it has never held a row."""
    row = {c.name: _BLANKS.get(type(c.type), 0) for c in table.c if not c.nullable}
    for link in table.foreign_key_constraints:
        parent = connection.execute(select(*(key.column for key in link.elements)).limit(1)).first()
        if parent is None:
            return None
        row |= dict(zip(link.column_keys, parent, strict=True))
    return row


def _not_rewritten(cause: BaseException | None) -> StoreError:
    reason = str(cause).partition("\n")[0]
    return StoreError(
        f"The records are erased, but may stay in the file, which cannot be rewritten ({reason}); "
        "repeat this command."
    )


def _scrub_sqlite(file: Path) -> None:
    try:
        with outside_transactions(file) as connection:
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
