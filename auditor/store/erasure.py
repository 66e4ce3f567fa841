"""What must go when rows of an audited table are erased, and removing it."""

import re
from collections import Counter
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, Table, delete, func, select

from auditor.method.groups.results import FEWEST_PEOPLE
from auditor.store import batches, chain, decisions, figures, intakes, noted_rows, suppression
from auditor.store.documents import (
    ADDITION,
    BATCHED,
    COMMENT,
    CURVES,
    DECISION,
    FINDING,
    FINDINGS_ERASED,
    FINGERPRINT,
    FLAGGED_ROW,
    GROUPS,
    HOLD,
    INPUT_COUNTS,
    INPUTS,
    LETTER,
    OLD_FLAGGED_ROW,
    PREDICTION,
    ROWS_OF_RUNS,
    SUMMARY,
    WORK_KEY,
    RecordKind,
)
from auditor.store.holds import list_holds
from auditor.store.records import Finding
from auditor.store.rows import parse
from auditor.store.runs import add_findings
from auditor.store.tables.catalogue import datasets, findings, models, runs
from auditor.store.tables.evidence import comments
from auditor.store.tables.groups import segment_groups
from auditor.store.tables.results import predictions
from auditor.store.tables.schedule import alerts, job_runs, seen_rows

CROWD = 20
"""Figures over fewer people than this are taken to describe each of them."""

_IN_THEIR_PLACE = Finding(
    FINDINGS_ERASED,
    "",
    "medium",
    "What the checks found has been erased",
    "The run was of so few people that its findings described one who was erased.",
)
"""Takes the place of erased findings, so that the run does not seem to have passed its checks."""


@dataclass(frozen=True)
class RunState:
    id: int
    model: str
    dataset_id: int
    table_rows: int
    planned: int
    finished_at: datetime | None
    last_active: datetime
    of_job: bool
    has_ids: bool
    """Or else its rows go by their numbers."""


class Rows(NamedTuple):
    """Rows of a run's table: those with these numbers, or all the others."""

    run_id: int
    numbers: Collection[int]
    all_but: bool = False

    def within(self, table: Table) -> ColumnElement[bool]:
        named = table.c.row_number.in_(self.numbers)
        return (table.c.run_id == self.run_id) & (~named if self.all_but else named)


@dataclass(frozen=True)
class Removal:
    run_id: int | None
    items: dict[RecordKind, list[int]] = field(default_factory=dict)
    seen: Rows | None = None
    """What jobs of version 0.1.0 noted of them."""
    of_person: bool = False
    """Or else it is for their age that the records go."""


def run_states(connection: Connection) -> list[RunState]:
    query = select(
        *runs.c["id", "dataset_id", "planned", "finished_at"],
        models.c.name.label("model"),
        datasets.c.row_count.label("table_rows"),
        func.coalesce(runs.c.finished_at, runs.c.started_at).label("last_active"),
        select(job_runs).where(job_runs.c.run_id == runs.c.id).exists().label("of_job"),
        runs.c.settings,
        models.c.roles,
    ).select_from(runs.join(models).join(datasets, datasets.c.id == runs.c.dataset_id))
    found = connection.execute(query.order_by(runs.c.id)).all()
    has_ids = {run.id: bool(run.settings.get("id") or run.roles["id"]) for run in found}
    return [parse(RunState, run._asdict() | {"has_ids": has_ids[run.id]}) for run in found]


def own_records(connection: Connection, rows: Rows) -> Removal:
    kinds = (PREDICTION, *ROWS_OF_RUNS, OLD_FLAGGED_ROW)
    items = {kind: _items(connection, kind, rows.within(kind.table)) for kind in kinds}
    return Removal(rows.run_id, items, rows)


def of_decisions(
    connection: Connection, ids: Collection[int], run_id: int | None = None, of_person: bool = False
) -> Removal:
    items = {ADDITION: decisions.addition_ids(connection, ids), DECISION: sorted(ids)}
    return Removal(run_id, items, of_person=of_person)


def remaining_decisions(connection: Connection, among: range) -> list[int]:
    return _items(connection, DECISION, DECISION.among(among, None))


def run_traces(connection: Connection, run: RunState, rows: Rows) -> Removal:
    """What could confirm a guess at the rows, or be read for their values, once they are gone."""
    staying = rows._replace(all_but=not rows.all_but).within(predictions)
    hidden = run.table_rows - _count(connection, predictions, staying)
    traces: dict[RecordKind, ColumnElement[bool]] = dict.fromkeys(
        (WORK_KEY, INPUT_COUNTS), runs.c.id == run.id
    )
    # Taking the rows that stay from the summary would leave the figures of those that go.
    if hidden < CROWD or _names_a_tiny_group(connection, rows):
        traces[SUMMARY] = traces[GROUPS] = traces[INPUTS] = traces[CURVES] = runs.c.id == run.id
    if run.planned < CROWD:
        real = findings.c.check_name != FINDINGS_ERASED
        traces[FINDING] = (findings.c.run_id == run.id) & real
    items = {kind: _items(connection, kind, own) for kind, own in traces.items()}
    return Removal(run.id, fingerprint(connection, run).items | items)


