"""Knowing a repeated table, so that it does not store an erased person again."""

from auditor.engine.plan import RunPlan
from auditor.errors import UsageError
from auditor.store import erasure, predictions, runs
from auditor.store.database import Connection
from auditor.store.ids import plain_id
from auditor.store.records import StoredRun


def refuse_if_erased_from(connection: Connection, plan: RunPlan) -> None:
    """Whoever was erased without being a kept decision is on no suppression list.

    Their table is known only by its size and by the rows that remain.
    """
    if plan.worker.context.settings.only:  # The records are asked for by name.
        return
    for run in runs.runs_without_key(connection, plan.model, plan.summary.rows):
        if erasure.lost_unlisted_rows(connection, run.id) and _same_rows(connection, run, plan):
            raise UsageError(
                f"Someone has been erased from run {run.id}, which was of this table; "
                "remove their rows from it, or they would be stored again."
            )


def _same_rows(connection: Connection, run: StoredRun, plan: RunPlan) -> bool:
    """Of the rows that both audit there are some, and each has the same id and inputs in both."""
    planned = {each.prediction.row_number: each.prediction for each in plan.tasks}
    same = [
        (plain_id(stored.record_id), stored.inputs) == (plain_id(own.record_id), own.inputs)
        for stored in predictions.decided_rows(connection, run)
        if (own := planned.get(stored.row_number))
    ]
    return bool(same) and all(same)
