"""Erasing one person."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from auditor.engine.kept_figures import keep_figures
from auditor.errors import UsageError
from auditor.evidence.removal import (
    Erasure,
    amend,
    carry_out,
    out_of_reach,
    refuse_if_in_progress,
    wholly_held,
)
from auditor.evidence.scopes import find_person, read_scope
from auditor.store import amendments, erasure, holds, people, suppression
from auditor.store.database import Connection, open_database
from auditor.store.documents import WORK_KEY
from auditor.store.engine import Location
from auditor.store.erasure import Removal, Rows, RunState
from auditor.store.people import PersonalRow, Scope
from auditor.store.scrubbing import scrub
from auditor.store.suppression import Name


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
        with database.writing() if yes else database.reading() as connection:
            person = read_scope(connection, subject, record, model, run)
            found = find_person(connection, person)
            _refuse_if_held(connection, person, found)
            if yes:  # A run in progress may have yet to store the person.
                refuse_if_in_progress(database, connection, erasure.run_states(connection))
            unstored = _may_have_held(connection, person, found)
            result = Erasure(
                yes,
                out_of_reach=out_of_reach(database),
                matched=len(found),
                near=people.near_ids(connection, person),
                kept_out=_keep_out(connection, person, found, unstored, yes),
            )
            removals = list(_of_person(connection, person, found, unstored, unsampled))
            old_runs = _old_runs_with_values(connection, found, removals)
            result += amend(connection, old_runs, removals, yes)
            result += carry_out(connection, removals, yes)
        if yes:
            scrub(database)
            keep_figures(database)
    return result


def _may_have_held(
    connection: Connection, person: Scope, found: set[PersonalRow]
) -> list[RunState]:
    """The runs whose tables may have had rows of the person of which nothing is stored."""
    in_force, known = holds.holds_in_force(connection), people.rows_by_run(found)
    return [
        run
        for run in erasure.run_states(connection)
        if person.reaches(run.model, run.id)
        and not wholly_held(run, in_force)
        # A job notes whose every row is, and loses all of a person's rows or none.
        and not (run.of_job and run.finished_at and run.id in known)
        and erasure.has_unknown_rows(connection, run)
    ]


def _keep_out(
    connection: Connection,
    person: Scope,
    found: set[PersonalRow],
    unstored: Iterable[RunState],
    yes: bool,
) -> list[str]:
    """List the person's ids for those runs' models, and return the models' names."""
    by_model = defaultdict[str, set[Name]](set)
    for run in unstored:
        records = {each.record_id for each in found if each.has_own_id and each.model == run.model}
        by_model[run.model] |= {Name("record_id", each) for each in records}
        if person.record_id is None:
            by_model[run.model] |= suppression.names_in(person.subject, None)
        elif run.has_ids:
            by_model[run.model] |= suppression.names_in(None, person.record_id)
    models = sorted(model for model, names in by_model.items() if names)
    for model in models if yes else ():
        suppression.add_names(connection, model, by_model[model])
    return models


def _of_person(
    connection: Connection,
    person: Scope,
    found: set[PersonalRow],
    unstored: Collection[RunState],
    unsampled: bool,
) -> Iterator[Removal]:
    numbers, in_force = people.rows_by_run(found), holds.holds_in_force(connection)
    states = erasure.run_states(connection)
    held = {run.id for run in states if wholly_held(run, in_force)}
    for run in states:
        rows = Rows(run.id, numbers.get(run.id, ()))
        may_hold_them = run in unstored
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
