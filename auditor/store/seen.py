"""The files that a job has read, and the decisions that it has taken."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass

from more_itertools import chunked
from sqlalchemy import Connection, delete, insert, select

from auditor.store import intakes
from auditor.store.batches import BATCH_ROWS
from auditor.store.ids import search_key
from auditor.store.rows import records, select_record
from auditor.store.tables.catalogue import runs
from auditor.store.tables.results import predictions
from auditor.store.tables.schedule import job_runs, seen_files


@dataclass(frozen=True)
class SeenFile:
    path: str
    size: int
    modified_ns: int | None
    """None for one that version 0.1.0 began, or that must be read again after an upgrade."""


def files(connection: Connection, job: str, paths: Iterable[str]) -> set[SeenFile]:
    """Those of the paths that have been read, unless the run that took their rows fell short."""
    own = select_record(SeenFile, seen_files).filter_by(job=job).outerjoin(runs)
    done = own.where(runs.c.id.is_(None) | runs.c.status.in_(["complete", "empty"]))
    return {
        file
        for page in chunked(paths, BATCH_ROWS)
        for file in records(connection, SeenFile, done.where(seen_files.c.path.in_(page)))
    }


def save_files(connection: Connection, job: str, read: Iterable[SeenFile], run_id: int) -> None:
    for file in read:
        connection.execute(delete(seen_files).filter_by(job=job, path=file.path))
        connection.execute(insert(seen_files), {"job": job, "run_id": run_id, **asdict(file)})


def taken(connection: Connection, job: str, decision_ids: Iterable[int]) -> set[int]:
    """Those that a complete run of the job held, or that an abandoned one had audited."""
    places = intakes.places(connection, decision_ids)
    own = select(*runs.c["id", "status"]).join(job_runs).where(job_runs.c.job == job)
    holding = own.where(runs.c.id.in_({each.run_id for each in places}))
    statuses = {run.id: run.status for run in connection.execute(holding)}
    abandoned = [run_id for run_id, status in statuses.items() if status == "abandoned"]
    rows = select(*predictions.c["run_id", "row_number"]).where(predictions.c.run_id.in_(abandoned))
    audited = set(map(tuple, connection.execute(rows)))
    return {
        decision
        for run_id, row, decision in places
        if statuses.get(run_id) == "complete" or (run_id, row) in audited
    }


def with_earlier_namesakes(connection: Connection, run_id: int) -> list[int]:
    """The run's predictions whose ids, or ones near them, an earlier run of its job audited."""
    earlier, job = predictions.alias(), select(job_runs.c.job).filter_by(run_id=run_id)
    job_then = select(job_runs.c.job).where(job_runs.c.run_id == earlier.c.run_id)
    namesake = select(earlier.c.id).where(
        search_key(earlier.c.record_id) == search_key(predictions.c.record_id),
        earlier.c.run_id < run_id,
        job_then.scalar_subquery() == job.correlate(None).scalar_subquery(),
    )
    own = select(predictions.c.id).filter_by(run_id=run_id)
    return list(connection.scalars(own.where(namesake.exists())))
