"""The groups in a run's whole table, with a row for each of their measures."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from sqlalchemy import Connection, Table, select

from auditor.method.groups.results import Measure, OperatingPoint
from auditor.method.intervals import Estimate
from auditor.store import chain
from auditor.store.documents import GROUPS
from auditor.store.rows import Values, insert_rows, parse, values_of
from auditor.store.tables import groups as tables

_GAP = ("gap", "gap_low", "gap_high")


@dataclass(frozen=True)
class Group:
    name: str
    key: str
    """The name that it keeps from run to run, such as "band 1 of 4"."""
    row_count: int
    too_small: bool
    measures: dict[str, Measure] = field(default_factory=dict)
    gap_shares: dict[str, Estimate] = field(default_factory=dict)
    """By feature, its part of the gap in the rate of the segment's decision."""
    joint_proxies: dict[str, float] = field(default_factory=dict)
    """By feature, what the measure `inputs_auc` loses without it."""
    operating_points: list[OperatingPoint] = field(default_factory=list)


class Association(NamedTuple):
    """An input, and how closely it goes with a segment, from 0 to 1."""

    feature: str
    strength: float


@dataclass(frozen=True)
class Segment:
    name: str
    title: str
    protected: bool
    decision: str
    """The one whose rates are given, and which counts as positive."""
    other: str
    """The other one, or all the others together."""
    adverse: bool
    """Whether `decision` was declared adverse. If not, nothing says whom a gap goes against."""
    groups: list[Group]
    control: int | None
    """The place among them of the group that the others are set against."""
    proxies: list[Association] = field(default_factory=list)
    """The closest first."""
    estimated: bool | None = None
    """Whether membership was given as probabilities."""
    parts: tuple[str, str] | None = None
    """For a pair of segments, their names."""


def insert_segments(connection: Connection, run_id: int, found: Sequence[Segment]) -> None:
    rows: dict[Table, list[Values]] = defaultdict(list)
    for position, segment in enumerate(found):
        for table, values in _segment_rows(segment, position):
            rows[table].append(values | {"run_id": run_id, "segment": segment.name})
    for table, own in rows.items():
        insert_rows(connection, table, own)
    chain.seal(connection, GROUPS, [run_id], run_id)


def _segment_rows(segment: Segment, position: int) -> Iterator[tuple[Table, Values]]:
    yield tables.segments, values_of(segment, tables.segments) | {"position": position}
    for n, proxy in enumerate(segment.proxies):
        yield tables.proxies, proxy._asdict() | {"position": n}
    for n, group in enumerate(segment.groups):
        yield from ((table, values | {"position": n}) for table, values in _group_rows(group))


def _group_rows(group: Group) -> Iterator[tuple[Table, Values]]:
    yield tables.segment_groups, values_of(group, tables.segment_groups)
    for name, each in group.measures.items():
        gap = dict(zip(_GAP, vars(each.gap).values() if each.gap else [None] * 3, strict=True))
        about = {"measure": name, "row_count": each.rows, "p_value": each.p_value}
        yield tables.group_measures, about | vars(each.estimate) | gap
    for feature, share in group.gap_shares.items():
        ends = {"share": share.value, "low": share.low, "high": share.high}
        yield tables.gap_shares, {"feature": feature, **ends}
    for feature, lost in group.joint_proxies.items():
        yield tables.joint_proxies, {"feature": feature, "auc_lost": lost}
    for step, point in enumerate(group.operating_points):
        yield tables.operating_points, {"step": step, **vars(point)}


def run_segments(connection: Connection, run_id: int) -> list[Segment]:
    stored: dict[tuple[Table, str], list[Any]] = defaultdict(list)
    for table in tables.TABLES:
        query = select(table).filter_by(run_id=run_id).order_by(*table.primary_key)
        for row in connection.execute(query):
            stored[table, "" if table is tables.segments else row.segment].append(row)

    def group(row: Any) -> Values:
        def own(table: Table) -> list[Any]:
            return [each for each in stored[table, row.segment] if each.position == row.position]

        return {
            **row._asdict(),
            "measures": {each.measure: _measure(each) for each in own(tables.group_measures)},
            "gap_shares": {
                each.feature: _estimate(each.share, each.low, each.high)
                for each in own(tables.gap_shares)
            },
            "joint_proxies": {each.feature: each.auc_lost for each in own(tables.joint_proxies)},
            "operating_points": [each._asdict() for each in own(tables.operating_points)],
        }

    def segment(row: Any) -> Values:
        return {
            **row._asdict(),
            "name": row.segment,
            "groups": [group(each) for each in stored[tables.segment_groups, row.segment]],
            "proxies": [
                (each.feature, each.strength) for each in stored[tables.proxies, row.segment]
            ],
        }

    in_order = sorted(stored[tables.segments, ""], key=lambda row: row.position)
    return [parse(Segment, segment(row)) for row in in_order]


def _measure(row: Any) -> Values:
    return {
        "estimate": _estimate(row.value, row.low, row.high),
        "rows": row.row_count,
        "gap": None if row.gap is None else _estimate(row.gap, row.gap_low, row.gap_high),
        "p_value": row.p_value,
    }


def _estimate(value: float, low: float | None, high: float | None) -> Values:
    """Version 0.1.0 gave one measure no interval."""
    return {
        "value": value,
        "low": value if low is None else low,
        "high": value if high is None else high,
    }
