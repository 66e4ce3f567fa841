"""Which of a job's findings need attention, and which it has had all along."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.drift.changes import OF_CHANGE, baseline_of
from auditor.analysis.drift.inputs import UNLIKE
from auditor.analysis.outcomes import OF_OUTCOMES
from auditor.analysis.volume import NO_ROWS, ROW_COUNT
from auditor.store import runs
from auditor.store.records import SEVERITIES, Finding

RUNS_THAT_STAND = 30

ALWAYS_OPEN = {*OF_CHANGE, *OF_OUTCOMES, "not_replayed", "conflicting_rows", NO_ROWS, ROW_COUNT}
"""The other checks hold a figure against a fixed bar. Near the bar they come, go and change
severity by chance, so any worsening is left to the checks of change."""


def settled(audit: AuditedRun, found: Sequence[Finding]) -> list[Finding]:
    """The findings, with those that a job has muted or that are standing marked so."""
    if not (job := audit.job):
        return list(found)
    before = baseline_of(audit)
    at_baseline = before.findings if before else []
    earlier = [
        finding
        for status in ("complete", "empty")
        for each in [e for e in job.runs[:-1] if e.run.status == status][-RUNS_THAT_STAND:]
        for finding in runs.run_findings(audit.connection, each.run)
    ]
    unchanged = bool(before and _checked_alike(before, audit)) and not any(
        each.check_name in OF_CHANGE and each.severity != "note" for each in found
    )

    def quiet(finding: Finding) -> str | None:
        if finding.severity == "note":
            return None
        if finding.check_name in (job.stored.muted or ()):
            return "muted"
        return "standing" if is_standing(finding, at_baseline, earlier, unchanged) else None

    return [replace(each, quiet=quiet(each)) for each in found]


def is_standing(
    finding: Finding, at_baseline: Sequence[Finding], earlier: Sequence[Finding], unchanged: bool
) -> bool:
    """`unchanged` is whether the baseline was checked alike, and nothing has changed since."""
    if finding.check_name in ALWAYS_OPEN:
        return False
    if is_covered(finding, [*at_baseline, *earlier]):
        return True
    # A new version gives a cost to what the baseline's version ignored.
    noted = finding.check_name != UNLIKE and any(_same(finding, each) for each in at_baseline)
    return noted or (unchanged and finding.severity != "high")


def is_covered(finding: Finding, known: Iterable[Finding]) -> bool:
    """Whether it is known, and no graver than it was."""
    gravity = SEVERITIES.index(finding.severity)
    return any(_same(finding, e) and SEVERITIES.index(e.severity) <= gravity for e in known)


def _same(one: Finding, other: Finding) -> bool:
    return (one.check_name, one.topic) == (other.check_name, other.topic)


def _checked_alike(before: AuditedRun, after: AuditedRun) -> bool:
    """So that the baseline would have shown whatever the later run does, but for chance."""

    def checked(audit: AuditedRun) -> tuple[object, ...]:
        segments = [each.name for each in audit.segments if not each.parts]
        return audit.model.id, segments, audit.origins, audit.letters.empty

    return checked(before) == checked(after) and 2 * len(before.audited) >= len(after.audited)
