"""Datasets, models and runs."""

from sqlalchemy import Column, Index, LargeBinary, Table, UniqueConstraint

from auditor.store.results import FlaggedRow
from auditor.store.tables.base import columns_of, key, link, metadata, required
from auditor.store.types import Id, Integer, Json, Text, Timestamp

datasets = Table(
    "datasets",
    metadata,
    key("id", Id),
    required("role", Text),  # reference or audited
    Column("fingerprint", Text),
    required("row_count", Integer),
    required("created_at", Timestamp),
)

# A reference is held column by column, as Parquet, so that no blob and no read is very large.
dataset_columns = Table(
    "dataset_columns",
    metadata,
    link("dataset_id", "datasets", primary_key=True),
    key("position", Integer),
    required("name", Text),
    required("content", LargeBinary),
)

models = Table(
    "models",
    metadata,
    key("id", Id),
    required("name", Text),
    required("version", Text),
    link("reference_id", "datasets"),
    required("format", Text),
    required("digest", Text),
    required("fingerprint", Text),  # Of its answers on fixed rows of the reference.
    required("classes", Json),
    required("policy", Json),
    required("roles", Json),  # The id, subject and target columns.
    required("inputs", Json),
    required("features", Json),
    required("profile", Json),  # Decisions, rule sets and coverage on the reference.
    required("libraries", Json),
    required("created_at", Timestamp),
    required("answers", LargeBinary),  # Parquet: its decisions on the reference rows in use.
    required("content", LargeBinary),
    UniqueConstraint("name", "version"),
)

# A model's latest holds. They are apart from it, so that a sealed model can be given words.
descriptions = Table(
    "descriptions",
    metadata,
    key("id", Id),
    link("model_id", "models"),
    required("content", Json),
    required("created_at", Timestamp),
)

runs = Table(
    "runs",
    metadata,
    key("id", Id),
    link("model_id", "models"),
    link("dataset_id", "datasets"),
    required("kind", Text),  # run, study or outcomes
    Column("work_key", Text),  # The same key and the same table are the same run.
    required("settings", Json),
    required("seed", Integer),
    required("grid", Json),
    required("planned", Integer),
    Column("summary", Json),  # Figures over every row of the audited table.
    required("libraries", Json),
    required("status", Text),  # running, incomplete, complete, empty or abandoned
    required("started_at", Timestamp),
    Column("finished_at", Timestamp),
    Column("format", Text),  # That of the database when it began; NULL for a run of version 0.1.0.
    Column("method", Integer, info={"null_means": 1}),  # Its version, which 0.1.0 did not store.
    Column("evaluator", Text),  # What answered for the model; NULL in a run of version 0.1.0.
    Index(None, "model_id"),
    Index(None, "work_key"),
)

explainers = Table(
    "explainers",
    metadata,
    link("run_id", "runs", primary_key=True),
    key("explainer", Text),
    key("neighbourhood", Text),
    required("origin", Text),
)

# The explainer that a study found best for each score.
winners = Table(
    "winners",
    metadata,
    link("run_id", "runs", primary_key=True),
    key("position", Integer),
    required("explainer", Text),
    required("neighbourhood", Text),
)

flagged_rows = Table(
    "flagged_rows",
    metadata,
    link("run_id", "runs", primary_key=True),
    key("position", Integer),
    *columns_of(FlaggedRow),
    Column("salt", Text),  # NULL where version 0.1.0 gave the row an entry of its own in the chain.
    Index(None, "subject"),
)

# A finding holds no record's id or values, so that it can be sent out as it is.
findings = Table(
    "findings",
    metadata,
    key("id", Id),
    link("run_id", "runs"),
    required("check_name", Text),
    required("topic", Text),  # What it is about, such as a feature; the same on every run.
    required("severity", Text),  # high, medium or note
    required("headline", Text),
    required("evidence", Text),
    required("figures", Json),
    Column("quiet", Text),  # standing or muted
    UniqueConstraint("run_id", "check_name", "topic"),
)
