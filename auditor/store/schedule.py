"""Jobs, their runs and their alerts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from auditor.store.reading import records, rows, select_record
from auditor.store.records import Fields, StoredRun, now
from auditor.store.tables.catalogue import runs
from auditor.store.tables.schedule import alerts, job_runs, jobs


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


def first_run_with_rows(connection: Connection, job: str) -> StoredRun | None:
    own = select_record(StoredRun, runs).join(job_runs).order_by(runs.c.id).limit(1)
    found = records(connection, StoredRun, own.where(job_runs.c.job == job, runs.c.planned > 0))
    return found[0] if found else None


def add_job_run(connection: Connection, job: str, run: StoredRun, day: date) -> None:
    values = {"run_id": run.id, "job": job, "day": day, "announced": False, "reported": False}
    connection.execute(insert(job_runs), values)


def mark_reported(connection: Connection, run: StoredRun) -> None:
    connection.execute(update(job_runs).filter_by(run_id=run.id).values(reported=True))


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
