"""Column types that give back the same value from SQLite and from Postgres."""

import json
import math
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from sqlalchemy import Dialect, TypeDecorator

from auditor.errors import StoreError

DAMAGED = "The database holds a damaged value; `auditor verify` names its record."

_UNSTORABLE = re.compile("[\0\ud800-\udfff]")


class Integer(TypeDecorator[int]):
    """SQLite would store a NumPy integer as bytes."""

    impl, cache_ok = sa.BigInteger, True

    def process_bind_param(self, value: Any, dialect: Dialect) -> int | None:
        return None if value is None else int(value)


class _SqliteId(Integer):
    """SQLite numbers rows by itself only in a column that is declared INTEGER."""

    impl, cache_ok = sa.Integer, True  # type: ignore[assignment]


Id = sa.BigInteger().with_variant(_SqliteId(), "sqlite")


class Real(TypeDecorator[float]):
    """NaN is NULL, since Postgres ranks it above every number; and SQLite has no -0."""

    impl, cache_ok = sa.Double, True

    def process_bind_param(self, value: Any, dialect: Dialect) -> float | None:
        return None if value is None or math.isnan(value) else float(value) + 0.0


class Text(TypeDecorator[str]):
    """NUL, which Postgres refuses, and bytes that were not UTF-8 become U+FFFD."""

    impl, cache_ok = sa.Text, True

    def process_bind_param(self, value: str | None, dialect: Dialect) -> str | None:
        return value and _UNSTORABLE.sub("\ufffd", value)


class Timestamp(TypeDecorator[datetime]):
    """A time in UTC. SQLite keeps no zone, so it is put back on the way out."""

    impl, cache_ok = sa.DateTime(timezone=True), True

    def process_bind_param(self, value: datetime | None, dialect: Dialect) -> datetime | None:
        return value and _in_utc(value)

    def result_processor(self, dialect: Dialect, coltype: Any) -> Callable[[Any], datetime | None]:
        parse = self.impl_instance.result_processor(dialect, coltype)  # SQLite stores text.

        def read(value: Any) -> datetime | None:
            try:
                time = parse(value) if parse else value
            except (TypeError, ValueError) as error:
                raise StoreError(DAMAGED) from error
            return None if time is None else _in_utc(time)

        return read


class Json(TypeDecorator[Any]):
    """JSON as text, because JSONB reorders keys and rewrites numbers."""

    impl, cache_ok = sa.Text, True

    def process_bind_param(self, value: Any, dialect: Dialect) -> str | None:
        if value is None:
            return None
        return _ENCODER.encode(value)

    def process_result_value(self, value: str | None, dialect: Dialect) -> Any:
        try:
            return None if value is None else json.loads(value)
        except ValueError as error:
            raise StoreError(DAMAGED) from error


def now() -> datetime:
    return datetime.now(UTC)


def _as_json(record: object) -> Any:
    from pydantic_core import to_jsonable_python

    return to_jsonable_python(record)


_ENCODER = json.JSONEncoder(
    ensure_ascii=False, allow_nan=False, separators=(",", ":"), default=_as_json
)


def _in_utc(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
