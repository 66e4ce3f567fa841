"""The steps of one run: plan it, begin it, audit and record each row, and check the whole."""

import logging
import time
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

import numpy as np
import pandas as pd
from more_itertools import chunked, sliced
from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_fixed

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.checks import run_checks
from auditor.analysis.drivers import main_features
from auditor.analysis.explainers import winners
from auditor.data.provenance import library_versions
from auditor.engine.curves import response_curves
from auditor.engine.kept_figures import keep_figures
from auditor.engine.parallel import Pool
from auditor.engine.plan import RunPlan, plan_run
from auditor.engine.repeats import refuse_if_erased_from
from auditor.engine.request import Budget, RunRequest
from auditor.engine.summary import flagged_records
from auditor.engine.worker import RowResult, RowTask, Worker
from auditor.errors import TAKEN_OVER, BusyError, IncompleteError
from auditor.method import VERSION
from auditor.method.cost import expected_rows
from auditor.method.curves import FEWEST_ROWS
from auditor.models.evaluators import WholeModel
from auditor.progress import progress_bar
from auditor.store import chain, predictions, runs
from auditor.store.batches import BATCH_ROWS
from auditor.store.curves import ResponseCurve, insert_curves
from auditor.store.database import Connection, Database
from auditor.store.inputs import insert_profile
from auditor.store.records import Finding, NewRun, StoredModel, StoredRun

log = logging.getLogger(__name__)

COMMIT_SECONDS = 1.0


def audit_table(
    database: Database, model: StoredModel, request: RunRequest, budget: Budget
) -> StoredRun:
    """A request that was made before goes on with its own run."""
    plan = plan_run(database, model, request, may_resume=True)
    with database.writing() as connection:
        if run := plan.earlier or runs.run_with_key(connection, plan.key, plan.fingerprint):
            message = "Run %d has this model, table and settings; nothing is done twice."
            log.info(message, run.id, extra={"run": run.id})
        else:
            refuse_if_erased_from(connection, plan)
            run = begin_run(connection, plan)
    return run if run.finished_at else complete_run(database, plan, run, budget)


def begin_run(connection: Connection, plan: RunPlan) -> StoredRun:
    """Store the run, with the figures over its table."""
    context = plan.worker.context
    new = NewRun(
        model_id=plan.model.id,
        kind="study" if context.study else "run",
        settings=context.settings,
        grid=context.grid,
        planned=len(plan.tasks) + len(plan.rejected),
        summary=plan.summary,
        libraries=library_versions() | plan.decider.model.libraries,
        method=VERSION,
        evaluator=plan.evaluator,
    )
    run = runs.insert_run(connection, new, plan.key, plan.fingerprint, plan.origins, plan.segments)
    plan.keeping.begin(connection, run)
    if plan.shifts:
        insert_profile(connection, run.id, plan.shifts.profile, plan.shifts.counts)
    return run


def complete_run(
    database: Database,
    plan: RunPlan,
    run: StoredRun,
    budget: Budget,
    last_step: Callable[[StoredRun], Sequence[Finding]] | None = None,
) -> StoredRun:
    """Store and audit what the run lacks, then check it. BusyError if another process is.

    `last_step` comes just before the checks, and its findings join theirs.
    """
    with _locked(database, run):
        with database.writing() as connection:
            if (run := runs.get_run(connection, run.id)).finished_at:
                return run
            run = runs.set_status(connection, run, "running")
            done = predictions.stored_row_numbers(connection, run)
        _store_rows(database, plan, run, done)
        tasks = [each for each in plan.tasks if each.prediction.row_number not in done]
        left = len(tasks)
        _announce(plan, tasks)
        try:
            with closing(_audit(plan, tasks, budget)) as results:
                for batch in _batches(results):
                    _record(database, plan.worker, run, batch)
                    left -= len(batch)
            # Each call gets something done, however small its budget.
            left = left or plan.letters.judge(database, run, budget, bool(tasks) and budget.spent)
            curves = [] if left else _curves(database, plan, run)
        except IncompleteError as error:
            if not isinstance(error, BusyError):  # Then the run is another process's.
                _leave_incomplete(database, run)
            raise
        budget.spend(plan.decider.take_row_count())
        if left:
            log.warning("Run %d met its budget.", run.id, extra={"run": run.id})
            return _leave_incomplete(database, run)
        run = _check(database, plan, run, curves, last_step(run) if last_step else ())
    keep_figures(database, plan.model.name)
    return run


def _store_rows(database: Database, plan: RunPlan, run: StoredRun, done: set[int]) -> None:
    """All that needs no audit: the decisions, and then the rows that were rejected or flagged."""
    plan.keeping.finish(database, run)
    for page in chunked((e for e in plan.rejected if e.row_number not in done), chain.PAGE):
        with database.writing() as connection:
            predictions.insert_predictions(connection, run, page)
    # Once audits have begun, the lists are whole. A later plan may watch other rules.
    if len(done) <= len(plan.rejected):
        _flag(database, run, plan.flagged)


