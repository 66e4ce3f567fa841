"""Sorting the rows of a job's source into those to audit and those only to count."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, groupby
from typing import Any

import pandas as pd
from more_itertools import sliced

from auditor.engine.keeping import as_decisions
from auditor.engine.record_ids import check_lengths, plain_ids, record_ids
from auditor.engine.registered import RegisteredModel
from auditor.engine.scan import scan_table
from auditor.engine.supplied import SuppliedExplanations
from auditor.errors import ChangedModelError, ModelError, TableError, UnavailableError
from auditor.models import Decider
from auditor.scheduling.job import Job
from auditor.scheduling.old_erasures import OldErasures
from auditor.scheduling.source import Chunk, JobColumns, Progress
from auditor.store import decisions, noted_rows, seen
from auditor.store.batches import BATCH_ROWS
from auditor.store.database import Database
from auditor.store.identity import Decision, completed, match
from auditor.store.ids import LONGEST_ID
from auditor.store.intakes import RowCounts
from auditor.store.records import StoredModel
from auditor.store.suppression import Suppressions

KEPT_AS, _REASONS = "\0decision", "\0reasons"
"""Columns that no table has: the id under which a row is kept already, or 0; and its reasons."""

TRIAL_ROWS = 1000
_TO_AUDIT, _HELD_BACK = "to audit", "held back"
_COUNTED_AS = {
    "taken": RowCounts(already_kept=1),
    "passed over": RowCounts(unsampled=1),
    "suppressed": RowCounts(suppressed=1),
    "doubtful": RowCounts(suppressed=1, doubtful=1),
    _HELD_BACK: RowCounts(suppressed=1, doubtful=1),
    _TO_AUDIT: RowCounts(),
}


@dataclass
class Waiting:
    """What has been read for the next run."""

    to_audit: list[pd.DataFrame] = field(default_factory=list)
    held_back: list[pd.DataFrame] = field(default_factory=list)
    left_out: RowCounts = field(default_factory=RowCounts)
    """All but those to audit."""

    @property
    def rows(self) -> int:
        return sum(map(len, self.to_audit + self.held_back))


class Screen:
    """For one version of the job's model."""

    def __init__(self, database: Database, job: Job, model: StoredModel) -> None:
        self._database, self._job, self.model = database, job, model
        self.columns = JobColumns(job, model)
        with database.reading() as connection:  # Without the key, the job stops here.
            self._erased = Suppressions.read(connection, model.name)
            self.old_erasures = OldErasures.read(connection, job)

    @cached_property
    def _registered(self) -> RegisteredModel:
        return RegisteredModel.read(self._database, self.model)

    @cached_property
    def _decider(self) -> Decider:
        return self._registered.decider(trust=self._job.execution.trust)

    def sort(self, chunk: Chunk, waiting: Waiting, progress: Progress) -> None:
        """Rows that would fail a run are rejected here, so that they hold up no others."""
        rows, faults = self._with_ids(chunk.rows)
        try:
            rows = rows.assign(**{_REASONS: self._reasons(rows)})
        except TableError as error:
            rows, faults = rows[:0], [str(error)]
        found = [each for batch in self.batches(rows) for each in self._judge(batch)]
        verdicts = pd.DataFrame(found, rows.index, ["verdict", KEPT_AS])
        wanted = rows.assign(**{KEPT_AS: verdicts[KEPT_AS]})[verdicts["verdict"] == _TO_AUDIT]
        if fault := self._fault_in_trial(wanted):
            wanted, faults = wanted[:0], [fault]
        counts = RowCounts()
        for verdict, count in Counter(verdicts["verdict"]).items():
            counts += _COUNTED_AS[verdict] * count
        rejected = len(chunk.rows) - len(wanted) - counts.offered
        waiting.left_out += counts + RowCounts(rejected=rejected)
        waiting.to_audit += [wanted] if len(wanted) else []
        waiting.held_back += [held] if len(held := rows[verdicts["verdict"] == _HELD_BACK]) else []
        if faults:
            progress.faults.setdefault(chunk.origin, TableError(f"In {chunk.origin}: {faults[0]}"))

    def _with_ids(self, rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        """Those whose ids can be stored, and what is wrong with any others."""
        roles = self.columns.of_run.roles
        names = [roles[role].name for role in ("record_id", "subject") if role in roles]
        try:
            record_ids(rows, roles)
            check_lengths(rows, names)
        except TableError as error:
            too_long = rows[names].astype("string").fillna("").map(len).gt(LONGEST_ID).any(axis=1)
            return rows[rows[self.columns.id].notna() & ~too_long], [str(error)]
        return rows, []

    def _reasons(self, rows: pd.DataFrame) -> "pd.Series[Any]":
        """Raises where a run could not use them, or the attributions."""
        if rows.empty or not (self._job.source.reasons or self._job.source.explanations):
            return pd.Series([None] * len(rows), rows.index, object)
        request = self.columns.request(rows, self._job.settings)
        supplied = SuppliedExplanations.read(self._registered, request)
        return pd.Series(supplied.sent_reasons(rows.reset_index(drop=True)), rows.index, object)

    def _judge(self, rows: Sequence[Decision]) -> Iterator[tuple[str, int]]:
        """What a taken row adds to its decision, such as an outcome, is stored on the way."""
        job, name = self._job.name, self.model.name
        with self._database.reading() as connection:
            erased = self._erased.among(connection, rows)
            erased |= self.old_erasures.held_before(connection, rows)
            matched, fresh, _ = decisions.sort_out(connection, name, rows)
            kept = {each.decision_id for each in matched} - {each.id for each in fresh}
            taken = seen.taken(connection, job, kept)
            old = noted_rows.among(connection, job, rows)
        pairs = zip(rows, matched, strict=True)
        if fuller := [row for row, (_, number, adds) in pairs if adds and number in taken]:
            with self._database.writing() as connection:
                decisions.complete(connection, name, fuller)
        for place, (status, number, _) in enumerate(matched):
            if number in taken:
                yield "taken", number
            elif place in erased:
                yield erased[place], 0
            elif status != "conflicting" and old.get(place):
                yield "passed over", 0
            elif number in kept:
                yield _TO_AUDIT, number
            elif old.get(place) is False or self.old_erasures.may_include(rows[place]):
                yield _HELD_BACK, 0
            else:
                yield _TO_AUDIT, 0

    def _fault_in_trial(self, rows: pd.DataFrame) -> str | None:
        if rows.empty:
            return None
        decider, spread = self._decider, rows.iloc[:: 1 + len(rows) // TRIAL_ROWS]
        try:
            self._reasons(rows)
            scan_table(spread, self._registered, decider, self._job.settings)
        except (ChangedModelError, UnavailableError):
            raise
        except (ModelError, TableError) as error:
            return str(error)
        return None

    def batches(self, table: pd.DataFrame) -> Iterator[list[Decision]]:
        for rows in sliced(table, BATCH_ROWS):
            yield as_decisions(self.model, self.columns.of_run, rows, rows[_REASONS].tolist())

    def each_once(self, parts: list[pd.DataFrame]) -> pd.DataFrame:
        """One table with a row for each decision, which holds all that its rows state."""
        table = pd.concat(parts, ignore_index=True)
        ids = plain_ids(table[self.columns.id])
        alike = ids[ids.duplicated(keep=False)].sort_values(kind="stable").index
        rows = chain.from_iterable(self.batches(table.loc[alike]))
        firsts = table.index.to_numpy(copy=True)
        for _, own in groupby(zip(alike, rows, strict=True), lambda pair: pair[1].key):
            distinct: list[Decision] = []
            for number, row in own:
                status, place = match(row, distinct)
                if status == "already kept":
                    distinct[place] = completed(distinct[place], row)
                    firsts[number] = distinct[place].id
                else:
                    distinct.append(row._replace(id=number))
        if (firsts == table.index).all():
            return table
        return table.groupby(firsts).first().reset_index(drop=True)
