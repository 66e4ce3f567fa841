"""Reading a job's source in chunks, and noting how far the reading has come."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from auditor.data.columns import Column, label_column
from auditor.data.names import folded
from auditor.data.readers import EmptyTableError, Table, header, read_chunks
from auditor.engine.request import RunRequest
from auditor.engine.table_columns import TableColumns
from auditor.errors import AuditorError, TableError, UsageError
from auditor.scheduling.job import Job
from auditor.settings import Settings
from auditor.store.records import StoredModel
from auditor.store.schedule import Watermark
from auditor.store.seen import SeenFile


class Chunk(NamedTuple):
    origin: str
    """The file's name, or words for the query."""
    rows: pd.DataFrame


@dataclass
class Progress:
    """A source fills this in as its chunks are drawn."""

    files: list[SeenFile] = field(default_factory=list)
    """Those that have been read to their end without a fault."""
    unread: list[str] = field(default_factory=list)
    """The other files that are new or have changed."""
    watermark: Watermark | None = None
    faults: dict[str, AuditorError] = field(default_factory=dict)
    """By origin. The next call reads it again."""


class JobColumns:
    """Those of a run, and those that hold the reasons and the attributions."""

    def __init__(self, job: Job, model: StoredModel) -> None:
        self._job, self.of_run = job, TableColumns.of(model, job.settings)
        if "record_id" not in self.of_run.roles:
            raise UsageError(
                "A job tells repeated rows by their ids; name that column under [run]."
            )
        self.id = self.of_run.roles["record_id"].name
        reasons = map(label_column, job.source.reasons)
        self.by_name = {folded(each.name): each for each in (*reasons, *self.of_run.columns)}
        time = job.settings.decided_at
        self._time = None if any(each.name == time for each in model.inputs) else time

    def read(self, table: Table, *more: Column) -> Iterator[pd.DataFrame]:
        optional, notation = self.of_run.optional, self._job.settings.notation
        with suppress(EmptyTableError):
            columns = [*self.by_name.values(), *self._attributions_in(table), *more]
            for rows in read_chunks(
                table, columns, optional=optional, rest=False, notation=notation
            ):
                if self._time:  # Files may differ in zone.
                    rows[self._time] = pd.to_datetime(rows[self._time], utc=True)
                yield self.of_run.with_class_names(rows)

    def _attributions_in(self, table: Table) -> list[Column]:
        prefixes = self._job.source.explanations.values()
        names = header(table) if prefixes else []
        found = {prefix: self._beginning(prefix, names) for prefix in prefixes}
        if absent := [prefix for prefix in found if not found[prefix]]:
            raise TableError(f"No column's name begins with {absent[0]!r}, as attributions should.")
        distinct = dict.fromkeys(name for own in found.values() for name in own)
        return [Column(name=name) for name in distinct]

    def _beginning(self, prefix: str, names: Sequence[str]) -> list[str]:
        others = (name for name in names if folded(name) not in self.by_name)
        return [name for name in others if name.casefold().startswith(prefix.casefold())]

    def request(self, table: pd.DataFrame, settings: Settings) -> RunRequest:
        """For a run of rows that were read with these columns."""
        job, names = self._job, list(table.columns)
        reasons = {name: f"reason_{n}" for n, name in enumerate(job.source.reasons)}
        attributions = {
            name: self._by_row(table, {e: e[len(prefix) :] for e in self._beginning(prefix, names)})
            for name, prefix in job.source.explanations.items()
        }
        sent = self._by_row(table, reasons) if reasons else None
        return RunRequest("run", table, settings, job.execution, sent, attributions, job=job.name)

    def _by_row(self, table: pd.DataFrame, new_names: Mapping[str, str]) -> pd.DataFrame:
        """Row numbers stand for the ids, since a record may be decided twice in one run."""
        own = table[list(new_names)].rename(columns=new_names)
        return own.assign(**{self.id: np.arange(len(table)).astype(str)})
