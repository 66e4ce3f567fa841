"""Keeping each decision once, and reading it back with all that was added to it."""

import json
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import msgpack
from more_itertools import chunked
from sqlalchemy import ARRAY, ColumnElement, Connection, any_, func, literal, select, union_all

from auditor.errors import StoreError
from auditor.store import batches
from auditor.store.batches import BATCH_ROWS
from auditor.store.documents import ADDITION, DECISION
from auditor.store.identity import SAME_TIME, Decision, Status, completed, match
from auditor.store.ids import Match, same_id, search_key
from auditor.store.results import Inputs, Prediction
from auditor.store.rows import Values
from auditor.store.tables.catalogue import models
from auditor.store.tables.decisions import additions, decisions, spans
from auditor.store.types import DAMAGED, Text

_earlier = additions.alias("earlier")
_LAST_ADDITION = select(func.max(_earlier.c.id)).where(_earlier.c.decision_id == decisions.c.id)

merged: dict[str, ColumnElement[Any]] = {
    name: func.coalesce(additions.c[name], decisions.c[name]).label(name)
    if name in additions.c and name != "id"
    else decisions.c[name]
    for name in Decision._fields
}
"""Each field of a decision, as its last addition leaves it."""

IS_LAST_ADDITION = additions.c.id == _LAST_ADDITION.scalar_subquery()
KEPT = select(*merged.values()).select_from(decisions.outerjoin(additions, IS_LAST_ADDITION))


class Matched(NamedTuple):
    """What an offered row turned out to be."""

    status: Status
    decision_id: int
    """For a row that was not kept before, the id that it gets."""
    adds: bool
    """Whether it states something that the decision lacked."""


def read(connection: Connection, *where: ColumnElement[bool]) -> list[Decision]:
    """In the order in which they were kept."""
    rows = connection.execute(KEPT.where(*where)).all()
    names = input_names(connection, {row.model_id for row in rows})
    found = (
        Decision(record_id, numbered, model_id, unpack_inputs(inputs, names[model_id]), *rest)
        for record_id, numbered, model_id, inputs, *rest in rows
    )
    return sorted(found, key=lambda each: each.id)


def input_names(connection: Connection, model_ids: Collection[int]) -> dict[int, list[str]]:
    query = select(*models.c["id", "inputs"]).where(models.c.id.in_(model_ids))
    return {number: [each["name"] for each in own] for number, own in connection.execute(query)}


def model_names(connection: Connection, found: Iterable[Decision]) -> dict[int, str]:
    """By the `model_id` of each."""
    own = models.c.id.in_({each.model_id for each in found})
    return dict(connection.execute(select(*models.c["id", "name"]).where(own)).all())


def unpack_inputs(packed: bytes, names: Sequence[str]) -> Inputs:
    try:
        return dict(zip(names, msgpack.unpackb(packed), strict=True))
    except (TypeError, ValueError):
        raise StoreError(DAMAGED) from None  # The cause may quote the value.


def get(connection: Connection, ids: Iterable[int]) -> list[Decision]:
    """Those that have not been erased."""
    pages = chunked(sorted(set(ids)), BATCH_ROWS)
    return [each for page in pages for each in read(connection, decisions.c.id.in_(page))]


def of_model(name: str) -> ColumnElement[bool]:
    return decisions.c.model_id.in_(select(models.c.id).where(models.c.name == name))


def of_person(
    connection: Connection,
    subject: str | None = None,
    record_id: str | None = None,
    match: Match = same_id,
) -> list[Decision]:
    """Of every model."""
    where = [] if record_id is None else [match(decisions.c.record_id, record_id)]
    if subject is not None:
        own, added = decisions.alias(), additions.alias()
        naming = union_all(
            select(own.c.id).where(match(own.c.subject, subject)),
            select(added.c.decision_id).where(match(added.c.subject, subject)),
        )
        where.append(decisions.c.id.in_(connection.scalars(naming).all()))
    return read(connection, *where)


def of_record(connection: Connection, name: str, record_id: object) -> list[Decision]:
    return read(connection, of_model(name), same_id(decisions.c.record_id, record_id))


def of_prediction(connection: Connection, prediction: Prediction) -> Decision | None:
    own = select(spans.c.first_decision).filter_by(run_id=prediction.run_id)
    found = get(connection, connection.scalars(own.filter_by(first_row=prediction.row_number)))
    return found[0] if found else None


