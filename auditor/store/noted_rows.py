"""The rows that a job took while it kept only its sample, as every job of version 0.1.0 did.

What stays of each is its ids and the second of its decision. Version 0.1.0 noted the hour, and a
digest of the record's id with its time or, in a job without times, with its inputs.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from auditor.store import models, schedule
from auditor.store.decisions import has_id_among
from auditor.store.identity import Decision, time_slot
from auditor.store.ids import plain_id
from auditor.store.rows import insert_rows
from auditor.store.tables.catalogue import runs
from auditor.store.tables.schedule import job_runs, seen_rows

Trace = tuple[str, ...]
"""Something by which a row can be recognised."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TRACED = (
    select(job_runs.c.job, runs.c.format.is_(None), *seen_rows.c["record_id", "digest", "place"])
    .join_from(seen_rows, runs)
    .join(job_runs, job_runs.c.run_id == runs.c.id)
)


class Recipe(NamedTuple):
    """What one job's digests were made of."""

    timed: bool
    inputs: tuple[str, ...]

    def traces(self, row: Decision) -> Iterator[tuple[Trace, bool]]:
        """Those that the row would have left, each with whether it is proof of the same row."""
        _, record_id = row.key
        if self.timed and (time := row.decided_at):
            yield _digest(row.record_id, (time - _EPOCH) // timedelta(microseconds=1)), True
            yield ("place", record_id, f"{time:%Y-%m-%d %H}h"), False
            yield from ((("place", record_id, str(time_slot(time) + n)), True) for n in (-1, 0, 1))
        elif self.timed or not row.inputs.keys() >= set(self.inputs):
            yield ("id", record_id), False
        else:
            cells = (row.inputs[name] for name in self.inputs)
            yield _digest(row.record_id, *(None if c is None else str(c) for c in cells)), True


def _digest(*cells: object) -> Trace:
    return "digest", hashlib.blake2b(ascii(cells).encode(), digest_size=16).hexdigest()


def _traces(record_id: str, digest: str, place: str) -> list[Trace]:
    record_id = plain_id(record_id)
    return [("digest", digest), ("place", record_id, place), ("id", record_id)]


def _recipe(connection: Connection, job: str, is_old: bool) -> tuple[str, Recipe]:
    """With the name of the job's model."""
    first = schedule.first_run_with_rows(connection, job)
    assert first
    model = models.get_model(connection, first.model_id)
    timed = bool(first.settings.decided_at) or not is_old
    return model.name, Recipe(timed, () if timed else tuple(each.name for each in model.inputs))


def add(connection: Connection, run_id: int, rows: Mapping[int, Decision]) -> None:
    """By row number. They count as taken once the run is complete."""
    noted = [
        {"run_id": run_id, "row_number": number, "record_id": row.record_id, "subject": row.subject}
        | {"digest": "", "place": str(row.decided_at and time_slot(row.decided_at))}
        for number, row in rows.items()
    ]
    insert_rows(connection, seen_rows, noted)


def among(connection: Connection, job: str, rows: Sequence[Decision]) -> dict[int, bool]:
    """The places of those rows that the job may have taken so, and whether that is sure."""
    if not connection.scalar(select(select(seen_rows).exists())):
        return {}
    named = has_id_among(connection, (r.record_id for r in rows), seen_rows.c.record_id)
    found: dict[int, bool] = {}
    # The job is not in the query, where it would draw the planner away from the index of ids.
    for (whose, is_old), traces in _by_job(connection, named, runs.c.status == "complete").items():
        (_, recipe), left = _recipe(connection, whose, is_old), set(traces)
        for place, row in enumerate(rows if whose == job else ()):
            if matches := [sure for trace, sure in recipe.traces(row) if trace in left]:
                found[place] = found.get(place) or any(matches)
    return found


def traces_of(
    connection: Connection, where: ColumnElement[Any]
) -> Iterator[tuple[str, Recipe, list[Trace]]]:
    """Of some of `seen_rows`, by job: the model's name, the recipe, and what they have left."""
    for (job, is_old), traces in _by_job(connection, where).items():
        yield *_recipe(connection, job, is_old), traces


def _by_job(
    connection: Connection, *where: ColumnElement[Any]
) -> dict[tuple[str, bool], list[Trace]]:
    """And by whether version 0.1.0 noted them."""
    found = defaultdict[tuple[str, bool], list[Trace]](list)
    for job, is_old, *traced in connection.execute(_TRACED.where(*where)):
        found[job, bool(is_old)] += _traces(*traced)
    return found
