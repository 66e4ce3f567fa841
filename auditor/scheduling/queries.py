"""A job's source in SQL: the latest rows are read again, and the earlier ones are counted.

What lies before the overlap is cut into spans of the watermark, and the job remembers how many
rows each span held. A span whose count has changed is read again, so a row is found however late
it comes. Counting comes before reading: a row that arrives in between is then found next time.
"""

from collections.abc import Iterator
from datetime import date
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple

import pandas as pd

from auditor.data.columns import Column
from auditor.data.names import folded
from auditor.data.readers import Query, header, read_table
from auditor.errors import TableError
from auditor.scheduling.job import Job, JobSource, expanded
from auditor.scheduling.source import Chunk, JobColumns, Progress
from auditor.store import schedule, source_sql
from auditor.store.database import Database
from auditor.store.types import now

OVERLAP_DAYS, OVERLAP_NUMBERS = 7, 10_000
MOST_SPANS = 32
BLOCK = 100
"""A number is kept only to this precision, as it may be somebody's id."""

Mark = Any
"""A number, or a day as text, which every database compares with its own kind of time."""


class Span(NamedTuple):
    """From the end of the one before, or else from the source's start."""

    end: Mark
    rows: int | None
    """None until it has been counted."""


def from_query(
    database: Database, job: Job, columns: JobColumns, progress: Progress
) -> Iterator[Chunk]:
    source, query = job.source, _Query(job.source, columns)
    with database.reading() as connection:
        known = schedule.find_job(connection, job.name)
    stored, about = known.watermark if known else None, (query.watermark, query.start)
    same = stored and (stored.column, stored.start) == about
    before = [Span(*each) for each in stored.spans] if stored and same else []
    spans = query.counted(before) if source.recount else before
    unchanged = [old == new for old, new in zip(before, spans, strict=True)]
    for rows in query.chunks(spans, unchanged):
        yield Chunk("the query's result", rows)
    reached = spans[-1].end if spans else query.start
    # The first call may take years of history, which must not all be one span.
    if ends := [end for end in query.new_ends(1 if spans else MOST_SPANS // 2) if end > reached]:
        spans = [*_thinned(spans), *(Span(end, None) for end in ends)]
    progress.watermark = schedule.Watermark(*about, spans)


def _thinned(spans: list[Span]) -> list[Span]:
    """Joins the two smallest neighbours, so that each span stays a small part of the whole."""
    if len(spans) < MOST_SPANS:
        return spans
    sums = [(first.rows or 0) + (second.rows or 0) for first, second in pairwise(spans)]
    at = sums.index(min(sums))
    return [*spans[:at], Span(spans[at + 1].end, sums[at]), *spans[at + 2 :]]


class _Query:
    def __init__(self, source: JobSource, columns: JobColumns) -> None:
        assert source.url and source.query and source.watermark and source.start is not None
        self.url, self.sql, self.watermark = expanded(source.url), source.query, source.watermark
        self.overlap, self.columns = source.overlap, columns
        self.by_time = isinstance(source.start, date)
        self.start: Mark = str(source.start) if self.by_time else source.start
        self._extremes: list[Any] = []  # The least and greatest watermark of each chunk read.

    @cached_property
    def spelling(self) -> str:
        """SQL needs the watermark's name as the query spells it, whatever its case in the job."""
        for name in header(self._query(source_sql.no_rows(self.sql), self.start)):
            if folded(name) == folded(self.watermark):
                return name
        raise TableError(f"The query's result has no column {self.watermark!r}.")

    def counted(self, spans: list[Span]) -> list[Span]:
        if not spans:
            return []
        ends = [each.end for each in spans]
        sql, marks = source_sql.counts_before(self.url, self.sql, self.spelling, ends)
        totals = read_table(self._query(sql, self.start, **marks)).iloc[0].tolist()
        counts = [int(total - earlier) for earlier, total in pairwise([0, *totals])]
        return list(map(Span, ends, counts))

    def chunks(self, spans: list[Span], unchanged: list[bool]) -> Iterator[pd.DataFrame]:
        """The rows of each span that has changed, and all that come after the last span."""
        bounds = [self.start, *(each.end for each in spans)]
        first = [*unchanged, False].index(False)
        left_out = [pair for n, pair in enumerate(pairwise(bounds)) if n > first and unchanged[n]]
        sql, marks = self.sql, dict[str, Mark]()
        if left_out:
            sql, marks = source_sql.without(self.url, self.sql, self.spelling, left_out)
        known = self.columns.by_name.get(folded(self.watermark))
        column = Column(name=self.watermark, kind="timestamp" if self.by_time else "number")
        query = self._query(sql, bounds[first], **marks)
        for chunk in self.columns.read(query, *([] if known else [column])):
            self._note(chunk[known.name] if known else chunk.pop(column.name))
            yield chunk

    def _query(self, sql: str, since: Mark, **marks: Mark) -> Query:
        return Query(self.url, sql, {"watermark": since, **marks})

    def _note(self, values: "pd.Series[Any]") -> None:
        marks: Any
        try:
            marks = pd.to_datetime(values, utc=True) if self.by_time else pd.to_numeric(values)
        except ValueError:
            kind = "a date" if self.by_time else "a number"
            raise TableError(
                f"The watermark {self.watermark!r} is not {kind}, as its start is."
            ) from None
        # One row with a date far ahead would otherwise hide all the rows to come.
        real = marks[marks <= now()] if self.by_time else marks.dropna()
        self._extremes += [real.min(), real.max()] if len(real) else []

    def new_ends(self, count: int) -> list[Mark]:
        """Evenly spaced over what has been read. The last is where the overlap begins."""
        if not self._extremes:
            return []
        numbers = [each.toordinal() if self.by_time else int(each) for each in self._extremes]
        overlap = self.overlap or (OVERLAP_DAYS if self.by_time else OVERLAP_NUMBERS)
        last = max(numbers) - overlap
        length = max(0, last - min(numbers))
        ends = [last - length * step // count for step in range(count)]
        if self.by_time:
            return sorted({str(date.fromordinal(max(1, day))) for day in ends})
        return sorted({end // BLOCK * BLOCK for end in ends})
