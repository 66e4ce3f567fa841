"""Purging what is past its retention period."""

from collections.abc import Iterable
from datetime import timedelta

from auditor.engine.kept_figures import keep_figures
from auditor.errors import UsageError
from auditor.evidence.removal import (
    Erasure,
    amend,
    carry_out,
    held_rows,
    out_of_reach,
    refuse_if_in_progress,
    wholly_held,
)
from auditor.evidence.scopes import read_scope
from auditor.store import amendments, batches, erasure, holds, intakes
from auditor.store.database import Connection, open_database
from auditor.store.documents import DECISION, HOLD
from auditor.store.engine import Location
from auditor.store.erasure import Removal, Rows, RunState
from auditor.store.scrubbing import scrub
from auditor.store.types import now

LONGEST_RETENTION_DAYS = 365_000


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
        result = Erasure(yes, out_of_reach=out_of_reach(database))
        transaction = database.writing if yes else database.reading
        with database.reading() as connection:
            read_scope(connection, None, None, model, None)
            states = erasure.run_states(connection)
            expired = [r for r in states if r.last_active < cutoff and model in (None, r.model)]
            if yes:
                refuse_if_in_progress(database, connection, expired)
        for run in expired:  # Many short transactions, so that other writers get their turn.
            with database.reading() as connection:
                first_kept = batches.ranges(connection, DECISION, run.id)
            for ids in first_kept:
                with transaction() as connection:
                    result += _purge_decisions(connection, run, ids, expired, yes)
            with transaction() as connection:
                result += _purge_run(connection, run, yes)
        if model is None:
            with transaction() as connection:
                listed = holds.list_holds(connection)
                old = [each.id for each in listed if each.released_at and each.released_at < cutoff]
                result += carry_out(connection, [Removal(None, {HOLD: old})], yes)
        if yes:
            scrub(database)
            keep_figures(database)
    return result


def _purge_decisions(
    connection: Connection, run: RunState, ids: range, expired: Iterable[RunState], yes: bool
) -> Erasure:
    """A decision goes with the last run that held it."""
    if not (remaining := erasure.remaining_decisions(connection, ids)):
        return Erasure(yes)
    in_force = holds.holds_in_force(connection)
    going = {each.id for each in expired if not wholly_held(each, in_force)}
    held = held_rows(connection, in_force)
    staying = {
        decision
        for run_id, row, decision in intakes.places(connection, remaining)
        if run_id not in going or row in held.get(run_id, ())
    }
    removal = erasure.of_decisions(connection, set(remaining) - staying, run.id)
    return carry_out(connection, [removal], yes)


def _purge_run(connection: Connection, run: RunState, yes: bool) -> Erasure:
    in_force, held = holds.holds_in_force(connection), Erasure(yes, held_runs=[run.id])
    if wholly_held(run, in_force):
        return held
    rows = Rows(run.id, held_rows(connection, in_force).get(run.id, ()), all_but=True)
    removals = [erasure.own_records(connection, rows)]
    if rows.numbers:  # The run is the context of a held record.
        return held + carry_out(connection, removals, yes)
    removals += [erasure.run_traces(connection, run, rows)]
    removals += [erasure.free_text(connection, [run.id], ())]
    amended = amend(connection, amendments.old_runs(connection).keys() & {run.id}, removals, yes)
    return amended + carry_out(connection, removals, yes)
