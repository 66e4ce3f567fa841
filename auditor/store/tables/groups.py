"""What a run found about the groups in its whole table."""

from typing import Any

from sqlalchemy import Boolean, Column, Table

from auditor.store.tables.base import key, link, metadata, required
from auditor.store.types import Integer, Json, Real, Text


def _of_segment(name: str, *columns: Column[Any]) -> Table:
    owner = link("run_id", "runs", primary_key=True)
    return Table(name, metadata, owner, key("segment", Text), *columns)


segments = _of_segment(
    "segments",
    required("position", Integer),
    required("title", Text),
    required("protected", Boolean),
    required("decision", Text),
    required("other", Text),
    required("adverse", Boolean),
    Column("control", Integer),
    Column("estimated", Boolean),
    Column("parts", Json),
)

# A group is known by its position, since its name may be too long for an index.
segment_groups = _of_segment(
    "segment_groups",
    key("position", Integer),
    required("name", Text),
    required("key", Text),
    required("row_count", Integer),
    required("too_small", Boolean),
)

group_measures = _of_segment(
    "group_measures",
    key("position", Integer),
    key("measure", Text),
    required("value", Real),
    Column("low", Real),
    Column("high", Real),
    Column("row_count", Integer),
    *(Column(name, Real) for name in ("gap", "gap_low", "gap_high", "p_value")),
)

gap_shares = _of_segment(
    "gap_shares",
    key("position", Integer),
    key("feature", Text),
    *(required(name, Real) for name in ("share", "low", "high")),
)

joint_proxies = _of_segment(
    "joint_proxies", key("position", Integer), key("feature", Text), required("auc_lost", Real)
)

operating_points = _of_segment(
    "operating_points",
    key("position", Integer),
    key("step", Integer),
    Column("threshold", Real),
    required("adverse_rate", Real),
    required("ratio", Real),
    Column("accuracy", Real),
)

proxies = _of_segment(
    "proxies", key("position", Integer), required("feature", Text), required("strength", Real)
)

TABLES = (
    *(segments, segment_groups, group_measures, proxies),
    *(gap_shares, joint_proxies, operating_points),
)
