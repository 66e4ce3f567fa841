"""From a query's result to what callers get."""

from collections.abc import Collection
from dataclasses import fields
from typing import TYPE_CHECKING, Any, TypeVar

from sqlalchemy import Column, ColumnElement, Connection, Select, Table, func, select

from auditor.store.records import Fields
from auditor.store.types import Real

if TYPE_CHECKING:
    import pandas as pd

Record = TypeVar("Record")


def rows(connection: Connection, query: Select[Any]) -> list[Fields]:
    return [dict(row) for row in connection.execute(query).mappings()]


def select_record(shape: type[Any], table: Table) -> Select[Any]:
    """The columns of `table` that the dataclass `shape` has fields for."""
    return select(*(_as_read(table.c[each.name]) for each in fields(shape)))


def _as_read(column: Column[Any]) -> ColumnElement[Any]:
    """A sealed row cannot be filled in, so a column that came later may say what its NULL means."""
    if "null_means" in column.info:
        return func.coalesce(column, column.info["null_means"]).label(column.name)
    return column


def records(connection: Connection, shape: type[Record], query: Select[Any]) -> list[Record]:
    return [shape(**row) for row in connection.execute(query).mappings()]


def all_but(table: Table, names: Collection[str]) -> list[Any]:
    return [column for column in table.c if column.name not in names]


def frame(connection: Connection, query: Select[Any]) -> "pd.DataFrame":
    """A column of figures is float, with NaN for NULL, even where it holds nothing else."""
    import pandas as pd

    result = connection.execute(query)
    table = pd.DataFrame(list(map(tuple, result)), columns=list(result.keys()))
    figures = [name for name, c in query.selected_columns.items() if isinstance(c.type, Real)]
    return table.astype(dict.fromkeys(figures, float))
