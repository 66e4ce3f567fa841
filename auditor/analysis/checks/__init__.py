"""What is checked when a run has audited its last row. Each check yields findings."""

from auditor.analysis.baseline import CONCERNS
from auditor.analysis.checks import drift, explainers, groups, reasons, rows
from auditor.analysis.figures import RunFigures
from auditor.store.database import Database
from auditor.store.records import Finding, StoredModel, StoredRun

CHECKS = (
    rows.not_replayed,
    drift.since_baseline,
    reasons.contradicted,
    reasons.left_out,
    reasons.unknown,
    groups.protected_features,
    groups.stand_ins,
    groups.decision_rates,
    explainers.imported,
    explainers.one_feature,
    explainers.recommendation,
    rows.failed,
    rows.broken_rules,
    rows.unseen,
)

ALARMS = (
    *CONCERNS,
    *("not_replayed", "contradicted_reasons", "reasons_left_out", "protected_feature"),
    *("stand_in", "group_rates", "imported_explanations", "failed_rows"),
)
"""The names of the findings that can be graver than a note."""


def run_checks(database: Database, model: StoredModel, run: StoredRun) -> list[Finding]:
    with database.reading() as connection:
        figures = RunFigures(connection, model, run)
        return [finding for check in CHECKS for finding in check(figures)]
