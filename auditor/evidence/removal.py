"""What `erase` and `purge` share: removing and counting records, and sparing what is held."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from auditor.display import Shown
from auditor.engine.run import is_being_worked_on
from auditor.errors import BusyError
from auditor.store import amendments, erasure, holds, people, runs, upkeep
from auditor.store.database import Connection, Database
from auditor.store.documents import RecordKind
from auditor.store.erasure import Removal, RunState


@dataclass
class Erasure(Shown):
    done: bool
    """Or else this is what would go."""
    counts: Counter[str] = field(default_factory=Counter)
    """By kind of record."""
    runs: list[int] = field(default_factory=list)
    held_runs: list[int] = field(default_factory=list)
    """Those of which a legal hold keeps all or part."""
    out_of_reach: list[str] = field(default_factory=list)
    matched: int | None = None
    """For `erase`: how many rows are stored under the person's id."""
    near: list[str] = field(default_factory=list)
    """Stored ids that differ from it only in letter case or leading zeros. They stay."""
    amended: Counter[str] = field(default_factory=Counter)
    """By kind, the records that stay, without the values that version 0.1.0 put in them."""


def amend(
    connection: Connection, run_ids: Collection[int], removals: Iterable[Removal], result: Erasure
) -> None:
    """A run that a hold covers, in whole or part, stays as it is until a later erasure."""
    if not run_ids:
        return
    going: dict[RecordKind, set[int]] = defaultdict(set)
    for kind, items in (pair for removal in removals for pair in removal.items.items()):
        going[kind].update(items)
    in_force = holds.holds_in_force(connection)
    partly_held = held_rows(connection, in_force)
    for run in (each for each in erasure.run_states(connection) if each.id in run_ids):
        changes = amendments.plan(connection, run.id, going)
        counts = +Counter({kind.name: len(items) for kind, items in changes.items()})
        if counts and (run.id in partly_held or wholly_held(run, in_force)):
            result.held_runs.append(run.id)
            continue
        result.amended.update(counts)
        if result.done:
            amendments.amend(connection, run.id, changes)


def held_rows(connection: Connection, in_force: Iterable[holds.Hold]) -> dict[int, set[int]]:
    persons = (each.scope for each in in_force if each.scope.is_person)
    return people.rows_by_run(
        each for person in persons for each in people.held_rows_of(connection, person)
    )


def carry_out(connection: Connection, removals: Iterable[Removal], result: Erasure) -> None:
    for removal in list(removals):
        counts = erasure.counts(connection, removal)
        result.counts.update(counts)
        if counts and removal.run_id is not None and removal.run_id not in result.runs:
            result.runs.append(removal.run_id)
        if result.done:
            erasure.remove(connection, removal)


def wholly_held(run: RunState, in_force: Iterable[holds.Hold]) -> bool:
    scopes = (each.scope for each in in_force)
    return any(not scope.is_person and scope.reaches(run.model, run.id) for scope in scopes)


def refuse_if_in_progress(
    database: Database, connection: Connection, states: Iterable[RunState]
) -> None:
    for run in states:
        if not run.finished_at and is_being_worked_on(database, runs.get_run(connection, run.id)):
            raise BusyError(f"Run {run.id} is in progress; repeat this when it ends.")


def out_of_reach(database: Database) -> list[str]:
    places = [
        "backups and copies of the database, and reports, bundles and alerts already sent out",
        *(f"the backup {path}" for path in upkeep.backups(database)),
        "the tables that were audited: another model or database would store the person again",
        "without --unsampled, a run that kept only its sample, if the person was outside it",
        "the names of the files that jobs have read",
        "the model, and a row of its reference, which is stored without ids",
    ]
    if database.file is None:
        places.append("Postgres's write-ahead log, its replicas and its old statistics")
    return places
