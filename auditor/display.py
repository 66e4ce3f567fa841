"""How results show in a notebook. Colours are the theme's own, so that light and dark both work."""

from collections.abc import Mapping, Sequence
from dataclasses import is_dataclass
from datetime import datetime
from html import escape
from typing import TypeVar

MOST_ITEMS = 20
LONGEST_IN_A_LINE = 40

_STYLE = """
.auditor th, .auditor td { text-align: left !important; vertical-align: top !important; }
.auditor table table { margin: 0 !important; }
.auditor .meter { white-space: nowrap; }
.auditor .meter svg { width: 80px; height: 11px; }
.auditor .meter path:first-child { fill: currentcolor; opacity: .12; }
"""

Item = TypeVar("Item")


def listed(items: Sequence[str], most: int = 12) -> str:
    if len(items) > most:
        items = [*items[:most], f"{len(items) - most} more"]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def framed(html: str) -> str:
    """With styles that reach nothing else, and without MathJax, which would eat dollar signs."""
    return f'<div class="auditor tex2jax_ignore mathjax_ignore"><style>{_STYLE}</style>{html}</div>'


class Shown:
    """Makes a dataclass show as a table of its fields."""

    def _shown(self) -> Mapping[str, object]:
        return _fields(self)

    def _repr_html_(self) -> str:
        return framed(_html(self))


class ShownList(list[Item]):
    """A list that shows as a table, with a row for each item."""

    def _repr_html_(self) -> str:
        return framed(_html(self))


def _fields(result: object) -> dict[str, object]:
    return {name.replace("_", " ").capitalize(): value for name, value in vars(result).items()}


def _html(value: object) -> str:
    match value:
        case None:
            return ""
        case Shown():
            return _pairs(value._shown())
        case Mapping():
            return _pairs(value) if value else "none"
        case list() | tuple():
            return _items(value) if value else "none"
        case bool():
            return "yes" if value else "no"
        case datetime():
            return f"{value:%Y-%m-%d %H:%M %Z}"
    if hasattr(value, "to_html"):  # A DataFrame's own view would cut long text short.
        return str(value.to_html(index=False, border=0, max_rows=MOST_ITEMS))
    if hasattr(value, "_repr_html_"):
        return str(value._repr_html_())
    return _pairs(_fields(value)) if is_dataclass(value) else escape(str(value))


def _pairs(lines: Mapping[str, object]) -> str:
    rows = (
        f"<tr><th>{_html(name)}</th><td>{_html(value)}</td></tr>"
        for name, value in lines.items()
        if value is not None
    )
    return f"<table>{''.join(rows)}</table>"


def _items(items: Sequence[object]) -> str:
    first = items[:MOST_ITEMS]
    more = f" and {len(items) - len(first):,} more" if len(items) > len(first) else ""
    if rows := [each._shown() for each in first if isinstance(each, Shown)]:
        return _columns(rows) + more
    texts = [_html(each) for each in first]
    separator = ", " if max(map(len, texts)) <= LONGEST_IN_A_LINE else "<br>"
    return separator.join(texts) + more


def _columns(rows: Sequence[Mapping[str, object]]) -> str:
    names = [name for name in rows[0] if any(row[name] is not None for row in rows)]
    head = "".join(f"<th>{_html(name)}</th>" for name in names)
    cells = ("".join(f"<td>{_html(row[name])}</td>" for name in names) for row in rows)
    body = "".join(f"<tr>{each}</tr>" for each in cells)
    return f"<table><thead><tr>{head}</tr></thead>{body}</table>"
