"""Jobs: their runs, the files and rows that they have taken, and their alerts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from sqlalchemy import Connection, delete, func, insert, select, update

from auditor.store.reading import records, rows, select_record
from auditor.store.records import Fields, StoredRun, now
from auditor.store.tables.catalogue import runs
from auditor.store.tables.results import predictions
from auditor.store.tables.schedule import alerts, job_runs, jobs, seen_files, seen_rows

Stamp = tuple[int, int]
"""A file's size, and when it was modified."""

_KEYS_IN_A_QUERY = 5000


@dataclass(frozen=True)
class StoredJob:
    name: str
    model: str
    every_hours: float
    created_at: datetime
    watermark: Fields | None
    caught_up_at: datetime | None
    failed_at: datetime | None
    failure_told: bool


@dataclass(frozen=True)
class JobRun:
    run: StoredRun
    day: date
    announced: bool
    reported: bool


def list_jobs(connection: Connection) -> list[StoredJob]:
    return records(connection, StoredJob, select_record(StoredJob, jobs).order_by(jobs.c.name))


def find_job(connection: Connection, name: str) -> StoredJob | None:
    found = records(connection, StoredJob, select_record(StoredJob, jobs).filter_by(name=name))
    return found[0] if found else None


def save_job(connection: Connection, name: str, **values: Any) -> None:
    if not connection.execute(update(jobs).filter_by(name=name).values(values)).rowcount:
        connection.execute(
            insert(jobs), {"name": name, "created_at": now(), "failure_told": False, **values}
        )


def list_job_runs(connection: Connection, job: str) -> list[JobRun]:
    """Oldest first."""
    own = job_runs.c["day", "announced", "reported"]
    query = select_record(StoredRun, runs).add_columns(*own).join(job_runs)
    found = connection.execute(query.where(job_runs.c.job == job).order_by(runs.c.id))
    return [JobRun(StoredRun(*row[:-3]), *row[-3:]) for row in found]


def add_job_run(connection: Connection, job: str, run: StoredRun, day: date) -> None:
    values = {"run_id": run.id, "job": job, "day": day, "announced": False, "reported": False}
    connection.execute(insert(job_runs), values)


def mark_reported(connection: Connection, run: StoredRun) -> None:
    connection.execute(update(job_runs).filter_by(run_id=run.id).values(reported=True))


def audited_rows(connection: Connection, run: StoredRun) -> int:
    own = (predictions.c.run_id == run.id) & predictions.c.failure.is_(None)
    return connection.scalar(select(func.count()).where(own)) or 0


def file_stamps(connection: Connection, job: str) -> dict[str, Stamp]:
    query = select(*seen_files.c["path", "size", "modified_ns"]).filter_by(job=job)
    return {path: (size, modified) for path, size, modified in connection.execute(query)}


def save_file_stamps(connection: Connection, job: str, stamps: Mapping[str, Stamp]) -> None:
    for path, (size, modified) in stamps.items():
        connection.execute(delete(seen_files).filter_by(job=job, path=path))
        values = {"job": job, "path": path, "size": size, "modified_ns": modified}
        connection.execute(insert(seen_files), values)


def already_taken(connection: Connection, job: str, digests: Sequence[str]) -> set[str]:
    own, taken = select(seen_rows.c.digest).filter_by(job=job), set[str]()
    for start in range(0, len(digests), _KEYS_IN_A_QUERY):
        some = digests[start : start + _KEYS_IN_A_QUERY]
        taken.update(connection.scalars(own.where(seen_rows.c.digest.in_(some))))
    return taken


def take_rows(connection: Connection, job: str, run: StoredRun, taken: Sequence[Fields]) -> None:
    connection.execute(insert(seen_rows).values(job=job, run_id=run.id), taken)


def rows_taken_by(connection: Connection, run: StoredRun) -> list[str]:
    """Their digests, in the order of the run's table."""
    query = select(seen_rows.c.digest).filter_by(run_id=run.id).order_by(seen_rows.c.row_number)
    return list(connection.scalars(query))


def give_back_rows(connection: Connection, run: StoredRun) -> None:
    """Those that the run took and did not audit are left for a later one."""
    audited = select(predictions.c.row_number).where(predictions.c.run_id == run.id)
    own = delete(seen_rows).filter_by(run_id=run.id)
    connection.execute(own.where(seen_rows.c.row_number.not_in(audited)))


def announce(connection: Connection, run: StoredRun, messages: Sequence[Fields]) -> None:
    """Each message has a `recipient`, a `title` and a `body`."""
    if messages:
        connection.execute(insert(alerts).values(run_id=run.id), messages)
    connection.execute(update(job_runs).filter_by(run_id=run.id).values(announced=True))


def unsent_alerts(connection: Connection, job: str) -> list[Fields]:
    """Oldest first."""
    query = select(alerts).join(job_runs, job_runs.c.run_id == alerts.c.run_id)
    unsent = query.where(job_runs.c.job == job, alerts.c.sent_at.is_(None))
    return rows(connection, unsent.order_by(*alerts.primary_key))


def mark_sent(connection: Connection, alert: Fields) -> None:
    own = update(alerts).filter_by(run_id=alert["run_id"], recipient=alert["recipient"])
    connection.execute(own.values(sent_at=now()))


def drop_alert(connection: Connection, alert: Fields) -> None:
    own = delete(alerts).filter_by(run_id=alert["run_id"], recipient=alert["recipient"])
    connection.execute(own)
