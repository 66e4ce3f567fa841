"""Writing predictions, and reading them back one at a time or by the run."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING, NamedTuple

from sqlalchemy import Connection, func, select

from auditor.data.features import Term
from auditor.display import listed
from auditor.errors import NotFoundError
from auditor.store import chain, decisions
from auditor.store.audits import what_if
from auditor.store.documents import PREDICTION
from auditor.store.ids import same_id
from auditor.store.models import find_model, get_model
from auditor.store.records import StoredModel, StoredRun
from auditor.store.results import Prediction
from auditor.store.rows import (
    all_but,
    frame,
    insert_columns,
    insert_rows,
    parse,
    records,
    values_of,
)
from auditor.store.tables.catalogue import models, runs
from auditor.store.tables.history import SAMPLES
from auditor.store.tables.results import DETAILS, predictions, rule_conditions, rules

if TYPE_CHECKING:
    import pandas as pd


class ExclusiveRule(NamedTuple):
    decision: str
    terms: list[Term]


def insert_predictions(connection: Connection, run: StoredRun, batch: Sequence[Prediction]) -> None:
    numbered = dict(enumerate(batch, start=chain.next_id(connection, PREDICTION)))
    own = [
        values_of(each, predictions) | {"id": number, "run_id": run.id}
        for number, each in numbered.items()
    ]
    insert_rows(connection, predictions, own)
    for name, table in DETAILS.items():
        rows = [(number, *row) for number, each in numbered.items() for row in getattr(each, name)]
        if rows:
            insert_columns(connection, table, zip(*rows, strict=True))
    chain.seal(connection, PREDICTION, list(numbered), run.id)


def stored_row_numbers(connection: Connection, run: StoredRun) -> set[int]:
    query = select(predictions.c.row_number).where(predictions.c.run_id == run.id)
    return set(connection.scalars(query))


def holds_row(connection: Connection, run: StoredRun, row_number: int) -> bool:
    own = select(predictions.c.id).filter_by(run_id=run.id, row_number=row_number)
    return connection.scalar(own) is not None


def audited_rows(connection: Connection, run: StoredRun) -> int:
    own = (predictions.c.run_id == run.id) & predictions.c.failure.is_(None)
    return connection.scalar(select(func.count()).where(own)) or 0


def last_audited_at(connection: Connection, run: StoredRun) -> datetime | None:
    latest = select(func.max(predictions.c.audited_at)).where(predictions.c.run_id == run.id)
    found: datetime | None = connection.scalar(latest)
    return found


def decided_rows(connection: Connection, run: StoredRun) -> list[Prediction]:
    """Those that the model decided, without their details."""
    query = select(predictions).filter_by(run_id=run.id).where(predictions.c.decision.is_not(None))
    return records(connection, Prediction, query)


def get_prediction(connection: Connection, prediction_id: int) -> Prediction:
    found = connection.execute(select(predictions).filter_by(id=prediction_id)).first()
    if not found:
        raise NotFoundError(f"There is no prediction {prediction_id}.")
    values = found._asdict()
    for name, table in DETAILS.items():
        own = select(table).filter_by(prediction_id=prediction_id).order_by(*table.primary_key)
        values[name] = [row[1:] for row in connection.execute(own)]
    return parse(Prediction, values)


def model_of(connection: Connection, prediction_id: int) -> StoredModel:
    own = select(runs.c.model_id).join(predictions).where(predictions.c.id == prediction_id)
    return get_model(connection, connection.execute(own).scalar_one())


def find_prediction(
    connection: Connection, title: str, record_id: object, run: int | None, row: int | None = None
) -> int:
    """A record's latest audit by a version that made its decision, or else its latest what-if."""
    name, version = find_model(connection, title).name, title.partition("@")[2]
    query = (
        select(predictions.c.id, predictions.c.run_id, predictions.c.row_number)
        .select_from(predictions.join(runs).join(models))
        .where(models.c.name == name, same_id(predictions.c.record_id, record_id))
        .order_by(what_if, models.c.id.desc(), runs.c.id.desc(), predictions.c.row_number)
    )
    narrower = {models.c.version: version or None, runs.c.id: run, predictions.c.row_number: row}
    found = connection.execute(
        query.where(*(c == v for c, v in narrower.items() if v is not None))
    ).all()
    if not found:
        where = title if run is None else f"run {run} of {title}"
        source = "" if decisions.of_record(connection, name, record_id) else " TABLE"
        raise NotFoundError(
            f"That record was not audited in {where}, and "
            f"{'no decision with its id is' if source else 'its decision is'} kept; "
            f"`auditor run {title}{source} --only ID` audits it."
        )
    twins = [str(each.row_number) for each in found if each.run_id == found[0].run_id]
    if len(twins) > 1:
        raise NotFoundError(f"Rows {listed(twins)} share the id; choose with --row.")
    return int(found[0].id)


def run_predictions(
    connection: Connection, run: StoredRun, *, inputs: bool = False
) -> "pd.DataFrame":
    """A run's rows of `predictions`, indexed by id, in the order in which they were audited."""
    query = select(*all_but(predictions, [] if inputs else ["inputs", "rule_search"]))
    query = query.where(predictions.c.run_id == run.id).order_by(predictions.c.id)
    return frame(connection, query).set_index("id")


def run_details(connection: Connection, run: StoredRun, name: str) -> "pd.DataFrame":
    """A run's rows of one detail table, without blobs."""
    table = DETAILS[name]
    query = select(*all_but(table, ["content"])).join(predictions)
    return frame(
        connection, query.where(predictions.c.run_id == run.id).order_by(*table.primary_key)
    )


def exclusive_rules(connection: Connection, model: StoredModel, limit: int) -> list[ExclusiveRule]:
    """The best supported of a model's reliable, exclusive rules from its last ten runs."""
    recent = select(runs.c.id).where(runs.c.model_id == model.id, runs.c.status == "complete")
    recent = recent.where(runs.c.id.in_(SAMPLES))
    best = (
        select(
            rules.c.conditions,
            predictions.c.decision,
            func.min(rules.c.prediction_id * 1000 + rules.c.rank).label("place"),
        )
        .join(predictions)
        .where(predictions.c.run_id.in_(recent.order_by(runs.c.id.desc()).limit(10)))
        .where(rules.c.reliable, rules.c.other_count == 0)
        .group_by(rules.c.conditions, predictions.c.decision)
        .order_by(func.max(rules.c.same_count).desc(), "place")
    )
    found, terms = [], select(*rule_conditions.c[*Term._fields])
    for _, decision, place in connection.execute(best.limit(limit)).all():
        owner, rank = divmod(int(place), 1000)
        own = connection.execute(terms.filter_by(prediction_id=owner, rank=rank))
        found.append(ExclusiveRule(decision, [Term(*each) for each in own]))
    return found
