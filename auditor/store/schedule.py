"""Jobs, their runs and their alerts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from auditor.store.records import StoredRun
from auditor.store.rows import insert_rows, records, select_record
from auditor.store.runs import RUNS, read_runs
from auditor.store.tables.catalogue import runs
from auditor.store.tables.schedule import alerts, job_runs, jobs
from auditor.store.types import now

RUNS_REMEMBERED = 500


@dataclass(frozen=True)
class Watermark:
    """How far a query has been read."""

    column: str
    start: int | str
    spans: Sequence[tuple[int | str, int | None]]
    """The end of each, and its count of rows."""


@dataclass(frozen=True)
class StoredJob:
    name: str
    model: str
    every_hours: float
    created_at: datetime
    watermark: Watermark | None
    caught_up_at: datetime | None
    failed_at: datetime | None
    failure_told: bool
    muted: list[str] | None
    unread_files: list[str] | None


@dataclass(frozen=True)
class JobRun:
    run: StoredRun
    day: date
    announced: bool
    reported: bool


@dataclass(frozen=True)
class JobHistory:
    stored: StoredJob
    runs: list[JobRun]
    """The latest, oldest first, up to and including the one that was asked about."""


@dataclass(frozen=True)
class Alert:
    run_id: int
    recipient: str
    title: str
    body: str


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
    states = {row.run_id: row for row in connection.execute(select(job_runs).filter_by(job=job))}
    return [
        JobRun(run, (state := states[run.id]).day, state.announced, state.reported)
        for run in read_runs(connection, RUNS.join(job_runs).where(job_runs.c.job == job))
        if run.id in states
    ]


def first_run_with_rows(connection: Connection, job: str) -> StoredRun | None:
    own = RUNS.join(job_runs).where(job_runs.c.job == job, runs.c.planned > 0)
    return next(iter(read_runs(connection, own.limit(1))), None)


def job_history(connection: Connection, run: StoredRun) -> JobHistory | None:
    """None for a run that no job made."""
    name = connection.scalar(select(job_runs.c.job).filter_by(run_id=run.id))
    if not (job := name and find_job(connection, name)):
        return None
    own = select(job_runs).filter_by(job=name).where(job_runs.c.run_id <= run.id)
    states = connection.execute(own.order_by(job_runs.c.run_id.desc()).limit(RUNS_REMEMBERED)).all()
    found = read_runs(connection, RUNS.where(runs.c.id.in_([each.run_id for each in states])))
    pairs = zip(found, reversed(states), strict=True)
    return JobHistory(job, [JobRun(run, s.day, s.announced, s.reported) for run, s in pairs])


def add_job_run(connection: Connection, job: str, run: StoredRun, day: date) -> None:
    values = {"run_id": run.id, "job": job, "day": day, "announced": False, "reported": False}
    connection.execute(insert(job_runs), values)


def mark_reported(connection: Connection, run: StoredRun) -> None:
    connection.execute(update(job_runs).filter_by(run_id=run.id).values(reported=True))


def announce(connection: Connection, run: StoredRun, messages: Sequence[Alert]) -> None:
    insert_rows(connection, alerts, [vars(each) for each in messages])
    connection.execute(update(job_runs).filter_by(run_id=run.id).values(announced=True))


def unsent_alerts(connection: Connection, job: str) -> list[Alert]:
    """Oldest first."""
    query = select_record(Alert, alerts).join(job_runs, job_runs.c.run_id == alerts.c.run_id)
    unsent = query.where(job_runs.c.job == job, alerts.c.sent_at.is_(None))
    return records(connection, Alert, unsent.order_by(*alerts.primary_key))


def mark_sent(connection: Connection, alert: Alert) -> None:
    own = update(alerts).filter_by(run_id=alert.run_id, recipient=alert.recipient)
    connection.execute(own.values(sent_at=now()))


def drop_alert(connection: Connection, alert: Alert) -> None:
    own = delete(alerts).filter_by(run_id=alert.run_id, recipient=alert.recipient)
    connection.execute(own)
