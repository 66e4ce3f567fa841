"""Rows by the time of their decision: those audited in two periods, or all those of one."""

import re
from collections.abc import Sequence
from dataclasses import replace

import pandas as pd
from more_itertools import chunked

from auditor.analysis.comparison.sides import Side, Sides
from auditor.api.compare.pairing import on_table
from auditor.api.compare.sides import apart, check_comparable, stored_side
from auditor.engine.kept_tables import inputs_table, unused_name
from auditor.engine.registered import RegisteredModel
from auditor.errors import NotFoundError, UsageError
from auditor.settings import Settings
from auditor.store import audits, decisions, intakes, models, runs
from auditor.store.database import Connection, Database
from auditor.store.history.decisions import decision_ids
from auditor.store.history.filters import Filters
from auditor.store.records import StoredModel, StoredRun

_DATE = r"\d{4}(?:-\d\d){0,2}"
_ROWS_AT_A_TIME = 50_000


def in_periods(database: Database, stored: Sequence[StoredModel], periods: Sequence[str]) -> Sides:
    with database.reading() as connection:
        (before, earlier), (after, later) = (
            _period(connection, *pair) for pair in zip(stored, periods, strict=True)
        )
    check_comparable([*earlier, *later])
    return apart(before, after, one_version=stored[0].id == stored[1].id)


def on_decisions(
    database: Database,
    old: RegisteredModel,
    new: RegisteredModel,
    period: str,
    settings: Settings,
    trust: bool,
) -> Sides:
    """Both versions decide the kept decisions of a period, whichever version made them."""
    name, (start, end) = old.stored.name, _bounds(period)
    inputs = list(dict.fromkeys(column.name for column in (*old.inputs, *new.inputs)))
    id_column, subject = unused_name("record_id", inputs), old.stored.roles.subject
    parts = []
    with database.reading() as connection:
        ids = decision_ids(connection, Filters(model=name, since=start, until=end))
        for page in chunked(ids, _ROWS_AT_A_TIME):
            kept = decisions.get(connection, page)
            facts = {id_column: [each.record_id for each in kept]}
            parts.append(inputs_table(kept, inputs).assign(**facts))
        from_samples = len(audits.sample_weights(connection, name).keys() & ids)
    if not parts:
        raise NotFoundError(f"No decision of {name} in {period} is kept.")
    table = pd.concat(parts, ignore_index=True).assign(**{subject: None} if subject else {})
    sides = on_table(old, new, table, settings.model_copy(update={"id": id_column}), trust)
    sides = replace(sides, basis=sides.basis.replace("of the table", f"decided in {period}"))
    uneven = (
        f"{from_samples:,} of these were kept by runs that kept only their samples, which hold "
        "more than their share of the rarer decision."
    )
    return sides.noting(uneven) if from_samples else sides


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
        rows = _each_decision_once(connection, side.rows, used)
        decided, audited = (pd.to_datetime(rows[t], utc=True) for t in ("decided_at", "audited_at"))
        rows = rows[decided.fillna(audited).between(start, end)]
        if len(rows):
            return side.on(rows.index, rows), used
    raise NotFoundError(f"{model.title} has no audited decision in {period}.")


def _each_decision_once(
    connection: Connection, rows: pd.DataFrame, used: Sequence[StoredRun]
) -> pd.DataFrame:
    """Of the runs that held a decision, the last speaks for it, whether or not it sampled it."""
    run_ids = {run.id for run in used}
    audited = audits.audited_decisions(connection, run_ids)
    places = [p for p in intakes.places(connection, audited.values()) if p.run_id in run_ids]
    last = {place.decision_id: (place.run_id, place.row_number) for place in places}
    own = zip(rows.index, zip(rows["run_id"], rows["row_number"], strict=True), strict=True)
    return rows[[last.get(audited.get(number, 0), place) == place for number, place in own]]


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
