"""Keeping the rows of an audited table as decisions.

Nothing is stored until the whole table has been read and decided, and a served model has shown
that it did not change meanwhile. Until then the rows wait in a temporary file that has no name.
"""

import pickle
import weakref
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from tempfile import SpooledTemporaryFile
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.features import plain
from auditor.engine.record_ids import record_ids
from auditor.engine.request import RunRequest
from auditor.engine.table_columns import TableColumns
from auditor.errors import TAKEN_OVER, BusyError, UsageError
from auditor.store import decisions, intakes, models, suppression
from auditor.store.batches import BATCH_ROWS
from auditor.store.database import Connection, Database
from auditor.store.identity import Decision
from auditor.store.intakes import RowCounts
from auditor.store.records import StoredModel, StoredRun
from auditor.store.suppression import Suppressions

Reasons = Sequence[Sequence[str] | None]
"""Those that were sent, for each of some rows."""

_BYTES_IN_MEMORY = 2**24
_CELLS_IN_A_BATCH = 200_000
_ANSWERS = ("decision", "score", "replays")


class OfferedRows:
    """The rows of one table, on their way to the store."""

    def __init__(self, database: Database, model: StoredModel, request: RunRequest) -> None:
        self.model, self.request, self._database = model, request, database
        with database.reading() as connection:
            self._suppressions = Suppressions.read(connection, model.name)
            versions = models.list_models(connection, model.name)
        wanted = self._suppressions.inputs - {each.name for each in model.inputs}
        dropped = {c.name: c for each in versions for c in each.inputs if c.name in wanted}
        self.columns = TableColumns.of(model, request.settings).with_optional(dropped.values())
        self._dropped = list(dropped)
        self.suppressed = RowCounts()
        self._waiting, self._chunks = SpooledTemporaryFile(_BYTES_IN_MEMORY), 0  # noqa: SIM115
        weakref.finalize(self, self._waiting.close)

    def admit(self, chunks: Iterable[pd.DataFrame]) -> Iterator[pd.DataFrame]:
        """The same chunks, without the rows that were erased or purged."""
        for chunk in chunks:
            if self._suppressions and self.request.decision_ids is None:
                chunk = chunk.drop(self._erased_rows(chunk))
            if len(chunk):
                self._set_aside(chunk)
                yield chunk
        if self.suppressed.offered and not self._chunks:
            raise UsageError("These rows have all been erased or purged, and are not stored again.")

    def _erased_rows(self, chunk: pd.DataFrame) -> list[int]:
        erased = []
        for part in _batches(chunk):
            with self._database.reading() as connection:
                rows = as_decisions(self.model, self.columns, part, also=self._dropped)
                found = self._suppressions.among(connection, rows)
            doubtful = list(found.values()).count("doubtful")
            self.suppressed += RowCounts(suppressed=len(found), doubtful=doubtful)
            erased += part.index[list(found)].tolist()
        return erased

    def _set_aside(self, chunk: pd.DataFrame) -> None:
        try:
            pickle.dump(chunk, self._waiting, pickle.HIGHEST_PROTOCOL)
        except OSError as error:
            raise UsageError(
                f"The table cannot wait in the temporary folder ({error.strerror}); "
                "name another in TMPDIR."
            ) from error
        self._chunks += 1

    def chunks(self) -> Iterator[pd.DataFrame]:
        self._waiting.seek(0)
        return (pickle.load(self._waiting) for _ in range(self._chunks))

    def decisions(self) -> Iterator[dict[int, Decision]]:
        """In batches, by row number, and without the model's answers."""
        for batch in (each for chunk in self.chunks() for each in _batches(chunk)):
            rows = as_decisions(self.model, self.columns, batch)
            yield dict(zip(batch.index.tolist(), rows, strict=True))

    def refuse_if_erased_since(self, connection: Connection) -> None:
        if suppression.last_list(connection, self.model.name) != self._suppressions.last_list:
            raise BusyError("Someone was erased while the table was being read; repeat this.")


@dataclass(frozen=True)
class Keeping:
    """Which of the offered rows a run keeps, and what the scan found out about them."""

    offered: OfferedRows
    rows: pd.DataFrame
    """Those to keep, by number, with their record ids and the model's answers."""
    audited: Collection[int]
    reasons: Callable[[pd.DataFrame], Reasons]
    """Takes some of `rows`."""
    left_out: RowCounts

    def begin(self, connection: Connection, run: StoredRun) -> None:
        self.offered.refuse_if_erased_since(connection)
        intakes.add(connection, run.id, self.left_out)

    def finish(self, database: Database, run: StoredRun) -> None:
        """A transaction for each batch, so that others get their turn and a kill loses little."""
        with database.reading() as connection:
            self.offered.refuse_if_erased_since(connection)
            next_row = intakes.next_row(connection, run.id)
        waiting = self.rows.index[self.rows.index >= next_row]
        for chunk in self.offered.chunks() if len(waiting) else ():
            for batch in _batches(chunk[waiting.get_indexer(chunk.index) >= 0]):
                self._keep(database, run, batch, next_row)
                next_row = int(batch.index[-1]) + 1

    def _keep(self, database: Database, run: StoredRun, batch: pd.DataFrame, next_row: int) -> None:
        model, named = self.offered.model, self.offered.request.decision_ids
        answers, numbers = self.rows.loc[batch.index], batch.index.tolist()
        rows = as_decisions(model, self.offered.columns, batch, self.reasons(answers), answers)
        with database.writing() as connection:
            self.offered.refuse_if_erased_since(connection)
            if intakes.next_row(connection, run.id) != next_row:
                raise BusyError(TAKEN_OVER)
            if named is None:
                matched = decisions.keep(connection, model.name, rows, run.id)
                counts, ids = _counts(matched, rows), [each.decision_id for each in matched]
            else:
                counts, ids = RowCounts(already_kept=len(rows)), [named[n] for n in numbers]
            kept_as = dict(zip(numbers, ids, strict=True))
            intakes.add(connection, run.id, counts, kept_as, self.audited)


