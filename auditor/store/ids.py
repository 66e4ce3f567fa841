"""When two ids, of records or of subjects, are the same.

An id is stored as the table had it. White space around it is no part of it. Letter case and
leading zeros are, since they may be all that tells two people apart; ids that differ only in
those are near each other.
"""

from collections.abc import Callable
from typing import Any
from unicodedata import normalize

from sqlalchemy import ColumnElement, func, literal, literal_column

from auditor.store.types import Text

LONGEST_ID = 500
"""Characters. At four bytes each, they still fit an entry of a Postgres index."""

PADDING = " \t\r\n\xa0\u2007\u2009\u200b\u202f\u3000\ufeff"
"""The indexes name these characters, so changing them takes a migration."""

Match = Callable[[ColumnElement[Any], object], ColumnElement[bool]]
"""`same_id` or `same_or_near_id`."""


def plain_id(value: object) -> str:
    """An id as a user gave it, or as it is stored, in the form in which ids are compared."""
    whole = isinstance(value, float) and value.is_integer()
    return (f"{value:.0f}" if whole else str(value)).strip(PADDING)


def same_id(column: ColumnElement[Any], value: object) -> ColumnElement[bool]:
    wanted = literal(plain_id(value), Text)
    return (search_key(column) == search_key(wanted)) & (_unpadded(column) == wanted)


def same_or_near_id(column: ColumnElement[Any], value: object) -> ColumnElement[bool]:
    given = plain_id(value)
    # SQLite knows the case of ASCII letters alone.
    cases = (given, given.lower(), given.upper(), given.title())
    spellings = {given} | {normalize(form, each) for each in cases for form in ("NFC", "NFD")}
    return search_key(column).in_([search_key(literal(each, Text)) for each in sorted(spellings)])


def search_key(text: ColumnElement[Any]) -> ColumnElement[str]:
    """What the indexes hold. It has no bound parameter, which would keep them from being used."""
    bare = func.ltrim(func.rtrim(text, _quoted(PADDING)), _quoted(f"{PADDING}0"))
    return func.substr(func.lower(bare), literal_column("1"), literal_column("200"))


def _unpadded(text: ColumnElement[Any]) -> ColumnElement[str]:
    return func.ltrim(func.rtrim(text, PADDING), PADDING)


def _quoted(constant: str) -> ColumnElement[str]:
    return literal_column(f"'{constant}'")
