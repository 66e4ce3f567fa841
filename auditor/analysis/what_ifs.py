"""Audits by a version that did not make the decision."""

from collections.abc import Iterator

from auditor.analysis.audited_run import AuditedRun
from auditor.store.records import Finding
from auditor.wording import counted


def check_what_ifs(audit: AuditedRun) -> Iterator[Finding]:
    if count := int(audit.audited.index.isin(audit.what_ifs).sum()):
        yield Finding(
            "what_if",
            "",
            "note",
            f"{counted(count, 'audit is a what-if', 'audits are what-ifs')}",
            f"{audit.model.title} is not known to have made {count:,} of the "
            f"{counted(len(audit.audited), 'decision')} that it audited. There the audit shows "
            "what it would decide: no sent reason is judged, and there is no page for the person.",
            {"rows": count},
        )
