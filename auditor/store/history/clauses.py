"""The pieces from which the queries are put together. A filter that is None adds no clause."""

from typing import Any

from sqlalchemy import ColumnElement, Date, Select, select
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from auditor.store.audits import what_if
from auditor.store.history.filters import Filters
from auditor.store.ids import same_id
from auditor.store.tables.catalogue import models, runs
from auditor.store.tables.history import dated_at, is_sample, run_history
from auditor.store.tables.results import predictions
from auditor.store.types import Text

Query = Select[*tuple[Any, ...]]
Clauses = list[ColumnElement[bool]]

MODEL = (models.c.name.label("model"), models.c.version)


def equal(column: ColumnElement[Any], value: object) -> Clauses:
    return [] if value is None else [column == value]


def has_id(column: ColumnElement[Any], value: object) -> Clauses:
    return [] if value is None else [same_id(column, value)]


def at_least(column: ColumnElement[Any], bound: object) -> Clauses:
    return [] if bound is None else [column >= bound]


def at_most(column: ColumnElement[Any], bound: object) -> Clauses:
    return [] if bound is None else [column <= bound]


def of_predictions(filters: Filters, *columns: Any) -> Query:
    """`columns` of the predictions that pass the filters, which are joined to their models."""
    return (
        select(*columns)
        .select_from(predictions.join(runs).join(models))
        .where(
            *equal(Unindexed(models.c.name), filters.model_name),
            *equal(models.c.version, filters.model_version),
            *equal(predictions.c.run_id, filters.run),
            *has_id(predictions.c.record_id, filters.record),
            *has_id(predictions.c.subject, filters.subject),
            *equal(predictions.c.decision, filters.decision),
            *at_least(dated_at, filters.since),
            *at_most(dated_at, filters.until),
            *([what_if] if filters.what_if else []),
        )
    )


def of_runs(filters: Filters, *columns: Any) -> Query:
    """`columns` of the runs that pass the filters. A run is in each period that it overlaps."""
    return (
        select(*columns)
        .select_from(run_history)
        .where(
            *equal(run_history.c.model, filters.model_name),
            *equal(run_history.c.version, filters.model_version),
            *equal(run_history.c.run_id, filters.run),
            *at_least(run_history.c.last_dated_at, filters.since),
            *at_most(run_history.c.first_dated_at, filters.until),
            *([is_sample] if filters.sampled else []),
        )
    )


class Unindexed(FunctionElement[str]):
    """A column by which SQLite must not start its search.

    Having no statistics, it supposes that a model has few predictions, and would sort them all
    instead of reading the latest from the index.
    """

    type, inherit_cache = Text(), True


@compiles(Unindexed)
def _unindexed(element: Unindexed, compiler: SQLCompiler, **options: Any) -> str:
    sign = "+" if compiler.dialect.name == "sqlite" else ""
    return sign + compiler.process(element.clauses, **options)


class Monday(FunctionElement[Any]):
    """The first day of a time's week, in UTC."""

    type, inherit_cache = Date(), True


@compiles(Monday, "sqlite")
def _sqlite_monday(element: Monday, compiler: SQLCompiler, **options: Any) -> str:
    # Given the time as well, SQLite rounds a day's last instant up to the next day.
    day = f"substr({compiler.process(element.clauses, **options)}, 1, 10)"
    return f"date({day}, 'weekday 0', '-6 days')"


@compiles(Monday, "postgresql")
def _postgres_monday(element: Monday, compiler: SQLCompiler, **options: Any) -> str:
    time = compiler.process(element.clauses, **options)
    return f"date_trunc('week', {time} AT TIME ZONE 'UTC')::date"


class Day(FunctionElement[Any]):
    """A time's date, in UTC."""

    type, inherit_cache = Date(), True


@compiles(Day, "sqlite")
def _sqlite_day(element: Day, compiler: SQLCompiler, **options: Any) -> str:
    return f"substr({compiler.process(element.clauses, **options)}, 1, 10)"


@compiles(Day, "postgresql")
def _postgres_day(element: Day, compiler: SQLCompiler, **options: Any) -> str:
    return f"({compiler.process(element.clauses, **options)} AT TIME ZONE 'UTC')::date"
