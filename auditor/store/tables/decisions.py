"""Decisions, the runs that were offered them, and what keeps erased ones out."""

from typing import Any

from sqlalchemy import Boolean, Column, Index, LargeBinary, Table

from auditor.store.ids import search_key
from auditor.store.tables.base import key, link, metadata, required
from auditor.store.types import Id, Integer, Json, Real, Text, Timestamp


def _stated() -> list[Column[Any]]:
    return [
        link("model_id", "models"),
        Column("decision", Text),
        Column("score", Real),
        Column("replays", Boolean),
        Column("subject", Text),
        Column("decided_at", Timestamp),
        Column("logged_decision", Text),
        Column("logged_score", Real),
        Column("reasons", Json),
        Column("outcome", Text),
        Column("segments", Json),
        required("salt", Text),
    ]


# A firm may well have a table named decisions in the same database.
decisions = Table(
    "kept_decisions",
    metadata,
    key("id", Id),
    link("run_id", "runs"),
    required("record_id", Text),
    required("numbered", Boolean),
    *_stated(),
    required("inputs", LargeBinary),  # A MessagePack list, in the order of the version's inputs.
)

# What came to be known of a decision later. Each repeats the one before, so the last is enough.
additions = Table(
    "additions",
    metadata,
    key("id", Id),
    link("decision_id", "kept_decisions"),
    *_stated(),
    Column("inputs", LargeBinary),  # Only where the version is not that of the decision's own row.
    Index(None, "decision_id", "id"),
)

Index("ix_kept_decisions_record_id_key", search_key(decisions.c.record_id), decisions.c.decided_at)
for _table in (decisions, additions):
    Index(f"ix_{_table.name}_subject_key", search_key(_table.c.subject), _table=_table)

COUNTS = ("new", "already_kept", "conflicting", "suppressed", "rejected", "unsampled", "doubtful")

# What became of some of the rows that a run was offered.
intakes = Table(
    "intakes",
    metadata,
    key("id", Id),
    link("run_id", "runs"),
    *(required(name, Integer) for name in COUNTS),
    Index(None, "run_id"),
)

# Successive rows of a run's table that are successive decisions. An audited row stands alone.
spans = Table(
    "spans",
    metadata,
    link("intake_id", "intakes", primary_key=True),
    key("first_row", Integer),
    link("run_id", "runs"),
    required("first_decision", Integer),  # No foreign key: it outlives an erased decision.
    required("length", Integer),
    Index(None, "run_id", "first_row"),
    Index(None, "first_decision"),
    sqlite_with_rowid=False,
)

# What was erased of one model at one time, and is known again in the same way.
suppression_lists = Table(
    "suppression_lists",
    metadata,
    key("id", Id),
    required("model", Text),
    required("key_check", Integer),  # Tells whether a key is the one that made the digests.
    required("timed", Boolean),
    required("inputs", Json),  # Their names.
    required("kind", Text),
    required("listed_at", Timestamp),
    Index(None, "model"),
)

suppressions = Table(
    "suppressions",
    metadata,
    link("list_id", "suppression_lists", primary_key=True),
    key("digest", Integer),
    Index(None, "digest"),
    sqlite_with_rowid=False,
)
