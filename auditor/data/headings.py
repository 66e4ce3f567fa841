"""Finds a column of an export by any of the names that people give it."""

import re
from collections.abc import Sequence

from auditor.data.names import folded
from auditor.errors import TableError

_ID_NAMES = ("record_id", "id")


def record_column(names: Sequence[str], own: str | None, what: str) -> str:
    choices = list(dict.fromkeys([*filter(None, [own]), *_ID_NAMES]))
    if found := column_named(names, choices):
        return found
    raise TableError(f"The {what} need a column of record ids, named {' or '.join(choices)}.")


def column_named(names: Sequence[str], choices: Sequence[str]) -> str | None:
    if choices[0] in names:
        return choices[0]
    spellings = {words_in(name): name for name in names}
    return next((spellings[c] for c in map(words_in, choices) if c in spellings), None)


def words_in(name: str) -> str:
    """`ReasonCode1` and `reason_code_1` are both `reason code 1`."""
    return " ".join(re.findall(r"[^\W\d_]+|\d+", folded(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))))
