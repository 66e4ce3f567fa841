"""What a firm says of a model, and how the score moves with each feature."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def upgrade() -> None:
    op.create_table(
        "descriptions",
        sa.Column("id", ID, nullable=False, autoincrement=True),
        sa.Column("model_id", ID, nullable=False),
        sa.Column("content", sa.Text, nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name="fk_descriptions_model_id"),
        sa.PrimaryKeyConstraint("id", name="pk_descriptions"),
    )
    create("curves", "prediction_id", "predictions", "points scores", sqlite_with_rowid=False)
    create("response_curves", "run_id", "runs", "points effects shares stretches")


def create(table: str, owner: str, of: str, lists: str, **options: bool) -> None:
    op.create_table(
        table,
        sa.Column(owner, ID, nullable=False),
        *(sa.Column(name, sa.Text, nullable=False) for name in ("feature", *lists.split())),
        sa.ForeignKeyConstraint([owner], [f"{of}.id"], name=f"fk_{table}_{owner}"),
        sa.PrimaryKeyConstraint(owner, "feature", name=f"pk_{table}"),
        **options,
    )
