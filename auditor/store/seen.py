"""The files and rows that jobs have taken, and the gaps that erased rows leave among them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from typing import NamedTuple, Self

from more_itertools import chunked
from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    delete,
    insert,
    null,
    select,
    union_all,
    update,
)

from auditor.store.records import StoredRun
from auditor.store.rows import records, select_record
from auditor.store.tables.results import predictions
from auditor.store.tables.schedule import gaps, job_runs, seen_files, seen_rows

_ROWS_IN_A_STATEMENT = 5000


@dataclass(frozen=True)
class SeenFile:
    path: str
    size: int
    modified_ns: int | None
    """None while it has rows that are yet to be audited."""
    place: str | None

    @property
    def stamp(self) -> tuple[int, int | None]:
        return self.size, self.modified_ns

    def unfinished(self) -> Self:
        return replace(self, modified_ns=None)


class TakenRow(NamedTuple):
    row_number: int
    digest: str
    place: str
    record_id: str
    subject: str | None


class SeenRow(NamedTuple):
    run_id: int
    place: str
    digest: str | None
    """None for a gap."""


def list_files(connection: Connection, job: str) -> list[SeenFile]:
    return records(connection, SeenFile, select_record(SeenFile, seen_files).filter_by(job=job))


def save_files(connection: Connection, job: str, files: Iterable[SeenFile]) -> None:
    for file in files:
        connection.execute(delete(seen_files).filter_by(job=job, path=file.path))
        connection.execute(insert(seen_files), {"job": job, **asdict(file)})


def take_rows(connection: Connection, job: str, run: StoredRun, rows: Sequence[TakenRow]) -> None:
    connection.execute(
        insert(seen_rows).values(job=job, run_id=run.id), [r._asdict() for r in rows]
    )


def give_back_rows(connection: Connection, run: StoredRun) -> None:
    """Those that the run took and did not audit are left for a later one."""
    audited = select(predictions.c.row_number).where(predictions.c.run_id == run.id)
    own = update(seen_rows).filter_by(run_id=run.id)
    connection.execute(own.where(seen_rows.c.row_number.not_in(audited)).values(job=None))


def forget_rows(connection: Connection, where: ColumnElement[bool]) -> None:
    """Each leaves a gap."""
    kept = select(*seen_rows.c[*gaps.c.keys()]).where(where)
    connection.execute(insert(gaps).from_select(gaps.c.keys(), kept))
    connection.execute(delete(seen_rows).where(where))


def taken_rows(connection: Connection, job: str, digests: Sequence[str]) -> dict[str, SeenRow]:
    """Those of `digests` that the job has taken."""
    own = select(*seen_rows.c[*SeenRow._fields]).filter_by(job=job)
    taken: dict[str, SeenRow] = {}
    for some in chunked(digests, _ROWS_IN_A_STATEMENT):
        found = connection.execute(own.where(seen_rows.c.digest.in_(some))).all()
        taken |= {digest: SeenRow(run_id, place, digest) for run_id, place, digest in found}
    return taken


def rows_taken_by(connection: Connection, run: StoredRun) -> list[str]:
    """Their digests, in the order of the run's table."""
    query = select(seen_rows.c.digest).filter_by(run_id=run.id).order_by(seen_rows.c.row_number)
    return list(connection.scalars(query))


def is_remembered(connection: Connection, place: str) -> bool:
    """Whether any row that was taken there is still taken."""
    own = select(seen_rows).filter_by(place=place).where(seen_rows.c.job.is_not(None))
    return bool(connection.scalar(select(own.exists())))


def places_with_gaps(connection: Connection, job: str, among: Iterable[str]) -> Iterator[str]:
    own = select(gaps.c.place).distinct().where(gaps.c.run_id.in_(_runs_of(job)))
    for some in chunked(among, _ROWS_IN_A_STATEMENT):
        yield from connection.scalars(own.where(gaps.c.place.in_(some))).all()


def rows_at(connection: Connection, job: str, place: str) -> list[SeenRow]:
    """With the gaps, in the order in which they were taken."""
    both = union_all(
        select(*seen_rows.c["run_id", "row_number", "digest"]).filter_by(place=place),
        select(*gaps.c["run_id", "row_number"], null()).filter_by(place=place),
    ).subquery()
    query = select(both.c.run_id, both.c.digest).where(both.c.run_id.in_(_runs_of(job)))
    found = connection.execute(query.order_by(both.c.run_id, both.c.row_number))
    return [SeenRow(run_id, place, digest) for run_id, digest in found]


def _runs_of(job: str) -> Select[int]:
    return select(job_runs.c.run_id).filter_by(job=job)
