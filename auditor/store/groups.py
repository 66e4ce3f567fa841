"""The groups in a run's whole table, with a row for each of their measures."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, Row, Table, select

from auditor.method.intervals import Estimate
from auditor.store import chain
from auditor.store.documents import GROUPS
from auditor.store.rows import Values, insert_rows, parse, values_of
from auditor.store.tables.groups import group_measures, proxies, segment_groups, segments


@dataclass(frozen=True)
class Group:
    """Each field that is no column of `segment_groups` is a measure."""

    name: str
    key: str
    """The name that it keeps from run to run, such as "band 1 of 4"."""
    row_count: int
    too_small: bool
    favourable_rate: Estimate
    rate_ratio: Estimate | None = None
    """Its rate over that of the highest group; None for that group and for small ones."""
    false_positive_rate: float | None = None
    """Of the rows whose outcome was favourable, the share that the decision did not favour."""


class Proxy(NamedTuple):
    """An input, and how closely it goes with a segment, from 0 to 1."""

    feature: str
    strength: float


@dataclass(frozen=True)
class Segment:
    name: str
    title: str
    protected: bool
    counted: str
    """The decision that counts as favourable."""
    groups: list[Group]
    """The largest first."""
    proxies: list[Proxy]
    """The closest first."""


def insert_segments(connection: Connection, run_id: int, found: Sequence[Segment]) -> None:
    rows: dict[Table, list[Values]] = defaultdict(list)
    for position, segment in enumerate(found):
        owner = {"run_id": run_id, "segment": segment.name}
        rows[segments].append(values_of(segment, segments) | owner | {"position": position})
        for n, proxy in enumerate(segment.proxies):
            rows[proxies].append(proxy._asdict() | owner | {"position": n})
        for n, group in enumerate(segment.groups):
            own = owner | {"position": n}
            rows[segment_groups].append(values_of(group, segment_groups) | own)
            rows[group_measures] += [own | measure for measure in _measures(group)]
    for table, values in rows.items():
        insert_rows(connection, table, values)
    chain.seal(connection, GROUPS, [run_id], run_id)


def _measures(group: Group) -> list[Values]:
    return [
        {"measure": name, "low": None, "high": None}
        | (vars(value) if isinstance(value, Estimate) else {"value": value})
        for name, value in vars(group).items()
        if name not in segment_groups.c and value is not None
    ]


def run_segments(connection: Connection, run_id: int) -> list[Segment]:
    def read(table: Table) -> Sequence[Row[*tuple[object, ...]]]:
        query = select(table).filter_by(run_id=run_id).order_by(table.c.position)
        return connection.execute(query).all()

    found: dict[str, Values] = {
        row.segment: row._asdict() | {"name": row.segment, "groups": [], "proxies": []}
        for row in read(segments)
    }
    groups = {(row.segment, row.position): row._asdict() for row in read(segment_groups)}
    for row in read(group_measures):
        measure = row.value if row.low is None else row._asdict()
        groups.get((row.segment, row.position), {})[row.measure] = measure
    for name, segment in found.items():
        segment["groups"] = [group for (owner, _), group in groups.items() if owner == name]
    for row in read(proxies):
        if row.segment in found:
            found[row.segment]["proxies"].append((row.feature, row.strength))
    return [parse(Segment, each) for each in found.values()]
