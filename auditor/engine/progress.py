"""Carrying out prepared work: audit what is missing, commit as it goes, and check the whole."""

import logging
import math
import time
from collections.abc import Generator, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager

from tenacity import Retrying, retry_if_exception_type, stop_after_attempt, wait_fixed

from auditor.analysis.checks import run_checks
from auditor.engine.examiner import Assignment, Examiner, Result
from auditor.engine.preparation import Work
from auditor.engine.workers import examine_all
from auditor.errors import BusyError, IncompleteError
from auditor.progress import progress_bar
from auditor.settings import Execution
from auditor.store import predictions, runs
from auditor.store.database import Database
from auditor.store.records import StoredRun

log = logging.getLogger(__name__)

COMMIT_SECONDS = 1.0


class Budget:
    """The time and the model rows that one call has used, over all of its runs."""

    def __init__(self, how: Execution) -> None:
        self.how, self.model_rows, self._started = how, 0, time.monotonic()

    @property
    def seconds(self) -> float:
        return time.monotonic() - self._started

    @property
    def deadline(self) -> float:
        """On the clock of `time.monotonic`."""
        return self._started + (self.how.max_seconds or math.inf)

    @property
    def spent(self) -> bool:
        limits = (self.how.max_seconds, self.seconds), (self.how.max_model_rows, self.model_rows)
        return any(limit is not None and used >= limit for limit, used in limits)


def carry_out(database: Database, work: Work, run: StoredRun, budget: Budget) -> StoredRun:
    """Raises BusyError if another process is at work on the run."""
    with _holding(database, run):
        with database.writing() as connection:
            if (run := runs.get_run(connection, run.id)).finished_at:
                return run
            run = runs.set_status(connection, run, "running")
            done = predictions.stored_row_numbers(connection, run)
        missing = [each for each in work.assignments if each.facts["row_number"] not in done]
        try:
            stored = _audit_and_store(database, work, run, missing, budget)
        except IncompleteError as error:
            if not isinstance(error, BusyError):  # Then the run is another process's.
                _leave_incomplete(database, run)
            raise
        if stored < len(missing):
            log.warning("Run %d met its budget.", run.id, extra={"run": run.id})
            return _leave_incomplete(database, run)
        return _finish(database, work, run)


def _audit_and_store(
    database: Database, work: Work, run: StoredRun, missing: Sequence[Assignment], budget: Budget
) -> int:
    stored = 0
    with closing(_audited(work, missing, budget)) as results:
        for batch in _batches(results):
            _store(database, work.examiner, run, batch)
            stored += len(batch)
    budget.model_rows += work.decider.take_row_count()
    return stored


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
def _holding(database: Database, run: StoredRun) -> Iterator[None]:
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


def _audited(
    work: Work, assignments: Sequence[Assignment], budget: Budget
) -> Generator[Result, None, None]:
    """Results, until all are done or the budget is spent."""
    with (
        progress_bar(total=len(assignments), unit="row", wanted=budget.how.progress) as bar,
        closing(examine_all(work.examiner, assignments, budget.how, budget.deadline)) as results,
    ):
        for result in results:
            budget.model_rows += result.worker_rows + work.decider.take_row_count()
            bar.update()
            yield result
            if budget.spent:
                return


def _batches(results: Iterable[Result]) -> Iterator[list[Result]]:
    """A batch ends when one more row as slow as the last would keep it waiting too long."""
    batch: list[Result] = []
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


def _store(database: Database, examiner: Examiner, run: StoredRun, batch: list[Result]) -> None:
    confirmed = examiner.confirm(batch)
    examiner.brief.model.check_still_served(examiner.decider)
    with database.writing() as connection:
        # A restart of the server frees the run's lock, so another copy may have taken over.
        if predictions.holds_row(connection, run, confirmed[0].fields["row_number"]):
            raise BusyError("Another process has taken over this work.")
        predictions.insert_predictions(connection, run, confirmed)


def _finish(database: Database, work: Work, run: StoredRun) -> StoredRun:
    findings = run_checks(database, work.model, run)
    with database.writing() as connection:
        run = runs.get_run(connection, run.id)
        return run if run.finished_at else runs.finish_run(connection, run, findings)
