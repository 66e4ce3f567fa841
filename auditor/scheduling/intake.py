"""Auditing each row that reaches a job's source, once.

A run takes its rows in the transaction that begins it, and the source is marked as read only when
the run has ended. So after a kill, the next call finds the same rows and knows whose they are.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import pandas as pd

from auditor.data.provenance import library_versions
from auditor.engine.baselines import first_baseline
from auditor.engine.preparation import Work, prepare, stored_settings
from auditor.engine.progress import Budget, carry_out
from auditor.engine.request import Request
from auditor.errors import AuditorError, BusyError, UsageError
from auditor.scheduling.files import from_files
from auditor.scheduling.gaps import HeldBack, Kind, hold_back
from auditor.scheduling.job import FIRST, NONE, Job
from auditor.scheduling.offers import Delivery, Reader, joined
from auditor.scheduling.queries import from_query
from auditor.scheduling.rows import Layout
from auditor.settings import Settings
from auditor.store import models, runs, schedule, seen
from auditor.store.database import Connection, Database
from auditor.store.records import Finding, StoredModel, StoredRun, now

log = logging.getLogger(__name__)

ABANDONED = Finding(
    "abandoned",
    "",
    "medium",
    "A run was cut short and could not be taken up again",
    "Its rows or its settings changed meanwhile, so no check was made. The rows that it did not "
    "audit go to the next run, if the source still holds them.",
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
        delivery = self._fetch(model)
        table, held = self._new_rows(delivery)
        if len(table) and not self._audit(model, table, delivery, held).finished_at:
            return delivery.faults
        day_is_blank = all(each.day != self.day for each in earlier)
        nothing_came = not delivery.faults and (day_is_blank or delivery.is_an_empty_file)
        with self.database.writing() as connection:
            if table.empty and (nothing_came or held.doubtful):
                self._record_empty(connection, model, held.findings())
            seen.save_files(connection, self.job.name, delivery.files)
            if not delivery.faults:
                reached = {"caught_up_at": now(), "watermark": delivery.watermark}
                schedule.save_job(connection, self.job.name, **reached)
        return delivery.faults

    def _layout(self, model: StoredModel) -> Layout:
        """Rows are known as the first run knew them, or all would seem new, erased ones too."""
        with self.database.reading() as connection:
            first = schedule.first_run_with_rows(connection, self.job.name)
            first_model = models.get_model(connection, first.model_id) if first else model
        if first and bool(first.settings["decided_at"]) != bool(self.job.settings.decided_at):
            raise UsageError(
                "Adding or removing decided_at would make the job take its old rows again; "
                "undo that, or start a job with a new name on new rows."
            )
        return Layout.of(self.job, model, first_model)

    def _fetch(self, model: StoredModel, resuming: int | None = None) -> Delivery:
        job = self.job
        reader = Reader(self.database, job.name, self._layout(model), resuming)
        if job.source.files:
            return from_files(job, job.source.files, reader)
        return from_query(job.source, reader)

    def _new_rows(self, delivery: Delivery) -> tuple[pd.DataFrame, HeldBack]:
        job = self.job
        without_times: Kind = "file" if job.source.files else "watermark"
        kind: Kind = "hour" if job.settings.decided_at else without_times
        with self.database.reading() as connection:
            held = hold_back(connection, job.name, delivery.offers, kind)
        table = joined(offer.rows for offer in delivery.offers)
        if held.digests:
            table = table.drop(list(held.digests))
        offered = sum(len(offer.order) for offer in delivery.offers)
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
        self, model: StoredModel, table: pd.DataFrame, delivery: Delivery, held: HeldBack
    ) -> StoredRun:
        name = self.job.name
        with self.database.reading() as connection:
            earlier = [each.run for each in schedule.list_job_runs(connection, name)]
        work = self._prepare(model, table, self._baseline(earlier), turn=len(earlier))
        layout = self._layout(model)
        with self.database.writing() as connection:
            run = work.begin(connection)
            runs.add_findings(connection, run, held.findings())
            schedule.add_job_run(connection, name, run, self.day)
            for rows in layout.remembered(table):
                seen.take_rows(connection, name, run, rows)
            seen.save_files(connection, name, [each.unfinished() for each in delivery.files])
        return carry_out(self.database, work, run, self.budget)

    def _resume(self, run: StoredRun, turn: int) -> StoredRun:
        if work := self._work_of(run, turn):
            log.info("Run %d is taken up again.", run.id, extra={"run": run.id})
            return carry_out(self.database, work, run, self.budget)
        with self.database.writing() as connection:
            seen.give_back_rows(connection, run)
            return runs.finish_run(connection, run, [ABANDONED], "abandoned")

    def _work_of(self, run: StoredRun, turn: int) -> Work | None:
        """With the run's own version and rows, whatever has arrived since; None if they changed."""
        baseline = run.settings["baseline"]
        if stored_settings(self._settings(baseline)) != run.settings:
            return None
        with self.database.reading() as connection:
            model = models.get_model(connection, run.model_id)
            own = pd.Index(seen.rows_taken_by(connection, run))
        delivery = self._fetch(model, run.id)
        table = joined(offer.rows for offer in delivery.offers)
        positions = table.index.get_indexer(own)
        if own.empty or (positions < 0).any():
            for fault in delivery.faults:
                if isinstance(fault, BusyError):  # The rows may be in a file that is being written.
                    raise fault
            return None
        work = self._prepare(model, table.iloc[positions], baseline, turn)
        with self.database.reading() as connection:
            same = runs.runs_with_key(connection, work.key, work.fingerprint)
        return work if run in same else None

    def _prepare(
        self, model: StoredModel, table: pd.DataFrame, baseline: str | None, turn: int
    ) -> Work:
        layout = self._layout(model)
        request = Request(
            "run",
            table,
            self._settings(baseline),
            self.job.execution,
            reasons=layout.sent_reasons(table),
            explanations=layout.attributions(table),
            occasion=f"{self.job.name} {turn}",
            claims_by_row=True,
        )
        return prepare(self.database, model, request)

    def _settings(self, baseline: str | None) -> Settings:
        checks = {"baseline": baseline, "significance": self.job.checks.significance}
        return self.job.settings.model_copy(update=checks)

    def _baseline(self, earlier: list[StoredRun]) -> str | None:
        """The number of a run."""
        asked = self.job.checks.baseline
        if asked == NONE or asked.isdecimal():
            return None if asked == NONE else asked
        with self.database.reading() as connection:
            if asked != FIRST:
                version = models.find_model(connection, asked)
                own = [run for run in earlier if run.model_id == version.id and run.planned]
                earlier = own or runs.list_runs(connection, version)
            baseline = first_baseline(connection, earlier, self.job.settings)
        return str(baseline.id) if baseline else None

    def _record_empty(
        self, connection: Connection, model: StoredModel, found: Sequence[Finding]
    ) -> None:
        values = {
            "model_id": model.id,
            "dataset_id": models.insert_dataset(connection, "audited", None, 0),
            "kind": "run",
            "settings": stored_settings(self._settings(baseline=None)),
            "seed": self.job.settings.seed,
            "grid": [],
            "planned": 0,
            "summary": {"rows": 0},
            "libraries": library_versions(),
        }
        run = runs.insert_run(connection, values, [])
        schedule.add_job_run(connection, self.job.name, run, self.day)
        runs.finish_run(connection, run, found, "empty")
