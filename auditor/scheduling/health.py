"""Each model's last run, and what is overdue or stuck."""

from datetime import timedelta

import pandas as pd

from auditor.analysis.volume import is_silent
from auditor.engine.run import is_being_worked_on
from auditor.store import models, predictions, runs, schedule
from auditor.store.database import Database, open_database
from auditor.store.engine import Location
from auditor.store.records import StoredRun
from auditor.store.schedule import StoredJob
from auditor.store.types import now
from auditor.wording import listed

GRACE = 1.25
"""A job is overdue when this many of its periods have passed since it last caught up."""
FILES_NAMED = 5
SILENCE = timedelta(hours=1)

COLUMNS = (
    *("model", "version", "job", "run_id", "status", "started_at"),
    *("rows", "findings", "unsent_alerts", "problem", "unread_files"),
)


def status(*, db: Location = None) -> pd.DataFrame:
    """A row for each job, and for each model that has none, with its last run.

    Parameters
    ----------
    db
        See `help(auditor)`.

    Returns
    -------
    DataFrame
        `problem` is empty, or lists any of: stuck, failing, overdue, silent, unread files,
        alerts unsent. `findings` counts those that need attention.

    Examples
    --------
    >>> auditor.status()[["model", "problem"]].to_numpy().tolist()
    [['lender', '']]
    """
    with open_database(db) as database:
        with database.reading() as connection:
            jobs = schedule.list_jobs(connection)
            names = dict.fromkeys(model.name for model in models.list_models(connection))
        lines = [_of_job(database, job) for job in jobs]
        lines += [_of_model(database, n) for n in names if all(job.model != n for job in jobs)]
    table = pd.DataFrame(lines, columns=COLUMNS).sort_values(["model", "job"], ignore_index=True)
    return table.astype(dict.fromkeys(["run_id", "rows", "findings", "unsent_alerts"], "Int64"))


def _of_job(database: Database, job: StoredJob) -> dict[str, object]:
    with database.reading() as connection:
        last = next((each.run for each in schedule.list_job_runs(connection, job.name, 1)), None)
        unsent = len(schedule.unsent_alerts(connection, job.name))
        found = runs.run_findings(connection, last) if last else []
    hours_behind = (now() - (job.caught_up_at or job.created_at)) / timedelta(hours=1)
    problems = {
        "stuck": last and _is_stuck(database, last),
        "failing": job.failed_at,
        "overdue": hours_behind > GRACE * job.every_hours,
        "silent": is_silent(found),
        "unread files": job.unread_files,
        "alerts unsent": unsent,
    }
    problem = ", ".join(name for name, present in problems.items() if present)
    own = {"model": job.model, "job": job.name, "unsent_alerts": unsent, "problem": problem}
    return (
        own
        | {"unread_files": listed(job.unread_files or [], FILES_NAMED)}
        | _of_run(database, last)
    )


def _of_model(database: Database, name: str) -> dict[str, object]:
    with database.reading() as connection:
        versions = models.list_models(connection, name)
        every = [run for version in versions for run in runs.list_runs(connection, version)]
    last = max((run for run in every if run.sampled), key=lambda run: run.id, default=None)
    problem = "stuck" if last and _is_stuck(database, last) else ""
    return {"model": name, "problem": problem} | _of_run(database, last)


def _of_run(database: Database, run: StoredRun | None) -> dict[str, object]:
    if run is None:
        return {"status": "never run"}
    with database.reading() as connection:
        found = runs.run_findings(connection, run)
        return {
            "version": models.get_model(connection, run.model_id).version,
            "run_id": run.id,
            "status": run.status,
            "started_at": run.started_at,
            "rows": run.summary.rows,
            "findings": sum(each.needs_attention for each in found),
        }


def _is_stuck(database: Database, run: StoredRun) -> bool:
    """Its process has died, or has stored nothing for a long time."""
    if run.status != "running":
        return False
    alive = is_being_worked_on(database, run)
    with database.reading() as connection:
        if runs.get_run(connection, run.id).status != "running":  # It ended as we looked.
            return False
        last_sign = predictions.last_audited_at(connection, run) or run.started_at
    return not alive or now() - last_sign > SILENCE
