"""Runs, with their explainers, flagged rows and findings."""

from collections.abc import Collection, Sequence
from dataclasses import fields
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection, Select, func, insert, select, update

from auditor.errors import NotFoundError
from auditor.method import VERSION
from auditor.store import batches, chain
from auditor.store.documents import (
    EXPLAINERS,
    FINDING,
    FLAGGED_ROW,
    RUN,
    STATUS,
    SUMMARY,
    WINNERS,
    WORK_KEY,
)
from auditor.store.groups import Segment, insert_segments
from auditor.store.migration import known_revisions
from auditor.store.models import find_model, insert_dataset
from auditor.store.names import check_run_exists
from auditor.store.records import (
    SEVERITIES,
    Cell,
    Finding,
    NewRun,
    Origins,
    StoredModel,
    StoredRun,
    Summary,
)
from auditor.store.results import FlaggedRow
from auditor.store.rows import as_read, insert_rows, parse, records, select_record
from auditor.store.tables.catalogue import (
    datasets,
    explainers,
    findings,
    flagged_rows,
    models,
    runs,
    winners,
)
from auditor.store.tables.history import SAMPLES
from auditor.store.tables.results import predictions
from auditor.store.types import now

RUNS = select_record(StoredRun, runs).order_by(runs.c.id)


def insert_run(
    connection: Connection,
    run: NewRun,
    work_key: str | None = None,
    fingerprint: str | None = None,
    origins: Origins | None = None,
    segments: Sequence[Segment] = (),
) -> StoredRun:
    """`fingerprint` is that of the audited table."""
    values = {each.name: getattr(run, each.name) for each in fields(NewRun)} | {
        "dataset_id": insert_dataset(connection, "audited", fingerprint, run.summary.rows),
        "settings": run.settings.recorded(),
        "seed": run.settings.seed,
        "work_key": work_key,
        "status": "running",
        "started_at": now(),
        "format": known_revisions()[-1],
    }
    run_id = connection.execute(insert(runs).returning(runs.c.id), values).scalar_one()
    own = {"run_id": run_id}
    cells = [own | _cell(cell) | {"origin": whose} for cell, whose in (origins or {}).items()]
    insert_rows(connection, explainers, cells)
    for kind in (RUN, WORK_KEY, SUMMARY, EXPLAINERS):
        chain.seal(connection, kind, [run_id], run_id)
    insert_segments(connection, run_id, segments)
    chain.add(connection, STATUS, own | {"status": "running"}, run_id)
    return get_run(connection, run_id)


def add_flagged_rows(connection: Connection, run: StoredRun, rows: Sequence[FlaggedRow]) -> None:
    """At most a batch, after those that the run has."""
    batches.add(connection, FLAGGED_ROW, [{"run_id": run.id} | vars(row) for row in rows], run.id)


def flagged_so_far(connection: Connection, run: StoredRun) -> int:
    return batches.next_item(connection, FLAGGED_ROW, run.id)


def flags(
    connection: Connection, run: StoredRun, kinds: Collection[str]
) -> set[tuple[object, ...]]:
    """The `flag` of each of its flagged rows of these kinds."""
    own = select(*flagged_rows.c["kind", "row_number", "rule", "feature"]).filter_by(run_id=run.id)
    return set(map(tuple, connection.execute(own.where(flagged_rows.c.kind.in_(kinds)))))


def _cell(cell: Cell) -> dict[str, str]:
    return {"explainer": cell[0], "neighbourhood": cell[1]}


def set_status(connection: Connection, run: StoredRun, status: str) -> StoredRun:
    finished_at = None if status in ("running", "incomplete") else now()
    values = {"status": status, "finished_at": finished_at}
    connection.execute(update(runs).where(runs.c.id == run.id).values(values))
    chain.add(connection, STATUS, {"run_id": run.id, **values}, run.id)
    return get_run(connection, run.id)


def add_findings(connection: Connection, run_id: int, found: Sequence[Finding]) -> None:
    for finding in found:
        own = {"id": chain.next_id(connection, FINDING), "run_id": run_id}
        chain.add(connection, FINDING, vars(finding) | own, run_id)


def finish_run(
    connection: Connection,
    run: StoredRun,
    found: Sequence[Finding],
    status: str = "complete",
    best: Sequence[Cell] = (),
) -> StoredRun:
    """The last write of a run. `best` are the winners of a study."""
    rows = [{"run_id": run.id, "position": n} | _cell(each) for n, each in enumerate(best)]
    insert_rows(connection, winners, rows)
    chain.seal(connection, WINNERS, [run.id], run.id)
    add_findings(connection, run.id, found)
    return set_status(connection, run, status)


def read_runs(connection: Connection, query: Select[Any]) -> list[StoredRun]:
    found = []
    for row in connection.execute(query).all():
        summary = row.summary or _bare_summary(connection, row.id)
        values = row._asdict() | {"summary": summary, "chosen": row.settings["only"]}
        found.append(parse(StoredRun, values))
    return found


