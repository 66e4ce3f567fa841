"""Which stored values make up each kind of record, and a record as the document that is digested.

A document leaves out NULLs and tables in which it has no rows. A migration that adds a nullable
column or a table therefore changes no digest.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import product
from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    ColumnElement,
    Connection,
    CursorResult,
    Select,
    String,
    Table,
    bindparam,
    cast,
    or_,
    select,
    true,
    type_coerce,
)
from sqlalchemy.types import NullType

from auditor.store.rows import all_but
from auditor.store.seals import Document
from auditor.store.tables import catalogue, curves, decisions, evidence, figures, groups, inputs
from auditor.store.tables.catalogue import datasets, flagged_rows, runs
from auditor.store.tables.letters import letters
from auditor.store.tables.results import DETAILS, predictions
from auditor.store.types import Text

_BYTEWISE = String().with_variant(String(collation="C"), "postgresql")
"""Text in the one order that both databases share."""


@dataclass(frozen=True, eq=False)
class RecordKind:
    name: str
    item: Column[int]
    """The column that numbers these records."""
    only: Column[Any] | None = None
    """For a record that is one column of a row, so that it can be erased alone."""
    without: Sequence[str] = ()
    """Columns of the row that other records cover."""
    parts: Sequence[Column[int]] = ()
    """The columns by which rows of other tables belong to it."""
    only_parts: bool = False
    """For a record that is all of a run's rows in those tables, and nothing of the run's own."""
    where: ColumnElement[bool] | None = None
    """For a table of which only some rows are of this kind."""

    @property
    def table(self) -> Table:
        return self.item.table

    @property
    def numbered_by_run(self) -> bool:
        return "run_id" in self.table.primary_key.columns

    @property
    def first_item(self) -> int:
        return 0 if self.numbered_by_run else 1

    @property
    def exists(self) -> ColumnElement[bool]:
        if self.only_parts:
            return or_(*(select(1).where(owner == self.item).exists() for owner in self.parts))
        if self.only is not None:
            return self.only.is_not(None)
        return true() if self.where is None else self.where

    @cached_property
    def columns(self) -> list[Column[Any]]:
        if self.only_parts:
            return [self.item]
        return all_but(self.table, self.without) if self.only is None else [self.item, self.only]

    def among(self, items: Collection[int], run_id: int | None) -> ColumnElement[bool]:
        item = as_stored(self.item)
        among = item.between(items[0], items[-1]) if isinstance(items, range) else item.in_(items)
        chosen = among & self.exists
        if self.numbered_by_run:
            return chosen & (as_stored(self.table.c.run_id) == run_id)
        return chosen


def _rows_of_run(name: str, *tables: Table) -> RecordKind:
    return RecordKind(name, runs.c.id, parts=[each.c.run_id for each in tables], only_parts=True)


DATASET = RecordKind(
    "dataset",
    datasets.c.id,
    without=["fingerprint"],
    parts=[catalogue.dataset_columns.c.dataset_id],
)
FINGERPRINT = RecordKind("fingerprint", datasets.c.id, only=datasets.c.fingerprint)
MODEL = RecordKind("model", catalogue.models.c.id)
DESCRIPTION = RecordKind("description", catalogue.descriptions.c.id)
RUN = RecordKind("run", runs.c.id, without=["work_key", "summary", "status", "finished_at"])
WORK_KEY = RecordKind("work key", runs.c.id, only=runs.c.work_key)
SUMMARY = RecordKind("summary", runs.c.id, only=runs.c.summary)
GROUPS = _rows_of_run("groups", *groups.TABLES)
INPUTS = _rows_of_run("inputs", inputs.input_profiles, inputs.input_figures)
INPUT_COUNTS = _rows_of_run("input counts", inputs.input_counts)
CURVES = _rows_of_run("curves", curves.response_curves)
EXPLAINERS = _rows_of_run("explainers", catalogue.explainers)
WINNERS = _rows_of_run("winners", catalogue.winners)
STATUS = RecordKind("status", evidence.run_statuses.c.id)
OLD_FLAGGED_ROW = RecordKind(
    "flagged row", flagged_rows.c.position, where=flagged_rows.c.salt.is_(None)
)
PREDICTION = RecordKind(
    "prediction", predictions.c.id, parts=[table.c.prediction_id for table in DETAILS.values()]
)
FINDING = RecordKind("finding", catalogue.findings.c.id)
FIGURES = RecordKind("figures", figures.kept_figures.c.id)
COMMENT = RecordKind("comment", evidence.comments.c.id)
SIGN_OFF = RecordKind("sign-off", evidence.sign_offs.c.id)
HOLD = RecordKind("hold", evidence.holds.c.id)
RELEASE = RecordKind("release", evidence.releases.c.id)
BATCH = RecordKind("batch", evidence.batches.c.id)
ERASED_ROWS = RecordKind("erased rows", evidence.erased_rows.c.id)
INTAKE = RecordKind("intake", decisions.intakes.c.id, parts=[decisions.spans.c.intake_id])
SUPPRESSION_LIST = RecordKind(
    "suppression list", decisions.suppression_lists.c.id, parts=[decisions.suppressions.c.list_id]
)

DECISION = RecordKind("decision", decisions.decisions.c.id)
ADDITION = RecordKind("addition", decisions.additions.c.id)
FLAGGED_ROW = RecordKind(
    "flagged row", flagged_rows.c.position, where=flagged_rows.c.salt.is_not(None)
)

LETTER = RecordKind("letter", letters.c.position)

ROWS_OF_RUNS = (FLAGGED_ROW, LETTER)
BATCHED = {kind.name: kind for kind in (DECISION, ADDITION, *ROWS_OF_RUNS)}
"""The kinds that have no entries of their own in the chain: see `store.batches`."""

KINDS = {
    kind.name: kind
    for kind in (
        *(DATASET, FINGERPRINT, MODEL, RUN, WORK_KEY, SUMMARY, STATUS, PREDICTION),
        *(DESCRIPTION, INPUTS, INPUT_COUNTS, CURVES, FIGURES),
        *(GROUPS, EXPLAINERS, WINNERS, FINDING, COMMENT, SIGN_OFF, HOLD, RELEASE),
        *(BATCH, ERASED_ROWS, INTAKE, SUPPRESSION_LIST, OLD_FLAGGED_ROW),
    )
}

ERASABLE = {
    kind.name
    for kind in (
        *(FINGERPRINT, WORK_KEY, INPUTS, INPUT_COUNTS, SUMMARY, GROUPS, CURVES),
        *(OLD_FLAGGED_ROW, PREDICTION),
        *(FINDING, FIGURES, COMMENT, HOLD),
    )
}
"""The kinds that can describe a person. No marker excuses the absence of any other."""

AMENDABLE = (SUMMARY, GROUPS, PREDICTION, FINDING)
"""The kinds that an erasure may seal again, once, in a run that version 0.1.0 began."""

FINDINGS_ERASED = "erased_findings"
"""The check's name in the one finding that may be added to a finished run."""


