"""The tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

ID = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
MOMENT = sa.DateTime(timezone=True)


def upgrade() -> None:
    op.create_table(
        "chain",
        sa.Column("position", ID, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("item", sa.BigInteger, nullable=False),
        sa.Column("run_id", sa.BigInteger),
        sa.Column("written_at", MOMENT, nullable=False),
        sa.Column("salt", sa.Text),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("head", sa.Text, nullable=False),
        sa.PrimaryKeyConstraint("position", name="pk_chain"),
    )
    op.create_index("ix_chain_kind_item_run_id", "chain", ["kind", "item", "run_id"])
    op.create_index("ix_chain_run_id_kind_position", "chain", ["run_id", "kind", "position"])
    op.create_table(
        "datasets",
        sa.Column("id", ID, nullable=False),
        sa.Column("role", sa.Text, nullable=False),
        sa.Column("fingerprint", sa.Text),
        sa.Column("row_count", sa.BigInteger, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_datasets"),
    )
    op.create_table(
        "holds",
        sa.Column("id", ID, nullable=False),
        sa.Column("subject", sa.Text),
        sa.Column("record_id", sa.Text),
        sa.Column("model", sa.Text),
        sa.Column("run_id", sa.BigInteger),
        sa.Column("reason", sa.Text, nullable=False),
        sa.Column("placed_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_holds"),
    )
    op.create_table(
        "jobs",
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("model", sa.Text, nullable=False),
        sa.Column("every_hours", sa.Double, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("watermark", sa.Text),
        sa.Column("caught_up_at", MOMENT),
        sa.Column("failed_at", MOMENT),
        sa.Column("failure_told", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name", name="pk_jobs"),
    )
    op.create_table(
        "releases",
        sa.Column("id", ID, nullable=False),
        sa.Column("released_at", MOMENT, nullable=False),
        sa.PrimaryKeyConstraint("id", name="pk_releases"),
    )
    op.create_table(
        "dataset_columns",
        sa.Column("dataset_id", ID, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["dataset_id"], ["datasets.id"], name="fk_dataset_columns_dataset_id"
        ),
        sa.PrimaryKeyConstraint("dataset_id", "position", name="pk_dataset_columns"),
    )
    op.create_table(
        "models",
        sa.Column("id", ID, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("version", sa.Text, nullable=False),
        sa.Column("reference_id", ID, nullable=False),
        sa.Column("format", sa.Text, nullable=False),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("fingerprint", sa.Text, nullable=False),
        sa.Column("classes", sa.Text, nullable=False),
        sa.Column("policy", sa.Text, nullable=False),
        sa.Column("roles", sa.Text, nullable=False),
        sa.Column("inputs", sa.Text, nullable=False),
        sa.Column("features", sa.Text, nullable=False),
        sa.Column("profile", sa.Text, nullable=False),
        sa.Column("libraries", sa.Text, nullable=False),
        sa.Column("created_at", MOMENT, nullable=False),
        sa.Column("answers", sa.LargeBinary(), nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["reference_id"], ["datasets.id"], name="fk_models_reference_id"),
        sa.PrimaryKeyConstraint("id", name="pk_models"),
        sa.UniqueConstraint("name", "version", name="uq_models_name_version"),
    )
    op.create_table(
        "seen_files",
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("path", sa.Text, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("modified_ns", sa.BigInteger),
        sa.Column("place", sa.Text),
        sa.ForeignKeyConstraint(["job"], ["jobs.name"], name="fk_seen_files_job"),
        sa.PrimaryKeyConstraint("job", "path", name="pk_seen_files"),
    )
    op.create_table(
        "runs",
        sa.Column("id", ID, nullable=False),
        sa.Column("model_id", ID, nullable=False),
        sa.Column("dataset_id", ID, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("work_key", sa.Text),
        sa.Column("settings", sa.Text, nullable=False),
        sa.Column("seed", sa.BigInteger, nullable=False),
        sa.Column("grid", sa.Text, nullable=False),
        sa.Column("planned", sa.BigInteger, nullable=False),
        sa.Column("summary", sa.Text),
        sa.Column("libraries", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("started_at", MOMENT, nullable=False),
        sa.Column("finished_at", MOMENT),
        sa.ForeignKeyConstraint(["dataset_id"], ["datasets.id"], name="fk_runs_dataset_id"),
        sa.ForeignKeyConstraint(["model_id"], ["models.id"], name="fk_runs_model_id"),
        sa.PrimaryKeyConstraint("id", name="pk_runs"),
    )
    op.create_index("ix_runs_model_id", "runs", ["model_id"])
    op.create_index("ix_runs_work_key", "runs", ["work_key"])
    op.create_table(
        "alerts",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("recipient", sa.Text, nullable=False),
        sa.Column("title", sa.Text, nullable=False),
        sa.Column("body", sa.Text, nullable=False),
        sa.Column("sent_at", MOMENT),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_alerts_run_id"),
        sa.PrimaryKeyConstraint("run_id", "recipient", name="pk_alerts"),
    )
    op.create_table(
        "comments",
        sa.Column("id", ID, nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.Column("text", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_comments_run_id"),
        sa.PrimaryKeyConstraint("id", name="pk_comments"),
    )
    op.create_table(
        "findings",
        sa.Column("id", ID, nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.Column("check_name", sa.Text, nullable=False),
        sa.Column("topic", sa.Text, nullable=False),
        sa.Column("severity", sa.Text, nullable=False),
        sa.Column("headline", sa.Text, nullable=False),
        sa.Column("evidence", sa.Text, nullable=False),
        sa.Column("figures", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_findings_run_id"),
        sa.PrimaryKeyConstraint("id", name="pk_findings"),
        sa.UniqueConstraint(
            "run_id", "check_name", "topic", name="uq_findings_run_id_check_name_topic"
        ),
    )
    op.create_table(
        "flagged_rows",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("position", sa.BigInteger, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("row_number", sa.BigInteger, nullable=False),
        sa.Column("record_id", sa.Text, nullable=False),
        sa.Column("subject", sa.Text),
        sa.Column("decision", sa.Text, nullable=False),
        sa.Column("score", sa.Double),
        sa.Column("logged_decision", sa.Text),
        sa.Column("logged_score", sa.Double),
        sa.Column("rule", sa.Text),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_flagged_rows_run_id"),
        sa.PrimaryKeyConstraint("run_id", "position", name="pk_flagged_rows"),
    )
    op.create_index("ix_flagged_rows_record_id", "flagged_rows", ["record_id"])
    op.create_index("ix_flagged_rows_subject", "flagged_rows", ["subject"])
    op.create_table(
        "job_runs",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("job", sa.Text, nullable=False),
        sa.Column("day", sa.Date(), nullable=False),
        sa.Column("announced", sa.Boolean(), nullable=False),
        sa.Column("reported", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(["job"], ["jobs.name"], name="fk_job_runs_job"),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_job_runs_run_id"),
        sa.PrimaryKeyConstraint("run_id", name="pk_job_runs"),
    )
    op.create_index("ix_job_runs_job", "job_runs", ["job"])
    op.create_table(
        "predictions",
        sa.Column("id", ID, nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.Column("row_number", sa.BigInteger, nullable=False),
        sa.Column("record_id", sa.Text, nullable=False),
        sa.Column("subject", sa.Text),
        sa.Column("audited_at", MOMENT, nullable=False),
        sa.Column("inputs", sa.Text, nullable=False),
        sa.Column("failure", sa.Text),
        sa.Column("decision", sa.Text),
        sa.Column("score", sa.Double),
        sa.Column("weight", sa.Double, nullable=False),
        sa.Column("decided_at", MOMENT),
        sa.Column("logged_decision", sa.Text),
        sa.Column("logged_score", sa.Double),
        sa.Column("replays", sa.Boolean()),
        sa.Column("outcome", sa.Text),
        sa.Column("segments", sa.Text),
        sa.Column("locality", sa.Double),
        sa.Column("ceiling_sufficiency", sa.Double),
        sa.Column("ceiling_necessity", sa.Double),
        sa.Column("rule_search", sa.Text),
        sa.Column("model_rows", sa.BigInteger),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_predictions_run_id"),
        sa.PrimaryKeyConstraint("id", name="pk_predictions"),
        sa.UniqueConstraint("run_id", "row_number", name="uq_predictions_run_id_row_number"),
    )
    op.create_index("ix_predictions_record_id", "predictions", ["record_id"])
    op.create_index("ix_predictions_subject", "predictions", ["subject"])
    op.create_table(
        "run_statuses",
        sa.Column("id", ID, nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("finished_at", MOMENT),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_run_statuses_run_id"),
        sa.PrimaryKeyConstraint("id", name="pk_run_statuses"),
    )
    op.create_index("ix_run_statuses_run_id", "run_statuses", ["run_id"])
    op.create_table(
        "gaps",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("row_number", sa.BigInteger, nullable=False),
        sa.Column("place", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_gaps_run_id"),
        sa.PrimaryKeyConstraint("run_id", "row_number", name="pk_gaps"),
    )
    op.create_index("ix_gaps_place", "gaps", ["place"])
    op.create_table(
        "seen_rows",
        sa.Column("run_id", ID, nullable=False),
        sa.Column("row_number", sa.BigInteger, nullable=False),
        sa.Column("job", sa.Text),
        sa.Column("digest", sa.Text, nullable=False),
        sa.Column("place", sa.Text, nullable=False),
        sa.Column("record_id", sa.Text, nullable=False),
        sa.Column("subject", sa.Text),
        sa.ForeignKeyConstraint(["job"], ["jobs.name"], name="fk_seen_rows_job"),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_seen_rows_run_id"),
        sa.PrimaryKeyConstraint("run_id", "row_number", name="pk_seen_rows"),
        sa.UniqueConstraint("job", "digest", name="uq_seen_rows_job_digest"),
    )
    op.create_index("ix_seen_rows_place", "seen_rows", ["place"])
    op.create_index("ix_seen_rows_subject", "seen_rows", ["subject"])
    op.create_table(
        "sign_offs",
        sa.Column("id", ID, nullable=False),
        sa.Column("run_id", ID, nullable=False),
        sa.Column("finding_id", sa.BigInteger),
        sa.Column("verdict", sa.Text, nullable=False),
        sa.Column("reviewer", sa.Text, nullable=False),
        sa.Column("signed_at", MOMENT, nullable=False),
        sa.Column("head", sa.Text, nullable=False),
        sa.Column("public_key", sa.Text, nullable=False),
        sa.Column("signature", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(["run_id"], ["runs.id"], name="fk_sign_offs_run_id"),
        sa.PrimaryKeyConstraint("id", name="pk_sign_offs"),
    )
    op.create_index("ix_sign_offs_run_id", "sign_offs", ["run_id"])
    op.create_table(
        "agreement",
        sa.Column("prediction_id", ID, nullable=False),
        sa.Column("explainer", sa.Text, nullable=False),
        sa.Column("neighbourhood", sa.Text, nullable=False),
        sa.Column("group_size", sa.BigInteger, nullable=False),
        sa.Column("tau_sufficiency", sa.Double),
        sa.Column("tau_necessity", sa.Double),
        sa.ForeignKeyConstraint(
            ["prediction_id"], ["predictions.id"], name="fk_agreement_prediction_id"
        ),
        sa.PrimaryKeyConstraint(
            "prediction_id", "explainer", "neighbourhood", "group_size", name="pk_agreement"
        ),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "changes",
        sa.Column("prediction_id", ID, nullable=False),
        sa.Column("rank", sa.BigInteger, nullable=False),
        sa.Column("feature", sa.Text, nullable=False),
        sa.Column("value", sa.Text),
        sa.Column("decision", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(
            ["prediction_id"], ["predictions.id"], name="fk_changes_prediction_id"
        ),
        sa.PrimaryKeyConstraint("prediction_id", "rank", "feature", name="pk_changes"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "explanations",
        sa.Column("prediction_id", ID, nullable=False),
        sa.Column("explainer", sa.Text, nullable=False),
        sa.Column("neighbourhood", sa.Text, nullable=False),
        sa.Column("failure", sa.Text),
        sa.Column("fit", sa.Double),
        sa.Column("stability", sa.Double),
        sa.ForeignKeyConstraint(
            ["prediction_id"], ["predictions.id"], name="fk_explanations_prediction_id"
        ),
        sa.PrimaryKeyConstraint(
            "prediction_id", "explainer", "neighbourhood", name="pk_explanations"
        ),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "feature_sets",
        sa.Column("prediction_id", ID, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("features", sa.Text, nullable=False),
        sa.Column("score", sa.Double),
        sa.Column("score_low", sa.Double),
        sa.Column("score_high", sa.Double),
        sa.ForeignKeyConstraint(
            ["prediction_id"], ["predictions.id"], name="fk_feature_sets_prediction_id"
        ),
        sa.PrimaryKeyConstraint("prediction_id", "kind", name="pk_feature_sets"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "importances",
        sa.Column("prediction_id", ID, nullable=False),
        sa.Column("explainer", sa.Text, nullable=False),
        sa.Column("neighbourhood", sa.Text, nullable=False),
        sa.Column("feature", sa.Text, nullable=False),
        sa.Column("importance", sa.Double, nullable=False),
        sa.ForeignKeyConstraint(
            ["prediction_id"], ["predictions.id"], name="fk_importances_prediction_id"
        ),
        sa.PrimaryKeyConstraint(
            "prediction_id", "explainer", "neighbourhood", "feature", name="pk_importances"
        ),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "neighbourhoods",
        sa.Column("prediction_id", ID, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("size", sa.BigInteger, nullable=False),
        sa.Column("outside", sa.BigInteger, nullable=False),
        sa.Column("content", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(
            ["prediction_id"], ["predictions.id"], name="fk_neighbourhoods_prediction_id"
        ),
        sa.PrimaryKeyConstraint("prediction_id", "name", name="pk_neighbourhoods"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "rule_conditions",
        sa.Column("prediction_id", ID, nullable=False),
        sa.Column("rank", sa.BigInteger, nullable=False),
        sa.Column("feature", sa.Text, nullable=False),
        sa.Column("value", sa.Text),
        sa.Column("low", sa.Double),
        sa.Column("high", sa.Double),
        sa.ForeignKeyConstraint(
            ["prediction_id"], ["predictions.id"], name="fk_rule_conditions_prediction_id"
        ),
        sa.PrimaryKeyConstraint("prediction_id", "rank", "feature", name="pk_rule_conditions"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "rules",
        sa.Column("prediction_id", ID, nullable=False),
        sa.Column("rank", sa.BigInteger, nullable=False),
        sa.Column("strength", sa.BigInteger, nullable=False),
        sa.Column("conditions", sa.Text, nullable=False),
        sa.Column("same_count", sa.BigInteger, nullable=False),
        sa.Column("other_count", sa.BigInteger, nullable=False),
        sa.Column("expected_other", sa.Double, nullable=False),
        sa.Column("p_value", sa.Double, nullable=False),
        sa.Column("precision", sa.Double),
        sa.Column("precision_low", sa.Double),
        sa.Column("precision_high", sa.Double),
        sa.Column("reliable", sa.Boolean(), nullable=False),
        sa.ForeignKeyConstraint(
            ["prediction_id"], ["predictions.id"], name="fk_rules_prediction_id"
        ),
        sa.PrimaryKeyConstraint("prediction_id", "rank", name="pk_rules"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "scores",
        sa.Column("prediction_id", ID, nullable=False),
        sa.Column("feature", sa.Text, nullable=False),
        sa.Column("value", sa.Text),
        sa.Column("oddity", sa.Text),
        sa.Column("sufficiency", sa.Double),
        sa.Column("sufficiency_low", sa.Double),
        sa.Column("sufficiency_high", sa.Double),
        sa.Column("necessity", sa.Double),
        sa.Column("necessity_low", sa.Double),
        sa.Column("necessity_high", sa.Double),
        sa.Column("effect", sa.Double),
        sa.Column("effect_low", sa.Double),
        sa.Column("effect_high", sa.Double),
        sa.Column("undefined", sa.Text),
        sa.Column("reason_rank", sa.BigInteger),
        sa.Column("both_outside", sa.BigInteger, nullable=False),
        sa.Column("reversed", sa.BigInteger, nullable=False),
        sa.Column("decisive", sa.BigInteger, nullable=False),
        sa.Column("both_inside", sa.BigInteger, nullable=False),
        sa.ForeignKeyConstraint(
            ["prediction_id"], ["predictions.id"], name="fk_scores_prediction_id"
        ),
        sa.PrimaryKeyConstraint("prediction_id", "feature", name="pk_scores"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "sent_reasons",
        sa.Column("prediction_id", ID, nullable=False),
        sa.Column("rank", sa.BigInteger, nullable=False),
        sa.Column("reason", sa.Text),
        sa.Column("feature", sa.Text),
        sa.Column("verdict", sa.Text, nullable=False),
        sa.ForeignKeyConstraint(
            ["prediction_id"], ["predictions.id"], name="fk_sent_reasons_prediction_id"
        ),
        sa.PrimaryKeyConstraint("prediction_id", "rank", name="pk_sent_reasons"),
        sqlite_with_rowid=False,
    )
    op.create_table(
        "unseen_combinations",
        sa.Column("prediction_id", ID, nullable=False),
        sa.Column("rank", sa.BigInteger, nullable=False),
        sa.Column("conditions", sa.Text, nullable=False),
        sa.Column("expected", sa.Double, nullable=False),
        sa.ForeignKeyConstraint(
            ["prediction_id"], ["predictions.id"], name="fk_unseen_combinations_prediction_id"
        ),
        sa.PrimaryKeyConstraint("prediction_id", "rank", name="pk_unseen_combinations"),
        sqlite_with_rowid=False,
    )
    dated_at = sa.text("coalesce(decided_at, audited_at)")
    op.create_index("ix_predictions_dated_at", "predictions", [dated_at, "id"])
