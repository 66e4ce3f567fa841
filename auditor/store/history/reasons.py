"""The reasons that were sent: those of audited records, and those of all other letters."""

from typing import Any

from sqlalchemy import (
    ColumnElement,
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
from auditor.store.decisions import KEPT, merged
from auditor.store.history.clauses import (
    MODEL,
    Clauses,
    Query,
    Unindexed,
    at_least,
    at_most,
    equal,
    has_id,
)
from auditor.store.history.decisions import about
from auditor.store.history.filters import Filters
from auditor.store.history.listings import details
from auditor.store.tables.catalogue import models, runs
from auditor.store.tables.decisions import decisions
from auditor.store.tables.history import dated_at
from auditor.store.tables.letters import letter_reasons, letters
from auditor.store.tables.results import predictions, scores, sent_reasons
from auditor.store.types import Integer, Real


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
    own, when = letter_reasons.c, func.coalesce(merged["decided_at"], runs.c.started_at)
    is_what_if = is_what_if_of(own.decision_id, own.replays)
    run_id = type_coerce(Unindexed(own.run_id), Integer)
    query = KEPT.with_only_columns(
        own.run_id,
        *MODEL,
        decisions.c.record_id,
        runs.c.started_at.label("audited_at"),
        when.label("dated_at"),
        cast(null(), Integer).label("row_number"),
        is_what_if,
        merged["subject"],
        *own["decision", "reason", "feature", "verdict", "replays"],
        literal(1.0, Real).label("weight"),
        *own["rank", "principal_reasons"],
    )
    return (
        query.join(letter_reasons, own.decision_id == decisions.c.id)
        .join(runs, runs.c.id == run_id)
        .join(models, models.c.id == runs.c.model_id)
        .where(
            *equal(models.c.name, filters.model_name),
            *equal(models.c.version, filters.model_version),
            *equal(run_id, filters.run),
            *has_id(decisions.c.record_id, filters.record),
            *about(filters.subject),
            *equal(own.decision, filters.decision),
            *at_least(when, filters.since),
            *at_most(when, filters.until),
            *([is_what_if] if filters.what_if else []),
            *_matching(filters, letter_reasons, is_what_if),
        )
        .order_by(own.decision_id.desc(), own.run_id.desc(), own.rank)
    )


def _matching(filters: Filters, table: Any, is_what_if: ColumnElement[bool]) -> Clauses:
    """Only the version that made a decision can show its reasons untrue, as findings count them."""
    untrue = filters.verdict == "untrue"
    verdicts = UNTRUE if untrue else [filters.verdict]
    return [
        *equal(table.c.feature, filters.feature),
        *equal(table.c.reason, filters.reason),
        *([table.c.verdict.in_(verdicts)] if filters.verdict else []),
        *([~is_what_if] if untrue and not filters.what_if else []),
    ]
