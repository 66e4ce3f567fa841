"""An open database: its schema checked, its transactions whole, its errors in plain words."""

import hashlib
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import Self

from sqlalchemy import Connection as Connection  # Callers hold one, and hand it back to the store.
from sqlalchemy import func, select
from sqlalchemy.exc import DBAPIError

from auditor.errors import BusyError, StoreError
from auditor.store import migration
from auditor.store.engine import BUSY_SECONDS, Location, database_url, make_engine, shown

_WRITER_LOCK = 0x636861696E2D3031
_LONGEST_TURN_SECONDS = 0.8
_RETRY_SECONDS = 0.12
"""SQLite has no queue: a writer that waits tries again a little more often than this."""


class Database:
    def __init__(self, location: Location) -> None:
        self.url = database_url(location)
        self.name = shown(self.url)
        self.file = Path(self.name) if self.url.get_backend_name() == "sqlite" else None
        self.engine = make_engine(self.url)
        self._turn_began = self._last_wrote = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()

    def revision(self) -> str | None:
        """None for a database that holds nothing of ours yet."""
        with self.plain_errors():
            if self.file and not self.file.exists():
                return None
        with self.reading() as connection:
            revision = migration.stored_revision(connection)
        if revision not in (None, *migration.known_revisions()):
            raise StoreError(f"The database {self.name} needs a newer auditor package than this.")
        return revision

    def migrate(self) -> None:
        self._refuse_if_anothers()
        with self.plain_errors():
            migration.upgrade(self.url)

    def _refuse_if_anothers(self) -> None:
        """Before anything is changed, even the way that a SQLite file keeps its log."""
        if self.file and not self.file.exists():
            return
        with self.reading() as connection:
            taken = migration.names_taken(connection)
        if taken:
            raise StoreError(
                f"The database {self.name} has another program's table {taken[0]!r}; "
                "give the auditor a database of its own."
            )

    @contextmanager
    def reading(self) -> Iterator[Connection]:
        """One snapshot, however long it is read."""
        options = {} if self.file else {"isolation_level": "REPEATABLE READ"}
        with self._sql_errors(), self.engine.execution_options(**options).begin() as connection:
            if not self.file:  # Compiling a query takes longer than it saves.
                connection.exec_driver_sql("SET LOCAL jit = off")
            yield connection

    @contextmanager
    def writing(self) -> Iterator[Connection]:
        """Stored whole or not at all. Writers take turns, since the chain has only one end."""
        options = {"writes": True} if self.file else {"isolation_level": "READ COMMITTED"}
        if self.file:
            self._give_way()
        with self._sql_errors(), self.engine.execution_options(**options).begin() as connection:
            if not self.file:
                connection.exec_driver_sql(f"SET LOCAL lock_timeout = '{BUSY_SECONDS}s'")
                connection.execute(select(func.pg_advisory_xact_lock(_WRITER_LOCK)))
            yield connection
        self._last_wrote = time.monotonic()

    def _give_way(self) -> None:
        """Transactions that follow each other closely would keep other writers out for long."""
        clock = time.monotonic()
        pause = self._last_wrote + _RETRY_SECONDS - clock
        if pause <= 0 or clock - self._turn_began > _LONGEST_TURN_SECONDS:
            time.sleep(max(pause, 0))
            self._turn_began = time.monotonic()

    @contextmanager
    def exclusive(self, work: str) -> Iterator[None]:
        """Raise BusyError if another process is doing `work`. A killed holder holds nothing."""
        number = int.from_bytes(hashlib.sha256(work.encode()).digest()[:7])
        with self._lock(number) as held:
            if not held:
                raise BusyError("Another process is already doing this work.")
            yield

    def _lock(self, number: int) -> AbstractContextManager[bool]:
        return self._file_lock(self.file, number) if self.file else self._advisory_lock(number)

    @contextmanager
    def _file_lock(self, file: Path, number: int) -> Iterator[bool]:
        from filelock import FileLock, Timeout

        with self.plain_errors(), suppress(Timeout):
            # Open to the same people as the database, since whoever can read a lock can hold it.
            mode = file.stat().st_mode & 0o666 | 0o600
            lock = FileLock(Path(f"{file}-locks", f"{number:x}"), mode=mode)
            lock.acquire(blocking=False)
        try:
            yield lock.is_locked
        finally:
            lock.release()

    @contextmanager
    def _advisory_lock(self, number: int) -> Iterator[bool]:
        with self.plain_errors():
            connection = self.engine.connect().execution_options(isolation_level="AUTOCOMMIT")
            held = connection.scalar(select(func.pg_try_advisory_lock(number)))
        try:
            yield bool(held)
        finally:
            connection.invalidate()  # Ending the session frees the lock, even if it is broken.
            connection.close()

    def plain_errors(self) -> AbstractContextManager[None]:
        """For work on the database's own files."""
        return self._sql_errors(OSError)

    @contextmanager
    def _sql_errors(self, *others: type[Exception]) -> Iterator[None]:
        """An OSError within a transaction is the caller's own, such as a closed pipe."""
        driver_error: type[Exception] = self.engine.dialect.loaded_dbapi.Error
        faults: tuple[type[Exception], ...] = (DBAPIError, driver_error, *others)
        try:
            yield
        except faults as error:
            cause = getattr(error, "orig", None) or getattr(error, "strerror", None) or error
            reason = str(cause).strip().partition("\n")[0].rstrip(".")
            raise StoreError(f"The database {self.name} cannot be used: {reason}.") from error


def open_database(location: Location, *, create: bool = False) -> Database:
    """A database with today's schema. With `create`, a new one migrates itself."""
    database = Database(location)
    try:
        _check_schema(database, create)
    except StoreError:
        database.engine.dispose()
        raise
    return database


def _check_schema(database: Database, create: bool) -> None:
    revision = database.revision()
    if revision is None and create:
        database.migrate()
    elif revision is None:
        raise StoreError(f"There are no audits in {database.name}; begin with `auditor model add`.")
    elif revision != migration.known_revisions()[-1]:
        raise StoreError(f"The database {database.name} is older; run `auditor db upgrade`.")
