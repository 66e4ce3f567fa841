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
    """Audit a sample of a table's rows, and store it all. A repeat does only what is missing.

    Parameters
    ----------
    table
        The rows that the model decides.
    sample, only, seed
        How many rows to audit (200), or else which ids; and the seed of every draw (0).
    stock, output
        Rows that shap, lime and dice-ml also explain (10); explain "decision" or "score".
    precision, locality, max_strength
        An interval's half-width (0.05), the share of near draws (0.25), a rule's conditions (4).
    id, subject, outcome
        Columns, where this table names them otherwise than the reference.
    logged_decision, logged_score, decided_at, segment
        Columns of what was logged and when, and of the groups to compare.
    reasons, explanations
        To judge: a table of the reasons that were sent, and attributions by name.
    explainers, neighbourhoods
        Plug-ins; see `CustomExplainer` and `CustomNeighbourhood`.
    baseline, significance
        A run's number or NAME@VERSION to check for change, and the chance of a false alarm (0.02).
    jobs, scheduler, progress
        Worker processes (1), or a Dask scheduler's address; and whether to show progress.
    max_seconds, max_model_rows
        Stop, as incomplete, at either limit.
    model, decimal, date_format, trust, db
        See `help(auditor)`.

    Returns
    -------
    RunResult
        The findings, what drives the decisions, and how well the explainers agree.

    Examples
    --------
    >>> result = auditor.run("lender", new, sample=2, stock=0)
    >>> result.status, result.audited
    ('complete', 2)
    """
    return _audit(model, db, make_request("run", table, options))


def study(
    model: str, table: Table, *, db: Location = None, **options: Unpack[RunOptions]
) -> RunResult:
    """As `run`, with every explainer on every neighbourhood, and a recommendation.

    Parameters
    ----------
    model, table, db, **options
        As for `run`.

    Returns
    -------
    RunResult
        Its `agreement` has a row for each explainer and neighbourhood.

    Examples
    --------
    >>> result = auditor.study("lender", new, only="A1-0000", stock=0)
    >>> "perturb_balanced" in set(result.agreement["neighbourhood"])
    True
    """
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
