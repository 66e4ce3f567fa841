"""Which column of a table answers to each name that was asked for."""

from collections.abc import Collection, Sequence
from difflib import get_close_matches

from auditor.data.columns import Column
from auditor.data.names import folded
from auditor.errors import TableError

_MOST_NAMED = 8


def match_columns(
    names: Sequence[str], columns: Sequence[Column], optional: Collection[str], rest: bool
) -> dict[int, Column]:
    """The columns to read, by position, in the table's order. Several may share a name."""
    asked = {column.name: column for column in columns}
    chosen = {place: asked[name] for place, name in enumerate(names) if name in asked}
    for name in [name for name in asked if name not in names]:
        alike = [at for at, own in enumerate(names) if folded(own) == folded(name)]
        chosen |= {place: asked[name] for place in alike if place not in chosen}
    found = {column.name for column in chosen.values()}
    others = {place: name for place, name in enumerate(names) if place not in chosen}
    if missing := [name for name in asked if name not in found and name not in optional]:
        raise TableError(_say_missing(missing, list(others.values())))
    if rest:
        chosen |= {place: Column(name=name) for place, name in others.items()}
    return dict(sorted(chosen.items()))


def _say_missing(missing: list[str], others: list[str]) -> str:
    by_folded = {folded(name): name for name in others}

    def with_hint(name: str) -> str:
        near = get_close_matches(folded(name), by_folded, n=1)
        return f"{name!r} (the nearest is {by_folded[near[0]]!r})" if near else repr(name)

    more = f" and {len(missing) - _MOST_NAMED} more" if len(missing) > _MOST_NAMED else ""
    return f"it has no column {', '.join(map(with_hint, missing[:_MOST_NAMED]))}{more}"
