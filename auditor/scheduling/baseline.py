"""Which run a job's next run is compared with."""

from auditor.engine.baselines import first_baseline
from auditor.method import VERSION
from auditor.scheduling.job import FIRST, NONE, Job
from auditor.store import models, runs
from auditor.store.database import Connection
from auditor.store.records import Finding, StoredRun

NEW_BASELINE = Finding(
    "new_baseline",
    "",
    "note",
    "This run starts a new baseline",
    "The job's baseline was made by an earlier version of the method, whose figures cannot be "
    "compared with today's. So this run was not checked for change.",
)


def job_baseline(
    connection: Connection, job: Job, earlier: list[StoredRun]
) -> tuple[str | None, list[Finding]]:
    """A run's number, if there is one, and a note where an earlier method's run is given up."""
    asked = job.checks.baseline
    if asked == NONE:
        return None, []
    if asked.isdecimal() and int(asked) < 2**63:
        named = [runs.get_run(connection, int(asked))]
        if named[0].method == VERSION:
            return asked, []
    else:
        named = earlier if asked == FIRST else _runs_of_version(connection, asked, earlier)
    baseline = first_baseline(connection, named, job.settings)
    outdated = any(run.method != VERSION and run.status == "complete" for run in named)
    if outdated and not baseline:
        baseline = first_baseline(connection, earlier, job.settings)
    return (str(baseline.id), []) if baseline else (None, [NEW_BASELINE] if outdated else [])


def _runs_of_version(
    connection: Connection, title: str, earlier: list[StoredRun]
) -> list[StoredRun]:
    """The job's own, if it has any by today's method."""
    version = models.find_model(connection, title)
    own = [r for r in earlier if r.model_id == version.id and r.planned and r.method == VERSION]
    return own or runs.list_runs(connection, version)
