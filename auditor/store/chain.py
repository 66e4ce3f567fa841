"""Adding records to the chain, erasing them from it, and reading it.

Whatever writes here runs in `Database.writing`, which one process at a time can hold.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from secrets import token_hex

from more_itertools import chunked
from sqlalchemy import ColumnElement, Connection, Update, delete, func, insert, select, true, update

from auditor.store.documents import KINDS, STATUS, RecordKind, read_documents, select_as_stored
from auditor.store.rows import Values, insert_rows
from auditor.store.seals import ERASURE, ORIGIN, Document, Entry, digest
from auditor.store.tables.evidence import chain
from auditor.store.types import now

PAGE = 200
"""Records in memory at one time."""

_marker = chain.alias("marker")
ERASED = (
    select(_marker.c.position)
    .where(_marker.c.kind == ERASURE, _marker.c.item == chain.c.position)
    .exists()
)

_later = chain.alias("later")
SEALED_AGAIN = (
    select(_later.c.position)
    .where(_later.c.kind == chain.c.kind, _later.c.item == chain.c.item)
    .where(_later.c.run_id == chain.c.run_id, _later.c.position > chain.c.position)
    .exists()
)
"""Of an erased entry: its record was amended, and a later entry stands for what remains."""


@dataclass(frozen=True)
class Link:
    """An entry, and the record that it stands for as that is stored now."""

    entry: Entry
    document: Document | None
    erased: bool
    """Whether a marker says so."""
    amended: bool = False
    """Whether a later entry stands for what an erasure left of the record."""

    @property
    def intact(self) -> bool:
        if self.document is None or self.entry.salt is None:
            return False
        return digest(self.document, self.entry.salt) == self.entry.digest


def next_id(connection: Connection, kind: RecordKind) -> int:
    """SQLite would hand out an erased record's id again."""
    sealed = select(func.max(chain.c.item)).where(chain.c.kind == kind.name).scalar_subquery()
    stored = select(func.max(kind.item)).scalar_subquery()
    return 1 + max(each or 0 for each in connection.execute(select(sealed, stored)).one())


def add(connection: Connection, kind: RecordKind, values: Values, run_id: int | None = None) -> int:
    """Insert a record of one row and seal it. Returns its id."""
    values = values if "id" in values else {"id": next_id(connection, kind), **values}
    connection.execute(insert(kind.table), values)
    seal(connection, kind, [values["id"]], run_id)
    return int(values["id"])


def seal(
    connection: Connection, kind: RecordKind, items: Sequence[int], run_id: int | None = None
) -> None:
    """Records are read back, so that the digest is of what the database really holds."""
    for page in chunked(items, PAGE):
        seal_documents(
            connection, kind.name, read_documents(connection, kind, page, run_id), run_id
        )


def seal_documents(
    connection: Connection, kind: str, documents: Mapping[int, Document], run_id: int | None
) -> None:
    """By item. A migration calls this, since today's tables are not those that it writes."""
    entries = []
    for item, document in sorted(documents.items()):
        salt = token_hex(16)
        values = {"kind": kind, "item": item, "run_id": run_id}
        entries.append(values | {"salt": salt, "digest": digest(document, salt)})
    _append(connection, entries)


def erase(
    connection: Connection, kind: RecordKind, items: Sequence[int], run_id: int | None
) -> None:
    """Remove records and their salts, and leave a marker for each."""
    for page in chunked(items, PAGE):
        for owner in kind.parts:
            connection.execute(delete(owner.table).where(owner.in_(page)))
        own = kind.among(page, run_id)
        if kind.only is not None:
            connection.execute(update(kind.table).values({kind.only: None}).where(own))
        elif not kind.only_parts:
            connection.execute(delete(kind.table).where(own))
        _mark_erased(connection, kind, page, run_id)


