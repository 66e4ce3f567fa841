"""Verdicts on the reasons that were sent with decisions outside a run's sample."""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

ID = sa.BigInteger().with_variant(sa.Integer, "sqlite")
VERDICTS = ("supported", "inconclusive", "backwards", "contradicted", "left out", "unknown")

# What the two databases spell differently. The last takes an array and a place in it.
DIALECTS = {
    "postgresql": (
        "json_array_elements(l.reasons::json) WITH ORDINALITY AS e(value, place)",
        "e.place",
        "({}::json ->> {})",
    ),
    "sqlite": ("json_each(l.reasons) AS e", "e.key + 1", "json_extract({}, '$[{}]')"),
}

# A run that has letters accounts for each one, so its sampled rows stand for themselves alone.
REASON_HISTORY = """
    SELECT p.run_id, m.name AS model, m.version, p.record_id, p.audited_at,
           coalesce(p.decided_at, p.audited_at) AS dated_at, p.subject, p.decision,
           CASE WHEN EXISTS (SELECT 1 FROM letters WHERE run_id = p.run_id) THEN 1.0
                ELSE p.weight END AS weight,
           d.rank, d.reason, d.feature, d.verdict, p.replays
    FROM predictions p
    JOIN runs r ON r.id = p.run_id
    JOIN models m ON m.id = r.model_id
    JOIN sent_reasons d ON d.prediction_id = p.id
    UNION ALL
    SELECT l.run_id, m.name, m.version, d.record_id, r.started_at,
           coalesce(a.decided_at, d.decided_at, r.started_at), coalesce(a.subject, d.subject),
           l.decision, 1.0, l.rank, l.reason, l.feature, l.verdict, l.replays
    FROM letter_reasons l
    JOIN runs r ON r.id = l.run_id
    JOIN models m ON m.id = r.model_id
    JOIN kept_decisions d ON d.id = l.decision_id
    LEFT JOIN additions a ON a.id = (SELECT max(id) FROM additions WHERE decision_id = d.id)
"""


def upgrade() -> None:
    op.create_table(
        "letters",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False, autoincrement=False),
        sa.Column("row_number", sa.BigInteger, nullable=False),
        sa.Column("decision_id", sa.BigInteger, nullable=False),
        sa.Column("decision", sa.Text),
        sa.Column("replays", sa.Boolean),
        sa.Column("reasons", sa.Text, nullable=False),
        sa.Column("principal", sa.Text),
        sa.Column("salt", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_letters_run_id"),
        sa.PrimaryKeyConstraint("run_id", "position", name="pk_letters"),
        sqlite_with_rowid=False,
    )
    op.create_index("ix_letters_decision_id", "letters", ["decision_id"])

    entries, rank, item = DIALECTS[op.get_bind().dialect.name]
    reason, feature, initial = (item.format("e.value", place) for place in range(3))
    first, *others = (item.format("l.principal", place) for place in range(4))
    words = " ".join(f"WHEN '{each[0]}' THEN '{each}'" for each in VERDICTS)
    principal = " || ".join([first, *(f"coalesce('; ' || {each}, '')" for each in others)])
    op.execute(f"""
        CREATE VIEW letter_reasons AS
        SELECT l.run_id, l.row_number, l.decision_id, l.decision, l.replays, {rank} AS rank,
               {reason} AS reason, {feature} AS feature, CASE {initial} {words} END AS verdict,
               {principal} AS principal_reasons
        FROM letters l CROSS JOIN {entries}
    """)
    if op.get_bind().dialect.name == "sqlite":
        op.execute("DROP VIEW reason_history")
        op.execute(f"CREATE VIEW reason_history AS {REASON_HISTORY}")
    else:  # Which keeps its grants, and the views that others have built on it.
        op.execute(f"CREATE OR REPLACE VIEW reason_history AS {REASON_HISTORY}")
