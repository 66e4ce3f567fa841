"""Figures over so many decisions that a page could not wait for them to be worked out."""

from sqlalchemy import Column, ForeignKey, Index, Table

from auditor.store.tables.base import key, link, metadata, required
from auditor.store.types import Id, Integer, Json

kept_figures = Table(
    "kept_figures",
    metadata,
    key("id", Id),
    link("model_id", "models"),
    Column("run_id", Id, ForeignKey("runs.id")),  # NULL for figures of the version as a whole.
    required("last_decision", Integer),  # The figures take in these, and none that came later.
    required("last_addition", Integer),
    required("content", Json),
    Index(None, "model_id", "run_id"),
)
