"""What a run found about the groups in its whole table."""

from sqlalchemy import Boolean, Column, Table

from auditor.store.tables.base import key, link, metadata, required
from auditor.store.types import Integer, Real, Text


def _of_segment(name: str, *columns: Column[int] | Column[str] | Column[float]) -> Table:
    owner = link("run_id", "runs", primary_key=True)
    return Table(name, metadata, owner, key("segment", Text), *columns)


segments = _of_segment(
    "segments",
    required("position", Integer),
    required("title", Text),
    required("protected", Boolean),
    required("counted", Text),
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
)

proxies = _of_segment(
    "proxies", key("position", Integer), required("feature", Text), required("strength", Real)
)
