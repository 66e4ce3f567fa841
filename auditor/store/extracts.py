"""The records that leave the database together."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection

from auditor.store import batches, chain, decisions, erasure, figures, intakes, models, runs
from auditor.store.batches import BatchedRow
from auditor.store.chain import Link
from auditor.store.documents import (
    BATCH,
    DATASET,
    DESCRIPTION,
    FIGURES,
    FINGERPRINT,
    MODEL,
    ROWS_OF_RUNS,
    RUN,
    RecordKind,
)
from auditor.store.predictions import stored_row_numbers
from auditor.store.records import StoredRun
from auditor.store.results import Prediction
from auditor.store.tables import metadata
from auditor.store.tables.results import DETAILS


class Extract(NamedTuple):
    links: list[Link]
    rows: list[BatchedRow]
    """Their batches are among the links."""


def whole_run(connection: Connection, run: StoredRun) -> Extract:
    """With its model, the datasets of both, and the decisions that it audited."""
    datasets = [run.dataset_id, models.get_model(connection, run.model_id).reference_id]
    shared = [(DATASET, datasets), (FINGERPRINT, datasets)]
    shared += [(FIGURES, figures.latest_ids(connection, run.model_id, run.id))]
    wanted = [chain.of_run(run.id), *(chain.entries_of(*each) for each in shared)]
    wanted += [_models(connection, [run.model_id])]
    kept = intakes.decision_ids(connection, run.id)
    audited = {kept[row] for row in stored_row_numbers(connection, run) if row in kept}
    own = (
        row
        for kind in ROWS_OF_RUNS
        for row in _rows(
            connection, kind, range(batches.next_item(connection, kind, run.id)), run.id
        )
    )
    return _extract(connection, wanted, audited, own)


def personal(
    connection: Connection, rows: Mapping[int, Collection[int]], decision_ids: Collection[int]
) -> Extract:
    """These rows of each run, with its settings and its model, and nothing of any other row."""
    wanted: list[ColumnElement[bool]] = []
    of_runs: list[BatchedRow] = []
    first_runs = {each.run_id for each in decisions.get(connection, decision_ids)}
    for run_id, numbers in rows.items():
        own = erasure.own_records(connection, erasure.Rows(run_id, numbers)).items
        if any(own.values()) or run_id in first_runs:
            for kind in ROWS_OF_RUNS:
                of_runs += _rows(connection, kind, own.pop(kind), run_id)
            wanted += [chain.entries_of(*each) & chain.of_run(run_id) for each in own.items()]
            wanted += [chain.entries_of(RUN, [run_id])]
            wanted += [_models(connection, [runs.get_run(connection, run_id).model_id])]
    return _extract(connection, wanted, decision_ids, of_runs)


def _extract(
    connection: Connection,
    wanted: Iterable[ColumnElement[bool]],
    decision_ids: Collection[int],
    of_runs: Iterable[BatchedRow],
) -> Extract:
    """A decision takes along its additions, and the versions that name its inputs."""
    own = erasure.of_decisions(connection, decision_ids).items
    rows = [row for kind, items in own.items() for row in _rows(connection, kind, items, None)]
    versions = _models(connection, list({row.record["model_id"] for row in rows}))
    rows += of_runs
    sealing = chain.entries_of(BATCH, list({row.batch for row in rows}))
    return Extract(_live(connection, *wanted, versions, sealing), rows)


def _models(connection: Connection, ids: list[int]) -> ColumnElement[bool]:
    described = models.description_ids(connection, ids)
    return chain.entries_of(MODEL, ids) | chain.entries_of(DESCRIPTION, described)


def _rows(
    connection: Connection, kind: RecordKind, items: Iterable[int], run_id: int | None
) -> Iterator[BatchedRow]:
    for batch, _, own in batches.by_batch(connection, kind, items, run_id):
        for item, record in sorted(batches.read_rows(connection, kind, own, run_id).items()):
            yield BatchedRow(batch, kind.name, item, record)


def _live(connection: Connection, *wanted: ColumnElement[bool]) -> list[Link]:
    found = {e.entry.position: e for where in wanted for e in chain.links(connection, where)}
    return [link for _, link in sorted(found.items()) if link.entry.salt is not None]


def column_names(table: str) -> list[str]:
    return metadata.tables[table].c.keys()


def detail_rows(
    prediction: Prediction,
) -> Iterator[tuple[str, tuple[object, ...], dict[str, object]]]:
    """Each one's table, the values that tell it from the others there, and its other columns."""
    for name, table in DETAILS.items():
        for row in getattr(prediction, name):
            values = row._asdict()
            yield name, tuple(map(values.pop, table.primary_key.columns.keys()[1:])), values