def _bare_summary(connection: Connection, run_id: int) -> Summary:
    """In place of one that was erased: the table's size, and what the remaining rows stand for."""
    size = connection.scalar(select(datasets.c.row_count).join(runs).where(runs.c.id == run_id))
    decision = predictions.c.decision
    weights = select(decision, func.sum(predictions.c.weight)).group_by(decision).order_by(decision)
    own = connection.execute(weights.where(predictions.c.run_id == run_id, decision.is_not(None)))
    return Summary(size or 0, decisions={name: round(weight) for name, weight in own})


def get_run(connection: Connection, run_id: int) -> StoredRun:
    check_run_exists(connection, run_id)
    return read_runs(connection, RUNS.where(runs.c.id == run_id))[0]


def run_with_key(connection: Connection, work_key: str, fingerprint: str) -> StoredRun | None:
    """The latest by today's method, of the table with this fingerprint."""
    own = RUNS.join(datasets).where(runs.c.work_key == work_key)
    found = read_runs(connection, own.where(datasets.c.fingerprint == fingerprint))
    return max((run for run in found if run.method == VERSION), key=attrgetter("id"), default=None)


def runs_without_key(connection: Connection, model: StoredModel, rows: int) -> list[StoredRun]:
    """Those, of a table of so many rows, whose key has been erased."""
    own = RUNS.where(runs.c.model_id == model.id, runs.c.work_key.is_(None))
    sized = select(datasets.c.id).where(datasets.c.row_count == rows)
    return read_runs(connection, own.where(runs.c.dataset_id.in_(sized)))


def list_runs(connection: Connection, model: StoredModel) -> list[StoredRun]:
    """Oldest first."""
    return read_runs(connection, RUNS.where(runs.c.model_id == model.id))


def latest_study(
    connection: Connection, model: StoredModel, method: int, before: int = 2**63 - 1
) -> StoredRun | None:
    studies = RUNS.where(runs.c.model_id == model.id, runs.c.kind == "study", runs.c.id < before)
    usable = studies.where(runs.c.status == "complete", as_read(runs.c.method) == method)
    found = [run for run in read_runs(connection, usable) if run.sampled]
    return found[-1] if found else None


def last_complete_sample(connection: Connection, model: StoredModel) -> int | None:
    own = select(func.max(runs.c.id)).filter_by(model_id=model.id, status="complete")
    found: int | None = connection.scalar(own.where(runs.c.id.in_(SAMPLES)))
    return found


def run_winners(connection: Connection, run: StoredRun) -> list[Cell]:
    query = select(*winners.c["explainer", "neighbourhood"]).filter_by(run_id=run.id)
    return [(name, where) for name, where in connection.execute(query.order_by(winners.c.position))]


def run_origins(connection: Connection, run: StoredRun) -> Origins:
    found = connection.execute(select(explainers).filter_by(run_id=run.id))
    return {(row.explainer, row.neighbourhood): row.origin for row in found}


def find_run(connection: Connection, title: str, run_id: int | None) -> StoredRun:
    """The run asked for, or else the latest that speaks for the model as a whole.

    A run that is asked for by number may be of any version, unless `title` names one.
    """
    model = find_model(connection, title)
    if run_id is not None:
        run = get_run(connection, run_id)
        name = connection.scalar(select(models.c.name).where(models.c.id == run.model_id))
        if name != model.name or ("@" in title and run.model_id != model.id):
            raise NotFoundError(f"Run {run_id} is not a run of {title}.")
        return run
    candidates = [run for run in list_runs(connection, model) if run.planned]
    if not candidates:
        raise NotFoundError(f"{model.title} has not been audited yet; use `auditor run`.")
    if not (samples := [run for run in candidates if run.sampled]):
        raise NotFoundError(
            f"{model.title} has audited only chosen records, which do not speak for it; "
            f"name such a run, as --run {candidates[-1].id}."
        )
    return max(samples, key=lambda run: (run.status == "complete", run.id))


def run_findings(connection: Connection, run: StoredRun) -> list[Finding]:
    """The gravest first."""
    query = select_record(Finding, findings).where(findings.c.run_id == run.id)
    found = records(connection, Finding, query.order_by(findings.c.id))
    return sorted(found, key=lambda finding: SEVERITIES.index(finding.severity))


def run_of_finding(connection: Connection, finding: int) -> int:
    if run_id := connection.scalar(select(findings.c.run_id).where(findings.c.id == finding)):
        return int(run_id)
    raise NotFoundError(f"There is no finding {finding}.")


def run_flagged_rows(
    connection: Connection, run: StoredRun, kind: str, limit: int, rule: str | None = None
) -> list[FlaggedRow]:
    """The first few, with `rule` for those that break it."""
    own = select_record(FlaggedRow, flagged_rows).filter_by(run_id=run.id, kind=kind, rule=rule)
    return records(connection, FlaggedRow, own.order_by(flagged_rows.c.position).limit(limit))
