"""Knowing a repeated command, so that it neither works twice nor stores an erased person again.

An erasure takes the fingerprint of a table. The table is then known by what remains of it.
"""

from dataclasses import replace

from auditor.engine.plan import RunPlan
from auditor.errors import UsageError
from auditor.method import VERSION
from auditor.store import chain, predictions, runs
from auditor.store.database import Connection
from auditor.store.documents import FLAGGED_ROW, PREDICTION
from auditor.store.groups import run_segments
from auditor.store.ids import plain_id
from auditor.store.records import StoredRun


def earlier_run(connection: Connection, plan: RunPlan) -> StoredRun | None:
    """The run that did or began what is planned, by today's method."""

    def with_key(fingerprint: str | None) -> list[StoredRun]:
        found = runs.runs_with_key(connection, plan.key, fingerprint)
        return [run for run in found if run.method == VERSION]

    if same := with_key(plan.fingerprint):
        return same[0]
    for run in with_key(None):
        # Every run adds to the rules that are monitored.
        then, now = (replace(e.summary, rules_watched=0, rules_broken=[]) for e in (run, plan))
        same_figures = then == now and run_segments(connection, run.id) == plan.segments
        if same_figures and _has_the_same_rows(connection, run, plan, ["record_id", "subject"]):
            return run
    return None


def refuse_if_erased_from(connection: Connection, plan: RunPlan) -> None:
    if plan.worker.context.settings.only:  # The records are asked for by name.
        return
    for run in runs.runs_without_key(connection, plan.model, plan.summary.rows):
        erased = any(chain.erased_count(connection, k, run.id) for k in (PREDICTION, FLAGGED_ROW))
        if erased and _has_the_same_rows(connection, run, plan, ["record_id"]):
            raise UsageError(
                f"Someone has been erased from run {run.id}, which was of this table; "
                "remove their rows from it, or they would be stored again."
            )


def _has_the_same_rows(
    connection: Connection, run: StoredRun, plan: RunPlan, ids: list[str]
) -> bool:
    """Of the rows that both audit there are some, and each has the same ids and inputs in both."""
    planned = {each.prediction.row_number: each.prediction for each in plan.tasks}
    same = [
        stored.inputs == own.inputs
        and all(plain_id(getattr(stored, n)) == plain_id(getattr(own, n)) for n in ids)
        for stored in predictions.decided_rows(connection, run)
        if (own := planned.get(stored.row_number))
    ]
    return bool(same) and all(same)
