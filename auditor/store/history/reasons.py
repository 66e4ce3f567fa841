"""The reasons that were sent: those of audited records, and those of all other letters."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    case,
    cast,
    exists,
    func,
    literal,
    null,
    select,
    type_coerce,
    union_all,
)

from auditor.method.verdicts import MOST_REASONS, UNTRUE
from auditor.store.audits import is_what_if_of, what_if
from auditor.store.decisions import IS_LAST_ADDITION, KEPT, merged
from auditor.store.history.clauses import (
    MODEL,
    Clauses,
    Query,
    Unindexed,
    equal,
    has_id,
)
from auditor.store.history.decisions import about, decided_on
from auditor.store.history.filters import Filters
from auditor.store.history.listings import details
from auditor.store.tables.catalogue import models, runs
from auditor.store.tables.decisions import additions, decisions
from auditor.store.tables.history import dated_at
from auditor.store.tables.letters import letter_reasons, letters
from auditor.store.tables.results import predictions, scores, sent_reasons
from auditor.store.types import Integer, Real

_EARLIEST, _LATEST = (each.replace(tzinfo=UTC) for each in (datetime.min, datetime.max))
_is_what_if = is_what_if_of(letter_reasons.c.decision_id, letter_reasons.c.replays)


def reasons_sent(filters: Filters) -> Query:
    """The audited first, by date; then the other letters, the last to be kept first.

    Each part is cut to the page in an order that an index gives, so that neither is sorted whole.
    """
    sampled = _of_sample(filters).add_columns(predictions.c.id.label("place"))
    others = of_letters(filters).add_columns(decisions.c.id.label("place"))
    parts = (select(each.limit(filters.end).subquery()) for each in (sampled, others))
    both = union_all(*parts).subquery()
    shown = (each for each in both.c if each.name != "place")
    unaudited = both.c.row_number.is_(None)
    order = unaudited, case((~unaudited, both.c.dated_at)).desc(), both.c.place.desc()
    return select(*shown).order_by(*order, both.c.run_id.desc(), both.c.rank)


def count(connection: Connection, filters: Filters) -> int:
    parts = _of_sample(filters), _letters(filters)
    counts = (each.with_only_columns(func.count()) for each in parts)
    return sum(connection.scalar(each.order_by(None)) or 0 for each in counts)


def _of_sample(filters: Filters) -> Query:
    accounted_for = exists().where(letters.c.run_id == predictions.c.run_id)
    principal = _principal(1)
    for rank in range(2, MOST_REASONS + 1):
        principal += func.coalesce("; " + _principal(rank), "")
    query = details(
        filters,
        sent_reasons,
        *predictions.c["subject", "decision"],
        *sent_reasons.c["reason", "feature", "verdict"],
        predictions.c.replays,
        case((accounted_for, literal(1.0, Real)), else_=predictions.c.weight).label("weight"),
        sent_reasons.c.rank,
        principal.label("principal_reasons"),
    )
    query = query.where(*_matching(filters, sent_reasons, what_if))
    return query.order_by(dated_at.desc(), predictions.c.id.desc(), sent_reasons.c.rank)


def _principal(rank: int) -> ColumnElement[Any]:
    own = select(scores.c.feature).where(scores.c.prediction_id == predictions.c.id)
    return own.where(scores.c.reason_rank == rank).scalar_subquery()


def of_letters(filters: Filters) -> Query:
    """With the same columns. They have no `row_number`, since there is no audit to look up."""
    own = letter_reasons.c
    columns = (
        own.run_id,
        *MODEL,
        decisions.c.record_id,
        runs.c.started_at.label("audited_at"),
        decided_on.label("dated_at"),
        cast(null(), Integer).label("row_number"),
        _is_what_if,
        merged["subject"],
        *own["decision", "reason", "feature", "verdict", "replays"],
        literal(1.0, Real).label("weight"),
        *own["rank", "principal_reasons"],
    )
    return (
        _letters(filters)
        .with_only_columns(*columns)
        .join(decisions, decisions.c.id == own.decision_id)
        .outerjoin(additions, IS_LAST_ADDITION)
        .order_by(own.decision_id.desc(), own.run_id.desc(), own.rank)
    )


def _letters(filters: Filters) -> Query:
    """A letter's decision is looked up only if a filter needs it, and not for each reason."""
    own, run_id = letter_reasons.c, type_coerce(Unindexed(letter_reasons.c.run_id), Integer)
    kept = KEPT.with_only_columns(decisions.c.id).correlate_except(decisions, additions)
    whose = [*has_id(decisions.c.record_id, filters.record), *about(filters.subject)]
    when = (
        kept.with_only_columns(decided_on)
        .where(decisions.c.id == own.decision_id)
        .scalar_subquery()
    )
    period = filters.since or _EARLIEST, filters.until or _LATEST
    return (
        select(own.run_id)
        .select_from(letter_reasons)
        .join(runs, runs.c.id == run_id)
        .join(models, models.c.id == runs.c.model_id)
        .where(
            *equal(models.c.name, filters.model_name),
            *equal(models.c.version, filters.model_version),
            *equal(run_id, filters.run),
            *([own.decision_id.in_(kept.where(*whose))] if whose else []),
            *equal(own.decision, filters.decision),
            *([when.between(*period)] if filters.since or filters.until else []),
            *([_is_what_if] if filters.what_if else []),
            *_matching(filters, letter_reasons, _is_what_if),
        )
    )


def _matching(filters: Filters, table: Any, is_what_if: ColumnElement[bool]) -> Clauses:
    """Only the version that made a decision can show its reasons untrue, as findings count them."""
    untrue = filters.verdict == "untrue"
    has_verdict: ColumnElement[bool] = table.c.verdict.in_(UNTRUE if untrue else [filters.verdict])
    if untrue and not filters.what_if:  # In this order, since the second test is the slow one.
        has_verdict = case((has_verdict, ~is_what_if), else_=False)
    return [
        *equal(table.c.feature, filters.feature),
        *equal(table.c.reason, filters.reason),
        *([has_verdict] if filters.verdict else []),
    ]
