"""Keeping out those whom version 0.1.0 erased from a job, of whom it left nothing to know them by.

The job holds back each unknown row that may be one of them, and lists it, so that it says so once.
The list is the job's own, so a plain run can still keep a row that somebody knows to be new.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Self

from auditor.errors import UsageError
from auditor.scheduling.job import Job
from auditor.store import schedule, suppression
from auditor.store.database import Connection
from auditor.store.identity import Decision
from auditor.store.suppression import Suppressed, Suppressions


@dataclass(frozen=True)
class OldErasures:
    list_name: str
    until: datetime | None
    undated: bool

    @classmethod
    def read(cls, connection: Connection, job: Job) -> Self:
        stored = schedule.find_job(connection, job.name)
        assert stored
        if stored.erased_until and not job.settings.decided_at:
            raise UsageError("This job needs its decided_at, by which it keeps erased rows out.")
        own = cls(f"the job {job.name!r}", stored.erased_until, bool(stored.erased_undated))
        Suppressions.read(connection, own.list_name)  # Without the key, the job stops here.
        return own

    def may_include(self, row: Decision) -> bool:
        return self.undated or bool(self.until and row.decided_at and row.decided_at < self.until)

    def hold_back(self, connection: Connection, rows: Sequence[Decision]) -> None:
        suppression.add(connection, self.list_name, rows)

    def held_before(
        self, connection: Connection, rows: Sequence[Decision]
    ) -> dict[int, Suppressed]:
        return Suppressions.read(connection, self.list_name).among(connection, rows)
