"""Jobs, their runs and their alerts."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import count
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, case, delete, insert, select, update

from auditor.store.records import StoredRun
from auditor.store.rows import as_read, insert_rows, records, select_record
from auditor.store.runs import RUNS, read_runs
from auditor.store.tables.catalogue import runs
from auditor.store.tables.schedule import alerts, job_runs, jobs
from auditor.store.types import now

RUNS_REMEMBERED = 200
_RUNS_IN_A_PAGE = 5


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
    erased_until: datetime | None
    erased_undated: bool | None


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


@dataclass(frozen=True)
class CompleteRuns:
    """Those of a job, of a model's version, or of both."""

    job: str | None = None
    model_id: int | None = None

    def methods(self, connection: Connection) -> set[int]:
        return set(connection.scalars(select(as_read(runs.c.method)).where(*self._own).distinct()))

    def fullest_first(
        self, connection: Connection, method: int, enough: int
    ) -> Iterator[list[StoredRun]]:
        """A few at a time, and none that is purged. Those with enough rows come oldest first."""
        size = case((runs.c.planned < enough, runs.c.planned), else_=enough)
        own = RUNS.where(*self._own, runs.c.method == method, runs.c.summary.is_not(None))
        query = own.order_by(None).order_by(size.desc(), runs.c.id).limit(_RUNS_IN_A_PAGE)
        for start in count(0, _RUNS_IN_A_PAGE):
            if not (page := read_runs(connection, query.offset(start))):
                return
            yield page

    @property
    def _own(self) -> Iterator[ColumnElement[bool]]:
        yield runs.c.status == "complete"
        if self.job:
            yield runs.c.id.in_(select(job_runs.c.run_id).filter_by(job=self.job))
        if self.model_id:
            yield runs.c.model_id == self.model_id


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


def list_job_runs(
    connection: Connection, job: str, latest: int, up_to: int = 2**63 - 1
) -> list[JobRun]:
    """The latest so many up to the run with this number, oldest first."""
    own = select(job_runs).filter_by(job=job).where(job_runs.c.run_id <= up_to)
    return _job_runs(connection, own.order_by(job_runs.c.run_id.desc()).limit(latest))


def unanswered_runs(connection: Connection, job: str) -> list[JobRun]:
    """Those whose alerts or reports are yet to be made, oldest first."""
    unreported = ~job_runs.c.reported & (runs.c.status == "complete")
    own = select(job_runs).filter_by(job=job).join(runs)
    return _job_runs(connection, own.where(~job_runs.c.announced | unreported))


def _job_runs(connection: Connection, query: Select[*tuple[Any, ...]]) -> list[JobRun]:
    states = {row.run_id: row for row in connection.execute(query)}
    return [
        JobRun(run, (state := states[run.id]).day, state.announced, state.reported)
        for run in read_runs(connection, RUNS.where(runs.c.id.in_(states)))
    ]


def first_run_with_rows(connection: Connection, job: str) -> StoredRun | None:
    own = RUNS.join(job_runs).where(job_runs.c.job == job, runs.c.planned > 0)
    return next(iter(read_runs(connection, own.limit(1))), None)


def job_history(connection: Connection, run: StoredRun) -> JobHistory | None:
    """None for a run that no job made."""
    name = connection.scalar(select(job_runs.c.job).filter_by(run_id=run.id))
    if not (job := name and find_job(connection, name)):
        return None
    return JobHistory(job, list_job_runs(connection, job.name, RUNS_REMEMBERED, run.id))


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
