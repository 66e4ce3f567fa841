"""Queries built around a job's own, in SQL that is common to the databases that it may read."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import make_url
from sqlalchemy.dialects import registry

Statement = tuple[str, dict[str, Any]]
"""SQL, and the parameters that it adds to those of the job's query."""


def no_rows(sql: str) -> str:
    return f"SELECT * FROM {_subquery(sql)} WHERE 1 = 0"


def counts_before(url: str, sql: str, column: str, ends: Sequence[Any]) -> Statement:
    """One row: for each of `ends`, how many of the query's rows have less than that in `column`."""
    name, marks = _quoted(url, column), {f"end_{n}": end for n, end in enumerate(ends)}
    counts = ", ".join(f"COUNT(CASE WHEN {name} < :{each} THEN 1 END) AS {each}" for each in marks)
    return f"SELECT {counts} FROM {_subquery(sql)}", marks


def without(url: str, sql: str, column: str, spans: Sequence[tuple[Any, Any]]) -> Statement:
    """The query's rows, less those from the start to just before the end of each span."""
    name, conditions = _quoted(url, column), []
    marks: dict[str, Any] = {}
    for n, (start, end) in enumerate(spans):
        conditions.append(f"({name} < :start_{n} OR {name} >= :end_{n})")
        marks |= {f"start_{n}": start, f"end_{n}": end}
    return f"SELECT * FROM {_subquery(sql)} WHERE {' AND '.join(conditions)}", marks


def _subquery(sql: str) -> str:
    """On lines of its own, since it may end in a comment."""
    return f"(\n{sql.strip().removesuffix(';')}\n) offered"


def _quoted(url: str, name: str) -> str:
    backend = make_url(url).drivername.replace("+", ".")
    dialect = registry.load("postgresql" if backend == "postgres" else backend)()
    return str(dialect.identifier_preparer.quote(name))
