"""A run's inputs and scores over its whole table, and what a job keeps quiet about."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
INPUT_HISTORY = """
SELECT d.run_id, m.name AS model, m.version, d.feature, d.psi, d.missing_share, d.commonest_share,
       d.new_share, d.out_of_range_share, d.baseline_psi, d.shifted_from, d.symptom,
       d.decisions_changed, r.started_at
FROM input_figures d
JOIN runs r ON r.id = d.run_id
JOIN models m ON m.id = r.model_id
"""
FINDING_HISTORY = """
SELECT f.run_id, m.name AS model, m.version, r.started_at,
       f.id, f.severity, f.check_name, f.topic, f.headline, f.evidence, f.quiet
FROM findings f
JOIN runs r ON r.id = f.run_id
JOIN models m ON m.id = r.model_id
"""
FLAGGED_HISTORY = """
SELECT f.run_id, m.name AS model, m.version, f.record_id, r.started_at AS audited_at,
       f.kind, f.row_number, f.subject, f.decision, f.score,
       f.logged_decision, f.logged_score, f.rule
FROM flagged_rows f
JOIN runs r ON r.id = f.run_id
JOIN models m ON m.id = r.model_id
WHERE f.kind IN ('not_replayed', 'breaks_rule')
"""


def upgrade() -> None:
    create("input_counts", [], required(sa.Text, "by_feature"), optional(sa.Text, "scores"))
    create(
        "input_profiles",
        [],
        optional(sa.BigInteger, "baseline_run rows_costed"),
        optional(sa.Double, "decisions_changed score_psi score_baseline_psi"),
        required(sa.Boolean, "scores_shifted"),
    )
    create(
        "input_figures",
        ["feature"],
        required(sa.Text, "feature"),
        required(sa.Double, "missing_share commonest_share new_share out_of_range_share psi"),
        optional(sa.Double, "baseline_psi usual_share factor decisions_changed"),
        optional(sa.Text, "shifted_from symptom"),
    )
    added = {
        "findings": optional(sa.Text, "quiet"),
        "flagged_rows": optional(sa.Text, "feature") + optional(sa.Double, "chance"),
        "jobs": optional(sa.Text, "muted unread_files"),
    }
    for table, columns in added.items():
        for column in columns:
            op.add_column(table, column)
    op.execute(f"CREATE VIEW input_history AS {INPUT_HISTORY}")
    for name, query in (("finding_history", FINDING_HISTORY), ("flagged_history", FLAGGED_HISTORY)):
        if op.get_bind().dialect.name == "postgresql":  # Replacing it keeps its grants.
            op.execute(f"CREATE OR REPLACE VIEW {name} AS {query}")
        else:
            op.execute(f"DROP VIEW {name}")
            op.execute(f"CREATE VIEW {name} AS {query}")


def required(type_: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_, nullable=False) for name in names.split()]


def optional(type_: Any, names: str) -> list[sa.Column[Any]]:
    return [sa.Column(name, type_) for name in names.split()]


def create(table: str, keys: list[str], *columns: list[sa.Column[Any]]) -> None:
    op.create_table(
        table,
        *required(ID, "run_id"),
        *(column for each in columns for column in each),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name=f"fk_{table}_run_id"),
        sa.PrimaryKeyConstraint("run_id", *keys, name=f"pk_{table}"),
    )
