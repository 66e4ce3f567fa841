"""Verdicts on the reasons that were sent with the decisions that a run did not sample."""

from sqlalchemy import Boolean, Column, Index, Table, column, table

from auditor.store.tables.base import key, link, metadata, required
from auditor.store.types import Integer, Json, Text

letters = Table(
    "letters",
    metadata,
    link("run_id", "runs", primary_key=True),
    key("position", Integer),
    required("row_number", Integer),
    required("decision_id", Integer),  # The kept decision says whose it is.
    Column("decision", Text),
    Column("replays", Boolean),
    required("reasons", Json),  # For each: the reason, its feature and its verdict's initial.
    Column("principal", Json),  # NULL where the letter was not judged.
    required("salt", Text),
    Index(None, "decision_id"),
    sqlite_with_rowid=False,
)

letter_reasons = table(
    "letter_reasons",
    *(column(name, Integer) for name in ("run_id", "row_number", "decision_id", "rank")),
    *(column(name, Text) for name in ("decision", "reason", "feature", "verdict")),
    column("replays", Boolean),
    column("principal_reasons", Text),
)
"""The view that spells them out, a reason to a row."""
