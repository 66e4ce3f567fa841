"""Legal holds, which keep records from being erased or purged."""

from dataclasses import dataclass, field, fields

import pandas as pd

from auditor.errors import NotFoundError, UsageError
from auditor.evidence.scopes import read_scope
from auditor.store import holds, people
from auditor.store.database import open_database
from auditor.store.engine import Location
from auditor.store.holds import Hold


@dataclass(frozen=True)
class PlacedHold(Hold):
    matched: int | None = None
    """For a hold on a person: how many rows are stored under that very id."""
    near: list[str] = field(default_factory=list)
    """Stored ids that differ from it only in letter case or leading zeros. They are held too."""


def hold(
    reason: str,
    *,
    subject: object = None,
    record: object = None,
    model: str | None = None,
    run: int | None = None,
    db: Location = None,
) -> PlacedHold:
    """Hold whatever matches all that is given, now or later; with nothing given, everything."""
    if not reason.strip():
        raise UsageError("A hold needs a reason.")
    with open_database(db) as database, database.writing() as connection:
        scope = read_scope(connection, subject, record, model, run)
        placed = vars(holds.insert_hold(connection, scope, reason))
        if not scope.is_person:
            return PlacedHold(**placed)
        matched, near = people.sightings(connection, scope), people.near_ids(connection, scope)
        return PlacedHold(**placed, matched=len(matched), near=near)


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
