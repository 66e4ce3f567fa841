"""What a job's source offers, read in chunks so that only the rows still wanted are kept."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import pandas as pd

from auditor.data.columns import Column
from auditor.data.readers import EmptyTableError, Query, Table, read_chunks
from auditor.engine.record_ids import check_lengths
from auditor.errors import AuditorError, TableError
from auditor.scheduling.rows import PLACE, RowLayout
from auditor.store import seen
from auditor.store.database import Database
from auditor.store.schedule import Watermark
from auditor.store.seen import SeenFile


@dataclass(frozen=True)
class SourceBatch:
    """One file, or a query's result. Both frames are indexed by digest."""

    order: pd.DataFrame
    """Every row once, with its place and whether the job has `taken` it."""
    rows: pd.DataFrame
    """The values of those that it has not taken, or that the run being resumed took."""
    same_size: bool = False
    """Whether it is a file that has been read before, at this very size."""
    rising: bool = True
    """Whether rows come in order, or else a late one may come to stand between two others."""


@dataclass(frozen=True)
class SourceRead:
    """Batches, and how far the job will have read once their rows are audited."""

    batches: list[SourceBatch]
    files: list[SeenFile] = field(default_factory=list)
    watermark: Watermark | None = None
    is_an_empty_file: bool = False
    faults: list[AuditorError] = field(default_factory=list)
    """One for each file that could not be read to its end. The next call tries again."""


@dataclass(frozen=True)
class SourceReader:
    database: Database
    job: str
    layout: RowLayout
    resuming: int | None = None

    def chunks(self, table: Table, *more: Column) -> Iterator[pd.DataFrame]:
        """Indexed by digest."""
        layout = self.layout
        with suppress(EmptyTableError):
            columns = [*layout.columns_of(table), *more]
            for chunk in read_chunks(
                table, columns, optional=layout.optional, rest=False, notation=layout.notation
            ):
                if (blank := chunk[layout.id].isna()).any():
                    where = "the query's result" if isinstance(table, Query) else table
                    raise TableError(
                        f"Row {blank.idxmax()} of {where} has no id in column {layout.id!r}."
                    )
                check_lengths(chunk, [layout.id, layout.subject])
                yield layout.by_digest(chunk)

    def batch(
        self, chunks: Iterable[pd.DataFrame], sort_by: Sequence[str] = ()
    ) -> SourceBatch | None:
        """None if there are no rows. A row that has no place yet gets the one that it had."""
        orders, wanted = [], []
        for chunk in chunks:
            digests = chunk.index.tolist()
            with self.database.reading() as connection:
                taken = seen.taken_rows(connection, self.job, digests)
            known = [taken.get(digest) for digest in digests]
            order = chunk[list(sort_by)].assign(taken=[each is not None for each in known])
            order[PLACE] = chunk.get(PLACE, [each and each.place for each in known])
            orders.append(order)
            wanted.append(chunk[[each is None or each.run_id == self.resuming for each in known]])
        if not orders:
            return None
        order, rows = pd.concat(orders), joined(wanted)
        if sort_by:
            order = order.sort_values(list(sort_by), kind="stable")
            rows = rows.sort_values(list(sort_by), kind="stable") if len(rows) else rows
        return SourceBatch(_once(order[[PLACE, "taken"]]), rows)


def joined(parts: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Of parts that are indexed by digest, each row once."""
    return _once(pd.concat([part for part in parts if len(part)] or [pd.DataFrame()]))


def _once(table: pd.DataFrame) -> pd.DataFrame:
    repeated = pd.Series(table.index).duplicated()  # The index itself would keep a hash table.
    return table[~repeated.to_numpy()] if repeated.any() else table
