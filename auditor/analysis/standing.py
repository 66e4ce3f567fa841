"""Which of a job's findings need attention, and which it has had all along."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.drift.changes import OF_CHANGE, baseline_of
from auditor.analysis.drift.inputs import SCORES, SHIFT
from auditor.analysis.drift.measures import DECISIONS, RULES, UNSEEN
from auditor.analysis.outcomes import OF_OUTCOMES
from auditor.analysis.volume import NO_ROWS, ROW_COUNT
from auditor.store import runs
from auditor.store.records import SEVERITIES, Finding

RUNS_THAT_STAND = 30

ALWAYS_OPEN = {*OF_CHANGE, *OF_OUTCOMES, "not_replayed", "conflicting_rows", NO_ROWS, ROW_COUNT}
"""The other checks hold a figure against a fixed bar. Near the bar they come and go by chance, so
each is open once, and any worsening is left to the checks of change."""
OF_THE_MIX = {SHIFT, SCORES, DECISIONS, RULES, UNSEEN}
"""Changes that another mix of people makes, as a weekend's may."""
_SIZES = {"not_replayed": "decisions_differ", SHIFT: "decisions_changed"}
"""The figure by which a finding is news again, once it has more than doubled."""


def settled(audit: AuditedRun, found: Sequence[Finding]) -> list[Finding]:
    """The findings, with those that a job has muted or that are standing marked so."""
    if not (job := audit.job):
        return list(found)
    before, today = baseline_of(audit), job.runs[-1].day
    earlier = [
        (each, runs.run_findings(audit.connection, each.run))
        for status in ("complete", "empty")
        for each in [e for e in job.runs[:-1] if e.run.status == status][-RUNS_THAT_STAND:]
    ]
    known = [*(before.findings if before else ()), *(f for _, own in earlier for f in own)]
    by_days_ago = defaultdict[int, list[Finding]](list)
    for each, own in earlier:
        if each.run.status == "complete":
            by_days_ago[(today - each.day).days] += own

    def quiet(finding: Finding) -> str | None:
        if finding.severity == "note":
            return None
        if finding.check_name in (job.stored.muted or ()):
            return "muted"
        stands = is_standing(finding, known) or is_weekly(finding, by_days_ago)
        return "standing" if stands else None

    return [replace(each, quiet=quiet(each)) for each in found]


def is_standing(finding: Finding, known: Iterable[Finding]) -> bool:
    return finding.check_name not in ALWAYS_OPEN and is_covered(finding, known)


def is_weekly(finding: Finding, by_days_ago: Mapping[int, Sequence[Finding]]) -> bool:
    """Whether it came a week ago too, and went away in between. A broken column is no cycle."""
    if finding.check_name not in OF_THE_MIX or finding.figures.get("symptom", "moved") != "moved":
        return False
    between = (own for days, own in by_days_ago.items() if 0 < days < 7)
    went_away = any(all(not _same(finding, e) for e in own) for own in between)
    return went_away and is_covered(finding, by_days_ago.get(7, ()))


def is_covered(finding: Finding, known: Iterable[Finding]) -> bool:
    """Whether it is known, and is neither graver than it was nor over twice as large."""
    gravity, size = SEVERITIES.index(finding.severity), _SIZES.get(finding.check_name, "")
    return any(
        _same(finding, each)
        and SEVERITIES.index(each.severity) <= gravity
        and 2 * each.figures.get(size, 0) >= finding.figures.get(size, 0)
        for each in known
    )


def _same(one: Finding, other: Finding) -> bool:
    return (one.check_name, one.topic) == (other.check_name, other.topic)