def _flag(database: Database, run: StoredRun, rows: pd.DataFrame) -> None:
    """Those that the run lacks."""
    with database.reading() as connection:
        count = runs.flagged_so_far(connection, run)
        stored = runs.flags(connection, run, set(rows.get("kind", ())))
    for page in sliced(rows, BATCH_ROWS):
        lacking = [each for each in flagged_records(page) if each.flag not in stored]
        with database.writing() as connection:
            if runs.flagged_so_far(connection, run) != count:
                raise BusyError(TAKEN_OVER)
            runs.add_flagged_rows(connection, run, lacking)
        count += len(lacking)


def _announce(plan: RunPlan, tasks: Sequence[RowTask]) -> None:
    """A model that is called for every row may be served, and paid for by the row."""
    if tasks and plan.evaluator == WholeModel.name:
        context, rows = plan.worker.context, np.array([each.row for each in tasks])
        stock = sum(each.options.stock for each in tasks)
        expected = expected_rows(rows, context.settings.precision, stock, context.study)
        log.info("The model will be sent about %s rows.", f"{expected:,}")


def _audit(
    plan: RunPlan, tasks: Sequence[RowTask], budget: Budget
) -> Generator[RowResult, None, None]:
    """Results, until all are done or the budget is spent."""
    pool = Pool(plan.worker, budget.execution, budget.deadline)
    with (
        progress_bar(total=len(tasks), unit="row", wanted=budget.execution.progress) as bar,
        closing(pool.map(Worker.audit_row, tasks)) as results,
    ):
        for result, worker_rows in results:
            budget.spend(worker_rows + plan.decider.take_row_count())
            bar.update()
            yield result
            if budget.spent:
                return


def _batches(results: Iterable[RowResult]) -> Iterator[list[RowResult]]:
    """A batch ends when one more row as slow as the last would keep it waiting too long."""
    batch: list[RowResult] = []
    begun = previous = time.monotonic()
    for result in results:
        batch.append(result)
        clock = time.monotonic()
        if (clock - begun) + (clock - previous) >= COMMIT_SECONDS:
            yield batch
            batch, begun = [], clock
        previous = clock
    if batch:
        yield batch


def _record(database: Database, worker: Worker, run: StoredRun, batch: list[RowResult]) -> None:
    confirmed = worker.confirm_changes(batch)
    worker.context.model.check_still_served(worker.decider)
    with database.writing() as connection:
        # A restart of the server frees the run's lock, so another copy may have taken over.
        if predictions.holds_row(connection, run, confirmed[0].row_number):
            raise BusyError(TAKEN_OVER)
        predictions.insert_predictions(connection, run, confirmed)


def _curves(database: Database, plan: RunPlan, run: StoredRun) -> list[ResponseCurve]:
    """They come last, since the audits show which features are the main ones."""
    if not run.sampled or len(plan.curve_rows) < FEWEST_ROWS:
        return []
    with database.reading() as connection:
        main = main_features(AuditedRun(connection, plan.model, run))
    model, people = plan.worker.context.model, plan.summary.rows - plan.summary.rejected
    curves = list(response_curves(model, plan.decider, plan.curve_rows, people, main))
    model.check_still_served(plan.decider)
    return curves


def _check(
    database: Database,
    plan: RunPlan,
    run: StoredRun,
    curves: Sequence[ResponseCurve],
    found: Sequence[Finding],
) -> StoredRun:
    with database.reading() as connection:
        audit = AuditedRun(connection, plan.model, run, curves)
        findings, best = run_checks(audit, found), winners(audit)
        concerned = plan.concerned.flagged(audit, findings)
    _flag(database, run, concerned)
    with database.writing() as connection:
        if (run := runs.get_run(connection, run.id)).finished_at:
            return run
        insert_curves(connection, run.id, curves)
        return runs.finish_run(connection, run, findings, best=best)


def _leave_incomplete(database: Database, run: StoredRun) -> StoredRun:
    with database.writing() as connection:
        run = runs.get_run(connection, run.id)
        return run if run.finished_at else runs.set_status(connection, run, "incomplete")


def is_being_worked_on(database: Database, run: StoredRun) -> bool:
    try:
        with database.exclusive(f"run {run.id}"):
            return False
    except BusyError:
        return True


@contextmanager
def _locked(database: Database, run: StoredRun) -> Iterator[None]:
    """Waits a moment, since `is_being_worked_on` takes the lock to see whether it is free."""
    patiently = Retrying(
        retry=retry_if_exception_type(BusyError),
        stop=stop_after_attempt(3),
        wait=wait_fixed(0.1),
        reraise=True,
    )
    with ExitStack() as stack:
        patiently(lambda: stack.enter_context(database.exclusive(f"run {run.id}")))
        yield
