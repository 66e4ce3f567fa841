"""Erasing one person, and purging what is past its retention period."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field
from datetime import timedelta

from auditor.display import Shown
from auditor.engine.run import is_being_worked_on
from auditor.errors import BusyError, UsageError
from auditor.evidence.scopes import find_person, read_scope
from auditor.store import amendments, batches, erasure, holds, intakes, people, runs, upkeep
from auditor.store.database import Connection, Database, open_database
from auditor.store.documents import DECISION, HOLD, WORK_KEY, RecordKind
from auditor.store.engine import Location
from auditor.store.erasure import Removal, Rows, RunState
from auditor.store.people import PersonalRow, Scope
from auditor.store.scrubbing import scrub
from auditor.store.types import now

LONGEST_RETENTION_DAYS = 365_000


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


def erase(
    subject: object = None,
    *,
    record: object = None,
    model: str | None = None,
    run: int | None = None,
    unsampled: bool = False,
    yes: bool = False,
    db: Location = None,
) -> Erasure:
    """Say what is stored about a person, and with `yes` remove it for good.

    Their decisions go, with every audit of them, and no run stores those decisions again.

    Parameters
    ----------
    subject, record
        The person, by the subject column or else by a record's id.
    model, run
        Only the decisions of this model, or those that this run held.
    unsampled
        Treat each run that kept only its sample as one that held them.
    yes
        Do it. It cannot be undone.
    db
        See `help(auditor)`.

    Returns
    -------
    Erasure
        The `counts` of what went or would go, and what is `out_of_reach`.

    Examples
    --------
    >>> auditor.erase("C1-0000", yes=True).counts["prediction"]
    2
    """
    if subject is None and record is None:
        raise UsageError("Name the person with --subject, or with --record.")
    with open_database(db) as database:
        result = Erasure(yes, out_of_reach=_out_of_reach(database))
        with database.writing() if yes else database.reading() as connection:
            person = read_scope(connection, subject, record, model, run)
            found = find_person(connection, person)
            _refuse_if_held(connection, person, found)
            if yes:  # A run in progress may have yet to store the person.
                _refuse_if_in_progress(database, connection, erasure.run_states(connection))
            result.matched, result.near = len(found), people.near_ids(connection, person)
            removals = list(_of_person(connection, person, found, unsampled))
            _amend(connection, _old_runs_with_values(connection, found, removals), removals, result)
            _carry_out(connection, removals, result)
        if yes:
            scrub(database)
    return result


def purge(
    older_than: int, *, model: str | None = None, yes: bool = False, db: Location = None
) -> Erasure:
    """Say what old runs hold about people, and with `yes` remove it for good.

    The runs themselves stay, with their models, verdicts and figures over many people.

    Parameters
    ----------
    older_than, model
        Runs older than so many days; and only those of the model with this name.
    yes
        Do it. It cannot be undone.
    db
        See `help(auditor)`.

    Returns
    -------
    Erasure
        As from `erase`.

    Examples
    --------
    >>> auditor.purge(older_than=0).runs
    [1]
    """
    if not 0 <= older_than <= LONGEST_RETENTION_DAYS:
        raise UsageError(f"A retention period is 0 to {LONGEST_RETENTION_DAYS:,} days.")
    cutoff = now() - timedelta(days=older_than)
    with open_database(db) as database:
        result = Erasure(yes, out_of_reach=_out_of_reach(database))
        transaction = database.writing if yes else database.reading
        with database.reading() as connection:
            read_scope(connection, None, None, model, None)
            states = erasure.run_states(connection)
            expired = [r for r in states if r.last_active < cutoff and model in (None, r.model)]
            if yes:
                _refuse_if_in_progress(database, connection, expired)
        for run in expired:  # Many short transactions, so that other writers get their turn.
            with database.reading() as connection:
                first_kept = batches.ranges(connection, DECISION, run.id)
            for ids in first_kept:
                with transaction() as connection:
                    _purge_decisions(connection, run, ids, expired, result)
            with transaction() as connection:
                _purge_run(connection, run, result)
        if model is None:
            with transaction() as connection:
                listed = holds.list_holds(connection)
                old = [each.id for each in listed if each.released_at and each.released_at < cutoff]
                _carry_out(connection, [Removal(None, {HOLD: old})], result)
        if yes:
            scrub(database)
    return result


def _of_person(
    connection: Connection, person: Scope, found: set[PersonalRow], unsampled: bool
) -> Iterator[Removal]:
    numbers, in_force = people.rows_by_run(found), holds.holds_in_force(connection)
    states = erasure.run_states(connection)
    held = {run.id for run in states if _wholly_held(run, in_force)}
    for run in states:
        rows = Rows(run.id, numbers.get(run.id, ()))
        may_hold_them = (
            person.reaches(run.model, run.id)
            and run.id not in held
            and erasure.has_unknown_rows(connection, run)
        )
        if rows.numbers or (may_hold_them and unsampled):
            yield erasure.run_traces(connection, run, rows)
            yield erasure.own_records(connection, rows)
        # A name that matches nobody may be mistyped, and an unfinished run has yet to be resumed.
        elif may_hold_them and found and run.finished_at:
            yield erasure.fingerprint(connection, run)
    yield erasure.of_decisions(connection, people.decision_ids(found), of_person=True)
    yield erasure.free_text(connection, numbers, _names(person, found), spared=held)


def _names(person: Scope, found: set[PersonalRow]) -> set[str]:
    """What free text would call the person. A bare row number would match any figure."""
    ids = [each.record_id for each in found if each.has_own_id]
    if person.record_id and not person.record_id.isdecimal():
        ids.append(person.record_id)
    return set(filter(None, [person.subject, *ids, *(each.subject for each in found)]))


def _purge_decisions(
    connection: Connection, run: RunState, ids: range, expired: Iterable[RunState], result: Erasure
) -> None:
    """A decision goes with the last run that held it."""
    if not (remaining := erasure.remaining_decisions(connection, ids)):
        return
    in_force = holds.holds_in_force(connection)
    going = {each.id for each in expired if not _wholly_held(each, in_force)}
    held = _held_rows(connection, in_force)
    staying = {
        decision
        for run_id, row, decision in intakes.places(connection, remaining)
        if run_id not in going or row in held.get(run_id, ())
    }
    removal = erasure.of_decisions(connection, set(remaining) - staying, run.id)
    _carry_out(connection, [removal], result)


def _purge_run(connection: Connection, run: RunState, result: Erasure) -> None:
    in_force = holds.holds_in_force(connection)
    if _wholly_held(run, in_force):
        result.held_runs.append(run.id)
        return
    rows = Rows(run.id, _held_rows(connection, in_force).get(run.id, ()), all_but=True)
    removals = [erasure.own_records(connection, rows)]
    if rows.numbers:  # The run is the context of a held record.
        result.held_runs.append(run.id)
    else:
        removals += [erasure.run_traces(connection, run, rows)]
        removals += [erasure.free_text(connection, [run.id], ())]
        _amend(connection, amendments.old_runs(connection).keys() & {run.id}, removals, result)
    _carry_out(connection, removals, result)


def _old_runs_with_values(
    connection: Connection, found: set[PersonalRow], removals: Iterable[Removal]
) -> set[int]:
    """Those of version 0.1.0 that held the person, or anyone erased before, or quote a value."""
    losing = {each.run_id for each in removals if WORK_KEY in each.items}
    inputs = amendments.inputs_at(connection, people.rows_by_run(found))
    return {
        run_id
        for run_id, lost_someone in amendments.old_runs(connection).items()
        if lost_someone or run_id in losing or amendments.quotes_any(connection, run_id, inputs)
    }


def _amend(
    connection: Connection, run_ids: Collection[int], removals: Iterable[Removal], result: Erasure
) -> None:
    """A run that a hold covers, in whole or part, stays as it is until a later erasure."""
    if not run_ids:
        return
    going: dict[RecordKind, set[int]] = defaultdict(set)
    for kind, items in (pair for removal in removals for pair in removal.items.items()):
        going[kind].update(items)
    in_force = holds.holds_in_force(connection)
    held_rows = _held_rows(connection, in_force)
    for run in (each for each in erasure.run_states(connection) if each.id in run_ids):
        changes = amendments.plan(connection, run.id, going)
        counts = +Counter({kind.name: len(items) for kind, items in changes.items()})
        if counts and (run.id in held_rows or _wholly_held(run, in_force)):
            result.held_runs.append(run.id)
            continue
        result.amended.update(counts)
        if result.done:
            amendments.amend(connection, run.id, changes)


def _held_rows(connection: Connection, in_force: Iterable[holds.Hold]) -> dict[int, set[int]]:
    persons = (each.scope for each in in_force if each.scope.is_person)
    return people.rows_by_run(
        each for person in persons for each in people.held_rows_of(connection, person)
    )


def _carry_out(connection: Connection, removals: Iterable[Removal], result: Erasure) -> None:
    for removal in list(removals):
        counts = erasure.counts(connection, removal)
        result.counts.update(counts)
        if counts and removal.run_id is not None and removal.run_id not in result.runs:
            result.runs.append(removal.run_id)
        if result.done:
            erasure.remove(connection, removal)


def _wholly_held(run: RunState, in_force: Iterable[holds.Hold]) -> bool:
    scopes = (each.scope for each in in_force)
    return any(not scope.is_person and scope.reaches(run.model, run.id) for scope in scopes)


def _refuse_if_held(connection: Connection, person: Scope, found: set[PersonalRow]) -> None:
    for hold in holds.holds_in_force(connection):
        if hold.scope.is_person:
            covered = people.held_rows_of(connection, hold.scope)
            held = hold.scope == person or bool(found & covered)
        else:
            held = any(hold.scope.reaches(each.model, each.run_id) for each in found)
        if held:
            raise UsageError(
                f"Legal hold {hold.id} covers this person's records, so nothing can be erased "
                f"until `auditor release {hold.id}`."
            )


def _refuse_if_in_progress(
    database: Database, connection: Connection, states: Iterable[RunState]
) -> None:
    for run in states:
        if not run.finished_at and is_being_worked_on(database, runs.get_run(connection, run.id)):
            raise BusyError(f"Run {run.id} is in progress; repeat this when it ends.")


def _out_of_reach(database: Database) -> list[str]:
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
