"""Models, and the reference that each was added with."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from typing import Any

from sqlalchemy import Connection, Select, func, insert, literal, select

from auditor.description import Description
from auditor.store import chain
from auditor.store.documents import DATASET, DESCRIPTION, FINGERPRINT, MODEL
from auditor.store.names import model_id
from auditor.store.records import NewModel, StoredModel
from auditor.store.rows import records, select_record
from auditor.store.tables.catalogue import dataset_columns, datasets, descriptions, models
from auditor.store.types import now


def insert_dataset(
    connection: Connection,
    role: str,
    fingerprint: str | None,
    rows: int,
    columns: Iterable[tuple[str, bytes]] = (),
) -> int:
    values = {"role": role, "fingerprint": fingerprint, "row_count": rows, "created_at": now()}
    dataset = connection.execute(insert(datasets).returning(datasets.c.id), values).scalar_one()
    for position, (name, content) in enumerate(columns):
        column = {"dataset_id": dataset, "position": position, "name": name, "content": content}
        connection.execute(insert(dataset_columns), column)
    for kind in (DATASET, FINGERPRINT):
        chain.seal(connection, kind, [dataset])
    return int(dataset)


def store_reference(
    connection: Connection, fingerprint: str, rows: int, columns: Iterable[tuple[str, bytes]]
) -> int:
    """Models that share a reference share its one copy."""
    same = (datasets.c.role == "reference") & (datasets.c.fingerprint == fingerprint)
    if stored := connection.scalar(select(datasets.c.id).where(same)):
        return int(stored)
    return insert_dataset(connection, "reference", fingerprint, rows, columns)


def dataset_fingerprint(connection: Connection, dataset: int) -> str | None:
    found: str | None = connection.scalar(select(datasets.c.fingerprint).filter_by(id=dataset))
    return found


def reference_columns(connection: Connection, model: StoredModel) -> Iterator[bytes]:
    """One query for each, so that only one is in memory at a time."""
    own = select(dataset_columns.c.content).where(
        dataset_columns.c.dataset_id == model.reference_id
    )
    position = 0
    while content := connection.scalar(own.where(dataset_columns.c.position == position)):
        yield content
        position += 1


def insert_model(
    connection: Connection,
    model: NewModel,
    version: str,
    reference_id: int,
    content: bytes,
    answers: bytes,
) -> StoredModel:
    values = vars(model) | {"version": version, "reference_id": reference_id, "created_at": now()}
    number = chain.add(connection, MODEL, values | {"content": content, "answers": answers})
    return get_model(connection, number)


def describe_model(connection: Connection, model: StoredModel, said: Description) -> StoredModel:
    """Its earlier descriptions stay in the chain."""
    if said != model.description:
        chain.add(
            connection, DESCRIPTION, {"model_id": model.id, "content": said, "created_at": now()}
        )
    return replace(model, description=said)


def description_ids(connection: Connection, model_ids: Collection[int]) -> list[int]:
    own = select(descriptions.c.id).where(descriptions.c.model_id.in_(model_ids))
    return list(connection.scalars(own))


def _select_models() -> Select[Any]:
    own = select(descriptions.c.content).where(descriptions.c.model_id == models.c.id)
    latest = own.order_by(descriptions.c.id.desc()).limit(1).scalar_subquery()
    said = func.coalesce(latest, literal({}, descriptions.c.content.type))
    return select_record(StoredModel, models).add_columns(said.label("description"))


def model_blobs(connection: Connection, model: StoredModel, *names: str) -> tuple[bytes, ...]:
    return tuple(connection.execute(select(*models.c[*names]).where(models.c.id == model.id)).one())


def list_models(connection: Connection, name: str | None = None) -> list[StoredModel]:
    """In the order in which they were added."""
    query = _select_models().order_by(models.c.id)
    return records(connection, StoredModel, query.where(models.c.name == name) if name else query)


def get_model(connection: Connection, number: int) -> StoredModel:
    return records(connection, StoredModel, _select_models().where(models.c.id == number))[0]


def find_model(connection: Connection, title: str) -> StoredModel:
    """`title` is NAME@VERSION, or NAME for the version that was added last."""
    return get_model(connection, model_id(connection, title))
