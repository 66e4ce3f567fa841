"""What is checked when a run has audited its last row. Each check yields findings."""

from collections.abc import Sequence

from auditor.analysis import directions, drivers, explainer_checks, intake, rows, sent_reasons
from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.drift.changes import OF_CHANGE
from auditor.analysis.drift.findings import check_drift
from auditor.analysis.drift.inputs import UNLIKE, check_inputs
from auditor.analysis.groups import checks as groups
from auditor.analysis.outcomes import OF_OUTCOMES
from auditor.analysis.standing import settled
from auditor.analysis.volume import NO_ROWS, ROW_COUNT, check_volume
from auditor.analysis.what_ifs import check_what_ifs
from auditor.store.records import Finding

CHECKS = (
    check_inputs,
    check_volume,
    rows.check_not_replayed,
    intake.check_intake,
    check_drift,
    sent_reasons.check_letters,
    sent_reasons.check_unknown,
    sent_reasons.check_protected,
    directions.check_against_worse,
    directions.check_unstated,
    drivers.check_protected_features,
    groups.check_proxies,
    groups.check_decision_rates,
    groups.check_error_rates,
    groups.check_reasons,
    explainer_checks.check_synthetic_rows,
    explainer_checks.check_explainers,
    drivers.check_one_feature,
    explainer_checks.check_recommendation,
    rows.check_failed,
    rows.check_broken_rules,
    rows.check_unseen,
    check_what_ifs,
)

ALARMS = (
    *sorted(OF_CHANGE),
    *OF_OUTCOMES,
    *(UNLIKE, NO_ROWS, ROW_COUNT),
    *("not_replayed", "contradicted_reasons", "reasons_left_out", "protected_feature"),
    *("protected_reason", "against_worse", "unstated_sides"),
    *("stand_in", "group_rates", "group_errors", "group_reasons"),
    *("imported_explanations", "synthetic_rows", "failed_rows"),
    *("conflicting_rows", "held_back"),
)
"""The names of the findings that can be graver than a note."""


def run_checks(audit: AuditedRun, found: Sequence[Finding] = ()) -> list[Finding]:
    """`found` is what a job has to say besides."""
    return settled(audit, [*(each for check in CHECKS for each in check(audit)), *found])


def check_empty_run(audit: AuditedRun, found: Sequence[Finding]) -> list[Finding]:
    """`found` is what the job's intake had to say."""
    return settled(audit, [*found, *check_volume(audit)])