def candidates(
    connection: Connection, name: str, rows: Sequence[Decision]
) -> dict[tuple[bool, str], list[Decision]]:
    """By key, the model's decisions that any of these rows could be, or conflict with.

    Where the rows have times, a record's decisions of other days are not even read.
    """
    found = defaultdict(list)
    timed, untimed = [r for r in rows if r.decided_at], [r for r in rows if not r.decided_at]
    searches = [[has_id_among(connection, (r.record_id for r in untimed))]] if untimed else []
    if times := [row.decided_at for row in timed if row.decided_at]:
        named, time = has_id_among(connection, (r.record_id for r in timed)), decisions.c.decided_at
        near = time.between(min(times) - SAME_TIME, max(times) + SAME_TIME)
        searches += [[named, near], [named, time.is_(None)]]
    kept = {e.id: e for where in searches for e in read(connection, of_model(name), *where)}
    for _, each in sorted(kept.items()):
        found[each.key].append(each)
    return found


def has_id_among(
    connection: Connection,
    record_ids: Iterable[str],
    column: ColumnElement[str] = decisions.c.record_id,
) -> ColumnElement[bool]:
    """The database makes the keys, since each kind has its own idea of letter case."""
    ids, stored = list(set(record_ids)), search_key(column)
    if connection.dialect.name == "sqlite":
        listed = func.json_each(json.dumps(ids)).table_valued("value")
        return stored.in_(select(search_key(listed.c.value)))
    given = func.unnest(literal(ids, ARRAY(Text.impl))).column_valued()
    # With IN, a planner that has no statistics yet would read the whole table.
    return stored == any_(func.array(select(search_key(given)).scalar_subquery()))


def sort_out(
    connection: Connection, name: str, rows: Sequence[Decision]
) -> tuple[list[Matched], list[Decision], list[Decision]]:
    """What each row is; the decisions that are not kept yet; and those that they add to."""
    kin, first_id = candidates(connection, name, rows), batches.next_item(connection, DECISION)
    matched, fresh, grown = [], dict[int, Decision](), dict[int, Decision]()
    for row in rows:
        kept = kin[row.key]
        status, place = match(row, kept)
        if status != "already kept":
            kept.append(row._replace(id=first_id + len(fresh)))
            fresh[kept[place].id], adds = kept[place], False
        elif adds := (fuller := completed(kept[place], row)) is not kept[place]:
            (fresh if fuller.id in fresh else grown)[fuller.id] = kept[place] = fuller
        matched.append(Matched(status, kept[place].id, adds))
    return matched, list(fresh.values()), list(grown.values())


def keep(connection: Connection, name: str, rows: Sequence[Decision], run_id: int) -> list[Matched]:
    """At most `BATCH_ROWS` rows of the model with this name."""
    matched, fresh, grown = sort_out(connection, name, rows)
    values = [_values(each) | {"run_id": run_id} for each in fresh]
    batches.add(connection, DECISION, values, run_id)
    _add(connection, grown, run_id)
    return matched


def complete(connection: Connection, name: str, rows: Sequence[Decision]) -> int:
    """Store what rows add to decisions that are kept, and keep no other. Returns how many grew."""
    grown = sort_out(connection, name, rows)[2]
    _add(connection, grown, None)
    return len(grown)


def add_outcomes(connection: Connection, outcomes: Mapping[int, str]) -> int:
    """By decision. Each replaces any earlier outcome. Returns how many were news."""
    changed = [each for each in get(connection, outcomes) if each.outcome != outcomes[each.id]]
    for page in chunked(changed, BATCH_ROWS):
        _add(connection, [each._replace(outcome=outcomes[each.id]) for each in page], None)
    return len(changed)


def _add(connection: Connection, grown: Sequence[Decision], run_id: int | None) -> None:
    if grown:
        batches.add(connection, ADDITION, list(_additions(connection, grown)), run_id)


def _additions(connection: Connection, grown: Sequence[Decision]) -> Iterator[Values]:
    own = select(*decisions.c["id", "model_id"]).where(decisions.c.id.in_([e.id for e in grown]))
    first_versions: dict[int, int] = dict(connection.execute(own).all())
    for each in grown:
        values = {name: value for name, value in _values(each).items() if name in additions.c}
        if each.model_id == first_versions[each.id]:
            values["inputs"] = None
        yield values | {"decision_id": each.id}


def _values(decision: Decision) -> Values:
    return decision._asdict() | {"inputs": msgpack.packb(list(decision.inputs.values()))}


def next_addition(connection: Connection) -> int:
    return batches.next_item(connection, ADDITION)


def addition_ids(connection: Connection, ids: Iterable[int]) -> list[int]:
    query = select(additions.c.id)
    return sorted(
        number
        for page in chunked(ids, BATCH_ROWS)
        for number in connection.scalars(query.where(additions.c.decision_id.in_(page)))
    )