def fingerprint(connection: Connection, run: RunState) -> Removal:
    """With all the table's other rows, a guess at one row could be tried against it."""
    own = _items(connection, FINGERPRINT, datasets.c.id == run.dataset_id)
    return Removal(run.id, {FINGERPRINT: own})


def has_unknown_rows(connection: Connection, run: RunState) -> bool:
    """Whether its table had rows of which it is not stored whose they were."""
    stored = (_count(connection, t, t.c.run_id == run.id) for t in (predictions, seen_rows))
    return max(*stored, intakes.kept_rows(connection, run.id)) < run.table_rows


def lost_unlisted_rows(connection: Connection, run_id: int) -> bool:
    """Whether a row may have been erased from a run that had not kept it as a decision."""
    if (offered := intakes.counts(connection, run_id)) is None:
        return any(chain.erased_count(connection, k, run_id) for k in (PREDICTION, OLD_FLAGGED_ROW))
    return bool(offered.unsampled) and batches.has_erasures(connection, FLAGGED_ROW, run_id)


def _names_a_tiny_group(connection: Connection, going: Rows) -> bool:
    """A group of no more rows than one person has may be that person."""
    fewest = max(FEWEST_PEOPLE, 0 if going.all_but else len(going.numbers) + 1)
    tiny = (segment_groups.c.run_id == going.run_id) & (segment_groups.c.row_count < fewest)
    return _count(connection, segment_groups, tiny) > 0


def free_text(
    connection: Connection,
    run_ids: Collection[int],
    names: Collection[str],
    spared: Collection[int] = (),
) -> Removal:
    """Comments on these runs, and any comment or released hold that mentions one of the names."""
    released = [each for each in list_holds(connection) if each.released_at]
    items = {
        COMMENT: [
            number
            for number, run_id, text in connection.execute(select(comments).order_by(comments.c.id))
            if text and run_id not in spared and (run_id in run_ids or _mentions(text, names))
        ],
        HOLD: [
            each.id
            for each in released
            if _mentions(f"{each.subject or ''} {each.record_id or ''} {each.reason}", names)
        ],
    }
    return Removal(None, items)


def _mentions(text: str, names: Iterable[str]) -> bool:
    return any(re.search(rf"(?<!\w){re.escape(name)}(?!\w)", text, re.I) for name in names)


def counts(connection: Connection, removal: Removal) -> Counter[str]:
    found = Counter[str]()
    for kind, items in removal.items.items():
        found[kind.name] += len(items)
    if removal.seen:
        found["seen row"] = _count(connection, seen_rows, removal.seen.within(seen_rows))
    return +found


def remove(connection: Connection, removal: Removal) -> None:
    if going := decisions.get(connection, removal.items.get(DECISION, ())):
        names = decisions.model_names(connection, going)
        for name in sorted(set(names.values())):
            own = (each for each in going if names[each.model_id] == name)
            suppression.add(connection, name, own, of_person=removal.of_person)
    if any(removal.items.get(kind) for kind in (DECISION, LETTER, PREDICTION)):
        figures.erase(connection, removal.run_id)
    for kind, items in removal.items.items():
        erase = batches.erase if kind in BATCHED.values() else chain.erase
        erase(connection, kind, items, removal.run_id)
    if removal.run_id and removal.items.get(FINDING):
        add_findings(connection, removal.run_id, [_IN_THEIR_PLACE])
        # An alert quotes the findings.
        connection.execute(delete(alerts).where(alerts.c.run_id == removal.run_id))
    if removal.seen:
        for name, recipe, traces in noted_rows.traces_of(
            connection, removal.seen.within(seen_rows)
        ):
            suppression.add_noted_rows(connection, name, recipe, traces)
        connection.execute(delete(seen_rows).where(removal.seen.within(seen_rows)))


def _items(connection: Connection, kind: RecordKind, where: ColumnElement[Any]) -> list[int]:
    return list(connection.scalars(select(kind.item).where(where, kind.exists).order_by(kind.item)))


def _count(connection: Connection, table: Table, where: ColumnElement[bool]) -> int:
    return connection.scalar(select(func.count()).select_from(table).where(where)) or 0
