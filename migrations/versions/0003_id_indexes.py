"""Indexes that find an id however it was padded, and the format in which each run was written."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

PADDING = " \t\r\n\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"


def upgrade() -> None:
    op.add_column("runs", sa.Column("format", sa.Text))
    op.add_column("runs", sa.Column("method", sa.BigInteger))
    op.add_column("runs", sa.Column("evaluator", sa.Text))
    op.drop_index("ix_seen_rows_subject", "seen_rows")
    for table in ("predictions", "flagged_rows", "seen_rows"):
        for column in ("record_id", "subject"):
            key = f"substr(lower(ltrim(rtrim({column}, '{PADDING}'), '{PADDING}0')), 1, 200)"
            op.create_index(f"ix_{table}_{column}_key", table, [sa.text(key)])
