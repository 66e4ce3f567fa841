"""The rows that jobs of version 0.1.0 took. Outside the sample, it kept no decision for them.

What it kept of each is the ids, the hour, and a digest of the record's id with its time or, in a
job without times, with its inputs.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, select

from auditor.store import models, schedule
from auditor.store.decisions import has_id_among
from auditor.store.identity import Decision
from auditor.store.ids import plain_id
from auditor.store.tables.catalogue import runs
from auditor.store.tables.schedule import job_runs, seen_rows

Trace = tuple[str, ...]
"""Something by which a row can be recognised."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_TRACED = seen_rows.c["record_id", "digest", "place"]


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


def _recipe(connection: Connection, job: str) -> tuple[str, Recipe]:
    """With the name of the job's model."""
    first = schedule.first_run_with_rows(connection, job)
    assert first
    model, timed = models.get_model(connection, first.model_id), bool(first.settings.decided_at)
    return model.name, Recipe(timed, () if timed else tuple(each.name for each in model.inputs))


def among(connection: Connection, job: str, rows: Sequence[Decision]) -> dict[int, bool]:
    """The places of those rows that the job may have taken then, and whether that is sure."""
    if not connection.scalar(select(select(seen_rows).filter_by(job=job).exists())):
        return {}
    named = has_id_among(connection, (r.record_id for r in rows), seen_rows.c.record_id)
    own = select(*_TRACED, seen_rows.c.job).join(runs).where(named, runs.c.status != "abandoned")
    # The job is not in the query, where it would draw the planner away from the index of ids.
    found = (traced for *traced, whose in connection.execute(own) if whose == job)
    left = {trace for traced in found for trace in _traces(*traced)}
    _, recipe = _recipe(connection, job)
    matches = ([sure for trace, sure in recipe.traces(row) if trace in left] for row in rows)
    return {place: any(own) for place, own in enumerate(matches) if own}


def traces_of(
    connection: Connection, where: ColumnElement[Any]
) -> Iterator[tuple[str, Recipe, list[Trace]]]:
    """Of some of `seen_rows`, by job: the model's name, the recipe, and what they have left."""
    by_job = defaultdict[str, list[Trace]](list)
    query = select(job_runs.c.job, *_TRACED).where(where, job_runs.c.run_id == seen_rows.c.run_id)
    for job, *traced in connection.execute(query):
        by_job[job] += _traces(*traced)
    for job, traces in by_job.items():
        yield *_recipe(connection, job), traces
