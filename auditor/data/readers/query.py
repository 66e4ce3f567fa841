"""The result of a SQL query, as a table."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

import pyarrow as pa
import sqlalchemy as sa

from auditor.data.readers.cells import to_arrow
from auditor.data.readers.source import BATCH_ROWS, Batch, TableSource
from auditor.errors import TableError

_DRIVER_PACKAGES = {
    "MySQLdb": "mysqlclient",
    "cx_Oracle": "cx_Oracle",
    "mariadb": "mariadb",
    "mysql": "mysql-connector-python",
    "oracledb": "oracledb",
    "pg8000": "pg8000",
    "psycopg2": "psycopg2-binary",
    "pymssql": "pymssql",
    "pymysql": "pymysql",
    "pyodbc": "pyodbc",
}


@dataclass(frozen=True, repr=False)
class Query:
    """A table that is read from a database.

    Parameters
    ----------
    url, sql
        The database's SQLAlchemy URL, and a SELECT statement.
    parameters
        A value for each `:name` in the statement.

    Examples
    --------
    >>> sql = "SELECT * FROM loans WHERE id > :last"
    >>> late = auditor.Query("sqlite:///loans.db", sql, {"last": "A0-0147"})
    >>> auditor.run("lender", late, stock=0).audited
    2
    """

    url: str
    sql: str
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Query({_public(self.url)!r}, {self.sql!r})"


def open_query(query: Query, scratch: Path, stack: ExitStack) -> TableSource:
    def explain(_: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, sa.exc.SQLAlchemyError):
            raise TableError(_reason(error, query.url)) from None

    stack.push(explain)
    engine = _engine(query.url)
    stack.callback(engine.dispose)
    connection = stack.enter_context(engine.connect())  # Never committed.
    if engine.name == "sqlite":
        connection.exec_driver_sql("PRAGMA query_only = ON")
    connection.execution_options(stream_results=True, postgresql_readonly=True)
    result = stack.enter_context(connection.execute(sa.text(query.sql), dict(query.parameters)))
    names = list(result.keys())

    @cache
    def saved() -> list[Path]:
        """The query runs once: a second run would cost as much, and might give other rows."""
        parts = enumerate(result.partitions(BATCH_ROWS))
        return [_save(rows, scratch / f"{number}.arrow") for number, rows in parts]

    def batches(positions: Sequence[int]) -> Iterator[Batch]:
        for path in saved():
            with pa.OSFile(str(path)) as file:
                yield pa.ipc.open_file(file).get_batch(0).select(positions).columns

    return TableSource(names, batches)


def _engine(address: str) -> sa.Engine:
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        raise TableError("its URL is not of the form dialect://user@host/database") from None
    if url.drivername in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg")
    is_file = url.get_backend_name() == "sqlite" and "uri" not in url.query
    if is_file and not Path(url.database or "").is_file():  # Connecting would create it.
        raise TableError(f"there is no database file {url.database}")
    if "@" in (url.host or ""):
        raise TableError("its URL has a second @; in a password, write it as %40")
    try:
        return sa.create_engine(url)
    except ImportError as error:
        if isinstance(error, ModuleNotFoundError) and error.name in _DRIVER_PACKAGES:
            package = _DRIVER_PACKAGES[error.name]
            raise TableError(f"its database driver is missing (pip install {package})") from None
        raise TableError(f"its database driver cannot be loaded ({error})") from None


def _save(rows: Sequence[Sequence[object]], path: Path) -> Path:
    columns = [to_arrow(list(values)) for values in zip(*rows, strict=True)]
    batch = pa.record_batch(columns, names=[str(place) for place in range(len(columns))])
    with pa.OSFile(str(path), "wb") as file, pa.ipc.new_file(file, batch.schema) as writer:
        writer.write(batch)
    return path


def _public(address: str) -> str:
    """Secrets also travel in a URL's options, and an unescaped @ leaves part of one in its host."""
    try:
        url = sa.make_url(address)
    except (sa.exc.ArgumentError, ValueError):
        return "***"
    return str(url.set(query={}, host=url.host and url.host.rpartition("@")[2]))


def _reason(error: sa.exc.SQLAlchemyError, address: str) -> str:
    cause = getattr(error, "orig", None) or error
    reason = str(cause).partition("\n")[0].partition(" (Background on")[0].rstrip(".")
    if isinstance(error, sa.exc.DataError):  # The database quotes the value that it failed on.
        reason = re.sub(r"""["'].*""", "…", reason)
    url = sa.make_url(address)
    for secret in filter(None, (url.password, *url.normalized_query.get("password", ()))):
        reason = reason.replace(secret, "***")
    return f"{_public(address)} answered: {reason}"