def amend(
    connection: Connection, kind: RecordKind, changes: Mapping[int, Update], run_id: int
) -> None:
    """Erase records as they were, and seal them again as these statements leave them.

    One that no longer matches its digest is not sealed again, or its alteration would be hidden.
    """
    for page in chunked(sorted(changes), PAGE):
        intact = [e.entry.item for e in links(connection, entries_of(kind, page)) if e.intact]
        for item in page:
            connection.execute(changes[item])
        _mark_erased(connection, kind, intact, run_id)
        seal(connection, kind, intact, run_id)


def _mark_erased(
    connection: Connection, kind: RecordKind, items: Sequence[int], run_id: int | None
) -> None:
    own = entries_of(kind, items) & (chain.c.run_id == run_id if kind.numbered_by_run else True)
    unsalting = update(chain).where(own, chain.c.salt.is_not(None)).values(salt=None)
    erased = connection.execute(unsalting.returning(*chain.c["position", "run_id", "digest"]))
    markers = [
        {"kind": ERASURE, "item": position, "run_id": run, "salt": None, "digest": its_digest}
        for position, run, its_digest in sorted(erased)
    ]
    _append(connection, markers)


def _append(connection: Connection, entries: Sequence[Values]) -> None:
    position, head = tip(connection)
    rows, written_at = [], now()
    for values in entries:
        position += 1
        entry = Entry(position=position, written_at=written_at, head="", **values)
        head = entry.head_after(head)
        rows.append(vars(replace(entry, head=head)))
    insert_rows(connection, chain, rows)


def tip(connection: Connection) -> tuple[int, str]:
    """The position and head of the last entry."""
    last = select(chain.c.position, chain.c.head).order_by(chain.c.position.desc()).limit(1)
    found = connection.execute(last).first()
    return (found.position, found.head) if found else (0, ORIGIN)


def run_head(connection: Connection, run_id: int) -> str | None:
    """The head as it was when the run's status last changed."""
    query = select(chain.c.head).where(of_run(run_id), chain.c.kind == STATUS.name)
    head: str | None = connection.scalar(query.order_by(chain.c.position.desc()).limit(1))
    return head


def erased_count(connection: Connection, kind: RecordKind, run_id: int) -> int:
    query = select(func.count()).where(of_run(run_id), chain.c.kind == kind.name)
    return connection.scalar(query.where(chain.c.salt.is_(None), ~SEALED_AGAIN)) or 0


def of_run(run_id: int) -> ColumnElement[bool]:
    return chain.c.run_id == run_id


def entries_of(kind: RecordKind, items: Sequence[int]) -> ColumnElement[bool]:
    return (chain.c.kind == kind.name) & chain.c.item.in_(items)


def entries(
    connection: Connection, where: ColumnElement[bool] | None = None
) -> Iterator[list[tuple[Entry, bool]]]:
    """In order, a page at a time; each with whether a marker says that it was erased."""
    query = select_as_stored(list(chain.c)).add_columns(ERASED)
    query = query.where(true() if where is None else where).order_by(chain.c.position).limit(PAGE)
    page = connection.execute(query).all()
    while page:
        yield [(Entry(*values), bool(erased)) for *values, erased in page]
        page = connection.execute(query.where(chain.c.position > page[-1].position)).all()


def links(connection: Connection, where: ColumnElement[bool] | None = None) -> Iterator[Link]:
    """In order, and in constant memory."""
    for page in entries(connection, where):
        wanted = defaultdict(list)
        for entry, _ in page:
            wanted[entry.kind, entry.run_id].append(entry.item)
        documents = {
            (kind, run_id): read_documents(connection, KINDS[kind], items, run_id)
            for (kind, run_id), items in wanted.items()
            if kind in KINDS
        }
        gone = chain.c.position.in_([entry.position for entry, erased in page if erased])
        amended = set(connection.scalars(select(chain.c.position).where(gone, SEALED_AGAIN)))
        for entry, erased in page:
            if entry.position in amended:
                yield Link(entry, None, erased, amended=True)
            else:
                document = documents.get((entry.kind, entry.run_id), {}).get(entry.item)
                yield Link(entry, document, erased)
