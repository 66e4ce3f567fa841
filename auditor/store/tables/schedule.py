"""What scheduled jobs remember between calls. Unlike a finished run, all of it may change.

Only `seen_rows` is per person: erasure deletes from it by `subject` or `record_id`, and a purge by
`run_id`. No other table here holds a record's id, its values or a digest of them.
"""

from sqlalchemy import Boolean, Column, Date, ForeignKey, Index, Table, UniqueConstraint

from auditor.store.tables.base import key, link, metadata, required
from auditor.store.types import Id, Integer, Json, Real, Text, Timestamp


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
    # Of the rows that version 0.1.0 erased: the end of the last one's hour, and whether some had
    # no time and have yet to be looked for in the source.
    Column("erased_until", Timestamp),
    Column("erased_undated", Boolean),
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
    Column("modified_ns", Integer),
    Column("run_id", Id, ForeignKey("runs.id")),  # Which took its last rows; NULL from 0.1.0.
)

# Every row that a job took while it kept only its sample. Only 0.1.0 filled in `job` and `digest`.
seen_rows = Table(
    "seen_rows",
    metadata,
    link("run_id", "runs", primary_key=True),
    key("row_number", Integer),
    Column("job", Text, ForeignKey("jobs.name")),  # NULL once an abandoned run has given it back.
    required("digest", Text),  # Of the record's id with its time, or else with its inputs.
    required("place", Text),  # When it was decided; in 0.1.0, the hour.
    required("record_id", Text),
    Column("subject", Text),
    UniqueConstraint("job", "digest"),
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
