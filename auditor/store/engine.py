"""Connections to SQLite and Postgres, set up so that both keep their transactions."""

import os
import re
import sqlite3
from contextlib import closing
from pathlib import Path
from typing import Any

from sqlalchemy import URL, Connection, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError
from tenacity import retry, retry_if_exception_type, stop_after_delay, wait_random

from auditor.errors import StoreError
from auditor.files import with_home

DEFAULT_FILE = "auditor.db"
BUSY_SECONDS = 120
CONNECT_SECONDS = 10

_NOT_A_URL = "The database's URL cannot be parsed as postgresql://user@host:port/name."

Location = str | os.PathLike[str] | None
"""A database's URL or file. None stands for `AUDITOR_DB`, or else `auditor.db`."""


def database_url(location: Location) -> URL:
    text = os.fspath(location or os.environ.get("AUDITOR_DB") or DEFAULT_FILE)
    try:
        # Taken for a file's name, a mistyped URL would show its password in every message.
        is_url = re.search(r"://|^postgres\S*:|\b(host|dbname|password)=", text)
        url = make_url(text) if is_url else URL.create("sqlite", database=text)
    except (ArgumentError, ValueError) as error:
        raise StoreError(_NOT_A_URL) from error
    if url.get_backend_name() in ("postgres", "postgresql"):
        if "@" in f"{url.host}{url.database}":
            raise StoreError("The database's URL has a stray @; in a password, write it as %40.")
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() != "sqlite":
        raise StoreError(f"The database must be SQLite or Postgres, not {url.get_backend_name()}.")
    if url.database in (None, "", ":memory:"):
        raise StoreError("A SQLite database needs a file: results in memory would be lost.")
    return URL.create("sqlite", database=os.path.realpath(with_home(url.database)))


def shown(url: URL) -> str:
    """The database's name for messages, without credentials."""
    if url.get_backend_name() == "sqlite":
        return str(url.database)
    place = f"{url.host or url.query.get('host', '')}{f':{url.port}' if url.port else ''}"
    return f"postgresql://{place}/{url.database or ''}"


def make_engine(url: URL, *, foreign_keys: bool = True) -> Engine:
    """Errors never quote a statement's parameters, which are people's records."""
    if url.get_backend_name() != "sqlite":
        timeout = {} if "connect_timeout" in url.query else {"connect_timeout": CONNECT_SECONDS}
        try:
            return create_engine(
                url, hide_parameters=True, pool_pre_ping=True, connect_args=timeout
            )
        except ArgumentError as error:
            raise StoreError(_NOT_A_URL) from error
    # The driver's own transactions let DDL through and lose updates, so we begin them ourselves.
    arguments = {"isolation_level": None, "timeout": BUSY_SECONDS}
    engine = create_engine(url, hide_parameters=True, connect_args=arguments)

    @event.listens_for(engine, "do_connect")
    def connect(*_: Any) -> sqlite3.Connection | None:
        if not _is_archived(path := Path(str(url.database))):
            return None
        # Otherwise even a reader needs to make the log's two files beside it.
        address = f"{path.as_uri()}?immutable=1"
        return sqlite3.connect(address, uri=True, isolation_level=None, check_same_thread=False)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: Any) -> None:
        connection.execute(f"PRAGMA foreign_keys = {int(foreign_keys)}")
        connection.execute("PRAGMA secure_delete = ON")
        connection.execute("PRAGMA cache_size = -32000")  # KiB. Indexes of digests fill at random.

    @event.listens_for(engine, "begin")
    def begin(connection: Connection) -> None:
        writes = connection.get_execution_options().get("writes")
        connection.exec_driver_sql("BEGIN IMMEDIATE" if writes else "BEGIN")

    return engine


def _is_archived(path: Path) -> bool:
    """Nobody may write to the file, and no log beside it holds a part of it."""
    return path.is_file() and not path.stat().st_mode & 0o222 and not Path(f"{path}-wal").exists()


def outside_transactions(file: Path) -> closing[sqlite3.Connection]:
    """As VACUUM must be."""
    return closing(sqlite3.connect(file, timeout=BUSY_SECONDS, isolation_level=None))


def prepare_file(path: Path) -> None:
    """A new SQLite file is for its owner's eyes alone; any can be read while it is written."""
    if not path.exists():
        path.touch(mode=0o600)
    _switch_to_wal(path)


# The switch does not wait for other connections as statements do.
@retry(
    retry=retry_if_exception_type(sqlite3.OperationalError),
    stop=stop_after_delay(5),
    wait=wait_random(0, 0.05),
    reraise=True,
)
def _switch_to_wal(path: Path) -> None:
    connection = sqlite3.connect(path)
    try:
        connection.execute("PRAGMA journal_mode = WAL")
    finally:
        connection.close()
