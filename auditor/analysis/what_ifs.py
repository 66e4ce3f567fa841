"""Audits by a version that did not make the decision."""

from collections.abc import Iterator

from auditor.analysis.audited_run import AuditedRun
from auditor.store import audits, decisions
from auditor.store.records import Finding
from auditor.wording import counted


def is_asked_what_if(audit: AuditedRun) -> bool:
    """Whether the records were chosen, and some version is known to have made each decision.

    It is then no fault that this version differs from the log.
    """
    if audit.run.sampled:
        return False
    ids = audits.audited_decisions(audit.connection, [audit.run.id]).values()
    return all(each.made_by for each in decisions.get(audit.connection, ids))


def check_what_ifs(audit: AuditedRun) -> Iterator[Finding]:
    if count := int(audit.audited.index.isin(audit.what_ifs).sum()):
        yield Finding(
            "what_if",
            "",
            "note",
            f"{counted(count, 'audit is a what-if', 'audits are what-ifs')}",
            f"A what-if shows what {audit.model.title} would decide, where it is not known to have "
            "made the decision. For these no sent reason is judged, and there is no page for the "
            "person.",
            {"rows": count},
        )
