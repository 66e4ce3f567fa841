"""status, and the job file's side of run."""

from datetime import date
from typing import TYPE_CHECKING, Any

import click

import auditor
from auditor.cli import options
from auditor.cli.printing import print_json, print_run, print_table, say
from auditor.errors import ExitStatus
from auditor.settings import Execution

if TYPE_CHECKING:
    from auditor.scheduling import JobResult

REPORTS_PRINTED = 10


def run_job(config: str, day: date | None, as_json: bool, **given: Any) -> None:
    if given.keys() - {"db", *Execution.model_fields}:
        raise click.UsageError("With --config, the job file names the model, rows and settings.")
    result = auditor.run_job(config, day=day, **given)
    if as_json:
        print_json(result.to_dict())
    else:
        _print_job(result)
    raise SystemExit(result.exit_status)


def _print_job(result: "JobResult") -> None:
    from auditor.wording import counted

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
    if more := result.reports[REPORTS_PRINTED:]:
        say(f"... and {len(more):,} more, which --json lists.")


@click.command()
@options.as_json
@options.db
def status(as_json: bool, db: str | None) -> None:
    """Show each model's last run. Exits with 3 if any is overdue, stuck or failing.

    \b
    auditor status --json
    """
    from auditor.wording import NOTHING, moment

    found = auditor.status(db=db)
    if as_json:
        print_json(found.astype(object).where(found.notna(), None).to_dict("records"))
    else:
        shown = found.astype(object).assign(started_at=[moment(t) for t in found["started_at"]])
        print_table(list(found.columns), shown.where(found.notna(), NOTHING).to_numpy())
    if found["problem"].any():
        raise SystemExit(ExitStatus.FOUND_SOMETHING)


COMMANDS = (status,)
