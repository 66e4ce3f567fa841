"""Adding outcomes that arrived later to the kept decisions, with an account of every row."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd
from more_itertools import chunked

from auditor.analysis import outcomes as analysis
from auditor.data.columns import Column, label_column
from auditor.data.names import record_column
from auditor.data.readers import Table, header, read_table
from auditor.engine.kept_figures import keep_figures
from auditor.engine.logged import UNKNOWN, class_indices
from auditor.engine.record_ids import plain_ids
from auditor.engine.track_record import track_record
from auditor.errors import TableError
from auditor.settings import OutcomeColumns
from auditor.store import decisions, models, outcomes
from auditor.store.batches import BATCH_ROWS
from auditor.store.database import Connection, Database
from auditor.store.identity import SAME_TIME
from auditor.store.records import Finding, StoredModel
from auditor.wording import counted, listed


@dataclass(frozen=True)
class OutcomeCounts:
    """Each offered row counts once."""

    matched: int = 0
    """Its decision had no outcome."""
    changed: int = 0
    """It replaces another outcome."""
    already_known: int = 0
    unknown: int = 0
    """No such decision is kept. It may have been erased, and nothing of the row is stored."""
    ambiguous: int = 0
    """It fits several decisions, and is given to none."""
    blank: int = 0

    @classmethod
    def of(cls, statuses: "pd.Series[str]") -> "OutcomeCounts":
        return cls(**{name.replace(" ", "_"): n for name, n in Counter(statuses).items()})

    def __str__(self) -> str:
        return ", ".join(f"{n:,} {name.replace('_', ' ')}" for name, n in vars(self).items() if n)


def add_outcomes(
    database: Database,
    model: StoredModel,
    table: Table,
    columns: OutcomeColumns,
    may_change: bool = True,
) -> pd.DataFrame:
    """Each row's `id` and `status`. Nothing is stored unless the whole table can be used."""
    rows = _read(table, model, columns)
    with database.reading() as connection:
        pairs = _pairs(connection, model.name, rows[rows["outcome"] != UNKNOWN], columns)
    several = pairs["row"].duplicated(keep=False)
    found = pairs[~several].set_index("row").sort_index()
    _refuse_contradictions(found)
    kept = class_indices(found["kept_outcome"], model)
    is_known = (kept == found["outcome"]) | found["decision_id"].duplicated()
    if not may_change:
        is_known |= found["kept_outcome"].notna()
    status = np.where(rows["outcome"] == UNKNOWN, "blank", "unknown").astype(object)
    status[pairs["row"][several].to_numpy(int)] = "ambiguous"
    status[found.index.to_numpy(int)] = np.select(
        [is_known, found["kept_outcome"].isna()], ["already known", "matched"], "changed"
    )
    news = found[~is_known].sort_values("decision_id")
    names = map(model.class_name, news["outcome"])
    for page in chunked(zip(news["decision_id"].tolist(), names, strict=True), BATCH_ROWS):
        with database.writing() as connection:
            decisions.add_outcomes(connection, dict(page))
    return pd.DataFrame({"id": rows["id"], "status": status})


def _read(table: Table, model: StoredModel, columns: OutcomeColumns) -> pd.DataFrame:
    named = columns.decision_id or columns.id
    roles = {
        "id": label_column(named or record_column(header(table), model.roles.id, "outcomes")),
        "outcome": label_column(columns.outcome or model.roles.target or "outcome"),
    }
    if columns.decided_at:
        roles["time"] = Column(name=columns.decided_at, kind="timestamp")
    given = read_table(table, list(roles.values()), rest=False, notation=columns.notation)
    rows = pd.DataFrame({role: given[column.name] for role, column in roles.items()})
    classes = class_indices(rows["outcome"], model)
    if (foreign := (classes == UNKNOWN) & rows["outcome"].notna()).any():
        raise TableError(
            f"The outcome in row {foreign.idxmax()} (counting from 0) is none of the model's "
            f"classes: {listed(model.classes)}."
        )
    return rows.assign(id=plain_ids(rows["id"]), outcome=classes)


def _pairs(
    connection: Connection, name: str, rows: pd.DataFrame, columns: OutcomeColumns
) -> pd.DataFrame:
    """Each `row`, beside each decision that it fits."""
    ids = rows["id"].dropna().drop_duplicates()
    if columns.decision_id:
        numbers = map(int, ids[ids.str.fullmatch("[0-9]{1,18}")])
        pages = [*chunked(numbers, BATCH_ROWS)] or [[]]
        kept = pd.concat(outcomes.with_decision_ids(connection, name, page) for page in pages)
    else:
        sliced = [*chunked(ids.sort_values().tolist(), BATCH_ROWS)] or [[]]
        kept = pd.concat(outcomes.with_record_ids(connection, name, page) for page in sliced)
    kept = kept.drop_duplicates("decision_id")
    kept["id"] = plain_ids(kept["decision_id" if columns.decision_id else "record_id"])
    pairs = rows.reset_index(names="row").merge(kept, on="id")
    if "time" not in pairs:
        return pairs
    given, own = (pd.to_datetime(pairs[each], utc=True) for each in ("time", "kept_time"))
    on_that_day = given == own.dt.normalize()
    return pairs[given.isna() | own.isna() | on_that_day | ((given - own).abs() < SAME_TIME)]


def _refuse_contradictions(found: pd.DataFrame) -> None:
    distinct = found.drop_duplicates(["decision_id", "outcome"])["decision_id"]
    if len(twice := distinct[distinct.duplicated()]):
        first, second = distinct.index[distinct == twice.iloc[0]][:2]
        raise TableError(
            f"Rows {first} and {second} (counting from 0) give one decision different outcomes; "
            "keep one of them, or name a column of times with --decided-at."
        )


def fall_findings(database: Database, name: str) -> list[Finding]:
    """Of every version, since outcomes outlast the one that decided."""
    keep_figures(database, name)
    with database.reading() as connection:
        records = [track_record(connection, each) for each in models.list_models(connection, name)]
    return [finding for record in records if record for finding in analysis.findings(record)]


def account(counts: OutcomeCounts) -> Iterator[Finding]:
    if counts.ambiguous:
        yield Finding(
            analysis.OUTCOMES_UNMATCHED,
            "ambiguous",
            "medium",
            f"{counted(counts.ambiguous, 'outcome fits', 'outcomes fit')} several decisions",
            "They were not added. To say which decision is meant, name a column of its time with "
            "--decided-at, or of its number in `auditor history decisions` with --decision-id.",
        )
    elif counts.unknown and not (counts.matched or counts.changed or counts.already_known):
        yield Finding(
            analysis.OUTCOMES_UNMATCHED,
            "unknown",
            "medium",
            "No outcome fits a kept decision",
            "Check the column of ids. Decisions that were kept without ids need --decision-id.",
        )
    yield Finding(
        "outcomes_added",
        "",
        "note",
        f"{counted(counts.matched + counts.changed, 'outcome was', 'outcomes were')} added",
        f"Rows offered: {counts}.",
        dict(vars(counts)),
    )
