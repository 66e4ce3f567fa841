"""A run's response curves."""

from collections.abc import Sequence

from sqlalchemy import Connection

from auditor.store import chain
from auditor.store.documents import CURVES
from auditor.store.rows import insert_rows, records, select_record
from auditor.store.tables.curves import ResponseCurve, Stretch, response_curves

__all__ = ["ResponseCurve", "Stretch"]


def insert_curves(connection: Connection, run_id: int, curves: Sequence[ResponseCurve]) -> None:
    insert_rows(connection, response_curves, [{"run_id": run_id, **vars(each)} for each in curves])
    chain.seal(connection, CURVES, [run_id], run_id)


def run_curves(connection: Connection, run_id: int) -> dict[str, ResponseCurve]:
    """By feature. Empty for a run that has none, or has lost them to an erasure."""
    own = select_record(ResponseCurve, response_curves).where(response_curves.c.run_id == run_id)
    found = records(connection, ResponseCurve, own)
    return {each.feature: each for each in sorted(found, key=lambda each: each.feature)}
