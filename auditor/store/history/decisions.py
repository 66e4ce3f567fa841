"""Questions whose every row is a kept decision, audited or not."""

from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    and_,
    case,
    exists,
    func,
    or_,
    select,
    union_all,
)

from auditor.store.audits import Columns, is_made, is_made_in, is_own_span
from auditor.store.decisions import KEPT, input_names, merged, unpack_inputs
from auditor.store.history.clauses import Clauses, Query, at_least, at_most, equal, has_id
from auditor.store.history.filters import Filters
from auditor.store.ids import plain_id, same_id, same_or_near_id
from auditor.store.intakes import in_span
from auditor.store.tables.catalogue import models, runs
from auditor.store.tables.decisions import additions, decisions, spans
from auditor.store.tables.results import predictions

decided_on = func.coalesce(merged["decided_at"], runs.c.started_at)
"""What places a decision in a period: its time, or else when it was kept."""

_audited = exists().where(
    spans.c.first_decision == decisions.c.id, is_own_span, predictions.c.failure.is_(None)
)


def of_decisions(filters: Filters, *columns: Any) -> Query:
    """`columns` of the decisions that pass the filters. A version is the one that made them."""
    return (
        KEPT.with_only_columns(*columns)
        .join(models, models.c.id == merged["model_id"])
        .join(runs, runs.c.id == decisions.c.run_id)
        .where(
            *_passing(filters, merged, decided_on),
            *_might_be_in_period(filters),
            *_held_by(filters, decisions.c.id),
            *has_id(decisions.c.record_id, filters.record),
            *about(filters.subject),
        )
    )


def _passing(filters: Filters, own: Columns, when: ColumnElement[Any]) -> Clauses:
    """Without CASE, of which Postgres expects so few matches that it plans badly."""
    made, version, decision = is_made_in(own), filters.model_version, filters.decision
    happened = made & (own["decision"] == decision) | ~made & (own["logged_decision"] == decision)
    return [
        *equal(models.c.name, filters.model_name),
        *([made, models.c.version == version] if version else []),
        *([] if decision is None else [happened]),
        *at_least(when, filters.since),
        *at_most(when, filters.until),
    ]


def latest_decisions(filters: Filters) -> Query:
    """The last to be kept come first. Each shows what happened, and never a what-if."""
    return of_decisions(
        filters,
        decisions.c.id.label("decision_id"),
        models.c.name.label("model"),
        case((is_made, models.c.version)).label("version"),
        decisions.c.record_id,
        merged["subject"],
        decided_on.label("dated_at"),
        case((is_made, merged["decision"]), else_=merged["logged_decision"]).label("decision"),
        case((is_made, merged["score"])).label("score"),
        *(merged[name] for name in ("decided_at", "logged_decision", "logged_score", "replays")),
        *(merged[name] for name in ("reasons", "outcome")),
        _audited.label("audited"),
        decisions.c.run_id,
        *(merged[name] for name in ("segments", "inputs", "model_id")),
    ).order_by(decisions.c.id.desc())


