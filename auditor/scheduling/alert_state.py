"""Which of a run's findings fail its job, and which of those someone has yet to hear of."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from auditor.analysis.standing import is_covered
from auditor.store import runs
from auditor.store.database import Connection
from auditor.store.records import Finding, StoredRun

RUNS_UNTIL_REMINDER = 7


@dataclass(frozen=True)
class AlertState:
    open: list[Finding]
    """These set exit status 3."""
    new: list[Finding]
    """Of those, the ones to send an alert about."""


def alert_state(
    connection: Connection, run: StoredRun, of_job: Sequence[StoredRun], muted: Collection[str]
) -> AlertState:
    found = runs.run_findings(connection, run)
    still_open = [e for e in found if e.needs_attention and e.check_name not in muted]
    earlier = [each for each in of_job if each.id < run.id]
    if run.status == "empty":  # Each silence is news once.
        last_rows = max((each.id for each in earlier if each.status != "empty"), default=0)
        recent = [each for each in earlier if each.id > last_rows]
    else:
        complete = [each for each in earlier if each.status == "complete"][-RUNS_UNTIL_REMINDER:]
        baseline = run.settings.baseline
        recent = [each for each in complete if baseline in (each.settings.baseline, str(each.id))]
    told = [f for each in recent for f in runs.run_findings(connection, each) if not f.quiet]
    return AlertState(still_open, [each for each in still_open if not is_covered(each, told)])
