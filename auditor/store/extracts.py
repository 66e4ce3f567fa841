"""The records that leave the database together."""

from collections.abc import Collection, Iterator, Mapping

from sqlalchemy import ColumnElement, Connection

from auditor.store import chain, erasure, models, runs
from auditor.store.chain import Link
from auditor.store.documents import DATASET, FINGERPRINT, MODEL, RUN
from auditor.store.records import StoredRun
from auditor.store.results import Prediction
from auditor.store.tables import metadata
from auditor.store.tables.results import DETAILS


def whole_run(connection: Connection, run: StoredRun) -> list[Link]:
    """With its model, and the datasets of both."""
    datasets = [run.dataset_id, models.get_model(connection, run.model_id).reference_id]
    shared = [(MODEL, [run.model_id]), (DATASET, datasets), (FINGERPRINT, datasets)]
    return _live(connection, chain.of_run(run.id), *(chain.entries_of(*each) for each in shared))


def personal(connection: Connection, rows: Mapping[int, Collection[int]]) -> list[Link]:
    """These rows of each run, with its settings and its model, and nothing of any other row."""
    wanted: list[ColumnElement[bool]] = []
    for run_id, numbers in rows.items():
        own = erasure.own_records(connection, erasure.Rows(run_id, numbers)).items
        if any(own.values()):
            wanted += [chain.entries_of(*each) & chain.of_run(run_id) for each in own.items()]
            wanted += [chain.entries_of(RUN, [run_id])]
            wanted += [chain.entries_of(MODEL, [runs.get_run(connection, run_id).model_id])]
    return _live(connection, *wanted)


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