def plan_keeping(
    offered: OfferedRows,
    rows: pd.DataFrame,
    audited: Collection[int],
    reasons: Callable[[pd.DataFrame], Reasons],
) -> Keeping:
    """`rows` has every row of the table as it is stored."""
    request = offered.request
    kept = rows if request.settings.keep == "all" else rows.loc[sorted(audited)]
    left_out = request.left_out + replace(offered.suppressed, unsampled=len(rows) - len(kept))
    return Keeping(offered, kept.filter(["record_id", *_ANSWERS]), set(audited), reasons, left_out)


def _counts(matched: Iterable[decisions.Matched], rows: Iterable[Decision]) -> RowCounts:
    found = Counter(
        "rejected" if each.status == "new" and row.decision is None else each.status
        for each, row in zip(matched, rows, strict=True)
    )
    return RowCounts(**{status.replace(" ", "_"): count for status, count in found.items()})


def _batches(chunk: pd.DataFrame) -> Iterator[pd.DataFrame]:
    size = min(BATCH_ROWS, _CELLS_IN_A_BATCH // len(chunk.columns))
    return (chunk.iloc[start : start + size] for start in range(0, len(chunk), size))


def as_decisions(
    model: StoredModel,
    columns: TableColumns,
    chunk: pd.DataFrame,
    reasons: Reasons | None = None,
    answers: pd.DataFrame | None = None,
    also: Sequence[str] = (),
) -> list[Decision]:
    """The rows of a chunk that was read with these columns; `answers` are the model's for them.

    Those of `also` that the chunk has count as inputs.
    """
    names = [*(each.name for each in model.inputs), *(name for name in also if name in chunk)]
    absent = [None] * len(chunk)
    stated = {role: chunk[c.name] for role, c in columns.roles.items() if c.name in chunk}
    stated["record_id"] = record_ids(chunk, columns.roles)
    if "decided_at" in stated:
        stated["decided_at"] = pd.to_datetime(stated["decided_at"], utc=True)
    if answers is not None:
        stated |= {name: answers[name] for name in _ANSWERS if name in answers}
    fields: dict[str, Iterable[Any]] = {name: _facts(values) for name, values in stated.items()}
    cells = zip(*(_cells(chunk[name]) for name in names), strict=True)
    fields |= {
        "numbered": ["record_id" not in columns.roles] * len(chunk),
        "model_id": [model.id] * len(chunk),
        "inputs": (dict(zip(names, row, strict=True)) for row in cells),
        "reasons": reasons or absent,
        "segments": _segments(columns, chunk) or absent,
    }
    given = (fields.get(name, absent) for name in Decision._fields if name not in ("id", "run_id"))
    return list(map(Decision, *given))


def _segments(columns: TableColumns, chunk: pd.DataFrame) -> list[dict[str, str] | None]:
    levels = {s.name: s.texts(chunk) for s in columns.segments if s.columns[0] in chunk}
    return [
        {name: level for name, level in zip(levels, row, strict=True) if level is not None} or None
        for row in zip(*levels.values(), strict=True)
    ]


def _facts(values: "pd.Series[Any]") -> list[Any]:
    """As the database will give them back, or a row would differ from itself."""
    if isinstance(values.dtype, pd.StringDtype):
        values = values.str.replace("\0", "\ufffd")
    facts = values.dt.floor("us").dt.to_pydatetime() if values.dtype.kind == "M" else values
    return np.where(values.notna(), np.asarray(facts, object), np.array(None)).tolist()  # type: ignore[no-any-return]


def _cells(values: "pd.Series[Any]") -> list[Any]:
    """What `plain` makes of each, which would be slow for a million distinct numbers."""
    if values.dtype in (np.dtype(int), np.dtype(bool)):
        return values.tolist()
    if values.dtype != np.dtype(float):
        codes, distinct = values.array.factorize()
        own = distinct[:].to_numpy() if distinct.dtype.kind == "f" else distinct
        return np.array([*map(plain, own), None], object)[codes].tolist()  # type: ignore[no-any-return]
    numbers = values.to_numpy()
    cells = numbers.astype(object)
    whole = (numbers == np.trunc(numbers)) & (np.abs(numbers) < 2**53)
    cells[whole] = numbers[whole].astype(int)
    cells[np.isinf(numbers)] = list(map(plain, numbers[np.isinf(numbers)]))
    cells[np.isnan(numbers)] = None
    return cells.tolist()  # type: ignore[no-any-return]
