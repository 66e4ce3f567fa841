"""Questions whose every row sums up many predictions."""

import math
from typing import Any

from sqlalchemy import ColumnElement, and_, case, exists, func, or_, select, type_coerce

from auditor.store.history.clauses import MODEL, Monday, Query, of_predictions
from auditor.store.history.filters import Filters
from auditor.store.rows import as_read
from auditor.store.tables.catalogue import models, runs
from auditor.store.tables.history import dated_at
from auditor.store.tables.results import predictions, rule_conditions, rules, scores
from auditor.store.types import Real


def trend(filters: Filters) -> Query:
    """One feature's mean scores, for each version and, unless `by` is version, for each week.

    Two methods choose reasons differently, so their predictions are not pooled.
    """
    method = as_read(runs.c.method)
    week = [] if filters.by == "version" else [Monday(dated_at).label("week")]
    is_reason = case((scores.c.reason_rank.is_(None), 0), else_=1)
    means = (
        of_predictions(
            filters,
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
        .where(scores.c.feature == filters.feature)
        .group_by(runs.c.model_id, *week, method)
        .subquery()
    )
    model_id, *figures = means.c
    weeks = [means.c.week] if week else []
    query = select(*MODEL, *figures).join_from(means, models, models.c.id == model_id)
    return query.order_by(models.c.name, *weeks, models.c.id, means.c.method)


def _weighted_mean(figure: ColumnElement[Any]) -> ColumnElement[float]:
    """A prediction for which the figure is undefined has no weight."""
    weight = predictions.c.weight
    total = func.sum(case((figure.is_not(None), weight)))
    return type_coerce(func.sum(figure * weight) / func.nullif(total, 0, type_=Real), Real)


def rules_seen(filters: Filters) -> Query:
    """Each distinct rule of each version, the most often found first."""
    rule = (rules.c.conditions, predictions.c.decision, runs.c.model_id)
    seen = (
        of_predictions(
            filters,
            *reversed(rule),
            func.max(rules.c.same_count).label("same_count"),
            func.max(rules.c.other_count).label("other_count"),
            func.count().label("predictions"),
            func.min(dated_at).label("first_seen"),
            func.max(dated_at).label("last_seen"),
        )
        .join(rules, rules.c.prediction_id == predictions.c.id)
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
