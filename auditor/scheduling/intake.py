"""Auditing each row that reaches a job's source, once.

A run takes its rows in the transaction that begins it, and the source is marked as read only when
the run has ended. So after a kill, the next call finds the same rows and knows whose they are.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import pandas as pd

from auditor.analysis.audited_run import AuditedRun
from auditor.analysis.checks import check_empty_run
from auditor.data.provenance import library_versions
from auditor.engine.plan import RunPlan, plan_run
from auditor.engine.request import Budget, RunRequest
from auditor.engine.run import begin_run, complete_run
from auditor.errors import AuditorError, BusyError, UsageError
from auditor.method import VERSION
from auditor.scheduling.baseline import job_baseline
from auditor.scheduling.batches import SourceRead, SourceReader, joined
from auditor.scheduling.files import from_files
from auditor.scheduling.gaps import HeldBack, PlaceKind, hold_back
from auditor.scheduling.job import Job
from auditor.scheduling.queries import from_query
from auditor.scheduling.rows import RowLayout
from auditor.settings import Settings
from auditor.store import models, runs, schedule, seen
from auditor.store.database import Connection, Database
from auditor.store.records import Finding, NewRun, StoredModel, StoredRun, Summary
from auditor.store.types import now

log = logging.getLogger(__name__)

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

    def catch_up(self) -> Sequence[AuditorError]:
        """Finish the run that was cut short, if any, and then audit what is new.

        Returns what is wrong with each file that had to be passed over.
        """
        with self.database.reading() as connection:
            model = models.find_model(connection, self.job.model)
            earlier = schedule.list_job_runs(connection, self.job.name)
        cut_short = earlier[-1].run if earlier and not earlier[-1].run.finished_at else None
        if cut_short and not self._resume(cut_short, turn=len(earlier) - 1).finished_at:
            return ()
        layout = self._layout(model)
        read = self._fetch(layout)
        table, held = self._new_rows(read)
        if len(table) and not self._audit(model, layout, table, read, held).finished_at:
            return read.faults
        day_is_blank = all(each.day != self.day for each in earlier)
        nothing_came = not read.faults and (day_is_blank or read.is_an_empty_file)
        with self.database.writing() as connection:
            if table.empty and (nothing_came or held.doubtful):
                self._record_empty(connection, model, held.findings())
            seen.save_files(connection, self.job.name, read.files)
            if not read.faults:
                reached = {"caught_up_at": now(), "watermark": read.watermark}
                schedule.save_job(connection, self.job.name, **reached)
        return read.faults

    def _layout(self, model: StoredModel) -> RowLayout:
        """Rows are known as the first run knew them, or all would seem new, erased ones too."""
        with self.database.reading() as connection:
            first = schedule.first_run_with_rows(connection, self.job.name)
            first_model = models.get_model(connection, first.model_id) if first else model
        if first and bool(first.settings.decided_at) != bool(self.job.settings.decided_at):
            raise UsageError(
                "Adding or removing decided_at would make the job take its old rows again; "
                "undo that, or start a job with a new name on new rows."
            )
        return RowLayout.of(self.job, model, first_model)

    def _fetch(self, layout: RowLayout, resuming: int | None = None) -> SourceRead:
        job = self.job
        reader = SourceReader(self.database, job.name, layout, resuming)
        if job.source.files:
            return from_files(job, job.source.files, reader)
        return from_query(job.source, reader)

    def _new_rows(self, read: SourceRead) -> tuple[pd.DataFrame, HeldBack]:
        job = self.job
        without_times: PlaceKind = "file" if job.source.files else "watermark"
        kind: PlaceKind = "hour" if job.settings.decided_at else without_times
        with self.database.reading() as connection:
            held = hold_back(connection, job.name, read.batches, kind)
        table = joined(batch.rows for batch in read.batches)
        if held.digests:
            table = table.drop(list(held.digests))
        offered = sum(len(batch.order) for batch in read.batches)
        counts = {
            "new_rows": len(table),
            "repeated_rows": offered - len(table) - len(held.digests),
            "held_back_rows": len(held.digests),
        }
        message = (
            "Rows in the source: %(new_rows)d new, %(repeated_rows)d met before, "
            "%(held_back_rows)d held back as erased."
        )
        log.info(message, counts, extra={"job": job.name, **counts})
        return table, held

    def _audit(
        self,
        model: StoredModel,
        layout: RowLayout,
        table: pd.DataFrame,
        read: SourceRead,
        held: HeldBack,
    ) -> StoredRun:
        name = self.job.name
        with self.database.reading() as connection:
            earlier = [each.run for each in schedule.list_job_runs(connection, name)]
            baseline, notes = job_baseline(connection, self.job, earlier)
        plan = self._plan(model, layout, table, baseline, turn=len(earlier))
        with self.database.writing() as connection:
            run = begin_run(connection, plan)
            runs.add_findings(connection, run.id, [*held.findings(), *notes])
            schedule.add_job_run(connection, name, run, self.day)
            for rows in layout.remembered(table):
                seen.take_rows(connection, name, run, rows)
            seen.save_files(connection, name, [each.unfinished() for each in read.files])
        return complete_run(self.database, plan, run, self.budget)

    def _resume(self, run: StoredRun, turn: int) -> StoredRun:
        if plan := self._plan_of(run, turn):
            log.info("Run %d is taken up again.", run.id, extra={"run": run.id})
            return complete_run(self.database, plan, run, self.budget)
        with self.database.writing() as connection:
            seen.give_back_rows(connection, run)
            return runs.finish_run(connection, run, [ABANDONED], "abandoned")

    def _plan_of(self, run: StoredRun, turn: int) -> RunPlan | None:
        """With the run's own version and rows, whatever has arrived since; None if they changed."""
        baseline = run.settings.baseline
        if (run.method, run.settings.keyed()) != (VERSION, self._settings(baseline).keyed()):
            return None
        with self.database.reading() as connection:
            model = models.get_model(connection, run.model_id)
            own = pd.Index(seen.rows_taken_by(connection, run))
        layout = self._layout(model)
        read = self._fetch(layout, run.id)
        table = joined(batch.rows for batch in read.batches)
        positions = table.index.get_indexer(own)
        if own.empty or (positions < 0).any():
            for fault in read.faults:
                if isinstance(fault, BusyError):  # The rows may be in a file that is being written.
                    raise fault
            return None
        plan = self._plan(model, layout, table.iloc[positions], baseline, turn)
        with self.database.reading() as connection:
            same = runs.runs_with_key(connection, plan.key, plan.fingerprint)
        return plan if run in same else None

    def _plan(
        self,
        model: StoredModel,
        layout: RowLayout,
        table: pd.DataFrame,
        baseline: str | None,
        turn: int,
    ) -> RunPlan:
        request = RunRequest(
            "run",
            table,
            self._settings(baseline),
            self.job.execution,
            reasons=layout.sent_reasons(table),
            explanations=layout.attributions(table),
            job_turn=f"{self.job.name} {turn}",
        )
        return plan_run(self.database, model, request)

    def _settings(self, baseline: str | None) -> Settings:
        checks = {"baseline": baseline, "significance": self.job.checks.significance}
        return self.job.settings.model_copy(update=checks)

    def _record_empty(
        self, connection: Connection, model: StoredModel, found: Sequence[Finding]
    ) -> None:
        settings, libraries = self._settings(baseline=None), library_versions()
        new = NewRun(model.id, "run", settings, [], 0, Summary(0), libraries, VERSION, None)
        run = runs.insert_run(connection, new)
        schedule.add_job_run(connection, self.job.name, run, self.day)
        found = check_empty_run(AuditedRun(connection, model, run), found)
        runs.finish_run(connection, run, found, "empty")
