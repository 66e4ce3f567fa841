"""From records to the rows of tables, and back."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import fields
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from sqlalchemy import (
    Column,
    ColumnElement,
    Connection,
    LargeBinary,
    Select,
    Table,
    func,
    insert,
    select,
)

from auditor.errors import StoreError
from auditor.store.types import DAMAGED, Real

if TYPE_CHECKING:
    import pandas as pd
    from pydantic import TypeAdapter

Record = TypeVar("Record")

Values = dict[str, Any]
"""A row on its way to or from SQL, by column name. It stays inside the store."""


def values_of(record: object, table: Table) -> Values:
    """The fields of a dataclass for which `table` has columns."""
    return {name: value for name, value in vars(record).items() if name in table.c}


def insert_rows(connection: Connection, table: Table, rows: Sequence[Values]) -> None:
    if rows:
        connection.execute(insert(table), rows)


def insert_many(connection: Connection, table: Table, rows: Sequence[Values]) -> None:
    """As `insert_rows`, but faster, for rows that have a value for every column."""
    insert_columns(connection, table, ([row[each.name] for row in rows] for each in table.c))


def insert_columns(connection: Connection, table: Table, columns: Iterable[Sequence[Any]]) -> None:
    """The same for the cells of each column in turn."""
    dialect, converted = connection.dialect, []
    for column, cells in zip(table.c, columns, strict=True):
        convert = column.type.dialect_impl(dialect).bind_processor(dialect)
        converted.append(
            map(convert, cells) if convert and not isinstance(column.type, LargeBinary) else cells
        )
    stored = list(zip(*converted, strict=True))
    if dialect.name == "sqlite":
        connection.exec_driver_sql(str(insert(table).compile(dialect=dialect)), stored)
        return
    names = ", ".join(map(dialect.identifier_preparer.quote, table.c.keys()))
    cursor: Any = connection.connection.cursor()
    with cursor, cursor.copy(f"COPY {table.name} ({names}) FROM STDIN") as copy:
        for row in stored:
            copy.write_row(row)


def select_record(shape: type[Any], table: Table) -> Select[Any]:
    """The columns of `table` that the dataclass `shape` has fields for."""
    return select(*(as_read(table.c[each.name]) for each in fields(shape) if each.name in table.c))


def as_read(column: Column[Any]) -> ColumnElement[Any]:
    """A sealed row cannot be filled in, so a column that came later may say what its NULL means."""
    if "null_means" in column.info:
        return func.coalesce(column, column.info["null_means"]).label(column.name)
    return column


def records(connection: Connection, shape: type[Record], query: Select[Any]) -> list[Record]:
    return [parse(shape, row._asdict()) for row in connection.execute(query)]


def parse(shape: type[Record], values: Mapping[str, object]) -> Record:
    """What JSON columns hold becomes the records that the fields name."""
    try:
        record: Record = _adapter(shape).validate_python(values)  # type: ignore[arg-type]
    except ValueError:
        raise StoreError(DAMAGED) from None  # The cause quotes the value.
    return record


@cache
def _adapter(shape: type[Any]) -> "TypeAdapter[Any]":
    from pydantic import TypeAdapter

    return TypeAdapter(shape)


def all_but(table: Table, names: Collection[str]) -> list[Any]:
    return [column for column in table.c if column.name not in names]


def frame(connection: Connection, query: Select[Any]) -> "pd.DataFrame":
    """A column of figures is float, with NaN for NULL, even where it holds nothing else."""
    import pandas as pd

    result = connection.execute(query)
    table = pd.DataFrame(list(map(tuple, result)), columns=list(result.keys()))
    figures = [name for name, c in query.selected_columns.items() if isinstance(c.type, Real)]
    return table.astype(dict.fromkeys(figures, float))
