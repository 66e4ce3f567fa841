"""Questions whose every row is about one audited record."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Table, exists

from auditor.store.audits import what_if
from auditor.store.history.clauses import MODEL, Query, at_least, equal, of_predictions
from auditor.store.history.filters import Filters
from auditor.store.rows import all_but
from auditor.store.tables import results
from auditor.store.tables.history import dated_at
from auditor.store.tables.results import agreement, importances, predictions, scores, sent_reasons

_LEADING = (
    predictions.c.run_id,
    *MODEL,
    predictions.c.record_id,
    predictions.c.audited_at,
    dated_at.label("dated_at"),
    predictions.c.row_number,
    what_if,
)
_DECIDED = predictions.c["subject", "decision"]
_LATEST_FIRST = (dated_at.desc(), predictions.c.id.desc())
_SCORES = ("influence", "sufficiency", "necessity", "effect")
_DETAILS = (
    scores,
    sent_reasons,
    results.changes,
    results.changed_columns,
    results.feature_sets,
    results.rules,
    results.unseen_combinations,
    agreement,
    results.explanations,
    importances,
    results.neighbourhoods,
)


def latest_predictions(filters: Filters) -> Query:
    logged = predictions.c["decided_at", "logged_decision", "logged_score", "replays", "outcome"]
    columns = (*_DECIDED, predictions.c.score, *logged, *predictions.c["weight", "failure"])
    query = of_predictions(filters, *_LEADING, *columns).order_by(*_LATEST_FIRST)
    if filters.failed:
        query = query.where(predictions.c.failure.is_not(None))
    if filters.unseen:
        unseen = results.unseen_combinations.c.prediction_id
        query = query.where(exists().where(unseen == predictions.c.id))
    return query


def feature_scores(filters: Filters) -> Query:
    figures = (name + end for name in _SCORES for end in ("", "_low", "_high"))
    own = scores.c["feature", "value", "oddity", "side", *figures, "undefined", "reason_rank"]
    return (
        details(filters, scores, *_DECIDED, *own, predictions.c.weight)
        .where(
            *equal(scores.c.feature, filters.feature),
            *equal(scores.c.value, filters.value),
            *at_least(scores.c.reason_rank, 1 if filters.principal else None),
            *equal(scores.c.side, filters.side),
            *at_least(scores.c.influence, filters.min_influence),
            *at_least(scores.c.sufficiency, filters.min_sufficiency),
            *at_least(scores.c.necessity, filters.min_necessity),
            *at_least(scores.c.effect, filters.min_effect),
        )
        .order_by(*_LATEST_FIRST, scores.c.reason_rank.nulls_last(), scores.c.feature)
    )


def least_agreement(filters: Filters) -> Query:
    tau = agreement.c[f"tau_{filters.against or 'influence'}"]
    cell = agreement.c["explainer", "neighbourhood"]
    taus = agreement.c["tau_influence", "tau_sufficiency", "tau_necessity"]
    reversals = agreement.c["reversal_2", "reversal_4"]
    return (
        details(filters, agreement, *_DECIDED, *cell, *taus, *reversals)
        .where(agreement.c.group_size == 1, tau.is_not(None))
        .where(*equal(agreement.c.explainer, filters.explainer))
        .order_by(tau, agreement.c.prediction_id, *cell)
    )


def explanations(filters: Filters) -> Query:
    cell = importances.c["explainer", "neighbourhood"]
    own = importances.c["feature", "importance", "contribution"]
    return (
        details(filters, importances, *_DECIDED, *cell, *own)
        .where(*equal(importances.c.feature, filters.feature))
        .where(*equal(importances.c.explainer, filters.explainer))
        .order_by(*_LATEST_FIRST, *cell, importances.c.importance.desc(), importances.c.feature)
    )


def all_details(filters: Filters) -> Iterator[tuple[str, Query]]:
    """Each table that holds something about a prediction, by name, without its blobs."""
    more = predictions.c["reversal_2", "reversal_4", "sent_reversal_2", "sent_reversal_4", "inputs"]
    yield "predictions", latest_predictions(filters).add_columns(*more)
    for table in _DETAILS:
        query = details(filters, table, *all_but(table, ["prediction_id", "content"]))
        yield table.name, query.order_by(*_LATEST_FIRST, *table.primary_key)


def details(filters: Filters, table: Table, *columns: Any) -> Query:
    query = of_predictions(filters, *_LEADING, *columns)
    return query.join(table, table.c.prediction_id == predictions.c.id)
