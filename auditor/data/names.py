"""When two spellings are the same name."""

import re
import unicodedata
from collections.abc import Collection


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
