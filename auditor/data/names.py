"""When two spellings are the same name, and which column of an export a name means."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence

from auditor.errors import TableError

_ID_NAMES = ("record_id", "id")


def folded(text: str) -> str:
    """Text without what a reader would overlook: case, spacing, and how accents are stored."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def loosely(label: str) -> str:
    """A class or a code, which exports also rewrite: 01, 1, 1.0 and True are the same."""
    text = folded(label)
    text = {"true": "1", "false": "0"}.get(text, text)
    return re.sub(r"^(-?)0*(\d+)(?:\.0*)?$", r"\1\2", text)


def spelt(name: str, names: Collection[str]) -> str:
    """The one of `names` that is meant; or else `name` as it is."""
    if name in names:
        return name
    alike = [each for each in names if folded(each) == folded(name)]
    return alike[0] if len(alike) == 1 else name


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


def listed(names: Sequence[str], say: Callable[[str], str] = repr, most: int = 12) -> str:
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(map(say, names[:most])) + rest
