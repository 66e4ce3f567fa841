"""The few columns of kept decisions that outcomes need, read without their inputs."""

from collections.abc import Collection

import pandas as pd
from sqlalchemy import Connection, Text, func, type_coerce

from auditor.store.decisions import KEPT, has_id_among, merged, of_model
from auditor.store.history.clauses import Day
from auditor.store.history.decisions import decided_on, of_decisions
from auditor.store.history.filters import Filters
from auditor.store.rows import frame
from auditor.store.tables.decisions import decisions

_ROWS_AT_A_TIME = 20_000
_CANDIDATES = KEPT.with_only_columns(
    decisions.c.id.label("decision_id"),
    decisions.c.record_id,
    merged["decided_at"].label("kept_time"),
    merged["outcome"].label("kept_outcome"),
)
_DAY = Day(decided_on).label("day")


def with_record_ids(connection: Connection, name: str, ids: Collection[str]) -> pd.DataFrame:
    """And some whose ids are only near. A row number is no id: it is anyone's."""
    own = _CANDIDATES.where(of_model(name), ~decisions.c.numbered)
    return frame(connection, own.where(has_id_among(connection, ids)))


def with_decision_ids(connection: Connection, name: str, ids: Collection[int]) -> pd.DataFrame:
    return frame(connection, _CANDIDATES.where(of_model(name), decisions.c.id.in_(ids)))


def known_outcomes(connection: Connection, filters: Filters) -> pd.DataFrame:
    """`segments` is left as JSON, since few rows differ in it."""
    facts = (merged[name] for name in ("id", "decision", "score", "outcome"))
    segments = type_coerce(merged["segments"], Text).label("segments")
    query = of_decisions(filters, *facts, _DAY, segments)
    query = query.where(merged["outcome"].is_not(None))
    result = connection.execute(query.execution_options(yield_per=_ROWS_AT_A_TIME))
    names = list(result.keys())
    parts = [pd.DataFrame(list(map(tuple, rows)), columns=names) for rows in result.partitions()]
    table = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame(columns=names)
    return table.astype({"score": float})


def decision_counts(connection: Connection, filters: Filters) -> pd.DataFrame:
    """By `day` and `decision`, with or without an outcome."""
    query = of_decisions(filters, _DAY, merged["decision"], func.count().label("count"))
    return frame(connection, query.group_by(_DAY, merged["decision"]))
