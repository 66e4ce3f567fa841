"""Showing that what is stored is what was stored."""

from collections.abc import Iterator
from functools import partial

from auditor.evidence.archive import verify_archive
from auditor.evidence.verification import Problem, Verification, named, read_head, walk
from auditor.files import PathLike
from auditor.progress import progress_bar
from auditor.store import batches, chain, integrity
from auditor.store.database import Connection, open_database
from auditor.store.engine import Location


def verify(
    bundle: PathLike | None = None, *, head: str | None = None, db: Location = None
) -> Verification:
    """Check that no stored record was changed, removed, added or reordered.

    Parameters
    ----------
    bundle
        Check this archive, without a database.
    head
        A head that was kept elsewhere. Whoever can write to the database can rebuild its chain;
        this shows that nothing stored before the head was altered in that way either.
    db
        See `help(auditor)`.

    Returns
    -------
    Verification
        Whether all is `ok`, the `problems`, and today's `head`.

    Examples
    --------
    >>> auditor.verify(head=result.head).ok
    True
    """
    head = read_head(head)
    if bundle is not None:
        return verify_archive(bundle, head)
    with open_database(db) as database, database.reading() as connection:
        return verify_database(connection, head)


def verify_database(connection: Connection, head: str | None = None) -> Verification:
    total, _ = chain.tip(connection)
    links = progress_bar(chain.links(connection), total=total, unit="record")
    found = walk(((link, True) for link in links), partial(batches.contents, connection), head)
    return found.with_problems(_unaccounted(connection))


def _unaccounted(connection: Connection) -> Iterator[Problem]:
    for key in integrity.unsealed(connection):
        yield Problem("added", named(*key))
    for key in integrity.sealed_twice(connection):
        yield Problem("added", f"a second chain entry for {named(*key)}")
    for key in integrity.misplaced_batches(connection):
        yield Problem("reordered", f"{named(*key)} does not begin where the one before it ends")
    for key in integrity.sealed_late(connection):
        yield Problem("added", f"{named(*key)}, after that run had finished")
    for key in integrity.misreported_statuses(connection):
        yield Problem("changed", f"the status of {named(*key)}")
    for key in integrity.misremembered_rows(connection):
        yield Problem("changed", f"{named(*key)}, or what a job remembers of its ids")
