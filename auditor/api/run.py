"""Auditing a table. The steps are in `auditor.engine.run`."""

from typing import Unpack

from auditor.data.readers import Table
from auditor.engine.kept_tables import kept_request
from auditor.engine.request import Budget, RunOptions, RunRequest, make_request
from auditor.engine.run import audit_table
from auditor.errors import UsageError
from auditor.garbage import seldom_collected
from auditor.reports.run_result import RunResult
from auditor.store import models
from auditor.store.database import open_database
from auditor.store.engine import Location


def run(
    model: str,
    table: Table | None = None,
    *,
    decision_id: int | None = None,
    db: Location = None,
    **options: Unpack[RunOptions],
) -> RunResult:
    """Audit a sample of a table's rows, and store it all. A repeat does only what is missing.

    Parameters
    ----------
    table
        The rows that the model decides. Without it, `only` names kept decisions, which are
        audited by the version that made them, or as what-ifs by another that `model` names.
    decision_id
        Of the kept decisions with that id, the one that `history("decisions")` numbers so.
    sample, only, seed
        How many rows to audit (200), or else which ids; and the seed of every draw (0).
    keep
        Keep "all" rows as decisions, or only the "sample".
    letters
        How many to judge beyond the sample: all, or 1,000 for a served model.
    stock, output
        Rows that shap, lime and dice-ml also explain (10); explain "decision" or "score".
    precision, locality, max_strength
        An interval's half-width (0.05), the share of near draws (0.25), a rule's conditions (4).
    draws
        "joint" keeps how features go together; "independent" draws each by itself.
    id, subject, outcome
        Columns, where this table names them otherwise than the reference.
    logged_decision, logged_score, decided_at, segment
        Columns of what was logged and when, and of the groups to compare.
    reasons, explanations
        To judge: a table of the reasons that were sent, and attributions by name.
    explanations_class
        The class that positive attributions point to: the positive one, or else the last.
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
    if table is not None and decision_id is not None:
        raise UsageError("--decision-id is for a kept decision, so give no table.")
    return _audit(model, db, make_request("run", table, options), decision_id)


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


def _audit(
    title: str, db: Location, request: RunRequest, decision_id: int | None = None
) -> RunResult:
    budget = Budget(request.execution)
    with seldom_collected(), open_database(db) as database:
        with database.reading() as connection:
            if request.table is None:
                stored, request = kept_request(connection, title, request, decision_id)
            else:
                stored = models.find_model(connection, title)
        its_run = audit_table(database, stored, request, budget)
        return RunResult.read(database, stored, its_run, budget.seconds)
