"""What scheduled jobs remember between calls. Unlike a finished run, all of it may change.

Only `seen_rows` is per person: erasure deletes from it by `subject` or `record_id`, and a purge by
`run_id`. No other table here holds a record's id, its values or a digest of them.
"""

from sqlalchemy import Boolean, Column, Date, ForeignKey, Index, Table, UniqueConstraint

from auditor.store.tables.base import key, link, metadata, required
from auditor.store.types import Integer, Json, Real, Text, Timestamp


def _job(*, primary_key: bool) -> Column[str]:
    return Column("job", Text, ForeignKey("jobs.name"), nullable=False, primary_key=primary_key)


jobs = Table(
    "jobs",
    metadata,
    key("name", Text),
    required("model", Text),
    required("every_hours", Real),
    required("created_at", Timestamp),
    Column("watermark", Json),  # How far a query has been read, and the counts up to there.
    Column("caught_up_at", Timestamp),  # When a call last left no row waiting.
    Column("failed_at", Timestamp),  # When the last call failed, if it did.
    required("failure_told", Boolean),
    Column("muted", Json),
    Column("unread_files", Json),  # As the last call left them.
)

job_runs = Table(
    "job_runs",
    metadata,
    link("run_id", "runs", primary_key=True),
    _job(primary_key=False),
    required("day", Date),
    required("announced", Boolean),  # Its alerts, if it has any, are in `alerts`.
    required("reported", Boolean),
    Index(None, "job"),
)

# Size and time, and no digest of the content, against which a person's values could be guessed.
seen_files = Table(
    "seen_files",
    metadata,
    _job(primary_key=True),
    key("path", Text),
    required("size", Integer),
    Column("modified_ns", Integer),  # NULL while some of its rows are yet to be audited.
    Column("place", Text),  # That of its new rows, where they have no times.
)

# Every row that a run took, sampled or not.
seen_rows = Table(
    "seen_rows",
    metadata,
    link("run_id", "runs", primary_key=True),
    key("row_number", Integer),
    Column("job", Text, ForeignKey("jobs.name")),  # NULL once an abandoned run has given it back.
    required("digest", Text),  # Of the record's id with its time, or else with its inputs.
    required("place", Text),  # Shared by many rows: see scheduling/gaps.py.
    required("record_id", Text),
    Column("subject", Text),
    UniqueConstraint("job", "digest"),
    Index(None, "place"),
)

# What stays of a seen row that was erased or purged.
gaps = Table(
    "gaps",
    metadata,
    link("run_id", "runs", primary_key=True),
    key("row_number", Integer),
    required("place", Text),
    Index(None, "place"),
)

alerts = Table(
    "alerts",
    metadata,
    link("run_id", "runs", primary_key=True),
    key("recipient", Text),  # Its name in the job file. Its URL holds credentials.
    required("title", Text),
    required("body", Text),
    Column("sent_at", Timestamp),
)
