"""Which of a run's findings fail its job, and which of those someone has yet to hear of."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from auditor.analysis.drift.changes import CONCERNS
from auditor.store import runs
from auditor.store.database import Connection
from auditor.store.records import SEVERITIES, Finding, StoredRun

RUNS_UNTIL_REMINDER = 7
RUNS_THAT_STAND = 30

ALWAYS_OPEN = {*CONCERNS, "not_replayed"}
"""The other checks hold a figure against a fixed bar. Near the bar they come, go and change
severity by chance, so they fail a job when they first appear, and any worsening is left to the
checks of change."""


@dataclass(frozen=True)
class AlertState:
    open: list[Finding]
    """These set exit status 3."""
    new: list[Finding]
    """Of those, the ones to send an alert about."""


def alert_state(
    connection: Connection, run: StoredRun, of_job: Sequence[StoredRun], muted: Collection[str]
) -> AlertState:
    number = run.settings.baseline
    baseline = [runs.get_run(connection, int(number))] if number else []
    earlier = [each for each in of_job if each.id < run.id and each.status == "complete"]
    empty = [each for each in of_job if each.id < run.id and each.status == "empty"]
    recent = [e for e in earlier[-RUNS_UNTIL_REMINDER:] if e.settings.baseline == number]
    still_open = open_findings(
        [each for each in _findings(connection, [run]) if each.check_name not in muted],
        at_baseline=_findings(connection, baseline),
        earlier=_findings(connection, earlier[-RUNS_THAT_STAND:] + empty[-RUNS_THAT_STAND:]),
    )
    return AlertState(still_open, _beyond(still_open, _findings(connection, recent)))


def open_findings(
    found: Iterable[Finding], at_baseline: Iterable[Finding], earlier: Iterable[Finding]
) -> list[Finding]:
    """Those that are neither notes nor standing."""
    known = [each for each in at_baseline if each.check_name not in CONCERNS]
    at_any_severity = {(f.check_name, f.topic) for f in known if f.check_name not in ALWAYS_OPEN}
    known += [each for each in earlier if each.check_name not in ALWAYS_OPEN]
    return [
        each
        for each in _beyond(found, known)
        if each.severity != "note" and (each.check_name, each.topic) not in at_any_severity
    ]


def _findings(connection: Connection, of: Iterable[StoredRun]) -> list[Finding]:
    return [finding for run in of for finding in runs.run_findings(connection, run)]


def _beyond(found: Iterable[Finding], known: Iterable[Finding]) -> list[Finding]:
    """Those that are not known, or are graver than they were."""
    covered = {
        (each.check_name, each.topic, severity)
        for each in known
        for severity in SEVERITIES[SEVERITIES.index(each.severity) :]
    }
    return [each for each in found if (each.check_name, each.topic, each.severity) not in covered]
