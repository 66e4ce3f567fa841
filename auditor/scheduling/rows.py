"""The columns that a job reads, and how it knows a row that it has met before."""

import hashlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from auditor.data.columns import Column, label_column
from auditor.data.features import as_text
from auditor.data.names import folded
from auditor.data.readers import Table, header
from auditor.engine.table_columns import TableColumns
from auditor.errors import TableError, UsageError
from auditor.notation import Notation
from auditor.scheduling.job import Job
from auditor.store.records import StoredModel
from auditor.store.seen import TakenRow

PLACE = "\0place"
"""The column in which a row carries its place, under a name that no table uses."""

_ROWS_AT_A_TIME = 10_000


@dataclass(frozen=True)
class RowLayout:
    columns: Sequence[Column]
    optional: Sequence[str]
    id: str
    subject: str | None
    decided_at: str | None
    inputs: Sequence[str]
    identifying: Sequence[str]
    """Without times, the inputs by which a decision is known: those of the job's first model."""
    reasons: Sequence[str]
    prefixes: Mapping[str, str]
    """By the name of each imported explanation, how the names of its columns begin."""
    notation: Notation

    @classmethod
    def of(cls, job: Job, model: StoredModel, first_model: StoredModel) -> "RowLayout":
        wanted = TableColumns.of(model, job.settings)
        names = {role: column.name for role, column in wanted.roles.items()}
        if "record_id" not in names:
            raise UsageError(
                "A job tells repeated rows by their ids; name that column under [run]."
            )
        reasons = map(label_column, job.source.reasons)
        columns = {folded(each.name): each for each in (*reasons, *wanted.columns)}
        identifying = [] if "decided_at" in names else first_model.inputs
        retired = [each for each in identifying if folded(each.name) not in columns]
        columns |= {folded(each.name): each for each in retired}
        return cls(
            list(columns.values()),
            [*wanted.optional, *(each.name for each in retired)],
            names["record_id"],
            names.get("subject"),
            names.get("decided_at"),
            [each.name for each in model.inputs],
            [columns[folded(each.name)].name for each in identifying],
            job.source.reasons,
            job.source.explanations,
            job.settings.notation,
        )

    def columns_of(self, table: Table) -> list[Column]:
        """With those that hold this table's attributions."""
        if not self.prefixes:
            return list(self.columns)
        names = header(table)
        found = {prefix: self._beginning(prefix, names) for prefix in self.prefixes.values()}
        if absent := [prefix for prefix in found if not found[prefix]]:
            raise TableError(f"No column's name begins with {absent[0]!r}, as attributions should.")
        attributions = dict.fromkeys(name for own in found.values() for name in own)
        return [*self.columns, *(Column(name=name) for name in attributions)]

    def _beginning(self, prefix: str, names: Sequence[str]) -> list[str]:
        own = {folded(each.name) for each in self.columns}
        others = (name for name in names if folded(name) not in own)
        return [name for name in others if name.casefold().startswith(prefix.casefold())]

    def by_digest(self, chunk: pd.DataFrame) -> pd.DataFrame:
        """A decision is known by its record's id and its time, or without a time, its inputs."""
        if self.decided_at:
            times = pd.to_datetime(chunk[self.decided_at], utc=True)
            marks: list[Sequence[Any]] = [times.dt.as_unit("us").astype("int64").tolist()]
            chunk = chunk.assign(**{PLACE: hours(times)})
            if self.decided_at not in self.inputs:  # Files may differ in zone.
                chunk[self.decided_at] = times
        else:
            inputs = chunk.reindex(columns=list(self.identifying))
            marks = [_texts(cells) for _, cells in inputs.items()]
        cells = zip(chunk[self.id].tolist(), *marks, strict=True)
        return chunk.set_axis([_digest(each) for each in cells])

    def remembered(self, table: pd.DataFrame) -> Iterator[list[TakenRow]]:
        """What is kept of each row of a table that is indexed by digest, some at a time."""
        for start in range(0, len(table), _ROWS_AT_A_TIME):
            chunk = table.iloc[start : start + _ROWS_AT_A_TIME]
            subjects = _texts(chunk[self.subject]) if self.subject else [None] * len(chunk)
            numbers = range(start, start + len(chunk))
            columns = (each.tolist() for each in (chunk.index, chunk[PLACE], chunk[self.id]))
            yield list(map(TakenRow._make, zip(numbers, *columns, subjects, strict=True)))

    def sent_reasons(self, table: pd.DataFrame) -> pd.DataFrame | None:
        if not self.reasons:
            return None
        return self._by_row(table, {name: f"reason_{n}" for n, name in enumerate(self.reasons)})

    def attributions(self, table: pd.DataFrame) -> dict[str, pd.DataFrame]:
        found = {}
        for name, prefix in self.prefixes.items():
            own = self._beginning(prefix, list(table.columns))
            found[name] = self._by_row(table, {each: each[len(prefix) :] for each in own})
        return found

    def _by_row(self, table: pd.DataFrame, new_names: Mapping[str, str]) -> pd.DataFrame:
        """Row numbers stand for the ids, since a record may be decided twice in one run."""
        own = table[list(new_names)].rename(columns=new_names)
        return own.assign(**{self.id: np.arange(len(table)).astype(str)})


def hours(times: "pd.Series[pd.Timestamp]") -> "pd.Series[str]":
    codes, distinct = pd.factorize(times.dt.floor("h"))
    texts = pd.Index([*(f"{each:%Y-%m-%d %H}h" for each in distinct), "no time"])
    return pd.Series(texts[codes], times.index)


def _texts(values: "pd.Series[Any]") -> list[str | None]:
    """The same for 3 and 3.0, since a gap in one file changes the dtype of its column."""
    codes, distinct = pd.factorize(values)
    texts = [*map(as_text, distinct.tolist()), None]
    return [texts[code] for code in codes]


def _digest(cells: Sequence[object]) -> str:
    return hashlib.blake2b(ascii(cells).encode(), digest_size=16).hexdigest()
