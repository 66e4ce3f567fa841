"""status, and the job file's side of run."""

from datetime import date
from typing import Any

import click

import auditor
from auditor.cli import options
from auditor.cli.printing import (
    print_frame,
    print_more,
    print_result,
    print_run,
    say,
)
from auditor.errors import ExitStatus
from auditor.settings import Execution
from auditor.wording import counted

REPORTS_PRINTED = 10


def run_job(config: str, day: date | None, as_json: bool, **given: Any) -> None:
    if given.keys() - {"db", *Execution.model_fields}:
        raise click.UsageError("With --config, the job file names the model, rows and settings.")
    result = auditor.run_job(config, day=day, **given)
    print_result(result, as_json, _print_job)
    raise SystemExit(result.exit_status)


def _print_job(result: "auditor.JobResult") -> None:
    for run in result.runs:
        if run.status == "empty":
            say(f"Run {run.run_id} of {run.model}@{run.version} is empty: there were no new rows.")
            for finding in run.findings:
                say(f"[{finding.severity}] {finding.headline}. {finding.evidence}")
        else:
            print_run(run)
        say()
    alarms = sum(each.severity != "note" for run in result.runs for each in run.findings)
    quiet = alarms - len(result.open_findings)
    say(
        f"Job {result.job}: {counted(len(result.open_findings), 'open finding')}"
        + (f", {quiet} standing or muted" if quiet else "")
        + (f", {counted(result.unsent_alerts, 'alert')} unsent." if result.unsent_alerts else ".")
    )
    for path in result.reports[:REPORTS_PRINTED]:
        say(f"Report: {path}")
    print_more(result.reports, REPORTS_PRINTED)


@click.command()
@options.as_json
@options.db
def status(as_json: bool, db: str | None) -> None:
    """Show each model's last run. Exits with 3 if any is overdue, stuck, failing or silent.

    \b
    auditor status --json
    """
    found = auditor.status(db=db)
    print_frame(found, as_json, "started_at")
    if found["problem"].any():
        raise SystemExit(ExitStatus.FOUND_SOMETHING)


COMMANDS = (status,)
