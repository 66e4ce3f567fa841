"""Datasets, models and runs."""

from sqlalchemy import Column, Index, LargeBinary, Table, UniqueConstraint

from auditor.store.tables.base import key, link, metadata, required
from auditor.store.types import Id, Json, Moment, Real, Whole, Words

datasets = Table(
    "datasets",
    metadata,
    key("id", Id),
    required("role", Words),  # reference or audited
    Column("fingerprint", Words),
    required("row_count", Whole),
    required("created_at", Moment),
)

# A reference is held column by column, as Parquet, so that no blob and no read is very large.
dataset_columns = Table(
    "dataset_columns",
    metadata,
    link("dataset_id", "datasets", primary_key=True),
    key("position", Whole),
    required("name", Words),
    required("content", LargeBinary),
)

models = Table(
    "models",
    metadata,
    key("id", Id),
    required("name", Words),
    required("version", Words),
    link("reference_id", "datasets"),
    required("format", Words),
    required("digest", Words),
    required("fingerprint", Words),  # Of its answers on fixed rows of the reference.
    required("classes", Json),
    required("policy", Json),
    required("roles", Json),  # The id, subject and target columns.
    required("inputs", Json),
    required("features", Json),
    required("profile", Json),  # Decisions, rule sets and coverage on the reference.
    required("libraries", Json),
    required("created_at", Moment),
    required("answers", LargeBinary),  # Parquet: its decisions on the reference rows in use.
    required("content", LargeBinary),
    UniqueConstraint("name", "version"),
)

runs = Table(
    "runs",
    metadata,
    key("id", Id),
    link("model_id", "models"),
    link("dataset_id", "datasets"),
    required("kind", Words),  # run or study
    Column("work_key", Words),  # The same key and the same table are the same run.
    required("settings", Json),
    required("seed", Whole),
    required("grid", Json),
    required("planned", Whole),
    Column("summary", Json),  # Figures over every row of the audited table.
    required("libraries", Json),
    required("status", Words),  # running, incomplete, complete, empty or abandoned
    required("started_at", Moment),
    Column("finished_at", Moment),
    Column("format", Words),  # That of the database when it began; NULL for a run of version 0.1.0.
    Column("method", Whole, info={"null_means": 1}),  # Its version, which 0.1.0 did not store.
    Column("evaluator", Words),  # What answered for the model; NULL in a run of version 0.1.0.
    Index(None, "model_id"),
    Index(None, "work_key"),
)

# Rows of the audited table, sampled or not, that a reviewer should be able to list.
flagged_rows = Table(
    "flagged_rows",
    metadata,
    link("run_id", "runs", primary_key=True),
    key("position", Whole),
    required("kind", Words),  # not_replayed or breaks_rule
    required("row_number", Whole),
    required("record_id", Words),
    Column("subject", Words),
    required("decision", Words),
    Column("score", Real),
    Column("logged_decision", Words),
    Column("logged_score", Real),
    Column("rule", Words),
    Index(None, "subject"),
)

# A finding holds no record's id or values, so that it can be sent out as it is.
findings = Table(
    "findings",
    metadata,
    key("id", Id),
    link("run_id", "runs"),
    required("check_name", Words),
    required("topic", Words),  # What it is about, such as a feature; the same on every run.
    required("severity", Words),  # high, medium or note
    required("headline", Words),
    required("evidence", Words),
    required("figures", Json),
    UniqueConstraint("run_id", "check_name", "topic"),
)
