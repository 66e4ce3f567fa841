"""Questions whose every row is a kept decision, audited or not."""

from collections.abc import Iterable, Iterator
from typing import Any

from sqlalchemy import Connection, and_, case, exists, func, or_, select, union_all

from auditor.store.audits import is_made, is_own_span
from auditor.store.decisions import KEPT, input_names, merged, of_model, unpack_inputs
from auditor.store.history.clauses import Clauses, Query, at_least, at_most, equal, has_id
from auditor.store.history.filters import Filters
from auditor.store.ids import plain_id, same_id, same_or_near_id
from auditor.store.tables.catalogue import models, runs
from auditor.store.tables.decisions import additions, decisions, spans
from auditor.store.tables.results import predictions

decided_on = func.coalesce(merged["decided_at"], runs.c.started_at)
"""What places a decision in a period: its time, or else when it was kept."""

_version = case((is_made, models.c.version))
_happened = case((is_made, merged["decision"]), else_=merged["logged_decision"])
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
            *equal(models.c.name, filters.model_name),
            *equal(_version, filters.model_version),
            *_might_be_in_period(filters),
            *_held_by(filters.run),
            *has_id(decisions.c.record_id, filters.record),
            *about(filters.subject),
            *equal(_happened, filters.decision),
            *at_least(decided_on, filters.since),
            *at_most(decided_on, filters.until),
        )
    )


def latest_decisions(filters: Filters) -> Query:
    """The last to be kept come first. Each shows what happened, and never a what-if."""
    return of_decisions(
        filters,
        decisions.c.id.label("decision_id"),
        models.c.name.label("model"),
        _version.label("version"),
        decisions.c.record_id,
        merged["subject"],
        decided_on.label("dated_at"),
        _happened.label("decision"),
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


def count(connection: Connection, filters: Filters, before: int | None) -> int:
    """Of those that were kept `before` the decision with this id, or of all."""
    earlier = [decisions.c.id < before] if before else []
    return connection.scalar(of_decisions(filters, func.count()).where(*earlier)) or 0


def kept_count(connection: Connection, name: str | None) -> int:
    query = select(func.count()).select_from(decisions)
    return connection.scalar(query.where(of_model(name)) if name else query) or 0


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


def _held_by(run_id: int | None) -> Clauses:
    if run_id is None:
        return []
    held, first = decisions.alias(), spans.c.first_decision
    within = held.c.id.between(first, first + spans.c.length - 1)
    return [decisions.c.id.in_(select(held.c.id).where(spans.c.run_id == run_id, within))]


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
