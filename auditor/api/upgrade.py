"""Bringing a database up to today's schema."""

from auditor.store.database import Database
from auditor.store.engine import Location
from auditor.store.migration import known_revisions
from auditor.store.upkeep import back_up


def upgrade_database(*, db: Location = None) -> str:
    """Create or migrate the database, backing up a SQLite file first. A failure changes nothing.

    Parameters
    ----------
    db
        See `help(auditor)`.

    Returns
    -------
    str
        A sentence on what was done.

    Examples
    --------
    >>> auditor.upgrade_database(db="new.db")
    '...new.db is now at format ...'
    """
    with Database(db) as database:
        before, latest = database.revision(), known_revisions()[-1]
        if before == latest:
            return f"{database.name} is up to date, at format {latest}."
        backup = before and back_up(database, f"format-{before}")
        database.migrate()
        kept = f" The old format is kept in {backup}." if backup else ""
        return f"{database.name} is now at format {latest}.{kept}"
