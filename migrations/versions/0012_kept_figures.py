"""Figures over many decisions, kept so that no page has to work them out."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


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
