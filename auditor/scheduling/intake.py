"""Keeping and auditing each decision that reaches a job's source, once.

The kept decisions are the job's memory. A file counts as read once the run that took its rows is
complete, so after a kill the next call finds the same rows, and the decisions say whose they are.
"""

import logging
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date

import pandas as pd

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.checks import check_empty_run
from auditor.analysis.intake import findings
from auditor.analysis.volume import is_silent
from auditor.data.provenance import library_versions
from auditor.engine.plan import RunPlan, plan_run
from auditor.engine.request import Budget
from auditor.engine.run import begin_run, complete_run
from auditor.errors import AuditorError, BusyError
from auditor.method import VERSION
from auditor.scheduling.baseline import job_baseline
from auditor.scheduling.files import from_files, passed_over
from auditor.scheduling.job import Job
from auditor.scheduling.outcomes import LateOutcomes
from auditor.scheduling.queries import from_query
from auditor.scheduling.screening import KEPT_AS, Screen, Waiting
from auditor.scheduling.source import Chunk, Progress
from auditor.settings import Settings
from auditor.store import intakes, models, noted_rows, runs, schedule, seen
from auditor.store.database import Connection, Database
from auditor.store.intakes import RowCounts
from auditor.store.records import Finding, NewRun, StoredRun, Summary
from auditor.store.types import now

log = logging.getLogger(__name__)

CELLS_IN_A_RUN = 25_000_000
ROWS_IN_A_RUN = 1_000_000
"""A greater backlog goes into several runs, since a run's rows wait in memory."""

ABANDONED = Finding(
    "abandoned",
    "",
    "medium",
    "A run was cut short and could not be taken up again",
    "Its rows, its settings or the method changed meanwhile, so no check was made. The rows that "
    "it did not audit go to the next run, if the source still holds them.",
)


