"""Which decision each prediction is an audit of, and whether that audit is a what-if.

It is one unless its version made the decision. A model that was added again unchanged, as when
only the wording of its features is mended, still counts as the one that made it.
"""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Connection,
    Label,
    and_,
    case,
    func,
    select,
    true,
    type_coerce,
)
from sqlalchemy.sql.base import ReadOnlyColumnCollection

from auditor.store.decisions import KEPT, merged
from auditor.store.intakes import places
from auditor.store.tables.catalogue import models, runs
from auditor.store.tables.decisions import additions, decisions, intakes, spans
from auditor.store.tables.history import SAMPLES
from auditor.store.tables.results import predictions

_SAME_MODEL = ("digest", "fingerprint", "policy")
_maker = models.alias("maker")

Columns = Mapping[str, ColumnElement[Any]] | ReadOnlyColumnCollection[str, Column[Any]]


def is_made_in(own: Columns) -> ColumnElement[bool]:
    """Of a kept decision: whether its version made it, as `Decision.made_by` has it."""
    return own["decision"].is_not(None) & func.coalesce(own["replays"], true())


is_made = is_made_in(merged)

is_own_span = and_(
    spans.c.run_id == predictions.c.run_id, spans.c.first_row == predictions.c.row_number
)


def is_what_if_of(decision_id: ColumnElement[Any], replays: ColumnElement[Any]) -> Label[bool]:
    """Of a row that is joined to its run and model."""
    by_its_maker = (
        KEPT.with_only_columns(and_(is_made, *(_maker.c[n] == models.c[n] for n in _SAME_MODEL)))
        .join(_maker, _maker.c.id == merged["model_id"])
        .where(decisions.c.id == decision_id)
        .correlate_except(decisions, additions, _maker)
        .scalar_subquery()
    )
    is_real = func.coalesce(by_its_maker, replays, true())
    return type_coerce(case((is_real, False), else_=True), Boolean).label("what_if")


_own_decision = select(spans.c.first_decision).where(is_own_span).correlate(predictions)
what_if = is_what_if_of(_own_decision.scalar_subquery(), predictions.c.replays)
"""Of a prediction that is joined to its run and model."""


def what_ifs(connection: Connection, run_id: int) -> set[int]:
    """The ids of those predictions of a run."""
    query = select(predictions.c.id).select_from(predictions.join(runs).join(models))
    return set(connection.scalars(query.where(runs.c.id == run_id, what_if)))


def audited_decisions(connection: Connection, run_ids: Collection[int]) -> dict[int, int]:
    """By prediction."""
    query = select(predictions.c.id, spans.c.first_decision).where(is_own_span)
    return dict(connection.execute(query.where(predictions.c.run_id.in_(run_ids))).all())


def sample_weights(connection: Connection, name: str) -> dict[int, float]:
    """How many decisions each stands for, of those that only a run's sample has kept."""
    own = select(runs.c.id).join(models).where(models.c.name == name)
    passed_over = select(intakes.c.run_id).where(intakes.c.unsampled > 0)
    partial = own.where(runs.c.format.is_(None) | runs.c.id.in_(passed_over)).correlate(None)
    query = select(spans.c.first_decision, predictions.c.weight).where(is_own_span)
    query = query.where(predictions.c.run_id.in_(partial), predictions.c.weight > 1)
    weights = dict(connection.execute(query.order_by(predictions.c.id)).all())
    whole = set(connection.scalars(own.where(runs.c.id.not_in(partial), runs.c.id.in_(SAMPLES))))
    among_all = {each.decision_id for each in places(connection, weights) if each.run_id in whole}
    return {number: weight for number, weight in weights.items() if number not in among_all}


def is_what_if(connection: Connection, prediction_id: int) -> bool:
    query = select(what_if).select_from(predictions.join(runs).join(models))
    return bool(connection.scalar(query.where(predictions.c.id == prediction_id)))
