"""The reports that a job file names."""

from pathlib import Path

from auditor.reports.prediction import Audience
from auditor.reports.writing import report_model, report_predictions
from auditor.scheduling.job import Job
from auditor.store.database import Database
from auditor.store.schedule import JobRun


def write_reports(database: Database, job: Job, of: JobRun) -> list[Path]:
    wanted, run = job.reports, of.run.id
    name = job.model.partition("@")[0]  # The run knows its own version.
    firm = job.path(wanted.firm) if wanted.firm else None
    db = database.file or database.url.render_as_string(hide_password=False)

    def path(pattern: str) -> Path:
        return job.path(pattern.replace("{day}", str(of.day)).replace("{run}", str(run)))

    written = [report_model(name, path(each), run=run, firm=firm, db=db) for each in wanted.model]
    by_audience: dict[Audience, str | None] = {
        "reviewer": wanted.predictions,
        "subject": wanted.subjects,
    }
    for audience, pattern in by_audience.items():
        if pattern:
            written += report_predictions(
                name, path(pattern), run=run, audience=audience, firm=firm, db=db
            )
    return written
