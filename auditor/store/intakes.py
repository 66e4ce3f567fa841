"""What became of the rows that each run was offered, and which decisions they are."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Mapping
from dataclasses import astuple, dataclass
from itertools import groupby
from operator import add as plus
from typing import TYPE_CHECKING, Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, func, insert, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from auditor.store import chain
from auditor.store.batches import BATCH_ROWS
from auditor.store.documents import INTAKE
from auditor.store.rows import Values, frame, insert_rows
from auditor.store.tables.catalogue import models, runs
from auditor.store.tables.decisions import COUNTS, decisions, intakes, spans

if TYPE_CHECKING:
    import pandas as pd

    from auditor.store.records import StoredRun


@dataclass(frozen=True)
class RowCounts:
    """Each offered row counts once."""

    new: int = 0
    already_kept: int = 0
    conflicting: int = 0
    """Kept too, beside the decision from which they differ."""
    suppressed: int = 0
    """Not kept, because they were erased or purged."""
    rejected: int = 0
    """Not kept before, and without an answer from the model."""
    unsampled: int = 0
    """Not kept, because only the sample was to be."""
    doubtful: int = 0
    """Those of the suppressed that had nothing but an id by which to be compared."""

    @property
    def offered(self) -> int:
        return sum(astuple(self)) - self.doubtful

    def __str__(self) -> str:
        counts = {name: n for name, n in vars(self).items() if n and name != "doubtful"}
        return ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in counts.items())

    def __add__(self, other: "RowCounts") -> "RowCounts":
        return RowCounts(*map(plus, astuple(self), astuple(other)))

    def __mul__(self, times: int) -> "RowCounts":
        return RowCounts(*(count * times for count in astuple(self)))


class Place(NamedTuple):
    """Where a run's table held a decision."""

    run_id: int
    row_number: int
    decision_id: int


class _Between(FunctionElement[bool]):
    inherit_cache = True


@compiles(_Between, "sqlite")
def _sqlite_between(element: _Between, compiler: SQLCompiler, **options: Any) -> str:
    return "{} BETWEEN {} AND {}".format(*(compiler.process(e, **options) for e in element.clauses))


@compiles(_Between, "postgresql")
def _postgres_between(element: _Between, compiler: SQLCompiler, **options: Any) -> str:
    # Given BETWEEN, it would look through the spans for each decision, and take a minute.
    parts = (compiler.process(each, **options) for each in element.clauses)
    return "{} = ANY(ARRAY(SELECT generate_series({}, {})))".format(*parts)


def in_span(decision_id: ColumnElement[int]) -> ColumnElement[bool]:
    first = spans.c.first_decision
    return _Between(decision_id, first, first + spans.c.length - 1)


def add(
    connection: Connection,
    run_id: int,
    counts: RowCounts,
    decision_ids: Mapping[int, int] = {},
    audited: Collection[int] = (),
) -> None:
    """`decision_ids` is for at most `BATCH_ROWS` rows, by row number, as is `audited`."""
    number = chain.next_id(connection, INTAKE)
    connection.execute(insert(intakes), {"id": number, "run_id": run_id, **vars(counts)})
    rows: list[Values] = []
    continuing = None
    for row, decision in decision_ids.items():
        if (row, decision) == continuing and row not in audited:
            rows[-1]["length"] += 1
        else:
            first = {"first_row": row, "first_decision": decision, "length": 1}
            rows.append({"intake_id": number, "run_id": run_id} | first)
        continuing = None if row in audited else (row + 1, decision + 1)
    insert_rows(connection, spans, rows)
    chain.seal(connection, INTAKE, [number], run_id)


def counts(connection: Connection, run_id: int) -> RowCounts | None:
    """None for a run of version 0.1.0, which counted nothing."""
    totals = select(*(func.sum(intakes.c[name]) for name in COUNTS)).select_from(intakes.join(runs))
    found = connection.execute(totals.where(runs.c.id == run_id, runs.c.format.is_not(None))).one()
    return None if found[0] is None else RowCounts(*map(int, found))


def kept_rows(connection: Connection, run_id: int) -> int:
    """How many rows of the run's table have been matched with a decision."""
    return int(connection.scalar(select(func.sum(spans.c.length)).filter_by(run_id=run_id)) or 0)


def next_row(connection: Connection, run_id: int) -> int:
    """They are matched in order, and this is the number after the last one's."""
    last = select(spans.c.first_row + spans.c.length).filter_by(run_id=run_id)
    return connection.scalar(last.order_by(spans.c.first_row.desc()).limit(1)) or 0


def decision_ids(connection: Connection, run_id: int) -> dict[int, int]:
    """By row number. Some may have been erased since."""
    query = select(*spans.c["first_row", "first_decision", "length"]).filter_by(run_id=run_id)
    found = connection.execute(query.order_by(spans.c.first_row))
    return {row + n: decision + n for row, decision, length in found for n in range(length)}


def kept_by_other_versions(connection: Connection, run: "StoredRun") -> "pd.DataFrame":
    """Each `row_number` that another `version` was the first to keep, with its `decision`."""
    first, own = spans.c.first_decision, decisions.c
    row = (spans.c.first_row + own.id - first).label("row_number")
    query = select(row, models.c.version, own.decision).select_from(spans)
    query = query.join(decisions, in_span(own.id)).join(models)
    other = own.model_id != run.model_id, own.decision.is_not(None)
    return frame(connection, query.where(spans.c.run_id == run.id, *other).order_by(row))


def places(connection: Connection, ids: Iterable[int]) -> list[Place]:
    """In every run that held them."""
    found = []
    query = select(*spans.c["run_id", "first_row", "first_decision", "length"])
    for _, group in groupby(sorted(set(ids)), lambda number: number // BATCH_ROWS):
        near = list(group)
        reaching = spans.c.first_decision.between(near[0] - BATCH_ROWS, near[-1])
        for run_id, row, first, length in connection.execute(query.where(reaching)):
            own = near[bisect_left(near, first) : bisect_left(near, first + length)]
            found += [Place(run_id, row + each - first, each) for each in own]
    return sorted(found)
