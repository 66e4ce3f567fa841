"""One call of a job: audit what is new, tell whom it concerns, and write the reports."""

import logging
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from datetime import date
from functools import partial
from pathlib import Path
from typing import Any

from auditor.display import Shown
from auditor.engine.request import Budget
from auditor.errors import AuditorError, BusyError, StoreError, UsageError
from auditor.files import PathLike
from auditor.reports.run_result import RunResult
from auditor.reports.writing import report_predictions, save_model_report
from auditor.scheduling.alert_state import AlertState, alert_state
from auditor.scheduling.alerts import Recipients
from auditor.scheduling.intake import Intake
from auditor.scheduling.job import Job, read_job
from auditor.store import models, schedule
from auditor.store.database import Connection, Database, open_database
from auditor.store.engine import Location
from auditor.store.records import Finding, StoredRun, exit_status
from auditor.store.schedule import JobRun
from auditor.store.types import now

log = logging.getLogger(__name__)

RUNS_BEHIND_AN_ALERT = 60


@dataclass(frozen=True)
class JobResult(Shown):
    """What one call of `run_job` did. `exit_status` says whether to call again.

    Examples
    --------
    >>> [each.status for each in auditor.run_job("nightly.toml").runs]
    ['complete']
    """

    job: str
    runs: list[RunResult]
    """Those that this call ended or worked on; or, with nothing to do, the job's latest."""
    open_findings: list[Finding]
    """Their findings, without notes and those that are standing or muted."""
    reports: list[Path]
    unsent_alerts: int

    @property
    def exit_status(self) -> int:
        finished = all(each.status != "incomplete" for each in self.runs)
        found = exit_status(self.open_findings, finished)
        return found or exit_status((), finished=not self.unsent_alerts)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {
            "runs": [each.to_dict() for each in self.runs],
            "open_findings": [asdict(each) for each in self.open_findings],
            "reports": [str(each) for each in self.reports],
        }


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
        unanswered = _unanswered(database, job)
    finally:  # What an earlier run found goes out even if today's source is broken.
        _announce(database, job, recipients)
        unsent = recipients.send_stored(database)
    reports = _report(database, job, unanswered, faults)
    if faults:  # Only now, so that one bad file holds up nothing else.
        gravest, *others = sorted(faults, key=lambda fault: isinstance(fault, BusyError))
        for fault in others:
            log.error("Error: %s", fault, extra={"job": job.name})
        raise gravest
    with database.writing() as connection:
        schedule.save_job(connection, job.name, failed_at=None, failure_told=False)
        latest = schedule.list_job_runs(connection, job.name, latest=1)
    current = [each.run for each in [e for e in unanswered if not e.announced] or latest]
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
        schedule.save_job(
            connection,
            job.name,
            model=name,
            every_hours=job.every_hours,
            muted=list(job.checks.mute),
        )


def _unanswered(database: Database, job: Job) -> list[JobRun]:
    with database.reading() as connection:
        return schedule.unanswered_runs(connection, job.name)


def _alert_state(connection: Connection, job: Job, run: StoredRun) -> AlertState:
    recent = schedule.list_job_runs(connection, job.name, RUNS_BEHIND_AN_ALERT, run.id)
    return alert_state(connection, run, [each.run for each in recent], job.checks.mute)


def _announce(database: Database, job: Job, recipients: Recipients) -> None:
    for run in (e.run for e in _unanswered(database, job) if e.run.finished_at and not e.announced):
        with database.writing() as connection:
            new = _alert_state(connection, job, run).new
            model = models.get_model(connection, run.model_id)
            schedule.announce(connection, run, recipients.messages(model, run, new))


def _report(
    database: Database, job: Job, unanswered: list[JobRun], faults: list[AuditorError]
) -> list[Path]:
    """One that fails adds to the `faults`, and the next call tries its run's reports again."""
    written = []
    for each in (e for e in unanswered if e.run.status == "complete" and not e.reported):
        before = len(faults)
        for write in _writers(database, job, each):
            try:
                paths = write()
                written += paths if isinstance(paths, list) else [paths]
            except AuditorError as fault:
                faults.append(fault)
        if len(faults) == before:
            with database.writing() as connection:
                schedule.mark_reported(connection, each.run)
    return written


def _writers(database: Database, job: Job, of: JobRun) -> Iterator[Callable[[], Path | list[Path]]]:
    wanted, run = job.reports, of.run.id
    name = job.model.partition("@")[0]  # The run knows its own version.
    firm = job.path(wanted.firm) if wanted.firm else None
    db = database.file or database.url.render_as_string(hide_password=False)

    def path(pattern: str) -> Path:
        return job.path(pattern.replace("{day}", str(of.day)))

    for each in wanted.model:
        output = path(each.replace("{run}", str(run)))
        yield partial(save_model_report, name, output, run, firm, db, or_html=True)
    for_records = partial(report_predictions, name, run=run, firm=firm, db=db)
    if wanted.predictions:
        yield partial(for_records, path(wanted.predictions), audience="reviewer")
    if wanted.subjects:
        yield partial(for_records, path(wanted.subjects), audience="subject")


def _open(database: Database, job: Job, current: list[StoredRun]) -> list[Finding]:
    with database.reading() as connection:
        return [each for run in current for each in _alert_state(connection, job, run).open]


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
