"""One input's figures, run after run."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection

from auditor.store.history.clauses import of_runs
from auditor.store.history.filters import Filters
from auditor.store.tables.history import is_sample, run_history
from auditor.store.tables.inputs import input_figures


@dataclass(frozen=True)
class InputOfRun:
    run_id: int
    version: str
    started_at: datetime
    first_dated_at: datetime
    last_dated_at: datetime
    psi: float
    """Against the reference."""
    missing_share: float
    commonest_share: float
    symptom: str | None


def input_over_time(connection: Connection, filters: Filters) -> list[InputOfRun]:
    """Of `filters.feature`, the earliest first."""
    run, own = run_history.c, input_figures.c
    query = of_runs(
        filters,
        *run["run_id", "version", "started_at", "first_dated_at", "last_dated_at"],
        *own["psi", "missing_share", "commonest_share", "symptom"],
    ).join(input_figures, own.run_id == run.run_id)
    query = query.where(is_sample, own.feature == filters.feature)
    found = connection.execute(query.order_by(run.last_dated_at, run.run_id))
    return [InputOfRun(*row) for row in found]
