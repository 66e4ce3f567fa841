"""Findings on the rows that a run was offered."""

from collections.abc import Iterator

from auditor.analysis.audited_run import AuditedRun
from auditor.store import intakes
from auditor.store.intakes import RowCounts
from auditor.store.records import Finding
from auditor.wording import counted


def check_intake(audit: AuditedRun) -> Iterator[Finding]:
    return findings(intakes.counts(audit.connection, audit.run.id) or RowCounts())


def findings(counts: RowCounts) -> Iterator[Finding]:
    if counts.conflicting:
        yield Finding(
            "conflicting_rows",
            "",
            "medium",
            f"{counted(counts.conflicting, 'row')} gave another account of a decision that is kept",
            "Each has the id and the time of that decision or, without times, its id and inputs. "
            "Yet an input, the subject, the logged result or the reasons differ. Both are kept. "
            "Find out which one is true.",
            {"rows": counts.conflicting, "offered": counts.offered},
        )
    if counts.doubtful:
        yield Finding(
            "held_back",
            "",
            "medium",
            f"{counted(counts.doubtful, 'row')} could not be told from erased ones",
            "They were not kept or audited. Each has the id of a decision that was erased or "
            "purged, and neither the time nor all the inputs that could show it to be a later "
            "one: give the times, or remove the erased rows. Or it may be a row that version "
            "0.1.0 erased from this job: give those that you know to be new to a plain run.",
            {"rows": counts.doubtful, "offered": counts.offered},
        )
