"""The audited rows of two periods, gathered from every run that has some."""

import re
from collections.abc import Sequence

import pandas as pd

from auditor.analysis.comparison.sides import Side, Sides
from auditor.api.compare.sides import apart, check_comparable, stored_side
from auditor.errors import NotFoundError, UsageError
from auditor.store import models, runs
from auditor.store.database import Connection, Database
from auditor.store.records import StoredModel, StoredRun

_DATE = r"\d{4}(?:-\d\d){0,2}"


def in_periods(database: Database, stored: Sequence[StoredModel], periods: Sequence[str]) -> Sides:
    with database.reading() as connection:
        (before, earlier), (after, later) = (
            _period(connection, *pair) for pair in zip(stored, periods, strict=True)
        )
    check_comparable([*earlier, *later])
    return apart(before, after, one_version=stored[0].id == stored[1].id)


def _period(
    connection: Connection, model: StoredModel, period: str
) -> tuple[Side, list[StoredRun]]:
    """The rows decided in a period, or where that time is unknown, audited in it."""
    start, end = _bounds(period)
    latest_of_each_table = {
        models.dataset_fingerprint(connection, run.dataset_id) or run.id: run
        for run in runs.list_runs(connection, model)
        if run.status == "complete" and run.sampled and _touches(run, start, end)
    }
    if used := list(latest_of_each_table.values()):
        side = stored_side(connection, f"{model.title} in {period}", used)
        decided, audited = (
            pd.to_datetime(side.rows[time], utc=True) for time in ("decided_at", "audited_at")
        )
        rows = side.rows[decided.fillna(audited).between(start, end)]
        if len(rows):
            return side.on(rows.index, rows), used
    raise NotFoundError(f"{model.title} has no audited decision in {period}.")


def _bounds(period: str) -> tuple[pd.Timestamp, pd.Timestamp]:
    fault = UsageError(
        f"A period is written like 2026-03 or 2026-03-01..2026-03-14, not {period!r}."
    )
    if not (written := re.fullmatch(rf"({_DATE})(?:\.\.({_DATE}))?", period)):
        raise fault
    try:
        first, last = pd.Period(written[1]), pd.Period(written[2] or written[1])
    except ValueError as error:
        raise fault from error
    return first.start_time.tz_localize("UTC"), last.end_time.tz_localize("UTC")


def _touches(run: StoredRun, start: pd.Timestamp, end: pd.Timestamp) -> bool:
    first, last = run.summary.period or (run.started_at, run.finished_at or run.started_at)
    return bool(pd.Timestamp(first) <= end and start <= pd.Timestamp(last))
