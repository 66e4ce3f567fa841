"""The ways in which a column's text might be meant, most likely first."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache, partial

import pyarrow as pa
import pyarrow.compute as pc

from auditor.data.columns import Column, ColumnKind
from auditor.data.names import folded
from auditor.data.readers.cells import kind_of
from auditor.data.readers.parsers import (
    clear_dates,
    commas_without_points,
    day_first,
    formatted_dates,
    marked_numbers,
    month_first,
    plain_numbers,
)
from auditor.data.readers.source import MAX_COLUMNS, TableSource
from auditor.notation import Notation

MISSING_WORDS = frozenset(
    {"", "NA", "N/A", "n/a", "#NA", "#N/A", "#N/A N/A", "<NA>", "NULL", "null", "None"}
    | {"NaN", "-NaN", "nan", "-nan", "1.#IND", "-1.#IND", "1.#QNAN", "-1.#QNAN"}
)
"""What `pandas.read_csv` takes for missing, and so what most models never saw as a level."""

_MISSING_OUTSIDE_TEXT = pa.array(
    sorted({word.lower() for word in MISSING_WORDS} | {"?", "nat", "\\n"})
)
_TRUE_FALSE = (("true", "false"),)
_YES_NO = (*_TRUE_FALSE, ("t", "f"), ("yes", "no"), ("y", "n"), ("1", "0"), ("1.0", "0.0"))

AMBIGUOUS = {
    "number": "may hold decimals or thousands, as 1.234 and 1,234 may; "
    "give the decimal mark as --decimal . or --decimal , (decimal in a job file)",
    "timestamp": "may have the day or the month first; "
    "give --date-format %d/%m/%Y or --date-format %m/%d/%Y (date_format in a job file)",
}

Parser = Callable[[pa.Array], pa.Array]


@dataclass(frozen=True)
class Spelling:
    kind: ColumnKind
    parse: Parser
    rival: Parser | None = None
    """Another reading, just as likely: if it too fits the whole column, that is ambiguous."""
    objection: str | None = None
    """Why a column that fits no earlier spelling is refused, rather than read in this one."""


def spellings(column: Column, source: TableSource, notation: Notation) -> list[Spelling]:
    kind = column.kind or _implied_kind(column)
    return list(_spellings(column, kind, source.typed, source.points_are_decimal, notation))


@lru_cache(MAX_COLUMNS)  # A service reads one row after another.
def _spellings(
    column: Column,
    kind: ColumnKind | None,
    typed: bool,
    points_are_decimal: bool,
    notation: Notation,
) -> tuple[Spelling, ...]:
    every = [
        *_number_spellings(points_are_decimal, notation),
        Spelling("boolean", partial(_booleans, words=_YES_NO if kind else _TRUE_FALSE)),
        *_date_spellings(notation),
        Spelling("text", _text_parser(column, typed)),
    ]
    if kind == "number":  # As where booleans come with their type.
        every.append(Spelling("number", lambda text: _booleans(text, _TRUE_FALSE).cast(pa.int64())))
    if column.coded and not typed:
        every = [spelling for spelling in every if spelling.kind != "timestamp"]
    return tuple(spelling for spelling in every if kind in (None, spelling.kind))


def parsed(parse: Parser, text: pa.Array) -> pa.Array:
    """Numbers, booleans or timestamps, among which outer spaces and words like NA are allowed."""
    try:
        if parse is plain_numbers:  # Most cells of most tables, and they need no tidying.
            parse(text[:20])
            return parse(text)
    except ValueError:
        pass
    parse(_tidied(text[:20]))  # Failing on a few cells is much quicker than failing on all.
    return parse(_tidied(text))


def _implied_kind(column: Column) -> ColumnKind | None:
    if column.categories:
        return kind_of(pa.scalar(column.categories[0]).type)
    return "text" if column.levels or column.verbatim else None


def _tidied(text: pa.Array) -> pa.Array:
    trimmed = pc.utf8_trim_whitespace(text)
    return pc.if_else(pc.is_in(pc.ascii_lower(trimmed), _MISSING_OUTSIDE_TEXT), None, trimmed)


def _number_spellings(points_are_decimal: bool, notation: Notation) -> list[Spelling]:
    comma, point = partial(marked_numbers, mark=","), partial(marked_numbers, mark=".")
    number = partial(Spelling, "number")
    contrary = "has another decimal mark than --decimal gives"
    if notation.decimal == ".":
        return [number(plain_numbers), number(point), number(comma, objection=contrary)]
    if notation.decimal == ",":
        # One command may read a table with decimal commas and, beside it, a plain CSV file.
        plain = number(plain_numbers, objection=None if points_are_decimal else contrary)
        return [number(comma), plain, number(point, objection=contrary)]
    if points_are_decimal:
        return [
            number(plain_numbers),
            number(point, rival=comma),
            number(commas_without_points),
            number(comma, objection=AMBIGUOUS["number"]),
        ]
    return [number(plain_numbers, rival=comma), number(point, rival=comma), number(comma)]


def _date_spellings(notation: Notation) -> list[Spelling]:
    """A stated format also gives the order of day and month to columns with or without a time."""
    date = partial(Spelling, "timestamp")
    pattern = notation.date_format
    stated = [date(partial(formatted_dates, pattern=pattern))] if pattern else []
    if notation.day_is_first is None:
        return [*stated, date(clear_dates), date(day_first, rival=month_first), date(month_first)]
    own, other = (day_first, month_first) if notation.day_is_first else (month_first, day_first)
    contrary = "has its day and month in another order than --date-format gives"
    return [*stated, date(clear_dates), date(own), date(other, objection=contrary)]


def _booleans(text: pa.Array, words: tuple[tuple[str, str], ...]) -> pa.Array:
    places = pc.index_in(pc.ascii_lower(text), pa.array([word for pair in words for word in pair]))
    if places.null_count > text.null_count:
        raise ValueError
    return pa.array([True, False] * len(words)).take(places)


def _text_parser(column: Column, typed: bool) -> Parser:
    levels = {*column.levels, *(level for level in column.categories if isinstance(level, str))}
    sharing = Counter(map(folded, levels))
    by_folded = {folded(level): level for level in levels if sharing[folded(level)] == 1}
    missing = () if typed else ("",) if column.verbatim else MISSING_WORDS

    def meaning(cell: str | None) -> str | None:
        if cell is None:
            return "" if "" in levels and not typed else None
        if cell in levels:
            return cell
        if levels and not column.coded and (level := by_folded.get(folded(cell))) is not None:
            return level
        return None if cell.strip() in missing else cell

    def parse(text: pa.Array) -> pa.Array:
        coded = text.dictionary_encode(null_encoding="encode")
        meanings = [meaning(cell) for cell in coded.dictionary.to_pylist()]
        return pa.array(meanings, pa.large_string()).take(coded.indices)

    return parse if levels or missing else lambda text: text.cast(pa.large_string())
