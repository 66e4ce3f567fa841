"""Taking people's values out of what version 0.1.0 stored about whole tables.

It named each quartile of a segment by its least and greatest value, and repeated that label in
findings and in other people's predictions. Its period was the first and last exact time.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from datetime import datetime

from sqlalchemy import Connection, Update, select, update

from auditor.store import chain
from auditor.store.documents import FINDING, GROUPS, PREDICTION, SUMMARY, RecordKind
from auditor.store.records import Period
from auditor.store.results import Inputs
from auditor.store.seals import Document
from auditor.store.tables.catalogue import findings, runs
from auditor.store.tables.groups import segment_groups
from auditor.store.tables.results import predictions

_NUMBER = r"-?(?:\d+(?:\.\d+)?(?:e[-+]\d+)?|inf)"
_RANGE = re.compile(f"({_NUMBER}) to ({_NUMBER})")
_QUOTED_RANGE = re.compile(f"“({_RANGE.pattern})”")
_ON_GROUPS = ("group_rates", "widening_gap")

Labels = dict[str, dict[str, str]]
"""For each segment, the new name of each label that holds values."""

Changes = dict[RecordKind, dict[int, Update]]
"""The statement that changes each record."""


def old_runs(connection: Connection) -> dict[int, bool]:
    """The runs that 0.1.0 began, each with whether someone has been erased from it."""
    query = select(runs.c.id, runs.c.work_key.is_(None))
    return dict(connection.execute(query.where(runs.c.format.is_(None))).all())


def inputs_at(connection: Connection, rows: Mapping[int, Collection[int]]) -> list[Inputs]:
    """Of those of these rows of each run that were audited."""
    return [
        inputs
        for run_id, numbers in rows.items()
        for inputs in connection.scalars(
            select(predictions.c.inputs)
            .filter_by(run_id=run_id)
            .where(predictions.c.row_number.in_(numbers))
        )
    ]


def quotes_any(connection: Connection, run_id: int, inputs: Iterable[Inputs]) -> bool:
    """Whether a label of the run ends at a value of one of these rows."""
    ends = {
        (segment, end)
        for segment, labels in _quartile_labels(connection, run_id).items()
        for label in labels
        for end in label.split(" to ")
    }
    cells = (cell for row in inputs for cell in row.items() if isinstance(cell[1], int | float))
    return any((name, f"{value:.10g}") in ends for name, value in cells)


def plan(
    connection: Connection, run_id: int, going: Mapping[RecordKind, Collection[int]]
) -> Changes:
    """The records that are `going` need no change."""
    summary: Document | None = connection.scalar(select(runs.c.summary).filter_by(id=run_id))
    query = select(*predictions.c["id", "segments"]).filter_by(run_id=run_id)
    groups = {number: own for number, own in connection.execute(query) if own}
    labels = _quartile_labels(connection, run_id) if summary else _ranges_among(groups.values())
    renamed = {number: _renamed(own, labels) for number, own in groups.items()}
    texts = _reworded_findings(connection, run_id, labels if summary else None)
    changes: Changes = {
        PREDICTION: {
            number: update(predictions).filter_by(id=number).values(segments=new)
            for number, new in renamed.items()
            if new != groups[number]
        },
        FINDING: {n: update(findings).filter_by(id=n).values(evidence=new) for n, new in texts},
    }
    if summary and (new_summary := _without_values(summary)) != summary:
        changes[SUMMARY] = {run_id: update(runs).filter_by(id=run_id).values(summary=new_summary)}
    if summary and labels:
        own = update(segment_groups).filter_by(run_id=run_id)
        changes[GROUPS] = {run_id: own.values(name=segment_groups.c["key"])}
    for kind, items in changes.items():
        for item in going.get(kind, ()):
            items.pop(item, None)
    return changes


def amend(connection: Connection, run_id: int, changes: Changes) -> None:
    for kind, values in changes.items():
        chain.amend(connection, kind, values, run_id)


def _quartile_labels(connection: Connection, run_id: int) -> Labels:
    labels: Labels = {}
    query = select(*segment_groups.c["segment", "name", "key"]).filter_by(run_id=run_id)
    for segment, label, key in connection.execute(query):
        if label != key:
            labels.setdefault(segment, {})[label] = key
    return labels


def _ranges_among(groups: Iterable[Mapping[str, str]]) -> Labels:
    """Once the summary is erased, any label that reads as a range is taken for a quartile's."""
    labels: Labels = {}
    ranges = {cell for own in groups for cell in own.items() if _RANGE.fullmatch(cell[1])}
    for segment, label in sorted(ranges, key=lambda cell: float(cell[1].split()[0])):
        known = labels.setdefault(segment, {})
        known[label] = f"band {len(known) + 1}"
    return labels


def _renamed(groups: Mapping[str, str], labels: Labels) -> dict[str, str]:
    return {name: labels.get(name, {}).get(label, label) for name, label in groups.items()}


def _without_values(summary: Document) -> Document:
    """Its sealed JSON still holds the groups, though they are read from their own tables."""
    new = dict(summary)
    if period := summary.get("period"):
        ends = Period.in_whole_hours(*map(datetime.fromisoformat, period))
        new["period"] = [each.isoformat() for each in ends]
    if summary.get("segments"):
        new["segments"] = [
            each | {"groups": [group | {"level": group["key"]} for group in each["groups"]]}
            for each in summary["segments"]
        ]
    return new


def _reworded_findings(
    connection: Connection, run_id: int, labels: Labels | None
) -> Iterator[tuple[int, str]]:
    """Each one's new evidence. Without `labels`, every quoted range goes."""
    query = select(*findings.c["id", "topic", "evidence"]).filter_by(run_id=run_id)
    for number, topic, old in connection.execute(
        query.where(findings.c.check_name.in_(_ON_GROUPS))
    ):
        new = old if labels is not None else _QUOTED_RANGE.sub("“one band”", old)
        for segment, names in (labels or {}).items():
            for label, name in names.items() if segment in topic else ():
                new = new.replace(f"“{label}”", f"“{name}”")
        if new != old:
            yield number, new
