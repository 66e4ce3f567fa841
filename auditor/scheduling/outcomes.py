"""The outcomes that reach a job late: in files of their own, or in rows that come again."""

import time
from contextlib import suppress
from functools import cached_property

import pandas as pd

from auditor.engine.late_outcomes import OutcomeCounts, account, add_outcomes, fall_findings
from auditor.errors import TableError
from auditor.scheduling.files import matching, stamp_of
from auditor.scheduling.job import Job
from auditor.scheduling.source import Progress
from auditor.store import decisions, seen
from auditor.store.database import Connection, Database
from auditor.store.records import Finding, StoredModel, StoredRun
from auditor.store.seen import SeenFile

DAYS_OFFERED = 7
"""An outcome may come before its decision, so a file is offered again while it is this new."""


class LateOutcomes:
    """For one call. They are added after its rows are kept, since some may be about those."""

    def __init__(
        self, database: Database, job: Job, model: StoredModel, progress: Progress
    ) -> None:
        self._database, self._job, self._model, self._progress = database, job, model, progress
        self._first_addition = self._next_addition()

    @cached_property
    def _statuses(self) -> "dict[SeenFile, pd.Series[str]]":
        unread = (file for file, is_read in self._files.items() if not is_read)
        return {file: own for file in unread if (own := self._add(file)) is not None}

    @cached_property
    def findings(self) -> list[Finding]:
        """The first use adds the outcomes. Performance is checked only if something came."""
        if not self._statuses and self._next_addition() == self._first_addition:
            return []
        found = fall_findings(self._database, self._model.name)
        if self._statuses:
            found += account(OutcomeCounts.of(pd.concat(self._statuses.values())))
        return found

    def mark_read(self, connection: Connection, run: StoredRun) -> None:
        """The files count as read once this run, which holds the `findings`, has ended."""
        seen.save_files(connection, self._job.name, self._statuses, run.id)

    def findings_for(self, run: StoredRun) -> list[Finding]:
        self._offer_again()
        if found := self.findings:
            with self._database.writing() as connection:
                self.mark_read(connection, run)
        return found

    def _offer_again(self) -> None:
        """Newest first, and only to decisions that have no outcome, so no correction is undone."""
        since = time.time_ns() - DAYS_OFFERED * 86_400e9
        for file, is_read in reversed(self._files.items()):
            if self._job.outcomes and is_read and (file.modified_ns or 0) > since:
                path, columns = self._job.path(file.path), self._job.outcomes
                with suppress(TableError):  # It has just changed, so the next call reads it anew.
                    add_outcomes(self._database, self._model, path, columns, may_change=False)

    def _add(self, file: SeenFile) -> "pd.Series[str] | None":
        assert self._job.outcomes
        path = self._job.path(file.path)
        try:
            return add_outcomes(self._database, self._model, path, self._job.outcomes)["status"]
        except TableError as fault:
            self._progress.faults[file.path] = TableError(f"In the outcomes {file.path}: {fault}")
            self._progress.unread.append(file.path)
            return None

    @cached_property
    def _files(self) -> dict[SeenFile, bool]:
        """Whether each has been read. Oldest first, so that a correction has the last word."""
        job, pattern = self._job, self._job.outcomes and self._job.outcomes.files
        try:
            names = matching(job, pattern) if pattern else []
        except TableError as fault:
            names, self._progress.faults[str(pattern)] = [], fault
        stamps = {name: stamp for name in names if (stamp := stamp_of(job.path(name)))}
        with self._database.reading() as connection:
            known = seen.files(connection, job.name, names)
        settled = time.time_ns() - job.source.settle_seconds * 1e9
        ready = (n for n in stamps if not job.source.settle_seconds or stamps[n][1] <= settled)
        files = (SeenFile(n, *stamps[n]) for n in sorted(ready, key=lambda n: stamps[n][1]))
        return {file: file in known for file in files}

    def _next_addition(self) -> int:
        with self._database.reading() as connection:
            return decisions.next_addition(connection)
