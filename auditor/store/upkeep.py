"""Work on a database as a whole: backing it up and copying it."""

import os
from glob import escape
from pathlib import Path
from tempfile import mkstemp

from sqlalchemy import Connection, Table, func, insert, select

from auditor.store.database import Database
from auditor.store.engine import outside_transactions
from auditor.store.tables import metadata
from auditor.store.tables.catalogue import dataset_columns, models

ROWS_AT_A_TIME = 1000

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
            with outside_transactions(database.file) as source:
                source.execute("VACUUM INTO ?", [str(partial)])
            return partial.rename(str(partial).removesuffix(_PARTIAL) + ".backup")
        finally:
            partial.unlink(missing_ok=True)


def backups(database: Database) -> list[Path]:
    if database.file is None:
        return []
    return sorted(database.file.parent.glob(f"{escape(database.file.name)}.*.backup"))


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
    return 1 if table in (models, dataset_columns) else ROWS_AT_A_TIME
