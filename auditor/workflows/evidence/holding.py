"""Legal holds, which keep records from being erased or purged."""

from dataclasses import fields

import pandas as pd

from auditor.errors import NotFoundError, UsageError
from auditor.store import holds
from auditor.store.database import open_database
from auditor.store.engine import Location
from auditor.store.holds import Hold
from auditor.workflows.evidence.scopes import read_scope


def hold(
    reason: str,
    *,
    subject: object = None,
    record: object = None,
    model: str | None = None,
    run: int | None = None,
    db: Location = None,
) -> Hold:
    """Hold whatever matches all that is given, now or later; with nothing given, everything."""
    if not reason.strip():
        raise UsageError("A hold needs a reason.")
    with open_database(db) as database, database.writing() as connection:
        scope = read_scope(connection, subject, record, model, run)
        return holds.insert_hold(connection, scope, reason)


def release(number: int, *, db: Location = None) -> Hold:
    with open_database(db) as database, database.writing() as connection:
        for each in holds.holds_in_force(connection):
            if each.id == number:
                return holds.insert_release(connection, each)
    raise NotFoundError(
        f"No hold {number} is in force; `auditor hold --list` shows those that are."
    )


def list_holds(*, db: Location = None) -> pd.DataFrame:
    """Those in force, oldest first."""
    with open_database(db) as database, database.reading() as connection:
        in_force = holds.holds_in_force(connection)
    names = [each.name for each in fields(Hold) if each.name != "released_at"]
    return pd.DataFrame([vars(each) for each in in_force], columns=names, dtype=object)