def read_documents(
    connection: Connection, kind: RecordKind, items: Collection[int], run_id: int | None
) -> dict[int, Document]:
    """By item, for those that exist. The rows of a part are listed under its table's name."""
    own = connection.execute(select_as_stored(kind.columns).where(kind.among(items, run_id)))
    documents = {row[kind.item.name]: row for row in _fields(own, kind.columns)}
    for owner in kind.parts:
        table, rows = owner.table, connection.execute(_part(owner), {"owners": list(documents)})
        for row in _fields(rows, list(table.c)):
            documents[row.pop(owner.name)].setdefault(table.name, []).append(row)
    return documents


@cache
def _part(owner: Column[int]) -> Select[Any]:
    table = owner.table
    order = [cast(c, _BYTEWISE) if isinstance(c.type, Text) else c for c in table.primary_key]
    owned = as_stored(owner).in_(bindparam("owners", expanding=True))
    return select_as_stored(list(table.c)).where(owned).order_by(*order)


def as_stored(column: Column[Any]) -> ColumnElement[Any]:
    """Without conversion, which could hide a change or fail on it."""
    return type_coerce(column, NullType())


def select_as_stored(columns: Sequence[Column[Any]]) -> Select[Any]:
    return select(*(as_stored(column).label(column.name) for column in columns))


def _fields(result: CursorResult[Any], columns: Sequence[Column[Any]]) -> list[Document]:
    """`verify` spends most of its time here, so it takes the driver's own tuples."""
    names = [column.name for column in columns]
    with result:
        rows = [
            {name: value for name, value in zip(names, values, strict=True) if value is not None}
            if None in values
            else dict(zip(names, values, strict=True))
            for values in result.cursor.fetchall()
        ]
    flags = [column.name for column in columns if isinstance(column.type, Boolean)]
    for name, row in product(flags, rows):
        if isinstance(row.get(name), bool):  # SQLite has only 0 and 1.
            row[name] = int(row[name])
    return rows
