"""What a run stores from the scan of its table: figures over every row, and each row's fields."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from auditor.engine.logged import UNKNOWN
from auditor.engine.monitored_rules import most_broken_first
from auditor.engine.registered import RegisteredModel
from auditor.engine.scan import TableScan
from auditor.method.performance import performance
from auditor.store.records import (
    ANOTHER_CLASS,
    BrokenRule,
    ClassPerformance,
    Period,
    Summary,
)
from auditor.store.results import FlaggedRow, Inputs, Prediction

NO_DECISION = "rejected"
_FLAGGED = ["record_id", "subject", "decision", "score", "logged_decision", "logged_score"]


def table_figures(scan: TableScan, model: RegisteredModel) -> Summary:
    counts = stored_columns(scan, model)["decision"].value_counts()
    return Summary(
        rows=len(scan.rows),
        rejected=int((~scan.accepted).sum()),
        decisions={str(name): int(count) for name, count in counts.sort_index().items()},
        period=_period(scan.rows),
        replay=scan.log.counts() if scan.log else None,
        performance=_performance(scan, model),
        rules_watched=len(scan.rules),
        rules_broken=[
            BrokenRule(r.conditions(model), model.stored.class_name(r.decision), r.met, r.broken)
            for r in most_broken_first(scan.rules)
        ],
        reference_rules=[(rule.broken, rule.met) for rule in scan.rules if rule.of_reference],
    )


def unaudited(
    scan: TableScan, model: RegisteredModel, weights: "pd.Series[float]", inputs: Iterable[Inputs]
) -> list[Prediction]:
    """What each prediction holds before its audit, for the row numbers that index `weights`."""
    rows = _plain_rows(stored_columns(scan, model).loc[weights.index].assign(weight=weights))
    for row, place in zip(rows, scan.rows.index.get_indexer(weights.index), strict=True):
        groups = {
            s.about.name: s.names[s.groups[place]] for s in scan.segments if s.groups is not None
        }
        row["segments"] = groups or None
        if row.get("decided_at"):
            row["decided_at"] = row["decided_at"].to_pydatetime(warn=False)
    return [Prediction(**row, inputs=cells) for row, cells in zip(rows, inputs, strict=True)]


def flagged_rows(
    scan: TableScan, model: RegisteredModel, affected: pd.DataFrame | None
) -> pd.DataFrame:
    """Those that break a rule, are `affected` by a shift, or are unlike the log, worst first."""
    rows = stored_columns(scan, model).reindex(columns=_FLAGGED)
    parts = [
        rows.loc[rule.breaking_rows].assign(kind="breaks_rule", rule=rule.conditions(model))
        for rule in most_broken_first(scan.rules)
    ]
    if affected is not None:
        decided = rows.loc[affected.index].fillna({"decision": NO_DECISION})
        parts.append(decided.join(affected).assign(kind="affected"))
    if log := scan.log:
        rows = rows if log.scores is None else rows.assign(score=log.scores)
        distances = (rows["score"] - rows["logged_score"]).abs().to_numpy(float, na_value=0)
        order = np.lexsort((-distances, ~log.other_decision))
        parts.append(rows.iloc[order[log.differs[order]]].assign(kind="not_replayed", rule=None))
    return pd.concat(parts) if parts else rows.iloc[:0]


def flagged_records(rows: pd.DataFrame) -> list[FlaggedRow]:
    """Of some of `flagged_rows`, which may be too many to hold as records all at once."""
    return [FlaggedRow(**row) for row in _plain_rows(rows)]


def stored_columns(scan: TableScan, model: RegisteredModel) -> pd.DataFrame:
    classes = model.stored.classes
    names = np.array([*classes, ANOTHER_CLASS, None], object)  # REJECTED picks the last.
    rows = scan.rows.drop(columns="priority").assign(decision=names[scan.decisions])
    if scan.scores is not None:
        positive = model.stored.class_index(model.policy.positive)
        scored = scan.decisions % len(classes) if positive is None else positive
        rows["score"] = scan.scores[np.arange(len(rows)), scored]
    if scan.log:
        rows["replays"] = pd.arrays.BooleanArray(~scan.log.differs, ~scan.log.compared)
    return rows


def _plain_rows(rows: pd.DataFrame) -> list[dict[str, Any]]:
    """Rows with their row numbers, and None for whatever is missing."""
    table = rows.rename_axis("row_number").reset_index().astype(object)
    return table.where(table.notna(), None).to_dict("records")  # type: ignore[return-value]


def _period(rows: pd.DataFrame) -> Period | None:
    if "decided_at" not in rows or rows["decided_at"].isna().all():
        return None
    times = pd.to_datetime(rows["decided_at"], utc=True)
    ends = (each.to_pydatetime(warn=False) for each in (times.min(), times.max()))
    return Period.in_whole_hours(*ends)


def _performance(scan: TableScan, model: RegisteredModel) -> ClassPerformance | None:
    known, classes = (scan.outcomes != UNKNOWN) & scan.accepted, model.stored.classes
    if not known.any():
        return None
    focus = model.stored.focus_class
    scores = None if scan.scores is None else scan.scores[known]
    found = performance(
        scan.outcomes[known], scan.decisions[known], len(classes), scores, classes.index(focus)
    )
    return ClassPerformance(**vars(found), focus=focus)
