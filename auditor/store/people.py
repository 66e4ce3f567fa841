"""Finding the rows of audited tables that belong to a person."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, select

from auditor.store import decisions, intakes
from auditor.store.ids import Match, plain_id, same_id, same_or_near_id
from auditor.store.tables.catalogue import flagged_rows, models, runs
from auditor.store.tables.results import predictions
from auditor.store.tables.schedule import seen_rows

PERSONAL_TABLES = (predictions, flagged_rows, seen_rows)


@dataclass(frozen=True)
class Scope:
    """Whatever matches all of the fields that are given."""

    subject: str | None = None
    record_id: str | None = None
    model: str | None = None
    run_id: int | None = None

    @property
    def is_person(self) -> bool:
        return self.subject is not None or self.record_id is not None

    def reaches(self, model: str, run_id: int) -> bool:
        return self.model in (None, model) and self.run_id in (None, run_id)


class PersonalRow(NamedTuple):
    """A row of an audited table of which something is stored. Its ids have no padding."""

    run_id: int
    row_number: int
    model: str
    record_id: str
    subject: str | None
    has_own_id: bool
    """Or else its id is its row number, which is somebody else's in another table."""
    decision_id: int | None = None


def rows_of(connection: Connection, person: Scope, match: Match = same_id) -> set[PersonalRow]:
    """A subject's records are theirs also in a run that was given no subject column."""
    found = _matching(connection, person, match)
    if person.subject is not None:
        for model, record_id in {(each.model, each.record_id) for each in found if each.has_own_id}:
            same = _matching(connection, Scope(None, record_id, model, person.run_id), match)
            found |= {each for each in same if each.has_own_id and each.subject is None}
    return found


def held_rows_of(connection: Connection, person: Scope) -> set[PersonalRow]:
    """A hold keeps near ids too: keeping too much can be undone, and deleting cannot."""
    return rows_of(connection, person, same_or_near_id)


def near_ids(connection: Connection, person: Scope) -> list[str]:
    """The stored ids that are near the person's, but not the same."""
    found = _matching(connection, person, same_or_near_id)
    ids = {each.record_id if person.subject is None else each.subject for each in found}
    return sorted(filter(None, ids - {person.subject or person.record_id}))


def rows_by_run(found: Iterable[PersonalRow]) -> dict[int, set[int]]:
    rows = defaultdict(set)
    for each in found:
        rows[each.run_id].add(each.row_number)
    return dict(sorted(rows.items()))


def decision_ids(found: Iterable[PersonalRow]) -> set[int]:
    return {each.decision_id for each in found if each.decision_id}


def _matching(connection: Connection, scope: Scope, match: Match) -> set[PersonalRow]:
    rows = (*_other_rows(connection, scope, match), *_decided_rows(connection, scope, match))
    return set({(each.run_id, each.row_number): each for each in rows}.values())


def _decided_rows(connection: Connection, scope: Scope, match: Match) -> list[PersonalRow]:
    """A decision that the scope reaches in one run is the person's in every run that held it."""
    own = {e.id: e for e in decisions.of_person(connection, scope.subject, scope.record_id, match)}
    names = decisions.model_names(connection, own.values())
    found = []
    for run_id, row, number in intakes.places(connection, own):
        each = own[number]
        ids = plain_id(each.record_id), plain_id(each.subject or "") or None
        found.append(
            PersonalRow(run_id, row, names[each.model_id], *ids, not each.numbered, number)
        )
    reached = decision_ids(each for each in found if scope.reaches(each.model, each.run_id))
    return [each for each in found if each.decision_id in reached]


def _other_rows(connection: Connection, scope: Scope, match: Match) -> set[PersonalRow]:
    found = set()
    for table in PERSONAL_TABLES:
        ids = {table.c.subject: scope.subject, table.c.record_id: scope.record_id}
        query = (
            select(*table.c["run_id", "row_number"], models.c.name)
            .add_columns(*table.c["record_id", "subject"], runs.c.settings, models.c.roles)
            .select_from(table.join(runs).join(models))
            .where(*(match(column, value) for column, value in ids.items() if value is not None))
        )
        for run_id, row, model, record_id, subject, settings, roles in connection.execute(query):
            if scope.reaches(model, run_id):
                names = plain_id(record_id), plain_id(subject or "") or None
                has_own_id = bool(settings.get("id") or roles["id"])
                found.add(PersonalRow(run_id, row, model, *names, has_own_id))
    return found
