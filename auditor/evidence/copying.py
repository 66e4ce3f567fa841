"""Moving everything to another database."""

from dataclasses import dataclass

from auditor.display import Shown
from auditor.errors import UsageError
from auditor.evidence.verification import Problem, Verification
from auditor.evidence.verifying import verify_database
from auditor.store import chain, upkeep
from auditor.store.database import Database, open_database
from auditor.store.engine import Location


@dataclass(frozen=True)
class Copy(Shown):
    target: str
    """Its name, without credentials."""
    rows: int
    verification: Verification
    """Of the copy, against the head of the original."""


def copy_database(target: Location, *, db: Location = None) -> Copy:
    """Copy the database, whole or not at all, into an empty one of either kind, and verify that.

    Parameters
    ----------
    target
        The empty database: a SQLite file or a URL.
    db
        See `help(auditor)`.

    Returns
    -------
    Copy
        The number of `rows`, and the copy's `verification`.

    Examples
    --------
    >>> auditor.copy_database("archive.db").verification.ok
    True
    """
    if not target:
        raise UsageError("Name the database to copy into.")
    with open_database(db) as original, open_database(target, create=True) as copy:
        counts, head = _copy(original, copy)
        with copy.reading() as connection:
            found, arrived = verify_database(connection, head), upkeep.row_counts(connection)
    lost = (Problem("missing", f"rows of {t}") for t in counts if arrived[t] < counts[t])
    return Copy(copy.name, sum(counts.values()), found.with_problems(lost))


def _copy(original: Database, copy: Database) -> tuple[dict[str, int], str | None]:
    with original.reading() as source, copy.writing() as target:
        if any(upkeep.row_counts(target).values()):
            raise UsageError(f"The database {copy.name} is not empty; copy into a new one.")
        upkeep.copy_rows(source, target)
        entries, head = chain.tip(source)
        return upkeep.row_counts(source), head if entries else None
