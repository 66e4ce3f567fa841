"""What a walk along the chain cannot see: rows that are outside it, or in it wrongly."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, case, func, null, select

from auditor.store.documents import (
    AMENDABLE,
    BATCH,
    BATCHED,
    FINDING,
    FINDINGS_ERASED,
    INTAKE,
    KINDS,
    OLD_FLAGGED_ROW,
    PREDICTION,
    RUN,
    STATUS,
    RecordKind,
)
from auditor.store.tables.catalogue import findings, runs
from auditor.store.tables.evidence import batches, chain, run_statuses
from auditor.store.tables.results import predictions
from auditor.store.tables.schedule import seen_rows

_OF_OLD_RUN = chain.c.run_id.in_(select(runs.c.id).where(runs.c.format.is_(None)))


class RecordKey(NamedTuple):
    kind: str
    item: int
    run_id: int | None


def unsealed(connection: Connection) -> Iterator[RecordKey]:
    """Records that no entry stands for, and rows that belong to no record."""
    for kind in KINDS.values():
        yield from _keys(connection, kind.name, _without_entry(kind))
        for owner in kind.parts:
            owners = select(owner).distinct().subquery().c[0]
            orphans = select(owners, null()).where(~select(1).where(kind.item == owners).exists())
            yield from _keys(connection, f"{owner.table.name} of {kind.name}", orphans)
    for kind in BATCHED.values():
        yield from _keys(connection, kind.name, _outside_batches(kind))


def _outside_batches(kind: RecordKind) -> Select[*tuple[Any, ...]]:
    """`misplaced_batches` shows that they leave no gap, so only the ends need looking at."""
    own = batches.c.kind == kind.name
    if kind.numbered_by_run:
        own &= batches.c.run_id == kind.table.c.run_id
    last = select(batches.c.first + batches.c.length).where(own).order_by(batches.c.first.desc())
    end = func.coalesce(last.limit(1).scalar_subquery(), 0)
    outside = (kind.item < kind.first_item) | (kind.item >= end)
    return select(kind.item, kind.table.c.get("run_id", null())).where(kind.exists, outside)


def misplaced_batches(connection: Connection) -> Iterator[RecordKey]:
    """Each must begin where the last ended, or a row could be erased and then replaced."""
    for kind in BATCHED.values():
        end = func.lag(batches.c.first + batches.c.length).over(
            partition_by=batches.c.run_id if kind.numbered_by_run else None,
            order_by=batches.c["first", "id"],
        )
        own = select(*batches.c["id", "run_id", "first"], end.label("previous_end"))
        each = own.where(batches.c.kind == kind.name).subquery().c
        misplaced = each.first != func.coalesce(each.previous_end, kind.first_item)
        yield from _keys(connection, BATCH.name, select(each.id, each.run_id).where(misplaced))


def _without_entry(kind: RecordKind) -> Select[*tuple[Any, ...]]:
    run_id = kind.table.c.get("run_id", null())
    entry = select(1).where(chain.c.kind == kind.name, chain.c.item == kind.item)
    if kind.numbered_by_run:
        entry = entry.where(chain.c.run_id == run_id)
    return select(kind.item, run_id).where(kind.exists, ~entry.exists())


def sealed_twice(connection: Connection) -> Iterator[RecordKey]:
    """A second entry would let a record be erased and then replaced, so few may have one."""
    is_amendment = (
        (func.count() == 2)
        & (func.count(case((_OF_OLD_RUN, 1))) == 2)
        & (func.count(chain.c.run_id.distinct()) == 1)
        & (func.count(chain.c.salt) < 2)
    )
    for kind in KINDS.values():
        key = [chain.c.item, *([chain.c.run_id] if kind.numbered_by_run else [])]
        query = select(chain.c.item, func.min(chain.c.run_id)).where(chain.c.kind == kind.name)
        twice = query.group_by(*key).having(func.count() > 1)
        yield from _keys(
            connection, kind.name, twice.having(~is_amendment) if kind in AMENDABLE else twice
        )


def sealed_late(connection: Connection) -> Iterator[RecordKey]:
    """What was added to a run after it had finished."""
    endings = (
        select(chain.c.run_id, func.min(chain.c.position).label("position"))
        .join(run_statuses, run_statuses.c.id == chain.c.item)
        .where(chain.c.kind == STATUS.name, run_statuses.c.status == "complete")
        .group_by(chain.c.run_id)
        .subquery()
    )
    later = (chain.c.run_id == endings.c.run_id) & (chain.c.position > endings.c.position)
    first = chain.alias()
    again = select(1).where(  # `sealed_twice` judges these.
        *(first.c[name] == chain.c[name] for name in ("kind", "item", "run_id")),
        first.c.position < chain.c.position,
    )
    query = select(chain.c.item, chain.c.run_id).join(endings, later).where(~again.exists())
    for kind in (PREDICTION, OLD_FLAGGED_ROW):
        yield from _keys(connection, kind.name, query.where(chain.c.kind == kind.name))
    derived = [BATCH, INTAKE, *(each for each in KINDS.values() if each.only_parts)]
    for kind in derived:  # An upgrade adds these to the runs of 0.1.0.
        yield from _keys(
            connection, kind.name, query.where(chain.c.kind == kind.name, ~_OF_OLD_RUN)
        )
    real = select(findings.c.id).where(findings.c.check_name != FINDINGS_ERASED)
    query = query.where(chain.c.kind == FINDING.name, chain.c.item.in_(real))
    yield from _keys(connection, FINDING.name, query)


def misreported_statuses(connection: Connection) -> Iterator[RecordKey]:
    """Runs whose own status is not the last that was sealed."""
    earlier = run_statuses.alias()
    last = select(func.max(earlier.c.id)).where(earlier.c.run_id == runs.c.id).correlate(runs)
    agrees = select(1).where(
        run_statuses.c.id == last.scalar_subquery(),
        run_statuses.c.status == runs.c.status,
        run_statuses.c.finished_at.is_not_distinct_from(runs.c.finished_at),
    )
    yield from _keys(connection, RUN.name, select(runs.c.id, null()).where(~agrees.exists()))


def misremembered_rows(connection: Connection) -> Iterator[RecordKey]:
    """Predictions whose ids are not those that a scheduled job noted for the same row."""
    seen, own = seen_rows.c, predictions.c
    query = (
        select(own.id, own.run_id)
        .join(seen_rows, (seen.run_id == own.run_id) & (seen.row_number == own.row_number))
        .where((seen.record_id != own.record_id) | seen.subject.is_distinct_from(own.subject))
    )
    yield from _keys(connection, PREDICTION.name, query)


def _keys(
    connection: Connection, kind: str, query: Select[*tuple[Any, ...]]
) -> Iterator[RecordKey]:
    for item, run_id in connection.execute(query.execution_options(yield_per=1000)):
        yield RecordKey(kind, item, run_id)
