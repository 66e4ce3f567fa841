"""What the table definitions share."""

from collections.abc import Collection, Iterator
from datetime import datetime
from types import NoneType, UnionType
from typing import Any, get_args, get_type_hints

from sqlalchemy import Boolean, Column, ForeignKey, LargeBinary, MetaData

from auditor.store.types import Id, Integer, Json, Real, Text, Timestamp

_COLUMN_TYPES: dict[object, Any] = {
    str: Text,
    int: Integer,
    float: Real,
    bool: Boolean,
    bytes: LargeBinary,
    datetime: Timestamp,
}

metadata = MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
    }
)


def required(name: str, type_: Any) -> Column[Any]:
    return Column(name, type_, nullable=False)


def key(name: str, type_: Any) -> Column[Any]:
    return Column(name, type_, primary_key=True, autoincrement=name == "id")


def link(name: str, table: str, *, primary_key: bool = False) -> Column[int]:
    return Column(name, Id, ForeignKey(f"{table}.id"), nullable=False, primary_key=primary_key)


def columns_of(
    record: type, keys: Collection[str] = (), without: Collection[str] = ()
) -> Iterator[Column[Any]]:
    """A column for each field: nullable if it may be None, and JSON if it is no plain value."""
    for name, hint in get_type_hints(record).items():
        kind, *others = get_args(hint) if isinstance(hint, UnionType) else [hint]
        if name not in without:
            type_ = _COLUMN_TYPES.get(kind, Json)
            yield Column(name, type_, nullable=NoneType in others, primary_key=name in keys)
