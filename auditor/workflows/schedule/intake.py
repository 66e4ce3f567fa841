"""Auditing each row that reaches a job's source, once.

A run takes its rows in the transaction that begins it, and the source is marked as read only when
the run has ended. So after a kill, the next call finds the same rows and knows whose they are.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

import pandas as pd

from auditor.errors import TableError
from auditor.settings import Settings
from auditor.store import models, runs, schedule
from auditor.store.database import Connection, Database
from auditor.store.records import Finding, StoredModel, StoredRun
from auditor.workflows.baselines import first_baseline
from auditor.workflows.preparation import Work, prepare, stored_settings
from auditor.workflows.progress import Budget, carry_out
from auditor.workflows.provenance import library_versions
from auditor.workflows.request import Request
from auditor.workflows.schedule.job import FIRST, NONE, Job
from auditor.workflows.schedule.rows import Layout, joined
from auditor.workflows.schedule.sources import fetch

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

    def catch_up(self) -> Sequence[TableError]:
        """Finish the run that was cut short, if any, and then audit what is new.

        Returns what is wrong with each file that had to be passed over.
        """
        with self.database.reading() as connection:
            model = models.find_model(connection, self.job.model)
            earlier = schedule.list_job_runs(connection, self.job.name)
        cut_short = earlier[-1].run if earlier and not earlier[-1].run.finished_at else None
        if cut_short and not self._resume(cut_short, place=len(earlier) - 1).finished_at:
            return ()
        layout = Layout.of(self.job, model)
        delivery = fetch(self.database, self.job, layout)
        table = self._not_yet_taken([layout.by_digest(part) for part in delivery.parts])
        if len(table) and not self._audit(model, table).finished_at:
            return delivery.faults
        with self.database.writing() as connection:
            day_is_blank = all(each.day != self.day for each in earlier)
            if table.empty and not delivery.faults and (day_is_blank or delivery.is_an_empty_file):
                self._record_empty(connection, model)
            delivery.acknowledge(connection, self.job)
        return delivery.faults

    def _not_yet_taken(self, parts: list[pd.DataFrame]) -> pd.DataFrame:
        with self.database.reading() as connection:
            digests = [digest for part in parts for digest in part.index]
            taken = schedule.already_taken(connection, self.job.name, digests)
        table = joined([part[~part.index.isin(taken)] for part in parts])
        counts = {"new_rows": len(table), "repeated_rows": len(digests) - len(table)}
        message = "Rows in the source: %(new_rows)d new, %(repeated_rows)d met before."
        log.info(message, counts, extra={"job": self.job.name, **counts})
        return table

    def _audit(self, model: StoredModel, table: pd.DataFrame) -> StoredRun:
        with self.database.reading() as connection:
            earlier = [each.run for each in schedule.list_job_runs(connection, self.job.name)]
        work = self._prepare(model, table, self._baseline(earlier), place=len(earlier))
        taken = Layout.of(self.job, model).taken(table)
        with self.database.writing() as connection:
            run = work.begin(connection)
            schedule.add_job_run(connection, self.job.name, run, self.day)
            schedule.take_rows(connection, self.job.name, run, taken)
        return carry_out(self.database, work, run, self.budget)

    def _resume(self, run: StoredRun, place: int) -> StoredRun:
        if work := self._work_of(run, place):
            log.info("Run %d is taken up again.", run.id, extra={"run": run.id})
            return carry_out(self.database, work, run, self.budget)
        with self.database.writing() as connection:
            schedule.give_back_rows(connection, run)
            return runs.finish_run(connection, run, [ABANDONED], "abandoned")

    def _work_of(self, run: StoredRun, place: int) -> Work | None:
        """With the run's own version and rows, whatever has arrived since; None if they changed."""
        baseline = run.settings["baseline"]
        if stored_settings(self._settings(baseline)) != run.settings:
            return None
        with self.database.reading() as connection:
            model = models.get_model(connection, run.model_id)
            own = pd.Index(schedule.rows_taken_by(connection, run))
        layout = Layout.of(self.job, model)
        parts = map(layout.by_digest, fetch(self.database, self.job, layout).parts)
        table = joined([part[part.index.isin(own)] for part in parts])
        if table.empty or len(table) < len(own):
            return None
        work = self._prepare(model, table.loc[own], baseline, place)
        with self.database.reading() as connection:
            return (
                work if run in runs.runs_with_key(connection, work.key, work.fingerprint) else None
            )

    def _prepare(
        self, model: StoredModel, table: pd.DataFrame, baseline: str | None, place: int
    ) -> Work:
        request = Request(
            "run",
            table,
            self._settings(baseline),
            self.job.execution,
            reasons=Layout.of(self.job, model).sent_reasons(table),
            occasion=f"{self.job.name} {place}",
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

    def _record_empty(self, connection: Connection, model: StoredModel) -> None:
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
        runs.finish_run(connection, run, [], "empty")