@dataclass(frozen=True)
class Intake:
    database: Database
    job: Job
    day: date
    budget: Budget

    def catch_up(self) -> list[AuditorError]:
        """Finish the run that was cut short, if any, and then audit what is new.

        Returns what is wrong with each file that had to be passed over.
        """
        with self.database.reading() as connection:
            model = models.find_model(connection, self.job.model)
            latest = next(iter(schedule.list_job_runs(connection, self.job.name, latest=1)), None)
        screen = Screen(self.database, self.job, model)
        if latest and not latest.run.finished_at and not self._resume(latest.run).finished_at:
            return []
        waiting, progress = Waiting(), Progress()
        late = LateOutcomes(self.database, self.job, model, progress)
        for chunk in self._chunks(screen, progress):
            if _is_full(waiting, screen):
                if not self._take(screen, waiting, progress).finished_at:
                    return list(progress.faults.values())
                waiting = Waiting()
            screen.sort(chunk, waiting, progress)
        day_is_blank = not progress.faults and (latest is None or latest.day != self.day)
        is_idle = not waiting.to_audit
        if is_idle and not (
            late.findings or waiting.left_out.doubtful or progress.files or day_is_blank
        ):
            self._log(0, waiting.left_out)  # Such as a query's overlap, on a day that has its run.
            self._note_end(progress, is_idle)
        elif self._take(screen, waiting, progress, late).finished_at:
            self._note_end(progress, is_idle)
        return list(progress.faults.values())

    def _chunks(self, screen: Screen, progress: Progress) -> Iterator[Chunk]:
        source = from_files if self.job.source.files else from_query
        return source(self.database, self.job, screen.columns, progress)

    def _note_end(self, progress: Progress, is_idle: bool) -> None:
        # A file that has yet to settle is worth naming only if nothing else gets through.
        unread = [each for each in progress.unread if is_idle or each in progress.faults]
        name = self.job.name
        with self.database.writing() as connection:
            unread += self._misnamed_files(connection) if is_idle else []
            schedule.save_job(connection, name, unread_files=unread)
            if not progress.faults:
                schedule.save_job(
                    connection, name, caught_up_at=now(), watermark=progress.watermark
                )
            # Whoever 0.1.0 erased is on the job's list, once all that it read has been read again.
            if not seen.files(connection, name, progress.unread):
                schedule.save_job(connection, name, erased_undated=None)

    def _misnamed_files(self, connection: Connection) -> list[str]:
        """Other files are none of the job's business, until its own stop coming."""
        recent = schedule.list_job_runs(connection, self.job.name, schedule.RUNS_REMEMBERED)
        found = runs.run_findings(connection, recent[-1].run) if recent else []
        if not (self.job.source.files and is_silent(found)):
            return []
        fed = [each.run.started_at.timestamp() for each in recent if each.run.summary.rows]
        return passed_over(self.job, since=max(fed, default=0))

    def _take(
        self, screen: Screen, waiting: Waiting, progress: Progress, late: LateOutcomes | None = None
    ) -> StoredRun:
        """Make a run of the rows that wait. It is an empty one if they are only to be counted."""
        if not waiting.to_audit:
            self._log(0, waiting.left_out)
            found = [*findings(waiting.left_out), *(late.findings if late else ())]
            with self.database.writing() as connection:
                run = self._record_empty(connection, screen, waiting, progress, found)
                if late:
                    late.mark_read(connection, run)
                return run
        table = screen.each_once(waiting.to_audit)
        repeats = sum(map(len, waiting.to_audit)) - len(table)
        left_out = waiting.left_out + RowCounts(already_kept=repeats)
        waiting.to_audit.clear()
        self._log(len(table), left_out)
        with self.database.reading() as connection:
            baseline, notes = job_baseline(connection, self.job)
        plan = self._plan(screen, table, baseline, left_out)
        with self.database.writing() as connection:
            run = begin_run(connection, plan)
            runs.add_findings(connection, run.id, notes)
            self._enrol(connection, run, screen, waiting, progress)
            if run.settings.keep == "sample":
                for rows in plan.keeping.offered.decisions():
                    noted_rows.add(connection, run.id, rows)
        return complete_run(
            self.database, plan, run, self.budget, late.findings_for if late else None
        )

    def _record_empty(
        self,
        connection: Connection,
        screen: Screen,
        waiting: Waiting,
        progress: Progress,
        found: list[Finding],
    ) -> StoredRun:
        model, settings, libraries = screen.model, self._settings(None), library_versions()
        new = NewRun(model.id, "run", settings, [], 0, Summary(0), libraries, VERSION, None)
        run = runs.insert_run(connection, new)
        intakes.add(connection, run.id, waiting.left_out)
        self._enrol(connection, run, screen, waiting, progress)
        found = check_empty_run(AuditedRun(connection, model, run), found)
        return runs.finish_run(connection, run, found, "empty")

    def _enrol(
        self,
        connection: Connection,
        run: StoredRun,
        screen: Screen,
        waiting: Waiting,
        progress: Progress,
    ) -> None:
        schedule.add_job_run(connection, self.job.name, run, self.day)
        seen.save_files(connection, self.job.name, progress.files, run.id)
        progress.files.clear()
        for rows in (batch for part in waiting.held_back for batch in screen.batches(part)):
            screen.old_erasures.hold_back(connection, rows)

    def _resume(self, run: StoredRun) -> StoredRun:
        if plan := self._plan_of(run):
            log.info("Run %d is taken up again.", run.id, extra={"run": run.id})
            return complete_run(self.database, plan, run, self.budget)
        with self.database.writing() as connection:
            found = findings(intakes.counts(connection, run.id) or RowCounts())
            return runs.finish_run(connection, run, [ABANDONED, *found], "abandoned")

    def _plan_of(self, run: StoredRun) -> RunPlan | None:
        """With the run's own version and rows, whatever has arrived since; None if they changed."""
        baseline, size = run.settings.baseline, run.summary.rows
        if (run.method, run.settings.keyed()) != (VERSION, self._settings(baseline).keyed()):
            return None
        with self.database.reading() as connection:
            model = models.get_model(connection, run.model_id)
            numbers = {e: row for row, e in intakes.decision_ids(connection, run.id).items()}
        screen, waiting, progress = Screen(self.database, self.job, model), Waiting(), Progress()
        for chunk in self._chunks(screen, progress):
            own = Waiting()
            screen.sort(chunk, own, progress)
            # A run that was killed while it kept its rows had the first of the others too.
            lacks_some = len(numbers) < size and not _is_full(waiting, screen)
            for rows in own.to_audit:
                waiting.to_audit.append(rows[rows[KEPT_AS].isin(numbers) | lacks_some])
        if not waiting.rows or len(table := screen.each_once(waiting.to_audit)) < size:
            for fault in progress.faults.values():
                if isinstance(fault, BusyError):  # The rows may be in a file that is being written.
                    raise fault
            return None
        if run.settings.keep == "all":  # Or else only the source has the order of the rows.
            table = table.sort_values(KEPT_AS, key=lambda ids: ids.map(numbers), kind="stable")
        plan = self._plan(screen, table.head(size), baseline, RowCounts(), may_resume=True)
        return plan if plan.earlier == run else None

    def _plan(
        self,
        screen: Screen,
        table: pd.DataFrame,
        baseline: str | None,
        left_out: RowCounts,
        may_resume: bool = False,
    ) -> RunPlan:
        request = screen.columns.request(table, self._settings(baseline))
        return plan_run(
            self.database, screen.model, replace(request, left_out=left_out), may_resume
        )

    def _settings(self, baseline: str | None) -> Settings:
        checks = {"baseline": baseline, "significance": self.job.checks.significance}
        return self.job.settings.model_copy(update=checks)

    def _log(self, new: int, left_out: RowCounts) -> None:
        counts = {
            "new_rows": new,
            "repeated_rows": left_out.already_kept + left_out.unsampled,
            "held_back_rows": left_out.suppressed,
            "rejected_rows": left_out.rejected,
        }
        message = (
            "Rows in the source: %(new_rows)d new to the job, %(repeated_rows)d met before, "
            "%(held_back_rows)d held back as erased, %(rejected_rows)d unusable."
        )
        log.info(message, counts, extra={"job": self.job.name, **counts})


def _is_full(waiting: Waiting, screen: Screen) -> bool:
    return waiting.rows >= min(ROWS_IN_A_RUN, CELLS_IN_A_RUN // len(screen.columns.by_name))
