"""Adding outcomes that arrived later, and asking how each version has done."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from itertools import islice
from typing import Any

import pandas as pd

from auditor.analysis.outcomes import PeriodFigures, TrackRecord
from auditor.data.provenance import library_versions
from auditor.data.readers import Table
from auditor.display import Shown
from auditor.engine.late_outcomes import OutcomeCounts, account, add_outcomes, fall_findings
from auditor.engine.track_record import track_record
from auditor.method import VERSION
from auditor.method.groups.results import FALSE_NEGATIVES, FALSE_POSITIVES
from auditor.method.outcomes import ACCURACY, AUC, BASE_RATE
from auditor.notation import DecimalMark
from auditor.settings import OutcomeColumns, Settings
from auditor.store import chain, models, runs
from auditor.store.database import Connection, open_database
from auditor.store.engine import Location
from auditor.store.history.filters import Filters
from auditor.store.history.questions import PERFORMANCE, QueryResult, Row
from auditor.store.records import Finding, NewRun, Summary, exit_status
from auditor.validation import validated

_MEASURES = (BASE_RATE, ACCURACY, FALSE_POSITIVES, FALSE_NEGATIVES, AUC)
_ENDS = {"": "value", "_low": "low", "_high": "high"}
_COLUMNS: dict[str, str | None] = {
    **dict.fromkeys(["model", "version", "source", "period", "segment", "group_name"]),
    **dict.fromkeys(["decisions", "outcomes"], "Int64"),
    **dict.fromkeys([name + end for name in _MEASURES for end in _ENDS], "float64"),
    **dict.fromkeys(["gini", "ks"], "float64"),
    "worse": None,
}


@dataclass(frozen=True)
class OutcomesResult(Shown):
    counts: OutcomeCounts
    findings: list[Finding]
    rows: pd.DataFrame = field(repr=False)
    """Each offered row's `id` and `status`."""
    run_id: int | None
    """The run that holds the findings. None if nothing was added, and so nothing stored."""
    head: str | None

    @property
    def exit_status(self) -> int:
        return exit_status(self.findings)

    def to_dict(self) -> dict[str, Any]:
        found = [asdict(each) for each in self.findings]
        stored = {"run_id": self.run_id, "head": self.head}
        return {"counts": asdict(self.counts), "findings": found, **stored}

    def _shown(self) -> dict[str, object]:
        return {"Rows": str(self.counts), "Findings": [each.headline for each in self.findings]}


def outcomes(
    model: str,
    table: Table,
    *,
    id: str | None = None,
    outcome: str | None = None,
    decided_at: str | None = None,
    decision_id: str | None = None,
    decimal: DecimalMark | None = None,
    date_format: str | None = None,
    db: Location = None,
) -> OutcomesResult:
    """Add outcomes to the kept decisions of any version, and check whether performance fell.

    Parameters
    ----------
    table
        A record id and an outcome, which is one of the model's classes, in each row.
    id, outcome
        Those columns, where this table names them otherwise than the reference.
    decided_at, decision_id
        To tell apart decisions that share an id: a column of their times or dates, or of their
        numbers in `history("decisions")`.
    model, decimal, date_format, db
        See `help(auditor)`.

    Returns
    -------
    OutcomesResult
        The `counts` of rows by what became of them, each row's status in `rows`, and `findings`.

    Examples
    --------
    >>> auditor.outcomes("lender", new.head(3).assign(outcome="approved")).counts.unknown
    0
    """
    given = {"id": id, "outcome": outcome, "decided_at": decided_at, "decision_id": decision_id}
    notation = {"decimal": decimal, "date_format": date_format}
    columns = validated(OutcomeColumns, given | notation, "the options")
    with open_database(db) as database:
        with database.reading() as connection:
            stored = models.find_model(connection, model)
        rows = add_outcomes(database, stored, table, columns)
        counts = OutcomeCounts.of(rows["status"])
        found = [*fall_findings(database, stored.name), *account(counts)]
        if not (counts.matched or counts.changed):
            return OutcomesResult(counts, found, rows, None, None)
        libraries = library_versions()
        new = NewRun(stored.id, "outcomes", Settings(), [], 0, Summary(0), libraries, VERSION, None)
        with database.writing() as connection:
            run = runs.finish_run(connection, runs.insert_run(connection, new), found)
            found, head = runs.run_findings(connection, run), chain.run_head(connection, run.id)
    return OutcomesResult(counts, found, rows, run.id, head)


def performance(connection: Connection, filters: Filters) -> QueryResult:
    """The answer to the one question of the history that is computed, and not a query."""
    assert filters.by != "version"
    records = [
        record
        for each in models.list_models(connection, filters.model_name)
        if filters.model_version in (None, each.version)
        and (record := track_record(connection, each, filters.by, filters.since, filters.until))
    ]
    note = None
    if any(each.only for each in records):
        note = "Where one decision seldom has an outcome, only the other is measured."
    rows: Iterator[Row] = (_row(each, line) for each in records for line in each.lines)
    return QueryResult(PERFORMANCE, _COLUMNS, islice(rows, filters.offset, filters.end), note)


def _row(record: TrackRecord, line: PeriodFigures) -> Row:
    figures = line.figures
    return {
        "model": record.model.name,
        "version": record.model.version,
        "source": record.step if line.period else "reference",
        "period": line.period,
        "segment": line.group and line.group.segment,
        "group_name": line.group and line.group.name,
        "decisions": line.decisions,
        "outcomes": figures.rows,
        **{
            name + suffix: getattr(figures.measures.get(name), end, None)
            for name in _MEASURES
            for suffix, end in _ENDS.items()
        },
        "gini": figures.gini,
        "ks": figures.ks,
        "worse": ", ".join(record.fell(line)) or None,
    }
