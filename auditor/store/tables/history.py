"""The indexes that questions about the history need, and the view of runs that they read."""

from sqlalchemy import Boolean, Index, column, func, select, table

from auditor.store.ids import search_key
from auditor.store.tables.catalogue import flagged_rows
from auditor.store.tables.results import predictions
from auditor.store.tables.schedule import seen_rows
from auditor.store.types import Integer, Json, Text, Timestamp

dated_at = func.coalesce(predictions.c.decided_at, predictions.c.audited_at)
"""What places a prediction in a period."""

Index("ix_predictions_dated_at", dated_at, predictions.c.id)
Index(None, flagged_rows.c.record_id)

for _table in (predictions, flagged_rows, seen_rows):
    for _id in _table.c["record_id", "subject"]:
        Index(f"ix_{_table.name}_{_id.name}_key", search_key(_id), _table=_table)

run_history = table(
    "run_history",
    column("run_id", Integer),
    column("model", Text),
    column("version", Text),
    column("kind", Text),
    column("status", Text),
    column("started_at", Timestamp),
    column("finished_at", Timestamp),
    column("first_dated_at", Timestamp),
    column("last_dated_at", Timestamp),
    column("sampled", Boolean),  # False for a run on chosen records.
    column("row_count", Integer),
    column("planned", Integer),
    column("digest", Text),
    column("policy", Json),
    column("settings", Json),
)

is_sample = run_history.c.sampled & (run_history.c.kind != "outcomes")
"""Whether a run speaks for its model, as neither chosen records nor added outcomes do."""
SAMPLES = select(run_history.c.run_id).where(is_sample).correlate(None)
