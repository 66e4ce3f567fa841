"""Which run a job's next run is compared with."""

from auditor.engine.baselines import ROWS_ENOUGH, first_baseline
from auditor.method import VERSION
from auditor.scheduling.job import FIRST, NONE, Job
from auditor.store import models, runs
from auditor.store.database import Connection
from auditor.store.records import Finding, StoredRun
from auditor.store.schedule import CompleteRuns

NEW_BASELINE = Finding(
    "new_baseline",
    "",
    "note",
    "This run starts a new baseline",
    "The job's baseline was made by an earlier version of the method, whose figures cannot be "
    "compared with today's. So this run was not checked for change.",
)


def job_baseline(connection: Connection, job: Job) -> tuple[str | None, list[Finding]]:
    """A run's number, if there is one, and a note where an earlier method's run is given up."""
    asked, own = job.checks.baseline, CompleteRuns(job=job.name)
    if asked == NONE:
        return None, []
    if asked.isdecimal() and int(asked) < 2**63:
        if runs.get_run(connection, int(asked)).method == VERSION:
            return asked, []
        baseline, outdated = None, True
    else:
        named = own
        if asked != FIRST:  # The job's own runs of that version, if it has any by today's method.
            named = CompleteRuns(job.name, models.find_model(connection, asked).id)
            if VERSION not in named.methods(connection):
                named = CompleteRuns(model_id=named.model_id)
        baseline = _first(connection, named, job)
        outdated = not baseline and bool(named.methods(connection) - {VERSION})
    if outdated:
        baseline = _first(connection, own, job)
    return (str(baseline.id), []) if baseline else (None, [NEW_BASELINE] if outdated else [])


def _first(connection: Connection, among: CompleteRuns, job: Job) -> StoredRun | None:
    pages = among.fullest_first(connection, VERSION, min(job.settings.sample, ROWS_ENOUGH))
    return next(filter(None, (first_baseline(connection, e, job.settings) for e in pages)), None)
