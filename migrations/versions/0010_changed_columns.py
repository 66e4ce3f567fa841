"""Every column that a suggested change moves."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
# Method 1 stored only the features that it set, which are listed in place of columns.
CHANGE_HISTORY = """
SELECT p.run_id, m.name AS model, m.version, p.record_id, p.audited_at,
       c.suggestion, c.column_name, c.value, c.new_value, c.feature, p.decision,
       (SELECT min(d.decision) FROM changes d
        WHERE d.prediction_id = p.id AND d.rank = c.suggestion) AS new_decision,
       coalesce(r.method, 1) AS method
FROM (
    SELECT prediction_id, rank AS suggestion, column_name, feature, value, new_value
    FROM changed_columns
    UNION ALL
    SELECT o.prediction_id, o.rank, o.feature, o.feature, s.value, o.value
    FROM changes o
    JOIN scores s ON s.prediction_id = o.prediction_id AND s.feature = o.feature
    WHERE NOT EXISTS (SELECT 1 FROM changed_columns n WHERE n.prediction_id = o.prediction_id)
) c
JOIN predictions p ON p.id = c.prediction_id
JOIN runs r ON r.id = p.run_id
JOIN models m ON m.id = r.model_id
"""


def upgrade() -> None:
    op.create_table(
        "changed_columns",
        sa.Column("prediction_id", ID, nullable=False),
        sa.Column("rank", sa.BigInteger, nullable=False),
        sa.Column("column_name", sa.Text, nullable=False),
        sa.Column("feature", sa.Text, nullable=False),
        sa.Column("value", sa.Text),
        sa.Column("new_value", sa.Text),
        sa.ForeignKeyConstraint(
            ["prediction_id"], ["predictions.id"], name="fk_changed_columns_prediction_id"
        ),
        sa.PrimaryKeyConstraint("prediction_id", "rank", "column_name", name="pk_changed_columns"),
        sqlite_with_rowid=False,
    )
    op.execute(f"CREATE VIEW change_history AS {CHANGE_HISTORY}")
