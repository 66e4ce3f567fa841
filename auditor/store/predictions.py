"""Writing predictions, and reading them back one at a time or by the run."""

from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING

from sqlalchemy import Connection, func, insert, select

from auditor.display import listed
from auditor.errors import NotFoundError
from auditor.store import chain
from auditor.store.documents import PREDICTION
from auditor.store.ids import same_id
from auditor.store.models import find_model
from auditor.store.reading import all_but, frame, rows
from auditor.store.records import Fields, Prediction, StoredModel, StoredRun
from auditor.store.tables.catalogue import models, runs
from auditor.store.tables.results import DETAILS, predictions, rule_conditions, rules

if TYPE_CHECKING:
    import pandas as pd

_BLANK = dict.fromkeys(column.name for column in all_but(predictions, ["id"]))


def insert_predictions(connection: Connection, run: StoredRun, batch: Sequence[Prediction]) -> None:
    if not batch:
        return
    first = chain.next_id(connection, PREDICTION)
    ids = range(first, first + len(batch))
    own = [
        _BLANK | each.fields | {"id": number, "run_id": run.id}
        for number, each in zip(ids, batch, strict=True)
    ]
    connection.execute(insert(predictions), own)
    for name, table in DETAILS.items():
        details = [
            {"prediction_id": owner, **row}
            for owner, each in zip(ids, batch, strict=True)
            for row in each.details.get(name, ())
        ]
        if details:
            connection.execute(insert(table), details)
    chain.seal(connection, PREDICTION, ids, run.id)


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


def audited_inputs(connection: Connection, run: StoredRun) -> list[Fields]:
    """The `row_number`, `record_id`, `subject` and `inputs` of each row that the model decided."""
    query = select(*predictions.c["row_number", "record_id", "subject", "inputs"])
    decided = predictions.c.decision.is_not(None)
    return rows(connection, query.where(predictions.c.run_id == run.id, decided))


def get_prediction(connection: Connection, prediction_id: int) -> Prediction:
    found = rows(connection, select(predictions).where(predictions.c.id == prediction_id))
    if not found:
        raise NotFoundError(f"There is no prediction {prediction_id}.")
    details = {
        name: rows(
            connection,
            select(*all_but(table, ["prediction_id"]))
            .where(table.c.prediction_id == prediction_id)
            .order_by(*table.primary_key),
        )
        for name, table in DETAILS.items()
    }
    return Prediction(found[0], details)


def find_prediction(
    connection: Connection, title: str, record_id: object, run: int | None, row: int | None = None
) -> int:
    """A record's latest audit by the latest version that has one, unless either is named."""
    name, version = find_model(connection, title).name, title.partition("@")[2]
    query = (
        select(predictions.c.id, predictions.c.run_id, predictions.c.row_number)
        .select_from(predictions.join(runs).join(models))
        .where(models.c.name == name, same_id(predictions.c.record_id, record_id))
        .order_by(models.c.id.desc(), runs.c.id.desc(), predictions.c.row_number)
    )
    narrower = {models.c.version: version or None, runs.c.id: run, predictions.c.row_number: row}
    found = connection.execute(
        query.where(*(c == v for c, v in narrower.items() if v is not None))
    ).all()
    if not found:
        where = title if run is None else f"run {run} of {title}"
        raise NotFoundError(
            f"That record was not audited in {where}; `auditor run --only` audits it."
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


def exclusive_rules(connection: Connection, model: StoredModel, limit: int) -> list[Fields]:
    """The best supported of a model's reliable, exclusive rules from its last ten runs."""
    recent = select(runs.c.id).where(runs.c.model_id == model.id, runs.c.status == "complete")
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
    found = rows(connection, best.limit(limit))
    terms = select(*rule_conditions.c["feature", "value", "low", "high"])
    for rule in found:
        owner, rank = divmod(int(rule.pop("place")), 1000)
        own = terms.where(rule_conditions.c.prediction_id == owner, rule_conditions.c.rank == rank)
        rule["terms"] = connection.execute(own).all()
    return found
