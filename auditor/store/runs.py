"""Runs, with their flagged rows and findings."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from sqlalchemy import Connection, Select, func, insert, select, update

from auditor.errors import NotFoundError
from auditor.store import chain
from auditor.store.documents import FINDING, FLAGGED_ROW, RUN, STATUS, SUMMARY, WORK_KEY
from auditor.store.migration import known_revisions
from auditor.store.models import find_model
from auditor.store.reading import records, rows, select_record
from auditor.store.records import SEVERITIES, Fields, Finding, StoredModel, StoredRun, now
from auditor.store.tables.catalogue import datasets, findings, flagged_rows, models, runs
from auditor.store.tables.results import predictions

_RUNS = select_record(StoredRun, runs).order_by(runs.c.id)


def insert_run(connection: Connection, values: Fields, flagged: Sequence[Fields]) -> StoredRun:
    values = {**values, "status": "running", "started_at": now(), "finished_at": None}
    values["format"] = known_revisions()[-1]
    run_id = connection.execute(insert(runs).returning(runs.c.id), values).scalar_one()
    for kind in (RUN, WORK_KEY, SUMMARY):
        chain.seal(connection, kind, [run_id], run_id)
    if flagged:
        numbered = [{"run_id": run_id, "position": n, **row} for n, row in enumerate(flagged)]
        connection.execute(insert(flagged_rows), numbered)
        chain.seal(connection, FLAGGED_ROW, range(len(flagged)), run_id)
    chain.add(connection, STATUS, {"run_id": run_id, "status": "running"}, run_id)
    return get_run(connection, run_id)


def set_status(connection: Connection, run: StoredRun, status: str) -> StoredRun:
    finished_at = None if status in ("running", "incomplete") else now()
    values = {"status": status, "finished_at": finished_at}
    connection.execute(update(runs).where(runs.c.id == run.id).values(values))
    chain.add(connection, STATUS, {"run_id": run.id, **values}, run.id)
    return get_run(connection, run.id)


def add_findings(connection: Connection, run: StoredRun, found: Sequence[Finding]) -> None:
    for finding in found:
        values = {name: value for name, value in asdict(finding).items() if name != "id"}
        chain.add(connection, FINDING, {"run_id": run.id, **values}, run.id)


def finish_run(
    connection: Connection, run: StoredRun, found: Sequence[Finding], status: str = "complete"
) -> StoredRun:
    """The last write of a run."""
    add_findings(connection, run, found)
    return set_status(connection, run, status)


def _read(connection: Connection, query: Select[Any]) -> list[StoredRun]:
    return [
        replace(run, summary=_bare_summary(connection, run)) if run.summary is None else run
        for run in records(connection, StoredRun, query)
    ]


def _bare_summary(connection: Connection, run: StoredRun) -> Fields:
    """In place of one that was erased: the table's size, and what the remaining rows stand for."""
    size = connection.scalar(select(datasets.c.row_count).where(datasets.c.id == run.dataset_id))
    decision = predictions.c.decision
    weights = select(decision, func.sum(predictions.c.weight)).group_by(decision).order_by(decision)
    own = weights.where(predictions.c.run_id == run.id, decision.is_not(None))
    return {
        "rows": size,
        "decisions": {name: round(sum_) for name, sum_ in connection.execute(own)},
    }


def get_run(connection: Connection, run_id: int) -> StoredRun:
    if found := _read(connection, _RUNS.where(runs.c.id == run_id)):
        return found[0]
    raise NotFoundError(f"There is no run {run_id}.")


def runs_with_key(
    connection: Connection, work_key: str, fingerprint: str | None
) -> list[StoredRun]:
    """Those of the table with this fingerprint; with None, those whose fingerprint was erased."""
    own = _RUNS.join(datasets).where(runs.c.work_key == work_key)
    return _read(connection, own.where(datasets.c.fingerprint == fingerprint))


def runs_without_key(connection: Connection, model: StoredModel, rows: int) -> list[StoredRun]:
    """Those, of a table of so many rows, whose key has been erased."""
    own = _RUNS.where(runs.c.model_id == model.id, runs.c.work_key.is_(None))
    sized = select(datasets.c.id).where(datasets.c.row_count == rows)
    return _read(connection, own.where(runs.c.dataset_id.in_(sized)))


def list_runs(connection: Connection, model: StoredModel) -> list[StoredRun]:
    """Oldest first."""
    return _read(connection, _RUNS.where(runs.c.model_id == model.id))


def latest_study(
    connection: Connection, model: StoredModel, before: int = 2**63 - 1
) -> StoredRun | None:
    studies = _RUNS.where(runs.c.model_id == model.id, runs.c.kind == "study", runs.c.id < before)
    found = _read(connection, studies.where(runs.c.status == "complete"))
    return found[-1] if found else None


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
    return max(candidates, key=lambda r: (r.status == "complete", r.sampled, r.id))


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
) -> list[Fields]:
    """The first few, with `rule` for those that break it."""
    own = select(flagged_rows).filter_by(run_id=run.id, kind=kind, rule=rule)
    return rows(connection, own.order_by(flagged_rows.c.position).limit(limit))
