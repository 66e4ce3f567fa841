"""Questions whose every row sums up many predictions."""

import math
from typing import Any

from sqlalchemy import ColumnElement, and_, case, exists, func, or_, select, true, type_coerce

from auditor.store.audits import is_own_span, what_if
from auditor.store.decisions import KEPT, merged
from auditor.store.history.clauses import MODEL, Monday, Query, at_least, at_most, of_predictions
from auditor.store.history.filters import Filters
from auditor.store.rows import as_read
from auditor.store.tables.catalogue import models, runs
from auditor.store.tables.decisions import decisions, spans
from auditor.store.tables.history import SAMPLES, dated_at
from auditor.store.tables.results import predictions, rule_conditions, rules, scores
from auditor.store.types import Real

_DECISION = func.coalesce(spans.c.first_decision, -predictions.c.id)
"""What two audits of one decision share."""

_kept_time = (
    KEPT.with_only_columns(merged["decided_at"])
    .join(spans, spans.c.first_decision == decisions.c.id)
    .where(is_own_span)
    .correlate(predictions)
    .scalar_subquery()
)
_DECIDED_ON = func.coalesce(predictions.c.decided_at, _kept_time, predictions.c.audited_at)
"""Another run may have given the time that this audit's table lacked."""


def trend(filters: Filters) -> Query:
    """One feature's mean scores, for each version and, unless `by` is version, for each week.

    Two methods choose reasons differently, so their predictions are not pooled. Each decision
    counts once, by its latest audit in a sample; and what-ifs count only when they are asked for.
    """
    method = as_read(runs.c.method)
    week = [] if filters.by == "version" else [Monday(_DECIDED_ON).label("week")]
    is_reason = case((scores.c.reason_rank.is_(None), 0), else_=1)
    latest = (
        _in_samples(filters, func.max(predictions.c.id))
        .where(true() if filters.what_if else ~what_if)
        .group_by(runs.c.model_id, method, _DECISION)
    )
    means = (
        of_predictions(
            Filters(),
            runs.c.model_id,
            *week,
            method,
            func.count().label("predictions"),
            _weighted_mean(is_reason).label("reason_share"),
            *(
                _weighted_mean(c).label(c.name)
                for c in scores.c["influence", "sufficiency", "necessity", "effect"]
            ),
        )
        .join(scores, scores.c.prediction_id == predictions.c.id)
        .where(scores.c.feature == filters.feature, predictions.c.id.in_(latest.correlate(None)))
        .group_by(runs.c.model_id, *week, method)
        .subquery()
    )
    model_id, *figures = means.c
    weeks = [means.c.week] if week else []
    query = select(*MODEL, *figures).join_from(means, models, models.c.id == model_id)
    return query.order_by(models.c.name, *weeks, models.c.id, means.c.method)


def any_what_if(filters: Filters) -> Query:
    """A row if a trend leaves some out."""
    return _in_samples(filters, predictions.c.id).where(what_if).limit(1)


def _in_samples(filters: Filters, *columns: Any) -> Query:
    undated = filters.model_copy(update={"since": None, "until": None})
    query = of_predictions(undated, *columns).outerjoin(spans, is_own_span)
    query = query.where(*at_least(_DECIDED_ON, filters.since), *at_most(_DECIDED_ON, filters.until))
    return query.where(predictions.c.failure.is_(None), runs.c.id.in_(SAMPLES))


def _weighted_mean(figure: ColumnElement[Any]) -> ColumnElement[float]:
    """A prediction for which the figure is undefined has no weight."""
    weight = predictions.c.weight
    total = func.sum(case((figure.is_not(None), weight)))
    return type_coerce(func.sum(figure * weight) / func.nullif(total, 0, type_=Real), Real)


def rules_seen(filters: Filters) -> Query:
    """Each distinct rule of each version, first those that were found for the most decisions."""
    rule = (rules.c.conditions, predictions.c.decision, runs.c.model_id)
    seen = (
        of_predictions(
            filters,
            *reversed(rule),
            func.max(rules.c.same_count).label("same_count"),
            func.max(rules.c.other_count).label("other_count"),
            func.count(_DECISION.distinct()).label("predictions"),
            func.min(dated_at).label("first_seen"),
            func.max(dated_at).label("last_seen"),
        )
        .join(rules, rules.c.prediction_id == predictions.c.id)
        .outerjoin(spans, is_own_span)
        .group_by(*rule)
    )
    if not filters.unreliable:
        seen = seen.where(rules.c.reliable)
    if filters.feature is not None:
        seen = seen.where(_mentions(filters.feature, filters.value))
    found = seen.subquery()
    model_id, *columns = found.c
    query = select(*MODEL, *columns).join_from(found, models, models.c.id == model_id)
    return query.order_by(found.c.predictions.desc(), model_id, *found.c["conditions", "decision"])


def _mentions(feature: str, value: str | None) -> ColumnElement[bool]:
    condition = rule_conditions.c
    return exists().where(
        condition.prediction_id == rules.c.prediction_id,
        condition.rank == rules.c.rank,
        condition.feature == feature,
        *([] if value is None else [_admits(value)]),
    )


def _admits(value: str) -> ColumnElement[bool]:
    """Whether a condition names this value, or is a range that holds it."""
    named = rule_conditions.c.value == value
    try:
        number = float(value)
    except ValueError:
        return named
    low, high = rule_conditions.c["low", "high"]
    within = and_(
        or_(low.is_not(None), high.is_not(None)),
        func.coalesce(low, -math.inf) <= number,
        func.coalesce(high, math.inf) >= number,
    )
    return or_(named, within)
