"""What `erase` and `purge` share: removing and counting records, and sparing what is held."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace

from auditor.display import Shown
from auditor.engine.run import is_being_worked_on
from auditor.errors import BusyError
from auditor.store import amendments, erasure, holds, people, runs, upkeep
from auditor.store.database import Connection, Database
from auditor.store.documents import RecordKind
from auditor.store.erasure import Removal, RunState


@dataclass(frozen=True)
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
    kept_out: list[str] = field(default_factory=list)
    """For `erase`: the models whose tables may have held the person without storing them. Their
    later runs leave out the person's rows, unless those are dated after the erasure."""

    def __add__(self, other: "Erasure") -> "Erasure":
        return replace(
            self,
            counts=self.counts + other.counts,
            runs=list(dict.fromkeys(self.runs + other.runs)),
            held_runs=self.held_runs + other.held_runs,
            amended=self.amended + other.amended,
        )


def amend(
    connection: Connection, run_ids: Collection[int], removals: Iterable[Removal], yes: bool
) -> Erasure:
    """A run that a hold covers, in whole or part, stays as it is until a later erasure."""
    result = Erasure(yes)
    if not run_ids:
        return result
    going: dict[RecordKind, set[int]] = defaultdict(set)
    for kind, items in (pair for removal in removals for pair in removal.items.items()):
        going[kind].update(items)
    in_force = holds.holds_in_force(connection)
    partly_held = held_rows(connection, in_force)
    for run in (each for each in erasure.run_states(connection) if each.id in run_ids):
        changes = amendments.plan(connection, run.id, going)
        counts = +Counter({kind.name: len(items) for kind, items in changes.items()})
        if counts and (run.id in partly_held or wholly_held(run, in_force)):
            result += Erasure(yes, held_runs=[run.id])
            continue
        result += Erasure(yes, amended=counts)
        if yes:
            amendments.amend(connection, run.id, changes)
    return result


def held_rows(connection: Connection, in_force: Iterable[holds.Hold]) -> dict[int, set[int]]:
    persons = (each.scope for each in in_force if each.scope.is_person)
    return people.rows_by_run(
        each for person in persons for each in people.held_rows_of(connection, person)
    )


def carry_out(connection: Connection, removals: Iterable[Removal], yes: bool) -> Erasure:
    result = Erasure(yes)
    for removal in list(removals):
        if counts := erasure.counts(connection, removal):
            result += Erasure(yes, counts, [removal.run_id] if removal.run_id else [])
        if yes:
            erasure.remove(connection, removal)
    return result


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
        "without --unsampled, the figures of a run that kept only a sample, and not the person",
        "the names of the files that jobs have read",
        "the model, and a row of its reference, which is stored without ids",
    ]
    if database.file is None:
        places.append("Postgres's write-ahead log, its replicas and its old statistics")
    return places
