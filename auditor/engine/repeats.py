"""Knowing a repeated command, so that it neither works twice nor stores an erased person again.

An erasure takes the fingerprint of a table. The table is then known by what remains of it.
"""

import json

from auditor.engine.plan import RunPlan
from auditor.errors import UsageError
from auditor.method import VERSION
from auditor.store import chain, predictions, runs
from auditor.store.database import Connection
from auditor.store.documents import FLAGGED_ROW, PREDICTION
from auditor.store.ids import plain_id
from auditor.store.records import Fields, StoredRun


def earlier_run(connection: Connection, plan: RunPlan) -> StoredRun | None:
    """The run that did or began what is planned, by today's method."""

    def with_key(fingerprint: str | None) -> list[StoredRun]:
        found = runs.runs_with_key(connection, plan.key, fingerprint)
        return [run for run in found if run.method == VERSION]

    if same := with_key(plan.fingerprint):
        return same[0]
    for run in with_key(None):
        same_figures = _figures(run.summary) == _figures(plan.summary)
        if same_figures and _has_the_same_rows(connection, run, plan, ["record_id", "subject"]):
            return run
    return None


def _figures(summary: Fields | None) -> str:
    """Without those on the monitored rules, to which every run adds."""
    return json.dumps({k: v for k, v in (summary or {}).items() if not k.startswith("rules_")})


def refuse_if_erased_from(connection: Connection, plan: RunPlan) -> None:
    if plan.worker.context.settings.only:  # The records are asked for by name.
        return
    for run in runs.runs_without_key(connection, plan.model, plan.summary["rows"]):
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
    cells = plan.worker.context.model.codebook.cells
    planned = {each.fields["row_number"]: each for each in plan.tasks}
    same = [
        stored["inputs"] == cells(own.row)
        and all(plain_id(stored[n]) == plain_id(own.fields.get(n)) for n in ids)
        for stored in predictions.audited_inputs(connection, run)
        if (own := planned.get(stored["row_number"]))
    ]
    return bool(same) and all(same)
