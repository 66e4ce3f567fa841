"""Sealing rows by the thousand, where an entry of the chain for each would cost too much.

Each row has a salt of its own, and their batch, which is one record of the chain, lists their
digests. So a row can be shown alone, with its batch. It can be erased alone too: the salt goes with
it, the digest stays, and another record of the chain says that it went.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from secrets import token_urlsafe
from typing import Literal, NamedTuple

from more_itertools import consecutive_groups, sliced
from sqlalchemy import ColumnElement, Connection, delete, func, select

from auditor.store import chain
from auditor.store.documents import BATCH, BATCHED, ERASED_ROWS, RecordKind, read_documents
from auditor.store.rows import Values, insert_many
from auditor.store.seals import Document, digest
from auditor.store.tables.evidence import batches, erased_rows

BATCH_ROWS = 2500
"""The most in a batch. Other writers wait while one is written."""

_DIGITS = 40

RowState = Literal["intact", "erased", "changed", "missing", "added"]


class BatchedRow(NamedTuple):
    """A row away from its batch, as a bundle holds it."""

    batch: int
    kind: str
    item: int
    record: Document


@dataclass(frozen=True)
class BatchRows:
    """What is there of the rows of a batch."""

    documents: Mapping[int, Document]
    """By item. Each holds its salt."""
    erased: Collection[int] = ()
    whole: bool = True
    """Whether every row that was not erased should be there. A bundle holds only some."""


def next_item(connection: Connection, kind: RecordKind, run_id: int | None = None) -> int:
    """The numbers of erased rows are not used again."""
    last = select(batches.c.first + batches.c.length).where(_of_kind(kind, run_id))
    found = connection.scalar(last.order_by(batches.c.first.desc()).limit(1))
    return found or kind.first_item


def add(
    connection: Connection, kind: RecordKind, rows: Sequence[Values], run_id: int | None
) -> None:
    """Insert rows, numbered from `next_item`, and seal them as the database then holds them."""
    if not rows:
        return
    first = next_item(connection, kind, run_id)
    items = range(first, first + len(rows))
    for item, row in zip(items, rows, strict=True):
        row[kind.item.name], row["salt"] = item, token_urlsafe(16)
    insert_many(connection, kind.table, rows)
    documents = read_rows(connection, kind, items, run_id)
    digests = "".join(row_digest(documents[item]) for item in items)
    batch = {"kind": kind.name, "first": first, "length": len(rows), "digests": digests}
    chain.add(connection, BATCH, batch | {"run_id": run_id}, run_id)


def read_rows(
    connection: Connection, kind: RecordKind, items: Collection[int], run_id: int | None
) -> dict[int, Document]:
    """A row's inputs are spelt out, since they leave the database with it."""
    documents = read_documents(connection, kind, items, run_id)
    for document in documents.values():
        if isinstance(inputs := document.get("inputs"), bytes):
            document["inputs"] = inputs.hex()
    return documents


def row_digest(document: Document) -> str:
    return digest(document, document.get("salt", ""))[:_DIGITS]


def check(batch: Document, rows: BatchRows) -> Iterator[tuple[int, RowState]]:
    """Each row that the batch lists or that claims to be of it, unless a bundle left it out."""
    items = items_of(batch)
    for place, item in enumerate(items):
        document = rows.documents.get(item)
        if item in rows.erased:
            yield item, "erased" if document is None else "added"
        elif document is not None:
            sealed = batch["digests"][place * _DIGITS : (place + 1) * _DIGITS]
            yield item, "intact" if row_digest(document) == sealed else "changed"
        elif rows.whole:
            yield item, "missing"
    yield from ((item, "added") for item in rows.documents if item not in items)


def items_of(batch: Document) -> range:
    return range(batch["first"], batch["first"] + batch["length"])


def ranges(connection: Connection, kind: RecordKind, run_id: int) -> list[range]:
    """The items of each batch that a run wrote."""
    query = select(*batches.c["first", "length"]).filter_by(kind=kind.name, run_id=run_id)
    return [items_of(each._asdict()) for each in connection.execute(query.order_by("first"))]


def contents(connection: Connection, batch: Document) -> BatchRows:
    documents = read_rows(connection, BATCHED[batch["kind"]], items_of(batch), batch.get("run_id"))
    erasures = connection.scalars(select(erased_rows.c.id).filter_by(batch_id=batch["id"])).all()
    links = chain.links(connection, chain.entries_of(ERASED_ROWS, erasures)) if erasures else ()
    return BatchRows(documents, erased_items(e.document for e in links if e.document and e.intact))


def erased_items(erasures: Iterable[Document]) -> set[int]:
    ends = (part.split("-") for each in erasures for part in each["items"].split(","))
    return {item for first, last in ends for item in range(int(first), int(last) + 1)}


def by_batch(
    connection: Connection, kind: RecordKind, items: Iterable[int], run_id: int | None
) -> Iterator[tuple[int, int | None, list[int]]]:
    """The id and run of each batch that has some of these rows, and which it has."""
    found: dict[tuple[int, int | None], list[int]] = defaultdict(list)
    latest = select(*batches.c["id", "run_id", "first", "length"]).where(_of_kind(kind, run_id))
    latest, batch = latest.order_by(batches.c.first.desc()).limit(1), None
    for item in sorted(items):
        if batch is None or item >= batch.first + batch.length:
            batch = connection.execute(latest.where(batches.c.first <= item)).first()
        if batch is not None and item < batch.first + batch.length:
            found[batch.id, batch.run_id].append(item)
    return ((*batch, own) for batch, own in found.items())


def erase(
    connection: Connection, kind: RecordKind, items: Sequence[int], run_id: int | None
) -> None:
    for page in sliced(items, BATCH_ROWS):
        connection.execute(delete(kind.table).where(kind.among(page, run_id)))
    for batch_id, its_run, gone in by_batch(connection, kind, items, run_id):
        listed = ",".join(f"{e[0]}-{e[-1]}" for e in map(list, consecutive_groups(gone)))
        chain.add(connection, ERASED_ROWS, {"batch_id": batch_id, "items": listed}, its_run)


def has_erasures(connection: Connection, kind: RecordKind, run_id: int) -> bool:
    query = select(func.count()).select_from(erased_rows.join(batches))
    return bool(connection.scalar(query.where(_of_kind(kind, run_id))))


def _of_kind(kind: RecordKind, run_id: int | None) -> ColumnElement[bool]:
    own = batches.c.kind == kind.name
    return own & (batches.c.run_id == run_id) if kind.numbered_by_run else own
