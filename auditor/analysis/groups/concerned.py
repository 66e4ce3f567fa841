"""Which gaps a finding on groups speaks of."""

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.groups.gaps import ERROR_RATES, Gap, find_gaps
from auditor.analysis.groups.reasons import with_untrue_reasons
from auditor.method.groups.gaps import Standing
from auditor.method.groups.results import DECISION_RATE, UNTRUE_REASON
from auditor.store.records import Finding


def gaps_behind(audit: AuditedRun, finding: Finding) -> list[Gap]:
    """One for each group and measure; none for a finding of another kind."""
    protected = [each for each in audit.segments if each.protected]
    match finding.check_name:
        case "group_rates":
            gaps = find_gaps(audit.segments, [DECISION_RATE])
        case "group_errors":
            gaps = find_gaps(protected, ERROR_RATES)
        case "group_reasons":
            gaps = find_gaps([with_untrue_reasons(audit, e) for e in protected], [UNTRUE_REASON])
        case _:
            return []
    own = [gap for gap in gaps if gap.segment.name == finding.topic]
    least = min(own[0].standing, Standing.REAL)
    return list({(e.higher.name, e.measure): e for e in own if e.standing >= least}.values())