def with_inputs(connection: Connection, rows: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
    """Rows of `latest_decisions`, with their inputs unpacked and by name."""
    names = input_names(connection, connection.scalars(select(models.c.id)).all())
    for row in rows:
        row["inputs"] = unpack_inputs(row["inputs"], names[row.pop("model_id")])
        yield row


def unaudited_count(connection: Connection, filters: Filters) -> int:
    return connection.scalar(of_decisions(filters, func.count()).where(~_audited)) or 0


def page(connection: Connection, filters: Filters) -> tuple[Query, int]:
    """The part of `latest_decisions` that `limit` and `offset` ask for, and the count of all."""
    total, ids = 0, list[int]()
    for part in _ids_in_parts(filters):
        own, found = part.selected_columns[0], part.subquery().c[0]
        count, last = connection.execute(select(func.count(), func.max(found))).one()
        total += count
        if count:
            latest = part.where(own <= last).order_by(own.desc())
            ids += connection.scalars(latest.limit(min(count, filters.end or count)))
    shown = sorted(ids, reverse=True)[filters.offset : filters.end]
    return latest_decisions(Filters()).where(decisions.c.id.in_(shown)), total


def _ids_in_parts(filters: Filters) -> Iterator[Query]:
    """Each table is read alone, since joining a million decisions to additions takes seconds."""
    if filters.given & {"record", "subject"}:
        yield of_decisions(filters, decisions.c.id)
    elif filters.given <= {"model", "run", "limit", "offset"} and not filters.model_version:
        yield from _ids_by_run(filters)
    else:
        later, own, added = additions.alias(), decisions.c, additions.c
        first = select(own.run_id).where(own.id == added.decision_id).scalar_subquery()
        yield _ids_in(filters, own.id, own.run_id).where(
            ~exists().where(later.c.decision_id == own.id)
        )
        yield _ids_in(filters, added.decision_id, first.correlate(additions)).where(
            ~exists().where(later.c.decision_id == added.decision_id, later.c.id > added.id)
        )


def _ids_in(filters: Filters, decision_id: Column[int], first_run: ColumnElement[int]) -> Query:
    """Of the rows of one table, each taken as all that is known of its decision."""
    table = decision_id.table
    kept_at = select(runs.c.started_at).where(runs.c.id == first_run).correlate(table)
    when = func.coalesce(table.c.decided_at, kept_at.scalar_subquery())
    query = select(decision_id).select_from(table.join(models))
    return query.where(*_passing(filters, table.c, when), *_held_by(filters, decision_id))


def near_ids(connection: Connection, record_id: str) -> list[str]:
    """The stored ids that are this one, but perhaps for letter case and leading zeros."""
    query = select(decisions.c.record_id).where(same_or_near_id(decisions.c.record_id, record_id))
    return sorted(set(map(plain_id, connection.scalars(query.distinct()))))


def audits_of(connection: Connection, decision_id: int) -> list[tuple[int, int]]:
    """The run and the row of each audit of a decision, the latest first."""
    query = select(*predictions.c["run_id", "row_number"]).where(is_own_span)
    query = query.where(spans.c.first_decision == decision_id).order_by(predictions.c.id.desc())
    return [(run_id, row) for run_id, row in connection.execute(query)]


def decision_ids(connection: Connection, filters: Filters) -> list[int]:
    return sorted(connection.scalars(of_decisions(filters, decisions.c.id)))


def _might_be_in_period(filters: Filters) -> Clauses:
    """A time, once stated, stays. So most rows are passed over before their additions are read."""
    time = decisions.c.decided_at
    within = [*at_least(time, filters.since), *at_most(time, filters.until)]
    return [or_(time.is_(None), and_(*within))] if within else []


def _ids_by_run(filters: Filters) -> Iterator[Query]:
    """By the run and the model's name alone: those that it kept, and those that it met again."""
    held = decisions.alias()
    query = select(held.c.id)
    if filters.model_name:
        versions = select(models.c.id).where(models.c.name == filters.model_name).correlate(None)
        query = query.where(held.c.model_id.in_(versions))
    yield query.where(*equal(held.c.run_id, filters.run))
    if filters.run is not None:
        again = query.join(spans, in_span(held.c.id)).where(held.c.run_id != filters.run)
        yield again.where(spans.c.run_id == filters.run).distinct()


def _held_by(filters: Filters, decision_id: ColumnElement[int]) -> Clauses:
    return [] if filters.run is None else [decision_id.in_(union_all(*_ids_by_run(filters)))]


def about(subject: str | None) -> Clauses:
    """The subject may have been added later."""
    if subject is None:
        return []
    own, added = decisions.alias(), additions.alias()
    naming = union_all(
        select(own.c.id).where(same_id(own.c.subject, subject)),
        select(added.c.decision_id).where(same_id(added.c.subject, subject)),
    )
    return [decisions.c.id.in_(naming)]
