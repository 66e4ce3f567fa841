"""Figures that are kept so that no page has to work them out, and views of a run's new lists."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
LIST = """
CREATE VIEW {view} AS
SELECT f.run_id, m.name AS model, m.version, f.record_id, r.started_at AS audited_at,
       f.row_number, f.subject, f.decision, f.score, {columns}
FROM flagged_rows f
JOIN runs r ON r.id = f.run_id
JOIN models m ON m.id = r.model_id
{chosen}
"""
LISTS = {
    "affected_history": ("f.feature, f.chance", "WHERE f.kind = 'affected'"),
    "flipped_history": (
        "f.rule AS kept_by, f.logged_decision AS kept_decision",
        "WHERE f.kind = 'flipped'",
    ),
    "concerned_history": (
        "d.id AS finding, f.rule AS among",
        "JOIN findings d ON (d.run_id, d.check_name, d.topic) = (f.run_id, f.kind, f.feature)",
    ),
}


def upgrade() -> None:
    op.create_table(
        "kept_figures",
        sa.Column("id", ID, nullable=False, autoincrement=True),
        sa.Column("model_id", ID, nullable=False),
        sa.Column("run_id", ID),
        sa.Column("last_decision", sa.BigInteger, nullable=False),
        sa.Column("last_addition", sa.BigInteger, nullable=False),
        sa.Column("content", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name="fk_kept_figures_model_id"),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_kept_figures_run_id"),
        sa.PrimaryKeyConstraint("id", name="pk_kept_figures"),
    )
    op.create_index("ix_kept_figures_model_id_run_id", "kept_figures", ["model_id", "run_id"])
    for view, (columns, chosen) in LISTS.items():
        op.execute(LIST.format(view=view, columns=columns, chosen=chosen))
