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
    """Keep records from `erase` and `purge`, whether they are stored now or later.

    Parameters
    ----------
    reason
        Why they must be kept.
    subject, record, model, run
        Hold what matches all that is given; with nothing given, everything.
    db
        See `help(auditor)`.

    Returns
    -------
    PlacedHold
        Its `id`, and for a person how many stored rows it `matched`.

    Examples
    --------
    >>> auditor.hold("Complaint 118", subject="C1-0000").id
    1
    """
    if not reason.strip():
        raise UsageError("A hold needs a reason.")
    with open_database(db) as database, database.writing() as connection:
        scope = read_scope(connection, subject, record, model, run)
        placed = vars(holds.insert_hold(connection, scope, reason))
        if not scope.is_person:
            return PlacedHold(**placed)
        matched, near = people.rows_of(connection, scope), people.near_ids(connection, scope)
        return PlacedHold(**placed, matched=len(matched), near=near)


def release(number: int, *, db: Location = None) -> Hold:
    """End a legal hold.

    Parameters
    ----------
    number
        The hold's `id`.
    db
        See `help(auditor)`.

    Returns
    -------
    Hold
        The one that ended.

    Examples
    --------
    >>> auditor.release(auditor.hold("Complaint 118").id).reason
    'Complaint 118'
    """
    with open_database(db) as database, database.writing() as connection:
        for each in holds.holds_in_force(connection):
            if each.id == number:
                return holds.insert_release(connection, each)
    raise NotFoundError(
        f"No hold {number} is in force; `auditor hold --list` shows those that are."
    )


def list_holds(*, db: Location = None) -> pd.DataFrame:
    """The legal holds that are in force.

    Parameters
    ----------
    db
        See `help(auditor)`.

    Returns
    -------
    DataFrame
        Oldest first.

    Examples
    --------
    >>> placed = auditor.hold("Complaint 118", model="lender")
    >>> auditor.list_holds()["reason"].tolist()
    ['Complaint 118']
    """
    with open_database(db) as database, database.reading() as connection:
        in_force = holds.holds_in_force(connection)
    names = [each.name for each in fields(Hold) if each.name != "released_at"]
    return pd.DataFrame([vars(each) for each in in_force], columns=names, dtype=object)
