"""The questions by name, the filters that each takes, and the reading of their answers."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from sqlalchemy import Connection, func, literal, select

from auditor.errors import NotFoundError
from auditor.store.history import decisions, listings, reasons, runs, summaries
from auditor.store.history.clauses import Query
from auditor.store.history.filters import Filters
from auditor.store.tables.results import predictions
from auditor.store.types import Real, Timestamp
from auditor.wording import counted, listed

Row = dict[str, Any]
"""By column, since each question has its own."""

DECISIONS, EVERYTHING, PERFORMANCE = "decisions", "everything", "performance"
ROWS_AT_A_TIME = 2000
OLD_ROWS_PER_RULE = 20
MOST_COUNTED = 1_000_000
"""An audit has hundreds of details, so counting them all could take many seconds."""

_OF_RUNS = frozenset({"model", "run", "since", "until", "limit", "offset"})
_OF_RECORDS = _OF_RUNS | {"record", "subject", "decision"}
_OF_AUDITS = _OF_RECORDS | {"what_if"}
_BOUNDS = {"principal", "side", "min_influence", "min_sufficiency", "min_necessity", "min_effect"}


@dataclass(frozen=True)
class Question:
    takes: frozenset[str]
    query: Callable[[Filters], Query] | None
    """None where one query is not enough."""


# Filters that are given without a question go to the first that takes them all.
QUESTIONS = {
    "predictions": Question(_OF_AUDITS | {"failed", "unseen"}, listings.latest_predictions),
    DECISIONS: Question(_OF_RECORDS, decisions.latest_decisions),
    "scores": Question(_OF_AUDITS | {"feature", "value"} | _BOUNDS, listings.feature_scores),
    "trend": Question(_OF_AUDITS | {"feature", "by"}, summaries.trend),
    "agreement": Question(_OF_AUDITS | {"explainer", "against"}, listings.least_agreement),
    "explanations": Question(_OF_AUDITS | {"explainer", "feature"}, listings.explanations),
    "reasons": Question(_OF_AUDITS | {"feature", "reason", "verdict"}, reasons.reasons_sent),
    "rules": Question(_OF_AUDITS | {"feature", "value", "unreliable"}, summaries.rules_seen),
    "not-replayed": Question(_OF_RECORDS, runs.not_replayed),
    "breaks-rule": Question(_OF_RECORDS, runs.breaking_rules),
    "affected": Question(_OF_RECORDS | {"feature"}, runs.affected),
    "concerned": Question(_OF_RECORDS | {"finding"}, runs.concerned),
    "flipped": Question(_OF_RECORDS | {"kept_by"}, runs.flipped),
    "findings": Question(_OF_RUNS | {"severity", "open"}, runs.latest_findings),
    "runs": Question(_OF_RUNS | {"sampled"}, runs.latest_runs),
    "in-force": Question(_OF_RUNS - {"run"}, runs.in_force),
    PERFORMANCE: Question(_OF_RUNS - {"run"} | {"by"}, None),
    EVERYTHING: Question(_OF_RECORDS, None),
}


@dataclass(frozen=True)
class QueryResult:
    question: str
    columns: dict[str, str | None]
    """Each name, with its pandas dtype where the values alone may not show it."""
    rows: Iterator[Row]
    """Read as they are asked for, so they last no longer than the connection."""
    note: str | None = None
    """What the rows leave out, though the filters ask for it."""


def answer(connection: Connection, question: str, filters: Filters) -> QueryResult:
    if (build := QUESTIONS[question].query) is None:
        return _everything(connection, filters)
    query = build(filters).limit(filters.limit).offset(filters.offset or None)
    rows = _rows(connection, question, query, filters.limit)
    return QueryResult(question, _columns(query), rows, _note(connection, question, filters))


def decision_page(connection: Connection, filters: Filters) -> tuple[list[Row], int]:
    """With the count of all."""
    query, total = decisions.page(connection, filters)
    return list(_rows(connection, DECISIONS, query, filters.limit)), total


def count(connection: Connection, question: str, filters: Filters) -> int | None:
    """How many rows the whole answer has. None for more than `MOST_COUNTED` details of audits."""
    if question == "reasons":
        return reasons.count(connection, filters)
    build = QUESTIONS[question].query
    assert build is not None
    rows = build(filters).with_only_columns(literal(1))
    capped = rows.order_by(None).limit(MOST_COUNTED + 1).subquery()
    found = connection.scalar(select(func.count()).select_from(capped)) or 0
    return found if found <= MOST_COUNTED else None


def prediction_at(connection: Connection, run_id: int, row_number: int) -> int:
    """The id of the prediction that a row of an answer is about."""
    own = select(predictions.c.id).filter_by(run_id=run_id, row_number=row_number)
    if (found := connection.scalar(own)) is None:
        raise NotFoundError(f"Run {run_id} holds no prediction for row {row_number}.")
    return int(found)


def _note(connection: Connection, question: str, filters: Filters) -> str | None:
    if question == "breaks-rule":
        return _unstored_breaks(connection, filters)
    if question in ("concerned", "flipped"):
        return _unkept_rows(connection, filters)
    if question == "trend":
        return _uncounted_what_ifs(connection, filters)
    if question == "agreement" and filters.against in (None, "influence"):
        return _unmeasured_influence(connection, filters, "ask --against sufficiency")
    if filters.given & {"side", "min_influence"}:
        return _unmeasured_influence(connection, filters, "ask by --min-effect")
    if question in ("predictions", "scores") and filters.given & {"record", "subject"}:
        return _unaudited(connection, filters)
    return None


def _uncounted_what_ifs(connection: Connection, filters: Filters) -> str | None:
    if filters.what_if or not connection.scalar(summaries.any_what_if(filters)):
        return None
    return "Audits by a version that did not make the decision are left out; ask with --what-if."


def _unaudited(connection: Connection, filters: Filters) -> str | None:
    if not (left_out := decisions.unaudited_count(connection, filters)):
        return None
    return (
        f"This leaves out {counted(left_out, 'kept decision')} with no audit: see `auditor history "
        "decisions`, and audit with `auditor run NAME --only ID`."
    )


def _unstored_breaks(connection: Connection, filters: Filters) -> str | None:
    cut = [
        str(run_id)
        for run_id, summary in connection.execute(runs.old_summaries(filters))
        if any(rule["broken"] > OLD_ROWS_PER_RULE for rule in summary.get("rules_broken", ()))
    ]
    if not cut:
        return None
    return (
        f"Version 0.1.0 stored only the first {OLD_ROWS_PER_RULE} rows that break each rule, so "
        f"some are missing from {'runs' if cut[1:] else 'run'} {listed(cut)}."
    )


def _unkept_rows(connection: Connection, filters: Filters) -> str | None:
    found = connection.execute(runs.listing_settings(filters))
    if not (cut := [str(run_id) for run_id, own in found if own.get("keep") == "sample"]):
        return None
    whose = f"{'runs' if cut[1:] else 'run'} {listed(cut, 5)}"
    return f"Only the sample was kept in {whose}, so this leaves out all the other rows there."


def _unmeasured_influence(connection: Connection, filters: Filters, advice: str) -> str | None:
    old = list(map(str, connection.scalars(runs.without_influence(filters))))
    if not old:
        return None
    return (
        f"Method 1 did not measure influence, so this leaves out {'runs' if old[1:] else 'run'} "
        f"{listed(old)}; {advice} there."
    )


def _everything(connection: Connection, filters: Filters) -> QueryResult:
    """One table after another. Each row names its `part`, and has that part's columns."""
    parts = {DECISIONS: decisions.latest_decisions(filters), **dict(listings.all_details(filters))}
    parts |= {
        "letters": reasons.of_letters(filters),
        "not-replayed": runs.not_replayed(filters),
        "breaks-rule": runs.breaking_rules(filters),
        "affected": runs.affected(filters),
        "concerned": runs.concerned(filters),
        "flipped": runs.flipped(filters),
    }
    columns: dict[str, str | None] = {"part": None}
    for query in parts.values():
        columns |= _columns(query)
    rows = (
        {"part": part, **row}
        for part, query in parts.items()
        for row in _rows(connection, part, query, ROWS_AT_A_TIME)
    )
    return QueryResult(EVERYTHING, columns, islice(rows, filters.offset, filters.end))


def _columns(query: Query) -> dict[str, str | None]:
    dtypes: dict[type, str] = {Real: "float64", Timestamp: "datetime64[us, UTC]"}
    shown = {name: each for name, each in query.selected_columns.items() if name != "model_id"}
    return {name: dtypes.get(type(each.type)) for name, each in shown.items()}


def _rows(connection: Connection, question: str, query: Query, limit: int | None) -> Iterator[Row]:
    # A cursor keeps Postgres from working in parallel, so only what may be long gets one.
    long = "record_id" in query.selected_columns and (limit is None or limit > ROWS_AT_A_TIME)
    result = connection.execute(
        query.execution_options(yield_per=ROWS_AT_A_TIME) if long else query
    )
    names = list(result.keys())
    rows = (dict(zip(names, row, strict=True)) for row in result)
    return decisions.with_inputs(connection, rows) if question == DECISIONS else rows
