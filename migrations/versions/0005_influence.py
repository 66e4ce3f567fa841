"""What method 2 measures. The new columns stay NULL in the records of method 1."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"

FIGURES = {
    "predictions": "ceiling_influence reversal_2 reversal_4 sent_reversal_2 sent_reversal_4",
    "scores": "influence influence_low influence_high",
    "importances": "contribution",
    "agreement": "tau_influence reversal_2 reversal_4",
    "rules": "forced_precision forced_precision_low forced_precision_high",
}
OTHERS = [
    ("scores", "side", sa.Text),
    ("scores", "ignored", sa.Boolean),
    ("scores", "changes_decision", sa.Boolean),
    ("scores", "sensitivity_real", sa.Double),
    ("scores", "sensitivity_mixed", sa.Double),
    ("rules", "rests_on_correlate", sa.Boolean),
]

DATED_AT = "coalesce(p.decided_at, p.audited_at)"
WEEK = {
    "postgresql": f"date_trunc('week', {DATED_AT} AT TIME ZONE 'UTC')::date",
    "sqlite": f"date(substr({DATED_AT}, 1, 10), 'weekday 0', '-6 days')",
}
VIEW = """
SELECT p.run_id, m.name AS model, m.version, p.record_id, p.audited_at, {columns}
FROM predictions p
JOIN runs r ON r.id = p.run_id
JOIN models m ON m.id = r.model_id
JOIN {table} d ON d.prediction_id = p.id
"""
# The new columns come last, so that Postgres can replace each view and keep its grants.
VIEWS = {
    ("score_history", "scores"): """
        d.feature, d.value, d.sufficiency, d.sufficiency_low, d.sufficiency_high,
        d.necessity, d.necessity_low, d.necessity_high, d.effect, d.effect_low, d.effect_high,
        d.reason_rank, d.undefined, d.influence, d.influence_low, d.influence_high, d.side
    """,
    ("feature_history", "scores"): f"""
        {DATED_AT} AS dated_at, p.subject, p.decision, p.weight, {{week}} AS week,
        d.feature, d.value, d.sufficiency, d.necessity, d.effect, d.reason_rank, d.influence, d.side
    """,
    ("explanation_history", "importances"): """
        d.explainer, d.neighbourhood, d.feature, d.importance, d.contribution
    """,
    ("agreement_history", "agreement"): """
        d.explainer, d.neighbourhood, d.group_size, d.tau_sufficiency, d.tau_necessity,
        d.tau_influence, d.reversal_2, d.reversal_4
    """,
    ("rule_history", "rules"): """
        d.strength, d.conditions, d.same_count, d.other_count,
        d.expected_other, d.p_value, d.precision, d.reliable, d.forced_precision
    """,
}


def upgrade() -> None:
    figures = [(table, name, sa.Double) for table in FIGURES for name in FIGURES[table].split()]
    for table, name, type_ in (*figures, *OTHERS):
        op.add_column(table, sa.Column(name, type_))
    dialect = op.get_bind().dialect.name
    for (name, table), columns in VIEWS.items():
        query = VIEW.format(columns=columns.format(week=WEEK[dialect]), table=table)
        if dialect == "postgresql":
            op.execute(f"CREATE OR REPLACE VIEW {name} AS {query}")
        else:
            op.execute(f"DROP VIEW {name}")
            op.execute(f"CREATE VIEW {name} AS {query}")
