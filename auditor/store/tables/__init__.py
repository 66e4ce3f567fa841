"""Today's schema. Only the migrations build it; a test shows that the two are the same."""

from auditor.store.tables import (
    catalogue,
    curves,
    decisions,
    evidence,
    figures,
    groups,
    history,
    inputs,
    letters,
    results,
    schedule,
)
from auditor.store.tables.base import metadata

__all__ = [
    "catalogue",
    "curves",
    "decisions",
    "evidence",
    "figures",
    "groups",
    "history",
    "inputs",
    "letters",
    "metadata",
    "results",
    "schedule",
]
