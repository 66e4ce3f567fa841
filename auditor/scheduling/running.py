"""One call of a job: audit what is new, tell whom it concerns, and write the reports."""

import logging
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

from auditor.engine.progress import Budget
from auditor.errors import BusyError, StoreError, UsageError
from auditor.files import PathLike
from auditor.reports.run_result import RunResult
from auditor.scheduling.alerts import Recipients
from auditor.scheduling.intake import Intake
from auditor.scheduling.job import Job, read_job
from auditor.scheduling.news import news_of
from auditor.scheduling.outcome import JobResult
from auditor.scheduling.reporting import write_reports
from auditor.store import models, schedule
from auditor.store.database import Database, open_database
from auditor.store.engine import Location
from auditor.store.records import Finding, StoredRun, now
from auditor.store.schedule import JobRun

log = logging.getLogger(__name__)


def run_job(
    config: PathLike, *, day: date | None = None, db: Location = None, **execution: Any
) -> JobResult:
    """Do what a job file says, for the rows that the job has not yet audited.

    Parameters
    ----------
    config
        The job file.
    day
        Names the reports and the record of a day with no rows, and selects no rows. By default,
        today in UTC.
    db, **execution
        The database, and keywords of `run` such as `jobs` or `max_seconds`, over the file's.

    Returns
    -------
    JobResult
        The `runs`, their `open_findings`, and the `reports`.

    Examples
    --------
    >>> auditor.run_job("nightly.toml", max_seconds=600).runs[0].audited
    4
    """
    job = read_job(config, execution)
    recipients = Recipients(job)
    try:
        database = open_database(db or job.database)
    except StoreError as error:
        recipients.tell_of_failure(error)
        raise
    with database, database.exclusive(f"job {job.name}"):
        intake = Intake(database, job, day or now().date(), Budget(job.execution))
        try:
            return _call(intake, recipients)
        except BusyError:
            raise
        except Exception as error:
            _note_failure(database, job, recipients, error)
            raise


def _call(intake: Intake, recipients: Recipients) -> JobResult:
    database, job = intake.database, intake.job
    _enrol(database, job)
    try:
        faults = intake.catch_up()
        # Read now: those not yet announced are the runs that this call answers for.
        history = _history(database, job)
    finally:  # What an earlier run found goes out even if today's source is broken.
        _announce(database, job, recipients)
        unsent = recipients.send_stored(database)
    reports = _report(database, job, history)
    if faults:  # Only now, so that one bad file holds up nothing else.
        gravest, *others = sorted(faults, key=lambda fault: isinstance(fault, BusyError))
        for fault in others:
            log.error("Error: %s", fault, extra={"job": job.name})
        raise gravest
    with database.writing() as connection:
        schedule.save_job(connection, job.name, failed_at=None, failure_told=False)
    current = [each.run for each in history if not each.announced] or [history[-1].run]
    results = [_result(database, run, intake.budget) for run in current]
    return JobResult(job.name, results, _open(database, job, current), reports, unsent)


def _enrol(database: Database, job: Job) -> None:
    with database.writing() as connection:
        name = models.find_model(connection, job.model).name
        stored = schedule.find_job(connection, job.name)
        if stored and stored.model != name:
            raise UsageError(
                f"The job {job.name!r} audits {stored.model}; give this one another name."
            )
        schedule.save_job(connection, job.name, model=name, every_hours=job.every_hours)


def _history(database: Database, job: Job) -> list[JobRun]:
    with database.reading() as connection:
        return schedule.list_job_runs(connection, job.name)


def _announce(database: Database, job: Job, recipients: Recipients) -> None:
    history = _history(database, job)
    of_job = [each.run for each in history]
    for run in (each.run for each in history if each.run.finished_at and not each.announced):
        with database.writing() as connection:
            new = news_of(connection, run, of_job, job.checks.mute).new
            model = models.get_model(connection, run.model_id)
            schedule.announce(connection, run, recipients.messages(model, run, new))


def _report(database: Database, job: Job, history: list[JobRun]) -> list[Path]:
    written = []
    for each in history:
        if each.run.status == "complete" and not each.reported:
            written += write_reports(database, job, each)
            with database.writing() as connection:
                schedule.mark_reported(connection, each.run)
    return written


def _open(database: Database, job: Job, current: list[StoredRun]) -> list[Finding]:
    of_job = [each.run for each in _history(database, job)]
    with database.reading() as connection:
        return [
            finding
            for run in current
            for finding in news_of(connection, run, of_job, job.checks.mute).open
        ]


def _result(database: Database, run: StoredRun, budget: Budget) -> RunResult:
    with database.reading() as connection:
        model = models.get_model(connection, run.model_id)
    result = RunResult.read(database, model, run, budget.seconds)
    about = {"run": run.id, "model": model.title, "status": run.status, "audited": result.audited}
    log.info("Run %(run)d of %(model)s is %(status)s.", about, extra=about)
    return result


def _note_failure(database: Database, job: Job, recipients: Recipients, error: Exception) -> None:
    """People are told once, until a call succeeds; or each time, if the database cannot say."""
    stored = None
    with suppress(StoreError), database.reading() as connection:
        stored = schedule.find_job(connection, job.name)
    told = (stored and stored.failure_told) or recipients.tell_of_failure(error)
    if stored and stored.model == job.model.partition("@")[0]:
        with suppress(StoreError), database.writing() as connection:
            schedule.save_job(connection, job.name, failed_at=now(), failure_told=told)
