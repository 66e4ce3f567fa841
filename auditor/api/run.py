"""Auditing a table: survey it, audit a sample, store each prediction, check the whole."""

import logging
from typing import Unpack

from auditor.data.readers import Table
from auditor.engine.preparation import Work, prepare
from auditor.engine.progress import Budget, carry_out
from auditor.engine.repeats import earlier_run, refuse_if_erased_from
from auditor.engine.request import Request, RunOptions, make_request
from auditor.reports.run_result import RunResult
from auditor.store import models
from auditor.store.database import Database, open_database
from auditor.store.engine import Location
from auditor.store.records import StoredRun

log = logging.getLogger(__name__)


def run(
    model: str, table: Table, *, db: Location = None, **options: Unpack[RunOptions]
) -> RunResult:
    """Audit a sample of a table's rows with the model NAME or NAME@VERSION, and store it all.

    The same call again does only what is missing.
    """
    return _audit(model, db, make_request("run", table, options))


def study(
    model: str, table: Table, *, db: Location = None, **options: Unpack[RunOptions]
) -> RunResult:
    """As `run`, with every explainer on every neighbourhood, and a recommendation."""
    return _audit(model, db, make_request("study", table, options))


def _audit(title: str, db: Location, request: Request) -> RunResult:
    budget = Budget(request.execution)
    with open_database(db) as database:
        with database.reading() as connection:
            stored = models.find_model(connection, title)
        work = prepare(database, stored, request)
        current = _run_for(database, work)
        if not current.finished_at:
            current = carry_out(database, work, current, budget)
        return RunResult.read(database, stored, current, budget.seconds)


def _run_for(database: Database, work: Work) -> StoredRun:
    """The run that did or began this work, or else a new one."""
    with database.writing() as connection:
        if earlier := earlier_run(connection, work):
            message = "Run %d has this model, table and settings; nothing is done twice."
            log.info(message, earlier.id, extra={"run": earlier.id})
            return earlier
        refuse_if_erased_from(connection, work)
        return work.begin(connection)
