"""The chain, and what people add to it. No row here is changed, except by erasure."""

from sqlalchemy import Column, Index, Table

from auditor.store.tables.base import key, link, metadata, required
from auditor.store.types import Id, Integer, Text, Timestamp

# One entry for each stored record. It has no foreign key, since it outlives what it stands for.
chain = Table(
    "chain",
    metadata,
    key("position", Id),
    required("kind", Text),
    required("item", Integer),  # The record's id; for an erasure, the position of the erased entry.
    Column("run_id", Integer),
    required("written_at", Timestamp),
    Column("salt", Text),  # Erased with the record, so that no guess can be tried on the digest.
    required("digest", Text),
    required("head", Text),
    Index(None, "kind", "item", "run_id"),
    Index(None, "run_id", "kind", "position"),
)

# Successive rows of one kind, which are sealed together: see store/batches.py.
batches = Table(
    "chain_batches",
    metadata,
    key("id", Id),
    Column("run_id", Integer),
    required("kind", Text),
    required("first", Integer),
    required("length", Integer),
    required("digests", Text),
    Index(None, "kind", "first"),
    Index(None, "run_id", "kind", "first"),
)

erased_rows = Table(
    "erased_rows",
    metadata,
    key("id", Id),
    link("batch_id", "chain_batches"),
    required("items", Text),  # Ranges, such as 3-3,10-14.
    Index(None, "batch_id"),
)

# Every status that a run has had. `runs` repeats the last.
run_statuses = Table(
    "run_statuses",
    metadata,
    key("id", Id),
    link("run_id", "runs"),
    required("status", Text),
    Column("finished_at", Timestamp),
    Index(None, "run_id"),
)

sign_offs = Table(
    "sign_offs",
    metadata,
    key("id", Id),
    link("run_id", "runs"),
    Column("finding_id", Integer),
    required("verdict", Text),
    required("reviewer", Text),
    required("signed_at", Timestamp),
    required("head", Text),  # Of the entry before its own, so it signs all that came earlier.
    required("public_key", Text),
    required("signature", Text),
    Index(None, "run_id"),
)

# A comment has its sign-off's id. It is a record of its own, so that it can be erased alone.
comments = Table(
    "comments",
    metadata,
    key("id", Id),
    link("run_id", "runs"),
    required("text", Text),
)

# A hold covers whatever matches all of its columns that are not NULL.
holds = Table(
    "holds",
    metadata,
    key("id", Id),
    Column("subject", Text),
    Column("record_id", Text),
    Column("model", Text),
    Column("run_id", Integer),
    required("reason", Text),
    required("placed_at", Timestamp),
)

# A release has its hold's id.
releases = Table("releases", metadata, key("id", Id), required("released_at", Timestamp))
